//! The buffer that views draw into, and what they note down while they do.

use std::cell::Cell;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::widgets::{Block, BorderType, Clear, Widget};

use super::{Row, Text, Theme, Tone};
use crate::console::keys::Action;
use crate::domain::text::words;

/// What the mouse finds at a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Click {
    Do(Action),
    Select {
        row: usize,
        column: Option<usize>,
    },
    /// A dialog's button.
    Button(Action),
    /// A picker's match.
    Choice(usize),
    /// A line of a form's field, whose value begins at the column `left`.
    Field {
        field: usize,
        line: usize,
        left: u16,
    },
    /// The wheel scrolls the detail here, and moves the cursor elsewhere.
    Detail,
}

/// A scroll position. Only drawing knows how far it can go, and brings it back within that.
#[derive(Debug, Default)]
pub struct Scroll(Cell<usize>);

impl Scroll {
    pub fn by(&self, lines: isize) {
        self.0.set(self.0.get().saturating_add_signed(lines));
    }

    pub fn reset(&self) {
        self.0.set(0);
    }

    pub fn at(&self) -> usize {
        self.0.get()
    }

    /// Moves as little as it takes to show `cursor`, with a line to spare, and returns the first line to show.
    pub fn follow(&self, cursor: usize, length: usize, height: usize) -> usize {
        self.0.set(keep_in_view(self.0.get(), cursor, length, height));
        self.0.get()
    }
}

pub fn keep_in_view(top: usize, cursor: usize, length: usize, height: usize) -> usize {
    let spare = usize::from(height > 2);
    top.max((cursor + 1 + spare).saturating_sub(height))
        .min(cursor.saturating_sub(spare))
        .min(length.saturating_sub(height))
}

/// The texts on a panel's border.
#[derive(Default)]
pub struct Panel {
    pub title: Text,
    pub corner: Text,
    pub bottom: Text,
}

impl Panel {
    pub fn titled(title: impl Into<String>) -> Self {
        Self { title: Tone::Strong.of(title), ..Self::default() }
    }
}

pub struct Canvas<'a> {
    pub buffer: Buffer,
    pub theme: &'a Theme,
    pub cursor: Option<Position>,
    pub clicks: Vec<(Rect, Click)>,
}

impl<'a> Canvas<'a> {
    pub fn new(area: Rect, theme: &'a Theme) -> Self {
        let mut canvas = Self { buffer: Buffer::empty(area), theme, cursor: None, clicks: Vec::new() };
        canvas.clear(area);
        canvas
    }

    pub fn clear(&mut self, area: Rect) {
        Clear.render(area, &mut self.buffer);
        self.buffer.set_style(area, self.theme.style(Tone::Plain));
    }

    /// Line `y` of `area`, or nothing if it has none.
    pub fn line_of(area: Rect, y: usize) -> Rect {
        area.rows().nth(y).unwrap_or_default()
    }

    pub fn put(&mut self, area: Rect, y: usize, row: &Row) {
        let line = Self::line_of(area, y).intersection(self.buffer.area);
        let mut x = line.x;
        for (text, tone) in row.0.iter().filter(|_| !line.is_empty()) {
            x = self.buffer.set_stringn(x, line.y, text, usize::from(line.right() - x), self.theme.style(*tone)).0;
        }
    }

    pub fn line(&mut self, area: Rect, y: usize, text: &Text) {
        self.put(area, y, &text.fit(area.width.into()));
    }

    pub fn highlight(&mut self, area: Rect) {
        self.buffer.set_style(area, self.theme.style(Tone::Selected));
    }

    /// A line of a list, with the cursor's bar before it if it is `chosen`.
    pub fn choice(&mut self, area: Rect, y: usize, row: &Row, chosen: bool) {
        self.put(area, y, row);
        let line = Self::line_of(area, y);
        if chosen && !line.is_empty() {
            self.highlight(line);
            self.line(Rect { x: line.x.saturating_sub(1), width: 1, ..line }, 0, &Tone::Accent.of("▌"));
        }
    }

    /// Draws the border, and returns the room inside it.
    pub fn panel(&mut self, area: Rect, panel: Panel) -> Rect {
        self.clear(area);
        let border = Block::bordered().border_type(BorderType::Rounded).border_style(self.theme.style(Tone::Border));
        border.render(area, &mut self.buffer);
        let edge = area.inner(Margin::new(1, 0));
        let room = usize::from(edge.width);
        let spaced = |text: &Text, room: usize| match text.is_empty() || room < 4 {
            true => Row::default(),
            false => Row::default().pad(1).then(text.fit(room - 2)).then(Row::default().pad(1)),
        };
        let corner = spaced(&panel.corner, room.saturating_sub((panel.title.width(room) + 3).min(room / 2)));
        let corner_width = corner.width() as u16;
        self.put(edge, 0, &spaced(&panel.title, room.saturating_sub(corner.width() + 1)));
        self.put(Rect { x: edge.right() - corner_width, width: corner_width, ..edge }, 0, &corner);
        self.put(edge, usize::from(edge.height.saturating_sub(1)), &spaced(&panel.bottom, room));
        area.inner(Margin::new(2, 1))
    }

    /// As many rows as fit. The first and last lines say how many more there are on their side.
    pub fn scrolled(&mut self, area: Rect, rows: &[Row], scroll: &Scroll) {
        self.scrolled_by(area, rows, scroll, "");
    }

    /// The same, with `keys` to say how to get to the rest.
    pub fn scrolled_by(&mut self, area: Rect, rows: &[Row], scroll: &Scroll, keys: &str) {
        let (width, height) = (usize::from(area.width), usize::from(area.height));
        let top = scroll.at().min(rows.len().saturating_sub(height));
        scroll.0.set(top);
        let more = |arrow: &str, lines: usize| {
            Tone::Warning.of(format!("{arrow} {}", words::count(lines as u64, "more line")))
        };
        for (y, row) in rows[top..].iter().take(height).enumerate() {
            match rows.len() - top - y {
                _ if y == 0 && top > 0 && height > 2 => self.put(area, y, &more("↑", top + 1).fit(width)),
                left if y + 1 == height && left > 1 => {
                    self.put(area, y, &more("↓", left).and(Tone::Warning, keys).fit(width))
                }
                _ => self.put(area, y, row),
            }
        }
    }

    /// Paragraphs in the middle of an empty screen.
    pub fn message(&mut self, area: Rect, paragraphs: &[Text]) {
        let width = paragraphs.iter().map(|text| text.width(70) + 1).max().unwrap_or(0).min(area.width.into());
        let rows: Vec<Row> = paragraphs.iter().map(|text| text.wrap(width)).collect::<Vec<_>>().join(&Row::default());
        let (x, y) = ((area.width - width as u16) / 2, usize::from(area.height).saturating_sub(rows.len()) as u16 / 3);
        self.scrolled(Rect::new(area.x + x, area.y + y, width as u16, area.height - y), &rows, &Scroll::default());
    }
}
