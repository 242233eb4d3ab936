//! The demo's orders, whose tags earn auto-approval. The helper overlooks that glass has to be handled with care.

use std::time::Duration;

use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::domain::queue::proposal::Outcome;
use crate::engine::Session;
use crate::engine::queue::{Acknowledge, Approve, NewProposal, Submit};

pub const ORDERS: u64 = 290;
/// The time between two orders.
pub const PACE: Duration = Duration::from_secs(8_000);

/// What was ordered, the tag that the helper proposes, and the right one.
const GOODS: [(&str, &str, &str); 7] = [
    ("wool socks", "small", "small"),
    ("phone cases", "small", "small"),
    ("notebooks", "small", "small"),
    ("garden chairs", "bulky", "bulky"),
    ("camping tents", "bulky", "bulky"),
    ("office desks", "bulky", "bulky"),
    ("glass vases", "small", "fragile"),
];

/// The helper proposes a tag for one order, and the reviewer decides it if it is queued.
pub fn tag(order: u64, helper: &Session, reviewer: &Session, random: &mut fastrand::Rng) -> Result<()> {
    let (goods, proposed, right) = GOODS[random.usize(..GOODS.len())];
    let input = |tag: &str| Json::object([("order", (5_000 + order).into()), ("tag", tag.into())]);
    let context = Some(Json::object([("goods", format!("{} {goods}", random.u8(2..6)).into())]));
    let proposal = NewProposal { input: input(proposed), context, ..NewProposal::default() };
    let submitted = helper.run(Submit { method: "tag-order".into(), proposal })?;
    let Some(id) = submitted.queue_item_id else { return Ok(()) };
    if submitted.outcome == Outcome::Queued {
        reviewer.run(Approve { id, input: Some(input(right)), ..Approve::default() })?;
    }
    helper.run(Acknowledge { id, failed: None }).map(drop)
}
