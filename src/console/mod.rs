//! The terminal console. Events change the [`App`](app::App) and leave effects, views only read it, and
//! `shell` alone touches the terminal and the engine.

mod agreement;
mod app;
mod apps;
mod auto_approval;
mod cards;
mod config;
mod data;
mod dialog;
mod effects;
mod frame;
mod glossary;
mod items;
mod keys;
mod opinions;
mod paint;
mod pins;
mod queue;
mod settings;
mod shell;
mod team;
#[cfg(test)]
mod tests;
mod trace;
mod undo;
mod widgets;

pub use app::Start;
pub use config::check_config;
pub use shell::{open, require_terminal};
