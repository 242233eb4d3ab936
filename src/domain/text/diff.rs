//! The word-level difference between two texts.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

/// A run of unchanged text, then what was removed and added after it.
#[derive(Default)]
pub struct Hunk {
    pub same: String,
    pub removed: String,
    pub added: String,
}

pub fn hunks(old: &str, new: &str) -> Vec<Hunk> {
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
