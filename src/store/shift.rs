//! Moves every time in a recorded database, so that the demo's history ends today.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use regex::{Captures, Regex};
use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::{Value, ValueRef};

use crate::domain::error::{Error, Result};
use crate::domain::time::{DAY_MS, Timestamp};

/// Adds whole days, which keeps each hourly and daily sum true. A time is known by lying within a year of `around`, so
/// that has to be long ago, where no other number or date of the database lies.
pub fn shift_times(path: &Path, around: Timestamp, days: u32) -> Result<()> {
    let (connection, by) = (Connection::open(path)?, i64::from(days) * DAY_MS);
    let times: Range<i64> = around.0 - 365 * DAY_MS..around.0 + 365 * DAY_MS;
    let written = Regex::new(r#""\d{4}-\d\d-\d\dT[\d:.]+Z""#).map_err(|cause| Error::internal(cause.to_string()))?;
    connection.create_scalar_function("shifted", 1, FunctionFlags::SQLITE_UTF8, move |call| {
        let in_json = |found: &Captures| match serde_json::from_str::<Timestamp>(&found[0]) {
            Ok(time) if times.contains(&time.0) => format!("\"{}\"", time + Duration::from_millis(by.unsigned_abs())),
            _ => found[0].to_owned(),
        };
        Ok(match call.get_raw(0) {
            ValueRef::Integer(time) if times.contains(&time) => Some(Value::Integer(time + by)),
            ValueRef::Text(text) => {
                let text = String::from_utf8_lossy(text);
                written.is_match(&text).then(|| Value::Text(written.replace_all(&text, in_json).into_owned()))
            }
            _ => None,
        })
    })?;
    let pairs = |sql: &str| -> rusqlite::Result<Vec<(String, String)>> {
        connection.prepare(sql)?.query_map([], |row| row.try_into())?.collect()
    };
    // The triggers would take the new times for edits.
    let triggers = pairs("SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'")?;
    let mut script =
        String::from("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF; BEGIN;");
    script.extend(triggers.iter().map(|(name, _)| format!("DROP TRIGGER {name};")));
    let columns = "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
                   WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND c.type <> 'BLOB'";
    for (table, column) in pairs(columns)? {
        let change = match column.as_str() {
            "hour" => format!("hour + {}", days * 24),
            "day" => format!("day + {days}"),
            _ => format!(r#"shifted("{column}") WHERE shifted("{column}") IS NOT NULL"#),
        };
        script += &format!(r#"UPDATE "{table}" SET "{column}" = {change};"#);
    }
    script.extend(triggers.iter().map(|(_, sql)| format!("{sql};")));
    connection.execute_batch(&(script + "COMMIT; PRAGMA journal_mode = WAL"))?;
    Ok(connection.close().map_err(|(_, cause)| cause)?)
}
