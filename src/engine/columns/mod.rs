//! AI columns: defining them, filling them in the background, and people's decisions on their cells.

mod define;
mod fill;
mod learn;
mod loaded;
mod proof;
mod report;
mod review;
mod show;

pub use define::add::AddColumn;
pub use define::change::SetColumn;
pub use define::options::ColumnOptions;
pub(crate) use define::options::{open_question, question_for};
pub use define::refill::Refill;
pub(crate) use define::triage::set_up_triage;
pub use fill::FillColumn;
pub(super) use fill::Fills;
pub(super) use learn::learner::{ModelCaches, learned};
pub use learn::reasons::{Explained, Neighbour, Reasons};
pub use learn::second_look::SecondLook;
pub(super) use learn::vectors::{delete_unused_vectors, prune_vectors};
pub use proof::{FinishReview, FinishStep, ListGoals, UndoColumn};
pub(super) use proof::{record_overwrite, standing};
pub use report::ReportColumn;
pub(super) use review::decide::correct_cell;
pub use review::decide::{CellChoice, ReviewCell, Reviewed, Seen};
pub use review::groups::{AcceptCells, Accepted, Group, ListGroups, RefusedCell, SeenCell};
pub use review::list::{Decided, ListReview, OutsideAnswer, ReviewOrder, Waiting};
pub use review::undo::UndoReview;
pub use show::{Column, ShowColumn};

use crate::domain::answer::question::Question;
use crate::domain::answer::{Answer, AnswerStatus};
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::error::Result;
use crate::domain::log::HumanOutcome;
use crate::store::Db;

/// Brings the logged answer of a cell, as the judge left it, up to date, with what a person made of it.
fn update_logged_answer(db: &Db, question: &Question, cell: &Cell, outcome: Option<HumanOutcome>) -> Result<()> {
    let (Some(id), Some(suggestion), Some(confidence)) = (cell.decision_id, &cell.suggestion, cell.judged_confidence())
    else {
        return Ok(());
    };
    let status = if cell.status == CellStatus::Auto { AnswerStatus::Auto } else { AnswerStatus::Review };
    let (kind, value) = (question.kind(), question.value_of(suggestion));
    db.update_answer(id, &Answer { kind, value, confidence, status, probabilities: indexmap::IndexMap::new() }, outcome)
}
