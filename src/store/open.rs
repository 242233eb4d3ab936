//! Creating, opening and migrating a database file.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};
use rusqlite_migration::{M, Migrations};

use super::filter;
use super::lock_wait::busy_handler;
use crate::domain::error::{Error, Result};
use crate::domain::limits::MIB;
use crate::sys::disk;

/// Append only: a released migration never changes.
pub(super) const MIGRATIONS: &[M] = &[
    M::up(include_str!("migrations/001_initial.sql")),
    M::up(include_str!("migrations/002_effects.sql")),
    M::up(include_str!("migrations/003_models.sql")),
    M::up(include_str!("migrations/004_goals.sql")),
    M::up(include_str!("migrations/005_auto_approval.sql")),
    M::up(include_str!("migrations/006_versions.sql")),
    M::up(include_str!("migrations/007_team.sql")),
    M::up(include_str!("migrations/008_reach.sql")),
    M::up(include_str!("migrations/009_tags.sql")),
];

/// SQLite's smallest page. It takes a shorter file for a new database, and deletes the log beside it.
pub(super) const SMALLEST_FILE: u64 = 512;
/// With less free space than this, large sorts use memory in place of temporary files.
const ROOM_TO_SORT: u64 = 64 * MIB as u64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    ReadWrite,
    /// Needs no room on the disk: SQLite keeps its index of the log in memory, and not in the `-shm` file.
    ReadOnly,
}

pub(super) struct Opened {
    /// Why there is none, if the database can be read but not written.
    pub writer: Result<Connection>,
    pub found_mode: String,
}

/// The path of one of SQLite's files beside a database, such as `-wal`.
pub fn companion(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Writes a new, empty workspace's database to `path`, as one file.
pub fn create(path: &Path) -> Result<()> {
    let mut connection = Connection::open(path)?;
    connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
    migrate(&mut connection, path)?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.close().map_err(|(_, cause)| cause)?;
    disk::sync(path).map_err(|cause| Error::file("write", path, &cause))
}

pub(super) fn existing(path: &Path, lock_wait: Duration) -> Result<Opened> {
    let length = path.metadata().map_err(|cause| Error::file("open", path, &cause))?.len();
    if length < SMALLEST_FILE {
        return Err(empty(path));
    }
    let (mut connection, version, found_mode) = match inspect(path, Access::ReadWrite, lock_wait) {
        Ok(found) => found,
        Err(cause) if matches!(cause.sqlite_error_code(), Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure)) => {
            return for_reading(path, lock_wait, cause.into());
        }
        Err(cause) => return Err(cause.into()),
    };
    if version == 0 {
        return Err(empty(path));
    }
    // A backup is a single file, and so not in WAL mode.
    if version != MIGRATIONS.len() || found_mode != "wal" {
        upgrade(&mut connection, path)?;
    }
    Ok(Opened { writer: Ok(connection), found_mode })
}

fn empty(path: &Path) -> Error {
    Error::internal(format!(
        "{} is empty, so the workspace's data is missing. Put a backup in its place with `loupe restore`. To start \
         afresh instead, move the .loupe folder away.",
        path.display()
    ))
}

/// The ordinary way to open a database writes its `-shm` file, which fails on a full disk.
fn for_reading(path: &Path, lock_wait: Duration, refusal: Error) -> Result<Opened> {
    // They may be empty, but they have to exist.
    for suffix in ["-wal", "-shm"] {
        let _exists_already = File::create_new(companion(path, suffix));
    }
    match inspect(path, Access::ReadOnly, lock_wait) {
        Ok((_, version, found_mode)) if version == MIGRATIONS.len() => {
            let message = "The workspace's database is open for reading only, since its disk had no room. Nothing \
                           was changed. Free some disk space, then start loupe again.";
            Ok(Opened { writer: Err(Error::internal(message)), found_mode })
        }
        _ => Err(refusal),
    }
}

/// Returns a connection, the schema's version and the journal mode.
fn inspect(path: &Path, access: Access, lock_wait: Duration) -> rusqlite::Result<(Connection, usize, String)> {
    let connection = connect(path, access, lock_wait)?;
    let version = version(&connection)?;
    let mode = connection.pragma_query_value(None, "journal_mode", |row| row.get(0))?;
    Ok((connection, version, mode))
}

fn version(connection: &Connection) -> rusqlite::Result<usize> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// It never creates the file.
pub(super) fn connect(path: &Path, access: Access, lock_wait: Duration) -> rusqlite::Result<Connection> {
    let mut connection = match access {
        Access::ReadWrite => {
            Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?
        }
        Access::ReadOnly => {
            let uri = url::Url::from_file_path(path).map_err(|()| rusqlite::Error::InvalidPath(path.into()))?;
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_URI;
            Connection::open_with_flags(format!("{uri}?readonly_shm=1"), flags)?
        }
    };
    connection.busy_handler(Some(busy_handler(lock_wait)))?;
    connection.set_prepared_statement_cache_capacity(128);
    connection.execute_batch("PRAGMA foreign_keys = ON; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 8388608")?;
    if disk::free_bytes(path) < ROOM_TO_SORT {
        connection.execute_batch("PRAGMA temp_store = MEMORY")?;
    }
    filter::register_functions(&connection)?;
    Ok(connection)
}

fn upgrade(connection: &mut Connection, path: &Path) -> Result<()> {
    // Two processes may both find the database out of date. The second has to see what the first did.
    let lock_path = path.with_extension("lock");
    let lock = File::create(&lock_path).and_then(|file| file.lock().map(|()| file));
    let _lock = lock.map_err(|cause| Error::file("lock", &lock_path, &cause))?;
    if version(connection)? > MIGRATIONS.len() {
        return Err(Error::conflict(format!("{} was written by a newer loupe. Upgrade to open it.", path.display())));
    }
    connection.pragma_update(None, "journal_mode", "WAL")?;
    migrate(connection, path)
}

pub(super) fn migrate(connection: &mut Connection, path: &Path) -> Result<()> {
    Migrations::from_slice(MIGRATIONS).to_latest(connection).map_err(|cause| match cause {
        rusqlite_migration::Error::RusqliteError { err, .. } => err.into(),
        other => Error::internal(format!("{} could not be upgraded, and is unchanged: {other}", path.display())),
    })
}
