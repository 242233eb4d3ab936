use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::ids::TaskId;
use crate::domain::time::Timestamp;

/// What a person has asked an agent to do. The guardrail measures the agent's actions against it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Task {
    /// Its id.
    pub id: TaskId,
    /// The name of the agent that has it.
    pub agent: String,
    /// What the agent is to do, in a line.
    pub title: String,
    /// More about it, in words.
    pub description: Option<String>,
    /// The name of the person who set it.
    pub created_by: String,
    /// When it was made.
    pub created_at: Timestamp,
    /// The name of the actor who closed it.
    pub closed_by: Option<String>,
    /// When it was closed. `None` while it is open.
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
