//! The client of a hosted service that answers closed questions: its address rules and deadlines. The two protocols
//! are `/v1/systemone` and OpenAI's `/v1/decisions`.
//!
//! No error made here holds the key, the state, a question or anything that the provider wrote.

mod decisions;
mod systemone;

use std::net::SocketAddr;
use std::path::Path;
use std::time::{Duration, Instant};

use reqwest::blocking::Client;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue};

pub use decisions::DECISIONS;
pub use systemone::SYSTEM_ONE;

use super::{Connection, Deadlines, Judge, Reply};
use crate::domain::answer::Prediction;
use crate::domain::answer::question::{Question, Questions};
use crate::domain::answer::usage::Usage;
use crate::domain::config::judge::{HostedConfig, is_public};
use crate::domain::error::{Code, Error, Result};
use crate::domain::json::Json;
use crate::domain::limits;
use crate::net::{self, Failure};

#[derive(Clone, Copy)]
pub struct Protocol {
    /// What follows `/v1/`.
    path: &'static str,
    body: fn(model: &str, state: &Json, &Questions) -> Json,
    /// Finds a question's answer in a reply, given its place and its key.
    answer: for<'a> fn(reply: &'a Json, usize, &str) -> Option<&'a Json>,
    /// `None` if the answer is outside the options, or incomplete.
    prediction: fn(&Question, answer: &Json) -> Option<Prediction>,
}

impl Protocol {
    /// The request's body, unless it is over the limit.
    pub fn request(self, model: &str, state: &Json, questions: &Questions) -> Result<String> {
        let body = (self.body)(model, state, questions).to_string();
        limits::check_bytes("The state with its questions", body.len(), limits::JUDGE_REQUEST_BYTES)?;
        Ok(body)
    }

    fn predictions(self, reply: &Json, questions: &Questions) -> Result<Vec<Prediction>> {
        let read = |(place, (key, question)): (usize, (&String, &Question))| {
            let unusable = |what: &str| {
                Error::new(Code::ProviderUnavailable, format!("The judge's answer to '{key}' {what}. Try again later."))
            };
            let answer = (self.answer)(reply, place, key).ok_or_else(|| unusable("is missing"))?;
            if answer.get("type").and_then(Json::as_str) == Some("refusal") {
                let message = format!("The judge refused to answer '{key}' for this input. A person has to decide it.");
                return Err(Error::new(Code::ProviderRejected, message).caused_by_input());
            }
            (self.prediction)(question, answer).ok_or_else(|| unusable("is outside its options, or incomplete"))
        };
        questions.iter().enumerate().map(read).collect()
    }
}

/// A number from 0 to 1, give or take the provider's rounding.
fn unit(value: Option<&Json>) -> Option<f64> {
    value?.as_f64().filter(|p| (-1e-3..=1.001).contains(p)).map(|p| p.clamp(0.0, 1.0))
}

/// The answer to a check, from the probability that its statement is true.
fn checked(yes: f64) -> Prediction {
    // Rounded, so that 1 - 0.07 meets a threshold of 0.93.
    let no = ((1.0 - yes) * 1e12).round() / 1e12;
    let probabilities = [("true".into(), yes), ("false".into(), no)].into();
    Prediction { label: (yes >= 0.5).to_string(), confidence: yes.max(no), probabilities }
}

/// The answer to a score: its likeliest level, or else the one nearest to its `score`.
fn scored(question: &Question, answer: &Json, probability: impl Fn(usize) -> Option<f64>) -> Option<Prediction> {
    let labels: Vec<&str> = question.labels().collect();
    let known: Vec<(usize, f64)> = (0..labels.len()).filter_map(|level| Some((level, probability(level)?))).collect();
    let likeliest = known.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, p)| *p > 0.0);
    let level = match likeliest {
        Some((level, _)) => *level,
        None => answer.get("score")?.as_f64().map(f64::round).filter(|score| *score >= 0.0)? as usize,
    };
    let probabilities = known.iter().map(|(level, p)| (labels[*level].to_owned(), *p)).collect();
    Some(Prediction {
        label: (*labels.get(level)?).to_owned(),
        confidence: unit(answer.get("confidence"))?,
        probabilities,
    })
}

fn chosen(question: &Question, answer: &Json, probability: impl Fn(&str) -> Option<f64>) -> Option<Prediction> {
    let label = answer.get("choice")?.as_str().filter(|choice| question.labels().any(|label| label == *choice))?;
    let probabilities = question.labels().filter_map(|label| Some((label.to_owned(), probability(label)?))).collect();
    Some(Prediction { label: label.to_owned(), confidence: unit(answer.get("confidence"))?, probabilities })
}

pub struct Hosted(pub HostedConfig, pub Protocol);

struct Connected {
    config: HostedConfig,
    protocol: Protocol,
    client: Client,
    authorization: Option<HeaderValue>,
    deadlines: Deadlines,
}

impl Judge for Hosted {
    fn request(&self, state: &Json, questions: &Questions) -> Result<String> {
        self.1.request(&self.0.model, state, questions)
    }

    fn connect(&self, folder: &Path, deadlines: Deadlines) -> Result<Box<dyn Connection>> {
        let config = &self.0;
        let authorization =
            config.key.as_ref().map(|source| net::authorization("The judge", source, folder)).transpose()?;
        let mut client = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("loupe/", env!("CARGO_PKG_VERSION")));
        if config.allow_private {
            client = client.no_proxy();
        } else if let Some(domain) = config.base_url.domain() {
            // The connection goes to the addresses that were checked, whatever the name resolves to later.
            client = client.resolve_to_addrs(domain, &public_addresses(config)?);
        }
        let client = client.build().map_err(|cause| Error::internal(format!("HTTPS cannot be set up: {cause}.")))?;
        Ok(Box::new(Connected { config: config.clone(), protocol: self.1, client, authorization, deadlines }))
    }
}

