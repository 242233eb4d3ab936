//! Bounds on the errors that are left in a set, from spot checks. They hold wherever the checks stop.
//!
//! Each answer has a weight of at least 1, and the next check is drawn in proportion to it. If `R` errors and the
//! weight `W` are still undrawn, the next check's error divided by its weight has the mean `R / W`, wherever the errors
//! lie. A bet on that is fair if a supposed number of errors is the true one, so by Ville's inequality the winnings
//! reach `1 / risk` with a chance of `risk` at most. A number of errors at which they do is ruled out.

/// The bets for an upper bound that nobody has planned for, each with its share of the capital.
const UPPER_BETS: [(f64, f64); 4] = [(0.15, 0.25), (0.35, 0.25), (0.6, 0.25), (0.9, 0.25)];
/// A negative bet wins on errors.
const LOWER_BETS: [(f64, f64); 4] = [(-0.25, 0.25), (-0.6, 0.25), (-1.5, 0.25), (-4.0, 0.25)];

/// A spot check that has a verdict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Check {
    pub is_right: bool,
    /// A person decided the cell by itself, so an error that the check found has been put right.
    pub is_seen: bool,
    pub weight: f64,
}

impl Check {
    /// It counts as an error, and the error stays in the column.
    pub fn is_unseen_error(&self) -> bool {
        !self.is_right && !self.is_seen
    }
}

/// A set's first spot checks, in the order of the draw and with no gap.
#[derive(Clone, Copy, Debug)]
pub struct Evidence<'a> {
    pub size: u64,
    /// The sum of the weights of the whole set.
    pub weight: f64,
    pub checks: &'a [Check],
}

impl Evidence<'_> {
    pub fn unchecked(&self) -> u64 {
        self.size - self.checks.len() as u64
    }

    pub fn unseen_errors(&self) -> u64 {
        self.checks.iter().filter(|check| check.is_unseen_error()).count() as u64
    }

    /// The logarithm of the winnings against the claim that `errors` of the unchecked answers are wrong.
    pub fn against(&self, errors: u64, bets: &[(f64, f64)]) -> f64 {
        let found = self.checks.iter().filter(|check| !check.is_right).count();
        let winnings = |bet: f64| {
            let (mut left, mut weight, mut sum) = (errors as f64 + found as f64, self.weight, 0.0);
            for check in self.checks {
                let error = f64::from(!check.is_right);
                sum += ((1.0 - bet * error / check.weight) / (1.0 - bet * (left / weight).min(1.0))).ln();
                (left, weight) = (left - error, weight - check.weight);
            }
            sum
        };
        let logs: Vec<f64> = bets.iter().map(|(bet, share)| winnings(*bet) + share.ln()).collect();
        let most = logs.iter().copied().fold(f64::MIN, f64::max);
        most + logs.iter().map(|log| (log - most).exp()).sum::<f64>().ln()
    }

    /// The most errors that can be left, except with the chance `risk`.
    pub fn most_errors(&self, risk: f64) -> u64 {
        let is_ruled_out = |errors: u64| self.against(errors + 1, &UPPER_BETS) >= -risk.ln();
        first_where(self.unchecked(), is_ruled_out) + self.unseen_errors()
    }

    /// The fewest errors that can be left, except with the chance `risk`.
    pub fn fewest_errors(&self, risk: f64) -> u64 {
        let seen = |check: &Check| Check { is_right: check.is_right || !check.is_seen, ..*check };
        let checks: Vec<Check> = self.checks.iter().map(seen).collect();
        let evidence = Evidence { checks: &checks, ..*self };
        first_where(self.unchecked(), |errors| evidence.against(errors, &LOWER_BETS) < -risk.ln())
    }
}

/// The first number from 0 for which `holds` does, as it does for all later ones. It is `last` at most.
fn first_where(last: u64, holds: impl Fn(u64) -> bool) -> u64 {
    let (mut low, mut high) = (0, last);
    while low < high {
        let middle = low + (high - low) / 2;
        if holds(middle) { high = middle } else { low = middle + 1 }
    }
    low
}
