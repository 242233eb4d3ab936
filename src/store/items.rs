//! Lists of the queue's items.

use rusqlite::named_params;

use super::convert::Packed;
use super::{Db, Within};
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::page::{Page, Slice};
use crate::domain::queue::proposal::Status;
use crate::domain::text::words;

#[derive(Debug, Default)]
pub struct ItemQuery<'a> {
    pub method: Option<&'a str>,
    pub within: Within<'a>,
    /// `None` lists every resolved item, the latest first. Pending items go by priority, due time and age, and those
    /// of another status oldest first.
    pub status: Option<Status>,
    pub unacked: bool,
    pub failed: bool,
    pub search: Option<&'a str>,
    pub proposer: Option<&'a str>,
    pub assignee: Option<&'a str>,
}

const MATCHES: &str = "(:method IS NULL OR method_id = :method) AND (:status IS NULL OR status = :status)
    AND (:within IS NULL OR method_id IN (SELECT value FROM json_each(:within)))
    AND (:proposer IS NULL OR proposed_by = :proposer) AND (:assignee IS NULL OR assignee = :assignee)";

impl ItemQuery<'_> {
    /// The index, the items that it has, those of them that come after `:after`, and their order.
    fn plan(&self) -> [&'static str; 4] {
        const AFTER_ID: &str = "id > :after";
        const AFTER_PLACE: &str =
            "(rank, late_at, place) > (SELECT rank, late_at, place FROM proposals WHERE id = :after)";
        const BY_PLACE: &str = "rank, late_at, place";
        match (self.status, self.assignee) {
            _ if self.failed => ["failed", "is_failure_unseen", AFTER_ID, "id"],
            _ if self.unacked => ["unacked", "unacked", AFTER_ID, "id"],
            (Some(Status::Pending), Some(_)) => {
                ["assigned", "status = 'pending' AND assignee = :assignee", AFTER_PLACE, BY_PLACE]
            }
            (Some(Status::Pending), None) => ["waiting", "status = 'pending'", AFTER_PLACE, BY_PLACE],
            (Some(_), _) => ["by_status", "status = :status", AFTER_ID, "id"],
            (None, _) => [
                "resolved",
                "status IS NOT NULL AND resolved_at IS NOT NULL",
                "(resolved_at, id) < (coalesce((SELECT resolved_at FROM proposals WHERE id = :after), 1e18), :after)",
                "resolved_at DESC, id DESC",
            ],
        }
    }
}

impl Db<'_> {
    pub fn items(&self, query: &ItemQuery, slice: Slice) -> Result<Page<ItemId>> {
        Ok(Page::of(self.item_ids(query, slice)?, slice, self.item_total(query)?, |id| id.0))
    }

    /// With one more than the slice asks for.
    pub fn item_ids(&self, query: &ItemQuery, slice: Slice) -> Result<Vec<ItemId>> {
        let [index, listed, after, order] = query.plan();
        let after = if slice.after.is_some() { after } else { ":after IS NULL" };
        // With no filter, passing over items reads the index alone.
        let is_plain = index == "waiting" && (query.method, query.proposer, query.search) == (None, None, None);
        let passes = if is_plain && query.within.is_none() { "1 OR " } else { "" };
        let rest = format!(
            "INDEXED BY proposals_{index} WHERE {listed} AND {after} AND ({passes}{MATCHES}
             AND (:search IS NULL OR instr(fold(concat_ws(' ', method_id, replace(method_id, '-', ' '), status,
                 subject, proposed, edited, reasoning, context, proposed_by, resolved_by, assignee)), :search)))
             ORDER BY {order} LIMIT :limit OFFSET :offset"
        );
        let (search, limit) = (query.search.map(words::fold), slice.limit + 1);
        let values = named_params! {
            ":method": query.method, ":within": query.within.map(Packed), ":status": query.status,
            ":proposer": query.proposer, ":assignee": query.assignee, ":search": search,
            ":after": slice.after, ":limit": limit, ":offset": slice.offset,
        };
        self.proposal_ids(&rest, values)
    }

    /// `None` where it would have to read all that was ever resolved, or each item's text.
    pub fn item_total(&self, query: &ItemQuery) -> Result<Option<u64>> {
        let is_personal = query.proposer.is_some() || query.assignee.is_some();
        let is_open =
            query.unacked || query.failed || matches!(query.status, Some(Status::Pending | Status::Interrupted));
        if query.search.is_some() || (is_personal && !is_open) {
            return Ok(None);
        }
        if !is_personal && !query.unacked && !query.failed {
            return self.item_count(query.method, query.within, query.status).map(Some);
        }
        let [index, listed, ..] = query.plan();
        let values = named_params! {
            ":method": query.method, ":within": query.within.map(Packed), ":status": query.status,
            ":proposer": query.proposer, ":assignee": query.assignee,
        };
        let sql = format!("SELECT count(*) FROM proposals INDEXED BY proposals_{index} WHERE {listed} AND {MATCHES}");
        self.count(&sql, values).map(Some)
    }

    /// Returns whether that was a change.
    pub fn set_failure_unseen(&self, id: ItemId, is_unseen: bool) -> Result<bool> {
        let sql = "UPDATE proposals SET is_failure_unseen = ?2 WHERE id = ?1 AND is_failure_unseen <> ?2";
        Ok(self.run(sql, (id, is_unseen))? > 0)
    }

    /// The undecided items that may have an actor's approval or are assigned to them, and all that are in an undo window.
    pub fn items_involving(&self, name: &str) -> Result<Vec<ItemId>> {
        let rest = "WHERE status IN ('scheduled', 'pending') AND (status = 'scheduled' OR assignee = ?1 OR instr(teamwork, ?1))";
        self.proposal_ids(rest, [name])
    }
}
