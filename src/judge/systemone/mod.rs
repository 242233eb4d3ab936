//! The client of a judge that speaks `/v1/systemone`: its address rules and deadlines.
//! No error made here holds the key, the state, a question or anything that the provider wrote.

mod wire;

use std::net::SocketAddr;
use std::path::Path;
use std::time::{Duration, Instant};

use reqwest::blocking::Client;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};

pub use wire::request;

use super::{Connection, Deadlines, Judge, Reply};
use crate::domain::answer::question::Questions;
use crate::domain::config::judge::{HostedConfig, is_public};
use crate::domain::error::{Code, Error, Result};
use crate::domain::json::Json;
use crate::net::{self, Failure};

pub struct SystemOne(pub HostedConfig);

struct Connected {
    config: HostedConfig,
    client: Client,
    authorization: Option<HeaderValue>,
    deadlines: Deadlines,
}

impl Judge for SystemOne {
    fn request(&self, state: &Json, questions: &Questions) -> Result<String> {
        wire::request(&self.0.model, state, questions)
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
        Ok(Box::new(Connected { config: config.clone(), client, authorization, deadlines }))
    }
}

impl Connection for Connected {
    fn ask(&self, body: &str, questions: &Questions, deadline: Instant) -> Result<Reply> {
        let reply = net::with_retries(self.deadlines.backoff, deadline, || {
            let left = deadline.saturating_duration_since(Instant::now());
            self.send(body, left.min(self.deadlines.request))
        })?;
        wire::reply(&reply, questions, &self.config.model, |name| self.is_key(name))
    }
}

impl Connected {
    fn is_key(&self, text: &str) -> bool {
        let key = self.authorization.as_ref().and_then(net::key_of);
        key.is_some_and(|key| key.len() >= 8 && text.contains(key))
    }

    fn send(&self, body: &str, time: Duration) -> Result<Json, Failure> {
        let started = Instant::now();
        let broken = |what: &str| {
            let error = match started.elapsed() >= time {
                true => Error::new(Code::Timeout, "The judge did not answer in time. Try again later."),
                false => Error::new(Code::ProviderUnavailable, format!("The judge {what}. Try again later.")),
            };
            Failure::transient(error)
        };
        let url = format!("{}/v1/systemone", self.config.base_url.as_str().trim_end_matches('/'));
        let mut request = self.client.post(url).timeout(time).body(body.to_owned());
        request = request.header(CONTENT_TYPE, "application/json").header(ACCEPT, "application/json");
        if let Some(authorization) = &self.authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        let response = request.send().map_err(|_| broken(&format!("at {} cannot be reached", self.config.base_url)))?;
        if !response.status().is_success() {
            return Err(refusal(response.status().as_u16(), response.headers()));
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
         your own, set allow_private = true under [judge]."
    )))
}

fn refusal(status: u16, headers: &HeaderMap) -> Failure {
    let (code, problem) = match status {
        429 => (Code::ProviderUnavailable, "is limiting the rate of requests. Try again later"),
        408 | 500.. => (Code::ProviderUnavailable, "is down or overloaded. Try again later"),
        413 => (Code::TooLarge, "found the request too large. Send less text"),
        401 | 403 => (Code::ProviderRejected, "refused the key. Check the key that [judge] names"),
        402 => (Code::ProviderRejected, "wants payment. Check the account's credit"),
        300..=399 => (Code::ProviderRejected, "redirected the request, which loupe never follows. Correct base_url"),
        _ => (Code::ProviderRejected, "refused the request. Check base_url and model under [judge]"),
    };
    let error = Error::new(code, format!("The judge {problem} (HTTP {status}).")).with("status", u64::from(status));
    Failure { error, is_transient: code == Code::ProviderUnavailable, wait: net::retry_after(headers) }
}
