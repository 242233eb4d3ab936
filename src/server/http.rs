//! From a request to the door and back. The token and its rights are checked before any body is read.

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{RawPathParams, Request, State};
use axum::http::header::{
    AUTHORIZATION, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE,
};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, request::Parts};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, any, get, on, post};
use futures_util::StreamExt;
use tokio::time::Instant;

use super::arguments::Shape;
use super::endpoint::Endpoint;
use super::hub::Hub;
use super::routes::ENDPOINTS;
use super::{blocking, files, mcp, openapi, stream, systemone};
use crate::domain::error::{Code, Error, Result};
use crate::domain::json::{Arguments, Json};
use crate::domain::{limits, words};
use crate::engine::{About, Engine, Identity, Session, operations};

/// A body has to come at least this fast, in bytes a second, once its first ten seconds are over.
const SLOWEST: f64 = 10_000.0;

#[derive(Clone)]
pub struct Served {
    engine: Engine,
    pub hub: Hub,
}

pub fn router(engine: &Engine, hub: &Hub) -> Router {
    let health = Json::object([("status", "ok".into()), ("version", env!("CARGO_PKG_VERSION").into())]).to_string();
    let router = Router::new()
        .route("/api/health", get(async || json(health)))
        .route("/api/openapi.json", get(document))
        .route("/api/events", get(events))
        .route("/api/import", post(files::import))
        .route("/api/export", get(files::export))
        .route("/api/operations/{name}", post(operation))
        .route("/v1/systemone", post(systemone::answer))
        .route("/v1/models", get(systemone::models))
        .route("/mcp", any(mcp::over_http));
    let add = |router: Router<Served>, endpoint: &'static Endpoint| {
        let verb = MethodFilter::try_from(endpoint.verb.clone()).unwrap_or(MethodFilter::GET);
        router.route(
            &format!("/api{}", endpoint.path),
            on(verb, move |served, path, request| call(endpoint, served, path, request)),
        )
    };
    ENDPOINTS
        .iter()
        .fold(router, add)
        .fallback(|served, request| no_route(served, request, StatusCode::NOT_FOUND))
        .method_not_allowed_fallback(|served, request| no_route(served, request, StatusCode::METHOD_NOT_ALLOWED))
        .with_state(Served { engine: engine.clone(), hub: hub.clone() })
}

impl Served {
    /// The bearer's session, if they may do what `about` asks.
    pub async fn admit(&self, headers: &HeaderMap, about: Option<About>) -> Result<Session> {
        let header = headers.get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.split_once(' '));
        let token = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or_else(|| {
            let message =
                "This takes a token, as `Authorization: Bearer …`. An admin makes one with `loupe actors add`.";
            Error::new(Code::Unauthenticated, message)
        })?;
        let session = self.engine.session(Identity::Token(token.1.trim().into()));
        blocking(move || {
            let actor = session.actor()?;
            about.map_or(Ok(()), |about| actor.check(about.need, about.doing)).map(|()| session)
        })
        .await
    }
}

pub fn json(text: String) -> Response {
    ([(CONTENT_TYPE, "application/json")], text).into_response()
}

pub fn status(code: Code) -> StatusCode {
    match code {
        Code::Invalid | Code::GuardrailContextRequired => StatusCode::BAD_REQUEST,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::Forbidden | Code::Disabled | Code::RejectedByPerson => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::Conflict | Code::Held => StatusCode::CONFLICT,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::MethodFailed => StatusCode::UNPROCESSABLE_ENTITY,
        Code::Limit | Code::BudgetExceeded => StatusCode::TOO_MANY_REQUESTS,
        Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        Code::ProviderRejected | Code::ProviderUnavailable | Code::Unreachable => StatusCode::BAD_GATEWAY,
        Code::Timeout => StatusCode::GATEWAY_TIMEOUT,
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let mut response = (status(self.code), json(self.body().to_string())).into_response();
        let retry = self.details.get("retryAfterSeconds").and_then(|seconds| seconds.text().parse().ok());
        let challenge = (self.code == Code::Unauthenticated).then(|| HeaderValue::from_static("Bearer"));
        for (name, value) in [(RETRY_AFTER, retry), (WWW_AUTHENTICATE, challenge)] {
            response.headers_mut().extend(value.map(|value| (name, value)));
        }
        response
    }
}

pub fn query(uri: &Uri) -> Vec<(String, String)> {
    url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect()
}

/// Hands over a body as it comes, unless it is over `limit`, stalls or only trickles.
pub async fn read_body(
    head: &Parts,
    body: Body,
    limit: usize,
    mut take: impl FnMut(Bytes) -> Result<()>,
) -> Result<()> {
    let stated = head.headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    limits::check_bytes("The request", stated.unwrap_or(0), limit)?;
    let (mut chunks, mut length, started) = (body.into_data_stream(), 0, Instant::now());
    loop {
        let earned = started + std::time::Duration::from_secs_f64(length as f64 / SLOWEST);
        let chunk = tokio::time::timeout_at(earned.min(Instant::now()) + limits::HEADERS_TIME, chunks.next()).await;
        let stalled = |_| Error::invalid("The request's body stalled, and nothing was done. Send it again.");
        let Some(chunk) = chunk.map_err(stalled)? else { return Ok(()) };
        let chunk = chunk
            .map_err(|_| Error::invalid("The request's body was cut off, and nothing was done. Send it again."))?;
        length += chunk.len();
        limits::check_bytes("The request", length, limit).and_then(|()| take(chunk))?;
    }
}

