//! Finding and making a workspace's folder.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::backup;
use crate::domain::config::manifest::{FILE, PRIVATE};
use crate::domain::error::{Error, Result};
use crate::domain::time::Timestamp;
use crate::store::{self, Store, companion};
use crate::sys::{Partial, disk, modes};

const TYPES: &str = include_str!("../../assets/types/loupe.d.ts");
/// A file in `.loupe/` that says that a database has been there. A fresh clone has none, since git ignores the folder.
const HAS_DATABASE: &str = ".has-database";
const TSCONFIG: &str = include_str!("../../assets/types/tsconfig.json");

/// The nearest folder, from `start` upwards, that has a `loupe.toml`.
pub fn find(start: &Path) -> Option<PathBuf> {
    std::path::absolute(start).ok()?.ancestors().find(|folder| folder.join(FILE).is_file()).map(Path::to_owned)
}

pub(super) fn check(root: &Path) -> Result<PathBuf> {
    if !root.join(FILE).is_file() {
        return Err(Error::not_found(format!(
            "{} is not a workspace: it has no {FILE}. Make one with `loupe init`, or look around with `loupe demo`.",
            root.display()
        )));
    }
    disk::canonical(root).map_err(|cause| Error::file("open", root, &cause))
}

/// Makes `root` a workspace on the built-in judge. `encoder` names a model other than the default.
pub fn init(root: &Path, encoder: Option<&str>) -> Result<()> {
    std::fs::create_dir_all(root).map_err(|cause| Error::file("create", root, &cause))?;
    let folder = disk::canonical(root).map_err(|cause| Error::file("open", root, &cause))?;
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let name = quoted(&folder.file_name().map_or("loupe".into(), |name| name.to_string_lossy()));
    let model = encoder.map(|encoder| format!("model = {}\n", quoted(encoder))).unwrap_or_default();
    match write_new(&root.join(FILE), &format!("name = {name}\n\n[judge]\nprovider = \"local\"\n{model}"))? {
        true => private_folder(root).map(drop),
        false => Err(Error::conflict(format!("{} is a workspace already. Run `loupe` to open it.", folder.display()))),
    }
}

/// Writes `loupe.d.ts`, and a `tsconfig.json` unless there is one, for editors and `tsc`.
pub fn write_types(root: &Path) -> Result<()> {
    let types = root.join("loupe.d.ts");
    std::fs::write(&types, TYPES).map_err(|cause| Error::file("write", &types, &cause))?;
    write_new(&root.join("tsconfig.json"), TSCONFIG).map(drop)
}

/// Returns false, and leaves it as it is, if the file is there.
pub(crate) fn write_new(path: &Path, text: &str) -> Result<bool> {
    let file = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| File::create_new(path));
    match file.and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(cause) if cause.kind() == std::io::ErrorKind::AlreadyExists && path.exists() => Ok(false),
        written => written.map(|()| true).map_err(|cause| Error::file("write", path, &cause)),
    }
}

/// `.loupe/`, made if need be: readable by its owner alone, and ignored by git.
pub(super) fn private_folder(root: &Path) -> Result<PathBuf> {
    let folder = root.join(PRIVATE);
    let made = modes::create_private_folder(&folder);
    // Each time, since the process that made the folder may have been killed before it got to this.
    let made = made.and_then(|()| ignore_in_git(&folder));
    made.map(|()| folder.clone()).map_err(|cause| Error::file("create", &folder, &cause))
}

pub(super) fn ignore_in_git(folder: &Path) -> std::io::Result<()> {
    let file = folder.join(".gitignore");
    if file.metadata().is_ok_and(|file| file.len() > 0) { Ok(()) } else { std::fs::write(file, "*\n") }
}

/// The database's file in `folder`.
pub(super) fn database(folder: &Path, is_dev: bool) -> PathBuf {
    folder.join(if is_dev { "dev.db" } else { "loupe.db" })
}

/// Opens the database in `private`. It is made if the workspace has never had one.
pub(super) fn open_store(private: &Path, is_dev: bool, lock_wait: Duration) -> Result<Store> {
    let path = database(private, is_dev);
    if backup::is_restore_unfinished(private) || !path.exists() {
        let _alone = setup_lock(private)?;
        backup::finish_restore(private)?;
        if !path.exists() {
            create_database(private, is_dev)?;
        }
    }
    Partial::remove_abandoned(private);
    let store = Store::open(&path, lock_wait)?;
    if !is_dev {
        // This fails if the file is there, and on a disk that cannot be written.
        drop(File::create_new(private.join(HAS_DATABASE)));
    }
    Ok(store)
}

/// Of the processes that open a workspace at once, one creates its database or finishes a restore.
fn setup_lock(private: &Path) -> Result<File> {
    let path = private.join("setup.lock");
    disk::lock(&path).map_err(|cause| Error::file("lock", &path, &cause))
}

/// The file appears whole or not at all, so an empty one is never a new one.
fn create_database(private: &Path, is_dev: bool) -> Result<()> {
    let path = database(private, is_dev);
    let log = companion(&path, "-wal");
    // Version 0.1.0 left the lock file, and no mark of its own. The path itself may be a link to a disk that is gone.
    let traces = [private.join(HAS_DATABASE), path.with_extension("lock"), log.clone(), path.clone()];
    if !is_dev && traces.iter().any(|trace| trace.symlink_metadata().is_ok()) {
        return Err(Error::internal(format!(
            "{} is gone, so the workspace's data is missing. Put a backup in its place with `loupe restore`. To start \
             afresh instead, move the {PRIVATE} folder away.",
            path.display()
        )));
    }
    let failed = |cause: std::io::Error| Error::file("create", &path, &cause);
    let draft = Partial::new_in(private).map_err(failed)?;
    store::create(&draft.path().join("new.db"))?;
    // SQLite would apply the log of a deleted `--dev` database to the new one.
    drop(std::fs::remove_file(log));
    draft.publish_entry("new.db", &path).map_err(failed)
}

/// Gives a new workspace a database that was recorded up to `until`, with its times moved to end within the last day.
pub(crate) fn adopt_recording(
    root: &Path,
    recording: &mut dyn std::io::Read,
    until: Timestamp,
    now: Timestamp,
) -> Result<()> {
    let path = database(&private_folder(root)?, false);
    let copied = File::create_new(&path).and_then(|mut file| std::io::copy(recording, &mut file));
    copied.map_err(|cause| Error::file("write", &path, &cause))?;
    store::shift_times(&path, until, (now.day() - until.day()).try_into().unwrap_or(0))
}

/// A lock on `.loupe/` that every engine holds. It waits for a restore to end.
pub(super) fn use_shared(private: &Path) -> Result<File> {
    let locked = disk::open_to_lock(private).and_then(|folder| folder.lock_shared().map(|()| folder));
    locked.map_err(|cause| Error::file("open", private, &cause))
}

/// The same lock, held alone.
pub(super) fn use_alone(private: &Path) -> Result<File> {
    let folder = disk::open_to_lock(private).map_err(|cause| Error::file("open", private, &cause))?;
    match folder.try_lock() {
        Ok(()) => Ok(folder),
        Err(TryLockError::WouldBlock) => {
            Err(Error::conflict("loupe is running in this workspace. Stop its server and consoles, then try again."))
        }
        Err(TryLockError::Error(cause)) => Err(Error::file("lock", private, &cause)),
    }
}
