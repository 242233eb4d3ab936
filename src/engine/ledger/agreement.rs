use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::{Actor, Need};
use crate::domain::error::Result;
use crate::domain::page::Page;
use crate::domain::queue::agreement::{self, Agreement, EditedField};
use crate::domain::queue::method::{Autonomy, Method};
use crate::domain::queue::proposal::Status;
use crate::domain::queue::readiness::{Readiness, Record};
use crate::domain::queue::sums::{Histograms, Sums};
use crate::domain::queue::versions::VersionAgreement;
use crate::domain::time::Span;
use crate::engine::{About, Context, Operation, auto_approval, jewels, queue, team};
use crate::store::Db;

/// An overview has this many of a proposer's earlier versions: those with the most pairs.
const EARLIER_VERSIONS: usize = 10;

fn figures(method: &str, shown: &Range<i64>, Sums { tally, histograms }: &Sums) -> Agreement {
    let mut edited = histograms.fields.0.clone();
    edited.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    Agreement {
        most_edited_fields: edited.into_iter().take(5).map(|(field, count)| EditedField { field, count }).collect(),
        median_wait_seconds: histograms.waits.median().copied(),
        ..Agreement::of(method, shown, *tally)
    }
}

fn sums(cx: &Context, db: &Db, method: &str, hours: &Range<i64>, is_brief: bool) -> Result<Sums> {
    db.sums(method, &super::dev_hours(cx).unwrap_or(hours.clone()), is_brief)
}

/// A jewel is at the version on disk, which may have no pair yet. Until one of its pairs has a version, there is no
/// telling whether the file has changed, so it stays at the unnamed one.
fn current_version(cx: &Context, db: &Db, method: &str, proposer: &str) -> Result<Option<String>> {
    let Some(latest) = db.latest_version(method, proposer)? else { return Ok(None) };
    let own = cx.manifest.method(method).ok().filter(|_| proposer.strip_prefix(Actor::JEWEL) == Some(method));
    Ok(own.and_then(|method| jewels::version_on_disk(cx.core, &method)).or(Some(latest)))
}

fn versions(cx: &Context, db: &Db, method: &str, in_window: &Histograms) -> Result<Vec<VersionAgreement>> {
    let mut all = Vec::new();
    for proposer in in_window.proposers(false) {
        let (current, mut versions) =
            (current_version(cx, db, method, proposer)?, in_window.by_version(proposer, false));
        let pairs = versions.remove(&current).unwrap_or_default();
        all.push(VersionAgreement::of(proposer, current, true, pairs));
        let mut earlier: Vec<_> = versions.into_iter().collect();
        earlier.sort_by_key(|(_, (agree, disagree))| std::cmp::Reverse(agree + disagree));
        let earlier = earlier.into_iter().take(EARLIER_VERSIONS);
        all.extend(earlier.map(|(version, pairs)| VersionAgreement::of(proposer, version, false, pairs)));
    }
    Ok(all)
}

fn readiness(db: &Db, method: &Method, in_window: &Histograms, all: &[VersionAgreement]) -> Result<Vec<Readiness>> {
    let ever = db.sums(&method.id, &(0..i64::from(i32::MAX)), false)?.histograms;
    let is_control = method.autonomy == Autonomy::Auto;
    let proposers = in_window.proposers(is_control);
    let record = |VersionAgreement { proposer, version, .. }: &VersionAgreement| {
        let [in_window, ever] = [in_window, &ever].map(|it| it.of_version(proposer, version, is_control));
        (proposer.clone(), version.clone(), Record { in_window, ever })
    };
    let current = all.iter().filter(|it| it.current && proposers.contains(&it.proposer));
    Ok(Readiness::all(method, current.map(record).collect()))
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
            let known = declared.chain(db.counted_methods()?).filter(|method| cx.actor.sees_method(method));
            for method in known.collect::<indexmap::IndexSet<_>>() {
                let queued_count = db.item_count(Some(&method), None, Some(Status::Pending))?;
                let advised = cx.manifest.method(&method).ok().filter(|it| {
                    it.autonomy != Autonomy::Manual && it.gate().is_none() && !cx.core.options.dev && !self.brief
                });
                let sums = sums(cx, db, &method, &hours, self.brief)?;
                let versions = versions(cx, db, &method, &sums.histograms)?;
                let readiness = advised.map(|it| readiness(db, &it, &sums.histograms, &versions));
                let gated = cx.manifest.method(&method).ok().filter(|_| !self.brief);
                let auto_approval =
                    gated.map(|it| auto_approval::statuses(cx, db, &it)).transpose()?.unwrap_or_default();
                let alerts = alerts.iter().filter(|alert| alert.method_id == method).cloned().collect();
                let figures = Agreement {
                    queued_count,
                    auto_approval,
                    alerts,
                    versions,
                    people: if self.brief { None } else { team::people_on_method(cx, db, &method, &hours)? },
                    readiness: readiness.transpose()?.unwrap_or_default(),
                    version_changes: db.version_changes(&method, &hours)?,
                    never_proposed: !db.has_proposals(&method)?,
                    ..figures(&method, &hours, &sums)
                };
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
            let part = |hours: &Range<i64>| {
                let figures = figures(&self.method, hours, &sums(cx, db, &self.method, hours, self.brief)?);
                Ok(Agreement { version_changes: db.version_changes(&self.method, hours)?, ..figures })
            };
            buckets.iter().map(part).collect::<Result<_>>().map(Page::whole)
        })
    }
}
