//! What asking an outside judge has cost.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::json::Json;
use crate::domain::text::words::{count, thousands};

/// Requests that a provider has answered, and their tokens as it counted them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Usage {
    /// Those that were refused for their row's sake count too, since providers bill them.
    pub requests: u64,
    /// The tokens sent, cached ones included.
    pub input_tokens: u64,
    /// The tokens received, reasoning included.
    pub output_tokens: u64,
}

impl Usage {
    /// One request, from the `usage` object of its reply in any of the providers' forms.
    pub(crate) fn of_reply(reply: &Json) -> Self {
        let number = |key: &&str| Some(reply.get("usage")?.get(key)?.as_f64()? as u32);
        let sum = |keys: &[&str]| keys.iter().filter_map(number).map(u64::from).sum::<u64>();
        let either = |key: &str, other: &str| sum(&[key]).max(sum(&[other]));
        // Anthropic alone counts cached tokens apart from the input.
        let cached = sum(&["cache_creation_input_tokens", "cache_read_input_tokens"]);
        Self {
            requests: 1,
            input_tokens: sum(&["prompt_tokens"]).max(sum(&["input_tokens"]) + cached),
            output_tokens: either("output_tokens", "completion_tokens"),
        }
    }

    /// `972 requests, 310,400 tokens in, 5,832 out`. `None` if nothing has been asked.
    pub(crate) fn words(self) -> Option<String> {
        let requests = count(self.requests, "request");
        match (self.requests, self.input_tokens + self.output_tokens) {
            (0, _) => None,
            (_, 0) => Some(requests),
            _ => Some(format!(
                "{requests}, {} in, {} out",
                count(self.input_tokens, "token"),
                thousands(self.output_tokens)
            )),
        }
    }
}
