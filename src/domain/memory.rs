//! Estimates of the memory that users' data takes once it is parsed. Limits on pages and requests go by these,
//! because a megabyte of small JSON values takes fifty times the memory of a megabyte of prose.

use serde::Serialize;

use super::json::count_values;

/// A `Json`, its place in a list or an object, and the allocations for its key and its text.
const VALUE_BYTES: usize = 200;

/// The text counts twice: once parsed, and once written out again.
pub fn of_text(json: &str) -> usize {
    2 * json.len() + VALUE_BYTES * count_values(json)
}

pub fn of(value: &impl Serialize) -> usize {
    serde_json::to_string(value).map_or(0, |json| of_text(&json))
}

/// A cell's stored text, which may be JSON, or a field's name.
pub fn of_cell(text: &str) -> usize {
    if text.starts_with(['[', '{']) {
        return VALUE_BYTES + of_text(text);
    }
    // A control character takes six bytes when it is written out.
    VALUE_BYTES / 2 + 2 * text.len() + 5 * text.bytes().filter(|byte| *byte < b' ').count()
}

/// An upper bound of [`of_text`] for any piece of a JSON text. It takes every comma for a value's.
pub fn at_most(piece: &[u8]) -> usize {
    2 * piece.len() + VALUE_BYTES * piece.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count()
}
