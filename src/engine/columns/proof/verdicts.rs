//! What a person's decision on a cell, or its undoing, means for the proof that stands for the cell's answer.

use super::ColumnProofs;
use crate::domain::assurance::{Goal, Proof, ProofState};
use crate::domain::columns::acceptance::ReviewKind;
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::columns::priority::ReviewPriority;
use crate::domain::columns::provenance::How;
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
    is_counted && proof.stands()
}

/// Whether accepting the cell in bulk leaves it in its proof's set. Nobody has looked at it, so a check can still be
/// drawn of it, and a written proof still covers it.
fn stays_in_set(entry: &Frozen, proof: &Proof, value: Option<&str>) -> bool {
    let is_open = (proof.state == ProofState::Checking && proof.audit.is_some()) || proof.stands();
    let is_check = entry.is_drawn && (proof.state == ProofState::Checking || entry.number < proof.sample.checks);
    is_open && !is_check && entry.part == Part::Set && value == Some(&entry.answer)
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
    if kind == ReviewKind::Bulk && stays_in_set(&entry, &proof, value) {
        return db.follow_revision(&entry, before.revision + 1).map(|()| None);
    }
    let is_right = match loaded.gate.goal().and_then(Goal::sought).filter(|_| proof.audit.is_some()) {
        _ if kind == ReviewKind::Bulk => false,
        Some(sought) => value != Some(sought),
        None => value.is_some() && loaded.question().agrees(&entry.answer, value),
    };
    db.set_upheld(&entry, Some(is_right))?;
    if entry.upheld == Some(true) && !is_right && rests_on(&proof, &entry) {
        assurance::resume(&ColumnProofs::new(core, db, loaded), proof)?;
    }
    Ok(entry.upheld)
}

/// Follows a write to a cell's row, which has made `after` of it. A person's value in place of a written answer is a
/// verdict on that answer. A decided spot check whose value has changed counts as an error.
pub fn record_overwrite(
    core: &Core,
    db: &Db,
    (table, field): (&Table, &Field),
    (before, after): (&Cell, &Cell),
    value: Option<&str>,
) -> Result<()> {
    let is_unreviewed = before.status == CellStatus::Auto || before.how == Some(How::ProvenBulk);
    let (value, kind) = match before.status {
        _ if is_unreviewed && after.by_person => (value, ReviewKind::Single),
        CellStatus::Manual if !is_unreviewed => (None, ReviewKind::Bulk),
        _ => return Ok(()),
    };
    let Some(column) = &field.ai else { return Ok(()) };
    let loaded = LoadedColumn::of(core, table, field, column);
    match record(core, db, &loaded, before, value, kind)? {
        // The fill reads the corrections of an import once, and not for each row.
        Some(true) => super::advance(core, db, &loaded),
        _ => db.outdate_plan(field.id),
    }
}

/// Takes a review's verdict back. Returns the cell as it has to be restored, since the proof may have moved on.
pub fn retract(core: &Core, db: &Db, loaded: &LoadedColumn, review: &Review) -> Result<Cell> {
    let before = review.before.clone();
    let is_followed = |entry: &Frozen| review.kind == ReviewKind::Bulk && entry.revision == before.revision + 1;
    if let Some(entry) = db.frozen(loaded.field.id, before.row_id)?.filter(is_followed) {
        db.follow_revision(&entry, before.revision)?;
    }
    if let Some((entry, proof)) = entry(db, loaded, &before)? {
        db.set_upheld(&entry, review.upheld_before)?;
        if rests_on(&proof, &entry) && review.upheld_before != Some(true) {
            assurance::resume(&ColumnProofs::new(core, db, loaded), proof)?;
        }
    }
    let entry = entry(db, loaded, &before)?;
    let is_proven = entry.as_ref().is_some_and(|(entry, proof)| entry.part == Part::Set && proof.stands());
    let is_drawn = entry.as_ref().is_some_and(|(it, proof)| it.is_drawn && proof.state == ProofState::Checking);
    match before.how {
        Some(How::Bulk | How::ProvenBulk) if !is_drawn => {
            return Ok(Cell { how: Some(if is_proven { How::ProvenBulk } else { How::Bulk }), ..before });
        }
        Some(How::Bulk | How::ProvenBulk) => {}
        _ if !matches!(before.status, CellStatus::Review | CellStatus::Auto) => return Ok(before),
        _ => {}
    }
    // The reviewer may have been shown an earlier model's suggestion, and the proof stands for its own.
    let suggestion = entry.as_ref().map(|(entry, _)| entry.answer.clone()).or(before.suggestion.clone());
    let before = Cell { suggestion, ..before };
    let set_by = before.set_by.clone().filter(|_| before.status == CellStatus::Review);
    let waiting = |priority| {
        let (status, set_by) = (CellStatus::Review, set_by.clone());
        Cell { status, priority, how: None, set_by, by_person: false, ..before.clone() }
    };
    let written = |how| Cell { how: Some(how), ..before.clone() };
    let (was_written, is_kept) = (before.status == CellStatus::Auto, entry.as_ref().is_some_and(|(_, it)| it.stands()));
    Ok(match entry.map(|(entry, proof)| (entry.part, entry.is_drawn, proof.state, entry.number)) {
        Some((Part::Set, true, ProofState::Checking, number) | (Part::Later, true, ProofState::Certified, number)) => {
            waiting(ReviewPriority::spot_check(number))
        }
        Some((Part::Set, false, ProofState::Checking, _)) if before.how == Some(How::Unproven) => before,
        Some((Part::Set, false, ProofState::Checking, _)) => waiting(ReviewPriority::FROZEN),
        Some((.., ProofState::Finished, _)) if was_written => written(How::Finished),
        Some(_) if was_written && is_kept => written(if is_proven { How::Proven } else { How::Unproven }),
        _ if was_written && loaded.is_sure(&before) => written(How::Threshold),
        _ if before.priority.is_pick() => waiting(before.priority),
        _ => waiting(before.priority).prioritised_by_margin(),
    })
}
