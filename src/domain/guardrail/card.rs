//! A held action, as an admin sees it and as the guardrail keeps it.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::task::Task;
use crate::domain::answer::Answer;
use crate::domain::error::{Code, Error};
use crate::domain::ids::{CardId, RowId, TableId};
use crate::domain::json::{Json, layout};
use crate::domain::tables::filter::Filter;
use crate::domain::text::words;
use crate::domain::time::{Span, Timestamp};

/// How long a card waits, and how long its answer holds.
pub const DAY: Span = Span::days(1);
/// How long an outside action may be repeated, if the admin says so.
pub const SHIFT: Span = Span::seconds(8 * 3_600);

names! {
    /// Where a card stands.
    #[non_exhaustive]
    pub enum CardStatus {
        /// The judge is being asked. Nobody is shown it yet.
        Checking = "checking",
        /// The judge let it run, and no person was asked.
        Passed = "passed",
        Pending = "pending",
        /// The agent may repeat the call until `expiresAt`.
        Allowed = "allowed",
        /// It was allowed, and has run.
        Used = "used",
        Denied = "denied",
        /// An admin put it away with no answer, or took an allowance back.
        Closed = "closed",
        Expired = "expired",
        /// It was allowed, but the rows changed, and another card took its place.
        Replaced = "replaced",
    }
}

impl CardStatus {
    /// Those of a card that an admin allowed.
    pub(crate) const ALLOWED: &[Self] = &[Self::Allowed, Self::Used, Self::Replaced];
    /// Those of a card that nobody answered.
    pub(crate) const UNANSWERED: &[Self] = &[Self::Closed, Self::Expired];
    /// Those of a card that once waited, and does no more.
    pub(crate) const RESOLVED: &[Self] =
        &[Self::Allowed, Self::Used, Self::Replaced, Self::Denied, Self::Closed, Self::Expired];
}

names! {
    /// What sort of action a card holds.
    #[non_exhaustive]
    pub enum CardKind {
        /// To a table, a field, rows or an app.
        Change = "change",
        /// An app's version that would send something new to the judge.
        Publication = "publication",
        /// An action outside loupe, as the agent describes it.
        Outside = "outside",
    }
}

/// An agent's action that the guardrail has checked, with what an admin needs in order to answer it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Card {
    /// The `confirmationId` of the held call.
    pub id: CardId,
    /// What sort of action is held.
    pub kind: CardKind,
    /// Where it stands.
    pub status: CardStatus,
    /// The name of the agent whose action it is.
    pub agent: String,
    /// The task that the agent named for it.
    pub task: Option<Task>,
    /// Such as `rows.delete`, or an outside action's name.
    pub operation: String,
    /// The operation and what it is aimed at, in words.
    pub title: String,
    /// The agent's own words for an outside action. Nothing checks them against `call`.
    pub summary: Option<String>,
    /// The arguments of the held call.
    pub call: Json,
    /// How many rows it would affect, when it was held.
    pub rows: Option<u64>,
    /// Why it needs a person.
    pub why: String,
    /// The judge's, if it gave any. Only people are shown them.
    pub answers: IndexMap<String, Answer>,
    /// A few of the rows as they are now. Only people are shown them, and only until the call has run.
    pub sample: Vec<RowChange>,
    /// When the action was held.
    pub raised_at: Timestamp,
    /// When it stops waiting, or when its answer stops holding.
    pub expires_at: Timestamp,
    /// The name of the admin who answered.
    pub answered_by: Option<String>,
    /// When it was answered.
    pub answered_at: Option<Timestamp>,
    /// What the admin told the agent.
    pub reason: Option<String>,
    /// The allowance is for any number of repeats until `expiresAt`.
    pub repeats: bool,
    /// How often the call has run on it.
    pub uses: u64,
    /// The later card for the same call.
    pub replaced_by: Option<CardId>,
}

