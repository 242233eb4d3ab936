//! The words for a cell and for an AI column, which the grid and the triage view share.

use crate::console::app::App;
use crate::console::keys::Action;
use crate::console::paint::{Text, Tone};
use crate::domain::cell::{Cell, CellStatus};
use crate::domain::judge_config::Provider;
use crate::domain::table::{AiColumn, Field, Row};
use crate::domain::words::{self, percent, thousands};

/// `Suggested: refund (72%)`. An agent's suggestion has its name in place of a confidence.
pub fn suggestion(value: &str, confidence: Option<f64>, by: Option<&str>) -> String {
    format!("Suggested: {value} ({})", confidence.map_or_else(|| format!("by {}", by.unwrap_or("an agent")), percent))
}

pub fn text(row: &Row, field: &Field) -> Text {
    let value = row.values.get(&field.name).filter(|value| !value.is_null()).map(|value| value.text());
    match (row.cells.get(&field.name), value) {
        (Some(Cell { status: CellStatus::Review, suggestion: Some(value), confidence, set_by, .. }), _) => {
            Tone::Suggestion.of(suggestion(value, *confidence, set_by.as_deref()))
        }
        (Some(Cell { status: CellStatus::Pending, .. }), _) => Tone::Quiet.of("(pending)"),
        (Some(Cell { status: CellStatus::Error, .. }), _) => Tone::Error.of("(failed)"),
        (Some(Cell { status: CellStatus::Auto, .. }), Some(value)) => Text::from(value).and(Tone::Quiet, " (auto)"),
        (Some(Cell { status: CellStatus::Manual, .. }), None) => Tone::Quiet.of("(none fits)"),
        (_, value) => value.unwrap_or_default().into(),
    }
}

/// The cell, and how it came to be as it is.
pub fn explained(app: &App, row: &Row, field: &Field) -> Text {
    let text = text(row, field);
    let Some(cell) = row.cells.get(&field.name) else { return text };
    match cell.status {
        CellStatus::Review if field.id != app.data.field => text,
        CellStatus::Review => {
            cell.runners_up.iter().zip(Action::RUNNERS_UP).fold(text, |text, ((name, share), action)| {
                text.and(Tone::Accent, format!("  {}\u{a0}", app.key_of(action)))
                    .and(Tone::Quiet, format!("{name}\u{a0}{}", percent(*share)))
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
    let judge = app.workspace.judge.as_ref().map_or("no judge".into(), |judge| match judge.provider {
        Provider::Local => "built-in judge".into(),
        provider => format!("{provider} {}", judge.model),
    });
    format!("{} → {judge}{}", words::some_of(&column.source_fields), if column.advisory { " (advisory)" } else { "" })
}

/// Why the column is not being filled, if it is not.
pub fn hindrance(app: &App, column: &AiColumn) -> Option<Text> {
    let why = match &column.problem {
        _ if !app.workspace.settings.ai_columns => format!(
            "The ai_columns switch is off. An admin turns it on in Settings ({}).",
            app.key_of(Action::Settings)
        ),
        _ if app.workspace.judge.is_none() => "No judge is set. Add a [judge] section to loupe.toml.".into(),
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
