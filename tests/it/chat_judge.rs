//! A chat model as a named judge: its answers, its failures and its cost.

use loupe::Code;
use loupe::columns::*;
use loupe::decisions::{Decide, DecideOptions, DecisionLog, DecisionStatus};
use loupe::tables::{Rows, UpdateRows};
use loupe::types::{AnswerStatus, Question, RowId};
use serde_json::json as value;

use crate::support::chat::{self, answers, answers_surely, record, refuses, says};
use crate::support::judge::{Judge, KEY, Reply, Request};
use crate::support::*;

fn teams() -> Question {
    choice(&["billing", "cards"])
}

fn by_name(request: &Request, _before: usize) -> Reply {
    match record(request).contains("cards") {
        true => answers_surely("cards", 0.96, "billing"),
        false => answers_surely("billing", 0.7, "cards"),
    }
}

fn desk_with(model: &Judge, question: Question) -> Desk {
    let desk = Desk::new(&chat::manifest("openai", model));
    desk.import("a.csv", "text,secret\nmy cards,s1\na fee,s2\n").unwrap();
    desk.set("ai_columns", "on");
    desk.run(AddColumn::new("t", "team", &["text"], question).with(ColumnOptions::default().judge("llm")));
    desk
}

fn desk(model: &Judge) -> Desk {
    desk_with(model, teams())
}

#[test]
fn a_column_gets_its_probabilities_from_log_probabilities_and_has_a_bound_by_default() {
    let desk = desk(&Judge::start(by_name));
    let column = desk.fill();
    assert_eq!(column.max_error, Some(0.05));
    assert_eq!(column.model.as_deref(), Some("small-1"));
    assert_eq!(desk.cells(), ["review", "review"]);
    let cell = &desk.rows()[0].cells["team"];
    assert_eq!(cell.suggestion.as_deref(), Some("cards"));
    assert_eq!(cell.confidence, Some(0.96));
    assert_eq!(cell.runners_up, [("billing".to_owned(), 0.04)]);
}

