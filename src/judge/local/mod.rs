//! The built-in judge: a sentence encoder and character n-grams under a linear head that learns from reviews.

mod encoder;
mod head;
mod hub;
mod minimize;
mod ngrams;

use std::path::Path;

use encoder::Encoder;
pub use head::Head;

use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::judge_config::NO_ENCODER;
use crate::domain::question::{Question, QuestionType};

/// The judge reads this many characters of a state.
const TEXT_CHARS: usize = 2_000;

/// How texts become vectors, and how to read a similarity between two of them.
#[derive(Clone, Copy)]
struct Space {
    ngram_places: usize,
    /// Beside an encoding of length 1.
    ngram_length: f32,
    /// Turns a cosine into a logit.
    scale: f32,
    /// A text is `unsure` unless some option is at least this similar to it.
    unrelated: f32,
    /// A statement holds of a text that is at least this similar to it.
    related: f32,
}

const WITH_ENCODER: Space = Space { ngram_places: 640, ngram_length: 0.5, scale: 25.0, unrelated: 0.12, related: 0.28 };
const NGRAMS_ALONE: Space =
    Space { ngram_places: 2_048, ngram_length: 1.0, scale: 20.0, unrelated: 0.04, related: 0.15 };

pub struct Local {
    name: String,
    encoder: Option<Encoder>,
}

impl Local {
    pub fn without_encoder() -> Self {
        Self { name: NO_ENCODER.into(), encoder: None }
    }

    /// The error says why the encoder cannot be had.
    pub fn load(name: &str, workspace: &Path, progress: hub::OnProgress) -> Result<Self, String> {
        Ok(Self { name: name.into(), encoder: Some(Encoder::load(&hub::find(name, workspace, progress)?)?) })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn has_encoder(&self) -> bool {
        self.encoder.is_some()
    }

    /// The costly part of a text's features, which is worth storing. With no encoder each is empty.
    pub fn encode(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let Some(encoder) = &self.encoder else { return Ok(vec![Vec::new(); texts.len()]) };
        let failed =
            |why| Error::internal(format!("The encoder {} failed: {why}. Name another in loupe.toml.", self.name));
        encoder.encode(texts).map_err(failed)
    }

    /// A vector of length 1, or of zeros for a text that says nothing.
    pub fn features(&self, text: &str, mut encoding: Vec<f32>) -> Vec<f32> {
        let mut grams = ngrams::hashed(text, self.space().ngram_places);
        normalize(&mut grams, self.space().ngram_length);
        encoding.extend(grams);
        normalize(&mut encoding, if text.trim().is_empty() { 0.0 } else { 1.0 });
        encoding
    }

    /// A head that goes by the question's own words. `features` turns texts into vectors.
    pub fn head(&self, question: &Question, features: impl FnOnce(&[String]) -> Result<Vec<Vec<f32>>>) -> Result<Head> {
        let describe = |(name, about): (&String, &Option<String>)| match (question.kind(), about) {
            (QuestionType::Check, _) => question.text().to_owned(),
            // `low` means nothing by itself.
            (QuestionType::Score, _) => format!("{} {name}", question.text()),
            (QuestionType::Choice, None) => spaced(name),
            (QuestionType::Choice, Some(about)) => format!("{}: {about}", spaced(name)),
        };
        let mut prototypes = features(&question.options().iter().map(describe).collect::<Vec<_>>())?;
        let Space { scale, unrelated, related, .. } = self.space();
        // The last label of a choice (`unsure`) and of a check (`false`) wins when no other is similar enough.
        let floor = match question.kind() {
            QuestionType::Choice => Some(unrelated),
            QuestionType::Check => prototypes.pop().map(|_| related),
            QuestionType::Score => None,
        };
        Ok(Head::new(question.labels().map(str::to_owned).collect(), &prototypes, floor, scale))
    }

    fn space(&self) -> Space {
        if self.has_encoder() { WITH_ENCODER } else { NGRAMS_ALONE }
    }
}

/// What the judge reads of a state: its values, one to a line.
pub fn text_of(state: &Json) -> String {
    let values = state.leaves().into_iter().filter(|(_, value)| !value.is_null()).map(|(_, value)| value.text());
    values.collect::<Vec<_>>().join("\n").trim().chars().take(TEXT_CHARS).collect()
}

/// `lost_card`, `lost-card` and `lostCard` read `lost card`.
fn spaced(name: &str) -> String {
    let mut out = String::new();
    for c in name.chars() {
        if c.is_uppercase() && out.ends_with(char::is_lowercase) {
            out.push(' ');
        }
        out.push(if c == '_' || c == '-' { ' ' } else { c });
    }
    out
}

fn normalize(vector: &mut [f32], length: f32) {
    let norm = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
    if norm > 0.0 {
        vector.iter_mut().for_each(|x| *x *= length / norm);
    }
}
