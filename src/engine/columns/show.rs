use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::loaded::LoadedColumn;
use crate::domain::actor::Need;
use crate::domain::answer::question::Question;
use crate::domain::answer::usage::Usage;
use crate::domain::assurance::Goal;
use crate::domain::columns::cell::{CellStatus, Counts};
use crate::domain::columns::standing::Standing;
use crate::domain::columns::warning::Warning;
use crate::domain::config::judge::{JudgeConfig, Provider};
use crate::domain::config::settings::Use;
use crate::domain::error::{Error, Result};
use crate::domain::page::Slice;
use crate::domain::queue::agreement;
use crate::domain::tables::table::Kind;
use crate::engine::{About, Context, Operation, team};
use crate::store::Db;

/// Shows an AI column, with its counts and where its proof stands.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ShowColumn {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
}

/// An AI column, and where it stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Column {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub name: String,
    /// The type of its values.
    pub kind: Kind,
    /// Its options or levels. A check has none.
    pub options: Vec<String>,
    /// What is asked about each row.
    pub question: Question,
    /// The fields that the judge reads.
    pub source_fields: Vec<String>,
    /// No answer is written without a person.
    pub advisory: bool,
    /// The plain confidence from which an answer is written with no review, if the column has one.
    pub threshold: Option<f64>,
    /// Or else the error that answers have to be proven within, if it has that.
    pub max_error: Option<f64>,
    /// Its goal, if it writes by proof. That may be the error bound.
    #[serde(default)]
    pub goal: Option<Goal>,
    /// Who runs the judge.
    pub provider: Option<Provider>,
    /// The model that answered last.
    pub model: Option<String>,
    /// The judge that it names, if it does.
    #[serde(default)]
    pub judge: Option<String>,
    /// The fields that hold models' answers already.
    #[serde(default)]
    pub predictions: Vec<String>,
    /// The field that holds the confidence of the first of those.
    #[serde(default)]
    pub confidence: Option<String>,
    /// What its outside judges have cost so far.
    #[serde(default)]
    pub usage: Usage,
    /// Those about its predictions, and about reopened cells, come only with the reply to adding or changing it.
    #[serde(default)]
    pub warnings: Vec<Warning>,
    /// How many cells have each status.
    pub counts: Counts,
    /// Where its proof stands, and about how many reviews are left.
    pub standing: Standing,
    /// Why filling has stopped for now.
    pub problem: Option<Error>,
    /// One of the cells in `error`, with its reason.
    pub failure: Option<String>,
    /// The share of reviewed cells that a second person is asked about.
    #[serde(default)]
    pub second_opinion: Option<f64>,
    /// How often people agreed with each other in the last 30 days, if any gave second opinions.
    #[serde(default)]
    pub people: Option<crate::domain::team::people::PeopleAgreement>,
}

impl Operation for ShowColumn {
    type Reply = Column;
    const ABOUT: About = About::new("columns.show", Need::READ, "read a table");

    fn run(self, cx: &Context) -> Result<Column> {
        cx.read(|db| show(cx, db, &self.table, &self.field))
    }
}

pub(super) fn show(cx: &Context, db: &Db, table: &str, field: &str) -> Result<Column> {
    let loaded = LoadedColumn::named(cx.core, db, table, field)?;
    let LoadedColumn { table, field, column, gate, answering } = &loaded;
    let paused = db.settings()?.require(Use::AiColumns).err().or(answering.clone().err());
    let provider = loaded.asked().map_or(Provider::Local, JudgeConfig::provider);
    let failed = db.cells_with(field.id, CellStatus::Error, Slice { limit: 1, after: None, offset: 0 })?.pop();
    let progress = db.progress(field.id)?;
    Ok(Column {
        second_opinion: column.second_opinion,
        people: team::people_on_column(db, field.id, column, &agreement::hours(cx.now(), None))?,
        table: table.name.clone(),
        name: field.name.clone(),
        kind: field.kind,
        options: field.options.clone(),
        question: column.question.clone(),
        source_fields: column.source_fields.clone(),
        advisory: column.advisory,
        threshold: gate.threshold(),
        max_error: gate.max_error(),
        goal: gate.goal().cloned(),
        provider: answering.is_ok().then_some(provider),
        model: loaded.last_model(progress.clone()),
        judge: column.judge.clone(),
        predictions: column.predictions.clone(),
        confidence: column.confidence.clone(),
        usage: column.usage,
        warnings: loaded.asked().and_then(Warning::moving_model).into_iter().chain(progress.outlook.warnings).collect(),
        counts: column.counts,
        standing: super::standing(db, loaded.ids(), column, &cx.manifest)?,
        problem: paused.or(column.problem.clone()),
        failure: failed.and_then(|(_, cell)| Some(format!("row {}: {}", cell.row_id, cell.error?))),
    })
}
