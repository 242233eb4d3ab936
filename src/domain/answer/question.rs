//! The closed questions that a judge answers.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::tables::tags;
use crate::domain::text::words;

/// The extra option of every choice.
pub const UNSURE: &str = "unsure";
/// Its description, for a judge.
pub const UNSURE_MEANS: &str = "No other option fits, or there is too little to go on.";
pub const DEFAULT_THRESHOLD: f64 = 0.9;

pub const MOST_QUESTIONS: usize = 20;

/// Questions, each under the key that its answer will have.
pub type Questions = IndexMap<String, Question>;

names! {
    /// A question picks one option, picks a level on a scale, or checks whether a statement is true.
    #[non_exhaustive]
    pub enum QuestionType {
        Choice = "choice",
        Score = "score",
        Check = "check",
        Tags = "tags",
    }
}

/// A checked question. In JSON it is `{ type, instructions, options | levels | statement, review }`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "Json", try_from = "Json")]
#[schemars(extend("type" = "object"))]
pub struct Question {
    kind: QuestionType,
    /// The instructions, or a check's statement.
    text: String,
    /// Each possible value as it is stored, with its description.
    options: IndexMap<String, Option<String>>,
    review: Option<f64>,
    /// It began with no options, and so may have fewer than two.
    is_open: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a question under its key, as in {\"spam\":{\"type\":\"check\",…}}")]
struct Written {
    #[serde(rename = "type")]
    kind: QuestionType,
    instructions: Option<String>,
    statement: Option<String>,
    options: Option<IndexMap<String, Option<String>>>,
    levels: Option<Vec<String>>,
    #[serde(default)]
    open: bool,
    review: Option<f64>,
}

impl Question {
    /// A question that picks one of `options`, which are names with optional descriptions.
    pub fn choice(instructions: &str, options: impl IntoIterator<Item = (String, Option<String>)>) -> Result<Self> {
        Self::new(QuestionType::Choice, instructions, options.into_iter().collect())
    }

    /// A question that picks one of `levels`, which go from the lowest to the highest.
    pub fn score(instructions: &str, levels: impl IntoIterator<Item = String>) -> Result<Self> {
        Self::new(QuestionType::Score, instructions, levels.into_iter().map(|level| (level, None)).collect())
    }

    /// A question of whether `statement` is true.
    pub fn check(statement: &str) -> Result<Self> {
        Self::new(QuestionType::Check, statement, vec![("true".into(), None), ("false".into(), None)])
    }

    /// A question that gives any number of `tags`, which are names with optional descriptions.
    pub fn tags(instructions: &str, tags: impl IntoIterator<Item = (String, Option<String>)>) -> Result<Self> {
        Self::new(QuestionType::Tags, instructions, tags.into_iter().collect())
    }

    /// A choice with no options yet. Reviewers add them as they read.
    pub fn open(instructions: &str) -> Result<Self> {
        Self::build(QuestionType::Choice, instructions, Vec::new(), true)
    }

    fn new(kind: QuestionType, text: &str, listed: Vec<(String, Option<String>)>) -> Result<Self> {
        Self::build(kind, text, listed, false)
    }

    fn build(kind: QuestionType, text: &str, listed: Vec<(String, Option<String>)>, is_open: bool) -> Result<Self> {
        let (whole, noun, most) = match kind {
            QuestionType::Choice => ("choice", "option", 254),
            QuestionType::Tags => ("question of tags", "tag", 254),
            QuestionType::Score | QuestionType::Check => (kind.as_str(), "level", 10),
        };
        check_length(if kind == QuestionType::Check { "The statement" } else { "The instructions" }, text, 2_000)?;
        if listed.len() > most || (listed.len() < 2 && !is_open) {
            return Err(Error::invalid(format!("A {whole} takes 2 to {most} {noun}s, and this has {}.", listed.len())));
        }
        let mut options = IndexMap::new();
        for (name, description) in listed {
            check_length(&format!("The name of each {noun}"), &name, 120)?;
            let description = description.filter(|text| !text.trim().is_empty());
            if let Some(text) = &description {
                check_length(&format!("The description of '{name}'"), text, 500)?;
            }
            if kind == QuestionType::Choice && name == UNSURE {
                return Err(Error::invalid("Every choice gets the option 'unsure' by itself. Remove or rename yours."));
            }
            if kind == QuestionType::Tags && name.contains(tags::SEPARATOR) {
                return Err(Error::invalid(format!("The tag '{name}' has | in it, which joins tags. Rename it.")));
            }
            if options.insert(name.clone(), description).is_some() {
                return Err(Error::invalid(format!("The {noun} '{name}' is listed twice. Keep one.")));
            }
        }
        Ok(Self { kind, text: text.to_owned(), options, review: None, is_open })
    }

