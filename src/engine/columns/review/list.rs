use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::columns::offer::Offer;
use crate::domain::error::{Error, Result};
use crate::domain::ids::{DecisionId, RowId};
use crate::domain::json::Json;
use crate::domain::page::{Page, Paging, Slice};
use crate::domain::time::Timestamp;
use crate::engine::columns::Seen;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::{About, Context, Operation};
use crate::store::{Db, StoredAnswer};

names! {
    /// The order of the review list.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum ReviewOrder {
        /// The cells that the judge would learn most from.
        #[default]
        Teaching = "teaching",
        LeastSure = "least-sure",
        MostSure = "most-sure",
    }
}

/// The cells that wait for a person, a column at a time. Spot checks come first, in every order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListReview {
    /// The table's name.
    pub table: String,
    /// Only this column's cells.
    pub field: Option<String>,
    /// The order within each column.
    pub order: ReviewOrder,
    /// Only the group that has this suggestion, without its spot checks. It comes surest first, by default.
    pub suggestion: Option<String>,
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

/// A cell that waits for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Waiting {
    /// The row's `_id`.
    pub row_id: RowId,
    /// The field's name.
    pub field: String,
    /// What the judge suggested.
    pub suggestion: Json,
    /// `None` for an agent's suggestion, and for a model's that came with no confidence.
    pub confidence: Option<f64>,
    /// The agent that made the suggestion, if the judge did not.
    pub suggested_by: Option<String>,
    /// The next likeliest options with their probabilities, best first.
    pub runners_up: Vec<(String, f64)>,
    /// The answer's id in the decision log.
    pub decision_id: Option<DecisionId>,
    /// When it last changed.
    pub updated_at: Timestamp,
    /// A reviewer should decide it without seeing the suggestion.
    pub spot_check: bool,
    /// The revision that was shown. It goes up with each change.
    pub revision: i64,
    /// The row's source fields.
    pub sources: Json,
    /// What each outside model said, where the suggestion builds on those. A spot check has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<OutsideAnswer>,
    /// Only in a second look.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decided: Option<Decided>,
}

/// One outside model's answer to a cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct OutsideAnswer {
    /// The model's name, or that of the field which holds its answers.
    pub model: String,
    /// Its answer.
    pub value: Json,
    /// `None` if it gave none.
    pub confidence: Option<f64>,
}

/// What a cell that is offered for a second look holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Decided {
    /// `null` where no option fitted.
    pub value: Json,
    /// The name of the actor who set it.
    pub by: Option<String>,
    /// The suggestion is an option that was added since. Otherwise the judge believes that `value` is wrong.
    pub predates_suggestion: bool,
}

impl Waiting {
    pub(in crate::engine::columns) fn of(db: &Db, loaded: &LoadedColumn, cell: Cell) -> Result<Self> {
        let (row, mut answers) = (db.row(&loaded.table, cell.row_id)?, Vec::new());
        let has_answers = loaded.has_outside_answers() || !loaded.column.predictions.is_empty();
        if let Some(row) = row.as_ref().filter(|_| has_answers && !cell.is_spot_check()) {
            for StoredAnswer { model, prediction } in loaded.outside_answers(db, row)?.into_iter().flatten() {
                let value = loaded.question().value_of(&prediction.label);
                answers.push(OutsideAnswer { model, value, confidence: prediction.stated_confidence() });
            }
        }
        Ok(Self {
            row_id: cell.row_id,
            field: loaded.field.name.clone(),
            spot_check: cell.is_spot_check(),
            suggestion: cell.suggestion.map_or(Json::Null, |label| loaded.question().value_of(&label)),
            confidence: cell.confidence,
            suggested_by: cell.set_by,
            runners_up: cell.runners_up,
            decision_id: cell.decision_id,
            updated_at: cell.updated_at,
            revision: cell.revision,
            sources: row.map(|row| loaded.sources(&row)).unwrap_or_default(),
            answers,
            decided: None,
        })
    }

    /// What a person may be shown of its answer.
    pub(crate) fn offer(&self) -> Offer {
        Offer::of(self.row_id, self.spot_check, Some(self.suggestion.text()), self.confidence, &self.runners_up)
    }

    /// Binds a decision to this cell as it is here.
    pub fn seen(&self) -> Seen {
        Seen { revision: self.revision, suggestion: Some(self.suggestion.text()), confidence: self.confidence }
    }
}

/// In the teaching order, a cursor is the column's id above the cell's position. In the others it is an offset.
const POSITION_BITS: u32 = 46;

impl Operation for ListReview {
    type Reply = Page<Waiting>;
    const ABOUT: About = About::new("review.list", Need::READ, "read the review list");

    fn run(self, cx: &Context) -> Result<Page<Waiting>> {
        let slice = self.paging.slice()?;
        if slice.after.is_some() && slice.offset > 0 {
            return Err(Error::invalid("Page by --after or by --offset, not by both."));
        }
        let is_by_position = self.order == ReviewOrder::Teaching && self.suggestion.is_none();
        let start = slice.after.filter(|_| !is_by_position).map_or(slice.offset.into(), i64::unsigned_abs);
        cx.read(|db| {
            let table = db.table(&self.table)?;
            let columns = match &self.field {
                Some(name) => vec![table.column(name)?],
                None => table.ai_columns().collect(),
            };
            let (mut items, mut columns_read, mut total) = (Vec::new(), Vec::new(), 0);
            for (field, column) in columns {
                let (loaded, suggestion) =
                    (LoadedColumn::of(cx.core, &table, field, column), self.suggestion.as_deref());
                let after = slice.after.map(|cursor| cursor.saturating_sub(field.id.0 << POSITION_BITS));
                let offset = u32::try_from(start.saturating_sub(total)).unwrap_or(u32::MAX);
                let part = Slice { limit: slice.limit + 1 - items.len(), after, offset };
                let cells: Vec<(i64, Cell)> = if is_by_position {
                    let cells = db.cells_with(field.id, CellStatus::Review, part)?.into_iter();
                    cells.map(|(position, cell)| ((field.id.0 << POSITION_BITS) + position, cell)).collect()
                } else {
                    let cells =
                        db.waiting_by_confidence(field.id, suggestion, self.order != ReviewOrder::LeastSure, part)?;
                    (start as i64 + items.len() as i64 + 1..).zip(cells).collect()
                };
                items.extend(cells.into_iter().map(|(cursor, cell)| (cursor, columns_read.len(), cell)));
                columns_read.push(loaded);
                total += match suggestion {
                    None => column.counts.review,
                    Some(wanted) => {
                        db.waiting_groups(field.id)?.iter().find(|(name, ..)| name == wanted).map_or(0, |(_, n, _)| *n)
                    }
                };
            }
            let cursor = |(cursor, ..): &(i64, usize, Cell)| *cursor;
            Page::of(items, slice, Some(total), cursor)
                .load(cursor, |(_, loaded, cell)| Waiting::of(db, &columns_read[loaded], cell))
        })
    }
}
