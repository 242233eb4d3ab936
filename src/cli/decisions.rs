//! `decide` and `decisions …`.

use clap::{Args, Subcommand};
use indexmap::IndexMap;
use serde::Deserialize;

use super::arguments::{self, PagingArgs, json};
use super::output::{note, record, table};
use super::{Globals, progress};
use crate::domain::answer::Answer;
use crate::domain::error::Result;
use crate::domain::ids::RowId;
use crate::domain::json::Json;
use crate::domain::text::words;
use crate::engine::decisions::{self, RowDecision};

#[derive(Args)]
#[command(group = clap::ArgGroup::new("about").required(true))]
pub struct Decide {
    /// The text to decide on, or a JSON object: literal, @file or @-. Write @@ for a leading @
    #[arg(long, group = "about", value_name = "TEXT", allow_hyphen_values = true)]
    state: Option<String>,
    /// Up to 50 rows, as in {"table":"tickets","ids":[1,2],"fields":["text"]}
    #[arg(long, group = "about", value_name = "JSON")]
    rows: Option<String>,
    /// An object of key to question, as in {"urgent":{"type":"check","statement":"It is urgent."}}
    #[arg(long, value_name = "JSON")]
    questions: String,
    /// A judge under [judges] in loupe.toml, in place of [judge]
    #[arg(long, value_name = "NAME")]
    judge: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RowsArgument {
    table: String,
    ids: Vec<RowId>,
    fields: Option<Vec<String>>,
}

const HEADINGS: [&str; 5] = ["row", "question", "value", "confidence", "status"];

fn lines(answers: &IndexMap<String, Answer>) -> impl Iterator<Item = Vec<String>> {
    answers.iter().map(|(key, answer)| {
        let confidence = if answer.confidence > 0.0 { words::percent(answer.confidence) } else { "none".into() };
        vec![key.clone(), answer.value.text(), confidence, answer.status.to_string()]
    })
}

pub fn describe(decision: &decisions::Decision) -> String {
    table(&HEADINGS[1..], lines(&decision.answers))
}

impl Decide {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (session, out, questions) = (globals.session()?, globals.output(), json("--questions", &self.questions)?);
        let options = decisions::DecideOptions { judge: self.judge };
        if let Some(rows) = &self.rows {
            let RowsArgument { table: name, ids, fields } = json("--rows", rows)?;
            let request = decisions::DecideRows { table: name, ids, fields, questions }.with(options);
            let page = progress::show(&session, "Asking the judge", None, || session.run(request))?;
            let of_row = |row: &RowDecision| -> Vec<Vec<String>> {
                let failure = row
                    .error
                    .iter()
                    .map(|error| vec![String::new(), error.message.clone(), String::new(), error.code.to_string()]);
                lines(&row.answers).chain(failure).map(|line| [vec![row.row_id.to_string()], line].concat()).collect()
            };
            return out.emit(&page, |_| table(&HEADINGS, page.items.iter().flat_map(of_row)));
        }
        let argument = self.state.unwrap_or_default();
        let text = if argument.starts_with("@@") { argument[1..].to_owned() } else { arguments::text(&argument)? };
        let state = text.parse().ok().filter(|state: &Json| state.as_object().is_some()).unwrap_or(text.into());
        let decision = progress::show(&session, "Asking the judge", None, || {
            session.run(decisions::Decide { state, questions }.with(options))
        })?;
        out.emit(&decision, |_| describe(&decision))
    }
}

#[derive(Subcommand)]
pub enum Decisions {
    /// Show which judge is set, whether its key was found, and today's budget
    Status,
    /// List the judge's answers, the latest first
    Log(PagingArgs),
}

impl Decisions {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (session, out) = (globals.session()?, globals.output());
        match self {
            Self::Status => {
                let status = session.run(decisions::DecisionStatus::default())?;
                let judge =
                    status.provider.zip(status.model.as_ref()).map(|(provider, model)| format!("{provider}, {model}"));
                let other = |judge: &decisions::OtherJudge| {
                    let key = if judge.key_found == Some(false) { ", key not found" } else { "" };
                    format!("{} ({}, {}{key})", judge.name, judge.provider, judge.model)
                };
                let others = status.judges.iter().map(other).collect::<Vec<_>>().join("; ");
                status.warnings.iter().for_each(|warning| note(format!("Warning: {}", warning.message)));
                let plain = Json::object([
                    ("decide", if status.available { "available" } else { "not available" }.into()),
                    ("switch", if status.enabled { "agents is on" } else { "agents is off" }.into()),
                    ("judge", judge.unwrap_or("none is set".into()).into()),
                    ("key", status.key_found.map(|found| if found { "found" } else { "not found" }).into()),
                    ("others", (!others.is_empty()).then_some(others).into()),
                    (
                        "budget",
                        format!("{} of {} hosted requests spent today (UTC)", status.budget.used, status.budget.cap)
                            .into(),
                    ),
                ]);
                out.emit(&status, |_| record(&plain))
            }
            Self::Log(paging) => {
                let columns = [
                    "decision=decisionId",
                    "at",
                    "use",
                    "actor",
                    "key=questionKey",
                    "value",
                    "confidence",
                    "status",
                    "outcome",
                ];
                out.list(
                    &session.run(decisions::DecisionLog { paging: paging.into() })?,
                    &columns,
                    "The judge has answered nothing yet.",
                )
            }
        }
    }
}
