//! Reading the queue.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{current_item, item, process_overdue_for_read};
use crate::domain::actor::{Actor, Need};
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::log::Topic;
use crate::domain::page::{Page, Paging};
use crate::domain::queue::item::Item;
use crate::domain::queue::proposal::Status;

use crate::engine::{About, Context, Operation, Watched, With, ledger, takes_options};
use crate::store::{Db, ItemQuery};

/// Pending items, by priority, due time and age, unless a field says otherwise.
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

/// More options for [`ListItems`].
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct QueueOptions {
    /// Only those that are assigned to the caller.
    pub mine: bool,
    /// Those that their proposer could not act on, and that nobody has marked as seen.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
}

impl QueueOptions {
    /// Only those that are assigned to the caller, or else all.
    pub fn mine(mine: bool) -> Self {
        Self { mine, failed: false }
    }

    /// Only those that their proposer could not act on, and that nobody has marked as seen.
    pub fn failed() -> Self {
        Self { mine: false, failed: true }
    }
}

takes_options!(ListItems, QueueOptions => Page<Item>);

/// The items that an actor sees.
fn seen_by(actor: &Actor) -> ItemQuery<'_> {
    ItemQuery {
        within: actor.method_scope(),
        proposer: actor.only_proposes().then_some(&actor.name),
        ..ItemQuery::default()
    }
}

pub fn count_failed(cx: &Context, db: &Db) -> Result<u64> {
    Ok(db.item_total(&ItemQuery { failed: true, ..seen_by(&cx.actor) })?.unwrap_or(0))
}

pub fn count_items(cx: &Context, db: &Db, status: Status) -> Result<u64> {
    Ok(db.item_total(&ItemQuery { status: Some(status), ..seen_by(&cx.actor) })?.unwrap_or(0))
}

impl Operation for With<ListItems, QueueOptions> {
    type Reply = Page<Item>;
    const ABOUT: About = About::new("queue.list", Need::READ, "read the queue").for_proposers();

    fn run(self, cx: &Context) -> Result<Page<Item>> {
        process_overdue_for_read(cx.core);
        let ListItems { method, status, resolved, unacked, search, paging } = self.request;
        let query = ItemQuery {
            method: method.as_deref(),
            status: status.or((!resolved && !unacked && !self.options.failed).then_some(Status::Pending)),
            unacked,
            failed: self.options.failed,
            search: search.as_deref(),
            assignee: self.options.mine.then_some(&cx.actor.name),
            ..seen_by(&cx.actor)
        };
        cx.read(|db| {
            if let Some(method) = &query.method {
                ledger::check_known(cx, db, method)?;
            }
            db.items(&query, paging.slice()?)?.load(|id| id.0, |id| item(cx, db, db.listed_proposal(id)?))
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
    const ABOUT: About = About::new("queue.show", Need::READ, "read the queue").for_proposers();

    fn run(self, cx: &Context) -> Result<Item> {
        process_overdue_for_read(cx.core);
        current_item(cx, self.id)
    }

    fn waits_on(item: &Item) -> Option<Watched> {
        (!item.status.is_end()).then_some((Topic::Queue, item.id.0))
    }
}
