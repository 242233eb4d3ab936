//! Direct decisions, on one state or on rows.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::answer::Answer;
use crate::domain::answer::question::Questions;
use crate::domain::config::settings::Use;
use crate::domain::error::{Error, Result};
use crate::domain::ids::{DecisionId, RowId};
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::page::Page;
use crate::domain::tables::table::Field;
use crate::engine::judges::ask::{Asking, ask, ask_one};
use crate::engine::{About, Context, Operation, tables};

/// Asks the judge about a text or a JSON object.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Decide {
    pub state: Json,
    pub questions: Questions,
}

/// The judge's answers to the questions of one request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Decision {
    pub decision_id: DecisionId,
    pub model: String,
    pub answers: IndexMap<String, Answer>,
}

impl Operation for Decide {
    type Reply = Decision;
    const ABOUT: About = About::new("decide", Need::READ, "ask the judge").is_read(false);

    fn run(self, cx: &Context) -> Result<Decision> {
        match &self.state {
            Json::Object(_) => limits::check_depth("The state", &self.state)?,
            Json::String(text) if !text.trim().is_empty() => {}
            _ => return Err(Error::invalid("The state must be some text, or a JSON object.")),
        }
        ask_one(cx, Asking::of(Use::Agents), self.state, &self.questions)
    }
}

/// Asks the judge about each of up to 50 rows. It fails only if every row does.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DecideRows {
    pub table: String,
    pub ids: Vec<RowId>,
    /// The fields to send. All, if left out.
    pub fields: Option<Vec<String>>,
    pub questions: Questions,
}

/// One row's decision, or why it has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RowDecision {
    pub row_id: RowId,
    pub decision_id: Option<DecisionId>,
    pub model: Option<String>,
    pub answers: IndexMap<String, Answer>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

impl Operation for DecideRows {
    type Reply = Page<RowDecision>;
    const ABOUT: About = About::new("decide.rows", Need::READ, "ask the judge").is_read(false);

    fn run(mut self, cx: &Context) -> Result<Page<RowDecision>> {
        limits::check_count("rows in a decision", self.ids.len(), limits::DECIDE_ROWS)?;
        self.ids = self.ids.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect();
        if self.ids.is_empty() || self.fields.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::invalid("Name at least one row in `ids`, and at least one field if `fields` is given."));
        }
        let states: Vec<Json> = cx.read(|db| {
            let table = db.table(&self.table)?;
            let fields: Vec<&Field> = match &self.fields {
                Some(names) => names.iter().map(|name| table.field(name)).collect::<Result<_>>()?,
                None => table.fields.iter().collect(),
            };
            self.ids.iter().map(|id| Ok(tables::existing_row(db, &table, *id)?.object(&table, &fields))).collect()
        })?;
        let results = ask(cx, Asking::of(Use::Agents), &states, &self.questions)?;
        if let (false, Some(Err(first))) = (results.iter().any(Result::is_ok), results.first()) {
            return Err(first.clone());
        }
        let row = |(row_id, result): (RowId, Result<Decision>)| match result {
            Ok(Decision { decision_id, model, answers }) => {
                RowDecision { row_id, decision_id: Some(decision_id), model: Some(model), answers, error: None }
            }
            Err(error) => {
                RowDecision { row_id, decision_id: None, model: None, answers: IndexMap::new(), error: Some(error) }
            }
        };
        Ok(Page::whole(self.ids.into_iter().zip(results).map(row).collect()))
    }
}
