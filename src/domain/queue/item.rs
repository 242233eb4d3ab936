//! What callers see of a proposal: the queue's item and the ledger's pair.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::proposal::{Mode, Proposal, Resolution, Status, Verdict};
use crate::domain::actor::Actor;
use crate::domain::ids::ItemId;
use crate::domain::json::{Json, Path};
use crate::domain::time::Timestamp;

/// A proposal in the queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Item {
    pub id: ItemId,
    pub method_id: String,
    pub status: Status,
    /// Goes up with every change. Pass it back to bind a decision to what was seen.
    pub revision: i64,
    pub subject: Option<Json>,
    pub proposed: Json,
    pub reasoning: Option<String>,
    pub context: Option<Json>,
    pub trace: Option<Json>,
    pub proposed_by: String,
    pub proposed_at: Timestamp,
    pub expires_at: Timestamp,
    pub edited: Option<Json>,
    #[serde(rename = "final")]
    pub final_input: Option<Json>,
    pub output: Option<Json>,
    /// Why it was dismissed.
    pub reason: Option<String>,
    /// Why the method rejected it, or was interrupted.
    pub error: Option<String>,
    /// Why the same work may have been done already, as after a restore. Check that before approving it.
    pub warning: Option<String>,
    pub resolved_by: Option<String>,
    pub resolved_at: Option<Timestamp>,
    /// The proposer has yet to say that it acted on the verdict.
    pub unacked: bool,
    /// Why the proposer could not act on the verdict.
    pub ack_error: Option<String>,
    /// The reviewer who has it open.
    pub claimed_by: Option<String>,
    /// The caller's own unfinished edit.
    pub draft: Option<Draft>,
}

/// An edit that has not been approved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Draft {
    pub input: Json,
    /// Typed text that is not yet a value of the right type, such as `12.` in a number.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unparsed: Vec<(Path, String)>,
}

impl From<Json> for Draft {
    fn from(input: Json) -> Self {
        Self { input, unparsed: Vec::new() }
    }
}

impl Item {
    pub(crate) fn of(proposal: Proposal, claimed_by: Option<String>, draft: Option<Draft>) -> Option<Self> {
        let resolved_by = proposal.decided_by().map(str::to_owned);
        let state = proposal.state;
        Some(Self {
            id: proposal.id,
            method_id: proposal.method_id,
            status: state.status?,
            revision: state.revision,
            subject: proposal.subject,
            proposed: proposal.proposed,
            reasoning: proposal.reasoning,
            context: proposal.context,
            trace: proposal.trace,
            proposed_by: proposal.proposed_by,
            proposed_at: proposal.proposed_at,
            expires_at: proposal.expires_at,
            edited: state.edited,
            final_input: state.final_input,
            output: state.output,
            reason: state.reason,
            error: state.error,
            warning: state.warning,
            resolved_by,
            resolved_at: state.resolved_at,
            unacked: state.unacked,
            ack_error: state.ack_error,
            claimed_by,
            draft,
        })
    }
}

/// A proposal beside what a person really did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Pair {
    pub id: ItemId,
    pub method_id: String,
    pub mode: Mode,
    pub subject: Option<Json>,
    /// It waits for a person's own action, so `proposed`, `reasoning`, `context` and `traces` are withheld.
    pub hidden: bool,
    pub proposed: Json,
    pub edited: Option<Json>,
    #[serde(rename = "final")]
    pub final_input: Option<Json>,
    pub actual: Option<Json>,
    pub reasoning: Option<String>,
    pub context: Option<Json>,
    pub verdict: Option<Verdict>,
    pub notes: Option<String>,
    pub error: Option<String>,
    pub resolution: Option<Resolution>,
    pub reason: Option<String>,
    pub proposed_by: String,
    pub resolved_by: Option<String>,
    /// It was decided together with others. Such an approval does not count towards `auto`.
    pub bulk: bool,
    pub traces: Vec<Json>,
    pub proposed_at: Timestamp,
    pub expires_at: Timestamp,
    pub resolved_at: Option<Timestamp>,
}

impl Pair {
    /// `traces` are those that a jewel attached.
    pub(crate) fn of(mut proposal: Proposal, traces: Vec<Json>, viewer: &Actor) -> Self {
        // A person who saw the proposal first would no longer be an independent check on it.
        let hidden = proposal.mode == Mode::Arrival && proposal.is_waiting() && proposal.proposed_by != viewer.name;
        if hidden {
            (proposal.proposed, proposal.reasoning, proposal.context) = (Json::Null, None, None);
        }
        let state = proposal.state;
        Self {
            id: proposal.id,
            method_id: proposal.method_id,
            mode: proposal.mode,
            subject: proposal.subject,
            hidden,
            proposed: proposal.proposed,
            edited: state.edited,
            final_input: state.final_input,
            actual: state.actual,
            reasoning: proposal.reasoning,
            context: proposal.context,
            verdict: state.verdict,
            notes: state.notes,
            error: state.error.or(state.ack_error),
            resolution: state.resolution,
            reason: state.reason,
            proposed_by: proposal.proposed_by,
            resolved_by: state.resolved_by,
            bulk: state.is_bulk,
            traces: proposal.trace.into_iter().chain(traces).filter(|_| !hidden).collect(),
            proposed_at: proposal.proposed_at,
            expires_at: proposal.expires_at,
            resolved_at: state.resolved_at,
        }
    }
}
