//! How often people agree with each other, beyond what chance would give.
//!
//! Kappa and alpha are both `1 - observed disagreement / expected disagreement`. Their intervals are the Wilson interval of
//! the observed share, put through that formula. Unlike the usual ones, they do not shrink to a point when all agree.

use std::collections::{BTreeMap, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::queue::agreement::{share, wilson};
use crate::domain::text::words::{count, fine_percent, percent};

/// Fewer disagreements than this raise no warning.
const FEWEST_TO_WARN: u64 = 3;

/// Two people's answers to one piece of work: each one's name and label.
pub type Rated = [(String, i64); 2];

/// How two reviewers agree on the work that both answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ReviewerPair {
    /// Their names.
    pub reviewers: [String; 2],
    /// How many pieces of work both answered.
    pub cases: u64,
    /// Those on which they gave the same answer.
    pub agree: u64,
    /// Cohen's kappa. `None` if both always gave one and the same answer.
    pub kappa: Option<f64>,
    /// Its 95% interval.
    pub interval: Option<[f64; 2]>,
}

/// How people agree on the work that had a second opinion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PeopleAgreement {
    /// How many pieces of work two people answered: the period's latest 5,000 at most.
    pub cases: u64,
    /// Those on which they gave the same answer.
    pub agree: u64,
    /// The share that agree.
    pub agreement_rate: f64,
    /// Its 95% Wilson interval.
    pub interval: [f64; 2],
    /// Krippendorff's alpha, for nominal data. `None` if every answer was the same.
    pub alpha: Option<f64>,
    /// Its 95% interval.
    pub alpha_interval: Option<[f64; 2]>,
    /// Each two reviewers, those with the most cases first.
    pub pairs: Vec<ReviewerPair>,
    /// Set if people disagree more often than the goal allows a model to be wrong.
    pub warning: Option<String>,
}

fn counts(labels: impl Iterator<Item = i64>) -> HashMap<i64, f64> {
    labels.fold(HashMap::new(), |mut counts, label| {
        *counts.entry(label).or_default() += 1.0;
        counts
    })
}

/// The coefficient and its interval, given the share of disagreement that chance would give.
fn beyond_chance(agree: u64, cases: u64, expected: f64) -> Option<(f64, [f64; 2])> {
    let coefficient = |agreement: f64| 1.0 - (1.0 - agreement) / expected;
    let (agreement, interval) = share(agree, cases).zip(wilson(agree, cases)).filter(|_| expected > 1e-12)?;
    Some((coefficient(agreement), interval.map(|end| coefficient(end).max(-1.0))))
}

fn agreeing(labels: &[[i64; 2]]) -> (u64, u64) {
    (labels.iter().filter(|[a, b]| a == b).count() as u64, labels.len() as u64)
}

fn kappa(labels: &[[i64; 2]]) -> Option<(f64, [f64; 2])> {
    let ((agree, cases), [first, second]) =
        (agreeing(labels), [0, 1].map(|side| counts(labels.iter().map(|it| it[side]))));
    let alike: f64 = first.iter().map(|(label, n)| n * second.get(label).unwrap_or(&0.0)).sum();
    beyond_chance(agree, cases, 1.0 - alike / (cases * cases) as f64)
}

fn alpha(labels: &[[i64; 2]]) -> Option<(f64, [f64; 2])> {
    let ((agree, cases), all) = (agreeing(labels), 2.0 * labels.len() as f64);
    let alike: f64 = counts(labels.iter().flatten().copied()).values().map(|n| n * (n - 1.0)).sum();
    beyond_chance(agree, cases, 1.0 - alike / (all * (all - 1.0)))
}

