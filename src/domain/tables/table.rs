//! Tables, their fields and their rows.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::answer::question::{Question, QuestionType};
use crate::domain::answer::usage::Usage;
use crate::domain::assurance::Goal;
use crate::domain::columns::cell::{Cell, Counts};
use crate::domain::error::{Error, Result};
use crate::domain::ids::{FieldId, RowId, TableId};
use crate::domain::json::{Json, Object, Step};
use crate::domain::text::words;
use crate::domain::time::Timestamp;

pub const ID: &str = "_id";
pub const CREATED_AT: &str = "_createdAt";
pub const UPDATED_AT: &str = "_updatedAt";

names! {
    /// The type of a field's values.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Kind {
        #[default]
        Text = "text",
        Number = "number",
        Boolean = "boolean",
        Date = "date",
        Select = "select",
        Json = "json",
        /// The `_id` of a row in another table.
        Relation = "relation",
        Tags = "tags",
    }
}

/// A table, with its fields and the number of its rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Table {
    /// Its id.
    pub id: TableId,
    /// Its name.
    pub name: String,
    /// How many rows it has.
    pub rows: u64,
    /// Its fields, in order.
    pub fields: Vec<Field>,
    /// When it was made.
    pub created_at: Timestamp,
}

/// One field of a table. It is an AI column if it has `ai`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Field {
    /// Its id.
    pub id: FieldId,
    /// Its name.
    pub name: String,
    /// The type of its values.
    pub kind: Kind,
    /// Every row has to have a value.
    pub required: bool,
    /// A select's options.
    pub options: Vec<String>,
    /// The table that a relation points into.
    pub target: Option<TableId>,
    /// Its definition as an AI column, if it is one.
    pub ai: Option<AiColumn>,
}

/// What makes a field an AI column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AiColumn {
    /// What is asked about each row.
    pub question: Question,
    /// The fields that the judge reads.
    pub source_fields: Vec<String>,
    /// No answer is written without a person.
    pub advisory: bool,
    /// The error bound that the column sets itself, in place of a threshold or of its judge's default.
    pub max_error: Option<f64>,
    /// Or its goal of accuracy or recall, in place of all those.
    #[serde(default)]
    pub goal: Option<Goal>,
    /// The judge that it names. Otherwise it has `[judge]`, or none if it has `predictions`.
    #[serde(default)]
    pub judge: Option<String>,
    /// The fields that hold models' answers already.
    #[serde(default)]
    pub predictions: Vec<String>,
    /// The field that holds the confidence of the first of those.
    #[serde(default)]
    pub confidence: Option<String>,
    /// The share of reviewed cells that a second person is asked about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub second_opinion: Option<f64>,
    /// Options that have been renamed since, old to new, for reading those fields.
    #[serde(skip)]
    pub(crate) renamed: IndexMap<String, String>,
    /// Version 0.1.0 made it, and so stored none of its judge's answers for a learner to build on.
    #[serde(skip)]
    pub(crate) predates_learning: bool,
    /// What its outside judges have cost so far.
    #[serde(default)]
    pub usage: Usage,
    /// How many cells have each status.
    pub counts: Counts,
    /// Why filling has stopped for now.
    pub problem: Option<Error>,
}

impl AiColumn {
    /// On the default judge, with its default threshold or bound.
    pub(crate) fn new(question: Question, source_fields: Vec<String>) -> Self {
        let (advisory, max_error, judge, predictions, confidence, renamed, usage, counts, problem) = Default::default();
        let predates_learning = false;
        Self {
            question,
            source_fields,
            advisory,
            max_error,
            goal: None,
            second_opinion: None,
            judge,
            predictions,
            confidence,
            renamed,
            predates_learning,
            usage,
            counts,
            problem,
        }
    }

    /// Every field that its answers depend on.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = &String> {
        self.source_fields.iter().chain(&self.predictions).chain(&self.confidence)
    }

    /// Whether it asks a judge at all. One that checks existing answers does so only if it names one.
    pub(crate) fn has_judge(&self) -> bool {
        self.judge.is_some() || self.predictions.is_empty()
    }

    /// Whether an answer to one is an answer to the other.
    pub(crate) fn asks_the_same(&self, other: &Self) -> bool {
        self.question.asks_the_same(&other.question)
            && self.source_fields == other.source_fields
            && self.inputs().eq(other.inputs())
            && self.judge == other.judge
    }
}

