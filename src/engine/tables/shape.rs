//! Making, naming and dropping tables.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{add_field, protected};
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::risk::{Affected, Risk};
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::page::Page;
use crate::domain::tables::table::{NewField, Table, check_name};
use crate::domain::text::words;
use crate::engine::{About, Context, Cover, Operation};
use crate::store::Db;

/// Lists the tables, with their fields.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ListTables {}

impl Operation for ListTables {
    type Reply = Page<Table>;
    const ABOUT: About = About::new("tables.list", Need::READ, "list tables");

    fn run(self, cx: &Context) -> Result<Page<Table>> {
        cx.read(|db| cx.tables(db)).map(Page::whole)
    }
}

/// Shows one table, with its fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ShowTable {
    /// The table's name.
    pub table: String,
}

impl Operation for ShowTable {
    type Reply = Table;
    const ABOUT: About = About::new("tables.show", Need::READ, "read a table");

    fn run(self, cx: &Context) -> Result<Table> {
        cx.read(|db| db.table(&self.table))
    }
}

/// Makes an empty table.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CreateTable {
    /// The new table's name.
    pub name: String,
    /// Its first fields.
    #[serde(default)]
    pub fields: Vec<NewField>,
}

fn taken(existing: &Table) -> Error {
    Error::conflict(format!("There is a table '{}' already. Choose another name.", existing.name))
}

pub(super) fn create(cx: &Context, db: &Db, name: &str) -> Result<Table> {
    let name = check_name("table", name)?;
    db.find_table(&name)?.map_or_else(|| db.create_table(&name, cx.now()), |existing| Err(taken(&existing)))
}

impl Operation for CreateTable {
    type Reply = Table;
    const ABOUT: About = About::new("tables.create", Need::SCHEMA, "create a table");

    fn audit(&self) -> Option<String> {
        Some(format!("created the table {}", self.name))
    }

    fn run(self, cx: &Context) -> Result<Table> {
        cx.write(Topic::Data, |db| {
            let mut table = create(cx, db, &self.name)?;
            self.fields.into_iter().try_for_each(|field| add_field(db, &mut table, field).map(drop))?;
            Ok(table)
        })
    }
}

/// Gives a table another name.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RenameTable {
    /// The table's name.
    pub table: String,
    /// Its new name.
    pub name: String,
}

impl Operation for RenameTable {
    type Reply = Table;
    const ABOUT: About = About::new("tables.rename", Need::SCHEMA, "rename a table").covered(Cover::Always);

    fn audit(&self) -> Option<String> {
        Some(format!("renamed the table {} to {}", self.table, self.name))
    }

    fn run(self, cx: &Context) -> Result<Table> {
        let name = check_name("table", &self.name)?;
        let assess = |db: &Db| {
            let call = Json::object([("name", name.as_str().into())]);
            let table = db.table(&self.table)?;
            let risk = Risk { rows: Affected::None, ..Risk::on(cx.about.name, "rename", &table, None, call) };
            Ok(Some(protected::when_renamed(risk, &table.fields)))
        };
        cx.guarded(Topic::Data, assess, |db| {
            let table = db.table(&self.table)?;
            match db.find_table(&name)? {
                Some(other) if other.id != table.id => Err(taken(&other)),
                _ if !cx.actor.sees_table(&name) => Err(crate::engine::no_table(&cx.actor, &name)),
                _ => {
                    db.rename_in_scopes(&table.name, &name)?;
                    db.rename_table(table.id, &name).map(|()| Table { name: name.clone(), ..table })
                }
            }
        })
    }
}

/// Deletes a table with its rows, cells and reviews. Returns it as it was.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct DropTable {
    /// The table's name.
    pub table: String,
}

impl Operation for DropTable {
    type Reply = Table;
    const ABOUT: About = About::new("tables.drop", Need::SCHEMA, "drop a table").covered(Cover::Always);

    fn run(self, cx: &Context) -> Result<Table> {
        let assess = |db: &Db| {
            let table = db.table(&self.table)?;
            let risk = Risk::on(cx.about.name, "drop", &table, None, Json::Null);
            let risk = Risk { patches: super::first_rows(db, &table, None)?, ..risk };
            protected::when_removed(db, risk, &table.fields).map(Some)
        };
        cx.guarded(Topic::Data, assess, |db| {
            let table = db.table(&self.table)?;
            for other in db.tables()?.iter().filter(|other| other.id != table.id) {
                if let Some(field) = other.fields.iter().find(|field| field.target == Some(table.id)) {
                    let (from, field, to) = (&other.name, &field.name, &table.name);
                    return Err(Error::conflict(format!(
                        "The field '{field}' of {from} points into {to}. Remove it first."
                    )));
                }
            }
            cx.audit(format!("dropped the table {} with {}", table.name, words::count(table.rows, "row")));
            db.drop_table(table.id).map(|()| table)
        })
    }
}
