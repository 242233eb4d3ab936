//! One field of a form.

use super::TextArea;
use crate::domain::json::{Json, Path};
use crate::domain::queue::form::is_locked;
pub use crate::domain::queue::form::{Input, blank, paths, typed_form};
use crate::domain::queue::schema::Schema;

pub struct Field {
    pub path: Path,
    pub input: Input,
    pub area: TextArea,
    pub is_locked: bool,
}

impl Field {
    pub fn new(path: Path, value: Option<&Json>, schema: Option<&Schema>, locked: &[String]) -> Self {
        let (input, is_locked) = (Input::of(&path, value, schema), is_locked(&path, locked));
        Self { area: TextArea::new(typed_form(value), input == Input::Text), path, input, is_locked }
    }

    pub fn is_typed(&self) -> bool {
        matches!(self.input, Input::Text | Input::Number | Input::Free)
    }

    pub fn parse(&self) -> Result<Json, String> {
        self.input.parse(self.area.text())
    }
}
