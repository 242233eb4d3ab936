//! The goals of accuracy and recall, choosing among goals, and stopping early.

use loupe::Code;
use loupe::columns::*;
use loupe::types::{Goal, ProofState, Stage};

use crate::support::sorting::*;
use crate::support::*;

fn accuracy(share: f64) -> ColumnOptions {
    ColumnOptions::default().accuracy(share)
}

fn errors(sorting: &Sorting) -> u64 {
    sorting.written().iter().filter(|(_, is_right)| !is_right).count() as u64
}

fn finish(sorting: &Sorting, step: FinishStep) -> loupe::Result<Column> {
    sorting.desk.owner.run(FinishReview { table: "t".into(), field: "team".into(), step })
}

/// One row in twenty is about fraud, and half of those read like billing.
fn with_rare_fraud(rows: usize) -> Sorting {
    let mut sorting = Sorting::new(0);
    sorting.add(rows, |i, random| match i % 40 {
        0 => (message(2, random), Some("fraud")),
        20 => (message(0, random), Some("fraud")),
        _ => (message(i % 2, random), Some(TEAMS[i % 2])),
    });
    sorting
}

#[test]
fn accuracy_saves_reviews_where_no_set_is_within_the_bound() {
    let mut sorting = Sorting::noisy(500, 13, accuracy(0.95));
    let column = sorting.review_all();
    assert_eq!((column.standing.stage, column.max_error), (Stage::Certified, None));
    assert_eq!(column.goal, Some(Goal::Accuracy { share: 0.95 }));
    assert!(column.counts.auto > 100 && errors(&sorting) <= 25, "{:?}, {} wrong", column.counts, errors(&sorting));
    assert_eq!((column.standing.how.proven, column.standing.restated), (column.counts.auto, None));
    let shown = sorting.desk.cli("columns show t team").stdout;
    assert!(
        shown.contains("Certified at 95% accuracy") && shown.contains("95% of the finished column is right"),
        "{shown}"
    );
}

#[test]
fn with_a_useless_judge_accuracy_goes_on_checking_and_never_fails() {
    let mut sorting = Sorting::noisy(200, 200, accuracy(0.9));
    sorting.random.shuffle(&mut sorting.labels);
    let column = sorting.review_all();
    assert_eq!(column.standing.stage, Stage::Certified);
    assert!(column.counts.auto >= 20 && errors(&sorting) <= 20, "{:?}, {} wrong", column.counts, errors(&sorting));
}

#[test]
fn cells_accepted_in_bulk_do_not_count_as_right_and_checks_are_drawn_from_them() {
    let mut sorting = Sorting::noisy(400, 400, accuracy(0.95));
    sorting.review_until(|column| column.counts.manual >= 20);
    let cells = sorting.waiting(1_000).into_iter().filter(|cell| cell.suggestion.as_str() != Some("unsure"));
    let cells: Vec<_> = cells.map(|cell| SeenCell { row_id: cell.row_id, seen: Some(cell.seen()) }).collect();
    let accepted = sorting.desk.run(AcceptCells { table: "t".into(), field: "team".into(), cells }).accepted;
    sorting.review_until(|column| column.standing.stage == Stage::Checking);
    let check = sorting.waiting(1).remove(0);
    assert!(check.spot_check && accepted.iter().any(|it| it.row_id == check.row_id));
    let standing = sorting.review_all().standing;
    assert_eq!(standing.stage, Stage::Certified);
    assert!(standing.how.proven_bulk > 100 && standing.how.proven_bulk == standing.how.bulk, "{:?}", standing.how);
}

#[test]
fn recall_shows_the_likeliest_first_and_finds_the_rows_that_the_judge_cannot_tell() {
    let mut sorting = with_rare_fraud(800);
    sorting.desk.run(change().with(ColumnOptions::default().recall("Fraud", 0.9)));
    let column = sorting.review_all();
    let is_fraud = |(review, _): &&(Reviewed, bool)| review.value.as_str() == Some("fraud");
    let (early, found) =
        (sorting.reviews[..150].iter().filter(is_fraud).count(), sorting.reviews.iter().filter(is_fraud).count());
    assert!(early >= 20 && found >= 36 && column.counts.auto > 0, "{early}, {found}, {:?}", column.counts);
    assert_eq!(column.standing.stage, Stage::Certified);
    assert!(
        column
            .warnings
            .iter()
            .all(|warning| warning.option.as_deref() != Some("fraud") || warning.code != "rare_option")
    );
}

#[test]
fn a_recall_goal_says_early_that_few_rows_need_most_of_the_table() {
    let mut sorting = with_rare_fraud(400);
    sorting.desk.run(change().with(ColumnOptions::default().recall("fraud", 0.95)));
    let column = sorting.review_until(|column| column.counts.manual >= 40);
    assert!(column.warnings.iter().any(|warning| warning.code == "few_sought"), "{:?}", column.standing);
}

#[test]
fn a_certificate_that_could_miss_a_rare_option_says_so() {
    let mut sorting = with_rare_fraud(1_000);
    sorting.desk.run(change().with(accuracy(0.95)));
    let column = sorting.review_all();
    let warning = column.warnings.iter().find(|warning| warning.code == "rare_option").unwrap();
    assert_eq!((column.standing.stage, warning.option.as_deref()), (Stage::Certified, Some("fraud")));
    assert!(warning.message.contains("--recall fraud=0.95"), "{}", warning.message);
    assert_eq!(sorting.desk.reply("columns show t team")["warnings"][0]["option"], "fraud");
    assert!(sorting.desk.cli("columns report t team").stdout.contains("--recall fraud=0.95"));
}

