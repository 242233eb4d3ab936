//! What the team's figures are counted from.

use super::convert::{Packed, unpack};
use super::{AuditQuery, Db};
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::team::teamwork::Teamwork;
use crate::domain::time::Timestamp;

const OF_METHODS: &str =
    "method_id = coalesce(?2, method_id) AND (?1 ISNULL OR method_id IN (SELECT value FROM json_each(?1)))";
const OF_TABLES: &str = "(?1 ISNULL OR table_id IN (SELECT value FROM json_each(?1)))";

/// An item that a person approved or dismissed.
pub struct Decided {
    pub method: String,
    pub by: String,
    pub at: Timestamp,
    pub proposed_at: Timestamp,
    pub is_dismissed: bool,
    pub is_edited: bool,
    pub is_bulk: bool,
    /// Its start.
    pub reason: Option<String>,
    pub edited_fields: Vec<String>,
    pub teamwork: Option<Teamwork>,
}

impl Db<'_> {
    /// In the order of their times.
    pub fn each_decided(&self, query: &AuditQuery, mut each: impl FnMut(Decided)) -> Result<()> {
        let sql = format!(
            "SELECT method_id, resolved_by, resolved_at, proposed_at, status = 'dismissed', status = 'edited', is_bulk,
                 substr(reason, 1, 100), edited_fields, teamwork FROM proposals INDEXED BY proposals_resolved
             WHERE status NOTNULL AND resolved_at NOTNULL AND resolved_at >= ?3 AND resolved_at < ?4 AND {OF_METHODS}
                 AND status IN ('approved', 'edited', 'dismissed') AND resolution <> 'committed' ORDER BY resolved_at"
        );
        let values = (query.actor.method_scope().map(Packed), query.method, query.period.start, query.period.end);
        let read = |row: &rusqlite::Row| {
            let (method, by, at, proposed_at, is_dismissed, is_edited, is_bulk, reason) = row.try_into()?;
            let (edited_fields, teamwork) = (unpack(row, 8)?, unpack(row, 9)?);
            each(Decided {
                method,
                by,
                at,
                proposed_at,
                is_dismissed,
                is_edited,
                is_bulk,
                reason,
                edited_fields,
                teamwork,
            });
            Ok(())
        };
        self.all(&sql, values, read).map(drop)
    }

    /// Each review's reviewer and time, and whether it was in bulk, in the order in which they were made.
    pub fn each_review(&self, query: &AuditQuery, mut each: impl FnMut((String, Timestamp, bool))) -> Result<()> {
        let sql = format!(
            "SELECT actor, at, r.kind = 'bulk' FROM reviews r NOT INDEXED CROSS JOIN fields f ON f.id = field_id
             WHERE at >= ?2 AND at < ?3 AND {OF_TABLES} ORDER BY r.id"
        );
        let values = (self.table_scope(query.actor)?.map(Packed), query.period.start, query.period.end);
        self.all(&sql, values, |row| row.try_into().map(&mut each)).map(drop)
    }

    pub fn automatic_cells(&self, query: &AuditQuery) -> Result<u64> {
        let sql = format!(
            "SELECT count(*) FROM fields f CROSS JOIN cells ON field_id = f.id AND status = 'auto'
             WHERE updated_at >= ?2 AND updated_at < ?3 AND {OF_TABLES}"
        );
        self.count(&sql, (self.table_scope(query.actor)?.map(Packed), query.period.start, query.period.end))
    }

    pub fn oldest_waiting(&self, query: &AuditQuery) -> Result<Option<(ItemId, Timestamp)>> {
        let sql = format!(
            "SELECT id, proposed_at FROM proposals INDEXED BY proposals_by_status
             WHERE status = 'pending' AND {OF_METHODS} ORDER BY id"
        );
        self.first(&sql, (query.actor.method_scope().map(Packed), query.method), |row| row.try_into())
    }
}
