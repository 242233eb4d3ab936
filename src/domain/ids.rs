use schemars::JsonSchema;
use serde::de::{self, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::{error::Error, json::Json};

/// Reads an id, which programs send as `12` or as `"12"`.
struct NumberOrText;

impl Visitor<'_> for NumberOrText {
    type Value = i64;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an id, such as 12")
    }

    fn visit_i64<E: de::Error>(self, id: i64) -> Result<i64, E> {
        Ok(id)
    }

    fn visit_u64<E: de::Error>(self, id: u64) -> Result<i64, E> {
        id.try_into().map_err(|_| E::invalid_value(Unexpected::Unsigned(id), &self))
    }

    fn visit_str<E: de::Error>(self, id: &str) -> Result<i64, E> {
        id.trim().parse().map_err(|_| E::invalid_value(Unexpected::Str(id), &self))
    }
}

/// Reads an idempotency key. A number, such as a row's id, is the same key as its digits.
pub fn key<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Json::deserialize(deserializer)? {
        Json::Null => Ok(None),
        key @ (Json::String(_) | Json::Number(_)) => Ok(Some(key.text())),
        _ => Err(de::Error::custom("expected a string or a number")),
    }
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),+ $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        #[serde(transparent)]
        pub struct $name(pub i64);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                let id = text.trim().parse().map(Self);
                id.map_err(|_| Error::invalid(format!("'{text}' is not an id. Ids are whole numbers, such as 12.")))
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(NumberOrText).map(Self)
            }
        }

        impl From<$name> for Json {
            fn from(id: $name) -> Self {
                id.0.into()
            }
        }
    )+};
}

ids! {
    /// A proposal. Its queue item, if it has one, and its pair share this id.
    #[derive(JsonSchema)]
    ItemId,
    /// A table's identity, which a later table of the same name does not share.
    #[derive(JsonSchema)]
    TableId,
    /// A field's identity, which a later field of the same name does not share.
    FieldId,
    /// A row's `_id`.
    RowId,
    /// One request to a judge. Each of its answers has a row in the decision log.
    #[derive(JsonSchema)]
    DecisionId,
    /// One person's decision on one AI cell.
    #[derive(JsonSchema)]
    ReviewId,
    /// One attempt to prove a set of a column's answers.
    #[derive(JsonSchema)]
    ProofId,
    /// A guardrail card, and the `confirmationId` of the call that it holds.
    #[derive(JsonSchema)]
    CardId,
    /// A task that a person has set an agent.
    TaskId,
    /// An app's identity.
    AppId,
    /// A training run.
    #[derive(JsonSchema)]
    RunId,
    /// A back-test.
    #[derive(JsonSchema)]
    BacktestId,
    /// A piece of decided work that a second person is asked about.
    #[derive(JsonSchema)]
    OpinionId,
}

/// These are plain integers in the released schema. Deriving theirs would turn each into a reference, for its description.
macro_rules! plain_schema {
    ($($name:ident),+) => {$(
        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                i64::schema_name()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                i64::json_schema(generator)
            }
        }
    )+};
}

plain_schema!(FieldId, RowId, TaskId, AppId);
