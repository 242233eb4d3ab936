//! Runs an attempt at a proof, from its first spot check to its end. It knows nothing of what the answers are.
//!
//! The statistics are in `domain/assurance/`. Whatever is to be proven implements [`Assured`], as an AI column does.

#[cfg(test)]
mod tests;

use crate::domain::assurance::{Check, Finding, Proof, ProofKind, ProofState, Spent, Watch};
use crate::domain::error::Result;
use crate::domain::ids::ProofId;
use crate::domain::text::words::{self, fine_percent};
use crate::domain::time::Timestamp;

/// The least and the most spot checks on offer beyond those that have been read. Several people can then work at once.
const OPEN_CHECKS: (u64, u64) = (20, 200);

/// Something whose answers can be frozen in a random order, checked, and then let through. Its methods all run in the
/// caller's transaction.
pub trait Assured {
    /// Makes the set's answer with this number a spot check.
    fn draw(&self, proof: ProofId, number: u64) -> Result<()>;

    /// Lets the set's unchecked answers take effect, and returns how many there were.
    fn write(&self, proof: &Proof) -> Result<u64>;

    /// Makes every answer that the proof stands for wait for a person again. The set stays frozen if the proof is
    /// `Checking`, and is otherwise forgotten.
    fn reopen(&self, proof: &Proof) -> Result<()>;

    /// For each spot check in the order of the draw, its verdict. `None` while it waits.
    fn verdicts(&self, proof: ProofId) -> Result<Vec<Option<Check>>>;

    fn proofs_in(&self, state: ProofState) -> Result<Vec<Proof>>;

    /// `news` is a line for the activity feed.
    fn save(&self, proof: &Proof, news: Option<&str>) -> Result<()>;

    fn spent(&self) -> Result<Spent>;

    fn set_spent(&self, spent: Spent) -> Result<()>;

    fn now(&self) -> Timestamp;
}

fn set_staked(assured: &impl Assured, proof: &mut Proof, is_staked: bool) -> Result<()> {
    if std::mem::replace(&mut proof.is_staked, is_staked) == is_staked {
        return Ok(());
    }
    let (spent, stake) = (assured.spent()?, proof.trial.stake);
    assured.set_spent(if is_staked { spent.and(stake) } else { spent.less(stake) })
}

/// The first verdict that anyone has given spends the stake.
fn read_verdicts(assured: &impl Assured, proof: &mut Proof) -> Result<Vec<Option<Check>>> {
    let verdicts = assured.verdicts(proof.id)?;
    let is_staked = proof.is_staked || (proof.kind != ProofKind::Finish && verdicts.iter().any(Option::is_some));
    set_staked(assured, proof, is_staked)?;
    Ok(verdicts)
}

/// The spot checks up to the first that still waits, so that passing over a hard one gains nothing.
pub fn unbroken(verdicts: &[Option<Check>]) -> Vec<Check> {
    verdicts.iter().map_while(|verdict| *verdict).collect()
}

fn why_failed(proof: &Proof, verdicts: &[Option<Check>]) -> String {
    let aim = proof.goal.as_ref().map_or_else(|| fine_percent(proof.trial.max_error), |goal| goal.name());
    let lead = if proof.kind == ProofKind::Batch { "Back to review: checks on unproven cells" } else { "Spot checks" };
    let unseen = match unbroken(verdicts).iter().filter(|check| check.is_unseen_error()).count() {
        0 => String::new(),
        count => format!(" Of those, {count} were accepted unseen, altered or deleted."),
    };
    format!("{lead} found {}, too many to prove {aim}.{unseen}", proof.sample_words())
}

