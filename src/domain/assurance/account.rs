//! One proposer's standing with one method's auto-approval: its error budget, its checks and its alarm. The engine,
//! `whatif` and the simulations all run this. `docs/auto-approval.md` states the promise.

use serde::{Deserialize, Serialize};

use super::alarm::Alarm;
use super::allowance::{Allowance, RecentRisks};
use super::budget::Budget;
use super::{RISK, Sample};
use crate::domain::ids::ItemId;

/// The first period's share of the risk. The others share the rest.
const FIRST_PERIOD: f64 = 0.7;
/// The allowance is worked out again after this many proposals.
const PLAN_EVERY: u32 = 8;
/// The least rate of checks under suspicion, and for a new version's first checks.
const RAISED_RATE: f64 = 0.5;
const NEW_VERSION_CHECKS: u32 = 20;
/// This many versions can take turns without counting as new.
const VERSIONS: usize = 4;

/// What the manifest asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub max_error: f64,
    pub min_checks: f64,
    pub waiting_checks: u64,
}

/// Where a proposal goes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Route {
    Queue,
    /// To the queue during a pause, where its verdict tells whether the proposer is good again.
    Probation,
    Check {
        rate: f64,
    },
    Through {
        rate: f64,
    },
}

/// What the account has to know when a queued proposal ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Routing {
    pub route: Route,
    pub period: u32,
    /// Whether it was right, as last recorded.
    recorded: Option<bool>,
}

/// A change that people have to hear of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AlarmChange {
    /// With the verdicts that raised the alarm. Whatever went through `after` that item is in doubt.
    Paused {
        verdicts: Sample,
        after: ItemId,
    },
    Resumed,
}

/// The figures of one period. A new one starts with no credit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Period {
    /// From 0.
    pub number: u32,
    pub max_error: f64,
    grader: String,
    budget: Budget,
    /// The distinct subjects that went through, or that a person decided.
    pub proposals: u64,
    pub through: u64,
    /// Proposals that went to people because their subject had been seen.
    pub repeats: u64,
    /// The checks that have ended.
    pub checks: Sample,
    /// As of the last [`Account::restate`]. A figure that moved with every draw would give the checks away.
    pub wrong_at_most: u64,
    pub allowance: Option<Allowance>,
    planned_for: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    pub period: Period,
    pub waiting_checks: u64,
    risks: RecentRisks,
    versions: Vec<String>,
    raised_checks: u32,
    alarm: Alarm,
}

impl Account {
    /// Starts a new period if the bound or the grader is not the last one's. `None` leaves the grader as it is.
    pub fn align(&mut self, max_error: f64, grader: Option<&str>) {
        let grader = grader.unwrap_or(&self.period.grader).to_owned();
        if self.period.max_error != max_error || self.period.grader != grader {
            // A period with no draw has taken no risk.
            let number = self.period.number + u32::from(self.period.budget.has_drawn());
            self.period = Period { number, max_error, grader, ..Period::default() };
        }
    }

    /// After a restore. The lost time may have seen draws in any period up to `last`.
    pub fn restart_after(&mut self, last: u32) {
        let Period { number, max_error, grader, .. } = std::mem::take(&mut self.period);
        self.period = Period { number: number.max(last) + 1, max_error, grader, ..Period::default() };
    }

    fn risk(&self) -> f64 {
        match f64::from(self.period.number) {
            0.0 => RISK * FIRST_PERIOD,
            later => RISK * (1.0 - FIRST_PERIOD) / (later * (later + 1.0)),
        }
    }

    pub fn note_version(&mut self, version: &str) {
        if !self.versions.iter().any(|known| known == version) {
            self.raised_checks = if self.versions.is_empty() { 0 } else { NEW_VERSION_CHECKS };
            self.versions.drain(..(self.versions.len() + 1).saturating_sub(VERSIONS));
            self.versions.push(version.to_owned());
        }
    }

    pub fn is_paused(&self) -> bool {
        self.alarm.is_on
    }

    /// The chance of a check for the next proposal that passes the gate.
    pub fn rate(&self, limits: Limits) -> Option<f64> {
        let is_raised = self.raised_checks > 0 || self.alarm.is_suspicious();
        let floor = if is_raised { limits.min_checks.max(RAISED_RATE) } else { limits.min_checks };
        self.period.allowance.map(|allowance| allowance.rate.max(floor))
    }

    /// `risk` is the gate's estimate, and `None` for a proposal that has to go to people. `draw` is secret, and even
    /// from 0 to 1. A proposal that goes through is counted here.
    pub fn admit(&mut self, limits: Limits, risk: Option<f64>, draw: f64) -> Routing {
        let risk = risk.filter(|risk| (0.0..=1.0).contains(risk));
        self.risks.push(risk.unwrap_or(1.0));
        if self.period.planned_for == 0 {
            self.plan(limits);
        }
        self.period.planned_for -= 1;
        let route = risk.map_or(Route::Queue, |risk| self.route(limits, risk, draw));
        Routing { route, period: self.period.number, recorded: None }
    }