#[test]
fn the_question_comes_first_and_the_row_is_data_in_a_message_of_its_own() {
    let model = Judge::start(by_name);
    desk(&model).fill();
    let [first, second] = &model.requests()[..] else { panic!("there are two rows") };
    assert_eq!(first.body["messages"][0], second.body["messages"][0]);
    assert!(first.body["messages"][0]["content"].as_str().unwrap().contains("Which team?"));
    assert!(
        [r#"{"text":"my cards"}"#, r#"{"text":"a fee"}"#]
            .contains(&first.body["messages"][1]["content"].as_str().unwrap())
    );
    let schema = &first.body["response_format"]["json_schema"];
    assert_eq!(schema["schema"]["properties"]["team"]["enum"], value!(["billing", "cards", "unsure"]));
    assert_eq!(schema["strict"], true);
}

#[test]
fn a_threshold_writes_answers_that_have_a_confidence_and_never_one_that_only_claims_it() {
    let desk = desk_with(&Judge::start(by_name), teams().with_review(Some(0.9)).unwrap());
    desk.fill();
    assert_eq!(desk.cells(), ["auto=cards", "review"]);

    let model = Judge::start(|_, _| says(r#"{"team":"cards","confidence":0.99}"#));
    let desk = desk_with(&model, teams().with_review(Some(0.0)).unwrap());
    desk.fill();
    assert_eq!(desk.cells(), ["review", "review"]);
    assert_eq!(desk.rows()[0].cells["team"].confidence, None);
}

#[test]
fn reviews_of_answers_with_no_confidence_count_towards_acceptance() {
    let desk = desk(&Judge::start(|_, _| answers("cards")));
    desk.fill();
    let reviewed =
        desk.run(ReviewCell { table: "t".into(), field: "team".into(), row_id: RowId(1), ..Default::default() });
    let accepted = || desk.run(loupe::ledger::ColumnOverview::default()).items[0].acceptance.accepted;
    assert_eq!(accepted(), 1);
    desk.run(UndoReview { id: reviewed.review_id });
    assert_eq!(accepted(), 0);
}

#[test]
fn a_direct_question_goes_to_the_judge_that_it_names() {
    let model = Judge::start(|_, _| answers("billing"));
    let desk = Desk::new(&chat::manifest("openai", &model));
    let decide = Decide {
        state: "my cards".into(),
        questions: [("team".into(), teams().with_review(Some(0.0)).unwrap())].into(),
    };
    refused(desk.owner.run(decide.clone().with(DecideOptions::judge("llm"))), Code::Disabled, "agents switch");
    desk.set("agents", "on");
    assert_eq!(desk.run(decide.clone()).model, "ngrams");
    refused(desk.owner.run(decide.clone().with(DecideOptions::judge("lmm"))), Code::NotFound, "Did you mean 'llm'?");
    assert_eq!(model.count(), 0);
    let decision = desk.run(decide.with(DecideOptions::judge("llm")));
    assert_eq!(decision.answers["team"].status, AnswerStatus::Review);
    assert_eq!(decision.usage.input_tokens, 100);
    assert_eq!(desk.run(DecisionStatus::default()).budget.used, 1);
    assert_eq!(desk.run(DecisionLog::default()).items[0].model, "small-1");
}

#[test]
fn a_failure_is_never_stored_as_an_answer_and_its_message_names_the_cause() {
    let partial =
        || chat::completion(value!({"message": {"content": "{\"team\":\"cards\"}"}, "finish_reason": "error"}));
    type Case = (fn() -> Reply, &'static str);
    let cases: [Case; 8] = [
        (|| answers("card"), "among its options"),
        (|| says("It is probably cards."), "among its options"),
        (partial, "failed while it answered"),
        (
            || Reply::Error(401, value!({"error": {"message": format!("Bad {KEY}")}})),
            "refused the key that key_command gave",
        ),
        (
            || Reply::Error(404, value!({"error": {"message": "No such model."}})),
            "not found as 'small-1' at http://127.0.0.1",
        ),
        (|| Reply::Error(403, value!({"error": {"message": "Your input was flagged."}})), "moderation flagged"),
        (|| refuses("This model's maximum context length is 8 tokens."), "too_large"),
        (|| Reply::Body(value!({"hello": "world"})), "Check api and base_url under [models.llm]"),
    ];
    for (reply, cause) in cases {
        let desk = desk(&Judge::start(move |_, _| reply()));
        let (column, failure) = (desk.fill(), desk.fill().failure.unwrap());
        assert!(failure.contains(cause), "{failure}");
        assert!(!failure.contains(KEY), "{failure}");
        assert_eq!(column.counts.review + column.counts.auto, 0, "{cause}");
        assert!(desk.run(DecisionLog::default()).items.is_empty(), "{cause}");
    }
}

#[test]
fn an_address_where_nothing_runs_is_named() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let model = Judge::start(by_name);
    let manifest = chat::manifest("openai", &model).replace(&model.url(), &format!("http://127.0.0.1:{port}"));
    let desk = Desk::with_files(&[("loupe.toml", &manifest), ("a.csv", "text\nhello\n")]);
    let column = desk.reply("triage a.csv --source text --into team --choices a,b --judge llm --no-console");
    assert!(column["problem"]["message"].as_str().unwrap().contains(&format!("127.0.0.1:{port}")), "{column}");
}

#[test]
fn a_row_that_the_model_refuses_fails_alone_and_is_counted() {
    let refusal = || chat::completion(value!({"message": {"refusal": "I cannot."}, "finish_reason": "stop"}));
    let model =
        Judge::start(move |request, _| if record(request).contains("fee") { refusal() } else { answers("cards") });
    let desk = desk(&model);
    let column = desk.fill();
    assert_eq!(desk.cells(), ["review", "error"]);
    assert_eq!(column.problem, None);
    assert_eq!(column.usage.requests, 2);
    assert_eq!(desk.run(DecisionStatus::default()).budget.used, 2);
}

#[test]
fn a_model_that_answers_no_row_is_not_asked_about_them_all() {
    let model = Judge::start(|_, _| says("Hello!"));
    let desk = desk(&model);
    desk.import("b.csv", format!("text\n{}", "hello\n".repeat(200))).unwrap();
    assert!(desk.fill().problem.unwrap().message.contains("JSON schema"));
    assert!(model.count() <= 32, "{}", model.count());
}

#[test]
fn a_column_shows_its_requests_and_tokens_and_keeps_to_the_cap() {
    let model = Judge::start(by_name);
    let desk = desk(&model);
    desk.fill();
    assert!(desk.cli("columns show t team").stdout.contains("2 requests, 200 tokens in, 14 out"));
    desk.set("daily_cap", "10");
    desk.import("b.csv", format!("text\n{}", "hello\n".repeat(20))).unwrap();
    assert_eq!(desk.fill().problem.unwrap().code, Code::BudgetExceeded);
    assert_eq!(model.count(), 9);
}

#[test]
fn no_answer_is_asked_for_twice() {
    let model = Judge::start(by_name);
    let desk = desk(&model);
    desk.fill();
    for line in [
        "columns refill t team",
        "columns set t team --judge default",
        "columns set t team --judge llm",
        "columns set t team --review 0.9",
    ] {
        desk.reply(line);
        desk.fill();
    }
    assert_eq!(desk.cells(), ["auto=cards", "review"]);
    assert_eq!(model.count(), 2);
    let set = json(r#"{"text":"other cards"}"#);
    desk.run(UpdateRows { table: "t".into(), rows: Rows::Ids(vec![RowId(2)]), set, revision: None });
    assert_eq!(desk.fill().usage.requests, 3);
}

#[test]
fn a_mistake_in_a_judges_section_is_named_with_its_line() {
    for (section, cause) in [
        ("[judges.a]\nprovider = 'chat'", "needs a `model`"),
        ("[judges.a]\nprovider = 'chat'\nmodel = 'gpt-6-luna'", "line 3, at model: it has to be the NAME of an entry"),
        ("[judges.a]\nprovider = 'chat'\nmodel = 'a'\nkey_env = 'K'", "go in its entry under [models]"),
        ("[judges.default]\nprovider = 'local'", "stands for [judge]"),
        ("[judges.a]\nprovider = 'openai'", "gpt-6-luna"),
        ("[models.a]\napi = 'openai'\nmodel = 'm'\nextra = { stream = true }", "loupe sets `stream` itself"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("loupe.toml"), section).unwrap();
        refused(loupe::Engine::open(folder.path()).map(drop), Code::Invalid, cause);
    }
}

#[test]
fn a_column_whose_judge_has_left_the_manifest_says_so_and_asks_no_other() {
    let desk = desk(&Judge::start(by_name));
    desk.write("loupe.toml", NGRAMS);
    assert!(desk.reply("columns show t team")["problem"]["message"].as_str().unwrap().contains("no judge 'llm'"));
    assert!(desk.cli("columns fill t team").stderr.contains("no judge 'llm'"));
    assert_eq!(desk.cells(), ["pending", "pending"]);
}

#[test]
fn a_replay_spends_only_on_a_judge_that_it_is_told_to_ask() {
    let model = Judge::start(by_name);
    let manifest = chat::manifest("openai", &model).replace(NGRAMS, "[judge]\nprovider = 'chat'\nmodel = 'llm'\n");
    let desk = Desk::with_files(&[
        ("loupe.toml", &manifest),
        ("a.csv", "text,team\nmy cards,cards\na fee,billing\nhi,billing\n"),
    ]);
    let replay = "replay a.csv --source text --label team --encoder ngrams";
    assert!(desk.cli(replay).stderr.contains("Nothing is sent or spent"));
    assert_eq!(model.count(), 0);
    assert!(desk.cli(&format!("{replay} --judge llm")).stderr.contains("The judge is small-1"));
    assert_eq!(desk.reply(&format!("{replay} --judge default"))["usage"]["requests"], 3);
    assert_eq!(desk.run(DecisionStatus::default()).budget.used, 6);
    desk.set("daily_cap", "8");
    assert_eq!(desk.cli(&format!("{replay} --judge llm --json")).at("error.code"), "budget_exceeded");
    assert_eq!(model.count(), 6);
}
