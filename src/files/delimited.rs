//! CSV and TSV.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::io::Read;

use csv::{ByteRecord, ReaderBuilder, StringRecord};

use super::grid::Grid;
use super::input::{not_utf8, unreadable};
use super::tidy::Tidy;
use super::{Format, Input, ReadOptions, Sink};
use crate::domain::error::{Error, Result};

const CANDIDATES: [u8; 4] = [b',', b';', b'\t', b'|'];
/// A byte that UTF-8 never has, so that nothing is split.
const NO_DELIMITER: u8 = 0xff;
/// Read after the file. The parser ends an open quote at the end of its input without a word, but then
/// this does not arrive as a record of its own.
const END: &str = "\u{1}end\u{1}";

fn parser<R: Read>(text: R, delimiter: u8, quoting: bool) -> csv::Reader<R> {
    ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .quoting(quoting)
        .delimiter(delimiter)
        .buffer_capacity(1 << 16)
        .from_reader(text)
}

pub fn read(input: &Input, options: &ReadOptions, format: Format, sink: &mut dyn Sink) -> Result<usize> {
    let sample = input.sample(options)?;
    if sample.iter().take(4).any(|byte| *byte == 0) {
        return Err(not_utf8().at("line 1"));
    }
    // Excel's own way of naming the separator.
    let declared = match sample.strip_prefix(b"sep=") {
        Some([delimiter, b'\r' | b'\n', ..]) => Some(*delimiter),
        _ => None,
    };
    let delimiter = match (&options.delimiter, declared) {
        (Some(name), _) => named(name)?,
        (None, Some(delimiter)) => delimiter,
        (None, None) => sniff(&sample, if format == Format::Tsv { b'\t' } else { b',' })?,
    };
    let open = || input.text(options).map(|text| (text.used.clone(), text));
    let quoting = delimiter != b'\t' || !open().map(|(used, text)| quotes_are_text(text, &used))?;
    let (used, text) = open()?;
    let text = Tidy::new(text, &sample, is_spaced(&sample, delimiter).then_some(delimiter));
    let ending = format!("\n{END}\n");
    let mut parser = parser(text.chain(ending.as_bytes()), delimiter, quoting);
    let mut grid = Grid::new(sink, "line", options.header_row);
    let mut cells = StringRecord::new();
    loop {
        let next_line = parser.position().line();
        let more = parser.read_record(&mut cells).map_err(|cause| match cause.kind() {
            csv::ErrorKind::Io(cause) => unreadable(cause).at(format_args!("line {next_line}")),
            _ => not_utf8().at(format_args!("line {}", parser.position().line() - 1)),
        })?;
        used.set(0);
        let breaks = cells.as_slice().bytes().filter(|byte| *byte == b'\n').count() as u64;
        let line = parser.position().line().saturating_sub(breaks + 1).max(next_line);
        if !more || cells.as_slice() == END {
            return grid.finish();
        }
        if cells.as_slice().ends_with(&ending) {
            let line = parser.position().line() - breaks;
            return Err(Error::invalid(format!(
                "line {line}: a quote opens here and never closes. Close it, or double it."
            )));
        }
        if declared.is_none() || line > 1 {
            grid.row(line, &cells)?;
        }
    }
}

fn named(name: &str) -> Result<u8> {
    match (name, name.as_bytes()) {
        ("tab" | "\\t", _) => Ok(b'\t'),
        ("none", _) => Ok(NO_DELIMITER),
        (_, [byte]) if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => Err(Error::invalid(format!("'{name}' cannot be the delimiter. Give one character, `tab` or `none`."))),
    }
}

/// The separator under which most records of the sample have the same number of cells.
fn sniff(sample: &[u8], usual: u8) -> Result<u8> {
    let score = |delimiter: u8| {
        let records: Vec<ByteRecord> =
            parser(sample, delimiter, true).into_byte_records().flatten().take(200).collect();
        let mut widths = HashMap::<usize, usize>::new();
        records.iter().for_each(|record| *widths.entry(record.len()).or_default() += 1);
        let single = widths.remove(&1).unwrap_or(0);
        let (width, agreeing) = widths.into_iter().max_by_key(|(width, n)| (*n, *width))?;
        // Under the right separator, a quote that wraps a cell does not end up inside one.
        let torn =
            records.iter().flatten().filter(|cell| cell.ends_with(b"\"") && !cell[..cell.len() - 1].contains(&b'"'));
        let plausible = agreeing * 2 >= single || records.first().is_some_and(|first| first.len() > 1);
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
        [] => Ok(usual),
    }
}

/// Whether every record has a space after its first separator, as a list that is typed by hand has.
fn is_spaced(sample: &[u8], delimiter: u8) -> bool {
    let records = parser(sample, delimiter, true).into_byte_records().flatten().take(200);
    let seconds: Vec<u8> = records.filter_map(|record| record.get(1)?.first().copied()).collect();
    seconds.len() > 1 && seconds.iter().all(|byte| *byte == b' ')
}

/// Many programs write tab-separated text with no quoting at all, so a quote in it may be just a character.
fn quotes_are_text(text: impl Read, used: &Cell<usize>) -> bool {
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
