//! Estimates of what is left to do in a column. They are made in the background, whenever the column has changed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::warning::Warning;
use crate::domain::assurance::Goal;
use crate::domain::queue::sums::two_digits;
use crate::domain::text::words::{self, thousands};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outlook {
    /// The errors to expect among the answers that nobody has looked at.
    pub expected_errors: Option<f64>,
    pub warnings: Vec<Warning>,
    /// Other goals, if the column's own is out of reach.
    pub alternatives: Vec<GoalCost>,
}

/// A goal that a column could have, and what it would cost from here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GoalCost {
    /// The goal.
    pub goal: Goal,
    /// What it promises, in a sentence.
    pub promise: String,
    /// The reviews that it would still take, spot checks included.
    pub reviews_range: ReviewRange,
    /// Whether the column has it now.
    pub is_current: bool,
}

/// A range that is likely to hold the number of reviews to go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ReviewRange {
    /// The lower end.
    pub low: u64,
    /// The upper end.
    pub high: u64,
}

impl ReviewRange {
    pub(crate) fn exactly(reviews: u64) -> Self {
        Self { low: reviews, high: reviews }
    }

    /// Around a planner's estimate. A judge mostly learns faster than the planner assumes. But on a hard table it
    /// overrates itself, and any plan that already takes over half of the rows may come to take them all.
    /// `docs/performance.md` says how often the range holds.
    pub(crate) fn around(estimate: u64, reviewed: u64, waiting: u64) -> Self {
        let (estimate, share) = (estimate as f64, estimate as f64 / waiting.max(1) as f64);
        let is_hard = share + reviewed as f64 / (reviewed + waiting).max(1) as f64 > 0.55;
        Self::within(estimate * (0.35 + 0.3 * share), if is_hard { waiting as f64 } else { estimate * 1.1 }, waiting)
    }

    /// While spot checks are under way, their number is mostly luck.
    pub(crate) fn while_checking(estimate: u64, waiting: u64) -> Self {
        Self::within(estimate as f64 * 0.4, estimate as f64 * 2.2, waiting)
    }

    fn within(low: f64, high: f64, waiting: u64) -> Self {
        Self { low: ((low - 3.0) as u64).min(waiting), high: ((high + 10.0) as u64).min(waiting) }
    }

    /// `120 to 340 reviews`.
    pub(crate) fn words(&self) -> String {
        match (two_digits(self.low), two_digits(self.high).min(self.high)) {
            (low, high) if low >= high => words::count(self.high, "review"),
            (0, high) => format!("up to {}", words::count(high, "review")),
            (low, high) => format!("{} to {} reviews", thousands(low), thousands(high)),
        }
    }
}
