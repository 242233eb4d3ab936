use serde::{Deserialize, Serialize};

use super::Seen;
use crate::domain::actor::Need;
use crate::domain::cell::CellStatus;
use crate::domain::error::{Error, Result};
use crate::domain::ids::{DecisionId, RowId};
use crate::domain::json::Json;
use crate::domain::page::{Page, Paging, Slice};
use crate::domain::time::Timestamp;
use crate::engine::{About, Context, Operation, tables};

/// The cells that wait for a person, a column at a time, spread evenly over the table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ListReview {
    pub table: String,
    pub field: Option<String>,
    pub paging: Paging,
}

/// A cell that waits for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Waiting {
    pub row_id: RowId,
    pub field: String,
    pub suggestion: Json,
    /// `None` for an agent's suggestion.
    pub confidence: Option<f64>,
    pub suggested_by: Option<String>,
    pub runners_up: Vec<(String, f64)>,
    pub decision_id: Option<DecisionId>,
    pub updated_at: Timestamp,
    pub spot_check: bool,
    pub revision: i64,
    /// The row's source fields.
    pub sources: Json,
}

impl Waiting {
    /// Binds a decision to this cell as it is here.
    pub fn seen(&self) -> Seen {
        Seen { revision: self.revision, suggestion: Some(self.suggestion.text()), confidence: self.confidence }
    }
}

/// A cursor is the column's id above the cell's position, which has 32 bits.
const POSITION_BITS: u32 = 32;

impl Operation for ListReview {
    type Reply = Page<Waiting>;
    const ABOUT: About = About::new("review.list", Need::READ, "read the review list");

    fn run(self, cx: &Context) -> Result<Page<Waiting>> {
        let slice = self.paging.slice()?;
        cx.read(|db| {
            let table = db.table(&self.table)?;
            let columns = match &self.field {
                Some(name) => vec![table.column(name)?],
                None => table.ai_columns().collect(),
            };
            let total = columns.iter().map(|(_, column)| column.counts.review).sum();
            let (mut items, mut offset) = (Vec::new(), u64::from(slice.offset));
            if slice.after.is_some() && offset > 0 {
                return Err(Error::invalid("Page by --after or by --offset, not by both."));
            }
            for (field, column) in columns {
                let after = slice.after.map(|cursor| cursor.saturating_sub(field.id.0 << POSITION_BITS));
                let part = Slice { limit: slice.limit + 1 - items.len(), after, offset: offset as u32 };
                offset = offset.saturating_sub(column.counts.review);
                for (position, cell) in db.cells_with(field.id, CellStatus::Review, part)? {
                    let waiting = Waiting {
                        row_id: cell.row_id,
                        field: field.name.clone(),
                        suggestion: cell.suggestion.map_or(Json::Null, |label| column.question.value_of(&label)),
                        confidence: cell.confidence,
                        suggested_by: cell.set_by,
                        runners_up: cell.runners_up,
                        decision_id: cell.decision_id,
                        updated_at: cell.updated_at,
                        spot_check: false,
                        revision: cell.revision,
                        sources: tables::existing_row(db, &table, cell.row_id)?.object(&table, &table.sources(column)),
                    };
                    items.push(((field.id.0 << POSITION_BITS) + position, waiting));
                }
            }
            Ok(Page::of(items, slice, Some(total), |(cursor, _)| *cursor).map(|(_, waiting)| waiting))
        })
    }
}
