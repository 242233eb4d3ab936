//! Writes a table as a workbook of one sheet, in constant memory.

use std::io::{self, Seek, Write};

use rust_xlsxwriter::{Workbook, XlsxError};

use super::EMPTY_ROW_FORMAT;
use crate::domain::error::{Error, Result};
use crate::domain::tables::table::{Field, Kind};
use crate::domain::tables::tags;
use crate::files::write::failed;

pub struct Sheet {
    book: Box<Workbook>,
    /// A number that a spreadsheet would write in another way is kept as text.
    raw: bool,
}

fn unfit(cause: XlsxError) -> Error {
    Error::too_large(format!("This does not fit in a workbook: {cause} Export it as CSV or JSON Lines."))
}

impl Sheet {
    pub fn new(fields: &[Field], raw: bool) -> Result<Self> {
        let mut book = Box::new(Workbook::new());
        let sheet = book.add_worksheet_with_constant_memory().map_err(failed)?;
        sheet.write_row(0, 0, fields.iter().map(|field| field.name.as_str())).map_err(unfit)?;
        Ok(Self { book, raw })
    }

    pub fn row(&mut self, number: u32, fields: &[Field], values: &[Option<String>]) -> Result<()> {
        let sheet = self.book.worksheet_from_index(0).map_err(failed)?;
        let with_format = |code: &str| rust_xlsxwriter::Format::new().set_num_format(code);
        if values.iter().all(|value| value.as_ref().is_none_or(String::is_empty)) {
            sheet.write_blank(number, 0, &with_format(EMPTY_ROW_FORMAT)).map_err(unfit)?;
        }
        for (column, (field, value)) in (0..).zip(fields.iter().zip(values.iter().map(Option::as_deref))) {
            let Some(text) = value else { continue };
            let decimals = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
            let is_shown = |value: &f64| format!("{value:.decimals$}") == text && text != "-0";
            let written = match (field.kind, exact_float(text).filter(|value| !self.raw || is_shown(value))) {
                (Kind::Boolean, _) => sheet.write_boolean(number, column, text == "true"),
                (Kind::Number, Some(value)) if decimals > 0 && text.ends_with('0') && is_shown(&value) => {
                    let format = with_format(&format!("0.{}", "0".repeat(decimals)));
                    sheet.write_number_with_format(number, column, value, &format)
                }
                (Kind::Number | Kind::Relation, Some(value)) => sheet.write_number(number, column, value),
                (Kind::Tags, _) => sheet.write_string(number, column, tags::joined(text)),
                _ => sheet.write_string(number, column, text),
            };
            written.map_err(|cause| unfit(cause).at(format_args!("Row {}, {}", number, field.name)))?;
        }
        Ok(())
    }

    pub fn save(mut self, out: &mut dyn Write) -> Result<()> {
        let mut file = tempfile::tempfile().map_err(failed)?;
        self.book.save_to_writer(&mut file).map_err(failed)?;
        file.rewind().and_then(|()| io::copy(&mut file, out)).and_then(|_| out.flush()).map_err(failed)
    }
}

/// The number, if a spreadsheet's 15 digits hold it.
fn exact_float(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && text.bytes().filter(u8::is_ascii_digit).count() <= 15)
}
