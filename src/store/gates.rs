//! Auto-approval: each method's gate, the subjects that it has seen, and each proposer's account.

use std::collections::HashSet;

use super::Db;
use super::convert::{Packed, unpack};
use super::encodings::{VectorKey, from_bytes, to_bytes};
use super::proposals::subject_hash;
use crate::domain::assurance::{Account, Routing};
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::time::Timestamp;

#[derive(Clone, Debug, Default)]
pub struct GateProgress {
    pub new_decisions: u64,
    pub examples: u64,
    pub encoder: Option<String>,
    pub retry_at: Option<Timestamp>,
    pub problem: Option<String>,
}

/// What tells two pieces of work apart: the subject, or else the input.
pub fn work_hash(subject: Option<&Json>, input: &Json) -> i64 {
    subject_hash(subject.unwrap_or(input))
}

impl Db<'_> {
    pub fn gate_progress(&self, method: &str) -> Result<Option<GateProgress>> {
        self.first(
            "SELECT news, examples, encoder, retry_at, problem FROM gates WHERE method_id = ?",
            [method],
            |row| {
                let (new_decisions, examples, encoder, retry_at, problem) = row.try_into()?;
                Ok(GateProgress { new_decisions, examples, encoder, retry_at, problem })
            },
        )
    }

    pub fn count_gate_decision(&self, method: &str) -> Result<()> {
        self.run("UPDATE gates SET news = news + 1 WHERE method_id = ?", [method]).map(drop)
    }

    pub fn begin_gate_fit(&self, method: &str, encoder: &str, retry_at: Timestamp) -> Result<()> {
        let sql = "UPDATE gates SET news = 0, encoder = ?, retry_at = ? WHERE method_id = ?";
        self.run(sql, (encoder, retry_at, method)).map(drop)
    }

    pub fn fail_gate_fit(&self, method: &str, problem: &str, now: Timestamp) -> Result<()> {
        self.run("DELETE FROM gate_models WHERE method_id = ?", [method])?;
        let sql = "UPDATE gates SET problem = ?, retry_at = coalesce(retry_at, ?) WHERE method_id = ?";
        self.run(sql, (problem, now, method)).map(drop)
    }

    pub fn end_gate_fit(&self, method: &str, examples: usize, retry_at: Option<Timestamp>) -> Result<()> {
        let sql = "UPDATE gates SET examples = ?, retry_at = ?, problem = NULL WHERE method_id = ?";
        self.run(sql, (examples, retry_at, method)).map(drop)
    }

    pub fn save_gate_model(&self, method: &str, model: &[u8]) -> Result<()> {
        self.run("REPLACE INTO gate_models (method_id, model) VALUES (?, ?)", (method, model)).map(drop)
    }

    pub fn gate_model_id(&self, method: &str) -> Result<Option<i64>> {
        self.value("SELECT id FROM gate_models WHERE method_id = ?", [method])
    }

    pub fn gate_model(&self, id: i64) -> Result<Option<Vec<u8>>> {
        self.value("SELECT model FROM gate_models WHERE id = ?", [id])
    }

    pub fn gate_vector(&self, method: &str, key: VectorKey) -> Result<Option<Vec<f32>>> {
        let sql = "SELECT vector FROM gate_vectors WHERE method_id = ? AND key = ?";
        self.first(sql, (method, key), |row| Ok(from_bytes(row.get_ref(0)?.as_blob()?)))
    }

    pub fn save_gate_vector(&self, method: &str, key: VectorKey, vector: &[f32]) -> Result<()> {
        self.run("INSERT OR IGNORE INTO gate_vectors VALUES (?, ?, ?)", (method, key, to_bytes(vector))).map(drop)
    }

    pub fn gate_vector_keys(&self, method: &str) -> Result<HashSet<VectorKey>> {
        let keys = self.all("SELECT key FROM gate_vectors WHERE method_id = ?", [method], |row| row.get(0))?;
        Ok(keys.into_iter().collect())
    }

    pub fn delete_gate_vector(&self, method: &str, key: &VectorKey) -> Result<()> {
        self.run("DELETE FROM gate_vectors WHERE method_id = ? AND key = ?", (method, key)).map(drop)
    }

    /// Notes the subjects of up to `most` more of the method's proposals. Returns whether that was all of them.
    pub fn catch_up_subjects(&self, method: &str, most: usize) -> Result<bool> {
        self.run("INSERT OR IGNORE INTO gates (method_id) VALUES (?)", [method])?;
        let sql = "SELECT id, status NOTNULL OR final NOTNULL OR owner NOTNULL, subject_hash,
                       iif(subject_hash ISNULL AND id NOT IN (SELECT proposal_id FROM gate_passages), proposed, NULL),
                       (final NOTNULL OR status = 'dismissed') AND id NOT IN (SELECT proposal_id FROM gate_passages)
                   FROM proposals INDEXED BY proposals_by_method
                   WHERE method_id = ?1 AND id > (SELECT seen_through FROM gates WHERE method_id = ?1) ORDER BY id LIMIT ?2";
        let found = self.all(sql, (method, most), |row| {
            let of_input = row.get::<_, Option<Json>>(3)?.as_ref().map(subject_hash);
            let hash = row.get::<_, Option<i64>>(2)?.or(of_input);
            let (is_seen, is_decided): (bool, Option<bool>) = (row.get(1)?, row.get(4)?);
            Ok((row.get::<_, ItemId>(0)?, hash.filter(|_| is_seen), is_decided == Some(true)))
        })?;
        for (_, hash, is_decided) in &found {
            hash.map(|hash| self.note_subject(method, hash, *is_decided)).transpose()?;
        }
        if let Some((last, ..)) = found.last() {
            self.run("UPDATE gates SET seen_through = ? WHERE method_id = ?", (last, method))?;
        }
        Ok(found.len() < most)
    }

    /// Returns whether that changed anything: the subject is new, or is counted for the first time.
    pub fn note_subject(&self, method: &str, hash: i64, is_counted: bool) -> Result<bool> {
        let sql = "INSERT INTO gate_subjects VALUES (?, ?, ?3)
                   ON CONFLICT DO UPDATE SET is_counted = 1 WHERE ?3 AND NOT is_counted";
        Ok(self.run(sql, (method, hash, is_counted))? > 0)
    }

    pub fn has_seen(&self, method: &str, hash: i64) -> Result<bool> {
        Ok(self.count("SELECT count(*) FROM gate_subjects WHERE method_id = ? AND hash = ?", (method, hash))? > 0)
    }

    pub fn account(&self, method: &str, proposer: &str) -> Result<Option<Account>> {
        let sql = "SELECT json FROM gate_accounts WHERE method_id = ? AND proposer = ?";
        self.first(sql, (method, proposer), |row| unpack(row, 0))
    }

    /// Each with its method and its proposer.
    pub fn accounts(&self, method: Option<&str>) -> Result<Vec<(String, String, Account)>> {
        let sql = "SELECT * FROM gate_accounts WHERE ?1 IS NULL OR method_id = ?1 ORDER BY method_id, proposer";
        self.all(sql, [method], |row| Ok((row.get(0)?, row.get(1)?, unpack(row, 2)?)))
    }

    pub fn save_account(&self, method: &str, proposer: &str, account: &Account) -> Result<()> {
        let sql = "INSERT INTO gate_accounts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET json = excluded.json";
        self.run(sql, (method, proposer, Packed(account))).map(drop)
    }

    /// With the hash under which it is to be counted.
    pub fn routing(&self, id: ItemId) -> Result<Option<(Routing, Option<i64>)>> {
        let sql = "SELECT json, hash FROM gate_passages WHERE proposal_id = ?";
        self.first(sql, [id], |row| Ok((unpack(row, 0)?, row.get(1)?)))
    }

    pub fn save_routing(&self, id: ItemId, routing: &Routing, hash: Option<i64>) -> Result<()> {
        self.run("REPLACE INTO gate_passages VALUES (?, ?, ?)", (id, hash, Packed(routing))).map(drop)
    }

    /// The latest proposals that people decided one at a time, oldest first.
    pub fn decided_ids(&self, method: &str, most: usize) -> Result<Vec<ItemId>> {
        let sql = "SELECT id FROM (
                       SELECT id FROM proposals INDEXED BY proposals_graded
                       WHERE method_id = ? AND verdict IN ('agree', 'disagree') AND proposed <> 'null'
                           AND NOT (is_bulk AND actual NOTNULL) AND first_id ISNULL AND NOT is_erased
                       ORDER BY resolved_at DESC, id DESC LIMIT ?) ORDER BY id";
        self.all(sql, (method, most), |row| row.get(0))
    }

    /// The latest auto-approved proposals that people have marked as wrong.
    pub fn marked_ids(&self, method: &str, most: usize) -> Result<Vec<ItemId>> {
        let sql = "SELECT id FROM proposals WHERE method_id = ? AND marked_wrong IS NOT NULL AND NOT is_erased
                   ORDER BY id DESC LIMIT ?";
        self.all(sql, (method, most), |row| row.get(0))
    }
}
