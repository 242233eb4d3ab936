//! Whether the stored data is whole.

use rusqlite::{Connection, OpenFlags};

use super::Db;
use crate::domain::error::Result;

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

/// The highest id of an item or a card in the database at `path`, or 0 if that cannot be read.
pub fn highest_id(path: &std::path::Path) -> i64 {
    let sql = "SELECT max(seq) FROM sqlite_sequence WHERE name IN ('proposals', 'cards')";
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY);
    connection.and_then(|connection| connection.query_row(sql, [], |row| row.get(0))).unwrap_or(0)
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

    /// Leaves `ids` numbers of items and of cards unused, after their own highest or `highest`.
    pub fn skip_ids(&self, highest: i64, ids: i64) -> Result<()> {
        let start = "INSERT INTO sqlite_sequence SELECT ?1, 0 WHERE ?1 NOT IN (SELECT name FROM sqlite_sequence)";
        ["proposals", "cards"].iter().try_for_each(|table| {
            self.run(start, [table])?;
            self.run("UPDATE sqlite_sequence SET seq = max(seq, ?) + ? WHERE name = ?", (highest, ids, table)).map(drop)
        })
    }
}