#[test]
fn a_column_has_one_goal_and_a_wrong_one_is_refused_with_the_cause() {
    let sorting = Sorting::new(3);
    let set = |change: SetColumn, options: ColumnOptions| sorting.desk.owner.run(change.with(options));
    refused(set(change(), accuracy(95.0)), Code::Invalid, "0.95 for 95%");
    refused(set(change(), accuracy(0.9).recall("fraud", 0.9)), Code::Invalid, "one goal");
    refused(set(SetColumn { max_error: Some(0.1), ..change() }, accuracy(0.9)), Code::Invalid, "one goal");
    refused(set(change(), ColumnOptions::default().recall("frod", 0.9)), Code::Invalid, "billing, cards, fraud");
    assert!(sorting.desk.cli("columns set t team --recall fraud").stderr.contains("include=0.95"));

    set(change(), ColumnOptions::default().recall("fraud", 0.9)).unwrap();
    let renamed = sorting.desk.run(SetColumn { renames: [("fraud".into(), "theft".into())].into(), ..change() });
    assert_eq!(renamed.goal, Some(Goal::Recall { option: "theft".into(), share: 0.9 }));
    let without = SetColumn { question: Some(choice(&["billing", "cards"])), ..change() };
    refused(sorting.desk.owner.run(without), Code::Invalid, "another goal");
    assert_eq!(
        sorting.desk.run(SetColumn { max_error: Some(0.1), ..change() }).goal,
        Some(Goal::MaxError { share: 0.1 })
    );
}

#[test]
fn a_goal_out_of_reach_shows_the_cost_of_the_others_and_a_switch_keeps_the_risk_spent() {
    let mut sorting = Sorting::noisy(300, 5, ColumnOptions::default());
    let standing = sorting.review_until(|column| column.counts.manual >= 60).standing;
    let cheaper = standing.alternatives.iter().find(|cost| cost.goal == Goal::Accuracy { share: 0.9 }).unwrap();
    assert!(cheaper.reviews_range.low < standing.reviews_range.low, "{standing:?}");
    assert!((0.05..0.35).contains(&standing.stop_error.unwrap()), "{:?}", standing.stop_error);
    assert!(sorting.desk.cli("columns goals t team").stdout.contains("--max-error 0.05 (now)"));

    sorting.desk.run(change().with(accuracy(0.9)));
    let first = sorting.review_until(|column| column.standing.proof.as_ref().is_some_and(|it| it.sample.checks > 0));
    let first = first.standing.proof.unwrap();
    assert_eq!(sorting.desk.run(change().with(accuracy(0.89))).standing.proof.unwrap().id, first.id, "looser");
    sorting.desk.run(change().with(accuracy(0.92)));
    let second = sorting.review_all().standing.proof.unwrap();
    assert!(second.id != first.id && first.trial.stake + second.trial.stake < 0.05);
}

#[test]
fn finishing_offers_checks_writes_the_rest_unproven_with_an_interval_and_can_be_undone() {
    let mut sorting = Sorting::noisy(300, 5, ColumnOptions::default());
    sorting.review_until(|column| column.counts.manual >= 40);
    let offered = finish(&sorting, FinishStep::Check).unwrap();
    assert_eq!(
        (offered.standing.stage, offered.counts.auto, offered.standing.checks_needed),
        (Stage::Finishing, 0, 30)
    );
    for _ in 0..30 {
        let cell = sorting.waiting(1).remove(0);
        assert!(cell.spot_check);
        sorting.review(&cell);
    }
    let waiting = sorting.column().counts.review;
    finish(&sorting, FinishStep::Write).unwrap();
    let column = sorting.desk.fill();
    let interval = column.standing.proof.as_ref().unwrap().interval.unwrap();
    assert_eq!((column.standing.stage, column.standing.how.unproven), (Stage::Finished, interval.answers));
    assert!((interval.fewest..=interval.most).contains(&errors(&sorting)) && interval.most < 150, "{interval:?}");
    assert_eq!(column.standing.spent, Default::default(), "it is no attempt at a proof");
    assert!(sorting.desk.cli("columns show t team").stdout.contains("Finished with no proof"));

    let undone = finish(&sorting, FinishStep::Undo).unwrap();
    assert_eq!((undone.counts.review, undone.counts.auto), (waiting, 0));
    refused(finish(&sorting, FinishStep::Undo), Code::Conflict, "nothing to undo");
}

#[test]
fn finishing_during_a_proof_uses_its_checks_and_undo_resumes_it() {
    let mut sorting = Sorting::until_spot_checks(600);
    (0..25).for_each(|_| sorting.review(&sorting.waiting(1)[0]));
    let before = sorting.column();
    let finished = finish(&sorting, FinishStep::Write).unwrap().standing.proof.unwrap();
    assert_eq!((finished.state, finished.sample.checks), (ProofState::Finished, 25));
    let undone = finish(&sorting, FinishStep::Undo).unwrap();
    assert_eq!((undone.counts, undone.standing.proof), (before.counts, before.standing.proof));
    assert_eq!(sorting.review_all().standing.stage, Stage::Certified);
}

#[test]
fn an_advisory_column_and_an_agent_cannot_finish() {
    let sorting = Sorting::new(30);
    sorting.desk.fill();
    let request = FinishReview { table: "t".into(), field: "team".into(), step: FinishStep::Write };
    assert_eq!(sorting.desk.script.run(request).unwrap_err().code, Code::Forbidden);
    sorting.desk.run(SetColumn { advisory: Some(true), ..change() });
    refused(finish(&sorting, FinishStep::Write), Code::Forbidden, "advisory");
}
