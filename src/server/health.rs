//! `GET /api/health`: whether the database can be read and written now. It takes no token.

use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::blocking;
use super::http::{Served, json};
use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::engine::Engine;

/// Anyone may ask, so one check serves all who ask within this time.
const FRESH: Duration = Duration::from_millis(100);

/// The last check, and when it ended.
pub type LastCheck = tokio::sync::Mutex<Option<(Health, Instant)>>;

#[derive(Clone)]
pub struct Health {
    status: &'static str,
    problem: Option<String>,
}

pub async fn answer(State(served): State<Served>) -> Result<Response> {
    let mut last = served.health.clone().lock_owned().await;
    let Health { status, problem } = match &*last {
        Some((health, at)) if at.elapsed() < FRESH => health.clone(),
        // The lock goes with the thread, so that clients who hang up cannot start many checks at once.
        _ => blocking(move || Ok(last.insert((check(&served.engine), Instant::now())).0.clone())).await?,
    };
    let code = if problem.is_none() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    let body = [("status", status.into()), ("version", env!("CARGO_PKG_VERSION").into())];
    let body = Json::object(body.into_iter().chain(problem.map(|problem| ("problem", problem.into()))));
    Ok((code, json(body.to_string())).into_response())
}

fn check(engine: &Engine) -> Health {
    if let Err(error) = engine.probe_read() {
        return Health { status: "down", problem: Some(error.cause().into()) };
    }
    match engine.probe_write() {
        Ok(()) => Health { status: "ok", problem: None },
        Err(error) => Health { status: "read_only", problem: Some(error.cause().into()) },
    }
}
