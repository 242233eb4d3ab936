//! What a change to a column does to its proofs, and how its caller hears of that.

use crate::domain::columns::warning::Warning;
use crate::domain::error::{Error, Result};
use crate::domain::text::words;
use crate::engine::Context;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::columns::proof::{self, Change};
use crate::engine::columns::show::Column;
use crate::store::Db;

/// `undoing` names what would bring the cells back.
pub(in crate::engine::columns) fn reopened_words(cells: u64, undoing: &str) -> String {
    format!("This withdrew the proof, and reopened {}. {undoing} restores it.", words::count(cells, "cell"))
}

pub(super) fn reopened_warning(db: &Db, column: &Column, cells: u64) -> Result<Option<Warning>> {
    let message = match db.undo_point(db.table(&column.table)?.column(&column.name)?.0.id)? {
        Some(_) => reopened_words(cells, "`loupe columns undo`"),
        None => format!("This withdrew the proof, and reopened {}.", words::count(cells, "cell")),
    };
    Ok((cells > 0).then(|| Warning::new("reopened", message, Some(cells))))
}

/// Ends the proofs of the column that was `before`, and then runs `work`. Returns how many of their cells that reopens.
pub(super) fn withdrawing(
    cx: &Context,
    db: &Db,
    before: &LoadedColumn,
    (because, change, keep_proof): (&str, Change, bool),
    work: impl FnOnce() -> Result<()>,
) -> Result<u64> {
    let how = db.provenance(before.field.id)?;
    let reopened = how.proven + how.unproven;
    if keep_proof && reopened > 0 {
        let cells = words::count(reopened, "cell");
        let message = format!("This would withdraw the proof and reopen {cells}, since {because}.");
        return Err(Error::conflict(message).with("reopened", reopened));
    }
    proof::undoably(db, before, change, || proof::withdraw(cx.core, db, before, because).and_then(|()| work()))?;
    Ok(reopened)
}
