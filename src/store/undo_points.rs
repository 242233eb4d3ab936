//! A copy of a column from before its proofs were withdrawn.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Db;
use super::convert::{Packed, unpack};
use crate::domain::assurance::{Audit, Proof};
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, ProofId, ReviewId, TableId};
use crate::domain::tables::table::AiColumn;
use crate::domain::time::Timestamp;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UndoPoint {
    pub column: AiColumn,
    /// What a column leaves out of its JSON.
    pub renamed: IndexMap<String, String>,
    pub predates_learning: bool,
    pub proofs: Vec<(Proof, Option<Audit>)>,
    /// The column's latest attempt then.
    pub last_proof: ProofId,
    /// The review whose undoing brings it back.
    pub review: Option<ReviewId>,
    /// Corrections ended the proof, and not a change to the column.
    pub is_disproved: bool,
}

const FROZEN: &str = "proof_id, later, number, row_id, revision, answer, drawn, upheld, weight";
const CELL: &str = "status, revision, suggestion, confidence, runners_up, decision_id, set_by, turn, how";

impl Db<'_> {
    pub fn undo_point(&self, field: FieldId) -> Result<Option<UndoPoint>> {
        self.first("SELECT json FROM undo_points WHERE field_id = ?", [field], |row| unpack(row, 0))
    }

    pub fn drop_undo_point(&self, field: FieldId) -> Result<()> {
        self.run("DELETE FROM undo_points WHERE field_id = ?", [field]).map(drop)
    }

    pub fn update_undo_point(&self, field: FieldId, point: &UndoPoint) -> Result<()> {
        self.run("UPDATE undo_points SET json = ? WHERE field_id = ?", (Packed(point), field)).map(drop)
    }

    /// Copies the judge's answers and what the point's proofs stand for, in place of any earlier copy.
    pub fn save_undo_point(&self, field: FieldId, point: &UndoPoint) -> Result<()> {
        self.drop_undo_point(field)?;
        self.run("INSERT INTO undo_points VALUES (?, ?)", (field, Packed(point)))?;
        let sql = format!(
            "INSERT INTO saved_cells (field_id, row_id, {CELL}) SELECT field_id, row_id, {CELL} FROM cells
             WHERE field_id = ? AND (+status IN ('auto', 'review') OR made = 'proven_bulk')"
        );
        self.run(&sql, [field])?;
        for (proof, _) in &point.proofs {
            let sql = format!("INSERT INTO saved_frozen SELECT ?, {FROZEN} FROM frozen WHERE proof_id = ?");
            self.run(&sql, (field, proof.id))?;
            self.run("INSERT INTO saved_models SELECT ?, * FROM models WHERE proof_id = ?", (field, proof.id))?;
        }
        Ok(())
    }

    /// Notes each copied cell's revision now that the column has changed.
    pub fn mark_undo_point(&self, field: FieldId) -> Result<()> {
        let sql = "UPDATE saved_cells SET revision_after = c.revision FROM cells c
                   WHERE saved_cells.field_id = ?1 AND c.field_id = ?1 AND c.row_id = saved_cells.row_id";
        self.run(sql, [field]).map(drop)
    }

    /// Forgets the copies of cells that have been decided, altered or deleted since they were marked.
    pub fn prune_undo_point(&self, field: FieldId) -> Result<()> {
        let sql = "DELETE FROM saved_cells WHERE field_id = ?1 AND revision_after IS NOT
                       (SELECT revision FROM cells WHERE field_id = ?1 AND row_id = saved_cells.row_id)";
        self.run(sql, [field]).map(drop)
    }

    /// Puts the copied cells and proofs back. People's decisions since then count as verdicts: on whether the answer
    /// is right, or else on whether the row is not one of the `sought`.
    pub fn apply_undo_point(
        &self,
        (table, field): (TableId, FieldId),
        point: &UndoPoint,
        (by, sought): (&str, Option<&str>),
        now: Timestamp,
    ) -> Result<()> {
        let sql = format!(
            "UPDATE cells SET ({CELL}) = (SELECT {CELL} FROM saved_cells s WHERE s.field_id = ?1 AND s.row_id = cells.row_id),
                 error = NULL, owner = NULL, due_at = NULL
             WHERE field_id = ?1 AND row_id IN (SELECT row_id FROM saved_cells WHERE field_id = ?1)"
        );
        self.run(&sql, [field])?;
        let sql = format!(
            "UPDATE t{table} SET f{field} = suggestion, _revision = _revision + 1, _updated = ?2, _by = ?3,
                 _by_agent = replace(coalesce(_by_agent, ','), ',{field},', ',') || '{field},'
             FROM saved_cells WHERE field_id = ?1 AND status = 'auto' AND _id = row_id"
        );
        self.run(&sql, (field, now, by))?;
        for (proof, audit) in &point.proofs {
            self.save_proof(&Proof { audit: audit.clone(), ..proof.clone() })?;
            self.run("DELETE FROM frozen WHERE proof_id = ?", [proof.id])?;
            let sql = format!(
                "INSERT INTO frozen ({FROZEN}) SELECT {FROZEN} FROM saved_frozen WHERE field_id = ? AND proof_id = ?"
            );
            self.run(&sql, (field, proof.id))?;
            self.run(
                "REPLACE INTO models SELECT proof_id, labels, bytes FROM saved_models WHERE proof_id = ?",
                [proof.id],
            )?;
            let sql = format!(
                "UPDATE frozen SET upheld = iif(?3 IS NULL, f{field} IS answer, f{field} IS NOT ?3)
                 FROM cells c CROSS JOIN t{table} ON _id = c.row_id
                 WHERE proof_id = ?2 AND c.field_id = ?1 AND c.row_id = frozen.row_id
                     AND made IN ('reviewed', 'spot_check') AND upheld IS NOT 0"
            );
            self.run(&sql, (field, proof.id, sought.filter(|_| audit.is_some())))?;
        }
        self.drop_undo_point(field)
    }
}
