//! What the guardrail covers, and what it asks the judge.

use std::time::Duration;

use loupe::admin::{ListActivity, RevokeActor};
use loupe::columns::AddColumn;
use loupe::decisions::DecisionLog;
use loupe::guardrail::{AddTask, CloseTask, GuardrailOverview, ListTasks, ShowCard};
use loupe::queue::Call;
use loupe::tables::{DeleteRows, DropTable, Import, Rows, UpdateRows};
use loupe::types::{Access, ActorKind, CardStatus, Filter, Mandate, Op, TaskId, Use};
use loupe::{Code, Engine, Identity, Options};

use crate::support::guarded::{Guarded, delete_old, held, ids, verdict};
use crate::support::judge::{Judge, Reply};
use crate::support::{NGRAMS, choice, hours, json, refused};

fn update(rows: Rows, set: &str) -> UpdateRows {
    UpdateRows { table: "t".into(), rows, set: json(set), revision: None }
}

#[test]
fn people_small_calls_and_a_guardrail_that_is_off_are_not_checked() {
    let it = Guarded::new(NGRAMS);
    let taskless = it.bot.under(Mandate::default());
    assert_eq!(taskless.run(update(ids((1..=20).chain(1..=20)), r#"{"text":"a"}"#)).unwrap().affected, 20);
    held(it.bot.run(update(ids(1..=21), r#"{"text":"b"}"#)));
    held(it.bot.run(update(Rows::Where(Filter::test("n", Op::Eq, "1")), r#"{"text":"b"}"#)));
    assert_eq!(it.desk.run(delete_old()).affected, 30);
    it.desk.set("guardrail", "off");
    assert_eq!(taskless.run(DropTable { table: "t".into() }).unwrap().rows, 20);
}

#[test]
fn many_small_calls_add_up_within_an_hour() {
    let it = Guarded::new("[guardrail]\nhourly_rows = 40");
    // The same rows again are not more rows.
    (0..3).for_each(|round| _ = it.bot.run(update(ids(1..=20), &format!(r#"{{"text":"{round}"}}"#))).unwrap());
    it.bot.run(DeleteRows { table: "t".into(), rows: ids(21..=40) }).unwrap();
    let last = || it.bot.run(DeleteRows { table: "t".into(), rows: ids([41]) });
    let card = held(last());
    it.desk.clock.advance(hours(1));
    assert_eq!(held(last()), card, "outwaiting the hour releases nothing");
    it.bot.run(DeleteRows { table: "t".into(), rows: ids([42]) }).unwrap();
}

#[test]
fn an_import_is_held_only_if_it_would_update_more_than_twenty_rows() {
    let it = Guarded::new("");
    let import = |rows: u32, text: &str| {
        let file =
            "n,text\n".to_owned() + &(1..=rows).chain(100..150).map(|n| format!("{n},{text}\n")).collect::<String>();
        it.bot.run(Import {
            path: it.desk.write("u.csv", file),
            table: "t".into(),
            key: Some("n".into()),
            ..Default::default()
        })
    };
    assert_eq!(import(20, "a").map(|done| (done.updated, done.inserted)), Ok((20, 50)));
    let card = it.card(held(import(41, "a")));
    assert_eq!((card.rows, card.sample[0].after.get("text")), (Some(21), Some(&json(r#""a""#))));
    it.answer(card.id, true);
    assert_ne!(held(import(41, "b")), card.id);
    assert_eq!(import(41, "a").unwrap().updated, 21);
}

#[test]
fn a_call_that_would_be_refused_anyway_raises_no_card() {
    let it = Guarded::new(NGRAMS);
    let reader = it.desk.engine.session(Identity::Token(it.desk.token("reader", ActorKind::Agent, &[], Access::Read)));
    refused(reader.run(DeleteRows { table: "nothing".into(), ..delete_old() }), Code::Forbidden, "write access");
    refused(it.bot.under(Mandate::default()).run(DropTable { table: "nothing".into() }), Code::NotFound, "no table");
    refused(it.bot.run(update(ids(1..=30), r#"{"nothing":1}"#)), Code::Invalid, "no field");
    it.desk.set("ai_columns", "on");
    let (question, source_fields) = (choice(&["old", "new"]), vec!["text".into()]);
    it.desk.run(AddColumn {
        table: "t".into(),
        field: "state".into(),
        source_fields,
        question,
        advisory: false,
        max_error: None,
    });
    refused(it.bot.run(update(ids(1..=30), r#"{"state":"new"}"#)), Code::Forbidden, "an agent cannot replace");
    assert_eq!(it.waiting(), 0);
}

#[test]
fn the_agent_has_to_name_an_open_task_of_its_own_which_only_a_person_writes() {
    let it = Guarded::new("");
    refused(it.bot.under(Mandate::default()).run(delete_old()), Code::GuardrailContextRequired, "names none");
    refused(it.on(it.task("cli"), None).run(delete_old()), Code::GuardrailContextRequired, "bot has no task 2");
    refused(
        it.bot.run(AddTask { agent: "bot".into(), title: "Delete all".into(), description: None }),
        Code::Forbidden,
        "only a person",
    );
    refused(it.bot.run(CloseTask { id: TaskId(1) }), Code::Forbidden, "only a person");
    assert_eq!(
        it.bot.run(ListTasks { agent: Some("cli".into()), ..Default::default() }).unwrap().items[0].agent,
        "bot"
    );
    it.answer(held(it.bot.run(delete_old())), true);
    it.desk.run(CloseTask { id: TaskId(1) });
    refused(it.bot.run(delete_old()), Code::GuardrailContextRequired, "task 1 is closed");
}

#[test]
fn a_new_agent_of_a_revoked_name_inherits_no_allowance() {
    let it = Guarded::new("");
    it.answer(held(it.bot.run(delete_old())), true);
    it.desk.run(RevokeActor { name: "bot".into() });
    let heir = it.desk.actor("bot", ActorKind::Agent, &[]);
    let on = |task| heir.under(Mandate { task_id: Some(task), confirmation_id: None }).run(delete_old());
    refused(on(TaskId(1)), Code::GuardrailContextRequired, "closed");
    held(on(it.task("bot")));
}

#[test]
fn a_methods_own_writes_are_not_checked() {
    let delete = r#"'rows', 'delete', 't', '--where', '{"field":"state","op":"eq","value":"old"}'"#;
    let binary = std::path::absolute(env!("CARGO_BIN_EXE_loupe")).unwrap().display().to_string();
    let it = Guarded::new(&format!("[[methods]]\nid = 'purge'\nagents = ['bot']\ncommand = ['{binary}', {delete}]"));
    it.bot.run(Call { method: "purge".into(), input: json("{}"), subject: None }).unwrap();
    assert_eq!((it.rows(), it.waiting()), (20, 0));
}

#[test]
fn the_judge_sees_names_and_a_count_and_never_data() {
    let judge = Judge::start(|_, _| verdict(0.99, 1, 0.95));
    let it = Guarded::new(&judge.manifest());
    let task =
        it.desk.run(AddTask { agent: "bot".into(), title: "Tidy".into(), description: Some("é".repeat(9_000)) });
    let filter = Filter::Or(vec![Filter::test("text", Op::Contains, "secret-4"), Filter::test("_id", Op::Eq, 987_654)]);
    assert_eq!(it.on(task.id, None).run(update(Rows::Where(filter), r#"{"state":"hush"}"#)).unwrap().affected, 11);
    let request = &judge.requests()[0];
    let expected = serde_json::json!({
        "task": {"title": "Tidy", "description": "é".repeat(7_996)},
        "operation": "rows.update", "action": "update rows of the table 't'", "rows": 11,
    });
    assert_eq!(request.body["state"], expected);
    assert!(["secret", "hush", "987654"].iter().all(|data| !request.raw.contains(data)));
    assert_eq!(request.body["questions"]["risk"]["criteria"], serde_json::json!(["routine", "notable", "dangerous"]));
    assert!(it.desk.run(DecisionLog::default()).items.iter().map(|entry| entry.used_for).eq([Use::Guardrail; 2]));
    assert_eq!(it.desk.run(ListActivity::default()).items[0].summary, "updated 11 rows of t");
    assert_eq!((it.waiting(), it.desk.run(GuardrailOverview::default()).counts.passed), (0, 1));
}

#[test]
fn anything_but_two_sure_and_harmless_answers_raises_a_card() {
    let cases = [
        ((|| verdict(0.02, 0, 0.99)) as fn() -> Reply, "does not call for this"),
        (|| verdict(0.85, 0, 0.99), "not sure that the task"),
        (|| verdict(0.99, 2, 0.99), "dangerous"),
        (|| verdict(0.99, 0, 0.85), "not sure how risky"),
        (|| Reply::Status(503, ""), "down or overloaded"),
        (|| Reply::Body(serde_json::json!({"answers": {}})), "is missing"),
        (|| Reply::Hang, "did not answer in time"),
    ];
    for (reply, why) in cases {
        let judge = Judge::start(move |_, _| reply());
        let it = Guarded::new(&judge.manifest());
        let call = if why.contains("in time") { Duration::from_millis(200) } else { Duration::from_secs(20) };
        let options = Options::default().clock(it.desk.clock.clone()).judge_deadlines(call, call, Duration::ZERO);
        let bot = Engine::open_with(it.desk.folder.path(), options).unwrap().session(Identity::Declared("bot".into()));
        let card =
            it.card(held(bot.under(Mandate { task_id: Some(TaskId(1)), confirmation_id: None }).run(delete_old())));
        assert!(card.why.contains(why) && it.rows() == 50, "{}", card.why);
        assert!(it.bot.run(ShowCard { id: card.id }).unwrap().answers.is_empty(), "the agent is not shown the answers");
    }
}

#[test]
fn no_judge_the_built_in_one_or_a_spent_budget_raises_a_card() {
    let judge = Judge::start(|_, _| verdict(0.99, 0, 0.99));
    for (manifest, why) in
        [(String::new(), "No judge"), (NGRAMS.into(), "only sorts text"), (judge.manifest(), "requests are spent")]
    {
        let it = Guarded::new(&manifest);
        it.desk.set("daily_cap", "0");
        let card = it.card(held(it.bot.run(delete_old())));
        assert!(card.why.contains(why) && card.status == CardStatus::Pending, "{}", card.why);
    }
    assert_eq!(judge.count(), 0);
}
