//! Field names for a file's columns, whose own may be blank, very long or repeated.

use std::collections::HashSet;

use crate::domain::tables::table::{NAME_LENGTH, Table};
use crate::domain::text::words::{self, fold, single_spaced};

/// How many characters are kept of a name that is too long.
const SHORTENED: usize = 100;

/// Returns the names, and sentences on those that are not the file's.
pub fn for_fields(names: &[String], table: &Table) -> (Vec<String>, Vec<String>) {
    let given: HashSet<String> = names.iter().map(|name| fold(name)).collect();
    let (mut taken, mut fields) = (HashSet::new(), Vec::new());
    let (mut blank, mut long, mut repeated) = (Vec::new(), Vec::new(), Vec::new());
    for (at, name) in names.iter().enumerate() {
        let spaced = single_spaced(name);
        let (base, mut changed) = match spaced.chars().count() {
            0 => (format!("column_{}", at + 1), Some(&mut blank)),
            length if length > NAME_LENGTH => (spaced.chars().take(SHORTENED).chain(['…']).collect(), Some(&mut long)),
            _ if table.find(name).is_some() => (name.clone(), None),
            // A header is read single-spaced, and the field that it was exported from may not be.
            _ => match table.fields.iter().find(|field| single_spaced(&field.name) == spaced) {
                Some(field) => (field.name.clone(), None),
                None => (if name.contains(char::is_control) { spaced } else { name.clone() }, None),
            },
        };
        let mut field = base.clone();
        if taken.contains(&fold(&base)) {
            let start: String = base.trim().chars().take(NAME_LENGTH - 6).collect();
            let is_free = |name: &String| !taken.contains(&fold(name)) && !given.contains(&fold(name));
            field = (2..).map(|n| format!("{start}_{n}")).find(is_free).unwrap_or(base);
            changed = Some(&mut repeated);
        }
        if let Some(changed) = changed {
            changed.push(field.clone());
        }
        taken.insert(fold(&field));
        fields.push(field);
    }
    let notes = [("no name", blank), ("a very long name", long), ("a repeated name", repeated)];
    let notes = notes.into_iter().filter(|(_, names)| !names.is_empty());
    (
        fields,
        notes.map(|(what, names)| format!("Columns with {what} came in as: {}.", words::some_of(&names))).collect(),
    )
}
