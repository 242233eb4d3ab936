//! Choosing who answers a column, a named judge or fields that hold a model's answers already, and its goal.

use serde::{Deserialize, Serialize};

use crate::domain::answer::question::{Question, QuestionType};
use crate::domain::answer::question_parts::QuestionParts;
use crate::domain::assurance::Goal;
use crate::domain::columns::predictions::{confidence_in, label_in, options_among};
use crate::domain::columns::warning::Warning;
use crate::domain::config::manifest::Manifest;
use crate::domain::error::{Error, Result};
use crate::domain::limits;
use crate::domain::tables::table::{AiColumn, Field, Table};
use crate::domain::text::words;
use crate::engine::Session;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::tables::{ListValues, ShowTable};
use crate::store::Db;

const MOST_PREDICTIONS: usize = 10;
const MOST_OPTIONS: usize = 254;

/// More options for [`AddColumn`](crate::columns::AddColumn) and [`SetColumn`](crate::columns::SetColumn). In a change,
/// what is left out stays, and an empty name or list removes what was there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ColumnOptions {
    /// A judge under `[judges]`, or `default` for `[judge]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge: Option<String>,
    /// Fields that hold models' answers. The column then asks a judge only if it names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predictions: Option<Vec<String>>,
    /// The field that holds the confidence of the first of those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<String>,
    /// The goal that at least this share of the finished column is right. It replaces a bound or a threshold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<f64>,
    /// `OPTION=X`: the goal that at least the share X of the rows that belong to OPTION end up with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recall: Option<String>,
    /// Makes a `conflict` of a change that would reopen written cells. Its `reopened` says how many.
    #[serde(default, rename = "keepProof", skip_serializing_if = "std::ops::Not::not")]
    pub keep_proof: bool,
    /// The share of reviewed cells that a second person is asked about. 0 asks about none.
    #[serde(rename = "secondOpinion", skip_serializing_if = "Option::is_none")]
    pub second_opinion: Option<f64>,
}

impl ColumnOptions {
    /// Asks a second person about this share of the reviewed cells.
    pub fn second_opinion(self, share: f64) -> Self {
        Self { second_opinion: Some(share), ..self }
    }

    /// Asks the judge that has this name.
    pub fn judge(self, name: &str) -> Self {
        Self { judge: Some(name.into()), ..self }
    }

    /// Starts from the answers in these fields.
    pub fn predictions(self, fields: &[&str]) -> Self {
        Self { predictions: Some(fields.iter().map(|name| (*name).to_owned()).collect()), ..self }
    }

    /// Takes the confidence of the first of those answers from this field.
    pub fn confidence(self, field: &str) -> Self {
        Self { confidence: Some(field.into()), ..self }
    }

    /// Promises that at least `share` of the finished column is right.
    pub fn accuracy(self, share: f64) -> Self {
        Self { accuracy: Some(share), ..self }
    }

    /// Promises that at least `share` of the rows that belong to `option` end up with it.
    pub fn recall(self, option: &str, share: f64) -> Self {
        Self { recall: Some(format!("{option}={share}")), ..self }
    }

    /// Refuses a change that would reopen written cells.
    pub fn keep_proof(self) -> Self {
        Self { keep_proof: true, ..self }
    }

    /// The goal that is asked for. `has_other` says that the request has a bound or a threshold too.
    pub(crate) fn goal(&self, question: &Question, has_other: bool) -> Result<Option<Goal>> {
        match (self.accuracy, &self.recall, has_other) {
            (None, None, _) => Ok(None),
            (Some(share), None, false) => Goal::accuracy(share).map(Some),
            (None, Some(text), false) => Goal::recall(text, question).map(Some),
            _ => Err(Error::invalid(
                "A column has one goal: accuracy, recall, an error bound or a review threshold. Give only one.",
            )),
        }
    }

    pub(crate) fn prediction_fields(&self) -> impl Iterator<Item = &String> {
        self.predictions.iter().flatten().filter(|name| !name.trim().is_empty())
    }

    pub(crate) fn predictions_in(&self, table: &Table) -> Vec<String> {
        table.rejoined(&self.prediction_fields().cloned().collect::<Vec<_>>())
    }

    /// Checks what is given, and sets it on the column that is to be called `name`.
    pub(super) fn apply(&self, column: &mut AiColumn, name: &str, table: &Table, manifest: &Manifest) -> Result<()> {
        let given = |text: &String| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        if let Some(share) = self.second_opinion {
            if !(0.0..=1.0).contains(&share) {
                return Err(Error::invalid("A share of second opinions is from 0 to 1. Write 10% as 0.1."));
            }
            column.second_opinion = Some(share).filter(|share| *share > 0.0);
        }
        if let Some(judge) = &self.judge {
            column.judge = given(judge);
            if column.judge.is_some() {
                manifest.judge_named(column.judge.as_deref())?;
            }
        }
        if self.predictions.is_some() {
            let fields = self.predictions_in(table).into_iter().map(|field| check_readable(table, name, &field));
            let fields = Vec::from_iter(fields.collect::<Result<indexmap::IndexSet<_>>>()?);
            limits::check_count("fields of predictions", fields.len(), MOST_PREDICTIONS)?;
            if fields.first() != column.predictions.first() {
                column.confidence = None;
            }
            column.predictions = fields;
        }
        if let Some(field) = &self.confidence {
            column.confidence = given(field).map(|field| check_readable(table, name, &field)).transpose()?;
        }
        if column.confidence.is_some() && column.predictions.is_empty() {
            return Err(Error::invalid(
                "A confidence belongs to a model's answers. Name their field with --predictions.",
            ));
        }
        Ok(())
    }
}

