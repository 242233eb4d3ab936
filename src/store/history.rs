//! The tables as they were. Triggers copy each row to `h<N>` before it changes, so no way of writing can skip that.
//!
//! The clock is the id of the last event, since every commit adds one. A copy is marked with the last event before its
//! write, so a row as it was at event E is its first copy from E on, or else the row itself.

use std::cell::Cell;
use std::ops::RangeInclusive;

use super::Db;
use crate::domain::error::{Error, Result};
use crate::domain::ids::{FieldId, RowId, TableId};
use crate::domain::tables::table::Table;
use crate::domain::time::Timestamp;

const LAST_EVENT: &str = "(SELECT coalesce(max(id), 0) FROM events)";

/// An earlier moment, at which a snapshot reads the tables.
pub struct Past {
    /// `None` if it was not recorded, and no table can be read.
    event: Option<i64>,
    pub at: Timestamp,
    is_lacking: Cell<bool>,
}

impl Past {
    pub fn new(event: Option<i64>, at: Timestamp) -> Self {
        Self { event, at, is_lacking: Cell::new(false) }
    }

    /// Whether something was asked for that is no longer known. A script that catches the error cannot hide that.
    pub fn is_lacking(&self) -> bool {
        self.is_lacking.get()
    }

    pub fn lacks(&self, what: &str) -> Error {
        self.is_lacking.set(true);
        Error::not_found(format!("loupe does not have {what} as it was when this work arrived."))
    }
}

