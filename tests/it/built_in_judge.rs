use loupe::columns::*;
use loupe::decisions::Decide;
use loupe::tables::{Rows, UpdateRows};
use loupe::types::{AnswerStatus, Question, RowId};

use crate::support::*;

fn suggestion(desk: &Desk, row: usize) -> String {
    desk.rows()[row - 1].cells["team"].suggestion.clone().unwrap()
}

fn teach(desk: &Desk, row: i64, value: &str) -> Reviewed {
    desk.run(ReviewCell {
        table: "t".into(),
        field: "team".into(),
        row_id: RowId(row),
        choice: CellChoice::Change(value.into()),
        seen: None,
    })
}

const ROWS: &str = "text\nmy zorblat is broken\nthe zorblat is broken again\na billing question\n";

#[test]
fn it_learns_from_a_review_and_forgets_on_undo() {
    let desk = Desk::new(NGRAMS);
    desk.import("a.csv", ROWS).unwrap();
    desk.add_column(choice(&["billing", "cards"]), false);
    assert_eq!(desk.fill().counts.review, 3, "with no threshold, nothing is written");
    let before = desk.rows()[1].cells["team"].clone();
    assert_eq!((suggestion(&desk, 3), before.suggestion.as_deref() == Some("cards")), ("billing".into(), false));

    let review = teach(&desk, 1, "cards");
    desk.fill();
    assert_eq!([suggestion(&desk, 2), suggestion(&desk, 3)], ["cards", "billing"]);
    desk.run(UndoReview { id: review.review_id });
    desk.fill();
    assert_eq!(desk.rows()[1].cells["team"].confidence, before.confidence);
}

#[test]
fn it_learns_from_imported_values_but_not_from_an_agents() {
    let [billing, cards] = ["billing", "cards"].map(|agents_value| {
        let desk = Desk::new(NGRAMS);
        desk.import(
            "a.csv",
            "text,team\nmy zorblat is broken,Cards\nthe zorblat is broken again,\nquux is lost,\nquux is lost too,\n",
        )
        .unwrap();
        let set = loupe::Json::object([("team", agents_value.into())]);
        desk.script
            .run(UpdateRows { table: "t".into(), rows: Rows::Ids(vec![RowId(3)]), set, revision: None })
            .unwrap();
        desk.add_column(choice(&["billing", "cards"]), false);
        desk.fill();
        assert_eq!(desk.cells(), ["manual=cards", "review", &format!("manual={agents_value}"), "review"]);
        assert_eq!(suggestion(&desk, 2), "cards");
        (suggestion(&desk, 4), desk.rows()[3].cells["team"].confidence)
    });
    assert_eq!(billing, cards);
}

#[test]
fn a_plain_threshold_lets_it_write() {
    let desk = Desk::new(NGRAMS);
    desk.import("a.csv", ROWS).unwrap();
    desk.add_column(choice(&["billing", "cards"]).with_review(Some(0.95)).unwrap(), false);
    desk.fill();
    assert_eq!(desk.cells(), ["review", "review", "auto=billing"]);
}

#[test]
fn asked_directly_it_answers_every_kind_for_review_and_for_free() {
    let desk = Desk::new(NGRAMS);
    desk.set("agents", "on");
    desk.set("daily_cap", "0");
    let questions = [
        ("team".into(), choice(&["billing", "cards"]).with_review(Some(0.0)).unwrap()),
        ("heat".into(), Question::score("How bad?", ["calm", "furious"].map(String::from)).unwrap()),
        ("money".into(), Question::check("It is about billing.").unwrap()),
    ];
    let answers = desk.run(Decide { state: "furious about billing".into(), questions: questions.into() }).answers;
    assert!(answers.values().all(|answer| answer.status == AnswerStatus::Review));
    assert_eq!(answers.values().map(|answer| answer.value.text()).collect::<Vec<_>>(), ["billing", "furious", "true"]);
}

fn hub_has_the_default_encoder() -> bool {
    let hub = std::env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    let url = format!("{hub}/sentence-transformers/all-MiniLM-L6-v2/resolve/main/onnx/model.onnx");
    reqwest::blocking::Client::new().head(url).send().is_ok_and(|reply| reply.status().is_success())
}

/// Fetches the default encoder, once. Only where the hub is out of reach does it check the fallback instead.
#[test]
fn the_encoder_goes_by_meaning_where_no_word_is_shared() {
    let desk = Desk::new("[judge]\nprovider = 'local'");
    desk.import("a.csv", "text\nMy puppy keeps barking\nIt will snow tomorrow\nThe soup needs salt\n").unwrap();
    desk.add_column(choice(&["cooking", "pets", "weather"]), false);
    let column = desk.fill();
    match desk.run(loupe::admin::Describe::default()).judge.unwrap().encoder {
        loupe::decisions::EncoderState::Lacking { message } => {
            assert!(message.contains("HF_HUB_OFFLINE") || !hub_has_the_default_encoder(), "{message}");
            eprintln!("{message}");
            assert_eq!((column.model.unwrap(), column.counts.review), ("ngrams".into(), 3));
        }
        _ => assert_eq!([1, 2, 3].map(|row| suggestion(&desk, row)), ["pets", "weather", "cooking"]),
    }
}
