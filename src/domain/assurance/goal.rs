//! What a column promises of the answers that it writes with no review.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::answer::question::{Question, QuestionType};
use crate::domain::error::{Error, Result};
use crate::domain::tables::value::boolean;
use crate::domain::text::words::{self, fine_percent};

/// A promise that holds with 95% confidence. A column has one at a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Goal {
    /// A set of answers is written only if at most this share of it is wrong.
    MaxError {
        /// From 0.001 to 0.5.
        share: f64,
    },
    /// At least this share of the finished column is right, counting the reviewed rows.
    Accuracy {
        /// From 0.5 to 0.999.
        share: f64,
    },
    /// At least this share of the rows that belong to the option end up with it.
    Recall {
        /// An option, a level, or `true` or `false`.
        option: String,
        /// From 0.5 to 0.999.
        share: f64,
    },
}

fn check_share(name: &str, share: f64) -> Result<f64> {
    if (0.5..=0.999).contains(&share) {
        return Ok(share);
    }
    Err(Error::invalid(format!("The {name} is {share}. Give a share from 0.5 to 0.999, such as 0.95 for 95%.")))
}

impl Goal {
    pub(crate) fn accuracy(share: f64) -> Result<Self> {
        Ok(Self::Accuracy { share: check_share("accuracy", share)? })
    }

    /// Reads `OPTION=X`.
    pub(crate) fn recall(text: &str, question: &Question) -> Result<Self> {
        if question.is_tags() {
            return Err(Error::invalid(
                "The goals of a column of tags are about whole rows. For recall of one tag, make a check of it.",
            ));
        }
        let parts = text.rsplit_once('=').and_then(|(name, share)| Some((name.trim(), share.trim().parse().ok()?)));
        let Some((name, share)) = parts else {
            return Err(Error::invalid(format!(
                "A recall goal is an option and a share, such as include=0.95, and '{}' is not.",
                words::excerpt(text)
            )));
        };
        let spelled = boolean(name).filter(|_| question.kind() == QuestionType::Check).map(|it| it.to_string());
        let name = spelled.as_deref().unwrap_or(name);
        let options = || question.labels().filter(|label| !question.is_unsure(label));
        let exact = options().find(|label| *label == name);
        let Some(option) = exact.or_else(|| options().find(|label| words::fold(label) == words::fold(name))) else {
            let (name, all) = (words::excerpt(name), words::some_of(options()));
            return Err(Error::invalid(format!(
                "The recall goal names '{name}', which is no option. There are: {all}."
            )));
        };
        Ok(Self::Recall { option: option.to_owned(), share: check_share("recall", share)? })
    }

    /// The share that may be wrong, or missed.
    pub(crate) fn tolerance(&self) -> f64 {
        match self {
            Self::MaxError { share } => *share,
            Self::Accuracy { share } | Self::Recall { share, .. } => 1.0 - share,
        }
    }

    /// The same kind of goal, with this share wrong or missed.
    pub(crate) fn tolerating(&self, tolerance: f64) -> Self {
        let share = (1.0 - tolerance).max(0.0);
        match self {
            Self::MaxError { .. } => Self::MaxError { share: tolerance.min(1.0) },
            Self::Accuracy { .. } => Self::Accuracy { share },
            Self::Recall { option, .. } => Self::Recall { option: option.clone(), share },
        }
    }

    pub(crate) fn max_error(&self) -> Option<f64> {
        if let Self::MaxError { share } = self { Some(*share) } else { None }
    }

    /// The option whose rows a recall goal looks for.
    pub(crate) fn sought(&self) -> Option<&str> {
        if let Self::Recall { option, .. } = self { Some(option) } else { None }
    }

    /// Whether the two differ in their share at most.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.tolerating(0.0) == other.tolerating(0.0)
    }

    /// How many errors fit within the goal. `base` counts the covered cells, or for recall the rows that were found.
    pub(crate) fn allowance(&self, base: u64) -> i64 {
        let each = if let Self::Recall { share, .. } = self { (1.0 - share) / share } else { self.tolerance() };
        (each * base as f64 + 1e-9).floor() as i64
    }

    /// The goal that `errors` would just meet. It is the inverse of [`allowance`](Self::allowance).
    pub(crate) fn met_with(&self, errors: f64, base: u64) -> Self {
        let whole = base as f64 + if self.sought().is_some() { errors } else { 0.0 };
        self.tolerating(if errors > 0.0 { errors / whole.max(errors) } else { 0.0 })
    }

    /// `within 5% error`, `95% accuracy` or `95% recall of 'include'`.
    pub(crate) fn name(&self) -> String {
        match self {
            Self::MaxError { share } => format!("within {} error", fine_percent(*share)),
            Self::Accuracy { share } => format!("{} accuracy", fine_percent(*share)),
            Self::Recall { option, share } => {
                format!("{} recall of '{}'", fine_percent(*share), words::excerpt(option))
            }
        }
    }

    /// The name as it follows "proven": `within 5% error`, or `at 95% accuracy`.
    pub(crate) fn proven_words(&self) -> String {
        if self.max_error().is_some() { self.name() } else { format!("at {}", self.name()) }
    }

    /// The flag that asks for it.
    pub(crate) fn flag(&self) -> String {
        match self {
            Self::MaxError { share } => format!("--max-error {share}"),
            Self::Accuracy { share } => format!("--accuracy {share}"),
            Self::Recall { option, share } => {
                format!("--recall {}={share}", shlex::try_quote(option).unwrap_or_default())
            }
        }
    }

    /// What it promises, as a clause.
    pub(crate) fn promise(&self) -> String {
        match self {
            Self::MaxError { share } => {
                format!("only sets of answers that are at most {} wrong are written", fine_percent(*share))
            }
            Self::Accuracy { share } => format!("at least {} of the finished column is right", fine_percent(*share)),
            Self::Recall { option, share } => {
                let (share, option) = (fine_percent(*share), words::excerpt(option));
                format!("at least {share} of the rows that belong to '{option}' end up with it")
            }
        }
    }

    /// The same as a sentence.
    pub(crate) fn sentence(&self) -> String {
        format!("With 95% confidence, {}.", self.promise())
    }
}
