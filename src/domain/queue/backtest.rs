//! A candidate's answers to past work, beside what was proposed at the time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::comparison::Comparison;
use super::proposal::Resolution;
use crate::domain::ids::{BacktestId, ItemId};
use crate::domain::json::Json;
use crate::domain::text::words::{count, percent, thousands};
use crate::domain::time::Timestamp;

names! {
    /// What came of one case.
    #[non_exhaustive]
    pub enum CaseOutcome {
        /// Only the old proposal agreed with the person.
        Broken = "broken",
        /// Only the candidate did.
        Fixed = "fixed",
        StillRight = "still_right",
        StillWrong = "still_wrong",
        /// The candidate asked for data that loupe no longer has as it was. It is left out.
        NoData = "no_data",
        /// The grader skipped it. It is left out.
        Skipped = "skipped",
    }
}

impl CaseOutcome {
    pub(crate) fn of(old_agrees: bool, new_agrees: bool) -> Self {
        match (old_agrees, new_agrees) {
            (true, true) => Self::StillRight,
            (true, false) => Self::Broken,
            (false, true) => Self::Fixed,
            (false, false) => Self::StillWrong,
        }
    }
}

/// What was proposed at the time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Baseline {
    /// The cases in which it agreed with the person.
    pub agree: u64,
}

/// What is being tested.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Candidate {
    /// The cases in which it agreed with the person.
    pub agree: u64,
    /// The cases in which it failed. They count as disagreements.
    pub failed: u64,
    /// The jewel's file. `None` for an outside agent's answers.
    pub jewel: Option<String>,
    /// The model that answered in the place of the jewel's own.
    pub model: Option<String>,
    /// The version that its pairs will have if it ships.
    pub version: Option<String>,
}

/// One test of a candidate on past work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Backtest {
    /// Its id.
    pub id: BacktestId,
    /// The method's id.
    pub method_id: String,
    /// How many pairs have been compared.
    pub cases: u64,
    /// What was proposed at the time.
    pub baseline: Baseline,
    /// What is being tested.
    pub candidate: Candidate,
    /// The cases in which only the candidate agrees with the person.
    pub fixed: u64,
    /// The cases in which only the old proposal does.
    pub broken: u64,
    /// By an exact test on `fixed` and `broken`. It is `unclear` until no case remains.
    pub verdict: Comparison,
    /// Pairs whose old data cannot be had.
    pub left_out: u64,
    /// Pairs that the grader skipped.
    pub skipped: u64,
    /// Pairs that have yet to be run.
    pub remaining: u64,
    /// The limit that was asked for.
    pub limit: Option<usize>,
    /// The proposer that was asked for.
    pub by: Option<String>,
    /// The name of the actor who started it.
    pub started_by: String,
    /// When it started.
    pub started_at: Timestamp,
}

impl Backtest {
    /// Takes the number of cases with each outcome, where `None` has yet to be run.
    pub(crate) fn tally(&mut self, outcomes: &[(Option<CaseOutcome>, u64)]) {
        let of = |wanted| outcomes.iter().find(|(outcome, _)| *outcome == wanted).map_or(0, |(_, n)| *n);
        let (right, wrong) = (of(Some(CaseOutcome::StillRight)), of(Some(CaseOutcome::StillWrong)));
        (self.fixed, self.broken) = (of(Some(CaseOutcome::Fixed)), of(Some(CaseOutcome::Broken)));
        (self.left_out, self.skipped) = (of(Some(CaseOutcome::NoData)), of(Some(CaseOutcome::Skipped)));
        (self.cases, self.remaining) = (right + wrong + self.fixed + self.broken, of(None));
        (self.baseline.agree, self.candidate.agree) = (right + self.broken, right + self.fixed);
        // A test that is read after each case would call chance a difference more often.
        self.verdict = if self.remaining == 0 { Comparison::of(self.fixed, self.broken) } else { Comparison::Unclear };
    }

    pub(crate) fn total(&self) -> u64 {
        self.cases + self.left_out + self.skipped + self.remaining
    }

    /// `worse`, or `unfinished`.
    pub(crate) fn state(&self) -> &'static str {
        if self.remaining > 0 { "unfinished" } else { self.verdict.as_str() }
    }

    pub(crate) fn change_words(&self) -> String {
        format!("fixed {} and broke {} of {}", thousands(self.fixed), thousands(self.broken), count(self.cases, "case"))
    }

    pub(crate) fn candidate_words(&self) -> String {
        let Candidate { jewel, model, version, .. } = &self.candidate;
        let model = model.as_ref().map(|model| format!(" on {model}")).unwrap_or_default();
        let version = version.as_ref().map(|version| format!(" ({version})")).unwrap_or_default();
        format!("{}{model}{version}", jewel.as_deref().unwrap_or("a file of answers"))
    }

    pub(crate) fn agreement_words(&self, agree: u64) -> String {
        let rate = super::agreement::share(agree, self.cases).map(|rate| format!(" ({})", percent(rate)));
        format!("agrees in {} of {}{}", thousands(agree), thousands(self.cases), rate.unwrap_or_default())
    }
}

/// A candidate's answer to one case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NewAnswer {
    pub input: Json,
    pub reasoning: Option<String>,
    pub error: Option<String>,
}

/// One case of a back-test: the old proposal, the new one and the person's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BacktestCase {
    /// The pair's id.
    pub id: ItemId,
    /// What came of it.
    pub outcome: CaseOutcome,
    /// What the work was about.
    pub subject: Option<Json>,
    /// What the reviewer was shown with it.
    pub context: Option<Json>,
    /// What was proposed at the time. `null` is an abstention.
    pub old: Json,
    /// What the candidate proposed. `null` is an abstention, or goes with an `error`.
    pub new: Json,
    /// The candidate's explanation.
    pub reasoning: Option<String>,
    /// Why the candidate failed, or why its answer was not kept.
    pub error: Option<String>,
    /// The input with which the person ran the method. `None` if they dismissed it, or took a rival.
    pub actual: Option<Json>,
    /// How the pair ended.
    pub resolution: Option<Resolution>,
}

impl BacktestCase {
    /// What the person did, if they did not run the method.
    pub(crate) fn instead(&self) -> &'static str {
        if self.resolution == Some(Resolution::Dismissed) { "dismissed it" } else { "took a rival" }
    }
}

/// A piece of past work as its proposer met it, with neither the proposal nor the person's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PastWork {
    /// The pair's id, which an answer has to repeat.
    pub id: ItemId,
    /// What the work was about.
    pub subject: Option<Json>,
    /// What came with the proposal, such as the customer's message.
    pub context: Option<Json>,
    /// When it was proposed.
    pub proposed_at: Timestamp,
}

/// An outside agent's answer to a piece of past work. Other keys are ignored, so an exported line can be sent back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PastAnswer {
    /// The pair's id.
    #[serde(alias = "pairId")]
    pub id: ItemId,
    /// What it would have proposed. `null` abstains.
    pub input: Json,
    /// Its explanation.
    pub reasoning: Option<String>,
}
