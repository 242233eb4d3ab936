//! Who is to carry out which decision, and which methods are running. No proposal's text is read here.

use super::Db;
use super::convert::{Packed, unpack};
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::queue::proposal::Intent;
use crate::domain::time::Timestamp;

const RUNNING: &str =
    "FROM proposals INDEXED BY proposals_leased WHERE owner IS NOT NULL AND (status IS 'scheduled') = 0";
const SCHEDULED: &str =
    "FROM proposals INDEXED BY proposals_leased WHERE owner IS NOT NULL AND (status IS 'scheduled') = 1";

/// A decision that waits out its undo window.
#[derive(Clone, Debug)]
pub struct Scheduled {
    pub item: ItemId,
    /// The engine that is to carry it out.
    pub owner: String,
    pub due: Timestamp,
    pub method: String,
    pub reviewer: String,
    pub is_dismissal: bool,
}

/// A direct call whose method has started.
pub struct RunningCall {
    pub method: String,
    pub subject: Option<Json>,
    pub intent: Intent,
}

impl Db<'_> {
    /// Each proposal whose method is running, with its run and the end of its lease.
    pub fn running(&self) -> Result<Vec<(ItemId, String, Timestamp)>> {
        self.all(&format!("SELECT id, owner, due_at {RUNNING}"), [], |row| row.try_into())
    }

    /// Soonest first. Given a time, only those whose window has ended by then.
    pub fn scheduled(&self, until: Option<Timestamp>) -> Result<Vec<Scheduled>> {
        let sql = format!(
            "SELECT id, owner, due_at, method_id, intent ->> '$.actor.name', intent ->> '$.action' = 'dismiss'
             {SCHEDULED} AND due_at <= ? ORDER BY due_at, id"
        );
        self.all(&sql, [until.unwrap_or(Timestamp(i64::MAX))], |row| {
            let (item, owner, due, method, reviewer, is_dismissal) = row.try_into()?;
            Ok(Scheduled { item, owner, due, method, reviewer, is_dismissal })
        })
    }

    /// When the first undo window ends, of those that end after `time`.
    pub fn next_scheduled_after(&self, time: Timestamp) -> Result<Option<Timestamp>> {
        self.value(&format!("SELECT min(due_at) {SCHEDULED} AND due_at > ?"), [time])
    }

    /// Whether two proposals are rivals, or have the same subject.
    pub fn are_related(&self, one: ItemId, other: ItemId) -> Result<bool> {
        let sql = "SELECT a.key = b.key OR a.subject_hash = b.subject_hash FROM proposals a, proposals b
                   WHERE a.id = ? AND b.id = ?";
        Ok(self.value(sql, (one, other))?.unwrap_or(false))
    }

    pub fn add_running_call(&self, owner: &str, method: &str, subject: Option<&Json>, intent: &Intent) -> Result<()> {
        self.run("INSERT INTO running_calls VALUES (?, ?, ?, ?)", (owner, method, subject, Packed(intent))).map(drop)
    }

    pub fn running_call_owners(&self) -> Result<Vec<String>> {
        self.all("SELECT owner FROM running_calls ORDER BY rowid", [], |row| row.get(0))
    }

    pub fn running_call(&self, owner: &str) -> Result<Option<RunningCall>> {
        self.first("SELECT method_id, subject, intent FROM running_calls WHERE owner = ?", [owner], |row| {
            Ok(RunningCall { method: row.get(0)?, subject: row.get(1)?, intent: unpack(row, 2)? })
        })
    }

    pub fn remove_running_call(&self, owner: &str) -> Result<()> {
        self.run("DELETE FROM running_calls WHERE owner = ?", [owner]).map(drop)
    }
}
