//! The built-in judge: a sentence encoder and character n-grams under a linear head that learns from reviews.

mod centres;
mod combiner;
#[cfg(feature = "encoder")]
mod encoder;
#[cfg(not(feature = "encoder"))]
#[path = "no_encoder.rs"]
mod encoder;
mod encoding;
mod fit;
mod gate;
mod head;
mod hub;
mod learners;
mod matrix;
mod metric;
mod model;
mod ngrams;
mod point;
mod pool;
mod space;

use std::path::Path;
use std::sync::Arc;

use encoder::Encoder;
use encoding::Encoding;
pub use gate::{Case, Example, Gate, Layout};
use head::Head;
use indexmap::IndexMap;
pub use learners::{Distilled, StackingLearner, TextLearner, vote};
pub use model::Model;
use parking_lot::Mutex;
pub use point::{Point, nearest, pick_diverse};
use pool::Dimensions;
pub use pool::Pool;
use space::Space;

use crate::domain::answer::question::{Question, QuestionType};
use crate::domain::config::judge::NO_ENCODER;
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;

/// The judge reads this many characters of a state.
const TEXT_CHARS: usize = 20_000;

/// How many questions' untaught models are kept.
const UNTAUGHT: usize = 64;

const STORED_AT_ONCE: usize = 512;
const GRAM_DIMENSIONS: usize = 2_048;

/// Gives each text's encoding: [`Local::encode`], or something that remembers its answers.
pub trait Encode: Fn(&[&str]) -> Result<Vec<Vec<f32>>> {}

impl<F: Fn(&[&str]) -> Result<Vec<Vec<f32>>>> Encode for F {}

pub struct Local {
    name: String,
    encoder: Option<Arc<Encoder>>,
    /// The length of the encoder's vectors.
    width: usize,
    encoding: Encoding,
    space: Space,
    /// By the question's fingerprint.
    untaught: Mutex<IndexMap<String, Arc<Model>>>,
}

impl Local {
    pub fn without_encoder() -> Self {
        let (name, encoding) = (NO_ENCODER.into(), Encoding { reads_whole: true, ..Encoding::first_release() });
        Self { name, encoder: None, width: 0, encoding, space: Space::NGRAMS_ALONE, untaught: Mutex::default() }
    }

    /// The error says why the encoder cannot be had.
    pub fn load(name: &str, workspace: &Path, progress: hub::OnProgress) -> Result<Self, String> {
        // Nothing is fetched that could not be loaded.
        #[cfg(not(feature = "encoder"))]
        encoder::refuse()?;
        Self::from_files(name, &hub::find(name, workspace, progress)?)
    }

    /// As [`load`](Self::load), but `None` where that would need a download.
    pub fn load_from_disk(name: &str, workspace: &Path) -> Option<Result<Self, String>> {
        hub::on_disk(name, workspace).map(|files| Self::from_files(name, &files))
    }

    pub fn is_on_disk(name: &str, workspace: &Path) -> bool {
        hub::on_disk(name, workspace).is_some()
    }

    fn from_files(name: &str, files: &hub::Files) -> Result<Self, String> {
        let encoding = Encoding::read(files)?;
        let encoder = Encoder::load(files, &encoding)?;
        let probes = encoder.encode(Space::probes(), &encoding);
        let probes = probes.map_err(|cause| encoding::unusable(&files.model, &cause))?;
        let (width, (space, common)) = (probes[0].len(), Space::measure(probes));
        let (encoder, encoding) = (Some(Arc::new(encoder)), Encoding { common, ..encoding });
        Ok(Self { name: name.into(), encoder, width, encoding, space, untaught: Mutex::default() })
    }

