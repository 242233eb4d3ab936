//! A call's arguments, wherever they came: the path, the query, the body or a tool call. Their schema reads them.

use std::time::Duration;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::domain::error::{Error, Result};
use crate::domain::guardrail::risk::Mandate;
use crate::domain::json::{Argument, Arguments, Json};
use crate::domain::limits;
use crate::domain::text::words;
use crate::domain::time::Span;

const WAIT: &str = "wait";

/// The keys that a call takes.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// Each key's JSON Schema.
    pub properties: Map<String, Value>,
    pub required: Vec<String>,
    /// Another name for a key, and that key.
    pub aliases: Vec<(&'static str, &'static str)>,
}

/// What any call may carry beside its own arguments.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras {
    pub mandate: Mandate,
    pub wait: Option<Duration>,
}

impl Shape {
    pub fn of<A: JsonSchema>() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<A>();
        let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
        Self {
            properties: schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default(),
            required: required.filter_map(Value::as_str).map(String::from).collect(),
            aliases: Vec::new(),
        }
    }

    /// With the extras that mean something to the call, for those who read about it.
    pub fn with_extras(&self, is_covered: bool, can_wait: bool) -> Self {
        let mut shape = self.clone();
        shape.properties.extend(is_covered.then(|| Self::of::<Mandate>().properties).into_iter().flatten());
        let wait =
            json!({"type": "number", "description": "Wait this many seconds, 60 at most, for it to reach its end."});
        shape.properties.extend(can_wait.then_some((WAIT.into(), wait)));
        shape
    }

    pub fn schema(&self) -> Map<String, Value> {
        let required = ("required".into(), self.required.clone().into());
        Map::from_iter([
            ("type".into(), "object".into()),
            ("properties".into(), self.properties.clone().into()),
            required,
        ])
    }

    /// `texts` come from a path or a query, and are read as whatever type their key has.
    pub fn read(&self, texts: Vec<(String, String)>, body: Arguments) -> Result<(Arguments, Extras)> {
        let (mut own, mut extras) = (Arguments::default(), Arguments::default());
        let texts = texts.into_iter().map(|(key, text)| (key, Argument::Value(text.into()), true));
        for (key, value, is_text) in texts.chain(body.0.into_iter().map(|(key, value)| (key, value, false))) {
            let key = self.aliases.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, key)| (*key).into());
            let key = if key == "issueId" && !self.properties.contains_key(&key) { "taskId".into() } else { key };
            let (Arguments(into), value) = match (self.properties.get(&key), value) {
                (Some(schema), Argument::Value(Json::String(text))) => {
                    (&mut own, Argument::Value(typed(schema, text, is_text).map_err(|error| error.at(&key))?))
                }
                (Some(_), value) => (&mut own, value),
                (None, value) if ["taskId", "confirmationId", WAIT].contains(&key.as_str()) => {
                    (&mut extras, value.json()?.text().parse().map_or(value, Argument::Value))
                }
                (None, _) => return Err(self.unknown(&key)),
            };
            if into.get(&key).is_some_and(|earlier| earlier.json() != value.json()) {
                return Err(Error::invalid(format!("'{key}' is given twice, with two values. Keep one.")));
            }
            into.insert(key, value);
        }
        if let Some(key) = self.required.iter().find(|key| !own.0.contains_key(*key)) {
            return Err(Error::invalid(format!("This call needs the argument '{key}'. It takes: {}.", self.takes())));
        }
        let wait = extras.0.swap_remove(WAIT).map(|wait| wait.json()).transpose()?;
        let wait = wait.filter(|wait| !wait.is_null()).map(|wait| match wait.as_f64() {
            Some(seconds) => Ok(Duration::from_secs_f64(seconds.clamp(0.0, limits::LONG_POLL.as_secs_f64()))),
            None => wait.text().parse().map(|Span(wait)| wait.min(limits::LONG_POLL)).map_err(|error| error.at(WAIT)),
        });
        let extras = Extras { wait: wait.transpose()?, mandate: extras.to()? };
        Ok((own, extras))
    }

    fn takes(&self) -> String {
        let known: Vec<&str> = self.properties.keys().map(String::as_str).collect();
        if known.is_empty() { "none".into() } else { known.join(", ") }
    }

    fn unknown(&self, key: &str) -> Error {
        let (takes, nearest) = (self.takes(), words::nearest(key, self.properties.keys().map(String::as_str)));
        Error::invalid(format!("This call has no argument '{}'.{nearest} It takes: {takes}.", words::excerpt(key)))
    }
}

fn types(schema: &Value) -> Vec<&str> {
    let own = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    let branches = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    own.iter().filter_map(Value::as_str).filter(|name| *name != "null").chain(branches.flat_map(types)).collect()
}

/// A string in a body is converted only where no string could be meant, as `"12"` for an id.
fn typed(schema: &Value, text: String, is_text: bool) -> Result<Json> {
    let types = types(schema);
    match text.as_str() {
        _ if types.contains(&"string") || (types.is_empty() && !is_text) => Ok(text.into()),
        "" if types.contains(&"boolean") => Ok(is_text.into()),
        list if types.contains(&"array") && !list.starts_with('[') => {
            list.split(',').map(|item| typed(&schema["items"], item.trim().into(), is_text)).collect()
        }
        _ if types.is_empty() => text.parse(),
        _ => Ok(text.parse().unwrap_or(text.into())),
    }
}
