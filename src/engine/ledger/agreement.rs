use std::collections::BTreeSet;
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::page::Page;
use crate::domain::queue::agreement::{self, Agreement, EditedField};
use crate::domain::queue::method::{Autonomy, Method};
use crate::domain::queue::proposal::Status;
use crate::domain::queue::readiness::{Readiness, Record};
use crate::domain::queue::sums::{Histograms, Sums};
use crate::domain::time::Span;
use crate::engine::{About, Context, Operation, auto_approval, queue};
use crate::store::Db;

/// `advised` is the method, if it is to have advice on `auto`.
fn figures(
    cx: &Context,
    db: &Db,
    (method, advised): (&str, Option<&Method>),
    shown: &Range<i64>,
    is_brief: bool,
) -> Result<Agreement> {
    let Sums { tally, histograms } = db.sums(method, &super::dev_hours(cx).unwrap_or(shown.clone()), is_brief)?;
    let readiness = advised.map(|method| readiness(db, method, &histograms)).transpose()?.unwrap_or_default();
    let mut edited = histograms.fields.0;
    edited.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    Ok(Agreement {
        most_edited_fields: edited.into_iter().take(5).map(|(field, count)| EditedField { field, count }).collect(),
        median_wait_seconds: histograms.waits.median().copied(),
        readiness,
        ..Agreement::of(method, shown, tally)
    })
}

fn readiness(db: &Db, method: &Method, in_window: &Histograms) -> Result<Vec<Readiness>> {
    let ever = db.sums(&method.id, &(0..i64::from(i32::MAX)), false)?.histograms;
    let [in_window, ever] =
        [in_window, &ever].map(|it| if method.autonomy == Autonomy::Auto { &it.control } else { &it.graded });
    let proposers: BTreeSet<&String> = in_window.iter().flat_map(|pairs| &pairs.0).map(|(name, _)| name).collect();
    let record = |name: &String| {
        let [in_window, ever] = [in_window, ever].map(|[agree, disagree]| (agree.count(name), disagree.count(name)));
        (name.clone(), Record { in_window, ever })
    };
    Ok(Readiness::all(method, proposers.into_iter().map(record).collect()))
}

/// The figures of every method.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct MethodOverview {
    /// 30 days if left out. It is rounded up to whole hours, the current one included.
    pub window: Option<Span>,
    /// Only the counts and rates, which is quicker: no edited fields, wait or readiness.
    #[serde(default)]
    pub brief: bool,
}

impl Operation for MethodOverview {
    type Reply = Page<Agreement>;
    const ABOUT: About = About::new("jewels.overview", Need::READ, "read the ledger");

    fn run(self, cx: &Context) -> Result<Page<Agreement>> {
        queue::process_overdue_for_read(cx.core);
        let hours = agreement::hours(cx.now(), self.window);
        cx.read(|db| {
            let declared = cx.manifest.methods.iter().map(|method| method.id.clone());
            let (mut items, alerts) = (Vec::new(), auto_approval::standing_alerts(cx, db)?);
            for method in declared.chain(db.counted_methods()?).collect::<indexmap::IndexSet<_>>() {
                let queued_count = db.item_count(Some(&method), Some(Status::Pending))?;
                let advised = cx.manifest.method(&method).ok().filter(|it| {
                    it.autonomy != Autonomy::Manual && it.gate().is_none() && !cx.core.options.dev && !self.brief
                });
                let figures = figures(cx, db, (&method, advised.as_deref()), &hours, self.brief)?;
                let gated = cx.manifest.method(&method).ok().filter(|_| !self.brief);
                let auto_approval =
                    gated.map(|it| auto_approval::statuses(cx, db, &it)).transpose()?.unwrap_or_default();
                let alerts = alerts.iter().filter(|alert| alert.method_id == method).cloned().collect();
                let figures = Agreement { queued_count, auto_approval, alerts, ..figures };
                if cx.manifest.method(&method).is_ok()
                    || figures.pairs.total + figures.human_invocations + queued_count > 0
                {
                    items.push(figures);
                }
            }
            Ok(Page::whole(items))
        })
    }
}

/// One method's figures for each part of the window, oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Timeseries {
    /// The method's id.
    pub method: String,
    /// How far back to look.
    pub window: Option<Span>,
    /// 24 if left out.
    pub buckets: Option<u32>,
    /// Only the counts and rates, which is quicker.
    #[serde(default)]
    pub brief: bool,
}

impl Operation for Timeseries {
    type Reply = Page<Agreement>;
    const ABOUT: About = About::new("jewels.timeseries", Need::READ, "read the ledger");

    fn run(self, cx: &Context) -> Result<Page<Agreement>> {
        queue::process_overdue_for_read(cx.core);
        let buckets = agreement::buckets(&agreement::hours(cx.now(), self.window), self.buckets)?;
        cx.read(|db| {
            super::check_known(cx, db, &self.method)?;
            buckets
                .iter()
                .map(|hours| figures(cx, db, (&self.method, None), hours, self.brief))
                .collect::<Result<_>>()
                .map(Page::whole)
        })
    }
}
