use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::options::{ColumnOptions, survey_predictions};
use crate::domain::actor::Need;
use crate::domain::answer::question::Question;
use crate::domain::assurance::check_max_error;
use crate::domain::columns::provenance::How;
use crate::domain::columns::warning::Warning;
use crate::domain::config::settings::Use;
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::risk::Risk;
use crate::domain::ids::RowId;
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::tables::table::{AiColumn, Field, Kind, NewField, Table};
use crate::domain::tables::tags;
use crate::domain::text::words;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::columns::show::{Column, show};
use crate::engine::{About, Context, Cover, Operation, With, tables, takes_options};
use crate::store::Db;

/// Adds an AI column, or makes one of an existing field, whose values are kept. It only queues the work.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AddColumn {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
    /// The fields that the judge reads.
    pub source_fields: Vec<String>,
    /// What is asked about each row.
    pub question: Question,
    /// No answer is written without a person.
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

takes_options!(AddColumn, ColumnOptions => Column);

impl Operation for With<AddColumn, ColumnOptions> {
    type Reply = Column;
    const ABOUT: About = About::new("columns.add", Need::SCHEMA, "add an AI column").covered(Cover::WhenOn);

    fn audit(&self) -> Option<String> {
        Some(format!("added the AI column {} to {}", self.request.field, self.request.table))
    }

    fn run(self, cx: &Context) -> Result<Column> {
        let add = &self.request;
        check_max_error(add.max_error, add.question.review())?;
        let assess = |db: &Db| {
            let (table, call) = (db.table(&add.table)?, Json::of(&self)?);
            let risk = |field| Risk::on(cx.about.name, "make an AI column of the field", &table, Some(field), call);
            Ok(table.find(&add.field).map(risk))
        };
        cx.guarded(Topic::Data, assess, |db| {
            db.settings()?.require(Use::AiColumns)?;
            let mut table = db.table(&add.table)?;
            let usual = AiColumn::new(add.question.clone(), table.check_sources(&add.field, &add.source_fields)?);
            let goal = self.options.goal(&add.question, add.max_error.or(add.question.review()).is_some())?;
            let mut column = AiColumn { advisory: add.advisory, max_error: add.max_error, goal, ..usual };
            self.options.apply(&mut column, &add.field, &table, &cx.manifest)?;
            let is_paid = cx.manifest.judge_named(column.judge.as_deref()).is_ok_and(|judge| judge.encoder().is_none());
            if add.question.options().len() < 2 && is_paid && column.has_judge() {
                return Err(Error::invalid(
                    "Only the built-in judge can start with no options, since each new one has every row asked again. \
                     Name the options with --choices, or choose the built-in judge with --judge.",
                ));
            }
            let plain = match table.find(&add.field) {
                Some(existing) => check_convertible(&table, existing).map(|()| existing.clone())?,
                None => tables::add_field(db, &mut table, NewField { name: add.field.clone(), ..NewField::default() })?,
            };
            let mut field = Field { ai: Some(column.clone()), ..plain.clone() };
            field.shape_for(&add.question);
            keep_values(db, &table, &plain, &field)?;
            let warnings = survey_predictions(db, &LoadedColumn::of(cx.core, &table, &field, &column))?;
            db.save_field(&field)?;
            db.add_cells(table.id, field.id, &(RowId(0)..=RowId(i64::MAX)), (add.advisory, How::Imported), cx.now())?;
            tables::keep_judges_answers(cx, db, &table, &field)?;
            let mut shown = show(cx, db, &add.table, &add.field)?;
            let already_full = already_full(&shown);
            shown.warnings.extend(warnings.into_iter().chain(already_full));
            Ok(shown)
        })
    }
}

fn already_full(column: &Column) -> Option<Warning> {
    let (rows, name) = (column.counts.total(), &column.name);
    let message = format!(
        "'{name}' has a value in every row already. They are taken as people's, so nothing is left to review. If they \
         are a model's answers, check them with --predictions {name}, into a new field."
    );
    (rows > 0 && column.counts.manual == rows).then(|| Warning::new("already_full", message, Some(rows)))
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
    for (stored, count) in db.distinct_values(table.id, from.id, table.rows as usize)? {
        match to.store_label(&from.read(Some(&stored)).text()).map(|value| value.map(Cow::into_owned)) {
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
    let has_several = to.kind != Kind::Tags && misfits.iter().any(|value| tags::split(value).len() > 1);
    let or_tags = if has_several { " For rows with several labels, use --tags." } else { "" };
    Err(Error::invalid(format!(
        "'{}' has values that the question does not allow, in {}: {}. Add them as options, or fill a new field.{or_tags}",
        from.name,
        words::count(rows, "row"),
        words::some_of(&misfits)
    )))
}
