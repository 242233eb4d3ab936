//! What people have to hear of a method that runs without them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::method::{Autonomy, Method};
use crate::domain::event::Happening;
use crate::domain::ids::ItemId;
use crate::domain::time::Timestamp;

names! {
    /// Why a method needs attention.
    #[non_exhaustive]
    pub enum AlertKind {
        /// Auto-approval is paused for a proposer.
        Paused = "paused",
        /// An `auto` method's control group agrees less often than its `auto_bar`.
        BelowBar = "below_bar",
        /// Its jewel or its runs keep failing.
        Failing = "failing",
    }
}

names! {
    /// What can fail with no person watching.
    pub enum Step {
        Proposing = "proposing",
        Running = "running",
    }
}

/// Something that is wrong with a method, for as long as it lasts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Alert {
    /// The method's id.
    pub method_id: String,
    /// The proposer that it is about.
    pub proposer: String,
    /// What is wrong.
    pub kind: AlertKind,
    /// The same in words.
    pub message: String,
    /// When it began.
    pub at: Timestamp,
    /// For a pause, the last good check. Whatever was auto-approved after it is in doubt.
    pub after: Option<ItemId>,
    /// The latest thousand of those.
    pub items: Vec<ItemId>,
}

impl Alert {
    pub(crate) fn new(kind: AlertKind, method: &str, proposer: &str, message: String, at: Timestamp) -> Self {
        Self { method_id: method.into(), proposer: proposer.into(), kind, message, at, after: None, items: Vec::new() }
    }

    /// The same, with the commands that follow it up.
    pub(crate) fn with_next_step(&self) -> String {
        let (message, method) = (&self.message, &self.method_id);
        let list = format!("loupe jewels pairs --method {method}");
        match (self.kind, self.after) {
            (AlertKind::Paused, Some(after)) if !self.items.is_empty() => format!(
                "{message} See them: {list} --auto-approved --since {after}. To resume now: loupe methods resume {method}"
            ),
            (AlertKind::Paused, _) => format!("{message} To resume now: loupe methods resume {method}"),
            (AlertKind::BelowBar, _) => format!("{message} See why: {list} --verdict disagree"),
            (AlertKind::Failing, _) => format!("{message} See them: {list}"),
        }
    }
}

impl AlertKind {
    pub(crate) fn happening(self) -> Happening {
        match self {
            Self::Paused => Happening::MethodPaused,
            Self::BelowBar => Happening::MethodBelowBar,
            Self::Failing => Happening::MethodFailing,
        }
    }

    /// Whether it matters to the method as it is set up now.
    pub(crate) fn concerns(self, method: &Method) -> bool {
        let (is_gated, is_auto) = (method.gate().is_some(), method.autonomy == Autonomy::Auto);
        match self {
            Self::Paused => is_gated,
            Self::BelowBar => is_auto,
            Self::Failing => is_gated || is_auto,
        }
    }
}
