//! One whole frame: the header, the screen, any notice, the footer and the dialogs.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};

use super::app::{App, Drawn, Screen};
use super::glossary::{self, Term};
use super::keys::{Action, Mode};
use super::paint::{Canvas, Click, Row, Scroll, Text, Tone};
use super::{agreement, apps, cards, data, opinions, queue, settings};
use crate::domain::error::Code;
use crate::domain::text::words;
use crate::engine::decisions::EncoderState;

const SMALLEST: (u16, u16) = (80, 24);

#[derive(Clone, PartialEq)]
pub struct Frame {
    pub buffer: Buffer,
    pub cursor: Option<Position>,
}

impl App {
    /// Draws the state, and notes what was shown, since decisions are bound to that.
    pub fn draw(&mut self, area: Rect) -> Frame {
        let mut canvas = Canvas::new(area, &self.config.theme);
        let has_room = area.width >= SMALLEST.0 && area.height >= SMALLEST.1;
        if has_room {
            draw(self, &mut canvas, area);
        } else {
            let text = format!(
                "loupe needs more room: {}×{}, and this is {}×{}.",
                SMALLEST.0, SMALLEST.1, area.width, area.height
            );
            Text::from(text).wrap(area.width.into()).iter().enumerate().for_each(|(y, row)| canvas.put(area, y, row));
        }
        let Canvas { buffer, cursor, clicks, .. } = canvas;
        let drawn = Drawn {
            target: self.target(),
            dialogs: self.dialogs.len(),
            clicks,
            page: usize::from(area.height / 2).saturating_sub(2),
            area,
        };
        self.drawn = if has_room { drawn } else { Drawn::default() };
        Frame { buffer, cursor }
    }

    /// The glossary's terms that the screen shows now.
    pub fn terms_on_screen(&self) -> Vec<&'static Term> {
        let mut canvas = Canvas::new(self.drawn.area, &self.config.theme);
        draw(self, &mut canvas, self.drawn.area);
        glossary::terms_on(&canvas.buffer)
    }
}

fn draw(app: &App, canvas: &mut Canvas, area: Rect) {
    let width = usize::from(area.width) - 2;
    let notice = app
        .notice
        .as_ref()
        .map(|notice| notice.text.clone())
        .or_else(|| standing(app))
        .or_else(|| welcome(app))
        .unwrap_or_default()
        .wrap(width);
    let lines = [
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(notice.len().min(4) as u16),
        Constraint::Length(1),
    ];
    let [top, body, notice_area, bottom] = Layout::vertical(lines).areas(area);
    header(app, canvas, top.inner(Margin::new(1, 0)));
    match app.screen {
        Screen::Queue => queue::draw(app, canvas, body),
        Screen::Data => data::draw(app, canvas, body),
        Screen::Cards => cards::draw(app, canvas, body),
        Screen::Agreement => agreement::draw(app, canvas, body),
        Screen::Settings => settings::draw(app, canvas, body),
        Screen::Apps => apps::draw(app, canvas, body),
        Screen::Opinions => opinions::draw(app, canvas, body),
    }
    canvas.scrolled(notice_area.inner(Margin::new(1, 0)), &notice, &Scroll::default());
    footer(app, canvas, bottom.inner(Margin::new(1, 0)));
    if let Some(dialog) = app.dialogs.last() {
        dialog.draw(canvas, body);
    }
}

/// What the reviewer should know for as long as it lasts.
fn standing(app: &App) -> Option<Text> {
    let workspace = &app.workspace;
    let warning = |lead: &str, message: &str| Tone::Warning.of(format!("! {lead}")).and(Tone::Plain, message);
    let manifest = workspace
        .manifest_problem
        .as_ref()
        .map(|problem| warning("The last good manifest is in use. ", &problem.message));
    let background =
        workspace.background_problem.as_ref().map(|problem| warning("Background work failed. ", &problem.message));
    let outage = app.outage.as_ref().map(|error| match error.code {
        Code::Unreachable => {
            warning("The server is out of reach. ", "Your edits are kept here, and loupe keeps trying.")
        }
        _ => warning("", &error.message),
    });
    let alert =
        workspace.alerts.first().filter(|_| app.screen != Screen::Agreement && !app.queue.is_editing()).map(|alert| {
            let more = workspace.alerts.len() - 1;
            let more = if more > 0 { format!(", and {more} more") } else { String::new() };
            warning("", &alert.message).and(Tone::Quiet, format!(" {} shows it{more}.", app.key_of(Action::Agreement)))
        });
    outage.or(manifest).or(background).or(alert).or_else(|| match workspace.unready_encoder()? {
        EncoderState::Fetching { done, total } => {
            let filled = (done * 20).checked_div(*total).unwrap_or(0).min(20) as usize;
            let sizes = format!(" {} of {} MB", done / 1_000_000, total / 1_000_000);
            Some(
                Text::from("Fetching the sentence encoder, once  ")
                    .and(Tone::Accent, "█".repeat(filled))
                    .and(Tone::Quiet, "░".repeat(20 - filled) + &sizes),
            )
        }
        EncoderState::Lacking { message }
            if !matches!(app.screen, Screen::Cards | Screen::Agreement) && !app.queue.is_editing() =>
        {
            Some(warning("", message))
        }
        _ => None,
    })
}

