//! The threads on which jewels work after a commit. There are none while there is nothing to do.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::domain::error::Error;
use crate::domain::log::Topic;
use crate::domain::queue::jewel::Work;
use crate::engine::handle::Core;
use crate::store::Job;

/// They mostly wait for models.
const WORKERS: usize = 4;

pub enum PoolJob {
    /// With when it was handed over.
    Job(Job, Instant),
    Other(Box<dyn FnOnce(&Core) + Send>),
}

impl PoolJob {
    pub fn job(job: Job) -> Self {
        Self::Job(job, Instant::now())
    }

    fn is_arrival(&self) -> bool {
        matches!(self, Self::Job(Job { work: Work::Arrive(..), .. }, _))
    }
}

#[derive(Default)]
pub struct Pool {
    state: Mutex<State>,
    idle: Condvar,
}

#[derive(Default)]
struct State {
    /// These go first: they hold a snapshot or a script, and an arrival holds nothing.
    urgent: VecDeque<PoolJob>,
    arrivals: VecDeque<PoolJob>,
    leaves_arrivals: bool,
    workers: usize,
}

impl Pool {
    pub fn push(&self, core: &Core, pool_job: PoolJob) {
        let mut state = self.state.lock();
        if pool_job.is_arrival() {
            state.arrivals.push_back(pool_job)
        } else {
            state.urgent.push_back(pool_job)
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
        !self.idle.wait_while_for(&mut state, is_busy, timeout.unwrap_or(Duration::MAX)).timed_out()
    }

    /// With none left, the worker is counted as gone.
    fn next(&self) -> Option<PoolJob> {
        let state = &mut *self.state.lock();
        let pool_job = state.urgent.pop_front().or_else(|| state.arrivals.pop_front_if(|_| !state.leaves_arrivals));
        if pool_job.is_none() {
            state.workers -= 1;
            self.idle.notify_all();
        }
        pool_job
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
