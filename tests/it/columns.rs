use loupe::Code;
use loupe::columns::*;
use loupe::decisions::DecisionLog;
use loupe::ledger::ColumnOverview;
use loupe::tables::*;
use loupe::types::*;

use crate::support::judge::{Judge, sensible};
use crate::support::*;

/// Filled: two rows are `auto`, one waits, and one is `unsure`.
fn filled(advisory: bool) -> (Desk, Judge) {
    let judge = Judge::start(|request, _| sensible(request));
    let desk = Desk::new(&judge.manifest());
    desk.import("a.csv", "text,note\ncards,a\nfraud,b\nvague,c\nunsure,d\n").unwrap();
    desk.add_column(choice(&["billing", "cards", "fraud"]), advisory);
    desk.fill();
    (desk, judge)
}

fn review(row: i64, choice: CellChoice) -> ReviewCell {
    ReviewCell { table: "t".into(), field: "team".into(), row_id: RowId(row), choice, seen: None }
}

fn update(row: i64, set: &str) -> UpdateRows {
    UpdateRows { table: "t".into(), rows: Rows::Ids(vec![RowId(row)]), set: json(set), revision: None }
}

fn set() -> SetColumn {
    SetColumn { table: "t".into(), field: "team".into(), ..Default::default() }
}

#[test]
fn sure_answers_are_written_and_the_rest_wait() {
    let (desk, _judge) = filled(false);
    assert_eq!(desk.cells(), ["auto=cards", "auto=fraud", "review", "review"]);
    let waiting = desk.script.run(ListReview { table: "t".into(), ..Default::default() }).unwrap();
    let third = waiting.items.iter().find(|cell| cell.row_id == RowId(3)).unwrap();
    assert_eq!((waiting.total, third.suggestion.text(), third.confidence), (Some(2), "billing".into(), Some(0.6)));
}

#[test]
fn reviews_are_logged_as_outcomes_and_undo_leaves_no_mark() {
    let (desk, _judge) = filled(false);
    refused(desk.owner.run(review(4, CellChoice::Accept)), Code::Invalid, "unsure");
    refused(desk.script.run(review(3, CellChoice::Accept)), Code::Forbidden, "only a person");
    desk.run(review(3, CellChoice::Accept));
    let changed = desk.run(review(4, CellChoice::Change("Fraud".into())));
    let marks = || {
        let mut outcomes: Vec<_> =
            desk.run(DecisionLog::default()).items.iter().filter_map(|entry| entry.outcome).collect();
        outcomes.sort();
        (outcomes, desk.run(ColumnOverview::default()).items[0].acceptance.rate)
    };
    assert_eq!(desk.cells()[2..], ["manual=billing", "manual=fraud"]);
    assert_eq!(marks(), (vec![HumanOutcome::Confirmed, HumanOutcome::Changed], Some(0.5)));
    desk.run(UndoReview { id: changed.review_id });
    assert_eq!((desk.cells().remove(3), marks()), ("review".into(), (vec![HumanOutcome::Confirmed], Some(1.0))));
}

