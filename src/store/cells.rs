//! The state of AI cells. Their values are in the rows.

use const_format::formatcp;
use rusqlite::{Params, Row};

use super::Db;
use super::convert::{Packed, unpack};
use super::priority::{SET_BY_MARGIN, SET_DEFAULT};
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::columns::priority::ReviewPriority;
use crate::domain::columns::provenance::How;
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, RowId, TableId};
use crate::domain::page::Slice;
use crate::domain::time::Timestamp;

const COLUMNS: &str = "row_id, status, revision, suggestion, confidence, runners_up, decision_id, set_by, by_person, \
                       error, updated_at, turn, position, made";

/// What makes a cell `pending` again.
const RESET: &str = formatcp!(
    "status = 'pending', revision = revision + 1, suggestion = NULL, confidence = NULL, runners_up = NULL, \
                     decision_id = NULL, set_by = NULL, by_person = 0, error = NULL, owner = NULL, due_at = NULL, \
                     how = NULL, \
                     {SET_DEFAULT}"
);

/// A cell, and its position among the column's cells of the same status.
fn read(row: &Row) -> rusqlite::Result<(i64, Cell)> {
    let cell = Cell {
        row_id: row.get(0)?,
        status: row.get(1)?,
        revision: row.get(2)?,
        suggestion: row.get(3)?,
        confidence: row.get(4)?,
        runners_up: unpack::<Option<_>>(row, 5)?.unwrap_or_default(),
        decision_id: row.get(6)?,
        set_by: row.get(7)?,
        by_person: row.get(8)?,
        error: row.get(9)?,
        updated_at: row.get(10)?,
        priority: ReviewPriority(row.get(11)?),
        how: row.get(13)?,
    };
    Ok((row.get(12)?, cell))
}

