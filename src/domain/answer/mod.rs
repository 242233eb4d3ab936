//! Questions, what a judge predicts for them, and the answers that callers get.

pub mod question;
pub mod question_parts;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::json::Json;
use question::{Question, QuestionType};

names! {
    /// Whether an answer may be used as it is, or should go to a person.
    #[non_exhaustive]
    pub enum AnswerStatus {
        Auto = "auto",
        Review = "review",
    }
}

/// A judge's answer to one question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Answer {
    #[serde(rename = "type")]
    pub kind: QuestionType,
    pub value: Json,
    /// Ranks answers, from 0 to 1. It is not the chance of being right.
    pub confidence: f64,
    pub status: AnswerStatus,
    pub probabilities: IndexMap<String, f64>,
}

/// What a judge said, before a threshold is applied.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    pub label: String,
    pub confidence: f64,
    pub probabilities: IndexMap<String, f64>,
}

impl Prediction {
    pub fn status(&self, question: &Question, threshold: Option<f64>) -> AnswerStatus {
        if question.is_sure(&self.label, self.confidence, threshold) {
            AnswerStatus::Auto
        } else {
            AnswerStatus::Review
        }
    }

    pub fn answer(self, question: &Question, threshold: Option<f64>) -> Answer {
        Answer {
            kind: question.kind(),
            value: question.value_of(&self.label),
            confidence: self.confidence,
            status: self.status(question, threshold),
            probabilities: self.probabilities,
        }
    }

    /// The likeliest other options, best first.
    pub fn runners_up(&self, question: &Question, most: usize) -> Vec<(String, f64)> {
        let others = self.probabilities.iter().filter(|(label, _)| **label != self.label && !question.is_unsure(label));
        let mut others: Vec<_> = others.collect();
        others.sort_by(|a, b| b.1.total_cmp(a.1));
        others.into_iter().take(most).map(|(label, p)| (label.clone(), (p * 1e3).round() / 1e3)).collect()
    }
}
