//! The workspace's judge, in the format of OpenAI's Decisions API.

use axum::extract::{Request, State};
use axum::response::Response;
use serde::Deserialize;

use super::http::{Served, json};
use super::request::Parsed;
use crate::domain::answer::Answer;
use crate::domain::answer::question::{MOST_QUESTIONS, Question, QuestionType, UNSURE, is_key};
use crate::domain::error::{Code, Error, Result};
use crate::domain::json::{Arguments, Json, check_values};
use crate::domain::limits;
use crate::engine::decisions::{Decide, Decision, DecisionStatus};
use crate::engine::{Operation, Session};

/// As the API allows. They go to the judge twenty at a time.
const QUESTIONS: usize = 400;

#[derive(Deserialize)]
struct Asked {
    input: Json,
    questions: Vec<Sent>,
}

#[derive(Deserialize)]
struct Sent {
    #[serde(rename = "type")]
    kind: String,
    name: Option<String>,
    instructions: Json,
    #[serde(default)]
    choices: Vec<Choice>,
    #[serde(default)]
    levels: Vec<Level>,
}

#[derive(Deserialize)]
struct Choice {
    /// A text or a boolean.
    value: Json,
    description: Option<String>,
}

#[derive(Deserialize)]
struct Level {
    label: String,
    description: Option<String>,
}

pub async fn answer(State(served): State<Served>, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    let mut caller = served.admit(&head.headers, Some(Decide::ABOUT)).await?;
    let parse = |text: &str| check_values(text).and_then(|()| Arguments::typed::<Asked>(text));
    let Parsed { value: asked, memory } = caller.json_body(&head, body, parse).await?;
    let run = move |session: &Session| {
        let _reserved_while_it_runs = memory;
        decide(session, asked)
    };
    Ok(json(caller.write(run).await?.to_string()))
}

fn decide(session: &Session, Asked { input, questions: sent }: Asked) -> Result<Json> {
    limits::check_count("questions in a request", sent.len(), QUESTIONS)?;
    if sent.is_empty() {
        return Err(Error::invalid("`questions` is empty. Ask at least one."));
    }
    // The API takes any name for a question, or none, and the decision log does not.
    let names: std::collections::HashSet<&String> =
        sent.iter().flat_map(|it| &it.name).filter(|name| is_key(name)).collect();
    let keyed = |(at, it): (usize, &Sent)| {
        let key = it.name.clone().filter(|_| names.len() == sent.len()).unwrap_or_else(|| format!("q{}", at + 1));
        Ok((key, it.question().map_err(|error| error.at(format!("questions[{at}]")))?))
    };
    let questions: Vec<(String, Question)> = sent.iter().enumerate().map(keyed).collect::<Result<_>>()?;
    let (state, mut answers, mut decisions) = (Json::from(text_of(&input)?), Vec::new(), Vec::<Decision>::new());
    for (sent, questions) in sent.chunks(MOST_QUESTIONS).zip(questions.chunks(MOST_QUESTIONS)) {
        match session.run(Decide { state: state.clone(), questions: questions.iter().cloned().collect() }) {
            Ok(decision) => {
                answers.extend(sent.iter().zip(decision.answers.values()).map(|(sent, answer)| sent.reply(answer)));
                decisions.push(decision);
            }
            Err(error) if error.is_caused_by_input() && error.code != Code::TooLarge => {
                answers.extend(sent.iter().map(|sent| sent.named("refusal", Vec::new())));
            }
            Err(error) => return Err(error),
        }
    }
    let model = match decisions.first() {
        Some(decision) => decision.model.clone(),
        None => session.run(DecisionStatus::default())?.model.unwrap_or_default(),
    };
    Ok(Json::object([("model", model.into()), ("answers", Json::Array(answers)), ("usage", usage(&decisions))]))
}

fn usage(decisions: &[Decision]) -> Json {
    let input: u64 = decisions.iter().map(|decision| decision.usage.input_tokens).sum();
    let output: u64 = decisions.iter().map(|decision| decision.usage.output_tokens).sum();
    Json::object([
        ("input_tokens", input.into()),
        ("input_tokens_details", Json::object([("cache_write_tokens", 0.into()), ("cached_tokens", 0.into())])),
        ("output_tokens", output.into()),
        ("output_tokens_details", Json::object([("reasoning_tokens", 0.into())])),
        ("total_tokens", (input + output).into()),
    ])
}

