//! What answers closed questions.
//!
//! A [`Judge`] is asked about one state in each request, and each request counts against the daily cap. `hosted` and
//! `chat` have those. A [`Learner`] runs in this process, learns from reviews and answers rows in batches. `builtin` has
//! one that reads the text, and one that builds on other judges' answers too.

pub mod builtin;
pub mod by_tag;
pub mod chat;
#[cfg(test)]
pub mod fake;
pub mod hosted;

use std::path::Path;
use std::time::{Duration, Instant};

use crate::domain::answer::Prediction;
use crate::domain::answer::question::Questions;
use crate::domain::answer::usage::Usage;
use crate::domain::error::Result;
use crate::domain::json::Json;

pub trait Judge: Send + Sync {
    /// Encodes a request, or refuses one that is too large. It sends nothing, and costs no budget.
    fn request(&self, state: &Json, questions: &Questions) -> Result<String>;

    /// Gets the key and checks the address. `folder` is where a `key_command` runs.
    fn connect(&self, folder: &Path, deadlines: Deadlines) -> Result<Box<dyn Connection>>;

    /// How long a call may take, with its retries.
    fn call_time(&self, deadlines: Deadlines) -> Duration {
        deadlines.call
    }
}

/// It may hold a key, so it is made for one call or one stretch of a fill, and then dropped.
pub trait Connection: Send + Sync {
    /// Sends what [`Judge::request`] made of `questions`. No error may hold the key.
    fn ask(&self, request: &str, questions: &Questions, deadline: Instant) -> Result<Reply>;
}

#[derive(Debug)]
pub struct Reply {
    /// The model that answered, as the provider names it.
    pub model: String,
    /// One for each question, in their order.
    pub predictions: Vec<Prediction>,
    pub usage: Usage,
}

/// What a [`Learner`] is given of a row.
#[derive(Clone, Debug, Default)]
pub struct Input {
    pub text: String,
    /// What each of the column's outside models said of it, where it gave an answer.
    pub outside: Vec<Option<Prediction>>,
}

/// Learns one question from the answers that people gave.
pub trait Learner {
    type Model;

    /// Each example has its label. The same examples in the same order give the same model.
    fn fit(&self, examples: &[(&Input, &str)]) -> Result<Self::Model>;

    /// Each input's answer, with the probabilities of its `most` likeliest labels, best first.
    fn predict(&self, model: &Self::Model, inputs: &[&Input], most: usize) -> Result<Vec<Prediction>>;

    /// The answer to each example from a model that was fitted without it, by cross-validation.
    fn held_out(&self, examples: &[(&Input, &str)], folds: usize, most: usize) -> Result<Vec<Prediction>> {
        let mut by_fold = Vec::new();
        for fold in 0..folds.min(examples.len()) {
            let others = examples.iter().enumerate().filter(|(i, _)| i % folds != fold).map(|(_, example)| *example);
            let own: Vec<&Input> = examples.iter().skip(fold).step_by(folds).map(|(input, _)| *input).collect();
            by_fold.push(self.predict(&self.fit(&others.collect::<Vec<_>>())?, &own, most)?.into_iter());
        }
        Ok((0..examples.len()).filter_map(|i| by_fold[i % folds].next()).collect())
    }
}

/// How long a judge gets.
#[derive(Clone, Copy, Debug)]
pub struct Deadlines {
    pub request: Duration,
    /// For a request and its retries together.
    pub call: Duration,
    /// The wait before the first retry, if the provider names none. It doubles.
    pub backoff: Duration,
}

impl Default for Deadlines {
    fn default() -> Self {
        Self { request: Duration::from_secs(20), call: Duration::from_secs(25), backoff: Duration::from_millis(500) }
    }
}
