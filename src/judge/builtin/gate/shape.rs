//! What the inputs that people have decided were like. The gate knows nothing of any other kind.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::case::{OPTIONS, Values};

/// A number may lie this far past those that were seen, on the scale of `asinh`: a factor of two.
const MARGIN: f64 = 0.7;
/// A field has few values if each comes this many times on average.
const REPEATS: usize = 10;
/// Inputs with more fields than this have no shape to speak of.
const FIELDS: usize = 400;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Field {
    count: usize,
    /// Its texts, if it has few.
    texts: Option<BTreeSet<String>>,
    range: Option<(f64, f64)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Shape {
    inputs: usize,
    /// By path.
    fields: Option<BTreeMap<String, Field>>,
}

impl Shape {
    pub fn of<'a>(inputs: impl ExactSizeIterator<Item = &'a Values>) -> Self {
        let (count, mut fields) = (inputs.len(), BTreeMap::<String, Field>::new());
        let blank = || Field { texts: Some(BTreeSet::new()), ..Field::default() };
        for input in inputs {
            for (path, text) in &input.texts {
                let field = fields.entry(path.clone()).or_insert_with(blank);
                field.count += 1;
                field.texts.take_if(|texts| text.len() > OPTIONS.1 || texts.len() > OPTIONS.0);
                field.texts.as_mut().map(|texts| texts.insert(text.clone()));
            }
            for (path, number) in &input.numbers {
                let (field, number) = (fields.entry(path.clone()).or_insert_with(blank), number.asinh());
                field.count += 1;
                field.range =
                    Some(field.range.map_or((number, number), |(low, high)| (low.min(number), high.max(number))));
            }
        }
        for field in fields.values_mut() {
            field.texts.take_if(|texts| texts.len() * REPEATS > field.count);
        }
        Self { inputs: count, fields: Some(fields).filter(|fields| fields.len() <= FIELDS) }
    }

    /// Not if it has a new field, lacks one that all had, or has a new value or a number far out of range.
    pub fn fits(&self, input: &Values) -> bool {
        let Some(fields) = &self.fields else { return true };
        let has = |path: &String| input.texts.contains_key(path) || input.numbers.contains_key(path);
        let knows_text = |(path, text): (&String, &String)| {
            fields.get(path).is_some_and(|field| field.texts.as_ref().is_none_or(|texts| texts.contains(text)))
        };
        let knows_number = |(path, number): (&String, &f64)| {
            let range = fields.get(path).and_then(|field| field.range);
            range.is_some_and(|(low, high)| (low - MARGIN..=high + MARGIN).contains(&number.asinh()))
        };
        fields.iter().all(|(path, field)| field.count < self.inputs || has(path))
            && input.texts.iter().all(knows_text)
            && input.numbers.iter().all(knows_number)
    }
}
