//! CSV and TSV.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::rc::Rc;

use csv::{ByteRecord, ReaderBuilder, StringRecord};

use super::grid::Grid;
use super::header::Header;
use super::input::{not_utf8, unreadable};
use super::quotes::Checked;
use super::tidy::Tidy;
use super::{Format, Input, Quotes, ReadOptions, Sink};
use crate::domain::error::{Error, Result};

const CANDIDATES: [u8; 4] = [b',', b';', b'\t', b'|'];
/// A byte that UTF-8 never has, so that nothing is split.
const NO_DELIMITER: u8 = 0xff;
fn parser<R: Read>(text: R, delimiter: u8, quoting: bool) -> csv::Reader<R> {
    ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .quoting(quoting)
        .delimiter(delimiter)
        .buffer_capacity(1 << 16)
        .from_reader(text)
}

pub fn read(
    input: &Input,
    options: &ReadOptions,
    (format, header, quotes): (Format, Header, Option<Quotes>),
    sink: &mut dyn Sink,
) -> Result<usize> {
    let sample = input.sample(options)?;
    if sample.iter().take(4).any(|byte| *byte == 0) {
        return Err(not_utf8().at("line 1"));
    }
    let usual = if format == Format::Tsv { b'\t' } else { b',' };
    let first = parser(&sample[..], usual, true).into_records().next().and_then(Result::ok);
    let is_export = first.is_some_and(|names| sink.has_fields(&names));
    // Excel's own way of naming the separator.
    let declared = match sample.strip_prefix(b"sep=") {
        Some([delimiter, b'\r' | b'\n', ..]) if !is_export => Some(*delimiter),
        _ => None,
    };
    let delimiter = match (&options.delimiter, declared) {
        (Some(name), _) => named(name)?,
        (None, Some(delimiter)) => delimiter,
        // An export of one column has quotes round each comma, so its lines are never split.
        (None, None) if is_export => {
            if sink.has_fields(&only_cell(&sample)) {
                NO_DELIMITER
            } else {
                usual
            }
        }
        (None, None) => sniff(from_line(&sample, header.line.unwrap_or(1)), usual, quotes != Some(Quotes::None))?,
    };
    let could_split = || parser(&sample[..], usual, true).into_byte_records().flatten().any(|record| record.len() > 1);
    if delimiter == NO_DELIMITER && options.delimiter.is_none() && !is_export && could_split() {
        sink.note(
            "It was read as one column, since its first line has no separator. If that line is a title, import the \
                   file into a new table with --header-row N."
                .into(),
        );
    }
    let is_padded = !is_export && is_spaced(&sample, delimiter);
    let open = |quotes: Quotes| -> Result<_> {
        let text = input.text(options)?;
        let used = text.used.clone();
        let text = Tidy::new(text, &sample, is_padded.then_some(delimiter)).chain(&b"\n"[..]);
        Ok((used, parser(Checked::new(text, delimiter, quotes), delimiter, quotes != Quotes::None)))
    };
    let is_well_quoted = || {
        let (used, parser) = open(Quotes::Double)?;
        Ok::<_, Error>(parser.into_byte_records().all(|record| record.map(|_| used.set(0)).is_ok()))
    };
    let is_tabbed = delimiter == b'\t' || (delimiter == NO_DELIMITER && options.delimiter.is_none() && usual == b'\t');
    let quotes = match quotes {
        Some(quotes) => quotes,
        None if !is_tabbed || !input.text(options).map(|text| quotes_are_text(text.used.clone(), text))? => {
            Quotes::Double
        }
        None if is_export && is_well_quoted()? => {
            sink.note(
                "A cell in quotes was read across lines. If the quotes are just text, import the file into a new \
                       table with --quotes none."
                    .into(),
            );
            Quotes::Double
        }
        None => Quotes::None,
    };
    let (used, mut parser) = open(quotes)?;
    let (mut grid, mut cells) = (Grid::new(sink, header, None), StringRecord::new());
    loop {
        let start = parser.position().clone();
        let more = parser.read_record(&mut cells).map_err(|cause| match cause.into_kind() {
            csv::ErrorKind::Io(cause) => cause
                .downcast::<Error>()
                .unwrap_or_else(|cause| unreadable(&cause).at(format_args!("line {}", start.line()))),
            _ => not_utf8().at(format_args!("line {}", parser.position().line() - 1)),
        })?;
        if !more {
            return grid.finish().map(|found| found.titles);
        }
        used.set(0);
        let end = parser.position();
        let breaks = cells.as_slice().bytes().filter(|byte| *byte == b'\n').count() as u64;
        let line = end.line().saturating_sub(breaks + 1).max(start.line());
        // An export writes a row with no values with `""` in it, which takes more than its separators and line breaks.
        let spare = (end.byte() - start.byte()).saturating_sub(end.line() - start.line() + cells.len() as u64 - 1);
        if declared.is_none() || line > 1 {
            grid.row(line, &cells, &[], spare >= 2 && quotes == Quotes::Double)?;
        }
    }
}

