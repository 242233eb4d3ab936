//! Opening the database, and its transactions.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::Connection;
use rusqlite_migration::{M, Migrations};

use super::writer::{Durability, Writer};
use super::{Db, Watcher, filter};
use crate::domain::error::{Error, Result};
use crate::domain::log::Topic;

/// Append only: a released migration never changes.
const MIGRATIONS: &[M] = &[M::up(include_str!("migrations/001_initial.sql"))];

/// Each has a page cache of its own, so a burst of reads does not leave its connections behind.
const IDLE_READERS: usize = 16;

/// How long a write waits for another process's, by default.
pub const LOCK_WAIT: Duration = Duration::from_secs(60);

pub struct Store {
    path: PathBuf,
    lock_wait: Duration,
    writer: Writer,
    readers: Arc<Readers>,
}

#[derive(Default)]
struct Readers(Mutex<Vec<Connection>>);

impl Readers {
    /// Ends its transaction. If that fails, the connection is closed.
    fn give_back(&self, connection: Connection) {
        if Db::on(&connection).run("ROLLBACK", []).is_err() {
            return;
        }
        let mut idle = self.0.lock();
        if idle.len() < IDLE_READERS {
            idle.push(connection);
        }
    }
}

/// The database as it was at one moment. It blocks no writer, but the log cannot be cut back while it is held.
pub struct Snapshot(Option<Connection>, Arc<Readers>);

impl Snapshot {
    pub fn read<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        work(&Db::on(self.0.as_ref().ok_or_else(|| Error::internal("The snapshot has ended."))?))
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        if let Some(connection) = self.0.take() {
            self.1.give_back(connection);
        }
    }
}

impl Store {
    pub fn open(path: &Path, lock_wait: Duration) -> Result<Self> {
        let mut writer = connect(path, lock_wait)?;
        migrate(&mut writer, path)?;
        Ok(Self { path: path.to_owned(), lock_wait, writer: Writer::new(writer), readers: Arc::default() })
    }

    /// Runs `work` on one snapshot. It blocks no writer.
    pub fn read<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let connection = self.reader()?;
        let db = Db::on(&connection);
        let result = db.run("BEGIN", []).and_then(|_| work(&db));
        self.readers.give_back(connection);
        result
    }

    /// What has been committed by now.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let connection = self.reader()?;
        // A transaction takes its snapshot at its first read.
        connection.execute_batch("BEGIN")?;
        connection.prepare_cached("PRAGMA schema_version")?.query_row([], |_| Ok(()))?;
        Ok(Snapshot(Some(connection), self.readers.clone()))
    }

    /// How many are held.
    pub fn snapshots(&self) -> usize {
        Arc::strong_count(&self.readers) - 1
    }

    fn reader(&self) -> Result<Connection> {
        let idle = self.readers.0.lock().pop();
        // The system caches the file too, so a quarter of SQLite's usual cache costs a reader little.
        let open = || {
            let connection = connect(&self.path, self.lock_wait)?;
            Ok(connection.execute_batch("PRAGMA cache_size = -512").map(|()| connection)?)
        };
        idle.map_or_else(open, Ok)
    }

    /// Runs `work` all or nothing. If it changed anything, an event for `topic` commits with it.
    pub fn write<T>(&self, topic: Topic, durability: Durability, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.writer.write(durability, |connection| {
            let (db, changes_before) = (Db::on(connection), connection.total_changes());
            let value = work(&db)?;
            db.store_counts()?;
            if connection.total_changes() != changes_before {
                db.add_events(topic)?;
            }
            Ok(value)
        })
    }

    /// Writes the database as it is at one moment to a new file. It blocks no writer.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        let name = rusqlite::types::ToSqlOutput::Borrowed(rusqlite::types::ValueRef::Text(
            path.as_os_str().as_encoded_bytes(),
        ));
        Ok(self.reader()?.execute("VACUUM INTO ?", [name]).map(drop)?)
    }

    pub fn watcher(&self) -> Result<Watcher> {
        Watcher::new(connect(&self.path, self.lock_wait)?)
    }
}

fn connect(path: &Path, lock_wait: Duration) -> Result<Connection> {
    let mut connection = Connection::open(path)?;
    connection.busy_handler(Some(wait_for_lock(lock_wait)))?;
    connection.set_prepared_statement_cache_capacity(128);
    connection.execute_batch("PRAGMA foreign_keys = ON; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 8388608")?;
    filter::register_functions(&connection)?;
    Ok(connection)
}

/// Tries every millisecond. SQLite's own handler backs off, and starves behind a busy writer.
fn wait_for_lock(most: Duration) -> impl FnMut(i32) -> bool {
    let mut since = Instant::now();
    move |attempts| {
        if attempts == 0 {
            since = Instant::now();
        }
        std::thread::sleep(Duration::from_millis(1));
        since.elapsed() < most
    }
}

fn migrate(connection: &mut Connection, path: &Path) -> Result<()> {
    let version =
        |connection: &Connection| connection.pragma_query_value(None, "user_version", |row| row.get::<_, usize>(0));
    // A backup is a single file, and so not in WAL mode.
    let mode: String = connection.pragma_query_value(None, "journal_mode", |row| row.get(0))?;
    if version(connection)? == MIGRATIONS.len() && mode == "wal" {
        return Ok(());
    }
    // Two processes may both find the database out of date. The second has to see what the first did.
    let lock_path = path.with_extension("lock");
    let lock = std::fs::File::create(&lock_path).and_then(|file| file.lock().map(|()| file));
    let _lock = lock.map_err(|cause| Error::file("lock", &lock_path, &cause))?;
    if version(connection)? > MIGRATIONS.len() {
        return Err(Error::conflict(format!("{} was written by a newer loupe. Upgrade to open it.", path.display())));
    }
    connection.pragma_update(None, "journal_mode", "WAL")?;
    Migrations::from_slice(MIGRATIONS).to_latest(connection).map_err(|cause| match cause {
        rusqlite_migration::Error::RusqliteError { err, .. } => err.into(),
        other => Error::internal(format!("{} could not be upgraded, and is unchanged: {other}", path.display())),
    })
}
