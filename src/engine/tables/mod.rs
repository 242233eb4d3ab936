//! Users' tables: their shape, their rows, and files in and out.

mod column_names;
mod export;
mod fields;
mod import;
mod judged;
mod loader;
mod mirror;
mod protected;
mod read;
mod set_field;
mod shape;
mod values;
mod write;
mod write_row;

pub use export::{Export, Exported};
pub use fields::{AddField, RemoveField};
pub(super) use fields::{add_field, make_room};
pub use import::{Import, Imported, Repeat};
pub(super) use judged::keep_judges_answers;
pub(super) use mirror::{Fate, Listing, Mirror};
pub use read::{Anchor, BrowseRows, ListRows, RowWindow, ShowRow};
pub use set_field::SetField;
pub use shape::{CreateTable, DropTable, ListTables, RenameTable, ShowTable};
pub use values::{ListValues, ValueCount};
pub(super) use write::delete as delete_rows;
pub use write::{Affected, DeleteRows, InsertRows, Inserted, Rows, UpdateRows};

use crate::domain::error::{Error, Result};
use crate::domain::guardrail::card::Patch;
use crate::domain::guardrail::risk::SAMPLE;
use crate::domain::ids::RowId;
use crate::domain::json::Json;
use crate::domain::tables::table::Table;
use crate::store::{Db, RowQuery, StoredRow};

pub(super) fn existing_row(db: &Db, table: &Table, id: RowId) -> Result<StoredRow> {
    let name = &table.name;
    db.row(table, id)?
        .ok_or_else(|| Error::not_found(format!("{name} has no row {id}. `loupe rows list` shows each _id.")))
}

/// For a card about a whole table: its first rows, each deleted or given `patch`.
fn first_rows(db: &Db, table: &Table, patch: Option<Json>) -> Result<Vec<Patch>> {
    Ok(db.rows(table, RowQuery::default(), SAMPLE)?.iter().map(|row| (row.id, patch.clone())).collect())
}
