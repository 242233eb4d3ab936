//! Seeded simulations of the goals of accuracy and recall, and of the intervals.

use fastrand::Rng;

use super::*;

/// An answer of a made-up judge.
#[derive(Clone, Copy)]
struct Answer {
    /// The chance of error that the judge claims.
    risk: f64,
    is_wrong: bool,
}

/// Where a set's errors are.
#[derive(Clone, Copy, Debug)]
enum Errors {
    AsForetold,
    /// Among the surest answers, which the draw favours least.
    Hidden,
    Anywhere,
}

fn answers(size: usize, wrong: usize, errors: Errors, random: &mut Rng) -> Vec<Answer> {
    let risk = |i: usize| 0.002 + 0.3 * (i as f64 / size as f64).powi(6);
    let weight = |i: usize| match errors {
        Errors::AsForetold => risk(i),
        Errors::Hidden => risk(i).powi(-3),
        Errors::Anywhere => 1.0,
    };
    let order = draw_order((0..size).map(|i| (i, weight(i))).collect(), random);
    order.into_iter().enumerate().map(|(rank, (i, _))| Answer { risk: risk(i), is_wrong: rank < wrong }).collect()
}

fn audit_of(set: &[Answer], allowed: u64, stake: f64) -> Audit {
    let risks = Risks::of(set.iter().map(|answer| answer.risk));
    let terms = AuditPlan::of(&risks, 0, None, stake, allowed).now;
    let weight = set.iter().map(|answer| weight_of(answer.risk, terms.pivot)).sum();
    Audit { allowed: allowed as i64, covered: set.len() as u64, bet: terms.bet, pivot: terms.pivot, weight, risks }
}

fn drawn(set: &[Answer], pivot: f64, random: &mut Rng) -> (Vec<Answer>, Vec<Check>) {
    let order = draw_order(set.iter().map(|it| (*it, weight_of(it.risk, pivot))).collect(), random);
    order.into_iter().map(|(it, weight)| (it, Check { is_right: !it.is_wrong, is_seen: true, weight })).unzip()
}

fn wrong(set: &[Answer]) -> u64 {
    set.iter().filter(|answer| answer.is_wrong).count() as u64
}

/// Checks, with a look after every few, until the audit is passed or `most` are done. `allowed` is given the errors
/// that have been found. Returns the answers that are left, and whether it was passed.
fn run(
    set: &[Answer],
    audit: &Audit,
    (stake, most): (f64, usize),
    allowed: impl Fn(u64) -> i64,
    random: &mut Rng,
) -> (Vec<Answer>, bool) {
    let ((order, checks), mut audit, mut done) = (drawn(set, audit.pivot, random), audit.clone(), 0);
    loop {
        audit.allowed = allowed(wrong(&order[..done]));
        let is_passed =
            audit.is_passed(Evidence { size: set.len() as u64, weight: audit.weight, checks: &checks[..done] }, stake);
        if is_passed || done == most {
            return (order[done..].to_vec(), is_passed);
        }
        done = (done + 3 + done / 25).min(most);
    }
}

const RUNS: usize = 1_000;

#[test]
fn a_column_that_misses_its_accuracy_is_certified_in_at_most_one_run_in_twenty() {
    let (mut random, stake) = (Rng::with_seed(1), Spent::default().next_audit_stake());
    for (errors, count) in
        [(Errors::Hidden, 24), (Errors::Hidden, 32), (Errors::Anywhere, 40), (Errors::AsForetold, 60)]
    {
        let set = answers(400, count, errors, &mut random);
        let allowed = Goal::Accuracy { share: 0.95 }.allowance(400);
        let audit = audit_of(&set, allowed as u64, stake);
        let is_false = |_: &usize| wrong(&run(&set, &audit, (stake, 400), |_| allowed, &mut random).0) as i64 > allowed;
        let certified = (0..RUNS).filter(is_false).count();
        eprintln!("accuracy, {count} errors {errors:?}: {certified} of {RUNS} falsely certified");
        assert!(certified <= RUNS / 20, "{certified} with {count} errors {errors:?}");
    }
}

