//! One attempt, from freezing its set to writing it or giving it up.

use super::announce;
use crate::domain::assurance::{Finding, Proof, ProofState, Sample, Trial, Watch};
use crate::domain::error::Result;
use crate::domain::ids::{ProofId, RowId};
use crate::domain::text::words::{self, fine_percent};
use crate::engine::columns::job::{ACTOR, Job};
use crate::engine::handle::Core;
use crate::store::{Db, Part};

/// How many spot checks are on offer beyond those that have been read. Several people can then work at once.
const OPEN_CHECKS: (u64, u64) = (20, 200);

/// Freezes the answers of `rows` in a random order, and draws the first spot checks.
pub fn begin(
    core: &Core,
    db: &Db,
    job: &Job,
    mut rows: Vec<RowId>,
    (trial, threshold): (Trial, f64),
    (judge, model): (String, String),
) -> Result<ProofId> {
    let mut proof = Proof {
        id: ProofId::default(),
        state: ProofState::Checking,
        trial,
        threshold,
        judge,
        model,
        sample: Sample::default(),
        is_staked: false,
        checks_left: 0,
        watch: Watch::default(),
        began_at: core.now(),
        ended_at: None,
        is_set_kept: false,
        why: None,
    };
    db.add_proof(job.field.id, &mut proof)?;
    core.random.lock().shuffle(&mut rows);
    (0..).zip(rows).try_for_each(|(number, row)| db.freeze(job.field.id, proof.id, Part::Set, number, row))?;
    db.hold_set(job.field.id, proof.id)?;
    announce(core, db, job, &proof, &format!("froze {} for spot checks", words::count(trial.size, "answer")))?;
    let id = proof.id;
    evaluate(core, db, job, proof).map(|()| id)
}

fn set_staked(db: &Db, job: &Job, proof: &mut Proof, is_staked: bool) -> Result<()> {
    if std::mem::replace(&mut proof.is_staked, is_staked) == is_staked {
        return Ok(());
    }
    let (spent, stake) = (db.progress(job.field.id)?.spent, proof.trial.stake);
    db.set_spent(job.field.id, if is_staked { spent.and(stake) } else { spent.less(stake) })
}

/// The spot checks' verdicts in the order of the draw. The first that anyone has given spends the stake.
fn verdicts(db: &Db, job: &Job, proof: &mut Proof) -> Result<Vec<Option<bool>>> {
    let verdicts: Vec<_> = db.verdicts(job.field.id, proof.id, Part::Set)?.into_iter().map(|(.., it)| it).collect();
    let is_staked = proof.is_staked || verdicts.iter().any(Option::is_some);
    set_staked(db, job, proof, is_staked).map(|()| verdicts)
}

/// Reads the spot checks up to the first that still waits, so that passing over a hard one gains nothing.
pub fn evaluate(core: &Core, db: &Db, job: &Job, mut proof: Proof) -> Result<()> {
    loop {
        let verdicts = verdicts(db, job, &mut proof)?;
        let next_stake = db.progress(job.field.id)?.spent.next_stake();
        let finding;
        (proof.sample, finding) = proof.trial.read(verdicts.iter().map_while(|verdict| *verdict), next_stake);
        proof.checks_left = match finding {
            Finding::Open { checks_left } => checks_left,
            Finding::Within => return write(core, db, job, proof),
            Finding::Hopeless => {
                let (sample, bound) = (proof.sample.words(), fine_percent(proof.trial.max_error));
                let why = format!("Spot checks found {sample}, too many to prove {bound}.");
                return end(core, db, job, proof, ProofState::Failed, why);
            }
        };
        let open = (proof.checks_left * 3 / 5).clamp(OPEN_CHECKS.0, OPEN_CHECKS.1);
        let new = verdicts.len() as u64..(proof.sample.checks + open).min(proof.trial.size);
        if new.is_empty() {
            return db.save_proof(&proof);
        }
        // Some of them may have been decided already, so the verdicts are read again.
        new.into_iter().try_for_each(|number| db.draw(job.ids(), proof.id, Part::Set, number))?;
    }
}

fn write(core: &Core, db: &Db, job: &Job, mut proof: Proof) -> Result<()> {
    set_staked(db, job, &mut proof, false)?;
    let written = db.write_set(job.ids(), proof.id, ACTOR, core.now())?;
    let is_first = db.proofs_in(job.field.id, ProofState::Certified)?.is_empty();
    if !is_first {
        db.drop_model(proof.id)?;
    }
    let state = if is_first { ProofState::Certified } else { ProofState::Proven };
    let proof = Proof { state, checks_left: 0, ended_at: Some(core.now()), ..proof };
    let (answers, bound) = (words::count(written, "answer"), fine_percent(proof.trial.max_error));
    announce(core, db, job, &proof, &format!("wrote {answers} within {bound} error, after {}", proof.sample.words()))
}

/// Every answer that the proof stands for waits again.
fn release(core: &Core, db: &Db, job: &Job, proof: &Proof) -> Result<()> {
    [Part::Set, Part::Later]
        .into_iter()
        .try_for_each(|part| db.release(job.ids(), proof.id, (part, 0), core.now()).map(drop))
}

/// Gives up an attempt or a certificate, and releases its answers.
pub fn end(core: &Core, db: &Db, job: &Job, mut proof: Proof, state: ProofState, why: String) -> Result<()> {
    if proof.state == ProofState::Checking {
        verdicts(db, job, &mut proof)?;
    }
    release(core, db, job, &proof)?;
    db.drop_frozen(proof.id)?;
    db.drop_model(proof.id)?;
    db.advance_training_version(job.field.id)?;
    let proof = Proof {
        state,
        checks_left: 0,
        ended_at: Some(core.now()),
        is_set_kept: false,
        why: Some(why.clone()),
        ..proof
    };
    announce(core, db, job, &proof, &why)
}

/// Ends every proof of a column that has changed. `because` completes "Withdrawn, because …".
pub fn withdraw(core: &Core, db: &Db, job: &Job, because: &str) -> Result<()> {
    for state in [ProofState::Proven, ProofState::Checking, ProofState::Certified] {
        for proof in db.proofs_in(job.field.id, state)? {
            end(core, db, job, proof, ProofState::Withdrawn, format!("The proof was withdrawn: {because}."))?;
        }
    }
    Ok(())
}

/// A spot check that a written set rests on has been taken back, so the set waits again, and the checks go on.
pub fn reopen(core: &Core, db: &Db, job: &Job, mut proof: Proof) -> Result<()> {
    let why = "The proof was withdrawn: one of its spot checks was taken back.";
    if !proof.is_written() {
        return end(core, db, job, proof, ProofState::Withdrawn, why.into());
    }
    for other in db.proofs_in(job.field.id, ProofState::Checking)? {
        end(core, db, job, other, ProofState::Withdrawn, "An earlier proof was reopened.".into())?;
    }
    // Later attempts may have used the stake that this one gave back.
    if !db.progress(job.field.id)?.spent.affords(proof.trial.stake) {
        return end(core, db, job, proof, ProofState::Withdrawn, why.into());
    }
    release(core, db, job, &proof)?;
    db.drop_later(proof.id)?;
    db.hold_set(job.field.id, proof.id)?;
    set_staked(db, job, &mut proof, true)?;
    let proof = Proof { state: ProofState::Checking, watch: Watch::default(), ended_at: None, ..proof };
    announce(core, db, job, &proof, "reopened the proof, since one of its spot checks was taken back")
}
