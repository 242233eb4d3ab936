//! A soft-wrapping text area. It moves by grapheme, and leaves every byte that was not touched as it is.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;

use crossterm::event::KeyCode;
use unicode_segmentation::UnicodeSegmentation;

use super::Stroke;
use crate::console::keys::{Action, Key};
use crate::console::paint::{Row, Tone, break_rows};
use crate::domain::text::safe::{self, Glyph};

/// The oldest undo steps go when they hold more than this together.
const UNDO_BYTES: usize = 32 << 20;

#[derive(Debug, Default)]
pub struct TextArea {
    text: String,
    /// In bytes.
    cursor: usize,
    /// Typing replaces it.
    selected: Option<Range<usize>>,
    is_multiline: bool,
    undo: VecDeque<(String, usize)>,
    redo: Vec<(String, usize)>,
    /// Where the last letter was typed or rubbed out, and which. A run of either is one undo step.
    run: Option<(usize, bool)>,
    /// As last drawn.
    width: Cell<usize>,
}

impl TextArea {
    pub fn new(text: impl Into<String>, is_multiline: bool) -> Self {
        let text = text.into();
        Self { cursor: text.len(), text, is_multiline, width: Cell::new(60), ..Self::default() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Replaces the whole text, as one undo step.
    pub fn set(&mut self, text: &str) {
        self.selected = None;
        self.replace(0..self.text.len(), text, false);
    }

    pub fn cursor(&self) -> usize {
        self.cursor
    }

    /// An empty range only moves the cursor.
    pub fn select(&mut self, range: Range<usize>) {
        if self.text.get(range.clone()).is_some() {
            (self.cursor, self.selected) = (range.end, Some(range).filter(|range| !range.is_empty()));
        }
    }

    /// Puts the cursor at a column and a row, or as near as the text allows.
    pub fn point(&mut self, width: usize, at: (usize, usize)) {
        self.rows(width);
        self.cursor = self.offset_of(at).unwrap_or(self.text.len());
    }

    /// Returns false if it has no use for the stroke, as for `Up` on the first row.
    pub fn take(&mut self, stroke: &Stroke) -> bool {
        let (at, selected) = (self.cursor, self.selected.take());
        let or = |range: Range<usize>| selected.clone().unwrap_or(range);
        let line =
            self.text[..at].rfind('\n').map_or(0, |i| i + 1)..at + self.text[at..].lines().next().map_or(0, str::len);
        match stroke {
            Stroke::Paste(text) => {
                let text = text.replace("\r\n", "\n").replace('\r', "\n");
                let text = if self.is_multiline { text } else { text.trim_matches('\n').replace('\n', " ") };
                self.replace(or(at..at), &text, false);
            }
            Stroke::Action(Action::SelectAll) => self.select(0..self.text.len()),
            Stroke::Action(Action::DeleteWord) => self.replace(or(self.word_before()..at), "", false),
            Stroke::Action(Action::DeleteToStart) => self.replace(or(line.start..at), "", false),
            Stroke::Action(Action::DeleteToEnd) => self.replace(or(at..line.end), "", false),
            Stroke::Action(Action::UndoTyping) => {
                let now = self.undo.pop_back().map(|earlier| self.restore(earlier));
                self.redo.extend(now);
            }
            Stroke::Action(Action::RedoTyping) => {
                let now = self.redo.pop().map(|later| self.restore(later));
                self.undo.extend(now);
            }
            Stroke::Action(_) | Stroke::Choose(_) | Stroke::Click { .. } => return false,
            Stroke::Key(key) => match (key.typed(), key.code) {
                (Some(c), _) => self.replace(or(at..at), c.encode_utf8(&mut [0; 4]), selected.is_none() && c != ' '),
                (_, KeyCode::Enter) if self.is_multiline => self.replace(or(at..at), "\n", false),
                (_, KeyCode::Backspace) if key.alt || key.control => {
                    self.replace(or(self.word_before()..at), "", false)
                }
                (_, KeyCode::Backspace) => self.replace(or(self.before()..at), "", selected.is_none()),
                // Some terminals send this for Backspace.
                (_, KeyCode::Char('h')) if key.control => self.replace(or(self.before()..at), "", selected.is_none()),
                (_, KeyCode::Delete) => self.replace(or(at..self.after()), "", false),
                (_, KeyCode::Left) if selected.is_some() => self.cursor = or(at..at).start,
                (_, KeyCode::Right) if selected.is_some() => {}
                _ => return self.destination(*key, line).map(|to| self.cursor = to).is_some(),
            },
        }
        true
    }

    fn destination(&self, key: Key, line: Range<usize>) -> Option<usize> {
        let is_far = key.control || key.alt;
        Some(match key.code {
            KeyCode::Left if is_far => self.word_before(),
            KeyCode::Char('b') if key.alt => self.word_before(),
            KeyCode::Right if is_far => self.word_after(),
            KeyCode::Char('f') if key.alt => self.word_after(),
            KeyCode::Left => self.before(),
            KeyCode::Right => self.after(),
            KeyCode::Home if is_far => 0,
            KeyCode::End if is_far => self.text.len(),
            KeyCode::Home => line.start,
            KeyCode::End | KeyCode::Char('e') => line.end,
            KeyCode::Up => self.rows_away(-1)?,
            KeyCode::Down => self.rows_away(1)?,
            KeyCode::PageUp => self.rows_away(-8).unwrap_or(0),
            KeyCode::PageDown => self.rows_away(8).unwrap_or(self.text.len()),
            _ => return None,
        })
    }

    fn replace(&mut self, range: Range<usize>, with: &str, joins_run: bool) {
        if self.text[range.clone()] == *with {
            return self.cursor = range.end;
        }
        if !joins_run || self.run != Some((self.cursor, with.is_empty())) {
            self.undo.push_back((self.text.clone(), self.cursor));
            while self.undo.iter().map(|(text, _)| text.len()).sum::<usize>() > UNDO_BYTES {
                self.undo.pop_front();
            }
        }
        self.cursor = range.start + with.len();
        self.text.replace_range(range, with);
        self.run = joins_run.then_some((self.cursor, with.is_empty()));
        self.redo.clear();
    }

    fn restore(&mut self, (text, cursor): (String, usize)) -> (String, usize) {
        self.run = None;
        (std::mem::replace(&mut self.text, text), std::mem::replace(&mut self.cursor, cursor))
    }

    fn before(&self) -> usize {
        self.cursor - self.text[..self.cursor].graphemes(true).next_back().map_or(0, str::len)
    }

    fn after(&self) -> usize {
        self.cursor + self.text[self.cursor..].graphemes(true).next().map_or(0, str::len)
    }

    fn word_before(&self) -> usize {
        self.text[..self.cursor].trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len()
    }

    fn word_after(&self) -> usize {
        self.text.len() - self.text[self.cursor..].trim_start().trim_start_matches(|c: char| !c.is_whitespace()).len()
    }

    /// The glyphs, their rows, and the cursor's column and row.
    fn layout(&self) -> (Vec<Glyph<'_>>, Vec<Range<usize>>, (usize, usize)) {
        let glyphs: Vec<Glyph> = safe::glyphs(&self.text).collect();
        let rows = break_rows(&glyphs, self.width.get());
        let at = glyphs.partition_point(|glyph| glyph.start < self.cursor);
        let y = rows.partition_point(|row| row.start <= at) - 1;
        let x = glyphs[rows[y].start..at].iter().map(|glyph| glyph.width).sum();
        (glyphs, rows, (x, y))
    }

    fn rows_away(&self, steps: isize) -> Option<usize> {
        let (.., (x, y)) = self.layout();
        self.offset_of((x, y.checked_add_signed(steps)?))
    }

    fn offset_of(&self, (x, y): (usize, usize)) -> Option<usize> {
        let (glyphs, rows, _) = self.layout();
        let (row, mut used) = (rows.get(y)?.clone(), 0);
        let last = if y + 1 == rows.len() { row.end } else { row.end - 1 };
        let at = (row.start..last).find(|i| {
            used += glyphs[*i].width;
            used > x
        });
        Some(glyphs.get(at.unwrap_or(last)).map_or(self.text.len(), |glyph| glyph.start))
    }

    /// The rows to draw, and the cursor's column and row among them.
    pub fn rows(&self, width: usize) -> (Vec<Row>, (usize, usize)) {
        // The last column is for the cursor.
        self.width.set(width.saturating_sub(1).max(1));
        let (glyphs, rows, cursor) = self.layout();
        let is_selected = |glyph: &Glyph| self.selected.as_ref().is_some_and(|range| range.contains(&glyph.start));
        let tone = |glyph: &Glyph| if is_selected(glyph) { Tone::Selected } else { Tone::Plain };
        let row = |range: Range<usize>| {
            let mut row = Row::default();
            glyphs[range].iter().for_each(|glyph| row.push_glyph(glyph, tone(glyph), false));
            row
        };
        (rows.into_iter().map(row).collect(), cursor)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn key(name: &str) -> Stroke {
        Stroke::Key(name.parse().unwrap())
    }

    #[test]
    fn backspace_takes_a_whole_emoji() {
        let mut area = TextArea::new("ok 👍🏽", true);
        area.take(&key("Backspace"));
        assert_eq!(area.text(), "ok ");
    }

    #[test]
    fn up_and_down_move_through_wrapped_rows() {
        let mut area = TextArea::new("one two three four", true);
        assert_eq!(area.rows(10).1, (4, 2));
        assert!(area.take(&key("Up")) && area.take(&key("Up")) && !area.take(&key("Up")));
        area.take(&key("X"));
        assert_eq!(area.text(), "one Xtwo three four");
    }

    /// `ratatui-textarea` cannot pass this in any usable time, as docs/architecture.md explains.
    #[test]
    fn a_match_far_along_one_long_line_is_replaced_and_no_other_byte_changes() {
        let start = "é word ".repeat(100_000);
        let mut area = TextArea::new(format!("{start}old\r\nend"), true);
        area.select(start.len()..start.len() + 3);
        area.take(&key("X"));
        assert!(area.text() == format!("{start}X\r\nend"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn undo_always_leads_back_to_the_first_text(
            text in "[ab \t\r\n\u{301}日👍🏽]{0,30}",
            strokes in prop::collection::vec(0usize..18, 0..40),
            width in 0usize..12,
        ) {
            let keys = ["x", "Space", "\u{301}", "Enter", "Backspace", "Delete", "Left", "Right", "Up", "Down", "Home", "End"];
            let actions = [Action::SelectAll, Action::DeleteWord, Action::DeleteToEnd, Action::UndoTyping, Action::RedoTyping];
            let all: Vec<_> = keys.map(key).into_iter().chain(actions.map(Stroke::Action)).chain([Stroke::Paste("é\r\n".into())]).collect();
            let mut area = TextArea::new(text.clone(), true);
            for i in &strokes {
                area.take(&all[*i]);
                area.rows(width);
            }
            strokes.iter().for_each(|_| _ = area.take(&Stroke::Action(Action::UndoTyping)));
            prop_assert_eq!(area.text(), text);
        }
    }
}
