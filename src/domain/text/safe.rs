//! Makes users' text safe to show. Every view and every plain printer goes through here.

use std::borrow::Cow;

use unicode_properties::{GeneralCategory, UnicodeEmoji, UnicodeGeneralCategory};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// One grapheme of a text, as it is drawn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Glyph<'a> {
    /// Where it starts in the text, in bytes.
    pub start: usize,
    pub source: &'a str,
    pub shown: Cow<'a, str>,
    pub width: usize,
}

impl Glyph<'_> {
    /// Whether it stands in for something that could not be shown as it is.
    pub fn is_mark(&self) -> bool {
        matches!(self.shown, Cow::Owned(_))
    }

    pub fn ends_line(&self) -> bool {
        self.source.ends_with('\n')
    }
}

pub fn glyphs(text: &str) -> impl Iterator<Item = Glyph<'_>> {
    text.grapheme_indices(true).map(|(start, source)| {
        let shown = show(source);
        Glyph { start, source, width: shown.width(), shown }
    })
}

/// The text on one line: line breaks become marks too.
pub fn line(text: &str) -> String {
    glyphs(text).map(|glyph| glyph.shown).collect()
}

/// The text with its line breaks kept.
pub fn lines(text: &str) -> String {
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

/// The text on one line of at most `width` cells, ending in `…` if it was cut.
pub fn fit(text: &str, width: usize) -> String {
    let (mut out, mut used, mut keep) = (String::new(), 0, 0);
    for glyph in glyphs(text) {
        used += glyph.width;
        if used > width {
            out.truncate(keep);
            return if width == 0 { out } else { out + "…" };
        }
        out.push_str(&glyph.shown);
        if used < width {
            keep = out.len();
        }
    }
    out
}

/// [`fit`], padded with spaces to exactly `width` cells.
pub fn pad(text: &str, width: usize) -> String {
    let fitted = fit(text, width);
    let spaces = width.saturating_sub(fitted.width());
    fitted + &" ".repeat(spaces)
}

/// The cells that the text takes on one line, counting no further than `most`.
pub fn width(text: &str, most: usize) -> usize {
    fit(text, most).width()
}

/// JSON text with the same value, in which the characters that a terminal would obey or hide are `\u` escapes.
/// They can only be inside its strings.
pub fn json(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c < '\x7f' || !is_invisible(c) {
            safe.push(c);
            continue;
        }
        for unit in c.encode_utf16(&mut [0; 2]) {
            safe += &format!("\\u{unit:04x}");
        }
    }
    safe
}

fn show(grapheme: &str) -> Cow<'_, str> {
    if matches!(grapheme.as_bytes(), [b' '..=b'~']) {
        return Cow::Borrowed(grapheme);
    }
    let chars: Vec<char> = grapheme.chars().collect();
    let mut out = String::new();
    for (i, &c) in chars.iter().enumerate() {
        // Emoji are built from joiners and selectors, which hide nothing there.
        let after_emoji = i > 0 && chars[i - 1].is_emoji_char();
        let part_of_emoji = match c {
            '\u{200d}' => i > 0 && chars.get(i + 1).is_some_and(|next| !next.is_ascii() && next.is_emoji_char()),
            '\u{fe0e}' | '\u{fe0f}' => {
                after_emoji && (!chars[i - 1].is_ascii() || chars.get(i + 1) == Some(&'\u{20e3}'))
            }
            _ => false,
        };
        match c {
            '\n' => out.push('↵'),
            '\t' => out.push('⇥'),
            '\0'..='\x1f' => out.extend(char::from_u32(0x2400 + u32::from(c))),
            '\x7f' => out.push('␡'),
            _ if is_invisible(c) && !part_of_emoji => out.push_str(&format!("‹U+{:04X}›", u32::from(c))),
            _ => out.push(c),
        }
    }
    if out.width() == 0 {
        out.insert(0, '◌');
    }
    if out == grapheme { Cow::Borrowed(grapheme) } else { Cow::Owned(out) }
}

fn is_invisible(c: char) -> bool {
    use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator};
    // Unicode's default-ignorable code points that are not in those categories, and the blank Braille cell.
    matches!(c.general_category(), Control | Format | LineSeparator | ParagraphSeparator)
        || matches!(c, '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}')
        || matches!(c, '\u{2065}' | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}')
        || matches!(c, '\u{fff0}'..='\u{fff8}' | '\u{e0000}'..='\u{e0fff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_invisible_characters_become_marks() {
        assert_eq!(line("a\x1b[2J\0\u{202e}b\u{200b}\t\r\n\u{9b}"), "a␛[2J␀‹U+202E›b‹U+200B›⇥␍↵‹U+009B›");
        assert_eq!(line("pay\u{e0041}\u{fe0f} 1\u{fe0f}"), "pay‹U+E0041›‹U+FE0F› 1‹U+FE0F›");
    }

    #[test]
    fn ordinary_text_and_emoji_are_left_alone() {
        let text = "naïve e\u{301} 日本語 👍🏽 👩‍👩‍👧 ❤️ 1️⃣";
        assert_eq!(line(text), text);
    }

    #[test]
    fn cut_text_is_marked_and_never_too_wide() {
        assert_eq!(fit("abcd", 4), "abcd");
        assert_eq!(fit("abcde", 4), "abc…");
        assert_eq!(pad("日本語", 4), "日… ");
        assert_eq!(fit("abc", 0), "");
    }
}
