use ratatui::layout::{Constraint, Layout, Rect};

use super::letters::{self, Letter};
use super::review::Shown;
use super::triage::{List, Triage};
use super::{cells, group, tagging};
use crate::console::app::App;
use crate::console::keys::Action;
use crate::console::paint::fields;
use crate::console::paint::{Canvas, Click, Panel, Row, Scroll, Text, Tone};
use crate::domain::answer::question::{Question, QuestionType};
use crate::domain::tables::table::{AiColumn, Field, Table};
use crate::domain::tables::tags;
use crate::domain::text::words::{count, percent, thousands};
use crate::engine::columns::{Neighbour, ReviewOrder, Waiting};
use crate::engine::decisions::EncoderState;

/// Longer lines are hard to read.
const MEASURE: u16 = 110;
/// The lines that a cell and its choices need. The column's standing may have the others.
const CELL_LINES: usize = 14;
const ONE_COLUMN: usize = 6;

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
    let (list, tally) = match &triage.list {
        List::Group(name) => (format!(" · {}", column.question.words(name)), format!("{} marked", triage.marks.len())),
        List::SecondLook => (" · second look".into(), format!("{} to look at", triage.cells.len())),
        List::Waiting(order) => {
            let order = match order {
                ReviewOrder::Teaching => "",
                ReviewOrder::LeastSure => " · least sure first",
                ReviewOrder::MostSure => " · surest first",
            };
            (order.into(), format!("{} to review", thousands(counts.review)))
        }
    };
    let panel = Panel {
        title: Tone::Strong
            .of(format!("{} · {}", table.name, field.name))
            .and(Tone::Accent, " AI")
            .and(Tone::Suggestion, list),
        corner: Tone::Accent.of(tally),
        bottom: Tone::Quiet.of(facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")),
    };
    let inside = canvas.panel(area, panel);
    let inside = if group::is_open(app) { inside } else { inside.centered_horizontally(Constraint::Max(MEASURE)) };
    let room = usize::from(inside.height).saturating_sub(CELL_LINES).max(3);
    let standing = cells::fitting(&cells::standing(app, field, column), inside.width.into(), room);
    let [inside, foot] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(standing.len() as u16)]).areas(inside);
    canvas.scrolled(foot, &standing, &Scroll::default());
    match (triage.current(), &triage.list) {
        (Some(_), List::Group(_)) => group::draw(canvas, inside, triage),
        (Some(cell), _) => {
            draw_cell(app, canvas, inside, (triage, cell), column);
            canvas.clicks.push((area, Click::Detail));
        }
        (None, List::SecondLook) if !triage.is_loaded => {
            canvas.message(inside, &["Going over the reviewed rows…".into()])
        }
        (None, _) if !triage.is_loaded => {}
        (None, List::Waiting(_)) => canvas.message(inside, &empty_message(app, column)),
        (None, list) => {
            let done = if *list == List::SecondLook {
                "No reviewed row looks wrong to the judge."
            } else {
                "This group is done."
            };
            let next = format!("{} chooses what to review next.", app.key_of(Action::Sort));
            canvas.message(inside, &[Tone::Strong.of(done), next.into()]);
        }
    }
}

fn draw_cell(app: &App, canvas: &mut Canvas, area: Rect, (triage, cell): (&Triage, &Waiting), column: &AiColumn) {
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let (text, mut choices) = (fields::rows(&cells::sources(cell), width), choices(app, cell, column, width));
    // Short texts leave the choices in one place, so that the eye need not hunt for them.
    let lines =
        (text.len() + 1).max(if height < 24 { 4 } else { 6 }).min(height.saturating_sub(choices.len() + 1).max(3));
    let near = triage.reasons.get(&cell.row_id).filter(|_| !cell.spot_check).map_or(&[][..], Vec::as_slice);
    choices.extend(reasons(&column.question, near, width, height.saturating_sub(1 + lines + choices.len())));
    let [head, top, bottom] =
        Layout::vertical([Constraint::Length(1), Constraint::Length(lines as u16), Constraint::Fill(1)]).areas(area);
    canvas.line(head, 0, &Tone::Quiet.of(format!("row {} · {}", cell.row_id, cells::route(app, column))));
    canvas.scrolled(top, &text, &triage.scroll);
    canvas.scrolled(bottom, &choices, &Scroll::default());
}

