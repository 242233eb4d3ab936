//! People's decisions on AI cells, and their hourly counts.

use std::ops::Range;

use rusqlite::{Params, named_params};

use super::Db;
use super::convert::{Packed, unpack};
use crate::domain::columns::acceptance::{Confusion, ReviewKind, band_of};
use crate::domain::columns::cell::Cell;
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, ReviewId, RowId};
use crate::domain::page::Slice;
use crate::domain::queue::agreement::hour_start;
use crate::domain::time::Timestamp;

#[derive(Clone, Debug)]
pub struct Review {
    pub field: FieldId,
    pub actor: String,
    pub at: Timestamp,
    pub kind: ReviewKind,
    pub value: Option<String>,
    /// `None` unless it was the first decision on an answer of the judge, and made by itself.
    pub accepted: Option<bool>,
    /// The cell as the person saw it, the value that it had, and its verdict as a frozen answer.
    pub before: Cell,
    pub value_before: Option<String>,
    pub upheld_before: Option<bool>,
}

/// Some of the reviews that count towards acceptance.
#[derive(Debug, Default)]
pub struct ReviewQuery<'a> {
    pub hours: Range<i64>,
    pub accepted: Option<bool>,
    pub confidence: Option<Range<f64>>,
    /// A suggestion, and what it was changed to.
    pub confusion: Option<(&'a str, Option<&'a str>)>,
    /// A tag that the review added to the suggestion, or took off.
    pub tag: Option<&'a str>,
}

