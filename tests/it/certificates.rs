//! "Certified" stays true of what is in the table: later rows, corrections, deletions, and undoing a withdrawal.

use loupe::columns::*;
use loupe::tables::{DeleteRows, Rows, UpdateRows};
use loupe::types::{Goal, ProofKind, RowId, Stage};
use loupe::{Code, Json};

use crate::support::sorting::*;
use crate::support::*;

fn certified(rows: usize) -> Sorting {
    let mut sorting = Sorting::new(rows);
    assert_eq!(sorting.review_all().standing.stage, Stage::Certified);
    sorting
}

fn decide(sorting: &Sorting, row_id: RowId, choice: CellChoice) -> Reviewed {
    sorting.desk.run(ReviewCell { table: "t".into(), field: "team".into(), row_id, choice, seen: None })
}

fn undo_column(sorting: &Sorting) -> loupe::Result<Column> {
    sorting.desk.owner.run(UndoColumn { table: "t".into(), field: "team".into() })
}

fn written_rows(sorting: &Sorting) -> Vec<RowId> {
    sorting.written().into_iter().map(|(row, _)| row).collect()
}

#[test]
fn later_rows_are_unproven_until_checks_of_their_batch_prove_the_goal() {
    for options in [ColumnOptions::default(), ColumnOptions::default().accuracy(0.95)] {
        let mut sorting = Sorting::noisy(400, 400, options);
        let proven = sorting.review_all().standing.how.proven;
        sorting.add(15, familiar);
        let how = sorting.review_all().standing.how;
        assert!(how.proven == proven && how.unproven > 0, "{how:?}");
        assert!(sorting.desk.cli("columns show t team").stdout.contains(&format!("except {} unproven", how.unproven)));

        sorting.add(1_200, familiar);
        let standing = sorting.desk.fill().standing;
        assert!(standing.how.unproven > 500 && standing.how.proven == proven, "{standing:?}");
        let standing = sorting.review_all().standing;
        assert_eq!((standing.stage, standing.how.unproven, standing.restated), (Stage::Certified, 0, None));
    }
}

#[test]
fn a_batch_is_checked_to_its_end_and_a_check_that_is_passed_over_holds_it_up() {
    let mut sorting = certified(400);
    let proven = sorting.written();
    // Its second half is a third wrong.
    sorting
        .add(1_400, |i, random| (message(i % 3, random), Some(TEAMS[if i > 700 && i % 3 == 0 { 1 } else { i % 3 }])));
    let standing = sorting.desk.fill().standing;
    assert_eq!((standing.stage, standing.proof.unwrap().kind), (Stage::Checking, ProofKind::Batch));
    while let Some(cell) = sorting.waiting(2).into_iter().nth(1).filter(|cell| cell.spot_check) {
        sorting.review(&cell);
    }
    assert_eq!(sorting.desk.fill().standing.proof.unwrap().sample.checks, 0);
    let standing = sorting.review_until(|column| column.standing.stage != Stage::Checking).standing;
    assert!(standing.stage != Stage::Certified && standing.proof.unwrap().why.unwrap().contains("Back to review"));
    assert_eq!(sorting.written(), proven);
}

#[test]
fn a_setting_makes_later_rows_wait() {
    let mut sorting = certified(400);
    let auto = sorting.column().counts.auto;
    sorting.desk.set("later_rows", "wait");
    sorting.add(40, familiar);
    let counts = sorting.desk.fill().counts;
    assert_eq!((counts.auto, counts.review), (auto, 40));
    assert!(sorting.desk.cli("settings set later_rows never").stderr.contains("write or wait"));
}

#[test]
fn rows_that_had_no_answer_when_the_set_was_frozen_wait_for_a_proof_of_their_own() {
    let judge = judge::Judge::start(|request, _| judge::sensible(request));
    let text = |team: usize, random: &mut fastrand::Rng| format!("{} {}", TEAMS[team], random.u32(..));
    let mut sorting = Sorting::on(Desk::new(&judge.manifest()), 500, text);
    sorting.desk.run(SetColumn { max_error: Some(0.15), ..change() });
    sorting.desk.set("daily_cap", "300");
    let first = sorting.review_until(|column| column.standing.stage == Stage::Certified).counts;
    sorting.desk.set("daily_cap", "10000");
    let second = sorting.desk.fill().counts;
    assert!(first.pending > 200 && second.pending == 0 && second.auto == first.auto, "{first:?}, {second:?}");
}

#[test]
fn corrections_past_the_bound_withdraw_the_certificate_and_undoing_the_last_restores_it() {
    let sorting = certified(400);
    let (rows, size) = (written_rows(&sorting), sorting.column().standing.proof.unwrap().trial.size);
    let allowed = (size / 20) as usize;
    let other = |row: RowId| if sorting.label(row) == Some("cards") { "fraud" } else { "cards" };
    for row in &rows[..allowed] {
        let set = Json::object([("team", other(*row).into())]);
        sorting.desk.run(UpdateRows { table: "t".into(), rows: Rows::Ids(vec![*row]), set, revision: None });
    }
    let before = sorting.desk.fill();
    assert_eq!((before.standing.stage, &before.standing.restated), (Stage::Certified, &None));
    let last = decide(&sorting, rows[allowed], CellChoice::NoneFits);
    assert!(last.note.unwrap().contains("people corrected"));
    assert_eq!(sorting.desk.fill().counts.auto, 0);
    refused(undo_column(&sorting), Code::Conflict, "corrections");
    sorting.desk.run(UndoReview { id: last.review_id });
    let after = sorting.desk.fill();
    assert_eq!(
        (after.standing.stage, after.counts, after.standing.how),
        (Stage::Certified, before.counts, before.standing.how)
    );
}

