//! The activity feed, the decision log and the day's usage.

use super::Db;
use crate::domain::answer::Answer;
use crate::domain::answer::question::MOST_QUESTIONS;
use crate::domain::config::settings::Use;
use crate::domain::error::Result;
use crate::domain::ids::DecisionId;
use crate::domain::log::{Activity, HumanOutcome, LogEntry, RETENTION};
use crate::domain::page::{Page, Slice};
use crate::domain::time::Timestamp;

/// An answer to put in the decision log.
pub struct NewAnswer<'a> {
    pub at: Timestamp,
    pub used_for: Use,
    pub actor: &'a str,
    pub model: &'a str,
    pub key: &'a str,
    pub fingerprint: &'a str,
    pub answer: &'a Answer,
}

fn read_entry(row: &rusqlite::Row) -> rusqlite::Result<LogEntry> {
    Ok(LogEntry {
        id: row.get("id")?,
        decision_id: row.get("decision_id")?,
        at: row.get("at")?,
        used_for: row.get("use")?,
        actor: row.get("actor")?,
        model: row.get("model")?,
        question_key: row.get("question_key")?,
        question_type: row.get("question_type")?,
        fingerprint: row.get("fingerprint")?,
        value: row.get("value")?,
        confidence: row.get("confidence")?,
        status: row.get("status")?,
        outcome: row.get("outcome")?,
        chosen: row.get("chosen")?,
    })
}

