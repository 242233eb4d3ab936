use serde::{Deserialize, Serialize};

use super::decide::outcome;
use crate::domain::actor::Need;
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::error::{Error, Result};
use crate::domain::ids::ReviewId;
use crate::domain::log::Topic;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::columns::{proof, update_logged_answer};
use crate::engine::{About, Context, Operation};

/// Takes back one's own last decision on a cell, and with it the example and the count that it made. If a proof
/// rested on it as a spot check, the proof is reopened. If it withdrew a proof, that is restored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UndoReview {
    /// The review's id.
    pub id: ReviewId,
}

impl Operation for UndoReview {
    type Reply = Cell;
    const ABOUT: About = About::new("review.undo", Need::Reviewer, "undo a review");

    fn run(self, cx: &Context) -> Result<Cell> {
        let missing =
            || Error::not_found(format!("There is no review {} to undo: it was undone, or its row is gone.", self.id));
        cx.write(Topic::Data, |db| {
            let review = db.review(self.id)?.ok_or_else(missing)?;
            let (row, loaded) =
                (review.before.row_id, LoadedColumn::load(cx.core, db, review.field)?.ok_or_else(missing)?);
            let cell = db.cell(review.field, row)?.ok_or_else(missing)?;
            if review.actor != cx.actor.name {
                return Err(Error::forbidden(format!(
                    "Only {} can undo this review. Change the cell instead.",
                    review.actor
                )));
            }
            if cell.revision != review.before.revision + 1 || db.last_review(review.field, row)? != Some(self.id) {
                return Err(Error::conflict(format!(
                    "Too late to undo: row {row} has changed since. Change the cell instead."
                )));
            }
            let loaded = proof::undo_with_review(cx, db, loaded, self.id)?;
            let (question, mut old) = (loaded.question(), review.before.suggestion.iter().chain(&review.value_before));
            let before = match old.all(|old| question.allows(old)) {
                true => proof::retract(cx.core, db, &loaded, &review)?,
                false => cell.next(CellStatus::Pending, cx.now()),
            };
            let value = review.value_before.clone();
            let value = value.filter(|_| matches!(before.status, CellStatus::Auto | CellStatus::Manual));
            let earlier = outcome(&before, question, value.as_deref()).filter(|_| before.by_person);
            update_logged_answer(db, question, &review.before, earlier)?;
            db.save_cell(review.field, &before, None)?;
            db.update_row(
                loaded.table.id,
                row,
                &[(review.field, value)],
                (&cx.actor.name, before.by_person),
                cx.now(),
            )?;
            db.advance_training_version(review.field)?;
            db.drop_waiting_opinion(review.field, row)?;
            db.remove_review(self.id, &review)?;
            proof::advance(cx.core, db, &loaded).map(|()| before)
        })
    }
}
