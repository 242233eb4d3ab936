//! One turn with a chat model. Transcripts are in the OpenAI chat shape, whichever API a model speaks.

mod anthropic;
mod openai;

use std::path::Path;
use std::time::{Duration, Instant};

use reqwest::blocking::{RequestBuilder, Response};
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use serde::{Deserialize, Serialize};

use crate::domain::config::chat_model::{Api, ChatModel};
use crate::domain::error::{Code, Error, Result};
use crate::domain::json::Json;
use crate::domain::text::words;
use crate::net::{self, Failure};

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

#[derive(Clone, Debug, Deserialize)]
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
}

/// Why a reply cannot be used.
enum Unusable {
    CutOff,
    Refused(String),
    Malformed,
}

/// `backoff` is the wait before the first retry, if the provider names none.
pub fn take(turn: &Turn, model: &ChatModel, folder: &Path, backoff: Duration, deadline: Instant) -> Result<Message> {
    let whose = format!("The model '{}'", model.name);
    let authorization = model.key.as_ref().map(|source| net::authorization(&whose, source, folder)).transpose()?;
    let key = authorization.as_ref().and_then(net::key_of).unwrap_or_default();
    let client = net::client(&model.base_url, None)?;
    let base = model.base_url.as_str().trim_end_matches('/');
    let request = || {
        let request = match model.api {
            Api::Openai => openai::request(&client, base, model, turn)?,
            Api::Anthropic => anthropic::request(&client, base, model, turn),
        };
        let request = request.header(CONTENT_TYPE, "application/json").header(ACCEPT, "application/json");
        Ok(authorization.iter().fold(request, |request, header| request.header(AUTHORIZATION, header)))
    };
    let fail = |code: Code, problem: &str| Error::new(code, words::without(&format!("{whose} {problem}"), [key]));
    let reply = net::with_retries(backoff, deadline, || send(request().map_err(Failure::permanent)?, deadline, &fail))?;
    let read = if model.api == Api::Openai { openai::read(&reply) } else { anthropic::read(&reply) };
    read.map_err(|unusable| match unusable {
        Unusable::CutOff => {
            fail(Code::ProviderRejected, "was cut off at its token limit. Raise maxTokens, or send it less.")
        }
        Unusable::Refused(why) => fail(Code::ProviderRejected, format!("refused to answer. {why}").trim_end()),
        Unusable::Malformed => {
            let problem =
                format!("sent something that is not a chat reply. Check its `api` and `base_url`.{}", said(&reply));
            fail(Code::ProviderUnavailable, &problem)
        }
    })
}

fn send(request: RequestBuilder, deadline: Instant, fail: &dyn Fn(Code, &str) -> Error) -> Result<Json, Failure> {
    let broken = |cause: &dyn std::error::Error| {
        Failure::transient(if Instant::now() >= deadline {
            fail(Code::Timeout, "did not answer in time.")
        } else {
            let problem = format!("cannot be reached: {}. Check that it runs.", net::root_cause(cause));
            fail(Code::ProviderUnavailable, &problem)
        })
    };
    let request = request.timeout(deadline.saturating_duration_since(Instant::now()));
    let response = request.send().map_err(|cause| broken(&cause.without_url()))?;
    if !response.status().is_success() {
        let (wait, is_transient) = (net::retry_after(response.headers()), should_retry(&response));
        return Err(Failure { error: refusal(response, is_transient, fail), is_transient, wait });
    }
    let text = net::body(response).map_err(|cause| broken(&cause))?;
    Ok(Json::parse_request(&text).unwrap_or_default())
}

/// As both providers' own clients decide it.
fn should_retry(response: &Response) -> bool {
    let told = response.headers().get("x-should-retry").and_then(|value| value.to_str().ok()?.parse().ok());
    told.unwrap_or(matches!(response.status().as_u16(), 408 | 409 | 429 | 500..))
}

fn refusal(response: Response, is_transient: bool, fail: &dyn Fn(Code, &str) -> Error) -> Error {
    let status = response.status().as_u16();
    let reply = net::body(response).ok().and_then(|text| text.parse().ok()).unwrap_or_default();
    let (problem, said) = match status {
        // What a provider says of a key can hold part of it.
        401 | 403 => ("refused the key. Check the one that loupe.toml names", String::new()),
        429 => ("is limiting the rate of requests, or is out of credit", said(&reply)),
        500.. => ("is down or overloaded. Try again later", said(&reply)),
        _ => ("refused the request. Check its entry in loupe.toml", said(&reply)),
    };
    let code = if is_transient { Code::ProviderUnavailable } else { Code::ProviderRejected };
    fail(code, &format!("{problem} (HTTP {status}).{said}")).with("status", u64::from(status))
}

/// The provider's own words, which both APIs keep in `error.message`.
fn said(reply: &Json) -> String {
    let message = reply.get("error").and_then(|error| error.get("message").unwrap_or(error).as_str());
    message.map(|message| format!(" It said: {}", message.chars().take(500).collect::<String>())).unwrap_or_default()
}

/// An object of the entries that are not `null`.
fn present<const N: usize>(entries: [(&str, Json); N]) -> Json {
    Json::object(entries.into_iter().filter(|(_, value)| !value.is_null()))
}

fn text<'a>(object: &'a Json, key: &str) -> Option<&'a str> {
    object.get(key)?.as_str()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{mangled, seeded};

    const REPLIES: &[&str] = &[
        r#"{"choices":[{"finish_reason":"stop","message":{"content":"a","tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]}}]}"#,
        r#"{"stop_reason":"end_turn","content":[{"type":"text","text":"a"},{"type":"tool_use","id":"c","name":"f","input":{}}]}"#,
    ];

    proptest! {
        #![proptest_config(seeded(2_000))]

        #[test]
        fn a_usable_reply_can_be_sent_back(text in mangled(REPLIES)) {
            let reply: Json = text.parse().unwrap_or_default();
            for message in [openai::read(&reply), anthropic::read(&reply)].into_iter().flatten() {
                prop_assert!(message.role == "assistant" && (message.content.is_some() || message.native.is_some() || !message.tool_calls.is_empty()));
            }
        }
    }

    #[test]
    fn the_thoughts_behind_a_tool_call_go_back_with_it() {
        let message = r#"{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"},"extra_content":{"s":1}}]}"#;
        let read = openai::read(&format!(r#"{{"choices":[{{"message":{message}}}]}}"#).parse().unwrap()).ok().unwrap();
        let turn = Json::object([
            ("messages", Json::of(&[read]).unwrap()),
            ("tools", Json::Array(Vec::new())),
            ("mustAnswer", false.into()),
        ]);
        for (url, limit) in [
            ("https://api.openai.com/v1", r#""max_completion_tokens":9"#),
            ("http://localhost/v1", r#""max_tokens":9"#),
        ] {
            let (name, base_url, max_tokens) = (String::new(), url.parse().unwrap(), Some(9));
            let model = ChatModel { name, api: Api::Openai, base_url, model: "m".into(), key: None, max_tokens };
            let request =
                openai::request(&Default::default(), url, &model, &turn.to().unwrap()).unwrap().build().unwrap();
            let body = String::from_utf8_lossy(request.body().unwrap().as_bytes().unwrap());
            assert!(body.contains(message) && body.contains(limit), "{body}");
        }
    }
}
