//! A column's proof, from its first review to its withdrawal.

use loupe::columns::*;
use loupe::tables::{DeleteRows, Rows, UpdateRows};
use loupe::types::{RowId, Sample, Stage};
use loupe::{Code, Json};

use crate::support::judge::{Judge, sensible};
use crate::support::sorting::*;
use crate::support::*;

fn sample(sorting: &Sorting) -> (u64, u64) {
    let Sample { checks, errors, .. } = sorting.column().standing.proof.unwrap().sample;
    (checks, errors)
}

#[test]
fn nothing_is_written_until_spot_checks_prove_it_and_then_the_rest_is() {
    let mut sorting = Sorting::until_spot_checks(600);
    let column = sorting.column();
    assert_eq!((column.counts.auto, column.standing.max_error), (0, Some(0.05)));
    assert!(sorting.waiting(10).iter().all(|cell| cell.spot_check), "spot checks come first");
    assert!((1..300).contains(&column.standing.reviews_needed));

    let column = sorting.review_until(|column| column.counts.review == 0);
    let (written, checks) = (sorting.written(), sorting.reviews.iter().filter(|(_, is_check)| *is_check).count());
    assert_eq!((column.standing.stage, sample(&sorting)), (Stage::Certified, (checks as u64, 0)));
    // Fewer checks could all be right by a chance of over 5%, in a set with 5% errors.
    assert!(checks >= 55, "{checks}");
    assert!(written.len() > 400 && written.iter().all(|(_, is_right)| *is_right), "{}", written.len());
    assert_eq!(
        sorting.desk.reopen().run(ShowColumn { table: "t".into(), field: "team".into() }).unwrap().standing,
        column.standing
    );
}

#[test]
fn with_shuffled_labels_nothing_is_ever_written() {
    let mut sorting = Sorting::new(420);
    sorting.random.shuffle(&mut sorting.labels);
    let column = sorting.review_until(|column| column.counts.review == 0 || column.counts.auto > 0);
    assert_eq!((column.counts.manual, column.counts.auto), (420, 0));
}

#[test]
fn a_spot_check_that_is_passed_over_holds_the_proof_up() {
    let mut sorting = Sorting::until_spot_checks(600);
    while let Some(cell) = sorting.waiting(2).pop().filter(|cell| cell.spot_check) {
        sorting.review(&cell);
    }
    assert_eq!((sorting.desk.fill().counts.auto, sample(&sorting)), (0, (0, 0)));
    sorting.review(&sorting.waiting(1)[0]);
    assert!(sample(&sorting).0 >= 20);
}

#[test]
fn a_spot_check_that_is_deleted_altered_or_decided_in_bulk_is_an_error() {
    let acts: [fn(&Desk, &Waiting); 4] = [
        |desk, cell| _ = desk.run(DeleteRows { table: "t".into(), rows: Rows::Ids(vec![cell.row_id]) }),
        |desk, cell| {
            let set = Json::object([("text", "other words".into())]);
            desk.run(UpdateRows { table: "t".into(), rows: Rows::Ids(vec![cell.row_id]), set, revision: None });
        },
        |desk, cell| {
            let set = Json::object([("team", cell.suggestion.clone())]);
            desk.script
                .run(UpdateRows { table: "t".into(), rows: Rows::Ids(vec![cell.row_id]), set, revision: None })
                .unwrap();
        },
        |desk, cell| {
            drop(desk.run(AcceptCells {
                table: "t".into(),
                field: "team".into(),
                cells: vec![SeenCell { row_id: cell.row_id, seen: None }],
            }))
        },
    ];
    let sorting = Sorting::until_spot_checks(900);
    for (done, act) in (1..).zip(acts) {
        let attempt = sorting.column().standing.proof.unwrap().id;
        act(&sorting.desk, &sorting.waiting(1)[0]);
        let proof = sorting.desk.fill().standing.proof.unwrap();
        assert_eq!((proof.id, proof.sample.checks, proof.sample.errors), (attempt, done, done));
    }
}

