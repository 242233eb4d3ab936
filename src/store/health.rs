//! Whether the stored data is whole.

use std::io::Read;
use std::path::Path;

use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::{Db, open};
use crate::domain::error::{Error, Result};

/// The columns of loupe's own tables that hold JSON.
#[rustfmt::skip]
const JSON_COLUMNS: &[&str] = &[
    "json", "work", "intent", "subject", "proposed", "context", "trace", "edited", "edited_fields", "final", "actual",
    "output", "input", "histograms", "patches", "options", "question", "sources", "body", "cell_before",
    "marked_wrong", "teamwork",
];

/// What a kept count has to equal. Each query finds the places where it does not.
const RECOUNTS: [(&str, &str); 3] = [
    (
        "items",
        "SELECT 1 FROM (SELECT status, method_id, 1 AS n FROM proposals WHERE status IS NOT NULL
                        UNION ALL SELECT status, method_id, -n FROM queue_counts)
         GROUP BY status, method_id HAVING sum(n)",
    ),
    (
        "pairs",
        "SELECT 1 FROM (SELECT method_id, hours, 1 AS n, verdict IS 'agree' AS agree, verdict IS 'disagree' AS disagree
                        FROM proposals, (SELECT 1 AS hours UNION SELECT 24)
                        UNION ALL SELECT method_id, hours, -total, -agree, -disagree FROM method_counts)
         GROUP BY method_id, hours HAVING sum(n) OR sum(agree) OR sum(disagree)",
    ),
    (
        "cells",
        "SELECT 1 FROM (SELECT field_id, status, 1 AS n FROM cells UNION ALL SELECT field_id, status, -n FROM cell_counts)
         GROUP BY field_id, status HAVING sum(n)",
    ),
];

/// Checks the header of a database file that came with no checksum. SQLite reads a file that was cut short as if the
/// rest were zeros. The format is at <https://www.sqlite.org/fileformat.html#the_database_header>.
pub fn check_copy(path: &Path) -> Result<()> {
    let damaged = |what: &str| Err(Error::internal(format!("The workspace's database is damaged: {what}.")));
    let mut header = [0; 100];
    let Ok(length) = std::fs::File::open(path).and_then(|mut file| {
        file.read_exact(&mut header)?;
        Ok(file.metadata()?.len())
    }) else {
        return damaged("it was cut short");
    };
    if !header.starts_with(b"SQLite format 3\0") {
        return damaged("it does not start as a database does");
    }
    let number = |at: usize, bytes: usize| header[at..at + bytes].iter().fold(0, |n, byte| n << 8 | u64::from(*byte));
    let page = match number(16, 2) {
        1 => 1 << 16,
        size => size,
    };
    let (is_wal, pages, version) = (header[18] == 2, number(28, 4), number(60, 4));
    // The pages that the file lacks may be in its log.
    let has_log = open::companion(path, "-wal").metadata().is_ok_and(|log| log.len() > 0);
    if !length.is_multiple_of(page) || (!has_log && length < pages * page) {
        return damaged("it was cut short");
    }
    // Only `loupe backup` makes a file that is not in WAL mode, and from this version on it writes a checksum too.
    if !is_wal && (2..=open::MIGRATIONS.len() as u64).contains(&version) {
        return Err(Error::internal("Its list of checksums, SHA256SUMS, is missing. Copy the whole folder again."));
    }
    Ok(())
}

impl Db<'_> {
    /// The first thing that is wrong, by SQLite's checks and by a recount. It reads the whole database.
    pub fn damage(&self) -> Result<Option<String>> {
        let broken = self.value::<String>("PRAGMA integrity_check(1)", [])?.filter(|report| report != "ok");
        if let Some(report) = broken {
            return Ok(report.lines().last().map(str::to_owned));
        }
        if let Some(table) = self.value::<String>("PRAGMA foreign_key_check", [])? {
            return Ok(Some(format!("a row of {table} refers to one that is gone")));
        }
        for (what, sql) in RECOUNTS {
            if self.value::<i64>(sql, [])?.is_some() {
                return Ok(Some(format!("the kept counts of {what} differ from a recount")));
            }
        }
        for table in self.tables()? {
            if self.count(&format!("SELECT count(*) FROM t{}", table.id), [])? != table.rows {
                return Ok(Some(format!("the kept count of the rows of {} differs from a recount", table.name)));
            }
        }
        Ok(None)
    }

    /// What [`damage`](Self::damage) does not look for, in a copy that has no checksum: a changed schema, text that
    /// is not UTF-8, and JSON that does not parse.
    pub fn damage_in_values(&self) -> Result<Option<String>> {
        const SCHEMA: &str = "SELECT name, sql FROM sqlite_schema WHERE sql IS NOT NULL";
        let mut fresh = Connection::open_in_memory()?;
        open::migrate(&mut fresh, Path::new(":memory:"))?;
        let found: Vec<(String, String)> = self.all(SCHEMA, [], |row| row.try_into())?;
        let expected: Vec<(String, String)> = Db::on(&fresh).all(SCHEMA, [], |row| row.try_into())?;
        if let Some((name, _)) = expected.iter().find(|part| !found.contains(part)) {
            return Ok(Some(format!("the definition of {name} has changed")));
        }
        let sql = "SELECT name FROM sqlite_schema WHERE type = 'table'";
        let own: Vec<String> = Db::on(&fresh).all(sql, [], |row| row.get(0))?;
        for table in own.into_iter().chain(self.tables()?.iter().map(|table| format!("t{}", table.id))) {
            if !self.has_readable_values(&table)? {
                return Ok(Some(format!("a value in {table} cannot be read")));
            }
        }
        Ok(None)
    }

    fn has_readable_values(&self, table: &str) -> Result<bool> {
        let mut statement = self.0.prepare(&format!("SELECT * FROM {table}"))?;
        let is_json: Vec<bool> = statement.column_names().map(|name| JSON_COLUMNS.contains(&name)).collect();
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            for (column, is_json) in is_json.iter().enumerate() {
                let ValueRef::Text(bytes) = row.get_ref(column)? else { continue };
                let Ok(text) = std::str::from_utf8(bytes) else { return Ok(false) };
                if *is_json && !text.is_empty() && serde_json::from_str::<serde::de::IgnoredAny>(text).is_err() {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    pub fn journal_mode(&self) -> Result<String> {
        Ok(self.value("PRAGMA journal_mode", [])?.unwrap_or_default())
    }
}
