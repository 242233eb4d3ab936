//! Other models in the console: choosing a judge, agreeing to its cost, and seeing what each model said.

use super::*;
use crate::columns::{ColumnOptions, ShowColumn};

/// Nothing here fills a column on it, so no request is ever made.
const CHAT_JUDGE: &str = "[judges.llm]\nprovider = 'chat'\nmodel = 'llm'\n\
                          [models.llm]\napi = 'openai'\nmodel = 'small-1'\nbase_url = 'https://chat.test/v1'\n";
const TO_JUDGE: &str = "<Tab><Tab><Tab><Tab><Tab><Tab><Tab><Tab>";

fn with_rows(file: &str) -> Sitting {
    let sitting = Sitting::new();
    let path = sitting.folder.path().join("t.csv");
    std::fs::write(sitting.folder.path().join("loupe.toml"), format!("{MANIFEST}{CHAT_JUDGE}")).unwrap();
    std::fs::write(&path, file).unwrap();
    sitting.run(Import { path, table: "tickets".into(), ..Default::default() });
    sitting.run(SetSetting::new("ai_columns", "on"));
    let mut sitting = sitting.again("");
    sitting.keys("2");
    sitting
}

fn column(sitting: &Sitting) -> Option<crate::columns::Column> {
    sitting.session.run(ShowColumn { table: "tickets".into(), field: "team".into() }).ok()
}

#[test]
fn the_form_offers_the_judges_and_a_small_fill_needs_no_consent() {
    let mut sitting = with_rows("text\nhello\n");
    sitting.keys("Ateam<Tab><Tab>a, b").keys(TO_JUDGE).sees("llm: small-1").keys("llm<Enter><^s>");
    assert_eq!(column(&sitting).unwrap().judge.as_deref(), Some("llm"));
    sitting.sees("text → chat small-1");
}

#[test]
fn a_large_paid_fill_says_how_many_rows_before_it_starts() {
    let mut sitting = with_rows(&format!("text\n{}", "hello\n".repeat(1_001)));
    sitting.keys("Ateam<Tab><Tab>a, b").keys(TO_JUDGE).keys("llm<Enter><^s>").sees("1,001 rows to small-1");
    sitting.keys("n").sees("Nothing has been sent yet.");
    assert!(column(&sitting).is_none());
    sitting.keys("<^s>y").misses("New AI column");
    assert_eq!(column(&sitting).unwrap().counts.pending, 1_001);
    sitting.keys("R").sees("small-1");
}

#[test]
fn triage_shows_what_each_model_said() {
    let mut sitting = with_rows("text,large,small,score\nmy cards,cards,billing,0.9\n");
    let question = Question::choice("Which team?", ["billing", "cards"].map(|name| (name.into(), None))).unwrap();
    let options = ColumnOptions::default().predictions(&["large", "small"]).confidence("score");
    sitting.run(AddColumn::new("tickets", "team", &["text"], question).with(options));
    sitting.fill("team").keys("t").sees("Suggested: cards").sees("large said cards (90%) · small said billing");
}
