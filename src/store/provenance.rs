//! How AI cells came by their values, and counts by value.

use super::Db;
use crate::domain::columns::provenance::{How, Provenance};
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, RowId, TableId};

/// A cell with its value, as a report needs it.
pub struct Valued {
    pub row: RowId,
    pub how: Option<How>,
    pub value: Option<String>,
    pub suggestion: Option<String>,
}

impl Db<'_> {
    pub fn provenance(&self, field: FieldId) -> Result<Provenance> {
        let mut provenance = Provenance::default();
        for (how, count) in
            self.all("SELECT how, n FROM how_counts WHERE field_id = ?", [field], |row| row.try_into())?
        {
            provenance.add(how, count);
        }
        Ok(provenance)
    }

    pub fn relabel_cells(&self, field: FieldId, from: How, to: How) -> Result<()> {
        self.run("UPDATE cells SET how = ? WHERE field_id = ? AND made = ?", (to, field, from)).map(drop)
    }

    /// The last answer that the judge wrote in a cell, if it is gone.
    pub fn reopened_answer(&self, field: FieldId, row: RowId) -> Result<Option<String>> {
        self.value("SELECT reopened FROM cells WHERE field_id = ? AND row_id = ?", (field, row))
    }

    /// Makes an unproven answer of a value that has just come in with its row, and that a judge gave.
    pub fn mark_as_judged(
        &self,
        (table, field): (TableId, FieldId),
        row: RowId,
        confidence: Option<f64>,
    ) -> Result<()> {
        let sql = format!(
            "UPDATE cells SET status = 'auto', how = 'unproven', suggestion = f{field}, confidence = ?3, set_by = NULL,
                 by_person = 0
             FROM t{table} WHERE field_id = ?1 AND row_id = ?2 AND _id = ?2 AND status = 'manual'"
        );
        self.run(&sql, (field, row, confidence)).map(drop)
    }

    /// How many cells people have given this value, one at a time.
    pub fn found_count(&self, (table, field): (TableId, FieldId), value: &str) -> Result<u64> {
        let sql = format!(
            "SELECT count(*) FROM cells INDEXED BY cells_by_status CROSS JOIN t{table} ON _id = row_id
             WHERE field_id = ? AND status = 'manual' AND made IN ('reviewed', 'spot_check') AND f{field} = ?"
        );
        self.count(&sql, (field, value))
    }

    /// How many `manual` cells hold this value.
    pub fn manual_count(&self, (table, field): (TableId, FieldId), value: &str, is_tag: bool) -> Result<u64> {
        let held = if is_tag { format!("SELECT value FROM json_each(f{field})") } else { format!("f{field}") };
        let sql = format!(
            "SELECT count(*) FROM cells INDEXED BY cells_by_status CROSS JOIN t{table} ON _id = row_id
             WHERE field_id = ? AND status = 'manual' AND ? IN ({held})"
        );
        self.count(&sql, (field, value))
    }

    /// Each option with the number of rows that have it, as their value or as a waiting suggestion.
    pub fn option_counts(&self, (table, field): (TableId, FieldId)) -> Result<Vec<(Option<String>, u64)>> {
        let sql = format!(
            "SELECT iif(status = 'manual', (SELECT f{field} FROM t{table} WHERE _id = row_id), suggestion), count(*)
             FROM cells WHERE field_id = ? GROUP BY 1"
        );
        self.all(&sql, [field], |row| row.try_into())
    }

    /// The most of these rows that came into the table at one time.
    pub fn largest_arrival(&self, table: TableId, rows: impl Iterator<Item = RowId>) -> Result<u64> {
        let sql = format!("SELECT _created FROM t{table} WHERE _id = ?");
        let mut arrivals = std::collections::HashMap::<Option<i64>, u64>::new();
        for row in rows {
            *arrivals.entry(self.value(&sql, [row])?).or_default() += 1;
        }
        Ok(arrivals.into_values().max().unwrap_or(0))
    }

    /// Up to `most` cells after `row`, in the order of their rows.
    pub fn valued_cells(&self, (table, field): (TableId, FieldId), row: RowId, most: usize) -> Result<Vec<Valued>> {
        let sql = format!(
            "SELECT row_id, made, f{field}, suggestion FROM cells CROSS JOIN t{table} ON _id = row_id
             WHERE field_id = ? AND row_id > ? ORDER BY row_id LIMIT ?"
        );
        self.all(&sql, (field, row, most), |row| {
            let (row, how, value, suggestion) = row.try_into()?;
            Ok(Valued { row, how, value, suggestion })
        })
    }
}
