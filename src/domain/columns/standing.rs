//! Where an AI column stands on its way to needing no review.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cell::Counts;
use crate::domain::answer::question::DEFAULT_THRESHOLD;
use crate::domain::assurance::{DEFAULT_MAX_ERROR, Plan, Proof, ProofState, Spent};
use crate::domain::config::manifest::Manifest;
use crate::domain::queue::sums::two_digits;
use crate::domain::tables::table::AiColumn;
use crate::domain::text::words::{self, fine_percent, thousands};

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
}

/// How a column decides what to write with no review.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gate {
    Never,
    Threshold(f64),
    MaxError(f64),
}

impl Gate {
    pub fn of(column: &AiColumn, manifest: &Manifest) -> Self {
        match (column.max_error, column.question.review(), manifest.judge_named(column.judge.as_deref())) {
            _ if column.advisory => Self::Never,
            (Some(bound), ..) => Self::MaxError(bound),
            (_, Some(threshold), _) => Self::Threshold(threshold),
            _ if !column.predictions.is_empty() => Self::MaxError(DEFAULT_MAX_ERROR),
            (.., Ok(judge)) if judge.speaks_systemone() => Self::Threshold(DEFAULT_THRESHOLD),
            (.., Ok(_)) => Self::MaxError(DEFAULT_MAX_ERROR),
            (.., Err(_)) => Self::Never,
        }
    }

    pub fn threshold(self) -> Option<f64> {
        if let Self::Threshold(threshold) = self { Some(threshold) } else { None }
    }

    pub fn max_error(self) -> Option<f64> {
        if let Self::MaxError(bound) = self { Some(bound) } else { None }
    }
}

impl Standing {
    /// `unfrozen` is how many of the waiting cells are outside the attempt under way.
    pub(crate) fn of(
        gate: Gate,
        counts: Counts,
        plan: Plan,
        (proof, unfrozen): (Option<Proof>, u64),
        spent: Spent,
    ) -> Self {
        let (waiting, state) = (counts.review, proof.as_ref().map(|proof| proof.state));
        let checks_left = proof.as_ref().map_or(0, |proof| proof.checks_left);
        let (stage, reviews, checks) = match (gate, state) {
            (Gate::Never, _) => (Stage::Reviewing, waiting, 0),
            (Gate::Threshold(_), _) => (Stage::Threshold, waiting, 0),
            (_, Some(ProofState::Checking)) => (Stage::Checking, unfrozen, checks_left),
            (_, Some(ProofState::Certified)) if plan.is_too_costly => (Stage::Certified, waiting, 0),
            (_, Some(ProofState::Certified)) => (Stage::Certified, plan.reviews, plan.checks),
            _ if counts.pending > 0 || plan == Plan::default() => (Stage::Learning, waiting, 0),
            _ if plan.is_too_costly => (Stage::TooCostly, waiting.saturating_sub(plan.checks), plan.checks),
            _ => (Stage::Learning, plan.reviews, plan.checks),
        };
        Self {
            stage,
            max_error: gate.max_error(),
            measured_error: proof.as_ref().and_then(|proof| proof.sample.error()),
            reviews_needed: (reviews + checks).min(waiting),
            checks_needed: checks.min(waiting),
            proof: proof.filter(|_| gate.max_error().is_some()),
            spent,
        }
    }

    /// One line on the measured error, its bound and the work that is left. `None` if the column has no bound.
    pub(crate) fn words(&self, counts: Counts) -> Option<String> {
        let (bound, needed) = (fine_percent(self.max_error?), words::count(two_digits(self.reviews_needed), "review"));
        let measured = self.proof.as_ref().map(|proof| proof.sample.words()).unwrap_or_default();
        let later = self.proof.as_ref().map(|proof| proof.watch.sample).filter(|sample| sample.checks > 0);
        let later = later.map(|sample| format!("; new rows: {}", sample.words())).unwrap_or_default();
        Some(match self.stage {
            Stage::Checking => format!("Spot checks: {measured}, bound {bound}; about {needed} to go"),
            Stage::Certified => format!("Certified within {bound}: spot checks {measured}{later}"),
            _ if counts.pending > 0 => format!("Nothing is written until it is proven within {bound} error"),
            _ if counts.review == 0 => return None,
            Stage::TooCostly if self.checks_needed == counts.review => {
                "Too few rows to automate: the spot checks would cover every row".into()
            }
            Stage::TooCostly => {
                let (checks, waiting) = (words::count(self.checks_needed, "review"), thousands(counts.review));
                format!("Too few rows to automate: checks would take {checks}, and {waiting} are left")
            }
            _ => format!("Not yet proven within {bound} error; about {needed} to go"),
        })
    }

    /// Why the last attempt or certificate ended, until there is another.
    pub(crate) fn setback(&self) -> Option<&str> {
        self.proof.as_ref()?.why.as_deref()
    }
}
