//! What happens by the clock: expiry, the end of undo windows, and the wreckage of engines that died.

use std::time::Duration;

use super::apply::{self, Application};
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::log::Topic;
use crate::domain::proposal::{Action, Proposal, Resolution, Status, Verdict};
use crate::domain::time::Timestamp;
use crate::engine::handle::Core;
use crate::engine::jewels;
use crate::store::Db;

/// A due approval is left to its own engine for this long, since that may be busy with a slow command.
const TAKEOVER: Duration = Duration::from_secs(600);
/// How often another engine's leases are checked on.
const WATCH: Duration = Duration::from_millis(500);

/// Makes the stored state true for now. Every operation on the queue or the ledger starts here, so that
/// nothing depends on an engine having been running.
pub fn settle(core: &Core) -> Result<()> {
    let is_alone = !core.has_background();
    let has_work = |db: &Db| {
        Ok(has_overdue(core, db)?
            || !orphans(core, db)?.is_empty()
            || jewels::has_lost(core, db)?
            || is_alone && !db.scheduled(Some(core.now()))?.is_empty())
    };
    if !core.read(has_work)? {
        return Ok(());
    }
    expire(core)?;
    interrupt_orphans(core)?;
    jewels::note_lost(core)?;
    if is_alone { carry_out_due(core) } else { Ok(()) }
}

/// The background's round. Returns how soon there may be more to do.
pub fn catch_up(core: &Core) -> Result<Option<Duration>> {
    settle(core)?;
    carry_out_due(core)?;
    let (leases, expiry) = core.read(|db| Ok((db.first_leases()?, db.next_expiry()?)))?;
    let waits =
        leases.iter().map(|(owner, due)| if core.liveness.is_me(owner) { due.since(core.now()) } else { WATCH });
    Ok(waits.chain(expiry.map(|expiry| expiry.since(core.now()))).min())
}

/// Ends this engine's undo windows now: one reviewer's, or everyone's.
pub fn flush(core: &Core, reviewer: Option<&str>) -> Result<()> {
    carry_out(core, None, |proposal| {
        let is_here = proposal.state.lease.as_ref().is_some_and(|(owner, _)| core.liveness.is_me(owner));
        is_here && reviewer.is_none_or(|name| proposal.decided_by() == Some(name))
    })
}

fn carry_out_due(core: &Core) -> Result<()> {
    carry_out(core, Some(core.now()), |proposal| {
        proposal.state.lease.as_ref().is_some_and(|(owner, due)| {
            let is_mine = core.liveness.is_me(owner) || !core.liveness.is_alive(owner) || *due + TAKEOVER <= core.now();
            *due <= core.now() && is_mine
        })
    })
}

fn has_overdue(core: &Core, db: &Db) -> Result<bool> {
    Ok(db.next_expiry()?.is_some_and(|expiry| expiry <= core.now()))
}

fn expire(core: &Core) -> Result<()> {
    while core.read(|db| has_overdue(core, db))? {
        core.write_lazily(Topic::Queue, |db| {
            db.overdue(core.now(), 500)?.iter_mut().try_for_each(|proposal| {
                proposal.close(Resolution::Expired, Some(Verdict::Expired), None, proposal.expires_at);
                db.save_proposal(proposal)
            })
        })?;
    }
    Ok(())
}

/// The proposals whose method was running in an engine that has gone.
fn orphans(core: &Core, db: &Db) -> Result<Vec<Proposal>> {
    let lapsed = |(owner, until): &(String, _)| *until <= core.now() || !core.liveness.is_alive(owner);
    Ok(db.running()?.into_iter().filter(|proposal| proposal.state.lease.as_ref().is_some_and(lapsed)).collect())
}

fn interrupt_orphans(core: &Core) -> Result<()> {
    if core.read(|db| orphans(core, db))?.is_empty() {
        return Ok(());
    }
    core.write(Topic::Queue, |db| {
        orphans(core, db)?.into_iter().try_for_each(|mut proposal| {
            proposal.interrupt("loupe stopped while the method was running.".into());
            db.save_proposal(&mut proposal)
        })
    })
}

/// Carries out the scheduled decisions that `wanted` picks, in the order that they were made.
fn carry_out(core: &Core, until: Option<Timestamp>, wanted: impl Fn(&Proposal) -> bool) -> Result<()> {
    let is_wanted = |proposal: &Proposal| proposal.state.status == Some(Status::Scheduled) && wanted(proposal);
    let ids: Vec<ItemId> =
        core.read(|db| db.scheduled(until))?.into_iter().filter(is_wanted).map(|proposal| proposal.id).collect();
    for id in ids {
        let started = core.write(Topic::Queue, |db| {
            let Some(mut proposal) = db.proposal(id)?.filter(is_wanted) else { return Ok(None) };
            let Some(intent) = proposal.state.intent.clone() else { return Ok(None) };
            let method = core.manifest().method(&proposal.method_id);
            if intent.action == Action::Dismiss {
                proposal.dismiss(method.as_deref().ok(), intent);
                return db.save_proposal(&mut proposal).map(|()| None);
            }
            // The manifest may have changed during the window.
            let checked = method.clone().and_then(|method| {
                method.check_roles(&intent.actor)?;
                method.admit(&intent.input)?;
                apply::check_no_rival_runs(db, &proposal).map(|()| method)
            });
            match checked {
                Ok(method) => Application::of(method, intent).start(core, db, Some(proposal)).map(Some),
                Err(refusal) => {
                    apply::reject(db, &mut proposal, method.as_deref().ok(), &refusal.message).map(|()| None)
                }
            }
        })?;
        // A rejection or an interruption is stored on the item, where its reviewer sees it.
        started.map_or(Ok(()), |started| apply::unless_method_failed(started.complete(core)))?;
    }
    Ok(())
}
