//! What a column's proofs show of its cells as they are now, after corrections, changes and deletions.

use super::restore::{Change, undoably};
use super::{ColumnProofs, watch};
use crate::domain::assurance::{Goal, Proof, ProofState};
use crate::domain::columns::provenance::{How, Provenance};
use crate::domain::columns::standing::falls_short;
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, TableId};
use crate::domain::text::words;
use crate::engine::assurance::{self, Assured};
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::handle::Core;
use crate::store::Db;

/// Cells stay written without their proof only if the goal allows this many errors among them. Fewer cells than that
/// would cost about as much to prove again as to review.
const WORTH_PROVING: f64 = 20.0;

pub fn allowed_so_far(db: &Db, field: FieldId) -> Result<f64> {
    Ok(db.standing_proofs(field)?.iter().map(Proof::allowed_errors).sum())
}

/// How many errors a new audit may leave, if the goal will then cover `covered` cells.
pub fn allowance(db: &Db, ids: (TableId, FieldId), goal: &Goal, covered: u64) -> Result<i64> {
    let base = goal.sought().map_or(Ok(covered), |option| db.found_count(ids, option))?;
    Ok(goal.allowance(base) - allowed_so_far(db, ids.1)?.ceil() as i64)
}

/// The goal that is met if every error that the proofs allow is among the cells that are left. `None` if no cell
/// rests on a proof.
pub fn shown(db: &Db, ids: (TableId, FieldId), goal: &Goal, how: Provenance) -> Result<Option<Goal>> {
    let resting = how.resting_on_proof();
    if resting == 0 {
        return Ok(None);
    }
    let allowed = allowed_so_far(db, ids.1)?;
    let unchecked = allowed.min((resting + how.bulk - how.proven_bulk) as f64);
    Ok(Some(match goal {
        Goal::MaxError { .. } => goal.met_with(allowed, resting + db.decided_in_proven_sets(ids.1)?),
        Goal::Accuracy { .. } => goal.met_with(unchecked, resting + how.one_by_one()),
        Goal::Recall { option, .. } => goal.met_with(unchecked, db.found_count(ids, option)?),
    }))
}

/// Withdraws what is no longer true.
pub fn reconsider(core: &Core, db: &Db, loaded: &LoadedColumn) -> Result<()> {
    let (field, proofs) = (loaded.field.id, ColumnProofs::new(core, db, loaded));
    for proof in db.standing_proofs(field)? {
        // An audit is about the answers that its checks left.
        let first = if proof.audit.is_some() { proof.sample.checks } else { 0 };
        let (corrected, allowed) = (db.corrections(field, proof.id, first)?, (proof.allowed_errors() + 1e-9) as u64);
        if corrected > allowed {
            let (corrected, aim) = (words::count(corrected, "answer"), proof.aim().flag());
            let why = format!("The proof was withdrawn: people corrected {corrected}, and {aim} allows {allowed}.");
            let change = Change { review: db.latest_review(field)?, is_disproof: true, ..Change::default() };
            undoably(db, loaded, change, || assurance::end(&proofs, proof, ProofState::Withdrawn, why))?;
        }
    }
    let Some(goal) = loaded.gate.goal() else { return Ok(()) };
    let how = db.provenance(field)?;
    let Some(shown) = shown(db, loaded.ids(), goal, how)?.filter(|shown| falls_short(shown, goal)) else {
        return Ok(());
    };
    let is_kept = how.proven as f64 * goal.tolerance() >= WORTH_PROVING;
    let (cells, fate) = (words::count(how.proven, "cell"), if is_kept { "now unproven" } else { "reopened" });
    let why = format!(
        "Rows were deleted or changed, and those left are proven only {}. {cells} {fate}.",
        shown.proven_words()
    );
    if let Some(certificate) = db.proofs_in(field, ProofState::Certified)?.pop() {
        watch::end(core, db, loaded, certificate, why.clone())?;
    }
    for proof in db.standing_proofs(field)? {
        if is_kept {
            set_aside(&proofs, db, proof, &why)?;
        } else {
            assurance::end(&proofs, proof, ProofState::Withdrawn, why.clone())?;
        }
    }
    db.relabel_cells(field, How::Proven, How::Unproven)?;
    db.relabel_cells(field, How::ProvenBulk, How::Bulk)
}

/// Ends a proof, and leaves its answers written.
pub fn set_aside(proofs: &ColumnProofs, db: &Db, proof: Proof, why: &str) -> Result<()> {
    db.drop_frozen(proof.id)?;
    db.drop_model(proof.id)?;
    proofs.save(&Proof { state: ProofState::Withdrawn, is_set_kept: false, why: Some(why.into()), ..proof }, None)
}
