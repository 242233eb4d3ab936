//! All that answers a question, and its stored form: a certificate has to answer with the very model that it proved.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Encode;
use super::combiner::Combiner;
use super::encoding::Encoding;
use super::head::{Head, prediction, tag_prediction};
use super::learners::{Distilled, Stack};
use super::matrix::Matrix;
use super::ngrams::{BUCKETS, Rarity};
use super::point::Point;
use super::pool::{Dimensions, Pool};
use crate::domain::answer::Prediction;
use crate::domain::error::Result;
use crate::judge::Input;

/// The first number of the stored form. Any change to how texts become points needs a new one. Format 1 ends after
/// the anchors.
const FORMAT: usize = 2;
/// A model of format 1 reads this many characters of a text.
const FIRST_RELEASE_CHARS: usize = 2_000;

pub struct Model {
    pool: Arc<Pool>,
    head: Head,
    stack: Option<Stack>,
}

/// The end of the stored form, as JSON.
#[derive(Serialize, Deserialize)]
struct Trailer {
    encoding: Encoding,
    combiner: Option<Combiner>,
    neighbour_weight: f32,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_tags: bool,
}

impl Trailer {
    /// What a model of format 1 would have had.
    fn first_release() -> Self {
        Self { encoding: Encoding::first_release(), combiner: None, neighbour_weight: 0.3, is_tags: false }
    }
}

impl Model {
    pub(super) fn new(pool: Arc<Pool>, head: Head, stack: Option<Stack>) -> Self {
        Self { pool, head, stack }
    }

    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    pub fn builds_on_outside_answers(&self) -> bool {
        self.stack.is_some()
    }

    /// Each input's answer, with the probabilities of its `most` likeliest labels, best first.
    pub fn predict(&self, inputs: &[&Input], most: usize, encode: impl Encode) -> Result<Vec<Prediction>> {
        let limit = if self.pool.encoding.reads_whole { usize::MAX } else { FIRST_RELEASE_CHARS };
        let texts: Vec<&str> = inputs.iter().map(|input| first_characters(&input.text, limit)).collect();
        let points = self.pool.points(&texts, encode)?;
        let mut logits = self.head.logits(&points);
        if let Some(stack) = &self.stack {
            logits = stack.logits(inputs, &points, &self.head, &logits);
        }
        Ok(self.predictions(&logits, most))
    }

    /// As [`predict`](Self::predict), from texts alone. It keeps nothing of them.
    pub fn predict_once(&self, texts: &[&str], encodings: Vec<Vec<f32>>, most: usize) -> Vec<Prediction> {
        self.predictions(&self.head.logits(&self.pool.embed(texts, encodings)), most)
    }

    fn predictions(&self, logits: &Matrix, most: usize) -> Vec<Prediction> {
        let prediction = if self.is_tags() { tag_prediction } else { prediction };
        (0..logits.height()).map(|i| prediction(self.labels(), logits.row(i), most)).collect()
    }

    pub fn is_tags(&self) -> bool {
        self.head.is_tags
    }

    pub fn labels(&self) -> &[String] {
        &self.head.labels
    }

    /// Little-endian: six sizes, the bias, the weights, the n-grams' counts, the metric, then each anchor's scale and
    /// quantised values. Then come the number of distilled heads, the weights of each, and the [`Trailer`].
    pub fn stored_parts(&self) -> impl Iterator<Item = Vec<u8>> {
        let Pool { dimensions, rarity, anchors, metric, encoding, .. } = &*self.pool;
        let sizes = [FORMAT, dimensions.encoded, dimensions.grams, self.labels().len(), rarity.texts, anchors.len()];
        let mut bytes: Vec<u8> = sizes.into_iter().flat_map(|size| (size as u32).to_le_bytes()).collect();
        bytes.extend(self.head.bias.iter().chain(&self.head.weights.values).flat_map(|x| x.to_le_bytes()));
        bytes.extend(rarity.counts.iter().flat_map(|count| count.to_le_bytes()));
        bytes.extend(metric.values.iter().flat_map(|x| x.to_le_bytes()));
        let anchors = anchors.iter().map(|anchor| {
            let values = anchor.quantised.iter().map(|value| value.cast_unsigned());
            anchor.scale.to_le_bytes().into_iter().chain(values).collect()
        });
        let distilled = self.stack.as_ref().map_or(&[][..], |stack| &stack.distilled.0);
        let count = (distilled.len() as u32).to_le_bytes().to_vec();
        let heads = distilled.iter().map(|head| head.weights.values.iter().flat_map(|x| x.to_le_bytes()).collect());
        let trailer = Trailer {
            encoding: encoding.clone(),
            combiner: self.stack.as_ref().map(|stack| stack.combiner.clone()),
            neighbour_weight: self.pool.neighbour_weight,
            is_tags: self.is_tags(),
        };
        let trailer = serde_json::to_vec(&trailer).unwrap_or_default();
        [bytes].into_iter().chain(anchors).chain([count]).chain(heads).chain([trailer])
    }