#[test]
fn undoing_a_spot_check_reopens_the_proof() {
    let mut sorting = Sorting::until_certified(600);
    let (written, (last, is_check)) = (sorting.written().len(), sorting.reviews.pop().unwrap());
    assert!(is_check);
    sorting.desk.run(UndoReview { id: last.review_id });
    let (column, head) = (sorting.desk.fill(), sorting.waiting(1).remove(0));
    assert_eq!((column.standing.stage, column.counts.auto), (Stage::Checking, 0));
    assert_eq!((head.row_id, head.spot_check), (last.row_id, true));
    sorting.review(&head);
    assert_eq!(sorting.written().len(), written);
}

#[test]
fn risk_that_was_spent_stays_spent_after_a_refill() {
    let mut sorting = Sorting::until_spot_checks(600);
    let first = sorting.column().standing.proof.unwrap().trial.stake;
    sorting.review(&sorting.waiting(1)[0]);
    let spent = sorting.column().standing.spent;
    sorting.desk.run(Refill { table: "t".into(), field: "team".into() });
    assert_eq!(sorting.desk.fill().standing.spent, spent);
    let second = sorting.review_until(|column| column.standing.stage == Stage::Checking).standing.proof.unwrap();
    assert!(second.trial.stake < first && first + second.trial.stake < 0.05 && second.sample.checks == 0);
}

#[test]
fn a_table_too_small_to_prove_says_so_and_is_accepted_by_group() {
    let mut sorting = Sorting::new(90);
    let column = sorting.review_until(|column| column.counts.manual >= 30);
    assert_eq!(column.standing.stage, Stage::TooCostly);
    let (table, field) = ("t".to_owned(), "team".to_owned());
    let groups = sorting.desk.run(ListGroups { table: table.clone(), field: field.clone() }).items;
    let suggestion = Some(groups[0].suggestion.clone());
    let cells = sorting.desk.run(ListReview { table: table.clone(), suggestion, ..Default::default() }).items;
    assert_eq!((groups.iter().map(|group| group.count).sum::<u64>(), cells.len() as u64), (60, groups[0].count));
    let cells = cells.iter().map(|cell| (cell.row_id, Some(cell.seen()))).chain([(RowId(999), None)]);
    let cells = cells.map(|(row_id, seen)| SeenCell { row_id, seen }).collect();
    let reply = sorting.desk.run(AcceptCells { table, field, cells });
    assert_eq!((reply.accepted.len() as u64, reply.refused[0].error.code), (groups[0].count, Code::NotFound));
    let acceptance = sorting.desk.run(loupe::ledger::ColumnOverview::default()).items.remove(0).acceptance;
    assert_eq!(acceptance.accepted + acceptance.changed, 30, "bulk says nothing of how often the judge is right");
}

#[test]
fn new_rows_are_written_by_the_certified_model_after_a_restart_and_some_are_checked() {
    let mut sorting = Sorting::until_certified(500);
    let before = sorting.review_until(|column| column.counts.review == 0).counts.auto;
    sorting.add(400, familiar);
    let column = sorting.desk.reopen().run(FillColumn { table: "t".into(), field: "team".into() }).unwrap();
    let checks = sorting.waiting(100).iter().filter(|cell| cell.spot_check).count();
    assert!(column.counts.auto > before + 330 && (8..40).contains(&checks), "{:?} {checks}", column.counts);
    let standing = sorting.review_until(|column| column.counts.review == 0).standing;
    assert_eq!((standing.stage, standing.proof.unwrap().watch.sample.checks), (Stage::Certified, checks as u64));
}

#[test]
fn unseen_topics_withdraw_the_certificate_and_reopen_what_it_wrote_of_them() {
    let mut sorting = Sorting::until_certified(500);
    sorting.review_until(|column| column.counts.review == 0);
    let proven = sorting.written();
    // They share enough words with a known topic for the judge to be sure, and wrong.
    sorting.add(300, |i, random| (format!("{} {} newtopic", message(i % 3, random), message(i % 3, random)), None));
    assert!(sorting.desk.fill().counts.auto > proven.len() as u64 + 100);
    let standing = sorting.review_until(|column| column.standing.stage != Stage::Certified).standing;
    let why = standing.proof.unwrap().why.unwrap();
    assert!(why.contains("past the 5% bound") && why.contains("reopened"), "{why}");
    assert_eq!(sorting.written(), proven);
    sorting.add(30, familiar);
    assert_eq!(sorting.desk.fill().counts.auto, proven.len() as u64);
}

