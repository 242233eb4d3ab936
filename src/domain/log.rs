//! The decision log and the activity feed. Neither holds state, row values or a question's text, but a line about a
//! failure in `waitUntil` quotes the script's error.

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
    /// Its id.
    pub id: i64,
    /// It is shared by the answers to one request.
    pub decision_id: DecisionId,
    /// When it happened.
    pub at: Timestamp,
    /// The use of the judge that asked.
    #[serde(rename = "use")]
    pub used_for: Use,
    /// The name of the actor who asked.
    pub actor: String,
    /// The model that answered.
    pub model: String,
    /// The key that the question had in its request.
    pub question_key: String,
    /// The type of the question.
    #[serde(rename = "type")]
    pub question_type: QuestionType,
    /// The SHA-256 of the question, whose text is not logged.
    pub fingerprint: String,
    /// The answer.
    pub value: Json,
    /// How sure the judge was, from 0 to 1.
    pub confidence: f64,
    /// Whether it could be used with no review.
    pub status: AnswerStatus,
    /// Whether a person later kept or changed it.
    pub outcome: Option<HumanOutcome>,
    /// What an app's viewer chose in the end.
    pub chosen: Option<Json>,
}

/// One line of the activity feed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Activity {
    /// Its id.
    pub id: i64,
    /// When it happened.
    pub at: Timestamp,
    /// The name of the actor who did it.
    pub actor: String,
    /// The operation, such as `settings.set`.
    pub action: String,
    /// What was done, in a line.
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
