//! Columns in which a row has any number of tags.

use loupe::columns::*;
use loupe::ledger::{Cases, ColumnOverview, ListCases};
use loupe::tables::ListRows;
use loupe::types::{Filter, Op, Question, RowId};
use loupe::{Code, Json};
use serde_json::json as value;

use crate::support::judge::{Judge, Reply};
use crate::support::*;

const TAGS: [&str; 3] = ["card", "fee", "urgent"];

fn question() -> Question {
    Question::tags("Which apply?", TAGS.map(|tag| (tag.to_owned(), None))).unwrap()
}

/// Made-up rows, each with its right tags. One word in the text stands for each tag.
fn made_up(rows: usize) -> Vec<(String, Vec<&'static str>)> {
    let mut random = fastrand::Rng::with_seed(1);
    let row = |_| {
        let has = [0.5, 0.4, 0.2].map(|share| random.f64() < share);
        let words = ["plastic", "charged", "hurry"].iter().zip(has).filter(|it| it.1).map(|it| *it.0);
        let text = format!("ticket {} {}", random.u16(..), words.collect::<Vec<_>>().join(" "));
        (text, TAGS.into_iter().zip(has).filter(|it| it.1).map(|it| it.0).collect())
    };
    (0..rows).map(row).collect()
}

fn with_values() -> Desk {
    let desk = Desk::new(NGRAMS);
    desk.import("a.csv", "text,team\na,fee|card\nb,\"[\"\"Card\"\"]\"\nc,\"['urgent', 'fee']\"\nd,[]\ne,\n").unwrap();
    desk.add_column(question(), false);
    desk
}

fn values(desk: &Desk) -> String {
    desk.rows().iter().map(|row| row.values["team"].to_string()).collect::<Vec<_>>().join(" ")
}

fn review(desk: &Desk, row: i64, choice: CellChoice) -> Reviewed {
    desk.run(ReviewCell { table: "t".into(), field: "team".into(), row_id: RowId(row), choice, seen: None })
}