/// The text of an input or of instructions: a string, or a list of messages, tool calls and parts.
fn text_of(value: &Json) -> Result<String> {
    if let Some(items) = value.as_array() {
        return Ok(items.iter().map(text_of).collect::<Result<Vec<_>>>()?.join("\n"));
    }
    let part = |key: &str| value.get(key).unwrap_or(&Json::Null);
    match (value.as_str(), part("type").as_str()) {
        (Some(text), _) => Ok(text.into()),
        (_, Some("input_text" | "output_text")) => text_of(part("text")),
        (_, Some("refusal")) => text_of(part("refusal")),
        (_, Some("input_json")) => Ok(part("data").to_string()),
        (_, Some("function_call")) => Ok(format!("{} {}", part("name").text(), part("arguments").text())),
        (_, Some("custom_tool_call")) => Ok(format!("{} {}", part("name").text(), part("input").text())),
        (_, Some("function_call_output" | "custom_tool_call_output")) => text_of(part("output")),
        (_, Some("input_image")) => Err(Error::invalid("This judge reads text only. Leave the images out.")),
        (_, Some("message") | None) if !part("content").is_null() => text_of(part("content")),
        _ => Err(Error::invalid("`input` and `instructions` take a text, or a list of messages and text parts.")),
    }
}

impl Sent {
    fn question(&self) -> Result<Question> {
        let instructions = text_of(&self.instructions)?;
        match self.kind.as_str() {
            "predicate" => Question::check(&instructions),
            "choice" => {
                let options = self.choices.iter().map(|choice| (self.option_of(choice), choice.description.clone()));
                Question::choice(&instructions, options.filter(|(name, _)| name != UNSURE))
            }
            "score" => {
                let about = |level: &Level| Some(format!("\n{}: {}", level.label, level.description.as_ref()?));
                let instructions = instructions + &self.levels.iter().filter_map(about).collect::<String>();
                Question::score(&instructions, self.levels.iter().map(|level| level.label.clone()))
            }
            _ => Err(Error::invalid("This judge takes a `predicate`, a `choice` or a `score`.")),
        }
    }

    /// The text `"true"` and the boolean are different choices, so where both are there the text keeps its quotes.
    fn option_of(&self, choice: &Choice) -> String {
        let is_shared =
            self.choices.iter().any(|other| other.value != choice.value && other.value.text() == choice.value.text());
        if is_shared { choice.value.to_string() } else { choice.value.text() }
    }

    fn named(&self, kind: &str, fields: Vec<(&str, Json)>) -> Json {
        Json::object([("type", kind.into()), ("name", self.name.clone().into())].into_iter().chain(fields))
    }

    fn reply(&self, answer: &Answer) -> Json {
        let labels: Vec<String> = match answer.kind {
            QuestionType::Check => {
                return self.named("predicate", vec![("probability", answer.probability_of_true().into())]);
            }
            QuestionType::Choice | QuestionType::Tags => {
                self.choices.iter().map(|choice| self.option_of(choice)).collect()
            }
            QuestionType::Score => self.levels.iter().map(|level| level.label.clone()).collect(),
        };
        let chances: Vec<f64> =
            labels.iter().map(|label| answer.probabilities.get(label).copied().unwrap_or(0.0)).collect();
        let total: f64 = chances.iter().sum();
        let share = |at: usize| if total > 0.0 { chances[at] / total } else { 1.0 / labels.len() as f64 };
        // Only the caller's own choices may be named. In place of `unsure` goes the likeliest, with its low chance.
        let likeliest = (0..labels.len()).rev().max_by(|a, b| chances[*a].total_cmp(&chances[*b]));
        let (chosen, confidence) = match (labels.iter().position(|label| *label == answer.value.text()), likeliest) {
            (Some(chosen), _) => (chosen, answer.confidence),
            (None, Some(likeliest)) if total > 0.0 => (likeliest, chances[likeliest]),
            (None, _) => return self.named("refusal", Vec::new()),
        };
        let confidence = ("confidence", confidence.into());
        if answer.kind == QuestionType::Choice {
            let entry = |at: usize| {
                Json::object([("value", self.choices[at].value.clone()), ("probability", share(at).into())])
            };
            let (choice, probabilities) = (self.choices[chosen].value.clone(), (0..labels.len()).map(entry).collect());
            return self.named("choice", vec![("choice", choice), confidence, ("probabilities", probabilities)]);
        }
        let entry = |at: usize| {
            Json::object([
                ("label", labels[at].as_str().into()),
                ("value", at.into()),
                ("probability", share(at).into()),
            ])
        };
        let score = if total > 0.0 { (0..labels.len()).map(|at| at as f64 * share(at)).sum() } else { chosen as f64 };
        self.named(
            "score",
            vec![("score", score.into()), confidence, ("probabilities", (0..labels.len()).map(entry).collect())],
        )
    }
}
