//! A team's record: second opinions, the audit, its figures, and erasing.

mod audit;
mod forget;
mod opinions;
mod report;
mod residue;
mod retention;
mod sampling;

pub use audit::ListAudit;
pub(crate) use audit::write_audit;
pub use forget::{Forget, Forgotten};
pub(super) use opinions::count_opinions;
pub use opinions::{GiveOpinion, ListOpinions, SettleOpinion};
pub use report::ReportTeam;
pub(super) use retention::apply_retention;
pub(super) use sampling::{consider_cell, consider_items, people_on_column, people_on_method};