#[test]
fn a_column_that_misses_its_recall_is_certified_in_at_most_one_run_in_twenty() {
    let (mut random, stake) = (Rng::with_seed(2), Spent::default().next_audit_stake());
    let goal = Goal::Recall { option: "include".into(), share: 0.95 };
    for (found, hidden, errors) in [(100, 8, Errors::Hidden), (100, 14, Errors::Anywhere), (25, 3, Errors::Hidden)] {
        let set = answers(300, hidden, errors, &mut random);
        let audit = audit_of(&set, goal.allowance(found) as u64, stake);
        let is_false = |_: &usize| {
            let missed = wrong(&run(&set, &audit, (stake, 300), |more| goal.allowance(found + more), &mut random).0);
            (missed as f64) > 0.05 * (found + hidden as u64) as f64
        };
        let certified = (0..RUNS).filter(is_false).count();
        eprintln!("recall, {found} found and {hidden} {errors:?}: {certified} of {RUNS} falsely certified");
        assert!(certified <= RUNS / 20, "{certified} with {found} found and {hidden} {errors:?}");
    }
}

/// A person gives each goal a while and then switches: an error bound, accuracy, the same loosened to just under the
/// truth, and recall. Each time the goal is set so that the rows that are left just miss it.
#[test]
fn switching_goals_midway_certifies_a_false_one_in_at_most_one_life_in_twenty() {
    let mut random = Rng::with_seed(3);
    let whole = answers(500, 40, Errors::Anywhere, &mut random);
    let terms = audit_of(&whole, 25, 0.01);
    let mut is_ever_false = |first_is_bound: bool| {
        let (mut spent, mut set) = (Spent::default(), whole.clone());
        for turn in 0..4 {
            if (turn % 2 == 0) == first_is_bound {
                let (size, stake) = (set.len() as u64, spent.next_stake());
                let trial =
                    Trial { size, max_error: (wrong(&set) - 1) as f64 / size as f64, expected_error: 0.02, stake };
                let (order, checks) = drawn(&set, 1.0, &mut random);
                if trial.read(checks[..100].iter().map(|check| check.is_right), 0.01).1 == Finding::Within {
                    return true;
                }
                (spent, set) = (spent.and(stake), order[100..].to_vec());
            } else {
                let (stake, errors) = (spent.next_audit_stake(), wrong(&set) as i64);
                let weight = set.iter().map(|answer| weight_of(answer.risk, terms.pivot)).sum();
                let audit = Audit { weight, ..terms.clone() };
                let (left, is_passed) = run(&set, &audit, (stake, 100), |found| errors - found as i64 - 1, &mut random);
                if is_passed {
                    return true;
                }
                (spent, set) = (spent.and(stake), left);
            }
            if wrong(&set) < 2 {
                break;
            }
        }
        false
    };
    for first_is_bound in [true, false] {
        let certified = (0..RUNS).filter(|_| is_ever_false(first_is_bound)).count();
        eprintln!("switching, first a bound {first_is_bound}: {certified} of {RUNS} falsely certified");
        assert!(certified <= RUNS / 20, "{certified}");
    }
}

#[test]
fn a_good_set_is_certified_at_about_the_foretold_cost_and_weights_make_that_less() {
    let (mut random, stake) = (Rng::with_seed(4), Spent::default().next_audit_stake());
    let set = answers(1_000, 45, Errors::AsForetold, &mut random);
    let audit = audit_of(&set, 50, stake);
    let even = Audit { pivot: 1.0, weight: 1_000.0, bet: 0.3, ..audit.clone() };
    let mut mean = |audit: &Audit| {
        (0..100).map(|_| 1_000 - run(&set, audit, (stake, 1_000), |_| 50, &mut random).0.len()).sum::<usize>() as u64
            / 100
    };
    let (weighted, uniform) = (mean(&audit), mean(&even));
    let foretold = AuditPlan::of(&audit.risks, 0, None, stake, 50).checks;
    assert!(weighted.abs_diff(foretold) < foretold / 4 && weighted < uniform, "{weighted}, {foretold}, {uniform}");
}

