//! A card as fields for a person. The exact call comes before anything that the agent says about it.

use crate::console::paint::fields::{self, Entry};
use crate::console::paint::{Row, Text, Tone};
use crate::domain::guardrail::card::{Card, CardStatus, RowChange};
use crate::domain::json::Json;
use crate::domain::text::words;
use crate::domain::time::Timestamp;

pub fn tone(status: CardStatus) -> Tone {
    match status {
        CardStatus::Allowed | CardStatus::Used | CardStatus::Passed => Tone::Good,
        CardStatus::Denied => Tone::Error,
        _ => Tone::Warning,
    }
}

fn facts(card: &Card) -> [Vec<Entry>; 2] {
    let task = card.task.as_ref().map_or(Tone::Quiet.of("none named"), |task| task.title.as_str().into());
    let mut above = vec![Entry::new("agent", &card.agent), Entry::new("task", task), Entry::new("held", &card.why)];
    above.extend(card.judged().map(|answers| Entry::new("judge", answers)));
    [above, card.arguments().into_iter().map(|(label, text)| Entry::new(label, Tone::Strong.of(text))).collect()]
}

fn afterword(card: &Card) -> Vec<Entry> {
    let about =
        card.task.as_ref().and_then(|task| task.description.as_ref()).map(|text| Entry::new("in the task", text));
    card.summary.iter().map(|summary| Entry::new("summary", summary)).chain(about).collect()
}

/// All but the rows, for a place with little room.
pub fn entries(card: &Card, now: Timestamp) -> Vec<Entry> {
    let standing = Entry::new("status", tone(card.status).of(card.standing(now)));
    std::iter::once(standing).chain(facts(card).into_iter().flatten()).chain(afterword(card)).collect()
}

/// What would change in a row, and then enough of it to know it by.
fn row_change(change: &RowChange) -> Text {
    let fields = change.before.as_object().into_iter().flatten();
    let is_changed = |name: &str, old: &Json| change.after.get(name).is_some_and(|new| new != old);
    let (changed, kept): (Vec<_>, Vec<_>) = fields.partition(|(name, old)| is_changed(name, old));
    let lead = match change.after.is_null() {
        true => Tone::Removed.of("to delete").and(Tone::Plain, "  "),
        false if changed.is_empty() => Tone::Quiet.of("as it is  "),
        false => Text::default(),
    };
    let changes = changed.into_iter().fold(lead, |text, (name, old)| {
        let [old, new] = [Some(old), change.after.get(name)].map(|value| value.filter(|value| !value.is_null()));
        text.and(Tone::Quiet, format!("{name} ")).then(fields::change(old, new, true)).and(Tone::Plain, "  ")
    });
    let kept: Vec<String> =
        kept.into_iter().filter(|(_, value)| !value.is_null()).map(|(_, value)| value.text()).collect();
    changes.and(Tone::Plain, kept.join(" · "))
}

pub fn rows(card: &Card, now: Timestamp, width: usize) -> Vec<Row> {
    let ([above, call], after) = (facts(card), afterword(card));
    let labels: Vec<String> = card.sample.iter().map(|change| format!("row {}", change.row_id)).collect();
    let all = above.iter().chain(&call).chain(&after).map(|entry| &entry.label);
    let indent = fields::label_width(all.chain(&labels), width);
    let mut rows = match card.status {
        CardStatus::Pending => Vec::new(),
        status => tone(status).of(card.standing(now)).wrap(width),
    };
    rows.extend(fields::indented(&above, indent, width));
    let count = card.rows.map(|rows| format!(", on {}", words::count(rows, "row"))).unwrap_or_default();
    rows.push(fields::heading(&format!("{}{count}", card.operation), width));
    rows.extend(fields::indented(&call, indent, width));
    if !card.sample.is_empty() {
        let is_all = card.rows == Some(card.sample.len() as u64);
        rows.push(fields::heading(if is_all { "the rows" } else { "some of the rows" }, width));
    }
    for (label, change) in labels.iter().zip(&card.sample) {
        rows.extend(fields::labelled(
            &Tone::Quiet.of(label),
            indent,
            width,
            vec![row_change(change).fit(width.saturating_sub(indent))],
        ));
    }
    rows.extend((!after.is_empty()).then(Row::default));
    rows.extend(fields::indented(&after, indent, width));
    rows
}
