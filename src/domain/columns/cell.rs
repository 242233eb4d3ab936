//! The state of an AI column's cells.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::offer::Offer;
use super::priority::ReviewPriority;
use super::provenance::How;
use crate::domain::actor::Actor;
use crate::domain::ids::{DecisionId, RowId};
use crate::domain::time::Timestamp;

names! {
    /// Where a cell of an AI column stands.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum CellStatus {
        /// Not asked yet.
        #[default]
        Pending = "pending",
        /// Written by the judge.
        Auto = "auto",
        /// Empty, with a suggestion that waits for a person.
        Review = "review",
        /// Set by a person or an agent. No judge overwrites it.
        Manual = "manual",
        /// The judge failed on this row, and will be asked again.
        Error = "error",
    }
}

/// How many of a column's cells have each status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Counts {
    /// Not asked yet.
    pub pending: u64,
    /// Written by the judge.
    pub auto: u64,
    /// Waiting for a person.
    pub review: u64,
    /// Set by a person or an agent.
    pub manual: u64,
    /// The judge failed on them.
    pub error: u64,
}

impl Counts {
    /// The number of cells, which is that of the table's rows.
    pub fn total(&self) -> u64 {
        self.pending + self.auto + self.review + self.manual + self.error
    }
}

/// Everything about an AI cell but its value, which is in the row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Cell {
    /// The row's `_id`.
    pub row_id: RowId,
    /// Where it stands.
    pub status: CellStatus,
    /// Goes up when someone writes the cell, or its sources or question change. The judge's answers leave it alone.
    pub revision: i64,
    /// An option's name, `unsure`, or for a check `true` or `false`.
    pub suggestion: Option<String>,
    /// `None` for an agent's suggestion, and for a model's that came with no confidence.
    pub confidence: Option<f64>,
    /// The next likeliest options with their probabilities, best first.
    pub runners_up: Vec<(String, f64)>,
    /// The answer's id in the decision log.
    pub decision_id: Option<DecisionId>,
    /// Who set the value, or which agent made the suggestion.
    pub set_by: Option<String>,
    /// Only a person's value teaches the judge, and no agent can replace it.
    pub by_person: bool,
    /// Why the judge failed on it, if it did.
    pub error: Option<String>,
    /// When it last changed.
    pub updated_at: Timestamp,
    #[serde(rename = "turn")]
    pub(crate) priority: ReviewPriority,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) how: Option<How>,
}

impl Cell {
    /// Whether it waits as a spot check, whose suggestion a reviewer should not be shown.
    pub fn is_spot_check(&self) -> bool {
        self.status == CellStatus::Review && self.priority.is_spot_check()
    }

    /// The confidence under which a review of a judge's suggestion is counted: 0 if it came with none. `None` if the
    /// cell has no such suggestion.
    pub(crate) fn judged_confidence(&self) -> Option<f64> {
        let is_from_judge = self.suggestion.is_some() && (self.set_by.is_none() || self.decision_id.is_some());
        self.confidence.or(is_from_judge.then_some(0.0))
    }

    /// What a person may be shown of its answer.
    pub(crate) fn offer(&self) -> Offer {
        Offer::of(self.row_id, self.is_spot_check(), self.suggestion.clone(), self.confidence, &self.runners_up)
    }

    /// Sets the review priority from the margin between the top two options.
    pub(crate) fn prioritised_by_margin(self) -> Self {
        Self { priority: ReviewPriority::by_margin(self.margin()), ..self }
    }

    /// How far the suggestion is ahead of the runner-up.
    pub(crate) fn margin(&self) -> f64 {
        self.confidence.unwrap_or(0.0) - self.runners_up.first().map_or(0.0, |(_, share)| *share)
    }

    /// The chance that the judge gives `option`. Where it named no runners-up, each other answer gets an even part.
    pub(crate) fn chance_of(&self, option: &str, options: usize) -> f64 {
        let confidence = self.confidence.unwrap_or(0.5);
        match self.runners_up.iter().find(|(name, _)| name == option) {
            _ if self.suggestion.as_deref() == Some(option) => confidence,
            Some((_, chance)) => *chance,
            None if self.runners_up.is_empty() => (1.0 - confidence) / (options.max(2) - 1) as f64,
            None => 0.0,
        }
    }

    /// The cell's next revision, with nothing in it.
    pub(crate) fn next(&self, status: CellStatus, now: Timestamp) -> Self {
        Self { row_id: self.row_id, status, revision: self.revision + 1, updated_at: now, ..Self::default() }
    }

    /// The cell once `actor` has set its value. The judge's last answer stays, for comparison.
    pub(crate) fn set(&self, actor: &Actor, how: How, now: Timestamp) -> Self {
        Self {
            how: Some(how),
            status: CellStatus::Manual,
            revision: self.revision + 1,
            set_by: Some(actor.name.clone()),
            by_person: actor.is_person(),
            error: None,
            updated_at: now,
            priority: ReviewPriority::default(),
            ..self.clone()
        }
    }
}
