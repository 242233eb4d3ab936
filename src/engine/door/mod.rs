//! The one door. Identity, access, the guardrail and the audit line are applied here, for every front end.

mod catalogue;
mod context;
mod operation;
mod resource;
mod scope;
mod session;
mod with;

pub use catalogue::{Answered, operations};
pub use context::Context;
pub use operation::{About, Cover, Operation, Watched};
pub(super) use scope::{no_table, sees_app, sees_card};
pub use session::{Identity, Session};
pub use with::With;
pub(super) use with::takes_options;
