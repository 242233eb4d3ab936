use super::*;

/// Draws from a set with `errors` wrong answers, ten checks between looks, until the trial ends.
fn attempt(trial: Trial, errors: u64, next_stake: f64, random: &mut fastrand::Rng) -> (Sample, Finding) {
    let (mut verdicts, mut errors) = (Vec::new(), errors);
    loop {
        for _ in 0..(10 + verdicts.len() / 10).min(trial.size as usize - verdicts.len()) {
            let is_wrong = random.u64(..trial.size - verdicts.len() as u64) < errors;
            errors -= u64::from(is_wrong);
            verdicts.push(!is_wrong);
        }
        match trial.read(verdicts.iter().copied(), next_stake) {
            (_, Finding::Open { .. }) => {}
            ended => return ended,
        }
    }
}

#[test]
fn a_judge_just_past_the_bound_is_certified_in_at_most_one_life_in_twenty() {
    let mut random = fastrand::Rng::with_seed(1);
    for (size, max_error, expected_error) in [(2_000, 0.05, 0.02), (300, 0.05, 0.005), (20_000, 0.1, 0.06)] {
        let errors = (size as f64 * max_error) as u64 + 1;
        let mut is_ever_certified = || {
            let mut spent = Spent::default();
            (0..5).any(|_| {
                let trial = Trial { size, max_error, expected_error, stake: spent.next_stake() };
                spent = spent.and(trial.stake);
                attempt(trial, errors, spent.next_stake(), &mut random).1 == Finding::Within
            })
        };
        let certified = (0..2_000).filter(|_| is_ever_certified()).count();
        eprintln!("{errors} wrong of {size}: {certified} of 2,000 certified within five attempts");
        assert!(certified <= 100, "{certified} of 2,000 with {errors} of {size} wrong");
    }
}

#[test]
fn a_judge_at_half_the_bound_is_mostly_certified_and_at_about_the_foretold_cost() {
    let (mut random, stake) = (fastrand::Rng::with_seed(2), Spent::default().next_stake());
    let trial = Trial { size: 10_000, max_error: 0.05, expected_error: 0.025, stake };
    let next_stake = Spent::default().and(stake).next_stake();
    let runs: Vec<_> = (0..300).map(|_| attempt(trial, 250, next_stake, &mut random)).collect();
    let certified = runs.iter().filter(|(_, finding)| *finding == Finding::Within).count();
    let mean = runs.iter().map(|(sample, _)| sample.checks).sum::<u64>() / 300;
    let Finding::Open { checks_left } = trial.read([], next_stake).1 else { panic!("settled with no checks") };
    assert!(certified >= 240 && mean.abs_diff(checks_left) < checks_left / 4, "{certified}, {mean}, {checks_left}");
}

#[test]
fn stakes_never_add_up_to_more_than_the_risk() {
    let spent = (0..1_000).fold(Spent::default(), |spent, _| spent.and(spent.next_stake()));
    assert!(spent.risk <= RISK && spent.next_stake() > 0.0);
}

#[test]
fn calibration_believes_reviews_over_the_stated_confidence() {
    let reviews = |confidence: f64, wrong: usize| (0..400).map(|i| (confidence, i >= wrong)).collect::<Vec<_>>();
    assert!((Calibration::fit(&reviews(0.9999, 200), 0.0).error_at(0.9999) - 0.5).abs() < 0.05);
    assert!(Calibration::fit(&reviews(0.6, 0), 0.0).error_at(0.6) < 0.01);
    assert!((0.1..0.15).contains(&Calibration::fit(&[], 0.0).error_at(0.9)));
}

#[test]
fn a_plan_leaves_out_doubtful_cells_and_lets_a_learner_have_them_first() {
    let (stated, bound) = (Calibration::fit(&[], 0.0), (0.05, 0.0375));
    let answers = [(0.99, 3_000), (0.5, 1_000)];
    let fixed = Plan::of(&answers, 4_100, &stated, None, bound);
    assert_eq!((fixed.freeze.map(|(threshold, _)| threshold), fixed.reviews), (Some(0.99), 1_100));
    assert_eq!(Plan::of(&answers, 4_100, &stated, Some(100), bound).freeze, None);
    assert!(Plan::of(&answers[..1], 3_100, &stated, Some(1_100), bound).freeze.is_some());

    let small = Plan::of(&[(0.98, 200)], 200, &stated, None, bound);
    assert!(small.is_too_costly && small.freeze.is_none() && small.checks > 100);
}

#[test]
fn the_watch_is_quiet_within_the_bound_and_quick_past_it() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut alarms = |error: f64, checks: u64| {
        (0..200).filter(|_| Watch::read((1..=checks).map(|n| (n, random.f64() >= error)), 0.05).is_alarm).count()
    };
    assert!(alarms(0.025, 200) <= 20);
    assert!(alarms(0.1, 200) >= 180);
    assert_eq!(alarms(1.0, 4), 200);
    let drift = Watch::read([(3, true), (9, true), (12, false), (20, true), (21, false)], 0.05);
    assert_eq!((drift.last_good, drift.since, drift.is_alarm), (9, Sample { checks: 3, errors: 2 }, false));
}
