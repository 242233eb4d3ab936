use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::page::{Page, Paging};
use crate::domain::queue::agreement::{self, PairFilter};
use crate::domain::queue::item::Pair;
use crate::domain::queue::proposal::{Proposal, Verdict};
use crate::domain::time::Span;
use crate::engine::{About, Context, Operation, queue};
use crate::store::{Db, PairQuery};

/// Pairs, the latest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListPairs {
    /// Only this method's pairs.
    pub method: Option<String>,
    /// Only those that have this verdict.
    pub verdict: Option<Verdict>,
    /// Only pairs with no verdict.
    pub ungraded: bool,
    /// Only those that the figures of this window count. Of all time, if left out.
    pub window: Option<Span>,
    /// Only those behind one of the dashboard's figures.
    pub only: Option<PairFilter>,
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

impl Operation for ListPairs {
    type Reply = Page<Pair>;
    const ABOUT: About = About::new("pairs.list", Need::READ, "read the ledger");

    fn run(self, cx: &Context) -> Result<Page<Pair>> {
        queue::process_overdue_for_read(cx.core);
        let verdict = if self.ungraded { Some(None) } else { self.verdict.map(Some) };
        let hours = self.window.map(|window| agreement::hours(cx.now(), Some(window)));
        let hours = super::dev_hours(cx).or(hours);
        let query = PairQuery {
            method: self.method.as_deref(),
            within: cx.actor.method_scope(),
            verdict,
            hours,
            only: self.only.as_ref(),
        };
        cx.read(|db| {
            if let Some(method) = &query.method {
                super::check_known(cx, db, method)?;
            }
            db.pairs(&query, self.paging.slice()?)?.load(|id| id.0, |id| pair(cx, db, db.listed_proposal(id)?))
        })
    }
}

/// Shows one pair: what was proposed, what was edited, and what ran.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ShowPair {
    /// The pair's id.
    pub id: ItemId,
}

impl Operation for ShowPair {
    type Reply = Pair;
    const ABOUT: About = About::new("pairs.show", Need::READ, "read the ledger");

    fn run(self, cx: &Context) -> Result<Pair> {
        queue::process_overdue_for_read(cx.core);
        let missing = || Error::not_found(format!("There is no pair {}. `loupe jewels pairs` lists them.", self.id));
        cx.read(|db| pair(cx, db, db.proposal(self.id)?.ok_or_else(missing)?))
    }
}

fn pair(cx: &Context, db: &Db, proposal: Proposal) -> Result<Pair> {
    let traces = db.traces(proposal.id)?;
    Ok(Pair::of(proposal, traces, &cx.actor))
}
