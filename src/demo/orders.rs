//! The demo's orders, whose tags earn auto-approval and whose couriers could. The helper overlooks that glass is fragile.

use std::time::Duration;

use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::domain::queue::proposal::Outcome;
use crate::engine::Session;
use crate::engine::queue::{Acknowledge, Approve, NewProposal, Submit};

pub const ORDERS: u64 = 400;
/// The time between two orders.
pub const PACE: Duration = Duration::from_secs(6_000);

/// Each method with its field, and that field's value for small, bulky and fragile goods.
const METHODS: [(&str, &str, [&str; 3]); 2] =
    [("tag-order", "tag", ["small", "bulky", "fragile"]), ("book-courier", "courier", ["post", "freight", "van"])];

/// What was ordered, the kind that the helper takes it for, and its real kind.
const GOODS: [(&str, usize, usize); 7] = [
    ("wool socks", 0, 0),
    ("phone cases", 0, 0),
    ("notebooks", 0, 0),
    ("garden chairs", 1, 1),
    ("camping tents", 1, 1),
    ("office desks", 1, 1),
    ("glass vases", 0, 2),
];

/// The helper proposes for one order, and the reviewer decides whatever is queued.
pub fn handle(order: u64, helper: &Session, reviewer: &Session, random: &mut fastrand::Rng) -> Result<()> {
    let (goods, proposed, right) = GOODS[random.usize(..GOODS.len())];
    let context = Json::object([("goods", format!("{} {goods}", random.u8(2..6)).into())]);
    for (method, field, values) in METHODS {
        let input = |kind: usize| Json::object([("order", (5_000 + order).into()), (field, values[kind].into())]);
        let proposal = NewProposal { input: input(proposed), context: Some(context.clone()), ..NewProposal::default() };
        let submitted = helper.run(Submit { method: method.into(), proposal })?;
        let Some(id) = submitted.queue_item_id else { continue };
        if submitted.outcome == Outcome::Queued {
            reviewer.run(Approve { id, input: Some(input(right)), ..Approve::default() })?;
        }
        helper.run(Acknowledge { id, failed: None })?;
    }
    Ok(())
}
