//! A fuzzy picker.

use crossterm::event::KeyCode;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use ratatui::layout::{Position, Rect};

use super::{Stroke, TextArea};
use crate::console::keys::Action;
use crate::console::paint::{Canvas, Click, Row, Scroll, Tone};
use crate::domain::text::words;

pub struct Choice {
    pub name: String,
    pub note: String,
}

impl Choice {
    pub fn new(name: impl Into<String>, note: impl Into<String>) -> Self {
        Self { name: name.into(), note: note.into() }
    }
}

pub struct Picker {
    choices: Vec<Choice>,
    query: TextArea,
    /// Places in `choices`, best first. The place past its end stands for the query as a new choice.
    matches: Vec<usize>,
    cursor: usize,
    scroll: Scroll,
    takes_new: bool,
    is_palette: bool,
    /// What picking the typed text does.
    adding: &'static str,
}

impl Picker {
    /// With `takes_new`, what is typed can be picked as a new option.
    pub fn new(choices: Vec<Choice>, takes_new: bool) -> Self {
        let matches = (0..choices.len()).collect();
        Self {
            choices,
            query: TextArea::default(),
            matches,
            cursor: 0,
            scroll: Scroll::default(),
            takes_new,
            is_palette: false,
            adding: "add the option",
        }
    }

    pub fn adding(self, adding: &'static str) -> Self {
        Self { adding, ..self }
    }

    /// For commands: the shorter of two names that match as well comes first, and notes are searched after names.
    pub fn palette(choices: Vec<Choice>) -> Self {
        Self { is_palette: true, ..Self::new(choices, false) }
    }

    pub fn query(&self) -> &str {
        self.query.text().trim()
    }

    /// The place of the choice under the cursor.
    pub fn picked(&self) -> Option<usize> {
        self.matches.get(self.cursor).copied()
    }

    pub fn take(&mut self, stroke: &Stroke) {
        let steps = match (stroke, stroke.code()) {
            (Stroke::Action(Action::NextField | Action::AddEntry), _) | (_, Some(KeyCode::Down)) => 1,
            (Stroke::Action(Action::PreviousField), _) | (_, Some(KeyCode::Up)) => -1,
            (Stroke::Choose(at), _) => at.cast_signed() - self.cursor.cast_signed(),
            (_, Some(KeyCode::PageDown)) => 8,
            (_, Some(KeyCode::PageUp)) => -8,
            _ => {
                let before = self.query().to_owned();
                self.query.take(stroke);
                return if self.query() != before {
                    self.search()
                };
            }
        };
        self.step(steps);
    }

    pub fn step(&mut self, steps: isize) {
        self.cursor = self.cursor.saturating_add_signed(steps).min(self.matches.len().saturating_sub(1));
    }

    fn search(&mut self) {
        let pattern = Pattern::new(self.query(), CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        let (mut matcher, mut buffer, query) = (Matcher::default(), Vec::new(), words::fold(self.query()));
        let mut score = |choice: &Choice| match words::fold(&choice.name) == query {
            true => Some(u32::MAX),
            false => pattern
                .score(Utf32Str::new(&choice.name, &mut buffer), &mut matcher)
                .or_else(|| (self.is_palette && words::fold(&choice.note).contains(&query)).then_some(0)),
        };
        let mut scored: Vec<(usize, u32)> =
            self.choices.iter().enumerate().filter_map(|(i, choice)| Some((i, score(choice)?))).collect();
        let length = |i: usize| (self.is_palette && !query.is_empty()).then(|| self.choices[i].name.len());
        scored.sort_by_key(|(i, score)| (std::cmp::Reverse(*score), length(*i)));
        let is_new = self.takes_new && !query.is_empty() && scored.first().is_none_or(|(_, score)| *score != u32::MAX);
        self.matches = scored.into_iter().map(|(i, _)| i).chain(is_new.then_some(self.choices.len())).collect();
        self.cursor = 0;
    }

    /// The lines that it needs to show everything.
    pub fn height(&self) -> usize {
        self.choices.len() + 1 + usize::from(self.takes_new)
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect) {
        let (width, height) = (usize::from(area.width), usize::from(area.height).saturating_sub(1));
        let count =
            format!("{} of {}", self.matches.iter().filter(|i| **i < self.choices.len()).count(), self.choices.len());
        let room = width.saturating_sub(count.len() + 3);
        let (rows, (x, y)) = self.query.rows(room);
        let typed = rows.into_iter().nth(y).unwrap_or_default().pad(room + 1);
        canvas.put(area, 0, &Tone::Accent.of("> ").fit(2).then(typed).then(Tone::Quiet.of(count).fit(width)));
        canvas.cursor = Some(Position::new(area.x + 2 + x as u16, area.y));
        let widest = self.choices.iter().map(|choice| Tone::Plain.of(&choice.name).width(width)).max().unwrap_or(0);
        let names = (widest + 2).min(width.saturating_sub(6));
        let top = self.scroll.follow(self.cursor, self.matches.len(), height);
        for (at, i) in self.matches.iter().enumerate().skip(top).take(height) {
            let row: Row = match self.choices.get(*i) {
                Some(choice) => Tone::Plain
                    .of(&choice.name)
                    .fit(names.saturating_sub(1))
                    .pad(names)
                    .then(Tone::Quiet.of(&choice.note).fit(width - names)),
                None => Tone::Good.of(format!("+ {} '{}'", self.adding, self.query())).fit(width),
            };
            canvas.choice(area, at - top + 1, &row, at == self.cursor);
            canvas.clicks.push((Canvas::line_of(area, at - top + 1), Click::Choice(at)));
        }
        if self.matches.is_empty() {
            canvas.line(area, 1, &Tone::Quiet.of("Nothing matches."));
        }
    }
}
