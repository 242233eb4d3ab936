//! Taking back whatever withdrew a column's proofs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::advance;
use crate::domain::actor::Need;
use crate::domain::assurance::{Goal, Proof, ProofState};
use crate::domain::error::{Error, Result};
use crate::domain::ids::ReviewId;
use crate::domain::log::Topic;
use crate::domain::tables::table::{AiColumn, Field};
use crate::domain::text::words;
use crate::engine::columns::loaded::{ACTOR, LoadedColumn};
use crate::engine::columns::show::{Column, show};
use crate::engine::{About, Context, Operation};
use crate::store::{Db, UndoPoint};

/// What is about to end a column's proofs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Change {
    /// The review that it comes of.
    pub review: Option<ReviewId>,
    pub is_disproof: bool,
    /// It renames or empties values, which no copy of the judge's answers would bring back.
    pub is_final: bool,
}

/// Runs `work`, which withdraws proofs of the column that was `before`, so that it can be undone. If none is in force,
/// an earlier change stays undoable.
pub fn undoably(db: &Db, before: &LoadedColumn, change: Change, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let (field, column) = (before.field.id, before.column.clone());
    let mut proofs = db.all_proofs(field)?;
    let last_proof = proofs.last().map(|proof| proof.id).unwrap_or_default();
    proofs.retain(|proof| proof.stands() || matches!(proof.state, ProofState::Checking | ProofState::Finished));
    if change.is_final {
        db.drop_undo_point(field)?;
    } else if !proofs.is_empty() {
        let with_audit = |proof: Proof| (proof.clone(), proof.audit);
        let point = UndoPoint {
            renamed: column.renamed.clone(),
            predates_learning: column.predates_learning,
            column,
            proofs: proofs.into_iter().map(with_audit).collect(),
            last_proof,
            review: change.review,
            is_disproved: change.is_disproof,
        };
        db.save_undo_point(field, &point)?;
    } else if let Some(point) = db.undo_point(field)? {
        db.prune_undo_point(field)?;
        db.update_undo_point(field, &UndoPoint { review: None, ..point })?;
    }
    work()?;
    db.mark_undo_point(field)
}

/// Why the column cannot be put back, if it cannot. `forgiven` cells may hold an option that it did not have.
fn obstacle(db: &Db, loaded: &LoadedColumn, point: &UndoPoint, forgiven: u64) -> Result<Option<String>> {
    if db.all_proofs(loaded.field.id)?.last().is_some_and(|proof| proof.id != point.last_proof) {
        return Ok(Some("a new proof has begun since".into()));
    }
    if let Some(name) = point.column.inputs().find(|name| loaded.table.locate(name).is_err()) {
        return Ok(Some(format!("the field '{name}', which it read, is gone")));
    }
    for option in loaded.question().options().keys().filter(|it| !point.column.question.options().contains_key(*it)) {
        let cells = db.manual_count(loaded.ids(), option, loaded.question().is_tags())?;
        if cells > forgiven {
            let (option, cells) = (words::excerpt(option), words::count(cells, "cell"));
            return Ok(Some(format!("people have chosen '{option}' since, in {cells}. Change those first")));
        }
    }
    Ok(None)
}

fn restore(cx: &Context, db: &Db, loaded: &LoadedColumn, point: UndoPoint) -> Result<LoadedColumn> {
    let (table, id) = loaded.ids();
    let (renamed, predates_learning) = (point.renamed.clone(), point.predates_learning);
    let column = AiColumn {
        renamed,
        predates_learning,
        second_opinion: loaded.column.second_opinion,
        counts: loaded.column.counts,
        ..point.column.clone()
    };
    let mut field = Field { ai: Some(column.clone()), ..loaded.field.clone() };
    field.shape_for(&column.question);
    db.save_field(&field)?;
    db.prune_undo_point(id)?;
    if !column.asks_the_same(&loaded.column) {
        db.reset_cells(table, id, cx.now())?;
    } else if !point.is_disproved {
        db.reopen_cells_under(table, id, f64::INFINITY, cx.now())?;
    }
    db.apply_undo_point((table, id), &point, (ACTOR, column.goal.as_ref().and_then(Goal::sought)), cx.now())?;
    db.set_plan(id, Default::default(), "")?;
    LoadedColumn::named(cx.core, db, &loaded.table.name, &field.name)
}

/// If this review withdrew the column's proofs, and they can be brought back, it brings them back.
pub fn undo_with_review(cx: &Context, db: &Db, loaded: LoadedColumn, review: ReviewId) -> Result<LoadedColumn> {
    match db.undo_point(loaded.field.id)?.filter(|point| point.review == Some(review)) {
        Some(point) if obstacle(db, &loaded, &point, 1)?.is_none() => restore(cx, db, &loaded, point),
        _ => Ok(loaded),
    }
}

/// Takes back the change that last withdrew a column's proofs, and any since. The column is defined as it was, and the
/// proofs stand again for the cells that nobody has touched. Decisions that people have made meanwhile stay, and count.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct UndoColumn {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
}

impl Operation for UndoColumn {
    type Reply = Column;
    const ABOUT: About = About::new("columns.undo", Need::Reviewer, "undo a change to an AI column");

    fn audit(&self) -> Option<String> {
        Some(format!("took back a change to the AI column {} of {}", self.field, self.table))
    }

    fn run(self, cx: &Context) -> Result<Column> {
        cx.actor.check(Need::SCHEMA, Self::ABOUT.doing)?;
        cx.write(Topic::Data, |db| {
            let loaded = LoadedColumn::named(cx.core, db, &self.table, &self.field)?;
            let refused = |why: &str| Error::conflict(format!("No proof of '{}' can be restored: {why}.", self.field));
            let Some(point) = db.undo_point(loaded.field.id)? else {
                return Err(refused("no change has withdrawn one, or values were renamed or emptied since"));
            };
            if point.is_disproved {
                return Err(refused("corrections showed that it was wrong. If the last was a slip, undo that review"));
            }
            if let Some(why) = obstacle(db, &loaded, &point, 0)? {
                return Err(refused(&why));
            }
            advance(cx.core, db, &restore(cx, db, &loaded, point)?)?;
            show(cx, db, &self.table, &self.field)
        })
    }
}
