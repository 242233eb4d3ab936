//! Puts a chat model's failures into words that name the cause and the entry to correct.

use std::time::Instant;

use reqwest::header::HeaderMap;

use super::{Unusable, items, text};
use crate::domain::config::chat_model::ChatModel;
use crate::domain::error::{Code, Error};
use crate::domain::json::Json;
use crate::domain::text::words;
use crate::net::{self, Failure};

pub struct Failures<'a> {
    pub model: &'a ChatModel,
    /// It is taken out of every message.
    pub key: &'a str,
}

impl Failures<'_> {
    fn error(&self, code: Code, problem: &str) -> Error {
        let message = format!("The model '{}' {problem}", self.model.name);
        Error::new(code, words::without(message.trim_end(), [self.key]))
    }

    fn entry(&self) -> String {
        format!("[models.{}] in loupe.toml", self.model.name)
    }

    pub fn unreachable(&self, cause: &dyn std::error::Error, deadline: Instant) -> Failure {
        if Instant::now() >= deadline {
            return Failure::transient(self.error(Code::Timeout, "did not answer in time."));
        }
        let (address, cause) = (&self.model.base_url, net::root_cause(cause));
        let problem = format!("cannot be reached at {address}: {cause}. Check that it runs, and its base_url.");
        Failure::transient(self.error(Code::ProviderUnavailable, &problem))
    }

    pub fn no_form_accepted(&self) -> Failure {
        let problem = format!("refused every form of the request. Check {}.", self.entry());
        Failure::permanent(self.error(Code::ProviderRejected, &problem))
    }

    pub fn truncated(&self, tokens_read: u64) -> Failure {
        let problem = format!(
            "read only {} tokens, and dropped the rest of its input. Give it a larger context: for Ollama, set \
             OLLAMA_CONTEXT_LENGTH.",
            words::thousands(tokens_read)
        );
        Failure::permanent(self.error(Code::TooLarge, &problem))
    }

    pub fn refusal(&self, status: u16, headers: &HeaderMap, reply: &Json) -> Failure {
        // As both providers' own clients decide it.
        let told = headers.get("x-should-retry").and_then(|value| value.to_str().ok()?.parse().ok());
        let is_transient = told.unwrap_or(matches!(status, 408 | 409 | 429 | 500..));
        let (explanation, entry) = (explanation(reply), self.entry());
        let says = |words: &[&str]| words.iter().any(|word| explanation.to_lowercase().contains(word));
        let is_moderated = status < 500 && says(&["flagged", "moderation", "content_policy", "content_filter"]);
        let is_about_key = !is_moderated && (status == 401 || (status < 404 && says(&["api key", "api_key"])));
        let is_too_large = status == 413 || (status == 400 && net::says_too_large(&explanation));
        let problem = match (status, &self.model.key) {
            (_, Some(key)) if is_about_key => format!("refused the key {}. Check it", key.words()),
            (_, None) if is_about_key => format!("needs a key. Set key_env or key_command under {entry}"),
            _ if is_moderated => "refused this input, which its moderation flagged".into(),
            _ if is_too_large => "cannot read this much. Send it less, or give it a larger context".into(),
            (402, _) => "wants payment. Check the account's credit".into(),
            (403, _) => "refused access. Check what its key may use".into(),
            (300..400 | 404 | 405, _) => {
                let ChatModel { model, base_url, .. } = self.model;
                format!("was not found as '{model}' at {base_url}. Check model and base_url under {entry}")
            }
            (429, _) => "is limiting the rate of requests, or is out of credit".into(),
            (500.., _) => "is down or overloaded. Try again later".into(),
            _ => format!("refused the request for '{}'. Check {entry}", self.model.model),
        };
        // What a provider says of a key can hold part of it.
        let said = if is_about_key { String::new() } else { said(reply) };
        let code = match (is_too_large, is_transient) {
            (true, _) => Code::TooLarge,
            (_, true) => Code::ProviderUnavailable,
            _ => Code::ProviderRejected,
        };
        let error = self.error(code, &format!("{problem} (HTTP {status}).{said}")).with("status", u64::from(status));
        let error = if is_moderated { error.caused_by_input() } else { error };
        Failure { error, is_transient, wait: net::retry_after(headers) }
    }

    pub fn unusable(&self, unusable: Unusable, reply: &Json) -> Failure {
        let of_input =
            |problem: &str| Failure::permanent(self.error(Code::ProviderRejected, problem).caused_by_input());
        match unusable {
            Unusable::CutOff => {
                of_input("was cut off at its token limit. Raise maxTokens or max_tokens, or send it less.")
            }
            Unusable::Refused(why) => of_input(&format!("refused to answer. {}", first_characters(&why))),
            Unusable::Failed(error) => {
                // OpenRouter gives the status that the reply would have had.
                let status = error.get("code").and_then(Json::as_f64).filter(|code| (400.0..600.0).contains(code));
                let reply = Json::object([("error", error)]);
                match status {
                    Some(status) => self.refusal(status as u16, &HeaderMap::new(), &reply),
                    None => {
                        let problem = format!("failed while it answered. Try again later.{}", said(&reply));
                        Failure::permanent(self.error(Code::ProviderUnavailable, &problem))
                    }
                }
            }
            Unusable::Malformed => {
                let (address, entry) = (&self.model.base_url, self.entry());
                let problem = format!(
                    "at {address} sent something that is not a chat reply. Check api and base_url under {entry}.{}",
                    said(reply)
                );
                Failure::permanent(self.error(Code::ProviderUnavailable, &problem))
            }
        }
    }
}

/// The error in a reply. Gemini wraps its reply in a list, and older vLLM servers put the error at the top.
fn error_in(reply: &Json) -> &Json {
    let reply = items(Some(reply)).first().unwrap_or(reply);
    reply.get("error").unwrap_or(reply)
}

/// The whole error as text, with its code and the parameter that it names, to be searched.
pub fn explanation(reply: &Json) -> String {
    let values = error_in(reply).leaves().into_iter().map(|(_, value)| value.text());
    values.collect::<Vec<_>>().join(" ")
}

/// The provider's own words, as a sentence to append.
fn said(reply: &Json) -> String {
    let error = error_in(reply);
    let message = text(error, "message").or(error.as_str());
    message.map(|message| format!(" It said: {}", first_characters(message))).unwrap_or_default()
}

fn first_characters(text: &str) -> String {
    text.chars().take(500).collect()
}