    /// `None` if the bytes are not those of a model with these labels.
    pub fn from_bytes(labels: Vec<String>, mut bytes: &[u8]) -> Option<Self> {
        let sizes = take(&mut bytes, 6, |size| u32::from_le_bytes(size) as usize)?;
        let [format @ 1..=FORMAT, encoded, grams @ (1..), label_count, texts, anchors] = sizes[..] else { return None };
        let (dimensions, is_same) = (Dimensions { encoded, grams }, label_count == labels.len());
        let bias = take(&mut bytes, label_count, f32::from_le_bytes).filter(|_| is_same)?;
        let values = take(&mut bytes, label_count * dimensions.all(), f32::from_le_bytes)?;
        let counts = take(&mut bytes, if texts == 0 { 0 } else { BUCKETS }, u16::from_le_bytes)?;
        let width = if anchors == 0 { 0 } else { encoded };
        let metric = Matrix { values: take(&mut bytes, width * width, f32::from_le_bytes)?, width };
        let anchor = |_| {
            let scale = take(&mut bytes, 1, f32::from_le_bytes)?.pop()?;
            Some(Point { quantised: take(&mut bytes, dimensions.all(), i8::from_le_bytes)?.into(), scale })
        };
        let anchors = (0..anchors).map(anchor).collect::<Option<_>>()?;
        let head = |values| {
            let (labels, weights, bias) = (labels.clone(), Matrix { values, width: dimensions.all() }, bias.clone());
            Head { labels, weights, bias, given: Vec::new(), sample: Vec::new(), is_tags: false }
        };
        let (mut distilled, mut trailer) = (Vec::new(), Trailer::first_release());
        if format > 1 {
            for _ in 0..take(&mut bytes, 1, u32::from_le_bytes)?.pop()? {
                distilled.push(head(take(&mut bytes, values.len(), f32::from_le_bytes)?));
            }
            trailer = serde_json::from_slice(bytes).ok()?;
        }
        let stack = trailer.combiner.map(|combiner| Stack { distilled: Arc::new(Distilled(distilled)), combiner });
        let mut pool = Pool::new(trailer.encoding, dimensions, Rarity { texts, counts }, anchors, metric);
        pool.neighbour_weight = trailer.neighbour_weight;
        Some(Self::new(Arc::new(pool), Head { is_tags: trailer.is_tags, ..head(values) }, stack))
    }
}

fn first_characters(text: &str, most: usize) -> &str {
    if text.len() <= most { text } else { text.char_indices().nth(most).map_or(text, |(end, _)| &text[..end]) }
}

pub(super) fn take<T, const N: usize>(bytes: &mut &[u8], count: usize, read: impl Fn([u8; N]) -> T) -> Option<Vec<T>> {
    Some(bytes.split_off(..count * N)?.as_chunks().0.iter().copied().map(read).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels() -> Vec<String> {
        vec!["cards".into(), "fees".into()]
    }

    fn made_up(encoding: Encoding, has_stack: bool) -> Model {
        let (dimensions, mut random) = (Dimensions { encoded: 3, grams: 8 }, fastrand::Rng::with_seed(1));
        let mut vector = |length: usize| (0..length).map(|_| random.f32() - 0.5).collect::<Vec<f32>>();
        let anchors = (0..20).map(|_| Point::of(&vector(dimensions.all()))).collect();
        let (rarity, metric) = (Rarity::of(&["lost card", "a fee"]), Matrix { values: vector(9), width: 3 });
        let pool = Pool::new(encoding, dimensions, rarity, anchors, metric);
        let mut head = |_| {
            Head::new(labels(), (&[vector(dimensions.all()), vector(dimensions.all())], dimensions.all()), None, 2.0)
        };
        let distilled = Arc::new(Distilled((0..5).map(&mut head).collect()));
        Model::new(Arc::new(pool), head(0), has_stack.then(|| Stack { distilled, combiner: Combiner::fit(2, 1, &[]) }))
    }

    fn answer(model: &Model, text: &str) -> Prediction {
        let input = Input { text: text.into(), outside: vec![Some(Prediction::without_confidence("fees"))] };
        model.predict(&[&input], 2, |_: &[&str]| Ok(vec![vec![0.6, 0.0, 0.8]])).unwrap().remove(0)
    }

    #[test]
    fn a_model_answers_the_same_from_its_bytes() {
        let encoding = Encoding { common: vec![0.3, 0.1, 0.2], reads_whole: true, ..Encoding::first_release() };
        for has_stack in [false, true] {
            let model = made_up(encoding.clone(), has_stack);
            let bytes: Vec<u8> = model.stored_parts().flatten().collect();
            assert_eq!(answer(&Model::from_bytes(labels(), &bytes).unwrap(), "my card"), answer(&model, "my card"));
            assert!(Model::from_bytes(labels(), &bytes[..bytes.len() - 1]).is_none());
        }
    }

    #[test]
    fn a_model_of_the_first_format_keeps_its_encoding_and_its_limit_on_text() {
        let mut model = made_up(Encoding::first_release(), false);
        Arc::get_mut(&mut model.pool).unwrap().neighbour_weight = 0.3;
        let mut bytes: Vec<u8> = model.stored_parts().flatten().collect();
        let trailer = serde_json::to_vec(&Trailer::first_release()).unwrap();
        bytes.truncate(bytes.len() - trailer.len() - 4);
        bytes[0] = 1;
        let (stored, start) = (Model::from_bytes(labels(), &bytes).unwrap(), "card ".repeat(400));
        assert_eq!(stored.pool.encoding, Encoding::first_release());
        assert_eq!(answer(&stored, &format!("{start}and a fee")), answer(&model, &start));
    }
}
