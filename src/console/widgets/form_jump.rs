//! Going straight to a place in a form: by typing a part of it, or with the mouse.

use std::ops::Range;

use crossterm::event::KeyCode;
use regex::RegexBuilder;
use unicode_segmentation::GraphemeCursor;

use super::form_fields::{Field, Input};
use super::{Form, Stroke, TextArea};
use crate::console::keys::Action;

/// Of a letter that a long text has everywhere, no more are listed.
const MOST: usize = 1_000;

pub struct Find {
    pub query: TextArea,
    /// The focus and each field's cursor when it began. Matches are counted from there, and giving up returns there.
    focus: usize,
    cursors: Vec<usize>,
    pub nth: usize,
    pub count: usize,
}

/// A field, and what to select in it.
type Match = (usize, Option<Range<usize>>);

impl Form {
    /// Returns false for a stroke that is the form's own. That also ends a search.
    pub(super) fn jump(&mut self, stroke: &Stroke) -> bool {
        let find = match (self.find.take(), stroke, stroke.code()) {
            (_, Stroke::Click { field, at }, _) => {
                self.click(*field, *at);
                return true;
            }
            (None, Stroke::Action(Action::Find), _) => {
                let cursors = self.fields.iter().map(|field| field.area.cursor()).collect();
                Find { query: TextArea::default(), focus: self.focus, cursors, nth: 0, count: 0 }
            }
            (Some(find), Stroke::Action(Action::Find), _) if find.query.text().is_empty() => {
                Find { query: TextArea::new(&self.last_query, false), ..find }
            }
            (Some(find), Stroke::Action(Action::Find), _) => Find { nth: find.nth + 1, ..find },
            (Some(find), Stroke::Action(Action::Leave), _) => {
                self.go_back(&find);
                return true;
            }
            // What is typed next is meant for the match, so it must not land elsewhere.
            (Some(find @ Find { count: 0, .. }), _, Some(KeyCode::Enter)) => find,
            (Some(_), _, Some(KeyCode::Enter)) => return true,
            (Some(mut find), Stroke::Paste(_) | Stroke::Action(Action::DeleteWord | Action::DeleteToStart), _)
            | (Some(mut find), _, Some(KeyCode::Char(_) | KeyCode::Backspace)) => {
                find.query.take(stroke);
                self.last_query = find.query.text().to_owned();
                Find { nth: 0, ..find }
            }
            _ => return false,
        };
        self.go_back(&find);
        let found = self.matches(find.query.text());
        let (count, nth) = (found.len(), find.nth % found.len().max(1));
        if let Some((field, range)) = found.into_iter().nth(nth) {
            self.focus = field;
            if let Some(range) = range {
                self.fields[field].area.select(range);
            }
        }
        self.find = Some(Find { nth, count, ..find });
        true
    }

    fn go_back(&mut self, find: &Find) {
        self.fields.iter_mut().zip(&find.cursors).for_each(|(field, at)| field.area.select(*at..*at));
        self.focus = find.focus;
    }

    fn click(&mut self, field: usize, at: (usize, usize)) {
        self.fields.iter_mut().for_each(|field| field.area.select(field.area.cursor()..field.area.cursor()));
        let Some(clicked) = self.fields.get_mut(field).filter(|field| !field.is_locked) else { return };
        clicked.area.point(self.room.get(), at);
        let was_focused = std::mem::replace(&mut self.focus, field) == field;
        if was_focused && clicked.input == Input::Toggle {
            self.toggle();
        }
    }

    /// From the cursor on. Texts come before fields' names, and a number that is found by its name is selected whole.
    fn matches(&self, query: &str) -> Vec<Match> {
        let pattern = RegexBuilder::new(&regex::escape(query)).case_insensitive(true).build();
        let Some(pattern) = pattern.ok().filter(|_| !query.is_empty()) else { return Vec::new() };
        let mut open: Vec<(usize, &Field)> = self.fields.iter().enumerate().filter(|(_, it)| !it.is_locked).collect();
        open.sort_by_key(|(i, _)| *i < self.focus);
        let mut found = Vec::new();
        for (i, field) in open.iter().filter(|(_, field)| field.is_typed()) {
            let text = field.area.text();
            let is_edge = |at| GraphemeCursor::new(at, text.len(), true).is_boundary(text, 0) == Ok(true);
            let whole = pattern.find_iter(text).map(|it| it.range()).filter(|it| is_edge(it.start) && is_edge(it.end));
            let mut ranges: Vec<_> = whole.take(MOST).collect();
            ranges.sort_by_key(|range| range.start < field.area.cursor());
            found.extend(ranges.into_iter().map(|range| (*i, Some(range))));
        }
        let is_named = |field: &Field| {
            let chosen = self.value_at(&field.path).filter(|_| !field.is_typed());
            pattern.is_match(&self.label(field)) || chosen.is_some_and(|value| pattern.is_match(&value.text()))
        };
        let whole = |field: &Field| (field.input == Input::Number).then(|| 0..field.area.text().len());
        found.extend(open.iter().filter(|(_, field)| is_named(field)).map(|(i, field)| (*i, whole(field))));
        found
    }
}
