//! Reads tables from users' files and writes them back, a record at a time.

mod delimited;
mod grid;
mod header;
mod input;
mod json;
mod quotes;
mod remarks;
#[cfg(test)]
mod tests;
mod tidy;
mod whole;
#[cfg(feature = "workbooks")]
mod workbook;
#[cfg(not(feature = "workbooks"))]
#[path = "no_workbook.rs"]
mod workbook;
mod write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use input::{Input, read_text};
pub use whole::{write_export, write_whole};
pub use write::{Writer, inert, write_bom};

use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::domain::tables::notation::{DateOrder, DecimalMark, Notation};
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

names! {
    /// How a quote is written inside a quoted cell: twice, after a backslash, or as it is, since no cell is quoted.
    #[non_exhaustive]
    pub enum Quotes {
        Double = "double",
        Backslash = "backslash",
        None = "none",
    }
}

/// More options for an import.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// The file has no header. Its fields are `column_1`, `column_2` and so on.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_header: bool,
    /// How many rows the header has. The first names the fields, and the others are passed over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header_rows: Option<u64>,
    /// How the file writes a quote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quotes: Option<Quotes>,
    /// The decimal mark of the texts that go into number fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimal: Option<DecimalMark>,
    /// The order of day and month in the texts that go into date fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dates: Option<DateOrder>,
}

impl ImportOptions {
    pub(crate) fn notation(self) -> Notation {
        Notation { decimal: self.decimal, dates: self.dates }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Datum<'a> {
    Text(&'a str),
    Json(&'a Json),
    /// A workbook's number, as its format shows it and as it is stored.
    Number {
        shown: &'a str,
        plain: &'a str,
    },
}

/// Takes what a reader finds.
pub trait Sink {
    /// Called once, first, with each column's name and the kind that the file gives it. A name may be blank.
    fn columns(&mut self, columns: Vec<(String, Kind)>) -> Result<()>;

    /// One value for each column.
    fn record(&mut self, values: &mut dyn Iterator<Item = Datum>) -> Result<()>;

    /// A sentence on something that the file's owner may not expect.
    fn note(&mut self, note: String);

    /// Whether these are the fields that it has already, in order. A file that starts with them needs no guessing.
    fn has_fields(&self, names: &csv::StringRecord) -> bool;
}

/// Reads the whole input into `sink`. Returns how many title lines stood above the header.
pub fn read(input: &Input, options: &ReadOptions, more: ImportOptions, sink: &mut dyn Sink) -> Result<usize> {
    let result = input.format(options).and_then(|format| {
        let header = header::Header::new(options, more)?;
        match format {
            Format::Csv | Format::Tsv => delimited::read(input, options, (format, header, more.quotes), sink),
            Format::Json | Format::Jsonl => json::read(input, options, format, sink).map(|()| 0),
            Format::Xlsx => workbook::read(input, options, header, sink),
        }
    });
    result.map_err(|error| error.at(&input.name))
}
