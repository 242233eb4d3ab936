//! Reading the answers that a model has already left in a field.

use crate::domain::answer::question::UNSURE;
use crate::domain::tables::spelling::bare;
use crate::domain::tables::table::{AiColumn, Field};
use crate::domain::tables::tags;
use crate::domain::text::words::fold;

/// The label that `value` stands for, in any case and with any outer spaces. Anything else is no answer.
pub fn label_in(value: &str, field: &Field, column: &AiColumn) -> Option<String> {
    if column.question.is_tags() && !column.renamed.is_empty() {
        let names = tags::split(value).into_iter().map(|name| column.renamed.get(&name).cloned().unwrap_or(name));
        return field.store_label(&tags::label(names)).ok().flatten().map(Into::into);
    }
    let exact = column.renamed.get(value.trim());
    let renamed = exact.or_else(|| column.renamed.iter().find(|(old, _)| fold(old) == fold(value)).map(|(_, new)| new));
    let value = renamed.map_or(value, String::as_str);
    let unsure = column.question.is_unsure(&fold(value)).then(|| UNSURE.to_owned());
    field.store_label(value).ok().flatten().map(Into::into).or(unsure)
}

/// A share from 0 to 1. It may be written as a percentage, and a number over 1 is taken for one.
pub fn confidence_in(value: &str) -> Option<f64> {
    let (text, is_percent) = value.trim().strip_suffix('%').map_or((value, false), |text| (text, true));
    let number: f64 = text.trim().replace(',', ".").parse().ok()?;
    let share = if is_percent || number > 1.0 { number / 100.0 } else { number };
    (0.0..=1.0).contains(&share).then_some(share)
}

/// The options among some values, which come the commonest first. Of those that differ only in case or outer spaces,
/// the commonest spelling stays.
pub fn options_among<'a>(values: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut by_folded = std::collections::BTreeMap::new();
    for value in values {
        let name = if value.trim_start().starts_with('[') { bare(value) } else { value.trim().to_owned() };
        by_folded.entry(fold(&name)).or_insert(name);
    }
    by_folded.retain(|folded, _| !folded.is_empty() && folded != UNSURE);
    by_folded.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_confidence_is_a_share_or_a_percentage() {
        for text in ["0.85", " 0,85 ", "85%", "85 %", "85", "8.5e-1"] {
            assert_eq!(confidence_in(text), Some(0.85), "{text}");
        }
        for text in ["-0.2", "101", "high", "NaN", ""] {
            assert_eq!(confidence_in(text), None, "{text}");
        }
    }

    #[test]
    fn options_that_differ_in_case_or_spaces_are_one() {
        assert_eq!(options_among(["Cards", "fees ", "cards", " ", "Unsure", "FEES"]), ["Cards", "fees"]);
    }
}
