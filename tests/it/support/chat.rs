//! A chat model on loopback. tests/clients has stand-ins that are built from the providers' own types.

use serde_json::{Value, json};

use super::judge::{Judge, KEY, Reply, Request};
use super::{Desk, NGRAMS};

/// The built-in judge, and the judge `llm`, whose entry under `[models]` ends the manifest.
pub fn manifest(api: &str, server: &Judge) -> String {
    format!(
        "{NGRAMS}[judges.llm]\nprovider = 'chat'\nmodel = 'llm'\n[models.llm]\napi = '{api}'\nmodel = 'small-1'\n\
         base_url = '{}/v1'\nkey_command = ['echo', '{KEY}']\n",
        server.url()
    )
}

/// The record that a judge was asked about.
pub fn record(request: &Request) -> String {
    request.body["messages"].as_array().unwrap().last().unwrap()["content"].to_string()
}

pub fn completion(choice: Value) -> Reply {
    Reply::Body(
        json!({"model": "small-1", "choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}),
    )
}

pub fn says(content: &str) -> Reply {
    completion(json!({"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}))
}

/// Answers the question `team`, with no log-probabilities.
pub fn answers(team: &str) -> Reply {
    says(&json!({"team": team}).to_string())
}

/// The same, where `other` has the rest of the probability.
pub fn answers_surely(team: &str, probability: f64, other: &str) -> Reply {
    let token = |text: &str, p: f64| json!({"token": text, "logprob": p.ln(), "bytes": text.as_bytes()});
    let mut value = token(team, probability);
    value["top_logprobs"] = json!([token(team, probability), token(other, 1.0 - probability)]);
    let logprobs = json!({"content": [token("{\"team\":\"", 1.0), value, token("\"}", 1.0)]});
    completion(
        json!({"message": {"content": json!({"team": team}).to_string()}, "logprobs": logprobs, "finish_reason": "stop"}),
    )
}

/// Refuses a request as OpenAI does.
pub fn refuses(message: &str) -> Reply {
    Reply::Error(400, json!({"error": {"message": message, "type": "invalid_request_error"}}))
}

impl Desk {
    /// Runs a command that has to succeed, and returns its JSON reply.
    #[track_caller]
    pub fn reply(&self, line: &str) -> Value {
        let ran = self.cli(&format!("{line} --json"));
        assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
        serde_json::from_str(&ran.stdout).unwrap()
    }
}
