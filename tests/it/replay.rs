use crate::support::sorting::{TEAMS, message};
use crate::support::*;

fn desk(rows: usize, label: impl Fn(usize) -> &'static str) -> Desk {
    let (desk, mut random) = (Desk::new(""), fastrand::Rng::with_seed(3));
    let lines: String =
        (0..rows).map(|row| format!("{},{}\n", message(row % 4, &mut random), label(row % 4))).collect();
    desk.write("a.csv", format!("text,team\n{lines}"));
    desk
}

const REPLAY: &str = "replay a.csv --source text --label team --encoder ngrams";

#[test]
fn a_replay_reports_the_share_reviewed_and_the_true_error_and_repeats_by_seed() {
    let desk = desk(800, |topic| TEAMS.get(topic).copied().unwrap_or_default());
    let [first, again] = [(); 2].map(|()| desk.cli(&format!("{REPLAY} --seed 4 --json")));
    let number = |name: &str| first.at(name).parse::<u64>().unwrap();
    assert_eq!((number("rows"), number("reviewed") + number("auto")), (800, 800));
    assert!(
        number("spotChecks") >= 55 && number("auto") > 400 && number("autoErrors") * 20 <= number("auto"),
        "{}",
        first.stdout
    );
    assert!(number("reviewed") >= 200 - number("autoErrors"), "rows that fit no option go to a person");
    assert_eq!(first.at("curve"), again.at("curve"));
    assert!(desk.run(loupe::admin::Describe::default()).tables.is_empty(), "the workspace is not touched");
}

#[test]
fn a_replay_names_what_is_wrong_with_its_labels() {
    let desk = desk(20, |_| "same");
    assert!(desk.cli(REPLAY).stderr.contains("'team' has 1 different label"));
    assert!(desk.cli(&REPLAY.replace("--label team", "--label teem")).stderr.contains("team"));
    assert!(desk.cli(&format!("{REPLAY} --choices a,b")).stderr.contains("Check their spelling"));
}

/// It has measured 41% wrong at first, and 26% after 100 reviews, on this sample of Banking77.
#[test]
#[ignore = "it needs the encoder, and LOUPE_BANKING_500 to name a file; .ci/run runs it where that file is"]
fn on_real_data_the_judge_is_about_as_good_as_it_has_been() {
    let file = std::fs::canonicalize(std::env::var("LOUPE_BANKING_500").unwrap()).unwrap();
    let replayed =
        Desk::new("").reply(&format!("replay '{}' --source text --label label --accuracy 0.9", file.display()));
    let curve: Vec<(u64, f64)> = serde_json::from_value(replayed["curve"].clone()).unwrap();
    let error_after = |reviews: u64| curve.iter().find(|(done, _)| *done >= reviews).unwrap().1;
    assert!(error_after(0) < 0.45, "{curve:?}");
    assert!(error_after(100) < 0.3, "{curve:?}");
}
