//! Reading the queue, and waiting on it.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{current_item, item, settle};
use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::item::Item;
use crate::domain::log::Topic;
use crate::domain::page::{Page, Paging};
use crate::domain::proposal::Status;
use crate::domain::time::Span;
use crate::engine::{About, Context, Operation, ledger};
use crate::store::ItemQuery;

/// Pending items, oldest first, unless a field says otherwise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ListItems {
    pub method: Option<String>,
    pub status: Option<Status>,
    /// Every resolved item, the latest first.
    pub resolved: bool,
    /// Verdicts that their proposer has not acknowledged.
    pub unacked: bool,
    /// Text that the item must contain somewhere, in any case.
    pub search: Option<String>,
    pub paging: Paging,
}

impl Operation for ListItems {
    type Reply = Page<Item>;
    const ABOUT: About = About::new("queue.list", Need::READ, "read the queue");

    fn run(self, cx: &Context) -> Result<Page<Item>> {
        settle(cx.core)?;
        let status = self.status.or((!self.resolved && !self.unacked).then_some(Status::Pending));
        let query =
            ItemQuery { method: self.method.as_deref(), status, unacked: self.unacked, search: self.search.as_deref() };
        cx.read(|db| {
            query.method.iter().try_for_each(|method| ledger::check_known(cx, db, method))?;
            let Page { items, total, next } = db.items(&query, self.paging.slice()?)?;
            Ok(Page {
                items: items.into_iter().map(|proposal| item(cx, db, proposal)).collect::<Result<_>>()?,
                total,
                next,
            })
        })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ShowItem {
    pub id: ItemId,
}

impl Operation for ShowItem {
    type Reply = Item;
    const ABOUT: About = About::new("queue.show", Need::READ, "read the queue");

    fn run(self, cx: &Context) -> Result<Item> {
        settle(cx.core)?;
        current_item(cx, self.id)
    }
}

/// Returns the item when it has reached its end, or as it stands when the time is up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WaitForItem {
    pub id: ItemId,
    /// With none, it waits until the item expires.
    pub timeout: Option<Span>,
}

impl Operation for WaitForItem {
    type Reply = Item;
    const ABOUT: About = About::new("queue.wait", Need::READ, "read the queue");

    fn run(self, cx: &Context) -> Result<Item> {
        let (started, this_thread) = (Instant::now(), std::thread::current());
        let _subscription = cx.core.subscribe(move |topic| {
            if topic == Topic::Queue {
                this_thread.unpark();
            }
        })?;
        loop {
            let item = ShowItem { id: self.id }.run(cx)?;
            let left = self.timeout.map_or(Duration::MAX, |timeout| timeout.0.saturating_sub(started.elapsed()));
            if item.status.is_end() || left.is_zero() {
                return Ok(item);
            }
            // Expiry, and the death of the engine that has the item, commit nothing by themselves.
            std::thread::park_timeout(left.min(Duration::from_millis(500)));
        }
    }
}
