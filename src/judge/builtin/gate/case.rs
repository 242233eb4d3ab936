//! What the gate keeps of a proposal, and which of its fields it treats as choices or numbers.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::shape::Shape;
use crate::domain::json::Json;
use crate::domain::queue::proposal::{Proposal, Verdict};

/// The gate reads this many values, and this many characters, of an input and of a context.
const VALUES: usize = 40;
const CHARS: usize = 1_500;
/// A choice has at most this many values, each at most this long.
pub(super) const OPTIONS: (usize, usize) = (250, 60);
const CHOICES: usize = 3;
const NUMBERS: usize = 6;
const ABSENT: &str = "(none)";

/// Values by their paths.
#[derive(Clone, Default)]
pub(super) struct Values {
    pub texts: IndexMap<String, String>,
    pub numbers: IndexMap<String, f64>,
}

impl Values {
    /// Ids are left out, since no two proposals share one.
    fn of(json: &Json, subject: Option<&Json>) -> Self {
        let (mut values, mut room) = (Self::default(), CHARS);
        for (path, value) in json.leaves().into_iter().take(VALUES) {
            let is_subject = !path.0.is_empty() && subject.is_some_and(|subject| subject.at(&path.0).is_some());
            match value {
                Json::String(text) if !is_subject || text.contains(char::is_whitespace) => {
                    let start: String = text.chars().take(room.max(OPTIONS.1 + 1)).collect();
                    room = room.saturating_sub(start.chars().count());
                    values.texts.insert(path.to_string(), start);
                }
                Json::Bool(flag) if !is_subject => drop(values.texts.insert(path.to_string(), flag.to_string())),
                Json::Number(number) if !is_subject => drop(values.numbers.insert(path.to_string(), number.as_f64())),
                _ => {}
            }
        }
        values
    }

    fn option(&self, path: &str) -> String {
        let text = self.texts.get(path).filter(|text| !text.trim().is_empty()).cloned();
        text.or_else(|| self.numbers.get(path).map(f64::to_string)).unwrap_or(ABSENT.into())
    }
}

#[derive(Clone)]
pub struct Case {
    pub proposer: String,
    pub(super) confidence: Option<f64>,
    input: Values,
    context: Values,
    reasoning: String,
}

impl Case {
    pub fn of(proposal: &Proposal) -> Self {
        let subject = proposal.subject.as_ref();
        Self {
            proposer: proposal.proposed_by.clone(),
            confidence: proposal.confidence,
            input: Values::of(&proposal.proposed, subject),
            context: proposal.context.as_ref().map(|context| Values::of(context, subject)).unwrap_or_default(),
            reasoning: proposal.reasoning.iter().flat_map(|text| text.chars()).take(CHARS / 3).collect(),
        }
    }

    pub(super) fn option(&self, path: &str) -> String {
        self.input.option(path)
    }

    /// On a scale of orders of magnitude.
    pub(super) fn number(&self, field: &NumberField) -> Option<f64> {
        let values = if field.is_of_context { &self.context } else { &self.input };
        values.numbers.get(&field.path).map(|number| number.asinh())
    }
}

/// A case that a person has decided.
#[derive(Clone)]
pub struct Example {
    pub case: Case,
    pub is_changed: bool,
    /// What the person ran instead, if they changed it and did not just dismiss it.
    corrected: Option<Values>,
}

impl Example {
    pub fn of(proposal: &Proposal) -> Self {
        let state = &proposal.state;
        let is_changed = state.verdict != Some(Verdict::Agree);
        let corrected = state.actual.as_ref().or(state.marked_wrong.as_ref().and_then(|mark| mark.input.as_ref()));
        let corrected = corrected.filter(|_| is_changed).map(|input| Values::of(input, proposal.subject.as_ref()));
        Self { case: Case::of(proposal), is_changed, corrected }
    }

    pub(super) fn right_option(&self, path: &str) -> Option<String> {
        if self.is_changed { self.corrected.as_ref() } else { Some(&self.case.input) }.map(|input| input.option(path))
    }
}

/// A field of the input that has few values, and that people correct.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ChoiceField {
    pub path: String,
    pub options: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct NumberField {
    path: String,
    is_of_context: bool,
    /// The lowest and the highest that the examples have.
    pub range: (f64, f64),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Layout {
    pub(super) choices: Vec<ChoiceField>,
    pub(super) numbers: Vec<NumberField>,
    shape: Shape,
}

impl Layout {
    pub fn of(examples: &[Example]) -> Self {
        let mut corrections = IndexMap::<&str, usize>::new();
        for Example { case, corrected, .. } in examples {
            let Some(corrected) = corrected else { continue };
            let paths = case.input.texts.keys().chain(case.input.numbers.keys());
            for path in paths.filter(|path| corrected.option(path) != case.option(path)) {
                *corrections.entry(path).or_default() += 1;
            }
        }
        corrections.sort_by(|_, a, _, b| b.cmp(a));
        let choices = corrections.keys().filter_map(|path| choice(examples, path)).take(CHOICES).collect();
        Self { choices, numbers: numbers(examples), shape: Shape::of(examples.iter().map(|it| &it.case.input)) }
    }

    pub(super) fn is_familiar(&self, case: &Case) -> bool {
        self.shape.fits(&case.input)
    }

    /// All that the case says, but for the choices that are to be predicted from it.
    pub fn text(&self, case: &Case) -> String {
        let is_free = |path: &String| self.choices.iter().all(|choice| choice.path != *path);
        let input = case.input.texts.iter().filter(|(path, _)| is_free(path)).map(|(_, text)| text);
        let parts: Vec<&str> =
            case.context.texts.values().chain(input).chain([&case.reasoning]).map(|it| &**it).collect();
        parts.join("\n").trim().to_owned()
    }
}

fn choice(examples: &[Example], path: &str) -> Option<ChoiceField> {
    let mut options = IndexSet::new();
    for example in examples {
        options.extend([example.case.option(path)].into_iter().chain(example.right_option(path)));
    }
    let is_choice = options.len() <= OPTIONS.0.min(examples.len()) && options.iter().all(|it| it.len() <= OPTIONS.1);
    is_choice.then(|| ChoiceField { path: path.to_owned(), options: options.into_iter().collect() })
}

fn numbers(examples: &[Example]) -> Vec<NumberField> {
    let mut ranges = IndexMap::<(bool, &String), (f64, f64)>::new();
    for case in examples.iter().map(|example| &example.case) {
        for (is_of_context, values) in [(false, &case.input), (true, &case.context)] {
            for (path, number) in &values.numbers {
                let (low, high) = ranges.entry((is_of_context, path)).or_insert((f64::MAX, f64::MIN));
                (*low, *high) = (low.min(number.asinh()), high.max(number.asinh()));
            }
        }
    }
    let varied = ranges.into_iter().filter(|(_, (low, high))| low < high).take(NUMBERS);
    varied.map(|((is_of_context, path), range)| NumberField { path: path.clone(), is_of_context, range }).collect()
}
