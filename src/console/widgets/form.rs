//! A form over any JSON value. Only the leaves that are touched change.

use std::cell::Cell;

use crossterm::event::KeyCode;

use super::form_fields::{self, Field, Input, typed_form};
use super::form_jump::Find;
use super::{Choice, Picker, Stroke};
use crate::console::keys::{Action, Offer, offers};
use crate::console::paint::{Scroll, fields};
use crate::domain::json::{Json, Path, Step};
use crate::domain::queue::form::is_nullable;
use crate::domain::queue::item::Draft;
use crate::domain::queue::schema::Schema;

pub struct Form {
    pub(super) original: Json,
    pub(super) draft: Draft,
    pub(super) schema: Option<Schema>,
    /// Top-level keys that cannot be edited.
    locked: Vec<String>,
    pub(super) fields: Vec<Field>,
    pub(super) focus: usize,
    /// Open on the focused choice.
    pub(super) picker: Option<Picker>,
    pub(super) find: Option<Find>,
    pub(super) last_query: String,
    pub(super) problems: Vec<(Path, String)>,
    pub(super) scroll: Scroll,
    /// The width of the values, as last drawn.
    pub(super) room: Cell<usize>,
}

/// What goes to the user's editor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handed {
    FocusedText,
    WholeInput,
}

/// Where a draft keeps JSON from the editor that did not parse. No field can have this path.
fn whole_input() -> Path {
    Path::default().index(usize::MAX)
}

impl Form {
    pub fn new(original: Json, draft: Option<Draft>, schema: Option<Schema>, locked: Vec<String>) -> Self {
        let draft = draft.unwrap_or_else(|| original.clone().into());
        let (fields, focus, picker, find, last_query, problems, scroll, room) = Default::default();
        let mut form =
            Self { original, draft, schema, locked, fields, focus, picker, find, last_query, problems, scroll, room };
        form.rebuild(&Path::default());
        form
    }

    pub fn draft(&self) -> &Draft {
        &self.draft
    }

    pub fn is_changed(&self) -> bool {
        self.draft.input != self.original || !self.draft.unparsed.is_empty()
    }

    pub fn is_picking(&self) -> bool {
        self.picker.is_some()
    }

    /// Whether `Leave` would end a picker or a search, and not the form.
    pub fn takes_leave(&self) -> bool {
        self.is_picking() || self.find.is_some()
    }

    /// The value, or else the first thing that is wrong with it, where the cursor then goes.
    pub fn finish(&mut self) -> Result<Json, String> {
        self.find = None;
        if self.picker.is_some() {
            self.pick();
        }
        let Some((path, problem)) = self.problems.first() else { return Ok(self.draft.input.clone()) };
        self.focus = self.fields.iter().position(|field| field.path == *path && !field.is_locked).unwrap_or(self.focus);
        Err(if path.0.is_empty() { problem.clone() } else { format!("{path}: {problem}") })
    }

    pub fn offers(&self) -> Vec<Offer> {
        if self.find.is_some() {
            return vec![(Action::Find, "next match")];
        }
        let list = self.list().map(|_| [Action::AddEntry, Action::RemoveEntry]);
        let always = [Action::NextField, Action::Find, Action::FieldOutside, Action::Revert, Action::UndoTyping];
        offers(&list.into_iter().flatten().chain(always).collect::<Vec<_>>())
    }

    pub(super) fn focused(&self) -> Option<&Field> {
        self.fields.get(self.focus).filter(|field| !field.is_locked)
    }

    /// Lists the fields again, and puts the cursor on the first editable one within `path`.
    fn rebuild(&mut self, path: &Path) {
        let (mut paths, schema) = (Vec::new(), self.schema.as_ref());
        form_fields::paths(&self.draft.input, Path::default(), schema, &mut paths);
        let field = |path: Path| {
            let mut field = Field::new(path.clone(), self.draft.input.at(&path.0), schema, &self.locked);
            self.draft.unparsed.iter().filter(|(at, _)| *at == path).for_each(|(_, text)| field.area.set(text));
            field
        };
        self.fields = paths.into_iter().map(field).collect();
        self.draft
            .unparsed
            .retain(|(path, _)| *path == whole_input() || self.fields.iter().any(|field| field.path == *path));
        let within = |depth: usize| {
            self.fields.iter().position(|field| !field.is_locked && field.path.0.starts_with(&path.0[..depth]))
        };
        self.focus = (0..=path.0.len()).rev().find_map(within).unwrap_or(0);
        self.check();
    }

