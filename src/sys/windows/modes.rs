//! Who may open a file. Here each takes the access rules of its folder, which in a user's own folders admit only them.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

pub fn private_options() -> OpenOptions {
    File::options()
}

pub fn create_private_file(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

/// Access rules are not read, so this is never known.
pub fn is_open_to_everyone(_path: &Path) -> Option<bool> {
    None
}

/// A folder's read-only attribute means nothing, so that is tried.
pub fn can_write(path: &Path) -> bool {
    if path.is_dir() { tempfile::tempfile_in(path).is_ok() } else { File::options().append(true).open(path).is_ok() }
}

/// A program's name may leave out `.exe`.
pub fn can_execute(path: &Path) -> bool {
    path.is_file() || path.with_added_extension("exe").is_file()
}
