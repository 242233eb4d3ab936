//! The rules of a write to a row, whichever operation makes it.

use std::ops::RangeInclusive;

use super::Import;
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::columns::provenance::How;
use crate::domain::error::{Error, Result};
use crate::domain::ids::{FieldId, RowId};
use crate::domain::queue::jewel::Work;
use crate::domain::tables::table::{AiColumn, Field, Table};
use crate::engine::{Context, Operation, columns};
use crate::store::{Db, StoredRow};

pub fn check_relation(db: &Db, field: &Field, value: Option<&str>) -> Result<()> {
    match field.target.zip(value) {
        Some((target, id)) if !db.has_row(target, id)? => Err(Error::invalid(format!(
            "'{}' points to row {id}, which does not exist. Give it the _id of one that does.",
            field.name
        ))),
        _ => Ok(()),
    }
}

/// How an AI cell comes by a value that this operation writes to its row.
fn how(cx: &Context) -> How {
    if cx.about.name == <Import as Operation>::ABOUT.name { How::Imported } else { How::Written }
}

/// Follows the appending of rows: gives them their AI cells, and tells the jewels and the guardrail.
pub fn note_added(cx: &Context, db: &Db, table: &Table, rows: RangeInclusive<RowId>) -> Result<()> {
    for (field, column) in table.ai_columns() {
        db.add_cells(table.id, field.id, &rows, (column.advisory, how(cx)), cx.now())?;
    }
    // A jewel's own rows are no moments, or two jewels could feed each other for ever.
    if !rows.is_empty() && !cx.actor.is_jewel() && cx.manifest.on_insert(&table.name).next().is_some() {
        db.add_job(cx.core.liveness.owner()?, Work::Arrive(table.id, rows.clone()), None)?;
    }
    cx.wrote(db, table.id, rows)
}

/// Writes checked values to a row, and keeps its AI cells in step. Returns whether anything changed.
pub fn write_row(
    cx: &Context,
    db: &Db,
    table: &Table,
    row: &StoredRow,
    values: &[(&Field, Option<String>)],
) -> Result<bool> {
    let mut changes: Vec<(FieldId, Option<String>)> = Vec::new();
    for (field, value) in
        values.iter().filter(|(field, value)| field.ai.is_none() && row.get(table, field.id) != value.as_deref())
    {
        check_relation(db, field, value.as_deref())?;
        changes.push((field.id, value.clone()));
    }
    for (field, column) in table.ai_columns() {
        let Some(cell) = db.cell(field.id, row.id)? else { continue };
        let sources_changed = column
            .inputs()
            .filter_map(|name| table.locate(name).ok())
            .any(|input| changes.iter().any(|(id, _)| *id == input.field.id));
        let written = values.iter().find(|(written, _)| written.id == field.id).map(|(_, value)| value.as_deref());
        let held = row.get(table, field.id);
        let (next, value) =
            match written.map(|value| write_cell(cx, field, column, &cell, held, value)).transpose()?.flatten() {
                Some(change) => change,
                None if !sources_changed => continue,
                None if cell.status == CellStatus::Manual => {
                    let how = cell.how.map(|how| if how == How::ProvenBulk { How::Bulk } else { how });
                    (Cell { revision: cell.revision + 1, how, ..cell.clone() }, held)
                }
                None => (cell.next(CellStatus::Pending, cx.now()), None),
            };
        db.save_cell(field.id, &next, None)?;
        if sources_changed {
            db.drop_waiting_opinion(field.id, row.id)?;
        }
        if cx.actor.is_person() && written.is_some() && value != held && how(cx) == How::Written {
            db.add_cell_write(field.id, row.id, &cx.actor.name, cx.now(), value)?;
        }
        if value != held || next.status != cell.status {
            columns::record_overwrite(cx.core, db, (table, field), (&cell, &next), value)?;
        }
        if cell.by_person || next.by_person {
            db.advance_training_version(field.id)?;
        }
        changes.push((field.id, value.map(str::to_owned)));
    }
    if !changes.is_empty() {
        db.update_row(table.id, row.id, &changes, (&cx.actor.name, cx.actor.is_person()), cx.now())?;
        cx.wrote(db, table.id, row.id..=row.id)?;
    }
    Ok(!changes.is_empty())
}

/// The cell and its value after a write, or `None` if the write has no effect.
fn write_cell<'a>(
    cx: &Context,
    field: &Field,
    column: &AiColumn,
    cell: &Cell,
    held: Option<&str>,
    value: Option<&'a str>,
) -> Result<Option<(Cell, Option<&'a str>)>> {
    // A cell where "none fits" is empty too, and `null` is how it is handed back.
    if value == held && (value.is_some() || cell.status != CellStatus::Manual) {
        return Ok(None);
    }
    if cell.by_person && !cx.actor.is_person() {
        let (name, row, person) = (&field.name, cell.row_id, cell.set_by.as_deref().unwrap_or("a person"));
        return Err(Error::forbidden(format!(
            "{person} set '{name}' in row {row}, and an agent cannot replace that. Leave the row out."
        )));
    }
    Ok(Some(match value {
        None => (cell.next(CellStatus::Pending, cx.now()), None),
        Some(value) if column.advisory && !cx.actor.is_person() => {
            let (suggestion, set_by) = (Some(value.to_owned()), Some(cx.actor.name.clone()));
            (Cell { suggestion, set_by, ..cell.next(CellStatus::Review, cx.now()) }, None)
        }
        value => (cell.set(&cx.actor, how(cx), cx.now()), value),
    }))
}
