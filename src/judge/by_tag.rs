//! Lets any judge answer a question of tags, by asking it one check for each tag in the same request.

use std::path::Path;
use std::time::{Duration, Instant};

use super::{Connection, Deadlines, Judge, Reply};
use crate::domain::answer::Prediction;
use crate::domain::answer::question::{Question, Questions};
use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::domain::tables::tags;

pub struct ByTag<T>(pub T);

/// The same questions in the same order, with each one of tags replaced by its checks.
fn as_checks(questions: &Questions) -> Result<Questions> {
    let mut asked = Questions::new();
    let mut keys = (1..).map(|n| format!("tag_{n}")).filter(|key| !questions.contains_key(key));
    for (key, question) in questions {
        if !question.is_tags() {
            asked.insert(key.clone(), question.clone());
            continue;
        }
        // A statement has room for the longest tag with its description, and this much of the instructions.
        let instructions: String = question.text().chars().take(1_300).collect();
        for ((tag, about), key) in question.options().iter().zip(&mut keys) {
            let about = about.as_ref().map(|about| format!(" ({about})")).unwrap_or_default();
            asked.insert(key, Question::check(&format!("{instructions} The tag \"{tag}\"{about} applies."))?);
        }
    }
    Ok(asked)
}

fn gathered(question: &Question, checks: &[Prediction]) -> Prediction {
    let answers = || question.labels().zip(checks);
    let chance = |check: &Prediction| {
        let confidence = check.stated_confidence()?.max(0.5001);
        Some(if check.label == "true" { confidence } else { 1.0 - confidence })
    };
    match answers().map(|(tag, check)| Some((tag, chance(check)?))).collect::<Option<Vec<_>>>() {
        Some(chances) => Prediction::of_tags(chances, usize::MAX),
        None => {
            let given = answers().filter(|(_, check)| check.label == "true").map(|(tag, _)| tag);
            Prediction::without_confidence(&tags::label(given))
        }
    }
}

impl<J: Judge> Judge for ByTag<J> {
    fn request(&self, state: &Json, questions: &Questions) -> Result<String> {
        self.0.request(state, &as_checks(questions)?)
    }

    fn connect(&self, folder: &Path, deadlines: Deadlines) -> Result<Box<dyn Connection>> {
        Ok(Box::new(ByTag(self.0.connect(folder, deadlines)?)))
    }

    fn call_time(&self, deadlines: Deadlines) -> Duration {
        self.0.call_time(deadlines)
    }
}

impl Connection for ByTag<Box<dyn Connection>> {
    fn ask(&self, request: &str, questions: &Questions, deadline: Instant) -> Result<Reply> {
        let reply = self.0.ask(request, &as_checks(questions)?, deadline)?;
        let mut answers = reply.predictions.into_iter();
        let answer = |question: &Question| match question.is_tags() {
            true => Some(gathered(question, &answers.by_ref().take(question.options().len()).collect::<Vec<_>>())),
            false => answers.next(),
        };
        Ok(Reply { predictions: questions.values().filter_map(answer).collect(), ..reply })
    }
}
