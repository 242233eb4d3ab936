//! What opens over a screen: a question, a picker, a form, a confirmation, the help and the palette.

use std::rc::Rc;

use crossterm::event::KeyCode;
use ratatui::layout::{Constraint, Position, Rect};

use super::app::App;
use super::effects::Effect;
use super::keys::{Action, Mode, Offer, TABLE};
use super::paint::fields::{self, Entry};
use super::paint::{Canvas, Click, Panel, Row, Scroll, Text, Tone};
use super::widgets::{Choice, Form, Handed, Picker, Stroke, TextArea};
use crate::domain::error::Result;
use crate::domain::json::Json;

type Then<T> = Box<dyn FnOnce(&mut App, T)>;
type Submit = Rc<dyn Fn(&mut App, Json) -> Result<()>>;

pub struct Dialog {
    title: String,
    body: Body,
}

enum Body {
    Prompt {
        hint: String,
        verb: &'static str,
        area: TextArea,
        then: Then<String>,
    },
    /// `then` gets the place of the choice, and what was typed.
    Pick {
        picker: Picker,
        then: Then<(usize, String)>,
    },
    Confirm {
        question: Text,
        verb: &'static str,
        is_yes: bool,
        scroll: Scroll,
        then: Then<()>,
    },
    /// It stays open, with what was typed, until the engine has taken it.
    Form {
        form: Box<Form>,
        submit: Submit,
        is_saving: bool,
        refusal: Option<String>,
    },
    Page {
        entries: Vec<Entry>,
        /// These follow the entries, each under its heading.
        sections: Vec<(&'static str, Vec<Entry>)>,
        scroll: Scroll,
    },
}

impl Dialog {
    pub fn takes_text(&self) -> bool {
        matches!(self.body, Body::Prompt { .. } | Body::Pick { .. } | Body::Form { .. })
    }

    /// The footer's keys, where `None` is Enter.
    pub fn offers(&self) -> Vec<(Option<Action>, &'static str)> {
        let leave = (Some(Action::Leave), "cancel");
        match &self.body {
            Body::Prompt { verb, .. } => vec![(None, verb), leave],
            Body::Form { form, .. } if !form.is_picking() => [(Some(Action::Submit), "save"), leave]
                .into_iter()
                .chain(form.offers().into_iter().map(|(action, label)| (Some(action), label)))
                .collect(),
            Body::Pick { .. } | Body::Form { .. } => vec![(None, "choose"), leave],
            Body::Confirm { verb, .. } => {
                vec![(Some(Action::Approve), verb), (Some(Action::Refuse), "no"), (Some(Action::Open), "choose")]
            }
            Body::Page { .. } => {
                vec![(Some(Action::Back), "close"), (Some(Action::Down), "down"), (Some(Action::Up), "up")]
            }
        }
    }

    /// Pickers and prompts sit low, so that what they are about stays in view.
    pub fn draw(&self, canvas: &mut Canvas, screen: Rect) {
        let widest = if matches!(self.body, Body::Page { .. } | Body::Form { .. }) { 104 } else { 76 };
        // Beside a narrow margin, the screen's own borders would only be clutter.
        let outer = screen.centered_horizontally(Constraint::Length(if screen.width < widest + 12 {
            screen.width
        } else {
            widest
        }));
        let width = usize::from(outer.width.saturating_sub(4));
        let open = |canvas: &mut Canvas, lines: usize, is_low: bool| {
            let height = (lines + 2).min(screen.height.into()) as u16;
            let y = match self.body {
                _ if is_low => screen.height.min(26).saturating_sub(height),
                // It grows and shrinks as it is filled in, and must not move under the pointer.
                Body::Form { .. } => (screen.height.saturating_sub(22) / 3).min(screen.height - height),
                _ => (screen.height - height) / 3,
            };
            canvas.panel(
                Rect { y: screen.y + y, height, ..outer },
                Panel { title: Tone::Accent.of(&self.title), ..Panel::default() },
            )
        };
        let below = |area: Rect, lines: usize| Rect {
            y: area.y + lines as u16,
            height: area.height.saturating_sub(lines as u16),
            ..area
        };
        canvas.cursor = None;
        match &self.body {
            Body::Prompt { hint, area, .. } => {
                let ((mut rows, (x, y)), scroll) = (area.rows(width), Scroll::default());
                rows.extend(Tone::Quiet.of(hint).wrap(width));
                let inside = open(canvas, rows.len(), true);
                let top = scroll.follow(y, rows.len(), inside.height.into());
                canvas.scrolled(inside, &rows, &scroll);
                canvas.cursor = Some(Position::new(inside.x + x as u16, inside.y + (y - top) as u16));
            }
            Body::Pick { picker, .. } => {
                let inside = open(canvas, picker.height().min(11), true);
                picker.draw(canvas, inside);
            }
            Body::Confirm { question, verb, is_yes, scroll, .. } => {
                let rows = question.wrap(width);
                let inside = open(canvas, rows.len() + 2, false);
                canvas.scrolled(Rect { height: inside.height.saturating_sub(2), ..inside }, &rows, scroll);
                let button = |label: String, is_on: bool| {
                    if is_on { Tone::Selected.of(format!("[ {label} ]")) } else { format!("  {label}  ").into() }
                };
                let mut line = Canvas::line_of(inside, usize::from(inside.height.saturating_sub(1)));
                for (label, action) in [("No".into(), Action::Refuse), (format!("Yes, {verb}"), Action::Approve)] {
                    let row = button(label, *is_yes == (action == Action::Approve)).fit(line.width.into());
                    canvas.put(line, 0, &row);
                    canvas.clicks.push((Rect { width: row.width() as u16, ..line }, Click::Button(action)));
                    let used = (row.width() as u16 + 2).min(line.width);
                    (line.x, line.width) = (line.x + used, line.width - used);
                }
            }
            Body::Form { form, is_saving, refusal, .. } => {
                let note = if *is_saving {
                    Some(Tone::Quiet.of("Saving…"))
                } else {
                    refusal.as_ref().map(|why| Tone::Error.of(format!("✗ {why}")))
                };
                let note: Vec<Row> = note.iter().flat_map(|note| note.wrap(width)).take(5).collect();
                let inside = open(canvas, note.len() + form.height(width).max(3), false);
                canvas.scrolled(inside, &note, &Scroll::default());
                form.draw(canvas, below(inside, note.len()));
            }
            Body::Page { entries, sections, scroll } => {
                let mut rows = fields::rows(entries, width);
                for (heading, entries) in sections.iter().filter(|(_, entries)| !entries.is_empty()) {
                    rows.push(fields::heading(heading, width));
                    rows.extend(fields::rows(entries, width));
                }
                let inside = open(canvas, rows.len(), false);
                canvas.scrolled(inside, &rows, scroll);
            }
        }
    }
}

impl App {
    fn open(&mut self, title: impl Into<String>, body: Body) {
        self.dialogs.push(Dialog { title: title.into(), body });
    }

