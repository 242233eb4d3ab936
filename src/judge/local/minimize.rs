//! L-BFGS, for the smooth convex loss of the head.

use std::collections::VecDeque;

use ndarray::{Array1, ArrayView1};

const MEMORY: usize = 5;
const MAX_STEPS: usize = 40;
/// Stop when a step improves the loss by less than this share.
const TOLERANCE: f32 = 1e-3;

/// Finds where `loss`, which returns its value and its gradient, is least, starting from zero.
pub fn from_zero(size: usize, loss: impl Fn(ArrayView1<f32>) -> (f32, Array1<f32>)) -> Array1<f32> {
    let mut point = Array1::zeros(size);
    let (mut value, mut gradient) = loss(point.view());
    // Each recent step, the change in gradient that it brought, and their product.
    let mut history: VecDeque<(Array1<f32>, Array1<f32>, f32)> = VecDeque::new();
    for _ in 0..MAX_STEPS {
        let mut direction = -&gradient;
        let mut weights = Vec::new();
        for (step, change, product) in history.iter().rev() {
            let weight = step.dot(&direction) / product;
            direction.scaled_add(-weight, change);
            weights.push(weight);
        }
        direction *= history.back().map_or(1.0, |(_, change, product)| product / change.dot(change));
        for ((step, change, product), weight) in history.iter().zip(weights.into_iter().rev()) {
            let correction = weight - change.dot(&direction) / product;
            direction.scaled_add(correction, step);
        }
        let slope = gradient.dot(&direction);
        let found = (0..20).map(|halvings| 0.5f32.powi(halvings)).find_map(|length| {
            let step = &direction * length;
            let (new_value, new_gradient) = loss((&point + &step).view());
            (new_value <= value + 1e-4 * length * slope).then_some((step, new_value, new_gradient))
        });
        let Some((step, new_value, new_gradient)) = found else { break };
        point += &step;
        let change = &new_gradient - &gradient;
        let (product, gain) = (step.dot(&change), value - new_value);
        (value, gradient) = (new_value, new_gradient);
        if product <= 0.0 || (gain < TOLERANCE * value && !history.is_empty()) {
            break;
        }
        history.push_back((step, change, product));
        if history.len() > MEMORY {
            history.pop_front();
        }
    }
    point
}
