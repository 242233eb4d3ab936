//! A run's adapter, for an admin who is not on the workspace's machine.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{in_use, runs};
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::ids::RunId;
use crate::domain::limits::MIB;
use crate::domain::page::Page;
use crate::domain::text::words;
use crate::engine::{About, Context, Operation};

const PART_BYTES: u64 = 4 * MIB as u64;

/// One file of a run's adapter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RunFile {
    /// From the adapter's folder, with `/` between its parts.
    pub path: String,
    /// Its size.
    pub bytes: u64,
}

/// Links are left out, so that nothing outside the folder can be read.
fn files_in(folder: &Path, prefix: &str) -> io::Result<Vec<RunFile>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let (path, metadata) = (format!("{prefix}{}", entry.file_name().display()), entry.metadata()?);
        if metadata.is_dir() {
            files.extend(files_in(&entry.path(), &format!("{path}/"))?);
        } else if metadata.is_file() {
            files.push(RunFile { path, bytes: metadata.len() });
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

fn adapter(cx: &Context, id: RunId) -> Result<(std::path::PathBuf, Vec<RunFile>)> {
    let folder = in_use::adapter_of(cx.core, &cx.read(|db| runs::stored(db, id))?)?;
    let files = files_in(&folder, "").map_err(|cause| Error::file("read", &folder, &cause))?;
    Ok((folder, files))
}

/// Lists the files of a complete run's adapter.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListRunFiles {
    /// The run's id.
    pub id: RunId,
}

impl Operation for ListRunFiles {
    type Reply = Page<RunFile>;
    const ABOUT: About = About::new("runs.files", Need::Admin, "download a run").is_read(true);

    fn run(self, cx: &Context) -> Result<Page<RunFile>> {
        Ok(Page::whole(adapter(cx, self.id)?.1))
    }
}

/// Reads up to 4 MiB of one of those files.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReadRunFile {
    /// The run's id.
    pub id: RunId,
    /// As the list gives it.
    pub path: String,
    /// The first byte to read.
    #[serde(default)]
    pub offset: u64,
}

/// A part of a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FilePart {
    /// Its bytes. It is empty past the file's end.
    pub base64: String,
}

impl FilePart {
    /// Its bytes, decoded.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        BASE64_STANDARD
            .decode(&self.base64)
            .map_err(|cause| Error::internal(format!("The file came damaged: {cause}.")))
    }
}

impl Operation for ReadRunFile {
    type Reply = FilePart;
    const ABOUT: About = About::new("runs.file", Need::Admin, "download a run").is_read(true);

    fn run(self, cx: &Context) -> Result<FilePart> {
        let (folder, files) = adapter(cx, self.id)?;
        if files.iter().all(|file| file.path != self.path) {
            let path = words::excerpt(&self.path);
            return Err(Error::not_found(format!(
                "The adapter of run {} has no file '{path}'. List its files.",
                self.id
            )));
        }
        let (path, mut bytes) = (folder.join(&self.path), Vec::new());
        let mut read = || {
            let mut file = std::fs::File::open(&path)?;
            file.seek(SeekFrom::Start(self.offset))?;
            file.take(PART_BYTES).read_to_end(&mut bytes)
        };
        read().map_err(|cause| Error::file("read", &path, &cause))?;
        Ok(FilePart { base64: BASE64_STANDARD.encode(bytes) })
    }
}
