//! Who has which item open, and what they have typed.

use super::Db;
use super::convert::{Packed, unpack};
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::queue::item::Draft;
use crate::domain::time::Timestamp;

impl Db<'_> {
    pub fn claimant(&self, item: ItemId, now: Timestamp) -> Result<Option<String>> {
        self.value("SELECT actor FROM claims WHERE item_id = ? AND until > ?", (item, now))
    }

    /// Takes the place of the actor's other claim, and of anyone's claim on the item.
    pub fn claim(&self, actor: &str, item: ItemId, until: Timestamp) -> Result<()> {
        self.run("REPLACE INTO claims VALUES (?, ?, ?)", (actor, item, until)).map(drop)
    }

    pub fn release_claim(&self, actor: &str) -> Result<()> {
        self.run("DELETE FROM claims WHERE actor = ?", [actor]).map(drop)
    }

    pub fn draft(&self, actor: &str, item: ItemId) -> Result<Option<Draft>> {
        self.first("SELECT json FROM drafts WHERE actor = ? AND item_id = ?", (actor, item), |row| unpack(row, 0))
    }

    pub fn save_draft(&self, actor: &str, item: ItemId, draft: Option<&Draft>) -> Result<()> {
        match draft {
            Some(draft) => self.run("REPLACE INTO drafts VALUES (?, ?, ?)", (actor, item, Packed(draft))),
            None => self.run("DELETE FROM drafts WHERE actor = ? AND item_id = ?", (actor, item)),
        }
        .map(drop)
    }
}
