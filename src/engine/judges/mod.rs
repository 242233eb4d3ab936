//! What every use of a judge shares: the registry, the daily budget, the decision log and the loaded encoder.

pub mod ask;
pub mod budget;
pub mod built_in;
pub mod registry;
#[cfg(test)]
mod tests;

pub use ask::{Asking, ask_one};
pub use built_in::BuiltIn;

use super::handle::Core;
use crate::domain::error::Result;
use crate::domain::log::Topic;

/// How many requests to an outside judge one call or one column has in flight.
pub const AT_ONCE: usize = 16;

/// Deletes the log entries and usage counts that are past their time.
pub fn purge(core: &Core) -> Result<()> {
    let now = core.now();
    if core.read(|db| db.needs_purge(now))? { core.write_lazily(Topic::Judge, |db| db.purge(now)) } else { Ok(()) }
}
