//! The words for a method's or a column's figures, each with the query for what is behind it.

use super::{Subject, versions};
use crate::console::app::App;
use crate::console::paint::{Text, Tone};
use crate::domain::columns::cell::CellStatus;
use crate::domain::guardrail::card::CardStatus;
use crate::domain::queue::agreement::{Agreement, PairFilter};
use crate::domain::queue::auto_approval::GateState;
use crate::domain::queue::backtest::Backtest;
use crate::domain::queue::method::{Autonomy, Method};
use crate::domain::queue::proposal::Verdict;
use crate::domain::queue::versions::VersionChange;
use crate::domain::team::people::PeopleAgreement;
use crate::domain::text::words::{count, fine_percent, percent, thousands};
use crate::domain::time::Span;
use crate::domain::training::run::TrainingRun;
use crate::engine::backtests::ListBacktestCases;
use crate::engine::guardrail::{GuardrailFigures, ListCards};
use crate::engine::ledger::{Cases, ColumnAcceptance, ListCases, ListPairs};

/// What methods and columns have in common.
pub struct Summary {
    pub name: String,
    pub rate: Option<f64>,
    pub interval: Option<[f64; 2]>,
    pub graded: u64,
    pub trend: Vec<Option<f64>>,
    /// The points of the trend in which a new version first proposed.
    pub marks: Vec<usize>,
    /// Something in the figures wants attention.
    pub has_warning: bool,
    pub figures: Vec<Figure>,
    /// Its loss takes the place of the trend, and its log is behind its figures.
    pub run: Option<Box<TrainingRun>>,
    /// The method's id, if its auto-approval is paused.
    pub paused: Option<String>,
}

pub struct Figure {
    /// The section that it begins.
    pub heading: Option<&'static str>,
    pub label: String,
    pub value: Text,
    /// What it counts, as the title of that list.
    pub title: String,
    pub query: Option<Query>,
}

#[derive(Clone)]
pub enum Query {
    Pairs(ListPairs),
    Cases(ListCases),
    Cards(ListCards),
    Backtest(ListBacktestCases),
    /// Not a list: opening it replays this method's ledger.
    WhatIf(String),
}

impl Figure {
    pub fn new(label: &str, value: impl Into<Text>, query: impl Into<Option<Query>>) -> Self {
        Self { heading: None, label: label.into(), value: value.into(), title: label.into(), query: query.into() }
    }

    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }
}

pub fn section(heading: &'static str, figures: impl Iterator<Item = Figure>) -> impl Iterator<Item = Figure> {
    figures.enumerate().map(move |(i, figure)| Figure { heading: (i == 0).then_some(heading), ..figure })
}

pub fn share(share: Option<f64>) -> String {
    share.map_or("–".into(), percent)
}

pub fn range(interval: Option<[f64; 2]>) -> String {
    interval.map(|[low, high]| format!("{}–{}", percent(low), percent(high))).unwrap_or_default()
}

pub fn rate(rate: Option<f64>, interval: Option<[f64; 2]>, graded: u64) -> Text {
    let detail = interval.map(|_| format!(" of {} ({})", thousands(graded), range(interval)));
    Tone::Strong.of(share(rate)).and(Tone::Quiet, detail.unwrap_or_default())
}

/// A share, followed by what it is a share of.
fn share_of(part: Option<f64>, whole: &str) -> Text {
    match part {
        Some(part) => Text::from(percent(part)).and(Tone::Quiet, format!(" {whole}")),
        None => share(None).into(),
    }
}

fn people(people: &PeopleAgreement) -> Figure {
    let warning = people.warning.as_ref().map(|warning| format!("\n{warning}")).unwrap_or_default();
    Figure::new("people", Text::from(people.words()).and(Tone::Warning, warning), None)
}

fn reviewer_pairs(people: &PeopleAgreement) -> impl Iterator<Item = Figure> {
    section("Among people", people.pairs.iter().map(|pair| Figure::new("reviewers", pair.words(), None)))
}

