//! Files and folders.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

/// The bytes that can still be written there, or `u64::MAX` if the system does not say.
pub fn free_bytes(path: &Path) -> u64 {
    rustix::fs::statvfs(path).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Flushes a file, or a folder's list of names, to the disk.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Tells a file from another one that is later put at the same path. `None` if there is no such file.
pub fn file_identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// A file's inode, length and time of last change. It differs after any write to the file, or its replacement.
pub type Stamp = (u64, u64, i64, i64);

/// `None` if there is no such file.
pub fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

/// The file whose lock stands for a folder's.
pub fn open_to_lock(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

/// A new folder that only its owner can open.
pub fn private_temporary_folder(prefix: &str, parent: &Path) -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(fs::Permissions::from_mode(0o700)).tempdir_in(parent)
}

/// Marks the folder as in use, until the file is closed or the process ends. The folder can still be renamed.
pub fn hold(folder: &Path) -> io::Result<File> {
    File::open(folder).and_then(|file| file.lock().map(|()| file))
}

/// Runs `work` if no process holds the folder.
pub fn unless_held(folder: &Path, work: impl FnOnce()) {
    if let Ok(file) = File::open(folder)
        && file.try_lock().is_ok()
    {
        work();
    }
}
