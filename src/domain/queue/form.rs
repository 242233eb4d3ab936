//! Which fields a form has, and how each is typed. A value's own type decides, and the schema fills the gaps.

use super::schema::Schema;
use crate::domain::json::{Json, Number, Path, Step};
use crate::domain::tables::value;

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Text,
    Number,
    Toggle,
    Choice(Vec<Json>),
    /// Nothing says what it is: JSON if it reads as JSON, and else text.
    Free,
}

/// Every leaf of `value`, and every field that the schema knows and `value` lacks.
pub fn paths(value: &Json, path: Path, schema: Option<&Schema>, out: &mut Vec<Path>) {
    let declared = schema.map(|schema| schema.properties(&path)).unwrap_or_default();
    match value {
        Json::Object(entries) if !entries.is_empty() || !declared.is_empty() => {
            entries.iter().for_each(|(key, value)| paths(value, path.key(key), schema, out));
            out.extend(declared.into_iter().filter(|key| !entries.contains_key(*key)).map(|key| path.key(key)));
        }
        Json::Array(items) if !items.is_empty() => {
            items.iter().enumerate().for_each(|(i, item)| paths(item, path.index(i), schema, out));
        }
        _ => out.push(path),
    }
}

impl Input {
    pub fn of(path: &Path, value: Option<&Json>, schema: Option<&Schema>) -> Self {
        let options = schema.and_then(|schema| schema.keyword(path, "enum")?.as_array());
        match (options, value, schema.and_then(|schema| schema.type_at(path))) {
            (Some(options), ..) => Input::Choice(options.to_vec()),
            (_, Some(Json::String(_)), _) | (_, None | Some(Json::Null), Some("string")) => Input::Text,
            (_, Some(Json::Number(_)), _) | (_, None | Some(Json::Null), Some("number" | "integer")) => Input::Number,
            (_, Some(Json::Bool(_)), _) | (_, None | Some(Json::Null), Some("boolean")) => Input::Toggle,
            _ => Input::Free,
        }
    }

    /// The value that a typed text stands for, or what is wrong with it.
    pub fn parse(&self, text: &str) -> Result<Json, String> {
        match self {
            Self::Number => Number::parse(text)
                .or_else(|| Number::parse(&value::number(text.trim())?))
                .map(Json::Number)
                .ok_or_else(|| "This takes a number, such as 1234.50.".into()),
            Self::Free if text.trim_start().starts_with(['[', '{', '"']) => {
                text.parse::<Json>().map_err(|error| error.message)
            }
            Self::Free => Ok(text.parse().unwrap_or_else(|_| text.into())),
            _ => Ok(text.into()),
        }
    }
}

/// `locked` are top-level keys.
pub fn is_locked(path: &Path, locked: &[String]) -> bool {
    matches!(path.0.first(), Some(Step::Key(key)) if locked.contains(key))
}

/// Whether a field that is left empty is `null`.
pub fn is_nullable(path: &Path, schema: Option<&Schema>) -> bool {
    schema
        .and_then(|schema| schema.keyword(path, "type")?.as_array())
        .is_some_and(|types| types.contains(&"null".into()))
}

pub fn typed_form(value: Option<&Json>) -> String {
    value.filter(|value| !value.is_null()).map(Json::text).unwrap_or_default()
}

/// A new entry for the list at `list`: shaped like its neighbour, or else as the schema says.
pub fn blank(like: Option<&Json>, path: &Path, schema: Option<&Schema>) -> Json {
    if let Some(first) = schema.and_then(|schema| schema.keyword(path, "enum")?.as_array()?.first()) {
        return first.clone();
    }
    match (like, schema.and_then(|schema| schema.type_at(path))) {
        (Some(Json::Object(entries)), _) => Json::Object(
            entries.iter().map(|(key, value)| (key.clone(), blank(Some(value), &path.key(key), schema))).collect(),
        ),
        (None, Some("object")) => Json::object([]),
        (Some(Json::Array(_)), _) | (None, Some("array")) => Json::Array(Vec::new()),
        (Some(Json::Number(_)), _) | (None, Some("number" | "integer")) => 0.into(),
        (Some(Json::Bool(_)), _) | (None, Some("boolean")) => false.into(),
        _ => "".into(),
    }
}