/// What happens to a method's proposals.
fn autonomy_words(method: &Method) -> &'static str {
    match method.autonomy {
        _ if method.gate().is_some() => "auto-approves some",
        Autonomy::Manual => "people only",
        Autonomy::Shadow => "graded, not run",
        Autonomy::Approve => "people approve",
        Autonomy::Auto => "runs by itself",
    }
}

impl Summary {
    pub fn of(app: &App, subject: &Subject) -> Self {
        match subject {
            Subject::Method { whole, trend, backtests } => Self::of_method(app, whole, trend, backtests),
            Subject::Column(column) => Self::of_column(column),
            Subject::Guardrail(figures) => Self::of_guardrail(figures),
            Subject::Run(run) => super::training::summary(run),
        }
    }

    fn of_guardrail(GuardrailFigures { counts, trend }: &GuardrailFigures) -> Self {
        let cards = |status: &[CardStatus]| Query::Cards(ListCards { status: status.into(), ..ListCards::default() });
        let (graded, answered) =
            (counts.allowed + counts.denied, [CardStatus::ALLOWED, &[CardStatus::Denied]].concat());
        let figures = vec![
            Figure::new("allow rate", rate(counts.rate, counts.interval, graded), cards(&answered)).titled("answered"),
            Figure::new(
                "passed",
                Text::from(thousands(counts.passed)).and(Tone::Quiet, " by the judge"),
                cards(&[CardStatus::Passed]),
            ),
            Figure::new("allowed", thousands(counts.allowed), cards(CardStatus::ALLOWED)),
            Figure::new("refused", thousands(counts.denied), cards(&[CardStatus::Denied])),
            Figure::new("unanswered", thousands(counts.unanswered), cards(CardStatus::UNANSWERED)),
            Figure::new("waiting", thousands(counts.waiting), cards(&[CardStatus::Pending])),
        ];
        let trend = trend.iter().map(|part| part.rate).collect();
        let name = "Agents' held actions (guardrail)".into();
        Self {
            name,
            rate: counts.rate,
            interval: counts.interval,
            graded,
            trend,
            marks: Vec::new(),
            has_warning: false,
            figures,
            run: None,
            paused: None,
        }
    }

