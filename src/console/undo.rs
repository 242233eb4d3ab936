//! Undo: this sitting's cell decisions, and the approvals and dismissals that are still in their window.

use std::sync::{Arc, OnceLock};

use super::app::App;
use super::effects::Part;
use super::{data, queue};
use crate::domain::error::Error;
use crate::domain::ids::{ItemId, ReviewId};
use crate::domain::time::Timestamp;
use crate::engine::columns::UndoReview;
use crate::engine::queue::UndoResolution;

pub enum Step {
    Item {
        id: ItemId,
        until: Timestamp,
    },
    /// `reviews` is set once the decision is stored, which is before its undo can run.
    Cells {
        reviews: Arc<OnceLock<Vec<ReviewId>>>,
        place: Box<data::Place>,
    },
}

#[derive(Default)]
pub struct Undo {
    pub steps: Vec<Step>,
    under_way: usize,
}

impl Undo {
    /// The cursor is about to jump, so a decision now would be on the wrong thing.
    pub fn is_under_way(&self) -> bool {
        self.under_way > 0
    }
}

impl App {
    pub fn undo_last(&mut self) {
        match self.undo.steps.pop() {
            None => self.tell("There is nothing to undo."),
            Some(Step::Item { id, until }) if until <= self.now => {
                self.undo.steps.retain(|step| matches!(step, Step::Cells { .. }));
                self.complain(format!("Too late to undo: the decision on item {id} has taken effect."));
            }
            Some(Step::Item { id, .. }) => {
                self.undo.under_way += 1;
                self.change(
                    Part::Queue,
                    move |session| session.run(UndoResolution { id }),
                    |app, result| {
                        app.undo.under_way -= 1;
                        match result {
                            Ok(item) => queue::restore(app, item),
                            Err(error) => app.fail(&error),
                        }
                    },
                );
            }
            Some(Step::Cells { reviews, place }) => {
                self.undo.under_way += 1;
                let job = move |session: &crate::engine::Session| {
                    // Every one is tried, whatever becomes of the others.
                    let ids = reviews.get().into_iter().flatten().rev();
                    let results: Vec<_> = ids.map(|id| session.run(UndoReview { id: *id })).collect();
                    let last = results.into_iter().collect::<Result<Vec<_>, _>>()?.pop();
                    last.ok_or_else(|| Error::conflict("That decision was refused, so there is nothing to undo."))
                };
                self.change(Part::Data, job, |app, result| {
                    app.undo.under_way -= 1;
                    match result {
                        Ok(cell) => data::restore(app, *place, cell),
                        Err(error) => app.fail(&error),
                    }
                });
            }
        }
    }
}
