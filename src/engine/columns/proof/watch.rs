//! New rows under a certificate: writing their answers, checking some, and withdrawing when too many are wrong.

use super::ColumnProofs;
use crate::domain::answer::{AnswerStatus, Prediction};
use crate::domain::assurance::{Proof, ProofState, Sample, Watch};
use crate::domain::columns::cell::Cell;
use crate::domain::error::Result;
use crate::domain::text::words::{self, fine_percent};
use crate::engine::assurance::Assured;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::handle::Core;
use crate::store::{Db, Part};

/// Follow-ups are drawn among this many of the rows after the last good check.
const FOLLOW_UP_REACH: usize = 2_000;

/// The certificate that lets `model` write new answers, if there is one.
pub fn certificate(db: &Db, loaded: &LoadedColumn, model: &str) -> Result<Option<Proof>> {
    let proof = db.proofs_in(loaded.field.id, ProofState::Certified)?.pop();
    Ok(proof.filter(|proof| proof.model == model && loaded.gate.max_error().is_some()))
}

/// Counts a new answer of the certified model, and tells whether it meets the threshold.
pub fn covers(loaded: &LoadedColumn, proof: &mut Proof, prediction: &Prediction) -> bool {
    let is_sure = prediction.status(loaded.question(), Some(proof.threshold)) == AnswerStatus::Auto;
    proof.watch.note(is_sure);
    is_sure
}

/// Writes an answer that the certificate [`covers`], or by chance makes it a spot check. The caller saves `proof`.
pub fn write_certified(core: &Core, db: &Db, loaded: &LoadedColumn, proof: &mut Proof, cell: Cell) -> Result<()> {
    let (row, now, is_drawn) = (cell.row_id, cell.updated_at, core.random.lock().f64() < proof.watch.share());
    if is_drawn { db.save_cell(loaded.field.id, &cell, None) } else { loaded.write_value(db, cell, now) }?;
    db.freeze(loaded.field.id, proof.id, Part::Later, proof.watch.answered, row)?;
    proof.watch.drawn += u64::from(is_drawn);
    if is_drawn { db.draw(loaded.ids(), proof.id, Part::Later, proof.watch.answered) } else { Ok(()) }
}

pub fn evaluate(core: &Core, db: &Db, loaded: &LoadedColumn, mut proof: Proof) -> Result<()> {
    let verdicts = db.verdicts(loaded.field.id, proof.id, Part::Later)?;
    let given = || verdicts.iter().filter_map(|(number, _, verdict)| Some((*number, (*verdict)?)));
    let sample = given().fold(Sample::default(), |sample, (_, is_right)| sample.with(is_right));
    let new_errors = sample.errors.saturating_sub(std::mem::replace(&mut proof.watch.sample, sample).errors);
    let bound = loaded.gate.max_error().unwrap_or(proof.trial.max_error);
    let drift = Watch::read(given(), bound);
    if drift.is_alarm {
        let reopened = db.release(loaded.ids(), proof.id, (Part::Later, drift.last_good + 1), core.now())?;
        let (since, bound, cells) = (drift.since.words(), fine_percent(bound), words::count(reopened, "cell"));
        let why =
            format!("Back to review: checks on new rows found {since}, past the {bound} bound. {cells} reopened.");
        return end(core, db, loaded, proof, why);
    }
    if new_errors > 0 {
        let suspects = db.unchecked_after(proof.id, drift.last_good, FOLLOW_UP_REACH)?;
        let drawn = core.random.lock().choose_multiple(suspects, new_errors as usize * Watch::FOLLOW_UPS);
        proof.watch.drawn += drawn.len() as u64;
        drawn.into_iter().try_for_each(|number| db.draw(loaded.ids(), proof.id, Part::Later, number))?;
    }
    db.save_proof(&proof)
}

/// The certificate answers no more rows. What it has proven stays written.
pub fn end(core: &Core, db: &Db, loaded: &LoadedColumn, proof: Proof, why: String) -> Result<()> {
    db.drop_checks(loaded.field.id, proof.id)?;
    db.drop_model(proof.id)?;
    db.advance_training_version(loaded.field.id)?;
    db.set_plan(loaded.field.id, Default::default(), "")?;
    let (state, ended_at) = (ProofState::Withdrawn, Some(core.now()));
    let proof = Proof { state, ended_at, is_set_kept: true, why: Some(why.clone()), ..proof };
    ColumnProofs::new(core, db, loaded).save(&proof, Some(&why))
}
