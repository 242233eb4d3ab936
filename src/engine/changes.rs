//! The one stream of changes: a thread that watches the database and the manifest, and tells its listeners.

use std::sync::{Arc, Weak};
use std::thread::Thread;
use std::time::Duration;

use parking_lot::Mutex;

use super::live_manifest::LiveManifest;
use crate::domain::error::Result;
use crate::domain::log::Topic;
use crate::store::{Store, Watcher};

/// How often it looks for other processes' commits.
const POLL: Duration = Duration::from_millis(80);
/// A burst of commits is reported once in this time.
const GATHER: Duration = Duration::from_millis(15);

type Listener = dyn Fn(Topic) + Send + Sync;
type Listeners = Mutex<Vec<Weak<Listener>>>;

/// Its listener is called until this is dropped.
#[must_use]
pub struct Subscription {
    _listener: Arc<Listener>,
}

impl Subscription {
    /// `start` gets a hold on the listener that ends with the subscription.
    pub(super) fn of(listener: Arc<Listener>, start: impl FnOnce(Weak<Listener>)) -> Self {
        start(Arc::downgrade(&listener));
        Self { _listener: listener }
    }
}

#[derive(Default)]
pub struct Changes {
    listeners: Arc<Listeners>,
    /// Started by the first subscription.
    thread: Mutex<Option<Thread>>,
}

impl Changes {
    pub fn subscribe(
        &self,
        store: &Store,
        manifest: &Arc<LiveManifest>,
        listener: Arc<Listener>,
    ) -> Result<Subscription> {
        let subscription = Subscription::of(listener, |listener| self.listeners.lock().push(listener));
        let mut thread = self.thread.lock();
        if thread.is_none() {
            let (watcher, listeners) = (store.watcher()?, Arc::downgrade(&self.listeners));
            let (manifest, version) = (manifest.clone(), manifest.version());
            *thread = Some(std::thread::spawn(move || watch(watcher, &manifest, version, &listeners)).thread().clone());
        }
        Ok(subscription)
    }

    /// This process has just committed, so there is no need to wait for the next poll.
    pub fn look_now(&self) {
        if let Some(thread) = &*self.thread.lock() {
            thread.unpark();
        }
    }

    /// For a change that is not in the database.
    pub fn announce(&self, topic: Topic) {
        tell(&self.listeners, topic);
    }
}

fn tell(listeners: &Listeners, topic: Topic) {
    let mut alive = Vec::new();
    listeners.lock().retain(|listener| listener.upgrade().map(|listener| alive.push(listener)).is_some());
    alive.iter().for_each(|listener| listener(topic));
}

fn watch(mut watcher: Watcher, manifest: &LiveManifest, mut version: u64, listeners: &Weak<Listeners>) {
    while let Some(listeners) = listeners.upgrade() {
        // A failed look loses nothing: the next one starts from the same event.
        let mut topics = watcher.changes().unwrap_or_default();
        if std::mem::replace(&mut version, manifest.version()) != version {
            topics.push(Topic::Manifest);
        }
        topics.iter().for_each(|topic| tell(&listeners, *topic));
        drop(listeners);
        if topics.is_empty() { std::thread::park_timeout(POLL) } else { std::thread::sleep(GATHER) }
    }
}
