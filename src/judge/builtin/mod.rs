//! The built-in judge: a sentence encoder and character n-grams under a linear head that learns from reviews.

mod centres;
mod encoder;
mod fit;
mod head;
mod hub;
mod matrix;
mod metric;
mod model;
mod ngrams;
mod point;
mod pool;

pub use hub::is_on_disk;

use std::path::Path;
use std::sync::Arc;

use encoder::Encoder;
pub use head::Head;
use indexmap::IndexMap;
pub use model::Model;
use parking_lot::Mutex;
pub use point::{Point, nearest, pick_diverse};
use pool::Dimensions;
pub use pool::Pool;

use crate::domain::answer::question::{Question, QuestionType};
use crate::domain::config::judge::NO_ENCODER;
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;

/// The judge reads this many characters of a state.
const TEXT_CHARS: usize = 2_000;

/// How many questions' untaught models are kept.
const UNTAUGHT: usize = 64;

/// How to read the similarity between a text and an option's words.
#[derive(Clone, Copy)]
struct Space {
    /// Turns a cosine into a logit.
    scale: f32,
    /// A text is `unsure` unless some option is at least this similar to it.
    unrelated: f32,
    /// A statement holds of a text that is at least this similar to it.
    related: f32,
}

const WITH_ENCODER: Space = Space { scale: 25.0, unrelated: 0.12, related: 0.28 };
const NGRAMS_ALONE: Space = Space { scale: 20.0, unrelated: 0.04, related: 0.15 };
/// The scale where points come from a column's texts, and reviews are to follow.
const POOLED_SCALE: f32 = 20.0;
const GRAM_DIMENSIONS: usize = 2_048;

/// Gives each text's encoding: [`Local::encode`], or something that remembers its answers.
pub trait Encode: Fn(&[&str]) -> Result<Vec<Vec<f32>>> {}

impl<F: Fn(&[&str]) -> Result<Vec<Vec<f32>>>> Encode for F {}

pub struct Local {
    name: String,
    encoder: Option<Encoder>,
    /// By the question's fingerprint.
    untaught: Mutex<IndexMap<String, Arc<Model>>>,
}

impl Local {
    pub fn without_encoder() -> Self {
        Self { name: NO_ENCODER.into(), encoder: None, untaught: Mutex::default() }
    }

    /// The error says why the encoder cannot be had.
    pub fn load(name: &str, workspace: &Path, progress: hub::OnProgress) -> Result<Self, String> {
        let encoder = Some(Encoder::load(&hub::find(name, workspace, progress)?)?);
        Ok(Self { name: name.into(), encoder, untaught: Mutex::default() })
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

    /// The model that goes by the question's words alone.
    pub fn untaught(&self, question: &Question) -> Result<Arc<Model>> {
        let (fingerprint, mut kept) = (question.fingerprint(), self.untaught.lock());
        if let Some(model) = kept.get(&fingerprint) {
            return Ok(model.clone());
        }
        if kept.len() == UNTAUGHT {
            kept.shift_remove_index(0);
        }
        let pool = Pool::empty(self);
        let head = self.head(question, &pool, |texts| self.encode(texts))?;
        Ok(kept.entry(fingerprint).or_insert(Arc::new(Model::new(Arc::new(pool), head))).clone())
    }

    /// A head that goes by the question's own words.
    pub fn head(&self, question: &Question, pool: &Pool, encode: impl Encode) -> Result<Head> {
        let describe = |(name, about): (&String, &Option<String>)| match (question.kind(), about) {
            (QuestionType::Check, _) => question.text().to_owned(),
            // `low` means nothing by itself.
            (QuestionType::Score, _) => format!("{} {name}", question.text()),
            (QuestionType::Choice, None) => spaced(name),
            (QuestionType::Choice, Some(about)) => format!("{}: {about}", spaced(name)),
        };
        let texts: Vec<String> = question.options().iter().map(describe).collect();
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let own = |(text, encoding): (&&str, Vec<f32>)| pool.own_vector(text, &encoding);
        let mut prototypes = pool.apply_metric(texts.iter().zip(encode(&texts)?).map(own).collect());
        let Space { scale, unrelated, related } = if self.has_encoder() { WITH_ENCODER } else { NGRAMS_ALONE };
        let scale = if pool.rarity.texts > 0 { POOLED_SCALE } else { scale };
        // The last label of a choice (`unsure`) and of a check (`false`) wins when no other is similar enough.
        let floor = match question.kind() {
            QuestionType::Choice => Some(unrelated),
            QuestionType::Check => prototypes.pop().map(|_| related),
            QuestionType::Score => None,
        };
        let head = Head::new(question.labels().map(str::to_owned).collect(), &prototypes, floor, scale);
        // A score's levels share most of their words, and a check has words for one side only.
        let given = prototypes.iter().filter(|_| question.kind() == QuestionType::Choice);
        Ok(Head { given: given.map(|prototype| Point::of(prototype)).collect(), sample: pool.sample.clone(), ..head })
    }

    fn dimensions(&self) -> Dimensions {
        Dimensions { encoded: self.encoder.as_ref().map_or(0, Encoder::width), grams: GRAM_DIMENSIONS }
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
