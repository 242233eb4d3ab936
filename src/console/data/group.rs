//! The waiting cells that share a suggestion, as a list to mark and accept in bulk.

use ratatui::layout::{Constraint, Layout, Rect};

use super::triage::{self, List, Triage};
use super::{cells, column, review};
use crate::console::app::{App, Screen};
use crate::console::effects::Lane;
use crate::console::keys::Action;
use crate::console::paint::{Canvas, Click, Scroll, Text, Tone, fields};
use crate::console::widgets::{Choice, Picker};
use crate::domain::text::words::{self, percent};
use crate::engine::columns::{Group, ListGroups, Waiting};

pub fn is_open(app: &App) -> bool {
    app.data.triage.as_ref().is_some_and(|triage| matches!(triage.list, List::Group(_)))
}

pub fn pick(app: &mut App) {
    let Some((table, field, column)) = column(app) else { return };
    let question = column.question.clone();
    let (id, ask) = (field.id, ListGroups { table: table.name.clone(), field: field.name.clone() });
    app.ask(
        Lane::Read,
        |session| session.run(ask),
        move |app, result| match result {
            _ if app.screen != Screen::Data || app.data.field != id || !app.dialogs.is_empty() => {}
            Err(error) => app.fail(&error),
            Ok(page) if page.items.is_empty() => app.tell("No suggestion is waiting, so there are no groups."),
            Ok(page) => {
                let choice = |group: &Group| {
                    let sure = group.confidence.map(|mean| format!(", {} sure", percent(mean))).unwrap_or_default();
                    Choice::new(question.words(&group.suggestion), words::count(group.count, "cell") + &sure)
                };
                let picker = Picker::new(page.items.iter().map(choice).collect(), false);
                app.pick("Groups", picker, move |app, (i, _)| {
                    triage::list(app, List::Group(page.items[i].suggestion.clone()))
                });
            }
        },
    );
}

pub fn act(app: &mut App, action: Action) {
    let Some(triage) = &mut app.data.triage else { return };
    let Some(row) = triage.current().map(|cell| cell.row_id) else { return };
    match action {
        Action::Mark => {
            if !triage.marks.remove(&row) {
                triage.marks.insert(row);
            }
            triage.select(triage.cursor + 1);
        }
        Action::MarkRange => {
            let above = triage.cells.iter().take(triage.cursor).rev().map(|cell| cell.row_id);
            let range: Vec<_> = above.take_while(|row| !triage.marks.contains(row)).chain([row]).collect();
            triage.marks.extend(range);
        }
        _ => triage.select(triage.cursor.saturating_add_signed(action.steps(app.drawn.page).unwrap_or(0))),
    }
}

pub fn accept(app: &mut App) {
    let Some(Triage { list: List::Group(name), cells, marks, .. }) = &app.data.triage else { return };
    let marked: Vec<Waiting> = cells.iter().filter(|cell| marks.contains(&cell.row_id)).cloned().collect();
    let name = column(app).map(|(.., column)| column.question.words(name)).unwrap_or_default();
    let question = format!(
        "This sets {} to '{name}'. They teach the judge, but count towards no acceptance rate.",
        words::count(marked.len() as u64, "marked cell")
    );
    app.confirm("Accept in bulk", question, "accept them", |app| review::send_many(app, marked));
}

/// The list, and under it the whole text of the row at the cursor.
pub fn draw(canvas: &mut Canvas, area: Rect, triage: &Triage) {
    let Some(current) = triage.current() else { return };
    let [list, detail] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length((area.height / 4).max(3))]).areas(area);
    let (width, height) = (usize::from(area.width), usize::from(list.height));
    let top = triage.scroll.follow(triage.cursor, triage.cells.len(), height);
    for (at, cell) in triage.cells.iter().enumerate().skip(top).take(height) {
        let mark = if triage.marks.contains(&cell.row_id) { Tone::Good.of("● ") } else { Tone::Quiet.of("○ ") };
        let share = cell.confidence.map(percent).unwrap_or_default();
        let line: Text = mark.and(Tone::Quiet, format!("{share:>4}  ")).and(Tone::Plain, cells::gist(&cell.sources));
        canvas.choice(list, at - top, &line.fit(width), at == triage.cursor);
        canvas.clicks.push((Canvas::line_of(list, at - top), Click::Select { row: at, column: None }));
    }
    let name = format!("row {} · {} of {} listed", current.row_id, triage.cursor + 1, triage.cells.len());
    let rows = [vec![fields::heading(&name, width)], fields::rows(&cells::sources(current), width)].concat();
    canvas.scrolled(detail, &rows, &Scroll::default());
}