    fn check(&mut self) {
        let typed = |(path, text): &(Path, String)| match self.fields.iter().find(|field| field.path == *path) {
            Some(field) => Some((path.clone(), field.parse().err()?)),
            None => {
                Some((Path::default(), format!("{} Mend it in your editor, or revert.", text.parse::<Json>().err()?)))
            }
        };
        self.problems = self.draft.unparsed.iter().filter_map(typed).collect();
        let filled =
            |input: &Json| self.schema.as_ref().map_or_else(|| input.clone(), |schema| schema.with_defaults(input));
        let (was, is) = (filled(&self.original), filled(&self.draft.input));
        let moved = was.changed_keys(&is).into_iter().filter(|key| self.locked.contains(key));
        self.problems
            .extend(moved.map(|key| (Path::default(), format!("'{key}' is the subject. Change it back, or revert."))));
        self.problems.extend(self.schema.iter().flat_map(|schema| schema.problems(&is)));
    }

    pub fn take(&mut self, stroke: &Stroke) {
        if let Some(picker) = &mut self.picker {
            match stroke {
                Stroke::Action(Action::Leave) => self.picker = None,
                _ if stroke.code() == Some(KeyCode::Enter) => self.pick(),
                _ => picker.take(stroke),
            }
            return;
        }
        if self.jump(stroke) {
            return;
        }
        let is_used = match stroke {
            Stroke::Action(Action::Revert) => return self.revert(),
            Stroke::Action(Action::AddEntry) => return self.add_entry(),
            Stroke::Action(Action::RemoveEntry) => return self.remove_entry(),
            _ => self.edit(stroke).is_some(),
        };
        match (stroke, stroke.code().filter(|_| !is_used)) {
            (Stroke::Action(Action::NextField), _) => self.step(true, true),
            (Stroke::Action(Action::PreviousField), _) => self.step(false, true),
            (_, Some(KeyCode::Down | KeyCode::Enter)) => self.step(true, false),
            (_, Some(KeyCode::Up)) => self.step(false, false),
            _ => {}
        }
    }

    fn step(&mut self, forwards: bool, wraps: bool) {
        let open = || (0..self.fields.len()).filter(|i| !self.fields[*i].is_locked);
        let (near, far) = match forwards {
            true => (open().find(|i| *i > self.focus), open().next()),
            false => (open().rfind(|i| *i < self.focus), open().next_back()),
        };
        self.focus = near.or(far.filter(|_| wraps)).unwrap_or(self.focus);
    }

    /// The value that a field has, or would run with.
    pub(super) fn value_at(&self, path: &Path) -> Option<&Json> {
        self.draft.input.at(&path.0).or_else(|| self.schema.as_ref()?.keyword(path, "default"))
    }

