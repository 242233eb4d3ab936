//! Where an AI column stands on its way to needing no review.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cell::Counts;
use super::outlook::{GoalCost, Outlook, ReviewRange};
use super::provenance::Provenance;
use crate::domain::answer::question::DEFAULT_THRESHOLD;
use crate::domain::assurance::{ADVISED_CHECKS, DEFAULT_MAX_ERROR, Goal, Plan, Proof, ProofKind, ProofState, Spent};
use crate::domain::config::manifest::Manifest;
use crate::domain::tables::table::AiColumn;
use crate::domain::text::words::{self, fine_percent, thousands};

/// A certificate is restated up to this multiple of the errors that the goal allows, and ends beyond it.
const MOST_RESTATED: f64 = 1.2;

names! {
    /// How an AI column treats its answers at present.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Stage {
        /// Every answer waits for a person: the column is advisory, or there is no judge.
        #[default]
        Reviewing = "reviewing",
        /// Answers from a plain confidence on are written.
        Threshold = "threshold",
        /// No set of answers is expected to meet the bound yet.
        Learning = "learning",
        Checking = "checking",
        Certified = "certified",
        /// A proof would take over half of the waiting cells. Accepting them by group is quicker.
        TooCostly = "too_costly",
        /// A person is checking some of the remaining answers at random, before writing them with no proof.
        Finishing = "finishing",
        /// A person has had the remaining answers written with no proof.
        Finished = "finished",
    }
}

/// Where an AI column stands with its proof, and about how many reviews are left.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Standing {
    /// How the column treats its answers at present.
    pub stage: Stage,
    /// The bound in force, if the column writes by proof.
    pub max_error: Option<f64>,
    /// The share of errors in the spot checks of `proof`.
    pub measured_error: Option<f64>,
    /// An estimate, spot checks included.
    pub reviews_needed: u64,
    /// The spot checks among them.
    pub checks_needed: u64,
    /// The attempt under way, or else the certificate, or else the last attempt.
    pub proof: Option<Proof>,
    /// What its failed attempts have used of its chance of a false certificate.
    pub spent: Spent,
    /// The goal in force, if the column writes by proof.
    #[serde(default)]
    pub goal: Option<Goal>,
    /// What that promises, in a sentence.
    #[serde(default)]
    pub promise: Option<String>,
    /// What the proofs show of the rows that are left, if deletions or changes have made that less than the goal.
    #[serde(default)]
    pub restated: Option<Goal>,
    /// A range for `reviewsNeeded`.
    #[serde(default)]
    pub reviews_range: ReviewRange,
    /// An estimate of the share of the column that would be wrong if all waiting suggestions were written now.
    #[serde(default)]
    pub stop_error: Option<f64>,
    /// What other goals would cost, if this one is out of reach.
    #[serde(default)]
    pub alternatives: Vec<GoalCost>,
    /// How the cells came by their values.
    #[serde(default)]
    pub how: Provenance,
}

/// How a column decides what to write with no review.
#[derive(Clone, Debug, PartialEq)]
pub enum Gate {
    Never,
    Threshold(f64),
    Goal(Goal),
}

impl Gate {
    pub fn of(column: &AiColumn, manifest: &Manifest) -> Self {
        let bound = |share: f64| Self::Goal(Goal::MaxError { share });
        let own = column.goal.clone().map(Self::Goal).or(column.max_error.map(bound));
        match (own, column.question.review(), manifest.judge_named(column.judge.as_deref())) {
            _ if column.advisory => Self::Never,
            (Some(own), ..) => own,
            (_, Some(threshold), _) => Self::Threshold(threshold),
            _ if !column.predictions.is_empty() => bound(DEFAULT_MAX_ERROR),
            (.., Ok(judge)) if judge.speaks_systemone() => Self::Threshold(DEFAULT_THRESHOLD),
            (.., Ok(_)) => bound(DEFAULT_MAX_ERROR),
            (.., Err(_)) => Self::Never,
        }
    }

    pub fn threshold(&self) -> Option<f64> {
        if let Self::Threshold(threshold) = self { Some(*threshold) } else { None }
    }

    pub fn goal(&self) -> Option<&Goal> {
        if let Self::Goal(goal) = self { Some(goal) } else { None }
    }

    pub fn max_error(&self) -> Option<f64> {
        self.goal()?.max_error()
    }
}

