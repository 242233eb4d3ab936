//! What a restore changes in the backup's database, and what it reads from the database that it replaces.

use std::collections::BTreeMap;
use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::convert::unpack;
use super::{Db, KeyRecord, open};
use crate::domain::assurance::Account;
use crate::domain::error::Result;
use crate::domain::ids::{ItemId, RowId, TableId};
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::queue::alert::Alert;
use crate::domain::queue::jewel::Work;
use crate::domain::queue::proposal::{Intent, Proposal, Status};
use crate::domain::time::Timestamp;

/// The highest id that has been given out, for each sequence. The rows of table N are under `rows:N`.
pub type IdMarks = BTreeMap<String, i64>;

/// The sequences whose ids programs outside may still hold.
const SEQUENCES: [&str; 6] = ["proposals", "cards", "tables", "reviews", "decision_log", "training_runs"];
/// These two are not SQLite's own sequences.
const TASKS: &str = "tasks";
const EVENTS: &str = "events";
const ROWS: &str = "rows:";

impl Db<'_> {
    pub fn id_marks(&self) -> Result<IdMarks> {
        let sql = format!("SELECT '{ROWS}' || id, last_row FROM tables");
        let mut marks: IdMarks = self.all(&sql, [], |row| row.try_into())?.into_iter().collect();
        for name in SEQUENCES {
            marks.insert(
                name.into(),
                self.value("SELECT seq FROM sqlite_sequence WHERE name = ?", [name])?.unwrap_or(0),
            );
        }
        marks.insert(TASKS.into(), self.next_task_id()?.0 - 1);
        marks.insert(EVENTS.into(), self.last_event()?);
        Ok(marks)
    }

    /// Makes each sequence go on from its mark. The earlier events are dropped, so every stream that resumes is reset.
    pub fn skip_ids_to(&self, marks: &IdMarks) -> Result<()> {
        for (name, mark) in marks {
            if let Some(table) = name.strip_prefix(ROWS) {
                self.run("UPDATE tables SET last_row = ? WHERE id = ?", (mark, table))?;
            } else if name == EVENTS {
                self.run("DELETE FROM events", [])?;
                self.run("INSERT INTO events (id, topic) VALUES (?, ?)", (mark, Topic::Queue))?;
            } else {
                self.run("DELETE FROM sqlite_sequence WHERE name = ?", [name])?;
                self.run("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, mark))?;
            }
        }
        Ok(())
    }

    /// Marks every row that there is as one that the jewels may have acted on.
    pub fn mark_rows_restored(&self) -> Result<()> {
        self.run("UPDATE tables SET last_restored_row = last_row", []).map(drop)
    }

    pub fn is_restored_row(&self, table: TableId, row: RowId) -> Result<bool> {
        Ok(self.value("SELECT ? <= last_restored_row FROM tables WHERE id = ?", (row, table))?.unwrap_or(false))
    }

    pub fn all_jobs(&self) -> Result<Vec<Work>> {
        self.all("SELECT work FROM jewel_jobs ORDER BY id", [], |row| unpack(row, 0))
    }

    pub fn ids_with_status(&self, status: Status) -> Result<Vec<ItemId>> {
        self.all("SELECT id FROM proposals WHERE status = ? ORDER BY id", [status], |row| row.get(0))
    }

    /// A key whose jewel was still at work has no outcome, so its retry would start afresh. Returns their number.
    pub fn doubt_unfinished_keys(&self, until: Timestamp) -> Result<usize> {
        let sql = "REPLACE INTO doubtful_keys SELECT method_id, key, ? FROM idempotency_keys WHERE owner IS NOT NULL";
        self.run(sql, [until])
    }
}

/// The database that a restore replaces. It may be damaged, or of an earlier version, so any read of it may fail.
pub struct Replaced(Connection);

/// A run of an item's method that the replaced database knows of.
pub enum LaterRun {
    /// It had started, and its outcome is unknown.
    Started(Intent),
    Applied {
        by: String,
        at: Timestamp,
        input: Json,
    },
}

/// A run that nobody had settled in the replaced database, and that the backup has no item for.
pub struct Unsettled {
    pub method: String,
    pub subject: Option<Json>,
    pub intent: Intent,
    /// Its idempotency key, with the key's record and expiry.
    pub key: Option<(String, KeyRecord, Timestamp)>,
}

