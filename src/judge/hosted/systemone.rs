//! The bodies of `POST /v1/systemone`.

use super::{Protocol, checked, chosen, scored, unit};
use crate::domain::answer::Prediction;
use crate::domain::answer::question::{Question, QuestionType, Questions, UNSURE, UNSURE_MEANS};
use crate::domain::json::Json;

pub const SYSTEM_ONE: Protocol =
    Protocol { path: "systemone", body, answer: |reply, _, key| reply.get("answers")?.get(key), prediction };

fn body(model: &str, state: &Json, questions: &Questions) -> Json {
    let questions = Json::object(questions.iter().map(|(key, question)| (key.as_str(), sent(question))));
    Json::object([("model", model.into()), ("state", state.clone()), ("questions", questions)])
}

fn sent(question: &Question) -> Json {
    let instructions = ("instructions", question.text().into());
    match question.kind() {
        QuestionType::Choice => {
            let options = question.options().iter().map(|(name, about)| (name.as_str(), about.as_deref().into()));
            let unsure = (UNSURE, UNSURE_MEANS.into());
            Json::object([("type", "choice".into()), instructions, ("criteria", Json::object(options.chain([unsure])))])
        }
        QuestionType::Score => {
            Json::object([("type", "score".into()), instructions, ("criteria", question.labels().collect())])
        }
        QuestionType::Check | QuestionType::Tags => Json::object([("type", "noul".into()), instructions]),
    }
}

fn prediction(question: &Question, answer: &Json) -> Option<Prediction> {
    let probability = |key: &str| unit(answer.get("probabilities")?.get(key));
    match question.kind() {
        QuestionType::Choice => chosen(question, answer, probability),
        QuestionType::Score => scored(question, answer, |level| probability(&level.to_string())),
        QuestionType::Check | QuestionType::Tags => unit(answer.get("noul")).map(checked),
    }
}
