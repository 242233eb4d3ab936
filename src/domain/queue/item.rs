//! What callers see of a proposal: the queue's item and the ledger's pair.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::auto_approval::AutoApproved;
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
    /// Its id, which is also its pair's.
    pub id: ItemId,
    /// The method's id.
    pub method_id: String,
    /// Where it stands.
    pub status: Status,
    /// Goes up with every change. Pass it back to bind a decision to what was seen.
    pub revision: i64,
    /// What the work is about, such as a ticket's number.
    pub subject: Option<Json>,
    /// The input as it was proposed.
    pub proposed: Json,
    /// The proposer's explanation, for the reviewer.
    pub reasoning: Option<String>,
    /// Whatever else helps the reviewer, such as the customer's message.
    pub context: Option<Json>,
    /// The transcript of the model call behind the proposal.
    pub trace: Option<Json>,
    /// The name of the actor who proposed it.
    pub proposed_by: String,
    /// When it was proposed.
    pub proposed_at: Timestamp,
    /// When it expires, if nobody has acted on it by then.
    pub expires_at: Timestamp,
    /// The input as a reviewer changed it, if one did.
    pub edited: Option<Json>,
    /// The input that was approved, with the schema's defaults.
    #[serde(rename = "final")]
    pub final_input: Option<Json>,
    /// What the method returned.
    pub output: Option<Json>,
    /// Why it was dismissed.
    pub reason: Option<String>,
    /// Why the method rejected it, or was interrupted.
    pub error: Option<String>,
    /// Why the same work may have been done already, as after a restore. Check that before approving it.
    pub warning: Option<String>,
    /// The name of the actor who decided it.
    pub resolved_by: Option<String>,
    /// When it was decided, or ended in another way.
    pub resolved_at: Option<Timestamp>,
    /// The proposer has yet to say that it acted on the verdict.
    pub unacked: bool,
    /// Why the proposer could not act on the verdict.
    pub ack_error: Option<String>,
    /// The reviewer who has it open.
    pub claimed_by: Option<String>,
    /// The caller's own unfinished edit.
    pub draft: Option<Draft>,
    /// How sure its proposer said that it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// Set if it was approved with no person.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auto_approved: Option<AutoApproved>,
    /// Its proposer's version: a hash for a jewel, or what an agent sent. `None` is the unnamed version.
    #[serde(default)]
    pub version: Option<String>,
}

/// An edit that has not been approved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Draft {
    /// The input as the reviewer has left it.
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
        let (auto_approved, state) = (proposal.auto_approved(), proposal.state);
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
            confidence: proposal.confidence,
            auto_approved,
            version: proposal.version,
        })
    }
}

/// A proposal beside what a person really did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Pair {
    /// Its id, which is also its item's if it was queued.
    pub id: ItemId,
    /// The method's id.
    pub method_id: String,
    /// How the proposal was handled.
    pub mode: Mode,
    /// What the work is about, such as a ticket's number.
    pub subject: Option<Json>,
    /// It waits for a person's own action, so `proposed`, `reasoning`, `context` and `traces` are withheld.
    pub hidden: bool,
    /// The input as it was proposed.
    pub proposed: Json,
    /// The input as a reviewer changed it, if one did.
    pub edited: Option<Json>,
    /// The input that was approved, with the schema's defaults.
    #[serde(rename = "final")]
    pub final_input: Option<Json>,
    /// The input with which a person ran the method.
    pub actual: Option<Json>,
    /// The proposer's explanation, for the reviewer.
    pub reasoning: Option<String>,
    /// Whatever else helps the reviewer, such as the customer's message.
    pub context: Option<Json>,
    /// Whether the proposal agreed with what a person did.
    pub verdict: Option<Verdict>,
    /// The grader's comment.
    pub notes: Option<String>,
    /// Why the jewel, the grader or the method failed, if one did.
    pub error: Option<String>,
    /// How it ended.
    pub resolution: Option<Resolution>,
    /// The reviewer's reason for a dismissal.
    pub reason: Option<String>,
    /// The name of the actor who proposed it.
    pub proposed_by: String,
    /// The name of the actor who decided it.
    pub resolved_by: Option<String>,
    /// It was decided together with others. Such an approval does not count towards `auto`.
    pub bulk: bool,
    /// The transcripts that its jewel attached.
    pub traces: Vec<Json>,
    /// When it was proposed.
    pub proposed_at: Timestamp,
    /// When it expires, if nobody has acted on it by then.
    pub expires_at: Timestamp,
    /// When it was decided, or ended in another way.
    pub resolved_at: Option<Timestamp>,
    /// How sure its proposer said that it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// Set if it was approved with no person.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auto_approved: Option<AutoApproved>,
    /// Its proposer's version: a hash for a jewel, or what an agent sent. `None` is the unnamed version.
    #[serde(default)]
    pub version: Option<String>,
}

impl Pair {
    /// `traces` are those that a jewel attached.
    pub(crate) fn of(mut proposal: Proposal, traces: Vec<Json>, viewer: &Actor) -> Self {
        // A person who saw the proposal first would no longer be an independent check on it.
        let hidden = proposal.mode == Mode::Arrival
            && proposal.is_waiting()
            && !proposal.is_placeholder()
            && proposal.proposed_by != viewer.name;
        if hidden {
            (proposal.proposed, proposal.reasoning, proposal.context) = (Json::Null, None, None);
        }
        let (auto_approved, state) = (proposal.auto_approved(), proposal.state);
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
            confidence: proposal.confidence.filter(|_| !hidden),
            auto_approved,
            version: proposal.version,
        }
    }
}
