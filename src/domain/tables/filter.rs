//! Conditions on rows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::text::words;

names! {
    /// How a filter compares a field with a value.
    #[non_exhaustive]
    pub enum Op {
        Eq = "eq",
        Neq = "neq",
        Gt = "gt",
        Gte = "gte",
        Lt = "lt",
        Lte = "lte",
        In = "in",
        Contains = "contains",
        StartsWith = "starts_with",
        IsNull = "is_null",
        IsNotNull = "is_not_null",
    }
}

/// In JSON: `{ field, op, value }`, `{ and: […] }`, `{ or: […] }` or `{ not: … }`. An op is one of `eq`, `neq`,
/// `gt`, `gte`, `lt`, `lte`, `in`, `contains`, `starts_with`, `is_null` and `is_not_null`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "Json", try_from = "Json")]
#[schemars(extend("type" = "object"))]
#[non_exhaustive]
pub enum Filter {
    /// Compares one field with a value.
    Test {
        /// The field's name.
        field: String,
        /// How it is compared.
        op: Op,
        /// What it is compared with.
        value: Json,
    },
    /// Matches if all of these do.
    And(Vec<Filter>),
    /// Matches if any of these does.
    Or(Vec<Filter>),
    /// Matches if this does not.
    Not(Box<Filter>),
}

const SHAPES: &str = r#"Write {"field":"team","op":"eq","value":"cards"}, {"and":[…]}, {"or":[…]} or {"not":…}."#;

impl Filter {
    /// A filter that compares `field` with `value`.
    pub fn test(field: &str, op: Op, value: impl Into<Json>) -> Self {
        Self::Test { field: field.to_owned(), op, value: value.into() }
    }

    /// As a person reads it: `team is "cards" and (amount > 20 or note is empty)`. Values are written as JSON, and so
    /// are unusual names, so that no text in them can pass for part of the condition.
    pub(crate) fn words(&self) -> String {
        let operand = |filter: &Self| match filter {
            Self::And(_) | Self::Or(_) => format!("({})", filter.words()),
            Self::Test { .. } | Self::Not(_) => filter.words(),
        };
        match self {
            Self::Test { field, op, value } => test_words(field, *op, value),
            Self::And(all) => all.iter().map(operand).collect::<Vec<_>>().join(" and "),
            Self::Or(any) => any.iter().map(operand).collect::<Vec<_>>().join(" or "),
            Self::Not(inner) => format!("not ({})", inner.words()),
        }
    }

    fn read(json: &Json) -> Result<Self> {
        let wrong = || Error::invalid(format!("{} is not a filter. {SHAPES}", words::excerpt(&json.to_string())));
        // An empty `and` would match every row, which is never what an update or a delete meant.
        let list = |items: &Json| -> Result<Vec<Self>> {
            match items.as_array().ok_or_else(wrong)? {
                [] => Err(Error::invalid("An `and` or an `or` is empty. Give it at least one filter.")),
                items => items.iter().map(Self::read).collect(),
            }
        };
        let entries = json.as_object().ok_or_else(wrong)?;
        match entries.first().map(|(key, value)| (key.as_str(), value, entries.len())) {
            Some(("and", items, 1)) => return list(items).map(Self::And),
            Some(("or", items, 1)) => return list(items).map(Self::Or),
            Some(("not", inner, 1)) => return Ok(Self::Not(Box::new(Self::read(inner)?))),
            _ if entries.keys().any(|key| !["field", "op", "value"].contains(&key.as_str())) => return Err(wrong()),
            _ => {}
        }
        let text = |key: &str| json.get(key).and_then(Json::as_str).ok_or_else(wrong);
        let op: Op = text("op")?.parse().map_err(|error: Error| error.at("op"))?;
        match (op, json.get("value")) {
            (Op::IsNull | Op::IsNotNull, Some(Json::Bool(false))) => {
                Err(Error::invalid(format!("The op {op} takes no value. Use is_null or is_not_null alone.")))
            }
            (Op::IsNull | Op::IsNotNull, _) => Ok(Self::test(text("field")?, op, Json::Null)),
            (_, Some(value)) => Ok(Self::test(text("field")?, op, value.clone())),
            (_, None) => Err(Error::invalid(format!("A filter with the op {op} needs a `value`."))),
        }
    }
}

fn test_words(field: &str, op: Op, value: &Json) -> String {
    let is_plain = !field.is_empty() && field.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let field = if is_plain { field.to_owned() } else { Json::from(field).to_string() };
    let relation = match op {
        Op::IsNull => return format!("{field} is empty"),
        Op::IsNotNull => return format!("{field} is not empty"),
        Op::Eq => "is",
        Op::Neq => "is not",
        Op::Gt => ">",
        Op::Gte => ">=",
        Op::Lt => "<",
        Op::Lte => "<=",
        Op::In => "is one of",
        Op::Contains => "contains",
        Op::StartsWith => "starts with",
    };
    format!("{field} {relation} {value}")
}

impl TryFrom<Json> for Filter {
    type Error = Error;

    fn try_from(json: Json) -> Result<Self> {
        limits::check_depth("The filter", &json)?;
        Self::read(&json)
    }
}

impl From<Filter> for Json {
    fn from(filter: Filter) -> Self {
        match filter {
            Filter::Test { field, op, value } => {
                Json::object([("field", field.into()), ("op", op.as_str().into()), ("value", value)])
            }
            Filter::And(all) => Json::object([("and", all.into_iter().collect())]),
            Filter::Or(any) => Json::object([("or", any.into_iter().collect())]),
            Filter::Not(inner) => Json::object([("not", (*inner).into())]),
        }
    }
}

/// An order of rows by one field. Empty cells come first, and ties go by `_id`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sort {
    /// The field to order by.
    pub field: String,
    /// The largest come first.
    #[serde(default)]
    pub descending: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nested_filter_reads_with_its_brackets() {
        let either = Filter::Or(vec![Filter::test("amount", Op::Gt, 20), Filter::test("note", Op::IsNull, Json::Null)]);
        let filter = Filter::And(vec![Filter::Not(Box::new(Filter::test("team", Op::Eq, "cards"))), either]);
        assert_eq!(filter.words(), r#"not (team is "cards") and (amount > 20 or note is empty)"#);
    }

    #[test]
    fn a_name_or_a_value_cannot_pass_for_another_condition() {
        let filter = Filter::test("a is 1 and b", Op::Neq, r#"x" and c is "y"#);
        assert_eq!(filter.words(), r#""a is 1 and b" is not "x\" and c is \"y""#);
    }
}
