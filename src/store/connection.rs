//! An open database, and its transactions.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::Connection;

use super::open::{self, Access};
use super::writer::{Durability, Writer};
use super::{Db, Past, Watcher};
use crate::domain::error::{Code, Error, Result};
use crate::domain::log::Topic;
use crate::sys::disk;

/// Each has a page cache of its own, so a burst of reads does not leave its connections behind.
const IDLE_READERS: usize = 16;

pub struct Store {
    path: PathBuf,
    identity: Option<(u64, u64)>,
    lock_wait: Duration,
    /// Why nothing can be written, if the database had to be opened for reading only.
    writer: Result<Writer>,
    readers: Arc<Readers>,
    /// Those of [`Store::snapshot_for_later`].
    spare_readers: Arc<Readers>,
    /// The journal mode that the file had when it was opened.
    found_mode: String,
}

struct Reader {
    connection: Connection,
    is_set_up: Cell<bool>,
}

impl Reader {
    /// Setting it up parses the schema, which would double the time of a person's call that only takes a snapshot.
    fn ready(&self) -> Result<&Connection> {
        if !self.is_set_up.replace(true) {
            // The system caches the file too, so a quarter of SQLite's usual cache costs a reader little.
            self.connection.execute_batch("PRAGMA cache_size = -512")?;
        }
        Ok(&self.connection)
    }
}

#[derive(Default)]
struct Readers(Mutex<Vec<Reader>>);

impl Readers {
    /// Ends its transaction. If that fails, the connection is closed.
    fn give_back(&self, reader: Reader) {
        if Db::on(&reader.connection).run("ROLLBACK", []).is_err() {
            return;
        }
        let mut idle = self.0.lock();
        if idle.len() < IDLE_READERS {
            idle.push(reader);
        }
    }
}

/// The database as it was at one moment. It blocks no writer, but the log cannot be cut back while it is held.
pub struct Snapshot(Option<Reader>, Arc<Readers>, Option<Past>);

impl Snapshot {
    pub fn read<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let reader = self.0.as_ref().ok_or_else(|| Error::internal("The snapshot has ended."))?;
        work(&Db(reader.ready()?, RefCell::default(), self.past()))
    }

    /// The same, with the rows of users' tables as they were at an earlier moment.
    pub fn rewound(mut self, past: Past) -> Self {
        self.2 = Some(past);
        self
    }

    pub fn past(&self) -> Option<&Past> {
        self.2.as_ref()
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        if let Some(reader) = self.0.take() {
            self.1.give_back(reader);
        }
    }
}

impl Store {
    /// Opens a database that exists, and migrates it. On a full disk it is opened for reading only.
    pub fn open(path: &Path, lock_wait: Duration) -> Result<Self> {
        let open::Opened { writer, found_mode } = open::existing(path, lock_wait)?;
        let writer = writer.map(|connection| Writer::new(connection, lock_wait));
        let (path, identity) = (path.to_owned(), disk::file_identity(path));
        Ok(Self {
            path,
            identity,
            lock_wait,
            writer,
            readers: Arc::default(),
            spare_readers: Arc::default(),
            found_mode,
        })
    }

    /// For how long this process's writers have waited with none of them getting the lock.
    pub fn stalled_for(&self) -> Duration {
        self.writer.as_ref().map_or(Duration::ZERO, Writer::stalled_for)
    }

    /// The journal mode that the file had when it was opened. Opening switches it to WAL, where that is possible.
    pub fn found_mode(&self) -> &str {
        &self.found_mode
    }

    /// SQLite would go on writing to a file that has been deleted or replaced, and all of that would be lost.
    fn writer(&self) -> Result<&Writer> {
        if disk::file_identity(&self.path) != self.identity {
            return Err(Error::internal(
                "The workspace's database was deleted or replaced while loupe had it open. Nothing was changed. \
                 Stop loupe, and run `loupe doctor`.",
            ));
        }
        self.writer.as_ref().map_err(Error::clone)
    }

    /// Commits a write that changes no data, to learn whether writes work.
    pub fn probe(&self) -> Result<()> {
        self.writer()?.write(Durability::Lazy, |connection| {
            let version: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
            Ok(connection.pragma_update(None, "user_version", version)?)
        })
    }

    /// Runs `work` on one snapshot. It blocks no writer.
    pub fn read<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let reader = self.reader(&self.readers)?;
        let db = Db::on(reader.ready()?);
        let result = db.run("BEGIN", []).and_then(|_| work(&db));
        self.readers.give_back(reader);
        result
    }

    /// What has been committed by now.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.snapshot_on(&self.readers)
    }

    /// The same, to be held for a while. It leaves the connections whose caches are warm to those who read now.
    pub fn snapshot_for_later(&self) -> Result<Snapshot> {
        self.snapshot_on(&self.spare_readers)
    }

    fn snapshot_on(&self, readers: &Arc<Readers>) -> Result<Snapshot> {
        let reader = self.reader(readers)?;
        // A transaction takes its snapshot at its first read.
        reader.connection.execute_batch("BEGIN")?;
        reader.connection.prepare_cached("PRAGMA schema_version")?.query_row([], |_| Ok(()))?;
        Ok(Snapshot(Some(reader), readers.clone(), None))
    }

    /// How many are held.
    pub fn snapshots(&self) -> usize {
        Arc::strong_count(&self.readers) + Arc::strong_count(&self.spare_readers) - 2
    }

    fn reader(&self, readers: &Readers) -> Result<Reader> {
        let idle = readers.0.lock().pop();
        idle.map_or_else(|| Ok(Reader { connection: self.connect()?, is_set_up: Cell::new(false) }), Ok)
    }

    /// Runs `work` all or nothing. If it changed anything, an event for `topic` commits with it.
    pub fn write<T>(&self, topic: Topic, durability: Durability, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.writer()?.write(durability, |connection| {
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
        Ok(self.reader(&self.readers)?.ready()?.execute("VACUUM INTO ?", [name]).map(drop)?)
    }

    /// Rebuilds the database and empties its log, so that nothing deleted is left in either. Writers wait meanwhile.
    pub fn compact(&self) -> Result<()> {
        let connection = self.connect()?;
        connection.execute_batch("VACUUM")?;
        match connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
            0 => Ok(()),
            _ => Err(Error::new(Code::Timeout, "A long read kept the database's log from being emptied.")),
        }
    }

    pub fn watcher(&self) -> Result<Watcher> {
        Watcher::new(self.connect()?)
    }

    fn connect(&self) -> Result<Connection> {
        let access = if self.writer.is_ok() { Access::ReadWrite } else { Access::ReadOnly };
        Ok(open::connect(&self.path, access, self.lock_wait)?)
    }
}
