//! Narrow tokens. Everything outside the scope here has `secret` in its name or its text.

use loupe::admin::{AddActor, Scope};
use loupe::columns::{CellChoice, ReviewCell};
use loupe::types::{Access, ActorKind, RowId};

use serde_json::Value;

use crate::access::WHO_MAY;
use crate::support::server::{Http, serve};
use crate::support::team::approve;
use crate::support::{Desk, NGRAMS, choice};

/// Items 1 and 2, review 1, second opinion 1 and task 1 are secret. The method `m` and the table `open` are not.
fn workspace() -> Desk {
    let methods = "[[methods]]\nid = 'm'\n[[methods]]\nid = 'secret_m'\nsecond_opinion = 1.0\n";
    let desk = Desk::new(&format!("{NGRAMS}{methods}"));
    desk.set("agents", "on");
    desk.import("t.csv", "text\nsecret billing\nsecret cards\n").unwrap();
    desk.add_column(choice(&["billing", "cards"]), false);
    desk.fill();
    let choice = CellChoice::Change("cards".into());
    desk.run(ReviewCell { table: "t".into(), field: "team".into(), row_id: RowId(1), choice, seen: None });
    desk.says("tables rename t secret_t");
    desk.write("open.csv", "text\nplain\nsimple\n");
    desk.says("import open.csv --table open");
    approve(&desk.owner, desk.queue("secret_m", r#"{"body":"a secret"}"#), None).unwrap();
    desk.queue("secret_m", r#"{"body":"another secret"}"#);
    desk.queue("m", r#"{"body":"plain"}"#);
    desk
}

fn narrow(desk: &Desk, name: &str, kind: ActorKind, access: Access) -> String {
    let (roles, tables) = match access {
        Access::Propose => (Vec::new(), &[][..]),
        _ => (vec!["reviewer".into()], &["open"][..]),
    };
    desk.run(AddActor { name: name.into(), kind, roles, access: Some(access) }.with(Scope::of(&["m"], tables))).token
}

/// `WHO_MAY` has a request for every operation, so a new one is tried here too.
#[test]
fn no_operation_shows_or_touches_what_is_outside_the_scope() {
    let desk = workspace();
    let callers = [
        narrow(&desk, "ann", ActorKind::Person, Access::Schema),
        narrow(&desk, "bot", ActorKind::Agent, Access::Schema),
        narrow(&desk, "drafter", ActorKind::Agent, Access::Propose),
    ];
    let secrets = || {
        ["export secret_t", "queue list --method secret_m --json", "jewels pairs --method secret_m"]
            .map(|it| desk.says(it))
    };
    let (server, before) = (serve(&desk.engine), secrets());
    for entry in WHO_MAY.trim().lines() {
        let [name, _, request @ ..] = &entry.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{entry}") };
        let aimed = |method: &str, table: &str| {
            let request = request.join(" ").replace(r#""m""#, &format!(r#""{method}""#));
            request.replace(r#""t""#, &format!(r#""{table}""#)).replace("table=t", &format!("table={table}"))
        };
        for token in &callers {
            let send = |request: &str| match request.starts_with('{') {
                true => Http::new(server.url(), token).text(&format!("POST /api/operations/{name}"), request),
                false => Http::new(server.url(), token).text(request, "text\nmore\n"),
            };
            let (outside, absent) = (aimed("secret_m", "secret_t"), aimed("absent_m", "absent_t"));
            if outside != absent {
                let ((status, text), (_, of_absent)) = (send(&outside), send(&absent));
                assert!(matches!(status, 403 | 404), "{name}: {text}");
                assert_eq!(text.replace("secret_", "absent_"), of_absent, "{name} tells what exists");
            }
            let (status, text) = send(&aimed("m", "open"));
            assert!(status < 500 && !text.contains("secret"), "{name}: {text}");
        }
    }
    assert_eq!(secrets(), before);
}

#[test]
fn counts_are_of_the_scope() {
    let desk = workspace();
    let (token, server) = (narrow(&desk, "ann", ActorKind::Person, Access::Write), serve(&desk.engine));
    let ann = Http::new(server.url(), &token);
    assert_eq!(ann.ok("GET /api/queue", "")["total"], 1);
    assert_eq!(ann.ok("GET /api/report", "")["volume"], 0);
    ann.refused("GET /api/queue/2", "", "404 not_found");
    desk.says("actors set ann --no-scope");
    assert_eq!(ann.ok("GET /api/queue", "")["total"], 2);
}

#[test]
fn an_agent_that_only_proposes_reads_its_own_items_and_no_others() {
    let desk = workspace();
    let (token, server) = (narrow(&desk, "bot", ActorKind::Agent, Access::Propose), serve(&desk.engine));
    let bot = Http::new(server.url(), &token);
    let id = &bot.ok("POST /api/methods/m/proposals", r#"{"input":{"body":"mine"}}"#)["queueItemId"];
    let listed = bot.ok("GET /api/queue", "");
    assert!(listed["total"] == 1 && listed["items"][0]["id"] == *id, "{listed}");
    bot.refused("GET /api/queue/3", "", "404 not_found");

    let mcp = |method: &str, params: Value| {
        let call = serde_json::json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let request = bot.request("POST /mcp").header("accept", "application/json, text/event-stream");
        request.header("content-type", "application/json").body(call.to_string()).send().unwrap().text().unwrap()
    };
    let tools = mcp("tools/list", serde_json::json!({}));
    assert!(tools.contains("revises") && !tools.contains("secret_"), "{tools}");
}

#[test]
fn each_write_to_rows_by_an_agent_is_in_the_activity_feed() {
    let desk = workspace();
    narrow(&desk, "bot", ActorKind::Agent, Access::Write);
    desk.says(r#"rows insert open --values '{"text":"new"}' --as bot"#);
    let feed = desk.says("activity");
    assert!(feed.lines().any(|line| line.contains("bot") && line.contains("open")), "{feed}");
}