/// A field to add.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewField {
    /// Its name.
    pub name: String,
    /// The type of its values.
    #[serde(default)]
    pub kind: Kind,
    /// Every row has to have a value.
    #[serde(default)]
    pub required: bool,
    /// A select's options.
    #[serde(default)]
    pub options: Vec<String>,
    /// The name of the table that a relation points into.
    pub target: Option<String>,
}

impl NewField {
    /// With no `kind`, options make it a select, and a target a relation.
    pub(crate) fn implied(
        name: String,
        kind: Option<Kind>,
        required: bool,
        options: Vec<String>,
        target: Option<String>,
    ) -> Self {
        let implied = (!options.is_empty()).then_some(Kind::Select).or(target.as_ref().map(|_| Kind::Relation));
        let options = options.iter().map(|option| option.trim().to_owned()).collect();
        Self { name, kind: kind.or(implied).unwrap_or_default(), required, options, target }
    }
}

impl Table {
    /// The field with exactly this name, or else one whose name differs only in case or outer spaces.
    pub fn find(&self, name: &str) -> Option<&Field> {
        let exact = self.fields.iter().find(|field| field.name == name);
        exact.or_else(|| {
            let name = words::fold(name);
            self.fields.iter().find(|field| words::fold(&field.name) == name)
        })
    }

    /// As [`find`](Self::find), with an error that names the table's fields.
    pub fn field(&self, name: &str) -> Result<&Field> {
        self.find(name).ok_or_else(|| {
            let names = || self.fields.iter().map(|field| field.name.as_str());
            let (nearest, all) = (words::nearest(name, names()), words::some_of(names()));
            Error::not_found(format!("{} has no field '{}'.{nearest} It has: {all}.", self.name, words::excerpt(name)))
        })
    }

    /// The fields that are AI columns, each with its definition.
    pub fn ai_columns(&self) -> impl Iterator<Item = (&Field, &AiColumn)> {
        self.fields.iter().filter_map(|field| Some((field, field.ai.as_ref()?)))
    }

    pub(crate) fn column(&self, name: &str) -> Result<(&Field, &AiColumn)> {
        let field = self.field(name)?;
        let plain = || Error::invalid(format!("'{name}' is not an AI column. Make it one with `loupe columns add`."));
        Ok((field, field.ai.as_ref().ok_or_else(plain)?))
    }

    /// The field that `name` means, and the way to a value inside it, as in `data.text` or `messages[0].content`.
    pub(crate) fn locate(&self, name: &str) -> Result<Located<'_>> {
        let nested = || {
            name.rmatch_indices(['.', '[']).find_map(|(at, _)| {
                let field = self.find(&name[..at]).filter(|field| matches!(field.kind, Kind::Json | Kind::Text))?;
                let parts = name[at..].trim_end().split(['.', '[']).skip(1);
                let index = |part: &str| part.strip_suffix(']')?.parse().ok().map(Step::Index);
                let path = parts.map(|part| index(part).unwrap_or_else(|| Step::Key(part.into()))).collect();
                Some(Located { name: format!("{}{}", field.name, name[at..].trim_end()), field, path })
            })
        };
        match self.field(name) {
            Ok(field) => Ok(Located { name: field.name.clone(), field, path: Vec::new() }),
            Err(missing) => nested().ok_or(missing),
        }
    }

    /// Puts together the names that were split at a comma of their own.
    pub(crate) fn rejoined(&self, mut parts: &[String]) -> Vec<String> {
        let mut names = Vec::new();
        while !parts.is_empty() {
            let length = (2..=parts.len()).rev().find(|n| self.find(&parts[..*n].join(",")).is_some()).unwrap_or(1);
            names.push(parts[..length].join(","));
            parts = &parts[length..];
        }
        names
    }

    /// An AI column that reads `field`, if any does.
    pub(crate) fn reader_of(&self, field: &Field) -> Option<&Field> {
        let is_field = |name: &String| self.locate(name).is_ok_and(|input| input.field.id == field.id);
        self.ai_columns().find(|(_, column)| column.inputs().any(is_field)).map(|(reader, _)| reader)
    }

    /// Checks the fields that the AI column `column` is to read, and returns their names as the table has them.
    pub(crate) fn check_sources(&self, column: &str, names: &[String]) -> Result<Vec<String>> {
        let mut sources = indexmap::IndexSet::new();
        for name in &self.rejoined(names) {
            let refuse =
                |why: &str| Err(Error::invalid(format!("'{name}' cannot be a source: {why}. Choose another.")));
            let is_itself = |name: &str| words::fold(name) == words::fold(column);
            if is_itself(name) || self.locate(name).is_ok_and(|source| is_itself(&source.field.name)) {
                return refuse("a column cannot read itself");
            }
            match self.locate(name)? {
                source if source.field.ai.is_some() => return refuse("it is an AI column"),
                source if source.field.kind == Kind::Relation => return refuse("it is a relation"),
                source => sources.insert(source.name),
            };
        }
        match sources.len() {
            1..=20 => Ok(sources.into_iter().collect()),
            count => Err(Error::invalid(format!("An AI column reads 1 to 20 source fields, and this has {count}."))),
        }
    }
}

