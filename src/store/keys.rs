//! Idempotency keys.

use super::Db;
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::queue::proposal::Outcome;
use crate::domain::time::Timestamp;

/// What the first submission with a key asked, and was told.
pub struct KeyRecord {
    pub request_hash: [u8; 32],
    pub outcome: Outcome,
    pub proposal: Option<ItemId>,
    /// The engine whose jewel is still at work on it.
    pub owner: Option<String>,
}

impl Db<'_> {
    pub fn key_record(&self, method: &str, key: &str, now: Timestamp) -> Result<Option<KeyRecord>> {
        let sql = "SELECT request_hash, outcome, proposal_id, owner FROM idempotency_keys
                   WHERE method_id = ? AND key = ? AND expires_at > ?";
        self.first(sql, (method, key, now), |row| {
            Ok(KeyRecord { request_hash: row.get(0)?, outcome: row.get(1)?, proposal: row.get(2)?, owner: row.get(3)? })
        })
    }

    pub fn save_key(&self, method: &str, key: &str, record: &KeyRecord, expires_at: Timestamp) -> Result<()> {
        let sql = "REPLACE INTO idempotency_keys VALUES (?, ?, ?, ?, ?, ?, ?)";
        self.run(sql, (method, key, record.request_hash, record.outcome, record.proposal, expires_at, &record.owner))
            .map(drop)
    }

    /// Whether the key may have been used after the restored backup was made.
    pub fn is_doubtful_key(&self, method: &str, key: &str, now: Timestamp) -> Result<bool> {
        let sql = "SELECT count(*) FROM doubtful_keys WHERE method_id = ? AND key = ? AND expires_at > ?";
        Ok(self.count(sql, (method, key, now))? > 0)
    }

    pub fn add_doubtful_key(&self, method: &str, key: &str, expires_at: Timestamp) -> Result<()> {
        self.run("REPLACE INTO doubtful_keys VALUES (?, ?, ?)", (method, key, expires_at)).map(drop)
    }
}
