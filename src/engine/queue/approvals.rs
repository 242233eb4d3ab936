//! Counting an item's approvals against its method's rules.

use crate::domain::actor::{Actor, Need};
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::queue::method::Method;
use crate::domain::queue::proposal::{Action, Intent, Proposal};
use crate::domain::team::rule::Demand;
use crate::engine::Context;
use crate::store::Db;

/// Adds the caller's approval of `input`. Returns whether that is the last one that it takes.
pub fn add(cx: &Context, method: &Method, proposal: &mut Proposal, input: &Json) -> Result<bool> {
    let demand = Demand::of(method, &[&proposal.proposed, input]);
    if method.difference(proposal.current_input(), input).is_none() {
        demand.check_next_approver(&cx.actor, proposal)?;
    } else {
        // Voiding colleagues' approvals takes the roles that they needed.
        Demand::on(method, proposal).check_roles(&cx.actor, "edit this")?;
        demand.check_approver(&cx.actor, &proposal.proposed_by)?;
    }
    if demand.approvals() == 1 && proposal.state.teamwork.votes.is_empty() {
        proposal.edit(method, input);
        return Ok(true);
    }
    proposal.vote(method, &cx.actor, input, cx.now());
    Ok(demand.counted(proposal) >= demand.approvals())
}

/// Checks a stored approval again before it runs, since the rules may have changed.
pub fn check_enough(method: &Method, proposal: &Proposal, intent: &Intent) -> Result<()> {
    let demand = Demand::of(method, &[&proposal.proposed, &intent.input]);
    demand.check_approver(&intent.actor, &proposal.proposed_by)?;
    if demand.counted(proposal).max(1) < demand.approvals() {
        return Err(Error::conflict(format!("It now takes {} approvals, and has too few.", demand.approvals())));
    }
    Ok(())
}

/// Undoes what a reviewer has decided and has not yet taken effect, where they may no longer decide it. `now` is the
/// actor as it has become, or `None` if it is revoked.
pub fn take_back_decisions(cx: &Context, db: &Db, name: &str, now: Option<&Actor>) -> Result<()> {
    for id in db.items_involving(name)? {
        let mut proposal = db.listed_proposal(id)?;
        let has_voted = proposal.state.teamwork.standing().any(|vote| vote.by == name);
        let has_decided = proposal.state.intent.as_ref().is_some_and(|intent| intent.actor.name == name);
        let is_assigned = proposal.state.assignee.as_deref() == Some(name);
        if !(has_voted || has_decided || is_assigned) || now.is_some_and(|actor| may_decide(cx, actor, &proposal)) {
            continue;
        }
        let is_approved = proposal.state.intent.as_ref().is_some_and(|intent| intent.action == Action::Approve);
        if has_decided || (has_voted && is_approved) {
            proposal.undo();
            proposal.set_error(format!("{name} may no longer decide it, so it waits again."));
        }
        proposal.exclude(name);
        db.save_proposal(&mut proposal)?;
        db.touch(Topic::Queue);
    }
    db.release_claim(name)
}

fn may_decide(cx: &Context, actor: &Actor, proposal: &Proposal) -> bool {
    let Ok(method) = cx.manifest.method(&proposal.method_id) else { return true };
    let intent = proposal.state.intent.as_ref().filter(|intent| intent.actor.name == actor.name);
    let allowed = match intent {
        Some(intent) if intent.action == Action::Dismiss => {
            actor.check(Need::Reviewer, "").and_then(|()| Demand::on(&method, proposal).check_roles(actor, ""))
        }
        Some(intent) => {
            Demand::of(&method, &[&proposal.proposed, &intent.input]).check_approver(actor, &proposal.proposed_by)
        }
        None => Demand::on(&method, proposal).check_approver(actor, &proposal.proposed_by),
    };
    actor.sees_method(&method.id) && allowed.is_ok()
}
