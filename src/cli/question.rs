//! A column's question, as flags.

use super::arguments;
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::question::{Question, QuestionType};

type Options = Vec<(String, Option<String>)>;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("kind"))]
pub struct QuestionArgs {
    /// The options: a,b,c, or @file with a name a line, a JSON list, or a JSON object of name to description
    #[arg(long, group = "kind", value_name = "LIST")]
    choices: Option<String>,
    /// The levels of a score, from low to high
    #[arg(long, group = "kind", value_name = "LIST")]
    levels: Option<String>,
    /// A statement that is true or false of each row
    #[arg(long, group = "kind", value_name = "STATEMENT")]
    check: Option<String>,
    /// The whole question
    #[arg(long, group = "kind", value_name = "JSON")]
    question: Option<String>,
    /// The instructions for --choices or --levels
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["check", "question"])]
    ask: Option<String>,
    /// Write answers of at least this confidence (0 to 1) with no review
    #[arg(long, value_name = "X")]
    review: Option<f64>,
    /// Write answers only once spot checks prove their error within this share. On the built-in judge: 0.05 by default
    #[arg(long, value_name = "X", conflicts_with = "review")]
    pub max_error: Option<f64>,
}

impl QuestionArgs {
    /// The question for `field`. Whatever the flags leave out is taken from `old`, if there is one.
    pub fn build(&self, field: &str, old: Option<&Question>) -> Result<Question> {
        let instructions = |kind: QuestionType| {
            let kept = old.filter(|old| old.kind() == kind).map(|old| old.text().to_owned());
            self.ask.clone().or(kept).unwrap_or_else(|| Question::default_instructions(kind, field))
        };
        let question = if let Some(list) = &self.choices {
            let described = |(name, about): (String, Option<String>)| {
                let about = about.or_else(|| old?.options().get(&name)?.clone());
                (name, about)
            };
            Question::choice(
                &instructions(QuestionType::Choice),
                options("--choices", list)?.into_iter().map(described),
            )
        } else if let Some(list) = &self.levels {
            Question::score(
                &instructions(QuestionType::Score),
                options("--levels", list)?.into_iter().map(|(name, _)| name),
            )
        } else if let Some(statement) = &self.check {
            Question::check(statement)
        } else if let Some(json) = &self.question {
            arguments::json::<Json>("--question", json)?.try_into().map_err(|error: Error| error.at("--question"))
        } else {
            let old =
                old.ok_or_else(|| Error::invalid("Say what to ask, with --choices, --levels, --check or --question."))?;
            old.reworded(&instructions(old.kind()), old.options().clone().into_iter().collect())
        }?;
        let review = self.review.or(question.review());
        question.with_review(review)
    }

    pub fn is_given(&self) -> bool {
        self.names_options() || self.ask.is_some() || self.review.is_some()
    }

    pub fn names_options(&self) -> bool {
        self.choices.is_some() || self.levels.is_some() || self.check.is_some() || self.question.is_some()
    }
}

fn options(flag: &str, argument: &str) -> Result<Options> {
    let text = arguments::text(argument)?;
    if !argument.contains(',') && std::path::Path::new(argument).is_file() {
        return Err(Error::invalid(format!("{flag}: this is a file's name. To read the file, write @{argument}")));
    }
    let is_json_file = argument.starts_with('@') && argument.to_lowercase().ends_with(".json");
    if !is_json_file && !text.trim_start().starts_with(['[', '{']) {
        let one_line = text.trim().split(['\n', '\r']).count() == 1;
        let names = text
            .split(if one_line { &[','][..] } else { &['\n', '\r'] })
            .map(str::trim)
            .filter(|name| !name.is_empty());
        return Ok(names.map(|name| (name.to_owned(), None)).collect());
    }
    let read = text.parse().and_then(|json: Json| match json {
        Json::Array(_) => Ok(json.to::<Vec<String>>()?.into_iter().map(|name| (name, None)).collect()),
        _ => Ok(json.to::<indexmap::IndexMap<String, Option<String>>>()?.into_iter().collect()),
    });
    read.map_err(|error| error.at(flag))
}
