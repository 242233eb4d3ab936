//! Softmax regression that starts from the options' own vectors, and is pulled back towards them.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut1};

use super::minimize;
use crate::domain::answer::Reading;

/// How hard the weights are pulled towards the options' vectors, against a loss summed over the examples.
const PULL: f32 = 0.01;

pub struct Head {
    labels: Vec<String>,
    /// A row for each label.
    weights: Array2<f32>,
    bias: Array1<f32>,
}

impl Head {
    /// With a `floor`, the last label has no prototype, and that constant similarity to every text.
    pub(super) fn new(labels: Vec<String>, prototypes: &[Vec<f32>], floor: Option<f32>, scale: f32) -> Self {
        let shape = (labels.len(), prototypes.first().map_or(0, Vec::len));
        let weights = Array2::from_shape_fn(shape, |(label, i)| prototypes.get(label).map_or(0.0, |p| p[i] * scale));
        let bias =
            (0..labels.len()).map(|label| floor.filter(|_| label == prototypes.len()).unwrap_or(0.0) * scale).collect();
        Self { labels, weights, bias }
    }

    pub fn label_index(&self, label: &str) -> Option<usize> {
        self.labels.iter().position(|known| known == label)
    }

    /// Fits the head to examples: a vector and the index of its label for each.
    pub fn learn(&mut self, vectors: &[Vec<f32>], labels: &[usize]) {
        if vectors.is_empty() {
            return;
        }
        let (examples, shape) = (self.stack(vectors), self.weights.dim());
        let start = self.logits(&examples);
        let shaped =
            |flat: ArrayView1<f32>| flat.to_shape(shape).map_or_else(|_| Array2::zeros(shape), |w| w.into_owned());
        let change = minimize::from_zero(self.weights.len(), |flat| {
            let change = shaped(flat);
            let mut errors = examples.dot(&change.t()) + &start;
            let mut loss = 0.5 * PULL * flat.dot(&flat);
            for (mut row, label) in errors.rows_mut().into_iter().zip(labels) {
                let logit = row[*label];
                loss += softmax(row.view_mut()) - logit;
                row[*label] -= 1.0;
            }
            let gradient = errors.t().dot(&examples) + change * PULL;
            (loss, gradient.into_flat())
        });
        self.weights += &shaped(change.view());
    }

    pub fn read(&self, vectors: &[Vec<f32>]) -> Vec<Reading> {
        let mut logits = self.logits(&self.stack(vectors));
        let reading = |mut row: ArrayViewMut1<f32>| {
            softmax(row.view_mut());
            let best = (0..row.len()).rev().max_by(|a, b| row[*a].total_cmp(&row[*b])).unwrap_or(0);
            // Rounding must not turn "very likely" into "certain".
            let rounded = |p: f32| (f64::from(p) * 1e4).round().min(9_999.0) / 1e4;
            let probabilities = self.labels.iter().cloned().zip(row.iter().copied().map(rounded)).collect();
            Reading { label: self.labels[best].clone(), confidence: rounded(row[best]), probabilities }
        };
        logits.rows_mut().into_iter().map(reading).collect()
    }

    fn stack(&self, vectors: &[Vec<f32>]) -> Array2<f32> {
        let (flat, shape) = (vectors.concat(), (vectors.len(), self.weights.ncols()));
        ArrayView2::from_shape(shape, &flat).map_or_else(|_| Array2::zeros(shape), |view| view.to_owned())
    }

    fn logits(&self, vectors: &Array2<f32>) -> Array2<f32> {
        vectors.dot(&self.weights.t()) + &self.bias
    }
}

/// Turns logits into shares, and returns the logarithm of the sum of their exponentials.
fn softmax(mut row: ArrayViewMut1<f32>) -> f32 {
    let most = row.fold(f32::MIN, |most, x| most.max(*x));
    row.mapv_inplace(|x| (x - most).exp());
    let sum = row.sum();
    row /= sum;
    most + sum.ln()
}
