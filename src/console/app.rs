//! The console's state, and how each event reaches the part that it is for.

use std::time::Duration;

use crossterm::event::{Event, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::config::Config;
use super::dialog::Dialog;
use super::effects::{Effect, Loads, Part};
use super::keys::{Action, Key, Mode, Offer};
use super::paint::{Click, Text, Tone};
use super::undo::Undo;
use super::widgets::Stroke;
use super::{agreement, apps, cards, data, opinions, queue, settings};
use crate::domain::error::{Code, Error};
use crate::domain::guardrail::card::CardStatus;
use crate::domain::ids::{CardId, FieldId, ItemId, OpinionId, RowId};
use crate::domain::log::Topic;
use crate::domain::team::opinion::OpinionState;
use crate::domain::time::Timestamp;
use crate::engine::admin::{Describe, Workspace};
use crate::engine::columns::Seen;

/// How long decision keys are ignored after something has appeared by itself.
const GUARD: Duration = Duration::from_millis(500);

/// Whether the server as a whole cannot be used.
pub fn is_outage(error: &Error) -> bool {
    matches!(error.code, Code::Unreachable | Code::Unauthenticated)
}

pub enum Start {
    Anywhere,
    Triage { table: String, field: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Screen {
    Queue,
    Data,
    Cards,
    Agreement,
    Settings,
    Apps,
    Opinions,
}

impl Screen {
    pub const ALL: [(Self, Action); 7] = [
        (Self::Queue, Action::Queue),
        (Self::Data, Action::Data),
        (Self::Cards, Action::Cards),
        (Self::Agreement, Action::Agreement),
        (Self::Settings, Action::Settings),
        (Self::Apps, Action::Apps),
        (Self::Opinions, Action::Opinions),
    ];
}

/// What a decision key would act on.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Item { id: ItemId, revision: i64 },
    Card { id: CardId, status: CardStatus },
    Opinion { id: OpinionId, state: OpinionState },
    Cell { field: FieldId, row: RowId, seen: Seen, lettered: Vec<String> },
}

/// What the last frame showed.
#[derive(Default)]
pub struct Drawn {
    pub target: Option<Target>,
    pub dialogs: usize,
    pub clicks: Vec<(Rect, Click)>,
    /// Half a screen, in lines. Zero while the terminal is too small to show anything.
    pub page: usize,
    pub area: Rect,
}

pub struct Notice {
    pub text: Text,
    pub until: Timestamp,
    pub is_error: bool,
    /// It answers the last key, so the next key ends it. Other errors come late, and must outlast a quick reviewer.
    is_answer: bool,
}

pub struct App {
    pub config: Config,
    pub now: Timestamp,
    pub workspace: Workspace,
    pub screen: Screen,
    pub queue: queue::State,
    pub data: data::State,
    pub cards: cards::State,
    pub agreement: agreement::State,
    pub settings: settings::State,
    pub apps: apps::State,
    pub opinions: opinions::State,
    /// The last is on top.
    pub dialogs: Vec<Dialog>,
    pub notice: Option<Notice>,
    /// Why the server cannot be used, for as long as that lasts.
    pub outage: Option<Error>,
    pub undo: Undo,
    pub drawn: Drawn,
    pub loads: Loads,
    pub effects: Vec<Effect>,
    guarded_until: Timestamp,
    last_key: Timestamp,
}

impl App {
    pub fn new(config: Config, workspace: Workspace, start: Start, now: Timestamp) -> Self {
        let has_only_data = workspace.methods.is_empty() && !workspace.tables.is_empty();
        let screen = if has_only_data || matches!(start, Start::Triage { .. }) { Screen::Data } else { Screen::Queue };
        let data = data::State::new(&workspace, start);
        let (queue, cards, agreement, settings, dialogs, notice, undo, drawn, loads, effects) = Default::default();
        let (apps, opinions, guarded_until, last_key) = Default::default();
        Self {
            config,
            now,
            workspace,
            screen,
            queue,
            data,
            cards,
            agreement,
            settings,
            apps,
            opinions,
            dialogs,
            notice,
            outage: None,
            undo,
            drawn,
            loads,
            effects,
            guarded_until,
            last_key,
        }
    }

    /// Follows each batch of events: starts the loads that are due, and returns when to be called again.
    pub fn start_loads(&mut self) -> Timestamp {
        self.notice.take_if(|notice| notice.until <= self.now);
        self.loads.tick(self.now);
        self.load(Part::Workspace, |session| session.run(Describe::default()), Self::take_workspace);
        queue::start_loads(self);
        match self.screen {
            Screen::Queue => {}
            Screen::Data => data::start_loads(self),
            Screen::Cards => cards::start_loads(self),
            Screen::Agreement => agreement::start_loads(self),
            Screen::Settings => settings::start_loads(self),
            Screen::Apps => apps::start_loads(self),
            Screen::Opinions => opinions::start_loads(self),
        }
        self.notice.iter().map(|notice| notice.until).fold(self.loads.wake, Timestamp::min)
    }

    fn take_workspace(&mut self, workspace: Workspace) {
        let old = std::mem::replace(&mut self.workspace, workspace);
        let has_arrivals = self.workspace.pending_items > old.pending_items
            || self.workspace.interrupted_items > old.interrupted_items
            || self.workspace.failed_items > old.failed_items
            || self.workspace.pending_cards > old.pending_cards;
        // Someone who is at the keys needs no bell, least of all for their own undo.
        if has_arrivals && self.config.bell && self.now.since(self.last_key) > Duration::from_secs(1) {
            self.effects.push(Effect::Bell);
        }
        if self.outage.take().is_some() {
            self.notice = None;
            self.tell(Tone::Good.of("✓ Connected again."));
            Topic::ALL.iter().for_each(|topic| self.loads.changed(*topic));
            queue::save_edits(self);
        }
        data::follow_tables(self);
        data::announce(self, &old);
    }

    pub fn event(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.last_key = self.now;
                self.notice.take_if(|notice| notice.is_error && notice.is_answer);
                let before = self.notice.as_ref().map(|notice| notice.text.plain());
                self.key(key.into());
                if let Some(notice) = &mut self.notice {
                    notice.is_answer = Some(notice.text.plain()) != before;
                }
            }
            Event::Paste(text) if self.mode() == Mode::Typing => self.stroke(&Stroke::Paste(text)),
            Event::Mouse(mouse) => self.mouse(mouse),
            _ => {}
        }
    }

    pub fn mode(&self) -> Mode {
        let is_editing = self.screen == Screen::Queue && self.queue.is_editing();
        if self.dialogs.last().map_or(is_editing, Dialog::takes_text) { Mode::Typing } else { Mode::Browsing }
    }

    fn key(&mut self, key: Key) {
        let mode = self.mode();
        let bound = self.config.keys.action(mode, key);
        // An option's key acts where the screen has no other use for it.
        let option = self.config.keys.action(Mode::Choosing, key).filter(|option| {
            let offers = self.offers();
            let is_offered = |action: Action| offers.iter().any(|(offered, _)| *offered == action);
            let is_taken = bound.is_some_and(|it| is_offered(it) || it.is_general() || it == Action::Undo);
            mode == Mode::Browsing && self.dialogs.is_empty() && is_offered(*option) && !is_taken
        });
        match (option.or(bound), mode) {
            (Some(action), _) => self.act(action),
            // Esc and a quick next key arrive as one, with Alt.
            (None, Mode::Browsing) if key.alt => {
                [Key { code: crossterm::event::KeyCode::Esc, alt: false, control: false }, Key { alt: false, ..key }]
                    .into_iter()
                    .for_each(|key| self.key(key))
            }
            (None, Mode::Browsing | Mode::Choosing) => {}
            (None, Mode::Typing) => self.stroke(&Stroke::Key(key)),
        }
    }

    fn stroke(&mut self, stroke: &Stroke) {
        // Nothing is typed blind. Leaving loses nothing.
        if self.drawn.page == 0 && *stroke != Stroke::Action(Action::Leave) {
            return;
        }
        if self.dialogs.is_empty() { queue::type_into_edit(self, stroke) } else { self.dialog_stroke(stroke) }
    }

    pub fn act(&mut self, action: Action) {
        let screens = self.screens();
        let at = screens.iter().position(|(screen, _)| *screen == self.screen).unwrap_or(0);
        let step = |by: usize| screens[(at + by) % screens.len()].0;
        self.config.is_first_run &= !matches!(action, Action::Approve | Action::Submit | Action::Help | Action::Back);
        match action {
            Action::Quit if !self.dialogs.is_empty() => self.dialog_action(Action::Back),
            Action::TypingQuit if !self.dialogs.is_empty() => self.stroke(&Stroke::Action(Action::Leave)),
            Action::Quit | Action::TypingQuit if self.outage.is_some() && !self.queue.unsaved.is_empty() => {
                let question = "Your latest typing has not reached the server. If you stay, it is sent once the server \
                                is back. If you quit, it is only printed.";
                self.confirm("Quit", question, "quit", |app| app.effects.push(Effect::Quit))
            }
            Action::Quit | Action::TypingQuit => self.effects.push(Effect::Quit),
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Redraw => self.effects.push(Effect::Redraw),
            Action::Leave => self.stroke(&Stroke::Action(action)),
            // Nothing is done blind.
            _ if self.drawn.page == 0 => {}
            Action::TypingHelp => self.show_help(),
            _ if action.entry().mode == Mode::Typing => self.stroke(&Stroke::Action(action)),
            _ if !self.dialogs.is_empty() => self.dialog_action(action),
            Action::Back if self.notice.take_if(|notice| notice.is_error).is_some() => {}
            Action::Help => self.show_help(),
            Action::Commands => self.show_palette(),
            Action::Undo => self.undo_last(),
            Action::NextScreen => self.go(step(1)),
            Action::PreviousScreen => self.go(step(screens.len() - 1)),
            _ => match (Screen::ALL.iter().find(|(_, goes)| *goes == action), self.screen) {
                (Some((screen, _)), _) => self.go(*screen),
                (_, Screen::Queue) => queue::act(self, action),
                (_, Screen::Data) => data::act(self, action),
                (_, Screen::Cards) => cards::act(self, action),
                (_, Screen::Agreement) => agreement::act(self, action),
                (_, Screen::Settings) => settings::act(self, action),
                (_, Screen::Apps) => apps::act(self, action),
                (_, Screen::Opinions) => opinions::act(self, action),
            },
        }
    }

    /// Those that have a tab. Apps and Opinions get one once they have something to show.
    pub fn screens(&self) -> Vec<(Screen, Action)> {
        let has_tab = |(screen, _): &(Screen, Action)| match screen {
            _ if *screen == self.screen => true,
            Screen::Apps => self.workspace.apps > 0,
            Screen::Opinions => self.workspace.open_opinions > 0,
            _ => true,
        };
        Screen::ALL.into_iter().filter(has_tab).collect()
    }

    pub fn go(&mut self, screen: Screen) {
        self.queue.stop_editing();
        self.notice.take_if(|notice| !notice.is_error && screen != self.screen);
        self.screen = screen;
        self.loads.reload_all();
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let under =
            self.drawn.clicks.iter().rev().find(|(area, _)| area.contains(Position::new(mouse.column, mouse.row)));
        let (under, is_browsing) = (under.map(|(_, click)| *click), self.mode() == Mode::Browsing);
        match (mouse.kind, under) {
            (MouseEventKind::ScrollDown, _) if !is_browsing => {
                self.key(Key { code: crossterm::event::KeyCode::Down, control: false, alt: false })
            }
            (MouseEventKind::ScrollUp, _) if !is_browsing => {
                self.key(Key { code: crossterm::event::KeyCode::Up, control: false, alt: false })
            }
            (MouseEventKind::ScrollDown, Some(Click::Detail)) => self.act(Action::ScrollDown),
            (MouseEventKind::ScrollUp, Some(Click::Detail)) => self.act(Action::ScrollUp),
            (MouseEventKind::ScrollDown, _) => self.act(Action::Down),
            (MouseEventKind::ScrollUp, _) => self.act(Action::Up),
            (MouseEventKind::Down(MouseButton::Left), Some(Click::Field { field, line, left })) if !is_browsing => {
                self.stroke(&Stroke::Click { field, at: (mouse.column.saturating_sub(left).into(), line) })
            }
            (MouseEventKind::Down(MouseButton::Left), Some(Click::Choice(at))) if !is_browsing => {
                self.stroke(&Stroke::Choose(at))
            }
            (MouseEventKind::Down(MouseButton::Left), Some(Click::Button(action))) => self.dialog_action(action),
            (MouseEventKind::Down(MouseButton::Left), Some(click)) if is_browsing && self.dialogs.is_empty() => {
                match (click, self.screen) {
                    (Click::Do(action), _) => self.act(action),
                    (Click::Select { row, .. }, Screen::Queue) => self.queue.list_mut().select(row),
                    (Click::Select { row, .. }, Screen::Cards) => self.cards.select(row),
                    (Click::Select { row, column }, Screen::Data) => data::select(self, row, column),
                    (Click::Select { row, column }, Screen::Agreement) => self.agreement.select(row, column),
                    (Click::Select { row, .. }, Screen::Settings) => self.settings.cursor = row,
                    (Click::Select { row, .. }, Screen::Apps) => self.apps.cursor = row,
                    (Click::Select { row, .. }, Screen::Opinions) => self.opinions.cursor = row,
                    (Click::Detail | Click::Button(_) | Click::Choice(_) | Click::Field { .. }, _) => {}
                }
            }
            _ => {}
        }
    }

    /// What the screen under any dialogs can do now, the most useful first.
    pub fn offers(&self) -> Vec<Offer> {
        match self.screen {
            Screen::Queue => queue::offers(self),
            Screen::Data => data::offers(self),
            Screen::Cards => cards::offers(self),
            Screen::Agreement => agreement::offers(self),
            Screen::Settings => settings::offers(),
            Screen::Apps => apps::offers(self),
            Screen::Opinions => opinions::offers(self),
        }
    }

    pub fn target(&self) -> Option<Target> {
        match self.screen {
            Screen::Queue => self.queue.list().target(),
            Screen::Cards => self.cards.target(),
            Screen::Data => data::target(self),
            Screen::Opinions => self.opinions.target(),
            Screen::Agreement | Screen::Settings | Screen::Apps => None,
        }
    }

    /// Ignores decision keys for a moment if what they would act on is no longer `before`.
    pub fn guard_against_change(&mut self, before: Option<&Target>) {
        if self.target().as_ref() != before {
            self.guarded_until = self.now + GUARD;
        }
    }

    /// Whether the reviewer has had the chance to see what a decision would act on.
    pub fn may_decide(&mut self) -> bool {
        if self.outage.is_some() {
            self.tell(Tone::Warning.of("Nothing can be decided until the server is back."));
            return false;
        }
        let is_seen = self.target() == self.drawn.target && self.now >= self.guarded_until && !self.undo.is_under_way();
        if !is_seen {
            self.tell(Tone::Warning.of("That key came too soon, and decided nothing. Look, then press it again."));
        }
        is_seen
    }

    pub fn tell(&mut self, text: impl Into<Text>) {
        let is_fresh = |notice: &Notice| notice.is_error && notice.until.since(self.now) > Duration::from_secs(8);
        if !self.notice.as_ref().is_some_and(is_fresh) {
            self.notice = Some(Notice {
                text: text.into(),
                until: self.now + Duration::from_secs(4),
                is_error: false,
                is_answer: false,
            });
        }
    }

    pub fn complain(&mut self, message: impl AsRef<str>) {
        let text = Tone::Error.of("✗ ").and(Tone::Plain, message.as_ref());
        self.notice =
            Some(Notice { text, until: self.now + Duration::from_secs(12), is_error: true, is_answer: false });
    }

    pub fn fail(&mut self, error: &Error) {
        self.complain(&error.message);
    }

    /// For work that nobody asked for. A lost server is said once, and stays said until the workspace is read again.
    pub fn fail_quietly(&mut self, error: Error) {
        if is_outage(&error) {
            self.outage = Some(error);
            self.loads.refresh(Part::Workspace);
        } else {
            self.fail(&error);
        }
    }

    pub fn is_reviewer(&self) -> bool {
        self.workspace.actor.check(crate::types::Need::Reviewer, "").is_ok()
    }

    /// The key for an action, for use in a sentence.
    pub fn key_of(&self, action: Action) -> String {
        self.config.keys.of(action)
    }
}
