//! The stored record of a proposal. An item and a pair are two views of it.

use serde::{Deserialize, Serialize};

use super::auto_approval::{AutoApproved, WrongMark};
use super::method::{Autonomy, Method};
use crate::domain::actor::Actor;
use crate::domain::error::Error;
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::team::rule::Priority;
use crate::domain::team::teamwork::Teamwork;
use crate::domain::time::{Span, Timestamp};

names! {
    /// Where a queue item stands.
    #[non_exhaustive]
    pub enum Status {
        Pending = "pending",
        /// Decided, and waiting out its undo window.
        Scheduled = "scheduled",
        Applying = "applying",
        Approved = "approved",
        Edited = "edited",
        Dismissed = "dismissed",
        Expired = "expired",
        Superseded = "superseded",
        Withdrawn = "withdrawn",
        /// The method began, and whether it took effect is unknown.
        Interrupted = "interrupted",
    }
}

impl Status {
    /// Whether a program that waits for the item is told of this status.
    pub fn is_end(self) -> bool {
        !matches!(self, Self::Pending | Self::Scheduled | Self::Applying)
    }
}

names! {
    /// How a proposal came to be in the ledger.
    #[non_exhaustive]
    pub enum Mode {
        /// Made after a person had acted.
        Shadow = "shadow",
        /// Made first, and kept out of sight until a person acts.
        Arrival = "arrival",
        Approve = "approve",
        Auto = "auto",
        /// Nobody proposed it: it is a direct call that was interrupted. It is never graded.
        Call = "call",
    }
}

names! {
    /// How a proposal compares with what a person did.
    #[non_exhaustive]
    pub enum Verdict {
        Agree = "agree",
        Disagree = "disagree",
        Skip = "skip",
        Expired = "expired",
    }
}

names! {
    /// What ended a proposal.
    #[non_exhaustive]
    pub enum Resolution {
        Approved = "approved",
        Edited = "edited",
        Dismissed = "dismissed",
        /// A person called the method directly.
        Called = "called",
        Committed = "committed",
        Expired = "expired",
        Superseded = "superseded",
        Withdrawn = "withdrawn",
        /// The jewel made no proposal, and `error` says why.
        Failed = "failed",
    }
}

names! {
    /// What became of a submitted proposal.
    #[non_exhaustive]
    pub enum Outcome {
        Disabled = "disabled",
        Skipped = "skipped",
        Recorded = "recorded",
        Queued = "queued",
        Committed = "committed",
        Failed = "failed",
        Abstained = "abstained",
        /// An earlier submission with the same key is still running.
        Pending = "pending",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Approve,
    Dismiss,
    Call,
    Commit,
}

/// A decision that is stored before it takes effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    pub action: Action,
    pub actor: Actor,
    /// What the actor sent, before defaults. `null` for a dismissal.
    pub input: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Stays the same if the method is run again after an interruption.
    pub call_id: String,
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_bulk: bool,
    /// It is a dismissal that asks for a revision.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub asks_changes: bool,
}

#[derive(Clone, Debug)]
pub struct Proposal {
    pub id: ItemId,
    pub method_id: String,
    pub mode: Mode,
    pub key: Option<String>,
    pub subject: Option<Json>,
    /// `null` if the proposer declined.
    pub proposed: Json,
    pub reasoning: Option<String>,
    pub context: Option<Json>,
    pub trace: Option<Json>,
    pub confidence: Option<f64>,
    pub proposed_by: String,
    /// The proposer's version, if it has a name.
    pub version: Option<String>,
    /// The last event that the tables had seen when the work arrived.
    pub tables_at: Option<i64>,
    /// For a revision, the item that was first returned for changes.
    pub first_id: Option<ItemId>,
    /// Its text has been erased.
    pub is_erased: bool,
    /// It came while the method was `auto`, and was left to a person.
    pub is_control: bool,
    pub proposed_at: Timestamp,
    pub expires_at: Timestamp,
    pub state: State,
}

/// The part of a proposal that changes. Only the methods in `transitions.rs` and the store set its fields.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub revision: i64,
    /// `None` unless it is, or was, in the queue.
    pub status: Option<Status>,
    pub intent: Option<Intent>,
    /// The engine that is to carry the intent out, and by when.
    pub lease: Option<(String, Timestamp)>,
    pub edited: Option<Json>,
    pub edited_fields: Vec<String>,
    pub final_input: Option<Json>,
    pub actual: Option<Json>,
    pub output: Option<Json>,
    pub reason: Option<String>,
    pub error: Option<String>,
    pub verdict: Option<Verdict>,
    pub notes: Option<String>,
    pub resolution: Option<Resolution>,
    pub resolved_by: Option<String>,
    pub resolved_at: Option<Timestamp>,
    pub is_bulk: bool,
    pub unacked: bool,
    pub ack_error: Option<String>,
    /// Why the same work may have been done already.
    pub warning: Option<String>,
    pub marked_wrong: Option<WrongMark>,
    pub priority: Priority,
    pub due: Option<Timestamp>,
    pub assignee: Option<String>,
    pub teamwork: Teamwork,
}

/// How a proposal ended, as far as auto-approval cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Committed,
    /// It is right if a person agreed with it, and not in bulk.
    Decided {
        is_right: bool,
    },
    Undecided,
}

