//! Every covered operation through every door: it is held, changes nothing, and runs once it is allowed.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use loupe::apps::{AddApp, ArchiveApp, ListApps, PublishApp, RollBackApp};
use loupe::columns::{AddColumn, Refill, SetColumn};
use loupe::guardrail::{Guard, ListCards};
use loupe::tables::{DeleteRows, DropTable, Import, ListTables, RemoveField, RenameTable, UpdateRows};
use loupe::types::{CardStatus, Mandate, TaskId};
use loupe::{Cover, Json, Operation, Session};
use serde_json::{Value, json};

use crate::support::guarded::{Guarded, ids};
use crate::support::scripted::call;
use crate::support::server::{Http, serve};
use crate::support::{NGRAMS, Ran, choice, command, refused};

type Typed = dyn Fn(&Session) -> loupe::Result<Json>;

struct Case {
    operation: &'static str,
    typed: Box<Typed>,
    line: String,
    route: String,
    /// A file is not sent through MCP.
    tool: Option<&'static str>,
    arguments: Value,
}

fn case<O: Operation + Clone + 'static>(
    operation: O,
    line: &str,
    route: &str,
    tool: &'static str,
    arguments: Value,
) -> Case {
    let typed = Box::new(move |session: &Session| Json::of(&session.run(operation.clone())?));
    let (line, route, tool) = (line.into(), route.into(), Some(tool).filter(|tool| !tool.is_empty()));
    Case { operation: O::ABOUT.name, typed, line, route, tool, arguments }
}

