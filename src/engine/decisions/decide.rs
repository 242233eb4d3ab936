//! Direct decisions, on one state or on rows.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::answer::Answer;
use crate::domain::answer::question::Questions;
use crate::domain::answer::usage::Usage;
use crate::domain::config::settings::Use;
use crate::domain::error::{Error, Result};
use crate::domain::ids::{DecisionId, RowId};
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::page::Page;
use crate::engine::judges::ask::{Asking, ask, ask_one};
use crate::engine::{About, Context, Operation, With, tables, takes_options};

/// Asks the judge about a text or a JSON object.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Decide {
    /// A text, or a JSON object.
    pub state: Json,
    /// The questions, each under the key that its answer will have.
    pub questions: Questions,
}

/// More options for [`Decide`] and [`DecideRows`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DecideOptions {
    /// A judge under `[judges]`, to be asked in place of `[judge]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge: Option<String>,
}

impl DecideOptions {
    /// Asks the judge that has this name.
    pub fn judge(name: &str) -> Self {
        Self { judge: Some(name.into()) }
    }

    fn asking(&self) -> Asking<'_> {
        Asking { judge: self.judge.as_deref(), ..Asking::of(Use::Agents) }
    }
}

takes_options!(Decide, DecideOptions => Decision);
takes_options!(DecideRows, DecideOptions => Page<RowDecision>);

/// The judge's answers to the questions of one request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Decision {
    /// The answer's id in the decision log.
    pub decision_id: DecisionId,
    /// The model that answered.
    pub model: String,
    /// Each question's answer, under its key.
    pub answers: IndexMap<String, Answer>,
    /// What it cost. All is 0 for the built-in judge.
    #[serde(default)]
    pub usage: Usage,
}

impl Operation for With<Decide, DecideOptions> {
    type Reply = Decision;
    const ABOUT: About = About::new("decide", Need::READ, "ask the judge").is_read(false);

    fn run(self, cx: &Context) -> Result<Decision> {
        let Decide { state, questions } = self.request;
        match &state {
            Json::Object(_) => limits::check_depth("The state", &state)?,
            Json::String(text) if !text.trim().is_empty() => {}
            _ => return Err(Error::invalid("The state must be some text, or a JSON object.")),
        }
        ask_one(cx, self.options.asking(), state, &questions)
    }
}

/// Asks the judge about each of up to 50 rows. It fails only if every row does.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DecideRows {
    /// The table's name.
    pub table: String,
    /// The `_id` of each row.
    pub ids: Vec<RowId>,
    /// The fields to send. All, if left out.
    pub fields: Option<Vec<String>>,
    /// The questions, each under the key that its answer will have.
    pub questions: Questions,
}

/// One row's decision, or why it has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RowDecision {
    /// The row's `_id`.
    pub row_id: RowId,
    /// The answer's id in the decision log.
    pub decision_id: Option<DecisionId>,
    /// The model that answered.
    pub model: Option<String>,
    /// Each question's answer, under its key.
    pub answers: IndexMap<String, Answer>,
    /// Why the row got no answers, if it got none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

impl Operation for With<DecideRows, DecideOptions> {
    type Reply = Page<RowDecision>;
    const ABOUT: About = About::new("decide.rows", Need::READ, "ask the judge").is_read(false);

    fn run(self, cx: &Context) -> Result<Page<RowDecision>> {
        let With { mut request, options } = self;
        limits::check_count("rows in a decision", request.ids.len(), limits::DECIDE_ROWS)?;
        request.ids = request.ids.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect();
        if request.ids.is_empty() || request.fields.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::invalid("Name at least one row in `ids`, and at least one field if `fields` is given."));
        }
        let states: Vec<Json> = cx.read(|db| {
            let table = db.table(&request.table)?;
            let names: Vec<String> = match &request.fields {
                Some(names) => {
                    table.rejoined(names).iter().map(|name| Ok(table.locate(name)?.name)).collect::<Result<_>>()?
                }
                None => table.fields.iter().map(|field| field.name.clone()).collect(),
            };
            request.ids.iter().map(|id| Ok(tables::existing_row(db, &table, *id)?.named(&table, &names))).collect()
        })?;
        let results = ask(cx, options.asking(), &states, &request.questions)?;
        if let (false, Some(Err(first))) = (results.iter().any(Result::is_ok), results.first()) {
            return Err(first.clone());
        }
        let row = |(row_id, result): (RowId, Result<Decision>)| match result {
            Ok(Decision { decision_id, model, answers, .. }) => {
                RowDecision { row_id, decision_id: Some(decision_id), model: Some(model), answers, error: None }
            }
            Err(error) => {
                RowDecision { row_id, decision_id: None, model: None, answers: IndexMap::new(), error: Some(error) }
            }
        };
        Ok(Page::whole(request.ids.into_iter().zip(results).map(row).collect()))
    }
}
