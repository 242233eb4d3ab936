//! Reading through a mirror, and noting what was read.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;
use std::sync::Arc;

use super::{Change, Fate, Mirror, OVERHEAD, flat};
use crate::domain::error::{Error, Result};
use crate::domain::ids::RowId;
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::tables::filter::{Filter, Sort};
use crate::domain::tables::table::Table;
use crate::store::{Db, Overlay, RowQuery, Selection, StoredRow};

#[derive(Clone, Debug)]
pub struct Listing {
    pub filter: Option<Filter>,
    pub sort: Option<Sort>,
    pub limit: Option<usize>,
}

impl Listing {
    fn query<'a>(&'a self, overlay: Option<&'a Overlay>) -> RowQuery<'a> {
        let selection = Selection { filter: self.filter.as_ref(), ..Selection::default() };
        RowQuery { selection, sort: self.sort.as_ref(), overlay, ..RowQuery::default() }
    }
}

enum Question {
    Row(RowId),
    List(Listing),
    Count(Option<Filter>),
}

/// A question put to the snapshot, less the script's own writes, and a hash of its answer.
pub struct Read {
    table: Arc<Table>,
    question: Question,
    answer: u64,
}

impl Question {
    fn answer(&self, db: &Db, table: &Table) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        match self {
            Self::Row(id) => db.row(table, *id)?.map(|row| row.revision).hash(&mut hasher),
            Self::List(listing) => db.scan(table, listing.query(None), listing.limit, |row| {
                (row.id, row.revision).hash(&mut hasher);
                Ok(ControlFlow::Continue(()))
            })?,
            Self::Count(None) => db.table_by_id(table.id)?.map(|table| table.rows).hash(&mut hasher),
            Self::Count(filter) => count(db, table, &Overlay::new(), filter.as_ref())?.hash(&mut hasher),
        }
        Ok(hasher.finish())
    }
}

fn count(db: &Db, table: &Table, overlay: &Overlay, filter: Option<&Filter>) -> Result<u64> {
    db.count_rows(table, overlay, Selection { filter, ..Selection::default() })
}

impl Read {
    pub fn check(&self, db: &Db) -> Result<()> {
        if self.question.answer(db, &self.table)? == self.answer {
            return Ok(());
        }
        let what = if let Question::Row(id) = self.question { format!("Row {id}") } else { "A row".into() };
        Err(Error::conflict(format!(
            "{what} of {} changed while the method ran. Nothing was written. Try again.",
            self.table.name
        )))
    }
}

impl Mirror {
    fn note(&mut self, table: &Arc<Table>, question: Question) -> Result<()> {
        if self.fate == Fate::Dropped {
            return Ok(());
        }
        let filter = match &question {
            Question::List(Listing { filter, .. }) | Question::Count(filter) => filter.clone(),
            Question::Row(_) => None,
        };
        self.spend(OVERHEAD + filter.map_or(0, |filter| Json::from(filter).bytes()))?;
        let answer = self.base(|db| question.answer(db, table))?;
        self.reads.push(Read { table: table.clone(), question, answer });
        Ok(())
    }

    /// Runs `work` on the snapshot and on what has been written to the table.
    fn through<T>(&mut self, table: &Table, work: impl FnOnce(&Db, &Overlay) -> Result<T>) -> Result<T> {
        let overlay = self.overlays.remove(&table.id).unwrap_or_default();
        let result = self.base(|db| work(db, &overlay));
        self.overlays.insert(table.id, overlay);
        result
    }

    pub(super) fn row(&mut self, table: &Arc<Table>, id: RowId) -> Result<Option<StoredRow>> {
        if let Some(written) = self.overlays.get(&table.id).and_then(|overlay| overlay.get(&id)) {
            return Ok(written.clone());
        }
        self.note(table, Question::Row(id))?;
        self.base(|db| db.row(table, id))
    }

    /// The row, or `null`.
    pub fn get(&mut self, table: &str, id: RowId) -> Result<Json> {
        let table = self.table(table)?;
        Ok(self.row(&table, id)?.map(|row| flat(&table, row)).into())
    }

    pub fn list(&mut self, table: &str, listing: &Listing) -> Result<Json> {
        let (table, limit) = (self.table(table)?, listing.limit.unwrap_or(usize::MAX).min(limits::IDS + 1));
        let (mut rows, mut bytes) = (Vec::new(), 0);
        let written = self.through(&table, |db, overlay| {
            db.scan(&table, listing.query(Some(overlay)), Some(limit), |row| {
                bytes += row.values.iter().flatten().map(String::len).sum::<usize>();
                limits::check_bytes("The list of rows", bytes, limits::REQUEST_BYTES)?;
                rows.push(flat(&table, row));
                Ok(ControlFlow::Continue(()))
            })
            .map(|()| overlay.len())
        })?;
        if rows.len() > limits::IDS {
            let (most, name) = (limits::IDS, &table.name);
            return Err(Error::too_large(format!(
                "This lists over {most} rows of {name}. Give it a `where` or a `limit`."
            )));
        }
        // Each of the script's own writes can have pushed one more of the snapshot's rows into the list.
        self.note(&table, Question::List(Listing { limit: Some(limit + written), ..listing.clone() }))?;
        Ok(Json::Array(rows))
    }

    /// By the table's kept count, which is of the present.
    fn total(&self, table: &Table) -> u64 {
        let own = self.writes.iter().filter(|write| write.table.id == table.id);
        own.fold(table.rows, |rows, write| match &write.change {
            Change::Insert(_, added) => rows + added.len() as u64,
            Change::Update(..) => rows,
            Change::Delete(_) => rows - 1,
        })
    }

    pub fn count(&mut self, table: &str, filter: Option<Filter>) -> Result<u64> {
        let table = self.table(table)?;
        let counted = match filter.is_some() || self.past().is_some() {
            true => self.through(&table, |db, overlay| count(db, &table, overlay, filter.as_ref()))?,
            false => self.total(&table),
        };
        self.note(&table, Question::Count(filter)).map(|()| counted)
    }
}