    /// `None` if the focused field has no use for the stroke.
    fn edit(&mut self, stroke: &Stroke) -> Option<()> {
        let field = self.focused()?;
        let value = self.value_at(&field.path);
        let typed = if let Stroke::Key(key) = stroke { key.typed() } else { None };
        match (&field.input, stroke.code()) {
            (Input::Toggle, Some(KeyCode::Char(' ') | KeyCode::Enter | KeyCode::Left | KeyCode::Right)) => {
                self.toggle()
            }
            (Input::Toggle, _) => return None,
            (Input::Choice(options), Some(code @ (KeyCode::Left | KeyCode::Right))) => {
                let steps = if code == KeyCode::Right { 1 } else { options.len().checked_sub(1)? };
                let next = options
                    .iter()
                    .position(|option| Some(option) == value)
                    .map_or(0, |at| (at + steps) % options.len());
                self.put(Some(options.get(next)?.clone()));
            }
            (Input::Choice(options), code)
                if typed.is_some() || code == Some(KeyCode::Enter) || matches!(stroke, Stroke::Paste(_)) =>
            {
                let mut picker =
                    Picker::new(options.iter().map(|option| Choice::new(fields::shown(option), "")).collect(), false);
                picker.step(options.iter().position(|option| Some(option) == value).unwrap_or(0).cast_signed());
                picker.take(stroke);
                self.picker = Some(picker);
            }
            (Input::Choice(_), _) => return None,
            _ => {
                let area = &mut self.fields[self.focus].area;
                let before = area.text().to_owned();
                area.take(stroke).then_some(())?;
                if area.text() != before {
                    self.read_typed();
                }
            }
        }
        Some(())
    }

    pub(super) fn toggle(&mut self) {
        let is_on = self.focused().and_then(|field| self.value_at(&field.path)) == Some(&Json::Bool(true));
        self.put(Some((!is_on).into()));
    }

    fn pick(&mut self) {
        let picked = self.picker.take().and_then(|picker| picker.picked());
        if let (Some(Input::Choice(options)), Some(i)) = (self.focused().map(|field| &field.input), picked) {
            self.put(options.get(i).cloned());
        }
    }

    fn read_typed(&mut self) {
        let Some(field) = self.focused() else { return };
        let (original, text) = (self.original.at(&field.path.0), field.area.text());
        let is_entry = matches!(field.path.0.last(), Some(Step::Index(_)));
        match field.parse() {
            _ if text == typed_form(original)
                && !is_entry
                && !matches!(original, Some(Json::Object(_) | Json::Array(_))) =>
            {
                self.put(original.cloned())
            }
            Ok(value) => self.put(Some(value)),
            Err(_) if text.is_empty() && is_nullable(&field.path, self.schema.as_ref()) => self.put(Some(Json::Null)),
            Err(_) => self.keep_unparsed(field.path.clone(), text.to_owned()),
        }
    }

    fn keep_unparsed(&mut self, path: Path, text: String) {
        self.draft.unparsed.retain(|(at, _)| *at != path);
        self.draft.unparsed.push((path, text));
        self.check();
    }

    /// Sets or removes the focused field's value.
    fn put(&mut self, value: Option<Json>) {
        let Some(path) = self.focused().map(|field| field.path.clone()) else { return };
        self.draft.input.put(&path.0, value);
        self.draft.unparsed.retain(|(at, _)| *at != path);
        self.check();
    }

    fn revert(&mut self) {
        let path = self.focused().map(|field| field.path.clone()).unwrap_or_default();
        let moved: Vec<String> =
            self.original.changed_keys(&self.draft.input).into_iter().filter(|key| self.locked.contains(key)).collect();
        if self.unparsed_input().is_some() || !moved.is_empty() {
            self.draft.unparsed.retain(|(at, _)| *at != whole_input());
            moved
                .iter()
                .for_each(|key| self.draft.input.put(&Path::default().key(key).0, self.original.get(key).cloned()));
            return self.rebuild(&path);
        }
        let original = self.original.at(&path.0).cloned();
        let was_leaf = original.as_ref().is_some_and(|value| value.depth() == 0);
        if let Some(field) = self.fields.get_mut(self.focus).filter(|field| !field.is_locked) {
            field.area.set(&typed_form(original.as_ref()));
        }
        self.put(original);
        if !was_leaf {
            self.rebuild(&path);
        }
    }

    /// The innermost list round the cursor, and the place in it of the entry that the cursor is on.
    fn list(&self) -> Option<(Path, Option<usize>)> {
        let path = &self.focused()?.path;
        let value = self.draft.input.at(&path.0).filter(|value| !value.is_null());
        let is_declared = self.schema.as_ref().and_then(|schema| schema.type_at(path)) == Some("array");
        if value.map_or(is_declared, |value| value.as_array().is_some()) {
            return Some((path.clone(), None));
        }
        path.0.iter().enumerate().rev().find_map(|(depth, step)| match step {
            Step::Index(i) => Some((Path(path.0[..depth].to_vec()), Some(*i))),
            Step::Key(_) => None,
        })
    }