#[test]
fn a_file_holds_tags_as_a_list_or_joined() {
    let desk = with_values();
    assert_eq!(values(&desk), r#"["card","fee"] ["card"] ["fee","urgent"] [] null"#);
    assert_eq!(desk.says("export t").trim(), "text,team\na,card|fee\nb,card\nc,fee|urgent\nd,[]\ne,");
}

#[test]
fn filters_go_by_tag() {
    let desk = with_values();
    for (op, value, texts) in [
        (Op::Eq, r#""card""#, "ab"),
        (Op::Neq, r#""card""#, "cde"),
        (Op::Eq, r#"["card"]"#, "b"),
        (Op::Eq, "[]", "d"),
        (Op::In, r#"["urgent","card"]"#, "abc"),
        (Op::Contains, r#"["fee","card"]"#, "a"),
    ] {
        let list =
            ListRows { table: "t".into(), filter: Some(Filter::test("team", op, json(value))), ..Default::default() };
        let found: String = desk.run(list).items.iter().map(|row| row.get("text").unwrap().text()).collect();
        assert_eq!(found, texts, "{op} {value}");
    }
}

#[test]
fn renaming_or_removing_a_tag_keeps_the_others() {
    let desk = with_values();
    desk.fill();
    desk.says("columns set t team --rename fee=cost");
    assert!(desk.cli("columns set t team --tags card,cost").stderr.contains("take tags off 1 cell"));
    desk.says("columns set t team --tags card,cost --yes");
    assert_eq!(values(&desk), r#"["card","cost"] ["card"] ["cost"] [] null"#);
}

#[test]
fn a_row_is_wrong_if_any_tag_is_and_agreement_says_which() {
    let desk = Desk::new(NGRAMS);
    desk.import("a.csv", "text\ncard\nfee\n").unwrap();
    desk.add_column(question(), false);
    desk.fill();
    assert_eq!(
        review(&desk, 1, CellChoice::Change(json(r#"["urgent","card"]"#))).outcome.unwrap().as_str(),
        "human_changed"
    );
    assert_eq!(review(&desk, 2, CellChoice::NoneFits).value, Json::Array(Vec::new()));
    let changes = desk.run(ColumnOverview::default()).items.remove(0).tags;
    let changes: Vec<_> = changes.iter().map(|it| (it.tag.as_str(), it.added, it.removed)).collect();
    assert_eq!(changes, [("fee", 0, 1), ("urgent", 1, 0)]);
    let cases =
        ListCases { table: "t".into(), field: "team".into(), cases: Cases::Tag("fee".into()), ..Default::default() };
    assert_eq!(desk.run(cases).items.iter().map(|case| case.row_id.0).collect::<Vec<_>>(), [2]);
    let report = desk.run(ReportColumn { table: "t".into(), field: "team".into() });
    assert_eq!(report.shares.iter().map(|it| it.rows).collect::<Vec<_>>(), [1, 0, 1]);
    assert_eq!(report.models[0].options[0].precision, Some(1.0));
    assert_eq!(report.models[0].accuracy, Some(0.0));
}

#[test]
fn recall_is_refused_with_what_to_do() {
    let desk = with_values();
    let change = SetColumn { table: "t".into(), field: "team".into(), ..Default::default() };
    refused(desk.owner.run(change.with(ColumnOptions::default().recall("fee", 0.9))), Code::Invalid, "make a check");
}

fn replayed(flags: &str) -> Ran {
    let (desk, mut random) = (Desk::new(""), fastrand::Rng::with_seed(2));
    let line = |(text, tags): &(String, Vec<&str>)| {
        let said = if random.f64() < 0.2 { "fee".into() } else { tags.join("|") };
        format!("{text},{},{}\n", tags.join("|"), if said.is_empty() { "[]" } else { &said })
    };
    desk.write("a.csv", format!("text,label,said\n{}", made_up(500).iter().map(line).collect::<String>()));
    desk.cli(&format!(
        "replay a.csv --source text --label label --tags card,fee,urgent --accuracy 0.9 --encoder ngrams --json {flags}"
    ))
}

#[test]
fn the_built_in_judge_learns_tags_and_a_proof_ends_the_review() {
    for flags in ["", "--predictions said"] {
        let ran = replayed(flags);
        let number = |key: &str| ran.at(key).parse::<u64>().unwrap();
        assert!(number("reviewed") < 200, "{}", ran.stdout);
        assert!(number("autoErrors") <= 50, "{}", ran.stdout);
    }
}

#[test]
fn a_hosted_judge_is_asked_one_check_for_each_tag_in_one_request() {
    let judge = Judge::start(|_, _| {
        let answer = |chance: f64| value!({"type": "noul", "noul": chance});
        Reply::Body(
            value!({"model": "m", "answers": {"tag_1": answer(0.9), "tag_2": answer(0.4), "tag_3": answer(0.8)}}),
        )
    });
    let desk = Desk::new(&judge.manifest());
    desk.import("a.csv", "text\nx\n").unwrap();
    desk.add_column(question(), false);
    desk.fill();
    let cell = &desk.rows()[0].cells["team"];
    assert_eq!(cell.suggestion.as_deref(), Some(r#"["card","urgent"]"#));
    assert_eq!(cell.confidence, Some(0.432));
    assert_eq!(cell.runners_up, [("fee".to_owned(), 0.4)]);
    assert_eq!(judge.count(), 1);
}

#[test]
fn a_chat_model_with_no_probabilities_gives_tags_with_no_confidence() {
    let model = Judge::start(|_, _| chat::says(r#"{"tag_1":"false","tag_2":"true","tag_3":"false"}"#));
    let desk = Desk::new(&chat::manifest("openai", &model));
    desk.import("a.csv", "text\nx\n").unwrap();
    desk.set("ai_columns", "on");
    desk.run(AddColumn::new("t", "team", &["text"], question()).with(ColumnOptions::default().judge("llm")));
    desk.fill();
    let cell = &desk.rows()[0].cells["team"];
    assert_eq!(cell.suggestion.as_deref(), Some(r#"["fee"]"#));
    assert_eq!(cell.confidence, None);
}
