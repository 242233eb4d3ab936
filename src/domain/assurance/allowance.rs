//! How to spend an error budget: which proposals pass the gate, and how many of those are checked. A bad choice here
//! costs reviews, and never the promise.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::alarm::USUAL;
use super::budget::Budget;

const RATES: [f64; 10] = [0.6, 0.45, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02];
/// The budget is spent as fast as it grows when it has room for this many more errors found, and slower below that.
const RESERVE: f64 = 3.0;
/// While a lower rate of checks is still out of reach, this share of the budget's growth is spent at most.
const WHILE_SAVING: f64 = 0.6;
/// A budget of this many errors is large enough for any rate that is worth saving for.
const AMPLE: f64 = 500.0;
/// No proposal passes with a higher chance of being changed.
const RISKIEST: f64 = 0.65;
const KEPT: usize = 256;

/// The gate's latest estimates, each as a byte on the scale of log-odds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecentRisks(VecDeque<u8>);

fn to_byte(risk: f64) -> u8 {
    ((risk / (1.0 - risk)).ln() * 20.0 + 220.0).round() as u8
}

fn to_risk(byte: u8) -> f64 {
    1.0 / (1.0 + ((220.0 - f64::from(byte)) / 20.0).exp())
}

impl RecentRisks {
    pub fn push(&mut self, risk: f64) {
        self.0.drain(..(self.0.len() + 1).saturating_sub(KEPT));
        self.0.push_back(to_byte(risk));
    }

    /// The thresholds that are worth a thought, the strictest first.
    pub fn cuts(&self, max_error: f64) -> Vec<Cut> {
        let mut counts = [0.0; 256];
        self.0.iter().for_each(|byte| counts[usize::from(*byte)] += 1.0 / self.0.len() as f64);
        let (mut cuts, mut cut) = (Vec::new(), Cut::default());
        for (byte, share) in (0..=u8::MAX).zip(counts).filter(|(_, share)| *share > 0.0) {
            let risk = to_risk(byte);
            cut = Cut { threshold: Threshold(byte), share: cut.share + share, errors: cut.errors + share * risk };
            if risk > RISKIEST || cut.errors > cut.share * max_error * USUAL {
                break;
            }
            cuts.push(cut);
        }
        cuts
    }
}

/// The highest estimate that passes the gate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Threshold(u8);

impl Threshold {
    pub fn passes(self, risk: f64) -> bool {
        to_byte(risk) <= self.0
    }
}

/// A threshold, with the shares of all proposals that would pass it, and that would pass it and be wrong.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cut {
    pub threshold: Threshold,
    share: f64,
    errors: f64,
}

/// The gate's threshold, and the chance of a check for what passes it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    pub threshold: Threshold,
    pub rate: f64,
}

impl Allowance {
    /// The one that saves the most reviews. `None` if the budget, which is `allowed` errors, has no room for any.
    pub fn best(cuts: &[Cut], budget: Budget, (allowed, risk): (f64, f64), max_error: f64, floor: f64) -> Option<Self> {
        let (mut best, mut most_saved) = (None, 0.0);
        for rate in RATES.into_iter().filter(|rate| *rate > floor).chain([floor]) {
            let budget = budget.after_draw(rate);
            let bound = budget.bound(risk);
            if bound >= allowed {
                continue;
            }
            let cost = budget.with_errors(1.0, rate).bound(risk) - bound;
            let most = if rate > floor && allowed < AMPLE { WHILE_SAVING } else { f64::MAX };
            let growth = max_error * ((allowed - bound) / (RESERVE * cost)).sqrt().min(most);
            let Some(cut) = cuts.iter().take_while(|cut| cut.errors * rate * cost <= growth).last() else { continue };
            if cut.share * (1.0 - rate) > most_saved {
                (best, most_saved) = (Some(Self { threshold: cut.threshold, rate }), cut.share * (1.0 - rate));
            }
        }
        best
    }
}