    /// One line of text. `verb` says what Enter does.
    pub fn prompt(
        &mut self,
        title: &str,
        hint: &str,
        verb: &'static str,
        text: &str,
        then: impl FnOnce(&mut App, String) + 'static,
    ) {
        self.open(
            title,
            Body::Prompt { hint: hint.into(), verb, area: TextArea::new(text, false), then: Box::new(then) },
        );
    }

    pub fn pick(&mut self, title: &str, picker: Picker, then: impl FnOnce(&mut App, (usize, String)) + 'static) {
        self.open(title, Body::Pick { picker, then: Box::new(then) });
    }

    /// Its default is no.
    pub fn confirm(
        &mut self,
        title: &str,
        question: impl Into<Text>,
        verb: &'static str,
        then: impl FnOnce(&mut App) + 'static,
    ) {
        let then = Box::new(|app: &mut App, ()| then(app));
        self.open(
            title,
            Body::Confirm { question: question.into(), verb, is_yes: false, scroll: Scroll::default(), then },
        );
    }

    /// `submit` starts the work, whose end calls [`end_form`](Self::end_form).
    pub fn form(&mut self, title: &str, form: Form, submit: impl Fn(&mut App, Json) -> Result<()> + 'static) {
        self.open(title, Body::Form { form: Box::new(form), submit: Rc::new(submit), is_saving: false, refusal: None });
    }

    /// Marks the form on top as being saved again, after a question about it has been answered.
    pub fn resume_saving(&mut self) {
        if let Some(Body::Form { is_saving, refusal, .. }) = self.dialogs.last_mut().map(|dialog| &mut dialog.body) {
            (*is_saving, *refusal) = (true, None);
        }
    }

    /// Closes the form that is being saved, or shows on it why it was refused.
    pub fn end_form(&mut self, why_not: Option<String>) {
        let at = self.dialogs.iter().position(|dialog| matches!(dialog.body, Body::Form { is_saving: true, .. }));
        match (at.map(|at| (at, &mut self.dialogs[at].body)), why_not) {
            (Some((_, Body::Form { is_saving, refusal, .. })), Some(why)) => {
                (*is_saving, *refusal) = (false, Some(why))
            }
            (Some((at, _)), _) => self.dialogs.truncate(at),
            (None, Some(why)) => self.complain(why),
            (None, None) => {}
        }
    }

    pub fn page(&mut self, title: &str, entries: Vec<Entry>) {
        self.open(title, Body::Page { entries, sections: Vec::new(), scroll: Scroll::default() });
    }

    /// This screen's actions, then those of every screen.
    fn listed(&self) -> Vec<Action> {
        let offered: Vec<Offer> = self.offers();
        let general =
            TABLE.iter().map(|entry| entry.action).filter(|action| action.is_general() || *action == Action::Undo);
        offered
            .into_iter()
            .map(|(action, _)| action)
            .chain(general)
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect()
    }

