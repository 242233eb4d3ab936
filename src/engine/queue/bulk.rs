//! Deciding several items together. The commands and the console both come here.

use super::{Approve, Dismiss};
use crate::domain::error::{Code, Result};
use crate::domain::ids::ItemId;
use crate::domain::queue::item::Item;
use crate::domain::time::Span;
use crate::engine::Session;

/// What is done to every item. An approval is of what was proposed, with no edit.
#[derive(Clone, Debug)]
pub enum BulkAction {
    Approve,
    Dismiss { reason: Option<String> },
}

/// Decides each item, if it is still at the revision beside it, and marks the decision as made in bulk.
///
/// Each succeeds or fails by itself. Once one has timed out waiting for the database, the rest fail at once, since
/// each would wait as long again.
pub fn decide_in_bulk(
    session: &Session,
    items: impl IntoIterator<Item = (ItemId, Option<i64>)>,
    action: &BulkAction,
    undo_window: Option<Span>,
) -> Vec<(ItemId, Result<Item>)> {
    let mut results: Vec<(ItemId, Result<Item>)> = Vec::new();
    for (id, revision) in items {
        let result = match (results.last(), action.clone()) {
            (Some((_, Err(locked))), _) if locked.code == Code::Timeout => Err(locked.clone()),
            (_, BulkAction::Approve) => session.run(Approve { id, input: None, revision, undo_window, bulk: true }),
            (_, BulkAction::Dismiss { reason }) => {
                session.run(Dismiss { id, reason, revision, undo_window, bulk: true })
            }
        };
        results.push((id, result.map_err(|error| error.with("id", id))));
    }
    results
}
