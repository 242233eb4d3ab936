//! The reviewer's own settings: `loupe/config.toml` in their configuration folder.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;

use super::keys::Keymap;
use super::paint::Theme;
use super::pins::Pins;
use crate::domain::error::{Error, Result};
use crate::domain::time::Span;
use crate::engine::workspace;

pub struct Config {
    pub theme: Theme,
    pub keys: Keymap,
    pub undo_window: Span,
    pub bell: bool,
    pub mouse: bool,
    pub pins: Pins,
    /// This person has not opened the console before.
    pub is_first_run: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Written {
    theme: Option<String>,
    undo_window: Option<toml::Value>,
    bell: bool,
    mouse: Option<bool>,
    keys: IndexMap<String, Keys>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a key in quotes, or a list of them")]
enum Keys {
    One(String),
    Several(Vec<String>),
}

pub fn check_config() -> Result<()> {
    Config::read().map(drop)
}

fn set(variable: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(variable).filter(|value| !value.is_empty())
}

/// Where the console keeps its own files for this user.
pub fn state_folder() -> Option<PathBuf> {
    let home = set("XDG_STATE_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    Some(home?.join("loupe"))
}

impl Config {
    fn read() -> Result<Self> {
        let base = set("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".config")));
        let folder = base.unwrap_or_default().join("loupe");
        let path = folder.join("config.toml");
        let text = if path.exists() { crate::files::read_text(&path)? } else { String::new() };
        Self::parse(&text, &folder).map_err(|error| error.at(path.display()))
    }

    /// For a sitting that is about to begin.
    pub fn load() -> Result<Self> {
        let mut config = Self::read()?;
        if set("NO_COLOR").is_some() {
            config.theme = Theme::without_colour()?;
        } else if !crate::sys::terminal::has_true_colour() {
            config.theme = config.theme.in_256_colours();
        }
        config.pins = Pins::load(state_folder().map(|state| state.join("pins.json")));
        // Where the note cannot be left, the hint would come every time, so it never does.
        config.is_first_run =
            state_folder().is_some_and(|state| workspace::write_new(&state.join("opened"), "") == Ok(true));
        Ok(config)
    }

    /// `folder` is where the user's own `themes/` is.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        let written: Written = toml::from_str(text).map_err(|cause| Error::invalid(cause.to_string().trim_end()))?;
        let listed = |(name, keys)| match keys {
            Keys::One(key) => (name, vec![key]),
            Keys::Several(keys) => (name, keys),
        };
        let undo_window = match written.undo_window {
            None => Ok(Span::seconds(3)),
            Some(toml::Value::String(text)) => text.parse(),
            Some(seconds) => format!("{seconds}s").parse(),
        };
        Ok(Self {
            theme: Theme::named(written.theme.as_deref().unwrap_or("default"), &folder.join("themes"))?,
            keys: Keymap::new(&written.keys.into_iter().map(listed).collect()).map_err(|error| error.at("[keys]"))?,
            undo_window: undo_window
                .and_then(crate::domain::limits::check_undo_window)
                .map_err(|error| error.at("undo_window"))?,
            bell: written.bell,
            pins: Pins::default(),
            is_first_run: false,
            mouse: written.mouse.unwrap_or(true),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{mangled, seeded, unless_refused};

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn a_configuration_is_taken_or_refused_by_name(
            text in mangled(&["theme = 'own'\nundo_window = 3\n[keys]\napprove = ['y', '^a', 'F5']\nsuspend = []"]),
            theme in mangled(&["added = 'black on #b5f0a5 bold'"]),
        ) {
            let folder = tempfile::tempdir().unwrap();
            workspace::write_new(&folder.path().join("themes/own.toml"), &theme).unwrap();
            unless_refused(Config::parse(&text, folder.path()));
        }
    }
}
