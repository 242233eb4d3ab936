//! The one connection that writes. Writers that arrive together share a transaction, and so one sync to disk.
//!
//! Each has a savepoint of its own, and none returns before the commit. So nobody, reader or writer, learns of a
//! change that a power cut could still take back.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{FairMutex, Mutex};
use rusqlite::Connection;

use super::lock_wait::Deadline;
use crate::domain::error::{Code, Error, Result};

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
    lock_wait: Duration,
    stall: Mutex<Option<Stall>>,
}

/// A time in which writers wait and none of them gets the lock.
#[derive(Clone, Copy)]
struct Stall {
    since: Instant,
    /// The last of their deadlines. Nothing is known of the lock after it.
    until: Instant,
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
    pub fn new(connection: Connection, lock_wait: Duration) -> Self {
        Self {
            state: FairMutex::new(State { connection, durability: None, left_open: None }),
            queued: AtomicUsize::new(0),
            lock_wait,
            stall: Mutex::default(),
        }
    }

    /// For how long writers have waited with none of them getting the lock.
    pub fn stalled_for(&self) -> Duration {
        let stall = self.stall.lock().filter(|stall| Instant::now() < stall.until);
        stall.map_or(Duration::ZERO, |stall| stall.since.elapsed())
    }

    fn note_waiting(&self, deadline: Instant) {
        let (mut stall, now) = (self.stall.lock(), Instant::now());
        let earlier = stall.filter(|stall| now < stall.until).unwrap_or(Stall { since: now, until: now });
        *stall = Some(Stall { until: earlier.until.max(deadline), ..earlier });
    }

    /// Commits a transaction that was left open for a writer who then gave up waiting. Both sides call this after
    /// their own step, so one of them sees it.
    fn commit_if_abandoned(&self) {
        if self.queued.load(Ordering::SeqCst) == 0
            && let Some(mut state) = self.state.try_lock()
            && let Some(open) = state.left_open.take()
        {
            commit(&state.connection, &open, Ok(()));
        }
    }

    /// Runs `work` all or nothing.
    pub fn write<T>(&self, durability: Durability, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let deadline = Deadline::start(self.lock_wait);
        self.note_waiting(deadline.0);
        self.queued.fetch_add(1, Ordering::SeqCst);
        let state = self.state.try_lock_until(deadline.0);
        self.queued.fetch_sub(1, Ordering::SeqCst);
        let Some(mut state) = state else {
            self.commit_if_abandoned();
            return Err(locked_out());
        };
        let State { connection, durability: level, left_open } = &mut *state;
        let is_first = left_open.is_none();
        let open = left_open.take().map_or_else(|| begin(connection, level, durability), Ok)?;
        drop(deadline);
        *self.stall.lock() = None;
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
        let is_left_open =
            kept.is_ok() && is_awaited && open.durability == Durability::Synced && open.began.elapsed() < GATHER;
        if is_left_open {
            *left_open = Some(open);
        } else {
            commit(connection, &open, kept);
        }
        drop(state);
        if is_left_open {
            self.commit_if_abandoned();
        }
        let (result, ended) = (attempt.unwrap_or_else(|panic| resume_unwind(panic)), end.wait().clone());
        match result {
            Err(cause) if ended.is_err() && cause.code == Code::Internal => Err(cause),
            // A refusal may rest on another writer's change, so it too stands only if that was committed.
            result => ended.and(result),
        }
    }
}

/// The refusal for a write that never got its turn.
fn locked_out() -> Error {
    let message = "The workspace's database is locked by another process, or by a long write such as an import. \
                   Nothing was changed. Try again when it is done.";
    Error::new(Code::Timeout, message)
}

/// Ends the transaction, and tells all who share it. It is rolled back unless `kept` is good.
fn commit(connection: &Connection, open: &Open, kept: rusqlite::Result<()>) {
    let ended = kept.and_then(|()| run(connection, "COMMIT"));
    if ended.is_err() {
        drop(connection.execute_batch("ROLLBACK"));
    }
    open.end.get_or_init(|| ended.map_err(Error::from));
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
        // On macOS a plain sync stops at the drive's cache. Other systems ignore this.
        if level.is_none() {
            connection.pragma_update(None, "fullfsync", true)?;
        }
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
        let writer = Writer::new(open(), Duration::from_secs(60));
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

    #[test]
    fn a_writer_that_gives_up_waiting_leaves_nobody_uncommitted() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Connection::open(folder.path().join("db")).unwrap();
        open().execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t (n INTEGER)").unwrap();
        let (writer, stored) = (Writer::new(open(), Duration::from_micros(40)), AtomicUsize::new(0));
        let insert = |connection: &Connection| Ok(connection.execute("INSERT INTO t VALUES (1)", [])?);
        for _ in 0..300 {
            std::thread::scope(|scope| {
                for _ in 0..3 {
                    scope.spawn(|| match writer.write(Durability::Synced, insert) {
                        Ok(rows) => _ = stored.fetch_add(rows, Ordering::SeqCst),
                        Err(error) => assert_eq!(error.code, Code::Timeout),
                    });
                }
            });
        }
        assert_eq!(open().query_row("SELECT count(*) FROM t", [], |row| row.get(0)), Ok(stored.into_inner()));
    }
}