    fn of_method(app: &App, whole: &Agreement, trend: &[Agreement], backtests: &[Backtest]) -> Self {
        let method = app.workspace.methods.iter().find(|method| method.id == whole.method_id);
        let all = || ListPairs { method: Some(whole.method_id.clone()), ..ListPairs::default() };
        let only = |filter: PairFilter| Query::Pairs(ListPairs { only: Some(filter), ..all() });
        let verdict = |label: &str, pairs: u64, verdict: Verdict| {
            Figure::new(label, thousands(pairs), Query::Pairs(ListPairs { verdict: Some(verdict), ..all() }))
        };
        let (pairs, level) = (&whole.pairs, method.map(|method| method.autonomy));
        let (graded, wait) = (pairs.agree + pairs.disagree, whole.median_wait_seconds.map(Span::seconds));
        let is_skewed = whole.auto_approval.iter().any(|status| status.auto_approved > 0);
        let caveat = if is_skewed { "\nreviews favour doubtful proposals" } else { "" };
        let mut figures = vec![Figure::new(
            "agreement",
            rate(whole.agreement_rate, whole.interval, graded).and(Tone::Quiet, caveat),
            only(PairFilter::Graded),
        )];
        figures.extend(whole.readiness.iter().map(|readiness| {
            let tone = match readiness.manifest_change {
                Some(_) => Tone::Good,
                None if readiness.is_warning() => Tone::Warning,
                None => Tone::Plain,
            };
            let change = readiness.manifest_change.as_ref().map(|lines| format!(". In loupe.toml:\n{lines}"));
            let is_control = level == Some(Autonomy::Auto);
            let filter = readiness.proposer.clone().map_or(PairFilter::Graded, |proposer| PairFilter::Version {
                proposer,
                version: readiness.version.clone(),
                is_control,
            });
            let words = tone.of(readiness.words()).and(Tone::Plain, change.unwrap_or_default());
            Figure::new(if is_control { "control" } else { "for auto" }, words, only(filter))
        }));
        figures.extend(whole.people.iter().map(people));
        figures.extend(versions::latest_backtest(backtests));
        figures.extend(
            method.into_iter().flat_map(|it| super::auto_approval::figures(it, whole, &app.agreement.what_ifs)),
        );
        if level == Some(Autonomy::Auto) {
            let committed =
                Text::from(thousands(pairs.committed)).and(Tone::Quiet, " ran with no person, and have no grade");
            figures.push(Figure::new("committed", committed, only(PairFilter::Committed)));
        }
        figures.extend([
            verdict("agree", pairs.agree, Verdict::Agree),
            verdict("disagree", pairs.disagree, Verdict::Disagree),
            Figure::new(
                "coverage",
                share_of(whole.coverage, "of people's runs had a proposal"),
                only(PairFilter::Covered),
            )
            .titled("covered"),
            Figure::new("edit rate", share_of(whole.edit_rate, "of approvals were edited"), only(PairFilter::Edited))
                .titled("edited"),
            Figure::new("median wait", wait.map_or("–".into(), Span::rough), only(PairFilter::Reviewed))
                .titled("reviewed"),
            Figure::new("waiting", thousands(whole.queued_count), only(PairFilter::Waiting)),
            verdict("expired", pairs.expired, Verdict::Expired),
        ]);
        figures.extend((pairs.skip > 0).then(|| verdict("skipped", pairs.skip, Verdict::Skip)));
        let edited = whole.most_edited_fields.iter().map(|edited| {
            Figure::new(
                &count(edited.count, "edit"),
                &edited.field,
                only(PairFilter::EditedField(edited.field.clone())),
            )
            .titled(format!("edits of {}", edited.field))
        });
        figures.extend(whole.people.iter().flat_map(reviewer_pairs));
        figures.extend(versions::sections(whole, backtests));
        figures.extend(section("Most edited fields", edited));
        // A proposer's first version is no change.
        let follows_another = |change: &VersionChange| {
            let is_earlier = |it: &VersionChange| it.proposer == change.proposer && it.at < change.at;
            let is_known = |version: &Option<String>| whole.version_changes.iter().any(|it| it.version == *version);
            whole.version_changes.iter().any(is_earlier)
                || whole
                    .versions
                    .iter()
                    .any(|it| it.proposer == change.proposer && !it.current && !is_known(&it.version))
        };
        Self {
            name: format!(
                "{} ({})",
                method.map_or(&whole.method_id, |method| &method.name),
                method.map_or("removed", autonomy_words)
            ),
            rate: whole.agreement_rate,
            interval: whole.interval,
            graded,
            trend: trend.iter().map(|part| part.agreement_rate).collect(),
            marks: (0..trend.len()).filter(|at| trend[*at].version_changes.iter().any(follows_another)).collect(),
            has_warning: !whole.alerts.is_empty()
                || whole.people.iter().any(|it| it.warning.is_some())
                || whole.readiness.iter().any(|readiness| readiness.is_warning())
                || whole.auto_approval.iter().any(|status| status.is_warning()),
            figures,
            run: None,
            paused: whole.auto_approval.iter().any(|it| it.state == GateState::Paused).then(|| whole.method_id.clone()),
        }
    }