impl Replaced {
    /// `None` if it cannot be opened. It is left as it is.
    pub fn open(path: &Path) -> Option<Self> {
        path.metadata().ok().filter(|file| file.len() >= open::SMALLEST_FILE)?;
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).ok().map(Self)
    }

    pub fn id_marks(&self) -> Option<IdMarks> {
        Db::on(&self.0).id_marks().ok()
    }

    /// `None` if it knows of none, or cannot say.
    pub fn later_run(&self, of: &Proposal) -> Option<LaterRun> {
        let sql = "SELECT status, intent, resolved_by, resolved_at, nullif(actual, '') FROM proposals
                   WHERE id = ? AND method_id = ? AND proposed_at = ?";
        let found = Db::on(&self.0).first(sql, (of.id, &of.method_id, of.proposed_at), |row| {
            // An input that has the very text of the proposal is not stored again.
            let or_proposed = |input: Json| if input.is_null() { of.proposed.clone() } else { input };
            Ok(match row.get(0)? {
                Some(Status::Applying | Status::Interrupted) => {
                    let intent: Intent = unpack(row, 1)?;
                    Some(LaterRun::Started(Intent { input: or_proposed(intent.input), ..intent }))
                }
                Some(Status::Approved | Status::Edited) => {
                    Some(LaterRun::Applied { by: row.get(2)?, at: row.get(3)?, input: or_proposed(unpack(row, 4)?) })
                }
                _ => None,
            })
        });
        found.ok()??
    }

    /// As many as can be read.
    pub fn unsettled_runs(&self, restored: &Db) -> Vec<Unsettled> {
        let db = Db::on(&self.0);
        let items =
            "SELECT p.method_id, subject, intent, proposed, id, proposed_at, k.key, request_hash, outcome, k.expires_at
                     FROM proposals p LEFT JOIN idempotency_keys k ON (k.method_id, k.key) = (p.method_id, p.key)
                     WHERE status = 'interrupted' OR (p.owner IS NOT NULL AND status IS NOT 'scheduled') ORDER BY id";
        let items = db.all(items, [], |row| {
            let (id, proposed_at): (ItemId, Timestamp) = (row.get(4)?, row.get(5)?);
            if restored.proposal(id).is_ok_and(|own| own.is_some_and(|own| own.proposed_at == proposed_at)) {
                return Ok(None);
            }
            let mut intent: Intent = unpack(row, 2)?;
            if intent.input.is_null() {
                intent.input = row.get(3)?;
            }
            let key = match row.get(6)? {
                Some(key) => {
                    let record =
                        KeyRecord { request_hash: row.get(7)?, outcome: row.get(8)?, proposal: None, owner: None };
                    Some((key, record, row.get(9)?))
                }
                None => None,
            };
            Ok(Some(Unsettled { method: row.get(0)?, subject: row.get(1)?, intent, key }))
        });
        let calls = db.all("SELECT method_id, subject, intent FROM running_calls", [], |row| {
            Ok(Unsettled { method: row.get(0)?, subject: row.get(1)?, intent: unpack(row, 2)?, key: None })
        });
        items.into_iter().flatten().flatten().chain(calls.into_iter().flatten()).collect()
    }

    /// As many as can be read, each with its method and its proposer.
    pub fn accounts(&self) -> Vec<(String, String, Account)> {
        Db::on(&self.0).accounts(None).unwrap_or_default()
    }

    pub fn standing_alerts(&self) -> Vec<Alert> {
        Db::on(&self.0).standing_alerts().unwrap_or_default()
    }

    /// Work that was queued or auto-approved after the backup still goes to people if it comes again.
    pub fn carry_subjects_to(&self, restored: &Db) -> Result<()> {
        let mut failure = None;
        drop(Db::on(&self.0).all("SELECT method_id, hash FROM gate_subjects", [], |row| {
            let (method, hash): (String, i64) = row.try_into()?;
            failure = failure.take().or(restored.note_subject(&method, hash, false).err());
            Ok(())
        }));
        failure.map_or(Ok(()), Err)
    }

    /// Marks the keys that it has, and `restored` has not, as doubtful there. Returns their number, or `None` if
    /// they could not all be read.
    pub fn carry_keys_to(&self, restored: &Db, now: Timestamp) -> Result<Option<usize>> {
        let (mut carried, mut failure) = (0, None);
        let mut carry = |table: &str| {
            let sql = format!("SELECT method_id, key, expires_at FROM {table} WHERE expires_at > ?");
            Db::on(&self.0).all(&sql, [now], |row| {
                let (method, key, expires_at): (String, String, Timestamp) = row.try_into()?;
                let mut add = || {
                    if restored.key_record(&method, &key, now)?.is_none() {
                        carried += 1;
                        restored.add_doubtful_key(&method, &key, expires_at)?;
                    }
                    Ok(())
                };
                failure = failure.take().or(add().err());
                Ok(())
            })
        };
        let is_whole = carry("idempotency_keys").is_ok();
        // A database of version 1 has no such table.
        drop(carry("doubtful_keys"));
        failure.map_or(Ok(is_whole.then_some(carried)), Err)
    }
}
