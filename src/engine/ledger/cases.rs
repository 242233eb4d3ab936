use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::columns::offer::Offer;
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, RowId};
use crate::domain::json::Json;
use crate::domain::page::{Page, Paging, Slice};
use crate::domain::queue::agreement;
use crate::domain::time::{Span, Timestamp};
use crate::engine::{About, Context, Operation};
use crate::store::{Db, Part, ReviewQuery};

/// Which of an AI column's figures to look behind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Cases {
    /// The reviews that count towards acceptance.
    #[default]
    Reviews,
    /// The reviews that kept the suggestion.
    Accepted,
    /// The reviews that changed it.
    Changed,
    /// Reviews from one confidence up to another, in percent.
    Confidence(u32, u32),
    /// Reviews that changed one suggestion to one value, or to none.
    Confusion(String, Option<String>),
    /// The cells as they are now. This and the next two take no window.
    Cells(CellStatus),
    /// The verdicts that the column's current proof has counted.
    SpotChecks,
    /// The verdicts on new rows under its certificate.
    LaterChecks,
    /// Reviews that added this tag to the suggestion, or took it off.
    Tag(String),
}

/// The rows behind one figure of an AI column. Reviews come latest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListCases {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
    /// Which cells or reviews to list.
    pub cases: Cases,
    /// 30 days if left out.
    pub window: Option<Span>,
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

/// One review or one cell behind a column's figure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Case {
    /// The row's `_id`.
    pub row_id: RowId,
    /// Withheld while the cell waits as a spot check.
    pub suggestion: Option<String>,
    /// How sure the judge was, from 0 to 1.
    pub confidence: Option<f64>,
    /// The cell's value, or what a person chose.
    pub value: Option<String>,
    /// Whether the suggestion was found right, for a review or a check.
    pub accepted: Option<bool>,
    /// The name of the actor who set it.
    pub by: Option<String>,
    /// When it happened.
    pub at: Timestamp,
    /// The row's source fields as they are now. `null` if it is gone.
    pub sources: Json,
}

impl Case {
    fn of(cell: Cell, accepted: Option<bool>) -> Self {
        let Offer { mut suggestion, mut confidence, .. } = cell.offer();
        // A spot check that has been decided has nothing left to hide.
        if accepted.is_some() {
            (suggestion, confidence) = (cell.suggestion, cell.confidence);
        }
        let (row_id, by, at) = (cell.row_id, cell.set_by, cell.updated_at);
        Self { row_id, suggestion, confidence, value: None, accepted, by, at, sources: Json::Null }
    }
}

impl Operation for ListCases {
    type Reply = Page<Case>;
    const ABOUT: About = About::new("columns.cases", Need::READ, "read the ledger");

    fn run(self, cx: &Context) -> Result<Page<Case>> {
        let slice = self.paging.slice()?;
        let all = ReviewQuery { hours: agreement::hours(cx.now(), self.window), ..ReviewQuery::default() };
        cx.read(|db| {
            let table = db.table(&self.table)?;
            let (field, column) = table.column(&self.field)?;
            let reviews = |query: ReviewQuery| reviews(db, field.id, &query, slice);
            let cases = match &self.cases {
                Cases::Reviews => reviews(all),
                Cases::Accepted => reviews(ReviewQuery { accepted: Some(true), ..all }),
                Cases::Changed => reviews(ReviewQuery { accepted: Some(false), ..all }),
                Cases::Confidence(from, to) => {
                    let end = if *to >= 100 { 2.0 } else { f64::from(*to) / 100.0 };
                    reviews(ReviewQuery { confidence: Some(f64::from(*from) / 100.0..end), ..all })
                }
                Cases::Confusion(from, to) => {
                    reviews(ReviewQuery { accepted: Some(false), confusion: Some((from, to.as_deref())), ..all })
                }
                Cases::Tag(tag) => reviews(ReviewQuery { accepted: Some(false), tag: Some(tag), ..all }),
                Cases::Cells(status) => {
                    let cells = db.cells_with(field.id, *status, Slice { limit: slice.limit + 1, ..slice })?;
                    Ok(cells.into_iter().map(|(position, cell)| (position, Case::of(cell, None))).collect())
                }
                Cases::SpotChecks => checks(db, field.id, Part::Set, slice),
                Cases::LaterChecks => checks(db, field.id, Part::Later, slice),
            }?;
            let is_as_now = matches!(self.cases, Cases::Cells(_) | Cases::SpotChecks | Cases::LaterChecks);
            let cursor = |(cursor, _): &(i64, Case)| *cursor;
            Page::of(cases, slice, None, cursor).load(cursor, |(_, mut case)| {
                if let Some(row) = db.row(&table, case.row_id)? {
                    case.sources = row.named(&table, &column.source_fields);
                    if is_as_now {
                        case.value = row.get(&table, field.id).map(str::to_owned);
                    }
                }
                Ok(case)
            })
        })
    }
}

fn reviews(db: &Db, field: FieldId, query: &ReviewQuery, slice: Slice) -> Result<Vec<(i64, Case)>> {
    let cases = db.reviews(field, query, slice)?.into_iter().map(|(id, review)| {
        let (value, by, at) = (review.value, Some(review.actor), review.at);
        (id.0, Case { value, by, at, ..Case::of(review.before, review.accepted) })
    });
    Ok(cases.collect())
}

fn checks(db: &Db, field: FieldId, part: Part, slice: Slice) -> Result<Vec<(i64, Case)>> {
    let Some(proof) = db.current_proof(field)? else { return Ok(Vec::new()) };
    let verdicts = db.verdicts(field, proof.id, part)?.into_iter();
    let verdicts =
        verdicts.map(|it| (it.number, it.row, it.check.map(|check| check.is_right))).filter(|(number, _, verdict)| {
            let is_counted = verdict.is_some() && (part == Part::Later || *number < proof.sample.checks);
            is_counted && slice.after.is_none_or(|after| number.cast_signed() > after)
        });
    let case = |(number, row_id, verdict): (u64, RowId, Option<bool>)| {
        let cell = db.cell(field, row_id)?.unwrap_or(Cell { row_id, ..Cell::default() });
        Ok((number.cast_signed(), Case::of(cell, verdict)))
    };
    verdicts.skip(slice.offset as usize).take(slice.limit + 1).map(case).collect()
}