/// One row as it is, and as a held action would leave it. `after` is `null` for a deletion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RowChange {
    /// The row's `_id`.
    pub row_id: RowId,
    /// The row's values as they are now.
    pub before: Json,
    /// `null` if the row would be deleted.
    pub after: Json,
}

/// The fields that would be written to a row, or `None` if it would be deleted.
pub type Patch = (RowId, Option<Json>);

/// A card, with what binds it to one call.
#[derive(Clone, Debug)]
pub struct Hold {
    pub card: Card,
    pub binding: [u8; 32],
    pub effect: [u8; 32],
    pub table: Option<TableId>,
    pub patches: Vec<Patch>,
}

/// An object's keys become labels. Lists and filters stay on one line, since they can be long.
fn arguments(label: &str, value: &Json, kind: CardKind) -> Vec<(String, String)> {
    if kind != CardKind::Outside
        && label == "where"
        && let Ok(filter) = Filter::try_from(value.clone())
    {
        return vec![(label.into(), filter.words())];
    }
    let words: Option<Vec<&str>> = value.as_array().and_then(|items| items.iter().map(Json::as_str).collect());
    let command = words.filter(|_| label == "command").and_then(|words| shlex::try_join(words).ok());
    match value {
        Json::Null if label.is_empty() => Vec::new(),
        Json::Object(entries) if !entries.is_empty() && (kind == CardKind::Outside || label != "where") => {
            // In loupe's own calls, `null` at the top is a flag that was not given.
            let given =
                entries.iter().filter(|(_, value)| kind == CardKind::Outside || !label.is_empty() || !value.is_null());
            let path = |key: &String| if label.is_empty() { key.clone() } else { format!("{label}.{key}") };
            given.flat_map(|(key, value)| arguments(&path(key), value, kind)).collect()
        }
        _ => {
            let label = if label.is_empty() { "details" } else { label };
            vec![(label.into(), command.unwrap_or_else(|| layout::shown(value)))]
        }
    }
}

impl Card {
    /// The held call, as labels and their texts.
    pub(crate) fn arguments(&self) -> Vec<(String, String)> {
        arguments("", &self.call, self.kind)
    }

    /// What allowing it lets its agent do, once or with `repeats` for a shift.
    pub(crate) fn allowance(&self, repeats: bool) -> String {
        match repeats {
            true => format!("{} may then {} any number of times in the next 8 hours.", self.agent, self.action()),
            false => format!(
                "{} may then {}, one time, within 24 hours. This cannot be undone once it has run.",
                self.agent,
                self.action()
            ),
        }
    }

    /// Completes "The agent may …".
    pub(crate) fn action(&self) -> String {
        match self.kind {
            CardKind::Outside => format!("take exactly this action ({})", self.title),
            _ => self.headline(),
        }
    }

    /// Whether it has let its call through as often as it ever will.
    pub(crate) fn is_spent(&self, now: Timestamp) -> bool {
        self.status == CardStatus::Passed || (self.uses > 0 && !self.allows(now))
    }

    /// Whether an admin has allowed the action, and the allowance is still open at `now`.
    pub fn allows(&self, now: Timestamp) -> bool {
        self.status == CardStatus::Allowed && now < self.expires_at
    }

    /// The action in a line, for a list. An outside one is told by its details, and not by what the agent says of it.
    pub(crate) fn headline(&self) -> String {
        let leaves =
            || self.call.leaves().into_iter().take(8).map(|(_, leaf)| words::excerpt(&leaf.text())).collect::<Vec<_>>();
        match (self.kind, self.rows) {
            (CardKind::Outside, _) if !self.call.is_null() => format!("{}: {}", self.title, leaves().join(" ")),
            (_, Some(rows)) => format!("{} ({})", self.title, words::count(rows, "row")),
            _ => self.title.clone(),
        }
    }

