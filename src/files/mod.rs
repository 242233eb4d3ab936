//! Reads tables from users' files and writes them back, a record at a time.

mod delimited;
mod grid;
mod input;
mod json;
#[cfg(test)]
mod tests;
mod tidy;
mod whole;
mod workbook;
mod write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use input::{Input, read_text};
pub use whole::write_whole;
pub use write::{Writer, inert};

use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::domain::tables::table::Kind;

names! {
    /// A file format that tables are read from and written to.
    #[non_exhaustive]
    pub enum Format {
        Csv = "csv",
        Tsv = "tsv",
        Json = "json",
        Jsonl = "jsonl",
        Xlsx = "xlsx",
    }
}

impl Format {
    pub(crate) fn of_path(path: &std::path::Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "ndjson" => Some(Self::Jsonl),
            "tab" => Some(Self::Tsv),
            "xlsm" => Some(Self::Xlsx),
            other => other.parse().ok(),
        }
    }
}

/// Settles what a file leaves ambiguous. Whatever is `None` is worked out from the file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ReadOptions {
    /// The file's format, if its name does not tell.
    pub format: Option<Format>,
    /// One character, `tab`, or `none` for a file of one column.
    pub delimiter: Option<String>,
    /// The line, or the sheet's row, that names the fields. The first is 1.
    pub header_row: Option<u64>,
    /// The text's encoding, if it is not UTF-8 and has no byte order mark.
    pub encoding: Option<String>,
    /// The name of the workbook's sheet to read.
    pub sheet: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub enum Datum<'a> {
    Text(&'a str),
    Json(&'a Json),
}

/// Takes what a reader finds.
pub trait Sink {
    /// Called once, first, with each column's name and the kind that the file gives it.
    fn columns(&mut self, columns: Vec<(String, Kind)>) -> Result<()>;

    /// One value for each column.
    fn record(&mut self, values: &mut dyn Iterator<Item = Datum>) -> Result<()>;
}

/// Reads the whole input into `sink`. Returns how many title lines stood above the header.
pub fn read(input: &Input, options: &ReadOptions, sink: &mut dyn Sink) -> Result<usize> {
    let result = input.format(options).and_then(|format| match format {
        Format::Csv | Format::Tsv => delimited::read(input, options, format, sink),
        Format::Json | Format::Jsonl => json::read(input, options, format, sink).map(|()| 0),
        Format::Xlsx => workbook::read(input, options, sink),
    });
    result.map_err(|error| error.at(&input.name))
}