    /// Sets the confidence at or above which an answer needs no review.
    pub fn with_review(mut self, threshold: Option<f64>) -> Result<Self> {
        if let Some(wrong) = threshold.filter(|threshold| !(0.0..=1.0).contains(threshold)) {
            return Err(Error::invalid(format!("The review threshold is {wrong}. Use 0 to 1, such as 0.9.")));
        }
        self.review = threshold;
        Ok(self)
    }

    /// The same question with other words or options.
    pub(crate) fn reworded(&self, text: &str, options: Vec<(String, Option<String>)>) -> Result<Self> {
        Self::build(self.kind, text, options, self.is_open)?.with_review(self.review)
    }

    /// With options renamed, old to new. A name that is an option already merges the two, and keeps its description.
    pub(crate) fn renamed(&self, renames: &IndexMap<String, String>) -> Result<Self> {
        let mut options = IndexMap::new();
        for (name, about) in &self.options {
            let name = renames.get(name).unwrap_or(name);
            let merged_into = self.options.get(name).filter(|_| !renames.contains_key(name));
            options.entry(name.clone()).or_insert_with(|| merged_into.unwrap_or(about).clone());
        }
        self.reworded(&self.text, options.into_iter().collect())
    }

    /// For a column whose maker gave none.
    pub(crate) fn default_instructions(kind: QuestionType, field: &str) -> String {
        if kind == QuestionType::Tags {
            return "Which tags apply to this?".into();
        }
        let noun = if kind == QuestionType::Score { "level" } else { "option" };
        format!("Which {noun} is the right {} for this?", field.trim().replace('_', " "))
    }

    /// Whether it is a choice, a score, a check or a question of tags.
    pub fn kind(&self) -> QuestionType {
        self.kind
    }

    /// The instructions, or a check's statement.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The confidence under which an answer waits for review, if the question sets one.
    pub fn review(&self) -> Option<f64> {
        self.review
    }

    /// The options or levels with their descriptions; `true` and `false` for a check.
    pub fn options(&self) -> &IndexMap<String, Option<String>> {
        &self.options
    }

    /// What a judge gives probabilities for: the options, then `unsure` for a choice.
    pub(crate) fn labels(&self) -> impl Iterator<Item = &str> {
        self.options.keys().map(String::as_str).chain((self.kind == QuestionType::Choice).then_some(UNSURE))
    }

    pub(crate) fn is_tags(&self) -> bool {
        self.kind == QuestionType::Tags
    }

    /// Whether a judge may give this answer.
    pub(crate) fn allows(&self, label: &str) -> bool {
        match self.kind {
            QuestionType::Tags => {
                tags::is_label(label) && tags::of(label).iter().all(|it| self.options.contains_key(it))
            }
            _ => self.labels().any(|known| known == label),
        }
    }

    /// The options that an answer gives: itself, or each of its tags.
    pub(crate) fn options_in(&self, label: &str) -> Vec<String> {
        if self.is_tags() { tags::of(label).into_iter().collect() } else { vec![label.to_owned()] }
    }

    pub(crate) fn gives(&self, label: &str, option: &str) -> bool {
        if self.is_tags() { tags::of(label).contains(option) } else { label == option }
    }

    /// An answer as a person reads it.
    pub(crate) fn words(&self, label: &str) -> String {
        if self.is_tags() { tags::words(label) } else { label.to_owned() }
    }

    /// The label of a value that came from outside. Tags may be in any order.
    pub(crate) fn label_of(&self, value: &Json) -> String {
        if self.is_tags() { tags::label(tags::split(&value.text())) } else { value.text() }
    }

    pub(crate) fn is_unsure(&self, label: &str) -> bool {
        self.kind == QuestionType::Choice && label == UNSURE
    }

    /// Whether a person's `value` confirms `suggestion`. They are labels, and `None` says that no option fits.
    pub(crate) fn agrees(&self, suggestion: &str, value: Option<&str>) -> bool {
        match value {
            Some(value) => value == suggestion,
            None => self.is_unsure(suggestion),
        }
    }

