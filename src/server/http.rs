//! From a request to the door and back. The token and its rights are checked before any body is read.

use std::sync::Arc;

use axum::Router;
use axum::extract::{RawPathParams, Request, State};
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, any, get, on, post};

use super::arguments::{Extras, Shape};
use super::caller::Caller;
use super::capacity::Capacity;
use super::endpoint::Endpoint;
use super::hub::Hub;
use super::request::Parsed;
use super::routes::ENDPOINTS;
use super::{files, health, mcp, openai, openapi, page, stream, systemone};
use crate::domain::error::{Code, Error, Result};
use crate::domain::json::Arguments;
use crate::domain::text::words;
use crate::engine::admin::Describe;
use crate::engine::{About, Answered, Engine, Operation, Session, operations};

#[derive(Clone)]
pub struct Served {
    pub engine: Engine,
    pub hub: Hub,
    pub capacity: Arc<Capacity>,
    pub health: Arc<health::LastCheck>,
}

/// With `page`, it also serves browsers.
pub fn router(engine: &Engine, hub: &Hub, page: Option<page::Cookie>) -> Router {
    let router = page
        .map_or_else(Router::new, page::router)
        .route("/api/health", get(health::answer))
        .route("/api/openapi.json", get(document))
        .route("/api/events", get(events))
        .route("/api/import", post(files::import))
        .route("/api/export", get(files::export))
        .route("/api/operations/{name}", post(operation))
        .route("/v1/systemone", post(systemone::answer))
        .route("/v1/decisions", post(openai::answer))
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
        .with_state(Served {
            engine: engine.clone(),
            hub: hub.clone(),
            capacity: Arc::default(),
            health: Arc::default(),
        })
}

impl Served {
    /// Runs `call` in the caller's turn, and within the wait that `extras` asks for, again whenever what it waits on
    /// changes. Returns the reply as JSON.
    pub async fn answer(
        &self,
        mut caller: Caller,
        about: About,
        extras: Extras,
        call: impl Fn(&Session) -> Result<Answered> + Send + Sync + 'static,
    ) -> Result<String> {
        caller.session = caller.session.under(extras.mandate);
        let call = Arc::new(call);
        let run = move || {
            let call = call.clone();
            caller.clone().run(about, move |session| call(session))
        };
        Ok(self.hub.answer(extras.wait, run).await?.json)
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
    let mut caller = served.admit(&head.headers, Some(endpoint.about)).await?;
    let texts = [path_texts(path)?, query(&head.uri)].concat();
    let Parsed { value, memory } = caller.json_body(&head, body, Arguments::parse).await?;
    let (arguments, extras) = endpoint.shape.read(texts, value)?;
    if extras.wait.is_some() && !endpoint.can_wait {
        return Err(Error::invalid(
            "This call does not wait. Follow it with GET /api/queue/ID?wait=60, or /api/cards/ID?wait=60.",
        ));
    }
    let run = move |session: &Session| {
        let _reserved_while_it_runs = &memory;
        (endpoint.run)(session, &arguments, None)
    };
    caller.json_reply(served.answer(caller.clone(), endpoint.about, extras, run).await?, endpoint.about.is_read)
}

/// Any operation by its name, which is how loupe's own client calls.
async fn operation(State(served): State<Served>, path: PathParams, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    let name = path_texts(path)?.pop().unwrap_or_default().1;
    // An unknown name is refused below, as the least of reads.
    let about = operations().iter().find(|about| about.name == name).copied().unwrap_or(Describe::ABOUT);
    let mut caller = served.admit(&head.headers, Some(about)).await?;
    let (_, extras) = Shape::default().read(query(&head.uri), Arguments::default())?;
    let request = caller.json_body(&head, body, |text| Ok(text.to_owned())).await?;
    let run = move |session: &Session| {
        let Parsed { value, memory: _reserved_while_it_runs } = &request;
        session.run_named(&name, value)
    };
    caller.json_reply(served.answer(caller.clone(), about, extras, run).await?, about.is_read)
}

async fn document(State(served): State<Served>, headers: HeaderMap) -> Result<Response> {
    served.admit(&headers, None).await?.json_reply(openapi::document().to_string(), true)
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
