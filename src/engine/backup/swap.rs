//! Puts a prepared backup in the place of the database, so that a kill at any moment leaves one of the two.
//!
//! A database is up to three files, which no single rename can replace. So the prepared folder is first renamed to
//! `.loupe/restoring`. That is the commit: from then on, whoever opens the workspace finishes the swap before
//! anything else. Each step can be repeated.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::MODELS;
use crate::domain::error::{Error, Result};
use crate::engine::{Options, workspace};
use crate::store::companion;
use crate::sys::{Partial, disk};

const RESTORING: &str = "restoring";
/// The folder, inside the prepared one, whose files go into `.loupe/`. The replaced database takes its place.
pub const INCOMING: &str = "incoming";

pub fn is_restore_unfinished(private: &Path) -> bool {
    private.join(RESTORING).exists()
}

/// Returns the folder that keeps the replaced database, if there was one.
pub fn commit(prepared: Partial, private: &Path) -> Result<Option<PathBuf>> {
    let published =
        disk::sync(&prepared.path().join(INCOMING)).and_then(|()| prepared.publish(&private.join(RESTORING)));
    published.map_err(|cause| Error::file("write", private, &cause))?;
    finish_restore(private)
}

/// The caller makes sure that no other process does this at the same time.
pub fn finish_restore(private: &Path) -> Result<Option<PathBuf>> {
    if !is_restore_unfinished(private) {
        return Ok(None);
    }
    swap(private).map_err(|cause| Error::file("finish the restore in", private, &cause))
}

fn swap(private: &Path) -> io::Result<Option<PathBuf>> {
    let folder = private.join(RESTORING);
    let incoming = folder.join(INCOMING);
    let [live, new, kept] = [private, &incoming, &folder].map(|folder| workspace::database(folder, false));
    if new.exists() {
        move_tree(&incoming.join(MODELS), &private.join(MODELS))?;
        move_tree(&incoming.join(super::restore::ID_MARKS), &private.join(super::restore::ID_MARKS))?;
        for suffix in ["", "-wal", "-shm", "-journal"] {
            match fs::rename(companion(&live, suffix), companion(&kept, suffix)) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                moved => moved?,
            }
        }
        // The old log has to be gone for good first, or SQLite would apply it to the new file after a power cut.
        disk::sync(&folder)?;
        disk::sync(private)?;
        fs::rename(&new, &live)?;
        disk::sync(private)?;
    }
    if incoming.exists() {
        fs::remove_dir_all(&incoming)?;
    }
    let replaced = if fs::read_dir(&folder)?.next().is_some() {
        let replaced = private.join(format!("replaced-{}", Options::default().now().0));
        fs::rename(&folder, &replaced)?;
        Some(replaced)
    } else {
        fs::remove_dir(&folder)?;
        None
    };
    disk::sync(private)?;
    Ok(replaced)
}

/// Moves a file, or each file of a folder, over what is at `to`.
fn move_tree(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        fs::create_dir_all(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            move_tree(&from.join(&name), &to.join(&name))?;
        }
        disk::sync(to)?;
    } else if from.exists() {
        fs::rename(from, to)?;
    }
    Ok(())
}
