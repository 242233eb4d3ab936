//! Rows of numbers, and the two products that the judge spends its time in.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::NdTensorView;

#[derive(Clone, Default)]
pub struct Matrix {
    pub values: Vec<f32>,
    pub width: usize,
}

impl Matrix {
    pub fn zeros(height: usize, width: usize) -> Self {
        Self { values: vec![0.0; height * width], width }
    }

    pub fn height(&self) -> usize {
        self.values.len() / self.width.max(1)
    }

    pub fn row(&self, i: usize) -> &[f32] {
        &self.values[i * self.width..][..self.width]
    }

    pub fn row_mut(&mut self, i: usize) -> &mut [f32] {
        &mut self.values[i * self.width..][..self.width]
    }

    pub fn normalize_rows(&mut self, length: f32) {
        (0..self.height()).for_each(|i| normalize(self.row_mut(i), length));
    }

    /// Each of its rows times each row of `other`, which is as wide.
    pub fn dots(&self, other: &Self) -> Self {
        let mut dots = Self::zeros(self.height(), other.height());
        multiply(&mut dots.values, self.view(), other.view().transposed(), 0.0);
        dots
    }

    /// Adds each of `rows` to each of its own, by that row's share for it.
    pub fn add(&mut self, shares: &Self, rows: &Self) {
        multiply(&mut self.values, shares.view().transposed(), rows.view(), 1.0);
    }

    fn view(&self) -> NdTensorView<'_, f32, 2> {
        NdTensorView::from_data([self.height(), self.width], self.values.as_slice())
    }
}

fn multiply(out: &mut [f32], a: NdTensorView<f32, 2>, b: NdTensorView<f32, 2>, beta: f32) {
    if !out.is_empty() {
        let options = GemmOptions { beta, ..GemmOptions::default() };
        let done = GemmExecutor::<f32>::new().gemm(out, GemmInputA::Unpacked(a), GemmInputB::Unpacked(b), options);
        debug_assert!(done.is_ok(), "{done:?}");
    }
}

pub fn add_scaled(sum: &mut [f32], share: f32, values: &[f32]) {
    sum.iter_mut().zip(values).for_each(|(sum, x)| *sum += share * x);
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Turns logits into the logarithms of their probabilities.
pub fn log_softmax(logits: &mut [f32]) {
    let top = logits.iter().copied().fold(f32::MIN, f32::max);
    let shift = top + logits.iter().map(|logit| (logit - top).exp()).sum::<f32>().ln();
    logits.iter_mut().for_each(|logit| *logit -= shift);
}

/// A vector of zeros stays as it is.
pub fn normalize(vector: &mut [f32], length: f32) {
    let norm = dot(vector, vector).sqrt();
    if norm > 0.0 {
        vector.iter_mut().for_each(|x| *x *= length / norm);
    }
}

/// The indices of the `most` largest values, with those values, largest first. Ties go to the lower index.
pub fn largest(values: impl IntoIterator<Item = f32>, most: usize) -> Vec<(usize, f32)> {
    let (mut best, mut least): (Vec<(usize, f32)>, f32) = (Vec::new(), f32::NEG_INFINITY);
    for (i, value) in values.into_iter().enumerate() {
        if value > least {
            best.insert(best.partition_point(|(_, known)| *known >= value), (i, value));
            best.truncate(most);
            least = best.get(most.saturating_sub(1)).map_or(least, |(_, last)| *last);
        }
    }
    best
}