    /// Where it stands, in a sentence.
    pub(crate) fn standing(&self, now: Timestamp) -> String {
        let (by, left) = (self.answered_by.as_deref().unwrap_or("an admin"), Span(self.expires_at.since(now)).rough());
        let next = self.replaced_by.map(|next| format!(" See card {next}.")).unwrap_or_default();
        let standing = match self.status {
            CardStatus::Checking | CardStatus::Pending => format!("It waits for an admin, for {left} more."),
            CardStatus::Passed => "The judge let it pass.".into(),
            CardStatus::Allowed if self.repeats => {
                let more = if self.allows(now) { format!(", for {left} more") } else { String::new() };
                format!("Allowed by {by}{more}. It has run {}.", words::count(self.uses, "time"))
            }
            CardStatus::Allowed if self.allows(now) => {
                format!("Allowed once by {by}. {} has {left} to make the call.", self.agent)
            }
            CardStatus::Allowed => format!("Allowed once by {by}, and not used in time."),
            CardStatus::Used => format!("Allowed once by {by}, and it has run."),
            CardStatus::Denied => {
                format!("Refused by {by}{}", self.reason.as_ref().map_or(".".into(), |why| format!(": {why}")))
            }
            CardStatus::Closed => format!("Closed by {by}."),
            CardStatus::Expired => "Nobody answered it in 24 hours.".into(),
            CardStatus::Replaced => format!("Allowed by {by}, but the rows changed before it ran."),
        };
        standing + &next
    }

    /// The judge's answers in a line, if it gave any.
    pub(crate) fn judged(&self) -> Option<String> {
        let said = |(key, answer): (&String, &Answer)| {
            format!("{}: {} ({})", key.replace('_', " "), answer.value.text(), words::percent(answer.confidence))
        };
        (!self.answers.is_empty()).then(|| self.answers.iter().map(said).collect::<Vec<_>>().join(", "))
    }

    /// What the agent is told while it waits.
    pub(crate) fn held(&self) -> Error {
        let Self { id, why, .. } = self;
        let message = format!(
            "This is held for an admin, with the confirmationId {id}. {why} Wait for the answer \
             (`loupe cards show {id} --wait`), then make the same call again."
        );
        Error::new(Code::Held, message).with("confirmationId", *id).with("rows", self.rows)
    }

    pub(crate) fn refusal(&self) -> Error {
        let (id, by) = (self.id, self.answered_by.as_deref().unwrap_or("An admin"));
        let reason = self.reason.as_ref().map(|reason| format!(": \"{reason}\"")).unwrap_or_default();
        let message =
            format!("{by} did not allow this (card {id}){reason}. Do not try it another way. Ask them what to do.");
        Error::new(Code::RejectedByPerson, message).with("confirmationId", id).with("reason", self.reason.clone())
    }
}

/// What became of the actions that were screened in a stretch of time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GuardrailCounts {
    /// By the judge, with no card.
    pub passed: u64,
    /// Cards that have no answer yet.
    pub waiting: u64,
    /// Cards that an admin allowed.
    pub allowed: u64,
    /// Cards that an admin refused.
    pub denied: u64,
    /// Closed or expired.
    pub unanswered: u64,
    /// The share of answers that allowed, and its 95% interval.
    pub rate: Option<f64>,
    /// The 95% Wilson interval of the rate.
    pub interval: Option<[f64; 2]>,
}

impl GuardrailCounts {
    pub(crate) fn of(counts: &[(CardStatus, u64)]) -> Self {
        let of = |statuses: &[CardStatus]| counts.iter().filter(|(it, _)| statuses.contains(it)).map(|(_, n)| n).sum();
        let (allowed, denied) = (of(CardStatus::ALLOWED), of(&[CardStatus::Denied]));
        Self {
            passed: of(&[CardStatus::Passed]),
            waiting: of(&[CardStatus::Pending]),
            allowed,
            denied,
            unanswered: of(CardStatus::UNANSWERED),
            rate: crate::domain::queue::agreement::share(allowed, allowed + denied),
            interval: crate::domain::queue::agreement::wilson(allowed, allowed + denied),
        }
    }

    /// The number of actions that were checked.
    pub fn total(&self) -> u64 {
        self.passed + self.waiting + self.allowed + self.denied + self.unanswered
    }
}
