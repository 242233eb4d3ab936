//! Carries a column's proofs forward: planning one, reading its spot checks, and watching what it writes later.

mod frozen_set;
mod planning;
mod verdicts;
mod watch;

pub use planning::{is_due, update_plan};
pub use verdicts::{record, record_overwrite, retract};
pub use watch::{certificate, covers, write_certified};

use self::frozen_set::ColumnProofs;
use super::loaded::LoadedColumn;
use crate::domain::assurance::ProofState;
use crate::domain::columns::standing::{Gate, Standing};
use crate::domain::config::manifest::Manifest;
use crate::domain::error::Result;
use crate::domain::ids::FieldId;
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
        match loaded.gate.max_error().is_some() && proof.judge == answering.identity() {
            true => watch::evaluate(core, db, loaded, proof)?,
            false => {
                watch::end(core, db, loaded, proof, "The judge has changed, so new rows need a new proof.".into())?
            }
        }
    }
    let proofs = ColumnProofs::new(core, db, loaded);
    match db.proofs_in(loaded.field.id, ProofState::Checking)?.pop() {
        Some(proof) if loaded.gate.max_error().is_some() => assurance::evaluate(&proofs, proof),
        Some(proof) => assurance::end(&proofs, proof, ProofState::Withdrawn, "The judge has changed.".into()),
        None => Ok(()),
    }
}

pub fn standing(db: &Db, field: FieldId, column: &AiColumn, manifest: &Manifest) -> Result<Standing> {
    let (progress, proof) = (db.progress(field)?, db.current_proof(field)?);
    let is_checking = proof.as_ref().is_some_and(|proof| proof.state == ProofState::Checking);
    let unfrozen = if is_checking { db.free_count(field)? } else { 0 };
    Ok(Standing::of(Gate::of(column, manifest), column.counts, progress.plan, (proof, unfrozen), progress.spent))
}

/// Ends every proof of a column that has changed. `because` completes "The proof was withdrawn: …".
pub fn withdraw(core: &Core, db: &Db, loaded: &LoadedColumn, because: &str) -> Result<()> {
    assurance::withdraw(&ColumnProofs::new(core, db, loaded), because)
}
