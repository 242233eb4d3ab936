use super::*;
use crate::columns::{CellChoice, ListReview, ReviewCell, ShowColumn, Waiting};
use crate::tables::InsertRows;
use crate::types::{Paging, RowId, Stage};

const TEAMS: [&str; 3] = ["billing", "cards", "fraud"];

/// Row `n` is about team `n % 3`, and names it. Those before are decided.
fn sitting(rows: usize) -> Sitting {
    let mut sitting = Sitting::with_table();
    ["billing", "cards", "fraud", "cards"].iter().zip(1..).for_each(|(team, row)| set(&sitting, RowId(row), team));
    let row = |n: usize| Json::object([("text", format!("{} trouble, case {n}", TEAMS[n % 3]).into())]);
    sitting.run(InsertRows { table: "tickets".into(), values: Json::Array((5..5 + rows).map(row).collect()) });
    sitting.fill("team");
    sitting
}

fn set(sitting: &Sitting, row_id: RowId, team: &str) {
    let choice = CellChoice::Change(team.into());
    sitting.run(ReviewCell { table: "tickets".into(), field: "team".into(), row_id, choice, seen: None });
}

fn head(sitting: &Sitting) -> Waiting {
    sitting.run(ListReview { table: "tickets".into(), paging: Paging::first(1), ..Default::default() }).items.remove(0)
}

fn column(sitting: &Sitting) -> crate::columns::Column {
    sitting.run(ShowColumn { table: "tickets".into(), field: "team".into() })
}

#[test]
fn spot_checks_are_blind_and_end_in_a_certificate() {
    let mut sitting = sitting(400);
    sitting.keys("t").sees("Not yet proven within 5% error; ").sees("Nearest reviewed rows").keys("t");
    while column(&sitting).standing.stage != Stage::Checking {
        (0..10).map(|_| head(&sitting).row_id).for_each(|row| set(&sitting, row, TEAMS[row.0 as usize % 3]));
        sitting.fill("team");
    }
    let decided = column(&sitting).counts.manual;
    sitting
        .keys("t")
        .sees("Spot check.")
        .sees("Spot checks: none yet")
        .misses("Suggested")
        .misses("Nearest")
        .misses("%)");
    sitting.keys("y").sees("A spot check shows no suggestion").keys("e").misses("9%").keys("<Esc>");
    sitting.keys("t").sees("▌Spot check").keys("yt");
    assert_eq!(column(&sitting).counts.manual, decided);

    let mut letters = std::collections::BTreeSet::new();
    while column(&sitting).standing.stage == Stage::Checking {
        let option = head(&sitting).row_id.0 as usize % 3;
        let (team, letter) = (TEAMS[option], ["a", "b", "c"][option]);
        sitting.sees(&format!(" {letter}  {team}")).keys(letter);
        letters.insert(letter);
    }
    assert_eq!(letters.len(), 3);
    sitting.wait(1).sees("Certified within 5%").sees("The judge has written").misses("Spot check.");
    sitting.keys("u").wait(1).sees("Spot check.").misses("Certified");
}

#[test]
fn a_group_is_marked_accepted_at_once_and_undone_at_once() {
    let mut sitting = sitting(30);
    sitting.keys("t").sees("Too few rows to automate").keys("ogroup<Enter>").sees("10 cells").keys("fraud<Enter>");
    sitting.sees("· fraud").sees("1 of 10 listed").misses("cards trouble").keys("Gvg<Space>").sees("9 marked");
    sitting
        .keys("y")
        .sees("This sets 9 marked cells to 'fraud'")
        .keys("y")
        .sees("Accepted 9 cells")
        .sees("1 of 1 listed");
    assert_eq!(column(&sitting).counts.manual, 13);
    sitting.keys("u").sees("Undone: 9 cells").sees("of 10 listed");
    assert_eq!(column(&sitting).counts.manual, 4);
    sitting.keys("<Esc>").sees("30 to review").sees("Suggested:");
}

#[test]
fn a_second_look_keeps_or_corrects_a_slip() {
    let mut sitting = sitting(60);
    (5..60).for_each(|row| set(&sitting, RowId(row), TEAMS[if row == 30 { 1 } else { row as usize % 3 }]));
    sitting
        .fill("team")
        .keys("tosecond<Enter>")
        .sees("row 30 ·")
        .sees("Suggested: billing")
        .sees("Keep cards, set by dana");
    sitting.keys("y").sees("✓ Row 30: billing").sees("No reviewed row looks wrong");
    sitting
        .keys("u")
        .sees(" b  Keep cards")
        .keys("b")
        .sees("✓ Row 30: cards")
        .keys("osecond<Enter>")
        .sees("No reviewed row looks wrong");
}

#[test]
fn with_marks_no_key_changes_the_unmarked_cell_under_the_cursor() {
    let mut sitting = sitting(30);
    sitting.keys("togroup<Enter>fraud<Enter> n").sees("can only be accepted").keys("e").misses("(none fits)");
    assert_eq!(column(&sitting).counts.manual, 4);
    sitting.keys("<Esc>").sees("0 marked").keys("ytu").sees("1 of 10 listed");
}

#[test]
fn one_key_lists_the_goals_with_their_costs_and_switches() {
    let mut sitting = sitting(400);
    sitting.keys("tP").sees("5% error (now)").sees("reviews to go").keys("90% acc<Enter>");
    sitting.fill("team").sees("at least 90% of the finished column is right");
}

#[test]
fn finishing_early_asks_first_and_can_be_undone() {
    let mut sitting = sitting(400);
    sitting.keys("tF").sees("Check 30 at random first").keys("<Down><Enter>").sees("marked unproven").keys("y");
    assert_eq!(column(&sitting).standing.how.finished, 400);
    sitting.keys("u").wait(1);
    assert_eq!(column(&sitting).counts.review, 400);
}

#[test]
fn the_report_is_saved_to_a_new_file_only() {
    let mut sitting = sitting(40);
    let path = sitting.folder.path().join("report.md");
    for said in ["Saved", "exists"] {
        sitting.keys("W<^u>").paste(path.to_str().unwrap()).keys("<Enter>").sees(said);
    }
    assert!(std::fs::read_to_string(path).unwrap().contains("Which team?"));
}

#[test]
fn a_key_that_was_free_in_the_first_release_stays_the_user_s() {
    let mut sitting = sitting(40).again("[keys]\ntriage = 'F'");
    sitting.keys("2F").sees("Which team?").misses("Finish early");
}
