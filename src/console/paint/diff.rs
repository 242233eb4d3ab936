//! The word-level difference between two texts, as `[-gone-]{+new+}`, which reads without colour too.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::{Text, Tone};

/// A run of unchanged text, then what was removed and added after it.
#[derive(Default)]
struct Hunk {
    same: String,
    removed: String,
    added: String,
}

fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    // Past the timeout the diff is coarser, and still right.
    let diff = TextDiff::configure().timeout(Duration::from_millis(30)).diff_unicode_words(old, new);
    let (mut done, mut hunk) = (Vec::<Hunk>::new(), Hunk::default());
    for change in diff.iter_all_changes() {
        let is_changed = !hunk.removed.is_empty() || !hunk.added.is_empty();
        if change.tag() == ChangeTag::Equal && is_changed {
            done.push(std::mem::take(&mut hunk));
        } else if change.tag() != ChangeTag::Equal
            && hunk.same == " "
            && !is_changed
            && let Some(last) = done.pop()
        {
            // Changed words with only a space between them read better as one change.
            hunk = Hunk { same: last.same, removed: last.removed + " ", added: last.added + " " };
        }
        match change.tag() {
            ChangeTag::Equal => &mut hunk.same,
            ChangeTag::Delete => &mut hunk.removed,
            ChangeTag::Insert => &mut hunk.added,
        }
        .push_str(change.value());
    }
    done.push(hunk);
    done
}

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
