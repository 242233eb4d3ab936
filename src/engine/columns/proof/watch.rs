//! New rows under a certificate: writing their answers, checking some, and withdrawing when too many are wrong.

use super::announce;
use crate::domain::answer::{AnswerStatus, Prediction};
use crate::domain::assurance::{Proof, ProofState, Sample, Watch};
use crate::domain::columns::cell::Cell;
use crate::domain::error::Result;
use crate::domain::text::words::{self, fine_percent};
use crate::engine::columns::job::Job;
use crate::engine::handle::Core;
use crate::store::{Db, Part};

/// Follow-ups are drawn among this many of the rows after the last good check.
const FOLLOW_UP_REACH: usize = 2_000;

/// The certificate that lets `model` write new answers, if there is one.
pub fn certificate(db: &Db, job: &Job, model: &str) -> Result<Option<Proof>> {
    let proof = db.proofs_in(job.field.id, ProofState::Certified)?.pop();
    Ok(proof.filter(|proof| proof.model == model && job.gate.max_error().is_some()))
}

/// Counts a new answer of the certified model, and tells whether it meets the threshold.
pub fn covers(job: &Job, proof: &mut Proof, prediction: &Prediction) -> bool {
    let is_sure = prediction.status(job.question(), Some(proof.threshold)) == AnswerStatus::Auto;
    proof.watch.note(is_sure);
    is_sure
}

/// Writes an answer that the certificate [`covers`], or by chance makes it a spot check. The caller saves `proof`.
pub fn write_certified(core: &Core, db: &Db, job: &Job, proof: &mut Proof, cell: Cell) -> Result<()> {
    let (row, now, is_drawn) = (cell.row_id, cell.updated_at, core.random.lock().f64() < proof.watch.share());
    if is_drawn { db.save_cell(job.field.id, &cell, None) } else { job.write(db, cell, now) }?;
    db.freeze(job.field.id, proof.id, Part::Later, proof.watch.answered, row)?;
    proof.watch.drawn += u64::from(is_drawn);
    if is_drawn { db.draw(job.ids(), proof.id, Part::Later, proof.watch.answered) } else { Ok(()) }
}

pub fn evaluate(core: &Core, db: &Db, job: &Job, mut proof: Proof) -> Result<()> {
    let verdicts = db.verdicts(job.field.id, proof.id, Part::Later)?;
    let given = || verdicts.iter().filter_map(|(number, _, verdict)| Some((*number, (*verdict)?)));
    let sample = given().fold(Sample::default(), |sample, (_, is_right)| sample.with(is_right));
    let new_errors = sample.errors.saturating_sub(std::mem::replace(&mut proof.watch.sample, sample).errors);
    let bound = job.gate.max_error().unwrap_or(proof.trial.max_error);
    let drift = Watch::read(given(), bound);
    if drift.is_alarm {
        let reopened = db.release(job.ids(), proof.id, (Part::Later, drift.last_good + 1), core.now())?;
        let (since, bound, cells) = (drift.since.words(), fine_percent(bound), words::count(reopened, "cell"));
        let why =
            format!("Back to review: checks on new rows found {since}, past the {bound} bound. {cells} reopened.");
        return end(core, db, job, proof, why);
    }
    if new_errors > 0 {
        let suspects = db.unchecked_after(proof.id, drift.last_good, FOLLOW_UP_REACH)?;
        let drawn = core.random.lock().choose_multiple(suspects, new_errors as usize * Watch::FOLLOW_UPS);
        proof.watch.drawn += drawn.len() as u64;
        drawn.into_iter().try_for_each(|number| db.draw(job.ids(), proof.id, Part::Later, number))?;
    }
    db.save_proof(&proof)
}

/// The certificate answers no more rows. What it has proven stays written.
pub fn end(core: &Core, db: &Db, job: &Job, proof: Proof, why: String) -> Result<()> {
    db.drop_checks(job.field.id, proof.id)?;
    db.drop_model(proof.id)?;
    db.advance_training_version(job.field.id)?;
    db.set_plan(job.field.id, Default::default(), "")?;
    let (state, ended_at) = (ProofState::Withdrawn, Some(core.now()));
    announce(core, db, job, &Proof { state, ended_at, is_set_kept: true, why: Some(why.clone()), ..proof }, &why)
}
