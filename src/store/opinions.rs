//! Second opinions.

use std::ops::Range;

use super::Db;
use super::convert::{Packed, unpack};
use crate::domain::actor::{ADMIN, Actor};
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, OpinionId, RowId};
use crate::domain::page::{Page, Slice};
use crate::domain::queue::agreement::hour_start;
use crate::domain::team::opinion::{On, OpinionState, StoredOpinion};
use crate::domain::team::people::Rated;

/// The figures are of this many of the latest at most.
const RATED: usize = 5_000;

/// Within the methods `?1` and the tables `?2`.
pub(super) const IN_SCOPE: &str = "(?1 IS NULL OR method_id IN (SELECT value FROM json_each(?1))
    OR field_id IN (SELECT id FROM fields WHERE table_id IN (SELECT value FROM json_each(?2))))";

impl Db<'_> {
    /// Does nothing if the work has one already.
    pub fn add_opinion(&self, new: &StoredOpinion) -> Result<()> {
        let (method, field, about) = match &new.on {
            On::Item { method, id } => (Some(method), None, id.0),
            On::Cell { field, row } => (None, Some(field), row.0),
        };
        let sql = "INSERT OR IGNORE INTO opinions (method_id, field_id, about, state, first_by, first_label, json)
                   VALUES (?, ?, ?, ?, ?, ?, ?)";
        self.run(sql, (method, field, about, new.state.as_str(), &new.answers[0].by, new.labels[0], Packed(new)))
            .map(drop)
    }

    pub fn save_opinion(&self, it: &StoredOpinion) -> Result<()> {
        let sql =
            "UPDATE opinions SET state = ?, second_by = ?, second_at = ?, second_label = ?, json = ? WHERE id = ?";
        let (by, at) = it.answers.get(1).map(|second| (&second.by, second.at)).unzip();
        self.run(sql, (it.state.as_str(), by, at, it.labels.get(1), Packed(it), it.id)).map(drop)
    }

    pub fn opinion(&self, id: OpinionId) -> Result<Option<StoredOpinion>> {
        self.first("SELECT json FROM opinions WHERE id = ?", [id], |row| Ok(StoredOpinion { id, ..unpack(row, 0)? }))
    }

    /// For a cell whose first decision no longer stands, or whose row has changed or gone.
    pub fn drop_waiting_opinion(&self, field: FieldId, row: RowId) -> Result<()> {
        self.run("DELETE FROM opinions WHERE field_id = ? AND about = ? AND state = 'waiting'", (field, row)).map(drop)
    }

    /// Oldest first. With no `state`, those that the actor can answer or settle.
    pub fn opinions(&self, actor: &Actor, state: Option<OpinionState>, slice: Slice) -> Result<Page<OpinionId>> {
        const OTHERS: &str = "?3 NOT IN (SELECT value FROM json_each(opinions.json, '$.involved'))";
        let which = match state {
            None => format!("state IN ('waiting', 'disagreed') AND ({OTHERS} OR (state = 'disagreed' AND ?4))"),
            Some(OpinionState::Waiting) => format!("state = 'waiting' AND {OTHERS}"),
            Some(state) => format!("state = '{state}'"),
        };
        let sql =
            format!("SELECT id FROM opinions WHERE {which} AND {IN_SCOPE} AND id > ?5 ORDER BY id LIMIT ?6 OFFSET ?7");
        let (methods, tables) = (actor.method_scope().map(Packed), self.table_scope(actor)?.map(Packed));
        let (after, limit) = (slice.after.unwrap_or(0), slice.limit + 1);
        let values = (methods, tables, &actor.name, actor.has_role(ADMIN), after, limit, slice.offset);
        Ok(Page::of(self.all(&sql, values, |row| row.get(0))?, slice, None, |id: &OpinionId| id.0))
    }

    pub fn rated(&self, method: Option<&str>, field: Option<FieldId>, hours: &Range<i64>) -> Result<Vec<Rated>> {
        let sql = "SELECT first_by, first_label, second_by, second_label FROM opinions
                   WHERE method_id IS ? AND field_id IS ? AND second_at >= ? AND second_at < ? ORDER BY second_at DESC LIMIT ?";
        self.all(sql, (method, field, hour_start(hours.start), hour_start(hours.end), RATED), |row| {
            Ok([(row.get(0)?, row.get(1)?), (row.get(2)?, row.get(3)?)])
        })
    }
}
