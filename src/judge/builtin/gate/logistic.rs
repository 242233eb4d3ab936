//! Logistic regression on a few signals, by Newton steps along one at a time.

use serde::{Deserialize, Serialize};

/// The L2 penalty on the weights of signals that are scaled to a deviation of 1.
const PENALTY: f64 = 2.0;
const ROUNDS: usize = 40;

#[derive(Serialize, Deserialize)]
pub struct Logistic {
    intercept: f64,
    weights: Vec<f64>,
}

fn sigmoid(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

impl Logistic {
    pub fn fit(rows: &[(Vec<f64>, bool)]) -> Self {
        let (count, width) = (rows.len() as f64, rows.first().map_or(0, |(signals, _)| signals.len()));
        // Half an example of each kind, so that a clean record does not make anything certain.
        let targets: Vec<f64> =
            rows.iter().map(|(_, is_so)| (f64::from(*is_so) * count + 0.5) / (count + 1.0)).collect();
        let mean = targets.iter().sum::<f64>() / count;
        let mut fitted = Self { intercept: (mean / (1.0 - mean)).ln(), weights: vec![0.0; width] };
        let mut logits = vec![fitted.intercept; rows.len()];
        let column = |i: usize| {
            let mean = rows.iter().map(|(signals, _)| signals[i]).sum::<f64>() / count;
            let values: Vec<f64> = rows.iter().map(|(signals, _)| signals[i] - mean).collect();
            let penalty = PENALTY * values.iter().map(|x| x * x).sum::<f64>() / count + 1e-6;
            (values, mean, penalty)
        };
        let (columns, ones): (Vec<_>, _) = ((0..width).map(column).collect(), vec![1.0; rows.len()]);
        for _ in 0..ROUNDS {
            for (weight, (values, mean, penalty)) in fitted.weights.iter_mut().zip(&columns) {
                let change = step(&mut logits, &targets, values, *weight, *penalty);
                *weight += change;
                fitted.intercept -= change * mean;
            }
            fitted.intercept += step(&mut logits, &targets, &ones, 0.0, 1e-6);
        }
        fitted
    }

    pub fn chance(&self, signals: &[f64]) -> f64 {
        sigmoid(self.intercept + self.weights.iter().zip(signals).map(|(weight, x)| weight * x).sum::<f64>())
    }
}

/// Moves the logits along `values`, and returns the change of the weight. No logit moves by more than 2, so that a
/// step cannot overshoot far.
fn step(logits: &mut [f64], targets: &[f64], values: &[f64], weight: f64, penalty: f64) -> f64 {
    let (mut slope, mut curvature, mut largest) = (penalty * weight, penalty, f64::MIN_POSITIVE);
    for ((logit, target), x) in logits.iter().zip(targets).zip(values) {
        let chance = sigmoid(*logit);
        slope += (chance - target) * x;
        curvature += chance * (1.0 - chance) * x * x;
        largest = largest.max(x.abs());
    }
    let change = (-slope / curvature).clamp(-2.0 / largest, 2.0 / largest);
    logits.iter_mut().zip(values).for_each(|(logit, x)| *logit += change * x);
    change
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_chances_that_made_the_data() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut row = |_| {
            let signals = vec![random.f64() * 4.0, 100.0 + random.f64(), 7.0];
            let is_so = random.f64() < sigmoid(signals[0] - 3.0);
            (signals, is_so)
        };
        let fitted = Logistic::fit(&(0..4_000).map(&mut row).collect::<Vec<_>>());
        for x in [0.0, 2.0, 4.0] {
            assert!((fitted.chance(&[x, 100.5, 7.0]) - sigmoid(x - 3.0)).abs() < 0.03, "{x}");
        }
    }
}