impl Connection for Connected {
    fn ask(&self, body: &str, questions: &Questions, deadline: Instant) -> Result<Reply> {
        let reply = net::with_retries(self.deadlines.backoff, deadline, || {
            let left = deadline.saturating_duration_since(Instant::now());
            self.send(body, left.min(self.deadlines.request))
        })?;
        let key = self.authorization.as_ref().and_then(net::key_of).unwrap_or_default();
        let model = net::model_name(reply.get("model").and_then(Json::as_str), key);
        Ok(Reply {
            model: model.unwrap_or_else(|| self.config.model.clone()),
            predictions: self.protocol.predictions(&reply, questions)?,
            usage: Usage::of_reply(&reply),
        })
    }
}

impl Connected {
    fn send(&self, body: &str, time: Duration) -> Result<Json, Failure> {
        let started = Instant::now();
        let broken = |what: &str| {
            let error = match started.elapsed() >= time {
                true => Error::new(Code::Timeout, "The judge did not answer in time. Try again later."),
                false => Error::new(Code::ProviderUnavailable, format!("The judge {what}. Try again later.")),
            };
            Failure::transient(error)
        };
        let url = format!(
            "{}/v1/{}",
            self.config.base_url.as_str().trim_end_matches('/').trim_end_matches("/v1"),
            self.protocol.path
        );
        let mut request = self.client.post(url).timeout(time).body(body.to_owned());
        request = request.header(CONTENT_TYPE, "application/json").header(ACCEPT, "application/json");
        if let Some(authorization) = &self.authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        let response = request.send().map_err(|_| broken(&format!("at {} cannot be reached", self.config.base_url)))?;
        if !response.status().is_success() {
            let (status, wait) = (response.status().as_u16(), net::retry_after(response.headers()));
            let is_too_large = status == 400 && net::says_too_large(&net::body(response).unwrap_or_default());
            return Err(Failure { wait, ..refusal(&self.config, status, is_too_large) });
        }
        net::body(response)
            .ok()
            .and_then(|text| text.parse().ok())
            .ok_or_else(|| broken("sent a reply that is cut off, or not JSON"))
    }
}

fn public_addresses(config: &HostedConfig) -> Result<Vec<SocketAddr>> {
    let host = config.base_url.host_str().unwrap_or_default();
    let addresses = config.base_url.socket_addrs(|| None).map_err(|_| {
        Error::new(Code::ProviderUnavailable, format!("The judge's host, {host}, was not found. Check the network."))
    })?;
    if addresses.iter().all(|address| is_public(address.ip())) {
        return Ok(addresses);
    }
    Err(Error::invalid(format!(
        "The judge's host, {host}, resolves to a private or reserved address, so nothing was sent. For a server of \
         your own, set allow_private = true under {}.",
        config.section
    )))
}

fn refusal(config: &HostedConfig, status: u16, is_too_large: bool) -> Failure {
    let HostedConfig { section, model, base_url, .. } = config;
    let (code, problem) = match (status, &config.key) {
        _ if status == 413 || is_too_large => (Code::TooLarge, "found the request too large. Send less text".into()),
        (429, _) => (Code::ProviderUnavailable, "is limiting the rate of requests. Try again later".into()),
        (408 | 500.., _) => (Code::ProviderUnavailable, "is down or overloaded. Try again later".into()),
        (401 | 403, Some(key)) => (Code::ProviderRejected, format!("refused the key {}. Check it", key.words())),
        (401 | 403, None) => {
            (Code::ProviderRejected, format!("needs a key. Set key_env or key_command under {section}"))
        }
        (402, _) => (Code::ProviderRejected, "wants payment. Check the account's credit".into()),
        (300..=399, _) => {
            (Code::ProviderRejected, "redirected the request, which loupe never follows. Correct base_url".into())
        }
        _ => (
            Code::ProviderRejected,
            format!("refused the request for '{model}' at {base_url}. Check base_url and model under {section}"),
        ),
    };
    let error = Error::new(code, format!("The judge {problem} (HTTP {status}).")).with("status", u64::from(status));
    Failure { error, is_transient: code == Code::ProviderUnavailable, wait: None }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{mangled, seeded, unless_refused};

    const ASKED: &str = r#"{"c":{"type":"choice","instructions":"?","options":{"a":null,"b":null}},
        "s":{"type":"score","instructions":"?","levels":["low","high"]},"n":{"type":"check","statement":"?"}}"#;
    const ANSWERED: &[&str] = &[
        r#"{"answers":{"c":{"choice":"a","confidence":0.9,"probabilities":{"a":0.9}},
        "s":{"score":1,"confidence":0.5,"probabilities":{"1":0.5}},"n":{"noul":0.2}}}"#,
        r#"{"answers":[{"choice":"a","confidence":0.9,"probabilities":[{"value":"a","probability":0.9}]},
        {"score":1,"confidence":0.5,"probabilities":[{"value":1,"probability":0.5}]},{"probability":0.2}]}"#,
    ];

    proptest! {
        #![proptest_config(seeded(2_000))]

        #[test]
        fn an_answer_is_always_one_of_the_options(text in mangled(ANSWERED)) {
            let questions: Questions = serde_json::from_str(ASKED).unwrap();
            for protocol in [SYSTEM_ONE, DECISIONS] {
                let read = unless_refused(text.parse().and_then(|body| protocol.predictions(&body, &questions)));
                for (prediction, question) in read.iter().flat_map(|predictions| predictions.iter().zip(questions.values())) {
                    prop_assert!(question.labels().any(|label| label == prediction.label));
                    prop_assert!((0.0..=1.0).contains(&prediction.confidence));
                }
            }
        }
    }
}
