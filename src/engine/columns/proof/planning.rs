//! Deciding when to attempt a proof. It runs with the fill, whenever a column has changed.

use super::attempts::{Attempt, Planner};
use super::{ColumnProofs, advance, claim, forecast};
use crate::domain::assurance::{Plan, Proof, ProofKind, ProofState};
use crate::domain::columns::provenance::How;
use crate::domain::error::Result;
use crate::domain::ids::FieldId;
use crate::domain::log::Topic;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::handle::Core;
use crate::judge::builtin::Model;
use crate::store::{Db, Progress};

/// All that a plan depends on.
fn circumstances(loaded: &LoadedColumn, progress: &Progress) -> String {
    let (counts, is_stopped) = (loaded.column.counts, loaded.column.problem.is_some());
    let judge = loaded.answering.as_ref().map(|answering| answering.identity()).unwrap_or_default();
    format!("{} {counts:?} {is_stopped} {:?} {judge}", progress.training_version, loaded.gate)
}

pub fn is_due(loaded: &LoadedColumn, progress: &Progress) -> bool {
    progress.planned_for != Some(circumstances(loaded, progress))
}

fn plan(db: &Db, loaded: &LoadedColumn) -> Result<(Plan, Option<Attempt>)> {
    let is_checking = !db.proofs_in(loaded.field.id, ProofState::Checking)?.is_empty();
    match loaded.gate.goal().filter(|_| !is_checking) {
        Some(goal) => Planner::new(db, loaded, goal)?.plan(),
        None => Ok((Plan::default(), None)),
    }
}

/// Reads the spot checks, plans afresh, and begins an attempt if it is time. In a column that learns, that takes
/// `scorer`, the model that has just scored all waiting cells.
pub fn update_plan(core: &Core, field: FieldId, scorer: Option<&Model>) -> Result<()> {
    let load = |db: &Db| LoadedColumn::load(core, db, field).map(|loaded| loaded.filter(|it| it.answering.is_ok()));
    core.write_lazily(Topic::Data, |db| load(db)?.map_or(Ok(()), |loaded| advance(core, db, &loaded)))?;
    // Planning reads every waiting cell, so it holds up no writer unless there is something to freeze.
    let made = core.read(|db| {
        let Some(loaded) = load(db)? else { return Ok(None) };
        let (planned, attempt) = plan(db, &loaded)?;
        let outlook = forecast::outlook(db, &loaded, planned)?;
        Ok(Some((planned, attempt.is_some(), outlook, circumstances(&loaded, &db.progress(field)?))))
    })?;
    let Some((planned, is_time, outlook, made_for)) = made else { return Ok(()) };
    core.write_lazily(Topic::Data, |db| {
        db.set_plan(field, planned, &made_for)?;
        db.set_outlook(field, &outlook)?;
        let is_on = db.settings()?.ai_columns;
        let Some(loaded) = load(db)?.filter(|_| is_on && is_time) else { return Ok(()) };
        plan(db, &loaded)?.1.map_or(Ok(()), |attempt| begin(core, db, &loaded, attempt, scorer))
    })
}

fn begin(core: &Core, db: &Db, loaded: &LoadedColumn, attempt: Attempt, scorer: Option<&Model>) -> Result<()> {
    let (Attempt { proof, rows }, field, counts) = (attempt, loaded.field.id, loaded.column.counts);
    let has_model = proof.kind == ProofKind::Set && counts.review > 0;
    if has_model && loaded.learns() && scorer.is_none() {
        return db.advance_training_version(field);
    }
    let proofs = ColumnProofs::new(core, db, loaded);
    if proof.audit.is_some() {
        for finished in db.proofs_in(field, ProofState::Finished)? {
            claim::set_aside(&proofs, db, finished, "A new proof has taken its answers up.")?;
            db.relabel_cells(field, How::Finished, How::Unproven)?;
        }
    }
    if proof.audit.is_some() || proof.kind == ProofKind::Batch {
        db.drop_unchecked_later(field)?;
    }
    let proof = Proof {
        judge: loaded.answering.clone()?.identity(),
        model: loaded.last_model(db.progress(field)?).filter(|_| has_model).unwrap_or_default(),
        last_row: Some(db.last_row(loaded.table.id)?).filter(|_| counts.pending + counts.error > 0),
        began_at: core.now(),
        ..proof
    };
    let id = proofs.begin(proof, rows)?;
    scorer.filter(|_| has_model).map_or(Ok(()), |model| db.save_model(id, model.labels(), || model.stored_parts()))
}