/// Until a newcomer has decided something, or has found the help.
fn welcome(app: &App) -> Option<Text> {
    let [approve, edit, undo, help] =
        [Action::Approve, Action::Edit, Action::Undo, Action::Help].map(|it| app.key_of(it));
    let hint = format!(
        "{approve} takes what the model proposed, {edit} changes it first, and {undo} takes a decision back. The digits switch screens, and {help} explains keys and terms."
    );
    (app.config.is_first_run && app.mode() == Mode::Browsing)
        .then(|| Tone::Accent.of("New here? ").and(Tone::Plain, hint))
}

fn header(app: &App, canvas: &mut Canvas, area: Rect) {
    let workspace = &app.workspace;
    let to_review =
        workspace.tables.iter().flat_map(|table| table.ai_columns()).map(|(_, column)| column.counts.review).sum();
    let counts = [
        workspace.pending_items,
        to_review,
        workspace.pending_cards + workspace.interrupted_items + workspace.failed_items,
        0,
        0,
        0,
        workspace.open_opinions,
    ];
    let tab = |(screen, action): &(Screen, Action)| {
        let count = counts[*screen as usize];
        let (name, count) =
            (action.entry().label, if count > 0 { format!(" {}", words::thousands(count)) } else { String::new() });
        // With every tab there, 80 columns have no room for all of their names.
        let is_crowded = area.width < 100 && app.screens().len() == Screen::ALL.len() && *screen != app.screen;
        let name = if is_crowded { &name[..name.len().min(5)] } else { name };
        let text = match *screen == app.screen {
            true => Tone::Selected.of(format!(" {} {name}{count} ", app.key_of(*action))),
            false => Tone::Quiet
                .of(format!(" {} ", app.key_of(*action)))
                .and(Tone::Plain, name)
                .and(Tone::Accent, count + " "),
        };
        (text.fit(24), *action)
    };
    let tabs: Vec<(Row, Action)> = app.screens().iter().map(tab).collect();
    let (width, me) = (usize::from(area.width), Tone::Quiet.of(&workspace.actor.name));
    let left = width.saturating_sub(tabs.iter().map(|(tab, _)| tab.width()).sum::<usize>() + me.width(12) + 2);
    let name = Tone::Strong.of(&workspace.name);
    let brand =
        if name.width(left) + 8 <= left { Tone::Accent.of("loupe").and(Tone::Quiet, " · ") } else { Text::default() };
    let mut row = brand.then(name).fit(left).then(Row::default().pad(1));
    for (tab, action) in tabs {
        canvas
            .clicks
            .push((Rect { x: area.x + row.width() as u16, width: tab.width() as u16, ..area }, Click::Do(action)));
        row = row.then(tab);
    }
    let rest = width.saturating_sub(row.width());
    canvas.put(area, 0, &row.then(me.right(rest)));
}

/// As many of the offers as fit, and always the way to the rest.
fn footer(app: &App, canvas: &mut Canvas, area: Rect) {
    let hint = |(action, label): (Option<Action>, &str)| {
        Tone::Accent
            .of(action.map_or("Enter".into(), |action| app.key_of(action)))
            .and(Tone::Plain, format!(" {label}  "))
    };
    let (offers, last) = match (app.dialogs.last(), app.mode()) {
        (Some(dialog), _) => (dialog.offers(), &[][..]),
        (None, mode) => {
            let offers = app
                .offers()
                .into_iter()
                .filter(|(_, label)| !label.is_empty())
                .map(|(action, label)| (Some(action), label));
            (
                offers.collect(),
                if mode == Mode::Typing { &[Action::TypingHelp][..] } else { &[Action::Commands, Action::Help] },
            )
        }
    };
    let last = last.iter().fold(Text::default(), |text, action| text.then(hint((Some(*action), action.entry().label))));
    let (width, mut text) = (usize::from(area.width) + 2, Text::default());
    for hint in offers.into_iter().map(hint) {
        if text.width(width) + hint.width(width) + last.width(width) > width {
            break;
        }
        text = text.then(hint);
    }
    canvas.put(area, 0, &text.then(last).fit(width));
}