    fn of_column(column: &ColumnAcceptance) -> Self {
        let (table, field) = (&column.table, &column.field);
        let cases = |cases: Cases| {
            Query::Cases(ListCases { table: table.clone(), field: field.clone(), cases, ..ListCases::default() })
        };
        let (whole, counts, standing) = (&column.acceptance, column.counts, &column.standing);
        let graded = whole.accepted + whole.changed;
        let cells = |label: &str, cells: u64, status: CellStatus| {
            let part = (cells > 0).then(|| format!(" ({})", percent(cells as f64 / counts.total() as f64)));
            Figure::new(
                label,
                Text::from(thousands(cells)).and(Tone::Quiet, part.unwrap_or_default()),
                cases(Cases::Cells(status)),
            )
        };
        let caveat = if graded > 0 && standing.goal.is_some() { "\nreviews favour doubtful cells" } else { "" };
        let acceptance = rate(whole.rate, whole.interval, graded).and(Tone::Quiet, caveat);
        let mut figures = vec![
            Figure::new("acceptance", acceptance, cases(Cases::Reviews)).titled("reviews"),
            Figure::new("accepted", thousands(whole.accepted), cases(Cases::Accepted)),
            Figure::new("changed", thousands(whole.changed), cases(Cases::Changed)),
            cells("decided", counts.manual, CellStatus::Manual),
            cells("to review", counts.review, CellStatus::Review),
            cells("automatic", counts.auto, CellStatus::Auto),
        ];
        figures.splice(1..1, column.people.iter().map(people));
        let proof = standing
            .words(counts)
            .map(Text::from)
            .into_iter()
            .chain(standing.setback().map(|why| Tone::Warning.of(why)));
        let proof = proof.reduce(|all, more| all.and(Tone::Plain, "\n").then(more));
        figures.extend(proof.map(|words| Figure::new("proof", words, cases(Cases::SpotChecks)).titled("spot checks")));
        figures.extend(
            standing.promise.as_ref().map(|it| Figure::new("goal", it, cases(Cases::SpotChecks)).titled("spot checks")),
        );
        let later = standing.proof.as_ref().map(|proof| proof.watch.sample).filter(|sample| sample.checks > 0);
        figures.extend(later.map(|sample| {
            Figure::new("new rows", sample.words(), cases(Cases::LaterChecks)).titled("checks on new rows")
        }));
        let bands = column.by_confidence.iter().map(|band| {
            let (reviews, label) = (band.accepted + band.changed, format!("{}–{}%", band.from, band.to));
            let right = format!("{} of {}", percent(band.accepted as f64 / reviews as f64), thousands(reviews));
            Figure::new(&label, right, cases(Cases::Confidence(band.from, band.to)))
                .titled(format!("reviews at {label}"))
        });
        figures.extend(section("Right, by confidence", bands));
        let thresholds = column.by_confidence.iter().map(|band| {
            let value = format!("{} automated, {} wrong", percent(band.automated), fine_percent(band.error));
            let label = format!("from {}%", band.from);
            Figure::new(&label, value, cases(Cases::Confidence(band.from, 100))).titled(format!("reviews {label}"))
        });
        figures.extend(section("Those reviews under a threshold", thresholds));
        let confusions = column.confusions.iter().map(|it| {
            let change = format!("{} → {}", it.suggestion, it.value.as_deref().unwrap_or("(none fits)"));
            Figure::new(
                &count(it.count, "time"),
                &change,
                cases(Cases::Confusion(it.suggestion.clone(), it.value.clone())),
            )
            .titled(change)
        });
        figures.extend(section("Commonest confusions", confusions.filter(|_| column.tags.is_empty())));
        let tags = column.tags.iter().map(|it| {
            let changes = format!("added {}, taken off {}", count(it.added, "time"), count(it.removed, "time"));
            Figure::new(&it.tag, changes, cases(Cases::Tag(it.tag.clone()))).titled(format!("changes to {}", it.tag))
        });
        figures.extend(section("Tags that reviewers corrected", tags));
        figures.extend(column.people.iter().flat_map(reviewer_pairs));
        Self {
            name: format!("{table} · {field} (AI column)"),
            rate: whole.rate,
            interval: whole.interval,
            graded,
            trend: column.trend.iter().map(|part| part.rate).collect(),
            marks: Vec::new(),
            has_warning: standing.setback().is_some() || column.people.iter().any(|it| it.warning.is_some()),
            figures,
            run: None,
            paused: None,
        }
    }
}
