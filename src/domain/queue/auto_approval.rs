//! A method's `auto_approve`, and what callers see of it. The rules are in `domain/assurance/account.rs`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::agreement::share;
use super::method::Method;
use crate::domain::assurance::{Account, Limits, Sample};
use crate::domain::json::Json;
use crate::domain::tables::filter::Filter;
use crate::domain::text::words::{count, fine_percent, percent, thousands};
use crate::domain::time::Timestamp;

/// Lets the proposals that people would approve unchanged go through, within an error budget.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AutoApprove {
    /// The share of a proposer's proposals that may be wrong and go through unreviewed.
    pub max_error: f64,
    /// An input that does not match it goes to people.
    pub when: Option<Filter>,
    /// The lowest chance of a spot check.
    pub min_checks: f64,
    /// While this many spot checks are unanswered, everything goes to people.
    pub waiting_checks: u64,
}

impl AutoApprove {
    pub(crate) const MAX_ERRORS: std::ops::RangeInclusive<f64> = 0.001..=0.5;

    pub(crate) fn within(max_error: f64) -> Self {
        Self { max_error, when: None, min_checks: 0.1, waiting_checks: 5 }
    }

    pub(crate) fn limits(&self) -> Limits {
        Limits { max_error: self.max_error, min_checks: self.min_checks, waiting_checks: self.waiting_checks }
    }

    /// As it stands in the manifest.
    pub(crate) fn line(&self) -> String {
        let usual = Self::within(self.max_error);
        let when = self.when.clone().map(|when| toml::Value::from(Json::from(when).to_string()));
        let keys = [
            Some(format!("max_error = {}", self.max_error)),
            when.map(|when| format!("when = {when}")),
            (self.min_checks != usual.min_checks).then(|| format!("min_checks = {:?}", self.min_checks)),
            (self.waiting_checks != usual.waiting_checks).then(|| format!("waiting_checks = {}", self.waiting_checks)),
        ];
        format!("auto_approve = {{ {} }}", keys.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }

    pub(crate) fn covers(&self, method: &Method, input: &Json) -> bool {
        self.when.as_ref().is_none_or(|filter| filter.holds_of(&method.with_defaults(input)) == Some(true))
    }
}

/// How an item came to be approved with no person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AutoApproved {
    /// Why it went through.
    pub reason: String,
    /// Set if a reviewer has found it wrong since.
    pub marked_wrong: Option<WrongMark>,
}

/// A reviewer's word that an auto-approved item was wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct WrongMark {
    /// The reviewer's name.
    pub by: String,
    /// When they said so.
    pub at: Timestamp,
    /// What was wrong.
    pub reason: Option<String>,
    /// What the input should have been.
    pub input: Option<Json>,
}

impl WrongMark {
    pub(crate) fn words(&self) -> String {
        format!("Marked as wrong by {}{}", self.by, self.reason.as_ref().map_or(".".into(), |why| format!(": {why}")))
    }
}

names! {
    /// What auto-approval does with a proposer's next proposal.
    #[non_exhaustive]
    pub enum GateState {
        /// Everything goes to people, until the gate and the budget allow more.
        Learning = "learning",
        On = "on",
        /// Everything goes to people, until they have answered some spot checks.
        WaitingForChecks = "waiting_for_checks",
        Paused = "paused",
        /// Everything goes to people, and `problem` says why.
        Blocked = "blocked",
    }
}

/// Where one proposer stands with a method's auto-approval, in the current period.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AutoApprovalStatus {
    /// The proposer's name.
    pub proposer: String,
    /// What happens to its next proposal.
    pub state: GateState,
    /// Why the gate cannot work.
    pub problem: Option<String>,
    /// The bound.
    pub max_error: f64,
    /// The period's number, from 1.
    pub period: u32,
    /// The subjects that were auto-approved, or that a person decided.
    pub proposals: u64,
    /// Those that were auto-approved.
    pub auto_approved: u64,
    /// Their share.
    pub saved: Option<f64>,
    /// Proposals that went to people because their subject, or else their input, had come before.
    pub repeats: u64,
    /// How many wrong proposals the bound allows through so far.
    pub budget: u64,
    /// How many can have gone through, with 95% confidence.
    pub wrong_at_most: u64,
    /// The same, as a share of the auto-approved.
    pub wrong_share_of_auto_approved: Option<f64>,
    /// The spot checks that have ended. One that no person approved by itself is among the errors.
    pub checks: Sample,
    /// The chance of a spot check for a proposal that passes the gate.
    pub check_rate: Option<f64>,
}