#[test]
fn a_rename_keeps_the_certificate_and_a_new_option_or_a_tighter_bound_withdraws_it() {
    let sorting = Sorting::until_certified(500);
    let (desk, written) = (&sorting.desk, sorting.column().counts.auto);
    let renames = [("cards".to_owned(), "plastic".to_owned())].into();
    desk.run(SetColumn { renames, ..change() });
    assert_eq!((desk.fill().standing.stage, desk.fill().counts.auto), (Stage::Certified, written));
    desk.run(SetColumn { question: Some(choice(&["billing", "plastic", "fraud", "loans"])), ..change() });
    assert_eq!(desk.fill().counts.auto, 0);
    assert!(desk.fill().standing.proof.unwrap().why.unwrap().contains("withdrawn"));

    let sorting = Sorting::until_certified(500);
    assert!(sorting.desk.run(SetColumn { max_error: Some(0.1), ..change() }).counts.auto > 0);
    sorting.desk.run(SetColumn { max_error: Some(0.01), ..change() });
    assert_eq!(sorting.desk.fill().counts.auto, 0);
}

#[test]
fn a_hosted_judge_can_write_by_proof_in_place_of_its_threshold() {
    let judge = Judge::start(|request, _| sensible(request));
    let mut sorting =
        Sorting::on(Desk::new(&judge.manifest()), 400, |team, random| format!("{} {}", TEAMS[team], random.u32(..)));
    assert_eq!(sorting.column().standing.stage, Stage::Threshold);
    sorting.desk.run(SetColumn { max_error: Some(0.15), ..change() });
    assert_eq!(sorting.desk.fill().counts.auto, 0);
    let (asked, column) = (judge.count(), sorting.review_until(|column| column.counts.review == 0));
    assert_eq!((column.standing.stage, judge.count()), (Stage::Certified, asked));
    assert!(column.counts.auto > 250, "{:?}", column.counts);
}

#[test]
fn a_bound_is_a_share_and_excludes_a_threshold() {
    let sorting = Sorting::new(3);
    refused(sorting.desk.owner.run(SetColumn { max_error: Some(5.0), ..change() }), Code::Invalid, "0.05 for 5%");
    let question = choice(&TEAMS).with_review(Some(0.9)).ok();
    refused(
        sorting.desk.owner.run(SetColumn { max_error: Some(0.05), question, ..change() }),
        Code::Invalid,
        "not both",
    );
}

#[test]
fn an_export_keeps_a_spot_checks_suggestion_back_and_a_refused_bulk_fails() {
    let sorting = Sorting::until_spot_checks(400);
    let row = sorting.waiting(1)[0].row_id;
    let line = format!(r#"export t --format jsonl --details --where '{{"field":"_id","op":"eq","value":{row}}}'"#);
    let exported = sorting.desk.cli(&line);
    assert_eq!(["team_status", "team_suggestion"].map(|key| exported.at(key)), ["review", "null"]);
    assert_eq!(sorting.desk.cli("review accept t team 998 999").status, 1);
}

#[test]
fn a_write_to_a_decided_spot_checks_row_takes_its_proof_back() {
    for value in [r#""billing""#, "null"] {
        let sorting = Sorting::until_certified(400);
        let is_check = |(review, is_check): &&(Reviewed, bool)| *is_check && review.value.as_str() == Some("cards");
        let row = sorting.reviews.iter().find(is_check).unwrap().0.row_id;
        assert_eq!(sorting.desk.cli(&format!(r#"rows update t --ids {row} --set '{{"team":{value}}}'"#)).status, 0);
        let column = sorting.column();
        assert!(column.standing.stage != Stage::Certified && column.counts.auto == 0, "{value}: {:?}", column.standing);
    }
}
