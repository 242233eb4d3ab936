//! What loupe's HTTP clients share, and `fetch` for scripts.

mod fetch;
pub mod hub;
mod key;
pub mod notify;
mod retry;

use std::io::Read;
use std::time::{Duration, SystemTime};

use reqwest::blocking::{Client, ClientBuilder};
use reqwest::header::HeaderMap;
use url::{Host, Url};

pub use fetch::{Delivery, Fetch};
pub use key::{authorization, key_of};
pub use retry::{Failure, with_retries};

use crate::domain::error::{Error, Result};
use crate::domain::limits;

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

/// A client that follows no redirect. `patience` is how long the other side may say nothing.
pub fn client(url: &Url, patience: Option<Duration>) -> Result<Client> {
    let builder = builder(url).redirect(reqwest::redirect::Policy::none()).timeout(patience);
    // Reading the system's certificates would take most of a command's time.
    build(if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder })
}

fn builder(url: &Url) -> ClientBuilder {
    let builder = Client::builder()
        .user_agent(concat!("loupe/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(5))
        // Sooner than a server closes an idle connection, so that no request is sent on one that is closing.
        .pool_idle_timeout(limits::HEADERS_TIME / 2);
    if is_loopback(url) { builder.no_proxy() } else { builder }
}

fn build(builder: ClientBuilder) -> Result<Client> {
    builder.build().map_err(|cause| Error::internal(format!("HTTP cannot be set up: {cause}.")))
}

/// A reply's body, as text. One past the limit of a request is refused.
pub fn body(response: reqwest::blocking::Response) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    match response.take(limits::REQUEST_BYTES as u64 + 1).read_to_end(&mut bytes)? {
        ..=limits::REQUEST_BYTES => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        _ => Err(std::io::Error::other(format!(
            "the reply is over the limit of {} MiB",
            limits::REQUEST_BYTES / limits::MIB
        ))),
    }
}

/// Whether a provider's error says that the input is more than the model can read.
pub fn says_too_large(error: &str) -> bool {
    const SIGNS: [&str; 5] = [
        "max_tokens_exceeded",
        "context_length_exceeded",
        "exceed_context_size",
        "maximum context length",
        "prompt is too long",
    ];
    SIGNS.iter().any(|sign| error.contains(sign))
}

/// A reply's `model` goes into the log, so it is taken only if it looks like a name, and does not hold the key.
pub fn model_name(name: Option<&str>, key: &str) -> Option<String> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./:@".contains(c);
    let is_name = |name: &&str| (1..=100).contains(&name.len()) && name.chars().all(plain);
    name.filter(is_name).filter(|name| key.len() < 8 || !name.contains(key)).map(str::to_owned)
}

/// The last of an error's causes, which says most and holds no URL.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// `retry-after-ms`, or else `Retry-After` as seconds or as a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name: &str, unit: f64| Duration::try_from_secs_f64(text(name)?.parse::<f64>().ok()? * unit).ok();
    let date = || {
        let date = SystemTime::from(chrono::DateTime::parse_from_rfc2822(text("retry-after")?).ok()?);
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    };
    let wait = number("retry-after-ms", 1e-3).or_else(|| number("retry-after", 1.0)).or_else(date);
    wait.map(|wait| wait.min(Duration::from_secs(86_400)))
}
