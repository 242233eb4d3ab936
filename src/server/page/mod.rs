//! The page for browsers: the queue and the cards. It runs the console's operations, and holds no rule of its own.

mod card;
mod edit;
mod item;
mod list;
mod parts;
mod sign_in;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, HOST, IF_NONE_MATCH, ORIGIN};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get, post};
use maud::Markup;
pub use sign_in::Cookie;

use super::http::{self, Served};
use crate::domain::actor::Actor;
use crate::domain::error::{Code, Error, Result};
use crate::domain::text::words;
use crate::engine::queue::ShowItem;
use crate::engine::{Engine, Operation, Session};

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer`, a browser would also leave out the `Origin` that forms are checked by.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// A form's fields, or a query's.
#[derive(Default)]
struct Fields(Vec<(String, String)>);

impl Fields {
    /// Browsers send line breaks as CRLF.
    fn parse(text: &str) -> Result<Self> {
        let pairs = url::form_urlencoded::parse(text.as_bytes());
        Ok(Self(pairs.map(|(name, value)| (name.into_owned(), value.replace("\r\n", "\n"))).collect()))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

/// One request of a person who has signed in.
struct Visit {
    engine: Engine,
    actor: Actor,
    /// Every form carries it. Another site cannot know it, since it comes from the cookie.
    form_key: String,
    /// The number in the path.
    id: i64,
    fields: Fields,
}

enum Reply {
    Page(Markup),
    /// The page again, saying why nothing was done.
    Refused(Code, Markup),
    GoTo(String),
}

type Handler = fn(&Visit, &Session) -> Result<Reply>;

pub fn router(cookie: Cookie) -> Router<Served> {
    let cookie = Arc::new(cookie);
    let visited = |handler: Handler| {
        let cookie = cookie.clone();
        move |State(served), request| visit(served, cookie, handler, request)
    };
    let (signing_in, signing_out) = (cookie.clone(), cookie.clone());
    let sign_in = get(sign_in::show).post(move |served, request| sign_in::submit(served, signing_in, request));
    Router::new()
        .route("/", get(visited(list::show)))
        .route("/items/{id}", get(visited(item::show)).post(visited(item::decide)))
        .route("/items/{id}/claim", post(visited(item::claim)))
        .route("/items/{id}/edit", get(visited(edit::show)).post(visited(edit::save)))
        .route("/cards/{id}", get(visited(card::show)).post(visited(card::answer)))
        .route("/sign-in", sign_in.clone())
        .route("/sign-in/{secret}", sign_in)
        .route("/sign-out", post(move |served, request| sign_in::sign_out(served, signing_out, request)))
        .route("/page.css", asset("text/css; charset=utf-8", include_str!("../../../assets/page/page.css")))
        .route("/page.js", asset("text/javascript; charset=utf-8", include_str!("../../../assets/page/page.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("../../../assets/page/icon.svg")))
        .layer(axum::middleware::map_response(async |mut response: Response| {
            for (name, value) in HEADERS {
                response.headers_mut().entry(HeaderName::from_static(name)).or_insert(HeaderValue::from_static(value));
            }
            response
        }))
}

fn asset(kind: &'static str, text: &'static str) -> MethodRouter<Served> {
    let tag = format!("\"{}\"", words::hex(&words::sha256(text)[..8]));
    get(async move |request: HeaderMap| {
        let headers = [(CONTENT_TYPE, kind), (CACHE_CONTROL, "no-cache"), (ETAG, &tag)];
        match request.get(IF_NONE_MATCH).is_some_and(|known| *known == tag) {
            true => (StatusCode::NOT_MODIFIED, headers).into_response(),
            false => (headers, text).into_response(),
        }
    })
}

fn from_elsewhere() -> Error {
    Error::forbidden(
        "This form came from another site, or from an earlier sign-in, so nothing was done. Open the page again.",
    )
}

/// Browsers say where a form comes from. Older ones send only `Origin`.
fn check_origin(engine: &Engine, head: &Parts) -> Result<()> {
    let header = |name: &str| head.headers.get(name).and_then(|value| value.to_str().ok());
    let is_own = match (header("sec-fetch-site"), header(ORIGIN.as_str())) {
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => {
            origin.split_once("://").is_some_and(|(_, host)| Some(host) == header(HOST.as_str()))
                || engine.manifest().public_url.as_deref() == Some(origin)
        }
        (None, None) => true,
    };
    if is_own { Ok(()) } else { Err(from_elsewhere()) }
}

fn form_key(token: &str) -> String {
    words::hex(&words::sha256(&format!("form {token}"))[..16])
}

fn page(status: StatusCode, markup: Markup) -> Response {
    (status, Html(markup.into_string())).into_response()
}

fn failure(error: &Error) -> Response {
    page(http::status(error.code), parts::problem(error))
}

async fn visit(served: Served, cookie: Arc<Cookie>, handler: Handler, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let (token, is_form) = (cookie.token(&head.headers), head.method == Method::POST);
    let answer = async {
        if is_form {
            check_origin(&served.engine, &head)?;
        }
        let (mut caller, actor) = served.admit_token(token, None).await?;
        let (fields, _memory) = match is_form {
            true => caller.json_body(&head, body, Fields::parse).await.map(|it| (it.value, Some(it.memory)))?,
            false => (Fields(http::query(&head.uri)), None),
        };
        let id = head.uri.path().split('/').nth(2).map_or(Ok(0), str::parse);
        let id = id.map_err(|_| Error::not_found("There is no such page."))?;
        let visit = Visit { engine: served.engine.clone(), actor, form_key: form_key(token), id, fields };
        if !visit.actor.is_person() || (is_form && visit.fields.get("key") != Some(&visit.form_key)) {
            return Err(from_elsewhere());
        }
        let work = move |session: &Session| handler(&visit, session);
        let reply =
            if is_form { caller.clone().write(work).await } else { caller.clone().run(ShowItem::ABOUT, work).await };
        let (status, markup) = match reply? {
            Reply::GoTo(path) => return Ok(Redirect::to(&path).into_response()),
            Reply::Page(markup) => (StatusCode::OK, markup),
            Reply::Refused(code, markup) => (http::status(code), markup),
        };
        let kind = [(CONTENT_TYPE, "text/html; charset=utf-8")];
        Ok((status, kind, caller.json_reply(markup.into_string(), !is_form)?).into_response())
    };
    answer.await.unwrap_or_else(|error: Error| match error.code {
        Code::Unauthenticated => {
            let why = (!token.is_empty()).then_some("Your sign-in has ended.");
            let status =
                if token.is_empty() && head.uri.path() == "/" { StatusCode::OK } else { StatusCode::UNAUTHORIZED };
            page(status, sign_in::form(head.uri.path(), why))
        }
        _ => failure(&error),
    })
}
