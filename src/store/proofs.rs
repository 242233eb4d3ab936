//! Attempts at a proof, the answers that each stands for, and its spot checks.

use const_format::formatcp;
use indexmap::IndexMap;

use super::Db;
use super::convert::{Packed, unpack};
use super::priority::{SET_BY_MARGIN, SET_DEFAULT, SET_FROM_DRAW};
use crate::domain::assurance::{Check, Proof, ProofState};
use crate::domain::columns::priority::ReviewPriority;
use crate::domain::columns::provenance::How;
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, ProofId, RowId, TableId};
use crate::domain::time::Timestamp;

/// The two kinds of answer that a proof stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Frozen at the start, and numbered from 0 in the order of the draw.
    Set = 0,
    /// Answered under its certificate, and numbered from 1 as they came.
    Later = 1,
}

#[derive(Clone, Debug)]
pub struct Frozen {
    pub proof: ProofId,
    pub part: Part,
    pub number: u64,
    pub revision: i64,
    pub answer: String,
    pub is_drawn: bool,
    pub upheld: Option<bool>,
}

/// An answer that has been made a spot check.
#[derive(Clone, Debug)]
pub struct Drawn {
    pub number: u64,
    pub row: RowId,
    /// `None` while it waits.
    pub check: Option<Check>,
}

/// The proofs of column ?1 that written answers rest on.
const STANDING: &str = "field_id = ?1 AND (state IN ('certified', 'proven') OR json ->> 'isSetKept')";

fn read(row: &rusqlite::Row) -> rusqlite::Result<Proof> {
    Ok(Proof { audit: unpack(row, 1)?, ..unpack(row, 0)? })
}

/// The rows of proof ?2's part ?3, from number ?4 on, whose cells in column ?1 nobody has touched.
const UNTOUCHED: &str = "SELECT f.row_id FROM frozen f CROSS JOIN cells c ON c.field_id = ?1 AND c.row_id = f.row_id
                         WHERE proof_id = ?2 AND later = ?3 AND number >= ?4 AND c.revision = f.revision";

