//! The report on an AI column: what was asked, what was checked, and what can be said of each option.

mod markdown;
mod methods;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cell::Counts;
use super::standing::Standing;
use super::warning::Warning;
use crate::domain::answer::question::Question;
use crate::domain::assurance::Proof;

/// All that is known of how right an AI column is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Report {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
    /// What was asked about each row.
    pub question: Question,
    /// The fields that the judge read.
    pub source_fields: Vec<String>,
    /// The models that answered, in words.
    pub judges: Vec<String>,
    /// How many cells have each status.
    pub counts: Counts,
    /// The goal, where its proof stands, and how the cells came by their values.
    pub standing: Standing,
    /// Every attempt at a proof with its spot checks, the first one first.
    pub checks: Vec<Proof>,
    /// Each option's share of the table.
    pub shares: Vec<OptionShare>,
    /// How right the suggestions were: loupe's first, and then each outside model's.
    pub models: Vec<ModelFigures>,
    /// The cells that people decided, from which `models` is estimated.
    pub sample: u64,
    /// Why that sample does not stand for the table, if it does not.
    pub bias: Option<String>,
    /// What the column's owner should know.
    pub warnings: Vec<Warning>,
    /// A paragraph for a paper's methods section.
    pub methods: String,
}

/// How much of the table belongs to an option.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct OptionShare {
    /// The option.
    pub option: String,
    /// The rows that have it as their value.
    pub rows: u64,
    /// Their share of all rows.
    pub share: f64,
    /// A 95% interval for the share that truly belongs to it. It holds wherever the checks stopped.
    pub interval: [f64; 2],
}

/// How one model's answers compare with people's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ModelFigures {
    /// `loupe` for the column's own suggestions, or an outside model's name.
    pub model: String,
    /// The share of its answers that were right.
    pub accuracy: Option<f64>,
    /// The same for each option.
    pub options: Vec<OptionFigures>,
}

/// How one model did on one option. A figure is missing if no decided cell bears on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct OptionFigures {
    /// The option.
    pub option: String,
    /// The share of the rows that it gave this option that belong to it.
    pub precision: Option<f64>,
    /// The share of the rows that belong to this option that it gave it.
    pub recall: Option<f64>,
    /// The decided cells that belong to the option.
    pub sample: u64,
}

/// A cell that a person decided, with what each model had said, and the number of rows that it stands for.
pub struct Sampled {
    pub value: Option<String>,
    pub answers: Vec<Option<String>>,
    pub multiplicity: f64,
}

impl ModelFigures {
    /// For the model whose answers are at `position` in each cell of the sample.
    pub(crate) fn of(model: String, position: usize, question: &Question, sample: &[Sampled]) -> Self {
        let answer = |cell: &'_ Sampled| cell.answers.get(position).cloned().flatten();
        let share = |is_in: &dyn Fn(&Sampled) -> bool, is_right: &dyn Fn(&Sampled) -> bool| {
            let (mut right, mut all) = (0.0, 0.0);
            for cell in sample.iter().filter(|cell| is_in(cell)) {
                (right, all) = (right + cell.multiplicity * f64::from(is_right(cell)), all + cell.multiplicity);
            }
            (all > 0.0).then(|| right / all)
        };
        let figures = |option: &String| {
            let is_said = |cell: &Sampled| answer(cell).is_some_and(|answer| question.gives(&answer, option));
            let is_so = |cell: &Sampled| cell.value.as_ref().is_some_and(|value| question.gives(value, option));
            OptionFigures {
                option: option.clone(),
                precision: share(&is_said, &is_so),
                recall: share(&is_so, &is_said),
                sample: sample.iter().filter(|cell| is_so(cell)).count() as u64,
            }
        };
        let agrees =
            |cell: &Sampled| answer(cell).is_some_and(|answer| question.agrees(&answer, cell.value.as_deref()));
        Self { model, accuracy: share(&|_| true, &agrees), options: question.options().keys().map(figures).collect() }
    }
}
