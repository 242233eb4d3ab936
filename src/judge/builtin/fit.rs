//! Fits softmax regression by dual coordinate ascent (Shalev-Shwartz and Zhang, 2013).
//!
//! At the optimum the weights are their start plus each example's point times its residual, over the L2 penalty.
//! Each step makes one example's residual agree with the weights. With more dimensions than examples, that takes
//! about ten rounds where L-BFGS takes hundreds.

use super::matrix::{Matrix, add_scaled};
use super::point::{Point, stack};

/// How hard the weights are pulled towards their start, against a loss that is summed over the examples.
const L2_PENALTY: f32 = 0.003;
/// Examples go in blocks, so that the work is in matrix products.
const BLOCK: usize = 128;
const MAX_ROUNDS: usize = 30;
/// It stops when a round moves an example's own logits by less than this in all, on average.
const TOLERANCE: f32 = 0.3;

struct Block {
    points: Vec<Point>,
    /// The points' products with each other.
    dots: Matrix,
    /// The dual variables: a probability for each example and label. At first, all is on the example's label.
    shares: Matrix,
}

/// Moves `weights`, a row for each label, to fit examples: each a point and the index of its label.
pub fn fit(weights: &mut Matrix, bias: &[f32], mut examples: Vec<(Point, usize)>) {
    let mut random = fastrand::Rng::with_seed(0);
    random.shuffle(&mut examples);
    let block = |examples: &[(Point, usize)]| {
        let points: Vec<Point> = examples.iter().map(|(point, _)| point.clone()).collect();
        let (vectors, mut shares) = (stack(&points, weights.width), Matrix::zeros(points.len(), bias.len()));
        examples.iter().enumerate().for_each(|(i, (_, label))| shares.row_mut(i)[*label] = 1.0);
        Block { points, dots: vectors.dots(&vectors), shares }
    };
    let mut blocks: Vec<Block> = examples.chunks(BLOCK).map(block).collect();
    for _ in 0..MAX_ROUNDS {
        random.shuffle(&mut blocks);
        let moved: f32 = blocks.iter_mut().map(|block| block.step(weights, bias, &mut random)).sum();
        if moved <= TOLERANCE * examples.len() as f32 {
            break;
        }
    }
}

impl Block {
    /// Returns how far the logits moved.
    fn step(&mut self, weights: &mut Matrix, bias: &[f32], random: &mut fastrand::Rng) -> f32 {
        let vectors = stack(&self.points, weights.width);
        let (mut logits, mut changes) = (vectors.dots(weights), Matrix::zeros(self.points.len(), bias.len()));
        let mut order: Vec<usize> = (0..self.points.len()).filter(|i| self.dots.row(*i)[*i] > 0.0).collect();
        random.shuffle(&mut order);
        for (done, &i) in order.iter().enumerate() {
            let logits = logits.row_mut(i);
            add_scaled(logits, 1.0, bias);
            order[..done].iter().for_each(|&other| add_scaled(logits, self.dots.row(i)[other], changes.row(other)));
            solve_shares(logits, self.shares.row(i), self.dots.row(i)[i] / L2_PENALTY);
            for ((change, share), new) in changes.row_mut(i).iter_mut().zip(self.shares.row_mut(i)).zip(logits) {
                (*change, *share) = ((*share - *new) / L2_PENALTY, *new);
            }
        }
        weights.add(&changes, &vectors);
        changes.values.iter().map(|change| change.abs()).sum()
    }
}

/// Replaces `logits` with the shares `q` for which `q = softmax(logits - reach * (q - old))`.
///
/// `reach` is the point's squared norm over the L2 penalty. With `w = reach * q` and `t = logits + reach * old`, each
/// label has `w + ln w = t - shift`, for the one shift that makes the `w` add up to `reach`.
/// Newton's method finds it from below.
fn solve_shares(logits: &mut [f32], old: &[f32], reach: f32) {
    /// Below this `w` is as good as `exp(t)`, and far below it, as good as 0.
    const TAIL: (f32, f32) = (-3.0, -25.0);
    add_scaled(logits, reach, old);
    let least_shift = logits.iter().copied().fold(f32::MIN, f32::max) - reach - reach.ln();
    logits.iter_mut().for_each(|t| *t -= least_shift);
    let large: Vec<(usize, f32)> = logits.iter().copied().enumerate().filter(|(_, t)| *t > TAIL.0).collect();
    logits.iter_mut().for_each(|t| *t = if (TAIL.1..=TAIL.0).contains(t) { t.exp() } else { 0.0 });
    let (tail, mut shift) = (logits.iter().sum::<f32>(), 0.0f32);
    for _ in 0..20 {
        let tail = tail * (-shift).exp();
        let each = large.iter().map(|(_, t)| wright_omega(t - shift));
        let (sum, slope) = each.fold((tail, tail), |(sum, slope), w| (sum + w, slope + w / (1.0 + w)));
        shift += (sum - reach) / slope;
        if sum - reach < 0.01 {
            break;
        }
    }
    let shrink = (-shift).exp();
    logits.iter_mut().for_each(|w| *w = if shift < -TAIL.1 { *w * shrink } else { 0.0 });
    large.iter().for_each(|(label, t)| logits[*label] = wright_omega(t - shift));
    let sum: f32 = logits.iter().sum();
    logits.iter_mut().for_each(|w| *w /= sum);
}

/// The `w` for which `w + ln w = t`.
fn wright_omega(t: f32) -> f32 {
    if t < -25.0 {
        return 0.0;
    }
    let start = if t > 1.0 { t - t.ln() } else { 1.0 / (1.0 + (-t).exp()) };
    (0..2).fold(start, |w, _| w * (1.0 + t - w.ln()) / (1.0 + w))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn solved_shares_are_the_softmax_of_the_logits_that_they_leave() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let logits: Vec<f32> = (0..random.usize(2..80)).map(|_| random.f32() * 30.0).collect();
            let (mut old, mut new, reach) = (vec![0.0; logits.len()], logits.clone(), 1.0 + random.f32() * 400.0);
            old[0] = 1.0;
            solve_shares(&mut new, &old, reach);
            let left = |i: usize| f64::from(logits[i] - reach * (new[i] - old[i])).exp();
            let sum: f64 = (0..logits.len()).map(left).sum();
            assert!((0..logits.len()).all(|i| (left(i) / sum - f64::from(new[i])).abs() < 0.01), "{logits:?} {reach}");
        }
    }
}
