//! Files and folders. A folder can be neither synced nor locked here.

use std::fs::File;
use std::io;
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;

/// The bytes that can still be written there, or `u64::MAX` if the system does not say.
pub fn free_bytes(path: &Path) -> u64 {
    fs4::available_space(path).unwrap_or(u64::MAX)
}

/// Flushes a file to the disk. NTFS journals a folder's names by itself.
pub fn sync(path: &Path) -> io::Result<()> {
    if path.is_dir() { Ok(()) } else { File::options().write(true).open(path)?.sync_all() }
}

/// A database that is open cannot be replaced here, so it is enough to know that the file is there.
pub fn file_identity(path: &Path) -> Option<(u64, u64)> {
    path.exists().then_some((0, 0))
}

/// A file's time of creation, length and time of last change.
pub type Stamp = (u64, u64, u64);

/// `None` if there is no such file.
pub fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|file| (file.creation_time(), file.len(), file.last_write_time()))
}

/// The file whose lock stands for a folder's.
pub fn open_to_lock(folder: &Path) -> io::Result<File> {
    let path = folder.join("in-use.lock");
    File::open(&path).or_else(|_| File::options().read(true).append(true).create(true).open(&path))
}

/// A new folder, with the access rules of its parent.
pub fn private_temporary_folder(prefix: &str, parent: &Path) -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix(prefix).tempdir_in(parent)
}

/// It stands beside the folder, since a folder with an open file in it cannot be renamed.
fn marker(folder: &Path) -> PathBuf {
    folder.with_added_extension("held")
}

/// Marks the folder as in use, until the file is closed or the process ends. The folder can still be renamed.
pub fn hold(folder: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).custom_flags(FILE_FLAG_DELETE_ON_CLOSE).open(marker(folder))
}

/// Runs `work` if no process holds the folder.
pub fn unless_held(folder: &Path, work: impl FnOnce()) {
    // Its maker may be about to hold a new one.
    let age = folder.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
    if !marker(folder).exists() && age.is_some_and(|age| age.as_secs() >= 2) {
        work();
    }
}
