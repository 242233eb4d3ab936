//! Takes rows of cells, from CSV and workbooks alike, and passes those below the header on as records.

use std::collections::{BTreeMap, BTreeSet};

use csv::StringRecord;

use super::header::{self, Header, Row, filled};
use super::{Datum, Sink, remarks};
use crate::domain::error::{Error, Result};
use crate::domain::limits;
use crate::domain::tables::table::Kind;
use crate::domain::text::words;

/// How many rows are looked at before the header is chosen.
const SAMPLE_ROWS: usize = 200;
const SAMPLE_BYTES: usize = 4 * limits::MIB;

pub struct Grid<'a> {
    pub sink: &'a mut dyn Sink,
    header: Header,
    /// In a workbook, the last row in which each column holds something.
    extent: Option<BTreeMap<usize, u64>>,
    sample: Vec<Row>,
    /// The positions of the columns, once the header is known.
    columns: Option<Vec<usize>>,
    found: Found,
    /// The header is the first row, and names the fields that the table has. Such a file is read as loupe writes one.
    is_export: bool,
    /// The line of the latest row, if that looks like totals.
    totals: Option<u64>,
}

#[derive(Clone, Copy, Default)]
pub struct Found {
    /// How many title lines were passed over.
    pub titles: usize,
    /// The line on which the table starts.
    pub line: u64,
}

impl<'a> Grid<'a> {
    pub fn new(sink: &'a mut dyn Sink, header: Header, extent: Option<BTreeMap<usize, u64>>) -> Self {
        let (sample, columns, found, is_export, totals) = Default::default();
        Self { sink, header, extent, sample, columns, found, is_export, totals }
    }

    fn unit(&self) -> &'static str {
        if self.extent.is_some() { "row" } else { "line" }
    }

    /// A row with nothing in it is passed over, unless an export has marked it as one of the table's.
    pub fn row(&mut self, line: u64, cells: &StringRecord, numbers: &[(usize, String)], is_marked: bool) -> Result<()> {
        let is_kept = self.is_export && (is_marked || !cells.as_slice().is_empty());
        if !is_kept && filled(cells).next().is_none() {
            return Ok(());
        }
        let Some(columns) = &self.columns else {
            let Header { line: start, rows } = self.header;
            self.is_export = self.sample.is_empty() && start.or(rows).is_none() && self.sink.has_fields(cells);
            if start.is_some_and(|start| line < start) {
                self.found.titles += 1;
                return Ok(());
            }
            self.sample.push(Row { line, cells: cells.clone(), numbers: numbers.to_vec() });
            let bytes: usize = self.sample.iter().map(|row| row.cells.as_slice().len()).sum();
            let is_enough = self.is_export || self.sample.len() >= SAMPLE_ROWS || bytes > SAMPLE_BYTES;
            return if is_enough { self.start() } else { Ok(()) };
        };
        let unit = self.unit();
        let place = |error: Error| error.at(format_args!("{unit} {line}")).with("line", line);
        let all_named = cells.len() <= columns.len() && columns.last() == Some(&(columns.len() - 1));
        let stray = if all_named { None } else { filled(cells).find(|at| columns.binary_search(at).is_err()) };
        if let Some(stray) = stray {
            let or_one = if columns.len() == 1 { "pass --delimiter none" } else { "set --delimiter or --header-row" };
            return Err(place(Error::invalid(format!(
                "'{}' is in column {}, which the header does not name. Put quotes round text that holds the \
                 separator, or {or_one}.",
                words::excerpt(&cells[stray]),
                stray + 1
            ))));
        }
        self.totals = remarks::is_totals(cells).then_some(line);
        let datum = |at: &usize| {
            let shown = cells.get(*at).unwrap_or_default();
            let number = numbers.binary_search_by_key(at, |(position, _)| *position);
            number.map_or(Datum::Text(shown), |i| Datum::Number { shown, plain: &numbers[i].1 })
        };
        self.sink.record(&mut columns.iter().map(datum)).map_err(place)
    }

    pub fn finish(mut self) -> Result<Found> {
        if self.columns.is_none() {
            self.start()?;
        }
        if let Some(line) = self.totals {
            self.sink.note(remarks::totals(self.unit(), line));
        }
        Ok(self.found)
    }

    fn start(&mut self) -> Result<()> {
        let (sample, unit) = (std::mem::take(&mut self.sample), self.unit());
        let titles = match (self.header.line, sample.first()) {
            (Some(wanted), first) if first.is_none_or(|first| first.line != wanted) => {
                return Err(Error::invalid(format!("{unit} {wanted} is empty, so it cannot be the header.")));
            }
            (_, None) => return Err(Error::invalid(format!("it is empty. The first {unit} should name the fields."))),
            (None, _) if !self.header.is_absent() => header::find(&sample, unit, self.extent.is_none())?,
            _ => 0,
        };
        let (first, header_rows) = (&sample[titles], self.header.rows.unwrap_or(1) as usize);
        let rows = sample.get(titles.saturating_add(header_rows)..).ok_or_else(|| {
            Error::invalid(format!("it has fewer than {header_rows} rows to be its header. Lower --header-rows."))
        })?;
        let columns = self.columns_of(first, rows);
        let name = |at: &usize| match first.cells.get(*at).filter(|_| header_rows > 0).map(words::single_spaced) {
            Some(name) if !name.is_empty() => (name, Kind::Text),
            _ => (format!("column_{}", at + 1), Kind::Text),
        };
        let names: Vec<_> = columns.iter().map(name).collect();
        let is_blank = |at: usize| header_rows > 0 && first.cells.get(at).is_none_or(|it| it.trim().is_empty());
        let unnamed: Vec<_> =
            columns.iter().zip(&names).filter(|(at, _)| is_blank(**at)).map(|(_, it)| &it.0).collect();
        if !unnamed.is_empty() {
            self.sink.note(format!("Columns with no name came in as: {}.", words::some_of(unnamed)));
        }
        if self.header.rows.is_none() && !self.is_export {
            let like_data = remarks::header_like_data(first, unit).filter(|_| self.header.line.is_none());
            like_data.or_else(|| remarks::extra_header_rows(rows)).into_iter().for_each(|note| self.sink.note(note));
        }
        self.sink.columns(names).map_err(|error| error.at(format_args!("{unit} {}", first.line)))?;
        self.columns = Some(columns.into_iter().collect());
        self.found = Found { titles: self.found.titles + titles, line: first.line };
        rows.iter().try_for_each(|row| self.row(row.line, &row.cells, &row.numbers, false))
    }

    /// The named columns, and those unnamed ones that hold something. In a text file, a cell beyond the header's may
    /// come from a stray separator, so it makes no column.
    fn columns_of(&self, first: &Row, rows: &[Row]) -> BTreeSet<usize> {
        let mut columns: BTreeSet<usize> = filled(&first.cells).collect();
        if let Some(extent) = &self.extent {
            columns.extend(extent.iter().filter(|(_, last)| **last > first.line).map(|(at, _)| at));
            return columns;
        }
        let (last_named, width) = (columns.last().copied().unwrap_or(0), first.cells.len());
        if self.header.is_absent() {
            return (0..width).collect();
        }
        for row in rows {
            let reach = if self.header.line.is_some() || row.cells.len() == width { width } else { last_named };
            columns.extend(filled(&row.cells).filter(|at| *at < reach));
        }
        columns
    }
}