fn choices(app: &App, cell: &Waiting, column: &AiColumn, width: usize) -> Vec<Row> {
    let question = &column.question;
    let shown = Shown::waiting(app, question, cell);
    let line = |action: Action, text: Text, name: &str| {
        let about = question.options().get(name).cloned().flatten().map(|about| format!("  {about}"));
        Tone::Accent.of(format!(" {}  ", app.key_of(action))).then(text).and(Tone::Quiet, about.unwrap_or_default())
    };
    let (name, lead) =
        (cell.suggestion.text(), if question.kind() == QuestionType::Check { "True or false? " } else { "" });
    let chosen = tagging::chosen(app, cell.row_id, shown.suggestion());
    let is_toggled = question.is_tags() && tags::label(&chosen) != shown.suggestion().unwrap_or(tags::NONE);
    let head = match cell.spot_check {
        _ if is_toggled => {
            line(Action::Approve, Tone::Strong.of(format!("Yours: {}", tags::words(&tags::label(&chosen)))), "")
        }
        true => {
            let order = if letters::are_fixed(question) { "." } else { ", and the order is random." };
            Tone::Suggestion.of("Spot check. ").and(Tone::Quiet, format!("No suggestion is shown{order}"))
        }
        false if question.options().is_empty() => {
            line(Action::Edit, Tone::Strong.of("No options yet. Name the first one for this row."), "")
        }
        false => {
            let suggestion = cells::suggestion(&question.words(&name), cell.confidence, cell.suggested_by.as_deref());
            let is_new = cell.decided.as_ref().is_some_and(|decided| decided.predates_suggestion);
            line(
                Action::Approve,
                Tone::Strong.of(suggestion).and(Tone::Quiet, if is_new { ", a new option" } else { "" }),
                &name,
            )
        }
    };
    let mut rows = vec![fields::heading(&format!("{lead}{}", question.text()), width)];
    // All that `y` would write has to be on view.
    rows.extend(if question.is_tags() { head.wrap(width) } else { vec![head.fit(width)] });
    rows.extend(outside_answers(question, cell).into_iter().flat_map(|line| line.wrap(width)).take(3));
    let by =
        cell.decided.as_ref().and_then(|it| it.by.as_ref()).map(|name| format!(", set by {name}")).unwrap_or_default();
    rows.push(match &shown.value {
        Some(value) if question.is_tags() => {
            Tone::Quiet.of(format!("    It has {}{by}", question.words(value))).fit(width)
        }
        None if shown.is_decided() => {
            line(Action::Refuse, Text::from("Keep none fits").and(Tone::Quiet, &by), "").fit(width)
        }
        _ => Row::default(),
    });
    let lettered = |Letter { action, option, share }: &Letter| {
        let share = share.map(|share| format!(" ({})", percent(share))).unwrap_or_default();
        let text = match question.is_tags() {
            true if chosen.contains(option) => Tone::Good.of("[x] ").and(Tone::Strong, option),
            true => Tone::Quiet.of("[ ] ").and(Tone::Plain, option).and(Tone::Quiet, share),
            false if shown.value.as_ref() == Some(option) => Text::from(format!("Keep {option}")).and(Tone::Quiet, &by),
            false => Text::from(option).and(Tone::Quiet, share),
        };
        line(*action, text, option)
    };
    let mut lines: Vec<Text> = shown.letters.iter().map(lettered).collect();
    let takes_more =
        matches!(question.kind(), QuestionType::Choice | QuestionType::Tags) || !letters::are_fixed(question);
    if takes_more && !question.options().is_empty() {
        let more = if question.is_tags() { "another tag…" } else { "something else…" };
        lines.push(line(Action::Edit, Tone::Quiet.of(more), ""));
    }
    rows.extend(in_columns(&lines, width));
    rows.extend(cells::hindrance(app, column).iter().flat_map(|why| [vec![Row::default()], why.wrap(width)].concat()));
    rows
}

