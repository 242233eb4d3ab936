//! Carries a column's proofs forward: planning one, reading its spot checks, and watching what it writes later.

mod attempts;
mod claim;
mod finish;
mod forecast;
mod frozen_set;
mod planning;
mod restore;
mod verdicts;
mod watch;

pub use finish::{FinishReview, FinishStep};
pub use forecast::ListGoals;
pub use planning::{is_due, update_plan};
pub use restore::{Change, UndoColumn, undo_with_review, undoably};
pub use verdicts::{record, record_overwrite, retract};
pub use watch::{certificate, covers, write_certified};

use self::frozen_set::ColumnProofs;
use super::loaded::LoadedColumn;
use crate::domain::assurance::{Goal, Proof, ProofKind, ProofState};
use crate::domain::columns::standing::{Facts, Gate, Standing};
use crate::domain::config::manifest::Manifest;
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, TableId};
use crate::domain::tables::table::AiColumn;
use crate::engine::assurance;
use crate::engine::handle::Core;
use crate::store::Db;

/// Acts on the verdicts so far. While the column is switched off or has no judge, they wait.
pub fn advance(core: &Core, db: &Db, loaded: &LoadedColumn) -> Result<()> {
    let Ok(answering) = &loaded.answering else { return Ok(()) };
    if !db.settings()?.ai_columns {
        return Ok(());
    }
    if let Some(proof) = db.proofs_in(loaded.field.id, ProofState::Certified)?.pop() {
        match loaded.gate.goal().filter(|_| proof.judge == answering.identity()) {
            Some(goal) => watch::evaluate(core, db, loaded, goal, proof)?,
            None => watch::end(core, db, loaded, proof, "The judge has changed, so new rows need a new proof.".into())?,
        }
    }
    let proofs = ColumnProofs::new(core, db, loaded);
    match (db.proofs_in(loaded.field.id, ProofState::Checking)?.pop(), loaded.gate.goal()) {
        (Some(proof), _) if proof.kind == ProofKind::Finish => assurance::evaluate(&proofs, proof)?,
        (Some(proof), Some(goal)) => evaluate(core, db, loaded, goal, proof)?,
        (Some(proof), None) => assurance::end(&proofs, proof, ProofState::Withdrawn, "The judge has changed.".into())?,
        (None, _) => {}
    }
    claim::reconsider(core, db, loaded)
}

fn evaluate(core: &Core, db: &Db, loaded: &LoadedColumn, goal: &Goal, mut proof: Proof) -> Result<()> {
    if let Some(audit) = &mut proof.audit {
        audit.allowed = claim::allowance(db, loaded.ids(), goal, audit.covered)?;
        proof.trial.max_error = (audit.allowed.max(0) as f64 / proof.trial.size as f64).min(1.0);
        proof.goal = Some(goal.clone());
    }
    let id = proof.id;
    assurance::evaluate(&ColumnProofs::new(core, db, loaded), proof)?;
    // A model whose later answers have failed their checks writes no more of them.
    let failed = db.proof(id)?.filter(|it| it.kind == ProofKind::Batch && it.state == ProofState::Failed);
    match failed.and_then(|it| it.why).zip(db.proofs_in(loaded.field.id, ProofState::Certified)?.pop()) {
        Some((why, certificate)) => watch::end(core, db, loaded, certificate, why),
        None => Ok(()),
    }
}

pub fn standing(db: &Db, ids: (TableId, FieldId), column: &AiColumn, manifest: &Manifest) -> Result<Standing> {
    let (field, gate) = (ids.1, Gate::of(column, manifest));
    let (progress, proof, how) = (db.progress(field)?, db.current_proof(field)?, db.provenance(field)?);
    let is_checking = proof.as_ref().is_some_and(|proof| proof.state == ProofState::Checking);
    Ok(Standing::of(Facts {
        unfrozen: if is_checking { db.free_count(field)? } else { 0 },
        shown: gate.goal().map(|goal| claim::shown(db, ids, goal, how)).transpose()?.flatten(),
        gate,
        counts: column.counts,
        how,
        plan: progress.plan,
        outlook: progress.outlook,
        proof,
        spent: progress.spent,
    }))
}

/// Ends every proof of a column that has changed. `because` completes "The proof was withdrawn: …".
pub fn withdraw(core: &Core, db: &Db, loaded: &LoadedColumn, because: &str) -> Result<()> {
    assurance::withdraw(&ColumnProofs::new(core, db, loaded), because)?;
    db.set_plan(loaded.field.id, Default::default(), "")?;
    db.set_outlook(loaded.field.id, &Default::default())
}
