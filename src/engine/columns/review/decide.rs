//! A person's decision on one cell.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::answer::question::{Question, QuestionType};
use crate::domain::columns::acceptance::ReviewKind;
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::columns::provenance::How;
use crate::domain::error::{Error, Result};
use crate::domain::ids::{FieldId, ReviewId, RowId};
use crate::domain::json::Json;
use crate::domain::log::{HumanOutcome, Topic};
use crate::domain::tables::table::Field;
use crate::domain::tables::tags;
use crate::engine::columns::define::withdraw::reopened_words;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::columns::{SetColumn, proof, update_logged_answer};
use crate::engine::{About, Context, Operation, tables, team};
use crate::store::{Db, Review};

/// What a reviewer makes of a suggestion.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum CellChoice {
    /// The suggestion is right.
    #[default]
    Accept,
    /// Another value is right.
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
    /// The revision that was shown. It goes up with each change.
    pub revision: i64,
    /// What the judge suggested.
    pub suggestion: Option<String>,
    /// How sure the judge was, from 0 to 1.
    pub confidence: Option<f64>,
}

impl Seen {
    /// Stands for whatever revision the cell has.
    pub(crate) const ANY_REVISION: i64 = -1;
}

impl From<&Cell> for Seen {
    fn from(cell: &Cell) -> Self {
        Self { revision: cell.revision, suggestion: cell.suggestion.clone(), confidence: cell.confidence }
    }
}

/// Decides one cell of an AI column. The judge learns from the value.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ReviewCell {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
    /// The row's `_id`.
    pub row_id: RowId,
    /// What the reviewer makes of it.
    pub choice: CellChoice,
    /// Refuse if the row's sources, the question or the cell's value have changed since. Without it, accepting an answer
    /// that a proof is checking counts as a bulk decision.
    pub seen: Option<Seen>,
}

/// A stored review. `UndoReview` takes its id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Reviewed {
    /// The id by which it can be undone.
    pub review_id: ReviewId,
    /// The row's `_id`.
    pub row_id: RowId,
    /// The field's name.
    pub field: String,
    /// The cell's value now.
    pub value: Json,
    /// The cell's status now.
    pub status: CellStatus,
    /// `None` if nothing had been suggested.
    pub outcome: Option<HumanOutcome>,
    /// What else came of it, if the reviewer should know.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

pub(super) fn outcome(cell: &Cell, question: &Question, value: Option<&str>) -> Option<HumanOutcome> {
    let suggestion = cell.suggestion.as_deref()?;
    Some(if question.agrees(suggestion, value) { HumanOutcome::Confirmed } else { HumanOutcome::Changed })
}

impl Operation for ReviewCell {
    type Reply = Reviewed;
    const ABOUT: About = About::new("review", Need::Reviewer, "review a cell");

    fn run(self, cx: &Context) -> Result<Reviewed> {
        cx.actor.check(Need::WRITE, Self::ABOUT.doing)?;
        cx.write(Topic::Data, |db| {
            let loaded = LoadedColumn::named(cx.core, db, &self.table, &self.field)?;
            let (mut reviewed, at_stake) =
                (self.apply(cx, db, &loaded, false)?, db.provenance(loaded.field.id)?.proven);
            let mut loaded = loaded;
            // A colleague, or this reviewer's last decision, may have added it a moment ago.
            if let CellChoice::NewOption(name) = &self.choice
                && !loaded.question().options().contains_key(name)
            {
                let reopened = self.add_option(cx, db, loaded.question(), name, reviewed.review_id)?;
                reviewed.note = (reopened > 0).then(|| reopened_words(reopened, "Undoing this review"));
                loaded = LoadedColumn::named(cx.core, db, &self.table, &self.field)?;
            }
            proof::advance(cx.core, db, &loaded)?;
            if reviewed.note.is_none() && at_stake > 0 && db.provenance(loaded.field.id)?.proven < at_stake {
                reviewed.note = db.current_proof(loaded.field.id)?.and_then(|proof| proof.why);
            }
            Ok(reviewed)
        })
    }
}