    /// Whether an answer may stand with no review. With no `threshold`, no confidence is enough.
    pub(crate) fn is_sure(&self, label: &str, confidence: f64, threshold: Option<f64>) -> bool {
        threshold.is_some_and(|threshold| confidence >= threshold) && !self.is_unsure(label)
    }

    pub(crate) fn value_of(&self, label: &str) -> Json {
        match self.kind {
            QuestionType::Check => Json::Bool(label == "true"),
            QuestionType::Tags => tags::of(label).into_iter().collect(),
            QuestionType::Choice | QuestionType::Score => label.into(),
        }
    }

    /// Whether the two differ in their threshold at most.
    pub(crate) fn asks_the_same(&self, other: &Self) -> bool {
        (self.kind, &self.text) == (other.kind, &other.text) && self.options.iter().eq(&other.options)
    }

    /// SHA-256 of the canonical form, less the threshold.
    pub(crate) fn fingerprint(&self) -> String {
        words::hex(&words::sha256(&Json::from(Self { review: None, ..self.clone() }).canonical()))
    }
}

fn check_length(what: &str, text: &str, most: usize) -> Result<()> {
    match text.chars().count() {
        _ if text.trim().is_empty() => Err(Error::invalid(format!("{what} cannot be empty."))),
        length if length > most => {
            Err(Error::invalid(format!("{what} can hold {most} characters, and this has {length}. Shorten it.")))
        }
        _ => Ok(()),
    }
}

pub fn is_key(key: &str) -> bool {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    key.starts_with(|c: char| c.is_ascii_lowercase()) && key.len() <= 40 && key.chars().all(plain)
}

pub fn check_questions(questions: &Questions) -> Result<()> {
    let count = questions.len();
    if !(1..=MOST_QUESTIONS).contains(&count) {
        return Err(Error::invalid(format!("A call takes 1 to {MOST_QUESTIONS} questions, and this has {count}.")));
    }
    match questions.keys().find(|key| !is_key(key)) {
        Some(key) => Err(Error::invalid(format!(
            "'{}' cannot be a question's key. Use up to 40 of a-z, 0-9 and _, starting with a letter.",
            words::excerpt(key)
        ))),
        None => Ok(()),
    }
}

impl TryFrom<Json> for Question {
    type Error = Error;

    fn try_from(json: Json) -> Result<Self> {
        if json.get("options").is_some_and(|options| options.as_object().is_none()) {
            return Err(Error::invalid(
                r#"`options` maps each name to a description or null, as in {"a":null,"b":"…"}."#,
            ));
        }
        let Written { kind, instructions, statement, options, levels, open, review } = json.to()?;
        let question = match (kind, instructions, statement, options, levels) {
            (QuestionType::Choice | QuestionType::Tags, Some(text), None, Some(options), None) => {
                Self::build(kind, &text, options.into_iter().collect(), open)
            }
            (QuestionType::Score, Some(text), None, None, Some(levels)) => Self::score(&text, levels),
            (QuestionType::Check, None, Some(text), None, None) => Self::check(&text),
            (QuestionType::Choice, ..) => {
                Err(Error::invalid("A choice needs both `instructions` and `options`, and no more."))
            }
            (QuestionType::Tags, ..) => {
                Err(Error::invalid("Tags need both `instructions` and `options`, and no more."))
            }
            (QuestionType::Score, ..) => {
                Err(Error::invalid("A score needs both `instructions` and `levels`, and no more."))
            }
            (QuestionType::Check, ..) => Err(Error::invalid("A check needs a `statement`, and no more.")),
        };
        question?.with_review(review)
    }
}

impl From<Question> for Json {
    fn from(question: Question) -> Self {
        let Question { kind, text, options, review, is_open } = question;
        let mut entries = vec![("type", kind.as_str().into())];
        entries.push((if kind == QuestionType::Check { "statement" } else { "instructions" }, text.into()));
        match kind {
            QuestionType::Choice | QuestionType::Tags => {
                entries.push(("options", Json::Object(options.into_iter().map(|(k, v)| (k, v.into())).collect())));
            }
            QuestionType::Score => entries.push(("levels", options.into_keys().collect())),
            QuestionType::Check => {}
        }
        entries.extend(is_open.then(|| ("open", true.into())));
        entries.extend(review.map(|review| ("review", review.into())));
        Json::object(entries)
    }
}
