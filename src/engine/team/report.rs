//! Counts the team's figures. It reads each decision of the period, so no screen does it unasked.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::queue::agreement::{hour_start, share};
use crate::domain::queue::sums::{Histogram, two_digits};
use crate::domain::team::period;
use crate::domain::team::report::{Counted, ReviewerFigures, TeamReport};
use crate::domain::time::Timestamp;
use crate::engine::{About, Context, Operation, ledger, queue};
use crate::store::{AuditQuery, Db, Decided};

/// A longer time between two decisions is a break.
const LONGEST_REVIEW: Duration = Duration::from_secs(300);
const FEWEST_TIMED: u64 = 10;
/// Reasons are free text, so only the first this many different ones are counted.
const MOST_REASONS: usize = 10_000;

/// The team's figures for a period.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReportTeam {
    /// A date, a date with a time, or how long ago: `30d` if left out.
    pub since: Option<String>,
    /// The same. A date is included to its end.
    pub until: Option<String>,
    /// Only this method's items, and no cells.
    pub method: Option<String>,
}

/// The times between each reviewer's decisions, in milliseconds.
#[derive(Default)]
struct Pace {
    last: HashMap<String, Timestamp>,
    gaps: Histogram<u64>,
}

impl Pace {
    fn note(&mut self, by: &str, at: Timestamp, is_bulk: bool) {
        let gap = self.last.insert(by.to_owned(), at).map(|last| at.since(last));
        if let Some(gap) = gap.filter(|gap| !is_bulk && !gap.is_zero() && *gap <= LONGEST_REVIEW) {
            self.gaps.add_one(&two_digits(gap.as_millis() as u64), 1);
        }
    }

    fn seconds(&self) -> Option<f64> {
        self.gaps.median().filter(|_| self.gaps.total() >= FEWEST_TIMED).map(|gap| *gap as f64 / 1e3)
    }
}

#[derive(Default)]
struct Counter {
    waits: Histogram<u64>,
    items: Pace,
    cells: Pace,
    reviewers: BTreeMap<String, ReviewerFigures>,
    edits: BTreeMap<String, u64>,
    reasons: BTreeMap<String, u64>,
}

impl Counter {
    fn reviewer(&mut self, name: &str) -> &mut ReviewerFigures {
        self.reviewers
            .entry(name.to_owned())
            .or_insert_with(|| ReviewerFigures { name: name.into(), ..Default::default() })
    }

    fn add(&mut self, item: Decided) {
        self.waits.add_one(&two_digits(item.at.since(item.proposed_at).as_secs()), 1);
        self.items.note(&item.by, item.at, item.is_bulk);
        let (votes, mut input) = (item.teamwork.map(|it| it.votes).unwrap_or_default(), None);
        // Of several approvers, the one who edited is the first to approve that input.
        let mut parts: BTreeMap<&String, (bool, bool)> = BTreeMap::new();
        for vote in &votes {
            let is_edit = std::mem::replace(&mut input, vote.edit.as_ref()) != vote.edit.as_ref();
            let part = parts.entry(&vote.by).or_default();
            *part = (true, part.1 || is_edit);
        }
        parts.entry(&item.by).or_insert((!item.is_dismissed, item.is_edited));
        for (name, (approved, edited)) in parts {
            let it = self.reviewer(name);
            (it.items, it.approved, it.edited) =
                (it.items + 1, it.approved + u64::from(approved), it.edited + u64::from(edited));
        }
        for field in item.edited_fields {
            *self.edits.entry(format!("{}.{field}", item.method)).or_default() += 1;
        }
        if let Some(reason) =
            item.reason.filter(|it| self.reasons.len() < MOST_REASONS || self.reasons.contains_key(it))
        {
            *self.reasons.entry(reason).or_default() += 1;
        }
    }
}

fn commonest(counts: BTreeMap<String, u64>) -> Vec<Counted> {
    let mut all: Vec<Counted> = counts.into_iter().map(|(text, count)| Counted { text, count }).collect();
    all.sort_by_key(|it| std::cmp::Reverse(it.count));
    all.truncate(5);
    all
}

impl Operation for ReportTeam {
    type Reply = TeamReport;
    const ABOUT: About = About::new("report", Need::READ, "read the team's figures");

    fn run(self, cx: &Context) -> Result<TeamReport> {
        queue::process_overdue_for_read(cx.core);
        let period = period::between(self.since.as_deref().or(Some("30d")), self.until.as_deref(), cx.now())?;
        let hours = period.start.hour()..Timestamp(period.end.0 - 1).hour() + 1;
        let period = hour_start(hours.start)..hour_start(hours.end);
        let query = AuditQuery { actor: &cx.actor, period, method: self.method.as_deref() };
        cx.read(|db| {
            query.method.map(|method| ledger::check_known(cx, db, method)).transpose()?;
            let is_counted = |id: &String| cx.actor.sees_method(id) && query.method.is_none_or(|method| method == id);
            let methods = db.counted_methods()?.into_iter().filter(is_counted);
            let automatic_items =
                methods.map(|id| Ok(db.sums(&id, &hours, true)?.tally.committed)).sum::<Result<u64>>()?;
            count(db, &query, automatic_items, cx.now())
        })
    }
}

fn count(db: &Db, query: &AuditQuery, automatic_items: u64, now: Timestamp) -> Result<TeamReport> {
    let (mut counter, mut cells, mut automatic_cells) = (Counter::default(), 0, 0);
    db.each_decided(query, |item| counter.add(item))?;
    if query.method.is_none() {
        automatic_cells = db.automatic_cells(query)?;
        db.each_review(query, |(by, at, is_bulk)| {
            cells += 1;
            counter.reviewer(&by).cells += 1;
            counter.cells.note(&by, at, is_bulk);
        })?;
    }
    let with_rate = |it: ReviewerFigures| ReviewerFigures { edit_rate: share(it.edited, it.approved), ..it };
    let mut reviewers: Vec<ReviewerFigures> = counter.reviewers.into_values().map(with_rate).collect();
    reviewers.sort_by_key(|it| std::cmp::Reverse(it.items + it.cells));
    let (seconds_per_item, seconds_per_cell) = (counter.items.seconds(), counter.cells.seconds());
    let saved = [(automatic_items, seconds_per_item), (automatic_cells, seconds_per_cell)];
    let saved = saved.into_iter().filter(|(n, _)| *n > 0).filter_map(|(n, each)| Some((n as f64 * each?) as u64));
    let (items, oldest) = (counter.waits.total(), db.oldest_waiting(query)?);
    let volume = items + automatic_items + cells + automatic_cells;
    Ok(TeamReport {
        from: query.period.start,
        to: query.period.end,
        items,
        automatic_items,
        cells,
        automatic_cells,
        volume,
        automatic_share: share(automatic_items + automatic_cells, volume),
        median_wait_seconds: counter.waits.median().copied(),
        p90_wait_seconds: counter.waits.percentile(90).copied(),
        oldest_waiting: oldest.map(|(id, _)| id),
        oldest_wait_seconds: oldest.map(|(_, since)| now.since(since).as_secs()),
        reviewers,
        commonest_edits: commonest(counter.edits),
        commonest_reasons: commonest(counter.reasons),
        seconds_per_item,
        seconds_per_cell,
        estimated_seconds_saved: saved.reduce(|a, b| a + b),
    })
}
