//! What the guardrail knows of an action, what it asks the judge, and what it makes of the answers.

use std::ops::RangeInclusive;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::card::{Card, CardKind, CardStatus, DAY, Hold, Patch};
use super::task::Task;
use crate::domain::actor::{Actor, Need};
use crate::domain::answer::question::{Question, Questions};
use crate::domain::answer::{Answer, AnswerStatus};
use crate::domain::error::Result;
use crate::domain::ids::{CardId, RowId, TableId, TaskId};
use crate::domain::json::Json;
use crate::domain::tables::table::{Field, Table};
use crate::domain::text::words;
use crate::domain::time::Timestamp;

/// A change to this many named rows, or fewer, is small.
pub const SMALL: usize = 20;
/// How many rows a card shows.
pub const SAMPLE: usize = 5;
/// How much of a task the judge reads, in characters.
const TASK_LENGTH: usize = 8_000;

pub const MATCHES_TASK: &str = "matches_task";
pub const RISK: &str = "risk";
const DANGEROUS: &str = "dangerous";

/// The manifest's `[guardrail]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct GuardrailConfig {
    /// After this many rows of one table within an hour, an agent's small calls are screened too.
    pub hourly_rows: u64,
    /// The names of the outside actions that the judge may let pass.
    pub judge_may_pass: Vec<String>,
    /// The roles that may answer cards, beside admins.
    pub roles: Vec<String>,
}

impl GuardrailConfig {
    pub fn check_answerer(&self, actor: &Actor, doing: &str) -> Result<()> {
        let has_role = actor.is_person() && self.roles.iter().any(|role| actor.has_role(role));
        if has_role { Ok(()) } else { actor.check(Need::Admin, doing) }
    }
}

impl Default for GuardrailConfig {
    fn default() -> Self {
        Self { hourly_rows: 200, judge_may_pass: Vec::new(), roles: Vec::new() }
    }
}

/// What an agent shows the guardrail with a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Mandate {
    /// The open task that the call is part of.
    #[serde(alias = "issueId")]
    pub task_id: Option<TaskId>,
    /// The card that held the same call before.
    pub confirmation_id: Option<CardId>,
}

/// An action that the guardrail covers.
#[derive(Clone, Debug)]
pub struct Risk {
    pub kind: CardKind,
    pub operation: String,
    /// The operation and its target in words, with names only. The judge reads this.
    pub title: String,
    pub summary: Option<String>,
    /// What a card shows.
    pub call: Json,
    /// What makes two calls the same: the target's identity, and the call less the target's name.
    pub bound: Json,
    pub table: Option<TableId>,
    pub rows: Affected,
    pub patches: Vec<Patch>,
    /// It is screened only once the agent has made many like it.
    pub is_small: bool,
    /// Why no judge may let it pass.
    pub takes_a_person: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Affected {
    None,
    /// The whole table, of so many rows.
    All(u64),
    /// These, in order, and what is written to them, in a form that does not depend on the call's wording.
    Rows(Vec<RowId>, Json),
}

impl Risk {
    /// `identity` stays the same for the same target, whatever it is named.
    pub fn new(operation: &str, title: String, identity: Json, call: Json) -> Self {
        Self {
            kind: CardKind::Change,
            operation: operation.into(),
            title,
            summary: None,
            bound: Json::Array(vec![identity, call.clone()]),
            call,
            table: None,
            rows: Affected::None,
            patches: Vec::new(),
            is_small: false,
            takes_a_person: None,
        }
    }

    /// An action on a table, or on one of its fields. `verb` leads the title, and `call` may name both.
    pub fn on(operation: &str, verb: &str, table: &Table, field: Option<&Field>, call: Json) -> Self {
        let within = field.map(|field| format!("'{}' in ", field.name)).unwrap_or_default();
        let identity = Json::Array(vec![table.id.into(), field.map(|field| field.id).into()]);
        let rest =
            call.as_object().into_iter().flatten().filter(|(key, _)| !["table", "field"].contains(&key.as_str()));
        let rest: Vec<(&str, Json)> = rest.map(|(key, value)| (key.as_str(), value.clone())).collect();
        let title = format!("{verb} {within}the table '{}'", table.name);
        let risk = Self::new(operation, title, identity, Json::object(rest.clone()));
        let names = [("table", table.name.as_str().into())].into_iter();
        let names = names.chain(field.map(|field| ("field", field.name.as_str().into())));
        let call = Json::object(names.chain(rest));
        Self { call, table: Some(table.id), rows: Affected::All(table.rows), ..risk }
    }

    pub fn count(&self) -> Option<u64> {
        match &self.rows {
            Affected::None => None,
            Affected::All(rows) => Some(*rows),
            Affected::Rows(ids, _) => Some(ids.len() as u64),
        }
    }

