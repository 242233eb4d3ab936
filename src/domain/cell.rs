//! The state of an AI column's cells.

use serde::{Deserialize, Serialize};

use super::actor::Actor;
use super::ids::{DecisionId, RowId};
use super::time::Timestamp;

names! {
    #[derive(Default)]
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    pub pending: u64,
    pub auto: u64,
    pub review: u64,
    pub manual: u64,
    pub error: u64,
}

impl Counts {
    pub fn total(&self) -> u64 {
        self.pending + self.auto + self.review + self.manual + self.error
    }
}

/// Everything about an AI cell but its value, which is in the row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Cell {
    pub row_id: RowId,
    pub status: CellStatus,
    /// Goes up when someone writes the cell, or its sources or question change. The judge's answers leave it alone.
    pub revision: i64,
    /// An option's name, `unsure`, or for a check `true` or `false`.
    pub suggestion: Option<String>,
    /// `None` for an agent's suggestion.
    pub confidence: Option<f64>,
    pub runners_up: Vec<(String, f64)>,
    pub decision_id: Option<DecisionId>,
    /// Who set the value, or which agent made the suggestion.
    pub set_by: Option<String>,
    /// Only a person's value teaches the judge, and no agent can replace it.
    pub by_person: bool,
    pub error: Option<String>,
    pub updated_at: Timestamp,
}

impl Cell {
    /// The cell's next revision, with nothing in it.
    pub(crate) fn next(&self, status: CellStatus, now: Timestamp) -> Self {
        Self { row_id: self.row_id, status, revision: self.revision + 1, updated_at: now, ..Self::default() }
    }

    /// The cell once `actor` has set its value. The judge's last answer stays, for comparison.
    pub(crate) fn set(&self, actor: &Actor, now: Timestamp) -> Self {
        Self {
            status: CellStatus::Manual,
            revision: self.revision + 1,
            set_by: Some(actor.name.clone()),
            by_person: actor.is_person(),
            error: None,
            updated_at: now,
            ..self.clone()
        }
    }
}