/// Whether what the proofs show is too far short of the goal for the column to be called certified.
pub fn falls_short(shown: &Goal, goal: &Goal) -> bool {
    shown.tolerance() > goal.tolerance() * MOST_RESTATED
}

/// What a column's standing is made from.
pub struct Facts {
    pub gate: Gate,
    pub counts: Counts,
    pub how: Provenance,
    pub plan: Plan,
    pub outlook: Outlook,
    pub proof: Option<Proof>,
    /// The waiting cells that are outside the attempt under way.
    pub unfrozen: u64,
    /// What the proofs show of the cells as they are now.
    pub shown: Option<Goal>,
    pub spent: Spent,
}

impl Standing {
    pub(crate) fn of(facts: Facts) -> Self {
        let Facts { gate, counts, how, plan, outlook, proof, unfrozen, shown, spent } = facts;
        let (waiting, goal) = (counts.review, gate.goal());
        let state = proof.as_ref().map(|proof| (proof.state, proof.kind));
        let checks_left = proof.as_ref().map_or(0, |proof| proof.checks_left);
        let is_short = shown.as_ref().zip(goal).is_some_and(|(shown, goal)| falls_short(shown, goal));
        let (stage, reviews, checks) = match (&gate, state) {
            (Gate::Never, _) => (Stage::Reviewing, waiting, 0),
            (_, Some((ProofState::Checking, ProofKind::Finish))) => (Stage::Finishing, 0, checks_left),
            (_, Some((ProofState::Finished, _))) if waiting < ADVISED_CHECKS => (Stage::Finished, waiting, 0),
            (Gate::Threshold(_), _) => (Stage::Threshold, waiting, 0),
            (_, Some((ProofState::Checking, _))) => (Stage::Checking, unfrozen, checks_left),
            _ if is_short => (Stage::Learning, waiting, 0),
            (_, Some((ProofState::Certified, _))) if plan.is_too_costly => (Stage::Certified, waiting, 0),
            (_, Some((ProofState::Certified, _))) => (Stage::Certified, plan.reviews, plan.checks),
            _ if counts.pending > 0 || plan == Plan::default() => (Stage::Learning, waiting, 0),
            _ if plan.is_too_costly => (Stage::TooCostly, waiting.saturating_sub(plan.checks), plan.checks),
            _ => (Stage::Learning, plan.reviews, plan.checks),
        };
        // Checks of a batch are drawn from written cells, too.
        let most = waiting + if stage == Stage::Checking { how.unproven + how.bulk } else { 0 };
        let reviews_needed = (reviews + checks).min(most);
        let reviews_range = match stage {
            Stage::Reviewing | Stage::Threshold | Stage::Finishing | Stage::Finished => {
                ReviewRange::exactly(reviews_needed)
            }
            Stage::Checking => ReviewRange::while_checking(reviews_needed, most),
            _ => ReviewRange::around(reviews_needed, how.one_by_one(), most),
        };
        let is_restated = |shown: &Goal| goal.is_some_and(|goal| shown.tolerance() >= goal.tolerance() + 0.0005);
        let stop_error = outlook.expected_errors.filter(|_| waiting > 0 && counts.pending == 0);
        let has_ending = matches!(stage, Stage::Finishing | Stage::Finished);
        Self {
            stage,
            max_error: gate.max_error(),
            measured_error: proof.as_ref().filter(|proof| proof.audit.is_none()).and_then(|it| it.sample.error()),
            reviews_needed,
            checks_needed: checks.min(most),
            proof: proof.filter(|_| goal.is_some() || has_ending),
            spent,
            promise: goal.map(Goal::sentence),
            restated: shown.filter(is_restated),
            goal: goal.cloned(),
            reviews_range,
            stop_error: stop_error.map(|errors| (errors / counts.total() as f64).min(1.0)),
            alternatives: if waiting > 0 && !has_ending { outlook.alternatives } else { Vec::new() },
            how,
        }
    }

