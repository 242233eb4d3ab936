//! Reading rows: by the page for programs, and round a row for the grid.

use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::ids::RowId;
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::page::{Page, Paging};
use crate::domain::tables::filter::{Filter, Sort};
use crate::domain::tables::table::{Row, Table};
use crate::engine::{About, Context, Operation};
use crate::store::{Db, RowQuery, Selection, StoredRow};

/// Rows as flat objects: `_id`, the fields, `_createdAt` and `_updatedAt`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListRows {
    /// The table's name.
    pub table: String,
    /// Only the rows that pass this test.
    #[serde(rename = "where")]
    pub filter: Option<Filter>,
    /// Text that some field must contain, in any case.
    pub search: Option<String>,
    /// The order, if not that of `_id`.
    pub sort: Option<Sort>,
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

impl Operation for ListRows {
    type Reply = Page<Json>;
    const ABOUT: About = About::new("rows.list", Need::READ, "read rows");

    fn run(self, cx: &Context) -> Result<Page<Json>> {
        let slice = self.paging.slice()?;
        let selection = Selection { filter: self.filter.as_ref(), search: self.search.as_deref(), as_shown: false };
        let query = RowQuery {
            selection,
            sort: self.sort.as_ref(),
            after: slice.after.map(RowId),
            offset: slice.offset,
            ..RowQuery::default()
        };
        cx.read(|db| {
            let table = db.table(&self.table)?;
            if let Some(last) = query.after.filter(|_| self.sort.is_some())
                && db.row(&table, last)?.is_none()
            {
                let message = format!("Row {last}, which ended the page before, is gone. List from the start again.");
                return Err(Error::conflict(message));
            }
            let (rows, has_more) = db.page_of_rows(&table, query, slice.limit)?;
            let is_whole = !has_more && slice.after.is_none() && slice.offset == 0;
            let total = if self.filter.is_none() && self.search.is_none() {
                Some(table.rows)
            } else {
                is_whole.then_some(rows.len() as u64)
            };
            let next = rows.last().filter(|_| has_more).map(|last| last.id.0.to_string());
            Ok(Page { items: rows.into_iter().map(|row| without_cells(&table, row).flat()).collect(), total, next })
        })
    }
}

/// Where a window of rows lies in the table's order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Anchor {
    /// At the first row.
    #[default]
    Start,
    /// At the last row.
    End,
    /// Around this row.
    Around(RowId),
}

/// Up to `reach` rows on each side of an anchor, with the state of their AI cells. A suggested option is filtered and
/// sorted as if it were its cell's value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BrowseRows {
    /// The table's name.
    pub table: String,
    /// Only the rows that pass this test.
    #[serde(rename = "where")]
    pub filter: Option<Filter>,
    /// Text that some field, or some suggestion, must contain.
    pub search: Option<String>,
    /// The order, if not that of `_id`.
    pub sort: Option<Sort>,
    /// Where in the table the window is.
    pub anchor: Anchor,
    /// How many rows to read on each side of that.
    pub reach: usize,
}

/// Some consecutive rows, and whether there are more on either side.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RowWindow {
    /// The rows, in order.
    pub rows: Vec<Row>,
    /// There are rows before these.
    pub more_before: bool,
    /// There are rows after these.
    pub more_after: bool,
}

impl Operation for BrowseRows {
    type Reply = RowWindow;
    const ABOUT: About = About::new("rows.browse", Need::READ, "read rows");

    fn run(self, cx: &Context) -> Result<RowWindow> {
        limits::check_count("items in a page", self.reach.saturating_mul(2), limits::PAGE)?;
        let selection = Selection { filter: self.filter.as_ref(), search: self.search.as_deref(), as_shown: true };
        cx.read(|db| {
            let table = db.table(&self.table)?;
            let fetch = |after: Option<RowId>, backwards: bool| -> Result<(Vec<StoredRow>, bool)> {
                let query = RowQuery { selection, sort: self.sort.as_ref(), after, backwards, ..RowQuery::default() };
                db.page_of_rows(&table, query, self.reach)
            };
            let (mut rows, more_before) = match self.anchor {
                Anchor::Start => (Vec::new(), false),
                Anchor::End => fetch(None, true)?,
                Anchor::Around(id) => fetch(Some(id), true)?,
            };
            rows.reverse();
            let (rest, more_after) = match self.anchor {
                Anchor::End => (Vec::new(), false),
                _ => fetch(rows.last().map(|row| row.id), false)?,
            };
            let rows = rows.into_iter().chain(rest).map(|row| with_cells(db, &table, row)).collect::<Result<_>>()?;
            Ok(RowWindow { rows, more_before, more_after })
        })
    }
}

/// One row, with the state of its AI cells.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ShowRow {
    /// The table's name.
    pub table: String,
    /// The row's `_id`.
    pub id: RowId,
}

impl Operation for ShowRow {
    type Reply = Row;
    const ABOUT: About = About::new("rows.get", Need::READ, "read rows");

    fn run(self, cx: &Context) -> Result<Row> {
        cx.read(|db| {
            let table = db.table(&self.table)?;
            with_cells(db, &table, super::existing_row(db, &table, self.id)?)
        })
    }
}

pub(super) fn without_cells(table: &Table, row: StoredRow) -> Row {
    let StoredRow { id, created_at, updated_at, revision, updated_by, values } = row;
    let values =
        table.fields.iter().zip(&values).map(|(field, value)| (field.name.clone(), field.read(value.as_deref())));
    Row { id, created_at, updated_at, revision, updated_by, values: values.collect(), cells: indexmap::IndexMap::new() }
}

fn with_cells(db: &Db, table: &Table, row: StoredRow) -> Result<Row> {
    let mut row = without_cells(table, row);
    for (field, _) in table.ai_columns() {
        row.cells.extend(db.cell(field.id, row.id)?.map(|cell| (field.name.clone(), cell)));
    }
    Ok(row)
}
