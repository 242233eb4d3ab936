//! What a restore holds back, because it may have been acted on since the backup was made.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

names! {
    /// What is held back.
    #[non_exhaustive]
    pub enum WithheldKind {
        /// A verdict that its proposer had not acknowledged. It is left out of `queue list --unacked`.
        Verdict = "verdict",
        /// A webhook message that had not been delivered.
        Delivery = "delivery",
    }
}

/// A verdict or a webhook message that waits for an admin to release or discard it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Withheld {
    /// Its id.
    pub id: i64,
    /// Whether it is a verdict or a webhook message.
    pub kind: WithheldKind,
    /// The id of the item or the card.
    pub about: Option<i64>,
    /// A verdict's method, status and proposer, or a message's type and `webhook-id`.
    pub summary: String,
}
