//! Signs and sends one webhook's messages.

use std::sync::atomic::{AtomicBool, Ordering};

use reqwest::header::CONTENT_TYPE;

use crate::domain::config::webhook::{Signer, Webhook};
use crate::domain::error::Result;
use crate::domain::log::Topic;
use crate::engine::couriers::{LONGEST_WAIT, Rest, backoff};
use crate::engine::handle::Core;
use crate::net;
use crate::net::notify::{PATIENCE, Refusal};
use crate::store::Delivery;

/// Sends what is due, until one fails.
pub fn round(core: &Core, webhook: &Webhook, signer: &Signer, mut rest: Rest, stop: &AtomicBool) -> Result<Rest> {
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
        let Some(Delivery { id, message_id, body, attempts }) = next else { return Ok(rest) };
        let seconds = core.now().0 / 1_000;
        let request = client
            .post(webhook.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", &message_id)
            .header("webhook-timestamp", seconds)
            .header("webhook-signature", signer.sign(&message_id, seconds, &body));
        // A receiver that has gone for good wants no second try.
        if let Err(Refusal { why, wait, is_gone: false }) = net::notify::post(request.body(body)) {
            tracing::warn!(message_id, "a webhook's receiver did not take a message");
            let asked = wait.min(LONGEST_WAIT);
            let again = core.now() + backoff(attempts).max(asked);
            core.write_lazily(Topic::Webhooks, |db| db.postpone_delivery(id, again, &why))?;
            // Shorter than the message's own wait, so that one which is always refused keeps no other back.
            let pause = (backoff(rest.failures + 1) / 10).max(asked);
            return Ok(Rest { failures: rest.failures + 1, until: core.now() + pause });
        }
        (sent, rest) = (Some(id), Rest::default());
    }
}
