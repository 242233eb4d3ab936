//! What happens by the clock: expiry, the end of undo windows, and runs whose loupe has died.

use std::time::Duration;

use super::run::interrupt_call;
use super::scheduled;
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::log::Topic;
use crate::domain::queue::proposal::{Resolution, Verdict};
use crate::domain::time::Timestamp;
use crate::engine::handle::Core;
use crate::engine::jewels;
use crate::store::Db;

/// How often running methods, and other engines' due decisions, are checked on.
const WATCH: Duration = Duration::from_millis(500);
const ORPHANED: &str = "The method had started when loupe stopped, or loupe could not store its outcome.";

/// Makes the stored state true for now. Every operation on the queue or the ledger starts here, so that
/// nothing depends on an engine having been running.
pub fn process_overdue(core: &Core) -> Result<()> {
    process_overdue_where(core, |_, _| Ok(true))
}

/// The same before a read, which goes on even if nothing can be written now.
pub fn process_overdue_for_read(core: &Core) {
    core.before_reading(|| process_overdue(core));
}

/// The same before a decision on `item`, which waits only for the due decisions that bear on it.
pub fn process_overdue_for_item(core: &Core, item: ItemId) -> Result<()> {
    process_overdue_where(core, |db, due| Ok(due == item || db.are_related(due, item)?))
}

/// With no background work running, this also carries out the due decisions that `is_wanted` picks.
fn process_overdue_where(core: &Core, is_wanted: impl Fn(&Db, ItemId) -> Result<bool>) -> Result<()> {
    let (has_work, due) = core.read(|db| {
        let mut due = Vec::new();
        if !core.has_background() {
            for decision in scheduled::due(core, db, core.now())? {
                if is_wanted(db, decision.item)? {
                    due.push(decision);
                }
            }
        }
        Ok((has_overdue(core, db)? || has_orphans(core, db)? || jewels::has_lost(core, db)?, due))
    })?;
    if has_work {
        expire(core)?;
        interrupt_orphans(core)?;
        jewels::note_lost(core)?;
    }
    if !due.is_empty() {
        scheduled::carry_out(core, due)?;
    }
    Ok(())
}

/// The background's round, which waits for no method. Returns how soon there may be more to do.
pub fn catch_up(core: &Core) -> Result<Option<Duration>> {
    process_overdue(core)?;
    let now = core.now();
    let due = core.read(|db| scheduled::due(core, db, now))?;
    let waiting = scheduled::start_ready(core, due, &mut Vec::new())?;
    core.read(|db| {
        let is_watching = !db.running()?.is_empty()
            || !db.running_call_owners()?.is_empty()
            || db.next_scheduled_after(Timestamp(i64::MIN))?.is_some();
        let times = [db.next_scheduled_after(now)?, db.next_expiry()?].into_iter().flatten();
        let waits = times.map(|time| time.since(core.now())).chain(is_watching.then_some(WATCH));
        Ok(waits.chain((!waiting.is_empty()).then_some(scheduled::LOOK_AGAIN)).min())
    })
}

fn has_overdue(core: &Core, db: &Db) -> Result<bool> {
    Ok(db.next_expiry()?.is_some_and(|expiry| expiry <= core.now()))
}

fn expire(core: &Core) -> Result<()> {
    while core.read(|db| has_overdue(core, db))? {
        core.write_lazily(Topic::Queue, |db| {
            for id in db.overdue(core.now(), 500)? {
                let Some(mut proposal) = db.proposal(id)? else { continue };
                proposal.close(Resolution::Expired, Some(Verdict::Expired), None, proposal.expires_at);
                db.save_proposal(&mut proposal)?;
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// The proposals whose run has ended with no outcome stored.
fn orphaned_items(core: &Core, db: &Db) -> Result<Vec<ItemId>> {
    let running = db.running()?.into_iter();
    Ok(running.filter(|(_, run, until)| *until <= core.now() || !core.liveness.is_alive(run)).map(|it| it.0).collect())
}

/// The same for direct calls.
fn orphaned_calls(core: &Core, db: &Db) -> Result<Vec<String>> {
    Ok(db.running_call_owners()?.into_iter().filter(|run| !core.liveness.is_alive(run)).collect())
}

fn has_orphans(core: &Core, db: &Db) -> Result<bool> {
    Ok(!orphaned_items(core, db)?.is_empty() || !orphaned_calls(core, db)?.is_empty())
}

fn interrupt_orphans(core: &Core) -> Result<()> {
    if !core.read(|db| has_orphans(core, db))? {
        return Ok(());
    }
    core.write(Topic::Queue, |db| {
        for id in orphaned_items(core, db)? {
            let Some(mut proposal) = db.proposal(id)? else { continue };
            tracing::warn!(item = id.0, "a run has no stored outcome, and is now interrupted");
            proposal.interrupt(ORPHANED.into());
            db.save_proposal(&mut proposal)?;
        }
        for run in orphaned_calls(core, db)? {
            tracing::warn!("a direct call has no stored outcome, and is now interrupted");
            interrupt_call(db, &run, ORPHANED)?;
        }
        Ok(())
    })
}
