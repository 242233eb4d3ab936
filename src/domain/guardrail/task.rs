use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::ids::TaskId;
use crate::domain::time::Timestamp;

/// What a person has asked an agent to do. The guardrail measures the agent's actions against it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Task {
    pub id: TaskId,
    pub agent: String,
    pub title: String,
    pub description: Option<String>,
    pub created_by: String,
    pub created_at: Timestamp,
    pub closed_by: Option<String>,
    pub closed_at: Option<Timestamp>,
}

impl Task {
    /// Whether it has not been closed yet.
    pub fn is_open(&self) -> bool {
        self.closed_at.is_none()
    }

    pub(crate) fn closed(self, by: &str, at: Timestamp) -> Self {
        Self { closed_by: Some(by.into()), closed_at: Some(at), ..self }
    }
}
