//! The dashboards read running sums. These tests count the ledger plainly, and compare.

use std::collections::BTreeMap;
use std::time::Duration;

use loupe::columns::*;
use loupe::ledger::*;
use loupe::queue::*;
use loupe::types::{Advice, Paging, PairFilter, Resolution, ReviewId, Span, Verdict};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::sorting::{Sorting, TEAMS};
use crate::support::*;

const WINDOWS: [Span; 3] = [Span::days(1), Span::days(7), Span::days(30)];

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_methods_figures_equal_a_recount_of_its_pairs(steps in prop::collection::vec((0..9u8, 0..60usize), 30..70)) {
        let desk = Desk::new("[[methods]]\nid = 'm'\nsubject = ['n']\nattribution_window = '3d'");
        for (n, (step, pick)) in steps.into_iter().enumerate() {
            let waiting = desk.run(ListItems::default()).items;
            let input = |item: &loupe::types::Item, rest: &str| Some(json(&format!(r#"{{"n":{},{rest}}}"#, item.proposed.get("n").unwrap())));
            match (step, waiting.get(pick % waiting.len().max(1))) {
                (0, Some(item)) => drop(desk.run(Approve { id: item.id, ..Default::default() })),
                (1, Some(item)) => drop(desk.run(Approve { id: item.id, input: input(item, r#""a":2,"b":1"#), ..Default::default() })),
                (2, Some(item)) => drop(desk.run(Approve { id: item.id, input: input(item, r#""a":2,"b":2"#), ..Default::default() })),
                (3, Some(item)) => drop(desk.run(Dismiss { id: item.id, ..Default::default() })),
                (4, _) => desk.clock.advance(Duration::from_secs(pick as u64 * 2_500)),
                _ => drop(desk.queue("m", &format!(r#"{{"n":{n},"a":1,"b":1}}"#))),
            }
        }
        let all = desk.run(ListPairs::default()).items;
        for window in WINDOWS.map(Some) {
            let shown = desk.run(MethodOverview { window, brief: false }).items.remove(0);
            let pairs: Vec<_> = all.iter().filter(|pair| (shown.from..shown.to).contains(&pair.resolved_at.unwrap_or(pair.proposed_at))).collect();
            let verdicts = |verdict| pairs.iter().filter(|pair| pair.verdict == Some(verdict)).count();
            let resolved = |resolution| pairs.iter().filter(|pair| pair.resolution == Some(resolution)).count();
            let (agree, disagree, edited) = (verdicts(Verdict::Agree), verdicts(Verdict::Disagree), resolved(Resolution::Edited));
            let counts = [shown.pairs.total, shown.pairs.agree, shown.pairs.disagree, shown.pairs.expired];
            prop_assert_eq!(counts.map(|n| n as usize), [pairs.len(), agree, disagree, verdicts(Verdict::Expired)]);
            prop_assert_eq!(shown.agreement_rate, share(agree, agree + disagree));
            prop_assert_eq!(shown.edit_rate, share(edited, edited + resolved(Resolution::Approved)));
            prop_assert_eq!(shown.readiness.iter().map(|it| it.agree).sum::<u64>(), agree as u64);
            let mut waits: Vec<u64> = pairs.iter().filter(|pair| pair.resolved_by.is_some()).map(|pair| pair.resolved_at.unwrap().since(pair.proposed_at).as_secs()).collect();
            waits.sort();
            let median = waits.get(waits.len().saturating_sub(1) / 2);
            // Waits are kept to two digits.
            prop_assert_eq!(shown.median_wait_seconds.zip(median).map(|(shown, exact)| shown.abs_diff(*exact) <= exact / 20), median.map(|_| true));

            let behind = |only| desk.run(ListPairs { method: Some("m".into()), window, only: Some(only), ..Default::default() }).items.len();
            prop_assert_eq!((behind(PairFilter::Graded), behind(PairFilter::Edited)), (agree + disagree, edited));
            for name in ["a", "b"] {
                let edits = pairs.iter().filter(|pair| pair.edited.as_ref().is_some_and(|it| it.get(name) != pair.proposed.get(name))).count();
                let figure = shown.most_edited_fields.iter().find(|it| it.field == name).map_or(0, |it| it.count as usize);
                prop_assert_eq!((figure, behind(PairFilter::EditedField(name.into()))), (edits, edits));
            }
            let series = desk.run(Timeseries { method: "m".into(), window, buckets: Some(6), brief: false }).items;
            prop_assert_eq!(series.iter().map(|part| part.pairs.agree).sum::<u64>(), agree as u64);
        }
    }

    #[test]
    fn a_columns_figures_equal_a_recount_of_its_reviews(steps in prop::collection::vec((0..10usize, 0..40usize), 20..40)) {
        let sorting = Sorting::new(40);
        let (desk, mut ledger) = (&sorting.desk, Vec::<(ReviewId, _, _, _, _)>::new());
        desk.fill();
        for (step, pick) in steps {
            let waiting = sorting.waiting(40);
            let cell = &waiting[pick % waiting.len()];
            match step {
                0 => desk.clock.advance(hours(pick as u64 * 3)),
                1 => drop(desk.fill()),
                2 => ledger.pop().into_iter().for_each(|(id, ..)| drop(desk.run(UndoReview { id }))),
                _ => {
                    let value = TEAMS.get(step % 4).copied();
                    let choice = value.map_or(CellChoice::NoneFits, |value| CellChoice::Change(value.into()));
                    let review = ReviewCell { table: "t".into(), field: "team".into(), row_id: cell.row_id, choice, seen: Some(cell.seen()) };
                    ledger.push((desk.run(review).review_id, desk.now(), cell.suggestion.text(), cell.confidence.unwrap(), value));
                }
            }
        }
        for window in WINDOWS.map(Some) {
            let shown = desk.run(ColumnOverview { window, buckets: Some(6) }).items.remove(0);
            let whole = &shown.acceptance;
            let reviews: Vec<_> = ledger.iter().filter(|(_, at, ..)| (whole.from..whole.to).contains(at)).collect();
            let is_right = |suggestion: &str, value: Option<&str>| suggestion == value.unwrap_or("unsure");
            let right = reviews.iter().filter(|(.., suggestion, _, value)| is_right(suggestion, *value)).count();
            let behind = |cases| desk.run(ListCases { table: "t".into(), field: "team".into(), cases, window, paging: Paging::default() }).items.len();
            prop_assert_eq!((whole.accepted as usize, whole.changed as usize, whole.rate), (right, reviews.len() - right, share(right, reviews.len())));
            prop_assert_eq!((behind(Cases::Accepted), behind(Cases::Reviews)), (right, reviews.len()));
            prop_assert_eq!((shown.counts.manual as usize, shown.trend.iter().map(|part| part.accepted).sum::<u64>()), (ledger.len(), right as u64));

            let mut in_bands = 0;
            for band in &shown.by_confidence {
                let from = |percent: u32| reviews.iter().filter(|(.., confidence, _)| percent < 100 && *confidence >= f64::from(percent) / 100.0).count();
                let count = from(band.from) - from(band.to);
                prop_assert_eq!(((band.accepted + band.changed) as usize, behind(Cases::Confidence(band.from, band.to))), (count, count));
                prop_assert_eq!(Some(band.automated), share(from(band.from), reviews.len()));
                in_bands += count;
            }
            prop_assert_eq!(in_bands, reviews.len());

            let mut confusions = BTreeMap::new();
            for (.., suggestion, _, value) in reviews.iter().filter(|(.., suggestion, _, value)| !is_right(suggestion, *value)) {
                *confusions.entry((suggestion.as_str(), *value)).or_insert(0) += 1;
            }
            prop_assert_eq!(shown.confusions.len(), confusions.len().min(10));
            for it in &shown.confusions {
                let count = confusions[&(it.suggestion.as_str(), it.value.as_deref())];
                prop_assert_eq!((it.count as usize, behind(Cases::Confusion(it.suggestion.clone(), it.value.clone()))), (count, count));
            }
        }
    }
}

#[test]
fn readiness_counts_one_proposer_at_a_time_and_never_changes_the_level() {
    let desk = Desk::new("[[methods]]\nid = 'm'\nauto_bar = 0.7");
    let other = desk.actor("other", loupe::types::ActorKind::Agent, &[]);
    let approve = |id| drop(desk.run(Approve { id, ..Default::default() }));
    (0..12).for_each(|n| approve(desk.queue("m", &n.to_string())));
    let proposal = NewProposal { input: json("99"), ..Default::default() };
    approve(other.run(Submit { method: "m".into(), proposal }).unwrap().queue_item_id.unwrap());
    let readiness = || desk.run(MethodOverview::default()).items.remove(0).readiness;
    // With no disagreement, the sequential test passes at 13 pairs.
    assert_eq!(
        readiness().iter().map(|it| (it.advice, it.pairs_needed)).collect::<Vec<_>>(),
        [(Advice::NotYet, 1), (Advice::NotYet, 12)]
    );
    approve(desk.queue("m", "12"));
    let ready = readiness().remove(0);
    assert!(
        ready.advice == Advice::Ready
            && ready.manifest_change.unwrap().contains("autonomy = \"auto\"\nsample_rate = 0.1")
    );
    assert!(!desk.read("loupe.toml").contains("autonomy"));

    let desk = Desk::new("[[methods]]\nid = 'm'\nautonomy = 'auto'\nagents = ['script']");
    assert_eq!(desk.run(MethodOverview::default()).items[0].readiness[0].advice, Advice::NoControlGroup);
}
