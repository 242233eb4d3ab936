//! `jewels …`: the ledger.

use clap::{Args, Subcommand};

use super::Globals;
use super::arguments::PagingArgs;
use super::output::Exit;
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::queue::agreement::{Agreement, PairFilter};
use crate::domain::queue::alert::AlertKind;
use crate::domain::queue::readiness::Advice;
use crate::domain::queue::versions::version_name;
use crate::domain::text::words::percent;
use crate::domain::time::Span;
use crate::engine::ledger;

#[derive(Args)]
pub struct Window {
    /// How far back to count, as in 24h or 90d: 30d by default
    #[arg(long, value_name = "TIME")]
    pub window: Option<Span>,
}

#[derive(Subcommand)]
pub enum Jewels {
    /// Show each method's agreement rate, with its 95% interval, and whether it has earned auto
    Overview(Window),
    /// List proposals beside what people did, the latest first
    Pairs {
        /// Only this method's
        #[arg(long)]
        method: Option<String>,
        /// Only those with this verdict: agree, disagree, skip, expired or ungraded
        #[arg(long, value_parser = ["agree", "disagree", "skip", "expired", "ungraded"], hide_possible_values = true)]
        verdict: Option<String>,
        /// Only the latest, as in 24h or 90d
        #[arg(long, value_name = "TIME")]
        window: Option<Span>,
        /// Only those that were approved with no person
        #[arg(long)]
        auto_approved: bool,
        /// Only those after this item
        #[arg(long, value_name = "ID", requires = "auto_approved")]
        since: Option<ItemId>,
        #[command(flatten)]
        paging: PagingArgs,
    },
    /// Show one pair: proposed, edited and final
    Pair { id: ItemId },
    /// Show a method's figures for each part of the window
    Timeseries {
        method: String,
        #[command(flatten)]
        window: Window,
        /// How many parts: 24 by default
        #[arg(long, value_name = "N")]
        buckets: Option<u32>,
    },
    #[command(flatten)]
    Authoring(super::jewels::Authoring),
    #[command(flatten)]
    Backtests(super::backtests::Backtests),
    #[command(flatten)]
    Training(super::training::Training),
}

pub fn rate(rate: Option<f64>, interval: Option<[f64; 2]>) -> [String; 2] {
    [
        rate.map_or("-".into(), percent),
        interval.map_or("-".into(), |[low, high]| format!("{} to {}", percent(low), percent(high))),
    ]
}

fn figures(first: String, figures: &Agreement) -> Vec<String> {
    let [agreement, interval] = rate(figures.agreement_rate, figures.interval);
    let [coverage, edited] = [figures.coverage, figures.edit_rate].map(|share| share.map_or("-".into(), percent));
    vec![
        first,
        agreement,
        interval,
        figures.pairs.total.to_string(),
        coverage,
        edited,
        figures.queued_count.to_string(),
        (figures.pairs.agree + figures.pairs.disagree).to_string(),
        figures.pairs.committed.to_string(),
    ]
}

fn advice(figures: &Agreement) -> impl Iterator<Item = String> {
    let method = &figures.method_id;
    let readiness = figures.readiness.iter().filter(|it| it.proposer.is_some() || it.is_warning()).map(move |it| {
        let change =
            it.manifest_change.as_ref().map(|lines| format!(" In loupe.toml:\n    {}", lines.replace('\n', "\n    ")));
        let warning = if it.is_warning() { "warning: " } else { "" };
        let is_slow = it.advice == Advice::NotYet && it.agree + it.disagree >= 200;
        let hint = is_slow.then(|| format!(" To skip its easy cases: loupe methods whatif {method}"));
        format!("{method}: {warning}{}.{}", it.words(), change.or(hint).unwrap_or_default())
    });
    let statuses = figures.auto_approval.iter().map(move |it| {
        format!(
            "{method}: auto-approved {}.\n    Budget: {}.\n    Spot checks: {}.",
            it.words(),
            it.budget_words(),
            it.check_words()
        )
    });
    let alerts = figures.alerts.iter().filter(|alert| alert.kind != AlertKind::BelowBar);
    let has_several = figures.versions.iter().any(|it| !it.current);
    let versions = figures.versions.iter().filter(move |_| has_several).map(move |it| {
        let (name, now) = (version_name(it.version.as_deref()), if it.current { " (current)" } else { "" });
        format!(
            "{method}: version {name}{now} of {} agrees in {} of {}.",
            it.proposer,
            it.agree,
            it.agree + it.disagree
        )
    });
    let people = figures.people.iter().flat_map(|people| people.lines()).map(move |line| format!("{method}: {line}"));
    versions
        .chain(people)
        .chain(readiness)
        .chain(statuses)
        .chain(alerts.map(|alert| format!("warning: {}", alert.with_next_step())))
}

impl Jewels {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let (session, out) = (|| globals.session(), globals.output());
        let headings =
            |first| [first, "agreement", "interval", "pairs", "coverage", "edited", "queued", "graded", "committed"];
        match self {
            Self::Authoring(command) => command.run(globals),
            Self::Backtests(command) => return command.run(globals),
            Self::Training(command) => command.run(globals),
            Self::Overview(Window { window }) => {
                let mut page = session()?.run(ledger::MethodOverview { window, brief: false })?;
                let if_empty = match page.items.is_empty() {
                    true => "No methods yet. Add one: loupe methods add NAME",
                    false => "Nothing has been proposed yet. `loupe methods list` has the methods.",
                };
                page.items.retain(|method| out.json || !method.never_proposed);
                out.rows(&page, &headings("method"), |method| figures(method.method_id.clone(), method), if_empty)?;
                let advice: Vec<String> = page.items.iter().flat_map(advice).collect();
                if out.json || advice.is_empty() {
                    Ok(())
                } else {
                    out.emit(&(), |_| format!("\n{}", advice.join("\n")))
                }
            }
            Self::Pairs { method, verdict, window, auto_approved, since, paging } => {
                let ungraded = verdict.as_deref() == Some("ungraded");
                let verdict = verdict.filter(|_| !ungraded).map(|verdict| verdict.parse()).transpose()?;
                let page = session()?.run(ledger::ListPairs {
                    method,
                    verdict,
                    ungraded,
                    window,
                    only: auto_approved.then_some(PairFilter::AutoApproved { proposer: None, since }),
                    paging: paging.into(),
                })?;
                out.list(
                    &page,
                    &["id", "method=methodId", "mode", "verdict", "resolution", "by=resolvedBy", "subject"],
                    "No pairs.",
                )
            }
            Self::Pair { id } => out.record(&session()?.run(ledger::ShowPair { id })?),
            Self::Timeseries { method, window: Window { window }, buckets } => {
                let page = session()?.run(ledger::Timeseries { method, window, buckets, brief: false })?;
                let row = |part: &Agreement| {
                    let versions = part.version_changes.iter().map(|it| version_name(it.version.as_deref()));
                    let versions =
                        versions.collect::<indexmap::IndexSet<_>>().into_iter().collect::<Vec<_>>().join(", ");
                    [figures(part.from.format("%Y-%m-%d %H:%M"), part), vec![versions]].concat()
                };
                out.rows(&page, &[&headings("from (UTC)")[..], &["new version"]].concat(), row, "")
            }
        }
        .map(|()| Exit::Done)
    }
}
