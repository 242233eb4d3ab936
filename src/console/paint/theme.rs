use std::collections::BTreeMap;
use std::path::Path;

use ratatui::style::{Color, Modifier, Style};

use crate::domain::error::{Error, Result};

names! {
    /// What a piece of text means. A theme gives each tone its look.
    pub enum Tone {
        Plain = "plain",
        Quiet = "quiet",
        Strong = "strong",
        Border = "border",
        Accent = "accent",
        Suggestion = "suggestion",
        Good = "good",
        Warning = "warning",
        Error = "error",
        Added = "added",
        Removed = "removed",
        /// Stands in for a control or invisible character.
        Mark = "mark",
        Selected = "selected",
    }
}

const BUILT_IN: [(&str, &str); 4] = [
    ("default", include_str!("../../../themes/default.toml")),
    ("dark", include_str!("../../../themes/dark.toml")),
    ("light", include_str!("../../../themes/light.toml")),
    ("high-contrast", include_str!("../../../themes/high-contrast.toml")),
];

pub struct Theme(BTreeMap<Tone, Style>);

impl Theme {
    /// `NAME.toml` in the user's `folder`, or else a built-in theme. Tones that it leaves out are the default's.
    pub fn named(name: &str, folder: &Path) -> Result<Self> {
        let path = folder.join(format!("{name}.toml"));
        let own = match BUILT_IN.iter().find(|(known, _)| *known == name) {
            _ if path.exists() => parse(&crate::files::read_text(&path)?).map_err(|error| error.at(path.display()))?,
            Some((_, text)) => parse(text)?,
            None => {
                let (known, path) = (BUILT_IN.map(|(name, _)| name).join(", "), path.display());
                return Err(Error::invalid(format!(
                    "There is no theme '{name}'. Use one of {known}, or write {path}."
                )));
            }
        };
        Ok(Self(parse(BUILT_IN[0].1)?.into_iter().chain(own).collect()))
    }

    pub fn without_colour() -> Result<Self> {
        let bare = |(tone, style): (Tone, Style)| (tone, Style::new().add_modifier(style.add_modifier));
        Ok(Self(parse(BUILT_IN[0].1)?.into_iter().map(bare).collect()))
    }

    /// For a terminal that has no true colour, and would show such colours as others or not at all.
    pub fn in_256_colours(self) -> Self {
        let indexed =
            |style: Style| Style { fg: style.fg.map(nearest_indexed), bg: style.bg.map(nearest_indexed), ..style };
        Self(self.0.into_iter().map(|(tone, style)| (tone, indexed(style))).collect())
    }

    pub fn style(&self, tone: Tone) -> Style {
        let own = |tone: Tone| self.0.get(&tone).copied().unwrap_or_default();
        Style::reset().patch(own(Tone::Plain)).patch(own(tone))
    }
}

/// The red, green and blue of one of xterm's colours from 16 on: a cube of six levels, and then 24 greys.
fn rgb_of(index: u8) -> [u8; 3] {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    match index.checked_sub(232) {
        Some(grey) => [8 + 10 * grey; 3],
        None => [36, 6, 1].map(|place| level((index - 16) / place % 6)),
    }
}

fn nearest_indexed(colour: Color) -> Color {
    let Color::Rgb(r, g, b) = colour else { return colour };
    let distance =
        |index: &u8| rgb_of(*index).iter().zip([r, g, b]).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>();
    (16..=255).min_by_key(distance).map_or(colour, Color::Indexed)
}

fn parse(text: &str) -> Result<BTreeMap<Tone, Style>> {
    let written: BTreeMap<Tone, String> =
        toml::from_str(text).map_err(|cause| Error::invalid(cause.to_string().trim_end()))?;
    written.into_iter().map(|(tone, words)| Ok((tone, style(&words).map_err(|error| error.at(tone))?))).collect()
}

/// From words such as `white on #203040 bold`.
fn style(text: &str) -> Result<Style> {
    let colour = |word: &str| {
        let takes = "a colour (red, #aa3344, 0 to 255), `on` and a colour, bold, dim, italic, underline or reverse";
        word.parse::<Color>().map_err(|_| Error::invalid(format!("'{word}' is not a style. Write {takes}.")))
    };
    let (mut style, mut words) = (Style::new(), text.split_whitespace());
    while let Some(word) = words.next() {
        style = match word {
            "bold" => style.add_modifier(Modifier::BOLD),
            "dim" => style.add_modifier(Modifier::DIM),
            "italic" => style.add_modifier(Modifier::ITALIC),
            "underline" => style.add_modifier(Modifier::UNDERLINED),
            "reverse" => style.add_modifier(Modifier::REVERSED),
            "on" => style.bg(colour(words.next().unwrap_or("on"))?),
            _ => style.fg(colour(word)?),
        };
    }
    Ok(style)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// WCAG 2's relative luminance.
    fn luminance(colour: Option<Color>) -> f64 {
        let [r, g, b] = match colour {
            Some(Color::Rgb(r, g, b)) => [r, g, b],
            Some(Color::Indexed(index @ 16..)) => rgb_of(index),
            _ => panic!("{colour:?} is not a fixed colour"),
        };
        let linear = |c: u8| match f64::from(c) / 255.0 {
            c if c <= 0.04045 => c / 12.92,
            c => ((c + 0.055) / 1.055).powf(2.4),
        };
        0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b)
    }

    #[test]
    fn text_in_the_fixed_themes_has_readable_contrast() {
        for (name, least) in [("dark", 4.5), ("light", 4.5), ("high-contrast", 7.0)] {
            let theme = || Theme::named(name, Path::new("none")).unwrap();
            for theme in [theme(), theme().in_256_colours()] {
                for tone in Tone::ALL.iter().filter(|tone| **tone != Tone::Border) {
                    let style = theme.style(*tone);
                    let (a, b) = (luminance(style.fg) + 0.05, luminance(style.bg) + 0.05);
                    assert!(a.max(b) / a.min(b) >= least, "{tone} in {name}: {style:?}");
                }
            }
        }
    }

    #[test]
    fn the_default_theme_uses_only_colours_that_read_on_light_and_dark() {
        let theme = Theme::named("default", Path::new("none")).unwrap();
        for style in Tone::ALL.iter().map(|tone| theme.style(*tone)) {
            assert!(matches!(style.fg, Some(Color::Reset | Color::Cyan | Color::Green | Color::Red | Color::Magenta)));
            assert_eq!(style.bg, Some(Color::Reset));
        }
    }
}
