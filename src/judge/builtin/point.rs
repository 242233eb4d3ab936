//! Feature vectors, quantised to int8, and searches among them.

use std::sync::Arc;

use super::matrix::{Matrix, largest};

/// Of two texts that are this similar, one is enough to learn from.
const ALIKE: f32 = 0.7;
/// How many points are spread out to full numbers at a time.
pub const PART: usize = 256;

/// Of length 1, or 0 for a text that says nothing.
#[derive(Clone)]
pub struct Point {
    pub(super) steps: Arc<[i8]>,
    pub(super) step: f32,
}

impl Point {
    pub(super) fn of(vector: &[f32]) -> Self {
        let step = vector.iter().fold(f32::MIN_POSITIVE, |most, x| most.max(x.abs())) / 127.0;
        Self { steps: vector.iter().map(|x| (x / step + 0.5f32.copysign(*x)) as i8).collect(), step }
    }

    pub(super) fn add_to(&self, sum: &mut [f32], share: f32) {
        let step = self.step * share;
        sum.iter_mut().zip(self.steps.iter()).for_each(|(sum, steps)| *sum += step * f32::from(*steps));
    }
}

/// A row for each point, of its first `width` dimensions.
pub(super) fn stack(points: &[Point], width: usize) -> Matrix {
    let mut matrix = Matrix::zeros(points.len(), width);
    points.iter().enumerate().for_each(|(i, point)| point.add_to(matrix.row_mut(i), 1.0));
    matrix
}

fn whole(points: &[Point]) -> Matrix {
    stack(points, points.first().map_or(0, |point| point.steps.len()))
}

/// For each query, the indices of the `most` similar known points, with their cosines.
pub fn nearest(queries: &[Point], known: &[Point], most: usize) -> Vec<Vec<(usize, f32)>> {
    let (count, queries) = (queries.len(), whole(queries));
    let parts: Vec<Matrix> = known.chunks(PART).map(|part| queries.dots(&whole(part))).collect();
    (0..count).map(|i| largest(parts.iter().flat_map(|part| part.row(i)).copied(), most)).collect()
}

/// The indices of up to `most` points, in their order, passing over any that is like one already taken.
pub fn spread(points: &[Point], most: usize) -> Vec<usize> {
    let (all, mut taken) = (whole(points), Vec::new());

    for (part, points) in points.chunks(PART).enumerate() {
        let cosines = whole(points).dots(&all);
        for i in 0..points.len() {
            if taken.len() == most {
                return taken;
            } else if taken.iter().all(|other: &usize| cosines.row(i)[*other] < ALIKE) {
                taken.push(part * PART + i);
            }
        }
    }
    taken
}
