//! `serde_json` does the lexing, one level at a time, which hands each number over as text.

use indexmap::IndexMap;
use indexmap::map::Entry;
use serde::de::{Deserialize, DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Json, Number};
use crate::domain::error::{Error, Result};
use crate::domain::limits;
use crate::domain::text::words;

/// Text from a user.
pub(super) fn limited(text: &str) -> Result<Json> {
    check_values(text)?;
    value(serde_json::from_str(text).map_err(syntax)?, limits::NESTING)
}

/// Text that loupe wrote, which may wrap a user's value in a few levels of its own.
pub(super) fn trusted(text: &str) -> Result<Json> {
    wrapped(serde_json::from_str(text).map_err(syntax)?)
}

pub(super) fn wrapped(raw: &RawValue) -> Result<Json> {
    value(raw, limits::NESTING + 16)
}

/// The error names the key that does not fit.
pub(super) fn typed<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(|cause| {
        let error = Error::invalid(format!("{}.", reason(cause.inner()).trim_end_matches('.')));
        if cause.path().iter().len() == 0 { error } else { error.at(cause.path()) }
    })
}

pub(super) fn object<T>(text: &str, read: impl Fn(&RawValue) -> Result<T>) -> Result<IndexMap<String, T>> {
    let Entries(entries) = serde_json::from_str(text).map_err(syntax)?;
    let mut object = IndexMap::with_capacity(entries.len());
    for (key, raw) in entries {
        match object.entry(key) {
            Entry::Vacant(place) => _ = place.insert(read(raw)?),
            Entry::Occupied(taken) => {
                let key = words::excerpt(taken.key());
                return Err(Error::invalid(format!("The JSON has a duplicate key, '{key}'. Keep one of the two.")));
            }
        }
    }
    Ok(object)
}

/// A value takes a hundred times the memory of its shortest text, so they are counted before any is built.
pub(crate) fn check_values(text: &str) -> Result<()> {
    if text.len() <= limits::JSON_VALUES {
        return Ok(());
    }
    limits::check_count("values in one piece of JSON", count_values(text), limits::JSON_VALUES)
}

/// About how many values the text holds, without parsing it.
pub(crate) fn count_values(text: &str) -> usize {
    let (mut values, mut in_string, mut is_escaped) = (0, false, false);
    for byte in text.bytes() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => values += 1,
            _ => {}
        }
    }
    values
}

fn value(raw: &RawValue, levels_left: usize) -> Result<Json> {
    let text = raw.get();
    Ok(match text.as_bytes().first() {
        Some(b'{' | b'[') if levels_left == 0 => return Err(limits::too_deep("The JSON")),
        Some(b'{') => Json::Object(object(text, |raw| value(raw, levels_left - 1))?),
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(text).map_err(syntax)?;
            // Collecting would leave room for four values in a list of one.
            let mut array = Vec::with_capacity(items.len());
            for raw in items {
                array.push(value(raw, levels_left - 1)?);
            }
            Json::Array(array)
        }
        Some(b'"') => Json::String(serde_json::from_str(text).map_err(syntax)?),
        Some(b't') => Json::Bool(true),
        Some(b'f') => Json::Bool(false),
        Some(b'n') => Json::Null,
        _ => Json::Number(Number(text.to_owned())),
    })
}

fn syntax(cause: serde_json::Error) -> Error {
    let line = if cause.line() > 1 { format!("line {}, ", cause.line()) } else { String::new() };
    Error::invalid(format!("This is not valid JSON: {} at {line}column {}.", reason(&cause), cause.column()))
}

/// The error's text without its position.
fn reason(cause: &serde_json::Error) -> String {
    let text = cause.to_string();
    text.rsplit_once(" at line ").map_or(text.as_str(), |(reason, _)| reason).to_owned()
}

/// An object's entries, repeated keys included.
struct Entries<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
