//! The workspace itself: its actors, methods, settings and activity.

mod actors;
mod describe;
mod events;
mod methods;
mod settings;
mod sign_in;
mod withheld;

pub(super) use actors::new_token;
pub use actors::{AddActor, ListActors, NewToken, RevokeActor, Scope, SetActor};
pub use describe::{Describe, JudgeSummary, Workspace};
pub use events::{Events, ListEvents};
pub(super) use methods::edit_manifest;
pub use methods::{AddMethod, ListMethods};
pub use settings::{ListActivity, SetSetting, ShowSettings};
pub(super) use sign_in::page_url;
pub(crate) use sign_in::{DEFAULT_ADDRESS, SIGN_IN_LASTS};
pub use sign_in::{LinkActor, SignInLink};
pub use withheld::{DiscardWithheld, ListWithheld, ReleaseWithheld};
