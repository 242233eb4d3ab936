//! Finds copies of some texts, as they are or escaped inside JSON, and puts a mark in their place.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;

use crate::domain::error::{Error, Result};
use crate::domain::json::Json;

pub const MARK: &str = "[erased]";

/// A shorter text, or one short lower-case word, is as likely a label as anyone's own, and is not looked for.
pub fn is_distinctive(text: &str) -> bool {
    let (text, length) = (text.trim(), text.trim().chars().count());
    text != MARK && length >= 4 && (length >= 10 || !text.chars().all(char::is_lowercase))
}

pub struct Eraser(AhoCorasick);

impl Eraser {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a String>) -> Result<Self> {
        let escaped = |text: &String| {
            let quoted = Json::from(text.as_str()).to_string();
            Some(quoted[1..quoted.len() - 1].to_owned())
        };
        // A trace holds JSON as text, and is itself stored as JSON.
        let forms = |text: &String| std::iter::successors(Some(text.trim().to_owned()), escaped).take(3);
        let patterns: BTreeSet<String> =
            texts.into_iter().filter(|text| is_distinctive(text)).flat_map(forms).collect();
        let too_many = |cause| {
            Error::too_large(format!("This is too much text to look for ({cause}). Forget fewer rows at once."))
        };
        AhoCorasick::new(patterns).map(Self).map_err(too_many)
    }

    pub fn is_empty(&self) -> bool {
        self.0.patterns_len() == 0
    }

    /// A copy is not part of a longer word, so that `Anna` leaves `Annapolis` alone.
    fn copies<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let joins = |a: Option<&u8>, b: Option<&u8>| [a, b].iter().all(|it| it.is_some_and(u8::is_ascii_alphanumeric));
        self.0.find_overlapping_iter(text).map(|found| found.range()).filter(move |Range { start, end }| {
            let (before, after) = (&text.as_bytes()[..*start], &text.as_bytes()[*end..]);
            let follows_escape = before.len() > 1 && before[before.len() - 2] == b'\\';
            (follows_escape || !joins(before.last(), text.as_bytes().get(*start)))
                && !joins(text.as_bytes().get(end - 1), after.first())
        })
    }

    pub fn finds(&self, text: &str) -> bool {
        self.copies(text).next().is_some()
    }

    pub fn text(&self, text: &str) -> String {
        let mut copies: Vec<Range<usize>> = self.copies(text).collect();
        copies.sort_by_key(|copy| copy.start);
        let (mut kept, mut from) = (String::new(), 0);
        for copy in copies {
            if copy.start >= from {
                kept += &text[from..copy.start];
                kept += MARK;
            }
            from = from.max(copy.end);
        }
        kept + &text[from..]
    }

    /// Its keys and its numbers stay.
    pub fn json(&self, value: &Json) -> Json {
        match value {
            Json::String(text) => self.text(text).into(),
            Json::Array(items) => items.iter().map(|item| self.json(item)).collect(),
            Json::Object(entries) => {
                Json::Object(entries.iter().map(|(key, it)| (key.clone(), self.json(it))).collect())
            }
            other => other.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn eraser(texts: &[&str]) -> Eraser {
        Eraser::of(&texts.iter().map(|text| text.to_string()).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn a_copy_inside_a_longer_word_is_left() {
        assert_eq!(eraser(&["Anna", "Anna Berg"]).text("Anna Berg, of Annapolis"), "[erased], of Annapolis");
    }

    #[test]
    fn a_label_is_not_looked_for() {
        assert!(eraser(&["billing", "new", " A1 "]).is_empty());
    }

    #[test]
    fn a_copy_is_found_inside_json_that_is_itself_text() {
        let inner = Json::object([("text", "Dear team,\nsay \"hi\" to Bo".into())]).to_string();
        assert_eq!(eraser(&["say \"hi\" to Bo"]).json(&inner.into()).text(), r#"{"text":"Dear team,\n[erased]"}"#);
    }
}
