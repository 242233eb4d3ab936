//! What a set's spot checks say about one option: how many rows have it wrongly, and how many lack it wrongly.

use std::collections::HashMap;

use super::evidence::{Check, Evidence};

/// A spot check, with the value that a person gave.
#[derive(Clone, Debug)]
pub struct SetCheck {
    pub answer: String,
    pub weight: f64,
    /// `None` unless a person decided the cell by itself. The inner `None` says that no option fits.
    pub value: Option<Option<String>>,
}

/// A frozen set with its first spot checks, in the order of the draw.
#[derive(Clone, Debug, Default)]
pub struct CheckedSet {
    /// For each answer, how many of the set have it, and their weight.
    totals: HashMap<String, (u64, f64)>,
    weights: Vec<f64>,
    pub checks: Vec<SetCheck>,
}

impl CheckedSet {
    pub fn add(&mut self, answer: &str, weight: f64) {
        let total = self.totals.entry(answer.to_owned()).or_default();
        *total = (total.0 + 1, total.1 + weight);
        self.weights.push(weight);
    }

    pub fn size(&self) -> u64 {
        self.weights.len() as u64
    }

    /// The most unchecked rows that can have an option wrongly, and the most that can lack it wrongly, each except with
    /// the chance `risk`. The checks that fall in a part of the set are a weighted draw from that part.
    pub fn most_misplaced(&self, gives_option: impl Fn(&str) -> bool, risk: f64) -> (u64, u64) {
        let most = |has_it: bool| {
            let totals = self.totals.iter().filter(|(answer, _)| gives_option(answer) == has_it);
            let (size, weight) = totals.fold((0, 0.0), |sum, (_, total)| (sum.0 + total.0, sum.1 + total.1));
            let check = |it: &SetCheck| Check {
                is_right: it.value.as_ref().is_some_and(|value| value.as_deref().is_some_and(&gives_option) == has_it),
                is_seen: it.value.is_some(),
                weight: it.weight,
            };
            let checks: Vec<Check> =
                self.checks.iter().filter(|it| gives_option(&it.answer) == has_it).map(check).collect();
            Evidence { size, weight, checks: &checks }.most_errors(risk)
        };
        (most(true), most(false))
    }

    /// For each check, how many of the set it stands for: one over the chance that an answer of its weight was drawn.
    pub fn multiplicities(&self) -> Vec<f64> {
        let chance = |weight: f64, time: f64| 1.0 - (-weight * time).exp();
        let (mut low, mut high) = (1e-9_f64, 30.0_f64);
        for _ in 0..24 {
            let middle = (low * high).sqrt();
            let drawn: f64 = self.weights.iter().map(|weight| chance(*weight, middle)).sum();
            if drawn >= self.checks.len() as f64 { high = middle } else { low = middle }
        }
        self.checks.iter().map(|check| 1.0 / chance(check.weight, high)).collect()
    }
}
