//! TypeScript at work for an actor: what a script may ask for, a method's run, and the log of runs.

mod effects;
mod log;
mod method;
mod models;
mod rows;
mod run;

pub use log::Line;
pub use method::{Applied, LATE_FAILURE};
pub use models::{tool_parameters, unknown_parameters};
pub use run::{Findings, ScriptRun};
