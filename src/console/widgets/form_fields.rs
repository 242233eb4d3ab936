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

    /// How surely the field holds prose, if it seems to at all: by its name, then by being sentences, then by length.
    pub fn prose_rank(&self, text: &str) -> Option<(bool, bool, usize)> {
        const NAMES: [&str; 9] = ["body", "message", "text", "reply", "content", "comment", "note", "answer", "draft"];
        const PROSE_WORDS: usize = 10;
        let (name, words) = (self.path.to_string().to_lowercase(), text.split_whitespace().count());
        let is_named = NAMES.iter().any(|known| name.ends_with(known));
        let is_sentence = words > 1 && text.trim_end().ends_with(['.', '!', '?']) || text.contains(['。', '！', '？']);
        (is_named || is_sentence || words >= PROSE_WORDS).then_some((is_named, is_sentence, words))
    }

    pub fn is_typed(&self) -> bool {
        matches!(self.input, Input::Text | Input::Number | Input::Free)
    }

    pub fn parse(&self) -> Result<Json, String> {
        self.input.parse(self.area.text())
    }
}
