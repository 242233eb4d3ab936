//! Things to type into. Each takes a [`Stroke`] and knows nothing of the screens.

mod form;
mod form_fields;
mod form_jump;
mod form_view;
mod picker;
mod text_area;

pub use form::{Form, Handed};
pub use picker::{Choice, Picker};
pub use text_area::TextArea;

use super::keys::{Action, Key};

/// Input while typing.
#[derive(Clone, Debug, PartialEq)]
pub enum Stroke {
    Key(Key),
    Action(Action),
    Paste(String),
    /// A click on a picker's match.
    Choose(usize),
    /// A click on a field of a form, at a column and a row of its value.
    Click {
        field: usize,
        at: (usize, usize),
    },
}

impl Stroke {
    pub fn code(&self) -> Option<crossterm::event::KeyCode> {
        if let Self::Key(key) = self { Some(key.code) } else { None }
    }
}
