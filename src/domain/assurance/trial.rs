//! A sequential test on spot checks that are drawn from a fixed set without replacement.
//!
//! It bets against the claim that the set has just too many errors. Before each check that claim gives the chance
//! that the check is an error, and the bet pays at those odds, so if the claim or worse is true the winnings do
//! not grow on average. By Ville's inequality they then reach `1 / stake` with a chance of `stake` at most,
//! whenever one looks and however the bets are sized from earlier checks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Sample;

/// The expected error counts for this many checks when a bet is sized.
const PRIOR_CHECKS: f64 = 400.0;
/// A bet is on an error rate within these multiples of the claim's. One error costs a factor of 10 at most.
const BETS: (f64, f64) = (0.1, 0.75);

/// The terms of one attempt at a proof, which are fixed when its set is frozen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Trial {
    /// The answers in the frozen set.
    pub size: u64,
    /// The bound on the set's share of wrong answers.
    pub max_error: f64,
    /// What the judge expected of the set.
    pub expected_error: f64,
    /// The most that the chance can be of certifying the set if its error is past the bound.
    pub stake: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    Within,
    Open {
        checks_left: u64,
    },
    /// Going on would cost far more than learning more and starting afresh.
    Hopeless,
}

impl Trial {
    /// Reads verdicts (`true` for right) in the order of the draw, up to the one that settles the matter.
    /// `next_stake` is what a fresh attempt would have.
    pub(crate) fn read(&self, verdicts: impl IntoIterator<Item = bool>, next_stake: f64) -> (Sample, Finding) {
        let too_many = (self.max_error * self.size as f64 + 1e-9).floor() + 1.0;
        let (mut sample, mut owed) = (Sample::default(), -self.stake.ln());
        for is_right in verdicts {
            let claimed = (too_many - sample.errors as f64) / (self.size - sample.checks) as f64;
            let bet = (self.likely_error(sample) / claimed).clamp(BETS.0, BETS.1);
            owed -= if is_right { ((1.0 - bet * claimed) / (1.0 - claimed)).ln() } else { bet.ln() };
            sample = sample.with(is_right);
            if sample.errors as f64 >= too_many {
                return (sample, Finding::Hopeless);
            }
            if owed <= 0.0 || ((sample.errors + self.size - sample.checks) as f64) < too_many {
                return (sample, Finding::Within);
            }
        }
        let (left, half) = (self.size - sample.checks, self.max_error / 2.0);
        let claimed = (too_many - sample.errors as f64) / left as f64;
        let checks_left = checks_for(owed, self.likely_error(sample), claimed, left);
        let afresh = checks_for(-next_stake.ln(), half, self.max_error, left);
        // An attempt that is going as planned is never given up, however long the plan.
        let is_worse = self.likely_error(sample) > self.expected_error.max(half) * 1.2;
        let is_hopeless = is_worse && (checks_left > 2.0 * afresh || checks_left > 0.9 * left as f64);
        (sample, if is_hopeless { Finding::Hopeless } else { Finding::Open { checks_left: checks_left.ceil() as u64 } })
    }

    /// About how many checks it will take.
    pub(crate) fn expected_checks(&self) -> u64 {
        checks_for(-self.stake.ln(), self.expected_error, self.max_error, self.size).ceil() as u64
    }

    pub(crate) fn likely_error(&self, sample: Sample) -> f64 {
        let weight = PRIOR_CHECKS * crate::domain::assurance::DEFAULT_MAX_ERROR / self.max_error;
        (sample.errors as f64 + weight * self.expected_error) / (sample.checks as f64 + weight)
    }
}

/// About how many of `size` answers have to be checked to win `owed` (a logarithm) if their error is `error`.
pub(super) fn checks_for(owed: f64, error: f64, bound: f64, size: u64) -> f64 {
    let bound = bound.min(0.999);
    let bet = (error / bound).clamp(BETS.0, BETS.1);
    let gain = error * bet.ln() + (1.0 - error) * ((1.0 - bet * bound) / (1.0 - bound)).ln();
    // Each check tells more as the set runs out.
    1.0 / (gain.max(0.0) / owed + 1.0 / size as f64)
}
