//! Writes a file whole, or not at all.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::domain::error::{Error, Result};
use crate::domain::text::words;
use crate::sys::{Partial, disk};

/// Puts the file in place once it is whole, so that a failure leaves what was there. A device or a pipe is written to.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<u64>) -> Result<u64> {
    let failed = |cause: std::io::Error| Error::file("write", path, &cause);
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|meta| !meta.is_file()) {
        return write(&mut std::fs::File::create(path).map_err(failed)?);
    }
    let target = disk::canonical(path).or_else(|_| std::path::absolute(path)).map_err(failed)?;
    let draft = Partial::new_in(target.parent().unwrap_or(&target)).map_err(failed)?;
    let mut file = std::fs::File::create(draft.path().join("export")).map_err(failed)?;
    if let Some(existing) = existing {
        file.set_permissions(existing.permissions()).map_err(failed)?;
    }
    let rows = write(&mut file)?;
    file.sync_all().and_then(|()| draft.publish_entry("export", &target)).map_err(failed)?;
    Ok(rows)
}

/// As [`write_whole`], and returns a sentence on what was done. An export has one sheet, so a workbook with several is
/// first copied, beside itself.
pub fn write_export(path: &Path, noun: &str, write: impl FnOnce(&mut dyn Write) -> Result<u64>) -> Result<Written> {
    let mut kept = None;
    let rows = write_whole(path, |out| {
        let rows = write(out)?;
        if path.is_file() && super::workbook::has_several_sheets(path) {
            kept = Some(copy_beside(path)?);
        }
        Ok(rows)
    })?;
    let mut sentence = format!("Wrote {} to {}.", words::count(rows, noun), path.display());
    if let Some(kept) = &kept {
        sentence += &format!(" The workbook that was there had other sheets, and is kept as {}.", kept.display());
    }
    Ok(Written { rows, kept, sentence })
}

pub struct Written {
    pub rows: u64,
    /// Where the replaced workbook is now.
    pub kept: Option<PathBuf>,
    pub sentence: String,
}

fn copy_beside(path: &Path) -> Result<PathBuf> {
    let extension = path.extension().unwrap_or_default().display();
    let named =
        |n: u32| path.with_extension(if n == 1 { format!("old.{extension}") } else { format!("old{n}.{extension}") });
    let free = (1..).map(named).find(|name| !name.exists()).unwrap_or_default();
    write_whole(&free, |out| {
        let copied = std::fs::File::open(path).and_then(|mut old| std::io::copy(&mut old, out));
        copied.map_err(|cause| Error::file("copy", path, &cause))
    })?;
    Ok(free)
}
