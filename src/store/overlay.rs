//! A table as a script sees it: a snapshot, with the script's own writes laid over it by the query.

use std::collections::BTreeMap;

use rusqlite::params_from_iter;

use super::filter::{Selection, Sql};
use super::{Db, StoredRow};
use crate::domain::error::Result;
use crate::domain::ids::{RowId, TableId};
use crate::domain::json::Json;
use crate::domain::tables::table::Table;

/// The rows that have been written, with `None` for one that was deleted.
pub type Overlay = BTreeMap<RowId, Option<StoredRow>>;

impl Db<'_> {
    /// A `WITH` clause that takes the table's name, so that the query after it reads the overlay too, and the rows of
    /// the moment that this transaction reads.
    pub(super) fn as_seen(&self, sql: &mut Sql, table: &Table, overlay: Option<&Overlay>) -> Result<String> {
        let (id, past) = (table.id, self.past_rows(table, &mut |value| sql.bind(value))?);
        let Some(overlay) = overlay.filter(|overlay| !overlay.is_empty()) else {
            return Ok(past.map(|rows| format!("WITH t{id} AS NOT MATERIALIZED {rows} ")).unwrap_or_default());
        };
        let listed = |row: &StoredRow| {
            let own = [row.id.0, row.created_at.0, row.updated_at.0, row.revision].map(Json::from);
            let values = row.values.iter().map(|value| value.as_deref().into());
            own.into_iter().chain([row.updated_by.as_str().into()]).chain(values).collect::<Json>()
        };
        let hidden = sql.bind(overlay.keys().copied().collect::<Json>().to_string());
        let written = sql.bind(overlay.values().flatten().map(listed).collect::<Json>().to_string());
        let value = |i: usize| format!("CAST(value ->> {i} AS {})", if i < 4 { "INTEGER" } else { "TEXT" });
        let values = (0..5 + table.fields.len()).map(value).collect::<Vec<_>>().join(", ");
        let (rows, columns) = (past.unwrap_or_else(|| format!("main.t{id}")), super::rows::columns(table));
        Ok(format!(
            "WITH t{id} AS (SELECT {columns} FROM {rows} WHERE _id NOT IN (SELECT value FROM json_each({hidden}))
                            UNION ALL SELECT {values} FROM json_each({written})) "
        ))
    }

    pub fn count_rows(&self, table: &Table, overlay: &Overlay, selection: Selection) -> Result<u64> {
        let mut sql = Sql::new(table);
        let condition = sql.selection(selection)?;
        let with = self.as_seen(&mut sql, table, Some(overlay))?;
        let text = format!("{with}SELECT count(*) FROM t{} WHERE {condition}", table.id);
        self.count(&text, params_from_iter(sql.values))
    }

    /// The highest id that the table has given out.
    pub fn last_row(&self, table: TableId) -> Result<RowId> {
        Ok(self.value("SELECT last_row FROM tables WHERE id = ?", [table])?.unwrap_or_default())
    }

    /// Sets ids aside for rows that are added later, and returns the first.
    pub fn reserve_rows(&self, table: TableId, count: usize) -> Result<RowId> {
        let first = RowId(self.last_row(table)?.0 + 1);
        self.run("UPDATE tables SET last_row = last_row + ? WHERE id = ?", (count, table)).map(|_| first)
    }
}