/// In an order in which each can run after the last.
#[rustfmt::skip]
fn cases(it: &Guarded) -> Vec<Case> {
    let (t, state, app) = (|| "t".to_owned(), || "state".to_owned(), || "a".to_owned());
    let listed = |ids: std::ops::RangeInclusive<i64>| ids.map(|id| id.to_string()).collect::<Vec<_>>().join(",");
    let path = it.desk.write("u.csv", "n,text\n".to_owned() + &(1..=25).map(|n| format!("{n},again\n")).collect::<String>());
    let column = AddColumn { table: t(), field: state(), source_fields: vec!["text".into()], question: choice(&["old", "new"]), advisory: false, max_error: None };
    vec![
        case(UpdateRows { table: t(), rows: ids(1..=21), set: r#"{"text":"x"}"#.parse().unwrap(), revision: None },
            &format!(r#"rows update t --ids {} --set '{{"text":"x"}}'"#, listed(1..=21)), "POST /tables/t/rows/update",
            "data_update_rows", json!({"table": "t", "ids": Vec::from_iter(1..=21), "set": {"text": "x"}})),
        case(DeleteRows { table: t(), rows: ids(28..=48) }, &format!("rows delete t --ids {}", listed(28..=48)),
            "POST /tables/t/rows/delete", "data_delete_rows", json!({"table": "t", "ids": Vec::from_iter(28..=48)})),
        case(Import { path, table: t(), key: Some("n".into()), ..Default::default() }, "import u.csv --table t --key n",
            "POST /import?table=t&key=n", "", Value::Null),
        case(column, "columns add t state --source text --choices old,new", "POST /tables/t/fields", "data_add_field",
            json!({"table": "t", "field": "state", "source": ["text"], "choices": ["old", "new"]})),
        case(SetColumn { table: t(), field: state(), advisory: Some(true), ..Default::default() }, "columns set t state --advisory",
            "PATCH /tables/t/fields/state", "data_set_column", json!({"table": "t", "field": "state", "advisory": true})),
        case(Refill { table: t(), field: state() }, "columns refill t state", "POST /tables/t/fields/state/refill",
            "data_refill_column", json!({"table": "t", "field": "state"})),
        case(loupe::tables::SetField::new("t", "n", loupe::types::Kind::Number), "fields set t n --kind number", "POST /tables/t/fields/n/kind",
            "data_set_field", json!({"table": "t", "field": "n", "kind": "number"})),
        case(RemoveField { table: t(), field: state() }, "fields remove t state", "DELETE /tables/t/fields/state",
            "data_remove_field", json!({"table": "t", "field": "state"})),
        case(PublishApp { app: app(), ..Default::default() }, "apps publish a", "POST /apps/a/publish", "apps_publish", json!({"app": "a"})),
        case(RollBackApp { app: app(), ..Default::default() }, "apps rollback a", "POST /apps/a/rollback", "apps_rollback", json!({"app": "a"})),
        case(ArchiveApp { app: app() }, "apps archive a", "POST /apps/a/archive", "apps_archive", json!({"app": "a"})),
        case(RenameTable { table: t(), name: "u".into() }, "tables rename t u", "PATCH /tables/t", "data_rename_table", json!({"table": "t", "name": "u"})),
        case(DropTable { table: "u".into() }, "tables drop u", "DELETE /tables/u", "data_drop_table", json!({"table": "u"})),
        case(Guard { name: "deploy".into(), ..Default::default() }, "guard --name deploy", "POST /guard", "guard", json!({"name": "deploy"})),
    ]
}

/// `door` makes a case's call as the agent on task 1, and returns the reply or the error as JSON.
fn walk(door: impl Fn(&Guarded, &str, &Case) -> Option<String>) {
    let it = Guarded::new(NGRAMS);
    it.desk.set("ai_columns", "on");
    for version in 1..=2 {
        it.desk.run(AddApp { name: "a".into(), manifest: Default::default() });
        (version == 1).then(|| it.desk.run(PublishApp { app: "a".into(), ..Default::default() }));
    }
    let (server, cases) = (serve(&it.desk.engine), cases(&it));
    let covered = loupe::operations().iter().filter(|about| about.cover != Cover::Never);
    covered
        .for_each(|about| assert!(cases.iter().any(|case| case.operation == about.name), "{} has no case", about.name));
    let stored = || {
        let tables = it
            .desk
            .run(ListTables::default())
            .items
            .into_iter()
            .map(|table| (table.name, table.rows, table.fields.len()));
        let rows = it.desk.owner.run(loupe::tables::ListRows { table: "t".into(), ..Default::default() }).ok();
        (tables.collect::<Vec<_>>(), rows, it.desk.run(ListApps::default()))
    };
    for case in &cases {
        let before = stored();
        let Some(reply) = door(&it, server.url(), case) else { continue };
        assert!(reply.contains(r#":"held""#) && stored() == before, "{}: {reply}", case.operation);
        let card = it.desk.run(ListCards::default()).items.pop().unwrap();
        it.answer(card.id, true);
        let reply = door(&it, server.url(), case).unwrap();
        assert_eq!(it.card(card.id).status, CardStatus::Used, "{}: {reply}", case.operation);
    }
    assert!(stored().0.is_empty());
}

fn typed(session: &Session, case: &Case) -> Option<String> {
    let session = session.under(Mandate { task_id: Some(TaskId(1)), confirmation_id: None });
    Some((case.typed)(&session).unwrap_or_else(|error| Json::of(&error).unwrap()).to_string())
}

fn commanded(it: &Guarded, flags: &str, case: &Case) -> Option<String> {
    let mut command = command(it.desk.folder.path(), &format!("{} --task 1 --json {flags}", case.line));
    Some(Ran::of(command.env("LOUPE_TOKEN", &it.token).output().unwrap()).stdout)
}

fn tool_call(case: &Case) -> Option<Value> {
    let (name, mut arguments) = (case.tool?, case.arguments.clone());
    arguments["taskId"] = 1.into();
    Some(json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": name, "arguments": arguments}}))
}

fn tool_text(reply: &str) -> Option<String> {
    Some(serde_json::from_str::<Value>(reply).unwrap()["result"]["content"][0]["text"].as_str().expect(reply).into())
}

#[test]
fn the_library_skips_no_check() {
    walk(|it, _, case| typed(&it.bot, case));
}

/// The console, too, has no other way in than these two kinds of session.
#[test]
fn a_remote_session_skips_no_check() {
    walk(|it, url, case| typed(&Session::remote(url, &it.token).unwrap(), case));
}

#[test]
fn the_commands_skip_no_check() {
    walk(|it, _, case| commanded(it, "", case));
    walk(|it, url, case| commanded(it, &format!("--remote {url}"), case));
}

#[test]
fn the_routes_skip_no_check() {
    walk(|it, url, case| {
        let line =
            case.route.replacen(' ', " /api", 1) + if case.route.contains('?') { "&taskId=1" } else { "?taskId=1" };
        let body = if case.tool.is_some() { case.arguments.to_string() } else { it.desk.read("u.csv") };
        Some(Http::new(url, &it.token).text(&line, body).1)
    });
}

#[test]
fn mcp_over_http_skips_no_check() {
    walk(|it, url, case| {
        let request = Http::new(url, &it.token).request("POST /mcp").header("content-type", "application/json");
        let request = request.header("accept", "application/json, text/event-stream");
        tool_text(&request.body(tool_call(case)?.to_string()).send().unwrap().text().unwrap())
    });
}

#[test]
fn mcp_on_standard_input_skips_no_check() {
    walk(|it, _, case| {
        let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client});
        let lines = format!(
            "{hello}\n{}\n{}\n",
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
            tool_call(case)?
        );
        let mut child = command(it.desk.folder.path(), "mcp --as bot").stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(lines.as_bytes()).unwrap();
        let reply = BufReader::new(child.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
        assert!(child.wait().unwrap().success());
        tool_text(&reply)
    });
}

/// TypeScript has no call that the guardrail covers: it names rows one at a time, as a method's own writes, which are
/// its author's. So its walk shows that it has nothing more, and that the doors which it does have check who asks.
#[test]
fn typescript_has_no_way_round_the_checks() {
    let it = Guarded::new(&format!("{NGRAMS}[[methods]]\nid = 'm'\npath = 'm.ts'\nagents = ['bot']"));
    let as_bot = |body: &str| {
        it.desk.script("m.ts", &format!("import * as all from 'loupe'; export default async () => {{ {body} }}"));
        call(&it.bot, "m", "{}")
    };
    let surface =
        as_bot("return [all, db, t, jewels, jewels.queue].map((part) => Object.keys(part).join(' '))").unwrap();
    let expected = [
        "auth db decide defineJewel generateText hasModel jewels mindstudio runTask waitUntil",
        "table",
        "get list count insert update delete",
        "propose queue",
        "list resolve",
    ];
    assert_eq!(surface, expected.into_iter().collect());
    let id = it.desk.queue("m", "{}");
    for (body, cause) in [
        ("await t.delete({ field: 'state', op: 'eq', value: 'old' })".into(), "is not an id"),
        ("await t.update([1, 2], { text: 'x' })".into(), "is not an id"),
        (format!("await jewels.queue.resolve({id}, {{ action: 'approve' }})"), "only a person can approve"),
        (format!("await jewels.queue.resolve({id}, {{ action: 'dismiss' }})"), "only a person can dismiss"),
        ("await decide({ state: 'a', questions: { q: { type: 'check', statement: 'b' } } })".into(), "switch is off"),
    ] {
        refused(as_bot(&body), loupe::Code::MethodFailed, cause);
    }
    as_bot("for (const row of await t.list()) await t.delete(row._id)").unwrap();
    assert_eq!((it.desk.rows().len(), it.desk.run(ListCards::default()).items.len()), (0, 0));
}
