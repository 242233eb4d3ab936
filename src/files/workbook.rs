//! xlsx. Cells arrive as the text that a CSV saved from the sheet would hold, with dates in ISO 8601.

use std::io::{self, Read, Seek};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use csv::StringRecord;

use super::grid::Grid;
use super::{Input, ReadOptions, Sink};
use crate::domain::error::{Error, Result};
use crate::domain::limits;
use crate::domain::text::words;

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("this is not a readable xlsx workbook ({cause}). Save it again as .xlsx or CSV."))
}

pub fn read(input: &Input, options: &ReadOptions, sink: &mut dyn Sink) -> Result<usize> {
    check_unpacked_size(input)?;
    let mut workbook = Xlsx::new(input.bytes()?).map_err(damaged)?;
    let sheet = choose_sheet(&mut workbook, options.sheet.as_deref())?;
    let mut cells = workbook.worksheet_cells_reader(&sheet).map_err(damaged)?;
    let mut grid = Grid::new(sink, "row", options.header_row);
    let (mut number, mut row) = (0, StringRecord::new());
    while let Some(cell) = cells.next_cell().map_err(damaged)? {
        let (at_row, at_column) = cell.get_position();
        if u64::from(at_row) + 1 != number {
            grid.row(number, &row)?;
            row.clear();
            number = u64::from(at_row) + 1;
        }
        let text = text_of(cell.get_value());
        if !text.is_empty() {
            limits::check_count("fields in a table", at_column as usize + 1, limits::FIELDS)?;
            (row.len()..at_column as usize).for_each(|_| row.push_field(""));
            row.push_field(&text);
        }
    }
    grid.row(number, &row)?;
    grid.finish()
}

/// The sizes that an archive declares refuse a large one at once. They can lie, so it is unpacked as well.
fn check_unpacked_size(input: &Input) -> Result<()> {
    let check = |bytes: u128| {
        limits::check_bytes("The unpacked workbook", bytes.try_into().unwrap_or(usize::MAX), limits::WORKBOOK_BYTES)
    };
    let mut archive = zip::ZipArchive::new(input.bytes()?).map_err(damaged)?;
    check(archive.decompressed_size().unwrap_or(0))?;
    let mut total = 0;
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(damaged)?.take(limits::WORKBOOK_BYTES as u64 + 1);
        total += u128::from(io::copy(&mut part, &mut io::sink()).map_err(damaged)?);
        check(total)?;
    }
    Ok(())
}

fn choose_sheet(workbook: &mut Xlsx<impl Read + Seek>, wanted: Option<&str>) -> Result<String> {
    let sheets = workbook.sheets_metadata().to_vec();
    if let Some(wanted) = wanted {
        let found = sheets.iter().find(|sheet| words::fold(&sheet.name) == words::fold(wanted));
        let all = words::some_of(sheets.iter().map(|sheet| &sheet.name));
        let missing = || Error::not_found(format!("it has no sheet '{wanted}'. It has: {all}."));
        return found.map(|sheet| sheet.name.clone()).ok_or_else(missing);
    }
    let mut used = Vec::new();
    for sheet in sheets.into_iter().filter(|s| s.visible == SheetVisible::Visible && s.typ == SheetType::WorkSheet) {
        let mut cells = workbook.worksheet_cells_reader(&sheet.name).map_err(damaged)?;
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            if *cell.get_value() != DataRef::Empty {
                used.push(sheet.name);
                break;
            }
        }
    }
    match used.as_slice() {
        [] => Err(Error::invalid("it is empty. The first row should name the fields.")),
        [only] => Ok(only.clone()),
        _ => Err(Error::invalid(format!("it has several sheets: {}. Choose one with --sheet.", words::some_of(&used)))),
    }
}

fn text_of(value: &DataRef) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) if number.fract() == 0.0 => number.to_string(),
        // A spreadsheet keeps 15 significant digits, and shows 0.1 + 0.2 as 0.3.
        DataRef::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            format!("{:02}:{:02}:{:02}", seconds / 3_600, seconds.abs() / 60 % 60, seconds.abs() % 60)
        }
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, h, m, s, _) => format!("{year:04}-{month:02}-{day:02} {h:02}:{m:02}:{s:02}"),
        },
    }
}
