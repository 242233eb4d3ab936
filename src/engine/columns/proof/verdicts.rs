//! What a person's decision on a cell, or its undoing, means for the proof that stands for the cell's answer.

use super::ColumnProofs;
use crate::domain::assurance::{Proof, ProofState};
use crate::domain::columns::acceptance::ReviewKind;
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::columns::priority::ReviewPriority;
use crate::domain::error::Result;
use crate::domain::tables::table::{Field, Table};
use crate::engine::assurance;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::handle::Core;
use crate::store::{Db, Frozen, Part, Review};

/// The cell's frozen answer and its proof, unless the cell was altered before anyone had judged that answer.
fn entry(db: &Db, loaded: &LoadedColumn, cell: &Cell) -> Result<Option<(Frozen, Proof)>> {
    let entry = db.frozen(loaded.field.id, cell.row_id)?;
    let is_judged = |entry: &Frozen| entry.upheld.is_some() && cell.status == CellStatus::Manual;
    let Some(entry) = entry.filter(|entry| is_judged(entry) || entry.revision == cell.revision) else {
        return Ok(None);
    };
    Ok(db.proof(entry.proof)?.map(|proof| (entry, proof)))
}

/// Whether answers were written on the strength of this check, and still stand.
fn rests_on(proof: &Proof, entry: &Frozen) -> bool {
    let is_counted = entry.part == Part::Set && entry.number < proof.sample.checks;
    is_counted && (proof.is_written() || proof.is_set_kept)
}

/// Records the verdict of a decision on the cell that was `before`. Returns the verdict that it replaces.
pub fn record(
    core: &Core,
    db: &Db,
    loaded: &LoadedColumn,
    before: &Cell,
    value: Option<&str>,
    kind: ReviewKind,
) -> Result<Option<bool>> {
    let Some((entry, proof)) = entry(db, loaded, before)? else { return Ok(None) };
    let is_right = kind != ReviewKind::Bulk && value.is_some() && loaded.question().agrees(&entry.answer, value);
    db.set_upheld(&entry, Some(is_right))?;
    if entry.upheld == Some(true) && !is_right && rests_on(&proof, &entry) {
        assurance::resume(&ColumnProofs::new(core, db, loaded), proof)?;
    }
    Ok(entry.upheld)
}

/// A decided spot check whose value a write to its row has changed counts as an error.
pub fn record_overwrite(core: &Core, db: &Db, table: &Table, field: &Field, before: &Cell) -> Result<()> {
    let Some(column) = field.ai.as_ref().filter(|_| before.status == CellStatus::Manual) else { return Ok(()) };
    let loaded = LoadedColumn::of(core, table, field, column);
    match record(core, db, &loaded, before, None, ReviewKind::SecondLook)? {
        Some(true) => super::advance(core, db, &loaded),
        _ => Ok(()),
    }
}

/// Takes a review's verdict back. Returns the cell as it has to be restored, since the proof may have moved on.
pub fn retract(core: &Core, db: &Db, loaded: &LoadedColumn, review: &Review) -> Result<Cell> {
    let before = review.before.clone();
    if let Some((entry, proof)) = entry(db, loaded, &before)? {
        db.set_upheld(&entry, review.upheld_before)?;
        if rests_on(&proof, &entry) && review.upheld_before != Some(true) {
            assurance::resume(&ColumnProofs::new(core, db, loaded), proof)?;
        }
    }
    if !matches!(before.status, CellStatus::Review | CellStatus::Auto) {
        return Ok(before);
    }
    let entry = entry(db, loaded, &before)?;
    // The reviewer may have been shown an earlier model's suggestion, and the proof stands for its own.
    let suggestion = entry.as_ref().map(|(entry, _)| entry.answer.clone()).or(before.suggestion.clone());
    let before = Cell { suggestion, ..before };
    let waiting = |priority| Cell { status: CellStatus::Review, priority, ..before.clone() };
    Ok(match entry.map(|(entry, proof)| (entry.part, entry.is_drawn, proof.state, entry.number)) {
        Some((Part::Set, true, ProofState::Checking, number) | (Part::Later, true, ProofState::Certified, number)) => {
            waiting(ReviewPriority::spot_check(number))
        }
        Some((Part::Set, false, ProofState::Checking, _)) => waiting(ReviewPriority::FROZEN),
        Some((.., ProofState::Certified | ProofState::Proven, _)) if before.status == CellStatus::Auto => before,
        _ if before.status == CellStatus::Auto && loaded.is_sure(&before) => before,
        _ if before.priority.is_pick() => waiting(before.priority),
        _ => waiting(before.priority).prioritised_by_margin(),
    })
}
