//! Feature vectors, quantised to int8, and searches among them.

use std::sync::Arc;

use super::matrix::{Matrix, largest};

/// Of two texts that are this similar, one is enough to learn from.
const ALIKE: f32 = 0.7;
/// How many points are dequantised at a time.
pub const CHUNK: usize = 256;

/// Of length 1, or 0 for a text that says nothing.
#[derive(Clone)]
pub struct Point {
    pub(super) quantised: Arc<[i8]>,
    pub(super) scale: f32,
}

impl Point {
    pub(super) fn of(vector: &[f32]) -> Self {
        let scale = vector.iter().fold(f32::MIN_POSITIVE, |most, x| most.max(x.abs())) / 127.0;
        Self { quantised: vector.iter().map(|x| (x / scale + 0.5f32.copysign(*x)) as i8).collect(), scale }
    }

    pub(super) fn add_to(&self, sum: &mut [f32], share: f32) {
        let scale = self.scale * share;
        sum.iter_mut().zip(self.quantised.iter()).for_each(|(sum, value)| *sum += scale * f32::from(*value));
    }
}

/// A row for each point, of its first `width` dimensions.
pub(super) fn stack(points: &[Point], width: usize) -> Matrix {
    let mut matrix = Matrix::zeros(points.len(), width);
    points.iter().enumerate().for_each(|(i, point)| point.add_to(matrix.row_mut(i), 1.0));
    matrix
}

fn to_matrix(points: &[Point]) -> Matrix {
    stack(points, points.first().map_or(0, |point| point.quantised.len()))
}

/// For each query, the indices of the `most` similar known points, with their cosines.
pub fn nearest(queries: &[Point], known: &[Point], most: usize) -> Vec<Vec<(usize, f32)>> {
    let (count, queries) = (queries.len(), to_matrix(queries));
    let parts: Vec<Matrix> = known.chunks(CHUNK).map(|part| queries.dots(&to_matrix(part))).collect();
    (0..count).map(|i| largest(parts.iter().flat_map(|part| part.row(i)).copied(), most)).collect()
}

/// The indices of up to `most` points, in their order, passing over any that is like one already taken.
pub fn pick_diverse(points: &[Point], most: usize) -> Vec<usize> {
    let (all, mut taken) = (to_matrix(points), Vec::new());

    for (part, points) in points.chunks(CHUNK).enumerate() {
        let cosines = to_matrix(points).dots(&all);
        for i in 0..points.len() {
            if taken.len() == most {
                return taken;
            } else if taken.iter().all(|other: &usize| cosines.row(i)[*other] < ALIKE) {
                taken.push(part * CHUNK + i);
            }
        }
    }
    taken
}
