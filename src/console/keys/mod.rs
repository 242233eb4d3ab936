//! Keys, and which action each one is bound to.

mod actions;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use indexmap::IndexMap;

pub use actions::{Action, Mode, Offer, TABLE, offers};

use crate::domain::error::{Error, Result};
use crate::domain::text::words;

const NAMED: [(&str, KeyCode); 15] = [
    ("Enter", KeyCode::Enter),
    ("Esc", KeyCode::Esc),
    ("Tab", KeyCode::Tab),
    ("BackTab", KeyCode::BackTab),
    ("Space", KeyCode::Char(' ')),
    ("Backspace", KeyCode::Backspace),
    ("Delete", KeyCode::Delete),
    ("Up", KeyCode::Up),
    ("Down", KeyCode::Down),
    ("Left", KeyCode::Left),
    ("Right", KeyCode::Right),
    ("Home", KeyCode::Home),
    ("End", KeyCode::End),
    ("PageUp", KeyCode::PageUp),
    ("PageDown", KeyCode::PageDown),
];

/// Written `y`, `^s`, `alt-x`, `Enter` or `F2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub code: KeyCode,
    pub control: bool,
    pub alt: bool,
}

impl Key {
    /// The character that it types.
    pub fn typed(self) -> Option<char> {
        self.code.as_char().filter(|_| !self.control && !self.alt)
    }
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        let held = |modifier: KeyModifiers| event.modifiers.contains(modifier);
        Self { code: event.code, control: held(KeyModifiers::CONTROL), alt: held(KeyModifiers::ALT) }
    }
}

impl std::str::FromStr for Key {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let after = |text, prefix| str::strip_prefix(text, prefix).filter(|rest: &&str| !rest.is_empty());
        let (alt, rest) = after(text, "alt-").map_or((false, text), |rest| (true, rest));
        let (control, rest) = after(rest, "^").or(after(rest, "ctrl-")).map_or((false, rest), |rest| (true, rest));
        let named = NAMED.iter().find(|(name, _)| name.eq_ignore_ascii_case(rest)).map(|(_, code)| *code);
        let single = rest.parse().ok().map(|c: char| KeyCode::Char(if control { c.to_ascii_lowercase() } else { c }));
        let function = || rest.strip_prefix(['F', 'f'])?.parse().ok().map(KeyCode::F);
        let wrong = || Error::invalid(format!("'{text}' is not a key. Write it as y, ^s, alt-x, Enter or F2."));
        Ok(Self { code: named.or(single).or_else(function).ok_or_else(wrong)?, control, alt })
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.alt { "alt-" } else { "" }, if self.control { "^" } else { "" })?;
        match NAMED.iter().find(|(_, code)| *code == self.code) {
            Some((name, _)) => f.write_str(name),
            None => self.code.fmt(f),
        }
    }
}

/// The keys of these were free in version 0.1.0, so a user's own binding of one stays, and the action has no key.
const YIELDING: [Action; 13] = [
    Action::Pin,
    Action::Export,
    Action::RequestChanges,
    Action::Assign,
    Action::Mine,
    Action::Forget,
    Action::Opinions,
    Action::Apps,
    Action::Goal,
    Action::Finish,
    Action::Report,
    Action::MarkWrong,
    Action::Resume,
];

#[derive(Clone)]
pub struct Keymap(IndexMap<(Mode, Key), Action>);

impl Keymap {
    /// The defaults, with the user's keys in place of an action's own. A key can have one action only.
    pub fn new(rebound: &IndexMap<String, Vec<String>>) -> Result<Self> {
        let mut map = IndexMap::new();
        for (name, keys) in rebound {
            let entry = TABLE.iter().find(|entry| entry.name == name).ok_or_else(|| {
                let nearest = words::nearest(name, TABLE.iter().map(|entry| entry.name));
                Error::invalid(format!("There is no action '{name}'.{nearest}"))
            })?;
            for text in keys {
                let key: Key = text.parse()?;
                if entry.mode == Mode::Typing && key.typed().is_some() {
                    return Err(Error::invalid(format!(
                        "'{text}' is text while typing. Give {name} a key such as ^t."
                    )));
                }
                if let Some(other) = map.insert((entry.mode, key), entry.action).filter(|other| *other != entry.action)
                {
                    let other = other.entry().name;
                    return Err(Error::invalid(format!("'{text}' is bound to both {other} and {name}. Keep one.")));
                }
            }
        }
        for entry in TABLE.iter().filter(|entry| !rebound.contains_key(entry.name)) {
            for key in entry.keys.split(' ') {
                if YIELDING.contains(&entry.action) && map.contains_key(&(entry.mode, key.parse()?)) {
                    continue;
                }
                if let Some(other) = map.insert((entry.mode, key.parse()?), entry.action) {
                    let (name, other) = (entry.name, other.entry().name);
                    return Err(Error::invalid(format!(
                        "'{key}' is the key for {name}. To use it for {other}, give {name} another, or []."
                    )));
                }
            }
        }
        Ok(Self(map))
    }

    pub fn action(&self, mode: Mode, key: Key) -> Option<Action> {
        self.0.get(&(mode, key)).copied()
    }

    pub fn all(&self, action: Action) -> Vec<String> {
        self.0.iter().filter(|(_, bound)| **bound == action).map(|((_, key), _)| key.to_string()).collect()
    }

    /// How to do it: its first key, or its name in the palette.
    pub fn of(&self, action: Action) -> String {
        self.all(action).into_iter().next().unwrap_or_else(|| format!(":{}", action.entry().name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_reference_is_current_and_no_default_key_has_two_meanings() {
        let keys = Keymap::new(&IndexMap::new()).unwrap();
        let mut page = "# Keys\n\nA key means the same on every screen, but for five letters that choose options in Data. To rebind one, use its name under `[keys]` \
                        in your [configuration](console.md#configuration).\n"
            .to_owned();
        for (mode, heading) in
            [(Mode::Browsing, "Browsing"), (Mode::Choosing, "On an AI cell"), (Mode::Typing, "Typing")]
        {
            page += &format!("\n## {heading}\n\n| Keys | Name | Does |\n|---|---|---|\n");
            for entry in TABLE.iter().filter(|entry| entry.mode == mode) {
                assert_eq!(keys.all(entry.action).join(" "), entry.keys);
                page += &format!("| `{}` | `{}` | {} |\n", entry.keys.replace(' ', "` `"), entry.name, entry.help);
            }
        }
        crate::testing::assert_generated("docs/keys.md", &page);
    }
}