    /// One line on what is proven and on the work that is left. `None` if there is nothing to say.
    pub(crate) fn words(&self, counts: Counts) -> Option<String> {
        let (proof, needed) = (self.proof.as_ref(), self.reviews_range.words());
        let measured = proof.map(Proof::sample_words).unwrap_or_default();
        match (self.stage, proof.and_then(|proof| proof.interval)) {
            (Stage::Finishing, _) if self.checks_needed == 0 => {
                return Some(format!("Checks before finishing: {measured}; more would narrow the interval"));
            }
            (Stage::Finishing, _) => return Some(format!("Checks before finishing: {measured}; {needed} to go")),
            (Stage::Finished, Some(interval)) => {
                let (cells, range) = (words::count(interval.answers, "cell"), interval.words());
                return Some(format!("Finished with no proof: {range} of {cells} are wrong (95% interval)"));
            }
            _ => {}
        }
        let goal = self.goal.as_ref()?;
        let name = goal.proven_words();
        Some(match self.stage {
            Stage::Checking => {
                let is_batch = proof.is_some_and(|proof| proof.kind == ProofKind::Batch);
                let checks = if is_batch { "Spot checks of unproven cells" } else { "Spot checks" };
                let bound = goal.max_error().map(|bound| format!(", bound {}", fine_percent(bound)));
                format!("{checks}: {measured}{}; {needed} to go", bound.unwrap_or_default())
            }
            Stage::Certified => self.certificate(goal, &measured),
            _ if counts.pending > 0 && counts.auto == 0 => format!("Nothing is written until it is proven {name}"),
            _ if counts.review == 0 => format!("Not proven {name}: {}", self.how.apart(false)?),
            Stage::TooCostly if self.checks_needed == counts.review => {
                "Too few rows to automate: the spot checks would cover every row".into()
            }
            Stage::TooCostly => {
                let (checks, waiting) = (words::count(self.checks_needed, "review"), thousands(counts.review));
                format!("Too few rows to automate: checks would take {checks}, and {waiting} are left")
            }
            _ => format!("Not yet proven {name}; {needed} to go"),
        })
    }

    /// What is not covered comes before the checks, so that a narrow screen does not cut it off.
    fn certificate(&self, goal: &Goal, measured: &str) -> String {
        let shown = self.restated.as_ref().unwrap_or(goal);
        let claim = shown.max_error().map_or(shown.proven_words(), |it| format!("within {}", fine_percent(it)));
        let restated = if self.restated.is_some() { " for the rows that are left" } else { "" };
        let apart = self.how.apart(goal.max_error().is_none()).map(|cells| format!(", except {cells}"));
        let later = self.proof.as_ref().map(|proof| proof.watch.sample).filter(|sample| sample.checks > 0);
        let later = later.map(|sample| format!("; new rows: {}", sample.words())).unwrap_or_default();
        format!("Certified {claim}{restated}{}: spot checks {measured}{later}", apart.unwrap_or_default())
    }

    /// `Stop now, and about 9% of the column is wrong`.
    pub(crate) fn stop_words(&self) -> Option<String> {
        let share = match self.stop_error? {
            share if share < 0.01 => "under 1%".into(),
            share => format!("about {}", words::percent(share)),
        };
        Some(format!("Stop now, and {share} of the column is wrong"))
    }

    /// `95% accuracy: 120 to 340 reviews`, for each other goal.
    pub(crate) fn alternatives_words(&self) -> Option<String> {
        let cost = |it: &GoalCost| format!("{}: {}", it.goal.name(), it.reviews_range.words());
        Some(self.alternatives.iter().map(cost).collect::<Vec<_>>().join("; ")).filter(|text| !text.is_empty())
    }

    /// What withdrawing the column's proofs would do to its written cells, if anything.
    pub(crate) fn withdrawal_words(&self) -> Option<String> {
        let cells = self.how.proven + self.how.unproven;
        (cells > 0).then(|| format!("This would withdraw the proof and reopen {}.", words::count(cells, "cell")))
    }

    /// What is known of the suggestions that finishing would write, for a person who is about to.
    pub(crate) fn finish_words(&self, counts: Counts) -> String {
        let checks = self.proof.as_ref().filter(|proof| proof.state == ProofState::Checking && proof.sample.checks > 0);
        let known = checks.map_or("None of them has been checked at random.".into(), |proof| {
            format!("Spot checks so far: {}.", proof.sample_words())
        });
        let estimate = self.stop_words().map(|words| format!(" {words}.")).unwrap_or_default();
        format!(
            "The suggestions for {} would be written, marked unproven. {known}{estimate}",
            words::count(counts.review, "cell")
        )
    }

    /// Why the last attempt or certificate ended, until there is another.
    pub(crate) fn setback(&self) -> Option<&str> {
        self.proof.as_ref()?.why.as_deref()
    }
}
