//! The verdicts and webhook messages that a restore holds back.

use super::Db;
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::page::{Page, Slice};
use crate::domain::queue::withheld::{Withheld, WithheldKind};
use crate::domain::time::Timestamp;

fn read(row: &rusqlite::Row) -> rusqlite::Result<Withheld> {
    let (id, kind, about, summary) = row.try_into()?;
    Ok(Withheld { id, kind, about, summary })
}

impl Db<'_> {
    /// Holds back every unacknowledged verdict, with `warning` on its item, and every undelivered message.
    pub fn withhold_all(&self, warning: &str) -> Result<()> {
        let verdicts = "INSERT INTO withheld (kind, about, summary)
                        SELECT ?, id, concat(method_id, ' was ', status, ', for ', proposed_by)
                        FROM proposals WHERE unacked ORDER BY id";
        self.run(verdicts, [WithheldKind::Verdict])?;
        self.run("UPDATE proposals SET unacked = 0, warning = ?, revision = revision + 1 WHERE unacked", [warning])?;
        let messages = "INSERT INTO withheld (kind, about, summary, url, message_id, body)
                        SELECT ?, body ->> '$.data.id', concat(body ->> '$.type', ', as ', message_id), url, message_id, body
                        FROM deliveries WHERE url NOT GLOB 'notify:*' ORDER BY id";
        self.run(messages, [WithheldKind::Delivery])?;
        self.run("DELETE FROM deliveries", []).map(drop)
    }

    /// Oldest first.
    pub fn withheld(&self, kind: Option<WithheldKind>, slice: Slice) -> Result<Page<Withheld>> {
        const FROM: &str = "FROM withheld WHERE (?1 IS NULL OR kind = ?1)";
        let sql = format!("SELECT id, kind, about, summary {FROM} AND id > ?2 ORDER BY id LIMIT ?3 OFFSET ?4");
        let entries = self.all(&sql, (kind, slice.after.unwrap_or(0), slice.limit + 1, slice.offset), read)?;
        Ok(Page::of(entries, slice, Some(self.count(&format!("SELECT count(*) {FROM}"), [kind])?), |entry| entry.id))
    }

    pub fn all_withheld(&self, kind: Option<WithheldKind>) -> Result<Vec<Withheld>> {
        self.all(
            "SELECT id, kind, about, summary FROM withheld WHERE ?1 IS NULL OR kind = ?1 ORDER BY id",
            [kind],
            read,
        )
    }

    /// Ends the hold. A verdict that is released is unacknowledged again, and a message that is released is sent.
    pub fn end_withholding(&self, entry: &Withheld, is_released: bool, now: Timestamp) -> Result<()> {
        match entry.kind {
            WithheldKind::Verdict => {
                let sql = "UPDATE proposals SET unacked = ?, warning = NULL, revision = revision + 1 WHERE id = ?";
                self.run(sql, (is_released, entry.about))?;
            }
            WithheldKind::Delivery if is_released => {
                let sql = "INSERT INTO deliveries (url, message_id, body, created_at, due_at)
                           SELECT url, message_id, body, ?1, ?1 FROM withheld WHERE id = ?2";
                self.run(sql, (now, entry.id))?;
            }
            WithheldKind::Delivery => {}
        }
        self.run("DELETE FROM withheld WHERE id = ?", [entry.id]).map(drop)
    }

    pub fn forget_withheld_verdict(&self, item: ItemId) -> Result<()> {
        self.run("DELETE FROM withheld WHERE kind = ? AND about = ?", (WithheldKind::Verdict, item)).map(drop)
    }
}
