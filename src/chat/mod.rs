//! One turn with a chat model. Transcripts are in the OpenAI chat shape, whichever API a model speaks.

mod anthropic;
mod client;
mod completions;
mod dialect;
mod failure;
mod responses;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use client::Chat;
pub use dialect::Dialects;

use crate::domain::answer::usage::Usage;
use crate::domain::json::Json;

/// The tool that takes a judge's answer, on a server that has no response schema.
const ANSWER_TOOL: &str = "answer";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Message {
    pub role: String,
    pub content: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    /// The reply in its provider's own shape, where that has to be sent back unchanged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<Json>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub function: Called,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Called {
    pub name: String,
    /// JSON text, unless the model got it wrong.
    pub arguments: String,
}

impl ToolCall {
    fn new(id: String, name: &str, arguments: String) -> Self {
        Self { id, kind: "function".into(), function: Called { name: name.to_owned(), arguments } }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    /// An entry under `[models]`.
    pub model: Option<String>,
    pub messages: Vec<Message>,
    pub tools: Vec<Json>,
    pub schema: Option<Json>,
    /// The model may call no more tools.
    pub must_answer: bool,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u64>,
    /// A judge asks: the answer is held strictly to the schema, is greedy, and has log-probabilities if it can.
    #[serde(skip)]
    pub is_judging: bool,
}

pub struct Reply {
    pub message: Message,
    /// The model that answered, if the provider names it.
    pub model: Option<String>,
    pub usage: Usage,
    /// Empty if the server gave no log-probabilities.
    pub tokens: Vec<Token>,
}

/// A token that the model wrote, or could have.
#[derive(Clone, Debug)]
pub struct Token {
    pub bytes: Vec<u8>,
    pub probability: f64,
    /// The likeliest tokens in its place, which may include it.
    pub alternatives: Vec<Token>,
}

impl Token {
    /// From a list in the form that both of OpenAI's APIs have. Empty if any entry is not in that form.
    fn all(list: Option<&Json>) -> Vec<Self> {
        let token = |entry: &Json| {
            // A token can end within a character, and then only its bytes are exact.
            let bytes = entry.get("bytes").and_then(|bytes| bytes.to::<Vec<u8>>().ok());
            let bytes = bytes.filter(|bytes| !bytes.is_empty()).or_else(|| Some(text(entry, "token")?.into()))?;
            let probability = entry.get("logprob")?.as_f64().map_or(0.0, |logprob| logprob.min(0.0).exp());
            Some(Self { bytes, probability, alternatives: Self::all(entry.get("top_logprobs")) })
        };
        items(list).iter().map(token).collect::<Option<_>>().unwrap_or_default()
    }
}

/// Why a reply with a status of success cannot be used.
enum Unusable {
    CutOff,
    Refused(String),
    /// The provider failed after it had begun, and this is its error.
    Failed(Json),
    Malformed,
}

/// What an API's reader takes from a reply.
type Read = Result<(Message, Vec<Token>), Unusable>;

/// An object of the entries that are not `null`.
fn present<const N: usize>(entries: [(&str, Json); N]) -> Json {
    Json::object(entries.into_iter().filter(|(_, value)| !value.is_null()))
}

fn text<'a>(object: &'a Json, key: &str) -> Option<&'a str> {
    object.get(key)?.as_str()
}

fn items(list: Option<&Json>) -> &[Json] {
    list.and_then(Json::as_array).unwrap_or_default()
}

fn has(object: &Json, key: &str) -> bool {
    object.get(key).is_some_and(|value| !value.is_null())
}
