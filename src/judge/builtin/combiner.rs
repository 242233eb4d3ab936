//! Weighs outside models' answers against what the text says, by a small softmax regression (Wolpert's stacking, 1992).
//!
//! Each label's score is a weighted sum of its features. The weights start from trusting the outside models, and
//! reviews move them: for each model as a whole, for each of its answers, and for each mistake that it makes.

use serde::{Deserialize, Serialize};

use super::matrix::log_softmax;

/// A weight's starting value, and how firmly it is held there: the inverse of its prior variance.
type Prior = (f32, f32);

const TEXT: Prior = (0.3, 10.0);
const DISTILLED: Prior = (0.2, 20.0);
/// For a model's own answer. Several models share it, since their mistakes are mostly the same ones.
const VOTE: Prior = (2.5, 0.5);
const CONFIDENCE: Prior = (0.4, 5.0);
/// For a label as such, and for each pair of a model's answer and a label.
const DETAIL: Prior = (0.0, 1.0);
/// A head that is surer than this that a label is wrong is not believed any further.
const LEAST_LOG: f32 = -12.0;
const ROUNDS: usize = 60;
const MOMENTUM: f32 = 0.7;

/// What is known of one row.
pub struct Evidence {
    /// Each label's log-probability from the head that reviews have taught, and from the distilled one.
    pub heads: [Vec<f32>; 2],
    /// For each outside model that answered, its label and any confidence.
    pub votes: Vec<Option<(usize, Option<f64>)>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Combiner {
    labels: usize,
    models: usize,
    /// In order: the two heads, each label, and for each model its vote, its confidence and its confusion matrix.
    weights: Vec<f32>,
}

impl Combiner {
    fn priors(labels: usize, models: usize) -> Vec<Prior> {
        let vote = (VOTE.0 / (models as f32).sqrt(), VOTE.1);
        let of_model = [vec![vote, CONFIDENCE], vec![DETAIL; labels * labels]].concat();
        [vec![TEXT, DISTILLED], vec![DETAIL; labels], of_model.repeat(models)].concat()
    }

    /// Calls `each` with the index and the value of each feature that `label` has in this row.
    fn features(&self, evidence: &Evidence, label: usize, mut each: impl FnMut(usize, f32)) {
        evidence.heads.iter().enumerate().for_each(|(i, head)| each(i, head[label].max(LEAST_LOG)));
        each(2 + label, 1.0);
        for (model, vote) in evidence.votes.iter().take(self.models).enumerate() {
            let Some((answer, confidence)) = *vote else { continue };
            let first = 2 + self.labels + model * (2 + self.labels * self.labels);
            each(first + 2 + answer * self.labels + label, 1.0);
            if answer == label {
                each(first, 1.0);
                each(first + 1, confidence.map_or(0.0, log_odds_above_usual));
            }
        }
    }

    pub fn logits(&self, evidence: &Evidence) -> Vec<f32> {
        let mut scores = vec![0.0; self.labels];
        for (label, score) in scores.iter_mut().enumerate() {
            self.features(evidence, label, |i, value| *score += self.weights[i] * value);
        }
        scores
    }

    /// The likeliest weights under the priors, by gradient steps that are scaled by the Hessian's diagonal.
    pub fn fit(labels: usize, models: usize, examples: &[(Evidence, usize)]) -> Self {
        let priors = Self::priors(labels, models);
        let mut combiner = Self { labels, models, weights: priors.iter().map(|(start, _)| *start).collect() };
        // The features of one label move together, so each takes only its share of a full step.
        let (mut velocity, damping) = (vec![0.0; priors.len()], (2 * models + 3) as f32);
        for _ in 0..ROUNDS {
            let pulls =
                priors.iter().zip(&combiner.weights).map(|((start, firmness), weight)| firmness * (weight - start));
            let mut gradient: Vec<f32> = pulls.collect();
            let mut curvature: Vec<f32> = priors.iter().map(|(_, firmness)| *firmness).collect();
            for (evidence, right) in examples {
                combiner.add_derivatives(evidence, *right, &mut gradient, &mut curvature);
            }
            for (i, weight) in combiner.weights.iter_mut().enumerate() {
                velocity[i] = MOMENTUM * velocity[i] - (gradient[i] / curvature[i] / damping).clamp(-0.2, 0.2);
                *weight += velocity[i];
            }
        }
        combiner
    }

    fn add_derivatives(&self, evidence: &Evidence, right: usize, gradient: &mut [f32], curvature: &mut [f32]) {
        let (mut scores, mut head_means) = (self.logits(evidence), [0.0; 2]);
        log_softmax(&mut scores);
        for (label, score) in scores.into_iter().enumerate() {
            let probability = score.exp();
            self.features(evidence, label, |i, value| {
                gradient[i] += (probability - f32::from(label == right)) * value;
                // Every label has a head's feature, and only this one has each of the others.
                match head_means.get_mut(i) {
                    Some(mean) => {
                        *mean += probability * value;
                        curvature[i] += probability * value * value;
                    }
                    None => curvature[i] += probability * (1.0 - probability) * value * value,
                }
            });
        }
        curvature.iter_mut().zip(head_means).for_each(|(curvature, mean)| *curvature -= mean * mean);
    }
}

/// 0 for a confidence of 90%.
fn log_odds_above_usual(confidence: f64) -> f32 {
    let confidence = confidence.clamp(0.01, 0.999);
    (confidence / (1.0 - confidence) / 9.0).ln() as f32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::builtin::matrix::largest;

    fn evidence(votes: &[(usize, Option<f64>)]) -> Evidence {
        Evidence { heads: [vec![-1.1; 3], vec![-1.1; 3]], votes: votes.iter().copied().map(Some).collect() }
    }

    fn fitted(models: usize, mut example: impl FnMut(&mut fastrand::Rng, usize) -> Evidence) -> Combiner {
        let mut random = fastrand::Rng::with_seed(1);
        Combiner::fit(3, models, &(0..150).map(|i| (example(&mut random, i % 3), i % 3)).collect::<Vec<_>>())
    }

    fn answer(combiner: &Combiner, votes: &[(usize, Option<f64>)]) -> usize {
        largest(combiner.logits(&evidence(votes)), 1)[0].0
    }

    #[test]
    fn one_model_that_is_right_comes_to_outweigh_two_that_guess() {
        let votes = [(0, None), (0, None), (2, None)];
        assert_eq!(answer(&Combiner::fit(3, 3, &[]), &votes), 0);
        let combiner =
            fitted(3, |random, right| evidence(&[(random.usize(..3), None), (random.usize(..3), None), (right, None)]));
        assert_eq!(answer(&combiner, &votes), 2);
    }

    #[test]
    fn a_mistake_that_a_model_always_makes_is_corrected() {
        let combiner = fitted(1, |_, right| evidence(&[([1, 0, 2][right], None)]));
        assert_eq!([0, 1, 2].map(|said| answer(&combiner, &[(said, None)])), [1, 0, 2]);
    }

    #[test]
    fn an_answer_counts_for_more_where_its_confidence_has_meant_more() {
        let combiner = fitted(2, |random, right| {
            let (sure, guess) = ((right, Some(0.99)), (random.usize(..3), Some(0.5)));
            evidence(&if random.bool() { [sure, guess] } else { [guess, sure] })
        });
        assert_eq!(answer(&combiner, &[(0, Some(0.5)), (1, Some(0.99))]), 1);
        assert_eq!(answer(&combiner, &[(0, Some(0.99)), (1, Some(0.5))]), 0);
    }
}
