//! Questions, what a judge predicts for them, and the answers that callers get.

pub mod question;
pub mod question_parts;
pub mod usage;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::json::Json;
use super::tables::tags;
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
    /// The type of the question.
    #[serde(rename = "type")]
    pub kind: QuestionType,
    /// An option, a level, or a boolean for a check.
    pub value: Json,
    /// Ranks answers, from 0 to 1. It is not the chance of being right. It is 0, with no `probabilities`, where the
    /// judge gave no confidence.
    pub confidence: f64,
    /// Whether it may be used with no review.
    pub status: AnswerStatus,
    /// The probability of each possible answer that the judge gave one for.
    pub probabilities: IndexMap<String, f64>,
}

/// What a judge said, before a threshold is applied.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    pub label: String,
    /// 0 if the judge gave none.
    pub confidence: f64,
    pub probabilities: IndexMap<String, f64>,
}

impl Answer {
    /// The probability that a check's statement is true. An answer with no confidence only just leans its way.
    pub(crate) fn probability_of_true(&self) -> f64 {
        let lean = if self.value == Json::Bool(true) { 0.51 } else { 0.49 };
        self.probabilities.get("true").copied().unwrap_or(lean)
    }
}

impl Prediction {
    pub fn without_confidence(label: &str) -> Self {
        Self { label: label.to_owned(), confidence: 0.0, probabilities: IndexMap::new() }
    }

    /// The likeliest set of tags, from each one's own chance. The confidence is the chance that the whole set is right,
    /// if the tags are independent. It lists the tags of the set, and the `most` likeliest others.
    pub fn of_tags<'a>(chances: impl IntoIterator<Item = (&'a str, f64)>, most: usize) -> Self {
        let mut chances: Vec<(&str, f64)> = chances.into_iter().collect();
        chances.sort_by(|a, b| b.1.total_cmp(&a.1));
        let given = chances.partition_point(|(_, chance)| *chance >= 0.5);
        // Rounding must not turn "very likely" into "certain", nor a small confidence into none.
        let rounded = |chance: f64| (chance * 1e4).round().min(9_999.0) / 1e4;
        let confidence = chances.iter().map(|(_, chance)| chance.max(1.0 - chance)).product();
        let listed = chances.iter().take(given.saturating_add(most));
        Self {
            label: tags::label(chances[..given].iter().map(|(tag, _)| tag)),
            confidence: rounded(confidence).max(1e-4),
            probabilities: listed.map(|(tag, chance)| ((*tag).to_owned(), rounded(*chance))).collect(),
        }
    }

    /// `None` if the judge gave none.
    pub fn stated_confidence(&self) -> Option<f64> {
        (self.confidence > 0.0 || !self.probabilities.is_empty()).then_some(self.confidence)
    }

    pub fn status(&self, question: &Question, threshold: Option<f64>) -> AnswerStatus {
        if self.stated_confidence().is_some_and(|confidence| question.is_sure(&self.label, confidence, threshold)) {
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
        let given = question.options_in(&self.label);
        let others =
            self.probabilities.iter().filter(|(label, _)| !given.contains(label) && !question.is_unsure(label));
        let mut others: Vec<_> = others.collect();
        others.sort_by(|a, b| b.1.total_cmp(a.1));
        others.into_iter().take(most).map(|(label, p)| (label.clone(), (p * 1e3).round() / 1e3)).collect()
    }
}
