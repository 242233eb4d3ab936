//! A JSON list of objects, and JSON Lines. The file is read twice: for its fields, then for its values.

use std::io::{BufRead, BufReader};

use indexmap::IndexMap;
use serde::Deserializer;
use serde::de::{SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::input::unreadable;
use super::{Datum, Format, Input, ReadOptions, Sink};
use crate::domain::error::{Error, Result};
use crate::domain::json::{Json, Object};
use crate::domain::limits;
use crate::domain::tables::table::Kind;
use crate::domain::text::words;

pub fn read(input: &Input, options: &ReadOptions, format: Format, sink: &mut dyn Sink) -> Result<()> {
    // By folded name: the name as first written, and the kind of its values so far.
    let mut columns = IndexMap::<String, (String, Option<Kind>)>::new();
    let (mut count, mut wrapped, mut layout) = (0, None, None);
    records(input, options, format, &mut |record| {
        count += 1;
        layout = if count == 1 { other_layout(&record) } else { None };
        for (name, value) in record {
            if matches!(value.as_array(), Some([Json::Object(_), ..])) {
                wrapped = Some(name.clone());
            }
            let (_, kind) = columns.entry(words::fold(&name)).or_insert((name, None));
            *kind = match (*kind, kind_of(&value)) {
                (Some(a), Some(b)) if a != b => Some(Kind::Json),
                (a, b) => a.or(b),
            };
        }
        limits::check_count("fields in a table", columns.len(), limits::FIELDS)
    })?;
    let is_list = input.sample(options)?.trim_ascii_start().starts_with(b"[");
    match wrapped {
        _ if count == 0 => return Err(Error::invalid("it has no records.")),
        _ if let Some(layout) = layout.filter(|_| format == Format::Json && !is_list) => {
            return Err(Error::invalid(format!(
                "it holds {layout}, and loupe reads one object for each row. In pandas, write it with \
                 to_json(orient=\"records\"). To import it as one row, put it in [ ]."
            )));
        }
        Some(key) if count == 1 && format == Format::Json && !is_list => {
            return Err(Error::invalid(format!(
                "it is one object, and its rows may be the list under '{key}'. Import that list alone, or put the \
                 object in [ ] to import it as one row."
            )));
        }
        _ => {}
    }
    sink.columns(columns.values().map(|(name, kind)| (name.clone(), kind.unwrap_or_default())).collect())?;
    records(input, options, format, &mut |record| {
        let mut values = vec![None; columns.len()];
        for (name, value) in &record {
            let slot = columns.get_index_of(&words::fold(name)).and_then(|at| values.get_mut(at));
            if slot.and_then(|slot| slot.replace(value)).is_some() {
                return Err(Error::invalid(format!("two keys are both the field '{name}'. Rename one.")));
            }
        }
        sink.record(&mut values.into_iter().map(|value| Datum::Json(value.unwrap_or(&Json::Null))))
    })
}

/// What the object is, if it is a whole table.
fn other_layout(object: &Object) -> Option<&'static str> {
    let is_list = |key: &str| object.get(key).is_some_and(|value| value.as_array().is_some());
    let first = object.values().next()?;
    let is_like_first = |value: &Json| match (first, value) {
        (Json::Object(a), Json::Object(b)) => (a.len() > 1 || object.len() > 1) && a.keys().eq(b.keys()),
        (Json::Array(a), Json::Array(b)) => a.len() > 1 && a.len() == b.len() && a[0].as_object().is_none(),
        _ => false,
    };
    match first {
        _ if is_list("columns") && is_list("data") => Some("a list of names and a list of rows (orient=\"split\")"),
        _ if !object.values().all(is_like_first) => None,
        Json::Object(_) => {
            Some("an object for each column, or for each row under its id (orient=\"columns\" or \"index\")")
        }
        _ => Some("a list for each column"),
    }
}

/// Adds the usual causes to an error of syntax.
fn with_causes(error: Error) -> Error {
    let causes = ["expected value", "expected ident", "invalid number", "key must be a string", "trailing comma"];
    if !causes.iter().any(|cause| error.message.contains(cause)) {
        return error;
    }
    Error::invalid(format!(
        "{} JSON has no NaN, Infinity, None, single quotes, comments or trailing commas. In Python, write it with \
         json.dump(…, allow_nan=False), or with pandas' to_json(orient=\"records\").",
        error.message
    ))
}

fn kind_of(value: &Json) -> Option<Kind> {
    match value {
        Json::Null => None,
        Json::Bool(_) => Some(Kind::Boolean),
        Json::Number(_) => Some(Kind::Number),
        Json::String(_) => Some(Kind::Text),
        Json::Array(_) | Json::Object(_) => Some(Kind::Json),
    }
}

fn records(
    input: &Input,
    options: &ReadOptions,
    format: Format,
    each: &mut dyn FnMut(Object) -> Result<()>,
) -> Result<()> {
    let sample = input.sample(options)?;
    let is_list = sample.trim_ascii_start().starts_with(b"[");
    let text = input.text(options)?;
    let used = text.used.clone();
    let text = BufReader::new(super::tidy::Tidy::new(text, &sample, None));
    let mut take = |unit: &str, number: usize, record: Result<&str>| {
        used.set(0);
        let taken = record.and_then(|record| match record.parse().map_err(with_causes)? {
            Json::Object(record) => each(record),
            Json::Array(_) => Err(Error::invalid(
                "this is a list of values, which names no fields. Write an object for each row, as in {\"text\":\"…\"}.",
            )),
            _ => Err(Error::invalid("this is not an object. Each record is one, as in {\"text\":\"…\"}.")),
        });
        taken.map_err(|error| error.at(format_args!("{unit} {number}")))
    };
    if format == Format::Jsonl && !is_list {
        let mut lines =
            text.lines().zip(1..).filter(|(line, _)| !line.as_ref().is_ok_and(|line| line.trim().is_empty()));
        return lines.try_for_each(|(line, number)| take("line", number, line.as_deref().map_err(unreadable)));
    }
    let mut parser = serde_json::Deserializer::from_reader(text);
    if !is_list {
        let mut records = parser.into_iter::<Box<RawValue>>().zip(1..);
        return records.try_for_each(|(record, number)| take("record", number, Ok(record.map_err(syntax)?.get())));
    }
    let mut refused = None;
    let parsed = parser.deserialize_seq(Elements(|number, record: &RawValue| {
        refused = take("record", number, Ok(record.get())).err();
        refused.is_none()
    }));
    refused.map_or_else(|| parsed.and_then(|()| parser.end()).map_err(syntax), Err)
}

fn syntax(cause: serde_json::Error) -> Error {
    match cause.io_error_kind() {
        Some(kind) => unreadable(&kind.into()),
        None if cause.to_string().starts_with("invalid unicode") => super::input::not_utf8(),
        None => with_causes(Error::invalid(format!("this is not valid JSON: {cause}."))),
    }
}

/// Hands over a list's elements one at a time, until the callback returns false.
struct Elements<F>(F);

impl<'de, F: FnMut(usize, &RawValue) -> bool> Visitor<'de> for Elements<F> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list of objects")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        for number in 1.. {
            if !elements.next_element::<Box<RawValue>>()?.is_some_and(|element| self.0(number, &element)) {
                break;
            }
        }
        Ok(())
    }
}
