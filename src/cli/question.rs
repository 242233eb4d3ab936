//! A column's question and who answers it, as flags.

use super::arguments;
use crate::domain::answer::question::Question;
use crate::domain::answer::question_parts::{Options, QuestionParts, options_of};
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::engine::columns::ColumnOptions;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("kind"))]
pub struct QuestionArgs {
    /// The options: a,b,c, or @file with a name a line, a JSON list, or a JSON object of name to description
    #[arg(long, group = "kind", value_name = "LIST")]
    choices: Option<String>,
    /// Tags, of which a row has any number. They are listed as for --choices
    #[arg(long, group = "kind", value_name = "LIST")]
    tags: Option<String>,
    /// The levels of a score, from low to high
    #[arg(long, group = "kind", value_name = "LIST")]
    levels: Option<String>,
    /// A statement that is true or false of each row
    #[arg(long, group = "kind", value_name = "STATEMENT")]
    check: Option<String>,
    /// The whole question
    #[arg(long, group = "kind", value_name = "JSON")]
    question: Option<String>,
    /// The instructions for --choices, --tags or --levels
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["check", "question"])]
    ask: Option<String>,
    /// Write answers of at least this confidence (0 to 1) with no review
    #[arg(long, value_name = "X")]
    review: Option<f64>,
    /// Write answers only once spot checks prove their error within this share. 0.05 by default, unless the judge speaks /v1/systemone
    #[arg(long, value_name = "X", conflicts_with = "review")]
    pub max_error: Option<f64>,
    /// Or prove that at least this share of the finished column is right, counting the reviewed rows
    #[arg(long, value_name = "X", conflicts_with_all = ["review", "max_error"])]
    accuracy: Option<f64>,
    /// Or prove that at least the share X of the rows that belong to OPTION end up with it
    #[arg(long, value_name = "OPTION=X", conflicts_with_all = ["review", "max_error", "accuracy"])]
    recall: Option<String>,
    /// Ask a second person about this share of the reviewed cells, as in 0.1
    #[arg(long, value_name = "X")]
    second_opinion: Option<f64>,
    /// A judge under [judges] in loupe.toml, or `default` for [judge]
    #[arg(long, value_name = "NAME")]
    judge: Option<String>,
    /// Fields that hold models' answers already. They become suggestions, and with no other question the options
    #[arg(long, value_delimiter = ',', value_name = "FIELD,…")]
    predictions: Option<Vec<String>>,
    /// The field that holds the confidence of the first of those: from 0 to 1, or a percentage
    #[arg(long, value_name = "FIELD")]
    confidence: Option<String>,
}

impl QuestionArgs {
    pub fn options(&self) -> ColumnOptions {
        let (judge, predictions, confidence) = (self.judge.clone(), self.predictions.clone(), self.confidence.clone());
        let (accuracy, recall) = (self.accuracy, self.recall.clone());
        ColumnOptions {
            judge,
            predictions,
            confidence,
            accuracy,
            recall,
            keep_proof: false,
            second_opinion: self.second_opinion,
        }
    }

    pub fn parts(&self) -> Result<QuestionParts> {
        let list = |flag: &str, list: &Option<String>| list.as_deref().map(|list| options(flag, list)).transpose();
        let whole = arguments::optional_json::<Json>("--question", self.question.as_ref())?;
        Ok(QuestionParts {
            choices: list("--choices", &self.choices)?,
            tags: list("--tags", &self.tags)?,
            levels: list("--levels", &self.levels)?.map(|levels| levels.into_iter().map(|(name, _)| name).collect()),
            check: self.check.clone(),
            question: whole.map(Question::try_from).transpose().map_err(|error| error.at("--question"))?,
            ask: self.ask.clone(),
            review: self.review,
        })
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
    text.parse().and_then(|json| options_of(&json)).map_err(|error| error.at(flag))
}
