//! New rows under a certificate: writing their answers, checking some, and withdrawing when too many are wrong.

use super::ColumnProofs;
use crate::domain::answer::{AnswerStatus, Prediction};
use crate::domain::assurance::{Goal, Proof, ProofState, Sample, Watch};
use crate::domain::columns::cell::Cell;
use crate::domain::columns::provenance::How;
use crate::domain::config::settings::LaterRows;
use crate::domain::error::Result;
use crate::domain::ids::RowId;
use crate::domain::text::words::{self, fine_percent};
use crate::engine::assurance::Assured;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::handle::Core;
use crate::store::{Db, Part};

/// Follow-ups are drawn among this many of the rows after the last good check.
const FOLLOW_UP_REACH: usize = 2_000;
/// New rows among which the goal allows this many errors are about to be checked as a batch, and not as they come.
const LARGE_BATCH: f64 = 50.0;

/// The certificate that lets `model` write new answers, if there is one.
pub fn certificate(db: &Db, loaded: &LoadedColumn, model: &str) -> Result<Option<Proof>> {
    let proof = db.proofs_in(loaded.field.id, ProofState::Certified)?.pop();
    let is_wanted = loaded.gate.goal().is_some() && db.settings()?.later_rows == LaterRows::Write;
    Ok(proof.filter(|proof| proof.model == model && is_wanted))
}

/// Counts a new answer of the certified model, and tells whether it meets the threshold.
pub fn covers(loaded: &LoadedColumn, proof: &mut Proof, row: RowId, prediction: &Prediction) -> bool {
    // The proof says nothing of rows that were in the table, and from which it could not draw.
    if proof.last_row.is_some_and(|last| row <= last) {
        return false;
    }
    let is_sure = match loaded.gate.goal().and_then(Goal::sought) {
        Some(option) => {
            let cell = loaded.suggest(&Cell::default(), prediction, Default::default());
            let sureness = 1.0 - cell.chance_of(option, loaded.question().options().len());
            prediction.label != option && loaded.question().is_sure(&prediction.label, sureness, Some(proof.threshold))
        }
        None => prediction.status(loaded.question(), Some(proof.threshold)) == AnswerStatus::Auto,
    };
    proof.watch.note(is_sure);
    is_sure
}

/// Writes an answer that the certificate [`covers`], or by chance makes it a spot check. The caller saves `proof`.
pub fn write_certified(core: &Core, db: &Db, loaded: &LoadedColumn, proof: &mut Proof, cell: Cell) -> Result<()> {
    let (row, now, mut is_drawn) = (cell.row_id, cell.updated_at, core.random.lock().f64() < proof.watch.share());
    if is_drawn && let Some(goal) = loaded.gate.goal() {
        let coming = (loaded.column.counts.pending + db.provenance(loaded.field.id)?.unproven) as f64;
        // Misses are too rare for a few checks to find.
        is_drawn = goal.sought().is_none() && coming * goal.tolerance() < LARGE_BATCH;
    }
    if is_drawn {
        db.save_cell(loaded.field.id, &cell, None)
    } else {
        loaded.write_value(db, cell, How::Unproven, now)
    }?;
    db.freeze(loaded.field.id, proof.id, (Part::Later, proof.watch.answered), (row, 1.0))?;
    proof.watch.drawn += u64::from(is_drawn);
    if is_drawn { db.draw(loaded.ids(), proof.id, Part::Later, proof.watch.answered) } else { Ok(()) }
}

pub fn evaluate(core: &Core, db: &Db, loaded: &LoadedColumn, goal: &Goal, mut proof: Proof) -> Result<()> {
    let verdicts = db.verdicts(loaded.field.id, proof.id, Part::Later)?;
    let given = || verdicts.iter().filter_map(|drawn| Some((drawn.number, drawn.check?.is_right)));
    let sample = given().fold(Sample::default(), |sample, (_, is_right)| sample.with(is_right));
    let new_errors = sample.errors.saturating_sub(std::mem::replace(&mut proof.watch.sample, sample).errors);
    proof.watch.drawn = verdicts.len() as u64;
    let bound = goal.tolerance();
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