impl Db<'_> {
    pub fn add_proof(&self, field: FieldId, proof: &mut Proof) -> Result<()> {
        self.run("INSERT INTO proofs (field_id, state, json) VALUES (?, ?, '')", (field, proof.state))?;
        proof.id = ProofId(self.0.last_insert_rowid());
        self.save_proof(proof)
    }

    pub fn save_proof(&self, proof: &Proof) -> Result<()> {
        let sql = "UPDATE proofs SET state = ?1, json = ?2, audit = ?4,
                       last_review = (SELECT coalesce(max(id), 0) FROM reviews WHERE field_id = proofs.field_id)
                   WHERE id = ?3 AND (json <> ?2 OR audit IS NOT ?4)";
        self.run(sql, (proof.state, Packed(proof), proof.id, proof.audit.as_ref().map(Packed))).map(drop)
    }

    pub fn proof(&self, id: ProofId) -> Result<Option<Proof>> {
        self.first("SELECT json, audit FROM proofs WHERE id = ?", [id], read)
    }

    /// The column's proofs in one state, the latest first.
    pub fn proofs_in(&self, field: FieldId, state: ProofState) -> Result<Vec<Proof>> {
        let sql = "SELECT json, audit FROM proofs WHERE field_id = ? AND state = ? ORDER BY id DESC";
        self.all(sql, (field, state), read)
    }

    /// The proofs that written answers rest on, the first one first.
    pub fn standing_proofs(&self, field: FieldId) -> Result<Vec<Proof>> {
        self.all(formatcp!("SELECT json, audit FROM proofs WHERE {STANDING} ORDER BY id"), [field], read)
    }

    /// All of the column's attempts, the first one first.
    pub fn all_proofs(&self, field: FieldId) -> Result<Vec<Proof>> {
        self.all("SELECT json, audit FROM proofs WHERE field_id = ? ORDER BY id", [field], read)
    }

    /// The attempt under way, or else the certificate or an early finish, or else the proof that ended last.
    pub fn current_proof(&self, field: FieldId) -> Result<Option<Proof>> {
        let sql = "SELECT json, audit FROM proofs WHERE field_id = ? AND state <> 'proven'
                   ORDER BY state = 'checking' DESC, iif(state IN ('certified', 'finished'), id, 0) DESC,
                       last_review DESC, id DESC";
        self.first(sql, [field], read)
    }

    /// How many answers, up to `most`, people have judged one by one since a proof last failed or was withdrawn.
    pub fn reviews_since_setback(&self, field: FieldId, most: u64) -> Result<u64> {
        let sql = "SELECT count(*) FROM (SELECT 1 FROM reviews WHERE field_id = ?1 AND accepted IS NOT NULL AND id >
                       (SELECT coalesce(max(last_review), 0) FROM proofs
                        WHERE field_id = ?1 AND state IN ('failed', 'withdrawn') AND json ->> 'kind' IS NOT 'finish')
                   LIMIT ?2)";
        self.count(sql, (field, most))
    }

    /// The model is written a part at a time. Bound as one value, it would be in memory three times over.
    pub fn save_model<P>(&self, proof: ProofId, labels: &[String], parts: impl Fn() -> P) -> Result<()>
    where
        P: Iterator<Item = Vec<u8>>,
    {
        let length: usize = parts().map(|part| part.len()).sum();
        self.run("INSERT INTO models VALUES (?, ?, zeroblob(?))", (proof, Packed(labels), length))?;
        let mut blob = self.0.blob_open(rusqlite::MAIN_DB, "models", "bytes", self.0.last_insert_rowid(), false)?;
        parts().try_fold(0, |at, part| blob.write_at(&part, at).map(|()| at + part.len()))?;
        Ok(blob.close()?)
    }

    pub fn model_labels(&self, proof: ProofId) -> Result<Option<Vec<String>>> {
        self.first("SELECT labels FROM models WHERE proof_id = ?", [proof], |row| unpack(row, 0))
    }

    pub fn model_bytes(&self, proof: ProofId) -> Result<Vec<u8>> {
        Ok(self.value("SELECT bytes FROM models WHERE proof_id = ?", [proof])?.unwrap_or_default())
    }

    pub fn drop_model(&self, proof: ProofId) -> Result<()> {
        self.run("DELETE FROM models WHERE proof_id = ?", [proof]).map(drop)
    }

    /// Records the cell's suggestion as one that the proof stands for.
    pub fn freeze(&self, field: FieldId, proof: ProofId, at: (Part, u64), (row, weight): (RowId, f64)) -> Result<()> {
        let sql = "INSERT INTO frozen (proof_id, later, number, weight, row_id, revision, answer)
                   SELECT ?, ?, ?, ?, row_id, revision, suggestion FROM cells WHERE field_id = ? AND row_id = ?";
        self.run(sql, (proof, at.0 as u8, at.1, weight, field, row)).map(drop)
    }

    /// The latest entry for a cell.
    pub fn frozen(&self, field: FieldId, row: RowId) -> Result<Option<Frozen>> {
        let sql = "SELECT proof_id, later, number, revision, answer, drawn, upheld
                   FROM frozen INDEXED BY frozen_by_row CROSS JOIN proofs ON proofs.id = proof_id
                   WHERE row_id = ? AND field_id = ? ORDER BY revision DESC, proof_id DESC";
        self.first(sql, (row, field), |row| {
            let (proof, is_later, number, revision, answer, is_drawn, upheld) = row.try_into()?;
            let part = if is_later { Part::Later } else { Part::Set };
            Ok(Frozen { proof, part, number, revision, answer, is_drawn, upheld })
        })
    }

    pub fn set_upheld(&self, entry: &Frozen, upheld: Option<bool>) -> Result<()> {
        let sql = "UPDATE frozen SET upheld = ? WHERE proof_id = ? AND later = ? AND number = ?";
        self.run(sql, (upheld, entry.proof, entry.part as u8, entry.number)).map(drop)
    }

    /// Lets the entry stand for the cell at another revision, at which it has the same answer.
    pub fn follow_revision(&self, entry: &Frozen, revision: i64) -> Result<()> {
        let sql = "UPDATE frozen SET revision = ? WHERE proof_id = ? AND later = ? AND number = ?";
        self.run(sql, (revision, entry.proof, entry.part as u8, entry.number)).map(drop)
    }

    /// Makes an answer a spot check. If it had been written, or accepted in bulk, it waits again.
    pub fn draw(&self, (table, field): (TableId, FieldId), proof: ProofId, part: Part, number: u64) -> Result<()> {
        let sql =
            "UPDATE frozen SET drawn = 1 WHERE proof_id = ? AND later = ? AND number = ? RETURNING row_id, revision";
        let entry = self.first(sql, (proof, part as u8, number), |row| <(RowId, i64)>::try_from(row))?;
        let Some((row, revision)) = entry else { return Ok(()) };
        let sql = "UPDATE cells SET status = 'review', turn = ?, how = NULL, set_by = NULL, by_person = 0
                   WHERE field_id = ? AND row_id = ? AND revision = ?";
        if self.run(sql, (ReviewPriority::spot_check(number).0, field, row, revision))? > 0 {
            let sql = format!(
                "UPDATE t{table} SET f{field} = NULL, _revision = _revision + 1 WHERE _id = ? AND f{field} IS NOT NULL"
            );
            self.run(&sql, [row])?;
        }
        Ok(())
    }

    /// Each spot check's number, row and verdict, in order. One whose cell is gone or altered is an error.
    pub fn verdicts(&self, field: FieldId, proof: ProofId, part: Part) -> Result<Vec<Drawn>> {
        let sql =
            "SELECT number, f.row_id, coalesce(upheld, (SELECT 0 WHERE f.revision IS NOT c.revision)), made, weight
                   FROM frozen f INDEXED BY frozen_drawn LEFT JOIN cells c ON c.field_id = ? AND c.row_id = f.row_id
                   WHERE drawn AND proof_id = ? AND later = ? ORDER BY number";
        self.all(sql, (field, proof, part as u8), |row| {
            let (number, row, is_right, how, weight): (_, _, Option<bool>, Option<How>, _) = row.try_into()?;
            let is_seen = how.is_some_and(How::is_one_by_one);
            Ok(Drawn { number, row, check: is_right.map(|is_right| Check { is_right, is_seen, weight }) })
        })
    }

    /// How many of a set's answers, from number `first` on, people have replaced with another value.
    pub fn corrections(&self, field: FieldId, proof: ProofId, first: u64) -> Result<u64> {
        let sql = "SELECT count(*) FROM frozen f INDEXED BY frozen_judged
                       CROSS JOIN cells c ON c.field_id = ? AND c.row_id = f.row_id
                   WHERE proof_id = ? AND upheld IS NOT NULL AND NOT upheld AND NOT later AND number >= ?
                       AND by_person AND made IN ('reviewed', 'spot_check', 'written')";
        self.count(sql, (field, proof, first))
    }

    /// How many cells of the standing proofs' sets people have decided. Deleted ones are left out.
    pub fn decided_in_proven_sets(&self, field: FieldId) -> Result<u64> {
        let sql = formatcp!(
            "SELECT count(*) FROM frozen f INDEXED BY frozen_judged
                 CROSS JOIN cells c ON c.field_id = ?1 AND c.row_id = f.row_id
             WHERE proof_id IN (SELECT id FROM proofs WHERE {STANDING}) AND upheld IS NOT NULL AND NOT later
                 AND +status = 'manual'"
        );
        self.count(sql, [field])
    }

    /// Each row of a proof's set, deleted or not, in the order of the draw, with its answer and its weight.
    pub fn frozen_set(&self, proof: ProofId) -> Result<Vec<(RowId, String, f64)>> {
        let sql = "SELECT row_id, answer, weight FROM frozen WHERE proof_id = ? AND later = 0 ORDER BY number";
        self.all(sql, [proof], |row| row.try_into())
    }

    /// The numbers of up to `most` later answers after `number` that are not spot checks.
    pub fn unchecked_after(&self, proof: ProofId, number: u64, most: usize) -> Result<Vec<u64>> {
        let sql = "SELECT number FROM frozen WHERE proof_id = ? AND later = 1 AND number > ? AND NOT drawn
                   ORDER BY number LIMIT ?";
        self.all(sql, (proof, number, most), |row| row.get(0))
    }

    /// Gives the set's waiting cells their priorities: spot checks first, the others last.
    pub fn hold_set(&self, field: FieldId, proof: ProofId) -> Result<()> {
        let sql = formatcp!(
            "UPDATE cells SET {SET_FROM_DRAW} FROM frozen f
                   WHERE proof_id = ? AND later = 0 AND field_id = ? AND cells.row_id = f.row_id
                       AND cells.revision = f.revision AND +status = 'review'"
        );
        self.run(sql, (proof, field)).map(drop)
    }

    /// Writes a part's waiting answers to their rows, and marks all its written ones. Returns how many those are.
    pub fn write_set(
        &self,
        (table, field): (TableId, FieldId),
        (proof, part): (ProofId, Part),
        (by, how): (&str, How),
        now: Timestamp,
    ) -> Result<u64> {
        let waiting = format!("field_id = ?1 AND row_id IN ({UNTOUCHED}) AND +status = 'review'");
        let sql = format!(
            "UPDATE t{table} SET f{field} = suggestion, _revision = _revision + 1, _updated = ?5, _by = ?6,
                 _by_agent = replace(coalesce(_by_agent, ','), ',{field},', ',') || '{field},'
             FROM (SELECT row_id, suggestion FROM cells WHERE {waiting}) WHERE _id = row_id"
        );
        self.run(&sql, (field, proof, part as u8, 0, now, by))?;
        let sql = format!(
            "UPDATE decision_log SET status = 'auto', confidence = coalesce(c.confidence, 0),
                 value = iif(question_type = 'check', suggestion, json_quote(suggestion))
             FROM (SELECT decision_id, suggestion, confidence FROM cells WHERE {waiting}) c WHERE id = c.decision_id"
        );
        self.run(&sql, (field, proof, part as u8, 0))?;
        let sql = format!(
            "UPDATE cells SET status = iif(status = 'manual', status, 'auto'), {SET_DEFAULT},
                 updated_at = iif(status = 'review', ?5, updated_at),
                 how = iif(status <> 'manual', ?6, iif(?6 = 'proven', 'proven_bulk', how))
             WHERE field_id = ?1 AND row_id IN ({UNTOUCHED})"
        );
        self.run(&sql, (field, proof, part as u8, 0, now, how)).map(|written| written as u64)
    }

    /// Turns a part's answers, from number `first` on, back into plain suggestions. Returns how many had been written.
    pub fn release(
        &self,
        (table, field): (TableId, FieldId),
        proof: ProofId,
        (part, first): (Part, u64),
        now: Timestamp,
    ) -> Result<u64> {
        let values = (field, proof, part as u8, first, now);
        let sql = format!(
            "UPDATE t{table} SET f{field} = NULL, _revision = _revision + 1, _updated = ?5
             WHERE _id IN ({UNTOUCHED} AND +status = 'auto')"
        );
        let written = self.run(&sql, values)?;
        let sql = format!(
            "UPDATE cells SET status = 'review', how = NULL, updated_at = ?5, {SET_BY_MARGIN}
             WHERE field_id = ?1 AND row_id IN ({UNTOUCHED} AND +status <> 'manual')"
        );
        self.run(&sql, values)?;
        let sql = format!(
            "UPDATE cells SET how = 'bulk' WHERE field_id = ?1 AND row_id IN ({UNTOUCHED} AND how = 'proven_bulk')"
        );
        self.run(&sql, (field, proof, part as u8, first))?;
        let sql = "DELETE FROM frozen WHERE proof_id = ? AND later = 1 AND ? AND number >= ? AND upheld IS NULL";
        self.run(sql, (proof, part as u8, first)).map(|_| written as u64)
    }

    /// Makes plain suggestions of the proof's spot checks that still wait.
    pub fn drop_checks(&self, field: FieldId, proof: ProofId) -> Result<()> {
        let sql = format!("UPDATE cells SET {SET_BY_MARGIN} WHERE field_id = ?1 AND row_id IN ({UNTOUCHED} AND drawn)");
        self.run(&sql, (field, proof, Part::Later as u8, 0)).map(drop)
    }

    /// Forgets the answers of a proof that no longer stands for them. Its verdicts stay, to be listed.
    pub fn drop_frozen(&self, proof: ProofId) -> Result<()> {
        self.run("DELETE FROM frozen WHERE proof_id = ? AND (upheld IS NULL OR NOT drawn)", [proof]).map(drop)
    }

    pub fn drop_later(&self, proof: ProofId) -> Result<()> {
        self.run("DELETE FROM frozen WHERE proof_id = ? AND later = 1", [proof]).map(drop)
    }

    /// Takes the later answers that nobody has checked away from their certificates, since a new proof has them.
    pub fn drop_unchecked_later(&self, field: FieldId) -> Result<()> {
        let sql = "DELETE FROM frozen WHERE later = 1 AND NOT drawn
                       AND proof_id IN (SELECT id FROM proofs WHERE field_id = ? AND state <> 'finished')";
        self.run(sql, [field]).map(drop)
    }

    /// Forgets the checks of later rows that still wait, since their cells are about to be frozen anew.
    pub fn abandon_later_checks(&self, field: FieldId) -> Result<()> {
        let sql = "UPDATE frozen SET drawn = 0 WHERE later = 1 AND drawn AND upheld IS NULL
                       AND proof_id IN (SELECT id FROM proofs WHERE field_id = ? AND state = 'certified')";
        self.run(sql, [field]).map(drop)
    }

    /// Keeps the column's proofs in step with a renaming, which is about to raise the revision of every answered cell.
    pub fn rename_frozen(&self, field: FieldId, renames: &IndexMap<String, String>) -> Result<()> {
        let own = "proof_id IN (SELECT id FROM proofs WHERE field_id = ?1)";
        let sql = format!(
            "UPDATE frozen SET answer = coalesce((SELECT value FROM json_each(?2) WHERE key = answer), answer),
                 revision = revision + 1 + iif(upheld IS NULL AND revision IS NOT
                     (SELECT revision FROM cells WHERE field_id = ?1 AND row_id = frozen.row_id), -1, 0)
             WHERE {own}"
        );
        self.run(&sql, (field, Packed(renames)))?;
        let sql = format!("SELECT proof_id, labels FROM models WHERE {own}");
        for (proof, labels) in self.all(&sql, [field], |row| <(ProofId, Packed<Vec<String>>)>::try_from(row))? {
            let labels: Vec<&String> = labels.0.iter().map(|label| renames.get(label).unwrap_or(label)).collect();
            self.run("UPDATE models SET labels = ? WHERE proof_id = ?", (Packed(labels), proof))?;
        }
        Ok(())
    }
}
