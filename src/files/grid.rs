//! Finds the header among rows of cells, for CSV and workbooks alike, and passes the rest on.

use csv::StringRecord;

use super::{Datum, Sink};
use crate::domain::error::{Error, Result};
use crate::domain::limits;
use crate::domain::tables::table::Kind;
use crate::domain::text::words;

/// How many rows are looked at before the header is chosen.
const SAMPLE_ROWS: usize = 200;
const SAMPLE_BYTES: usize = 4 * limits::MIB;

pub struct Grid<'a> {
    sink: &'a mut dyn Sink,
    /// `line` or `row`, for messages.
    unit: &'static str,
    header_row: Option<u64>,
    sample: Vec<(u64, StringRecord)>,
    /// Once the header is known: the positions of the columns, and how many titles stood above it.
    found: Option<(Vec<usize>, usize)>,
}

/// The positions of the cells that hold something.
fn filled(cells: &StringRecord) -> impl Iterator<Item = usize> {
    cells.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty()).map(|(position, _)| position)
}

impl<'a> Grid<'a> {
    pub fn new(sink: &'a mut dyn Sink, unit: &'static str, header_row: Option<u64>) -> Self {
        Self { sink, unit, header_row, sample: Vec::new(), found: None }
    }

    pub fn row(&mut self, line: u64, cells: &StringRecord) -> Result<()> {
        if filled(cells).next().is_none() {
            return Ok(());
        }
        let Some((columns, _)) = &self.found else {
            self.sample.push((line, cells.clone()));
            let bytes: usize = self.sample.iter().map(|(_, cells)| cells.as_slice().len()).sum();
            let enough = self.sample.len() >= SAMPLE_ROWS || bytes > SAMPLE_BYTES;
            return if enough && self.header_row.is_none_or(|row| line > row) { self.start() } else { Ok(()) };
        };
        let place = |error: Error| error.at(format_args!("{} {line}", self.unit)).with("line", line);
        let all_named = cells.len() <= columns.len() && columns.last() == Some(&(columns.len() - 1));
        let stray = if all_named { None } else { filled(cells).find(|at| columns.binary_search(at).is_err()) };
        if let Some(stray) = stray {
            return Err(place(Error::invalid(format!(
                "'{}' is in column {}, which the header does not name. Put quotes round text that holds the \
                 separator, or set --delimiter or --header-row.",
                words::excerpt(&cells[stray]),
                stray + 1
            ))));
        }
        self.sink.record(&mut columns.iter().map(|at| Datum::Text(cells.get(*at).unwrap_or_default()))).map_err(place)
    }

    /// Returns how many title lines were passed over.
    pub fn finish(mut self) -> Result<usize> {
        if self.found.is_none() {
            self.start()?;
        }
        Ok(self.found.map_or(0, |(_, titles)| titles))
    }

    fn start(&mut self) -> Result<()> {
        let titles = self.find_header()?;
        let mut rows = std::mem::take(&mut self.sample).into_iter().skip(titles);
        let (line, header) = rows.next().ok_or_else(|| Error::invalid("it is empty."))?;
        let rows: Vec<_> = rows.collect();
        let mut columns: std::collections::BTreeSet<usize> = filled(&header).collect();
        let last_named = columns.last().copied().unwrap_or(0);
        let reach = if self.header_row.is_some() { header.len() } else { last_named };
        columns.extend(rows.iter().flat_map(|(_, cells)| filled(cells)).filter(|at| *at < reach));
        let name = |at: &usize| match header[*at].split_whitespace().collect::<Vec<_>>().join(" ") {
            name if name.is_empty() => (format!("column_{}", at + 1), Kind::Text),
            name => (name, Kind::Text),
        };
        let named = self.sink.columns(columns.iter().map(name).collect());
        named.map_err(|error| error.at(format_args!("{} {line}", self.unit)))?;
        self.found = Some((columns.into_iter().collect(), titles));
        rows.iter().try_for_each(|(line, cells)| self.row(*line, cells))
    }

    /// The index of the header in the sample.
    fn find_header(&self) -> Result<usize> {
        let (unit, rows) = (self.unit, &self.sample);
        if let Some(wanted) = self.header_row {
            let missing = || Error::invalid(format!("{unit} {wanted} is empty, so it cannot be the header."));
            return rows.iter().position(|(line, _)| *line == wanted).ok_or_else(missing);
        }
        if rows.is_empty() {
            return Err(Error::invalid(format!("it is empty. The first {unit} should name the fields.")));
        }
        // The table's columns are those that at least a third of the rows use; a header names them all.
        let mut uses = std::collections::BTreeMap::<usize, usize>::new();
        rows.iter().flat_map(|(_, cells)| filled(cells)).for_each(|at| *uses.entry(at).or_default() += 1);
        let used: Vec<usize> = uses.into_iter().filter(|(_, n)| n * 3 >= rows.len()).map(|(at, _)| at).collect();
        let names_all = |cells: &StringRecord| {
            let blank = |at: &&usize| cells.get(**at).is_none_or(|cell| cell.trim().is_empty());
            // Exports of data frames leave the first column, their index, unnamed.
            !used.iter().skip(usize::from(used.len() > 1)).any(|at| blank(&at))
        };
        let gap_above = |i: usize| i > 0 && rows[i].0 > rows[i - 1].0 + 1;
        let mut header = rows.iter().position(|(_, cells)| names_all(cells)).unwrap_or(0);
        // A short block of `label, value` lines, set off by an empty one from a wider table, is a title too.
        let width = |i: usize| filled(&rows[i].1).count();
        let block_ends = (header + 1..rows.len().min(12)).find(|i| gap_above(*i));
        let is_prose = |i: usize| rows[i].1.iter().skip(1).any(|cell| cell.starts_with(' '));
        let is_title = |i: usize, below: usize| width(i) < width(below) || (is_prose(i) && !is_prose(below));
        if let Some(below) = block_ends.filter(|below| (0..*below).all(|i| is_title(i, *below))) {
            header = below;
        }
        let looks_like_data =
            rows[header].1.iter().filter(|cell| crate::domain::tables::value::number(cell.trim()).is_some());
        let surely_titles = (0..header).all(|i| width(i) == 1) && !is_prose(header);
        if header > 0 && (looks_like_data.count() > 0 || !(surely_titles || gap_above(header))) {
            let (first, other) = (rows[0].0, rows[header].0);
            return Err(Error::invalid(format!(
                "either {unit} {first} or {unit} {other} may be the header, since their cells do not match. Mend a \
                 stray separator or quote in {unit} {other}, or say which, as in --header-row {other}. For a file of \
                 one column, pass --delimiter none."
            ))
            .with("line", first));
        }
        Ok(header)
    }
}
