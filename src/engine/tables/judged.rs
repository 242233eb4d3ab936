//! Telling a judge's answers from people's in an export that comes back, so that they never pass for a person's.

use std::ops::ControlFlow;

use crate::domain::columns::cell::CellStatus;
use crate::domain::error::Result;
use crate::domain::ids::RowId;
use crate::domain::tables::table::{Field, Table};
use crate::domain::text::words;
use crate::engine::Context;
use crate::store::{Db, RowQuery};

/// What the details of an export say of one cell.
pub struct Details {
    status: Option<String>,
    how: Option<String>,
    suggestion: Option<String>,
    confidence: Option<String>,
}

impl Details {
    /// `detail` gives the text of the column with this name, if there is one.
    pub fn of(field: &Field, detail: impl Fn(&str) -> Option<String>) -> Self {
        let [status, how, suggestion, confidence] =
            ["status", "how", "suggestion", "confidence"].map(|part| detail(&format!("{}_{part}", field.name)));
        Self { status, how, suggestion, confidence }
    }

    /// Whether `value` is the judge's, if the details tell. One that was edited in the file is not.
    pub fn is_judges(&self, field: &Field, value: &str) -> Option<bool> {
        let is_auto = match (&self.status, &self.how) {
            (Some(status), _) => status.trim().parse::<CellStatus>().ok()? == CellStatus::Auto,
            (None, how) => ["proven", "threshold", "unproven"].contains(&how.as_ref()?.trim()),
        };
        let is_suggested = |text: &String| {
            field.store_text(text).is_ok_and(|it| it.as_deref() == Some(value))
                || words::fold(text) == words::fold(value)
        };
        Some(is_auto && self.suggestion.as_ref().is_none_or(is_suggested))
    }

    pub fn confidence(&self) -> Option<f64> {
        self.confidence.as_ref()?.trim().parse().ok().filter(|confidence| (0.0..=1.0).contains(confidence))
    }
}

/// Makes unproven answers of these new cells, each with its confidence. In an advisory column they wait.
pub fn mark(cx: &Context, db: &Db, table: &Table, field: &Field, cells: &[(RowId, Option<f64>)]) -> Result<()> {
    cells.iter().try_for_each(|(row, confidence)| db.mark_as_judged((table.id, field.id), *row, *confidence))?;
    if !cells.is_empty() && field.ai.as_ref().is_some_and(|column| column.advisory) {
        db.reopen_cells_under(table.id, field.id, f64::INFINITY, cx.now())?;
    }
    Ok(())
}

/// For a field that has just become an AI column, in a table that was made from an export with its details.
pub fn keep_judges_answers(cx: &Context, db: &Db, table: &Table, field: &Field) -> Result<()> {
    if ["status", "how"].iter().all(|part| table.find(&format!("{}_{part}", field.name)).is_none()) {
        return Ok(());
    }
    let mut cells = Vec::new();
    db.scan(table, RowQuery::default(), None, |row| {
        let details = Details::of(field, |name| row.get(table, table.find(name)?.id).map(str::to_owned));
        if row.get(table, field.id).is_some_and(|value| details.is_judges(field, value) == Some(true)) {
            cells.push((row.id, details.confidence()));
        }
        Ok(ControlFlow::Continue(()))
    })?;
    mark(cx, db, table, field, &cells)
}
