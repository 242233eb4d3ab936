//! TypeScript at work for an actor: what a script may ask for, a method's run, and the log of runs.

mod effects;
mod log;
mod method;
mod models;
mod rows;
mod run;

pub use log::Line;
pub use method::Applied;
pub use run::ScriptRun;
