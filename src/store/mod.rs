//! SQLite. All SQL lives in this folder, as methods of [`Db`], one file per group of tables.

mod actors;
mod cells;
mod columns;
mod connection;
mod convert;
mod counts;
mod encodings;
mod filter;
mod keys;
mod log;
mod presence;
mod proofs;
mod proposals;
mod reviews;
mod rows;
mod tables;
mod waiting;
mod watch;

use rusqlite::{Connection, OptionalExtension, Params, Row};

pub use columns::Progress;
pub use connection::{Durability, Store};
pub use counts::Histogram;
pub use filter::Selection;
pub use keys::KeyRecord;
pub use log::NewAnswer;
pub use proofs::{Frozen, Part};
pub use proposals::{ItemQuery, PairQuery};
pub use reviews::{Review, ReviewQuery};
pub use rows::{Appender, RowQuery, StoredRow};
pub use watch::Watcher;

use crate::domain::error::Result;

/// One open transaction.
pub struct Db<'a>(&'a Connection);

impl Db<'_> {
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
