//! The one door. Identity, access, the guardrail and the audit line are applied here, for every front end.

mod catalogue;
mod context;
mod operation;
mod resource;
mod session;

pub use catalogue::{Answered, operations};
pub use context::Context;
pub use operation::{About, Cover, Operation, Watched};
pub use session::{Identity, Session};
