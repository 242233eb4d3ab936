//! Versions, and testing a candidate on past work.

use loupe::backtests::{ContinueBacktest, ListBacktestCases, ListBacktests, StartBacktest};
use loupe::columns::{CellChoice, ReviewCell};
use loupe::ledger::{MethodOverview, Timeseries};
use loupe::queue::{Approve, Dismiss, NewProposal, ProposalOptions, Submit};
use loupe::tables::{AddField, DeleteRows, InsertRows, RemoveField, Rows, UpdateRows};
use loupe::types::{Advice, Agreement, Backtest, CaseOutcome, Comparison, NewField, RowId};
use loupe::{Code, Json};

use crate::support::judge::Judge;
use crate::support::scripted::BY_TEXT;
use crate::support::*;

/// It abstains once the ticket has been routed, as a real jewel does.
const WHILE_NEW: &str = "propose: async ({ id }) => { const row = await t.get(id);
    return { input: row.status === 'new' ? { id, team: row.text } : null, reasoning: 'Its text.' }; }";
const ALWAYS_CARDS: &str = "propose: async ({ id }) => ({ input: { id, team: 'cards' }, reasoning: 'Always.' })";

fn insert(desk: &Desk, text: &str) {
    desk.run(InsertRows { table: "t".into(), values: json(&format!(r#"{{"text":"{text}","status":"new"}}"#)) });
}

/// People have sent `more` further tickets, and the first three, to the team that each one's text names.
fn routed(settings: &str, jewel: &str, more: u64) -> Desk {
    let desk = Desk::scripted(&format!("autonomy = 'shadow'\n{settings}"), jewel);
    (0..more).for_each(|_| insert(&desk, "billing"));
    for id in 1..=3 + more {
        desk.route(id, if id == 2 { "cards" } else { "billing" });
    }
    desk.settled();
    desk
}

fn start() -> StartBacktest {
    StartBacktest { method: "route".into(), ..StartBacktest::default() }
}

fn tested(desk: &Desk, start: StartBacktest) -> Backtest {
    let mut test = desk.run(start);
    while test.remaining > 0 {
        test = desk.run(ContinueBacktest { id: test.id });
    }
    test
}

/// What `expression` gives in a candidate, for each case from the first.
fn seen(desk: &Desk, expression: &str) -> Vec<String> {
    desk.jewel(&format!("propose: async ({{ id }}) => ({{ input: {{ id, team: {expression} }}, reasoning: '' }})"));
    let id = tested(desk, start()).id;
    let outcomes = [CaseOutcome::Broken, CaseOutcome::Fixed, CaseOutcome::StillRight, CaseOutcome::StillWrong];
    let list = |outcome| desk.run(ListBacktestCases { id, outcome: Some(outcome), ..Default::default() }).items;
    let mut cases: Vec<_> = outcomes.into_iter().flat_map(list).collect();
    // Shadow runs end in any order, and so do the ids of their pairs.
    cases.sort_by_key(|case| (case.subject.as_ref().map(Json::to_string), case.id));
    cases.into_iter().map(|case| case.error.unwrap_or_else(|| case.new.get("team").unwrap().text())).collect()
}

fn overview(desk: &Desk) -> Agreement {
    desk.run(MethodOverview::default()).items.into_iter().find(|it| it.method_id == "route").unwrap()
}

#[test]
fn an_unchanged_jewel_gives_the_same_answers_on_work_that_is_done() {
    let desk = routed("", WHILE_NEW, 5);
    let (pairs, rows) = (desk.pairs(), desk.rows());
    let test = tested(&desk, start());
    assert_eq!((test.cases, test.baseline.agree, test.candidate.agree), (8, 8, 8));
    assert_eq!(test.verdict, Comparison::Unclear);
    assert_eq!(test.candidate.version, pairs[0].version);
    assert_eq!(desk.pairs(), pairs);
    assert_eq!(desk.rows(), rows);
}

#[test]
fn a_candidate_sees_neither_the_answer_nor_any_later_write() {
    let desk = Desk::scripted("autonomy = 'shadow'", BY_TEXT);
    desk.route(1, "billing");
    desk.run(UpdateRows {
        revision: None,
        table: "t".into(),
        rows: Rows::Ids(vec![RowId(3)]),
        set: json(r#"{"text":"edited"}"#),
    });
    insert(&desk, "inserted");
    desk.eval("await t.insert({ text: 'by a method', status: 'new' })").unwrap();
    desk.route(2, "cards");
    desk.run(DeleteRows { table: "t".into(), rows: Rows::Ids(vec![RowId(1), RowId(4)]) });
    desk.run(AddField { table: "t".into(), field: NewField { name: "later".into(), ..NewField::default() } });
    desk.run(UpdateRows {
        revision: None,
        table: "t".into(),
        rows: Rows::Ids(vec![RowId(2)]),
        set: json(r#"{"later":"leak"}"#),
    });
    desk.eval("await t.insert({ text: 'last', status: 'new' })").unwrap();
    desk.run(RemoveField { table: "t".into(), field: "status".into() });
    desk.settled();
    assert_eq!(
        seen(&desk, "(await t.list()).map((row) => [row.text, row.team, row.later].join('/')).join(' ')"),
        ["billing// cards// billing//", "billing/billing/ cards// edited// inserted// by a method//"]
    );
    assert_eq!(seen(&desk, "`${await t.count()} ${await t.count({ where: { team: 'cards' } })}`"), ["3 0", "5 0"]);
    assert_eq!(
        seen(&desk, "`${(await t.get(id)).team} ${(await t.get(5))?.text}`"),
        ["null undefined", "null by a method"]
    );
    let own_write =
        "(await t.update(3, { team: 'mine' }), (await t.list({ orderBy: 'team' })).map((it) => it.team).join())";
    assert_eq!(seen(&desk, own_write), [",,mine", ",,,billing,mine"]);
}

#[test]
fn a_candidates_clock_is_that_of_the_work() {
    let desk = routed("", BY_TEXT, 0);
    let then = desk.now().to_string();
    assert_eq!(seen(&desk, "new Date().toISOString().slice(0, 13)")[0], then[..13]);
}

#[test]
fn the_judge_has_not_learned_from_later_reviews() {
    let desk = Desk::scripted("autonomy = 'shadow'", BY_TEXT);
    desk.set("agents", "on");
    desk.cli("fields remove t team");
    let question = choice(&["billing", "cards"]);
    desk.add_column(question.clone(), false);
    desk.fill();
    let question = Json::of(&question).unwrap();
    let ask = format!("JSON.stringify((await decide({{ state: 'cards', questions: {{ q: {question} }} }})).answers.q)");
    desk.route(1, "billing");
    let before = seen(desk.settled(), &ask);
    for (row, label) in [(2, "billing"), (3, "cards")] {
        let (field, choice) = ("team".into(), CellChoice::Change(label.into()));
        desk.run(ReviewCell { table: "t".into(), field, row_id: RowId(row), choice, seen: None });
    }
    desk.route(2, "cards");
    let after = seen(desk.settled(), &ask);
    assert_eq!(after[0], before[0]);
    assert_ne!(after[1], before[0]);
}

#[test]
fn a_worse_candidate_exits_3_and_lists_what_it_broke() {
    let desk = routed("", WHILE_NEW, 6);
    desk.write("next.ts", desk.read("route.jewel.ts").replace(WHILE_NEW, ALWAYS_CARDS));
    let ran = desk.cli("jewels backtest route --jewel next.ts --json");
    assert_eq!(ran.status, 3);
    let keys = ["cases", "baseline.agree", "candidate.agree", "fixed", "broken", "verdict"];
    assert_eq!(keys.map(|key| ran.at(key)), ["9", "9", "1", "0", "8", "worse"]);
    let cases = desk.cli("jewels cases 1").stdout;
    assert!(
        cases.contains(r#"broken   {"id":9}  {"team":"billing"}  {"team":"cards"}  {"team":"billing"}"#),
        "{cases}"
    );
    assert_eq!(desk.cli("jewels backtest route --jewel next.ts --limit 5").status, 0);
}

#[test]
fn a_better_candidate_keeps_its_version_when_it_ships() {
    let desk = routed("", ALWAYS_CARDS, 6);
    desk.write("next.ts", desk.read("route.jewel.ts").replace(ALWAYS_CARDS, WHILE_NEW));
    let test = tested(&desk, StartBacktest { jewel: Some("next.ts".into()), ..start() });
    assert_eq!((test.fixed, test.broken, test.verdict), (8, 0, Comparison::Better));
    desk.write("route.jewel.ts", desk.read("next.ts"));
    insert(&desk, "cards");
    desk.route(10, "cards");
    assert_eq!(desk.pairs().pop().unwrap().version, test.candidate.version);
}

#[test]
fn a_candidate_that_fails_disagrees_and_cannot_grade_itself() {
    let desk = routed("", BY_TEXT, 4);
    desk.write(
        "next.ts",
        desk.read("route.jewel.ts").replace(BY_TEXT, "propose: async () => { throw new Error('No.'); }"),
    );
    let next = || StartBacktest { jewel: Some("next.ts".into()), ..start() };
    let test = tested(&desk, next());
    assert_eq!((test.candidate.failed, test.verdict), (7, Comparison::Worse));
    let kind = format!("{ALWAYS_CARDS}, grade: () => ({{ verdict: 'agree' }})");
    desk.write("next.ts", desk.read("route.jewel.ts").replace(BY_TEXT, &kind));
    assert_eq!(tested(&desk, next()).broken, 6);
}

#[test]
fn a_stopped_backtest_goes_on_only_with_the_same_candidate() {
    let desk = routed("", BY_TEXT, 6);
    desk.jewel(&BY_TEXT.replace("=> ({ input", "=> (await sleep(1100), { input"));
    let first = desk.run(start());
    assert_eq!(desk.run(ContinueBacktest { id: first.id }).remaining, 5, "four cases run at once");
    let resumed = desk.run(start());
    assert_eq!((resumed.id, resumed.remaining), (first.id, 5));
    desk.jewel(ALWAYS_CARDS);
    refused(desk.owner.run(ContinueBacktest { id: first.id }), Code::Conflict, "has changed");
    assert_ne!(desk.run(start()).id, first.id);
}

#[test]
fn pairs_whose_data_is_too_old_are_left_out_even_if_the_candidate_catches_the_error() {
    let desk = routed("[backtests]\nkeep = '2d'", BY_TEXT, 0);
    desk.clock.advance(hours(72));
    insert(&desk, "cards");
    desk.settled().route(4, "cards");
    desk.settled()
        .jewel("propose: async ({ id }) => ({ input: { id, team: (await t.get(id).catch(() => null))?.text } })");
    let test = tested(&desk, start());
    assert_eq!((test.cases, test.left_out), (1, 3));
    let copies: u64 = desk.database().query_row("SELECT count(*) FROM h1", [], |row| row.get(0)).unwrap();
    assert_eq!(copies, 1);
}

#[test]
fn the_oldest_rows_go_first_once_the_history_is_too_large() {
    let desk = routed("[backtests]\nmax_mib = 1", BY_TEXT, 0);
    for letter in ["a", "b", "c", "d"] {
        let set = Json::object([("text", letter.repeat(600_000).into())]);
        desk.run(UpdateRows { revision: None, table: "t".into(), rows: Rows::Ids(vec![RowId(1)]), set });
    }
    desk.clock.advance(hours(1));
    insert(&desk, "cards");
    desk.settled().route(4, "cards");
    let test = tested(desk.settled(), start());
    assert_eq!((test.cases, test.left_out), (1, 3));
}

#[test]
fn a_workspace_with_no_jewel_keeps_no_history() {
    let desk = Desk::new("[[methods]]\nid = 'route'\n");
    desk.import("t.csv", "text\na\n").unwrap();
    desk.queue("route", "{}");
    let sql = "SELECT count(*) FROM tables WHERE history_from NOTNULL";
    assert_eq!(desk.database().query_row(sql, [], |row| row.get::<_, u64>(0)), Ok(0));
}

#[test]
fn another_model_can_answer_for_the_jewels_own() {
    let (own, other) = (Judge::start(|_, _| chat::says("cards")), Judge::start(|_, _| chat::says("billing")));
    let entry = |name: &str, server: &Judge| {
        format!("[models.{name}]\napi = 'openai'\nbase_url = '{}'\nmodel = '{name}-1'\n", server.url())
    };
    let jewel =
        "propose: async ({ id }) => ({ input: { id, team: (await generateText({ prompt: 'Team?' })).content } })";
    let desk = routed(&(entry("default", &own) + &entry("other", &other)), jewel, 6);
    let test = tested(&desk, StartBacktest { model: Some("other".into()), ..start() });
    assert_eq!((test.fixed, test.broken), (8, 1));
    assert_ne!(test.candidate.version, desk.pairs()[0].version);
    refused(desk.owner.run(StartBacktest { model: Some("othr".into()), ..start() }), Code::Disabled, "other");
}

#[test]
fn an_outside_agent_answers_an_export_that_holds_no_answer() {
    let desk = Desk::new("[[methods]]\nid = 'route'\nsubject = ['id']\n");
    for id in 0..8 {
        let input = |team: &str| json(&format!(r#"{{"id":{id},"team":"{team}"}}"#));
        let proposal = NewProposal { input: input("old"), context: Some("Some text.".into()), ..Default::default() };
        let id = desk.script.run(Submit { method: "route".into(), proposal }).unwrap().queue_item_id.unwrap();
        match id.0 {
            8 => desk.run(Dismiss { id, ..Dismiss::default() }),
            _ => desk.run(Approve { id, input: Some(input("right")), ..Approve::default() }),
        };
    }
    assert_eq!(desk.cli("jewels backtest route --export work.jsonl").status, 0);
    let work = desk.read("work.jsonl");
    assert!(work.contains("Some text.") && !work.contains("team"), "{work}");
    let answer = |mut line: serde_json::Value| {
        line["input"] = serde_json::json!({"id": line["subject"]["id"], "team": "right"});
        format!("{line}\n")
    };
    let answers: String = desk.lines("work.jsonl").into_iter().map(answer).collect();
    desk.write("answers.jsonl", &answers);
    let ran = desk.cli("jewels backtest route --answers answers.jsonl --version 2 --json");
    assert_eq!(["cases", "fixed", "verdict", "candidate.version"].map(|key| ran.at(key)), ["8", "7", "better", "2"]);
    desk.write("answers.jsonl", format!("{answers}\n{{\"id\":\"99\",\"input\":null}}"));
    let stderr = desk.cli("jewels backtest route --answers answers.jsonl").stderr;
    assert!(stderr.contains("answers.jsonl, line 10: 99 is no graded pair"), "{stderr}");
}

#[test]
fn only_the_latest_backtests_are_kept() {
    let desk = routed("", BY_TEXT, 0);
    (1..=21).for_each(|limit| drop(desk.run(StartBacktest { limit: Some(limit), ..start() })));
    assert_eq!(desk.run(ListBacktests::default()).items.len(), 20);
}

#[test]
fn a_changed_jewel_does_not_inherit_the_advice() {
    let desk = routed("auto_bar = 0.5", BY_TEXT, 12);
    assert_eq!(overview(&desk).readiness[0].advice, Advice::Ready);
    desk.write("route.ts", desk.read("route.ts") + "\n// An import is part of the version.");
    let figures = overview(&desk);
    assert_eq!((figures.readiness[0].advice, figures.readiness[0].agree), (Advice::NotYet, 0));
    assert_eq!(figures.versions.iter().map(|it| (it.current, it.agree)).collect::<Vec<_>>(), [(true, 0), (false, 15)]);
    assert_eq!(figures.pairs.agree, 15);
}

#[test]
fn a_model_that_the_jewel_does_not_ask_leaves_its_version_alone() {
    let desk = routed("", BY_TEXT, 0);
    let more = "\n[models.default]\napi = 'openai'\nbase_url = 'http://127.0.0.1:9'\nmodel = 'x'\n";
    desk.write("loupe.toml", desk.read("loupe.toml") + more);
    let version = desk.cli("jewels dryrun route --subject '{\"id\":1}' --json").at("version");
    assert_eq!(Some(version), desk.pairs()[0].version);
}

#[test]
fn an_agents_versions_have_their_own_figures_and_mark_the_trend() {
    let desk = Desk::new("[[methods]]\nid = 'route'\n");
    for (version, agrees) in [(None, true), (Some("a"), true), (Some("a"), true), (Some("b"), false)] {
        desk.clock.advance(hours(1));
        let options = version.iter().fold(ProposalOptions::default(), |it, version| it.version(version));
        let submit =
            Submit { method: "route".into(), proposal: NewProposal { input: json("1"), ..Default::default() } };
        let id = desk.script.run(submit.with(options)).unwrap().queue_item_id.unwrap();
        desk.run(Approve { id, input: (!agrees).then(|| json("2")), ..Approve::default() });
    }
    let figures = overview(&desk);
    let versions: Vec<_> = figures.versions.iter().map(|it| (it.version.as_deref(), it.agree, it.disagree)).collect();
    assert_eq!(versions, [(Some("b"), 0, 1), (Some("a"), 2, 0), (None, 1, 0)]);
    assert_eq!(figures.readiness[0].version.as_deref(), Some("b"));
    let trend = desk.run(Timeseries { method: "route".into(), window: "4h".parse().ok(), ..Default::default() });
    assert_eq!(trend.items.iter().map(|part| part.version_changes.len()).collect::<Vec<_>>(), [0, 1, 0, 1]);
}
