//! What stopping now would leave wrong, which options are at risk, and what other goals would cost.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::attempts::{Planner, whole_set_calibration};
use crate::domain::actor::Need;
use crate::domain::assurance::{DEFAULT_MAX_ERROR, Goal, Plan};
use crate::domain::columns::acceptance::TagChanges;
use crate::domain::columns::cell::Cell;
use crate::domain::columns::outlook::{GoalCost, Outlook, ReviewRange};
use crate::domain::columns::provenance::How;
use crate::domain::columns::rare::{self, OptionTally};
use crate::domain::columns::warning::Warning;
use crate::domain::error::Result;
use crate::domain::page::Page;
use crate::domain::text::words;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::{About, Context, Operation};
use crate::store::Db;

/// Before this many reviews, nothing tells what the judge's confidence is worth.
const FIRST_ESTIMATE: usize = 5;
/// A goal is out of reach if it would take this share of the waiting cells.
const OUT_OF_REACH: f64 = 0.75;
/// Recall is offered for this many of the rarest options.
const RECALL_OFFERS: usize = 3;

pub fn outlook(db: &Db, loaded: &LoadedColumn, plan: Plan) -> Result<Outlook> {
    let (counts, goal, tallies) = (loaded.column.counts, loaded.gate.goal(), tallies(db, loaded)?);
    let mut warnings = if loaded.column.advisory {
        Vec::new()
    } else {
        rare::warnings(goal, &tallies, counts.total(), loaded.question().is_tags())
    };
    let share = (plan.reviews + plan.checks) as f64 / counts.review.max(1) as f64;
    if let Some(option) = goal.and_then(Goal::sought).filter(|_| plan.is_too_costly || share > 0.5) {
        let name = words::excerpt(option);
        let message =
            format!("With few rows of '{name}', a proof of recall needs most of the table. The likeliest come first.");
        warnings.insert(0, Warning::new("few_sought", message, None).about(option));
    }
    let expected_errors = expected_errors(db, loaded)?;
    let mut alternatives = Vec::new();
    let is_proven = !db.standing_proofs(loaded.field.id)?.is_empty();
    if expected_errors.is_some() && counts.pending == 0 && !is_proven && (plan.is_too_costly || share > OUT_OF_REACH) {
        let at_risk = warnings.iter().filter(|it| it.code == "rare_option").filter_map(|it| it.option.clone());
        alternatives = costs(db, loaded, at_risk.take(1))?;
        alternatives.retain(|cost| !cost.is_current);
    }
    Ok(Outlook { expected_errors, warnings, alternatives })
}

fn tallies(db: &Db, loaded: &LoadedColumn) -> Result<Vec<OptionTally>> {
    let (question, field) = (loaded.question(), loaded.field.id);
    let blank = |option: &String| (option.clone(), OptionTally { option: option.clone(), ..OptionTally::default() });
    let mut tallies: IndexMap<String, OptionTally> = question.options().keys().map(blank).collect();
    let options_in = |value: &Option<String>| value.iter().flat_map(|it| question.options_in(it)).collect::<Vec<_>>();
    for (value, rows) in db.option_counts(loaded.ids())? {
        for option in options_in(&value) {
            tallies.entry(option).and_modify(|tally| tally.rows += rows);
        }
    }
    for (value, reviewed, missed) in db.misses_by_value(field)? {
        for option in options_in(&value) {
            let missed = if question.is_tags() { 0 } else { missed };
            tallies
                .entry(option)
                .and_modify(|it| (it.reviewed, it.missed) = (it.reviewed + reviewed, it.missed + missed));
        }
    }
    // A row that was changed may have had most of its tags right.
    if question.is_tags() {
        for changes in TagChanges::of(&db.confusions(field, &(0..i64::MAX), u32::MAX as usize)?) {
            tallies.entry(changes.tag).and_modify(|tally| tally.missed = changes.added.min(tally.reviewed));
        }
    }
    Ok(tallies.into_values().collect())
}

fn expected_errors(db: &Db, loaded: &LoadedColumn) -> Result<Option<f64>> {
    let field = loaded.field.id;
    if loaded.column.counts.review == 0 || db.judged_confidences(field, FIRST_ESTIMATE)?.len() < FIRST_ESTIMATE {
        return Ok(None);
    }
    let calibration = whole_set_calibration(db, loaded)?;
    let is_unsure = |cell: &Cell| cell.suggestion.as_deref().is_some_and(|label| loaded.question().is_unsure(label));
    let sureness = |cell: &Cell| if is_unsure(cell) { 0.0 } else { cell.confidence.unwrap_or(0.5) };
    let ways = [How::Bulk, How::ProvenBulk, How::Proven, How::Threshold, How::Unproven, How::Finished];
    let cells = db.candidates(field, (true, &ways), [None; 2], sureness)?;
    Ok(Some(cells.iter().map(|cell| calibration.error_at(cell.sureness)).sum()))
}

/// The column's goal, the usual ones, and recall of each of the `sought` options.
fn costs(db: &Db, loaded: &LoadedColumn, sought: impl Iterator<Item = String>) -> Result<Vec<GoalCost>> {
    let usual = [
        Goal::Accuracy { share: 0.95 },
        Goal::Accuracy { share: 0.9 },
        Goal::MaxError { share: DEFAULT_MAX_ERROR },
        Goal::MaxError { share: 0.1 },
    ];
    let recalls = sought.filter(|_| !loaded.question().is_tags()).map(|option| Goal::Recall { option, share: 0.95 });
    let (current, waiting) = (loaded.gate.goal(), loaded.column.counts.review);
    let others = usual.into_iter().chain(recalls).filter(|goal| Some(goal) != current);
    let reviewed = db.provenance(loaded.field.id)?.one_by_one();
    let cost = |goal: Goal| {
        let (plan, _) = Planner::new(db, loaded, &goal)?.plan()?;
        let estimate = if plan.is_too_costly || plan == Plan::default() { waiting } else { plan.reviews + plan.checks };
        let reviews_range = ReviewRange::around(estimate.min(waiting), reviewed, waiting);
        Ok(GoalCost { promise: goal.sentence(), reviews_range, is_current: Some(&goal) == current, goal })
    };
    current.cloned().into_iter().chain(others).map(cost).collect()
}

/// Lists the goals that a column could have, each with the reviews that it would take for the cells that wait.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListGoals {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
}

impl Operation for ListGoals {
    type Reply = Page<GoalCost>;
    const ABOUT: About = About::new("columns.goals", Need::READ, "read a table");

    fn run(self, cx: &Context) -> Result<Page<GoalCost>> {
        cx.read(|db| {
            let loaded = LoadedColumn::named(cx.core, db, &self.table, &self.field)?;
            let mut tallies = tallies(db, &loaded)?;
            tallies.sort_by_key(|tally| tally.rows);
            let rarest = tallies.into_iter().take(RECALL_OFFERS).map(|tally| tally.option);
            let mut costs = costs(db, &loaded, rarest)?;
            if let Some(current) = costs.iter_mut().find(|cost| cost.is_current) {
                current.reviews_range = super::standing(db, loaded.ids(), &loaded.column, &cx.manifest)?.reviews_range;
            }
            Ok(Page::whole(costs))
        })
    }
}
