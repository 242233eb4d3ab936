//! Reading back-tests, and the past work that an outside agent answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::ids::{BacktestId, ItemId};
use crate::domain::json::Json;
use crate::domain::page::{Page, Paging};
use crate::domain::queue::backtest::{Backtest, BacktestCase, CaseOutcome, NewAnswer, PastWork};
use crate::domain::queue::proposal::Proposal;
use crate::engine::{About, Context, Operation, ledger};
use crate::store::Db;

/// Back-tests, the latest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListBacktests {
    /// Only this method's.
    pub method: Option<String>,
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

impl Operation for ListBacktests {
    type Reply = Page<Backtest>;
    const ABOUT: About = About::new("backtests.list", Need::READ, "read back-tests");

    fn run(self, cx: &Context) -> Result<Page<Backtest>> {
        cx.read(|db| {
            if let Some(method) = &self.method {
                ledger::check_known(cx, db, method)?;
            }
            db.backtests(self.method.as_deref(), cx.actor.method_scope(), self.paging.slice()?)
        })
    }
}

/// Shows one back-test.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ShowBacktest {
    /// The back-test's id.
    pub id: BacktestId,
}

impl Operation for ShowBacktest {
    type Reply = Backtest;
    const ABOUT: About = About::new("backtests.show", Need::READ, "read back-tests");

    fn run(self, cx: &Context) -> Result<Backtest> {
        cx.read(|db| db.backtest(self.id))
    }
}

/// The cases that a back-test broke, and then those that it fixed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListBacktestCases {
    /// The back-test's id.
    pub id: BacktestId,
    /// The cases that have this outcome instead.
    pub outcome: Option<CaseOutcome>,
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

impl Operation for ListBacktestCases {
    type Reply = Page<BacktestCase>;
    const ABOUT: About = About::new("backtests.cases", Need::READ, "read back-tests");

    fn run(self, cx: &Context) -> Result<Page<BacktestCase>> {
        cx.read(|db| {
            db.backtest(self.id)?;
            db.cases_with(self.id, self.outcome, self.paging.slice()?)?.load(|it| it.0, |it| case(db, self.id, it.1))
        })
    }
}

fn case(db: &Db, test: BacktestId, id: ItemId) -> Result<BacktestCase> {
    let ((outcome, answer), Proposal { subject, context, proposed: old, state, .. }) =
        (db.case(test, id)?, db.listed_proposal(id)?);
    let outcome = outcome.unwrap_or(CaseOutcome::Skipped);
    let NewAnswer { input: new, reasoning, error } = answer.unwrap_or_else(|| match outcome {
        CaseOutcome::StillRight | CaseOutcome::StillWrong => NewAnswer { input: old.clone(), ..NewAnswer::default() },
        _ => NewAnswer { input: Json::Null, reasoning: None, error: Some("Its answer was not kept.".into()) },
    });
    let (actual, resolution) = (state.actual, state.resolution);
    Ok(BacktestCase { id, outcome, subject, context, old, new, reasoning, error, actual, resolution })
}

/// The subject and the context of a method's graded pairs, the latest first, for an outside agent to answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListPastWork {
    /// The method's id.
    pub method: String,
    /// Only this proposer's pairs.
    pub by: Option<String>,
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

impl Operation for ListPastWork {
    type Reply = Page<PastWork>;
    const ABOUT: About = About::new("backtests.work", Need::READ, "read the ledger");

    fn run(self, cx: &Context) -> Result<Page<PastWork>> {
        cx.read(|db| {
            ledger::check_known(cx, db, &self.method)?;
            let work = |id| {
                let Proposal { subject, context, proposed_at, .. } = db.listed_proposal(id)?;
                Ok(PastWork { id, subject, context, proposed_at })
            };
            db.graded_pairs(&self.method, self.by.as_deref(), self.paging.slice()?)?.load(|id| id.0, work)
        })
    }
}
