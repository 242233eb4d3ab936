//! What a column's owner should know, although nothing has failed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::config::judge::JudgeConfig;

/// Something about an AI column that may not be what its owner meant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Warning {
    /// `already_full`, `no_answer`, `no_confidence`, `moving_model`, `rare_option`, `few_sought` or `reopened`. Later
    /// releases may add others.
    pub code: String,
    /// The same in words, with the next step.
    pub message: String,
    /// How many rows it is about, if it is about rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rows: Option<u64>,
    /// The option that it is about, if it is about one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub option: Option<String>,
}

impl Warning {
    pub(crate) fn new(code: &str, message: String, rows: Option<u64>) -> Self {
        Self { code: code.into(), message, rows, option: None }
    }

    pub(crate) fn about(self, option: &str) -> Self {
        Self { option: Some(option.into()), ..self }
    }

    pub(crate) fn moving_model(judge: &JudgeConfig) -> Option<Self> {
        judge.moving_name_warning().map(|message| Self::new("moving_model", message, None))
    }
}
