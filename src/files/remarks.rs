//! Rows that are imported as they stand, although they may not be what they are taken for.

use csv::StringRecord;

use super::header::Row;
use crate::domain::text::words;

/// How many rows below the names may belong to a header. Survey tools write one or two.
const EXTRA_HEADER_ROWS: usize = 3;
const TOTALS: [&str; 11] =
    ["total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totale", "totaal", "合计", "合計"];

/// Whether it is a number, an amount, a date or a time, however written.
fn is_value(cell: &str) -> bool {
    let cell = cell.trim().trim_end_matches(['A', 'P', 'M', 'Z']);
    cell.contains(|c: char| c.is_ascii_digit()) && !cell.contains(|c: char| c.is_alphabetic() && c != 'T')
}

pub fn header_like_data(header: &Row, unit: &str) -> Option<String> {
    let is_year = |cell: &str| cell.trim().parse().is_ok_and(|year: u16| (1900..2100).contains(&year));
    let is_address = |cell: &str| !cell.contains(' ') && cell.split_once('@').is_some_and(|(_, it)| it.contains('.'));
    let odd = header.cells.iter().find(|cell| (is_value(cell) && !is_year(cell)) || is_address(cell))?;
    Some(format!(
        "The header, {unit} {}, looks like data: one name is '{}'. If the file has no header, import it into a new \
         table with --no-header.",
        header.line,
        words::excerpt(odd)
    ))
}

/// `rows` are the first below the names. Some with no number or date, above a column of nothing else, stand out.
pub fn extra_header_rows(rows: &[Row]) -> Option<String> {
    let wordy = rows.iter().take_while(|row| !row.cells.iter().any(is_value)).count();
    let data = rows.get(wordy..).filter(|data| !data.is_empty() && (1..=EXTRA_HEADER_ROWS).contains(&wordy))?;
    let is_all_values = |at: usize| data.iter().all(|row| row.cells.get(at).is_some_and(is_value));
    (0..data[0].cells.len()).any(is_all_values).then(|| {
        format!(
            "The header may go on for {} more, with no number or date where the other rows have one. They came in as \
             data. To pass over them, import the file into a new table with --header-rows {}.",
            words::count(wordy as u64, "row"),
            wordy + 1
        )
    })
}

pub fn is_totals(cells: &StringRecord) -> bool {
    let mut filled = cells.iter().map(str::trim).filter(|cell| !cell.is_empty());
    let is_label = |cell: &str| TOTALS.iter().any(|word| cell.trim_end_matches(':').eq_ignore_ascii_case(word));
    filled.next().is_some_and(is_label) && filled.any(is_value)
}

pub fn totals(unit: &str, line: u64) -> String {
    format!("The last row, {unit} {line}, looks like totals. It came in as data; `loupe rows delete` removes it.")
}
