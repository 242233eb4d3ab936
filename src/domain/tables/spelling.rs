//! Labels as other tools save them.

use std::borrow::Cow;

use super::table::{Field, Kind};
use super::tags;
use super::value::number;
use crate::domain::error::Result;
use crate::domain::text::words::fold;

/// What Python, R, SQL and spreadsheets write for a missing value.
const MISSING: [&str; 8] = ["nan", "none", "null", "na", "n/a", "#n/a", "<na>", "\\n"];

/// A label without what a tool has put round it: a list of one, fastText's prefix, or the `.0` that pandas gives whole
/// numbers once a column has a gap. An empty list gives an empty text.
pub fn bare(text: &str) -> String {
    let only = tags::listed(text).filter(|names| names.len() <= 1).map(|names| names.concat());
    let text = only.as_deref().unwrap_or(text).trim();
    let text = text.strip_prefix("__label__").unwrap_or(text);
    text.strip_suffix(".0").filter(|digits| number(digits).is_some()).unwrap_or(text).to_owned()
}

/// `Lost card`, `lost_card` and `lost-card` are one label.
fn spaced(label: &str) -> String {
    fold(label).replace(['_', '-'], " ")
}

impl Field {
    /// As [`store_text`](Self::store_text), for a field of labels. A text that fits as it stands is never respelled.
    pub(crate) fn store_label<'a>(&'a self, text: &'a str) -> Result<Option<Cow<'a, str>>> {
        self.store_text(text).or_else(|misfit| {
            let bare = bare(text);
            let respelled = match self.kind {
                Kind::Tags => self.respelled_tags(text),
                Kind::Boolean if ["t", "f"].contains(&fold(&bare).as_str()) => Some((fold(&bare) == "t").to_string()),
                _ => self.respelled(&bare),
            };
            match respelled {
                None if bare.is_empty() || MISSING.contains(&fold(&bare).as_str()) => self.store_text(""),
                respelled => respelled.map(|label| Some(label.into())).ok_or(misfit),
            }
        })
    }

    fn respelled(&self, bare: &str) -> Option<String> {
        if self.kind == Kind::Boolean {
            return Some(self.store_text(bare).ok()??.into_owned());
        }
        let mut alike = self.options.iter().filter(|option| spaced(option) == spaced(bare));
        self.option(bare).map(Into::into).or_else(|| alike.next().filter(|_| alike.next().is_none()).cloned())
    }

    fn respelled_tags(&self, text: &str) -> Option<String> {
        let joined = [",", ";", " "].map(|separator| text.split(separator).map(Into::into).collect::<Vec<String>>());
        [tags::split(text)].into_iter().chain(joined).find_map(|names| {
            let names = names.iter().filter(|name| !name.trim().is_empty());
            Some(tags::label(names.map(|name| self.respelled(&bare(name))).collect::<Option<Vec<_>>>()?))
        })
    }
}
