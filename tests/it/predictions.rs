//! Checking the answers that a model has already left in a table.

use loupe::columns::*;
use loupe::tables::{RemoveField, Rows, UpdateRows};
use loupe::types::RowId;
use loupe::{Code, Json};
use serde_json::{Value, json as value};

use crate::support::judge::{Judge, sensible};
use crate::support::*;

const FILE: &str = "text,gpt,small,score\none,Cards,billing,0.95\ntwo, cards ,cards,40%\nthree,billing,billing,\nfour,I cannot say,,0.99\nfive,,billing,high\n";
const TRIAGE: &str = "triage a.csv --table t --source text --into team --no-console";

fn desk() -> Desk {
    Desk::with_files(&[("loupe.toml", NGRAMS), ("a.csv", FILE)])
}

fn triage(desk: &Desk, flags: &str) -> Value {
    desk.reply(&format!("{TRIAGE} --choices billing,cards {flags}"))
}

fn suggestions(desk: &Desk) -> Vec<String> {
    desk.rows().iter().take(3).map(|row| row.cells["team"].suggestion.clone().unwrap()).collect()
}

#[test]
fn they_become_suggestions_whatever_their_case_and_never_values() {
    let desk = desk();
    let column = triage(&desk, "--predictions gpt");
    assert_eq!(column["maxError"], 0.05);
    assert_eq!(desk.cells(), ["review"; 5]);
    assert_eq!(suggestions(&desk), ["cards", "cards", "billing"]);
}

#[test]
fn the_command_says_how_many_rows_have_no_answer() {
    let ran = desk().cli(&format!("{TRIAGE} --choices billing,cards --predictions gpt"));
    assert!(ran.stderr.contains("'gpt' has no answer in 2 rows"), "{}", ran.stderr);
    assert!(ran.stderr.contains("I cannot say"), "{}", ran.stderr);
    assert_eq!(triage(&desk(), "--predictions gpt")["warnings"][0]["rows"], 2);
}

#[test]
fn with_no_question_the_options_are_the_fields_values() {
    assert_eq!(desk().reply(&format!("{TRIAGE} --predictions small"))["options"], value!(["billing", "cards"]));
    let desk = desk();
    desk.import("a.csv", FILE).unwrap();
    desk.set("ai_columns", "on");
    let column = desk.reply("columns add t team --source text --predictions small,gpt");
    assert_eq!(column["options"], value!(["billing", "cards", "I cannot say"]));
}

#[test]
fn a_threshold_goes_by_the_models_own_confidence() {
    let desk = desk();
    triage(&desk, "--predictions gpt --confidence score --review 0.3");
    assert_eq!(desk.cells(), ["auto=cards", "auto=cards", "review", "review", "review"]);
    assert_eq!(desk.rows()[1].cells["team"].confidence, Some(0.4));
}

#[test]
fn a_reviewer_sees_what_each_model_said() {
    let desk = desk();
    triage(&desk, "--predictions gpt,small --confidence score");
    let waiting = desk.reply("review list t");
    let first = waiting["items"].as_array().unwrap().iter().find(|cell| cell["rowId"] == 1).unwrap();
    let answers = value!([{"model": "gpt", "value": "cards", "confidence": 0.95}, {"model": "small", "value": "billing", "confidence": null}]);
    assert_eq!(first["answers"], answers);
}

#[test]
fn a_field_that_is_full_already_gets_a_warning_and_can_then_be_checked() {
    let desk =
        Desk::with_files(&[("loupe.toml", NGRAMS), ("a.csv", "text,gpt\none,cards\ntwo,billing\nthree,cards\n")]);
    let full = desk.cli(&(TRIAGE.replace("team", "gpt") + " --choices billing,cards"));
    assert!(full.stderr.contains("--predictions gpt"), "{}", full.stderr);
    desk.reply(&format!("{TRIAGE} --predictions gpt"));
    assert_eq!(suggestions(&desk), ["cards", "billing", "cards"]);
}

#[test]
fn a_mistake_is_named_and_leaves_nothing_behind() {
    for (flags, cause) in [
        ("--predictions gtp", "Did you mean 'gpt'?"),
        ("--predictions team", "no field 'team'"),
        ("--choices a,b --predictions team", "Fill a new field"),
        ("--choices a,b --predictions gpt", "No value of 'gpt' is one of the options"),
        ("--choices a,b --confidence score", "--predictions"),
        ("--predictions gpt --confidence text", "No value of 'text' is a number from 0 to 1"),
        ("--choices a,b --judge llm", "[judges.llm]"),
    ] {
        let desk = desk();
        let ran = desk.cli(&format!("{TRIAGE} {flags}"));
        assert!(ran.stderr.contains(cause), "{flags}: {}", ran.stderr);
        assert!(desk.run(loupe::admin::Describe::default()).tables.is_empty(), "{flags}");
    }
}

#[test]
fn the_column_follows_its_predictions_through_edits_and_renamed_options() {
    let desk = desk();
    triage(&desk, "--predictions gpt");
    desk.reply("columns set t team --rename cards=plastic");
    let set = Json::object([("gpt", "CARDS".into())]);
    desk.run(UpdateRows { table: "t".into(), rows: Rows::Ids(vec![RowId(3)]), set, revision: None });
    desk.fill();
    assert_eq!(suggestions(&desk), ["plastic"; 3]);
    refused(desk.owner.run(RemoveField { table: "t".into(), field: "gpt".into() }), Code::Conflict, "reads 'gpt'");
}

#[test]
fn an_existing_column_can_take_them_up_and_give_them_up() {
    let desk = desk();
    triage(&desk, "");
    desk.reply("columns set t team --predictions small");
    desk.fill();
    assert_eq!(suggestions(&desk), ["billing", "cards", "billing"]);
    assert!(
        desk.cli(&format!("{TRIAGE} --predictions gpt --choices billing,cards")).stderr.contains("other predictions")
    );
    let change = SetColumn { table: "t".into(), field: "team".into(), ..Default::default() };
    assert!(desk.run(change.with(ColumnOptions::default().predictions(&[]))).predictions.is_empty());
}

#[test]
fn a_paid_default_judge_is_not_asked() {
    let judge = Judge::start(|request, _| sensible(request));
    let desk = Desk::with_files(&[("loupe.toml", &judge.manifest()), ("a.csv", FILE)]);
    assert_eq!(triage(&desk, "--predictions gpt")["counts"]["review"], 5);
    assert_eq!(judge.count(), 0);
}
