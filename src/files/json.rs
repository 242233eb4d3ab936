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
    let (mut count, mut wrapped) = (0, None);
    records(input, options, format, &mut |record| {
        count += 1;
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
        let taken = record.and_then(|record| match record.parse()? {
            Json::Object(record) => each(record),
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
        None => Error::invalid(format!("this is not valid JSON: {cause}.")),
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
