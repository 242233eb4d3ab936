//! Proving that a judge's answers may be written with no review: the test on spot checks, when to try it, and
//! the watch on rows that come later. `docs/proof.md` states the promise.

mod plan;
mod trial;
mod watch;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use plan::{Calibration, Plan};
pub use trial::{Finding, Trial};
pub use watch::Watch;

use super::error::{Error, Result};
use super::ids::ProofId;
use super::text::words;
use super::time::Timestamp;

pub const DEFAULT_MAX_ERROR: f64 = 0.05;
/// The chance, over a column's whole life, that a set is certified whose error is past the bound.
pub const RISK: f64 = 0.05;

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
        }
    }

    pub(crate) fn is_written(&self) -> bool {
        matches!(self.state, ProofState::Certified | ProofState::Proven)
    }
}

/// The part that a column has used up of its 5% chance of a false certificate.
///
/// An attempt stakes a share of what is left, which bounds its own chance of a false certificate. The stake is
/// spent with its first verdict, and comes back only if it succeeds. Every attempt on a set that is past the bound
/// thus either spends its stake or is the false certificate, so the chance of there ever being one is within `RISK`.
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
mod tests;
