//! Going straight to a place in a form: by typing a part of it, or with the mouse.

use std::ops::Range;

use crossterm::event::KeyCode;
use regex::RegexBuilder;

use super::form_fields::{Field, Input};
use super::{Form, Stroke, TextArea};
use crate::console::keys::Action;

/// Of a letter that a long text has everywhere, no more are listed.
const MOST: usize = 1_000;

pub struct Find {
    pub query: TextArea,
    /// The field that the search began in, whose matches come first.
    from: usize,
    pub nth: usize,
    pub count: usize,
}

impl Form {
    /// Returns false for a stroke that is the form's own. That also ends a search.
    pub(super) fn jump(&mut self, stroke: &Stroke) -> bool {
        let find = match (self.find.take(), stroke, stroke.code()) {
            (_, Stroke::Click { field, at }, _) => {
                self.go_to(*field, None);
                self.fields.get_mut(*field).into_iter().for_each(|field| field.area.point(self.room.get(), *at));
                return true;
            }
            (None, Stroke::Action(Action::Find), _) => {
                Find { query: TextArea::default(), from: self.focus, nth: 0, count: 0 }
            }
            (Some(find), Stroke::Action(Action::Find), _) => Find { nth: find.nth + 1, ..find },
            (Some(_), Stroke::Action(Action::Leave), _) | (Some(_), _, Some(KeyCode::Enter)) => return true,
            (Some(mut find), Stroke::Paste(_) | Stroke::Action(Action::DeleteWord | Action::DeleteToStart), _)
            | (Some(mut find), _, Some(KeyCode::Char(_) | KeyCode::Backspace)) => {
                find.query.take(stroke);
                Find { nth: 0, ..find }
            }
            _ => return false,
        };
        let mut found = self.matches(&find);
        let (count, nth) = (found.len(), find.nth % found.len().max(1));
        let (field, range) = if found.is_empty() { (find.from, None) } else { found.swap_remove(nth) };
        self.go_to(field, range);
        self.find = Some(Find { nth, count, ..find });
        true
    }

    fn go_to(&mut self, field: usize, range: Option<Range<usize>>) {
        self.fields.iter_mut().for_each(|field| field.area.select(None));
        if let Some(target) = self.fields.get_mut(field).filter(|field| !field.is_locked) {
            target.area.select(range);
            self.focus = field;
        }
    }

    /// Texts come before fields' names. A number that is found by its name is selected whole, to be typed over.
    fn matches(&self, find: &Find) -> Vec<(usize, Option<Range<usize>>)> {
        let pattern = RegexBuilder::new(&regex::escape(find.query.text())).case_insensitive(true).build();
        let Some(pattern) = pattern.ok().filter(|_| !find.query.text().is_empty()) else { return Vec::new() };
        let mut open: Vec<(usize, &Field)> = self.fields.iter().enumerate().filter(|(_, it)| !it.is_locked).collect();
        open.sort_by_key(|(i, _)| *i < find.from);
        let texts = open
            .iter()
            .filter(|(_, field)| field.is_typed())
            .flat_map(|(i, field)| pattern.find_iter(field.area.text()).map(|found| (*i, Some(found.range()))));
        let named = open.iter().filter(|(_, field)| pattern.is_match(&self.label(field)));
        let names = named.map(|(i, field)| (*i, (field.input == Input::Number).then(|| 0..field.area.text().len())));
        texts.take(MOST).chain(names).collect()
    }
}
