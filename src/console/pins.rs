//! The options that a person has given keys of their own. They are kept in that person's state folder.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::domain::error::{Error, Result};

/// The option on each lettered key.
pub type Pinned = [Option<String>; 9];

#[derive(Default)]
pub struct Pins {
    /// With none, they last until the console ends.
    file: Option<PathBuf>,
    by_column: BTreeMap<String, Pinned>,
}

impl Pins {
    /// A file that cannot be read gives none.
    pub fn load(file: Option<PathBuf>) -> Self {
        let text = file.as_ref().and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default();
        Self { file, by_column: serde_json::from_str(&text).unwrap_or_default() }
    }

    pub fn of(&self, column: &str) -> Pinned {
        self.by_column.get(column).cloned().unwrap_or_default()
    }

    pub fn set(&mut self, column: String, pinned: Pinned) -> Result<()> {
        let Some(file) = self.file.clone() else {
            self.by_column.insert(column, pinned);
            return Ok(());
        };
        // Another console may have pinned others since.
        self.by_column.extend(Self::load(Some(file.clone())).by_column);
        self.by_column.insert(column, pinned);
        let written = crate::files::write_whole(&file, |out| {
            serde_json::to_writer(out, &self.by_column)
                .map(|()| 0)
                .map_err(|cause| Error::file("write", &file, &cause.into()))
        });
        written.map(drop)
    }
}
