//! Brings a column's cells in line with a new threshold or goal.

use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::error::Result;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::{Context, tables};
use crate::judge::builtin::vote;
use crate::store::Db;

/// Reopens the answers that the column's new gate would not have written, and writes those that it would.
pub(super) fn regate(cx: &Context, db: &Db, loaded: &LoadedColumn, before: &LoadedColumn) -> Result<()> {
    db.reopen_cells_under(
        loaded.table.id,
        loaded.field.id,
        loaded.gate.threshold().unwrap_or(f64::INFINITY),
        cx.now(),
    )?;
    if before.learns() && !loaded.learns() {
        restore_outside_answers(cx, db, loaded)?;
    }
    // A threshold holds for one judge only.
    let judge = loaded.answering.as_ref().ok().map(|answering| answering.identity());
    if db.progress(loaded.field.id)?.answered_by.is_some_and(|theirs| Some(theirs) != judge) {
        return Ok(());
    }
    db.each_cell(loaded.field.id, CellStatus::Review, |cell| loaded.write_if_sure(db, cell, cx.now()).map(drop))
}

/// The learner's suggestions give way to the outside answers that they were built on, since a threshold is for those.
fn restore_outside_answers(cx: &Context, db: &Db, loaded: &LoadedColumn) -> Result<()> {
    let field = loaded.field.id;
    db.reopen_cells_under(loaded.table.id, field, f64::INFINITY, cx.now())?;
    // They are listed first, since a new suggestion moves a cell within the list.
    let mut cells = Vec::new();
    db.each_cell(field, CellStatus::Review, |cell| {
        cells.push(cell);
        Ok(())
    })?;
    cells.into_iter().try_for_each(|cell| {
        let row = tables::existing_row(db, &loaded.table, cell.row_id)?;
        let answers: Vec<_> = loaded.outside_answers(db, &row)?.into_iter().map(|it| Some(it?.prediction)).collect();
        let restored = match vote(&answers).filter(|_| cell.set_by.is_none()) {
            Some(answer) => loaded.suggest(&cell, &answer, cx.now()),
            None => Cell { confidence: None, runners_up: Vec::new(), ..cell },
        };
        db.save_cell(field, &restored, None)
    })
}
