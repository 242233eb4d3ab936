//! What an audit would cost, and when to begin it. A bad guess here costs reviews, and never the promise.
//!
//! The draw is seen as a race in which an answer of weight `w` has been checked by the time `t` with the chance
//! `1 - exp(-w t)`. The expected checks, errors and winnings are then sums over the answers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::audit::weight_of;

/// Chances of error are told apart in this many steps for each factor of e.
const STEPS: f64 = 3.0;
const BETS: [f64; 6] = [0.2, 0.35, 0.5, 0.7, 0.87, 0.97];
const PIVOTS: [f64; 10] = [1.0, 0.3, 0.1, 0.05, 0.025, 0.012, 0.006, 0.003, 0.001, 0.0003];
/// By this time all but one answer in a million has been drawn.
const END: f64 = 14.0;
/// What an audit loses, as a logarithm, by keeping some capital on other bets.
const HEDGE: f64 = 0.15;
/// As a judge learns, its errors fall with this power of its examples.
const LEARNING: f64 = 0.5;

/// A set's chances of error, each with the number of answers that have about that chance. The highest is first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Risks(Vec<(f64, f64)>);

impl Risks {
    pub fn of(risks: impl IntoIterator<Item = f64>) -> Self {
        let mut steps: BTreeMap<i64, (f64, f64)> = BTreeMap::new();
        for risk in risks {
            let step = steps.entry((-risk.max(1e-6).ln() * STEPS) as i64).or_default();
            *step = (step.0 + risk, step.1 + 1.0);
        }
        Self(steps.into_values().map(|(sum, count)| (sum / count, count)).collect())
    }

    pub fn size(&self) -> f64 {
        self.0.iter().map(|(_, count)| count).sum()
    }

    pub fn expected_errors(&self) -> f64 {
        self.0.iter().map(|(risk, count)| risk * count).sum()
    }

    /// With the odds of each error multiplied by `factor`.
    pub fn scaled(&self, factor: f64) -> Self {
        Self(self.0.iter().map(|(risk, count)| (risk * factor / (1.0 - risk + risk * factor), *count)).collect())
    }

    fn without_riskiest(&self, mut taken: f64) -> Self {
        let mut rest = self.0.clone();
        for (_, count) in &mut rest {
            let part = taken.min(*count);
            (*count, taken) = (*count - part, taken - part);
        }
        rest.retain(|(_, count)| *count > 0.0);
        Self(rest)
    }
}

/// The expected course of an audit with given terms.
pub struct Course {
    steps: Vec<Step>,
    bet: f64,
    allowed: f64,
}

struct Step {
    count: f64,
    errors: f64,
    weight: f64,
    /// What finding one of its errors costs, beyond what ruling it out gains.
    penalty: f64,
}

/// The time from `start` on at which `has_come` begins to hold.
fn time_when(start: f64, has_come: impl Fn(f64) -> bool) -> f64 {
    let (mut low, mut high) = (start.max(1e-7), END);
    for _ in 0..16 {
        let middle = (low * high).sqrt();
        if has_come(middle) { high = middle } else { low = middle }
    }
    high
}

impl Course {
    pub fn new(risks: &Risks, pivot: f64, bet: f64, allowed: u64) -> Self {
        let step = |&(risk, count): &(f64, f64)| {
            let weight = weight_of(risk, pivot);
            Step { count, errors: risk * count, weight, penalty: -(1.0 - bet / weight).ln() - bet / weight }
        };
        Self { steps: risks.0.iter().map(step).collect(), bet, allowed: allowed as f64 }
    }

    pub fn checks(&self, time: f64) -> f64 {
        self.steps.iter().map(|step| step.count * (1.0 - (-step.weight * time).exp())).sum()
    }

    pub fn errors_found(&self, time: f64) -> f64 {
        self.steps.iter().map(|step| step.errors * (1.0 - (-step.weight * time).exp())).sum()
    }

    /// The logarithm of the winnings against one error too many.
    pub fn winnings(&self, time: f64) -> f64 {
        let mut winnings = self.bet * time * (self.allowed + 1.0);
        for step in &self.steps {
            let left = (-step.weight * time).exp();
            winnings -= step.errors * (self.bet * time * left + (1.0 - left) * step.penalty);
        }
        winnings
    }

    pub fn time_of(&self, checks: f64) -> f64 {
        time_when(0.0, |time| self.checks(time) >= checks)
    }

    pub fn time_to_win(&self, winnings: f64, start: f64) -> f64 {
        time_when(start, |time| self.winnings(time) >= winnings)
    }
}

/// The terms that are expected to take the fewest checks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Terms {
    pub pivot: f64,
    pub bet: f64,
    pub checks: f64,
}

impl Terms {
    pub fn cheapest(risks: &Risks, allowed: u64, stake: f64) -> Self {
        let mut best = Self { pivot: PIVOTS[0], bet: BETS[2], checks: f64::INFINITY };
        for (pivot, bet) in PIVOTS.into_iter().flat_map(|pivot| BETS.map(|bet| (pivot, bet))) {
            let course = Course::new(risks, pivot, bet, allowed);
            let checks = course.checks(course.time_to_win(HEDGE - stake.ln(), 0.0));
            if checks < best.checks {
                best = Self { pivot, bet, checks };
            }
        }
        Self { checks: best.checks.min((risks.size() - allowed as f64).max(0.0)), ..best }
    }
}

/// The way through a set with the fewest reviews: some of its doubtful answers first, and then an audit of the rest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AuditPlan {
    pub reviews: u64,
    pub checks: u64,
    /// The terms of an audit that began now.
    pub now: Terms,
}

impl AuditPlan {
    /// Up to `reviewable` of the answers can be reviewed first. `examples` is `None` for a judge that does not learn.
    pub fn of(risks: &Risks, reviewable: u64, examples: Option<u64>, stake: f64, allowed: u64) -> Self {
        let now = Terms::cheapest(risks, allowed, stake);
        let mut best = (0, now.checks);
        let mut reviews = (now.checks / 40.0).max(5.0) as u64;
        while reviews <= reviewable && (reviews as f64) < best.0 as f64 + best.1 {
            let rest = risks.without_riskiest(reviews as f64);
            let growth = examples.map_or(1.0, |known| (known + reviews + 10) as f64 / (known + 10) as f64);
            let checks = Terms::cheapest(&rest.scaled(growth.powf(-LEARNING)), allowed, stake).checks;
            if reviews as f64 + checks < best.0 as f64 + best.1 {
                best = (reviews, checks);
            }
            reviews += reviews * 3 / 5;
        }
        Self { reviews: best.0, checks: best.1.ceil() as u64, now }
    }

    /// Whether more reviews first would save next to nothing.
    pub fn is_time(&self) -> bool {
        self.now.checks <= (self.reviews + self.checks) as f64 * 1.005 + 1.0
    }
}
