//! Who may open a file.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{Access, access};

/// Creates a folder that only its owner can open, unless it exists.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// For files that only their owner can open.
pub fn private_options() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

/// Creates a new file that only its owner can open.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    private_options().write(true).create_new(true).open(path)
}

pub fn is_open_to_everyone(path: &Path) -> Option<bool> {
    path.metadata().ok().map(|metadata| metadata.permissions().mode() & 0o007 != 0)
}

pub fn can_write(path: &Path) -> bool {
    access(path, Access::WRITE_OK).is_ok()
}

pub fn can_execute(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}
