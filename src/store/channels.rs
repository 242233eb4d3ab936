//! What `[[notify]]` channels have to tell of, and how far each has got.

use super::Db;
use super::convert::{Packed, unpack};
use crate::domain::config::notify::Channel;
use crate::domain::error::Result;
use crate::domain::event::Happening;
use crate::domain::ids::ItemId;
use crate::domain::notice::{Progress, Waiting};
use crate::domain::team::rule::Priority;
use crate::domain::time::Timestamp;

impl Db<'_> {
    pub fn channel_progress(&self, name: &str) -> Result<Progress> {
        Ok(self.first("SELECT json FROM channels WHERE name = ?", [name], |row| unpack(row, 0))?.unwrap_or_default())
    }

    pub fn save_channel_progress(&self, name: &str, progress: &Progress) -> Result<()> {
        self.run("REPLACE INTO channels VALUES (?, ?)", (name, Packed(progress))).map(drop)
    }

    pub fn last_delivery(&self, url: &str) -> Result<i64> {
        Ok(self.value("SELECT max(id) FROM deliveries WHERE url = ?", [url])?.unwrap_or(0))
    }

    /// The events that are stored for `url`, up to the delivery `last`. Those that say that something waits are left
    /// out if it no longer does. `None` is a reminder.
    pub fn events_to_tell(&self, url: &str, last: i64) -> Result<Vec<(Option<Happening>, i64)>> {
        let sql = "SELECT DISTINCT body ->> 'type' AS kind, body ->> '$.data.id' AS about FROM deliveries
                   WHERE url = ? AND id <= ? AND CASE
                       WHEN kind IN ('item.queued', 'item.overdue')
                           THEN (SELECT status FROM proposals WHERE id = body ->> '$.data.id') = 'pending'
                       WHEN kind = 'card.queued' THEN (SELECT status FROM cards WHERE id = body ->> '$.data.id') = 'pending'
                       ELSE 1 END
                   ORDER BY id";
        self.all(sql, (url, last), |row| row.try_into())
    }

    pub fn finish_deliveries(&self, url: &str, last: i64) -> Result<()> {
        self.run("DELETE FROM deliveries WHERE url = ? AND id <= ?", (url, last)).map(drop)
    }

    pub fn method_and_priority(&self, id: ItemId) -> Result<Option<(String, Priority)>> {
        let sql = "SELECT method_id, rank FROM proposals WHERE id = ?";
        self.first(sql, [id], |row| Ok((row.get(0)?, Priority::of_rank(row.get(1)?))))
    }

    /// The pending items and cards that the channel tells of.
    pub fn waiting_for(&self, channel: &Channel) -> Result<Waiting> {
        let has = |event| channel.events.contains(&event);
        let items = "SELECT count(*), min(id), min(proposed_at) FROM proposals INDEXED BY proposals_waiting
                     WHERE status = 'pending' AND rank <= ?1 AND (?2 OR (?3 AND late_at = told_late_at AND late_at < 1e18))
                       AND (?4 = '[]' OR method_id IN (SELECT value FROM json_each(?4)))";
        let filter = (
            channel.min_priority.rank(),
            has(Happening::ItemQueued),
            has(Happening::ItemOverdue),
            Packed(&channel.methods),
        );
        let cards = "SELECT count(*), min(id), min(raised_at) FROM cards WHERE status = 'pending' AND ?";
        let read = |row: &rusqlite::Row| <(u64, Option<i64>, Option<Timestamp>)>::try_from(row);
        let (items, item, item_at) = self.first(items, filter, read)?.unwrap_or_default();
        let (cards, card, card_at) = self.first(cards, [has(Happening::CardQueued)], read)?.unwrap_or_default();
        Ok(Waiting { items, cards, first: item.or(card), since: item_at.into_iter().chain(card_at).min() })
    }

    /// The earliest due time for which `item.overdue` has yet to be raised.
    pub fn next_late(&self) -> Result<Option<Timestamp>> {
        self.value(
            "SELECT min(late_at) FROM proposals INDEXED BY proposals_becoming_late
                    WHERE status = 'pending' AND late_at != told_late_at",
            [],
        )
    }

    pub fn raise_overdue(&self, now: Timestamp) -> Result<()> {
        let sql = "UPDATE proposals INDEXED BY proposals_becoming_late SET told_late_at = late_at
                   WHERE status = 'pending' AND late_at != told_late_at AND late_at <= ? RETURNING id";
        self.all(sql, [now], |row| row.get(0))?.into_iter().for_each(|id| self.note(Some(Happening::ItemOverdue), id));
        Ok(())
    }
}
