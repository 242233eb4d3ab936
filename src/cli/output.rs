//! Prints a reply: as JSON for programs, or as a table or a list of fields for people.

use std::io::{self, IsTerminal, Write};

use serde::Serialize;

use crate::domain::error::{Code, Error, Result};
use crate::domain::json::Json;
use crate::domain::page::Page;
use crate::domain::text::{safe, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    SaidNo = 3,
    NoAnswer = 4,
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        (exit as u8).into()
    }
}

/// Standard output. A reader that has had enough, as `head` has, ends the program quietly.
pub struct Stdout;

fn unless_closed<T>(result: io::Result<T>) -> io::Result<T> {
    if result.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
        std::process::exit(141);
    }
    result
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(io::stdout().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(io::stdout().flush())
    }
}

/// A line for the person at the terminal, on stderr.
pub fn note(text: impl AsRef<str>) {
    drop(writeln!(io::stderr(), "{}", safe::lines(text.as_ref())));
}

/// A reply is printed after its work is done, so a failure here must not ask for the command to be repeated.
fn print(text: &str) -> Result<()> {
    writeln!(Stdout, "{text}").map_err(|cause| {
        let error = unwritten(cause);
        Error::new(error.code, format!("{} The command itself was carried out, so do not repeat it.", error.cause()))
    })
}

fn print_json(value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string(value).map_err(|cause| Error::internal(cause.to_string()))?;
    print(&if io::stdout().is_terminal() { safe::json(&text) } else { text })
}

pub fn unwritten(cause: io::Error) -> Error {
    Error::file("write", "the output".as_ref(), &cause)
}

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// `plain` makes the text for people.
    pub fn emit(self, value: &impl Serialize, plain: impl FnOnce(&Json) -> String) -> Result<()> {
        if self.json { print_json(value) } else { print(&safe::lines(&plain(&Json::of(value)?))) }
    }

    pub fn say(self, value: &impl Serialize, sentence: impl AsRef<str>) -> Result<()> {
        self.emit(value, |_| safe::line(sentence.as_ref()))
    }

    pub fn record(self, value: &impl Serialize) -> Result<()> {
        self.emit(value, record)
    }

    /// A row for each item. A column is a key, or `heading=key`, and a key may go deeper, as in `pairs.total`.
    pub fn list<T: Serialize>(self, page: &Page<T>, columns: &[&str], if_empty: &str) -> Result<()> {
        let columns: Vec<(&str, &str)> =
            columns.iter().map(|column| column.split_once('=').unwrap_or((column, column))).collect();
        let row = |item: &T| {
            let item = Json::of(item).unwrap_or_default();
            columns
                .iter()
                .map(|(_, key)| key.split('.').try_fold(&item, Json::get).map(cell).unwrap_or_default())
                .collect()
        };
        self.rows(page, &columns.iter().map(|(heading, _)| *heading).collect::<Vec<_>>(), row, if_empty)
    }

    pub fn rows<T: Serialize>(
        self,
        page: &Page<T>,
        headings: &[&str],
        row: impl Fn(&T) -> Vec<String>,
        if_empty: &str,
    ) -> Result<()> {
        if self.json {
            return print_json(page);
        }
        print(&safe::lines(&match (&page.next, page.items.is_empty()) {
            (_, true) => if_empty.to_owned(),
            (None, _) => table(headings, page.items.iter().map(row)),
            (Some(next), _) => {
                let of = page.total.map(|total| format!(" of {}", words::thousands(total))).unwrap_or_default();
                format!(
                    "{}\n{}{of} shown. For the next: --after {next}",
                    table(headings, page.items.iter().map(row)),
                    page.items.len()
                )
            }
        }))
    }

    pub fn failure(self, error: &Error) -> Exit {
        if !self.json || print_json(&error.body()).is_err() {
            note(format!("loupe: {}", error.message))
        }
        if error.code == Code::RejectedByPerson { Exit::SaidNo } else { Exit::Failed }
    }

    /// Whether a person is there to answer a question.
    pub fn can_ask(self) -> bool {
        !self.json && io::stdin().is_terminal() && io::stderr().is_terminal()
    }
}

/// Asks on the terminal. Enter alone means `by_default`.
pub fn agrees(question: &str, by_default: bool) -> bool {
    drop(write!(io::stderr(), "{question} {} ", if by_default { "[Y/n]" } else { "[y/N]" }));
    let answer = io::stdin().lines().next().and_then(Result::ok).unwrap_or("n".into());
    if answer.trim().is_empty() { by_default } else { crate::domain::tables::value::boolean(&answer) == Some(true) }
}

/// A value as a table shows it.
pub fn cell(value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::Array(items) if items.iter().all(|item| item.as_str().is_some()) => {
            items.iter().map(cell).collect::<Vec<_>>().join(", ")
        }
        other => other.text(),
    }
}

/// On a terminal the widest columns are cut to fit, and marked. Piped, nothing is cut.
pub fn table(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> =
        std::iter::once(headings.iter().map(|heading| (*heading).to_owned()).collect()).chain(rows).collect();
    let room = io::stdout()
        .is_terminal()
        .then(crossterm::terminal::size)
        .and_then(Result::ok)
        .map(|(width, _)| usize::from(width));
    let room = room.filter(|room| *room > 0);
    let widest =
        |column: usize| rows.iter().map(|row| safe::width(&row[column], room.unwrap_or(80))).max().unwrap_or(0);
    let mut widths: Vec<usize> = (0..headings.len()).map(widest).collect();
    while room.is_some_and(|room| widths.iter().map(|width| width + 2).sum::<usize>() > room + 2)
        && let Some(widest) = widths.iter_mut().max().filter(|width| **width > 8)
    {
        *widest -= 1;
    }
    let padded = |(text, width): (&String, &usize)| match room.is_none() && safe::width(text, width + 2) > *width {
        true => safe::line(text),
        false => safe::pad(text, *width),
    };
    let line =
        |row: &Vec<String>| row.iter().zip(&widths).map(padded).collect::<Vec<_>>().join("  ").trim_end().to_owned();
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A line for each key that has a value. Lists and objects stay JSON, so that what is shown is what is stored.
pub fn record(value: &Json) -> String {
    let Some(entries) = value.as_object() else { return safe::line(&cell(value)) };
    let entries: Vec<(&String, String)> =
        entries.iter().map(|(key, value)| (key, cell(value))).filter(|(_, text)| !text.is_empty()).collect();
    let width = entries.iter().map(|(key, _)| safe::width(key, 500)).max().unwrap_or(0);
    entries
        .iter()
        .map(|(key, text)| format!("{}  {}", safe::pad(key, width), safe::line(text)))
        .collect::<Vec<_>>()
        .join("\n")
}