    /// The same encoder, used as it was when `model` was fitted. `None` if that had other weights.
    pub fn as_for(&self, model: &Model) -> Option<Self> {
        let encoding = model.pool().encoding.clone();
        let has_weights = encoding.weights.is_none() || encoding.weights == self.encoding.weights;
        let (name, encoder, untaught) = (self.name.clone(), self.encoder.clone(), Mutex::default());
        let same = Self { name, encoder, width: self.width, encoding, space: self.space, untaught };
        (has_weights && model.pool().dimensions.encoded == self.width).then_some(same)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn has_encoder(&self) -> bool {
        self.encoder.is_some()
    }

    /// What its vectors are stored under.
    pub fn encoding_id(&self) -> String {
        self.encoding.id()
    }

    /// The costly part of a text's features, which is worth storing. With no encoder each is empty.
    pub fn encode(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let Some(encoder) = &self.encoder else { return Ok(vec![Vec::new(); texts.len()]) };
        let failed =
            |why| Error::internal(format!("The encoder {} failed: {why}. Name another in loupe.toml.", self.name));
        encoder.encode(texts, &self.encoding).map_err(failed)
    }

    /// Completes the `stored` vectors of `texts`. `store` gets each batch of new ones with their places, so that a stopped
    /// engine has lost little, and nobody waits long for a write.
    pub fn encode_missing(
        &self,
        texts: &[&str],
        mut stored: Vec<Option<Vec<f32>>>,
        store: impl Fn(&[usize], &[Vec<f32>]) -> Result<()>,
    ) -> Result<Vec<Vec<f32>>> {
        let missing: Vec<usize> = (0..texts.len()).filter(|i| stored[*i].is_none()).collect();
        for places in missing.chunks(STORED_AT_ONCE) {
            let made = self.encode(&places.iter().map(|i| texts[*i]).collect::<Vec<_>>())?;
            store(places, &made)?;
            places.iter().zip(made).for_each(|(i, vector)| stored[*i] = Some(vector));
        }
        Ok(stored.into_iter().map(Option::unwrap_or_default).collect())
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
        Ok(kept.entry(fingerprint).or_insert(Arc::new(Model::new(Arc::new(pool), head, None))).clone())
    }

    /// A head that goes by the question's own words.
    fn head(&self, question: &Question, pool: &Pool, encode: impl Encode) -> Result<Head> {
        let texts = option_texts(question);
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let own = |(text, encoding): (&&str, Vec<f32>)| pool.own_vector(text, &pool.centred(encoding));
        let mut prototypes = pool.apply_metric(texts.iter().zip(encode(&texts)?).map(own).collect());
        let Space { scale, pooled_scale, unrelated, related } = self.space;
        let scale = if pool.rarity.texts > 0 { pooled_scale } else { scale };
        let labels = question.labels().map(str::to_owned).collect();
        // The last label of a choice (`unsure`) and of a check (`false`) wins when no other is similar enough.
        let floor = match question.kind() {
            QuestionType::Choice => Some(unrelated),
            QuestionType::Check => prototypes.pop().map(|_| related),
            QuestionType::Score => None,
            QuestionType::Tags => return Ok(Head::of_tags(labels, &prototypes, related, scale)),
        };
        let head = Head::new(labels, (&prototypes, self.dimensions().all()), floor, scale);
        // A score's levels share most of their words, and a check has words for one side only.
        let given = prototypes.iter().filter(|_| question.kind() == QuestionType::Choice);
        Ok(Head { given: given.map(|prototype| Point::of(prototype)).collect(), sample: pool.sample.clone(), ..head })
    }

    fn dimensions(&self) -> Dimensions {
        Dimensions { encoded: self.width, grams: GRAM_DIMENSIONS }
    }
}

/// The words that stand for each option.
pub fn option_texts(question: &Question) -> Vec<String> {
    let describe = |(name, about): (&String, &Option<String>)| match (question.kind(), about) {
        (QuestionType::Check, _) => question.text().to_owned(),
        // `low` means nothing by itself.
        (QuestionType::Score, _) => format!("{} {name}", question.text()),
        (QuestionType::Choice | QuestionType::Tags, None) => spaced(name),
        (QuestionType::Choice | QuestionType::Tags, Some(about)) => format!("{}: {about}", spaced(name)),
    };
    question.options().iter().map(describe).collect()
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
