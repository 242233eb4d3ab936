//! The client of `loupe serve`: an operation goes as JSON, and its reply or its error comes back as the same type.

mod events;

use std::io::{Read, Write};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use reqwest::blocking::{Body, Client, RequestBuilder, Response};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, DATE, HeaderMap, HeaderValue};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use url::Url;

use crate::domain::error::{Code, Error, Result};
use crate::domain::guardrail::risk::Mandate;
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::time::Timestamp;
use crate::net::{client, root_cause};

/// The header in which an export says how many rows it has.
pub const ROWS_HEADER: &str = "loupe-rows";
/// A clock that is off by less than this many milliseconds is left alone. `Date` has whole seconds only.
const SKEW: i64 = 3_000;

pub struct Remote {
    /// Ends with `/api/`.
    api: Url,
    headers: HeaderMap,
    client: Client,
    /// The server's clock less this machine's.
    skew: OnceLock<i64>,
}

/// One request on its way.
pub struct Request<'a> {
    remote: &'a Remote,
    mandate: Mandate,
    wait: Option<Duration>,
}

#[derive(Deserialize)]
struct Failure {
    error: Error,
}

impl Remote {
    pub fn new(url: &str, token: &str) -> Result<Self> {
        let api = Url::parse(&format!("{}/api/", url.trim().trim_end_matches('/').trim_end_matches("/api")));
        let api = api.ok().filter(|api| ["http", "https"].contains(&api.scheme()) && api.query().is_none());
        let api = api.ok_or_else(|| {
            Error::invalid(format!("'{url}' is not a server's address. Write it as https://loupe.example.com:7707."))
        })?;
        let mut bearer = HeaderValue::from_str(&format!("Bearer {token}")).map_err(|_| {
            Error::new(Code::Unauthenticated, "The token has characters that no token has. Copy it again.")
        })?;
        bearer.set_sensitive(true);
        let headers = HeaderMap::from_iter([(AUTHORIZATION, bearer)]);
        Ok(Self { client: client(&api, None)?, api, headers, skew: OnceLock::new() })
    }

    pub fn request(&self, mandate: Mandate, wait: Option<Duration>) -> Request<'_> {
        Request { remote: self, mandate, wait }
    }

    pub fn now(&self) -> Timestamp {
        Timestamp(self.skew.get().copied().unwrap_or(0)) + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    fn lost(&self, cause: &dyn std::error::Error, may_have_run: bool) -> Error {
        let (server, cause) = (self.api.origin().ascii_serialization(), root_cause(cause));
        let message = match may_have_run {
            true => format!("The connection to {server} broke ({cause}). Check whether the call took effect."),
            false => format!("{server} cannot be reached ({cause}). Check the address, and that `loupe serve` runs."),
        };
        Error::new(Code::Unreachable, message)
    }

    fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.headers(self.headers.clone()).send();
        let response = response.map_err(|cause| self.lost(&cause, !cause.is_connect()))?;
        self.skew.get_or_init(|| {
            let date = response.headers().get(DATE).and_then(|date| date.to_str().ok());
            let date = date.and_then(|date| chrono::DateTime::parse_from_rfc2822(date).ok());
            date.map(|date| date.timestamp_millis() - self.now().0).filter(|skew| skew.abs() > SKEW).unwrap_or(0)
        });
        if response.status().is_success() { Ok(response) } else { Err(self.read::<Failure>(response)?.error) }
    }

    fn read<T: DeserializeOwned>(&self, mut response: Response) -> Result<T> {
        let (status, mut text) = (response.status(), String::new());
        response.read_to_string(&mut text).map_err(|cause| self.lost(&cause, true))?;
        serde_json::from_str(&text).map_err(|_| {
            let server = self.api.origin().ascii_serialization();
            let cause = format!("{server} answered {status}, but not as this loupe would.");
            // A proxy answers so while the server behind it is down, and when it gives up on a slow call.
            if status.is_server_error() {
                let next = "Check that `loupe serve` runs, and whether the call took effect.";
                return Error::new(Code::Unreachable, format!("{cause} {next}"));
            }
            Error::invalid(format!("{cause} Check the address and its version."))
        })
    }
}

impl Request<'_> {
    /// Each of `parameters` that is not `null` goes into the query.
    fn url(&self, path: &str, parameters: Json) -> Result<Url> {
        let mut url = self.remote.api.join(path).map_err(|cause| Error::internal(cause.to_string()))?;
        let wait = Json::object([("wait", self.wait.map(|wait| wait.min(limits::LONG_POLL).as_secs_f64()).into())]);
        for part in [parameters, Json::of(&self.mandate)?, wait] {
            for (key, value) in part.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
                url.query_pairs_mut().append_pair(key, &value.text());
            }
        }
        Ok(url)
    }

    pub fn call<T: DeserializeOwned>(self, name: &str, operation: &impl Serialize) -> Result<T> {
        let body = serde_json::to_string(operation).map_err(|cause| Error::internal(cause.to_string()))?;
        limits::check_bytes("The request", body.len(), limits::REQUEST_BYTES)?;
        let mut request = self.remote.client.post(self.url(&format!("operations/{name}"), Json::Null)?);
        if let Some(wait) = self.wait {
            request = request.timeout(wait.min(limits::LONG_POLL) + limits::HEADERS_TIME);
        }
        self.remote.read(self.remote.send(request.header(CONTENT_TYPE, "application/json").body(body))?)
    }

    pub fn upload<T: DeserializeOwned>(self, import: &impl Serialize, file: std::fs::File) -> Result<T> {
        let request = self.remote.client.post(self.url("import", Json::of(import)?)?).body(Body::from(file));
        self.remote.read(self.remote.send(request)?)
    }

    /// Returns the number of rows.
    pub fn download(self, options: &Json, out: &mut dyn Write) -> Result<u64> {
        let mut response = self.remote.send(self.remote.client.get(self.url("export", options.clone())?))?;
        let rows = response.headers().get(ROWS_HEADER).and_then(|rows| rows.to_str().ok()?.parse().ok());
        let copied = std::io::copy(&mut response, out).and_then(|_| out.flush());
        copied.map_err(|cause| {
            Error::internal(format!("The export was cut off: {}. Run it again.", root_cause(&cause)))
        })?;
        Ok(rows.unwrap_or(0))
    }
}
