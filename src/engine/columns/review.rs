//! A person's decision on one cell, and taking it back.

use serde::{Deserialize, Serialize};

use super::{SetColumn, settle};
use crate::domain::actor::Need;
use crate::domain::cell::{Cell, CellStatus};
use crate::domain::error::{Error, Result};
use crate::domain::ids::{ReviewId, RowId};
use crate::domain::json::Json;
use crate::domain::log::{HumanOutcome, Topic};
use crate::domain::question::{Question, QuestionType};
use crate::domain::table::Field;
use crate::engine::{About, Context, Operation, tables};
use crate::store::{Db, Review};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum CellChoice {
    #[default]
    Accept,
    Change(Json),
    /// Adds the option to a choice, which takes `schema` access, and picks it.
    NewOption(String),
    /// The cell stays empty, and is not asked about again.
    NoneFits,
}

/// A cell as it was shown. The judge may have rescored it since; the decision is on what the person saw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Seen {
    pub revision: i64,
    pub suggestion: Option<String>,
    pub confidence: Option<f64>,
}

impl From<&Cell> for Seen {
    fn from(cell: &Cell) -> Self {
        Self { revision: cell.revision, suggestion: cell.suggestion.clone(), confidence: cell.confidence }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ReviewCell {
    pub table: String,
    pub field: String,
    pub row_id: RowId,
    pub choice: CellChoice,
    /// Refuse if the row's sources, the question or the cell's value have changed since.
    pub seen: Option<Seen>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Reviewed {
    pub review_id: ReviewId,
    pub row_id: RowId,
    pub field: String,
    pub value: Json,
    pub status: CellStatus,
    /// `None` if nothing had been suggested.
    pub outcome: Option<HumanOutcome>,
}

fn outcome(cell: &Cell, question: &Question, value: Option<&str>) -> Option<HumanOutcome> {
    let suggestion = cell.suggestion.as_deref()?;
    let agrees = value.map_or(question.is_unsure(suggestion), |value| value == suggestion);
    Some(if agrees { HumanOutcome::Confirmed } else { HumanOutcome::Changed })
}

impl Operation for ReviewCell {
    type Reply = Reviewed;
    const ABOUT: About = About::new("review", Need::Reviewer, "review a cell");

    fn run(self, cx: &Context) -> Result<Reviewed> {
        cx.actor.check(Need::WRITE, Self::ABOUT.doing)?;
        cx.write(Topic::Data, |db| {
            let (table, now) = (db.table(&self.table)?, cx.now());
            let (field, column) = table.column(&self.field)?;
            let row = tables::existing_row(db, &table, self.row_id)?;
            let before = self.as_seen(db.cell(field.id, row.id)?.unwrap_or_default())?;
            let value = self.value(field, &column.question, &before)?;
            let outcome = outcome(&before, &column.question, value.as_deref());
            settle(db, &column.question, &before, outcome)?;
            db.save_cell(field.id, &before.set(&cx.actor, now), None)?;
            db.update_row(table.id, row.id, &[(field.id, value.clone())], (&cx.actor.name, true), now)?;
            db.next_lesson(field.id)?;
            if let CellChoice::NewOption(name) = &self.choice {
                self.add_option(cx, db, &column.question, name)?;
            }
            // Only the first decision on an answer of the judge counts towards its acceptance.
            let counts = before.confidence.is_some() && before.status != CellStatus::Manual;
            let accepted = outcome.filter(|_| counts).map(|outcome| outcome == HumanOutcome::Confirmed);
            let value_before = row.get(&table, field.id).map(str::to_owned);
            let review = Review {
                field: field.id,
                actor: cx.actor.name.clone(),
                at: now,
                value,
                accepted,
                before,
                value_before,
            };
            let (review_id, value) = (db.add_review(&review)?, field.read(review.value.as_deref()));
            Ok(Reviewed {
                review_id,
                row_id: row.id,
                field: field.name.clone(),
                value,
                status: CellStatus::Manual,
                outcome,
            })
        })
    }
}

impl ReviewCell {
    fn as_seen(&self, cell: Cell) -> Result<Cell> {
        let (row, stale) = (self.row_id, self.seen.as_ref().is_some_and(|seen| seen.revision != cell.revision));
        match (&self.seen, &cell.set_by) {
            (_, Some(by)) if cell.status == CellStatus::Manual && (stale || self.choice == CellChoice::Accept) => {
                Err(Error::conflict(format!("Row {row} was already decided by {by}.")).with("resolvedBy", by.as_str()))
            }
            _ if stale => Err(Error::conflict(format!("Row {row} has changed since it was shown. Look at it again."))),
            (Some(seen), _) => Ok(Cell { suggestion: seen.suggestion.clone(), confidence: seen.confidence, ..cell }),
            (None, _) => Ok(cell),
        }
    }

    fn value(&self, field: &Field, question: &Question, cell: &Cell) -> Result<Option<String>> {
        let row = self.row_id;
        match (&self.choice, cell.suggestion.as_deref()) {
            (CellChoice::Accept, None) => {
                Err(Error::conflict(format!("Row {row} has no suggestion yet. Give it a value, or wait for the fill.")))
            }
            (CellChoice::Accept, Some(label)) if question.is_unsure(label) => Err(Error::invalid(format!(
                "The judge is unsure of row {row}, and that cannot be accepted. Choose a value."
            ))),
            (CellChoice::Accept, Some(label)) => field.store(&label.into()),
            (CellChoice::Change(value), _) => field.store(value)?.map(Some).ok_or_else(|| {
                Error::invalid(
                    "A change needs a value. Say that none fits, or hand the cell back by updating it to null.",
                )
            }),
            (CellChoice::NewOption(name), _) => Ok(Some(name.clone())),
            (CellChoice::NoneFits, _) => Ok(None),
        }
    }

    fn add_option(&self, cx: &Context, db: &Db, question: &Question, name: &str) -> Result<()> {
        cx.actor.check(Need::SCHEMA, "add an option")?;
        if question.kind() != QuestionType::Choice {
            return Err(Error::invalid("Only a choice takes a new option. Change the column's question instead."));
        }
        let options = question.options().clone().into_iter().chain([(name.to_owned(), None)]).collect();
        let question = Some(question.reworded(question.text(), options)?);
        cx.audit(format!("added an option to the AI column {} of {}", self.field, self.table));
        SetColumn { table: self.table.clone(), field: self.field.clone(), question, ..SetColumn::default() }
            .apply(cx, db)
    }
}

/// Takes back one's own last decision on a cell, and with it the example and the count that it made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UndoReview {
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
            let (row, table) = (review.before.row_id, db.table_with(review.field)?.ok_or_else(missing)?);
            let (_, column) = table.ai_columns().find(|(field, _)| field.id == review.field).ok_or_else(missing)?;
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
            let question = &column.question;
            let still_asked = review
                .before
                .suggestion
                .iter()
                .chain(&review.value_before)
                .all(|old| question.labels().any(|label| label == old));
            let (before, value) = match still_asked {
                true => (review.before.clone(), review.value_before.clone()),
                false => (cell.next(CellStatus::Pending, cx.now()), None),
            };
            let earlier = outcome(&before, question, value.as_deref()).filter(|_| before.by_person);
            settle(db, question, &review.before, earlier)?;
            db.save_cell(review.field, &before, None)?;
            db.update_row(table.id, row, &[(review.field, value)], (&cx.actor.name, before.by_person), cx.now())?;
            db.next_lesson(review.field)?;
            db.remove_review(self.id, &review).map(|()| before)
        })
    }
}