    fn plan(&mut self, limits: Limits) {
        let (cuts, allowed) = (self.risks.cuts(limits.max_error), limits.max_error * self.period.proposals as f64);
        let (budget, terms) = (self.period.budget, (allowed, self.risk()));
        self.period.allowance = Allowance::best(&cuts, budget, terms, limits.max_error, limits.min_checks);
        self.period.planned_for = PLAN_EVERY;
    }

    fn route(&mut self, limits: Limits, risk: f64, draw: f64) -> Route {
        if self.is_paused() {
            let would_pass = self.risks.cuts(limits.max_error).last().is_none_or(|cut| cut.threshold.passes(risk));
            return if would_pass { Route::Probation } else { Route::Queue };
        }
        let passes = self.period.allowance.is_some_and(|allowance| allowance.threshold.passes(risk));
        let Some(rate) = self.rate(limits).filter(|_| passes && self.waiting_checks < limits.waiting_checks) else {
            return Route::Queue;
        };
        let budget = self.period.budget.after_draw(rate);
        if !budget.is_within(self.allowed_at(self.period.proposals + 1), self.risk()) {
            return Route::Queue;
        }
        if draw < rate {
            // It is an error until a person has found it right.
            self.period.budget = budget.with_errors(1.0, rate);
            self.waiting_checks += 1;
            self.raised_checks = self.raised_checks.saturating_sub(1);
            return Route::Check { rate };
        }
        self.period.budget = budget;
        self.period.proposals += 1;
        self.period.through += 1;
        Route::Through { rate }
    }

    fn allowed_at(&self, proposals: u64) -> u64 {
        (self.period.max_error * proposals as f64) as u64
    }

    /// How many wrong proposals may have gone through by now.
    pub fn allowed(&self) -> u64 {
        self.allowed_at(self.period.proposals)
    }

    /// Brings `wrong_at_most` up to date.
    pub fn restate(&mut self) {
        let bound = self.period.budget.bound(self.risk()) as u64;
        self.period.wrong_at_most = bound.min(self.allowed()).min(self.period.through);
    }

    /// Counts a queued proposal that a person has decided, and whose subject has not been counted.
    pub fn count(&mut self, routing: &Routing) {
        self.period.proposals += u64::from(routing.period == self.period.number);
    }

    /// Records the end of a queued proposal, or a new grade of it. Any end but a person's agreement is not right.
    pub fn settle(&mut self, id: ItemId, routing: &mut Routing, is_right: bool) -> Option<AlarmChange> {
        let before = routing.recorded.replace(is_right);
        match routing.route {
            _ if before == Some(is_right) => None,
            Route::Check { rate } => {
                self.waiting_checks = self.waiting_checks.saturating_sub(before.is_none().into());
                if routing.period == self.period.number {
                    self.record_check(rate, before, is_right);
                }
                if self.is_paused() { None } else { self.watch(id, is_right) }
            }
            Route::Probation if self.is_paused() => self.watch(id, is_right),
            _ => None,
        }
    }

    fn record_check(&mut self, rate: f64, before: Option<bool>, is_right: bool) {
        let Period { budget, checks, .. } = &mut self.period;
        match (before, is_right) {
            (_, true) => *budget = budget.with_errors(-1.0, rate),
            (Some(true), false) => *budget = budget.with_errors(1.0, rate),
            _ => {}
        }
        checks.checks += u64::from(before.is_none());
        checks.errors = checks.errors + u64::from(!is_right) - u64::from(before == Some(false));
    }

    fn watch(&mut self, id: ItemId, is_right: bool) -> Option<AlarmChange> {
        match self.alarm.note(id, is_right, self.period.max_error) {
            false => None,
            true if self.is_paused() => self.resume(id),
            true => self.pause(),
        }
    }

    /// A reviewer has found wrong what went through. That was no random check, so the budget stays as it is.
    pub fn mark_wrong(&mut self, id: ItemId) -> Option<AlarmChange> {
        if self.is_paused() { None } else { self.watch(id, false) }
    }

    /// A pause that the mark caused stays.
    pub fn unmark(&mut self, id: ItemId) {
        self.alarm.forget(id, self.period.max_error);
    }

    pub fn pause(&mut self) -> Option<AlarmChange> {
        if self.is_paused() {
            return None;
        }
        let change = AlarmChange::Paused { verdicts: self.alarm.recent(), after: self.alarm.doubts_after() };
        self.alarm.set(true);
        Some(change)
    }

    /// `last` is the latest item that there is.
    pub fn resume(&mut self, last: ItemId) -> Option<AlarmChange> {
        if !self.is_paused() {
            return None;
        }
        self.alarm.reset_at(last);
        Some(AlarmChange::Resumed)
    }
}
