//! Softmax regression that starts from the options' own vectors, or their centres, and is pulled back towards them.
//! For tags it is one logistic regression for each.

use rayon::prelude::*;

use super::centres::centres;
use super::fit::{fit, fit_tags};
use super::matrix::{Matrix, add_scaled, dot, largest};
use super::point::{CHUNK, Point, stack};
use crate::domain::answer::Prediction;
use crate::domain::tables::tags;

#[derive(Clone)]
pub struct Head {
    pub(super) labels: Vec<String>,
    /// A row for each label.
    pub(super) weights: Matrix,
    pub(super) bias: Vec<f32>,
    /// Examples that cost no review: each option's own words, for the first labels.
    pub(super) given: Vec<Point>,
    /// Some of the column's texts, reviewed or not.
    pub(super) sample: Vec<Point>,
    /// The labels are tags, so each logit stands by itself.
    pub(super) is_tags: bool,
}

impl Head {
    /// With a `floor`, the last label has no prototype, and that constant similarity to every text.
    pub(super) fn new(
        labels: Vec<String>,
        (prototypes, width): (&[Vec<f32>], usize),
        floor: Option<f32>,
        scale: f32,
    ) -> Self {
        let mut weights = Matrix::zeros(labels.len(), width);
        prototypes.iter().enumerate().for_each(|(i, prototype)| add_scaled(weights.row_mut(i), scale, prototype));
        let bias = (0..labels.len()).map(|label| floor.filter(|_| label == prototypes.len()).unwrap_or(0.0) * scale);
        Self { bias: bias.collect(), labels, weights, given: Vec::new(), sample: Vec::new(), is_tags: false }
    }

    /// Untaught, it gives a text the tags to whose words it is more similar than `threshold`.
    pub(super) fn of_tags(labels: Vec<String>, prototypes: &[Vec<f32>], threshold: f32, scale: f32) -> Self {
        let head = Self::new(labels, (prototypes, prototypes.first().map_or(0, Vec::len)), None, scale);
        Self { bias: vec![-threshold * scale; head.labels.len()], is_tags: true, ..head }
    }

    /// For each of the head's tags, whether the set has it.
    pub(super) fn marks(&self, label: &str) -> Vec<bool> {
        let given = tags::of(label);
        self.labels.iter().map(|tag| given.contains(tag)).collect()
    }

    /// Fitted to examples: a point and its label for each.
    pub fn taught(mut self, points: &[Point], labels: &[&str]) -> Self {
        if self.is_tags {
            let examples = points.iter().cloned().zip(labels.iter().map(|label| self.marks(label))).collect();
            fit_tags(&mut self.weights, &self.bias, examples);
            return self;
        }
        let index = |label: &str| self.labels.iter().position(|known| known == label);
        let examples = points.iter().zip(labels).filter_map(|(point, label)| Some((point.clone(), index(label)?)));
        let mut examples: Vec<(Point, usize)> = examples.collect();
        if !examples.is_empty() {
            let (given, sample) = (std::mem::take(&mut self.given), std::mem::take(&mut self.sample));
            examples.extend(given.iter().cloned().zip(0..));
            if !given.is_empty() && !sample.is_empty() {
                let centres = centres(&given, &examples, &sample, &self.weights);
                let scale = dot(self.weights.row(0), self.weights.row(0)).sqrt();
                self.weights.values.iter_mut().zip(centres.values).for_each(|(weight, x)| *weight = scale * x);
            }
            fit(&mut self.weights, &self.bias, examples);
        }
        self
    }

    /// A row for each point, with a logit for each label.
    pub(super) fn logits(&self, points: &[Point]) -> Matrix {
        let part = |points: &[Point]| stack(points, self.weights.width).dots(&self.weights).values;
        let mut logits =
            Matrix { values: points.par_chunks(CHUNK).flat_map_iter(part).collect(), width: self.labels.len() };
        logits.values.chunks_mut(logits.width).for_each(|row| add_scaled(row, 1.0, &self.bias));
        logits
    }
}

/// The answer that a row of logits gives, with the probabilities of its `most` likeliest labels, best first.
pub(super) fn prediction(labels: &[String], logits: &[f32], most: usize) -> Prediction {
    let likeliest = largest(logits.iter().copied(), most);
    let (best, top) = likeliest.first().copied().unwrap_or_default();
    let sum: f32 = logits.iter().map(|logit| (logit - top).exp()).sum();
    // Rounding must not turn "very likely" into "certain".
    let share = |logit: f32| (f64::from((logit - top).exp() / sum) * 1e4).round().min(9_999.0) / 1e4;
    let probabilities = likeliest.into_iter().map(|(i, logit)| (labels[i].clone(), share(logit))).collect();
    Prediction { label: labels[best].clone(), confidence: share(top), probabilities }
}

/// The same where the labels are tags.
pub(super) fn tag_prediction(labels: &[String], logits: &[f32], most: usize) -> Prediction {
    let chances = logits.iter().map(|logit| 1.0 / (1.0 + f64::from(-logit).exp()));
    Prediction::of_tags(labels.iter().map(String::as_str).zip(chances), most)
}
