use std::ops::Range;

use ratatui::layout::{Position, Rect};

use super::Form;
use super::form_fields::{Field, Input};
use super::form_jump::Find;
use crate::console::paint::{Canvas, Click, Panel, Row, Text, Tone, fields};
use crate::domain::json::Json;

struct Layout {
    rows: Vec<Row>,
    /// Its column and row.
    cursor: (usize, usize),
    /// The column at which values begin, and the rows of each field's.
    indent: usize,
    values: Vec<Range<usize>>,
}

fn find_line(find: &Find) -> Text {
    let tally = match find.count {
        _ if find.query.text().is_empty() => Tone::Quiet.of("a part of a text, or of a field's name"),
        0 => Tone::Warning.of("  no match"),
        count => Tone::Quiet.of(format!("  {} of {count}; Enter stops here", find.nth + 1)),
    };
    Tone::Accent.of("Find: ").and(Tone::Strong, find.query.text()).then(tally)
}

impl Form {
    pub(super) fn label(&self, field: &Field) -> String {
        let title = self.schema.as_ref().filter(|_| field.path.0.len() == 1);
        let title = title.and_then(|schema| schema.keyword(&field.path, "title")?.as_str());
        title.map_or_else(|| fields::label(&field.path, "input"), str::to_owned)
    }

    pub fn focused_label(&self) -> Option<String> {
        self.focused().filter(|field| !field.path.0.is_empty()).map(|field| self.label(field))
    }

    fn value_text(&self, field: &Field, is_focused: bool) -> Text {
        let (value, is_given) = (self.value_at(&field.path), self.draft.input.at(&field.path.0).is_some());
        let text = match (&field.input, value.filter(|value| !value.is_null())) {
            _ if field.is_typed() && !field.area.text().is_empty() => field.area.text().into(),
            (Input::Toggle, Some(Json::Bool(on))) => if *on { "[x] true" } else { "[ ] false" }.into(),
            (Input::Choice(_), Some(value)) => Text::from(fields::shown(value)).and(Tone::Quiet, " ▾"),
            (Input::Choice(_), None) => Tone::Quiet.of("(not set) ▾"),
            (_, Some(value)) if !is_given => fields::shown(value).into(),
            (_, Some(_)) => Tone::Quiet.of("(empty)"),
            (_, None) => Tone::Quiet.of(if is_given { "null" } else { "(not set)" }),
        };
        let note = match field.input {
            _ if field.is_locked => "  (fixed)",
            Input::Toggle if is_focused => "  Space switches",
            Input::Choice(_) if is_focused => "  type, or ← →",
            _ if !is_given && value.is_some() => "  (default)",
            _ => "",
        };
        text.and(Tone::Quiet, note)
    }

    fn layout(&self, width: usize) -> Layout {
        let labels: Vec<String> = self.fields.iter().map(|field| format!("  {}", self.label(field))).collect();
        let indent = fields::label_width(&labels, width);
        let (room, mut cursor) = (width.saturating_sub(indent), (0, 0));
        let flagged = |problem: &str, room: usize| Tone::Error.of(format!("✗ {problem}")).wrap(room);
        let (mut rows, mut values) = (Vec::new(), Vec::new());
        self.room.set(room);
        for (i, (field, label)) in self.fields.iter().zip(&labels).enumerate() {
            let is_focused = i == self.focus && !field.is_locked;
            let (mut value, (x, y)) = match is_focused && field.is_typed() {
                true => field.area.rows(room),
                false => (self.value_text(field, is_focused).wrap(room), (0, 0)),
            };
            value.extend(
                self.problems
                    .iter()
                    .filter(|(path, _)| *path == field.path)
                    .take(1)
                    .flat_map(|(_, problem)| flagged(problem, room)),
            );
            let about = self
                .schema
                .as_ref()
                .filter(|_| is_focused)
                .and_then(|schema| schema.keyword(&field.path, "description")?.as_str());
            value.extend(about.into_iter().flat_map(|about| Tone::Quiet.of(about).wrap(room)));
            let (height, label) = (
                value.len(),
                if is_focused { Tone::Accent.of(label.replacen(' ', "›", 1)) } else { Tone::Quiet.of(label) },
            );
            rows.extend(fields::labelled(&label, indent, width, value));
            values.push(rows.len() - height..rows.len());
            if is_focused {
                cursor = (indent + x, rows.len() - height + y);
            }
        }
        for (path, problem) in
            self.problems.iter().filter(|(path, _)| self.fields.iter().all(|field| field.path != *path))
        {
            rows.extend(flagged(
                &if path.0.is_empty() { problem.clone() } else { format!("{path}: {problem}") },
                width,
            ));
        }
        Layout { rows, cursor, indent, values }
    }

    pub fn height(&self, width: usize) -> usize {
        self.layout(width).rows.len() + usize::from(self.find.is_some())
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect) {
        let Layout { rows, cursor: (x, y), indent, values } = self.layout(area.width.into());
        let lines = area.height.saturating_sub(self.find.is_some().into());
        if let Some(find) = &self.find {
            canvas.line(area, lines.into(), &find_line(find));
        }
        let area = Rect { height: lines, ..area };
        let top = self.scroll.follow(y, rows.len(), area.height.into());
        canvas.scrolled(area, &rows, &self.scroll);
        for (field, value) in values.into_iter().enumerate() {
            for (line, y) in value.enumerate().filter(|(_, y)| (top..top + usize::from(lines)).contains(y)) {
                canvas
                    .clicks
                    .push((Canvas::line_of(area, y - top), Click::Field { field, line, left: area.x + indent as u16 }));
            }
        }
        let cursor = Position::new(area.x + (x as u16).min(area.width), area.y + y.saturating_sub(top) as u16);
        canvas.cursor = self.focused().map(|_| cursor);
        if let Some(picker) = &self.picker {
            let screen = canvas.buffer.area;
            let size = Rect::new(cursor.x.saturating_sub(2), cursor.y + 1, 48, (picker.height() + 2).min(12) as u16);
            let inside =
                canvas.panel(size.clamp(Rect { height: screen.height.saturating_sub(1), ..screen }), Panel::default());
            picker.draw(canvas, inside);
        }
    }
}