impl AutoApprovalStatus {
    /// Only people learn that checks are waiting.
    pub(crate) fn of(
        proposer: String,
        account: &Account,
        limits: Limits,
        problem: Option<String>,
        is_for_person: bool,
    ) -> Self {
        let (period, check_rate) = (&account.period, account.rate(limits));
        let state = match check_rate {
            _ if account.is_paused() => GateState::Paused,
            _ if problem.is_some() => GateState::Blocked,
            _ if is_for_person && account.waiting_checks >= limits.waiting_checks => GateState::WaitingForChecks,
            Some(_) => GateState::On,
            None => GateState::Learning,
        };
        Self {
            proposer,
            state,
            problem,
            max_error: limits.max_error,
            period: period.number + 1,
            proposals: period.proposals,
            auto_approved: period.through,
            saved: share(period.through, period.proposals),
            repeats: period.repeats,
            budget: account.allowed(),
            wrong_at_most: period.wrong_at_most,
            wrong_share_of_auto_approved: share(period.wrong_at_most, period.through),
            checks: period.checks,
            check_rate,
        }
    }

    pub(crate) fn is_warning(&self) -> bool {
        matches!(self.state, GateState::Paused | GateState::Blocked)
    }

    /// The share saved, and what happens now.
    pub(crate) fn words(&self) -> String {
        let (who, all) = (&self.proposer, count(self.proposals, "proposal"));
        let so_far = match self.saved.filter(|_| self.auto_approved > 0) {
            Some(saved) => format!("{} of {who}'s {all} ({})", thousands(self.auto_approved), percent(saved)),
            None => format!("none yet of {who}'s {all}"),
        };
        let now = match self.state {
            GateState::On => "",
            GateState::Learning => ". For now all go to people, until more of their decisions make room",
            GateState::WaitingForChecks => ". For now all go to people, until they catch up with the queue",
            GateState::Paused => ". It is paused, and all go to people",
            GateState::Blocked => &format!(". All go to people: {}", self.problem.as_deref().unwrap_or_default()),
        };
        let repeats = match self.repeats * 10 > self.proposals {
            true => format!(". {} repeated a subject or an input, and went to people", thousands(self.repeats)),
            false => String::new(),
        };
        format!("{so_far}{}{repeats}", now.trim_end_matches('.'))
    }

    /// The promise, and the budget used.
    pub(crate) fn budget_words(&self) -> String {
        let bound = fine_percent(self.max_error);
        match self.wrong_share_of_auto_approved {
            None => format!("at most {bound} of all proposals will be wrong and unreviewed, with 95% confidence"),
            Some(share) => format!(
                "with 95% confidence at most {} went through wrong ({} of the auto-approved); {bound} of all allows {}",
                thousands(self.wrong_at_most),
                fine_percent(share),
                thousands(self.budget)
            ),
        }
    }

    pub(crate) fn check_words(&self) -> String {
        let rate = self.check_rate.filter(|_| self.state == GateState::On);
        let rate = rate.map(|rate| format!("; {} of what passes is checked", percent(rate)));
        let (checks, errors) = (thousands(self.checks.checks), thousands(self.checks.errors));
        format!("{errors} wrong or unanswered in {checks}{}", rate.unwrap_or_default())
    }
}

/// What auto-approval would have done with a method's past proposals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct WhatIf {
    /// The bound.
    pub max_error: f64,
    /// The proposals that were replayed: the latest that people decided one at a time, 20,000 at most.
    pub proposals: u64,
    /// Those that would have gone to people, spot checks included.
    pub reviewed: u64,
    /// Those that would have gone through.
    pub auto_approved: u64,
    /// Those of them that people changed or dismissed.
    pub auto_errors: u64,
    /// The lines to set in the method's section of loupe.toml.
    pub manifest_change: String,
}

impl WhatIf {
    pub(crate) fn words(&self) -> String {
        let (bound, all) = (fine_percent(self.max_error), count(self.proposals, "past proposal"));
        let (lead, fewest) =
            (format!("auto-approval within {bound} error would have let"), (8.0 / self.max_error) as u64);
        match share(self.auto_approved, self.proposals).filter(|_| self.auto_approved > 0) {
            Some(saved) => {
                let (through, wrong) = (thousands(self.auto_approved), thousands(self.auto_errors));
                format!("{lead} {through} of {all} through ({}), {wrong} of them wrong", percent(saved))
            }
            None if self.proposals < fewest => {
                format!("{lead} none of {all} through: it takes {} or more", thousands(fewest))
            }
            None => format!("{lead} none of {all} through"),
        }
    }
}
