//! The stored jobs: doing one, and taking over those of an engine that has gone.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::{PoolJob, Propose, follow};
use crate::domain::actor::Actor;
use crate::domain::error::{Code, Result};
use crate::domain::ids::{RowId, TableId};
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::queue::jewel::Work;
use crate::domain::queue::proposal::Outcome;
use crate::domain::time::Span;
use crate::engine::Context;
use crate::engine::handle::Core;
use crate::store::{Db, Job, Snapshot};

/// A held snapshot keeps SQLite's log from being cut back, so their number and their age are limited.
const SNAPSHOTS: usize = 256;
const SNAPSHOT_AGE: Duration = Duration::from_secs(600);

/// The tables as they are now, for a shadow run. Failing to get them is no reason to refuse a person's call.
pub fn pin(core: &Core) -> Option<Snapshot> {
    (core.store.snapshots() < SNAPSHOTS).then(|| core.store.snapshot_for_later().ok())?
}

pub fn run(core: &Core, Job { id, work, before }: Job, waited: Duration) -> Result<()> {
    match work {
        Work::Follow(call) => follow::run(core, id, *call, before.filter(|_| waited < SNAPSHOT_AGE)),
        Work::Arrive(table, rows) => arrive(core, id, table, rows),
        Work::Revise(item) => {
            super::propose::revise(core, item)?;
            core.write_lazily(Topic::Presence, |db| db.remove_job(id))
        }
    }
}

/// Takes one row, and puts the rest behind whatever else waits.
fn arrive(core: &Core, id: i64, table: TableId, rows: RangeInclusive<RowId>) -> Result<()> {
    let (row, manifest) = (*rows.start(), core.manifest());
    let table = core.read(|db| db.table_by_id(table))?.filter(|table| manifest.on_insert(&table.name).next().is_some());
    let Some(table) = table else { return core.write_lazily(Topic::Presence, |db| db.remove_job(id)) };
    let (exists, is_restored) =
        core.read(|db| Ok((db.has_row(table.id, &row.to_string())?, db.is_restored_row(table.id, row)?)))?;
    for (method, on_insert) in manifest.on_insert(&table.name).filter(|_| exists) {
        // The table's id too, since a later table of the same name counts its rows from 1 again.
        let key = format!("{}#{}:{row}", table.name, table.id);
        if is_restored {
            let until = core.now() + method.attribution_window.max(Span::days(1)).0;
            core.write_lazily(Topic::Presence, |db| db.add_doubtful_key(&method.id, &key, until))?;
        }
        let moment = Propose {
            method: method.id.clone(),
            subject: Json::object([(on_insert.key.as_str(), row.into())]),
            idempotency_key: Some(key),
        };
        match Context::for_script(core, &Actor::cli(), None, moment) {
            Ok(routed) if routed.outcome == Outcome::Committed => break,
            Err(error) if matches!(error.code, Code::Internal | Code::Timeout) => return Err(error),
            _ => {}
        }
    }
    if row == *rows.end() {
        return core.write_lazily(Topic::Presence, |db| db.remove_job(id));
    }
    let work = Work::Arrive(table.id, RowId(row.0 + 1)..=*rows.end());
    core.write_lazily(Topic::Presence, |db| db.save_job(id, &work))?;
    core.pool.push(core, PoolJob::job(Job { id, work, before: None }));
    Ok(())
}

/// The `wanted` jobs of the engines that have gone.
fn orphans(core: &Core, db: &Db, wanted: fn(&Work) -> bool) -> Result<Vec<Job>> {
    let gone = db.job_owners(core.liveness.id())?.into_iter().filter(|owner| !core.liveness.is_alive(owner));
    let jobs: Vec<Vec<Job>> = gone.map(|owner| db.jobs_of(&owner)).collect::<Result<_>>()?;
    Ok(jobs.into_iter().flatten().filter(|job| wanted(&job.work)).collect())
}

/// Hands each of those to `take`, which ends it.
fn take_over(core: &Core, wanted: fn(&Work) -> bool, take: impl Fn(&Db, Work) -> Result<()>) -> Result<()> {
    let orphans = |db: &Db| orphans(core, db, wanted);
    if core.read(orphans)?.is_empty() {
        return Ok(());
    }
    let take = |db: &Db, job: Job| db.remove_job(job.id).and_then(|()| take(db, job.work));
    core.write_lazily(Topic::Queue, |db| orphans(db)?.into_iter().try_for_each(|job| take(db, job)))
}

pub fn is_shadow_run(work: &Work) -> bool {
    matches!(work, Work::Follow(call) if call.pairs.is_empty())
}

pub fn has_lost(core: &Core, db: &Db) -> Result<bool> {
    Ok(!orphans(core, db, is_shadow_run)?.is_empty())
}

/// A shadow run cannot be done later, since its snapshot went with its engine.
pub fn note_lost(core: &Core) -> Result<()> {
    take_over(
        core,
        is_shadow_run,
        |db, work| if let Work::Follow(call) = work { follow::lost(core, db, &call) } else { Ok(()) },
    )
}

/// Goes on with the arrivals and the grades that other engines have left.
pub fn adopt(core: &Core) -> Result<()> {
    take_over(core, |work| !is_shadow_run(work), |db, work| db.add_job(core.liveness.owner()?, work, None))
}
