use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indexmap::IndexMap;
use reqwest::Method;
use reqwest::redirect::Policy;
use serde::Deserialize;
use url::Url;

use crate::domain::error::{Code, Error, Result};
use crate::domain::json::Json;

/// A script's request. No error holds more of its address than the host, since the rest may be a secret.
#[derive(Deserialize)]
pub struct Fetch {
    url: String,
    method: String,
    headers: Vec<(String, String)>,
    body: Option<String>,
}

/// What came of a request, as far as its effects go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// It was never sent, or the server refused it with a 4xx status, 501 or 503.
    Refused,
    /// It may have arrived, and no answer came, or only another 5xx status, such as a proxy's timeout.
    Unanswered,
    Answered,
}

impl Fetch {
    /// Whether its method is one that HTTP defines as having no effect.
    pub fn is_safe(&self) -> bool {
        ["GET", "HEAD", "OPTIONS"].iter().any(|safe| self.method.eq_ignore_ascii_case(safe))
    }

    pub fn send(self, within: Duration) -> (Result<Json>, Delivery) {
        let mut delivery = Delivery::Refused;
        (self.exchange(within, &mut delivery), delivery)
    }

    fn exchange(self, within: Duration, delivery: &mut Delivery) -> Result<Json> {
        let url = Url::parse(&self.url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url =
            url.ok_or_else(|| Error::invalid("fetch takes a whole address that starts with http:// or https://."))?;
        let method: Method =
            self.method.parse().map_err(|_| Error::invalid("fetch's `method` is not an HTTP method."))?;
        let host = url.host_str().unwrap_or_default().to_owned();
        let failed = |cause: &dyn std::error::Error| {
            Error::new(Code::ProviderUnavailable, format!("fetch from {host} failed: {}.", super::root_cause(cause)))
        };
        let was_redirected = Arc::new(AtomicBool::new(false));
        let noted = was_redirected.clone();
        let redirects = Policy::custom(move |attempt| {
            noted.store(true, Ordering::SeqCst);
            Policy::default().redirect(attempt)
        });
        let request = super::build(super::builder(&url).redirect(redirects))?.request(method, url).timeout(within);
        let request = self.headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        let request = self.body.into_iter().fold(request, |request, body| request.body(body));
        let response = request.send();
        let was_redirected = was_redirected.load(Ordering::SeqCst);
        *delivery = match &response {
            // After a redirect, a refusal of the next request says nothing about the first.
            Ok(response) if was_redirected && response.status().is_success() => Delivery::Answered,
            _ if was_redirected => Delivery::Unanswered,
            Ok(response) => match response.status().as_u16() {
                400..500 | 501 | 503 => Delivery::Refused,
                500.. => Delivery::Unanswered,
                _ => Delivery::Answered,
            },
            Err(cause) if cause.is_connect() || cause.is_builder() => Delivery::Refused,
            Err(_) => Delivery::Unanswered,
        };
        let response = response.map_err(|cause| failed(&cause.without_url()))?;
        let mut headers = IndexMap::<&str, Vec<_>>::new();
        for (name, value) in response.headers() {
            headers.entry(name.as_str()).or_default().push(String::from_utf8_lossy(value.as_bytes()));
        }
        Ok(Json::object([
            ("status", u64::from(response.status().as_u16()).into()),
            ("statusText", response.status().canonical_reason().unwrap_or_default().into()),
            ("url", response.url().as_str().into()),
            ("headers", Json::object(headers.into_iter().map(|(name, values)| (name, values.join(", ").into())))),
            ("text", super::body(response).map_err(|cause| failed(&cause))?.into()),
        ]))
    }
}
