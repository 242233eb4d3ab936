//! `.loupe/logs/requests.ndjson`: a line for each run of a method or a jewel. It holds no input, output or secret.

use std::fs::File;
use std::io::{self, Write};
use std::time::Instant;

use crate::domain::actor::Actor;
use crate::domain::config::manifest::PRIVATE;
use crate::domain::json::Json;
use crate::domain::limits::MIB;
use crate::engine::handle::Core;

/// A full log becomes `requests.1.ndjson`, in place of the one before.
const ROTATE_AT: u64 = 5 * MIB as u64;

#[must_use]
pub struct Line {
    started: Instant,
    entries: Vec<(&'static str, Json)>,
}

impl Line {
    pub fn begin(core: &Core, kind: &str, method: &str, actor: &Actor) -> Self {
        let entries = vec![
            ("at", core.now().to_string().into()),
            ("type", kind.into()),
            ("methodId", method.into()),
            ("actor", actor.name.as_str().into()),
            ("dev", core.options.dev.into()),
        ];
        Self { started: Instant::now(), entries }
    }

    pub fn mode(self, mode: &str) -> Self {
        self.with("mode", mode)
    }

    pub fn with(mut self, key: &'static str, value: impl Into<Json>) -> Self {
        self.entries.push((key, value.into()));
        self
    }

    pub fn elapsed_ms(&self) -> u64 {
        self.started.elapsed().as_millis().try_into().unwrap_or(u64::MAX)
    }

    pub fn end(self, core: &Core, error: Option<&str>, console: &[String]) {
        let (duration, console) = (self.elapsed_ms(), console.iter().map(String::as_str).collect::<Json>());
        let line =
            self.with("durationMs", duration).with("ok", error.is_none()).with("error", error).with("console", console);
        // A log that cannot be written must not undo the work that it tells of.
        let _best_effort = append(core, &format!("{}\n", Json::object(line.entries)));
    }
}

fn append(core: &Core, line: &str) -> io::Result<()> {
    let folder = core.root.join(PRIVATE).join("logs");
    let path = folder.join("requests.ndjson");
    let open = || File::options().create(true).read(true).append(true).open(&path);
    let mut file = open().or_else(|_| std::fs::create_dir(&folder).and_then(|()| open()))?;
    if file.metadata()?.len() >= ROTATE_AT {
        // Of those who find it full, one moves it: the others then find a new file under the name.
        file.lock()?;
        if path.metadata().is_ok_and(|now| now.len() >= ROTATE_AT) {
            std::fs::rename(&path, folder.join("requests.1.ndjson"))?;
        }
        file = open()?;
    }
    file.write_all(line.as_bytes())
}
