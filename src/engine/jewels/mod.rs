//! Jewels: handing them moments, running them in people's shadow, and the tools for writing one.

mod add;
mod follow;
mod identity;
mod jewel_run;
mod jobs;
mod pool;
mod propose;
mod scenario;
mod subjects;
mod trial;

pub use add::{AddJewel, AddedJewel};
pub(super) use identity::{Identities, on_disk, version_on_disk};
pub(super) use jewel_run::{Grader, JewelRun};
pub(super) use jobs::{adopt, has_lost, note_lost, pin};
pub(super) use pool::{Pool, PoolJob};
pub use propose::Propose;
pub use scenario::RunScenario;
pub(super) use subjects::{Subjects, check_subject_kept, waiting_subject};
pub use trial::TryJewel;
