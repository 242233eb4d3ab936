//! Proving that a judge's answers may be written with no review: the goals, their tests on spot checks, when to try
//! one, and the watch on rows that come later. `docs/proof.md` states the promises. An [`Account`] does the same
//! for a stream of proposals.

mod account;
#[cfg(test)]
mod account_simulations;
mod alarm;
mod allowance;
mod audit;
mod audit_plan;
mod budget;
mod census;
mod evidence;
mod goal;
mod plan;
mod trial;
mod watch;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use account::{Account, AlarmChange, Limits, Route, Routing};
pub use audit::{Audit, draw_order, weight_of};
pub use audit_plan::{AuditPlan, Risks};
pub use census::{CheckedSet, SetCheck};
pub use evidence::{Check, Evidence};
pub use goal::Goal;
pub use plan::{Calibration, Plan};
pub use trial::{Finding, Trial};
pub use watch::Watch;

use super::error::{Error, Result};
use super::ids::{ProofId, RowId};
use super::text::words;
use super::time::Timestamp;

pub const DEFAULT_MAX_ERROR: f64 = 0.05;
/// The chance, over a column's whole life, that a set is certified whose error is past the bound.
pub const RISK: f64 = 0.05;
/// The random checks that a person is offered before finishing early.
pub const ADVISED_CHECKS: u64 = 30;

pub fn check_max_error(max_error: Option<f64>, threshold: Option<f64>) -> Result<()> {
    if max_error.is_some() && threshold.is_some() {
        return Err(Error::invalid("A column has an error bound or a review threshold, not both. Leave one out."));
    }
    match max_error.filter(|bound| !(0.001..=0.5).contains(bound)) {
        Some(wrong) => Err(Error::invalid(format!(
            "The error bound is {wrong}. Give a share from 0.001 to 0.5, such as 0.05 for 5%."
        ))),
        None => Ok(()),
    }
}

names! {
    /// Where one attempt at a proof stands.
    #[non_exhaustive]
    pub enum ProofState {
        /// Its spot checks are under way.
        Checking = "checking",
        /// Its set is written, and its model and threshold answer new rows.
        Certified = "certified",
        /// Its set is written. An earlier certificate answers new rows.
        Proven = "proven",
        /// The spot checks found too many errors.
        Failed = "failed",
        /// Ended by a change to the column or the judge, or by errors in new rows.
        Withdrawn = "withdrawn",
        /// A person stopped early, and its set is written with no proof.
        Finished = "finished",
    }
}

names! {
    /// What a proof's spot checks are drawn from.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum ProofKind {
        /// Answers that wait, and are written if it succeeds.
        #[default]
        Set = "set",
        /// Answers that are written but unproven, such as those of rows that came later.
        Batch = "batch",
        /// All answers that wait, which a person means to write with no proof.
        Finish = "finish",
    }
}

/// How many of the answers that a person wrote with no proof are wrong, with 95% confidence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ErrorInterval {
    /// The answers that it is about.
    pub answers: u64,
    /// The lower end.
    pub fewest: u64,
    /// The upper end.
    pub most: u64,
}

impl ErrorInterval {
    /// `others` are answers from which no check could be drawn.
    pub(crate) fn of(evidence: Evidence, answers: u64, others: u64) -> Self {
        let most = (evidence.most_errors(RISK / 2.0) + others).min(answers);
        // Errors may have gone with the cells that were decided out of turn, or deleted.
        let gone = evidence.unchecked().saturating_sub(answers - others);
        Self { answers, fewest: evidence.fewest_errors(RISK / 2.0).saturating_sub(gone).min(most), most }
    }

    /// `2% to 19%`, rounded outwards.
    pub(crate) fn words(&self) -> String {
        let percent = |errors: u64| 100.0 * errors as f64 / self.answers.max(1) as f64;
        format!("{}% to {}%", percent(self.fewest).floor(), percent(self.most).ceil())
    }
}

/// Spot checks that have a verdict, and how many found an error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Sample {
    /// How many have a verdict.
    pub checks: u64,
    /// How many of those found the answer wrong.
    pub errors: u64,
}

impl Sample {
    pub(crate) fn with(self, is_right: bool) -> Self {
        Self { checks: self.checks + 1, errors: self.errors + u64::from(!is_right) }
    }

    /// The share of the checks that found an error. `None` if there have been no checks.
    pub fn error(&self) -> Option<f64> {
        crate::domain::queue::agreement::share(self.errors, self.checks)
    }

    /// `7 of 360 wrong (1.9%)`.
    pub(crate) fn words(&self) -> String {
        let Some(share) = self.error().map(words::fine_percent) else { return "none yet".into() };
        format!("{} of {} wrong ({share})", words::thousands(self.errors), words::thousands(self.checks))
    }
}

