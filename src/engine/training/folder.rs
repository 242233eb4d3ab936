//! A run's folder, `.loupe/models/METHOD/ID/`. The trainer gets `job/` alone, which has no held-out answer.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::domain::config::manifest::PRIVATE;
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::training::example::{Example, Split};
use crate::domain::training::run::TrainingRun;

pub const JOB: &str = "job";
/// The validation and held-out examples.
pub const CASES: &str = "cases.jsonl";
/// A server's files, and the merged model that it loads.
pub const SERVING: &str = "serving";

/// From the workspace's folder.
pub fn of_method(method: &str) -> PathBuf {
    Path::new(PRIVATE).join("models").join(method)
}

pub fn of_run(run: &TrainingRun) -> PathBuf {
    of_method(&run.method_id).join(run.id.to_string())
}

pub fn of_candidate(run: &TrainingRun, candidate: &str) -> PathBuf {
    of_run(run).join(JOB).join("candidates").join(candidate)
}

pub fn write(path: &Path, text: impl AsRef<[u8]>) -> Result<()> {
    std::fs::write(path, text).map_err(|cause| Error::file("write", path, &cause))
}

pub fn read_lines<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let failed = |cause: std::io::Error| Error::file("read", path, &cause);
    let read = |(i, line): (usize, std::io::Result<String>)| {
        let parsed = Json::parse_request(&line.map_err(failed)?).and_then(|value| value.to());
        parsed.map_err(|error| error.at(format_args!("{}, line {}", path.display(), i + 1)))
    };
    BufReader::new(File::open(path).map_err(failed)?).lines().enumerate().map(read).collect()
}

/// Names the prompt that ends before a message of an example.
pub fn prompt_id(example: &Example, turn: usize) -> String {
    format!("{}:{turn}", example.pair)
}

struct Lines(PathBuf, BufWriter<File>);

impl Lines {
    fn create(path: PathBuf) -> Result<Self> {
        let file = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| File::create(&path));
        Ok(Self(path.clone(), BufWriter::new(file.map_err(|cause| Error::file("write", &path, &cause))?)))
    }

    fn add(&mut self, row: &impl Serialize) -> Result<()> {
        writeln!(self.1, "{}", Json::of(row)?).map_err(|cause| Error::file("write", &self.0, &cause))
    }
}

/// Writes a run's data.
pub struct Data([Lines; 4]);

impl Data {
    pub fn create(folder: &Path) -> Result<Self> {
        let job = |name: &str| Lines::create(folder.join(JOB).join(name));
        Ok(Self([
            job("sft-train.jsonl")?,
            job("preference.jsonl")?,
            job("prompts.jsonl")?,
            Lines::create(folder.join(CASES))?,
        ]))
    }

    pub fn add(&mut self, example: &Example) -> Result<()> {
        let (Self([conversations, corrections, prompts, cases]), transcript) = (self, &example.transcript);
        if example.split == Split::Train {
            if let Some(row) = example.preference() {
                corrections.add(&row)?;
            }
            return conversations.add(&example.conversation());
        }
        // Tool calls are compared on the held-out pairs only.
        for turn in
            transcript.turns().filter(|turn| example.split == Split::HeldOut || *turn == transcript.messages.len())
        {
            prompts.add(&Json::object([
                ("id", prompt_id(example, turn).into()),
                ("messages", transcript.messages[..turn].iter().cloned().collect()),
                ("tools", transcript.tools.clone()),
            ]))?;
        }
        cases.add(example)
    }

    pub fn finish(self) -> Result<()> {
        self.0
            .into_iter()
            .try_for_each(|Lines(path, mut file)| file.flush().map_err(|cause| Error::file("write", &path, &cause)))
    }
}
