//! Writes a table as CSV, TSV, JSON, JSON Lines or xlsx.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use super::Format;
use super::workbook::Sheet;
use crate::domain::error::{Error, Result};
use crate::domain::json::{Json, Number};
use crate::domain::tables::table::{Field, Kind};
use crate::domain::tables::tags;

pub struct Writer<'a> {
    fields: Vec<Field>,
    rows: u32,
    target: Target<'a>,
}

enum Target<'a> {
    Delimited { out: BufWriter<&'a mut dyn Write>, delimiter: u8, raw: bool },
    Json { out: BufWriter<&'a mut dyn Write>, list: bool },
    Workbook { out: &'a mut dyn Write, sheet: Sheet },
}

pub(super) fn failed(cause: impl std::fmt::Display) -> Error {
    Error::internal(format!("The export could not be written: {cause}. Free some disk space, or name another place."))
}

pub fn write_bom(out: &mut dyn Write, format: Format) -> Result<()> {
    match format {
        Format::Csv | Format::Tsv => out.write_all("\u{feff}".as_bytes()).map_err(failed),
        _ => {
            Err(Error::invalid(format!("A byte-order mark is for CSV and TSV, and this is {format}. Leave --bom out.")))
        }
    }
}

impl<'a> Writer<'a> {
    /// With `raw`, text that a spreadsheet would run as a formula is written as it is.
    pub fn new(out: &'a mut dyn Write, format: Format, fields: Vec<Field>, raw: bool) -> Result<Self> {
        let target = match format {
            Format::Csv | Format::Tsv => {
                let delimiter = if format == Format::Tsv { b'\t' } else { b',' };
                let mut out = BufWriter::with_capacity(1 << 16, out);
                write_line(&mut out, delimiter, fields.iter().map(|field| inert(&field.name, raw))).map_err(failed)?;
                Target::Delimited { out, delimiter, raw }
            }
            Format::Json | Format::Jsonl => Target::Json { out: BufWriter::new(out), list: format == Format::Json },
            Format::Xlsx => Target::Workbook { out, sheet: Sheet::new(&fields, raw)? },
        };
        Ok(Self { fields, rows: 0, target })
    }

    /// Takes the stored text of each field.
    pub fn row(&mut self, values: &[Option<String>]) -> Result<()> {
        self.rows += 1;
        let cells = self.fields.iter().zip(values.iter().map(Option::as_deref));
        match &mut self.target {
            Target::Delimited { out, delimiter, raw } => {
                let texts = cells.map(|(field, value)| match value {
                    Some(label) if field.kind == Kind::Tags => inert(&tags::joined(label), *raw).into_owned().into(),
                    value => inert(value.unwrap_or_default(), *raw),
                });
                write_line(out, *delimiter, texts).map_err(failed)
            }
            Target::Json { out, list } => {
                let record = Json::object(cells.map(|(field, value)| (field.name.as_str(), field.read(value))));
                let lead = if self.rows == 1 { "[\n" } else { ",\n" };
                if *list { write!(out, "{lead}{record}") } else { writeln!(out, "{record}") }.map_err(failed)
            }
            Target::Workbook { sheet, .. } => sheet.row(self.rows, &self.fields, values),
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
            Target::Workbook { out, sheet } => sheet.save(out)?,
        }
        Ok(self.rows.into())
    }
}

/// The `csv` crate's writer cannot put quotes round one chosen cell. A line with no values gets `""`, which tells it
/// from an empty line, and a lone cell is quoted if it holds anything that could be taken for the separator.
fn write_line<'a>(
    out: &mut impl Write,
    delimiter: u8,
    cells: impl ExactSizeIterator<Item = Cow<'a, str>> + Clone,
) -> io::Result<()> {
    let (is_alone, is_empty) = (cells.len() == 1, cells.clone().all(|cell| cell.is_empty()));
    let is_special =
        |byte: u8| byte == delimiter || matches!(byte, b'"' | b'\n' | b'\r') || (is_alone && b",;|\t".contains(&byte));
    for (at, cell) in cells.enumerate() {
        if at > 0 {
            out.write_all(&[delimiter])?;
        }
        match (is_empty && at == 0) || cell.bytes().any(is_special) {
            true => write!(out, "\"{}\"", cell.replace('"', "\"\""))?,
            false => out.write_all(cell.as_bytes())?,
        }
    }
    out.write_all(b"\n")
}

/// Puts `'` before text that a spreadsheet would run. A plain negative number is left alone.
pub fn inert(text: &str, raw: bool) -> Cow<'_, str> {
    let starts =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if starts && !raw && Number::parse(text).is_none() { format!("'{text}").into() } else { text.into() }
}
