//! What callers see of a proposal: the queue's item and the ledger's pair.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::auto_approval::AutoApproved;
use super::proposal::{Mode, Proposal, Resolution, Status, Verdict};
use crate::domain::actor::Actor;
use crate::domain::ids::ItemId;
use crate::domain::json::{Json, Path};
use crate::domain::team::rule::Priority;
use crate::domain::team::teamwork::{Approval, Revises};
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
    /// The queue goes by this, then by `due`, then by age.
    #[serde(default)]
    pub priority: Priority,
    /// When it should be decided by. Nothing happens to it then, but it is marked as late.
    #[serde(default)]
    pub due: Option<Timestamp>,
    /// The reviewer that it is meant for. Others can still decide it.
    #[serde(default)]
    pub assignee: Option<String>,
    /// The approvals that stand, if it takes several. While it is pending they are of `edited`, if there is one.
    #[serde(default)]
    pub approvals: Vec<Approval>,
    /// The approvals that an edit, or a change of their giver's rights, has voided.
    #[serde(default)]
    pub voided_approvals: Vec<Approval>,
    /// While it is pending, how many people have to approve it.
    #[serde(default)]
    pub approvals_needed: Option<u32>,
    /// While it is pending, why the caller may not approve it as it is, if they are a reviewer and may not.
    #[serde(default)]
    pub cannot_approve: Option<String>,
    /// It was dismissed with a request for changes, which is in `reason`. Answer with `revises`.
    #[serde(default)]
    pub changes_requested: bool,
    /// The item that this one revises.
    #[serde(default)]
    pub revises: Option<Revises>,
    /// The item that revises this one.
    #[serde(default)]
    pub revised_by: Option<ItemId>,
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
    /// The input that an approval with no edit of its own is of.
    pub(crate) fn current_input(&self) -> &Json {
        self.edited.as_ref().filter(|_| !self.approvals.is_empty()).unwrap_or(&self.proposed)
    }

    /// The edit that an approval would run with, if there is one.
    pub(crate) fn working_edit(&self) -> Option<&Json> {
        self.draft.as_ref().map(|draft| &draft.input).or(self.edited.as_ref()).filter(|edit| **edit != self.proposed)
    }

    /// One of this reviewer's, and not one that colleagues have approved. Typed text that is not a value yet counts too.
    pub(crate) fn has_edit(&self) -> bool {
        let shown = self.draft.as_ref().map(|draft| &draft.input).or(self.edited.as_ref());
        shown.is_some_and(|input| input != self.current_input())
            || self.draft.as_ref().is_some_and(|draft| !draft.unparsed.is_empty())
    }

    pub(crate) fn is_late(&self, now: Timestamp) -> bool {
        self.status == Status::Pending && self.due.is_some_and(|due| due <= now)
    }

    /// How many more approvals it takes.
    pub(crate) fn approvals_left(&self) -> usize {
        (self.approvals_needed.unwrap_or(1) as usize).saturating_sub(self.approvals.len()).max(1)
    }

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
            priority: state.priority,
            due: state.due,
            assignee: state.assignee,
            approvals: state.teamwork.approvals(false),
            voided_approvals: state.teamwork.approvals(true),
            approvals_needed: None,
            cannot_approve: None,
            changes_requested: state.teamwork.changes_requested,
            revises: None,
            revised_by: state.teamwork.revised_by,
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
    /// Its text has been erased, and only its grade is left.
    #[serde(default)]
    pub erased: bool,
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
            erased: proposal.is_erased,
        }
    }
}
