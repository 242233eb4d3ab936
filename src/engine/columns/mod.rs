//! AI columns: defining them, filling them in the background, and people's decisions on their cells.

mod add;
mod change;
mod fill;
mod review;
mod review_list;
mod show;

pub use add::AddColumn;
pub use change::{Refill, SetColumn};
pub use fill::FillColumn;
pub(super) use fill::Fills;
pub use review::{CellChoice, ReviewCell, Reviewed, Seen, UndoReview};
pub use review_list::{ListReview, Waiting};
pub use show::{Column, ShowColumn};

use crate::domain::answer::{Answer, AnswerStatus};
use crate::domain::cell::{Cell, CellStatus};
use crate::domain::error::Result;
use crate::domain::judge_config::JudgeConfig;
use crate::domain::log::HumanOutcome;
use crate::domain::question::{DEFAULT_THRESHOLD, Question};
use crate::domain::table::AiColumn;
use crate::store::Db;

/// The confidence from which the judge's answer is written with no review. `None` if none is enough.
fn threshold(column: &AiColumn, judge: Option<&JudgeConfig>) -> Option<f64> {
    let default = matches!(judge, Some(JudgeConfig::Hosted(_))).then_some(DEFAULT_THRESHOLD);
    column.question.review().or(default).filter(|_| !column.advisory)
}

/// Brings the logged answer of a cell, as the judge left it, up to date, with what a person made of it.
fn settle(db: &Db, question: &Question, cell: &Cell, outcome: Option<HumanOutcome>) -> Result<()> {
    let (Some(id), Some(suggestion), Some(confidence)) = (cell.decision_id, &cell.suggestion, cell.confidence) else {
        return Ok(());
    };
    let status = if cell.status == CellStatus::Auto { AnswerStatus::Auto } else { AnswerStatus::Review };
    let (kind, value) = (question.kind(), question.value_of(suggestion));
    db.settle_answer(id, &Answer { kind, value, confidence, status, probabilities: indexmap::IndexMap::new() }, outcome)
}
