//! What answers closed questions.
//!
//! A [`Judge`] is asked about one state in each request, and each request counts against the daily cap. `systemone`
//! is one. `builtin` is the mathematics of the learner, which runs in this process and answers cells in batches.

pub mod builtin;
#[cfg(test)]
pub mod fake;
pub mod systemone;

use std::path::Path;
use std::time::{Duration, Instant};

use crate::domain::answer::Prediction;
use crate::domain::answer::question::Questions;
use crate::domain::error::Result;
use crate::domain::json::Json;

pub trait Judge: Send + Sync {
    /// Encodes a request, or refuses one that is too large. It sends nothing, and costs no budget.
    fn request(&self, state: &Json, questions: &Questions) -> Result<String>;

    /// Gets the key and checks the address. `folder` is where a `key_command` runs.
    fn connect(&self, folder: &Path, deadlines: Deadlines) -> Result<Box<dyn Connection>>;
}

/// It may hold a key, so it is made for one call or one stretch of a fill, and then dropped.
pub trait Connection: Send + Sync {
    /// Sends what [`Judge::request`] made of `questions`. No error may hold the key, the state or a question.
    fn ask(&self, request: &str, questions: &Questions, deadline: Instant) -> Result<Reply>;
}

#[derive(Debug)]
pub struct Reply {
    /// The model that answered, as the provider names it.
    pub model: String,
    /// One for each question, in their order.
    pub predictions: Vec<Prediction>,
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
