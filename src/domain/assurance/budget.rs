//! A bound on the errors that went through unchecked, from the errors that spot checks found. It holds at every moment.
//!
//! Let each proposal be checked with a chance `p` that was chosen before its draw. For a `λ` with `(1 - p) e^λ < 1`, let
//! `c = -ln((1 - (1 - p) e^λ) / p)`. Then `exp(λ × errors not checked - Σ c over errors found)` is a martingale, whichever
//! proposals are wrong. So is a weighted mean of several, and by Ville's inequality it ever reaches `1 / risk` with a chance of
//! `risk` at most. A large `λ` is best while few errors have been found, and a small one after many.

use serde::{Deserialize, Serialize};

/// Stored budgets have a sum for each of these, so neither they nor their weights can change.
const LAMBDAS: [f64; 14] = [0.004, 0.0065, 0.01, 0.016, 0.025, 0.04, 0.06, 0.09, 0.14, 0.2, 0.32, 0.52, 0.8, 1.3];
/// Their shares of the risk. Those in the middle serve the usual rates of checks.
const WEIGHTS: [f64; 14] = [0.025, 0.025, 0.025, 0.05, 0.11, 0.11, 0.16, 0.16, 0.08, 0.08, 0.06, 0.055, 0.03, 0.03];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    /// For each `λ`, the sum of `c` over the errors found.
    found: [f64; LAMBDAS.len()],
    /// The highest chance of going unchecked that any draw has had. It rules the larger `λ` out for good.
    loosest: f64,
}

impl Budget {
    /// With a draw at `rate`.
    pub fn after_draw(self, rate: f64) -> Self {
        Self { loosest: self.loosest.max(1.0 - rate), ..self }
    }

    pub fn has_drawn(&self) -> bool {
        self.loosest > 0.0
    }

    /// With one more error found by a check at `rate`, or with `errors` at -1 one fewer.
    pub fn with_errors(mut self, errors: f64, rate: f64) -> Self {
        for (i, lambda) in LAMBDAS[..self.usable()].iter().enumerate() {
            self.found[i] -= errors * ((1.0 - (1.0 - rate) * lambda.exp()) / rate).ln();
        }
        self
    }

    fn usable(&self) -> usize {
        let limit = -self.loosest.ln();
        LAMBDAS.partition_point(|lambda| *lambda < limit * 0.999)
    }

    /// Each `λ`, with the logarithm of its share of `risk` times the martingale if `unchecked` errors went through.
    fn terms(&self, unchecked: f64, risk: f64) -> impl Iterator<Item = (f64, f64)> {
        let usable = LAMBDAS[..self.usable()].iter().zip(WEIGHTS).zip(self.found);
        usable.map(move |((lambda, weight), found)| (*lambda, (risk * weight).ln() + lambda * unchecked - found))
    }

    /// Whether no more than `most` errors can have gone through.
    pub fn is_within(&self, most: u64, risk: f64) -> bool {
        self.terms(most as f64 + 1.0, risk).map(|(_, term)| term.exp()).sum::<f64>() >= 1.0
    }

    /// Fewer errors than this have gone through. Newton's method comes down to it, so every step is a bound too.
    pub fn bound(&self, risk: f64) -> f64 {
        let mut bound = self.terms(0.0, risk).map(|(lambda, term)| -term / lambda).fold(f64::MAX, f64::min);
        for _ in 0..3 {
            let terms = self.terms(bound, risk).map(|(lambda, term)| (lambda, term.exp()));
            let (sum, slope) = terms.fold((0.0, 0.0), |(sum, slope), (lambda, it)| (sum + it, slope + lambda * it));
            if sum > 1.0 {
                bound -= f64::ln(sum) * sum / slope;
            }
        }
        bound
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weights_share_no_more_than_the_whole_risk() {
        assert!(WEIGHTS.iter().sum::<f64>() <= 1.0 + 1e-12);
    }

    #[test]
    fn a_wrong_proposal_leaves_each_term_as_it_was_on_average() {
        for rate in [0.01, 0.1, 0.45, 0.9] {
            let before = Budget::default().after_draw(rate);
            let (found, missed) = (before.with_errors(1.0, rate), before);
            let terms =
                |budget: Budget, unchecked| budget.terms(unchecked, 1.0).map(|it| it.1.exp()).collect::<Vec<_>>();
            for ((start, found), missed) in terms(before, 0.0).iter().zip(terms(found, 0.0)).zip(terms(missed, 1.0)) {
                assert!((rate * found + (1.0 - rate) * missed - start).abs() < 1e-12, "{rate}");
            }
        }
    }
}
