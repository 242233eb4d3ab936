use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::{Need, check_identifier};
use crate::domain::error::{Code, Error, Result};
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::page::Page;
use crate::domain::queue::jewel::placed;
use crate::domain::tables::table::{Field, Table};
use crate::domain::text::words;
use crate::domain::time::Span;
use crate::engine::scripts::ScriptRun;
use crate::engine::tables::{Fate, Mirror};
use crate::engine::{About, Context, Operation};
use crate::store::Db;

const FOLDER: &str = "scenarios";
const TIME: Span = Span::seconds(600);

/// Empties the `--dev` database, gives it the live one's tables and settings with no rows, and runs `scenarios/NAME.ts`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RunScenario {
    /// The scenario's name.
    pub name: String,
}

impl Operation for RunScenario {
    /// The tables afterwards.
    type Reply = Page<Table>;
    const ABOUT: About = About::new("scenario", Need::Admin, "run a scenario");

    fn run(self, cx: &Context) -> Result<Page<Table>> {
        if !cx.core.options.dev {
            return Err(Error::invalid("A scenario empties the database, so it runs only on the --dev one."));
        }
        check_identifier("a scenario's name", &self.name)?;
        let path = format!("{FOLDER}/{}.ts", self.name.trim_end_matches(".ts"));
        if !cx.core.root.join(&path).is_file() {
            let files = cx.core.root.join(FOLDER).read_dir().into_iter().flatten().flatten();
            let names: Vec<String> =
                files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".ts")?.into())).collect();
            let nearest = words::nearest(&self.name, names.iter().map(String::as_str));
            return Err(Error::not_found(format!(
                "There is no {path}.{nearest} A scenario is a file whose default export inserts rows."
            )));
        }
        cx.core.scripts.check(&cx.core.root, &path)?;
        let (tables, settings) = cx.core.live_store()?.read(|db| Ok((db.tables()?, db.settings()?)))?;
        cx.write(Topic::Data, |db| {
            db.reset()?;
            [Topic::Queue, Topic::Cards, Topic::Settings].into_iter().for_each(|topic| db.touch(topic));
            db.save_settings(&settings).and_then(|()| copy_shapes(cx, db, &tables))
        })?;
        let mut run = ScriptRun::start(cx.core, &cx.actor, false)?;
        run.is_seeding = true;
        let mut mirror = Mirror::new(cx.core.engine()?, cx.actor.clone(), Fate::Immediate, None);
        run.call(&mut mirror, "scenario", &Json::object([("path", path.into())]), TIME).map_err(|thrown| {
            Error::new(Code::MethodFailed, format!("The scenario stopped: {}", placed(&thrown.message, &thrown.stack)))
        })?;
        cx.read(|db| db.tables()).map(Page::whole)
    }
}

fn copy_shapes(cx: &Context, db: &Db, tables: &[Table]) -> Result<()> {
    let copies: Vec<Table> =
        tables.iter().map(|table| db.create_table(&table.name, cx.now())).collect::<Result<_>>()?;
    let ids: HashMap<_, _> = tables.iter().zip(&copies).map(|(table, copy)| (table.id, copy.id)).collect();
    for (table, mut copy) in tables.iter().zip(copies) {
        for field in &table.fields {
            let field = Field { target: field.target.and_then(|target| ids.get(&target).copied()), ..field.clone() };
            db.save_field(&Field { id: db.add_field(&mut copy, field.clone())?, ..field })?;
        }
    }
    Ok(())
}
