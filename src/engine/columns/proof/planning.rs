//! Deciding when to attempt a proof. It runs with the fill, whenever a column has changed.

use super::{ColumnProofs, advance};
use crate::domain::answer::question::UNSURE;
use crate::domain::assurance::{Calibration, Plan, Proof, ProofState, Trial};
use crate::domain::error::Result;
use crate::domain::ids::FieldId;
use crate::domain::log::Topic;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::handle::Core;
use crate::judge::builtin::Model;
use crate::store::{Db, Progress};

/// A judge's confidence is not believed before this many reviews, at first and after each setback.
const FIRST_REVIEWS: u64 = 30;
/// An attempt waits for the fill, unless this many cells wait already.
const PLENTY: u64 = 30_000;

/// All that a plan depends on.
fn circumstances(loaded: &LoadedColumn, progress: &Progress) -> String {
    let (counts, is_stopped) = (loaded.column.counts, loaded.column.problem.is_some());
    let judge = loaded.answering.as_ref().map(|answering| answering.identity()).unwrap_or_default();
    format!("{} {counts:?} {is_stopped} {:?} {judge}", progress.training_version, loaded.gate)
}

pub fn is_due(loaded: &LoadedColumn, progress: &Progress) -> bool {
    progress.planned_for != Some(circumstances(loaded, progress))
}

/// The label that is never written.
fn unsure(loaded: &LoadedColumn) -> Option<&'static str> {
    loaded.question().is_unsure(UNSURE).then_some(UNSURE)
}

fn plan(db: &Db, loaded: &LoadedColumn) -> Result<Plan> {
    let (field, counts, last) = (loaded.field.id, loaded.column.counts, db.current_proof(loaded.field.id)?);
    let is_checking = last.as_ref().is_some_and(|proof| proof.state == ProofState::Checking);
    let Some(max_error) = loaded.gate.max_error().filter(|_| !is_checking) else { return Ok(Plan::default()) };
    let failed = last.filter(|proof| proof.state == ProofState::Failed);
    let surprise = failed.map_or(0.0, |proof| proof.trial.likely_error(proof.sample) - proof.trial.expected_error);
    let floor = (surprise / 2.0).clamp(0.0, max_error / 4.0);
    let calibration = Calibration::fit(&db.judged_confidences(field, Calibration::REVIEWS)?, floor);
    let (answers, stake) = (db.writable_confidences(field, unsure(loaded))?, db.progress(field)?.spent.next_stake());
    let examples = loaded.learns().then_some(counts.manual);
    let plan = Plan::of(&answers, counts.review, &calibration, examples, (max_error, stake));
    let is_filled = counts.pending == 0 || loaded.column.problem.is_some() || counts.review >= PLENTY;
    let is_ready = is_filled && db.reviews_since_setback(field, FIRST_REVIEWS)? == FIRST_REVIEWS;
    Ok(Plan { freeze: plan.freeze.filter(|_| is_ready), ..plan })
}

/// Reads the spot checks, plans afresh, and begins an attempt if it is time. In a column that learns, that takes
/// `scorer`, the model that has just scored all waiting cells.
pub fn update_plan(core: &Core, field: FieldId, scorer: Option<&Model>) -> Result<()> {
    let load = |db: &Db| LoadedColumn::load(core, db, field).map(|loaded| loaded.filter(|it| it.answering.is_ok()));
    core.write_lazily(Topic::Data, |db| load(db)?.map_or(Ok(()), |loaded| advance(core, db, &loaded)))?;
    // Planning reads every waiting cell, so it holds up no writer unless there is something to freeze.
    let made = core.read(|db| {
        let Some(loaded) = load(db)? else { return Ok(None) };
        Ok(Some((plan(db, &loaded)?, circumstances(&loaded, &db.progress(field)?))))
    })?;
    let Some((planned, made_for)) = made else { return Ok(()) };
    core.write_lazily(Topic::Data, |db| {
        db.set_plan(field, planned, &made_for)?;
        let (loaded, progress, is_on) = (load(db)?, db.progress(field)?, db.settings()?.ai_columns);
        let Some(loaded) = loaded.filter(|_| is_on && planned.freeze.is_some()) else { return Ok(()) };
        if loaded.learns() && scorer.is_none() {
            return db.advance_training_version(field);
        }
        let Some(((threshold, expected_error), max_error)) = plan(db, &loaded)?.freeze.zip(loaded.gate.max_error())
        else {
            return Ok(());
        };
        let rows = db.writable_rows(field, unsure(&loaded), threshold)?;
        let trial = Trial { size: rows.len() as u64, max_error, expected_error, stake: progress.spent.next_stake() };
        let names = (loaded.answering.clone()?.identity(), loaded.last_model(progress).unwrap_or_default());
        let proof =
            ColumnProofs::new(core, db, &loaded).begin(Proof::new(trial, threshold, names, core.now()), rows)?;
        scorer.map_or(Ok(()), |model| db.save_model(proof, model.labels(), &model.to_bytes()))
    })
}