impl Proposal {
    /// One that declines, until its other fields are set.
    pub fn new(method: &Method, mode: Mode, by: &str, at: Timestamp) -> Self {
        Self {
            id: ItemId::default(),
            method_id: method.id.clone(),
            mode,
            key: None,
            subject: None,
            proposed: Json::Null,
            reasoning: None,
            context: None,
            trace: None,
            confidence: None,
            version: None,
            tables_at: None,
            first_id: None,
            is_erased: false,
            proposed_by: by.to_owned(),
            is_control: method.autonomy == Autonomy::Auto && mode != Mode::Auto,
            proposed_at: at,
            expires_at: at + method.attribution_window.0,
            state: State { status: (mode == Mode::Approve).then_some(Status::Pending), ..State::default() },
        }
    }

    /// The record of a direct call whose outcome is unknown, for a person to settle.
    pub fn interrupted_call(method_id: &str, subject: Option<Json>, intent: Intent, why: String) -> Self {
        let mut call = Self {
            id: ItemId::default(),
            method_id: method_id.to_owned(),
            mode: Mode::Call,
            key: None,
            subject,
            proposed: intent.input.clone(),
            reasoning: None,
            context: None,
            trace: None,
            confidence: None,
            version: None,
            tables_at: None,
            first_id: None,
            is_erased: false,
            proposed_by: intent.actor.name.clone(),
            is_control: false,
            proposed_at: intent.at,
            // It can expire only if it is run again and rejected, and then waits like any other item.
            expires_at: intent.at + Span::days(7).0,
            state: State { intent: Some(intent), ..State::default() },
        };
        call.interrupt(why);
        call
    }

    /// Whether nobody has decided on it yet.
    pub fn is_waiting(&self) -> bool {
        self.state.resolution.is_none() && self.state.intent.is_none()
    }

    /// Whether its verdict counts towards `auto`. An approval in bulk may have gone unread, and a revision had a hint.
    pub fn is_evidence(&self) -> bool {
        matches!(self.state.verdict, Some(Verdict::Agree | Verdict::Disagree))
            && !(self.state.is_bulk && self.state.actual.is_some())
            && self.first_id.is_none()
    }

    /// The input that an approval with no edit of its own is of: the one that colleagues have approved, if any have.
    pub fn current_input(&self) -> &Json {
        self.state.edited.as_ref().filter(|_| self.state.teamwork.standing().next().is_some()).unwrap_or(&self.proposed)
    }

    pub fn ending(&self) -> Option<Ending> {
        use Resolution::{Approved, Called, Committed, Dismissed, Edited};
        Some(match (self.state.resolution?, self.state.verdict) {
            (Committed, _) => Ending::Committed,
            (Approved | Edited | Dismissed | Called, verdict) | (_, verdict @ Some(Verdict::Disagree)) => {
                Ending::Decided { is_right: verdict == Some(Verdict::Agree) && !self.state.is_bulk }
            }
            _ => Ending::Undecided,
        })
    }

    pub fn is_auto_approved(&self) -> bool {
        self.mode == Mode::Approve && self.state.resolution == Some(Resolution::Committed)
    }

    pub fn auto_approved(&self) -> Option<AutoApproved> {
        self.is_auto_approved().then(|| AutoApproved {
            reason: self.state.notes.clone().unwrap_or_default(),
            marked_wrong: self.state.marked_wrong.clone(),
        })
    }

    /// Whether it stands in the queue for a moment on which the jewel failed. It is then never graded.
    pub fn is_placeholder(&self) -> bool {
        self.mode == Mode::Arrival && self.state.status.is_some()
    }

    /// Who has decided on it, even if that has not taken effect yet.
    pub fn decided_by(&self) -> Option<&str> {
        self.state.intent.as_ref().map(|intent| intent.actor.name.as_str()).or(self.state.resolved_by.as_deref())
    }

    /// The refusal for someone who came too late, naming who resolved it and how.
    pub fn taken(&self) -> Error {
        let (id, by) = (self.id, self.decided_by().unwrap_or("someone"));
        let dismissing = self.state.intent.as_ref().is_some_and(|intent| intent.action == Action::Dismiss);
        let message = match self.state.status {
            Some(Status::Pending) => format!("Item {id} is still waiting for a reviewer."),
            Some(Status::Scheduled) if dismissing => format!("Item {id} was just dismissed by {by}."),
            Some(Status::Scheduled) => format!("Item {id} was just approved by {by}."),
            Some(Status::Applying) | None => format!("Item {id} is being applied for {by}."),
            Some(Status::Edited) => format!("Item {id} was already edited and approved by {by}."),
            Some(Status::Expired) => format!("Item {id} expired at {}. It has to be proposed again.", self.expires_at),
            Some(Status::Interrupted) => {
                format!("Item {id} was interrupted while it ran for {by}. {}", how_to_settle(id))
            }
            Some(status) => format!("Item {id} was already {status} by {by}."),
        };
        Error::conflict(message)
            .with("status", self.state.status.map(Status::as_str))
            .with("resolvedBy", self.decided_by())
    }
}

/// The next step for an interrupted item.
pub fn how_to_settle(id: ItemId) -> String {
    format!(
        "It may have taken effect, so a person has to check. If it did: `loupe queue done {id}`. Only if it did not: \
         `loupe queue rerun {id}`."
    )
}
