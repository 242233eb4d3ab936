//! Fits softmax regression by dual coordinate ascent (Shalev-Shwartz and Zhang, 2013).
//!
//! At the optimum the weights are their start plus each example's point times its residual, over the L2 penalty.
//! Each step makes one example's residual agree with the weights. With more dimensions than examples, that takes
//! about ten rounds where L-BFGS takes hundreds.

use super::matrix::{Matrix, add_scaled};
use super::point::{Point, stack};

/// How hard the weights are pulled towards their start, against a loss that is summed over the examples.
const L2_PENALTY: f32 = 0.003;
/// The same for tags. A text that has several is near none of their own vectors, so the start counts for less.
const TAG_L2_PENALTY: f32 = 0.0003;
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
pub fn fit(weights: &mut Matrix, bias: &[f32], examples: Vec<(Point, usize)>) {
    let mark = |label: &usize, shares: &mut [f32]| shares[*label] = 1.0;
    ascend(weights, bias, examples, mark, Loss { penalty: L2_PENALTY, solve: solve_shares });
}

/// The same where an example has any number of the labels. Each gets a logistic regression of its own.
pub fn fit_tags(weights: &mut Matrix, bias: &[f32], examples: Vec<(Point, Vec<bool>)>) {
    let mark =
        |has: &Vec<bool>, shares: &mut [f32]| shares.iter_mut().zip(has).for_each(|(it, has)| *it = f32::from(*has));
    ascend(weights, bias, examples, mark, Loss { penalty: TAG_L2_PENALTY, solve: solve_each });
}

#[derive(Clone, Copy)]
struct Loss {
    penalty: f32,
    /// Replaces an example's logits with its new shares, given the old ones and its reach.
    solve: fn(&mut [f32], &[f32], f32),
}

/// `mark` sets an example's first shares.
fn ascend<T>(
    weights: &mut Matrix,
    bias: &[f32],
    mut examples: Vec<(Point, T)>,
    mark: impl Fn(&T, &mut [f32]),
    loss: Loss,
) {
    let mut random = fastrand::Rng::with_seed(0);
    random.shuffle(&mut examples);
    let block = |examples: &[(Point, T)]| {
        let points: Vec<Point> = examples.iter().map(|(point, _)| point.clone()).collect();
        let (vectors, mut shares) = (stack(&points, weights.width), Matrix::zeros(points.len(), bias.len()));
        examples.iter().enumerate().for_each(|(i, (_, label))| mark(label, shares.row_mut(i)));
        Block { points, dots: vectors.dots(&vectors), shares }
    };
    let mut blocks: Vec<Block> = examples.chunks(BLOCK).map(block).collect();
    for _ in 0..MAX_ROUNDS {
        random.shuffle(&mut blocks);
        let moved: f32 = blocks.iter_mut().map(|block| block.step(weights, bias, loss, &mut random)).sum();
        if moved <= TOLERANCE * examples.len() as f32 {
            break;
        }
    }
}

impl Block {
    /// Returns how far the logits moved.
    fn step(&mut self, weights: &mut Matrix, bias: &[f32], loss: Loss, random: &mut fastrand::Rng) -> f32 {
        let vectors = stack(&self.points, weights.width);
        let (mut logits, mut changes) = (vectors.dots(weights), Matrix::zeros(self.points.len(), bias.len()));
        let mut order: Vec<usize> = (0..self.points.len()).filter(|i| self.dots.row(*i)[*i] > 0.0).collect();
        random.shuffle(&mut order);
        for (done, &i) in order.iter().enumerate() {
            let logits = logits.row_mut(i);
            add_scaled(logits, 1.0, bias);
            order[..done].iter().for_each(|&other| add_scaled(logits, self.dots.row(i)[other], changes.row(other)));
            (loss.solve)(logits, self.shares.row(i), self.dots.row(i)[i] / loss.penalty);
            for ((change, share), new) in changes.row_mut(i).iter_mut().zip(self.shares.row_mut(i)).zip(logits) {
                (*change, *share) = ((*share - *new) / loss.penalty, *new);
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

/// Replaces each logit with the share `q` for which `q = sigmoid(logit - reach * (q - old))`.
///
/// By symmetry `q` is at most a half. Its logit `z` then has `z + reach * sigmoid(z) = t`, which is convex, so Newton's
/// method goes straight to it from the solution with `exp` in place of the sigmoid.
fn solve_each(logits: &mut [f32], old: &[f32], reach: f32) {
    let sigmoid = |z: f32| 1.0 / (1.0 + (-z).exp());
    for (logit, old) in logits.iter_mut().zip(old) {
        let t = *logit + reach * old;
        let is_high = t > reach / 2.0;
        let t = if is_high { reach - t } else { t };
        let mut z = t - wright_omega(t + reach.ln());
        for _ in 0..if z > -6.0 { 4 } else { 0 } {
            let q = sigmoid(z);
            z = (z - (z + reach * q - t) / (1.0 + reach * q * (1.0 - q))).min(0.0);
        }
        *logit = sigmoid(if is_high { -z } else { z });
    }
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
    fn each_solved_share_is_the_sigmoid_of_the_logit_that_it_leaves() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2_000 {
            let (logit, old, reach) = (random.f32() * 40.0 - 20.0, random.f32().round(), 1.0 + random.f32() * 4_000.0);
            let mut new = [logit];
            solve_each(&mut new, &[old], reach);
            let left = logit - reach * (new[0] - old);
            assert!((1.0 / (1.0 + (-left).exp()) - new[0]).abs() < 0.002, "{logit} {old} {reach}");
        }
    }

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
