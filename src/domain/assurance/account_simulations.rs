//! Seeded simulations of the promises in `docs/auto-approval.md`. The gate is blind in all of them: it takes every
//! proposal for safe, so the budget and the alarm are on their own.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::{Account, Limits, Route, Routing};
use crate::domain::ids::ItemId;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    /// A steady error that is just enough to use the budget up.
    Steady,
    Drift,
    BadOnceTrusted,
    /// It withdraws each wrong proposal that is queued.
    Withdraws,
    /// It is right whenever the rate of checks is high, and pads its count with right proposals until there is room.
    Pads,
    LateReviewers,
    /// A third of the queue is never answered.
    AbsentReviewers,
    /// The bound changes twice.
    Periods,
}

#[derive(Clone)]
struct Desk {
    limits: Limits,
    account: Account,
    random: fastrand::Rng,
    /// Each with the step at which it ends, and its verdict. `None` if nobody decides it.
    queue: VecDeque<(i64, ItemId, Routing, Option<bool>)>,
    step: i64,
    unreviewed_errors: u64,
}

impl Desk {
    fn new(max_error: f64, seed: u64) -> Self {
        let (limits, mut account) = (Limits { max_error, min_checks: 0.1, waiting_checks: 5 }, Account::default());
        account.align(max_error, None);
        let random = fastrand::Rng::with_seed(seed);
        Self { limits, account, random, queue: VecDeque::new(), step: 0, unreviewed_errors: 0 }
    }

    fn propose(&mut self, is_wrong: bool, is_decided: bool, delay: i64) {
        self.step += 1;
        let routing = self.account.admit(self.limits, Some(0.001), self.random.f64());
        match routing.route {
            Route::Through { .. } => self.unreviewed_errors += u64::from(is_wrong),
            _ => self.queue.push_back((self.step + delay, ItemId(self.step), routing, is_decided.then_some(!is_wrong))),
        }
        while let Some((_, id, mut routing, verdict)) = self.queue.pop_front_if(|(due, ..)| *due <= self.step) {
            if verdict.is_some() {
                self.account.count(&routing);
            }
            self.account.settle(id, &mut routing, verdict == Some(true));
        }
    }
}

/// Whether the bound was ever broken, and how many proposals went through. An admin ends each pause at once.
fn run(trouble: Trouble, seed: u64) -> (bool, u64) {
    const STEPS: i64 = 1_500;
    let (mut desk, mut is_broken, mut through) = (Desk::new(0.1, seed), false, 0);
    for step in 0..STEPS {
        let rate = desk.account.rate(desk.limits).unwrap_or(1.0);
        let error = match trouble {
            Trouble::Drift => 0.5 * step as f64 / STEPS as f64,
            Trouble::BadOnceTrusted => f64::from(step > STEPS / 2),
            Trouble::Pads => f64::from(rate <= 0.3),
            _ => 0.25,
        };
        let is_wrong = desk.random.f64() < error;
        let is_decided = match trouble {
            Trouble::Withdraws => !is_wrong,
            Trouble::AbsentReviewers => desk.random.u8(..3) > 0,
            _ => true,
        };
        if trouble == Trouble::Periods && step % (STEPS / 3) == 0 {
            through += desk.account.period.through;
            (desk.limits.max_error, desk.unreviewed_errors) = (desk.limits.max_error + 0.01, 0);
            desk.account.align(desk.limits.max_error, None);
        }
        desk.propose(is_wrong, is_decided, if trouble == Trouble::LateReviewers { 40 } else { 0 });
        desk.account.resume(ItemId(step));
        is_broken |= desk.unreviewed_errors > desk.account.allowed();
    }
    desk.account.restate();
    (is_broken || desk.unreviewed_errors > desk.account.period.wrong_at_most, through + desk.account.period.through)
}

#[test]
fn the_bound_is_broken_in_at_most_5_percent_of_runs_whatever_proposers_and_reviewers_do() {
    use Trouble::*;
    const RUNS: u64 = 250;
    for trouble in [Steady, Drift, BadOnceTrusted, Withdraws, Pads, LateReviewers, AbsentReviewers, Periods] {
        let runs: Vec<(bool, u64)> = (0..RUNS).into_par_iter().map(|seed| run(trouble, seed)).collect();
        let broken = runs.iter().filter(|(is_broken, _)| *is_broken).count() as u64;
        let through = runs.iter().map(|(_, through)| through).sum::<u64>() / RUNS;
        println!("{trouble:?}: broken in {broken} of {RUNS} runs, with {through} proposals through on average");
        assert!(broken * 20 <= RUNS, "{trouble:?}: {broken}");
        assert!(through > 20, "{trouble:?} tests nothing");
    }
}

#[test]
fn after_50_000_good_proposals_one_that_turns_all_wrong_gets_no_more_than_100_through() {
    const RUNS: usize = 1_000;
    let mut trusted = Desk::new(0.05, 1);
    (0..50_000).for_each(|_| trusted.propose(false, true, 0));
    assert!(trusted.account.period.through > 44_000);
    for (reviewers, is_decided, delay) in [("prompt", true, 0), ("late", true, 200), ("absent", false, 300)] {
        let run = |seed| {
            let mut desk = Desk { random: fastrand::Rng::with_seed(seed as u64), ..trusted.clone() };
            while !desk.account.is_paused() {
                desk.propose(true, is_decided, delay);
            }
            desk.unreviewed_errors
        };
        let mut through: Vec<u64> = (0..RUNS).into_par_iter().map(run).collect();
        through.sort_unstable();
        let (median, most) = (through[RUNS / 2], through[RUNS * 95 / 100]);
        println!("{reviewers} reviewers: {median} through at the median, and {most} or fewer in 95% of runs");
        assert!(most <= 100, "{reviewers}: {most}");
    }
}

#[test]
fn a_pause_ends_when_people_find_the_proposer_good_again() {
    let mut desk = Desk::new(0.05, 2);
    (0..2_000).for_each(|_| desk.propose(false, true, 0));
    (0..300).for_each(|_| desk.propose(true, true, 0));
    (0..15).for_each(|_| desk.propose(false, true, 0));
    assert!(desk.account.is_paused());
    (0..10).for_each(|_| desk.propose(false, true, 0));
    assert!(!desk.account.is_paused());
}

#[test]
fn a_new_version_is_checked_more_often_for_a_while() {
    let mut desk = Desk::new(0.05, 3);
    desk.account.note_version("1");
    (0..3_000).for_each(|_| desk.propose(false, true, 0));
    assert_eq!(desk.account.rate(desk.limits), Some(0.1));
    desk.account.note_version("2");
    assert_eq!(desk.account.rate(desk.limits), Some(0.5));
    (0..100).for_each(|_| desk.propose(false, true, 0));
    assert_eq!(desk.account.rate(desk.limits), Some(0.1));
}
