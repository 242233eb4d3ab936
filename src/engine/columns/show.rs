use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::answer::question::Question;
use crate::domain::columns::cell::{CellStatus, Counts};
use crate::domain::columns::standing::{Gate, Standing};
use crate::domain::config::judge::{JudgeConfig, Provider};
use crate::domain::config::settings::Use;
use crate::domain::error::{Error, Result};
use crate::domain::page::Slice;
use crate::domain::tables::table::Kind;
use crate::engine::{About, Context, Operation, judges};
use crate::store::Db;

/// Shows an AI column, with its counts and where its proof stands.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ShowColumn {
    pub table: String,
    pub field: String,
}

/// An AI column, and where it stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Column {
    pub table: String,
    pub name: String,
    pub kind: Kind,
    pub options: Vec<String>,
    pub question: Question,
    pub source_fields: Vec<String>,
    pub advisory: bool,
    /// The plain confidence from which an answer is written with no review, if the column has one.
    pub threshold: Option<f64>,
    /// Or else the error that answers have to be proven within, if it has that.
    pub max_error: Option<f64>,
    pub provider: Option<Provider>,
    /// The model that answered last.
    pub model: Option<String>,
    pub counts: Counts,
    pub standing: Standing,
    /// Why filling has stopped for now.
    pub problem: Option<Error>,
    /// One of the cells in `error`, with its reason.
    pub failure: Option<String>,
}

impl Operation for ShowColumn {
    type Reply = Column;
    const ABOUT: About = About::new("columns.show", Need::READ, "read a table");

    fn run(self, cx: &Context) -> Result<Column> {
        cx.read(|db| show(cx, db, &self.table, &self.field))
    }
}

pub(super) fn show(cx: &Context, db: &Db, table: &str, field: &str) -> Result<Column> {
    let table = db.table(table)?;
    let (field, column) = table.column(field)?;
    let judge = cx.manifest.judge.as_ref();
    let paused = db.settings()?.require(Use::AiColumns).and_then(|()| judges::configured(&cx.manifest)).err();
    let failed = db.cells_with(field.id, CellStatus::Error, Slice { limit: 1, after: None, offset: 0 })?.pop();
    Ok(Column {
        table: table.name.clone(),
        name: field.name.clone(),
        kind: field.kind,
        options: field.options.clone(),
        question: column.question.clone(),
        source_fields: column.source_fields.clone(),
        advisory: column.advisory,
        threshold: Gate::of(column, judge).threshold(),
        max_error: Gate::of(column, judge).max_error(),
        provider: judge.map(JudgeConfig::provider),
        model: db.progress(field.id)?.scored_model,
        counts: column.counts,
        standing: super::standing(db, field.id, column, judge)?,
        problem: paused.or(column.problem.clone()),
        failure: failed.and_then(|(_, cell)| Some(format!("row {}: {}", cell.row_id, cell.error?))),
    })
}
