//! A column's question as a command's flags or a route's keys give it: in parts, any of which may be missing.

use indexmap::IndexMap;

use super::question::{Question, QuestionType};
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;

/// Names, each with its description if it has one.
pub type Options = Vec<(String, Option<String>)>;

#[derive(Clone, Debug, Default)]
pub struct QuestionParts {
    pub choices: Option<Options>,
    pub tags: Option<Options>,
    pub levels: Option<Vec<String>>,
    pub check: Option<String>,
    pub question: Option<Question>,
    /// The instructions.
    pub ask: Option<String>,
    pub review: Option<f64>,
}

/// From a list of names, or an object of name to description.
pub fn options_of(json: &Json) -> Result<Options> {
    match json {
        Json::Array(_) => Ok(json.to::<Vec<String>>()?.into_iter().map(|name| (name, None)).collect()),
        _ => Ok(json.to::<IndexMap<String, Option<String>>>()?.into_iter().collect()),
    }
}

impl QuestionParts {
    /// The question for `field`. Whatever is left out is taken from `old`, if there is one.
    pub fn build(&self, field: &str, old: Option<&Question>) -> Result<Question> {
        let instructions = |kind: QuestionType| {
            let kept = old.filter(|old| old.kind() == kind).map(|old| old.text().to_owned());
            self.ask.clone().or(kept).unwrap_or_else(|| Question::default_instructions(kind, field))
        };
        let described = |(name, about): &(String, Option<String>)| {
            (name.clone(), about.clone().or_else(|| old?.options().get(name)?.clone()))
        };
        let question = match (&self.choices, &self.levels, &self.check, &self.question, old) {
            (None, None, None, None, _) if let Some(tags) = &self.tags => {
                Question::tags(&instructions(QuestionType::Tags), tags.iter().map(described))
            }
            _ if self.tags.is_some() => Err(Error::invalid("Tags are a whole question. Give no other with them.")),
            (Some(options), None, None, None, _) => {
                Question::choice(&instructions(QuestionType::Choice), options.iter().map(described))
            }
            (None, Some(levels), None, None, _) => Question::score(&instructions(QuestionType::Score), levels.clone()),
            (None, None, Some(statement), None, _) => Question::check(statement),
            (None, None, None, Some(whole), _) => Ok(whole.clone()),
            (None, None, None, None, Some(old)) => {
                old.reworded(&instructions(old.kind()), old.options().clone().into_iter().collect())
            }
            _ => {
                Err(Error::invalid("Say what to ask, with one of --choices, --tags, --levels, --check and --question."))
            }
        }?;
        let review = self.review.or(question.review());
        question.with_review(review)
    }

    pub fn is_given(&self) -> bool {
        self.names_options() || self.ask.is_some() || self.review.is_some()
    }

    pub fn names_options(&self) -> bool {
        self.choices.is_some()
            || self.tags.is_some()
            || self.levels.is_some()
            || self.check.is_some()
            || self.question.is_some()
    }
}
