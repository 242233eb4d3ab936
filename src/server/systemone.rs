//! The workspace's judge, in the hosted judges' own wire format.

use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::response::Response;
use indexmap::IndexMap;
use serde::Deserialize;

use super::http::{Served, json};
use super::request::Parsed;
use crate::domain::answer::Answer;
use crate::domain::answer::question::{Question, QuestionType, UNSURE, is_key};
use crate::domain::error::{Error, Result};
use crate::domain::json::{Arguments, Json, check_values};
use crate::domain::text::words;
use crate::engine::decisions::{Decide, DecisionStatus};
use crate::engine::{Operation, Session};

#[derive(Deserialize)]
struct Asked {
    state: Json,
    questions: IndexMap<String, Sent>,
    assets: Option<Json>,
}

#[derive(Deserialize)]
struct Sent {
    #[serde(rename = "type")]
    kind: String,
    instructions: Option<Json>,
    #[serde(default)]
    criteria: Json,
}

pub async fn answer(State(served): State<Served>, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    let mut caller = served.admit(&head.headers, Some(Decide::ABOUT)).await?;
    let parse = |text: &str| check_values(text).and_then(|()| Arguments::typed::<Asked>(text));
    let Parsed { value: Asked { state, questions: sent, assets }, memory } =
        caller.json_body(&head, body, parse).await?;
    if assets.is_some() {
        return Err(Error::invalid("This judge reads text only. Leave the assets out."));
    }
    // The wire takes any name for a question, and the decision log does not.
    let are_keys = sent.keys().all(|name| is_key(name));
    let question = |(at, (name, sent)): (usize, (&String, &Sent))| {
        let key = if are_keys { name.clone() } else { format!("q{}", at + 1) };
        sent.question(name).map(|question| (key, question)).map_err(|error| error.at(words::excerpt(name)))
    };
    let questions = sent.iter().enumerate().map(question).collect::<Result<_>>()?;
    let state = if state.as_array().is_some() { Json::object([("items", state)]) } else { state };
    let run = move |session: &Session| {
        let _reserved_while_it_runs = memory;
        session.run(Decide { state, questions })
    };
    let decision = caller.write(run).await?;
    let answers =
        sent.iter().zip(decision.answers.values()).map(|((name, sent), answer)| (name.as_str(), sent.reply(answer)));
    let usage = Json::object([
        ("input_tokens", decision.usage.input_tokens.into()),
        ("output_tokens", decision.usage.output_tokens.into()),
    ]);
    let reply = [("model", decision.model.as_str().into()), ("answers", Json::object(answers)), ("usage", usage)];
    Ok(json(Json::object(reply).to_string()))
}

pub async fn models(State(served): State<Served>, headers: HeaderMap) -> Result<Response> {
    let caller = served.admit(&headers, Some(DecisionStatus::ABOUT)).await?;
    let status = caller.run(DecisionStatus::ABOUT, |session| session.run(DecisionStatus::default())).await?;
    let model = status.model.map(|name| {
        let about = "The judge of this loupe workspace. Any model's name in a request means this one.";
        Json::object([("name", name.into()), ("description", about.into()), ("release_date", "".into())])
    });
    Ok(json(Json::object([("models", model.into_iter().collect())]).to_string()))
}

impl Sent {
    fn question(&self, name: &str) -> Result<Question> {
        let instructions =
            |kind| self.instructions.as_ref().map_or_else(|| Question::default_instructions(kind, name), Json::text);
        let about = |text: &Json| (!text.is_null()).then(|| text.text());
        match (self.kind.as_str(), &self.criteria) {
            ("choice", Json::Object(options)) => {
                let options = options.iter().filter(|(name, _)| *name != UNSURE);
                Question::choice(
                    &instructions(QuestionType::Choice),
                    options.map(|(name, text)| (name.clone(), about(text))),
                )
            }
            ("score", Json::Array(levels)) => {
                Question::score(&instructions(QuestionType::Score), levels.iter().map(Json::text))
            }
            ("noul", criteria) => {
                let side = |key: &str, lead: &str| Some(format!("{lead}: {}", about(criteria.get(key)?)?));
                let parts =
                    [self.instructions.as_ref().map(Json::text), side("true", "True if"), side("false", "False if")];
                Question::check(&parts.into_iter().flatten().collect::<Vec<_>>().join("\n"))
            }
            _ => Err(Error::invalid(
                "This judge takes a `choice` with an object of criteria, a `score` with a list, or a `noul`.",
            )),
        }
    }

    fn reply(&self, answer: &Answer) -> Json {
        let chance = |label: &str| answer.probabilities.get(label).copied().unwrap_or(0.0);
        let (value, confidence) = (answer.value.text(), answer.confidence);
        let fields = match &self.criteria {
            _ if answer.kind == QuestionType::Check => {
                vec![("noul", answer.probability_of_true().into())]
            }
            Json::Object(options) => {
                // Only the caller's own options may be named. In place of `unsure` goes the likeliest, with its low chance.
                let likeliest = options.keys().rev().max_by(|a, b| chance(a).total_cmp(&chance(b)));
                let instead =
                    likeliest.filter(|_| !options.contains_key(&value)).map(|name| (name.clone(), chance(name)));
                let (choice, confidence) = instead.unwrap_or((value, confidence));
                let total: f64 = options.keys().map(|name| chance(name)).sum();
                let share = |name: &str| if total > 0.0 { chance(name) / total } else { 1.0 / options.len() as f64 };
                let probabilities = Json::object(options.keys().map(|name| (name.as_str(), share(name).into())));
                vec![("choice", choice.into()), ("confidence", confidence.into()), ("probabilities", probabilities)]
            }
            levels => {
                let levels = levels.as_array().unwrap_or_default();
                let is_known = levels.iter().any(|level| chance(&level.text()) > 0.0);
                let chance =
                    |level: &Json| if is_known { chance(&level.text()) } else { f64::from(level.text() == value) };
                let by_place = |of: &dyn Fn(&Json) -> Json| {
                    Json::Object(levels.iter().enumerate().map(|(at, it)| (at.to_string(), of(it))).collect())
                };
                let score: f64 = levels.iter().enumerate().map(|(at, level)| at as f64 * chance(level)).sum();
                let (legend, probabilities) = (by_place(&Json::clone), by_place(&|level| chance(level).into()));
                vec![
                    ("score", score.into()),
                    ("confidence", confidence.into()),
                    ("legend", legend),
                    ("probabilities", probabilities),
                ]
            }
        };
        Json::object([("type", self.kind.as_str().into())].into_iter().chain(fields))
    }
}