/// A field, or a value inside one.
pub(crate) struct Located<'a> {
    /// With the field's name as the table has it.
    pub name: String,
    pub field: &'a Field,
    pub path: Vec<Step>,
}

impl Located<'_> {
    /// From the value of the field, which may be a text that holds JSON.
    pub fn pick(&self, whole: Json) -> Json {
        let whole = match whole {
            _ if self.path.is_empty() => return whole,
            Json::String(text) => text.parse().unwrap_or_default(),
            whole => whole,
        };
        whole.at(&self.path).cloned().unwrap_or_default()
    }
}

impl Field {
    /// Gives the field the kind and options that answers to `question` need.
    pub(crate) fn shape_for(&mut self, question: &Question) {
        (self.kind, self.options) = match question.kind() {
            QuestionType::Check => (Kind::Boolean, Vec::new()),
            QuestionType::Tags => (Kind::Tags, question.options().keys().cloned().collect()),
            _ => (Kind::Select, question.options().keys().cloned().collect()),
        };
    }
}

/// The most characters in the name of a table or a field.
pub const NAME_LENGTH: usize = 500;

pub fn is_system_field(name: &str) -> bool {
    [ID, CREATED_AT, UPDATED_AT].iter().any(|system| system.eq_ignore_ascii_case(name.trim()))
}

/// Checks the name of a table or a field, and returns it without outer spaces.
pub fn check_name(what: &str, name: &str) -> Result<String> {
    let name = name.trim();
    let problem = match name {
        "" => "it is empty",
        _ if name.chars().count() > NAME_LENGTH => "it is longer than 500 characters",
        _ if name.contains(char::is_control) => "it has a control character",
        _ if is_system_field(name) => "loupe keeps that one itself",
        _ => return Ok(name.to_owned()),
    };
    Err(Error::invalid(format!("'{}' cannot name a {what}: {problem}. Choose another name.", words::excerpt(name))))
}

/// A row's values, with its revision and the state of its AI cells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Row {
    /// Its `_id`.
    pub id: RowId,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it last changed.
    pub updated_at: Timestamp,
    /// It goes up with each change.
    pub revision: i64,
    /// The name of the actor who changed it last.
    pub updated_by: String,
    /// Each field's value, by name.
    pub values: Object,
    /// The state of each AI cell, by field name.
    pub cells: IndexMap<String, Cell>,
}

impl Row {
    /// One object with `_id`, the values and the two times.
    pub(crate) fn flat(self) -> Json {
        let times = [(CREATED_AT, self.created_at), (UPDATED_AT, self.updated_at)];
        let times = times.map(|(name, time)| (name.to_owned(), time.to_string().into()));
        Json::Object([(ID.to_owned(), self.id.into())].into_iter().chain(self.values).chain(times).collect())
    }
}
