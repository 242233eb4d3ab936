//! The kinds of workbook behind one interface. An xlsx sheet is streamed, and the others are held in memory.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::ops::ControlFlow;

use calamine::{Data, DataRef, Dimensions, Ods, Reader, Sheet, Sheets, Xls, Xlsb, Xlsx};

use super::archive;
use crate::domain::error::{Error, Result};
use crate::domain::limits;

pub struct Book {
    sheets: Sheets<BufReader<File>>,
    /// For messages.
    kind: &'static str,
    pub unpacked: usize,
}

pub struct Cell<'a> {
    /// The row and the column, from 0.
    pub position: (u32, u32),
    pub value: &'a DataRef<'a>,
    /// An index into [`Book::formats`].
    pub style: usize,
}

fn damaged(kind: &str, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("this is not a readable {kind} ({cause}). Save it again as .xlsx or CSV."))
}

pub fn check_size(bytes: usize) -> Result<()> {
    limits::check_bytes("The unpacked workbook", bytes, limits::WORKBOOK_BYTES)
}

fn open<R: Reader<BufReader<File>>>(mut file: File, kind: &str) -> Result<R>
where
    R::Error: std::fmt::Display,
{
    file.rewind().map_err(|cause| damaged(kind, cause))?;
    R::new(BufReader::with_capacity(1 << 16, file)).map_err(|cause| damaged(kind, cause))
}

impl Book {
    pub fn open(mut file: File) -> Result<Self> {
        const XLSX: &str = "xlsx workbook";
        let mut start = [0; 2];
        file.rewind().and_then(|()| file.read_exact(&mut start)).map_err(|cause| damaged(XLSX, cause))?;
        if start[0] == 0xd0 {
            let (kind, unpacked) = (".xls workbook, or it has a password", file.metadata().map_or(0, |it| it.len()));
            check_size(unpacked as usize)?;
            return Ok(Self { sheets: Sheets::Xls(open::<Xls<_>>(file, kind)?), kind, unpacked: unpacked as usize });
        }
        let file = archive::with_matching_times(&file).map_err(|cause| damaged(XLSX, cause))?.unwrap_or(file);
        let mut archive = zip::ZipArchive::new(BufReader::new(&file)).map_err(|cause| damaged(XLSX, cause))?;
        let unpacked = archive::unpacked_size(&mut archive).map_err(|cause| damaged(XLSX, cause))?;
        check_size(unpacked)?;
        let [is_ods, is_xlsb] = ["content.xml", "xl/workbook.bin"].map(|part| archive.index_for_name(part).is_some());
        let kind = if is_ods { "OpenDocument spreadsheet" } else { XLSX };
        let sheets = match (is_ods, is_xlsb) {
            (true, _) => Sheets::Ods(open::<Ods<_>>(file, kind)?),
            (_, true) => Sheets::Xlsb(open::<Xlsb<_>>(file, kind)?),
            _ => Sheets::Xlsx(open::<Xlsx<_>>(file, kind)?),
        };
        Ok(Self { sheets, kind, unpacked })
    }

    pub fn sheets(&self) -> Vec<Sheet> {
        self.sheets.sheets_metadata().to_vec()
    }

    /// The error for a workbook in which no sheet was found.
    pub fn empty(&self) -> Error {
        Error::invalid(format!("this {} is empty. The first row should name the fields.", self.kind))
    }

    /// The number format of each style. It is `None` for a kind of workbook whose formats cannot be read.
    pub fn formats(&mut self, sheet: &str) -> Option<Vec<Option<String>>> {
        let Sheets::Xlsx(book) = &mut self.sheets else { return None };
        let cells = book.worksheet_cells_reader(sheet).ok()?;
        Some(cells.styles().iter().map(|style| Some(style.number_format.as_ref()?.format_code.clone())).collect())
    }

    pub fn merged(&mut self, sheet: &str) -> Result<Vec<Dimensions>> {
        match &mut self.sheets {
            Sheets::Xlsx(book) => book.merge_cells_by_sheet_name(sheet).map_err(|cause| damaged(self.kind, cause)),
            Sheets::Xls(book) => book.merge_cells_by_sheet_name(sheet).map_err(|cause| damaged(self.kind, cause)),
            Sheets::Xlsb(book) => book.merge_cells_by_sheet_name(sheet).map_err(|cause| damaged(self.kind, cause)),
            Sheets::Ods(_) => Ok(Vec::new()),
        }
    }

    /// Visits the cells row by row, each with whether it has a formula. Their styles are left at 0.
    pub fn survey(&mut self, sheet: &str, mut visit: impl FnMut(Cell, bool) -> Result<ControlFlow<()>>) -> Result<()> {
        let kind = self.kind;
        let Sheets::Xlsx(book) = &mut self.sheets else { return self.held(sheet, |cell| visit(cell, false)) };
        let mut cells = book.worksheet_cells_reader(sheet).map_err(|cause| damaged(kind, cause))?;
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(|cause| damaged(kind, cause))? {
            if visit(Cell { position: cell.pos, value: &cell.value, style: 0 }, cell.formula.is_some())?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Visits the cells row by row.
    pub fn read(&mut self, sheet: &str, mut visit: impl FnMut(Cell) -> Result<()>) -> Result<()> {
        let kind = self.kind;
        let Sheets::Xlsx(book) = &mut self.sheets else {
            return self.held(sheet, |cell| visit(cell).map(ControlFlow::Continue));
        };
        let mut cells = book.worksheet_cells_reader(sheet).map_err(|cause| damaged(kind, cause))?;
        while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(|cause| damaged(kind, cause))? {
            visit(Cell { position: cell.get_position(), value: cell.get_value(), style })?;
        }
        Ok(())
    }

    fn held(&mut self, sheet: &str, mut visit: impl FnMut(Cell) -> Result<ControlFlow<()>>) -> Result<()> {
        let range = self.sheets.worksheet_range(sheet).map_err(|cause| damaged(self.kind, cause))?;
        let (top, left) = range.start().unwrap_or_default();
        for (row, column, value) in range.used_cells() {
            let value = match value {
                Data::Empty => DataRef::Empty,
                Data::Int(number) => DataRef::Int(*number),
                Data::Float(number) => DataRef::Float(*number),
                Data::Bool(value) => DataRef::Bool(*value),
                Data::DateTime(time) => DataRef::DateTime(*time),
                Data::Error(error) => DataRef::Error(error.clone()),
                Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => DataRef::SharedString(text),
            };
            if visit(Cell { position: (top + row as u32, left + column as u32), value: &value, style: 0 })?.is_break() {
                break;
            }
        }
        Ok(())
    }
}
