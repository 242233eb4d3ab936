//! Sends the stored messages: a thread for each webhook or channel that has some due, so that none holds another up.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::handle::Core;
use super::{Engine, notify, webhooks};
use crate::domain::error::Result;
use crate::domain::log::Topic;
use crate::domain::text::words;
use crate::domain::time::{Span, Timestamp};

/// A failed message waits a second, and then twice as long each time, up to this.
pub const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// After this a message is given up.
const KEPT: Span = Span::days(7);
const WATCH: Duration = Duration::from_millis(250);
/// How long a command that has done its work waits for the messages that it is sending.
const LAST_MESSAGES: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Couriers {
    running: HashMap<String, JoinHandle<Result<Rest>>>,
    resting: HashMap<String, Rest>,
    /// This process has waited for a person. A quicker command leaves webhooks alone, so that none can delay it.
    has_waited: bool,
}

/// A webhook's receiver that keeps failing is not sent each new message at once.
#[derive(Clone, Copy, Default)]
pub struct Rest {
    pub failures: u32,
    pub until: Timestamp,
}

pub fn backoff(failures: u32) -> Duration {
    Duration::from_secs(1 << failures.saturating_sub(1).min(16)).min(LONGEST_WAIT)
}

impl Couriers {
    /// Returns how soon there may be more to do. With no `stop`, webhooks are left alone.
    pub fn tend(&mut self, core: &Arc<Core>, stop: Option<&Arc<AtomicBool>>) -> Result<Option<Duration>> {
        for (key, thread) in self.running.extract_if(|_, thread| thread.is_finished()) {
            self.resting.insert(key, thread.join().unwrap_or(Ok(Rest::default()))?);
        }
        give_up(core)?;
        let (manifest, mut waits) = (core.manifest(), Vec::from_iter(raise_overdue(core)?));
        for (webhook, stop) in manifest.webhooks.iter().filter_map(|webhook| Some((webhook, stop?))) {
            let url = webhook.url.as_str();
            // Another engine may have the secret.
            let (Ok(signer), Some(due)) = (webhooks::signer(webhook), core.read(|db| db.next_delivery(url))?) else {
                continue;
            };
            let (rest, stop, own) = (self.resting.get(url).copied().unwrap_or_default(), stop.clone(), webhook.clone());
            let round = move |core: &Core| webhooks::round(core, &own, &signer, rest, &stop);
            waits.push(self.start(core, url, due.max(rest.until), round));
        }
        for channel in &manifest.channels {
            let Some(due) = notify::next_round(core, channel)? else { continue };
            let own = channel.clone();
            waits.push(
                self.start(core, &channel.key(), due, move |core| notify::round(core, &own).map(|()| Rest::default())),
            );
        }
        Ok(waits.into_iter().min())
    }

    fn start(
        &mut self,
        core: &Arc<Core>,
        key: &str,
        due: Timestamp,
        round: impl FnOnce(&Core) -> Result<Rest> + Send + 'static,
    ) -> Duration {
        let (wait, core) = (due.since(core.now()), core.clone());
        if wait.is_zero() && !self.running.contains_key(key) {
            self.running.insert(key.into(), std::thread::spawn(move || round(&core)));
        }
        if self.running.contains_key(key) { WATCH } else { wait }
    }
}

fn give_up(core: &Core) -> Result<()> {
    let cutoff = core.now() - KEPT.0;
    if core.read(|db| db.oldest_delivery())?.is_none_or(|oldest| oldest > cutoff) {
        return Ok(());
    }
    core.write(Topic::Settings, |db| {
        let line =
            format!("gave up {} that no receiver took in {KEPT}", words::count(db.drop_deliveries(cutoff)?, "message"));
        db.add_activity(core.now(), "loupe", "webhooks", &line)
    })
}

/// Returns how soon the next item is due.
fn raise_overdue(core: &Core) -> Result<Option<Duration>> {
    if core.read(|db| db.next_late())?.is_some_and(|due| due <= core.now()) {
        core.write_lazily(Topic::Queue, |db| db.raise_overdue(core.now()))?;
    }
    Ok(core.read(|db| db.next_late())?.map(|due| due.since(core.now())))
}

impl Engine {
    /// Starts what is due, for a process that waits and has no background work. A failure is left for a later call.
    pub(crate) fn deliver(&self) {
        let manifest = self.0.manifest();
        if !(self.0.has_background() || (manifest.channels.is_empty() && manifest.webhooks.is_empty())) {
            let mut couriers = self.0.couriers.lock();
            couriers.has_waited = true;
            self.0.before_reading(|| couriers.tend(&self.0, Some(&Arc::default())));
        }
    }

    /// For a command that is about to end.
    pub(crate) fn deliver_last(&self) {
        let (mut couriers, started) = (self.0.couriers.lock(), Instant::now());
        let stop = couriers.has_waited.then(Arc::default);
        if stop.is_some() || !self.0.manifest().channels.is_empty() {
            self.0.before_reading(|| couriers.tend(&self.0, stop.as_ref()));
            while couriers.running.values().any(|thread| !thread.is_finished()) && started.elapsed() < LAST_MESSAGES {
                std::thread::sleep(Duration::from_millis(5));
            }
        }
    }
}
