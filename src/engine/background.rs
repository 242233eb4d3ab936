//! The three threads of a running engine: for the queue, for AI columns, and for cards, webhooks and notices.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::handle::Core;
use super::{Engine, Subscription, columns, guardrail, jewels, judges, queue, team};
use crate::domain::error::Result;
use crate::domain::log::Topic;

/// Each thread looks for work this often even if nothing wakes them.
const SWEEP: Duration = Duration::from_secs(300);
const AFTER_FAILURE: Duration = Duration::from_secs(5);

/// Background work, which goes on until this is dropped.
///
/// Dropping it carries out this engine's approvals that are still in their undo window, and waits for any
/// method that is running. Fills, and new rows that jewels have yet to see, are left for the next engine.
#[must_use]
pub struct Background {
    engine: Engine,
    stop: Arc<AtomicBool>,
    queue: Option<JoinHandle<()>>,
    /// Those that are not waited for.
    detached: [JoinHandle<()>; 2],
    _running: Arc<()>,
    _subscription: Subscription,
}

impl Background {
    pub(super) fn start(engine: &Engine) -> Result<Self> {
        let (stop, running) = (Arc::new(AtomicBool::new(false)), Arc::new(()));
        *engine.0.background.lock() = Arc::downgrade(&running);
        // Set at first too: whatever stopped a column before, such as a missing key, may be mended by now.
        let reconfigured = Arc::new(AtomicBool::new(true));
        engine.0.pool.take_arrivals(&engine.0, true);
        let queue = spawn("queue", engine, &stop, |core, _| jewels::adopt(core).and_then(|()| queue::catch_up(core)));
        let retry = reconfigured.clone();
        let mut fills = columns::Fills::default();
        let fill = spawn("columns", engine, &stop, move |core, stop| {
            if retry.swap(false, Ordering::SeqCst) {
                core.write_lazily(Topic::Data, |db| db.clear_problems())?;
            }
            judges::purge(core)?;
            team::apply_retention(core)?;
            columns::prune_vectors(core)?;
            fills.tend(core, stop)
        });
        let post = spawn("cards and webhooks", engine, &stop, move |core, stop| {
            Ok([guardrail::expire_overdue(core)?, core.couriers.lock().tend(core, Some(stop))?]
                .into_iter()
                .flatten()
                .min())
        });
        let [queue_thread, fill_thread, post_thread] = [&queue, &fill, &post].map(|handle| handle.thread().clone());
        let subscription = engine.subscribe(move |topic| {
            reconfigured.fetch_or(topic == Topic::Manifest, Ordering::SeqCst);
            let woken: &[_] = match topic {
                Topic::Queue => &[&queue_thread, &post_thread],
                Topic::Cards | Topic::Webhooks => &[&post_thread],
                Topic::Data | Topic::Settings => &[&fill_thread],
                Topic::Manifest => &[&fill_thread, &post_thread],
                Topic::Presence | Topic::Judge | Topic::Training => &[],
            };
            woken.iter().for_each(|thread| thread.unpark());
        })?;
        // A commit may have fallen between the threads' first look and the subscription.
        [&queue, &fill, &post].iter().for_each(|handle| handle.thread().unpark());
        Ok(Self {
            engine: engine.clone(),
            stop,
            queue: Some(queue),
            detached: [fill, post],
            _running: running,
            _subscription: subscription,
        })
    }
}

/// `work` returns how soon it wants to run again, if it knows of a reason to.
fn spawn(
    name: &'static str,
    engine: &Engine,
    stop: &Arc<AtomicBool>,
    mut work: impl FnMut(&Arc<Core>, &Arc<AtomicBool>) -> Result<Option<Duration>> + Send + 'static,
) -> JoinHandle<()> {
    let (core, stop) = (engine.0.clone(), stop.clone());
    std::thread::spawn(move || {
        let _span = tracing::warn_span!("background", name).entered();
        let mut failing = false;
        while !stop.load(Ordering::SeqCst) {
            let result = work(&core, &stop);
            if std::mem::replace(&mut failing, result.is_err()) || failing {
                *core.trouble.lock() = result.clone().err();
                core.changes.announce(Topic::Judge);
            }
            match result {
                Ok(pause) => std::thread::park_timeout(pause.unwrap_or(SWEEP).min(SWEEP)),
                Err(error) => {
                    tracing::warn!(error = %error.for_log(), "background work failed, and will be tried again");
                    sleep_after_failure(&stop);
                }
            }
        }
    })
}

/// Changes do not end this sleep, because the failed attempt's own commits would then start the next one.
fn sleep_after_failure(stop: &AtomicBool) {
    let until = Instant::now() + AFTER_FAILURE;
    while Instant::now() < until && !stop.load(Ordering::SeqCst) {
        std::thread::sleep(AFTER_FAILURE / 50);
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::SeqCst);
        self.engine.0.pool.take_arrivals(&self.engine.0, false);
        self.detached.iter().for_each(|handle| handle.thread().unpark());
        if let Some(queue) = self.queue.take() {
            queue.thread().unpark();
            drop(queue.join());
        }
        // If this fails, the approvals are still stored, and the next engine carries them out.
        drop(queue::flush(&self.engine.0, None));
        self.engine.0.lanes.wait_until_idle();
    }
}
