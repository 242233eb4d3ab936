//! Whether one proposer is better than another, from their answers to the same cases.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The chance of calling two proposers that are equally good `better`, and also that of calling them `worse`.
const RISK: f64 = 0.025;

names! {
    /// How a candidate compares with its baseline.
    #[non_exhaustive]
    pub enum Comparison {
        Better = "better",
        Worse = "worse",
        /// The difference could be chance.
        Unclear = "unclear",
    }
}

impl Comparison {
    /// McNemar's exact test. If the two are equally good, a case on which they differ is as likely fixed as broken.
    pub(crate) fn of(fixed: u64, broken: u64) -> Self {
        match one_sided_p(fixed, broken) <= RISK {
            true if fixed > broken => Self::Better,
            true => Self::Worse,
            false => Self::Unclear,
        }
    }
}

/// The chance that fair coins fall at least as unevenly, in the same direction.
fn one_sided_p(fixed: u64, broken: u64) -> f64 {
    let tosses = (fixed + broken) as f64;
    let (mut log_chance, mut sum) = (-tosses * std::f64::consts::LN_2, 0.0);
    for heads in 0..=fixed.min(broken) {
        sum += log_chance.exp();
        log_chance += ((tosses - heads as f64) / (heads + 1) as f64).ln();
    }
    sum
}

/// A trained model beside the one that was in use, on the held-out pairs that both have answered.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RunComparison {
    /// The run that was in use.
    pub run: crate::domain::ids::RunId,
    /// How many pairs were compared.
    pub cases: u64,
    /// Those that only the new model got right.
    pub fixed: u64,
    /// Those that only the one in use got right.
    pub broken: u64,
    /// A model that is `worse` is not put in use.
    pub verdict: Comparison,
}

impl RunComparison {
    pub(crate) fn words(&self) -> String {
        let Self { run, cases, fixed, broken, verdict } = self;
        let verdict = match verdict {
            Comparison::Unclear => "not clearly better or worse".into(),
            verdict => verdict.to_string(),
        };
        format!(
            "{verdict} than run {run}: of the {cases} held-out pairs that both answered, it fixed {fixed} and broke {broken}"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn p_values_equal_scipys() {
        // scipy.stats.binomtest(min(a, b), a + b, alternative="less").pvalue
        for (fixed, broken, p) in [(6, 0, 0.015_625), (2, 14, 0.002_090_454), (4_900, 5_100, 0.023_292_764)] {
            assert!((one_sided_p(fixed, broken) - p).abs() < 1e-7, "{fixed} {broken}: {}", one_sided_p(fixed, broken));
        }
    }

    #[test]
    fn five_cases_are_too_few_for_a_verdict() {
        let verdicts = [(0, 0), (5, 0), (6, 0), (0, 6)].map(|(fixed, broken)| Comparison::of(fixed, broken).as_str());
        assert_eq!(verdicts, ["unclear", "unclear", "better", "worse"]);
    }

    #[test]
    fn equally_good_proposers_are_seldom_told_apart() {
        let mut random = fastrand::Rng::with_seed(1);
        for cases in [30, 200, 1_000] {
            let mut trial = || {
                let answers: Vec<[bool; 2]> = (0..cases).map(|_| [random.f64() < 0.8, random.f64() < 0.8]).collect();
                let count = |wanted: [bool; 2]| answers.iter().filter(|it| **it == wanted).count() as u64;
                Comparison::of(count([false, true]), count([true, false]))
            };
            let told_apart = (0..2_000).filter(|_| trial() != Comparison::Unclear).count();
            assert!(told_apart <= 100, "{cases} cases: {told_apart} of 2,000");
        }
    }
}