/// The field's name as the table has it.
fn check_readable(table: &Table, column: &str, name: &str) -> Result<String> {
    if words::fold(name) == words::fold(column) {
        return Err(Error::invalid(format!(
            "'{name}' cannot hold both a model's answers and the checked ones. Fill a new field, such as '{name}_checked'."
        )));
    }
    let input = table.locate(name)?;
    match input.field.ai.as_ref().map(|other| other.counts) {
        Some(counts) if counts.manual + counts.auto < counts.total() => Err(Error::invalid(format!(
            "'{name}' is an AI column that still has empty cells. Finish it first, or choose another field."
        ))),
        _ => Ok(input.name),
    }
}

/// Says how many rows have no usable prediction or confidence. It refuses a field in which none has one, and a
/// nested name that leads nowhere.
pub(super) fn survey_predictions(db: &Db, loaded: &LoadedColumn) -> Result<Vec<Warning>> {
    let (LoadedColumn { table, field, column, .. }, mut warnings) = (loaded, Vec::new());
    for name in column.inputs().filter(|name| table.rows > 0 && table.find(name).is_none()) {
        if db.short_values(table, name, 1)?.is_empty() {
            let field = &table.locate(name)?.field.name;
            let example = db.short_values(table, field, 1)?.pop().map(|(text, _)| text).unwrap_or_default();
            return Err(Error::invalid(format!(
                "No row has a value at '{name}'. Check its spelling against a value of '{field}': {example}"
            )));
        }
    }
    let answers = column.predictions.iter().map(|name| (name, true));
    for (name, is_answer) in answers.chain(column.confidence.iter().map(|name| (name, false))) {
        let is_usable = |value: &str| {
            if is_answer { label_in(value, field, column).is_some() } else { confidence_in(value).is_some() }
        };
        let values = db.short_values(table, name, table.rows as usize)?;
        let (usable, others): (Vec<_>, Vec<_>) = values.into_iter().partition(|(value, _)| is_usable(value));
        let lacking = table.rows - usable.iter().map(|(_, rows)| rows).sum::<u64>();
        let examples = words::some_of(others.iter().map(|(value, _)| value).filter(|value| !value.trim().is_empty()));
        let (code, what, wanted) = match is_answer {
            true => ("no_answer", "answer", "one of the options"),
            false => ("no_confidence", "confidence", "a number from 0 to 1, or a percentage"),
        };
        if usable.is_empty() && !examples.is_empty() {
            return Err(Error::invalid(format!(
                "No value of '{name}' is {wanted}. It has: {examples}. Check the field's name."
            )));
        }
        if lacking > 0 {
            let why = if examples.is_empty() {
                "it is empty there".into()
            } else {
                format!("it is empty there, or not {wanted} ({examples})")
            };
            let message = format!("'{name}' has no {what} in {}: {why}.", words::count(lacking, "row"));
            warnings.push(Warning::new(code, message, Some(lacking)));
        }
    }
    Ok(warnings)
}

/// The question of a column that starts with no options, but for the values that its field has already.
pub fn open_question(session: &Session, (table, field): (&str, &str), parts: &QuestionParts) -> Result<Question> {
    let values = match session.run(ShowTable { table: table.into() })?.find(field) {
        Some(Field { ai: Some(column), .. }) => return parts.build(field, Some(&column.question)),
        Some(_) => session.run(ListValues::new(table, field))?.items,
        None => Vec::new(),
    };
    let options = options_among(values.iter().map(|it| it.value.as_str())).into_iter().map(|name| (name, None));
    let open = Question::open(&Question::default_instructions(QuestionType::Choice, field))?;
    let open = open.reworded(open.text(), options.collect());
    parts.build(field, Some(&open.map_err(|error| error.at(format_args!("The values of {field}")))?))
}

/// The question of a new column. If the parts name no options, those are the different values of its predictions, and
/// of the field itself if that exists.
pub fn question_for(
    session: &Session,
    (table, field): (&str, &str),
    parts: &QuestionParts,
    options: &ColumnOptions,
) -> Result<Question> {
    if parts.names_options() || options.prediction_fields().next().is_none() {
        return parts.build(field, None);
    }
    let shown = session.run(ShowTable { table: table.into() })?;
    let own = shown.find(field).map(|own| own.name.clone());
    let mut values = Vec::new();
    for name in own.iter().chain(&options.predictions_in(&shown)) {
        values.extend(session.run(ListValues::new(table, name))?.items);
    }
    let names = options_among(values.iter().map(|it| it.value.as_str()));
    let fields = words::some_of(options.prediction_fields());
    if !(2..=MOST_OPTIONS).contains(&names.len()) {
        let count = if names.len() > MOST_OPTIONS { format!("over {MOST_OPTIONS}") } else { names.len().to_string() };
        return Err(Error::invalid(format!(
            "A choice takes 2 to {MOST_OPTIONS} options, and the different values of {fields} are {count}. Name the \
             options with --choices."
        )));
    }
    let choices = Some(names.into_iter().map(|name| (name, None)).collect());
    QuestionParts { choices, ..parts.clone() }.build(field, None).map_err(|error| {
        Error::new(
            error.code,
            format!("The values of {fields} cannot be the options. {} Name them with --choices.", error.cause()),
        )
    })
}