impl Db<'_> {
    pub fn add_activity(&self, at: Timestamp, actor: &str, action: &str, summary: &str) -> Result<()> {
        let sql = "INSERT INTO activity (at, actor, action, summary) VALUES (?, ?, ?, ?)";
        self.run(sql, (at, actor, action, summary)).map(drop)
    }

    /// How many lines have this action since then, and the latest one's summary.
    pub fn activity_since(&self, action: &str, since: Timestamp) -> Result<Option<(u64, String)>> {
        let sql = "SELECT count(*), summary, max(id) FROM activity WHERE action = ? AND at >= ? HAVING count(*)";
        self.first(sql, (action, since), |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The latest first. For an agent, the lines about other agents' cards are left out.
    pub fn activity(&self, for_agent: Option<&str>, by: Option<&String>, slice: Slice) -> Result<Page<Activity>> {
        // A hold's actor is its agent. An admin's answer starts as in "refused card 7 of bot: ".
        let sql = "SELECT * FROM activity WHERE id < ?1 AND actor = coalesce(?5, actor)
                   AND (?4 IS NULL OR action NOT LIKE 'cards.%' OR iif(
                       action = 'cards.hold', actor = ?4, instr(summary, concat(' of ', ?4, ': ')) = instr(summary, ' of ')))
                   ORDER BY id DESC LIMIT ?2 OFFSET ?3";
        let values = (slice.after.unwrap_or(i64::MAX), slice.limit + 1, slice.offset, for_agent, by);
        let lines = self.all(sql, values, |row| {
            let (id, at, actor, action, summary) = row.try_into()?;
            Ok(Activity { id, at, actor, action, summary })
        })?;
        // Counting an agent's lines would read them all, unless they are all here.
        let is_whole = lines.len() <= slice.limit && slice.after.is_none() && slice.offset == 0;
        let total = match for_agent {
            None => Some(self.count("SELECT max(id) FROM activity", [])?),
            Some(_) => is_whole.then_some(lines.len() as u64),
        };
        Ok(Page::of(lines, slice, total, |line| line.id))
    }

    /// Logs an answer as part of `decision`, or as the first of a new one.
    pub fn log_answer(&self, decision: Option<DecisionId>, new: &NewAnswer) -> Result<DecisionId> {
        let sql = "INSERT INTO decision_log VALUES (NULL,
                       coalesce(?, (SELECT seq + 1 FROM sqlite_sequence WHERE name = 'decision_log'), 1),
                       ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)";
        let NewAnswer { at, used_for, actor, model, key, fingerprint, answer } = new;
        let Answer { kind, value, confidence, status, .. } = answer;
        self.run(sql, (decision, at, used_for, actor, model, key, kind, fingerprint, value, confidence, status))?;
        Ok(decision.unwrap_or(DecisionId(self.0.last_insert_rowid())))
    }

    /// Brings a cell's logged answer up to date with its last rescoring, and sets what a person made of it.
    pub fn update_answer(&self, id: DecisionId, answer: &Answer, outcome: Option<HumanOutcome>) -> Result<()> {
        let sql = "UPDATE decision_log SET value = ?, confidence = ?, status = ?, outcome = ? WHERE id = ?";
        self.run(sql, (&answer.value, answer.confidence, answer.status, outcome, id)).map(drop)
    }

    /// The latest first.
    pub fn decision_log(&self, slice: Slice) -> Result<Page<LogEntry>> {
        let sql = "SELECT * FROM decision_log WHERE id < ? ORDER BY id DESC LIMIT ? OFFSET ?";
        let entries = self.all(sql, (slice.after.unwrap_or(i64::MAX), slice.limit + 1, slice.offset), read_entry)?;
        Ok(Page::of(entries, slice, Some(self.count("SELECT count(*) FROM decision_log", [])?), |entry| entry.id))
    }

    pub fn logged_answer(&self, decision: DecisionId, key: &str) -> Result<Option<LogEntry>> {
        let sql =
            "SELECT * FROM decision_log WHERE id BETWEEN ?1 AND ?1 + ?3 AND decision_id = ?1 AND question_key = ?2";
        self.first(sql, (decision, key, MOST_QUESTIONS), read_entry)
    }

    pub fn save_outcome(&self, entry: &LogEntry) -> Result<()> {
        let sql = "UPDATE decision_log SET outcome = ?, chosen = ? WHERE id = ?";
        self.run(sql, (entry.outcome, &entry.chosen, entry.id)).map(drop)
    }

    pub fn requests_on(&self, day: i64) -> Result<u64> {
        self.count("SELECT requests FROM usage WHERE day = ?", [day])
    }

    /// Counts requests before they are sent; a negative number gives back those that failed.
    pub fn add_requests(&self, day: i64, requests: i64) -> Result<()> {
        let sql =
            "INSERT INTO usage VALUES (?1, max(?2, 0)) ON CONFLICT DO UPDATE SET requests = max(requests + ?2, 0)";
        self.run(sql, (day, requests)).map(drop)
    }

    /// Whether [`purge`](Self::purge) has anything to do.
    pub fn needs_purge(&self, now: Timestamp) -> Result<bool> {
        let sql =
            "SELECT EXISTS (SELECT 1 FROM decision_log WHERE at <= ?1) OR EXISTS (SELECT 1 FROM usage WHERE day <= ?2)
                       OR EXISTS (SELECT 1 FROM idempotency_keys WHERE expires_at <= ?3)
                       OR EXISTS (SELECT 1 FROM cards WHERE raised_at <= ?1)";
        let cutoff = now - RETENTION.0;
        Ok(self.value(sql, (cutoff, cutoff.day(), now))?.unwrap_or(false))
    }

    /// Deletes what is past its time.
    pub fn purge(&self, now: Timestamp) -> Result<()> {
        let cutoff = now - RETENTION.0;
        self.run("DELETE FROM decision_log WHERE at <= ?", [cutoff])?;
        self.run("DELETE FROM cards WHERE raised_at <= ?", [cutoff])?;
        self.run("DELETE FROM app_calls WHERE at <= ?", [cutoff])?;
        self.run("DELETE FROM usage WHERE day <= ?", [cutoff.day()])?;
        self.run("DELETE FROM idempotency_keys WHERE expires_at <= ?", [now])?;
        self.run("DELETE FROM doubtful_keys WHERE expires_at <= ?", [now])?;
        self.run("DELETE FROM tokens WHERE expires_at <= ?", [now]).map(drop)
    }
}
