//! A proof runs on anything that implements the trait. Here that is a list of proposals in memory.

use std::cell::{Cell, RefCell};

use super::*;
use crate::domain::assurance::Trial;

#[derive(Default)]
struct Proposals {
    is_right: Vec<bool>,
    drawn: Cell<usize>,
    is_applied: Cell<bool>,
    proof: RefCell<Option<Proof>>,
    spent: Cell<Spent>,
}

impl Assured for Proposals {
    fn draw(&self, _proof: ProofId, number: u64) -> Result<()> {
        self.drawn.set(number as usize + 1);
        Ok(())
    }

    fn write(&self, _proof: &Proof) -> Result<u64> {
        self.is_applied.set(true);
        Ok((self.is_right.len() - self.drawn.get()) as u64)
    }

    fn reopen(&self, _proof: &Proof) -> Result<()> {
        self.is_applied.set(false);
        Ok(())
    }

    fn verdicts(&self, _proof: ProofId) -> Result<Vec<Option<Check>>> {
        let check = |&is_right: &bool| Some(Check { is_right, is_seen: true, weight: 1.0 });
        Ok(self.is_right[..self.drawn.get()].iter().map(check).collect())
    }

    fn proofs_in(&self, state: ProofState) -> Result<Vec<Proof>> {
        Ok(self.proof.borrow().iter().filter(|proof| proof.state == state).cloned().collect())
    }

    fn save(&self, proof: &Proof, _news: Option<&str>) -> Result<()> {
        self.proof.replace(Some(proof.clone()));
        Ok(())
    }

    fn spent(&self) -> Result<Spent> {
        Ok(self.spent.get())
    }

    fn set_spent(&self, spent: Spent) -> Result<()> {
        self.spent.set(spent);
        Ok(())
    }

    fn now(&self) -> Timestamp {
        Timestamp(0)
    }
}

/// Checks 1,000 proposals, of which every `nth` is wrong, against a bound of 5%.
fn checked(nth: usize) -> Proposals {
    let proposals = Proposals { is_right: (1..=1_000).map(|i| i % nth != 0).collect(), ..Proposals::default() };
    let trial = Trial { size: 1_000, max_error: 0.05, expected_error: 0.01, stake: Spent::default().next_stake() };
    evaluate(&proposals, Proof::new(trial, 0.9, ("judge".into(), "model".into()), Timestamp(0))).unwrap();
    proposals
}

#[test]
fn a_good_set_takes_effect_and_gets_its_stake_back() {
    let proposals = checked(100);
    assert!(proposals.is_applied.get());
    assert_eq!(proposals.spent.get(), Spent::default());
}

#[test]
fn a_bad_set_takes_no_effect_and_spends_its_stake() {
    let proposals = checked(5);
    assert!(!proposals.is_applied.get());
    assert_eq!(proposals.spent.get().attempts, 1);
}

#[test]
fn withdrawing_a_certificate_reopens_its_set() {
    let proposals = checked(100);
    withdraw(&proposals, "the proposer changed").unwrap();
    assert!(!proposals.is_applied.get());
}
