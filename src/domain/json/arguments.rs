//! The keys of a request. Its lists and objects may be large, so they stay text until their type is known, and are read once.

use indexmap::IndexMap;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::{Json, parse};
use crate::domain::error::{Error, Result};

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Argument {
    Value(Json),
    Unparsed(Box<RawValue>),
}

impl Argument {
    pub fn json(&self) -> Result<Json> {
        match self {
            Self::Value(value) => Ok(value.clone()),
            Self::Unparsed(text) => parse::trusted(text.get()),
        }
    }
}

#[derive(Clone, Default)]
pub struct Arguments(pub IndexMap<String, Argument>);

impl Arguments {
    /// `null` has none.
    pub fn parse(text: &str) -> Result<Self> {
        parse::check_values(text)?;
        if !text.trim_start().starts_with('{') {
            let refusal = || Error::invalid("The body must be a JSON object, with the command's flags as its keys.");
            return parse::trusted(text)?.is_null().then(Self::default).ok_or_else(refusal);
        }
        let argument = |raw: &RawValue| match raw.get().starts_with(['[', '{']) {
            true => Ok(Argument::Unparsed(raw.to_owned())),
            false => parse::wrapped(raw).map(Argument::Value),
        };
        parse::object(text, argument).map(Self)
    }

    /// Like [`Json::to`].
    pub fn to<T: DeserializeOwned>(&self) -> Result<T> {
        let text = serde_json::to_string(&self.0).map_err(|cause| Error::internal(cause.to_string()))?;
        Self::typed(&text)
    }

    /// Reads a whole request from its text, with no other copy of its values.
    pub fn typed<T: DeserializeOwned>(text: &str) -> Result<T> {
        // What is wrong with the JSON itself, such as its depth, has an error of its own.
        parse::typed(text).or_else(|error| parse::trusted(text).and(Err(error)))
    }
}
