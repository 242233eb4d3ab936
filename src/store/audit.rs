//! The decisions of each kind, in the order of their ids.

use std::ops::Range;

use super::Db;
use super::convert::Packed;
use super::opinions::IN_SCOPE;
use crate::domain::actor::Actor;
use crate::domain::error::Result;
use crate::domain::ids::{CardId, ItemId, OpinionId};
use crate::domain::json::Json;
use crate::domain::team::audit::{AuditEntry, AuditKind};
use crate::domain::team::opinion::{On, StoredOpinion};
use crate::domain::time::Timestamp;

pub struct AuditQuery<'a> {
    /// It is kept to what this actor sees.
    pub actor: &'a Actor,
    pub period: Range<Timestamp>,
    pub method: Option<&'a str>,
}

impl Db<'_> {
    pub fn decision_ids(&self, kind: AuditKind, query: &AuditQuery, after: i64, most: usize) -> Result<Vec<i64>> {
        const OF_CELLS: &str = "?5 ISNULL AND (?2 ISNULL OR field_id IN (
            SELECT id FROM fields WHERE table_id IN (SELECT value FROM json_each(?2))))";
        let (table, at, which) = match kind {
            AuditKind::Item => (
                "proposals NOT INDEXED",
                "resolved_at",
                "(status NOTNULL OR resolution = 'committed') AND method_id = coalesce(?5, method_id)
                 AND (?1 ISNULL OR method_id IN (SELECT value FROM json_each(?1)))"
                    .to_owned(),
            ),
            AuditKind::Cell => ("reviews", "at", OF_CELLS.into()),
            AuditKind::CellWrite => ("cell_writes", "at", OF_CELLS.into()),
            AuditKind::Card if !query.actor.is_person() => return Ok(Vec::new()),
            AuditKind::Card => (
                "cards",
                "coalesce(CAST(unixepoch(json ->> 'answeredAt', 'subsec') * 1000 + 0.5 AS INTEGER), raised_at)",
                "status NOT IN ('checking', 'pending') AND ?5 ISNULL
                 AND (?2 ISNULL OR table_id IN (SELECT value FROM json_each(?2)))"
                    .into(),
            ),
            AuditKind::Opinion => ("opinions", "second_at", format!("(?5 ISNULL OR method_id = ?5) AND {IN_SCOPE}")),
        };
        let sql = format!(
            "SELECT id FROM {table} WHERE {at} >= ?3 AND {at} < ?4 AND {which} AND id > ?6 ORDER BY id LIMIT ?7"
        );
        let (methods, tables) = (query.actor.method_scope().map(Packed), self.table_scope(query.actor)?.map(Packed));
        self.all(&sql, (methods, tables, query.period.start, query.period.end, query.method, after, most), |row| {
            row.get(0)
        })
    }

    pub fn decision(&self, kind: AuditKind, id: i64) -> Result<Option<AuditEntry>> {
        let blank = AuditEntry { kind, id, ..AuditEntry::default() };
        match kind {
            AuditKind::Item => Ok(self.proposal(ItemId(id))?.map(AuditEntry::of_item)),
            AuditKind::Cell => self.cell_decision("suggestion, kind = 'bulk' FROM reviews", blank),
            AuditKind::CellWrite => self.cell_decision("NULL, 0 FROM cell_writes", blank),
            AuditKind::Card => Ok(self.hold(CardId(id))?.map(|hold| hold.card).map(|card| AuditEntry {
                at: card.answered_at.unwrap_or(card.raised_at),
                by: card.answered_by,
                decision: card.status.to_string(),
                on: card.operation,
                subject: card.title.into(),
                proposed_by: Some(card.agent),
                proposed: card.call,
                reason: card.reason,
                ..blank
            })),
            AuditKind::Opinion => self.opinion(OpinionId(id))?.map(|it| self.opinion_decision(it, blank)).transpose(),
        }
    }

    fn column_name(&self, field: i64) -> Result<String> {
        let sql = "SELECT t.name || '.' || f.name FROM fields f JOIN tables t ON t.id = table_id WHERE f.id = ?";
        Ok(self.value(sql, [field])?.unwrap_or_default())
    }

    /// `source` selects the suggestion and whether it was in bulk, and names the table.
    fn cell_decision(&self, source: &str, blank: AuditEntry) -> Result<Option<AuditEntry>> {
        type Stored = (i64, i64, String, Timestamp, Option<String>, Option<String>, bool);
        let sql = format!("SELECT field_id, row_id, actor, at, value, {source} WHERE id = ?");
        let Some((field, row, by, at, value, suggestion, bulk)) =
            self.first(&sql, [blank.id], |row| Stored::try_from(row))?
        else {
            return Ok(None);
        };
        let decision = match (&suggestion, &value) {
            (None, _) => "set",
            (_, None) => "none_fits",
            _ if suggestion == value => "accepted",
            _ => "changed",
        };
        Ok(Some(AuditEntry {
            at,
            by: Some(by),
            decision: decision.into(),
            on: self.column_name(field)?,
            subject: Json::object([("row", row.into())]),
            edited: value.clone().filter(|_| decision == "changed").into(),
            proposed: suggestion.into(),
            final_value: value.into(),
            bulk,
            ..blank
        }))
    }

    fn opinion_decision(
        &self,
        StoredOpinion { on, state, answers, .. }: StoredOpinion,
        blank: AuditEntry,
    ) -> Result<AuditEntry> {
        let (on, subject) = match on {
            On::Item { method, id } => (method, ("item", id.into())),
            On::Cell { field, row } => (self.column_name(field.0)?, ("row", row.into())),
        };
        let [proposed, edited, final_value] = [0, 1, 2].map(|at| answers.get(at).map(|it| it.value.clone()).into());
        let [proposed_by, by, settled_by] = [0, 1, 2].map(|at| answers.get(at).map(|it| it.by.clone()));
        let (at, subject) = (answers.get(1).map(|it| it.at).unwrap_or_default(), Json::object([subject]));
        let decision = state.to_string();
        Ok(AuditEntry {
            at,
            by,
            decision,
            on,
            subject,
            proposed_by,
            proposed,
            edited,
            final_value,
            settled_by,
            ..blank
        })
    }
}
