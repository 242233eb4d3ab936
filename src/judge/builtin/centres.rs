//! Finds where each option's texts lie among the unreviewed ones, by soft k-means that starts from the examples.
//!
//! Examples are mostly doubtful texts, at an option's edge. The many unreviewed ones show its middle.

use super::matrix::{Matrix, add_scaled, normalize};
use super::point::{CHUNK, Point, stack};

const ROUNDS: usize = 2;
/// Turns a cosine into a logit.
const SHARPNESS: f32 = 22.0;
/// An example counts for this many unreviewed texts.
const EXAMPLE: f32 = 3.0;
/// The share that an option's own words keep in its centre.
const WORDS: f32 = 0.3;

/// A vector of length 1 for each of `words`, the points of the first labels' own words. `shape` has a row for
/// every label.
pub fn centres(words: &[Point], examples: &[(Point, usize)], unreviewed: &[Point], shape: &Matrix) -> Matrix {
    let mut known = Matrix::zeros(shape.height(), shape.width);
    examples.iter().for_each(|(point, label)| point.add_to(known.row_mut(*label), EXAMPLE));
    let (mut sums, mut sizes) = (Matrix::zeros(shape.height(), shape.width), Vec::new());
    for _ in 0..ROUNDS {
        add_scaled(&mut sums.values, 1.0, &known.values);
        sums.normalize_rows(SHARPNESS);
        (sums, sizes) = gather(&sums, unreviewed);
    }
    let mut centres = Matrix::zeros(words.len(), shape.width);
    for (label, words) in words.iter().enumerate() {
        let (centre, share) = (centres.row_mut(label), (1.0 - WORDS) / (sizes[label] + 1.0));
        words.add_to(centre, WORDS + share);
        add_scaled(centre, share, sums.row(label));
        normalize(centre, 1.0);
    }
    centres
}

/// Shares each point out among the labels, and returns each label's sum and size.
fn gather(weights: &Matrix, points: &[Point]) -> (Matrix, Vec<f32>) {
    let (mut sums, mut sizes) = (Matrix::zeros(weights.height(), weights.width), vec![0.0; weights.height()]);
    for part in points.chunks(CHUNK) {
        let vectors = stack(part, weights.width);
        let mut shares = vectors.dots(weights);
        for shares in shares.values.chunks_mut(weights.height()) {
            shares.iter_mut().for_each(|logit| *logit = logit.exp());
            let sum: f32 = shares.iter().sum();
            shares.iter_mut().for_each(|share| *share /= sum);
            add_scaled(&mut sizes, 1.0, shares);
        }
        sums.add(&shares, &vectors);
    }
    (sums, sizes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_centre_moves_towards_the_unreviewed_texts_around_it_and_no_others() {
        let words = [Point::of(&[1.0, 0.0, 0.0, 0.0]), Point::of(&[0.0, 1.0, 0.0, 0.0])];
        let examples: Vec<(Point, usize)> = words.iter().cloned().zip(0..).collect();
        let centres = centres(&words, &examples, &vec![Point::of(&[0.6, 0.0, 0.8, 0.0]); 50], &Matrix::zeros(3, 4));
        assert!(centres.row(0)[2] > 0.5 && centres.row(1)[1] > 0.999, "{:?}", centres.values);
    }
}