impl Db<'_> {
    pub fn past(&self) -> Option<&Past> {
        self.2
    }

    fn history_from(&self, table: TableId) -> Result<Option<i64>> {
        self.value("SELECT history_from FROM tables WHERE id = ?", [table])
    }

    /// The event at which `table` is to be read, if that is not the present.
    fn past_event(&self, table: &Table) -> Result<Option<i64>> {
        let Some(past) = self.past() else { return Ok(None) };
        match (past.event, self.history_from(table.id)?) {
            (Some(event), Some(from)) if from <= event => Ok(Some(event)),
            _ => Err(past.lacks(&format!("the table {}", table.name))),
        }
    }

    /// What a query selects the table's rows from, if that is not the present table. `bind` makes a parameter.
    pub(super) fn past_rows(&self, table: &Table, bind: &mut dyn FnMut(i64) -> String) -> Result<Option<String>> {
        let Some(event) = self.past_event(table)? else { return Ok(None) };
        let sql = "SELECT first_row FROM row_arrivals WHERE table_id = ? AND after >= ? ORDER BY after LIMIT 1";
        let first_later = self.value(sql, (table.id, event))?.unwrap_or(i64::MAX);
        let (event, later, id, columns) = (bind(event), bind(first_later), table.id, super::rows::columns(table));
        Ok(Some(format!(
            "(SELECT {columns} FROM main.t{id} r
              WHERE _id < {later} AND NOT EXISTS (SELECT 1 FROM h{id} WHERE _id = r._id AND _after >= {event})
              UNION ALL SELECT {columns} FROM h{id} r
              WHERE _id < {later} AND _revision NOTNULL AND _after >= {event}
                  AND _after = (SELECT min(_after) FROM h{id} WHERE _id = r._id AND _after >= {event}))"
        )))
    }

    /// Those of a column's example rows that were examples, with the same value, at the moment that is being read.
    pub fn examples_then(&self, table: &Table, field: FieldId, rows: Vec<RowId>) -> Result<Vec<RowId>> {
        let Some((event, past)) = self.past_event(table)?.zip(self.past()) else { return Ok(rows) };
        let sql = format!(
            "SELECT 1 FROM cells CROSS JOIN t{id} r ON _id = row_id WHERE field_id = ? AND row_id = ? AND updated_at <= ?
             AND NOT EXISTS (SELECT 1 FROM h{id} h WHERE h._id = r._id AND _after >= ?
                 AND (h.f{field} IS NOT r.f{field} OR h._by_agent IS NOT r._by_agent))",
            id = table.id
        );
        let mut kept = Vec::new();
        for row in rows {
            if self.count(&sql, (field, row, past.at, event))? > 0 {
                kept.push(row);
            }
        }
        Ok(kept)
    }

    /// Starts a history for each table that has none.
    pub fn start_history(&self, hour: i64) -> Result<()> {
        for id in self.all("SELECT id FROM tables WHERE history_from IS NULL", [], |row| row.get::<_, TableId>(0))? {
            let fields: String = self.field_ids(id)?.iter().map(|field| format!(", f{field} TEXT")).collect();
            self.0.execute_batch(&format!(
                "CREATE TABLE h{id} (_after INTEGER, _id INTEGER, _created INTEGER, _updated INTEGER, _revision INTEGER,
                     _by TEXT, _by_agent TEXT{fields}, PRIMARY KEY (_id, _after)) WITHOUT ROWID;
                 UPDATE tables SET history_from = {LAST_EVENT} WHERE id = {id}"
            ))?;
            self.create_triggers(id)?;
            self.note_history_hour(hour, true)?;
        }
        Ok(())
    }

    fn field_ids(&self, table: TableId) -> Result<Vec<FieldId>> {
        self.all("SELECT id FROM fields WHERE table_id = ? ORDER BY id", [table], |row| row.get(0))
    }

    fn create_triggers(&self, id: TableId) -> Result<()> {
        let fields: String = self.field_ids(id)?.iter().map(|field| format!(", old.f{field}")).collect();
        for change in ["UPDATE", "DELETE"] {
            self.0.execute_batch(&format!(
                "CREATE TRIGGER h{id}_{change} AFTER {change} ON t{id} BEGIN
                     INSERT OR IGNORE INTO h{id} VALUES ({LAST_EVENT}, old._id, old._created, old._updated,
                         old._revision, old._by, old._by_agent{fields});
                 END"
            ))?;
        }
        Ok(())
    }

    fn drop_triggers(&self, id: TableId) -> Result<()> {
        Ok(self.0.execute_batch(&format!("DROP TRIGGER h{id}_UPDATE; DROP TRIGGER h{id}_DELETE"))?)
    }

    /// Adds or drops a column, as in `DROP COLUMN f3`, in the table and in its history. `fields` has to say so already.
    pub(super) fn alter_table(&self, id: TableId, change: &str) -> Result<()> {
        let has_history = self.history_from(id)?.is_some();
        if has_history {
            self.drop_triggers(id)?;
            self.0.execute_batch(&format!("ALTER TABLE h{id} {change}"))?;
        }
        self.0.execute_batch(&format!("ALTER TABLE t{id} {change}"))?;
        if has_history { self.create_triggers(id) } else { Ok(()) }
    }

    pub fn drop_history(&self, id: TableId) -> Result<()> {
        if self.history_from(id)?.is_none() {
            return Ok(());
        }
        self.drop_triggers(id)?;
        Ok(self.0.execute_batch(&format!(
            "DROP TABLE h{id}; DELETE FROM row_arrivals WHERE table_id = {id};
             UPDATE tables SET history_from = NULL WHERE id = {id}"
        ))?)
    }

    /// Records that rows were added. Ids that had been reserved may be lower than those of older rows.
    pub(super) fn note_arrival(&self, id: TableId, rows: &RangeInclusive<RowId>, were_reserved: bool) -> Result<()> {
        if rows.is_empty() || self.history_from(id)?.is_none() {
            return Ok(());
        }
        if !were_reserved {
            let sql = format!("INSERT OR IGNORE INTO row_arrivals VALUES (?, {LAST_EVENT}, ?)");
            return self.run(&sql, (id, rows.start())).map(drop);
        }
        // A copy with no revision says that the row did not exist.
        let sql = format!("INSERT OR IGNORE INTO h{id} (_after, _id) VALUES ({LAST_EVENT}, ?)");
        (rows.start().0..=rows.end().0).try_for_each(|row| self.run(&sql, [row]).map(drop))
    }

    pub fn tables_with_history(&self) -> Result<Vec<TableId>> {
        self.all("SELECT id FROM tables WHERE history_from NOTNULL", [], |row| row.get(0))
    }

    /// Returns whether this is the first write of the hour to a workspace that has a history.
    pub fn note_history_hour(&self, hour: i64, has_jewel: bool) -> Result<bool> {
        let sql = format!(
            "INSERT OR IGNORE INTO history_hours SELECT ?, {LAST_EVENT}, ? FROM tables WHERE history_from NOTNULL LIMIT 1"
        );
        Ok(self.run(&sql, (hour, has_jewel))? > 0)
    }

    /// The last event before each hour from `hour` on, and whether the workspace had a jewel then.
    pub fn history_hours(&self, hour: i64) -> Result<Vec<(i64, bool)>> {
        self.all("SELECT event, has_jewel FROM history_hours WHERE hour >= ? ORDER BY hour", [hour], |it| it.try_into())
    }

    pub fn oldest_history_hour(&self) -> Result<Option<i64>> {
        self.value("SELECT min(hour) FROM history_hours", [])
    }

    pub fn history_bytes(&self) -> Result<u64> {
        let sql = "SELECT pgsize FROM dbstat('main', 1) WHERE name = ?";
        let names = self.tables_with_history()?.into_iter().map(|id| format!("h{id}"));
        names.chain(["row_arrivals".into()]).map(|name| self.count(sql, [name])).sum()
    }

    /// After this, the tables cannot be read as they were before `event`.
    pub fn cut_history(&self, event: i64) -> Result<()> {
        for id in self.all("SELECT id FROM tables WHERE history_from < ?", [event], |row| row.get::<_, TableId>(0))? {
            self.run(&format!("DELETE FROM h{id} WHERE _after < ?"), [event])?;
            self.run("DELETE FROM row_arrivals WHERE table_id = ? AND after < ?", (id, event))?;
            self.run("UPDATE tables SET history_from = ? WHERE id = ?", (event, id))?;
        }
        let sql = "DELETE FROM history_hours WHERE event < ? AND hour < (SELECT max(hour) FROM history_hours)";
        self.run(sql, [event]).map(drop)
    }
}
