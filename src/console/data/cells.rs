//! The words for a cell and for an AI column, which the grid and the triage view share.

use crate::console::app::App;
use crate::console::keys::Action;
use crate::console::paint::fields::Entry;
use crate::console::paint::{self, Text, Tone};
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::columns::provenance::How;
use crate::domain::columns::standing::Stage;
use crate::domain::json::{Json, Path, Step};
use crate::domain::tables::table::{AiColumn, Field, Kind, Row};
use crate::domain::tables::tags;
use crate::domain::text::words::{self, percent, thousands};
use crate::engine::columns::Waiting;

/// `Suggested: refund (72%)`. An agent's suggestion has its name in place of a confidence.
pub fn suggestion(value: &str, confidence: Option<f64>, by: Option<&str>) -> String {
    match (confidence, by) {
        (Some(confidence), _) => format!("Suggested: {value} ({})", percent(confidence)),
        (None, Some(agent)) => format!("Suggested: {value} (by {agent})"),
        (None, None) => format!("Suggested: {value}"),
    }
}

pub fn sources(cell: &Waiting) -> Vec<Entry> {
    cell.sources.as_object().into_iter().flatten().flat_map(|(name, value)| entries(name, value)).collect()
}

/// A list of chat messages is a conversation, and any other nested value has an entry for each value in it.
fn entries(name: &str, value: &Json) -> Vec<Entry> {
    let shown = |value: &Json| if value.is_null() { Tone::Quiet.of("(empty)") } else { value.text().into() };
    let parsed = value.as_str().filter(|text| text.starts_with("[{")).and_then(|text| text.parse().ok());
    let messages = parsed.as_ref().unwrap_or(value).as_array().filter(|messages| !messages.is_empty());
    if let Some(turns) = messages.and_then(|messages| messages.iter().map(turn).collect()) {
        return turns;
    }
    let named = |(path, leaf): (Path, &Json)| {
        Entry::new(Path([vec![Step::Key(name.into())], path.0].concat()).to_string(), shown(leaf))
    };
    match value {
        Json::Object(_) => value.leaves().into_iter().map(named).collect(),
        _ => vec![Entry::new(name, shown(value))],
    }
}

/// One message, with `role` and `content` as the chat APIs have them, or `from` and `value` as ShareGPT does.
fn turn(message: &Json) -> Option<Entry> {
    const SPEAKERS: [&str; 2] = ["role", "from"];
    let speaker = SPEAKERS.iter().find_map(|key| message.get(key)?.as_str())?;
    let words = |value: &Json| match value.as_array() {
        Some(parts) => parts.iter().map(|part| part.get("text").unwrap_or(part).text()).collect::<Vec<_>>().join("\n"),
        None => value.text(),
    };
    let said = message.as_object()?.iter().filter(|(key, value)| !SPEAKERS.contains(&key.as_str()) && !value.is_null());
    let line = |(key, value): (&String, &Json)| match key.as_str() {
        "content" | "value" => words(value),
        _ => format!("{key}: {}", value.text()),
    };
    Some(Entry::new(speaker, said.map(line).collect::<Vec<_>>().join("\n")))
}

/// A row's source fields on one line.
pub fn gist(sources: &Json) -> String {
    let leaves = sources.leaves().into_iter().map(|(_, leaf)| leaf).filter(|leaf| !leaf.is_null());
    leaves.map(Json::text).collect::<Vec<_>>().join(" · ")
}

/// Where the column stands, why its last proof ended, what is at risk, what it promises, the ways to end sooner, and
/// what it has cost. The most pressing come first, for a screen that has no room for all.
pub fn standing(app: &App, field: &Field, column: &AiColumn) -> Vec<Text> {
    let Some(standing) = app.workspace.standings.get(&field.id) else { return Vec::new() };
    let is_triage = app.data.triage.is_some() && !super::group::is_open(app);
    let key = |action: Action, does: &str| format!(". Press {} to {does}.", app.key_of(action));
    let line = standing.words(column.counts).map(|words| match standing.stage {
        Stage::Certified => Tone::Good.of(words),
        Stage::Finished => Tone::Warning.of(words),
        Stage::TooCostly if is_triage => Tone::Warning.of(words).and(Tone::Quiet, key(Action::Sort, "review by group")),
        _ => Tone::Quiet.of(words),
    });
    let mut lines: Vec<Text> = line.into_iter().chain(standing.setback().map(|why| Tone::Warning.of(why))).collect();
    let warnings = app.workspace.warnings.get(&field.id).map_or(&[][..], Vec::as_slice);
    if let Some(first) = warnings.first() {
        let more =
            Some(warnings.len() - 1).filter(|more| *more > 0).map(|more| format!(" The report has {more} more."));
        lines.push(Tone::Warning.of(&first.message).and(Tone::Quiet, more.unwrap_or_default()));
    }
    let has_promise = !matches!(standing.stage, Stage::Finishing | Stage::Finished) && standing.restated.is_none();
    lines.extend(
        standing.goal.as_ref().filter(|_| has_promise).map(|goal| Tone::Quiet.of(format!("Goal: {}", goal.promise()))),
    );
    if is_triage && !column.advisory {
        let others =
            standing.alternatives_words().map(|goals| format!("Instead, {goals}{}", key(Action::Goal, "switch")));
        // It names both keys, since a small screen may have no room for the other goals.
        let [finish, goal] = [Action::Finish, Action::Goal].map(|action| app.key_of(action));
        let stop = standing.stop_words().map(|words| format!("{words}. {finish} finishes; {goal} lists goals."));
        lines.extend(others.into_iter().chain(stop).map(|words| Tone::Quiet.of(words)));
    }
    lines.extend(column.usage.words().map(|cost| Tone::Quiet.of(format!("Cost so far: {cost}"))));
    lines
}

