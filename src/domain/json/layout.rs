//! JSON as a person reads it: a label and a value for each leaf.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::{Json, Path};

/// A string is bare, unless it would pass for another type or for nothing.
pub fn shown(value: &Json) -> String {
    match value.as_str() {
        Some(text) if text.trim().is_empty() || (text.len() < 40 && text.parse::<Json>().is_ok()) => {
            format!("\"{text}\"")
        }
        _ => value.text(),
    }
}

/// `whole` labels a value that has no fields.
pub fn label(path: &Path, whole: &str) -> String {
    if path.0.is_empty() { whole.to_owned() } else { path.to_string() }
}

/// Every leaf of any of the values, with what each of them has there.
pub fn aligned<const N: usize>(values: [Option<&Json>; N]) -> IndexMap<Path, [Option<&Json>; N]> {
    let mut leaves = IndexMap::new();
    for (i, value) in values.into_iter().enumerate() {
        for (path, leaf) in value.map(Json::leaves).unwrap_or_default() {
            leaves.entry(path).or_insert([None; N])[i] = Some(leaf);
        }
    }
    // A list that is empty in one of them is no leaf if another has entries in it.
    let parents: HashSet<Path> =
        leaves.keys().flat_map(|path| (0..path.0.len()).map(|n| Path(path.0[..n].to_vec()))).collect();
    leaves.retain(|path, found| !parents.contains(path) || found.iter().flatten().any(|leaf| leaf.depth() == 0));
    leaves
}