#[test]
fn after_deletions_the_certificate_is_restated_and_then_ends() {
    let sorting = certified(600);
    let rows = written_rows(&sorting);
    let delete = |rows: &[RowId]| sorting.desk.run(DeleteRows { table: "t".into(), rows: Rows::Ids(rows.to_vec()) });
    delete(&rows[..50]);
    let standing = sorting.desk.fill().standing;
    let Some(Goal::MaxError { share }) = standing.restated else { panic!("{standing:?}") };
    assert!(standing.stage == Stage::Certified && (0.053..0.06).contains(&share), "{share}");
    assert!(sorting.desk.cli("columns show t team").stdout.contains("for the rows that are left"));
    delete(&rows[50..300]);
    assert_ne!(sorting.column().standing.stage, Stage::Certified, "even before any fill");
    assert_eq!(sorting.desk.fill().standing.how.proven, 0);
}

#[test]
fn a_spot_check_accepted_with_no_value_is_an_error_unless_the_suggestion_is_named() {
    let sorting = Sorting::until_spot_checks(600);
    let errors = || sorting.column().standing.proof.unwrap().sample.errors;
    let reply = sorting.desk.cli(&format!("review accept t team {}", sorting.waiting(1)[0].row_id));
    assert!(reply.stdout.contains("counts as an error") && errors() == 1, "{}", reply.stdout);

    let token = sorting.desk.token("ana", loupe::types::ActorKind::Person, &["reviewer"], loupe::types::Access::Write);
    let server = server::Serving::start(sorting.desk.folder.path(), "", &[]);
    let cell = sorting.waiting(1).remove(0);
    let body = format!(r#"{{"field":"team","rowId":{},"suggestion":{}}}"#, cell.row_id, cell.suggestion);
    let reply = server::Http::new(&server.url, &token).ok("POST /api/tables/t/review", &body);
    assert!(reply.get("note").is_none() && errors() == 1, "{reply}");
    assert_eq!(sorting.column().standing.proof.unwrap().sample.checks, 2);
}

#[test]
fn undoing_a_mistyped_option_restores_the_proof_and_its_model() {
    let mut sorting = certified(400);
    let (before, written) = (sorting.column(), sorting.written());
    let typo = decide(&sorting, written[0].0, CellChoice::NewOption("biling".into()));
    assert!(typo.note.unwrap().contains(&format!("reopened {} cells", written.len() - 1)));
    assert_eq!(sorting.desk.fill().counts.auto, 0);
    sorting.desk.run(UndoReview { id: typo.review_id });
    let after = sorting.desk.fill();
    assert_eq!((after.options, after.standing, sorting.written()), (before.options, before.standing, written.clone()));
    sorting.add(20, familiar);
    assert!(sorting.desk.fill().counts.auto > written.len() as u64);
}

#[test]
fn a_change_can_say_first_what_it_reopens_and_undo_keeps_the_decisions_made_since() {
    let mut sorting = certified(400);
    let (auto, tighter) = (sorting.column().counts.auto, SetColumn { max_error: Some(0.01), ..change() });
    let refusal = sorting.desk.owner.run(tighter.clone().with(ColumnOptions::default().keep_proof())).unwrap_err();
    assert_eq!(
        (refusal.details.get("reopened").unwrap().as_f64(), sorting.column().counts.auto),
        (Some(auto as f64), auto)
    );
    let warning = sorting.desk.run(tighter).warnings.pop().unwrap();
    assert_eq!((warning.code.as_str(), warning.rows), ("reopened", Some(auto)));
    sorting.desk.fill();
    (0..3).for_each(|_| sorting.review(&sorting.waiting(1)[0]));
    sorting.desk.run(Refill { table: "t".into(), field: "team".into() });
    let column = undo_column(&sorting).unwrap();
    assert_eq!((column.standing.stage, column.max_error, column.counts.auto), (Stage::Certified, Some(0.05), auto - 3));
    assert!(sorting.written().iter().all(|(_, is_right)| *is_right) && column.standing.restated.is_none());
    refused(undo_column(&sorting), Code::Conflict, "no change has withdrawn one");
}

#[test]
fn cells_written_under_an_earlier_threshold_are_counted_apart() {
    let judge = judge::Judge::start(|request, _| judge::sensible(request));
    let text = |team: usize, random: &mut fastrand::Rng| format!("{} {}", TEAMS[team], random.u32(..));
    let mut sorting = Sorting::on(Desk::new(&judge.manifest()), 30, text);
    assert_eq!(sorting.desk.fill().standing.how.threshold, 30);
    sorting.desk = sorting.desk.restarted(|folder| std::fs::write(folder.join("loupe.toml"), NGRAMS).unwrap());
    sorting.add(400, familiar);
    assert_eq!(sorting.review_all().standing.stage, Stage::Certified);
    assert!(sorting.desk.cli("columns show t team").stdout.contains("except 30 by an earlier threshold"));
}
