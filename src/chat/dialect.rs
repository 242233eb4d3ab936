//! What one model on one server accepts. Servers that speak the same API differ in this, and their names do not tell,
//! so it is learned from their refusals. A refused request is not billed.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::Turn;
use crate::domain::config::chat_model::{Api, ChatModel};
use crate::domain::json::Json;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Dialect {
    /// OpenAI's reasoning models refuse `max_tokens`, Ollama ignores the newer name, and Gemini refuses both at once.
    pub wants_max_completion_tokens: bool,
    pub responses: Responses,
    pub no_reasoning: NoReasoning,
    pub refuses_temperature: bool,
    pub refuses_logprobs: bool,
    /// It lists five alternatives for a token at most, and not twenty.
    pub has_few_logprobs: bool,
    pub refuses_schema: bool,
    pub refuses_forced_tool: bool,
    /// It calls tools although it was told not to, as Ollama does.
    pub ignores_tool_choice: bool,
    /// It is one of Anthropic's older models, which write 4,096 tokens at most.
    pub has_low_limit: bool,
}

/// When chat completions will not do.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Responses {
    #[default]
    NotNeeded,
    ForTools,
    Always,
    /// The model asked for the Responses API, and its server does not have it.
    Missing,
}

/// Whether to ask for a reasoning effort of `none`. OpenAI's models need it for log-probabilities and a temperature,
/// and for tools in chat completions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum NoReasoning {
    #[default]
    Untried,
    Asked,
    Refused,
}

impl Dialect {
    pub fn api(self, model: &ChatModel, turn: &Turn) -> Api {
        match (model.api, self.responses) {
            (Api::Openai, Responses::Always) => Api::OpenaiResponses,
            (Api::Openai, Responses::ForTools) if !turn.tools.is_empty() => Api::OpenaiResponses,
            (api, _) => api,
        }
    }

    pub fn temperature(self, turn: &Turn) -> Option<f64> {
        if self.refuses_temperature { None } else { turn.temperature.or(turn.is_judging.then_some(0.0)) }
    }

    /// How many alternatives to ask for with each token, if any.
    pub fn top_logprobs(self, turn: &Turn) -> Option<u64> {
        let is_wanted = turn.is_judging && !self.refuses_logprobs && !self.refuses_schema;
        is_wanted.then_some(if self.has_few_logprobs { 5 } else { 20 })
    }

    /// `Some("none")` if reasoning is to be turned off.
    pub fn reasoning_effort(self, turn: &Turn) -> Option<&'static str> {
        (self.no_reasoning == NoReasoning::Asked && (turn.is_judging || !turn.tools.is_empty())).then_some("none")
    }

    /// The dialect to try after the server has refused `sent`, if its explanation names something that can change.
    pub fn adapted(self, status: u16, explanation: &str, sent: &Json, model: &ChatModel, turn: &Turn) -> Option<Self> {
        let explanation = explanation.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| explanation.contains(word));
        let refuses = |key: &str, word: &str| sent.get(key).is_some() && says(&[word]);
        let (api, mut next) = (self.api(model, turn), self);
        let may_stop_reasoning = api != Api::Anthropic
            && self.no_reasoning == NoReasoning::Untried
            && !model.extra.keys().any(|key| key.starts_with("reasoning"));
        let refuses_sampling = refuses("top_logprobs", "logprobs") || refuses("temperature", "temperature");
        if api != model.api && self.responses == Responses::ForTools && matches!(status, 404 | 405) {
            (next.responses, next.no_reasoning) = (Responses::Missing, NoReasoning::Asked);
        } else if !matches!(status, 400 | 403 | 404 | 422) {
            return None;
        } else if api == Api::Openai && self.responses != Responses::Missing && says(&["v1/responses"]) {
            next.responses = if turn.tools.is_empty() { Responses::Always } else { Responses::ForTools };
        } else if api == Api::Openai && refuses("max_tokens", "max_completion_tokens") {
            next.wants_max_completion_tokens = true;
        } else if self.reasoning_effort(turn).is_some() && says(&["reasoning", "effort"]) {
            next.no_reasoning = NoReasoning::Refused;
        } else if !self.has_few_logprobs && refuses("top_logprobs", "top_logprobs") && says(&["less than", "at most"]) {
            next.has_few_logprobs = true;
        } else if turn.is_judging && refuses_sampling && may_stop_reasoning {
            next.no_reasoning = NoReasoning::Asked;
        } else if refuses("temperature", "temperature") {
            next.refuses_temperature = true;
        } else if refuses("top_logprobs", "logprobs") {
            next.refuses_logprobs = true;
        } else if turn.is_judging && says(&["response_format", "json_schema", "output_config", "output format"]) {
            next.refuses_schema = true;
        } else if turn.is_judging && refuses("tool_choice", "tool_choice") {
            next.refuses_forced_tool = true;
        } else if api == Api::Anthropic && says(&["max_tokens"]) && turn.max_tokens.or(model.max_tokens).is_none() {
            next.has_low_limit = true;
        }
        (next != self).then_some(next)
    }
}

/// The dialects that an engine has learned. A judge's is kept apart, since it asks for other things.
#[derive(Default)]
pub struct Dialects(Mutex<HashMap<(String, String, bool), Dialect>>);

fn key(model: &ChatModel, turn: &Turn) -> (String, String, bool) {
    (format!("{} {}", model.base_url, Json::Object(model.extra.clone())), model.model.clone(), turn.is_judging)
}

fn first_guess(model: &ChatModel) -> Dialect {
    let host = model.base_url.host_str().unwrap_or_default();
    let is_openai = [".openai.com", ".azure.com"].iter().any(|domain| host.ends_with(domain));
    Dialect { wants_max_completion_tokens: is_openai, ..Dialect::default() }
}

impl Dialects {
    pub(super) fn of(&self, model: &ChatModel, turn: &Turn) -> Dialect {
        self.0.lock().get(&key(model, turn)).copied().unwrap_or_else(|| first_guess(model))
    }

    /// Of several requests that were refused together, only the first changes it.
    pub(super) fn change(&self, model: &ChatModel, turn: &Turn, from: Dialect, to: Dialect) {
        let mut dialects = self.0.lock();
        let dialect = dialects.entry(key(model, turn)).or_insert(from);
        if *dialect == from {
            *dialect = to;
        }
    }
}
