//! Writes a table as CSV, TSV, JSON, JSON Lines or xlsx.

use std::io::{self, BufWriter, Seek, Write};

use rust_xlsxwriter::{Workbook, XlsxError};

use super::Format;
use crate::domain::error::{Error, Result};
use crate::domain::json::{Json, Number};
use crate::domain::tables::table::{Field, Kind};

pub struct Writer<'a> {
    fields: Vec<Field>,
    rows: u32,
    target: Target<'a>,
}

enum Target<'a> {
    Delimited { out: Box<csv::Writer<&'a mut dyn Write>>, raw: bool },
    Json { out: BufWriter<&'a mut dyn Write>, list: bool },
    Workbook { out: &'a mut dyn Write, book: Box<Workbook> },
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::internal(format!("The export could not be written: {cause}. Free some disk space, or name another place."))
}

fn unfit(cause: XlsxError) -> Error {
    Error::too_large(format!("This does not fit in a workbook: {cause} Export it as CSV or JSON Lines."))
}

impl<'a> Writer<'a> {
    /// With `raw`, text that a spreadsheet would run as a formula is written as it is.
    pub fn new(out: &'a mut dyn Write, format: Format, fields: Vec<Field>, raw: bool) -> Result<Self> {
        let target = match format {
            Format::Csv | Format::Tsv => {
                let delimiter = if format == Format::Tsv { b'\t' } else { b',' };
                let mut out = csv::WriterBuilder::new().delimiter(delimiter).buffer_capacity(1 << 16).from_writer(out);
                out.write_record(fields.iter().map(|field| inert(&field.name, raw).into_owned())).map_err(failed)?;
                Target::Delimited { out: Box::new(out), raw }
            }
            Format::Json | Format::Jsonl => Target::Json { out: BufWriter::new(out), list: format == Format::Json },
            Format::Xlsx => {
                let mut book = Box::new(Workbook::new());
                let sheet = book.add_worksheet_with_constant_memory().map_err(failed)?;
                sheet.write_row(0, 0, fields.iter().map(|field| field.name.as_str())).map_err(unfit)?;
                Target::Workbook { out, book }
            }
        };
        Ok(Self { fields, rows: 0, target })
    }

    /// Takes the stored text of each field.
    pub fn row(&mut self, values: &[Option<String>]) -> Result<()> {
        self.rows += 1;
        let cells = self.fields.iter().zip(values.iter().map(Option::as_deref));
        match &mut self.target {
            Target::Delimited { out, raw } => {
                for (_, value) in cells {
                    out.write_field(inert(value.unwrap_or_default(), *raw).as_bytes()).map_err(failed)?;
                }
                out.write_record(None::<&[u8]>).map_err(failed)
            }
            Target::Json { out, list } => {
                let record = Json::object(cells.map(|(field, value)| (field.name.as_str(), field.read(value))));
                let lead = if self.rows == 1 { "[\n" } else { ",\n" };
                if *list { write!(out, "{lead}{record}") } else { writeln!(out, "{record}") }.map_err(failed)
            }
            Target::Workbook { book, .. } => {
                let sheet = book.worksheet_from_index(0).map_err(failed)?;
                for (column, (field, value)) in (0..).zip(cells) {
                    let Some(text) = value else { continue };
                    let written = match (field.kind, exact_float(text)) {
                        (Kind::Boolean, _) => sheet.write_boolean(self.rows, column, text == "true"),
                        (Kind::Number | Kind::Relation, Some(number)) => sheet.write_number(self.rows, column, number),
                        _ => sheet.write_string(self.rows, column, text),
                    };
                    written.map_err(|cause| unfit(cause).at(format_args!("Row {}, {}", self.rows, field.name)))?;
                }
                Ok(())
            }
        }
    }

    /// Returns how many rows were written.
    pub fn finish(self) -> Result<u64> {
        match self.target {
            Target::Delimited { mut out, .. } => out.flush().map_err(failed)?,
            Target::Json { mut out, list } => {
                let ending = if self.rows == 0 { "[]\n" } else { "\n]\n" };
                out.write_all(if list { ending.as_bytes() } else { b"" }).and_then(|()| out.flush()).map_err(failed)?;
            }
            Target::Workbook { out, mut book } => {
                let mut file = tempfile::tempfile().map_err(failed)?;
                book.save_to_writer(&mut file).map_err(failed)?;
                file.rewind().and_then(|()| io::copy(&mut file, out)).and_then(|_| out.flush()).map_err(failed)?;
            }
        }
        Ok(self.rows.into())
    }
}

/// The number, if a spreadsheet's 15 digits hold it.
fn exact_float(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && text.bytes().filter(u8::is_ascii_digit).count() <= 15)
}

/// Puts `'` before text that a spreadsheet would run. A plain negative number is left alone.
pub fn inert(text: &str, raw: bool) -> std::borrow::Cow<'_, str> {
    let starts =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if starts && !raw && Number::parse(text).is_none() { format!("'{text}").into() } else { text.into() }
}
