//! Writes a file whole, or not at all.

use std::io::Write;
use std::path::Path;

use crate::domain::error::{Error, Result};
use crate::sys::Partial;

/// Puts the file in place once it is whole, so that a failure leaves what was there. A device or a pipe is written to.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<u64>) -> Result<u64> {
    let failed = |cause: std::io::Error| Error::file("write", path, &cause);
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|meta| !meta.is_file()) {
        return write(&mut std::fs::File::create(path).map_err(failed)?);
    }
    let target = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(failed)?;
    let draft = Partial::new_in(target.parent().unwrap_or(&target)).map_err(failed)?;
    let mut file = std::fs::File::create(draft.path().join("export")).map_err(failed)?;
    if let Some(existing) = existing {
        file.set_permissions(existing.permissions()).map_err(failed)?;
    }
    let rows = write(&mut file)?;
    file.sync_all().and_then(|()| draft.publish_entry("export", &target)).map_err(failed)?;
    Ok(rows)
}
