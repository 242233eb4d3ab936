//! Signing in and out, and the cookie that keeps a browser signed in.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{COOKIE, ORIGIN, SET_COOKIE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};

use super::{Fields, check_origin, failure, form_key, from_elsewhere, page, parts};
use crate::domain::error::{Code, Error, Result};
use crate::engine::admin::SIGN_IN_LASTS;
use crate::server::blocking;
use crate::server::http::{Served, status};
use crate::server::request::read_body;

const FORM_BYTES: usize = 4 << 10;

pub struct Cookie {
    name: String,
    is_secure: bool,
}

impl Cookie {
    /// A cookie goes to every port of its host, so two servers there need two names.
    pub fn new(port: u16, is_secure: bool) -> Self {
        Self { name: format!("loupe_{port}"), is_secure }
    }

    /// Empty if there is none.
    pub(super) fn token<'a>(&self, headers: &'a HeaderMap) -> &'a str {
        let all = headers.get_all(COOKIE).into_iter().filter_map(|header| header.to_str().ok());
        let mut all = all.flat_map(|header| header.split(';')).filter_map(|cookie| cookie.trim().split_once('='));
        all.find(|(name, _)| *name == self.name).map_or("", |(_, token)| token)
    }

    /// It is `Lax`, so that a notice's link opens signed in. That is safe, since no GET changes anything.
    fn set(&self, head: &Parts, token: &str, seconds: u64, next: &str) -> Response {
        let is_https = head.headers.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
        let secure = if self.is_secure || is_https { "; Secure" } else { "" };
        let cookie = format!("{}={token}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}", self.name);
        ([(SET_COOKIE, cookie)], Redirect::to(next)).into_response()
    }
}

/// `next` is where it leads afterwards.
pub fn form(next: &str, problem: Option<&str>) -> Markup {
    parts::document(
        "Sign in",
        None,
        "sign-in",
        html! {
            h1 { "Sign in" }
            @if let Some(problem) = problem { p.note.bad role="alert" { (problem) } }
            p { "Open the link that an admin made for you with " code { "loupe actors link" } ", or paste your token here." }
            form method="post" action="/sign-in" {
                input type="hidden" name="next" value=(next);
                label for="token" { "Token" }
                input #token type="password" name="token" autocomplete="current-password" required;
                .bar { button.main { "Sign in" } }
            }
        },
    )
}

fn refusal(error: &Error, next: &str) -> Response {
    match error.code {
        Code::Unauthenticated | Code::Forbidden => page(status(error.code), form(next, Some(&error.message))),
        _ => failure(error),
    }
}

/// A link is used up by its button, and not by being opened, which a chat's preview does too.
pub async fn show(State(served): State<Served>, uri: Uri) -> Response {
    let Some(secret) = uri.path().strip_prefix("/sign-in/").map(str::to_owned) else {
        return page(StatusCode::OK, form("/", None));
    };
    let engine = served.engine.clone();
    match served.capacity.lookups.run(move || engine.signs_in(&secret)).await {
        Err(error) => refusal(&error, "/"),
        Ok(actor) => page(
            StatusCode::OK,
            parts::document(
                "Sign in",
                None,
                "link",
                html! {
                    h1 { "Sign in to " (parts::line(&served.engine.name())) }
                    p { "This link works once. This browser then stays signed in for " (SIGN_IN_LASTS.0.as_secs() / 86_400) " days." }
                    form method="post" { .bar { button.main { "Sign in as " (actor.name) } } }
                },
            ),
        ),
    }
}

async fn read(served: &Served, request: Request) -> Result<(Parts, Fields)> {
    let ((head, body), mut bytes) = (request.into_parts(), Vec::new());
    check_origin(&served.engine, &head)?;
    read_body(&head, body, FORM_BYTES, |chunk| {
        bytes.extend_from_slice(&chunk);
        Ok(())
    })
    .await?;
    Ok((head, Fields::parse(&String::from_utf8_lossy(&bytes))?))
}

pub async fn submit(State(served): State<Served>, cookie: Arc<Cookie>, request: Request) -> Response {
    let (head, fields) = match read(&served, request).await {
        Ok(form) => form,
        Err(error) => return failure(&error),
    };
    let secret = head.uri.path().strip_prefix("/sign-in/").or(fields.get("token")).unwrap_or_default().to_owned();
    let is_own = |path: &&str| {
        (path.starts_with("/items/") || path.starts_with("/cards/"))
            && path.chars().all(|c| c == '/' || c.is_ascii_alphanumeric())
    };
    let next = fields.get("next").filter(is_own).unwrap_or("/").trim_end_matches("/claim");
    let (engine, guess) = (served.engine.clone(), secret.clone());
    let signed_in = async {
        // A wrong guess takes one look-up, and no thread that waits for the write lock.
        served.capacity.lookups.run(move || engine.signs_in(&guess)).await?;
        blocking(move || served.engine.sign_in(&secret)).await
    };
    signed_in
        .await
        .map_or_else(|error| refusal(&error, next), |token| cookie.set(&head, &token, SIGN_IN_LASTS.0.as_secs(), next))
}

pub async fn sign_out(State(served): State<Served>, cookie: Arc<Cookie>, request: Request) -> Response {
    let signed_out = async {
        let (head, fields) = read(&served, request).await?;
        let token = cookie.token(&head.headers).to_owned();
        if fields.get("key") != Some(&form_key(&token)) {
            return Err(from_elsewhere());
        }
        if let Ok((caller, _)) = served.admit_token(&token, None).await {
            caller.write(move |_| served.engine.sign_out(&token)).await?;
        }
        Ok(cookie.set(&head, "", 0, "/"))
    };
    signed_out.await.unwrap_or_else(|error: Error| failure(&error))
}