#[test]
fn a_row_is_asked_again_only_when_its_sources_change() {
    let (desk, judge) = filled(false);
    desk.run(review(3, CellChoice::Accept));
    for (row, values) in
        [(1, r#"{"note":"x","text":"cards","team":"cards"}"#), (2, r#"{"text":"billing"}"#), (3, r#"{"text":"fraud"}"#)]
    {
        desk.run(update(row, values));
    }
    desk.fill();
    assert_eq!(desk.cells()[..3], ["auto=cards", "auto=billing", "manual=billing"]);
    assert_eq!(judge.count(), 5);
}

#[test]
fn an_agent_cannot_replace_a_persons_value_and_null_hands_a_cell_back() {
    let (desk, _judge) = filled(false);
    desk.script.run(update(1, r#"{"team":"billing"}"#)).unwrap();
    desk.run(update(2, r#"{"team":"billing"}"#));
    for values in [r#"{"team":"cards"}"#, r#"{"team":null}"#] {
        refused(desk.script.run(update(2, values)), Code::Forbidden, "dana set");
    }
    desk.run(update(2, r#"{"team":null}"#));
    desk.fill();
    assert_eq!(desk.cells()[..2], ["manual=billing", "auto=fraud"]);
}

#[test]
fn an_advisory_column_writes_nothing_without_a_person() {
    let (desk, _judge) = filled(true);
    desk.script.run(update(1, r#"{"team":"fraud"}"#)).unwrap();
    assert_eq!(desk.cells(), ["review"; 4]);
    assert_eq!(desk.run(review(1, CellChoice::Accept)).value.text(), "fraud");
}

#[test]
fn refill_keeps_only_manual_cells_and_the_switch_pauses_it() {
    let (desk, judge) = filled(false);
    desk.run(review(1, CellChoice::Change("billing".into())));
    desk.run(Refill { table: "t".into(), field: "team".into() });
    desk.set("ai_columns", "off");
    refused(desk.owner.run(FillColumn { table: "t".into(), field: "team".into() }), Code::Disabled, "ai_columns");
    assert_eq!((desk.cells().join(" "), judge.count()), ("manual=billing pending pending pending".into(), 4));
}

#[test]
fn a_changed_question_first_says_how_many_values_it_would_empty() {
    let (desk, _judge) = filled(false);
    desk.run(review(3, CellChoice::Change("fraud".into())));
    desk.run(review(4, CellChoice::Change("cards".into())));
    let change = SetColumn { question: Some(choice(&["billing", "cards"])), ..set() };
    refused(desk.owner.run(change.clone()), Code::Conflict, "2 cells");
    desk.run(SetColumn { confirm: true, ..change });
    assert_eq!(desk.cells(), ["pending", "pending", "pending", "manual=cards"]);
}

#[test]
fn merging_options_or_moving_the_threshold_keeps_values_and_asks_nothing() {
    let (desk, judge) = filled(false);
    let column = desk.run(SetColumn {
        renames: [("fraud".into(), "cards".into()), ("billing".into(), "money".into())].into(),
        ..set()
    });
    desk.run(SetColumn { question: Some(column.question.with_review(Some(0.5)).unwrap()), ..set() });
    desk.fill();
    assert_eq!((desk.cells().join(" "), judge.count()), ("auto=cards auto=cards auto=money review".into(), 4));
}

#[test]
fn a_decision_is_refused_if_the_row_changed_after_it_was_seen() {
    let (desk, _judge) = filled(false);
    let seen = Some(Seen::from(&desk.rows()[2].cells["team"]));
    desk.run(update(3, r#"{"text":"other"}"#));
    refused(desk.owner.run(ReviewCell { seen, ..review(3, CellChoice::Accept) }), Code::Conflict, "has changed");
}

#[test]
fn sources_are_plain_fields_and_cannot_be_removed() {
    let (desk, _judge) = filled(false);
    let add = |field: &str, source: &str| AddColumn {
        table: "t".into(),
        field: field.into(),
        source_fields: vec![source.into()],
        question: choice(&["x", "y"]),
        advisory: false,
        max_error: None,
    };
    refused(desk.owner.run(add("new", "team")), Code::Invalid, "AI column");
    refused(desk.owner.run(add("note", "note")), Code::Invalid, "itself");
    refused(desk.owner.run(add("note", "text")), Code::Invalid, "4 rows");
    refused(desk.owner.run(RemoveField { table: "t".into(), field: "text".into() }), Code::Conflict, "reads 'text'");
    desk.set("ai_columns", "off");
    refused(desk.owner.run(add("new", "text")), Code::Disabled, "ai_columns");
    desk.run(RemoveField { table: "t".into(), field: "team".into() });
}

#[test]
fn an_export_can_carry_each_cells_state() {
    let (desk, _judge) = filled(false);
    desk.run(review(3, CellChoice::Accept));
    let text = desk.cli("export t --details").stdout;
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(
        [lines[0], lines[3]],
        [
            "text,note,team,team_status,team_suggestion,team_confidence,team_reviewer,team_how",
            "vague,c,billing,manual,billing,0.6,dana,reviewed"
        ]
    );
}

#[test]
fn an_agent_cannot_reach_a_persons_values_or_the_advisory_rule_through_the_question() {
    let (desk, _judge) = filled(true);
    desk.run(review(1, CellChoice::Accept));
    let bot = loupe::admin::AddActor {
        name: "bot".into(),
        kind: ActorKind::Agent,
        roles: Vec::new(),
        access: Some(Access::Schema),
    };
    let bot = desk.engine.session(loupe::Identity::Token(desk.run(bot).token));
    let rename = |from: &str| SetColumn { renames: [(from.into(), "new".into())].into(), ..set() };
    let without_cards = SetColumn { question: Some(choice(&["billing", "fraud"])), confirm: true, ..set() };
    for change in [rename("cards"), without_cards, SetColumn { advisory: Some(false), ..set() }] {
        refused(bot.run(change), Code::Forbidden, "person");
    }
    bot.run(rename("fraud")).unwrap();
}

#[test]
fn a_value_is_not_credited_to_whoever_last_wrote_its_row() {
    let desk = Desk::new(NGRAMS);
    desk.import("a.csv", "text,team\none,cards\ntwo,cards\n").unwrap();
    desk.cli(r#"rows update t --ids 1 --set '{"text":"seen"}' --as cli"#);
    desk.add_column(choice(&["billing", "cards"]), false);
    let authors: Vec<_> = desk.rows().iter().map(|row| row.cells["team"].set_by.clone().unwrap()).collect();
    assert_eq!(authors, ["a person", "dana"]);
}
