//! The checks on rows that a certificate answers after its proof.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Sample;

/// The share of new answers that is checked: usually, while most new rows are unlike the proven ones, and while
/// many checks wait.
const SHARES: (f64, f64, f64) = (0.05, 0.25, 0.005);
const MANY_WAITING: u64 = 100;
/// The alarm's level. Four errors in a row reach it.
const ALARM: f64 = 5.0;

/// The running counts of the rows that a certified judge answers later, and of their spot checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Watch {
    /// New rows that met the threshold. Each has its number in this count.
    pub answered: u64,
    /// The share of the last 50 or so new rows that did not.
    pub unfamiliar: f64,
    /// How many of the new rows were made spot checks.
    pub drawn: u64,
    /// Those that have a verdict.
    pub sample: Sample,
}

/// What the checks say, read in the order in which their rows were answered.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Drift {
    /// The number of the last row whose check left no suspicion, and the checks since.
    pub last_good: u64,
    pub since: Sample,
    pub is_alarm: bool,
}

impl Watch {
    /// Each error has this many more of the rows since the last good check looked at.
    pub(crate) const FOLLOW_UPS: usize = 2;

    pub(crate) fn note(&mut self, meets_threshold: bool) {
        self.answered += u64::from(meets_threshold);
        self.unfamiliar += (f64::from(!meets_threshold) - self.unfamiliar) / 50.0;
    }

    pub(crate) fn waiting(&self) -> u64 {
        self.drawn.saturating_sub(self.sample.checks)
    }

    pub(crate) fn share(&self) -> f64 {
        match self.waiting() {
            MANY_WAITING.. => SHARES.2,
            _ if self.unfamiliar > 0.6 => SHARES.1,
            _ => SHARES.0,
        }
    }

    /// Page's cumulative sum of the evidence for twice the bound against half of it. It drifts down while the error
    /// is within the bound, and up once it is a tenth past it.
    pub(crate) fn read(verdicts: impl IntoIterator<Item = (u64, bool)>, max_error: f64) -> Drift {
        let (good, bad) = (max_error / 2.0, (max_error * 2.0).min(0.9));
        let (mut drift, mut sum) = (Drift::default(), 0.0);
        for (number, is_right) in verdicts {
            sum += if is_right { (1.0 - bad) / (1.0 - good) } else { bad / good }.ln();
            drift.since = drift.since.with(is_right);
            if sum >= ALARM {
                return Drift { is_alarm: true, ..drift };
            } else if sum <= 0.0 {
                (drift, sum) = (Drift { last_good: number, ..Drift::default() }, 0.0);
            }
        }
        drift
    }
}
