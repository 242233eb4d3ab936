//! The tables as a script sees them: one snapshot, with the script's own writes laid over it. Those are thrown away,
//! or made for real, by the usual rules, if nothing that the script read has changed.

mod commit;
mod read;

use std::collections::HashMap;
use std::sync::Arc;

pub use read::Listing;

use super::read::without_cells;
use super::write::{checked, each_new_row, listed};
use crate::domain::actor::{Actor, Need};
use crate::domain::error::{Error, Result};
use crate::domain::ids::{RowId, TableId};
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::domain::tables::table::Table;
use crate::engine::Engine;
use crate::store::{Db, Overlay, Past, Snapshot, StoredRow};

/// What one run may have read and written, all of which is held in memory.
const BYTES: usize = 128 * limits::MIB;
/// Counted for each row and each read, beside its text.
const OVERHEAD: usize = 256;

/// What becomes of the writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Dropped,
    /// All together, by [`Mirror::commit`].
    Committed,
    /// Each as it is made.
    Immediate,
}

enum Change {
    /// From this id on.
    Insert(RowId, Vec<Json>),
    Update(RowId, Json),
    Delete(RowId),
}

struct Write {
    table: Arc<Table>,
    change: Change,
    /// What the overlay had for the rows before.
    replaced: Vec<(RowId, Option<Option<StoredRow>>)>,
}

pub struct Mirror {
    engine: Engine,
    actor: Actor,
    fate: Fate,
    /// Taken when it is first needed.
    snapshot: Option<Snapshot>,
    tables: HashMap<String, Arc<Table>>,
    overlays: HashMap<TableId, Overlay>,
    reads: Vec<read::Read>,
    writes: Vec<Write>,
    /// How many writes there were as each open trial began.
    trials: Vec<usize>,
    bytes: usize,
}

impl Mirror {
    pub fn new(engine: Engine, actor: Actor, fate: Fate, snapshot: Option<Snapshot>) -> Self {
        let (tables, overlays, reads, writes, trials) = Default::default();
        Self { engine, actor: actor.inside_method(), fate, snapshot, tables, overlays, reads, writes, trials, bytes: 0 }
    }

    /// Whether a write made now is sure to be thrown away.
    pub fn is_disposable(&self) -> bool {
        self.fate == Fate::Dropped || !self.trials.is_empty()
    }

    pub fn has_writes(&self) -> bool {
        !self.writes.is_empty()
    }

    pub fn begin_trial(&mut self) {
        self.trials.push(self.writes.len());
    }

    /// Takes the trial's writes back. With `keeps`, a mirror that is dropped anyway goes on with them.
    pub fn end_trial(&mut self, keeps: bool) {
        let Some(first) = self.trials.pop().filter(|_| !(keeps && self.is_disposable())) else { return };
        for Write { table, replaced, .. } in self.writes.split_off(first.min(self.writes.len())).into_iter().rev() {
            let overlay = self.overlays.entry(table.id).or_default();
            for (id, before) in replaced {
                match before {
                    Some(row) => overlay.insert(id, row),
                    None => overlay.remove(&id),
                };
            }
        }
    }

    /// For a script that may have been stopped with trials of its own open.
    pub fn end_all_trials(&mut self) {
        while !self.trials.is_empty() {
            self.end_trial(false);
        }
    }

    pub fn snapshot(&mut self) -> Result<&Snapshot> {
        let snapshot = self.snapshot.take().map_or_else(|| self.engine.0.store.snapshot(), Ok)?;
        Ok(self.snapshot.insert(snapshot))
    }

    /// The moment that it shows, in a back-test.
    pub fn past(&self) -> Option<&Past> {
        self.snapshot.as_ref()?.past()
    }

    fn base<T>(&mut self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.snapshot()?.read(work)
    }

    fn table(&mut self, name: &str) -> Result<Arc<Table>> {
        if let Some(table) = self.tables.get(name) {
            return Ok(table.clone());
        }
        let table = Arc::new(self.base(|db| db.table(name))?);
        self.tables.insert(name.to_owned(), table.clone());
        Ok(table)
    }

    fn writable(&mut self, name: &str) -> Result<Arc<Table>> {
        self.actor.check(Need::WRITE, "write rows").and_then(|()| self.table(name))
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        limits::check_bytes("What this run has read and written", self.bytes, BYTES)
    }

    fn record(&mut self, table: Arc<Table>, change: Change, rows: Vec<(RowId, Option<StoredRow>)>) -> Result<()> {
        // Its text is held twice: as it was given, and in the overlay.
        let texts = rows.iter().flat_map(|(_, row)| row).flat_map(|row| &row.values).flatten();
        self.spend(rows.len() * OVERHEAD + 2 * texts.map(String::len).sum::<usize>())?;
        let overlay = self.overlays.entry(table.id).or_default();
        let replaced = rows.into_iter().map(|(id, row)| (id, overlay.insert(id, row))).collect();
        self.writes.push(Write { table, change, replaced });
        Ok(())
    }

    /// Takes one object or a list of them, and returns the row or the rows.
    pub fn insert(&mut self, table: &str, values: &Json) -> Result<Json> {
        let (table, given, mut stored) = (self.writable(table)?, listed(values)?, Vec::new());
        each_new_row(&table, given, |values| {
            stored.push(values);
            Ok(())
        })?;
        let first = if self.is_disposable() {
            let own = self.overlays.get(&table.id).and_then(|overlay| overlay.keys().next_back()).copied();
            RowId(self.base(|db| db.last_row(table.id))?.max(own.unwrap_or_default()).0 + 1)
        } else {
            // The script is told the ids now, so nobody else may be given them.
            self.engine.0.write_lazily(Topic::Presence, |db| db.reserve_rows(table.id, given.len()))?
        };
        let (now, by) = (self.engine.now(), &self.actor.name);
        let row = |(id, values)| StoredRow {
            id,
            created_at: now,
            updated_at: now,
            revision: 1,
            updated_by: by.clone(),
            values,
        };
        let rows: Vec<StoredRow> = (first.0..).map(RowId).zip(stored).map(row).collect();
        let mut shown: Vec<Json> = rows.iter().map(|row| flat(&table, row.clone())).collect();
        self.record(
            table,
            Change::Insert(first, given.to_vec()),
            rows.into_iter().map(|row| (row.id, Some(row))).collect(),
        )?;
        Ok(if values.as_array().is_some() { Json::Array(shown) } else { shown.pop().unwrap_or_default() })
    }

    /// Returns the row as it is afterwards.
    pub fn update(&mut self, table: &str, id: RowId, patch: Json) -> Result<Json> {
        let table = self.writable(table)?;
        let missing = || Error::not_found(format!("{} has no row {id} to update.", table.name));
        let mut row = self.row(&table, id)?.ok_or_else(missing)?;
        let written = checked(&table, &patch)?;
        for (field, value) in table.fields.iter().zip(&mut row.values) {
            written.iter().filter(|(it, _)| it.id == field.id).for_each(|(_, new)| value.clone_from(new));
        }
        row.updated_at = self.engine.now();
        let shown = flat(&table, row.clone());
        self.record(table, Change::Update(id, patch), vec![(id, Some(row))]).map(|()| shown)
    }

    /// Returns whether there was such a row.
    pub fn delete(&mut self, table: &str, id: RowId) -> Result<bool> {
        let table = self.writable(table)?;
        let exists = self.row(&table, id)?.is_some();
        if exists { self.record(table, Change::Delete(id), vec![(id, None)]).map(|()| true) } else { Ok(false) }
    }
}

fn flat(table: &Table, row: StoredRow) -> Json {
    without_cells(table, row).flat()
}
