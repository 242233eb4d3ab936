//! Testing a candidate proposer on past work, before it ships.
//!
//! [`StartBacktest`] chooses the cases. [`ContinueBacktest`] runs some of them, and is repeated until none remains.

mod case;
mod read;
mod run;
mod start;

pub use read::{ListBacktestCases, ListBacktests, ListPastWork, ShowBacktest};
pub use run::ContinueBacktest;
pub use start::StartBacktest;

use super::Context;
use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::limits::MIB;
use crate::domain::queue::jewel::{Entry, Jewel};
use crate::domain::queue::method::Method;

/// What the candidate's answers to one back-test may take. Past it, only their outcomes are kept.
const ANSWER_BYTES: usize = 32 * MIB;

/// The method as it would be with the file at `path` as its jewel.
fn with_jewel(cx: &Context, method: &Method, path: &str) -> Result<Method> {
    // As for a dry run: it runs code with the jewel's roles, and may pay a model.
    cx.actor.check(Need::SCHEMA, "back-test a jewel")?;
    let entry = |export: &str| Entry { path: path.into(), export: export.into() };
    let jewel = match &method.jewel {
        Some(live) => Jewel { entry: entry(&live.entry.export), ..live.clone() },
        None => Jewel { entry: entry("default"), roles: Vec::new(), timeout: method.timeout },
    };
    Ok(Method { jewel: Some(jewel), ..method.clone() })
}
