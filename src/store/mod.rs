//! SQLite. All SQL lives in this folder, as methods of [`Db`], one file per group of tables.

mod actors;
mod agent_writes;
mod alerts;
mod apps;
mod audit;
mod backtests;
mod cards;
mod cells;
mod channels;
mod columns;
mod connection;
mod convert;
mod counts;
mod deliveries;
mod encodings;
mod erasure;
mod events;
mod filter;
mod gates;
mod health;
mod history;
mod invocations;
mod items;
mod jewels;
mod keys;
mod leases;
mod lock_wait;
mod log;
mod open;
mod opinions;
mod outside;
mod overlay;
mod presence;
mod priority;
mod proofs;
mod proposals;
mod provenance;
mod read_limit;
mod reset;
mod restore;
mod reviews;
mod rows;
mod runs;
mod shift;
mod sign_ins;
mod tables;
mod tasks;
mod team_report;
mod undo_points;
mod versions;
mod waiting;
mod watch;
mod withheld;
mod writer;

use std::cell::RefCell;

use rusqlite::{Connection, OptionalExtension, Params, Row};

pub use apps::AppCall;
pub use audit::AuditQuery;
pub use cards::CardQuery;
pub use columns::Progress;
pub use connection::{Snapshot, Store};
pub use deliveries::Delivery;
pub use encodings::{VectorKey, vector_key};
pub use erasure::Found;
pub use filter::Selection;
pub use gates::{GateProgress, work_hash};
pub use health::check_copy;
pub use history::Past;
pub use items::ItemQuery;
pub use jewels::Job;
pub use keys::KeyRecord;
pub use leases::Scheduled;
pub use lock_wait::{LOCK_WAIT, with_wait_limit};
pub use log::NewAnswer;
pub use open::{companion, create};
pub use outside::StoredAnswer;
pub use overlay::Overlay;
pub use proofs::{Frozen, Part};
pub use proposals::{Ended, PairQuery};
pub use provenance::Valued;
pub use read_limit::with_read_limit;
pub use restore::{IdMarks, LaterRun, Replaced};
pub use reviews::{Review, ReviewQuery};
pub use rows::{Appender, RowQuery, StoredRow};
pub use shift::shift_times;
pub use team_report::Decided;
pub use undo_points::UndoPoint;
pub use waiting::Candidate;
pub use watch::Watcher;
pub use writer::Durability;

use crate::domain::error::Result;
use crate::domain::event::Happening;
use crate::domain::log::Topic;

/// The methods of an actor's scope, to which a list is kept. `None` is all of them.
pub type Within<'a> = Option<&'a [String]>;

/// One open transaction, and the moment at which it reads rows if that is not the present.
pub struct Db<'a>(&'a Connection, RefCell<AfterCommit>, Option<&'a Past>);

/// What a transaction leaves for its end, and what others have to hear of once it has committed.
#[derive(Default)]
struct AfterCommit {
    counts: counts::Uncounted,
    /// To items, cards and methods.
    happenings: Vec<(Happening, i64)>,
    /// Changed beside the transaction's own.
    topics: Vec<Topic>,
    jobs: Vec<Job>,
    ended: Vec<Ended>,
}

impl<'a> Db<'a> {
    fn on(connection: &'a Connection) -> Self {
        Self(connection, RefCell::default(), None)
    }

    /// Runs `work` to see what comes of it, and takes back whatever it wrote.
    pub fn rehearse<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.0.execute_batch("SAVEPOINT rehearsal")?;
        let result = work(&Db::on(self.0));
        let undone = self.0.execute_batch("ROLLBACK TO rehearsal; RELEASE rehearsal");
        result.and_then(|value| Ok(undone.map(|()| value)?))
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.0.prepare_cached(sql)?.execute(params)?)
    }

    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        Ok(self.0.prepare_cached(sql)?.query_map(params, read)?.collect::<rusqlite::Result<_>>()?)
    }

    fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.0.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    /// The first column of the first row. `None` if there is no row, or it is NULL.
    fn value<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.first(sql, params, |row| row.get::<_, Option<T>>(0))?.flatten())
    }

    fn count(&self, sql: &str, params: impl Params) -> Result<u64> {
        Ok(self.value(sql, params)?.unwrap_or(0))
    }
}
