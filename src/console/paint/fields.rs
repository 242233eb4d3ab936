//! JSON laid out for a person: a label and a value for each leaf.

use super::{Row, Text, Tone, diff};
use crate::domain::json::Json;
pub use crate::domain::json::layout::{aligned, label, shown};

/// A value of more lines than this is a long one.
const LONG: usize = 6;
/// Prose reads badly in fewer columns.
const NARROW: usize = 60;

pub struct Entry {
    pub label: String,
    pub value: Text,
}

impl Entry {
    pub fn new(label: impl Into<String>, value: impl Into<Text>) -> Self {
        Self { label: label.into(), value: value.into() }
    }

    /// The label and the value, with only a space between them.
    pub fn brief(&self) -> Text {
        Tone::Quiet.of(format!("{} ", self.label)).then(self.value.clone())
    }

    /// A short value follows even a label that is too long. In a narrow pane, a long value takes the whole width.
    pub fn rows(&self, indent: usize, width: usize) -> Vec<Row> {
        let (label, room) = (Tone::Quiet.of(&self.label), width.saturating_sub(indent));
        let (lead, value) = (label.width(width) + 2, self.value.wrap(room));
        match &value[..] {
            [only] if lead + only.width() <= width => labelled(&label, indent.max(lead), width, value),
            _ if value.len() > LONG && room < NARROW => {
                labelled(&label, 2, width, self.value.wrap(width.saturating_sub(2)))
            }
            _ => labelled(&label, indent, width, value),
        }
    }
}

pub fn entries(value: &Json, whole: &str) -> Vec<Entry> {
    value.leaves().into_iter().map(|(path, leaf)| Entry::new(label(&path, whole), shown(leaf))).collect()
}

/// A leaf, with what has changed in it.
pub fn change(old: Option<&Json>, new: Option<&Json>, brief: bool) -> Text {
    match (old, new) {
        (Some(old), Some(new)) if old == new => shown(new).into(),
        (Some(Json::String(old)), Some(Json::String(new))) => diff::words(old, new, brief),
        _ => diff::replaced(&old.map(shown).unwrap_or_default(), &new.map(shown).unwrap_or_default()),
    }
}

/// The leaves that differ, each with its label and what has changed in it.
pub fn changes<'a>(old: &'a Json, new: &'a Json) -> impl Iterator<Item = Entry> + 'a {
    let changed = aligned([Some(old), Some(new)]).into_iter().filter(|(_, [old, new])| old != new);
    changed.map(|(path, [old, new])| Entry::new(label(&path, "input"), change(old, new, true)))
}

/// The width of the labels' column, with the gap after it.
pub fn label_width<'a>(labels: impl IntoIterator<Item = &'a String>, width: usize) -> usize {
    let most = (width / 3).min(26);
    let widths = labels.into_iter().map(|label| Text::from(label).width(most + 1) + 2);
    widths.filter(|width| *width <= most).max().unwrap_or(2)
}

/// A label beside its value's rows, or above them if it is too long.
pub fn labelled(label: &Text, indent: usize, width: usize, value: Vec<Row>) -> Vec<Row> {
    let is_beside = label.width(indent) + 2 <= indent;
    let above = if is_beside { Vec::new() } else { label.wrap(width) };
    let lead = |y: usize| if y == 0 && is_beside { label.pad(indent) } else { Row::default().pad(indent) };
    above.into_iter().chain(value.into_iter().enumerate().map(|(y, row)| lead(y).then(row))).collect()
}

pub fn indented(entries: &[Entry], indent: usize, width: usize) -> Vec<Row> {
    entries.iter().flat_map(|entry| entry.rows(indent, width)).collect()
}

/// For entries that do not all fit: the long ones come last. If the others would take more than `height` lines, as
/// many of them share a line as can. Each comes with its [`Entry::rows`].
pub fn crowded(each: Vec<(&Entry, Vec<Row>)>, width: usize, height: usize) -> Vec<Row> {
    let (long, short): (Vec<_>, Vec<_>) = each.into_iter().partition(|(_, rows)| rows.len() > LONG);
    let is_tight = !long.is_empty() && short.iter().map(|(_, rows)| rows.len()).sum::<usize>() > height;
    let (mut all, mut is_open) = (Vec::<Row>::new(), false);
    for (entry, rows) in short.into_iter().chain(long) {
        let brief =
            (is_tight && rows.len() <= LONG).then(|| entry.brief().wrap(width)).filter(|brief| brief.len() == 1);
        match (brief.and_then(|mut brief| brief.pop()), all.last_mut().filter(|_| is_open)) {
            (Some(brief), Some(last)) if last.width() + 3 + brief.width() <= width => {
                *last = std::mem::take(last).then(Tone::Border.of(" │ ").fit(3)).then(brief)
            }
            (brief, _) => {
                is_open = brief.is_some();
                all.extend(brief.map_or(rows, |brief| vec![brief]));
            }
        }
    }
    all
}

pub fn rows(entries: &[Entry], width: usize) -> Vec<Row> {
    indented(entries, label_width(entries.iter().map(|entry| &entry.label), width), width)
}

/// A rule across the pane, with a name in it.
pub fn heading(name: &str, width: usize) -> Row {
    let name = Tone::Border.of("── ").and(Tone::Quiet, format!("{name} ")).fit(width);
    let rest = width.saturating_sub(name.width());
    name.then(Tone::Border.of("─".repeat(rest)).fit(rest))
}
