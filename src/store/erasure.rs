//! Finding the copies of a text, and erasing them.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use rusqlite::types::ValueRef;

use super::Db;
use super::convert::Packed;
use crate::domain::error::Result;
use crate::domain::ids::{CardId, ItemId, RowId, TaskId};
use crate::domain::json::Json;
use crate::domain::queue::proposal::Proposal;
use crate::domain::tables::table::{Kind, Table};
use crate::domain::team::eraser::{Eraser, MARK};
use crate::domain::time::Timestamp;

/// The pairs, cards and tasks in which a text was found.
#[derive(Default)]
pub struct Found {
    pub pairs: BTreeSet<ItemId>,
    pub cards: BTreeSet<CardId>,
    pub tasks: BTreeSet<TaskId>,
}

const TEXTS_OF_PAIRS: &str =
    "key, intent, subject, proposed, reasoning, context, trace, edited, final, actual, output, reason,
    error, notes, ack_error, marked_wrong, teamwork";

impl Db<'_> {
    /// The first column of each row in which `is_meant` picks one of the others.
    fn rows_where<K: rusqlite::types::FromSql>(&self, select: &str, is_meant: &dyn Fn(&str) -> bool) -> Result<Vec<K>> {
        let mut keys = Vec::new();
        self.all(&format!("SELECT {select}"), [], |row| {
            let text =
                |at| if let Ok(ValueRef::Text(text)) = row.get_ref(at) { str::from_utf8(text).ok() } else { None };
            if (1..row.as_ref().column_count()).filter_map(text).any(is_meant) {
                keys.push(row.get(0)?);
            }
            Ok(())
        })?;
        Ok(keys)
    }

    pub fn find_copies(&self, eraser: &Eraser) -> Result<Found> {
        if eraser.is_empty() {
            return Ok(Found::default());
        }
        let (finds, mut found) = (&|text: &str| eraser.finds(text), Found::default());
        for select in [
            &format!("id, {TEXTS_OF_PAIRS} FROM proposals"),
            "proposal_id, json FROM traces",
            "item_id, json FROM drafts",
        ] {
            found.pairs.extend(self.rows_where::<ItemId>(select, finds)?);
        }
        found.pairs.extend(self.rows_where::<ItemId>("about, json FROM opinions WHERE method_id NOTNULL", finds)?);
        found.cards.extend(self.rows_where::<CardId>("id, json, patches FROM cards", finds)?);
        found.tasks.extend(self.rows_where::<TaskId>("id, json FROM tasks", finds)?);
        Ok(found)
    }

    /// The pairs, and the calls that have none, whose subject or input `is_meant` picks.
    pub fn work_where(
        &self,
        method: Option<&str>,
        is_meant: &dyn Fn(&Json) -> bool,
    ) -> Result<(Vec<ItemId>, Vec<i64>)> {
        let of = |table: &str, column: &str| {
            let mut ids = Vec::new();
            let sql = format!(
                "SELECT id, {column} FROM {table} WHERE method_id = coalesce(?, method_id) AND {column} NOTNULL"
            );
            self.all(&sql, [method], |row| {
                if is_meant(&row.get(1)?) {
                    ids.push(row.get(0)?);
                }
                Ok(())
            })
            .map(|_| ids)
        };
        let pairs = of("proposals", "coalesce(subject, proposed)")?.into_iter().map(ItemId).collect();
        Ok((pairs, of("invocations", "input")?))
    }

    /// The texts of the rows, now and earlier, that no other row of the table has.
    pub fn own_texts(&self, table: &Table, rows: &[RowId]) -> Result<BTreeSet<String>> {
        let (id, mut texts) = (table.id, BTreeSet::new());
        let history = self.tables_with_history()?.contains(&id).then(|| format!("h{id}"));
        for field in table.fields.iter().filter(|it| it.ai.is_none() && matches!(it.kind, Kind::Text | Kind::Json)) {
            for source in history.iter().chain([&format!("t{id}")]) {
                let sql = format!(
                    "SELECT f{0} FROM {source} WHERE _id IN (SELECT value FROM json_each(?1)) AND f{0} NOTNULL
                     EXCEPT SELECT f{0} FROM t{id} WHERE _id NOT IN (SELECT value FROM json_each(?1))",
                    field.id
                );
                for stored in self.all(&sql, [Packed(rows)], |row| row.get::<_, String>(0))? {
                    texts.extend(field.read(Some(&stored)).strings());
                }
            }
        }
        Ok(texts)
    }

    /// How many of a table's rows, but for some, hold a copy.
    pub fn rows_with_copies(&self, table: &Table, eraser: &Eraser, except: &BTreeSet<RowId>) -> Result<u64> {
        let mut count = 0;
        self.scan(table, Default::default(), None, |row| {
            count += u64::from(!except.contains(&row.id) && row.values.iter().flatten().any(|text| eraser.finds(text)));
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(count)
    }

    pub fn cards_on_rows(&self, table: &Table, rows: &[RowId]) -> Result<Vec<CardId>> {
        let sql = "SELECT DISTINCT c.id FROM cards c, json_each(patches) p
                   WHERE table_id = ? AND p.value ->> 0 IN (SELECT value FROM json_each(?))";
        self.all(sql, (table.id, Packed(rows)), |row| row.get(0))
    }

    /// Stores the texts of a pair as they now are, and removes what was derived from them. No count changes.
    pub fn replace_texts(&self, it: &Proposal, traces: &[Json]) -> Result<()> {
        let sql = "UPDATE proposals SET key = ?2, subject = ?3, subject_hash = ?4, proposed = ?5, reasoning = ?6, context = ?7,
                       trace = ?8, edited = ?9, final = ?10, actual = ?11, output = ?12, reason = ?13, error = ?14, notes = ?15,
                       ack_error = ?16, marked_wrong = ?17, teamwork = ?18, is_erased = ?19, unacked = ?20, warning = ?21,
                       revision = revision + 1 WHERE id = ?1";
        let (s, hash) = (&it.state, it.subject.as_ref().map(super::proposals::subject_hash));
        #[rustfmt::skip]
        self.run(sql, rusqlite::params![
            it.id, it.key, it.subject, hash, it.proposed, it.reasoning, it.context, it.trace, s.edited, s.final_input, s.actual,
            s.output, s.reason, s.error, s.notes, s.ack_error, s.marked_wrong.as_ref().map(Packed), Packed(&s.teamwork),
            it.is_erased, s.unacked, s.warning,
        ])?;
        self.run("DELETE FROM traces WHERE proposal_id = ?", [it.id])?;
        self.add_traces(it.id, traces)?;
        let sql = "SELECT id FROM opinions WHERE about = ? AND method_id NOTNULL";
        if let Some(mut opinion) = self.value(sql, [it.id])?.map(|id| self.opinion(id)).transpose()?.flatten() {
            opinion
                .answers
                .iter_mut()
                .filter(|answer| !answer.value.is_null())
                .for_each(|answer| answer.value = MARK.into());
            self.save_opinion(&opinion)?;
            self.run("DELETE FROM opinions WHERE id = ? AND state = 'waiting'", [opinion.id])?;
        }
        Ok(())
    }

    /// Removes what other tables hold of these pairs and calls.
    pub fn erase_around(&self, pairs: &BTreeSet<ItemId>, calls: &[i64]) -> Result<()> {
        const LISTED: &str = "IN (SELECT value FROM json_each(?))";
        let of_methods = format!("method_id IN (SELECT method_id FROM proposals WHERE id {LISTED})");
        for sql in [
            format!("DELETE FROM drafts WHERE item_id {LISTED}"),
            format!("DELETE FROM invocations WHERE proposal_id {LISTED}"),
            format!(
                "DELETE FROM idempotency_keys WHERE proposal_id IN (SELECT id FROM proposals WHERE key ISNULL AND id {LISTED})"
            ),
            format!(
                "UPDATE backtest_cases SET json = NULL, outcome = coalesce(outcome, 'no_data') WHERE pair_id {LISTED}"
            ),
            format!("DELETE FROM deliveries WHERE body ->> 'type' GLOB 'item.*' AND body ->> '$.data.id' {LISTED}"),
            format!("DELETE FROM withheld WHERE (body ISNULL OR body ->> 'type' GLOB 'item.*') AND about {LISTED}"),
            format!("DELETE FROM gate_vectors WHERE {of_methods}"),
            format!("DELETE FROM gate_models WHERE {of_methods}"),
            format!("UPDATE gates SET retry_at = 0 WHERE {of_methods}"),
        ] {
            self.run(&sql, [Packed(pairs)])?;
        }
        self.run(&format!("DELETE FROM invocations WHERE id {LISTED}"), [Packed(calls)]).map(drop)
    }

    /// Removes the copies that belong to no pair, card or task.
    pub fn erase_loose_copies(&self, eraser: &Eraser) -> Result<()> {
        if eraser.is_empty() {
            return Ok(());
        }
        let finds = &|text: &str| eraser.finds(text);
        for (table, texts) in
            [("invocations", "input"), ("deliveries", "body"), ("withheld", "summary, body"), ("jewel_jobs", "work")]
        {
            let ids: Vec<i64> = self.rows_where(&format!("id, {texts} FROM {table}"), finds)?;
            self.run(&format!("DELETE FROM {table} WHERE id IN (SELECT value FROM json_each(?))"), [Packed(ids)])?;
        }
        for table in ["idempotency_keys", "doubtful_keys"] {
            let keys: Vec<String> = self.rows_where(&format!("key, key FROM {table}"), finds)?;
            self.run(&format!("DELETE FROM {table} WHERE key IN (SELECT value FROM json_each(?))"), [Packed(keys)])?;
        }
        let cases: Vec<i64> = self.rows_where("rowid, json FROM backtest_cases", finds)?;
        let sql = "UPDATE backtest_cases SET json = NULL WHERE rowid IN (SELECT value FROM json_each(?))";
        self.run(sql, [Packed(cases)])?;
        self.replace_copies("activity", "summary", eraser)?;
        for table in self.tables_with_history()? {
            for field in self.table_by_id(table)?.into_iter().flat_map(|table| table.fields) {
                self.replace_copies(&format!("h{table}"), &format!("f{}", field.id), eraser)?;
            }
        }
        Ok(())
    }

    fn replace_copies(&self, table: &str, column: &str, eraser: &Eraser) -> Result<()> {
        let texts: Vec<String> =
            self.rows_where(&format!("{column}, {column} FROM {table}"), &|it| eraser.finds(it))?;
        let pairs: Vec<[String; 2]> = texts.into_iter().map(|text| [eraser.text(&text), text]).collect();
        let sql = format!(
            "UPDATE {table} SET {column} = it.value ->> 0 FROM json_each(?) it WHERE {column} = it.value ->> 1"
        );
        if pairs.is_empty() { Ok(()) } else { self.run(&sql, [Packed(pairs)]).map(drop) }
    }

    /// Scripts' errors can quote any part of a text, so those from before `time` are taken out of the feed and the alerts.
    pub fn erase_quoted_errors(&self, action: &str, time: Timestamp) -> Result<()> {
        let sql = "UPDATE activity SET summary = substr(summary, 1, instr(summary, ': ') + 1) || ? WHERE action = ? AND at < ?";
        self.run(sql, (MARK, action, time))?;
        let sql = "UPDATE method_alerts SET json = json_set(json, '$.message', method_id || ' keeps failing.')
                   WHERE kind = 'failing' AND unixepoch(json ->> 'at') * 1000 < ?";
        self.run(sql, [time]).map(drop)
    }

    pub fn erase_row_history(&self, table: &Table, rows: &[RowId]) -> Result<()> {
        if self.tables_with_history()?.contains(&table.id) {
            self.run(
                &format!("DELETE FROM h{} WHERE _id IN (SELECT value FROM json_each(?))", table.id),
                [Packed(rows)],
            )?;
        }
        Ok(())
    }

    /// A card keeps who asked, for which operation, and who answered what.
    pub fn erase_card(&self, id: CardId, eraser: &Eraser) -> Result<()> {
        let Some(mut card) = self.hold(id)?.map(|hold| hold.card) else { return Ok(()) };
        (card.call, card.summary, card.reason, card.task) = (MARK.into(), None, None, None);
        (card.title, card.why) = (eraser.text(&card.title), eraser.text(&card.why));
        self.run("UPDATE cards SET json = ?, patches = '[]' WHERE id = ?", (Packed(card), id))?;
        self.run("DELETE FROM deliveries WHERE body ->> 'type' GLOB 'card.*' AND body ->> '$.data.id' = ?", [id])
            .map(drop)
    }

    pub fn erase_in_task(&self, id: TaskId, eraser: &Eraser) -> Result<()> {
        for key in ["$.title", "$.description"] {
            let text: Option<String> = self.value("SELECT json ->> ? FROM tasks WHERE id = ?", (key, id))?;
            self.run(
                "UPDATE tasks SET json = json_set(json, ?, ?) WHERE id = ?",
                (key, text.map(|it| eraser.text(&it)), id),
            )?;
        }
        Ok(())
    }

    /// Some of the pairs after `after` that ended before `time`, and still have their text.
    pub fn pairs_ended_before(&self, time: Timestamp, after: ItemId, most: usize) -> Result<Vec<ItemId>> {
        self.proposal_ids(
            "NOT INDEXED WHERE id > ? AND resolved_at < ? AND NOT is_erased ORDER BY id LIMIT ?",
            (after, time, most),
        )
    }

    pub fn cards_ended_before(&self, time: Timestamp) -> Result<Vec<CardId>> {
        let sql = "SELECT id FROM cards WHERE expires_at < ? AND status <> 'pending' AND json ->> 'call' IS NOT ?";
        self.all(sql, (time, MARK), |row| row.get(0))
    }

    pub fn remove_calls_before(&self, time: Timestamp) -> Result<usize> {
        self.run("DELETE FROM invocations WHERE at < ?", [time])
    }

    pub fn retention_day(&self) -> Result<Option<i64>> {
        self.value("SELECT day FROM retention", [])
    }

    pub fn set_retention_day(&self, day: i64) -> Result<()> {
        self.run("REPLACE INTO retention VALUES (1, ?)", [day]).map(drop)
    }

    pub fn note_backup(&self, path: &str, at: Timestamp) -> Result<()> {
        self.run("REPLACE INTO backups VALUES (?, ?)", (path, at)).map(drop)
    }

    pub fn backups(&self) -> Result<Vec<String>> {
        self.all("SELECT path FROM backups ORDER BY at", [], |row| row.get(0))
    }

    /// The AI columns of a table whose proofs keep a model.
    pub fn columns_with_models(&self, table: &Table) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT name FROM fields f JOIN proofs p ON field_id = f.id JOIN models ON proof_id = p.id
                   WHERE table_id = ?";
        self.all(sql, [table.id], |row| row.get(0))
    }
}
