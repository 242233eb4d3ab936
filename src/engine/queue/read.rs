//! Reading the queue.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{current_item, item, process_overdue_for_read};
use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::log::Topic;
use crate::domain::page::{Page, Paging};
use crate::domain::queue::item::Item;
use crate::domain::queue::proposal::Status;

use crate::engine::{About, Context, Operation, Watched, ledger};
use crate::store::ItemQuery;

/// Pending items, oldest first, unless a field says otherwise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListItems {
    /// Only this method's items.
    pub method: Option<String>,
    /// Only those that have this status.
    pub status: Option<Status>,
    /// Every resolved item, the latest first.
    pub resolved: bool,
    /// Verdicts that their proposer has not acknowledged.
    pub unacked: bool,
    /// Text that the item must contain somewhere, in any case.
    pub search: Option<String>,
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

impl Operation for ListItems {
    type Reply = Page<Item>;
    const ABOUT: About = About::new("queue.list", Need::READ, "read the queue");

    fn run(self, cx: &Context) -> Result<Page<Item>> {
        process_overdue_for_read(cx.core);
        let status = self.status.or((!self.resolved && !self.unacked).then_some(Status::Pending));
        let query =
            ItemQuery { method: self.method.as_deref(), status, unacked: self.unacked, search: self.search.as_deref() };
        cx.read(|db| {
            if let Some(method) = &query.method {
                ledger::check_known(cx, db, method)?;
            }
            db.items(&query, self.paging.slice()?)?.load(|id| id.0, |id| item(cx, db, db.listed_proposal(id)?))
        })
    }
}

/// [`Session::wait`](crate::Session::wait) waits for its end.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ShowItem {
    /// The item's id.
    pub id: ItemId,
}

impl Operation for ShowItem {
    type Reply = Item;
    const ABOUT: About = About::new("queue.show", Need::READ, "read the queue");

    fn run(self, cx: &Context) -> Result<Item> {
        process_overdue_for_read(cx.core);
        current_item(cx, self.id)
    }

    fn waits_on(item: &Item) -> Option<Watched> {
        (!item.status.is_end()).then_some((Topic::Queue, item.id.0))
    }
}
