use ratatui::layout::{Constraint, Layout, Rect};

use super::cells;
use super::triage::Triage;
use crate::console::app::App;
use crate::console::keys::Action;
use crate::console::paint::fields::{self, Entry};
use crate::console::paint::{Canvas, Click, Panel, Row, Scroll, Text, Tone};
use crate::domain::question::QuestionType;
use crate::domain::table::{AiColumn, Field, Table};
use crate::domain::words::{percent, thousands};
use crate::engine::columns::Waiting;
use crate::engine::decisions::EncoderState;

/// Longer lines are hard to read.
const MEASURE: u16 = 110;

pub fn draw(
    app: &App,
    canvas: &mut Canvas,
    area: Rect,
    triage: &Triage,
    (table, field, column): (&Table, &Field, &AiColumn),
) {
    let counts = column.counts;
    let recent = &triage.taken[triage.taken.len().saturating_sub(50)..];
    let record = (recent.len() >= 5)
        .then(|| format!("you took {} of the last {}", recent.iter().filter(|taken| **taken).count(), recent.len()));
    let auto = (counts.auto > 0).then(|| format!("{} automatic", thousands(counts.auto)));
    let facts = [Some(format!("{} decided", thousands(counts.manual))), auto, cells::progress(column), record];
    let panel = Panel {
        title: Tone::Strong.of(format!("{} · {}", table.name, field.name)).and(Tone::Accent, " AI"),
        corner: Tone::Accent.of(format!("{} to review", thousands(counts.review))),
        bottom: Tone::Quiet.of(facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")),
    };
    let inside = canvas.panel(area, panel);
    let Some(cell) = triage.cells.front() else {
        return if triage.is_loaded {
            canvas.message(inside, &idle(app, column))
        };
    };
    let inside = inside.centered_horizontally(Constraint::Max(MEASURE));
    let width = usize::from(inside.width);
    let sources = cell.sources.as_object().into_iter().flatten();
    let sources: Vec<Entry> = sources
        .map(|(name, value)| {
            Entry::new(name, if value.is_null() { Tone::Quiet.of("(empty)") } else { value.text().into() })
        })
        .collect();
    let (text, choices) = (fields::rows(&sources, width), choices(app, cell, column, width));
    // Short texts leave the choices in one place, so that the eye need not hunt for them.
    let lines = (text.len() + 1).max(6).min(usize::from(inside.height).saturating_sub(choices.len() + 1).max(3));
    let [head, top, bottom] =
        Layout::vertical([Constraint::Length(1), Constraint::Length(lines as u16), Constraint::Fill(1)]).areas(inside);
    canvas.line(head, 0, &Tone::Quiet.of(format!("row {} · {}", cell.row_id, cells::route(app, column))));
    canvas.scrolled(top, &text, &triage.scroll);
    canvas.scrolled(bottom, &choices, &Scroll::default());
    canvas.clicks.push((area, Click::Detail));
}

fn choices(app: &App, cell: &Waiting, column: &AiColumn, width: usize) -> Vec<Row> {
    let question = &column.question;
    let line = |action: Action, text: Text, name: &str| {
        let about = question.options().get(name).cloned().flatten().map(|about| format!("  {about}"));
        Tone::Accent
            .of(format!(" {}  ", app.key_of(action)))
            .then(text)
            .and(Tone::Quiet, about.unwrap_or_default())
            .fit(width)
    };
    let (name, lead) =
        (cell.suggestion.text(), if question.kind() == QuestionType::Check { "True or false? " } else { "" });
    let mut rows = vec![fields::heading(&format!("{lead}{}", question.text()), width), Row::default()];
    rows.push(line(
        Action::Approve,
        Tone::Strong.of(cells::suggestion(&name, cell.confidence, cell.suggested_by.as_deref())),
        &name,
    ));
    rows.push(Row::default());
    let runners_up = cell.runners_up.iter().zip(Action::RUNNERS_UP);
    rows.extend(runners_up.map(|((name, share), action)| {
        line(action, Text::from(name).and(Tone::Quiet, format!(" ({})", percent(*share))), name)
    }));
    if question.options().len() > cell.runners_up.len() + 1 || question.kind() == QuestionType::Choice {
        rows.push(line(Action::Edit, Tone::Quiet.of("something else…"), ""));
    }
    rows.extend(cells::hindrance(app, column).iter().flat_map(|why| [vec![Row::default()], why.wrap(width)].concat()));
    rows
}

fn idle(app: &App, column: &AiColumn) -> Vec<Text> {
    let counts = column.counts;
    let is_loading = app
        .workspace
        .judge
        .as_ref()
        .is_some_and(|judge| matches!(judge.encoder, EncoderState::Loading | EncoderState::Fetching { .. }));
    match cells::hindrance(app, column) {
        Some(why) if counts.pending + counts.error > 0 => vec![Tone::Strong.of("No suggestion is waiting."), why],
        _ if counts.pending > 0 && is_loading => vec!["Getting the sentence encoder ready…".into()],
        _ if counts.pending + counts.review > 0 => vec!["Waiting for the judge…".into()],
        _ => {
            let tally = format!(
                "{} decided by people or agents, {} written by the judge.",
                thousands(counts.manual),
                thousands(counts.auto)
            );
            let next =
                format!("{} shows the grid, and `loupe export` writes the rows out.", app.key_of(Action::Triage));
            vec![Tone::Strong.of("Nothing is left to review."), tally.into(), next.into()]
        }
    }
}
