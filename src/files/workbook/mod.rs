//! Workbooks: xlsx, xls, xlsb and ods. A sheet is read twice, for its extent and size and then for its values.

mod archive;
mod book;
mod cell;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::Path;

use calamine::{DataRef, Dimensions, SheetType, SheetVisible};
use csv::StringRecord;

use self::book::{Book, Cell};
pub use self::write::Sheet;
use super::grid::Grid;
use super::header::Header;
use super::{Input, ReadOptions, Sink};
use crate::domain::error::{Error, Result};
use crate::domain::limits;
use crate::domain::text::words;

/// The number format by which an export marks a row that has no values. It shows nothing that `General` does not.
const EMPTY_ROW_FORMAT: &str = "General;-General;General;@";

pub fn read(input: &Input, options: &ReadOptions, header: Header, sink: &mut dyn Sink) -> Result<usize> {
    let mut book = Book::open(input.handle()?)?;
    let sheet = choose_sheet(&mut book, options.sheet.as_deref())?;
    let survey = Survey::of(&mut book, &sheet)?;
    let (codes, merged) = (book.formats(&sheet), book.merged(&sheet)?);
    let mut rows =
        Rows::new(Grid::new(sink, header, Some(survey.extent)), codes.as_deref().unwrap_or_default(), &merged);
    book.read(&sheet, |cell| rows.take(cell))?;
    rows.end_row()?;
    let found = rows.grid.finish()?;
    let in_table = || merged.iter().filter(|area| u64::from(area.end.0) + 1 >= found.line);
    if let Some(first) = in_table().map(|area| area.start).min() {
        sink.note(format!(
            "The table has {}, the first at {}. The value of each is in its first column, in every row that it covers.",
            words::count(in_table().count() as u64, "merged cell"),
            rust_xlsxwriter::utility::row_col_to_cell(first.0, first.1 as u16)
        ));
    }
    if survey.uncalculated > 0 {
        sink.note(format!(
            "No value was saved for {}, in column {}, so those cells came in empty. Open and save the workbook in a \
             spreadsheet program, which calculates them, and import it into a new table.",
            words::count(survey.uncalculated, "formula"),
            words::some_of(survey.uncalculated_in.iter().map(|at| rust_xlsxwriter::column_number_to_name(*at)))
        ));
    }
    if codes.is_none() && survey.has_numbers {
        sink.note(
            "Numbers came in without the zeros or signs that their formats add. Save it as .xlsx to keep those.".into(),
        );
    }
    Ok(found.titles)
}

/// Whether the file is a workbook that has more than one sheet.
pub fn has_several_sheets(path: &Path) -> bool {
    std::fs::File::open(path).is_ok_and(|file| Book::open(file).is_ok_and(|book| book.sheets().len() > 1))
}

fn choose_sheet(book: &mut Book, wanted: Option<&str>) -> Result<String> {
    let sheets = book.sheets();
    if let Some(wanted) = wanted {
        let found = sheets.iter().find(|sheet| words::fold(&sheet.name) == words::fold(wanted));
        let all = words::some_of(sheets.iter().map(|sheet| &sheet.name));
        let missing = || Error::not_found(format!("it has no sheet '{wanted}'. It has: {all}."));
        return found.map(|sheet| sheet.name.clone()).ok_or_else(missing);
    }
    let mut used = Vec::new();
    for sheet in sheets.into_iter().filter(|s| s.visible == SheetVisible::Visible && s.typ == SheetType::WorkSheet) {
        book.survey(&sheet.name, |cell, _| {
            if *cell.value == DataRef::Empty {
                return Ok(ControlFlow::Continue(()));
            }
            used.push(sheet.name.clone());
            Ok(ControlFlow::Break(()))
        })?;
    }
    match used.as_slice() {
        [] => Err(book.empty()),
        [only] => Ok(only.clone()),
        _ => Err(Error::invalid(format!("it has several sheets: {}. Choose one with --sheet.", words::some_of(&used)))),
    }
}

/// What has to be known of a sheet before its first row is stored.
#[derive(Default)]
struct Survey {
    /// The last row in which each column holds something.
    extent: BTreeMap<usize, u64>,
    /// How many formulas have no saved value, and their columns.
    uncalculated: u64,
    uncalculated_in: BTreeSet<u16>,
    has_numbers: bool,
}

