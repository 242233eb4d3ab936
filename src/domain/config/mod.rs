//! What `loupe.toml` and the workspace's settings say.

mod auto_approve;
pub mod backtests;
pub mod chat_model;
pub mod judge;
pub mod manifest;
pub mod notify;
pub mod paths;
mod rules;
pub mod settings;
pub mod webhook;
