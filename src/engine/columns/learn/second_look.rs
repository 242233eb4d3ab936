use serde::{Deserialize, Serialize};

use super::learner::{ColumnLearner, Example};
use crate::domain::actor::Need;
use crate::domain::answer::Prediction;
use crate::domain::columns::acceptance::ReviewKind;
use crate::domain::columns::cell::Cell;
use crate::domain::error::Result;
use crate::domain::page::Page;
use crate::domain::tables::tags;
use crate::domain::time::Timestamp;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::columns::{Decided, Waiting};
use crate::engine::{About, Context, Operation};
use crate::store::Db;

const FOLDS: usize = 5;
/// A value is suspect if the judge, taught without it, is this sure of another and gives it this little.
const SUSPECT: (f64, f64) = (0.8, 0.05);
/// With fewer examples of its own, a value is unlikely to the judge just because it is rare.
const FEW: usize = 3;
/// How many rows are offered for each added option, and in all.
const NEAREST: usize = 10;
const MOST: usize = 200;

/// Cells that people have set and might set otherwise now: the nearest to an option that was added since, then
/// those that the judge believes are wrong. Deciding one again, either way, takes it off the list.
///
/// It retrains five times, so it takes a few seconds on thousands of examples.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SecondLook {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
}

impl Operation for SecondLook {
    type Reply = Page<Waiting>;
    const ABOUT: About = About::new("review.second_look", Need::READ, "read the review list").is_read(false);

    fn run(self, cx: &Context) -> Result<Page<Waiting>> {
        let loaded = cx.read(|db| LoadedColumn::named(cx.core, db, &self.table, &self.field))?;
        let learner = ColumnLearner::for_comparing(cx.core, &loaded);
        let examples = learner.examples()?;
        let predictions = if examples.is_empty() { Vec::new() } else { learner.held_out(&examples, FOLDS)? };
        cx.read(|db| {
            let mut cases = Vec::new();
            for (example, prediction) in examples.iter().zip(&predictions) {
                cases.extend(db.cell(loaded.field.id, example.row)?.map(|cell| Case { example, prediction, cell }));
            }
            let (mut offered, mut seen) = (Vec::new(), std::collections::HashSet::new());
            for (option, at) in db.added_options(loaded.field.id)? {
                for case in near_option(&loaded, &cases, &option, at).filter(|case| seen.insert(case.cell.row_id)) {
                    let with_tag = || tags::label(tags::of(&case.example.label).iter().chain([&option]));
                    let label = if loaded.question().is_tags() { with_tag() } else { option.clone() };
                    offered.push(case.offer(db, &loaded, (&label, case.share(&option)), true)?);
                }
            }
            for case in suspects(&loaded, &cases).filter(|case| seen.insert(case.cell.row_id)).take(MOST) {
                let last =
                    db.last_review(loaded.field.id, case.cell.row_id)?.map(|id| db.review(id)).transpose()?.flatten();
                if last.is_none_or(|review| review.kind != ReviewKind::SecondLook) {
                    offered.push(case.offer(
                        db,
                        &loaded,
                        (&case.prediction.label, case.prediction.confidence),
                        false,
                    )?);
                }
            }
            Ok(Page::whole(offered))
        })
    }
}

struct Case<'a> {
    example: &'a Example,
    prediction: &'a Prediction,
    cell: Cell,
}

fn near_option<'a>(
    loaded: &LoadedColumn,
    cases: &'a [Case],
    option: &str,
    added_at: Timestamp,
) -> impl Iterator<Item = &'a Case<'a>> + use<'a> {
    let rank = |case: &Case| case.prediction.probabilities.get_index_of(option);
    let mut near: Vec<&Case> = cases
        .iter()
        .filter(|case| !loaded.question().gives(&case.example.label, option) && rank(case).is_some())
        .collect();
    near.sort_by(|a, b| b.share(option).total_cmp(&a.share(option)).then(rank(a).cmp(&rank(b))));
    near.into_iter().take(NEAREST).filter(move |case| case.cell.updated_at <= added_at)
}

fn suspects<'a>(loaded: &LoadedColumn, cases: &'a [Case]) -> impl Iterator<Item = &'a Case<'a>> {
    let is_suspect = |case: &&Case| {
        let (label, prediction) = (&case.example.label, case.prediction);
        if loaded.question().is_tags() {
            return prediction.confidence >= 1.0 - SUSPECT.1 && prediction.label != *label && cases.len() > 10 * FEW;
        }
        let is_opposed = prediction.confidence >= SUSPECT.0 && case.share(label) <= SUSPECT.1;
        let is_known = || cases.iter().filter(|other| other.example.label == *label).nth(FEW).is_some();
        is_opposed && !loaded.question().is_unsure(&prediction.label) && is_known()
    };
    let mut suspects: Vec<&Case> = cases.iter().filter(is_suspect).collect();
    suspects.sort_by(|a, b| b.prediction.confidence.total_cmp(&a.prediction.confidence));
    suspects.into_iter()
}

impl Case<'_> {
    fn share(&self, label: &str) -> f64 {
        self.prediction.probabilities.get(label).copied().unwrap_or(0.0)
    }

    fn offer(
        &self,
        db: &Db,
        loaded: &LoadedColumn,
        (label, confidence): (&str, f64),
        predates_suggestion: bool,
    ) -> Result<Waiting> {
        let (suggestion, confidence) = (Some(label.to_owned()), Some(confidence));
        let cell = Cell { suggestion, confidence, runners_up: Vec::new(), set_by: None, ..self.cell.clone() };
        let decided =
            Decided { value: loaded.value_of(&self.example.label), by: self.cell.set_by.clone(), predates_suggestion };
        Ok(Waiting { decided: Some(decided), ..Waiting::of(db, loaded, cell)? })
    }
}
