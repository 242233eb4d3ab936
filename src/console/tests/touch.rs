//! Sorting and tagging by touch, and keys that must do nothing unseen.

use super::*;
use crate::columns::ListReview;
use crate::queue::Acknowledge;
use crate::tables::ListRows;

fn triage(file: &str, question: Question) -> Sitting {
    let mut sitting = Sitting::new();
    let path = sitting.folder.path().join("t.jsonl");
    std::fs::write(&path, file).unwrap();
    sitting.run(Import { path, table: "tickets".into(), ..Default::default() });
    sitting.run(SetSetting::new("ai_columns", "on"));
    sitting.run(AddColumn::new("tickets", "team", &["text"], question));
    sitting.fill("team").keys("2").wait(1).keys("t").wait(1);
    sitting
}

fn texts(texts: &[&str]) -> String {
    texts.iter().map(|text| format!("{}\n", Json::object([("text", (*text).into())]))).collect()
}

fn named(count: usize) -> Vec<(String, Option<String>)> {
    let all = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "ibis", "jay", "kite"];
    all[..count].iter().map(|name| ((*name).to_owned(), None)).collect()
}

fn values(sitting: &Sitting) -> Vec<String> {
    let rows = sitting.run(ListRows { table: "tickets".into(), ..Default::default() }).items;
    let mut values: Vec<String> = rows.iter().map(|row| row.get("team").unwrap().text()).collect();
    values.sort();
    values
}

#[test]
fn each_of_nine_options_has_the_same_key_on_every_row() {
    let mut sitting = triage(&texts(&["a cat", "a dog", "a hen"]), Question::choice("Which?", named(9)).unwrap());
    for key in ["w", "f", "a"] {
        sitting.sees("a  ant").sees("f  eel").sees("w  ibis").keys(key);
    }
    assert_eq!(values(&sitting), ["ant", "eel", "ibis"]);
}

#[test]
fn with_more_options_a_pinned_one_keeps_its_key() {
    let mut sitting = triage(&texts(&["a cat", "a dog"]), Question::choice("Which?", named(11)).unwrap());
    sitting.misses("f  kite").keys("+kite<Enter>").sees("f  kite").keys("f").sees("f  kite").keys("f");
    assert_eq!(values(&sitting), ["kite", "kite"]);
}

#[test]
fn keys_toggle_tags_and_y_accepts_the_set() {
    let mut sitting = triage(&texts(&["cat"]), Question::tags("Which?", named(5)).unwrap());
    sitting
        .sees("Suggested: cat")
        .sees("[x] cat")
        .keys("ac")
        .sees("Yours: ant")
        .keys("eyak<Enter>")
        .sees("ant, yak")
        .keys("y");
    assert_eq!(values(&sitting), [r#"["ant","yak"]"#]);
}

#[test]
fn the_grid_sets_tags_with_a_picker_that_comes_back() {
    let mut sitting = triage(&texts(&["cat"]), Question::tags("Which?", named(11)).unwrap());
    sitting.keys("t").wait(1).keys("ejay<Enter>").sees("cat, jay").keys("<Enter>");
    assert_eq!(values(&sitting), [r#"["cat","jay"]"#]);
}

#[test]
fn options_can_be_named_row_by_row_from_none() {
    let mut sitting = triage(&texts(&["one", "two", "three"]), Question::open("Which?").unwrap());
    sitting
        .sees("No options yet")
        .keys("ecards<Enter>")
        .fill("team")
        .wait(1)
        .sees("a  cards")
        .keys("efees<Enter>")
        .fill("team")
        .wait(1)
        .sees("b  fees")
        .keys("a");
    assert_eq!(values(&sitting), ["cards", "cards", "fees"]);
    assert!(sitting.run(ListReview { table: "tickets".into(), ..Default::default() }).items.is_empty());
}

#[test]
fn enter_gives_a_long_text_the_whole_screen() {
    let text = format!("{}the very end", "a line\n".repeat(16));
    let mut sitting = triage(&texts(&[&text]), Question::choice("Which?", named(9)).unwrap());
    sitting.misses("the very end").keys("<Enter>").sees("the very end");
}

#[test]
fn chat_messages_show_as_a_conversation() {
    let chat =
        r#"{"text":[{"role":"user","content":"Hi"},{"role":"assistant","content":[{"type":"text","text":"Hello"}]}]}"#;
    triage(chat, Question::choice("Which?", named(2)).unwrap())
        .sees("user       Hi")
        .sees("assistant  Hello")
        .misses("role");
}

#[test]
fn the_console_exports_the_table() {
    let mut sitting = Sitting::with_table();
    let path = sitting.folder.path().join("out.csv");
    sitting.keys("S<^u>").paste(path.to_str().unwrap()).keys("<Enter>").sees("Wrote 4 rows");
    assert!(std::fs::read_to_string(path).unwrap().starts_with("\u{feff}text,city,team\n"));
}

#[test]
fn a_form_that_a_small_window_hides_takes_no_typing() {
    let mut sitting = Sitting::with_manifest("[[methods]]\nid = 'm'");
    sitting.submit("m", r#"{"body":"Hello"}"#);
    sitting.wait(1).wait(1).keys("e");
    sitting.size = (70, 20);
    sitting.misses("Hello").keys("zzz").paste("zzz");
    sitting.size = (80, 24);
    sitting.sees("Hello").misses("zzz");
}

#[test]
fn an_edit_opens_on_the_prose_though_the_address_is_longer() {
    let mut sitting = Sitting::with_manifest("[[methods]]\nid = 'm'");
    sitting.submit("m", r#"{"to":"Flat 2 of 14 Long Lane in Little Town by the Sea","says":"Sent today."}"#);
    sitting.wait(1).wait(1).keys("e Bye<^s>").wait(5);
    assert_eq!(sitting.item(1).edited.unwrap().get("says").unwrap().text(), "Sent today. Bye");
}

#[test]
fn a_proposers_failure_waits_under_cards_until_it_is_seen() {
    let mut sitting = Sitting::with_manifest("[[methods]]\nid = 'm'");
    sitting.submit("m", r#"{"body":"Hello"}"#);
    sitting.wait(1).wait(1).keys("y").wait(5);
    sitting.run(Acknowledge { id: crate::types::ItemId(1), failed: Some("no route".into()) });
    let mut later = sitting.again("");
    later.wait(1).sees("Cards 1").keys("3").wait(1).sees("no route").keys("m").wait(1).sees("No card is waiting");
}
