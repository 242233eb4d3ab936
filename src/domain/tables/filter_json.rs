//! A filter on a JSON value, such as a method's input. Filters on rows are SQL, in `store/filter.rs`.

use std::cmp::Ordering;

use super::filter::{Filter, Op};
use crate::domain::json::Json;
use crate::domain::text::words::fold;

impl Filter {
    /// `None` if it cannot be told, as when a field is missing or of another type. A field is a key, or keys joined by dots.
    pub(crate) fn holds_of(&self, value: &Json) -> Option<bool> {
        let each = |filters: &[Self]| filters.iter().map(|filter| filter.holds_of(value)).collect::<Vec<_>>();
        match self {
            Self::Test { field, op, value: wanted } => {
                let found =
                    value.get(field).or_else(|| field.split('.').try_fold(value, |within, key| within.get(key)));
                test(found.unwrap_or(&Json::Null), *op, wanted)
            }
            Self::And(all) => settled_by(false, &each(all)),
            Self::Or(any) => settled_by(true, &each(any)),
            Self::Not(inner) => inner.holds_of(value).map(|holds| !holds),
        }
    }
}

/// One answer that is `decisive` settles it. Otherwise all have to be known.
fn settled_by(decisive: bool, answers: &[Option<bool>]) -> Option<bool> {
    if answers.contains(&Some(decisive)) { Some(decisive) } else { (!answers.contains(&None)).then_some(!decisive) }
}

fn test(found: &Json, op: Op, wanted: &Json) -> Option<bool> {
    match op {
        Op::IsNull => Some(found.is_null()),
        Op::IsNotNull => Some(!found.is_null()),
        Op::Eq => equals(found, wanted),
        Op::Neq => equals(found, wanted).map(|is_equal| !is_equal),
        Op::In => settled_by(true, &wanted.as_array()?.iter().map(|one| equals(found, one)).collect::<Vec<_>>()),
        Op::Gt => order(found, wanted).map(Ordering::is_gt),
        Op::Gte => order(found, wanted).map(Ordering::is_ge),
        Op::Lt => order(found, wanted).map(Ordering::is_lt),
        Op::Lte => order(found, wanted).map(Ordering::is_le),
        Op::Contains => Some(fold(found.as_str()?).contains(&fold(wanted.as_str()?))),
        Op::StartsWith => Some(fold(found.as_str()?).starts_with(&fold(wanted.as_str()?))),
    }
}

fn equals(found: &Json, wanted: &Json) -> Option<bool> {
    (std::mem::discriminant(found) == std::mem::discriminant(wanted)).then(|| found.same(wanted))
}

fn order(found: &Json, wanted: &Json) -> Option<Ordering> {
    match (found, wanted) {
        // Two numbers can differ by less than a float can tell.
        (Json::Number(a), Json::Number(b)) => {
            a.as_f64().partial_cmp(&b.as_f64()).filter(|order| order.is_ne() || found.same(wanted))
        }
        // As texts, "100" comes before "20".
        (Json::String(a), Json::String(b)) if b.trim().parse::<f64>().is_err() => Some(a.cmp(b)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_tested_is_neither_true_nor_false() {
        let small = Filter::test("order.amount", Op::Lte, 50);
        let not_large = Filter::Not(Box::new(Filter::test("order.amount", Op::Gt, 50)));
        for (amount, holds) in [
            ("49.90", Some(true)),
            ("5e1", Some(true)),
            ("51", Some(false)),
            ("50.000000000000000001", None),
            ("\"9\"", None),
            ("null", None),
            ("[1]", None),
        ] {
            let input: Json = format!(r#"{{"order":{{"amount":{amount}}}}}"#).parse().unwrap();
            assert_eq!(small.holds_of(&input), holds, "{amount}");
            assert_eq!(not_large.holds_of(&input), holds, "{amount}");
        }
        assert_eq!(not_large.holds_of(&"text".into()), None);
    }
}