    fn add_entry(&mut self) {
        let Some((list, after)) = self.list() else { return };
        let mut items = self.draft.input.at(&list.0).and_then(Json::as_array).unwrap_or_default().to_vec();
        let at = after.map_or(items.len(), |i| i + 1);
        let like = after.and_then(|i| items.get(i)).or_else(|| self.original.at(&list.index(0).0));
        items.insert(at, form_fields::blank(like, &list.index(at), self.schema.as_ref()));
        self.draft.input.put(&list.0, Some(Json::Array(items)));
        self.draft.unparsed.retain(|(path, _)| !path.0.starts_with(&list.0) || *path == whole_input());
        self.rebuild(&list.index(at));
    }

    fn remove_entry(&mut self) {
        let (gone, next) = match (self.list(), self.focused()) {
            (Some((list, Some(i))), _) => (list.index(i), list.index(i.saturating_sub(1))),
            // A field that the schema lists stays in the form, so that it can be filled again.
            (_, Some(field)) if self.schema.as_ref().is_some_and(|schema| schema.declares(&field.path)) => {
                (field.path.clone(), field.path.clone())
            }
            _ => return,
        };
        self.draft.input.put(&gone.0, None);
        self.draft
            .unparsed
            .retain(|(path, _)| !path.0.starts_with(&gone.0[..gone.0.len() - 1]) || *path == whole_input());
        self.rebuild(&next);
    }

    fn unparsed_input(&self) -> Option<&str> {
        self.draft.unparsed.iter().find(|(path, _)| *path == whole_input()).map(|(_, text)| text.as_str())
    }

    pub fn focus_on(&mut self, key: &str) {
        self.rebuild(&Path::default().key(key));
    }

    /// The free texts that have a value, each with its place.
    fn texts(&self) -> impl Iterator<Item = (usize, &Json)> {
        let open = self.fields.iter().enumerate().filter(|(_, field)| field.input == Input::Text && !field.is_locked);
        open.filter_map(|(i, field)| Some((i, self.draft.input.at(&field.path.0)?)))
    }

    /// Puts the cursor on the prose, if there is any, since ids, names and addresses are seldom what gets edited.
    pub fn on_prose(mut self) -> Self {
        let ranked = self.texts().filter_map(|(i, text)| Some((self.fields[i].prose_rank(&text.text())?, i)));
        self.focus = ranked.max().map_or(self.focus, |(_, i)| i);
        self
    }

    /// Puts the cursor on the one free text, and returns false if there are none or several.
    pub fn focus_only_text(&mut self) -> bool {
        let [(only, _)] = Vec::from_iter(self.texts())[..] else { return false };
        self.focus = only;
        true
    }

    /// The text for the user's editor: the focused text if `wanted` and there is one, or else the input as JSON.
    pub fn hand_over(&self, wanted: Handed) -> (Handed, String) {
        match (self.unparsed_input(), self.focused()) {
            (Some(text), _) => (Handed::WholeInput, text.to_owned()),
            (None, Some(field)) if wanted == Handed::FocusedText && field.input == Input::Text => {
                (wanted, field.area.text().to_owned())
            }
            _ => (Handed::WholeInput, self.draft.input.pretty()),
        }
    }

    pub fn take_back(&mut self, handed: Handed, text: String) {
        if let (Handed::FocusedText, Some(field)) = (handed, self.fields.get_mut(self.focus)) {
            field.area.set(&text);
            return self.read_typed();
        }
        match text.parse::<Json>() {
            Ok(input) => {
                self.draft = input.into();
                self.rebuild(&self.focused().map(|field| field.path.clone()).unwrap_or_default());
            }
            Err(_) => self.keep_unparsed(whole_input(), text),
        }
    }
}
