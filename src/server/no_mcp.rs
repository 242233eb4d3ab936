//! Stands in for `mcp.rs` in a build that lacks its feature.

use axum::response::Response;

use crate::domain::error::{Error, Result};
use crate::engine::Session;

pub const SKILL: &str = include_str!("../../assets/skill/SKILL.md");

pub fn over_stdio(_: Session) -> Result<()> {
    Err(Error::not_built("mcp"))
}

pub(super) async fn over_http() -> Result<Response> {
    Err(Error::not_built("mcp"))
}