pub fn text(row: &Row, field: &Field) -> Text {
    let words = |label: &str| if field.kind == Kind::Tags { tags::words(label) } else { label.to_owned() };
    let value = row.values.get(&field.name).filter(|value| !value.is_null()).map(|value| words(&value.text()));
    match (row.cells.get(&field.name), value) {
        (Some(cell), _) if cell.is_spot_check() => Tone::Suggestion.of("Spot check"),
        (Some(Cell { status: CellStatus::Review, suggestion: Some(value), confidence, set_by, .. }), _) => {
            Tone::Suggestion.of(suggestion(&words(value), *confidence, set_by.as_deref()))
        }
        (Some(Cell { status: CellStatus::Pending, .. }), _) => Tone::Quiet.of("(pending)"),
        (Some(Cell { status: CellStatus::Error, .. }), _) => Tone::Error.of("(failed)"),
        (Some(Cell { status: CellStatus::Auto, how, .. }), Some(value)) => {
            let is_unproven = matches!(how, Some(How::Unproven | How::Finished));
            Text::from(value).and(Tone::Quiet, if is_unproven { " (unproven)" } else { " (auto)" })
        }
        (Some(Cell { status: CellStatus::Manual, .. }), None) => Tone::Quiet.of("(none fits)"),
        (_, value) => value.unwrap_or_default().into(),
    }
}

/// The cell, and how it came to be as it is.
pub fn explained(app: &App, row: &Row, field: &Field) -> Text {
    let text = text(row, field);
    let Some(cell) = row.cells.get(&field.name) else { return text };
    match cell.status {
        CellStatus::Review if field.id != app.data.field || field.kind == Kind::Tags => text,
        CellStatus::Review => {
            let letters = field.ai.iter().flat_map(|column| super::letters::of(app, &column.question, &cell.offer()));
            letters.fold(text, |text, letter| {
                let share = letter.share.map(|share| format!("\u{a0}{}", percent(share))).unwrap_or_default();
                text.and(Tone::Accent, format!("  {}\u{a0}", app.key_of(letter.action)))
                    .and(Tone::Quiet, letter.option + &share)
            })
        }
        CellStatus::Manual => {
            text.and(Tone::Quiet, cell.set_by.as_ref().map(|name| format!("  set by {name}")).unwrap_or_default())
        }
        CellStatus::Auto => text.and(
            Tone::Quiet,
            cell.confidence.map(|share| format!("  confidence {}", percent(share))).unwrap_or_default(),
        ),
        CellStatus::Error => text.and(Tone::Plain, format!("  {}", cell.error.as_deref().unwrap_or_default())),
        CellStatus::Pending => text,
    }
}

/// Which fields go to which judge.
pub fn route(app: &App, column: &AiColumn) -> String {
    let judge = match app.workspace.judge_named(column.judge.as_deref()) {
        _ if !column.has_judge() => None,
        None => Some("no judge".into()),
        Some(judge) if judge.provider.is_built_in() => Some("built-in judge".into()),
        Some(judge) => Some(format!("{} {}", judge.provider, judge.model)),
    };
    let checked =
        (!column.predictions.is_empty()).then(|| format!("the answers in {}", words::some_of(&column.predictions)));
    let judge = judge.into_iter().chain(checked).collect::<Vec<_>>().join(" and ");
    format!("{} → {judge}{}", words::some_of(&column.source_fields), if column.advisory { " (advisory)" } else { "" })
}

/// Why the column is not being filled, if it is not.
pub fn hindrance(app: &App, column: &AiColumn) -> Option<Text> {
    let why = match &column.problem {
        _ if !app.workspace.settings.ai_columns => format!(
            "The ai_columns switch is off. An admin turns it on in Settings ({}).",
            app.key_of(Action::Settings)
        ),
        _ if column.has_judge() && app.workspace.judge_named(column.judge.as_deref()).is_none() => {
            match &column.judge {
                Some(name) => {
                    format!("loupe.toml declares no judge '{name}'. Add it, or choose another for this column.")
                }
                None => "No judge is set. Add a [judge] section to loupe.toml.".into(),
            }
        }
        problem => problem.as_ref()?.message.clone(),
    };
    Some(Tone::Warning.of("Paused. ").and(Tone::Plain, why))
}

/// How far the fill has come, while it is not done.
pub fn progress(column: &AiColumn) -> Option<String> {
    let counts = column.counts;
    let failed = (counts.error > 0).then(|| format!("{} failed", thousands(counts.error)));
    let filling = (counts.pending > 0).then(|| {
        format!("filled {} of {}", thousands(counts.total() - counts.pending - counts.error), thousands(counts.total()))
    });
    Some(filling.into_iter().chain(failed).collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
}

/// The first of `lines`, and as many of the others as fit whole in `room` rows.
pub fn fitting(lines: &[Text], width: usize, room: usize) -> Vec<paint::Row> {
    let mut rows = Vec::new();
    for wrapped in lines.iter().map(|line| line.wrap(width)) {
        if rows.is_empty() || rows.len() + wrapped.len() <= room {
            rows.extend(wrapped);
        }
    }
    rows.truncate(room);
    rows
}
