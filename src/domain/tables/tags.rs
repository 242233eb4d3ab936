//! Sets of tags. A set is stored as a JSON list in the order of its names, so that equal sets are equal texts.

use std::collections::BTreeSet;

use crate::domain::json::Json;

/// What joins tags in a file's cell.
pub const SEPARATOR: &str = "|";
/// The set with no tag. An empty cell is one that nobody has tagged.
pub const NONE: &str = "[]";

pub type Tags = BTreeSet<String>;

/// The text that is stored for the set.
pub fn label<T: AsRef<str>>(tags: impl IntoIterator<Item = T>) -> String {
    let tags: Tags = tags.into_iter().map(|tag| tag.as_ref().to_owned()).collect();
    tags.into_iter().collect::<Json>().to_string()
}

/// The set that a stored text stands for.
pub fn of(label: &str) -> Tags {
    serde_json::from_str(label).unwrap_or_default()
}

pub fn is_label(text: &str) -> bool {
    text.starts_with('[') && label(of(text)) == text
}

/// For a cell of a file.
pub fn joined(label: &str) -> String {
    let tags = Vec::from_iter(of(label));
    // A first tag in brackets would be read back as a list.
    if tags.first().is_none_or(|first| first.starts_with('[')) { label.into() } else { tags.join(SEPARATOR) }
}

/// For a person to read.
pub fn words(label: &str) -> String {
    let tags = Vec::from_iter(of(label));
    if tags.is_empty() { "no tags".into() } else { tags.join(", ") }
}

/// The names in a list as JSON or Python writes it.
pub fn listed(text: &str) -> Option<Vec<String>> {
    let inside = text.trim().strip_prefix('[')?.strip_suffix(']')?;
    if let Ok(Json::Array(items)) = text.parse() {
        return Some(items.iter().map(Json::text).collect());
    }
    let unquoted = |item: &str| {
        let item = item.trim();
        ['\'', '"'].iter().find_map(|quote| Some(item.strip_prefix(*quote)?.strip_suffix(*quote)?.to_owned()))
    };
    inside.split(',').map(unquoted).collect()
}

/// The names in a cell of a file: a list, or names joined by `|`.
pub fn split(text: &str) -> Vec<String> {
    let parts = || text.split(SEPARATOR).map(str::trim).filter(|part| !part.is_empty()).map(Into::into).collect();
    listed(text).unwrap_or_else(parts)
}
