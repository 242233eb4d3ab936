//! Undo: this sitting's cell decisions and row edits, and the approvals and dismissals that are still in their window.

use std::sync::{Arc, OnceLock};

use super::app::App;
use super::effects::Part;
use super::keys::Action;
use super::paint::{Text, Tone};
use super::{data, queue};
use crate::domain::error::{Error, Result};
use crate::domain::ids::{ItemId, ReviewId};
use crate::domain::queue::item::Item;
use crate::domain::time::Timestamp;
use crate::engine::columns::{FinishReview, UndoColumn, UndoReview};
use crate::engine::queue::UndoResolution;

pub enum Step {
    Items {
        ids: Vec<ItemId>,
        /// What the screen called them.
        name: String,
        until: Timestamp,
    },
    /// `reviews` is set once the decision is stored, which is before its undo can run.
    Cells {
        reviews: Arc<OnceLock<Vec<ReviewId>>>,
        place: Box<data::Place>,
    },
    RowEdit(data::RowEdit),
    /// A step of finishing early, by the request that takes it back.
    Finish(FinishReview),
    /// A change to a column that withdrew its proof.
    Column(UndoColumn),
    /// Something that cannot be undone, and the words that say so. Without it, `u` would undo what came before.
    Final(String),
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

    /// The decision on it was refused.
    pub fn forget(&mut self, id: ItemId) {
        self.steps.retain_mut(|step| {
            let Step::Items { ids, .. } = step else { return true };
            ids.retain(|sent| *sent != id);
            !ids.is_empty()
        });
    }
}

impl App {
    /// To follow the news of a decision.
    pub fn undo_hint(&self) -> Text {
        Tone::Quiet.of(format!("  {} undoes", self.key_of(Action::Undo)))
    }

    /// Notes that `what` has been done, for good.
    pub fn no_undo(&mut self, what: &str) {
        self.undo.steps.push(Step::Final(format!("{what} cannot be undone.")));
    }

    pub fn undo_last(&mut self) {
        match self.undo.steps.pop() {
            None => self.tell("There is nothing to undo."),
            Some(Step::Final(why)) => self.complain(why),
            Some(Step::RowEdit(edit)) => edit.undo(self),
            Some(Step::Finish(undo)) => self.perform(Part::Data, undo, |app, _| {
                data::start_over(app);
                app.tell("Undone: the suggestions wait for review again.");
            }),
            Some(Step::Column(undo)) => self.perform(Part::Data, undo, |app, _| {
                data::start_over(app);
                app.tell("Undone: the column is as it was, with its proof.");
            }),
            Some(Step::Items { name, until, .. }) if until <= self.now => {
                self.undo.steps.retain(|step| !matches!(step, Step::Items { .. }));
                self.complain(format!("Too late to undo: the decision on {name} has taken effect."));
            }
            Some(Step::Items { ids, .. }) => {
                self.undo.under_way += 1;
                let job = move |session: &crate::engine::Session| {
                    Ok(ids.into_iter().map(|id| session.run(UndoResolution { id })).collect())
                };
                self.change(Part::Queue, job, |app, results: Result<Vec<Result<Item>>>| {
                    app.undo.under_way -= 1;
                    let results = results.unwrap_or_default();
                    let undone: Vec<&Item> = results.iter().flatten().collect();
                    undone.iter().rev().for_each(|item| queue::restore(app, Item::clone(item)));
                    if undone.len() > 1 {
                        app.tell(format!("Undone: {} items wait again.", undone.len()));
                    }
                    if let Some(error) = results.iter().find_map(|result| result.as_ref().err()) {
                        app.fail(error);
                    }
                });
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
