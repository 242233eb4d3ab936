//! A method's versions and back-tests on the Agreement screen.

use super::figures::{Figure, Query, rate, section};
use crate::console::data;
use crate::console::paint::fields::{self, Entry};
use crate::console::paint::{Text, Tone};
use crate::domain::json::Json;
use crate::domain::queue::agreement::{Agreement, PairFilter};
use crate::domain::queue::backtest::{Backtest, BacktestCase, CaseOutcome};
use crate::domain::queue::comparison::Comparison;
use crate::domain::queue::versions::{VersionAgreement, version_name};
use crate::domain::text::words::thousands;
use crate::engine::backtests::ListBacktestCases;
use crate::engine::ledger::ListPairs;

/// The latest back-test, which stands near the top.
pub fn latest_backtest(tests: &[Backtest]) -> Option<Figure> {
    tests.first().map(|test| Figure { label: "back-test".into(), ..backtest(test) })
}

/// The versions, if there are several, and the earlier back-tests.
pub fn sections(whole: &Agreement, tests: &[Backtest]) -> Vec<Figure> {
    let has_several = whole.versions.iter().any(|it| !it.current);
    let versions = whole.versions.iter().filter(|_| has_several).map(|it| version(whole, it));
    section("Versions", versions).chain(section("Earlier back-tests", tests.iter().skip(1).map(backtest))).collect()
}

fn version(whole: &Agreement, it: &VersionAgreement) -> Figure {
    let name = version_name(it.version.as_deref());
    let since =
        whole.version_changes.iter().rfind(|change| (&change.proposer, &change.version) == (&it.proposer, &it.version));
    let since = since.map(|change| format!(", from {}", change.at.format("%b %-d"))).unwrap_or_default();
    let has_others = whole.versions.iter().any(|other| other.proposer != it.proposer);
    let by = if has_others { format!(", by {}", it.proposer) } else { String::new() };
    let words = match it.agree + it.disagree {
        0 => "no pairs yet".into(),
        graded => rate(it.agreement_rate, it.interval, graded),
    };
    let words = words.and(Tone::Accent, if it.current { ", current" } else { "" }).and(Tone::Quiet, since + &by);
    let only = PairFilter::Version { proposer: it.proposer.clone(), version: it.version.clone(), is_control: false };
    let pairs = ListPairs { method: Some(whole.method_id.clone()), only: Some(only), ..ListPairs::default() };
    Figure::new(name, words, Query::Pairs(pairs)).titled(format!("version {name}"))
}

fn backtest(test: &Backtest) -> Figure {
    let tone = match test.verdict {
        Comparison::Better => Tone::Good,
        Comparison::Worse => Tone::Error,
        Comparison::Unclear => Tone::Plain,
    };
    let left_out = if test.left_out > 0 { format!("; {} left out", thousands(test.left_out)) } else { String::new() };
    let words = tone.of(test.state()).and(Tone::Plain, format!(": {}{left_out}", test.change_words()));
    let cases = ListBacktestCases { id: test.id, ..ListBacktestCases::default() };
    let words = words.and(Tone::Quiet, format!("\n{}", test.candidate_words()));
    Figure::new(&test.started_at.format("%b %-d"), words, Query::Backtest(cases))
        .titled(format!("back-test {}", test.id))
}

/// A case's line: its outcome, and how the proposal changed.
pub fn case_cells(case: &BacktestCase) -> (Text, Text) {
    let outcome =
        if case.outcome == CaseOutcome::Fixed { Tone::Good.of("✓ fixed") } else { Tone::Error.of("✗ broken") };
    let change = match &case.error {
        Some(error) => error.into(),
        None if case.new.is_null() => "now abstains".into(),
        None if case.old.is_null() => format!("no longer abstains: {}", data::gist(&case.new)).into(),
        None => {
            let changes = fields::changes(&case.old, &case.new).take(3).map(|change| change.brief());
            changes.reduce(|all, more| all.and(Tone::Quiet, " · ").then(more)).unwrap_or_default()
        }
    };
    let about: String = case.context.iter().chain(&case.subject).map(|it| format!(" · {}", data::gist(it))).collect();
    (outcome, change.and(Tone::Quiet, about))
}

/// The old proposal, the new one and the person's, in the fields where they differ.
pub fn case_entries(case: &BacktestCase) -> Vec<Entry> {
    let inputs = [Some(&case.old), Some(&case.new), case.actual.as_ref()].map(|it| it.filter(|input| !input.is_null()));
    let leaves = fields::aligned(inputs);
    let differs = |values: &[Option<&Json>; 3]| values.iter().any(|value| *value != values[0]);
    let missing = ["abstained", case.error.as_deref().unwrap_or("abstained"), case.instead()];
    let side = |(i, label): (usize, &str)| {
        let is_subject = |name: &str| case.subject.as_ref().is_some_and(|subject| subject.get(name).is_some());
        let changed = leaves
            .iter()
            .filter(|(_, values)| differs(values))
            .map(|(path, values)| (fields::label(path, "input"), values[i]));
        let lines = changed.filter(|(name, _)| !is_subject(name)).map(|(name, value)| {
            Tone::Quiet.of(format!("{name} ")).and(Tone::Plain, value.map_or("–".into(), fields::shown))
        });
        let text = lines.reduce(|all, more| all.and(Tone::Plain, "\n").then(more)).filter(|_| inputs[i].is_some());
        Entry::new(label, text.unwrap_or_else(|| inputs[i].map_or(missing[i].into(), data::gist).into()))
    };
    let mut entries: Vec<Entry> = ["old", "new", "person"].into_iter().enumerate().map(side).collect();
    entries.extend(case.reasoning.as_ref().map(|why| Entry::new("why new", why)));
    entries.extend(case.context.iter().flat_map(|context| fields::entries(context, "context")));
    entries.extend(case.subject.iter().flat_map(|subject| fields::entries(subject, "subject")));
    entries
}