/// One attempt to prove a frozen set of answers, and what came of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Proof {
    /// Its id.
    pub id: ProofId,
    /// Where it stands.
    pub state: ProofState,
    /// Its terms.
    #[serde(flatten)]
    pub trial: Trial,
    /// The least confidence in the set. A new row needs as much.
    pub threshold: f64,
    /// The judge that loupe.toml named, and the model that answered: they differ if the encoder could not be had.
    pub judge: String,
    /// The model whose answers were frozen.
    pub model: String,
    /// The spot checks of its set.
    pub sample: Sample,
    /// Its stake counts as spent.
    pub is_staked: bool,
    /// About how many more checks it will take.
    pub checks_left: u64,
    /// The rows that it has answered since, and their checks.
    pub watch: Watch,
    /// When its set was frozen.
    pub began_at: Timestamp,
    /// When it ended, if it has.
    pub ended_at: Option<Timestamp>,
    /// It was withdrawn for new rows only, and its set is still written.
    pub is_set_kept: bool,
    /// Why it failed or was withdrawn.
    pub why: Option<String>,
    /// What its spot checks are drawn from.
    #[serde(default)]
    pub kind: ProofKind,
    /// What it is to prove, unless that is the bound `max_error`.
    #[serde(default)]
    pub goal: Option<Goal>,
    /// If some rows had no answer when its set was frozen, the table's last row then. It answers none up to that one.
    #[serde(default)]
    pub last_row: Option<RowId>,
    /// The errors among its answers, if a person wrote them with no proof.
    #[serde(default)]
    pub interval: Option<ErrorInterval>,
    /// The test for `goal`. It is stored apart.
    #[serde(skip)]
    pub(crate) audit: Option<Audit>,
}

impl Proof {
    /// An attempt that has no spot check yet. Storing it gives it its id.
    pub(crate) fn new(trial: Trial, threshold: f64, (judge, model): (String, String), began_at: Timestamp) -> Self {
        Self {
            id: ProofId::default(),
            state: ProofState::Checking,
            trial,
            threshold,
            judge,
            model,
            sample: Sample::default(),
            is_staked: false,
            checks_left: 0,
            watch: Watch::default(),
            began_at,
            ended_at: None,
            is_set_kept: false,
            why: None,
            kind: ProofKind::Set,
            goal: None,
            last_row: None,
            interval: None,
            audit: None,
        }
    }

    pub(crate) fn is_written(&self) -> bool {
        matches!(self.state, ProofState::Certified | ProofState::Proven)
    }

    /// Whether written answers rest on it.
    pub(crate) fn stands(&self) -> bool {
        self.is_written() || self.is_set_kept
    }

    pub(crate) fn aim(&self) -> Goal {
        self.goal.clone().unwrap_or(Goal::MaxError { share: self.trial.max_error })
    }

    /// The most errors that it allows: in its whole set under an error bound, and else in what was left unchecked.
    pub(crate) fn allowed_errors(&self) -> f64 {
        match &self.audit {
            Some(audit) => audit.allowed.clamp(0, (self.trial.size - self.sample.checks) as i64) as f64,
            None => self.trial.max_error * self.trial.size as f64,
        }
    }

    pub(crate) fn evidence<'a>(&self, checks: &'a [Check]) -> Evidence<'a> {
        let size = self.trial.size;
        Evidence { size, weight: self.audit.as_ref().map_or(size as f64, |audit| audit.weight), checks }
    }

    /// Reads the checks by the test that its goal has. `next_stake` is what a fresh attempt would have.
    pub(crate) fn read(&self, checks: &[Check], next_stake: f64) -> (Sample, Finding) {
        match &self.audit {
            _ if self.kind == ProofKind::Finish => {
                let sample = checks.iter().fold(Sample::default(), |sample, check| sample.with(check.is_right));
                let checks_left = ADVISED_CHECKS.min(self.trial.size).saturating_sub(sample.checks);
                (sample, Finding::Open { checks_left })
            }
            Some(audit) => audit.read(self.evidence(checks), self.trial.stake, self.kind == ProofKind::Batch),
            None => self.trial.read(checks.iter().map(|check| check.is_right), next_stake),
        }
    }

    /// `7 of 360 wrong (1.9%)`, or for a recall goal `1 of 360 missed`.
    pub(crate) fn sample_words(&self) -> String {
        let Sample { checks, errors } = self.sample;
        match self.goal.as_ref().and_then(Goal::sought) {
            Some(_) if checks > 0 => format!("{} of {} missed", words::thousands(errors), words::thousands(checks)),
            // Doubtful answers are drawn more often, so the share would overstate the set's error.
            None if checks > 0 && self.audit.is_some() => {
                format!("{} of {} corrected", words::thousands(errors), words::thousands(checks))
            }
            _ => self.sample.words(),
        }
    }
}

/// The part that a column has used up of its 5% chance of a false certificate.
///
/// An attempt stakes a share of what is left, which bounds its own chance of a false certificate. The stake is
/// spent with its first verdict, and comes back only if it succeeds. Every attempt on a set that is past the bound
/// thus either spends its stake or is the false certificate, so the chance of there ever being one is within `RISK`.
/// A test for accuracy or recall can end too early on any set, so its stake never comes back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Spent {
    /// The sum of the stakes that were lost.
    pub risk: f64,
    /// How many attempts have lost theirs.
    pub attempts: u32,
}

impl Spent {
    /// Most goes on the first attempt. The later shares shrink slowly, so that a tenth is still affordable.
    pub(crate) fn next_stake(self) -> f64 {
        (RISK - self.risk) * 3.0 / f64::from(self.attempts + 4)
    }

    /// A test for accuracy or recall need not fail, so the first one gets nearly all.
    pub(crate) fn next_audit_stake(self) -> f64 {
        if self.attempts == 0 { (RISK - self.risk) * 0.9 } else { self.next_stake() }
    }

    pub(crate) fn affords(self, stake: f64) -> bool {
        self.risk + stake < RISK
    }

    pub(crate) fn and(self, stake: f64) -> Self {
        Self { risk: self.risk + stake, attempts: self.attempts + 1 }
    }

    pub(crate) fn less(self, stake: f64) -> Self {
        Self { risk: (self.risk - stake).max(0.0), attempts: self.attempts.saturating_sub(1) }
    }
}

#[cfg(test)]
mod simulations;
#[cfg(test)]
mod tests;
