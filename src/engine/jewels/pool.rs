//! The threads on which jewels work after a commit. There are none while there is nothing to do.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::jobs::is_shadow_run;
use crate::domain::error::Error;
use crate::domain::log::Topic;
use crate::domain::queue::jewel::Work;
use crate::engine::handle::Core;
use crate::store::Job;

/// They mostly wait for models.
const WORKERS: usize = 4;
/// A shadow run would slow the calls that come right after its own, so it starts once no call has come for this long.
const QUIET: Duration = Duration::from_millis(20);
/// Each shadow run that waits holds a snapshot. With this many waiting, they start whether or not calls go on.
const HELD_BACK: usize = 48;

pub enum PoolJob {
    /// With when it was handed over.
    Job(Job, Instant),
    Other(Box<dyn FnOnce(&Core) + Send>),
}

impl PoolJob {
    pub fn job(job: Job) -> Self {
        Self::Job(job, Instant::now())
    }
}

#[derive(Default)]
pub struct Pool {
    state: Mutex<State>,
    idle: Condvar,
    /// Wakes the workers that are holding shadow runs back.
    hurry: Condvar,
}

#[derive(Default)]
struct State {
    /// These go first, since they may hold a script.
    urgent: VecDeque<PoolJob>,
    /// They hold snapshots, and so go before arrivals, which hold nothing.
    shadow_runs: VecDeque<PoolJob>,
    last_call: Option<Instant>,
    arrivals: VecDeque<PoolJob>,
    leaves_arrivals: bool,
    workers: usize,
    /// How many threads are in [`Pool::wait`].
    waiters: usize,
}

impl State {
    /// Until when the shadow runs are held back, if they are.
    fn held_until(&self) -> Option<Instant> {
        let may_wait = self.waiters == 0 && (1..HELD_BACK).contains(&self.shadow_runs.len());
        self.last_call.map(|call| call + QUIET).filter(|until| may_wait && Instant::now() < *until)
    }

    fn has_ready_job(&self) -> bool {
        !self.urgent.is_empty()
            || (!self.shadow_runs.is_empty() && self.held_until().is_none())
            || (!self.arrivals.is_empty() && !self.leaves_arrivals)
    }
}

impl Pool {
    pub fn push(&self, core: &Core, pool_job: PoolJob) {
        let mut state = self.state.lock();
        match pool_job {
            PoolJob::Job(Job { work: Work::Arrive(..), .. }, _) => state.arrivals.push_back(pool_job),
            PoolJob::Job(ref job, since) if is_shadow_run(&job.work) => {
                state.last_call = Some(since);
                state.shadow_runs.push_back(pool_job);
            }
            _ => state.urgent.push_back(pool_job),
        }
        if state.has_ready_job() {
            self.hurry.notify_one();
        }
        hire(core, &mut state);
    }

    /// An engine that is closing leaves arrivals, which are stored, for the next.
    pub fn take_arrivals(&self, core: &Core, takes: bool) {
        let mut state = self.state.lock();
        state.leaves_arrivals = !takes;
        (0..state.arrivals.len().min(WORKERS)).for_each(|_| hire(core, &mut state));
    }

    /// Whether all was done in time.
    pub fn wait(&self, timeout: Option<Duration>) -> bool {
        let (mut state, is_busy) = (self.state.lock(), |state: &mut State| state.workers > 0);
        state.waiters += 1;
        self.hurry.notify_all();
        let waited = self.idle.wait_while_for(&mut state, is_busy, timeout.unwrap_or(Duration::MAX));
        state.waiters -= 1;
        !waited.timed_out()
    }

    /// With none left, the worker is counted as gone.
    fn next(&self) -> Option<PoolJob> {
        let mut state = self.state.lock();
        loop {
            let (held_until, takes_arrivals) = (state.held_until(), !state.leaves_arrivals);
            let pool_job = (state.urgent.pop_front())
                .or_else(|| state.shadow_runs.pop_front_if(|_| held_until.is_none()))
                .or_else(|| state.arrivals.pop_front_if(|_| takes_arrivals));
            match (pool_job, held_until) {
                (Some(pool_job), _) => return Some(pool_job),
                (None, Some(until)) => _ = self.hurry.wait_until(&mut state, until),
                (None, None) => {
                    state.workers -= 1;
                    self.idle.notify_all();
                    return None;
                }
            }
        }
    }
}

fn hire(core: &Core, state: &mut State) {
    if let (true, Ok(engine)) = (state.workers < WORKERS, core.engine()) {
        let worker = std::thread::Builder::new().name("jewels".into()).spawn(move || work(&engine.0));
        state.workers += usize::from(worker.is_ok());
    }
}

fn work(core: &Core) {
    while let Some(pool_job) = core.pool.next() {
        let done = catch_unwind(AssertUnwindSafe(|| match pool_job {
            PoolJob::Job(job, since) => super::jobs::run(core, job, since.elapsed()),
            PoolJob::Other(work) => {
                work(core);
                Ok(())
            }
        }));
        // The job is still stored, for the next engine.
        if let Err(error) = done.unwrap_or_else(|_| Err(Error::internal("A jewel's run broke off."))) {
            tracing::warn!(error = %error.for_log(), "a jewel's job failed, and is left for the next engine");
            *core.trouble.lock() = Some(error);
            core.changes.announce(Topic::Judge);
        }
    }
}