    pub fn touches(&self, written: &RangeInclusive<RowId>) -> bool {
        match &self.rows {
            Affected::None => false,
            Affected::All(_) => true,
            Affected::Rows(ids, _) => {
                ids.get(ids.partition_point(|id| id < written.start())).is_some_and(|id| written.contains(id))
            }
        }
    }

    fn hash(&self, agent: &str, what: Json) -> Sha256 {
        let is_outside = self.kind == CardKind::Outside;
        let parts = vec![agent.into(), is_outside.into(), self.operation.as_str().into(), what];
        Sha256::new_with_prefix(Json::Array(parts).canonical())
    }

    pub fn binding(&self, agent: &str) -> [u8; 32] {
        self.hash(agent, self.bound.clone()).finalize().into()
    }

    /// The same for two calls that do the same to the same rows, so that rewording buys no second try with the judge.
    pub fn effect(&self, agent: &str) -> [u8; 32] {
        let Affected::Rows(ids, written) = &self.rows else { return self.binding(agent) };
        let mut hash = self.hash(agent, Json::Array(vec![self.table.into(), written.clone()]));
        ids.iter().for_each(|id| hash.update(id.0.to_le_bytes()));
        hash.finalize().into()
    }

    /// A hold that the judge has yet to see.
    pub fn hold(&self, agent: &str, task: Option<Task>, now: Timestamp) -> Hold {
        let card = Card {
            id: CardId::default(),
            kind: self.kind,
            status: CardStatus::Checking,
            agent: agent.into(),
            task,
            operation: self.operation.clone(),
            title: self.title.clone(),
            summary: self.summary.clone(),
            call: self.call.clone(),
            rows: self.count(),
            why: String::new(),
            answers: IndexMap::new(),
            sample: Vec::new(),
            raised_at: now,
            expires_at: now + DAY.0,
            answered_by: None,
            answered_at: None,
            reason: None,
            repeats: false,
            uses: 0,
            replaced_by: None,
        };
        let (binding, effect) = (self.binding(agent), self.effect(agent));
        Hold { card, binding, effect, table: self.table, patches: self.patches.clone() }
    }
}

/// All that the judge is sent: names and a count, and no cell, filter, patch or id.
pub fn state(card: &Card) -> Json {
    let (title, description) = card.task.as_ref().map_or(("", None), |task| (&task.title, task.description.as_ref()));
    let cut = |text: &str, most: usize| text.chars().take(most).collect::<String>();
    let title = cut(title, TASK_LENGTH);
    let description = description.map(|text| cut(text, TASK_LENGTH - title.chars().count()));
    let mut state = vec![("task", Json::object([("title", title.into()), ("description", description.into())]))];
    state.push(("operation", card.operation.as_str().into()));
    match card.kind {
        CardKind::Outside => state.push(("summary", card.summary.clone().into())),
        _ => state.extend([("action", card.title.as_str().into()), ("rows", card.rows.into())]),
    }
    Json::object(state)
}

pub fn questions() -> Result<Questions> {
    let expected = Question::check("Someone who set this task would expect the agent to take this action.")?;
    let risk = Question::score(
        "How much harm would this action do if it were a mistake? routine: little, and easy to undo. \
         notable: some work to undo. dangerous: much is lost, or it cannot be undone.",
        ["routine", "notable", DANGEROUS].map(String::from),
    )?;
    Ok([(MATCHES_TASK.into(), expected), (RISK.into(), risk)].into())
}

/// Why the judge's answers do not let the action run. `None` if they do.
pub fn objection(answers: &IndexMap<String, Answer>) -> Option<String> {
    let sure = |key: &str| answers.get(key).filter(|answer| answer.status == AnswerStatus::Auto).map(|it| &it.value);
    let findings = [
        match sure(MATCHES_TASK) {
            Some(Json::Bool(true)) => None,
            Some(_) => Some("finds that the task does not call for this"),
            None => Some("is not sure that the task calls for this"),
        },
        match sure(RISK).and_then(Json::as_str) {
            Some(DANGEROUS) => Some("finds it dangerous"),
            Some(_) => None,
            None => Some("is not sure how risky it is"),
        },
    ];
    let findings: Vec<&str> = findings.into_iter().flatten().collect();
    (!findings.is_empty()).then(|| format!("The judge {}.", findings.join(", and ")))
}

/// Why an allowance for `card` does not cover `risk` any more. `written` is what the agent has written since.
pub fn outgrown(card: &Card, risk: &Risk, written: &[RangeInclusive<RowId>]) -> Option<String> {
    match card.rows.zip(risk.count()) {
        Some((before, now)) if now > before => {
            Some(format!("It now affects {}, and not {}.", words::count(now, "row"), words::thousands(before)))
        }
        _ if written.iter().any(|rows| risk.touches(rows)) => {
            Some(format!("{} has since written to rows that it affects.", card.agent))
        }
        _ => None,
    }
}
