//! Asking the judge directly, and seeing its status and its log.

mod decide;
mod status;

pub use super::judges::built_in::EncoderState;
pub use decide::{Decide, DecideOptions, DecideRows, Decision, RowDecision};
pub use status::{Budget, DecisionLog, DecisionStatus, JudgeStatus, OtherJudge};
