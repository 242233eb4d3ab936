//! The word-level difference between two texts, as `[-gone-]{+new+}`, which reads without colour too.

use super::{Text, Tone};
use crate::domain::text::diff::hunks;

pub fn replaced(removed: &str, added: &str) -> Text {
    let marked = |open: &str, text: &str, close: &str| {
        if text.is_empty() { String::new() } else { [open, text, close].concat() }
    };
    Tone::Removed.of(marked("[-", removed, "-]")).and(Tone::Added, marked("{+", added, "+}"))
}

/// With `brief`, long unchanged runs keep only a few words next to each change.
pub fn words(old: &str, new: &str, brief: bool) -> Text {
    const KEPT: usize = 5;
    let mut text = Text::default();
    for (i, hunk) in hunks(old, new).into_iter().enumerate() {
        let words: Vec<&str> = hunk.same.split_inclusive(char::is_whitespace).collect();
        let is_last = hunk.removed.is_empty() && hunk.added.is_empty();
        let (head, tail) = (if i == 0 { 0 } else { KEPT }, if is_last { 0 } else { KEPT });
        text = match brief && words.len() > head + tail + 2 {
            true => text
                .and(Tone::Plain, words[..head].concat())
                .and(Tone::Quiet, "… ")
                .and(Tone::Plain, words[words.len() - tail..].concat()),
            false => text.and(Tone::Plain, hunk.same.as_str()),
        }
        .then(replaced(&hunk.removed, &hunk.added));
    }
    text
}
