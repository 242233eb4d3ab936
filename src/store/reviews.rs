//! People's decisions on AI cells, and their hourly counts.

use std::ops::Range;

use super::Db;
use super::convert::{Packed, unpack};
use crate::domain::cell::Cell;
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, ReviewId, RowId};
use crate::domain::time::Timestamp;

#[derive(Clone, Debug)]
pub struct Review {
    pub field: FieldId,
    pub actor: String,
    pub at: Timestamp,
    pub value: Option<String>,
    /// `None` if the judge had suggested nothing.
    pub accepted: Option<bool>,
    /// The cell as the person saw it, and the value that it had.
    pub before: Cell,
    pub value_before: Option<String>,
}

impl Db<'_> {
    pub fn add_review(&self, review: &Review) -> Result<ReviewId> {
        let Review { field, actor, at, value, accepted, before, value_before } = review;
        let sql = "INSERT INTO reviews VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let (row, suggestion, confidence) = (before.row_id, &before.suggestion, before.confidence);
        self.run(sql, (field, row, actor, at, suggestion, confidence, value, accepted, Packed(before), value_before))?;
        let id = ReviewId(self.0.last_insert_rowid());
        self.count_review(review, 1)?;
        Ok(id)
    }

    pub fn review(&self, id: ReviewId) -> Result<Option<Review>> {
        let sql = "SELECT field_id, actor, at, value, accepted, value_before, cell_before FROM reviews WHERE id = ?";
        self.first(sql, [id], |row| {
            let (field, actor, at, value, accepted, value_before) = row.try_into()?;
            Ok(Review { field, actor, at, value, accepted, value_before, before: unpack(row, 6)? })
        })
    }

    pub fn last_review(&self, field: FieldId, row: RowId) -> Result<Option<ReviewId>> {
        self.value("SELECT max(id) FROM reviews WHERE field_id = ? AND row_id = ?", (field, row))
    }

    pub fn remove_review(&self, id: ReviewId, review: &Review) -> Result<()> {
        self.run("DELETE FROM reviews WHERE id = ?", [id])?;
        self.count_review(review, -1)
    }

    fn count_review(&self, review: &Review, sign: i64) -> Result<()> {
        let Some(accepted) = review.accepted else { return Ok(()) };
        let sql = "INSERT INTO review_counts VALUES (?, ?, ?, ?)
                   ON CONFLICT DO UPDATE SET accepted = accepted + ?3, changed = changed + ?4";
        self.run(sql, (review.field, review.at.hour(), sign * i64::from(accepted), sign * i64::from(!accepted)))
            .map(drop)
    }

    /// How many suggestions were accepted, and how many changed.
    pub fn review_counts(&self, field: FieldId, hours: &Range<i64>) -> Result<(u64, u64)> {
        let sql = "SELECT sum(accepted), sum(changed) FROM review_counts
                   WHERE field_id = ? AND hour >= ? AND hour < ? HAVING count(*)";
        Ok(self.first(sql, (field, hours.start, hours.end), |row| row.try_into())?.unwrap_or_default())
    }
}