/// Reads the spot checks, and certifies the set, gives it up, or draws more.
pub fn evaluate(assured: &impl Assured, mut proof: Proof) -> Result<()> {
    loop {
        let verdicts = read_verdicts(assured, &mut proof)?;
        let next_stake = assured.spent()?.next_stake();
        let finding;
        (proof.sample, finding) = proof.read(&unbroken(&verdicts), next_stake);
        proof.checks_left = match finding {
            Finding::Open { checks_left } => checks_left,
            Finding::Within => return certify(assured, proof),
            Finding::Hopeless => {
                let why = why_failed(&proof, &verdicts);
                return end(assured, proof, ProofState::Failed, why);
            }
        };
        let open = (proof.checks_left * 3 / 5).clamp(OPEN_CHECKS.0, OPEN_CHECKS.1);
        let new = verdicts.len() as u64..(proof.sample.checks + open).min(proof.trial.size);
        if new.is_empty() {
            return assured.save(&proof, None);
        }
        // Some of them may have been decided already, so the verdicts are read again.
        for number in new {
            assured.draw(proof.id, number)?;
        }
    }
}

fn certify(assured: &impl Assured, mut proof: Proof) -> Result<()> {
    if proof.audit.is_none() {
        set_staked(assured, &mut proof, false)?;
    }
    let mut certificate = assured.proofs_in(ProofState::Certified)?.pop();
    // A proof with no model to answer later rows is the certificate only for want of another.
    if let Some(batch) = certificate.take_if(|it| it.model.is_empty()) {
        assured.save(&Proof { state: ProofState::Proven, ..batch }, None)?;
    }
    let state = if certificate.is_none() { ProofState::Certified } else { ProofState::Proven };
    let proof = Proof { state, checks_left: 0, ended_at: Some(assured.now()), ..proof };
    let (answers, aim) = (words::count(assured.write(&proof)?, "answer"), proof.aim().proven_words());
    let verb = if proof.kind == ProofKind::Batch { "proved" } else { "wrote" };
    let news = format!("{verb} {answers} {aim}, after {}", proof.sample_words());
    assured.save(&proof, Some(&news))
}

/// Gives up an attempt or a certificate, and reopens its answers.
pub fn end(assured: &impl Assured, mut proof: Proof, state: ProofState, why: String) -> Result<()> {
    if proof.state == ProofState::Checking {
        read_verdicts(assured, &mut proof)?;
    }
    let ended_at = Some(assured.now());
    let proof = Proof { state, checks_left: 0, ended_at, is_set_kept: false, why: Some(why.clone()), ..proof };
    assured.reopen(&proof)?;
    assured.save(&proof, Some(&why))
}

/// Ends every proof, after a change to what was proven. `because` completes "The proof was withdrawn: …".
pub fn withdraw(assured: &impl Assured, because: &str) -> Result<()> {
    use ProofState::{Certified, Checking, Finished, Proven, Withdrawn};
    for state in [Withdrawn, Finished, Proven, Checking, Certified] {
        for proof in assured.proofs_in(state)?.into_iter().filter(|proof| state != Withdrawn || proof.is_set_kept) {
            end(assured, proof, ProofState::Withdrawn, format!("The proof was withdrawn: {because}."))?;
        }
    }
    Ok(())
}

/// A spot check that a written set rests on has been taken back, so the set waits again, and the checks go on.
pub fn resume(assured: &impl Assured, mut proof: Proof) -> Result<()> {
    let why = "The proof was withdrawn: one of its spot checks was taken back.";
    if !proof.is_written() {
        return end(assured, proof, ProofState::Withdrawn, why.into());
    }
    for other in assured.proofs_in(ProofState::Checking)? {
        end(assured, other, ProofState::Withdrawn, "An earlier proof was reopened.".into())?;
    }
    // Later attempts may have used the stake that this one gave back.
    if !proof.is_staked && !assured.spent()?.affords(proof.trial.stake) {
        return end(assured, proof, ProofState::Withdrawn, why.into());
    }
    set_staked(assured, &mut proof, true)?;
    let proof = Proof { state: ProofState::Checking, watch: Watch::default(), ended_at: None, ..proof };
    assured.reopen(&proof)?;
    assured.save(&proof, Some("reopened the proof, since one of its spot checks was taken back"))
}
