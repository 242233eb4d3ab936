//! The engine: every rule that needs the database, a judge or a process, behind one door ([`Session::run`]).

pub mod admin;
pub mod apps;
pub mod backtests;
pub mod columns;
pub mod decisions;
pub mod guardrail;
pub mod jewels;
pub mod ledger;
pub mod notify;
pub mod queue;
pub mod tables;
pub mod team;
pub mod training;
pub mod webhooks;

mod assurance;
mod auto_approval;
mod background;
pub(crate) mod backup;
mod changes;
mod couriers;
pub(crate) mod doctor;
mod door;
mod handle;
mod history;
mod judges;
mod live_manifest;
mod liveness;
mod scripts;
pub mod workspace;

pub use background::Background;
pub use changes::Subscription;
pub use door::{About, Answered, Context, Cover, Identity, Operation, Session, Watched, With, operations};
use door::{no_table, sees_app, sees_card, takes_options};
pub use handle::{Engine, Options};

/// The server's way to bound one call's wait for the write lock, and what one read loads.
pub(crate) use crate::store::{with_read_limit, with_wait_limit};

/// Random bytes from the operating system, in hexadecimal.
fn random_hex<const BYTES: usize>() -> crate::Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|cause| crate::Error::internal(format!("There is no randomness: {cause}.")))?;
    Ok(crate::domain::text::words::hex(&bytes))
}
