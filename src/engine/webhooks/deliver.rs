//! Sends the stored messages: a thread for each receiver that has some due, so that none holds another up.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use reqwest::blocking::Client;
use reqwest::header::CONTENT_TYPE;

use crate::domain::config::webhook::{Signer, Webhook};
use crate::domain::error::Result;
use crate::domain::log::Topic;
use crate::domain::text::words;
use crate::domain::time::{Span, Timestamp};
use crate::engine::handle::Core;
use crate::net;
use crate::store::Delivery;

/// How long a receiver has to answer.
const PATIENCE: Duration = Duration::from_secs(15);
/// A failed message waits a second, and then twice as long each time, up to this.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// After this a message is given up.
const KEPT: Span = Span::days(7);
const WATCH: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Couriers {
    running: HashMap<String, JoinHandle<Result<Rest>>>,
    resting: HashMap<String, Rest>,
}

/// A receiver that keeps failing is not sent each new message at once.
#[derive(Clone, Copy, Default)]
struct Rest {
    failures: u32,
    until: Timestamp,
}

fn backoff(failures: u32) -> Duration {
    Duration::from_secs(1 << failures.saturating_sub(1).min(16)).min(LONGEST_WAIT)
}

impl Couriers {
    /// Returns how soon there may be more to do.
    pub fn tend(&mut self, core: &Arc<Core>, stop: &Arc<AtomicBool>) -> Result<Option<Duration>> {
        for (url, thread) in self.running.extract_if(|_, thread| thread.is_finished()) {
            self.resting.insert(url, thread.join().unwrap_or(Ok(Rest::default()))?);
        }
        give_up(core)?;
        let mut waits = Vec::new();
        for webhook in &core.manifest().webhooks {
            let url = webhook.url.as_str();
            // Another engine may have the secret.
            let (Ok(signer), Some(due)) = (super::signer(webhook), core.read(|db| db.next_delivery(url))?) else {
                continue;
            };
            let rest = self.resting.get(url).copied().unwrap_or_default();
            let wait = due.max(rest.until).since(core.now());
            if wait.is_zero() && !self.running.contains_key(url) {
                let (core, stop, webhook) = (core.clone(), stop.clone(), webhook.clone());
                self.running
                    .insert(url.into(), std::thread::spawn(move || round(&core, &webhook, &signer, rest, &stop)));
            }
            waits.push(if self.running.contains_key(url) { WATCH } else { wait });
        }
        Ok(waits.into_iter().min())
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

/// Sends what is due, until one fails.
fn round(core: &Core, webhook: &Webhook, signer: &Signer, mut rest: Rest, stop: &AtomicBool) -> Result<Rest> {
    let (client, mut sent) = (net::client(&webhook.url, Some(PATIENCE))?, None);
    loop {
        let goes_on = !stop.load(Ordering::SeqCst) && core.manifest().webhooks.contains(webhook);
        let next = core.write_lazily(Topic::Webhooks, |db| {
            if let Some(id) = &sent {
                db.finish_delivery(*id)?;
            }
            if goes_on {
                db.take_delivery(webhook.url.as_str(), core.now(), core.now() + PATIENCE * 2)
            } else {
                Ok(None)
            }
        })?;
        let Some(delivery) = next else { return Ok(rest) };
        if let Err((why, asked)) = send(&client, webhook, signer, &delivery, core.now()) {
            let again = core.now() + backoff(delivery.attempts).max(asked.min(LONGEST_WAIT));
            core.write_lazily(Topic::Webhooks, |db| db.postpone_delivery(delivery.id, again, &why))?;
            // Shorter than the message's own wait, so that one which is always refused keeps no other back.
            let pause = (backoff(rest.failures + 1) / 10).max(asked.min(LONGEST_WAIT));
            return Ok(Rest { failures: rest.failures + 1, until: core.now() + pause });
        }
        (sent, rest) = (Some(delivery.id), Rest::default());
    }
}

/// A failure says why, and how long the receiver asked to be left alone.
fn send(
    client: &Client,
    webhook: &Webhook,
    signer: &Signer,
    delivery: &Delivery,
    now: Timestamp,
) -> Result<(), (String, Duration)> {
    let (Delivery { message_id, body, .. }, seconds) = (delivery, now.0 / 1_000);
    let request = client
        .post(webhook.url.clone())
        .header(CONTENT_TYPE, "application/json")
        .header("webhook-id", message_id)
        .header("webhook-timestamp", seconds)
        .header("webhook-signature", signer.sign(message_id, seconds, body))
        .body(body.clone());
    let unreachable =
        |cause: reqwest::Error| format!("It cannot be reached: {}.", net::root_cause(&cause.without_url()));
    let response = request.send().map_err(|cause| {
        tracing::warn!(message_id, timed_out = cause.is_timeout(), "a webhook's receiver cannot be reached");
        (unreachable(cause), Duration::ZERO)
    })?;
    // A receiver that has gone for good wants no second try.
    if response.status().is_success() || response.status() == reqwest::StatusCode::GONE {
        return Ok(());
    }
    tracing::warn!(message_id, status = response.status().as_u16(), "a webhook's receiver refused a message");
    Err((format!("It answered {}.", response.status()), net::retry_after(response.headers()).unwrap_or_default()))
}
