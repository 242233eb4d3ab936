//! When to attempt a proof, and on which cells. A bad guess here costs reviews, and never the promise.

use serde::{Deserialize, Serialize};

use super::trial::checks_for;

/// No set is tried whose expected error is over this share of the bound: the proof would hardly end.
const MOST: f64 = 0.7;
/// A set that a learning judge is likely to reach has this share of the bound.
const USUAL: f64 = 0.4;
/// As a judge learns, the errors among its surer answers fall with this power of its examples.
const LEARNING: f64 = 0.5;

/// Turns a confidence into the chance of being wrong, by a logistic curve through recent reviews.
#[derive(Clone, Copy, Debug)]
pub struct Calibration {
    shift: f64,
    slope: f64,
    /// Errors that no confidence foretold, as a failed attempt showed.
    floor: f64,
}

fn doubt(confidence: f64) -> f64 {
    let confidence = confidence.clamp(0.01, 0.9999);
    ((1.0 - confidence) / confidence).ln()
}

impl Calibration {
    /// How many of the latest reviews it goes by.
    pub const REVIEWS: usize = 600;

    /// From each review's confidence, and whether it was accepted. Reviews are mostly of doubtful cells and say
    /// little of the slope, so that is held a little under 1: judges overrate their surest answers.
    pub fn fit(reviews: &[(f64, bool)], floor: f64) -> Self {
        Self { floor, ..Self::fit_near(reviews, 0.85, 60.0) }
    }

    /// For a count of the errors in all answers. Most of those are far surer than the reviewed ones, so the slope matters
    /// more, and the random reviews have more say in it.
    pub fn for_whole_set(reviews: &[(f64, bool)]) -> Self {
        Self::fit_near(reviews, 0.75, 15.0)
    }

    fn fit_near(reviews: &[(f64, bool)], slope: f64, firmness: f64) -> Self {
        const SHIFT_FIRMNESS: f64 = 0.5;
        let mut fit = Self { shift: 0.0, slope, floor: 0.0 };
        for _ in 0..30 {
            let mut gradient = [SHIFT_FIRMNESS * fit.shift, firmness * (fit.slope - slope)];
            let [mut aa, mut ab, mut bb] = [SHIFT_FIRMNESS, 0.0, firmness];
            for (confidence, is_right) in reviews {
                let (x, p) = (doubt(*confidence), fit.error_at(*confidence));
                let (miss, weight) = (p - f64::from(!is_right), p * (1.0 - p));
                gradient = [gradient[0] + miss, gradient[1] + miss * x];
                [aa, ab, bb] = [aa + weight, ab + weight * x, bb + weight * x * x];
            }
            // Newton's step, shortened so that it cannot overshoot far.
            let step = [bb * gradient[0] - ab * gradient[1], aa * gradient[1] - ab * gradient[0]];
            let scale = (aa * bb - ab * ab).max(step[0].abs() + 4.0 * step[1].abs());
            fit.shift -= step[0] / scale;
            fit.slope -= step[1] / scale;
        }
        fit
    }

    pub fn error_at(&self, confidence: f64) -> f64 {
        self.floor + (1.0 - self.floor) / (1.0 + (-self.shift - self.slope * doubt(confidence)).exp())
    }
}

/// The way to finish a column's waiting cells with the fewest reviews.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The cells to freeze now: those from this confidence on, and their expected error.
    pub freeze: Option<(f64, f64)>,
    /// Reviews of cells that the proof will not cover, and spot checks.
    pub reviews: u64,
    pub checks: u64,
    /// The proof would take over half of the waiting cells.
    pub is_too_costly: bool,
}

impl Plan {
    /// `answers` has each confidence of a cell that could be written, highest first, with its count; `waiting`
    /// includes the other cells. `examples` is `None` for a judge that does not learn.
    pub fn of(
        answers: &[(f64, u64)],
        waiting: u64,
        calibration: &Calibration,
        examples: Option<u64>,
        (max_error, stake): (f64, f64),
    ) -> Self {
        let checks = |error: f64, size: u64| checks_for(-stake.ln(), error, max_error, size);
        let writable: u64 = answers.iter().map(|(_, count)| count).sum();
        let sets = answers.iter().scan((0, 0.0), |(size, errors), (confidence, count)| {
            (*size, *errors) = (*size + count, *errors + *count as f64 * calibration.error_at(*confidence));
            Some((*confidence, *size, *errors / *size as f64))
        });
        // Reviewing the doubtful cells first is free, since they need it anyway, and it improves the others.
        let after_learning = |size: u64, error: f64| {
            let growth = examples.map_or(1.0, |known| (known + writable - size + 1) as f64 / (known + 1) as f64);
            calibration.floor + (error - calibration.floor) / growth.powf(LEARNING)
        };
        let best = sets
            .map(|(threshold, size, error)| (threshold, size, error, after_learning(size, error)))
            .filter(|(.., later)| *later <= MOST * max_error)
            .map(|(threshold, size, error, later)| (threshold, size, error, checks(later, size).ceil() as u64))
            .filter(|(_, size, _, checks)| checks * 2 <= *size)
            .min_by_key(|(_, size, _, checks)| waiting - size + checks);
        let Some((threshold, size, error, checks)) = best else {
            let checks = checks(USUAL * max_error, waiting.max(1)).ceil() as u64;
            let is_too_costly = checks * 2 > waiting;
            return Self { freeze: None, reviews: waiting.saturating_sub(checks), checks, is_too_costly };
        };
        // Beside a set a hundred times its cost, a proof is worth having early.
        let is_time = examples.is_none() || (writable - size) * 10 <= checks || size >= checks * 100;
        let freeze = Some((threshold, error)).filter(|_| is_time && error <= MOST * max_error);
        Self { freeze, reviews: waiting - size, checks, is_too_costly: false }
    }
}
