//! Shrinks the directions in which neighbouring texts differ. Those are mostly of wording, and not of subject.

use super::matrix::{Matrix, add_scaled, dot, largest};
use super::point::{CHUNK, Point, stack};

const NEIGHBOURS: usize = 10;
/// A direction's square is halved where neighbours differ this many times as much as in the average one.
const HALVED_AT: f32 = 4.0;

/// A square matrix for the first `width` dimensions of a point, which keeps their length on average.
pub fn metric(points: &[Point], width: usize) -> Matrix {
    let encodings = stack(points, width);
    let mut spread = spread_of_neighbours(points, &encodings);
    let mean = (0..width).map(|i| spread.row(i)[i]).sum::<f32>() / width as f32;
    spread.values.iter_mut().for_each(|x| *x /= HALVED_AT * mean.max(f32::MIN_POSITIVE));
    (0..width).for_each(|i| spread.row_mut(i)[i] += 1.0);
    let mut metric = whitening(&spread);
    let shrunk = encodings.dots(&metric).values;
    let kept = (dot(&shrunk, &shrunk) / dot(&encodings.values, &encodings.values)).sqrt();
    metric.values.iter_mut().for_each(|x| *x /= kept);
    metric
}

/// The sum of the outer products of each point's differences from its neighbours.
fn spread_of_neighbours(points: &[Point], encodings: &Matrix) -> Matrix {
    let (width, mut directions) = (encodings.width, encodings.clone());
    directions.normalize_rows(1.0);
    let mut spread = Matrix::zeros(width, width);
    for part in points.chunks(CHUNK) {
        let own = stack(part, width);
        let (cosines, mut differences) = (own.dots(&directions), Matrix::zeros(0, width));
        for i in 0..part.len() {
            for (other, _) in largest(cosines.row(i).iter().copied(), NEIGHBOURS + 1) {
                differences.values.extend(own.row(i).iter().zip(encodings.row(other)).map(|(a, b)| a - b));
            }
        }
        spread.add(&differences, &differences);
    }
    spread
}

/// Rows that are orthonormal under `spread`, which is positive definite.
fn whitening(spread: &Matrix) -> Matrix {
    let mut rows = Matrix::zeros(0, spread.width);
    for i in 0..spread.width {
        let mut row = vec![0.0; spread.width];
        row[i] = 1.0;
        (0..i).for_each(|j| add_scaled(&mut row, -dot(&spread.row(i)[..=j], rows.row(j)), &rows.row(j)[..=j]));
        let length = dot(spread.row(i), &row).sqrt();
        rows.values.extend(row.iter().map(|x| x / length));
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_direction_in_which_neighbours_differ_shrinks_beside_the_others() {
        let mut random = fastrand::Rng::with_seed(1);
        let point = |i: usize| {
            let mut vector = vec![0.0; 40];
            (vector[i % 30], vector[39]) = (1.0, random.f32() - 0.5);
            Point::of(&vector)
        };
        let metric = metric(&(0..300).map(point).collect::<Vec<_>>(), 40);
        let length = |column: usize| (0..40).map(|i| metric.row(i)[column].powi(2)).sum::<f32>().sqrt();
        assert!(length(39) < 0.8 * length(0), "{} {}", length(39), length(0));
    }

    #[test]
    fn points_that_are_all_the_same_stay_as_they_are() {
        let metric = metric(&vec![Point::of(&[0.6, 0.8]); 50], 2);
        assert_eq!(metric.values, [1.0, 0.0, 0.0, 1.0]);
    }
}
