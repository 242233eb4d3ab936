//! The cells that wait for a person: their orders, their groups, and rescoring them.

use const_format::formatcp;

use super::Db;
use super::convert::{Packed, unpack};
use super::priority::{IS_FREE, IS_NOT_FROZEN, IS_NOT_SPOT_CHECK, IS_PICK, SET_BY_MARGIN, SPOT_CHECKS_FIRST};
use crate::domain::columns::cell::Cell;
use crate::domain::columns::priority::ReviewPriority;
use crate::domain::columns::provenance::How;
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, RowId};
use crate::domain::page::Slice;

/// An answer that nobody has looked at, and that no proof covers.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub row: RowId,
    /// Otherwise it is the row's value already.
    pub is_waiting: bool,
    /// How sure the judge is that it is no error.
    pub sureness: f64,
}

impl Db<'_> {
    /// By confidence. Spot checks come first, or are left out if only one `suggestion` is asked for.
    pub fn waiting_by_confidence(
        &self,
        field: FieldId,
        suggestion: Option<&str>,
        is_surest_first: bool,
        slice: Slice,
    ) -> Result<Vec<Cell>> {
        let rest = formatcp!(
            "WHERE field_id = ?1 AND status = 'review' AND (?2 IS NULL OR (suggestion = ?2 AND {IS_NOT_SPOT_CHECK}))
                    ORDER BY {SPOT_CHECKS_FIRST}, confidence * ?3, row_id LIMIT ?4 OFFSET ?5"
        );
        let sign = if is_surest_first { -1 } else { 1 };
        let cells = self.cells(rest, (field, suggestion, sign, slice.limit, slice.offset))?;
        Ok(cells.into_iter().map(|(_, cell)| cell).collect())
    }

    /// Each suggestion with its waiting cells and their mean confidence, less spot checks. The largest comes first.
    pub fn waiting_groups(&self, field: FieldId) -> Result<Vec<(String, u64, Option<f64>)>> {
        let sql = formatcp!(
            "SELECT suggestion, count(*), avg(confidence) FROM cells
                   WHERE field_id = ? AND status = 'review' AND {IS_NOT_SPOT_CHECK} GROUP BY 1 ORDER BY 2 DESC, 1"
        );
        self.all(sql, [field], |row| row.try_into())
    }

    pub fn free_count(&self, field: FieldId) -> Result<u64> {
        self.count(
            &format!("SELECT count(*) FROM cells INDEXED BY cells_by_status WHERE field_id = ? AND {IS_FREE}"),
            [field],
        )
    }

    /// The next cells after `row` that the judge may rescore.
    pub fn cells_to_rescore(&self, field: FieldId, row: RowId, most: usize) -> Result<Vec<Cell>> {
        let rest = formatcp!(
            "WHERE field_id = ? AND row_id > ? AND +status = 'review' AND {IS_NOT_FROZEN}
                        AND set_by IS NULL ORDER BY row_id LIMIT ?"
        );
        Ok(self.cells(rest, (field, row, most))?.into_iter().map(|(_, cell)| cell).collect())
    }

    /// Stores a new suggestion, unless the cell has been decided, changed or frozen since it was read.
    pub fn rescore_cell(&self, field: FieldId, cell: &Cell) -> Result<()> {
        let sql = formatcp!(
            "UPDATE cells SET suggestion = ?, confidence = ?, runners_up = ?, updated_at = ?, turn = ?
                   WHERE field_id = ? AND row_id = ? AND revision = ? AND status = 'review'
                       AND {IS_NOT_FROZEN}"
        );
        let Cell { suggestion, confidence, runners_up, updated_at, priority, row_id, revision, .. } = cell;
        self.run(sql, (suggestion, confidence, Packed(runners_up), updated_at, priority.0, field, row_id, revision))
            .map(drop)
    }

    /// Puts these rows next after the spot checks, in place of the last picks.
    pub fn set_picks(&self, field: FieldId, rows: &[RowId]) -> Result<()> {
        let sql = format!(
            "UPDATE cells INDEXED BY cells_by_status SET {SET_BY_MARGIN}
             WHERE field_id = ? AND {IS_PICK}"
        );
        self.run(&sql, [field])?;
        let sql = format!("UPDATE cells SET turn = ? WHERE field_id = ? AND row_id = ? AND {IS_FREE}");
        rows.iter()
            .enumerate()
            .try_for_each(|(i, row)| self.run(&sql, (ReviewPriority::pick(i).0, field, row)).map(drop))
    }

    /// Each confidence of a waiting answer that could be written, with its count, highest first.
    pub fn writable_confidences(&self, field: FieldId, unsure: Option<&str>) -> Result<Vec<(f64, u64)>> {
        let sql = formatcp!(
            "SELECT confidence, count(*) FROM cells WHERE field_id = ? AND +status = 'review' AND {IS_NOT_SPOT_CHECK}
                       AND confidence IS NOT NULL AND suggestion IS NOT ? GROUP BY 1 ORDER BY 1 DESC"
        );
        self.all(sql, (field, unsure), |row| row.try_into())
    }

    /// The rows of those answers, from `threshold` on.
    pub fn writable_rows(&self, field: FieldId, unsure: Option<&str>, threshold: f64) -> Result<Vec<RowId>> {
        let sql = formatcp!(
            "SELECT row_id FROM cells WHERE field_id = ? AND +status = 'review' AND {IS_NOT_SPOT_CHECK}
                       AND confidence >= ? AND suggestion IS NOT ?"
        );
        self.all(sql, (field, threshold, unsure), |row| row.get(0))
    }

    /// The answers that wait, if `with_waiting`, and those that were written in one of the `ways`. Answers that are one
    /// of `left_out` are passed over. `sureness` is given each cell's suggestion, confidence and runners-up.
    pub fn candidates(
        &self,
        field: FieldId,
        (with_waiting, ways): (bool, &[How]),
        left_out: [Option<&str>; 2],
        sureness: impl Fn(&Cell) -> f64,
    ) -> Result<Vec<Candidate>> {
        // Only a goal that leaves an option out looks at the runners-up, and reading them is slow.
        let sql =
            "SELECT row_id, status = 'review', suggestion, confidence, iif(?5 IS NULL, NULL, runners_up) FROM cells
                   WHERE field_id = ?1 AND iif(status = 'review', ?2, made IN (SELECT value FROM json_each(?3)))
                       AND suggestion IS NOT NULL AND suggestion IS NOT ?4 AND suggestion IS NOT ?5";
        self.all(sql, (field, with_waiting, Packed(ways), left_out[0], left_out[1]), |row| {
            let runners_up = unpack::<Option<_>>(row, 4)?.unwrap_or_default();
            let cell = Cell { suggestion: row.get(2)?, confidence: row.get(3)?, runners_up, ..Cell::default() };
            Ok(Candidate { row: row.get(0)?, is_waiting: row.get(1)?, sureness: sureness(&cell) })
        })
    }
}
