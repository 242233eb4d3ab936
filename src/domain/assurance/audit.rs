//! The test for accuracy and for recall: spot checks go on until the errors that can be left fit within the goal.
//!
//! Every check puts its own cell right, so the test need not fail. Doubtful answers get more weight in the draw, which
//! makes it cheaper if the judge knows where its errors are, and no less valid if it does not.

use serde::{Deserialize, Serialize};

use super::Sample;
use super::audit_plan::{Course, Risks};
use super::evidence::Evidence;
use super::trial::Finding;

/// The terms of one audit. All but `allowed` are fixed when its set is frozen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    /// How many errors may be left in the set. It follows the goal, which is sound since every number is tested at once.
    pub allowed: i64,
    /// The cells that the goal will cover once the set is written.
    pub covered: u64,
    pub bet: f64,
    /// Answers whose chance of error is up to this one have the weight 1.
    pub pivot: f64,
    /// The sum of the set's weights.
    pub weight: f64,
    /// What the judge expected of the set.
    pub risks: Risks,
}

/// An answer's weight in the draw.
pub fn weight_of(risk: f64, pivot: f64) -> f64 {
    (risk / pivot).sqrt().max(1.0)
}

/// Puts items in the order in which they are drawn, each next one in proportion to its weight.
pub fn draw_order<T>(items: Vec<(T, f64)>, random: &mut fastrand::Rng) -> Vec<(T, f64)> {
    let mut timed: Vec<_> = items.into_iter().map(|item| (-(1.0 - random.f64()).ln() / item.1, item)).collect();
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    timed.into_iter().map(|(_, item)| item).collect()
}

impl Audit {
    /// Most of the capital is on the planned bet, and some on each side of it.
    fn bets(&self) -> [(f64, f64); 3] {
        [(self.bet, 0.7), (self.bet / 2.0, 0.15), ((1.0 + self.bet) / 2.0, 0.15)]
    }

    /// How many of the unchecked answers may be wrong. `None` if the checks that nobody looked at are too many already.
    fn room(&self, evidence: Evidence) -> Option<u64> {
        u64::try_from(self.allowed - evidence.unseen_errors() as i64).ok()
    }

    /// The winnings that are still needed, as a logarithm.
    fn owed(&self, evidence: Evidence, room: u64, stake: f64) -> f64 {
        -stake.ln() - evidence.against(room + 1, &self.bets())
    }

    pub(crate) fn is_passed(&self, evidence: Evidence, stake: f64) -> bool {
        self.room(evidence).is_some_and(|room| evidence.unchecked() <= room || self.owed(evidence, room, stake) <= 0.0)
    }

    /// An audit that `may_fail` gives up on a set that is far worse than expected, which is cheaper to learn from.
    pub(crate) fn read(&self, evidence: Evidence, stake: f64, may_fail: bool) -> (Sample, Finding) {
        let sample = evidence.checks.iter().fold(Sample::default(), |sample, check| sample.with(check.is_right));
        let Some(room) = self.room(evidence) else { return (sample, Finding::Hopeless) };
        if self.is_passed(evidence, stake) {
            return (sample, Finding::Within);
        }
        let (unchecked, owed) = (evidence.unchecked(), self.owed(evidence, room, stake));
        let planned = Course::new(&self.risks, self.pivot, self.bet, room);
        let now = planned.time_of(sample.checks as f64);
        let (found, expected) = (sample.errors as f64, planned.errors_found(now));
        let course = Course::new(&self.risks.scaled((found + 3.0) / (expected + 3.0)), self.pivot, self.bet, room);
        let end = course.time_to_win(course.winnings(now) + owed, now);
        let checks_left = ((course.checks(end) - sample.checks as f64).ceil() as u64).clamp(1, unchecked - room);
        let is_hopeless = may_fail && found > 2.0 * expected + 4.0 && checks_left * 2 > unchecked;
        (sample, if is_hopeless { Finding::Hopeless } else { Finding::Open { checks_left } })
    }
}
