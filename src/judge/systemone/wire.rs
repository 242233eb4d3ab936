//! The bodies of `POST /v1/systemone`.

use indexmap::IndexMap;

use crate::domain::answer::Prediction;
use crate::domain::answer::question::{Question, QuestionType, Questions, UNSURE};
use crate::domain::error::{Code, Error, Result};
use crate::domain::json::Json;
use crate::domain::limits;
use crate::judge::Reply;

/// The request's body, unless it is over the limit.
pub fn request(model: &str, state: &Json, questions: &Questions) -> Result<String> {
    let questions = Json::object(questions.iter().map(|(key, question)| (key.as_str(), sent(question))));
    let body = Json::object([("model", model.into()), ("state", state.clone()), ("questions", questions)]).to_string();
    limits::check_bytes("The state with its questions", body.len(), limits::JUDGE_REQUEST_BYTES)?;
    Ok(body)
}

fn sent(question: &Question) -> Json {
    let instructions = ("instructions", question.text().into());
    match question.kind() {
        QuestionType::Choice => {
            let options = question.options().iter().map(|(name, about)| (name.as_str(), about.as_deref().into()));
            let unsure = (UNSURE, "No other option fits, or there is too little to go on.".into());
            Json::object([("type", "choice".into()), instructions, ("criteria", Json::object(options.chain([unsure])))])
        }
        QuestionType::Score => {
            Json::object([("type", "score".into()), instructions, ("criteria", question.labels().collect())])
        }
        QuestionType::Check => Json::object([("type", "noul".into()), instructions]),
    }
}

/// The reply's `model` goes into the log, so it is taken only if it looks like a name and `is_secret` does not know it.
pub fn reply(body: &Json, questions: &Questions, asked_model: &str, is_secret: impl Fn(&str) -> bool) -> Result<Reply> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./:@".contains(c);
    let is_name = |name: &&str| (1..=100).contains(&name.len()) && name.chars().all(plain) && !is_secret(name);
    let model = body.get("model").and_then(Json::as_str).filter(is_name).unwrap_or(asked_model).to_owned();
    let predictions = questions.iter().map(|(key, question)| {
        let unusable = |what: &str| {
            Error::new(Code::ProviderUnavailable, format!("The judge's answer to '{key}' {what}. Try again later."))
        };
        let answer = body.get("answers").and_then(|answers| answers.get(key)).ok_or_else(|| unusable("is missing"))?;
        received(question, answer).ok_or_else(|| unusable("is outside its options, or incomplete"))
    });
    Ok(Reply { model, predictions: predictions.collect::<Result<_>>()? })
}

/// A number from 0 to 1, give or take the provider's rounding.
fn unit(value: Option<&Json>) -> Option<f64> {
    value?.as_f64().filter(|p| (-1e-3..=1.001).contains(p)).map(|p| p.clamp(0.0, 1.0))
}

fn received(question: &Question, answer: &Json) -> Option<Prediction> {
    let probability = |key: &str| unit(answer.get("probabilities")?.get(key));
    let labels: Vec<&str> = question.labels().collect();
    let (label, confidence, probabilities): (&str, f64, IndexMap<String, f64>) = match question.kind() {
        QuestionType::Choice => {
            let choice = answer.get("choice")?.as_str().filter(|choice| labels.contains(choice))?;
            let known = labels.iter().filter_map(|label| Some(((*label).to_owned(), probability(label)?)));
            (choice, unit(answer.get("confidence"))?, known.collect())
        }
        QuestionType::Score => {
            let known: Vec<(usize, f64)> =
                (0..labels.len()).filter_map(|i| Some((i, probability(&i.to_string())?))).collect();
            let likeliest = known.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, p)| *p > 0.0);
            let rounded = || answer.get("score")?.as_f64().map(f64::round).filter(|score| *score >= 0.0);
            let level = likeliest.map(|(level, _)| *level).or_else(|| rounded().map(|score| score as usize))?;
            let named = known.iter().map(|(level, p)| (labels[*level].to_owned(), *p));
            (labels.get(level)?, unit(answer.get("confidence"))?, named.collect())
        }
        QuestionType::Check => {
            let yes = unit(answer.get("noul"))?;
            // Rounded, so that 1 - 0.07 meets a threshold of 0.93.
            let no = ((1.0 - yes) * 1e12).round() / 1e12;
            (
                if yes >= 0.5 { "true" } else { "false" },
                yes.max(no),
                [("true".into(), yes), ("false".into(), no)].into(),
            )
        }
    };
    Some(Prediction { label: label.to_owned(), confidence, probabilities })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{mangled, seeded, unless_refused};

    const ASKED: &str = r#"{"c":{"type":"choice","instructions":"?","options":{"a":null,"b":null}},
        "s":{"type":"score","instructions":"?","levels":["low","high"]},"n":{"type":"check","statement":"?"}}"#;
    const ANSWERED: &str = r#"{"answers":{"c":{"choice":"a","confidence":0.9,"probabilities":{"a":0.9}},
        "s":{"score":1,"confidence":0.5,"probabilities":{"1":0.5}},"n":{"noul":0.2}}}"#;

    proptest! {
        #![proptest_config(seeded(2_000))]

        #[test]
        fn an_answer_is_always_one_of_the_options(text in mangled(&[ANSWERED])) {
            let questions: Questions = serde_json::from_str(ASKED).unwrap();
            let read = unless_refused(text.parse().and_then(|body| reply(&body, &questions, "m", |_| false)));
            for (prediction, question) in read.iter().flat_map(|reply| reply.predictions.iter().zip(questions.values())) {
                prop_assert!(question.labels().any(|label| label == prediction.label) && (0.0..=1.0).contains(&prediction.confidence));
            }
        }
    }
}
