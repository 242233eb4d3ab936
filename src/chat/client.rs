//! Sends a turn in the model's API, and again in another form if the server names a parameter that it refuses.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use reqwest::blocking::Client;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue};

use super::dialect::{Dialect, Dialects};
use super::failure::{Failures, explanation};
use super::{ANSWER_TOOL, Reply, Turn, anthropic, completions, responses, text};
use crate::domain::answer::usage::Usage;
use crate::domain::config::chat_model::{Api, ChatModel};
use crate::domain::error::Result;
use crate::domain::json::{Json, Object};
use crate::net::{self, Failure};

/// More than there are changes of dialect.
const MOST_FORMS: usize = 10;

/// It holds the model's key.
pub struct Chat {
    model: ChatModel,
    client: Client,
    authorization: Option<HeaderValue>,
    dialects: Arc<Dialects>,
    /// The wait before the first retry, if the provider names none.
    backoff: Duration,
}

impl Chat {
    /// `folder` is where a `key_command` runs.
    pub fn connect(model: &ChatModel, folder: &Path, dialects: Arc<Dialects>, backoff: Duration) -> Result<Self> {
        let whose = format!("The model '{}'", model.name);
        let authorization = model.key.as_ref().map(|source| net::authorization(&whose, source, folder)).transpose()?;
        Ok(Self { model: model.clone(), client: net::client(&model.base_url, None)?, authorization, dialects, backoff })
    }

    pub fn take(&self, turn: &Turn, deadline: Instant) -> Result<Reply> {
        net::with_retries(self.backoff, deadline, || {
            for _ in 0..MOST_FORMS {
                if let Some(reply) = self.attempt(turn, deadline)? {
                    return Ok(reply);
                }
            }
            Err(self.failures().no_form_accepted())
        })
    }

    fn failures(&self) -> Failures<'_> {
        Failures { model: &self.model, key: self.authorization.as_ref().and_then(net::key_of).unwrap_or_default() }
    }

    /// `None` if the dialect has changed, so that the request is worth making again.
    fn attempt(&self, turn: &Turn, deadline: Instant) -> Result<Option<Reply>, Failure> {
        let (model, failures) = (&self.model, self.failures());
        let dialect = self.dialects.of(model, turn);
        let (api, base) = (dialect.api(model, turn), model.base_url.as_str().trim_end_matches('/'));
        let (request, body) = match api {
            Api::Openai => {
                (self.client.post(format!("{base}/chat/completions")), completions::request(model, turn, dialect))
            }
            Api::OpenaiResponses => {
                (self.client.post(format!("{base}/responses")), responses::request(model, turn, dialect))
            }
            Api::Anthropic => (anthropic::post(&self.client, base), anthropic::request(model, turn, dialect)),
        };
        let body = with_extra(body, &model.extra, turn, dialect);
        let mut request = request.header(CONTENT_TYPE, "application/json").header(ACCEPT, "application/json");
        if let Some(authorization) = &self.authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        let request = request.body(body.to_string()).timeout(deadline.saturating_duration_since(Instant::now()));
        let response = request.send().map_err(|cause| failures.unreachable(&cause.without_url(), deadline))?;
        let (status, headers) = (response.status(), response.headers().clone());
        let received = net::body(response);
        if !status.is_success() {
            let reply = received.ok().and_then(|text| text.parse().ok()).unwrap_or_default();
            let Some(adapted) = dialect.adapted(status.as_u16(), &explanation(&reply), &body, model, turn) else {
                return Err(failures.refusal(status.as_u16(), &headers, &reply));
            };
            self.dialects.change(model, turn, dialect, adapted);
            return Ok(None);
        }
        let reply = Json::parse_request(&received.map_err(|cause| failures.unreachable(&cause, deadline))?);
        let reply = reply.unwrap_or_default();
        let read = match api {
            Api::Openai => completions::read(&reply),
            Api::OpenaiResponses => responses::read(&reply),
            Api::Anthropic => anthropic::read(&reply),
        };
        let (mut message, tokens) = read.map_err(|unusable| failures.unusable(unusable, &reply))?;
        let usage = Usage::of_reply(&reply);
        if api == Api::Openai && was_truncated(turn, usage.input_tokens, &reply) {
            return Err(failures.truncated(usage.input_tokens));
        }
        if turn.is_judging {
            let call = message.tool_calls.iter().find(|call| call.function.name == ANSWER_TOOL);
            message.content = call.map(|call| call.function.arguments.clone()).or(message.content);
        } else if api == Api::Openai
            && turn.must_answer
            && !message.tool_calls.is_empty()
            && body.get("tools").is_some()
        {
            self.dialects.change(model, turn, dialect, Dialect { ignores_tool_choice: true, ..dialect });
            return Ok(None);
        }
        let model = net::model_name(text(&reply, "model"), failures.key);
        Ok(Some(Reply { message, model, usage, tokens }))
    }
}

/// An entry's `extra` overrides loupe's own choices, but not the caller's temperature. Two objects are merged.
fn with_extra(body: Json, extra: &Object, turn: &Turn, dialect: Dialect) -> Json {
    let Json::Object(mut body) = body else { return body };
    for (key, value) in extra {
        match (body.get_mut(key), value) {
            _ if key == "temperature" && (turn.temperature.is_some() || dialect.refuses_temperature) => {}
            (Some(Json::Object(own)), Json::Object(more)) => own.extend(more.clone()),
            _ => drop(body.insert(key.clone(), value.clone())),
        }
    }
    Json::Object(body)
}

/// Ollama drops whatever does not fit its context, and says nothing. The count of the tokens that it read shows that:
/// either they fill a context exactly, or they are far too few for the text.
fn was_truncated(turn: &Turn, tokens_read: u64, reply: &Json) -> bool {
    /// No usual text has more letters than this for each token.
    const LETTERS_PER_TOKEN: u64 = 6;
    /// Ollama's smallest context is twice this.
    const FEWEST: u64 = 1_024;
    let contents = turn.messages.iter().filter_map(|message| message.content.as_deref());
    let letters = contents.flat_map(str::chars).filter(|c| c.is_alphanumeric()).count() as u64;
    let is_ollama = text(reply, "system_fingerprint") == Some("fp_ollama");
    let is_full = tokens_read > FEWEST && (tokens_read.is_power_of_two() || (tokens_read + 1).is_power_of_two());
    let is_short = letters / LETTERS_PER_TOKEN > tokens_read.max(FEWEST);
    (is_ollama && is_full) || (is_short && (tokens_read >= FEWEST || (is_ollama && tokens_read > 0)))
}
