//! Which of a file's first rows names the fields.

use std::collections::BTreeMap;

use csv::StringRecord;

use super::{ImportOptions, ReadOptions};
use crate::domain::error::{Error, Result};
use crate::domain::tables::value::number;

/// What the flags say of the header.
#[derive(Clone, Copy)]
pub struct Header {
    /// The line on which it starts. With no header, that on which the data starts.
    pub line: Option<u64>,
    /// How many rows it has. That is 0 for none.
    pub rows: Option<u64>,
}

impl Header {
    pub fn new(options: &ReadOptions, more: ImportOptions) -> Result<Self> {
        let is_absent = more.no_header || options.header_row == Some(0);
        if is_absent && more.header_rows.is_some_and(|rows| rows > 0) {
            return Err(Error::invalid("--no-header and --header-rows contradict each other. Give only one."));
        }
        let rows = if is_absent { Some(0) } else { more.header_rows };
        Ok(Self { line: options.header_row.filter(|line| *line > 0), rows })
    }

    pub fn is_absent(self) -> bool {
        self.rows == Some(0)
    }
}

/// A row that holds something, with its line.
pub struct Row {
    pub line: u64,
    pub cells: StringRecord,
    /// In a workbook, the position and the stored value of each cell that is a number.
    pub numbers: Vec<(usize, String)>,
}

/// The positions of the cells that hold something.
pub fn filled(cells: &StringRecord) -> impl Iterator<Item = usize> {
    cells.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty()).map(|(position, _)| position)
}

fn is_prose(cells: &StringRecord) -> bool {
    cells.iter().skip(1).any(|cell| cell.starts_with(' '))
}

/// The index of the header among a file's first rows, of which there is at least one. In a text file, `is_split` says
/// that the cells came from splitting lines.
pub fn find(rows: &[Row], unit: &str, is_split: bool) -> Result<usize> {
    // The table's columns are those that at least a third of the rows use; a header names them all.
    let mut uses = BTreeMap::<usize, usize>::new();
    rows.iter().flat_map(|row| filled(&row.cells)).for_each(|at| *uses.entry(at).or_default() += 1);
    let used: Vec<usize> = uses.into_iter().filter(|(_, n)| n * 3 >= rows.len()).map(|(at, _)| at).collect();
    let names_all = |row: &Row| {
        let blank = |at: &usize| row.cells.get(*at).is_none_or(|cell| cell.trim().is_empty());
        // Exports of data frames leave the first column, their index, unnamed.
        !used.iter().skip(usize::from(used.len() > 1)).any(blank)
    };
    let gap_above = |i: usize| i > 0 && rows[i].line > rows[i - 1].line + 1;
    let mut header = rows.iter().position(names_all).unwrap_or(0);
    // A short block of `label, value` lines, set off by an empty one from a wider table, is a title too.
    let width = |i: usize| filled(&rows[i].cells).count();
    let prose = |i: usize| is_prose(&rows[i].cells);
    let block_ends = (header + 1..rows.len().min(12)).find(|i| gap_above(*i));
    let is_title = |i: usize, below: usize| width(i) < width(below) || (prose(i) && !prose(below));
    if let Some(below) = block_ends.filter(|below| (0..*below).all(|i| is_title(i, *below))) {
        header = below;
    }
    let has_numbers = |row: &Row| row.cells.iter().any(|cell| number(cell.trim()).is_some());
    let may_be_one_column = is_split && rows[0].cells.len() == 1;
    // One word, right above lines of text, is as likely to name a column whose texts have separators in them.
    let is_name = may_be_one_column && !rows[0].cells[0].trim().contains(' ') && !rows.iter().any(has_numbers);
    let surely_titles = (0..header).all(|i| width(i) == 1) && !prose(header) && !is_name;
    if header == 0 || (!has_numbers(&rows[header]) && (surely_titles || gap_above(header))) {
        return Ok(header);
    }
    // A header may leave some names blank.
    if let Some(first) = (0..header).find(|i| width(*i) > 1).filter(|first| width(*first) * 2 > used.len()) {
        return Ok(first);
    }
    let first = rows[0].line;
    let if_header = match may_be_one_column {
        true => "If it names the file's only column, pass --delimiter none".into(),
        false => format!("If it is the header, pass --header-row {first}"),
    };
    Err(Error::invalid(format!(
        "{unit} {first} has fewer cells than the {unit}s below it. {if_header}. If it is a title, give the header's \
         {unit} with --header-row N."
    ))
    .with("line", first))
}
