//! The one connection that writes. Writers that arrive together share a transaction, and so one sync to disk.
//!
//! Each has a savepoint of its own, and none returns before the commit. So nobody, reader or writer, learns of a
//! change that a power cut could still take back.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::FairMutex;
use rusqlite::Connection;

use crate::domain::error::{Error, Result};

/// A transaction that is this old takes no more writers.
const GATHER: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// On the disk before the commit returns. For everything that a person or a caller is told has happened.
    Synced,
    /// Survives a crash of loupe, but perhaps not a power cut. For work that can be done again.
    Lazy,
}

pub struct Writer {
    /// Fair, so that a reviewer's decision goes between two batches of a fill and not after all of them.
    state: FairMutex<State>,
    /// How many wait for `state`. Each of them will commit what it finds open, or leave that to the next.
    queued: AtomicUsize,
}

struct State {
    connection: Connection,
    /// What the connection is set to.
    durability: Option<Durability>,
    left_open: Option<Open>,
}

struct Open {
    began: Instant,
    durability: Durability,
    end: Arc<OnceLock<Result<()>>>,
}

impl Writer {
    pub fn new(connection: Connection) -> Self {
        Self {
            state: FairMutex::new(State { connection, durability: None, left_open: None }),
            queued: AtomicUsize::new(0),
        }
    }

    /// Runs `work` all or nothing.
    pub fn write<T>(&self, durability: Durability, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.queued.fetch_add(1, Ordering::SeqCst);
        let mut state = self.state.lock();
        self.queued.fetch_sub(1, Ordering::SeqCst);
        let State { connection, durability: level, left_open } = &mut *state;
        let is_first = left_open.is_none();
        let open = left_open.take().map_or_else(|| begin(connection, level, durability), Ok)?;
        let attempt = catch_unwind(AssertUnwindSafe(|| {
            if !is_first {
                run(connection, "SAVEPOINT shared")?;
            }
            work(connection)
        }));
        let kept = match (matches!(attempt, Ok(Ok(_))), is_first) {
            (true, true) => Ok(()),
            (true, false) => run(connection, "RELEASE shared"),
            (false, true) => {
                drop(connection.execute_batch("ROLLBACK"));
                return attempt.unwrap_or_else(|panic| resume_unwind(panic));
            }
            // This fails if SQLite has given up the whole transaction, as it may when the disk is full.
            (false, false) => connection.execute_batch("ROLLBACK TO shared; RELEASE shared"),
        };
        let end = open.end.clone();
        let is_awaited = self.queued.load(Ordering::SeqCst) > 0;
        if kept.is_ok() && is_awaited && open.durability == Durability::Synced && open.began.elapsed() < GATHER {
            *left_open = Some(open);
        } else {
            let ended = kept.and_then(|()| run(connection, "COMMIT"));
            if ended.is_err() {
                drop(connection.execute_batch("ROLLBACK"));
            }
            end.get_or_init(|| ended.map_err(Error::from));
        }
        drop(state);
        let (result, ended) = (attempt.unwrap_or_else(|panic| resume_unwind(panic)), end.wait().clone());
        match result {
            Err(cause) if ended.is_err() && cause.code == crate::domain::error::Code::Internal => Err(cause),
            // A refusal may rest on another writer's change, so it too stands only if that was committed.
            result => ended.and(result),
        }
    }
}

fn run(connection: &Connection, sql: &str) -> rusqlite::Result<()> {
    connection.prepare_cached(sql)?.execute([]).map(drop)
}

fn begin(connection: &Connection, level: &mut Option<Durability>, durability: Durability) -> Result<Open> {
    if *level != Some(durability) {
        connection.pragma_update(
            None,
            "synchronous",
            if durability == Durability::Synced { "FULL" } else { "NORMAL" },
        )?;
        *level = Some(durability);
    }
    run(connection, "BEGIN IMMEDIATE")?;
    Ok(Open { began: Instant::now(), durability, end: Arc::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writers_that_share_a_commit_fail_alone_and_return_only_once_it_is_made() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Connection::open(folder.path().join("db")).unwrap();
        open().execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t (n INTEGER)").unwrap();
        let writer = Writer::new(open());
        let write = |n: i64| {
            let work = |connection: &Connection| {
                connection.execute("INSERT INTO t VALUES (?)", [n])?;
                assert!(n % 7 != 3, "a writer's bug");
                if n % 3 == 0 { Err(Error::invalid("refused")) } else { Ok(()) }
            };
            let durability = if n % 5 == 0 { Durability::Lazy } else { Durability::Synced };
            let is_done = matches!(catch_unwind(AssertUnwindSafe(|| writer.write(durability, work))), Ok(Ok(())));
            let stored: i64 = open().query_row("SELECT count(*) FROM t WHERE n = ?", [n], |row| row.get(0)).unwrap();
            assert_eq!((is_done, stored == 1), (n % 3 != 0 && n % 7 != 3, is_done), "writer {n}");
        };
        std::thread::scope(|scope| (0..16).for_each(|t| drop(scope.spawn(move || (t * 8..t * 8 + 8).for_each(write)))));
    }
}
