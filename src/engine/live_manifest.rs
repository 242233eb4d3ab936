//! The manifest as it is on disk, or the last good one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::domain::config::manifest::{FILE, Manifest};
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::files::read_text;
use crate::sys::disk::{self, stamp};

/// `None` if the file is missing.
type Stamp = Option<disk::Stamp>;

pub struct LiveManifest {
    root: PathBuf,
    state: Mutex<State>,
}

struct State {
    good: Arc<Manifest>,
    /// What is wrong with the one on disk.
    problem: Option<Error>,
    /// The manifest and the schemas that it names.
    files: Vec<(PathBuf, Stamp)>,
    version: u64,
}

impl LiveManifest {
    pub fn load(root: &Path) -> Result<Self> {
        let mut files = Vec::new();
        let good = Arc::new(read(root, None, &mut files)?);
        Ok(Self { root: root.to_owned(), state: Mutex::new(State { good, problem: None, files, version: 0 }) })
    }

    fn refreshed(&self) -> parking_lot::MutexGuard<'_, State> {
        let mut state = self.state.lock();
        if state.files.iter().any(|(path, seen)| stamp(path) != *seen) {
            state.files.clear();
            state.version += 1;
            let loaded = read(&self.root, None, &mut state.files);
            state.problem = loaded.map(|manifest| state.good = Arc::new(manifest)).err();
        }
        state
    }

    pub fn current(&self) -> Arc<Manifest> {
        self.refreshed().good.clone()
    }

    pub fn problem(&self) -> Option<Error> {
        self.refreshed().problem.clone()
    }

    /// The manifest and its schemas, from the workspace's folder.
    pub fn file_names(&self) -> Vec<String> {
        let name = |(path, _): &(PathBuf, Stamp)| path.strip_prefix(&self.root).unwrap_or(path).display().to_string();
        self.refreshed().files.iter().map(name).collect()
    }

    /// Goes up whenever the files change.
    pub fn version(&self) -> u64 {
        self.refreshed().version
    }

    /// What the manifest would be with this text.
    pub fn try_text(&self, text: &str) -> Result<Manifest> {
        read(&self.root, Some(text), &mut Vec::new())
    }
}

fn read(root: &Path, text: Option<&str>, files: &mut Vec<(PathBuf, Stamp)>) -> Result<Manifest> {
    let mut read = |name: &str| {
        let path = root.join(name);
        files.push((path.clone(), stamp(&path)));
        read_text(&path)
    };
    let text = text.map_or_else(|| read(FILE), |text| Ok(text.to_owned()))?;
    Manifest::parse(&text, &mut |name| {
        read(name)?.parse::<Json>().and_then(TryInto::try_into).map_err(|error| error.at(name))
    })
}
