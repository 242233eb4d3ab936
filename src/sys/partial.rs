//! A hidden folder in which a copy is made before it is renamed into place.
//!
//! It is removed when it is dropped, and on a signal if [`Partial::remove_on_signals`] was called. After SIGKILL or a
//! power cut its lock is gone, so the next one that is made beside it removes it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::platform::files;
use super::{disk, signals};

const PREFIX: &str = ".loupe-partial-";

/// This process's folders. Publishing holds the lock, so that a signal cannot publish a half-removed copy.
static OPEN: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub struct Partial {
    path: PathBuf,
    _lock: File,
}

impl Partial {
    /// Makes the folder in `parent`. Only its owner can read it.
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        Self::remove_abandoned(parent);
        let mut open = OPEN.lock();
        loop {
            let made = files::private_temporary_folder(PREFIX, parent);
            // The error would name the hidden folder, which means nothing to the user.
            let path = made.map_err(|cause| io::Error::from(cause.kind()))?.keep();
            let lock = files::hold(&path);
            // Another process may have taken it for abandoned before it was locked.
            if path.exists() {
                let lock = lock.inspect_err(|_| drop(fs::remove_dir(&path)))?;
                open.push(path.clone());
                return Ok(Self { path, _lock: lock });
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Renames the whole folder to `to`, durably.
    pub fn publish(self, to: &Path) -> io::Result<()> {
        disk::sync(&self.path)?;
        rename(&self.path, to)
    }

    /// Renames one file or folder out of it, durably. The caller has synced what it holds.
    pub fn publish_entry(&self, name: impl AsRef<Path>, to: &Path) -> io::Result<()> {
        rename(&self.path.join(name), to)
    }

    /// Removes the folders in `parent` that processes which have died left there.
    pub fn remove_abandoned(parent: &Path) {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(PREFIX)
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
            {
                files::unless_held(&entry.path(), || drop(fs::remove_dir_all(entry.path())));
            }
        }
    }

    /// From now on, a signal that ends the program removes its folders first. This is for commands that have no
    /// signal handling of their own.
    pub fn remove_on_signals() {
        signals::before_ending(|| {
            let open = OPEN.lock();
            for path in open.iter() {
                drop(fs::remove_dir_all(path));
            }
            // The lock is kept, so that nothing is published before the process has ended.
            std::mem::forget(open);
        });
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        let mut open = OPEN.lock();
        open.retain(|path| *path != self.path);
        let _published = fs::remove_dir_all(&self.path);
    }
}

fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let _no_signal_meanwhile = OPEN.lock();
    fs::rename(from, to)?;
    // A folder that can be written but not read cannot be synced, and the copy is in place by now.
    drop(disk::sync(to.parent().unwrap_or(to)));
    Ok(())
}
