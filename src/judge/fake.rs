//! A judge for tests, with no server. It picks the first option that the state names.

use std::path::Path;
use std::time::Instant;

use super::{Connection, Deadlines, Judge, Reply};
use crate::domain::answer::Prediction;
use crate::domain::answer::question::{Question, Questions, UNSURE};
use crate::domain::error::Result;
use crate::domain::json::Json;

pub struct Fake;

impl Judge for Fake {
    fn request(&self, state: &Json, _questions: &Questions) -> Result<String> {
        Ok(state.to_string())
    }

    fn connect(&self, _folder: &Path, _deadlines: Deadlines) -> Result<Box<dyn Connection>> {
        Ok(Box::new(Fake))
    }
}

impl Connection for Fake {
    fn ask(&self, state: &str, questions: &Questions, _deadline: Instant) -> Result<Reply> {
        let predict = |question: &Question| {
            let label = question.labels().find(|label| state.contains(label)).unwrap_or(UNSURE).to_owned();
            Prediction { probabilities: [(label.clone(), 1.0)].into(), label, confidence: 1.0 }
        };
        Ok(Reply {
            model: "fake".into(),
            predictions: questions.values().map(predict).collect(),
            usage: Default::default(),
        })
    }
}
