//! Text with tones, and its way to rows that are safe and of a known width.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::Tone;
use crate::domain::text::safe::{self, Glyph};

/// Any text, a user's included.
#[derive(Clone, Debug, Default)]
pub struct Text(Vec<(String, Tone)>);

/// One line of the screen. It holds no control or invisible character.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row(pub(super) Vec<(String, Tone)>);

impl Tone {
    pub fn of(self, text: impl Into<String>) -> Text {
        Text::default().and(self, text)
    }
}

impl<S: Into<String>> From<S> for Text {
    fn from(text: S) -> Self {
        Tone::Plain.of(text)
    }
}

impl Text {
    pub fn and(mut self, tone: Tone, text: impl Into<String>) -> Self {
        self.0.push((text.into(), tone));
        self
    }

    pub fn then(mut self, more: Text) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn plain(&self) -> String {
        self.0.iter().map(|(text, _)| text.as_str()).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|(text, _)| text.is_empty())
    }

    /// Its width on one line, counting no further than `most`.
    pub fn width(&self, most: usize) -> usize {
        self.fit(most).width()
    }

    fn glyphs(&self) -> impl Iterator<Item = (Glyph<'_>, Tone)> {
        self.0.iter().flat_map(|(text, tone)| safe::glyphs(text).map(move |glyph| (glyph, *tone)))
    }

    /// On one line of at most `width` cells, ending in `…` if it was cut.
    pub fn fit(&self, width: usize) -> Row {
        let (mut row, mut used, mut glyphs) = (Row::default(), 0, self.glyphs().peekable());
        while let Some((glyph, tone)) = glyphs.next() {
            used += glyph.width;
            if used + usize::from(glyphs.peek().is_some()) > width {
                row.push(if width > 0 { "…" } else { "" }, tone);
                break;
            }
            row.push_glyph(&glyph, tone, true);
        }
        row
    }

    /// [`fit`](Self::fit), with spaces after it to exactly `width` cells.
    pub fn pad(&self, width: usize) -> Row {
        self.fit(width).pad(width)
    }

    /// [`fit`](Self::fit), with the spaces before it.
    pub fn right(&self, width: usize) -> Row {
        let row = self.fit(width);
        Row::default().pad(width - row.width()).then(row)
    }

    /// Broken at its line breaks, and between words.
    pub fn wrap(&self, width: usize) -> Vec<Row> {
        let (glyphs, tones): (Vec<Glyph>, Vec<Tone>) = self.glyphs().unzip();
        let row = |range: Range<usize>| {
            let mut row = Row::default();
            for i in range {
                // A line break that was changed, or that ends the text, would otherwise not be seen.
                let is_telling = matches!(tones[i], Tone::Added | Tone::Removed) || i + 1 == glyphs.len();
                row.push_glyph(&glyphs[i], tones[i], is_telling);
            }
            row
        };
        break_rows(&glyphs, width).into_iter().map(row).collect()
    }
}

/// The glyphs of each row. There is always one row, and the last is empty if the text ends in a line break.
pub fn break_rows(glyphs: &[Glyph], width: usize) -> Vec<Range<usize>> {
    let (mut rows, mut start, mut used, mut after_space) = (Vec::new(), 0, 0, None);
    for (i, glyph) in glyphs.iter().enumerate() {
        while used + glyph.width > width && i > start {
            let end = after_space.take().unwrap_or(i);
            rows.push(start..end);
            (start, used) = (end, glyphs[end..i].iter().map(|glyph| glyph.width).sum());
        }
        used += glyph.width;
        if glyph.ends_line() {
            rows.push(start..i + 1);
            (start, used, after_space) = (i + 1, 0, None);
        } else if glyph.source == " " {
            after_space = Some(i + 1);
        }
    }
    rows.push(start..glyphs.len());
    rows
}

impl Row {
    fn push(&mut self, text: &str, tone: Tone) {
        match self.0.last_mut() {
            Some((last, same)) if *same == tone => last.push_str(text),
            _ => self.0.push((text.to_owned(), tone)),
        }
    }

    pub fn push_glyph(&mut self, glyph: &Glyph, tone: Tone, with_break: bool) {
        let is_change = matches!(tone, Tone::Added | Tone::Removed);
        match glyph.shown.as_ref() {
            shown if !with_break && glyph.ends_line() => self.push(shown.trim_end_matches('↵'), Tone::Quiet),
            shown @ ("↵" | "␍↵" | "⇥") if glyph.is_mark() && !is_change => self.push(shown, Tone::Quiet),
            shown => self.push(shown, if glyph.is_mark() && !is_change { Tone::Mark } else { tone }),
        }
    }

    pub fn width(&self) -> usize {
        self.0
            .iter()
            .flat_map(|(text, _)| unicode_segmentation::UnicodeSegmentation::graphemes(text.as_str(), true))
            .map(str::width)
            .sum()
    }

    pub fn pad(mut self, width: usize) -> Self {
        self.0.push((" ".repeat(width.saturating_sub(self.width())), Tone::Plain));
        self
    }

    pub fn then(mut self, more: Row) -> Self {
        self.0.extend(more.0);
        self
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn rows_are_never_too_wide_and_hold_no_control_character(
            text in "[a-c \t\r\n\x1b\u{202e}é\u{301}日👍🏽İ]{0,60}",
            width in 24usize..40,
        ) {
            let text = Text::from(text);
            for row in text.wrap(width).into_iter().chain([text.fit(width)]) {
                prop_assert!(row.width() <= width, "{row:?}");
                let is_unsafe = |c: char| c.is_control() || c == '\u{202e}';
                prop_assert!(!row.0.iter().any(|(text, _)| text.contains(is_unsafe)));
            }
            prop_assert_eq!(text.pad(width).width(), width);
        }
    }
}