#[test]
fn a_check_that_nobody_looked_at_uses_up_the_allowance() {
    let set = answers(200, 0, Errors::Anywhere, &mut Rng::with_seed(5));
    let (audit, unseen) = (audit_of(&set, 10, 0.045), Check { is_right: false, is_seen: false, weight: 1.0 });
    let read = |checks: &[Check]| audit.read(Evidence { size: 200, weight: audit.weight, checks }, 0.045, false).1;
    assert!(matches!(read(&[unseen; 10]), Finding::Open { .. }));
    assert_eq!(read(&[unseen; 11]), Finding::Hopeless);
}

/// The person stops at the first look at which the interval is wrong, if there is one.
#[test]
fn the_interval_for_finishing_early_holds_wherever_a_person_stops() {
    let mut random = Rng::with_seed(6);
    for (count, pivot) in [(6, 1.0), (45, 1.0), (45, 0.01)] {
        let set = answers(300, count, Errors::Hidden, &mut random);
        let weight = set.iter().map(|answer| weight_of(answer.risk, pivot)).sum();
        let is_ever_wrong = |_: &usize| {
            let (order, checks) = drawn(&set, pivot, &mut random);
            [5, 15, 30, 60, 120].into_iter().any(|done| {
                let evidence = Evidence { size: 300, weight, checks: &checks[..done] };
                let interval = ErrorInterval::of(evidence, 300 - done as u64, 0);
                !(interval.fewest..=interval.most).contains(&wrong(&order[done..]))
            })
        };
        let missed = (0..400).filter(is_ever_wrong).count();
        eprintln!("finishing, {count} errors: the interval missed in {missed} of 400");
        assert!(missed <= 20, "{missed} with {count} errors");
    }
}

/// The judge gives a rare option to too few rows, or a common one to too many.
#[test]
fn the_interval_for_an_options_share_covers_the_truth_wherever_the_checks_stop() {
    let mut random = Rng::with_seed(7);
    for (right, wrongly_in, wrongly_out) in [(10, 0, 12), (100, 30, 0), (60, 15, 15)] {
        let rows = [("a", "a", right), ("a", "b", wrongly_in), ("b", "a", wrongly_out), ("b", "b", 300)];
        let rows: Vec<(&str, &str)> =
            rows.into_iter().flat_map(|(answer, truth, n)| vec![(answer, truth); n]).collect();
        let weighted: Vec<_> = rows.into_iter().enumerate().map(|(i, row)| (row, 1.0 + (i % 4) as f64)).collect();
        let mut set = CheckedSet::default();
        weighted.iter().for_each(|((answer, _), weight)| set.add(answer, *weight));
        let is_ever_wrong = |_: &usize| {
            let order = draw_order(weighted.clone(), &mut random);
            [20, 60, 150].into_iter().any(|done| {
                let check = |&((answer, truth), weight): &((&str, &str), f64)| SetCheck {
                    answer: answer.into(),
                    weight,
                    value: Some(Some(truth.into())),
                };
                set.checks = order[..done].iter().map(check).collect();
                let (most_in, most_out) = set.most_misplaced(|answer| answer == "a", RISK / 2.0);
                let count =
                    |is_it: fn(&(&str, &str)) -> bool| order[done..].iter().filter(|it| is_it(&it.0)).count() as u64;
                let (written, truth) = (count(|row| row.0 == "a"), count(|row| row.1 == "a"));
                !(written.saturating_sub(most_in)..=written + most_out).contains(&truth)
            })
        };
        let missed = (0..400).filter(is_ever_wrong).count();
        eprintln!("shares, {wrongly_in} wrongly in and {wrongly_out} out: the interval missed in {missed} of 400");
        assert!(missed <= 20, "{missed} with {wrongly_in} wrongly in and {wrongly_out} wrongly out");
    }
}
