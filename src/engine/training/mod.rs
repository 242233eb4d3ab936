//! Training a method's own model from its graded pairs, and serving it.

mod dataset;
mod files;
mod folder;
mod grade;
mod in_use;
mod runs;
mod serve;
mod start;
mod work;

pub use dataset::{DatasetFile, DatasetRow, ListDatasetRows, ShowDataset};
pub use files::{FilePart, ListRunFiles, ReadRunFile, RunFile};
pub use grade::GradeRun;
pub use in_use::UseRun;
pub use runs::{CancelRun, ListRuns, ShowRun};
pub(super) use serve::find_model;
pub use start::{Train, TrainingStarted};
pub(super) use work::work;
