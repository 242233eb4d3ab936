//! All that answers a question, and its stored form: a certificate has to answer with the very model that it proved.

use std::sync::Arc;

use super::head::Head;
use super::matrix::Matrix;
use super::ngrams::{BUCKETS, Rarity};
use super::point::Point;
use super::pool::{Dimensions, Pool};

/// The first number of the stored form. Any change to how texts become points needs a new one.
const FORMAT: usize = 1;

pub struct Model {
    pool: Arc<Pool>,
    head: Head,
}

impl Model {
    pub fn new(pool: Arc<Pool>, head: Head) -> Self {
        Self { pool, head }
    }

    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    pub fn head(&self) -> &Head {
        &self.head
    }

    pub fn labels(&self) -> &[String] {
        &self.head.labels
    }

    /// Little-endian: six sizes, the bias, the weights, the n-grams' counts, the metric, then each anchor's scale and
    /// quantised values.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Pool { dimensions, rarity, anchors, metric, .. } = &*self.pool;
        let sizes = [FORMAT, dimensions.encoded, dimensions.grams, self.labels().len(), rarity.texts, anchors.len()];
        let mut bytes: Vec<u8> = sizes.into_iter().flat_map(|size| (size as u32).to_le_bytes()).collect();
        bytes.extend(self.head.bias.iter().chain(&self.head.weights.values).flat_map(|x| x.to_le_bytes()));
        bytes.extend(rarity.counts.iter().flat_map(|count| count.to_le_bytes()));
        bytes.extend(metric.values.iter().flat_map(|x| x.to_le_bytes()));
        for anchor in anchors {
            bytes.extend(anchor.scale.to_le_bytes());
            bytes.extend(anchor.quantised.iter().map(|value| value.cast_unsigned()));
        }
        bytes
    }

    /// `None` if the bytes are not those of a model with these labels.
    pub fn from_bytes(labels: Vec<String>, mut bytes: &[u8]) -> Option<Self> {
        let sizes = take(&mut bytes, 6, |size| u32::from_le_bytes(size) as usize)?;
        let [FORMAT, encoded, grams @ (1..), label_count, texts, anchors] = sizes[..] else { return None };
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
        let pool = Pool::new(dimensions, Rarity { texts, counts }, anchors, metric);
        let weights = Matrix { values, width: dimensions.all() };
        Some(Self::new(Arc::new(pool), Head { labels, weights, bias, given: Vec::new(), sample: Vec::new() }))
    }
}

fn take<T, const N: usize>(bytes: &mut &[u8], count: usize, read: impl Fn([u8; N]) -> T) -> Option<Vec<T>> {
    Some(bytes.split_off(..count * N)?.as_chunks().0.iter().copied().map(read).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_with_anchors_and_a_metric_answers_the_same_from_its_bytes() {
        let (dimensions, mut random) = (Dimensions { encoded: 3, grams: 8 }, fastrand::Rng::with_seed(1));
        let mut vector = |length: usize| (0..length).map(|_| random.f32() - 0.5).collect::<Vec<f32>>();
        let anchors = (0..20).map(|_| Point::of(&vector(dimensions.all()))).collect();
        let pool =
            Pool::new(dimensions, Rarity::of(&["lost card", "a fee"]), anchors, Matrix { values: vector(9), width: 3 });
        let labels = vec!["cards".to_owned(), "fees".to_owned()];
        let head = Head::new(labels.clone(), &[vector(dimensions.all()), vector(dimensions.all())], None, 2.0);
        let (model, encoding) = (Model::new(Arc::new(pool), head), vector(3));
        let answer = |model: &Model| {
            model.head().read(&model.pool().embed(&["my card"], vec![encoding.clone()]), 2).remove(0).probabilities
        };
        let bytes = model.to_bytes();
        assert_eq!(answer(&Model::from_bytes(labels.clone(), &bytes).unwrap()), answer(&model));
        assert!(Model::from_bytes(labels, &bytes[..bytes.len() - 1]).is_none());
    }
}
