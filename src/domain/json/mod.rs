//! Users' JSON, kept exactly: numbers stay as written, keys keep their order, and a repeated key is refused.

mod arguments;
pub(crate) mod layout;
mod number;
mod parse;
mod path;
#[cfg(test)]
mod tests;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize, de::DeserializeOwned, ser::Error as _};
use serde_json::value::RawValue;

pub(crate) use arguments::{Argument, Arguments};
pub use number::Number;
pub(crate) use parse::{check_values, count_values};
pub(crate) use path::{Path, Step};

use super::error::{Error, Result};

/// A JSON object, with its keys in their order.
pub type Object = IndexMap<String, Json>;

/// A JSON value. `==` tells `1` from `1.0`; [`Json::same`] does not.
#[derive(Debug, Default, PartialEq, Eq)]
pub enum Json {
    /// `null`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number, with all the digits that it was written with.
    Number(Number),
    /// A string.
    String(String),
    /// An array.
    Array(Vec<Json>),
    /// An object.
    Object(Object),
}

impl Clone for Json {
    fn clone(&self) -> Self {
        match self {
            Self::Null => Self::Null,
            Self::Bool(value) => Self::Bool(*value),
            Self::Number(number) => Self::Number(number.clone()),
            Self::String(text) => Self::String(text.clone()),
            Self::Array(items) => Self::Array(items.clone()),
            // `IndexMap`'s own clone leaves room for more entries, which nearly doubles a small object.
            Self::Object(entries) => Self::Object(entries.iter().map(|(key, it)| (key.clone(), it.clone())).collect()),
        }
    }
}

impl Json {
    /// An object with these entries, in this order.
    pub fn object<'a>(entries: impl IntoIterator<Item = (&'a str, Json)>) -> Self {
        Self::Object(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    /// Any serializable value, as JSON.
    pub fn of(value: &impl Serialize) -> Result<Self> {
        let text = serde_json::to_string(value).map_err(|cause| Error::internal(cause.to_string()))?;
        parse::trusted(&text)
    }

    /// Reads a request, which wraps users' values in a few levels of its own. Their depth is checked where they are used.
    pub(crate) fn parse_request(text: &str) -> Result<Self> {
        parse::check_values(text).and_then(|()| parse::trusted(text))
    }

    /// For an optional key whose `null` must not pass for leaving it out.
    pub(crate) fn present<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<Self>, D::Error> {
        Self::deserialize(value).map(Some)
    }

    /// Reads a typed value. The error names the key that does not fit.
    pub fn to<T: DeserializeOwned>(&self) -> Result<T> {
        parse::typed(&self.to_string())
    }

    /// The value under `key`. `None` if there is none, or this is not an object.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.as_object()?.get(key)
    }

    /// Whether it is `null`.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Its text, if it is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The nearest `f64`, if it is a number.
    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number.as_f64()) } else { None }
    }

    /// Its items, if it is an array.
    pub fn as_array(&self) -> Option<&[Json]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    /// Its entries, if it is an object.
    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(entries) = self { Some(entries) } else { None }
    }

    /// Deep equality, key order aside, with `1` equal to `1.0`.
    pub fn same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.canonical() == b.canonical(),
            (Self::Array(a), Self::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.same(b)),
            (Self::Object(a), Self::Object(b)) => {
                a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| a.same(b)))
            }
            _ => self == other,
        }
    }

    /// A text that two values share exactly when they are the [`same`](Self::same).
    pub(crate) fn canonical(&self) -> String {
        fn quoted(value: &impl Serialize) -> String {
            serde_json::to_string(value).unwrap_or_default()
        }
        match self {
            Self::Number(number) => number.canonical(),
            Self::Array(items) => ["[", &items.iter().map(Self::canonical).collect::<Vec<_>>().join(","), "]"].concat(),
            Self::Object(entries) => {
                let mut entries: Vec<_> = entries.iter().collect();
                entries.sort_by_key(|(key, _)| *key);
                let entry = |(key, value): (&String, &Json)| quoted(key) + ":" + &value.canonical();
                ["{", &entries.into_iter().map(entry).collect::<Vec<_>>().join(","), "}"].concat()
            }
            other => quoted(other),
        }
    }

    /// For people: a string without its quotes, anything else as JSON.
    pub fn text(&self) -> String {
        self.as_str().map_or_else(|| self.to_string(), str::to_owned)
    }

    /// The length of its JSON text.
    pub(crate) fn bytes(&self) -> usize {
        serde_json::to_vec(self).map_or(0, |text| text.len())
    }

    /// As indented JSON text.
    pub fn pretty(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default()
    }

    pub(crate) fn strings(&self) -> Vec<String> {
        self.leaves().into_iter().filter_map(|(_, leaf)| leaf.as_str().map(str::to_owned)).collect()
    }

    pub(crate) fn depth(&self) -> usize {
        match self {
            Self::Array(items) => 1 + items.iter().map(Self::depth).max().unwrap_or(0),
            Self::Object(entries) => 1 + entries.values().map(Self::depth).max().unwrap_or(0),
            _ => 0,
        }
    }

    /// For libraries that take `serde_json`'s type. Large numbers are rounded, so never store the result.
    pub(crate) fn lossy(&self) -> serde_json::Value {
        match self {
            Self::Null => serde_json::Value::Null,
            Self::Bool(value) => (*value).into(),
            Self::Number(number) => {
                number.as_str().parse::<serde_json::Number>().map_or_else(|_| number.as_f64().into(), Into::into)
            }
            Self::String(text) => text.as_str().into(),
            Self::Array(items) => items.iter().map(Self::lossy).collect(),
            Self::Object(entries) => entries.iter().map(|(key, value)| (key.clone(), value.lossy())).collect(),
        }
    }
}

impl std::str::FromStr for Json {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse::limited(text)
    }
}

impl std::fmt::Display for Json {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| std::fmt::Error)?)
    }
}

impl Serialize for Json {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Number(number) => {
                serde_json::from_str::<&RawValue>(number.as_str()).map_err(S::Error::custom)?.serialize(serializer)
            }
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => items.serialize(serializer),
            Self::Object(entries) => entries.serialize(serializer),
        }
    }
}

/// This goes through `RawValue`, so a type that holds a `Json` cannot be flattened, untagged or internally tagged.
impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse::wrapped(&Box::<RawValue>::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl schemars::JsonSchema for Json {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Json".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::Schema::default()
    }
}

impl From<bool> for Json {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<String> for Json {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Json>> FromIterator<T> for Json {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

macro_rules! from_numbers {
    ($($number:ty),+) => {$(
        impl From<$number> for Json {
            fn from(value: $number) -> Self {
                Number::parse(&value.to_string()).map_or(Self::Null, Self::Number)
            }
        }
    )+};
}

from_numbers!(i32, i64, u64, usize, f64);
