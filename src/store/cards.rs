//! The guardrail's holds and their cards.

use rusqlite::Params;

use super::Db;
use super::convert::{Packed, unpack};
use crate::domain::actor::Actor;
use crate::domain::error::Result;
use crate::domain::event::Happening;
use crate::domain::guardrail::card::{Card, CardStatus, Hold};
use crate::domain::ids::CardId;
use crate::domain::page::{Page, Slice};
use crate::domain::time::Timestamp;

pub struct CardQuery<'a> {
    pub statuses: &'a [CardStatus],
    /// An agent gets its own cards, and a person with a scope those on its tables.
    pub actor: &'a Actor,
    pub since: Timestamp,
    pub is_latest_first: bool,
}

impl Db<'_> {
    fn holds(&self, rest: &str, params: impl Params) -> Result<Vec<Hold>> {
        self.all(&format!("SELECT id, json, binding, effect, table_id, patches FROM cards {rest}"), params, |row| {
            Ok(Hold {
                card: Card { id: row.get(0)?, ..unpack(row, 1)? },
                binding: row.get(2)?,
                effect: row.get(3)?,
                table: row.get(4)?,
                patches: unpack(row, 5)?,
            })
        })
    }

    pub fn hold(&self, id: CardId) -> Result<Option<Hold>> {
        Ok(self.holds("WHERE id = ?", [id])?.pop())
    }

    /// The last hold on exactly this call.
    pub fn latest_hold(&self, binding: &[u8; 32], since: Timestamp) -> Result<Option<Hold>> {
        Ok(self.holds("WHERE binding = ? AND raised_at > ? ORDER BY id DESC LIMIT 1", (binding, since))?.pop())
    }

    /// The last hold on each call that would have this effect.
    pub fn holds_with_effect(&self, effect: &[u8; 32], since: Timestamp) -> Result<Vec<Hold>> {
        let rest = "WHERE id IN (SELECT max(id) FROM cards WHERE effect = ? AND raised_at > ? GROUP BY binding)";
        self.holds(rest, (effect, since))
    }

    /// Those that wait, or that an admin has allowed.
    pub fn open_holds_of(&self, agent: &str) -> Result<Vec<Hold>> {
        self.holds("WHERE agent = ? AND status IN ('checking', 'pending', 'allowed')", [agent])
    }

    /// Those of every agent that wait, or that an admin has allowed.
    pub fn open_card_ids(&self) -> Result<Vec<CardId>> {
        self.all("SELECT id FROM cards WHERE status IN ('pending', 'allowed') ORDER BY id", [], |row| row.get(0))
    }

    pub fn overdue_holds(&self, now: Timestamp) -> Result<Vec<Hold>> {
        self.holds("WHERE status = 'pending' AND expires_at <= ?", [now])
    }

    pub fn next_card_expiry(&self) -> Result<Option<Timestamp>> {
        self.value("SELECT min(expires_at) FROM cards WHERE status = 'pending'", [])
    }

    /// Stores a new hold, and gives it its id.
    pub fn add_hold(&self, hold: &mut Hold) -> Result<()> {
        let Hold { card, binding, effect, table, patches } = &*hold;
        let Card { agent, status, raised_at, expires_at, .. } = card;
        let values = (agent, status, binding, effect, table, raised_at, expires_at, Packed(card), Packed(patches));
        self.run("INSERT INTO cards VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)?;
        hold.card.id = CardId(self.0.last_insert_rowid());
        self.note(Happening::of_card(None, hold.card.status), hold.card.id.0);
        Ok(())
    }

    pub fn save_card(&self, card: &Card) -> Result<()> {
        let before = self.value("SELECT status FROM cards WHERE id = ?", [card.id])?;
        self.note(Happening::of_card(before, card.status), card.id.0);
        let sql = "UPDATE cards SET status = ?, expires_at = ?, json = ? WHERE id = ?";
        self.run(sql, (card.status, card.expires_at, Packed(card), card.id)).map(drop)
    }

    pub fn cards(&self, query: &CardQuery, slice: Slice) -> Result<Page<CardId>> {
        const WHERE: &str = "WHERE status IN (SELECT value FROM json_each(?1)) AND (?2 IS NULL OR agent = ?2)
                             AND raised_at >= ?3 AND (?4 IS NULL OR table_id IN (SELECT value FROM json_each(?4)))";
        let (beyond, direction) = if query.is_latest_first { ("<", "DESC") } else { (">", "ASC") };
        let rest = format!("{WHERE} AND (?5 IS NULL OR id {beyond} ?5) ORDER BY id {direction} LIMIT ?6 OFFSET ?7");
        let (statuses, since, actor) = (&Packed(query.statuses), query.since, query.actor);
        let (agent, tables) = match actor.is_person() {
            true => (None, self.table_scope(actor)?.map(Packed)),
            false => (Some(&actor.name), None),
        };
        let values = (statuses, agent, since, &tables, slice.after, slice.limit + 1, slice.offset);
        let ids = self.all(&format!("SELECT id FROM cards {rest}"), values, |row| row.get(0))?;
        let total = self.count(&format!("SELECT count(*) FROM cards {WHERE}"), (statuses, agent, since, &tables))?;
        Ok(Page::of(ids, slice, Some(total), |id: &CardId| id.0))
    }

    pub fn pending_cards(&self, now: Timestamp) -> Result<u64> {
        self.count("SELECT count(*) FROM cards WHERE status = 'pending' AND expires_at > ?", [now])
    }

    /// How many were raised between the two times, by their status now.
    pub fn card_counts(&self, from: Timestamp, to: Timestamp) -> Result<Vec<(CardStatus, u64)>> {
        let sql = "SELECT status, count(*) FROM cards INDEXED BY cards_by_time
                   WHERE raised_at >= ? AND raised_at < ? GROUP BY 1";
        self.all(sql, (from, to), |row| row.try_into())
    }
}
