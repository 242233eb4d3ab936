//! The bodies of OpenAI's `POST /v1/decisions`, as its Python package states them.

use super::{Protocol, checked, chosen, scored, unit};
use crate::domain::answer::Prediction;
use crate::domain::answer::question::{Question, QuestionType, Questions, UNSURE, UNSURE_MEANS};
use crate::domain::json::Json;

pub const DECISIONS: Protocol = Protocol { path: "decisions", body, answer, prediction };

fn body(model: &str, state: &Json, questions: &Questions) -> Json {
    let questions = questions.iter().map(|(key, question)| sent(key, question)).collect();
    Json::object([("model", model.into()), ("input", state.text().into()), ("questions", questions)])
}

fn sent(key: &str, question: &Question) -> Json {
    let choice = |value: &str, about: Option<&str>| {
        Json::object([("value", value.into())].into_iter().chain(about.map(|about| ("description", about.into()))))
    };
    let (kind, answers) = match question.kind() {
        QuestionType::Choice => {
            let options = question.options().iter().map(|(name, about)| choice(name, about.as_deref()));
            ("choice", Some(("choices", options.chain([choice(UNSURE, Some(UNSURE_MEANS))]).collect())))
        }
        QuestionType::Score => (
            "score",
            Some(("levels", question.labels().map(|level| Json::object([("label", level.into())])).collect())),
        ),
        QuestionType::Check | QuestionType::Tags => ("predicate", None),
    };
    let common = [("type", kind.into()), ("name", key.into()), ("instructions", question.text().into())];
    Json::object(common.into_iter().chain(answers))
}

/// Answers come in the order of the questions. One that has another question's name is not taken.
fn answer<'a>(reply: &'a Json, place: usize, key: &str) -> Option<&'a Json> {
    let answer = reply.get("answers")?.as_array()?.get(place)?;
    answer.get("name").and_then(Json::as_str).is_none_or(|name| name == key).then_some(answer)
}

fn prediction(question: &Question, answer: &Json) -> Option<Prediction> {
    let probability = |value: Json| {
        let mut listed = answer.get("probabilities")?.as_array()?.iter();
        unit(listed.find(|entry| entry.get("value").is_some_and(|own| own.same(&value)))?.get("probability"))
    };
    match question.kind() {
        QuestionType::Choice => chosen(question, answer, |label| probability(label.into())),
        QuestionType::Score => scored(question, answer, |level| probability(level.into())),
        QuestionType::Check | QuestionType::Tags => unit(answer.get("probability")).map(checked),
    }
}
