//! Tells waiting requests of changes. A long poll costs no thread, and wakes only for its own item or card.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{broadcast, watch};

use crate::domain::error::Result;
use crate::domain::log::Topic;
use crate::engine::admin::ListEvents;
use crate::engine::{Answered, Engine, Identity, Subscription, Watched};

#[derive(Clone)]
pub struct Hub(Arc<Shared>);

struct Shared {
    /// Dropping an entry wakes those who wait on it.
    waiters: Mutex<HashMap<Watched, watch::Sender<()>>>,
    topics: broadcast::Sender<Topic>,
    is_closed: watch::Sender<bool>,
}

impl Hub {
    pub fn start(engine: &Engine) -> Result<(Self, Subscription)> {
        let (topics, is_closed) = (broadcast::Sender::new(64), watch::Sender::new(false));
        let hub = Self(Arc::new(Shared { waiters: Mutex::default(), topics, is_closed }));
        let (session, shared) = (engine.session(Identity::Script), hub.0.clone());
        let last = Mutex::new(session.run(ListEvents::default())?.last);
        let subscription = engine.subscribe(move |topic| {
            drop(shared.topics.send(topic));
            let mut last = last.lock();
            // A failed read loses nothing: the next starts from the same event.
            while let Ok(events) = session.run(ListEvents { after: Some(*last) })
                && std::mem::replace(&mut *last, events.last) != events.last
            {
                let mut waiters = shared.waiters.lock();
                if events.has_gap {
                    waiters.clear();
                }
                events
                    .items
                    .iter()
                    .filter_map(|event| Some((event.topic, event.about?)))
                    .for_each(|it| drop(waiters.remove(&it)));
            }
        })?;
        Ok((hub, subscription))
    }

    pub fn topics(&self) -> broadcast::Receiver<Topic> {
        self.0.topics.subscribe()
    }

    pub fn close(&self) {
        self.0.is_closed.send_replace(true);
    }

    pub async fn closed(&self) {
        drop(self.0.is_closed.subscribe().wait_for(|is_closed| *is_closed).await);
    }

    /// Runs `call`, and within `wait`, again whenever what it waits on changes.
    pub async fn answer<F: Future<Output = Result<Answered>>>(
        &self,
        wait: Option<Duration>,
        call: impl Fn() -> F,
    ) -> Result<Answered> {
        let deadline = tokio::time::Instant::now() + wait.unwrap_or_default();
        let (mut watching, mut is_last): (Option<Watching>, _) = (None, wait.is_none_or(|wait| wait.is_zero()));
        loop {
            let answer = call().await?;
            let Some(watched) = answer.waits_on.filter(|_| !is_last) else { return Ok(answer) };
            // A large reply is not kept while this waits.
            drop(answer);
            // Only a look that began after the watch did can be trusted, so the first round does not wait.
            if let Some(mut watching) = watching.take().filter(|watching| watching.watched == watched) {
                is_last = tokio::select! {
                    _ = watching.changes.changed() => false,
                    () = tokio::time::sleep_until(deadline) => true,
                    () = self.closed() => true,
                };
            }
            let changes = self.0.waiters.lock().entry(watched).or_insert_with(|| watch::Sender::new(())).subscribe();
            watching = Some(Watching { hub: self, watched, changes });
        }
    }
}

struct Watching<'a> {
    hub: &'a Hub,
    watched: Watched,
    changes: watch::Receiver<()>,
}

impl Drop for Watching<'_> {
    fn drop(&mut self) {
        let mut waiters = self.hub.0.waiters.lock();
        let is_mine_alone =
            |sender: &watch::Sender<()>| sender.receiver_count() == 1 && sender.subscribe().same_channel(&self.changes);
        if waiters.get(&self.watched).is_some_and(is_mine_alone) {
            waiters.remove(&self.watched);
        }
    }
}
