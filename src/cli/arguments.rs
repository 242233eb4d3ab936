//! Arguments that several commands share.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::domain::error::{Error, Result};
use crate::domain::guardrail::risk::Mandate;
use crate::domain::ids::{CardId, TaskId};
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::page::Paging;
use crate::files::read_text;

/// An argument that is literal, `@file`, or `@-` for standard input.
pub fn text(argument: &str) -> Result<String> {
    argument.strip_prefix('@').map_or_else(|| Ok(argument.to_owned()), |path| read_text(Path::new(path)))
}

/// A JSON argument. An error names the flag that it came with.
pub fn json<T: DeserializeOwned>(flag: &str, argument: &str) -> Result<T> {
    let read = || {
        let text = text(argument)?;
        limits::check_bytes("The JSON", text.len(), limits::REQUEST_BYTES)?;
        let hint = |error: Error| match !argument.starts_with('@') && Path::new(argument).is_file() {
            true => Error::invalid(format!("this is a file's name, not JSON. To read the file, write @{argument}")),
            false => error,
        };
        text.parse::<Json>().map_err(hint)?.to()
    };
    read().map_err(
        |error| if argument.starts_with('@') { error.at(format_args!("{flag} {argument}")) } else { error.at(flag) },
    )
}

pub fn optional_json<T: DeserializeOwned>(flag: &str, argument: Option<&String>) -> Result<Option<T>> {
    argument.map(|argument| json(flag, argument)).transpose()
}

/// A file of one JSON object on each line.
pub struct JsonLines {
    name: String,
    /// Those that are not blank, with their numbers.
    lines: Vec<(String, usize)>,
}

impl JsonLines {
    pub fn read(path: &Path, flag: &str) -> Result<Self> {
        let path = path.to_str().and_then(|path| path.strip_prefix('@')).map_or(path, Path::new);
        let name = if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
        let text = read_text(path)?.replace("\r\n", "\n").replace('\r', "\n");
        if text.trim_start().starts_with('[') {
            return Err(Error::invalid(format!("{name} is a JSON list, and {flag} takes one object a line.")));
        }
        let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
        Ok(Self { name, lines: lines.map(|(line, number)| (line.to_owned(), number)).collect() })
    }

    pub fn parsed<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let parse = |(index, (line, _)): (usize, &(String, usize))| {
            line.parse::<Json>().and_then(|line| line.to()).map_err(|error| self.at(error, index))
        };
        self.lines.iter().enumerate().map(parse).collect()
    }

    /// As `drafts.jsonl, line 7`.
    pub fn place(&self, index: usize) -> String {
        format!("{}, line {}", self.name, self.lines.get(index).map_or(0, |(_, number)| *number))
    }

    fn at(&self, error: Error, index: usize) -> Error {
        error.at(self.place(index)).with("line", self.lines.get(index).map(|(_, number)| *number))
    }

    /// Adds the line to an error whose details have an `index`.
    pub fn locate(&self, error: Error) -> Error {
        match error.details.get("index").and_then(Json::as_f64) {
            Some(index) => self.at(error, index as usize),
            None => error,
        }
    }
}

/// `NAME=VALUE`, split at the last `=`.
pub fn assignment<T: std::str::FromStr<Err: std::fmt::Display>>(argument: &str) -> Result<(String, T), String> {
    let (name, value) = argument.rsplit_once('=').ok_or("write it with an = between its two parts")?;
    Ok((name.trim().to_owned(), value.trim().parse().map_err(|cause: T::Err| cause.to_string())?))
}

#[derive(clap::Args)]
pub struct PagingArgs {
    /// How many to list: 100 by default, 1,000 at most
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Go on from the `next` of the page before
    #[arg(long, value_name = "CURSOR", conflicts_with = "offset")]
    after: Option<String>,
    /// Pass over this many
    #[arg(long, value_name = "N")]
    offset: Option<u32>,
}

impl From<PagingArgs> for Paging {
    fn from(PagingArgs { limit, after, offset }: PagingArgs) -> Self {
        Self { limit, after, offset }
    }
}

/// For the commands that the guardrail covers.
#[derive(Clone, Copy, clap::Args)]
pub struct MandateArgs {
    /// As an agent: the task that this is part of. By default, LOUPE_TASK
    #[arg(long, alias = "issue", value_name = "ID")]
    task: Option<TaskId>,
    /// As an agent: the card that held this same call
    #[arg(long, value_name = "ID")]
    confirmation: Option<CardId>,
}

impl From<MandateArgs> for Mandate {
    fn from(MandateArgs { task, confirmation }: MandateArgs) -> Self {
        Self { task_id: task, confirmation_id: confirmation }
    }
}