/// One column for a few lines, and two for more, so that nine options leave room for the text.
fn in_columns(lines: &[Text], width: usize) -> Vec<Row> {
    if lines.len() <= ONE_COLUMN {
        return lines.iter().map(|line| line.fit(width)).collect();
    }
    let (left, right) = lines.split_at(lines.len().div_ceil(2));
    let row = |(i, line): (usize, &Text)| {
        line.fit(width / 2 - 1).pad(width / 2).then(right.get(i).map(|line| line.fit(width / 2)).unwrap_or_default())
    };
    left.iter().enumerate().map(row).collect()
}

/// What each outside model said. An answer other than the suggestion stands out.
fn outside_answers(question: &Question, cell: &Waiting) -> Option<Text> {
    let answers = cell.answers.iter().filter(|_| !cell.spot_check).enumerate().map(|(i, answer)| {
        let tone = if answer.value == cell.suggestion { Tone::Plain } else { Tone::Warning };
        let confidence = answer.confidence.map(|share| format!(" ({})", percent(share))).unwrap_or_default();
        let lead = if i == 0 { "    " } else { " · " };
        Tone::Quiet
            .of(format!("{lead}{} said ", answer.model))
            .and(tone, question.words(&answer.value.text()))
            .and(Tone::Quiet, confidence)
    });
    answers.reduce(Text::then)
}

/// The nearest reviewed rows, as many as fit in `room` lines.
fn reasons(question: &Question, near: &[Neighbour], width: usize, room: usize) -> Vec<Row> {
    if near.is_empty() || room < 2 {
        return Vec::new();
    }
    let label = |it: &Neighbour| {
        Text::from(if it.value.is_null() { "(none fits)".into() } else { question.words(&it.value.text()) })
    };
    let indent = near.iter().map(|it| label(it).width(width * 2 / 5)).max().unwrap_or(0);
    let line = |it: &Neighbour| {
        label(it).pad(indent).then(Tone::Quiet.of(format!("  {}", it.text)).fit(width.saturating_sub(indent)))
    };
    let gap = (room > near.len() + 1).then(Row::default);
    gap.into_iter()
        .chain([fields::heading("Nearest reviewed rows", width)])
        .chain(near.iter().map(line))
        .take(room)
        .collect()
}

fn empty_message(app: &App, column: &AiColumn) -> Vec<Text> {
    let counts = column.counts;
    let is_loading =
        matches!(app.workspace.unready_encoder(), Some(EncoderState::Loading | EncoderState::Fetching { .. }));
    match cells::hindrance(app, column) {
        Some(why) if counts.pending + counts.error > 0 => vec![Tone::Strong.of("No suggestion is waiting."), why],
        _ if counts.pending + counts.review == 0 && counts.error > 0 => {
            let next = format!("{} shows them in the grid, each with its reason.", app.key_of(Action::Triage));
            vec![Tone::Strong.of(format!("The judge gave no answer for {}.", count(counts.error, "row"))), next.into()]
        }
        _ if counts.pending > 0 && is_loading => vec!["Getting the sentence encoder ready…".into()],
        _ if counts.pending + counts.review > 0 => vec!["Waiting for the judge…".into()],
        _ => {
            let tally = format!(
                "{} decided by people or agents, {} written by the judge.",
                thousands(counts.manual),
                thousands(counts.auto)
            );
            let next = format!(
                "{} shows the grid, {} saves a report, and `loupe export` writes the rows out.",
                app.key_of(Action::Triage),
                app.key_of(Action::Report)
            );
            vec![Tone::Strong.of("Nothing is left to review."), tally.into(), next.into()]
        }
    }
}
