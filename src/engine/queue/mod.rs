//! Proposals on their way to a decision: routing, the queue, and running a method exactly once.

mod apply;
mod approvals;
mod assign;
mod bulk;
mod call;
mod command;
mod follow_up;
mod overdue;
mod presence;
mod read;
mod resolve;
mod route;
mod run;
mod scheduled;
mod submit;

pub(super) use apply::Application;
pub(super) use approvals::take_back_decisions;
pub use assign::Assign;
pub(crate) use bulk::{BulkAction, decide_in_bulk};
pub use call::{Call, Called};
pub use follow_up::{Acknowledge, MarkDone, Rerun, Withdraw};
pub(super) use overdue::{catch_up, process_overdue, process_overdue_for_read};
pub use presence::{Claim, ClaimNext, Claimed, SaveDraft};
pub use read::{ListItems, QueueOptions, ShowItem};
pub(super) use read::{count_failed, count_items};
pub use resolve::{Approve, Dismiss, EndUndoWindows, RequestChanges, UndoResolution};
pub(super) use route::{Checked, Routed};
pub(super) use run::{Ran, interrupt_call};
pub(super) use scheduled::{Lanes, flush};
pub(crate) use submit::ProposalLine;
pub use submit::{BatchOptions, NewProposal, ProposalOptions, Submit, SubmitBatch, Submitted};

pub use super::auto_approval::{AskWhatIf, MarkWrong, ResumeAutoApproval};

use super::Context;
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::queue::item::Item;
use crate::domain::queue::proposal::Proposal;
use crate::domain::team::rule::Demand;
use crate::domain::team::teamwork::Revises;
use crate::store::Db;

fn missing(id: ItemId) -> Error {
    Error::not_found(format!("There is no item {id} in the queue. `loupe queue list` shows those that wait."))
}

/// A proposal that is, or was, in the queue.
pub(super) fn queued(db: &Db, id: ItemId) -> Result<Proposal> {
    db.proposal(id)?.filter(|proposal| proposal.state.status.is_some()).ok_or_else(|| missing(id))
}

/// The proposal as the caller sees it.
fn item(cx: &Context, db: &Db, proposal: Proposal) -> Result<Item> {
    let id = proposal.id;
    let claimant = if proposal.is_waiting() { db.claimant(id, cx.now())? } else { None };
    let method = cx.manifest.method(&proposal.method_id).ok().filter(|_| proposal.is_waiting());
    let demand = method.as_ref().map(|method| Demand::on(method, &proposal));
    let refusal = demand.as_ref().filter(|_| cx.actor.check(Need::Reviewer, "").is_ok());
    let cannot_approve = refusal.and_then(|it| it.check_next_approver(&cx.actor, &proposal).err()).map(|it| it.message);
    let (approvals_needed, revises) = (demand.map(|demand| demand.approvals()), revises(db, &proposal)?);
    let item = Item::of(proposal, claimant, db.draft(&cx.actor.name, id)?).ok_or_else(|| missing(id))?;
    Ok(Item { approvals_needed, cannot_approve, revises, ..item })
}

fn revises(db: &Db, proposal: &Proposal) -> Result<Option<Revises>> {
    let (Some(id), round) = (proposal.state.teamwork.revises, proposal.state.teamwork.round) else { return Ok(None) };
    let Proposal { proposed, state, .. } = db.listed_proposal(id)?;
    Ok(Some(Revises { id, proposed, comment: state.reason, by: state.resolved_by, round }))
}

pub(super) fn current_item(cx: &Context, id: ItemId) -> Result<Item> {
    cx.read(|db| item(cx, db, queued(db, id)?))
}

/// Runs the method of a started item, and returns the item as that leaves it.
fn complete_item(cx: &Context, id: ItemId, started: run::Started) -> Result<Item> {
    let run::Completed { output, proposal } = started.complete(cx.core)?;
    output?;
    proposal.and_then(|proposal| Item::of(proposal, None, None)).ok_or_else(|| missing(id))
}
