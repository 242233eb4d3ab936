//! Approving proposals with no person, within an error budget, and the alerts of methods that run with none.
//!
//! A proposal is assessed before its transaction (`gates.rs`), and admitted inside it (`admit.rs`). Every commit
//! records the proposals that it has ended (`record.rs`).

mod admit;
mod alerts;
mod fit;
mod follow_up;
mod gates;
mod record;
mod what_if;

pub(super) use admit::{Admission, Assessment, admit};
pub(super) use alerts::{note_failure, note_success, standing_alerts};
pub use follow_up::{MarkWrong, ResumeAutoApproval};
pub(super) use gates::{Gates, assess, refresh};
pub(super) use record::{record_endings, restart_accounts, statuses};
pub use what_if::AskWhatIf;
