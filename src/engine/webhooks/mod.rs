//! Webhooks. A message is stored with the change that it tells of, and any running engine sends it.

mod deliver;

pub(super) use deliver::round;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::handle::Core;
use super::{About, Context, Operation, random_hex};
use crate::domain::actor::Need;
use crate::domain::config::webhook::{Signer, Webhook};
use crate::domain::error::Result;
use crate::domain::event::Happening;
use crate::domain::ids::{CardId, ItemId};
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::page::Page;
use crate::domain::queue::item::Item;
use crate::domain::time::Timestamp;
use crate::store::Db;

/// Stores the messages for what this transaction has done.
pub(super) fn store(core: &Core, db: &Db) -> Result<()> {
    let happenings = db.happenings();
    // What is tried out on the other database is nothing for the real receivers.
    if happenings.is_empty() || core.options.dev {
        return Ok(());
    }
    let (manifest, now) = (core.manifest(), core.now());
    for (happening, id) in happenings {
        for webhook in manifest.webhooks.iter().filter(|webhook| webhook.events.contains(&happening)) {
            let data = match happening.topic() {
                _ if happening.is_of_method() => Json::of(&db.alert(id)?),
                Topic::Cards => Json::of(&db.hold(CardId(id))?.map(|hold| hold.card)),
                _ => Json::of(&db.proposal(ItemId(id))?.and_then(|proposal| Item::of(proposal, None, None))),
            };
            let body = Json::object([
                ("type", happening.as_str().into()),
                ("timestamp", now.to_string().into()),
                ("data", data?),
            ]);
            db.add_delivery(webhook.url.as_str(), &format!("msg_{}", random_hex::<16>()?), &body.to_string(), now)?;
        }
    }
    Ok(())
}

pub(super) fn signer(webhook: &Webhook) -> Result<Signer> {
    webhook.signer(std::env::var(&webhook.secret_env).ok().as_deref())
}

/// Shows what waits for each of the manifest's webhooks.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ListWebhooks {}

/// One of the manifest's webhooks, and what waits for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct WebhookStatus {
    /// The URL's origin.
    pub receiver: String,
    /// The events that it is sent.
    pub events: Vec<Happening>,
    /// How many messages it has yet to take.
    pub waiting: u64,
    /// When the oldest of those was made.
    pub waiting_since: Option<Timestamp>,
    /// Why a message has failed, or why this engine cannot sign any.
    pub problem: Option<String>,
    /// Its secret is set, so that messages can be sent.
    pub can_sign: bool,
    /// Its `name`, or else its origin, with a number if an earlier one has the same.
    #[serde(default)]
    pub name: String,
}

impl Operation for ListWebhooks {
    type Reply = Page<WebhookStatus>;
    const ABOUT: About = About::new("webhooks.list", Need::Admin, "see the webhooks").is_read(true);

    fn run(self, cx: &Context) -> Result<Page<WebhookStatus>> {
        let status = |webhook: &Webhook| {
            let (waiting, waiting_since, failure) = cx.read(|db| db.backlog(webhook.url.as_str()))?;
            let unsigned = signer(webhook).err().map(|error| error.message);
            let (receiver, events, can_sign) = (webhook.receiver(), webhook.events.clone(), unsigned.is_none());
            Ok(WebhookStatus {
                name: webhook.name.clone(),
                receiver,
                events,
                waiting,
                waiting_since,
                problem: failure.or(unsigned),
                can_sign,
            })
        };
        cx.manifest.webhooks.iter().map(status).collect::<Result<_>>().map(Page::whole)
    }
}