/// The first line, as one cell.
fn only_cell(sample: &[u8]) -> StringRecord {
    parser(sample, NO_DELIMITER, true).into_records().next().and_then(Result::ok).unwrap_or_default()
}

fn from_line(sample: &[u8], line: u64) -> &[u8] {
    let breaks_before = usize::try_from(line).ok().and_then(|line| line.checked_sub(2));
    let start = breaks_before.and_then(|n| memchr::memchr_iter(b'\n', sample).nth(n));
    start.map_or(sample, |at| &sample[at + 1..])
}

fn named(name: &str) -> Result<u8> {
    match (name, name.as_bytes()) {
        ("tab" | "\\t", _) => Ok(b'\t'),
        ("none", _) => Ok(NO_DELIMITER),
        (_, [byte]) if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => {
            Err(Error::invalid(format!("'{name}' cannot be the delimiter. Give one ASCII character, `tab` or `none`.")))
        }
    }
}

/// The separator under which most records of the sample have the same number of cells.
fn sniff(sample: &[u8], usual: u8, quoting: bool) -> Result<u8> {
    let records = |delimiter: u8| -> Vec<ByteRecord> {
        parser(sample, delimiter, quoting).into_byte_records().flatten().take(200).collect()
    };
    let score = |delimiter: u8| {
        let records = records(delimiter);
        let mut widths = HashMap::<usize, usize>::new();
        records.iter().for_each(|record| *widths.entry(record.len()).or_default() += 1);
        let single = widths.remove(&1).unwrap_or(0);
        let (width, agreeing) = widths.into_iter().max_by_key(|(width, n)| (*n, *width))?;
        // Under the right separator, a quote that wraps a cell does not end up inside one.
        let torn =
            records.iter().flatten().filter(|cell| cell.ends_with(b"\"") && !cell[..cell.len() - 1].contains(&b'"'));
        let plausible = records.first().is_some_and(|first| first.len() > 1)
            || (agreeing * 2 >= single && !is_one_column(&records));
        plausible.then(|| ((agreeing * 1000 / records.len(), std::cmp::Reverse(torn.count()), width), delimiter))
    };
    let mut scores: Vec<_> = CANDIDATES.into_iter().filter_map(score).collect();
    scores.sort_by(|a, b| b.cmp(a));
    match scores[..] {
        [(best, a), (next, b), ..] if best == next && usual == b'\t' && [a, b].contains(&usual) => Ok(usual),
        [(best, a), (next, b), ..] if best == next => Err(Error::invalid(format!(
            "line 1: its cells may be separated by {:?} or by {:?}. Say which with --delimiter.",
            char::from(b),
            char::from(a)
        ))),
        [(_, delimiter), ..] => Ok(delimiter),
        [] => Ok(NO_DELIMITER),
    }
}

/// Whether the records under a first line of one cell are sentences: they split unevenly, and a space follows the
/// separator.
fn is_one_column(records: &[ByteRecord]) -> bool {
    let below: Vec<&ByteRecord> = records.iter().skip_while(|record| record.len() == 1).collect();
    let split = below.iter().filter(|record| record.len() > 1);
    let spaced = split.clone().filter(|record| record.iter().skip(1).any(|cell| cell.starts_with(b" ")));
    let is_uneven = below.iter().any(|record| record.len() != below[0].len());
    let is_first_spaced = below.first().is_some_and(|first| first[1].starts_with(b" "));
    is_uneven && is_first_spaced && spaced.count() * 2 > split.count()
}

/// Whether every record has a space after its first separator, as a list that is typed by hand has.
fn is_spaced(sample: &[u8], delimiter: u8) -> bool {
    let records = parser(sample, delimiter, true).into_byte_records().flatten().take(200);
    let seconds: Vec<u8> = records.filter_map(|record| record.get(1)?.first().copied()).collect();
    seconds.len() > 1 && seconds.iter().all(|byte| *byte == b' ')
}

/// Many programs write tab-separated text with no quoting at all, so a quote in it may be just a character.
fn quotes_are_text(used: Rc<Cell<usize>>, text: impl Read) -> bool {
    let (mut widths, mut is_open, mut has_spanned) = (HashSet::new(), false, false);
    for record in parser(text, b'\t', false).into_records().map_while(Result::ok) {
        used.set(0);
        widths.insert(record.len());
        for cell in &record {
            let Some(rest) = (if is_open { Some(cell) } else { cell.strip_prefix('"') }) else { continue };
            match rest.replace("\"\"", "").split_once('"') {
                Some((_, after)) if !after.is_empty() => return true,
                closed => is_open = closed.is_none(),
            }
            has_spanned |= is_open;
        }
    }
    // A quoted cell that held a tab or a line break would have left a line with another number of cells.
    has_spanned && widths.len() == 1 && !widths.contains(&1)
}
