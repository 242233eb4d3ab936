//! A backup is a folder with the database as it was at one moment, the adapters that were served then, and their
//! checksums.

mod checksums;
mod doubts;
mod restore;
mod swap;

use std::fs::{self, File};
use std::io;
use std::path::Path;

pub use doubts::Doubts;
pub use restore::{Restored, restore};
pub(super) use swap::{finish_restore, is_restore_unfinished};

use super::{Engine, workspace};
use crate::domain::config::manifest::PRIVATE;
use crate::domain::error::{Error, Result};
use crate::store::Db;
use crate::sys::{Partial, disk};

const MODELS: &str = "models";

impl Engine {
    /// Makes the folder `to`, whole or not at all. Others may go on writing meanwhile.
    pub(crate) fn back_up(&self, to: &Path) -> Result<()> {
        let failed = |cause: io::Error| Error::file("write", to, &cause);
        if to.symlink_metadata().is_ok() {
            return Err(Error::conflict(format!("{} is there already. Name a new folder.", to.display())));
        }
        let target = std::path::absolute(to).map_err(failed)?;
        let parent = target.parent().unwrap_or(&target);
        let draft = fs::create_dir_all(parent).and_then(|()| Partial::new_in(parent)).map_err(failed)?;
        let file = workspace::database(draft.path(), false);
        // A copy is rebuilt as it is made, which could hide what the original has lost.
        self.0.read(require_whole)?;
        self.0.store.copy_to(&file).map_err(|error| {
            // The original has just been read whole, so it is the copy that failed.
            let cause = error.cause().replace("The workspace's database", "The copy");
            let message = format!("No backup was made. {cause} Check that the disk of {} has room.", to.display());
            Error::new(error.code, message)
        })?;
        disk::sync(&file).map_err(failed)?;
        for adapter in self.0.read(|db| db.adapters())? {
            let Ok(inside) = Path::new(&adapter).strip_prefix(PRIVATE) else { continue };
            copy_tree(&self.root().join(&adapter), &draft.path().join(inside)).map_err(failed)?;
        }
        checksums::write(draft.path()).map_err(failed)?;
        workspace::ignore_in_git(draft.path()).map_err(failed)?;
        draft.publish(&target).map_err(failed)?;
        // A backup is wanted most when the database can no longer be written.
        let note = |db: &Db| db.note_backup(&target.to_string_lossy(), self.now());
        self.0.before_reading(|| self.0.write_lazily(crate::domain::log::Topic::Presence, note));
        Ok(())
    }
}

pub(super) fn require_whole(db: &Db) -> Result<()> {
    db.damage()?.map_or(Ok(()), |what| Err(damaged(&what)))
}

fn damaged(what: &str) -> Error {
    Error::internal(format!(
        "The workspace's database is damaged: {what}. Restore an earlier backup: loupe restore DIR"
    ))
}

/// Copies and syncs a file or a folder, if there is one.
fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        fs::create_dir_all(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy_tree(&from.join(&name), &to.join(&name))?;
        }
        disk::sync(to)
    } else if from.exists() {
        // Not `fs::copy`, which would keep the mode of a backup that was made read-only.
        let mut copy = File::create(to)?;
        io::copy(&mut File::open(from)?, &mut copy)?;
        copy.sync_all()
    } else {
        Ok(())
    }
}