impl Survey {
    fn of(book: &mut Book, sheet: &str) -> Result<Self> {
        let (mut survey, mut size) = (Self::default(), book.unpacked);
        book.survey(sheet, |Cell { position: (row, column), value, .. }, has_formula| {
            let is_filled = match value {
                DataRef::Empty => false,
                DataRef::SharedString(text) => {
                    // The archive holds it once, and the table would hold it each time.
                    size += text.len();
                    book::check_size(size)?;
                    !text.trim().is_empty()
                }
                DataRef::String(text) => !text.trim().is_empty(),
                _ => true,
            };
            if is_filled {
                limits::check_count("fields in a table", column as usize + 1, limits::FIELDS)?;
                survey.extent.insert(column as usize, u64::from(row) + 1);
            }
            if has_formula && *value == DataRef::Empty {
                survey.uncalculated += 1;
                survey.uncalculated_in.insert(column as u16);
            }
            survey.has_numbers |= matches!(value, DataRef::Int(_) | DataRef::Float(_));
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(survey)
    }
}

/// A cell's text, and its stored value if it is a number.
type Content = (String, Option<String>);

/// Gathers cells into rows.
struct Rows<'a> {
    grid: Grid<'a>,
    /// By style. `General` is left out.
    formats: Vec<Option<ssfmt::NumberFormat>>,
    empty_row_style: Option<usize>,
    /// The last row of each merged cell that covers several, by its first cell.
    merged: BTreeMap<(u32, u32), u32>,
    /// By column, the merged cell that reaches furthest down so far: its last row, and what it holds.
    covering: BTreeMap<u32, (u32, Content)>,
    /// The bytes that merged cells have added.
    repeated: usize,
    number: u32,
    cells: BTreeMap<u32, Content>,
    is_marked: bool,
}

impl<'a> Rows<'a> {
    fn new(grid: Grid<'a>, codes: &[Option<String>], merged: &[Dimensions]) -> Self {
        let parsed = |code: &Option<String>| {
            code.as_deref()
                .filter(|code| !code.starts_with("General"))
                .and_then(|it| ssfmt::NumberFormat::parse(it).ok())
        };
        let tall = merged.iter().filter(|area| area.end.0 > area.start.0);
        Self {
            grid,
            formats: codes.iter().map(parsed).collect(),
            empty_row_style: codes.iter().position(|code| code.as_deref() == Some(EMPTY_ROW_FORMAT)),
            merged: tall.map(|area| (area.start, area.end.0)).collect(),
            covering: BTreeMap::new(),
            repeated: 0,
            number: 0,
            cells: BTreeMap::new(),
            is_marked: false,
        }
    }

    fn take(&mut self, Cell { position: (row, column), value, style }: Cell) -> Result<()> {
        if row != self.number {
            self.end_row()?;
            self.number = row;
        }
        self.is_marked |= self.empty_row_style == Some(style);
        let plain = cell::text_of(value);
        let content = match (value, self.formats.get(style)) {
            _ if plain.is_empty() || column as usize >= limits::FIELDS => return Ok(()),
            (DataRef::Float(number), Some(Some(format))) => {
                (cell::shown(*number, &plain, format).unwrap_or_else(|| plain.clone()), Some(plain))
            }
            (DataRef::Float(_) | DataRef::Int(_), _) => (plain.clone(), Some(plain)),
            _ => (plain, None),
        };
        if let Some(last) = self.merged.get(&(row, column)) {
            self.covering.insert(column, (*last, content.clone()));
        }
        self.cells.insert(column, content);
        Ok(())
    }

    fn end_row(&mut self) -> Result<()> {
        self.covering.retain(|_, (last, _)| *last >= self.number);
        // A row that has nothing of its own is only the lower part of the one above.
        if !self.cells.is_empty() {
            for (column, (_, content)) in &self.covering {
                self.repeated += self.cells.entry(*column).or_insert_with(|| content.clone()).0.len();
            }
            book::check_size(self.repeated)?;
        }
        let (mut row, mut numbers) = (StringRecord::new(), Vec::new());
        for (column, (text, plain)) in std::mem::take(&mut self.cells) {
            (row.len()..column as usize).for_each(|_| row.push_field(""));
            row.push_field(&text);
            numbers.extend(plain.map(|plain| (column as usize, plain)));
        }
        self.grid.row(u64::from(self.number) + 1, &row, &numbers, std::mem::take(&mut self.is_marked))
    }
}