impl Db<'_> {
    pub fn add_review(&self, review: &Review) -> Result<ReviewId> {
        let Review { field, actor, at, kind, value, accepted, before, value_before, upheld_before } = review;
        let sql = "INSERT INTO reviews VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let (row, suggestion, confidence, before) =
            (before.row_id, &before.suggestion, before.judged_confidence(), Packed(before));
        self.run(
            sql,
            (field, row, actor, at, suggestion, confidence, value, accepted, before, value_before, kind, upheld_before),
        )?;
        let id = ReviewId(self.0.last_insert_rowid());
        self.count_review(review, 1)?;
        Ok(id)
    }

    pub fn add_cell_write(
        &self,
        field: FieldId,
        row: RowId,
        by: &str,
        at: Timestamp,
        value: Option<&str>,
    ) -> Result<()> {
        self.run("INSERT INTO cell_writes VALUES (NULL, ?, ?, ?, ?, ?)", (field, row, by, at, value)).map(drop)
    }

    fn reviews_where(&self, rest: &str, params: impl Params) -> Result<Vec<(ReviewId, Review)>> {
        let columns = "id, field_id, actor, at, kind, value, accepted, value_before, upheld_before, cell_before";
        self.all(&format!("SELECT {columns} FROM reviews WHERE {rest}"), params, |row| {
            let (id, field, actor, at, kind, value, accepted, value_before, upheld_before) = row.try_into()?;
            let before = unpack(row, 9)?;
            Ok((id, Review { field, actor, at, kind, value, accepted, before, value_before, upheld_before }))
        })
    }

    pub fn review(&self, id: ReviewId) -> Result<Option<Review>> {
        Ok(self.reviews_where("id = ?", [id])?.pop().map(|(_, review)| review))
    }

    /// The latest first, with one more than the slice asks for.
    pub fn reviews(&self, field: FieldId, query: &ReviewQuery, slice: Slice) -> Result<Vec<(ReviewId, Review)>> {
        let rest = "field_id = :field AND id < :after AND at >= :from AND at < :to
                    AND accepted = coalesce(:accepted, accepted) AND confidence >= :least AND confidence < :most
                    AND (:suggestion IS NULL OR (suggestion = :suggestion AND value IS :value))
                    AND iif(:tag IS NOT NULL AND json_valid(suggestion) AND json_valid(value),
                            (:tag IN (SELECT given.value FROM json_each(reviews.suggestion) AS given))
                                <> (:tag IN (SELECT kept.value FROM json_each(reviews.value) AS kept)),
                            :tag IS NULL)
                    ORDER BY id DESC LIMIT :limit OFFSET :offset";
        let (confidence, (suggestion, value)) = (query.confidence.clone().unwrap_or(0.0..2.0), query.confusion.unzip());
        let values = named_params! {
            ":field": field, ":from": hour_start(query.hours.start), ":to": hour_start(query.hours.end),
            ":accepted": query.accepted, ":least": confidence.start, ":most": confidence.end,
            ":suggestion": suggestion, ":value": value.flatten(), ":tag": query.tag,
            ":after": slice.after.unwrap_or(i64::MAX), ":limit": slice.limit + 1, ":offset": slice.offset,
        };
        self.reviews_where(rest, values)
    }

    /// The confidence of each of the latest answers that people judged, and whether they accepted it.
    pub fn judged_confidences(&self, field: FieldId, most: usize) -> Result<Vec<(f64, bool)>> {
        let sql = "SELECT confidence, accepted FROM reviews WHERE field_id = ? AND accepted IS NOT NULL
                   AND confidence > 0 ORDER BY id DESC LIMIT ?";
        self.all(sql, (field, most), |row| row.try_into())
    }

    /// Those reviews whole.
    pub fn judged_reviews(&self, field: FieldId, most: usize) -> Result<Vec<Review>> {
        let reviews =
            self.reviews_where("field_id = ? AND accepted IS NOT NULL ORDER BY id DESC LIMIT ?", (field, most));
        Ok(reviews?.into_iter().map(|(_, review)| review).collect())
    }

    /// Each value that people gave in reviews of the judge's answers, how often, and how often the judge had another.
    pub fn misses_by_value(&self, field: FieldId) -> Result<Vec<(Option<String>, u64, u64)>> {
        let sql = "SELECT value, count(*), sum(NOT accepted) FROM reviews WHERE field_id = ? AND accepted IS NOT NULL
                   GROUP BY value";
        self.all(sql, [field], |row| row.try_into())
    }

    pub fn latest_review(&self, field: FieldId) -> Result<Option<ReviewId>> {
        self.value("SELECT max(id) FROM reviews WHERE field_id = ?", [field])
    }

    pub fn last_review(&self, field: FieldId, row: RowId) -> Result<Option<ReviewId>> {
        self.value(
            "SELECT max(id) FROM reviews INDEXED BY reviews_by_cell WHERE field_id = ? AND row_id = ?",
            (field, row),
        )
    }

    pub fn remove_review(&self, id: ReviewId, review: &Review) -> Result<()> {
        self.run("DELETE FROM reviews WHERE id = ?", [id])?;
        self.count_review(review, -1)
    }

    fn count_review(&self, review: &Review, sign: i64) -> Result<()> {
        let Some((accepted, confidence)) = review.accepted.zip(review.before.judged_confidence()) else {
            return Ok(());
        };
        let (field, hour) = (review.field, review.at.hour());
        let sql = "INSERT INTO review_counts VALUES (?, ?, ?, ?, ?)
                   ON CONFLICT DO UPDATE SET accepted = accepted + ?4, changed = changed + ?5";
        self.run(sql, (field, hour, band_of(confidence), sign * i64::from(accepted), sign * i64::from(!accepted)))?;
        if !accepted {
            let sql =
                "INSERT INTO confusions VALUES (?, ?, ?, coalesce(?, ''), ?) ON CONFLICT DO UPDATE SET n = n + ?5";
            self.run(sql, (field, hour, &review.before.suggestion, &review.value, sign))?;
        }
        Ok(())
    }

    /// How many suggestions were accepted, and how many changed.
    pub fn review_counts(&self, field: FieldId, hours: &Range<i64>) -> Result<(u64, u64)> {
        let sql = "SELECT sum(accepted), sum(changed) FROM review_counts
                   WHERE field_id = ? AND hour >= ? AND hour < ? HAVING count(*)";
        Ok(self.first(sql, (field, hours.start, hours.end), |row| row.try_into())?.unwrap_or_default())
    }

    /// The same for each band of confidence that has any, highest first.
    pub fn review_bands(&self, field: FieldId, hours: &Range<i64>) -> Result<Vec<(u32, u64, u64)>> {
        let sql = "SELECT band, sum(accepted), sum(changed) FROM review_counts
                   WHERE field_id = ? AND hour >= ? AND hour < ?
                   GROUP BY band HAVING sum(accepted + changed) > 0 ORDER BY band DESC";
        self.all(sql, (field, hours.start, hours.end), |row| row.try_into())
    }

    /// The commonest first.
    pub fn confusions(&self, field: FieldId, hours: &Range<i64>, most: usize) -> Result<Vec<Confusion>> {
        let sql = "SELECT suggestion, nullif(value, ''), sum(n) FROM confusions
                   WHERE field_id = ? AND hour >= ? AND hour < ?
                   GROUP BY suggestion, value HAVING sum(n) > 0 ORDER BY 3 DESC, 1, 2 LIMIT ?";
        self.all(sql, (field, hours.start, hours.end, most), |row| {
            let (suggestion, value, count) = row.try_into()?;
            Ok(Confusion { suggestion, value, count })
        })
    }
}
