use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::answer::question::Question;
use crate::domain::assurance::check_max_error;
use crate::domain::columns::cell::Counts;
use crate::domain::config::settings::Use;
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::risk::Risk;
use crate::domain::ids::RowId;
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::tables::table::{AiColumn, Field, Kind, NewField, Table};
use crate::domain::text::words;
use crate::engine::columns::show::{Column, show};
use crate::engine::{About, Context, Cover, Operation, tables};
use crate::store::Db;

/// Adds an AI column, or makes one of an existing field, whose values are kept. It only queues the work.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AddColumn {
    pub table: String,
    pub field: String,
    pub source_fields: Vec<String>,
    pub question: Question,
    #[serde(default)]
    pub advisory: bool,
    /// Write answers only by proof that their error is within this share. The question then sets no threshold.
    pub max_error: Option<f64>,
}

impl AddColumn {
    /// With the judge's default threshold or bound.
    pub fn new(table: &str, field: &str, source_fields: &[&str], question: Question) -> Self {
        let source_fields = source_fields.iter().map(|name| (*name).to_owned()).collect();
        Self { table: table.into(), field: field.into(), source_fields, question, advisory: false, max_error: None }
    }
}

impl Operation for AddColumn {
    type Reply = Column;
    const ABOUT: About = About::new("columns.add", Need::SCHEMA, "add an AI column").covered(Cover::WhenOn);

    fn audit(&self) -> Option<String> {
        Some(format!("added the AI column {} to {}", self.field, self.table))
    }

    fn run(self, cx: &Context) -> Result<Column> {
        check_max_error(self.max_error, self.question.review())?;
        let assess = |db: &Db| {
            let (table, call) = (db.table(&self.table)?, Json::of(&self)?);
            let risk = |field| Risk::on(cx.about.name, "make an AI column of the field", &table, Some(field), call);
            Ok(table.find(&self.field).map(risk))
        };
        cx.guarded(Topic::Data, assess, |db| {
            db.settings()?.require(Use::AiColumns)?;
            let mut table = db.table(&self.table)?;
            let source_fields = table.check_sources(&self.field, &self.source_fields)?;
            let plain = match table.find(&self.field) {
                Some(existing) => check_convertible(&table, existing).map(|()| existing.clone())?,
                None => {
                    tables::add_field(db, &mut table, NewField { name: self.field.clone(), ..NewField::default() })?
                }
            };
            let mut field = plain.clone();
            field.shape_for(&self.question);
            keep_values(db, &table, &plain, &field)?;
            let (question, advisory, max_error, counts) =
                (self.question.clone(), self.advisory, self.max_error, Counts::default());
            field.ai = Some(AiColumn { question, source_fields, advisory, max_error, counts, problem: None });
            db.save_field(&field)?;
            db.add_cells(table.id, field.id, &(RowId(0)..=RowId(i64::MAX)), advisory, cx.now())?;
            show(cx, db, &self.table, &self.field)
        })
    }
}

fn check_convertible(table: &Table, field: &Field) -> Result<()> {
    let name = &field.name;
    let why = match table.reader_of(field) {
        _ if field.ai.is_some() => {
            return Err(Error::conflict(format!(
                "'{name}' is an AI column already. Change it with `loupe columns set`."
            )));
        }
        Some(reader) => format!("the AI column '{}' reads it", reader.name),
        None if field.required => "it is required".into(),
        None if field.kind == Kind::Relation => "it is a relation".into(),
        None => return Ok(()),
    };
    Err(Error::invalid(format!("'{name}' cannot become an AI column: {why}. Choose another name.")))
}

/// Spells the field's values as the options do. One that is no option stops the change, since it would be lost.
fn keep_values(db: &Db, table: &Table, from: &Field, to: &Field) -> Result<()> {
    let (mut respelled, mut misfits, mut rows) = (Vec::new(), Vec::new(), 0);
    for (stored, count) in db.distinct_values(table.id, from.id, 10_000)? {
        match to.store(&from.read(Some(&stored))) {
            Ok(value) if value.as_ref() == Some(&stored) => {}
            Ok(value) => respelled.push((stored, value)),
            Err(_) => {
                rows += count;
                misfits.push(stored);
            }
        }
    }
    if misfits.is_empty() {
        return db.replace_values(table.id, from.id, &respelled);
    }
    Err(Error::invalid(format!(
        "'{}' has values that the question does not allow, in {}: {}. Add them as options, or fill a new field.",
        from.name,
        words::count(rows, "row"),
        words::some_of(&misfits)
    )))
}
