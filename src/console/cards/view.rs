use ratatui::layout::{Constraint, Layout, Rect};

use super::{Entry, detail};
use crate::console::app::App;
use crate::console::items;
use crate::console::paint::{Canvas, Click, Panel, Row, Text, Tone};
use crate::domain::guardrail::card::CardStatus;
use crate::domain::json::Json;
use crate::domain::time::Span;

/// From this width on the list stands beside the card. Under it, the card gets the whole width.
const WIDE: u16 = 130;

fn list_row(app: &App, entry: &Entry, width: usize) -> Row {
    let (who, what, status, since) = match entry {
        Entry::Card(card) => {
            let status = if card.status == CardStatus::Pending { "" } else { card.status.as_str() };
            (
                &card.agent,
                card.headline(),
                detail::tone(card.status).of(status),
                card.answered_at.unwrap_or(card.raised_at),
            )
        }
        Entry::Item(item) => {
            let status = if item.ack_error.is_some() { "failed" } else { item.status.as_str() };
            (&item.proposed_by, items::title(app, item), Tone::Error.of(status), item.proposed_at)
        }
    };
    let marks = status.fit(12).then(Tone::Quiet.of(items::age(app.now, since)).right(5));
    let room = width.saturating_sub(marks.width() + 1);
    Tone::Quiet.of(format!("{who}  ")).and(Tone::Plain, what).pad(room).pad(room + 1).then(marks)
}

pub fn draw(app: &App, canvas: &mut Canvas, area: Rect) {
    let (state, entries) = (&app.cards, app.cards.entries());
    let panel = Panel::titled(if state.is_history { "Answered cards" } else { "Cards" });
    let Some(entry) = state.entry() else {
        let inside = canvas.panel(area, panel);
        if state.entries.is_some() {
            canvas.message(inside, &idle(app));
        }
        return;
    };
    let [list_area, card_area] = match (state.is_zoomed, area.width < WIDE) {
        (true, _) => [Rect::default(), area],
        (_, true) => {
            let lines = (area.height / 4).min(entries.len() as u16 + 2);
            Layout::vertical([Constraint::Length(lines), Constraint::Fill(1)]).areas(area)
        }
        _ => Layout::horizontal([Constraint::Length((area.width * 2 / 5).min(70)), Constraint::Fill(1)]).areas(area),
    };
    if !list_area.is_empty() {
        let corner = Tone::Quiet.of(format!("{} of {}", state.cursor + 1, entries.len()));
        let inside = canvas.panel(list_area, Panel { corner, ..panel });
        let top = state.list_scroll.follow(state.cursor, entries.len(), inside.height.into());
        for (at, entry) in entries.iter().enumerate().skip(top).take(inside.height.into()) {
            canvas.choice(inside, at - top, &list_row(app, entry, inside.width.into()), at == state.cursor);
            canvas.clicks.push((Canvas::line_of(inside, at - top), Click::Select { row: at, column: None }));
        }
    }
    let panel = match entry {
        Entry::Card(card) => {
            let left = (card.status == CardStatus::Pending)
                .then(|| format!("closes in {}", Span(card.expires_at.since(app.now)).rough()));
            Panel {
                corner: Tone::Quiet.of(left.unwrap_or_default()),
                ..Panel::titled(format!("Card {} · {}", card.id, card.title))
            }
        }
        Entry::Item(item) => items::item_panel(app, item),
    };
    let inside = canvas.panel(card_area, panel);
    let width = usize::from(inside.width);
    let raw = |json: crate::Result<Json>| Text::from(json.unwrap_or_default().pretty()).wrap(width);
    let rows = match (entry, state.is_raw) {
        (Entry::Card(card), true) => raw(Json::of(card)),
        (Entry::Item(item), true) => raw(Json::of(item)),
        (Entry::Card(card), false) => detail::rows(card, app.now, width),
        (Entry::Item(item), false) => items::rows(app, item, (width, usize::MAX), false),
    };
    canvas.scrolled(inside, &rows, &state.detail_scroll);
    canvas.clicks.push((card_area, Click::Detail));
}

fn idle(app: &App) -> Vec<Text> {
    if app.cards.is_history {
        return vec![Tone::Strong.of("No card was answered in the last 90 days.")];
    }
    let guardrail = match app.workspace.settings.guardrail {
        true => "An agent's risky action waits here until an admin allows or refuses it.",
        false => {
            "The guardrail is off, so agents' changes to tables are not checked. Settings turns it on. An action that an agent puts behind `loupe guard` waits here anyway."
        }
    };
    let interrupted =
        "So does a method that was cut off while it ran, and a verdict that its proposer could not act on.";
    vec![Tone::Strong.of("No card is waiting."), format!("{guardrail} {interrupted}").into()]
}
