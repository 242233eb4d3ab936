//! The decision log and the activity feed. Neither holds state, row values or a question's text.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::answer::AnswerStatus;
use super::answer::question::QuestionType;
use super::config::settings::Use;
use super::ids::DecisionId;
use super::json::Json;
use super::time::{Span, Timestamp};

/// How long the decision log, the usage counts and the guardrail's holds are kept.
pub const RETENTION: Span = Span::days(90);

names! {
    /// Whether a person kept the judge's answer.
    #[non_exhaustive]
    pub enum HumanOutcome {
        Confirmed = "human_confirmed",
        Changed = "human_changed",
    }
}

/// One answer of a judge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LogEntry {
    pub id: i64,
    pub decision_id: DecisionId,
    pub at: Timestamp,
    #[serde(rename = "use")]
    pub used_for: Use,
    pub actor: String,
    pub model: String,
    pub question_key: String,
    #[serde(rename = "type")]
    pub question_type: QuestionType,
    pub fingerprint: String,
    pub value: Json,
    pub confidence: f64,
    pub status: AnswerStatus,
    pub outcome: Option<HumanOutcome>,
    /// What an app's viewer chose in the end.
    pub chosen: Option<Json>,
}

/// One line of the activity feed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Activity {
    pub id: i64,
    pub at: Timestamp,
    pub actor: String,
    /// The operation, such as `settings.set`.
    pub action: String,
    pub summary: String,
}

names! {
    /// The part of a workspace that a commit changed.
    #[non_exhaustive]
    pub enum Topic {
        Queue = "queue",
        /// Claims and unfinished edits.
        Presence = "presence",
        Data = "data",
        Cards = "cards",
        /// Messages that wait for a webhook's receiver.
        Webhooks = "webhooks",
        Settings = "settings",
        /// Answers outside columns, the budget, and the state of the encoder.
        Judge = "judge",
        Manifest = "manifest",
        Training = "training",
    }
}