impl ReviewCell {
    /// If it refuses, it has written nothing.
    pub(super) fn apply(&self, cx: &Context, db: &Db, loaded: &LoadedColumn, is_bulk: bool) -> Result<Reviewed> {
        let (LoadedColumn { table, field, .. }, now) = (loaded, cx.now());
        let row = tables::existing_row(db, table, self.row_id)?;
        let before = self.as_seen(db, field.id, db.cell(field.id, row.id)?.unwrap_or_default())?;
        let value = self.value(field, loaded.question(), &before)?;
        let outcome = outcome(&before, loaded.question(), value.as_deref());
        let is_unseen = self.choice == CellChoice::Accept && self.seen.is_none();
        let is_frozen = before.status == CellStatus::Review && before.priority.is_frozen();
        let kind = match before.status {
            _ if is_bulk || (is_unseen && is_frozen) => ReviewKind::Bulk,
            CellStatus::Manual => ReviewKind::SecondLook,
            _ if before.is_spot_check() => ReviewKind::SpotCheck,
            _ => ReviewKind::Single,
        };
        update_logged_answer(db, loaded.question(), &before, outcome)?;
        let how = match (kind, before.how) {
            (ReviewKind::Bulk, Some(How::Proven)) if value == before.suggestion => How::ProvenBulk,
            (ReviewKind::Bulk, _) => How::Bulk,
            (ReviewKind::SpotCheck, _) | (_, Some(How::SpotCheck)) => How::SpotCheck,
            _ => How::Reviewed,
        };
        let note = (kind == ReviewKind::Bulk && before.is_spot_check()).then(|| {
            format!(
                "Row {} is a spot check, and was accepted with no value named, so it counts as an error. To have it \
                 count as it is, undo this and give the value.",
                row.id
            )
        });
        db.save_cell(field.id, &before.set(&cx.actor, how, now), None)?;
        db.update_row(table.id, row.id, &[(field.id, value.clone())], (&cx.actor.name, true), now)?;
        db.advance_training_version(field.id)?;
        let counts = before.judged_confidence().is_some() && matches!(kind, ReviewKind::Single | ReviewKind::SpotCheck);
        let review = Review {
            field: field.id,
            actor: cx.actor.name.clone(),
            at: now,
            kind,
            accepted: outcome.filter(|_| counts).map(|outcome| outcome == HumanOutcome::Confirmed),
            upheld_before: proof::record(cx.core, db, loaded, &before, value.as_deref(), kind)?,
            value_before: row.get(table, field.id).map(str::to_owned),
            value,
            before,
        };
        let (review_id, value) = (db.add_review(&review)?, field.read(review.value.as_deref()));
        if matches!(kind, ReviewKind::Single | ReviewKind::SpotCheck) {
            team::consider_cell(cx, db, (field.id, row.id), &loaded.column, &value)?;
        }
        Ok(Reviewed {
            review_id,
            row_id: row.id,
            field: field.name.clone(),
            value,
            status: CellStatus::Manual,
            outcome,
            note,
        })
    }

    fn as_seen(&self, db: &Db, field: FieldId, cell: Cell) -> Result<Cell> {
        let row = self.row_id;
        let stale = match self.seen.as_ref().map(|seen| seen.revision) {
            Some(seen) if ![cell.revision, Seen::ANY_REVISION].contains(&seen) => {
                !db.is_only_asked_again(field, row, seen)?
            }
            _ => false,
        };
        match (&self.seen, &cell.set_by) {
            (_, Some(by)) if cell.status == CellStatus::Manual && (stale || self.choice == CellChoice::Accept) => {
                Err(Error::conflict(format!("Row {row} was already decided by {by}.")).with("resolvedBy", by.as_str()))
            }
            _ if stale => Err(Error::conflict(format!("Row {row} has changed since it was shown. Look at it again."))),
            (Some(seen), _) if cell.status != CellStatus::Manual => {
                let unnamed = cell.confidence.filter(|_| seen.suggestion == cell.suggestion);
                Ok(Cell { suggestion: seen.suggestion.clone(), confidence: seen.confidence.or(unnamed), ..cell })
            }
            _ => Ok(cell),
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
            (CellChoice::NewOption(_), _) if question.kind() != QuestionType::Choice => {
                Err(Error::invalid("Only a choice takes a new option. Change the column's question instead."))
            }
            (CellChoice::NewOption(name), _) => Ok(Some(name.clone())),
            (CellChoice::NoneFits, _) => Ok(question.is_tags().then(|| tags::NONE.into())),
        }
    }

    /// Returns how many written cells that reopens.
    fn add_option(&self, cx: &Context, db: &Db, question: &Question, name: &str, review: ReviewId) -> Result<u64> {
        cx.actor.check(Need::SCHEMA, "add an option")?;
        let options = question.options().clone().into_iter().chain([(name.to_owned(), None)]).collect();
        let question = Some(question.reworded(question.text(), options)?);
        cx.audit(format!("added an option to the AI column {} of {}", self.field, self.table));
        SetColumn { table: self.table.clone(), field: self.field.clone(), question, ..SetColumn::default() }.apply(
            cx,
            db,
            &Default::default(),
            Some(review),
        )
    }
}

/// Reviews a cell again with the value on which a disagreement was settled, unless it has that or its row is gone.
pub fn correct_cell(cx: &Context, db: &Db, field: FieldId, row_id: RowId, value: &Json) -> Result<()> {
    let Some(loaded) = LoadedColumn::load(cx.core, db, field)? else { return Ok(()) };
    let Some(row) = db.row(&loaded.table, row_id)? else { return Ok(()) };
    if loaded.field.read(row.get(&loaded.table, field)).same(value) {
        return Ok(());
    }
    cx.actor.check(Need::WRITE, ReviewCell::ABOUT.doing)?;
    let choice = if value.is_null() { CellChoice::NoneFits } else { CellChoice::Change(value.clone()) };
    ReviewCell { row_id, choice, ..ReviewCell::default() }.apply(cx, db, &loaded, false)?;
    db.touch(Topic::Data);
    proof::advance(cx.core, db, &loaded)
}