pub async fn whole_body(head: &Parts, body: Body) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_body(head, body, limits::REQUEST_BYTES, |chunk| {
        bytes.extend(chunk);
        Ok(())
    })
    .await?;
    Ok(bytes)
}

/// Having no body is the same as `null`.
pub async fn json_body<T: Send + 'static>(head: &Parts, body: Body, read: fn(&str) -> Result<T>) -> Result<T> {
    let (bytes, encoding) = (whole_body(head, body).await?, head.headers.get(CONTENT_ENCODING).cloned());
    let is_small = bytes.len() < 1 << 14 && encoding.is_none();
    let parse = move || {
        let bytes = encoding.map_or(Ok(None), |encoding| unpack(&bytes, &encoding))?.unwrap_or(bytes);
        let text = String::from_utf8(bytes).map_err(|_| Error::invalid("The body is not UTF-8 text. Send JSON."))?;
        let text = text.trim_start_matches('\u{feff}');
        read(if text.trim().is_empty() { "null" } else { text })
    };
    if is_small { parse() } else { blocking(parse).await }
}

/// `typesafe-sdk` compresses its larger requests wherever Python has zstd.
fn unpack(bytes: &[u8], encoding: &HeaderValue) -> Result<Option<Vec<u8>>> {
    match encoding.as_bytes() {
        b"identity" => Ok(None),
        b"zstd" => zstd::bulk::decompress(bytes, limits::REQUEST_BYTES).map(Some).map_err(|cause| {
            Error::invalid(format!("The body is not zstd, or is over the limit of 16 MiB unpacked ({cause})."))
        }),
        _ => Err(Error::invalid("The only Content-Encoding that is taken is zstd. Send the body as it is.")),
    }
}

type PathParams = Result<RawPathParams, axum::extract::rejection::RawPathParamsRejection>;

fn path_texts(path: PathParams) -> Result<Vec<(String, String)>> {
    let path = path.map_err(|_| Error::invalid("The path is not UTF-8 text. Percent-encode its UTF-8 bytes."))?;
    Ok(path.iter().map(|(key, text)| (key.into(), text.into())).collect())
}

async fn call(
    endpoint: &'static Endpoint,
    State(served): State<Served>,
    path: PathParams,
    request: Request,
) -> Result<Response> {
    let (head, body) = request.into_parts();
    let session = served.admit(&head.headers, Some(endpoint.about)).await?;
    let texts = [path_texts(path)?, query(&head.uri)].concat();
    let (arguments, extras) = endpoint.shape.read(texts, json_body(&head, body, Arguments::parse).await?)?;
    if extras.wait.is_some() && !endpoint.can_wait {
        return Err(Error::invalid(
            "This call does not wait. Follow it with GET /api/queue/ID?wait=60, or /api/cards/ID?wait=60.",
        ));
    }
    let (session, arguments) = (session.under(extras.mandate), std::sync::Arc::new(arguments));
    Ok(json(served.hub.answer(extras.wait, move || (endpoint.run)(&session, &arguments, None)).await?.json))
}

/// Any operation by its name, which is how loupe's own client calls.
async fn operation(State(served): State<Served>, path: PathParams, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    let name = path_texts(path)?.pop().unwrap_or_default().1;
    let session = served.admit(&head.headers, operations().iter().find(|about| about.name == name).copied()).await?;
    let (_, extras) = Shape::default().read(query(&head.uri), Arguments::default())?;
    let (session, request) =
        (session.under(extras.mandate), std::sync::Arc::new(json_body(&head, body, Json::parse_request).await?));
    Ok(json(served.hub.answer(extras.wait, move || session.run_named(&name, &request)).await?.json))
}

async fn document(State(served): State<Served>, headers: HeaderMap) -> Result<Response> {
    served.admit(&headers, None).await.map(|_| json(openapi::document().to_string()))
}

async fn events(State(served): State<Served>, headers: HeaderMap) -> Result<Response> {
    stream::open(served.admit(&headers, None).await?, served.hub, &headers).await
}

async fn no_route(State(served): State<Served>, request: Request, status: StatusCode) -> Result<Response> {
    let (head, _) = request.into_parts();
    if head.uri.path().starts_with("/api/") {
        served.admit(&head.headers, None).await?;
    }
    let (verb, path) = (&head.method, words::excerpt(head.uri.path()));
    Ok((status, Error::not_found(format!("There is no route {verb} {path}. /api/openapi.json lists them.")))
        .into_response())
}