impl PeopleAgreement {
    /// `allowed` is the share of errors that the method's or the column's goal allows.
    pub(crate) fn of(rated: Vec<Rated>, allowed: Option<f64>) -> Option<Self> {
        let mut by_pair = BTreeMap::<[String; 2], Vec<[i64; 2]>>::new();
        for mut answers in rated {
            answers.sort();
            let [(first, a), (second, b)] = answers;
            by_pair.entry([first, second]).or_default().push([a, b]);
        }
        let all: Vec<[i64; 2]> = by_pair.values().flatten().copied().collect();
        let pair = |(reviewers, labels): ([String; 2], Vec<[i64; 2]>)| {
            let ((agree, cases), (kappa, interval)) = (agreeing(&labels), kappa(&labels).unzip());
            ReviewerPair { reviewers, cases, agree, kappa, interval }
        };
        let mut pairs: Vec<ReviewerPair> = by_pair.into_iter().map(pair).collect();
        pairs.sort_by_key(|pair| std::cmp::Reverse(pair.cases));
        let ((agree, cases), (alpha, alpha_interval)) = (agreeing(&all), alpha(&all).unzip());
        let (agreement_rate, interval) = share(agree, cases).zip(wilson(agree, cases))?;
        let warning =
            allowed.filter(|it| 1.0 - agreement_rate > *it + 1e-9 && cases - agree >= FEWEST_TO_WARN).map(|it| {
                let (disagree, allowed) = (percent(1.0 - agreement_rate), fine_percent(it));
                format!("People disagree with each other on {disagree}, so a bound of {allowed} wrong means little.")
            });
        Some(Self { cases, agree, agreement_rate, interval, alpha, alpha_interval, pairs, warning })
    }

    /// Whole sentences, for the command line.
    pub(crate) fn lines(&self) -> Vec<String> {
        let pairs = self.pairs.iter().map(|pair| format!("{}.", pair.words()));
        [format!("People {}.", self.words())].into_iter().chain(pairs).chain(self.warning.clone()).collect()
    }

    pub(crate) fn words(&self) -> String {
        let ([low, high], cases) = (self.interval.map(percent), count(self.cases, "second opinion"));
        let alpha = coefficient("alpha", self.alpha, self.alpha_interval);
        format!("agree on {} ({low}–{high}) of {cases}{alpha}", percent(self.agreement_rate))
    }
}

impl ReviewerPair {
    pub(crate) fn words(&self) -> String {
        let ([first, second], kappa) = (&self.reviewers, coefficient("kappa", self.kappa, self.interval));
        format!("{first} and {second} agree on {} of {}{kappa}", self.agree, self.cases)
    }
}

fn coefficient(name: &str, value: Option<f64>, interval: Option<[f64; 2]>) -> String {
    value
        .zip(interval)
        .map(|(value, [low, high])| format!(", {name} {value:.2} ({low:.2} to {high:.2})"))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_coefficients_equal_scikit_learns_and_krippendorffs() {
        let labels = [[0, 0], [0, 0], [0, 1], [1, 1], [1, 1], [1, 2], [2, 2], [0, 0], [2, 1], [0, 1]];
        assert!((kappa(&labels).unwrap().0 - 0.393_939_393_939).abs() < 1e-9);
        assert!((alpha(&labels).unwrap().0 - 0.406_25).abs() < 1e-9);
    }

    #[test]
    fn one_answer_throughout_has_no_coefficient() {
        assert_eq!(kappa(&[[1, 1]; 9]), None);
        assert_eq!(alpha(&[[1, 1]; 9]), None);
    }

    /// Each person gives the true label with a chance of `skill`, and otherwise draws one. Both coefficients are then
    /// `skill` squared.
    #[test]
    fn the_intervals_cover_the_truth() {
        let mut random = fastrand::Rng::with_seed(7);
        for (cases, skill, common) in [(30, 0.9, 0.5), (100, 0.6, 0.5), (100, 0.95, 0.85), (400, 0.8, 0.9)] {
            let mut trial = || {
                let mut case = || {
                    let truth = i64::from(random.f64() < common);
                    [0, 1].map(|_| if random.f64() < skill { truth } else { i64::from(random.f64() < common) })
                };
                let labels: Vec<[i64; 2]> = (0..cases).map(|_| case()).collect();
                [kappa(&labels), alpha(&labels)]
                    .into_iter()
                    .flatten()
                    .all(|(_, [low, high])| (low..=high).contains(&(skill * skill)))
            };
            let missed = (0..2_000).filter(|_| !trial()).count();
            println!("{cases} cases, skill {skill}, commonest {common}: missed {missed} of 2,000");
            assert!(missed <= 130, "{cases} cases at {skill}: missed {missed} of 2,000");
        }
    }
}