impl Db<'_> {
    pub(super) fn cells(&self, rest: &str, params: impl Params) -> Result<Vec<(i64, Cell)>> {
        self.all(&format!("SELECT {COLUMNS} FROM cells {rest}"), params, read)
    }

    pub fn cell(&self, field: FieldId, row: RowId) -> Result<Option<Cell>> {
        Ok(self.cells("WHERE field_id = ? AND row_id = ?", (field, row))?.pop().map(|(_, cell)| cell))
    }

    /// Up to `slice.limit` cells with one status, in order, each with its position.
    pub fn cells_with(&self, field: FieldId, status: CellStatus, slice: Slice) -> Result<Vec<(i64, Cell)>> {
        let rest = "INDEXED BY cells_by_status
                    WHERE field_id = ? AND status = ? AND position > ? ORDER BY position LIMIT ? OFFSET ?";
        self.cells(rest, (field, status, slice.after.unwrap_or(-1), slice.limit, slice.offset))
    }

    /// Hands over every cell with one status. `each` may change them.
    pub fn each_cell(
        &self,
        field: FieldId,
        status: CellStatus,
        mut each: impl FnMut(Cell) -> Result<()>,
    ) -> Result<()> {
        let mut slice = Slice { limit: 1_000, after: None, offset: 0 };
        loop {
            let cells = self.cells_with(field, status, slice)?;
            let Some((last, _)) = cells.last() else { return Ok(()) };
            slice.after = Some(*last);
            cells.into_iter().try_for_each(|(_, cell)| each(cell))?;
        }
    }

    /// Stores the cell and ends any lease on it. A failed cell is not asked for before `retry_at`.
    pub fn save_cell(&self, field: FieldId, cell: &Cell, retry_at: Option<Timestamp>) -> Result<()> {
        let sql = "UPDATE cells SET status = ?, revision = ?, suggestion = ?, confidence = ?, runners_up = ?,
                       decision_id = ?, set_by = ?, by_person = ?, error = ?, updated_at = ?, owner = NULL, due_at = ?,
                       turn = ?, how = ?
                   WHERE field_id = ? AND row_id = ?";
        #[rustfmt::skip]
        let values = (
            cell.status, cell.revision, &cell.suggestion, cell.confidence, Packed(&cell.runners_up),
            cell.decision_id, &cell.set_by, cell.by_person, &cell.error, cell.updated_at, retry_at, cell.priority.0,
            cell.how, field, cell.row_id,
        );
        self.run(sql, values).map(drop)
    }

    /// Makes cells for some rows: `manual` where there is a value, else `pending`.
    /// In an `advisory` column, an agent's value is taken out of the row and becomes a suggestion.
    pub fn add_cells(
        &self,
        table: TableId,
        field: FieldId,
        rows: &std::ops::RangeInclusive<RowId>,
        (advisory, how): (bool, How),
        now: Timestamp,
    ) -> Result<()> {
        let (first, last) = (rows.start(), rows.end());
        let by_agent = format!("coalesce(instr(_by_agent, ',{field},'), 0) > 0");
        // A row that has been changed since it was made knows only its last writer by name.
        let author = format!("iif(_revision = 1, _by, iif({by_agent}, 'an agent', 'a person'))");
        let sql = format!(
            "INSERT INTO cells (field_id, row_id, status, suggestion, set_by, by_person, updated_at, how)
             SELECT ?1, _id, iif(f{field} IS NULL, 'pending', iif(?3 AND {by_agent}, 'review', 'manual')),
                 iif(?3 AND {by_agent}, f{field}, NULL), iif(f{field} IS NULL, NULL, {author}),
                 f{field} IS NOT NULL AND NOT ({by_agent}), ?4, iif(f{field} IS NULL, NULL, ?6)
             FROM t{table} WHERE _id BETWEEN ?2 AND ?5"
        );
        self.run(&sql, (field, first, advisory, now, last, how))?;
        if advisory {
            self.run(
                &format!("UPDATE t{table} SET f{field} = NULL WHERE _id BETWEEN ? AND ? AND {by_agent}"),
                [first, last],
            )?;
        }
        let taught = "SELECT count(*) FROM cells WHERE field_id = ? AND row_id BETWEEN ? AND ? AND by_person";
        if self.count(taught, (field, first, last))? > 0 { self.advance_training_version(field) } else { Ok(()) }
    }

    /// As [`reset_cells`](Self::reset_cells), for a change after which each answer means what it did before. A decision on
    /// a cell as it was shown still holds.
    pub fn ask_again(&self, table: TableId, field: FieldId, now: Timestamp) -> Result<()> {
        let sql = "UPDATE cells SET asked_again_from = iif(asked_again_to IS revision, asked_again_from, revision),
                       asked_again_to = revision + 1
                   WHERE field_id = ? AND status <> 'manual'";
        self.run(sql, [field])?;
        self.reset_cells(table, field, now)
    }

    /// Whether nothing but [`ask_again`](Self::ask_again) has changed the cell since `revision`.
    pub fn is_only_asked_again(&self, field: FieldId, row: RowId, revision: i64) -> Result<bool> {
        let sql = "SELECT count(*) FROM cells
                   WHERE field_id = ? AND row_id = ? AND asked_again_to = revision AND ? BETWEEN asked_again_from AND revision";
        Ok(self.count(sql, (field, row, revision))? > 0)
    }

    /// Hands every cell that is not `manual` back to the judge.
    pub fn reset_cells(&self, table: TableId, field: FieldId, now: Timestamp) -> Result<()> {
        self.clear_auto_values(table, field, now)?;
        self.run("UPDATE ai_columns SET answered_by = NULL WHERE field_id = ?", [field])?;
        let sql = format!("UPDATE cells SET {RESET}, updated_at = ? WHERE field_id = ? AND status <> 'manual'");
        self.run(&sql, (now, field)).map(drop)
    }

    /// Hands back the cells, `manual` ones included, that hold `value`.
    pub fn reset_cells_holding(&self, table: TableId, field: FieldId, value: &str, now: Timestamp) -> Result<()> {
        let sql = format!(
            "UPDATE cells SET {RESET}, updated_at = ?
             WHERE field_id = ? AND row_id IN (SELECT _id FROM t{table} WHERE f{field} = ?)"
        );
        self.run(&sql, (now, field, value)).map(drop)
    }

    /// Turns the `auto` cells whose confidence is under `threshold` back into suggestions.
    pub fn reopen_cells_under(&self, table: TableId, field: FieldId, threshold: f64, now: Timestamp) -> Result<()> {
        let doubted = "field_id = ?2 AND status = 'auto' AND coalesce(confidence, 0) < ?3";
        let sql = format!(
            "UPDATE t{table} SET f{field} = NULL, _revision = _revision + 1, _updated = ?1
             WHERE _id IN (SELECT row_id FROM cells WHERE {doubted})"
        );
        self.run(&sql, (now, field, threshold))?;
        let sql = format!(
            "UPDATE cells SET status = 'review', how = NULL, revision = revision + 1, updated_at = ?1, {SET_BY_MARGIN}
             WHERE {doubted}"
        );
        self.run(&sql, (now, field, threshold)).map(drop)
    }

    fn clear_auto_values(&self, table: TableId, field: FieldId, now: Timestamp) -> Result<()> {
        self.reopen_cells_under(table, field, f64::INFINITY, now)
    }

    /// Cells that are due to be asked for and that no engine has: new and changed ones, or else failed ones.
    pub fn cells_to_ask(&self, field: FieldId, most: usize, now: Timestamp) -> Result<Vec<Cell>> {
        let rest = "INDEXED BY cells_by_status
                    WHERE field_id = ? AND status = ? AND coalesce(due_at, 0) <= ? ORDER BY position LIMIT ?";
        let mut cells = self.cells(rest, (field, CellStatus::Pending, now, most))?;
        if cells.is_empty() {
            cells = self.cells(rest, (field, CellStatus::Error, now, most))?;
        }
        Ok(cells.into_iter().map(|(_, cell)| cell).collect())
    }

    pub fn lease_cell(&self, field: FieldId, row: RowId, owner: &str, until: Timestamp) -> Result<()> {
        let sql = "UPDATE cells SET owner = ?, due_at = ? WHERE field_id = ? AND row_id = ?";
        self.run(sql, (owner, until, field, row)).map(drop)
    }

    /// The engines that are asking for some of the column's cells.
    pub fn cell_owners(&self, field: FieldId) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT owner FROM cells INDEXED BY cells_leased WHERE owner IS NOT NULL AND field_id = ?";
        self.all(sql, [field], |row| row.get(0))
    }

    pub fn release_cells(&self, field: FieldId, owner: &str) -> Result<()> {
        let sql =
            "UPDATE cells INDEXED BY cells_leased SET owner = NULL, due_at = NULL WHERE owner = ? AND field_id = ?";
        self.run(sql, (owner, field)).map(drop)
    }

    pub fn retry_failed_cells(&self, field: FieldId) -> Result<()> {
        let sql =
            "UPDATE cells SET due_at = NULL WHERE field_id = ? AND status = 'error' AND owner IS NULL AND due_at > 0";
        self.run(sql, [field]).map(drop)
    }

    /// Up to `most` rows that have been answered or set, spread evenly over the table.
    pub fn answered_rows(&self, field: FieldId, most: usize) -> Result<Vec<RowId>> {
        let sql = "SELECT row_id FROM cells WHERE field_id = ? AND status <> 'pending'
                   ORDER BY (row_id * 2654435761) % 4294967296 LIMIT ?";
        self.all(sql, (field, most), |row| row.get(0))
    }

    pub fn has_examples(&self, field: FieldId) -> Result<bool> {
        let sql =
            "SELECT 1 FROM cells INDEXED BY cells_by_status WHERE field_id = ? AND status = 'manual' AND by_person";
        Ok(self.count(sql, [field])? > 0)
    }

    /// The rows of the latest `most` values that people gave the column.
    pub fn example_rows(&self, field: FieldId, most: usize) -> Result<Vec<RowId>> {
        let sql =
            "SELECT row_id FROM cells INDEXED BY cells_by_status WHERE field_id = ? AND status = 'manual' AND by_person
                   ORDER BY updated_at DESC, (row_id * 2654435761) % 4294967296 LIMIT ?";
        self.all(sql, (field, most), |row| row.get(0))
    }

    pub fn cells_set_by_people(&self, field: FieldId) -> Result<u64> {
        self.count("SELECT count(*) FROM cells WHERE field_id = ? AND status = 'manual' AND by_person", [field])
    }
}