    /// This screen's keys, then the terms that it shows, then the keys of every screen.
    pub fn show_help(&mut self) {
        let entry = |action: Action| Entry::new(self.config.keys.all(action).join(" "), action.entry().help);
        if self.mode() == Mode::Typing {
            let typing = TABLE.iter().filter(|key| key.mode == Mode::Typing);
            let entries = typing.map(|key| entry(key.action)).collect();
            return self.page("Keys", entries);
        }
        let offered: Vec<Action> = self.offers().into_iter().map(|(action, _)| action).collect();
        let (own, general): (Vec<_>, Vec<_>) = self.listed().into_iter().partition(|action| offered.contains(action));
        let terms = self.terms_on_screen().into_iter().map(|term| Entry::new(term.name, term.meaning.replace('`', "")));
        let sections = vec![
            ("terms on this screen", terms.collect()),
            ("keys on every screen", general.into_iter().map(entry).collect()),
        ];
        let entries = own.into_iter().map(entry).collect();
        self.open("Keys and terms", Body::Page { entries, sections, scroll: Scroll::default() });
    }

    pub fn show_palette(&mut self) {
        let actions = self.listed();
        let choice = |action: &Action| {
            let (entry, key) = (action.entry(), self.key_of(*action));
            Choice::new(entry.name.replace('_', " "), format!("{key:<5} {}", entry.help))
        };
        self.pick("Commands", Picker::palette(actions.iter().map(choice).collect()), move |app, (i, _)| {
            app.act(actions[i])
        });
    }

    pub fn dialog_action(&mut self, action: Action) {
        let (page, was_drawn) = (self.drawn.page, self.drawn.dialogs == self.dialogs.len());
        let Some(mut dialog) = self.dialogs.pop() else { return };
        match (&mut dialog.body, action) {
            (_, Action::Back)
            | (Body::Confirm { .. }, Action::Refuse)
            | (Body::Page { .. }, Action::Open | Action::Help) => return,
            (Body::Confirm { is_yes: false, .. }, Action::Open) => return,
            (Body::Confirm { .. }, Action::Approve | Action::Open) if was_drawn => {
                return if let Body::Confirm { then, .. } = dialog.body {
                    then(self, ())
                };
            }
            (Body::Confirm { is_yes, .. }, Action::Left | Action::Right) => *is_yes = action == Action::Right,
            (Body::Confirm { scroll, .. } | Body::Page { scroll, .. }, _) => {
                scroll.by(action.steps(page).or(action.scrolls()).unwrap_or(0))
            }
            _ => {}
        }
        self.dialogs.push(dialog);
    }

    pub fn dialog_stroke(&mut self, stroke: &Stroke) {
        let Some(Dialog { title, mut body }) = self.dialogs.pop() else { return };
        let is_leaving = *stroke == Stroke::Action(Action::Leave);
        if stroke.code() == Some(KeyCode::Enter) || *stroke == Stroke::Action(Action::Submit) {
            body = match body {
                Body::Prompt { area, then, .. } => return then(self, area.text().trim().to_owned()),
                Body::Pick { picker, then } => match picker.picked() {
                    Some(picked) => return then(self, (picked, picker.query().to_owned())),
                    None => Body::Pick { picker, then },
                },
                other => other,
            };
        }
        match &mut body {
            Body::Prompt { .. } | Body::Pick { .. } if is_leaving => return,
            Body::Prompt { area, .. } => _ = area.take(stroke),
            Body::Pick { picker, .. } => picker.take(stroke),
            Body::Form { is_saving: true, .. } if is_leaving => return,
            Body::Form { form, .. } if is_leaving && !form.takes_leave() => {
                if form.is_changed() {
                    self.open(title, body);
                    self.confirm("Discard", "What you typed in this form will be lost.", "discard", |app| {
                        drop(app.dialogs.pop())
                    });
                }
                return;
            }
            Body::Form { form, submit, is_saving: is_saving @ false, refusal } => match stroke {
                Stroke::Action(Action::Submit) => {
                    *refusal = form.finish().and_then(|value| submit(self, value).map_err(|error| error.message)).err();
                    *is_saving = refusal.is_none();
                }
                Stroke::Action(Action::FieldOutside) => {
                    self.effects.push(edit_outside(form, Handed::FocusedText, |app, handed, text| {
                        if let Some(Dialog { body: Body::Form { form, .. }, .. }) = app.dialogs.last_mut() {
                            form.take_back(handed, text);
                        }
                    }))
                }
                _ => form.take(stroke),
            },
            _ => {}
        }
        self.open(title, body);
    }
}

pub fn edit_outside(form: &Form, wanted: Handed, then: impl FnOnce(&mut App, Handed, String) + 'static) -> Effect {
    let (handed, text) = form.hand_over(wanted);
    let extension = if handed == Handed::WholeInput { ".json" } else { ".txt" };
    Effect::Edit(text, extension, Box::new(move |app, text| then(app, handed, text)))
}
