//! Carries a column's proofs forward: planning one, reading its spot checks, and watching what it writes later.

mod attempt;
mod planning;
mod verdicts;
mod watch;

pub use attempt::withdraw;
pub use planning::{is_due, update_plan};
pub use verdicts::{altered, record, retract};
pub use watch::{certificate, covers, write_certified};

use super::job::{ACTOR, Job};
use crate::domain::assurance::{Proof, ProofState};
use crate::domain::columns::standing::{Gate, Standing};
use crate::domain::config::judge::JudgeConfig;
use crate::domain::error::Result;
use crate::domain::ids::FieldId;
use crate::domain::tables::table::AiColumn;
use crate::engine::handle::Core;
use crate::store::Db;

/// Acts on the verdicts so far. While the column is switched off or has no judge, they wait.
pub fn advance(core: &Core, db: &Db, job: &Job) -> Result<()> {
    let manifest = core.manifest();
    let Some(judge) = manifest.judge.as_ref() else { return Ok(()) };
    if !db.settings()?.ai_columns {
        return Ok(());
    }
    if let Some(proof) = db.proofs_in(job.field.id, ProofState::Certified)?.pop() {
        match job.gate.max_error().is_some() && proof.judge == judge.model() {
            true => watch::evaluate(core, db, job, proof)?,
            false => watch::end(core, db, job, proof, "The judge has changed, so new rows need a new proof.".into())?,
        }
    }
    match db.proofs_in(job.field.id, ProofState::Checking)?.pop() {
        Some(proof) if job.gate.max_error().is_some() => attempt::evaluate(core, db, job, proof),
        Some(proof) => attempt::end(core, db, job, proof, ProofState::Withdrawn, "The judge has changed.".into()),
        None => Ok(()),
    }
}

pub fn standing(db: &Db, field: FieldId, column: &AiColumn, judge: Option<&JudgeConfig>) -> Result<Standing> {
    let (progress, proof) = (db.progress(field)?, db.current_proof(field)?);
    let is_checking = proof.as_ref().is_some_and(|proof| proof.state == ProofState::Checking);
    let others = if is_checking { db.free_count(field)? } else { 0 };
    Ok(Standing::of(Gate::of(column, judge), column.counts, progress.plan, (proof, others), progress.spent))
}

/// Saves a proof whose state has changed, and says so in the activity feed.
fn announce(core: &Core, db: &Db, job: &Job, proof: &Proof, what: &str) -> Result<()> {
    db.save_proof(proof)?;
    db.add_activity(core.now(), ACTOR, "columns.proof", &format!("{} of {}: {what}", job.field.name, job.table.name))
}
