//! Making a mirror's writes for real.

use super::{Change, Fate, Mirror, Write};
use crate::domain::error::{Code, Error, Result};
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::tables::table::Table;
use crate::domain::text::words;
use crate::engine::tables::write::{checked, delete, insert};
use crate::engine::tables::write_row::write_row;
use crate::engine::tables::{InsertRows, existing_row};
use crate::engine::{Context, Operation};
use crate::store::Db;

/// How often a write that stands alone is tried, if others keep changing its row.
const TRIES: usize = 5;

impl Mirror {
    /// A `conflict` if anything that was read has changed. A run that wrote nothing conflicts with nobody.
    pub fn commit(&self, db: &Db) -> Result<()> {
        if !self.has_writes() {
            return Ok(());
        }
        for seen in self.tables.values() {
            let fields =
                |table: &Table| table.fields.iter().map(|it| (it.id, it.kind, it.ai.is_some())).collect::<Vec<_>>();
            if db.table_by_id(seen.id)?.as_ref().map(fields) != Some(fields(seen)) {
                let name = &seen.name;
                return Err(Error::conflict(format!("The fields of {name} changed while the method ran. Try again.")));
            }
        }
        self.reads.iter().try_for_each(|read| read.check(db))?;
        // A method's own writes are its author's, so the guardrail does not hold them.
        let cx = Context::admit(&self.engine.0, self.actor.clone(), InsertRows::ABOUT, true)?;
        db.touch(Topic::Data);
        if !self.actor.is_person() {
            // The tables are not named, since the method may use some that are outside the agent's scope.
            let line = format!("ran a method that made {}", words::count(self.writes.len() as u64, "write"));
            db.add_activity(cx.now(), &self.actor.name, "rows.write", &line)?;
        }
        self.writes.iter().try_for_each(|Write { table, change, .. }| match change {
            Change::Insert(first, rows) => insert(&cx, db, table, rows, Some(*first)).map(drop),
            Change::Update(id, patch) => {
                write_row(&cx, db, table, &existing_row(db, table, *id)?, &checked(table, patch)?).map(drop)
            }
            Change::Delete(id) => delete(db, table, &[*id]).map(drop),
        })
    }

    /// Does one step of a script. Where writes stand alone, it is committed, and the next sees the present.
    pub fn step(&mut self, step: impl Fn(&mut Self) -> Result<Json>) -> Result<Json> {
        if self.fate != Fate::Immediate || self.is_disposable() {
            return step(self);
        }
        let mut tries = 1;
        loop {
            let mut fresh = Self::new(self.engine.clone(), self.actor.clone(), self.fate, None);
            let value = step(&mut fresh)?;
            let committed =
                if fresh.has_writes() { self.engine.0.write(Topic::Data, |db| fresh.commit(db)) } else { Ok(()) };
            match committed {
                Err(error) if error.code == Code::Conflict && tries < TRIES => tries += 1,
                committed => return committed.map(|()| value),
            }
        }
    }
}
