//! A slow method, a locked database and large data hold up nobody else, and are bounded.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use loupe::ledger::ListPairs;
use loupe::queue::{Approve, Dismiss, ListItems, NewProposal, Submit, SubmitBatch};
use loupe::tables::{InsertRows, ListRows};
use loupe::types::{Access, ActorKind, Page, Paging, Span, Status};
use loupe::{Code, Identity, Json, Session};

use crate::support::server::{Http, serve};
use crate::support::*;

/// `slow` runs until the file `go` is there, unless its input is 0.
const METHODS: &str = r#"
[[methods]]
id = "slow"
command = ["sh", "-c", 'read -r n; echo "start $n" >>log; until [ "$n" = 0 ] || [ -e go ]; do sleep 0.02; done; echo "end $n" >>log']
timeout = "10m"
[[methods]]
id = "other"
command = ["true"]
[[methods]]
id = "m"
"#;
const AT_ONCE: Option<Span> = Some(Span::seconds(0));

fn approve(desk: &Desk, reviewer: &Session, method: &str, input: &str) -> loupe::types::ItemId {
    reviewer.run(Approve { id: desk.queue(method, input), undo_window: AT_ONCE, ..Default::default() }).unwrap().id
}

#[test]
fn a_slow_method_delays_no_other_decision() {
    let desk = Desk::new(METHODS);
    let (bob, _background) =
        (desk.actor("bob", ActorKind::Person, &["reviewer"]), desk.engine.start_background().unwrap());
    let slow = approve(&desk, &desk.owner, "slow", "1");
    eventually("it runs", || desk.read("log") == "start 1\n");
    let dismissal = Dismiss { id: desk.queue("slow", "2"), undo_window: AT_ONCE, ..Default::default() };
    let others = [
        approve(&desk, &bob, "slow", "0"),
        approve(&desk, &bob, "m", "1"),
        approve(&desk, &desk.owner, "other", "1"),
        desk.run(dismissal).id,
    ];
    let have_ended = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        eventually("the others have ended", || others.iter().all(|id| desk.item(*id).status.is_end()));
        assert_eq!(desk.item(slow).status, Status::Applying);
    }));
    desk.write("go", "");
    have_ended.unwrap();
}

#[test]
fn one_reviewers_approvals_of_one_method_run_in_order() {
    let desk = Desk::new(METHODS);
    let background = desk.engine.start_background().unwrap();
    for input in ["1", "0", "2"] {
        approve(&desk, &desk.owner, "slow", input);
    }
    desk.write("go", "");
    drop(background);
    assert_eq!(desk.read("log"), "start 1\nend 1\nstart 0\nend 0\nstart 2\nend 2\n");
}

#[test]
fn a_decision_does_not_wait_for_a_slow_approval_that_a_dead_console_left() {
    let desk = Desk::new(METHODS);
    let id = desk.queue("m", "1");
    approve(&desk, &desk.reopen(), "slow", "0");
    assert_eq!(desk.run(Approve { id, ..Default::default() }).status, Status::Approved);
    assert_eq!(desk.read("log"), "");
}

fn post(http: &Http, body: &str) -> TcpStream {
    let mut socket = TcpStream::connect(http.url.trim_start_matches("http://")).unwrap();
    let head = format!("POST /api/methods/m/proposals HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {}", http.token);
    write!(socket, "{head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    socket
}

fn reply(mut socket: TcpStream) -> String {
    let mut text = String::new();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    socket.read_to_string(&mut text).unwrap();
    text
}

/// If the waits added up, the last of these would be answered after five minutes.
#[test]
fn writers_behind_a_lock_all_give_up_after_one_wait() {
    let desk = Desk::new(METHODS);
    let server = serve(&desk.impatient(Duration::from_secs(1)));
    let bot = Http::new(server.url(), &desk.token("bot", ActorKind::Agent, &[], Access::Write));
    let holder = desk.database();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let writers: Vec<TcpStream> = (0..300).map(|_| post(&bot, r#"{"input":1}"#)).collect();
    for writer in writers.into_iter().rev() {
        assert!(reply(writer).starts_with("HTTP/1.1 504"));
    }
}

#[test]
fn reads_go_on_behind_many_waiting_writers_and_health_says_that_writes_do_not() {
    let desk = Desk::new(METHODS);
    let server = serve(&desk.impatient(Duration::from_secs(600)));
    let bot = Http::new(server.url(), &desk.token("bot", ActorKind::Agent, &[], Access::Write));
    // An overdue item gives each read something to write first.
    let holder = desk.database();
    desk.queue("m", "1");
    holder.execute_batch("UPDATE proposals SET expires_at = 1; BEGIN IMMEDIATE").unwrap();
    let writers: Vec<TcpStream> = (0..600).map(|_| post(&bot, r#"{"input":1}"#)).collect();
    let read = bot.request("GET /api/queue").timeout(Duration::from_secs(60)).send().map(|reply| reply.status());
    let (status, health) = bot.text("GET /api/health", "");
    drop(holder);
    assert_eq!(read.unwrap(), 200);
    assert_eq!(status, 503);
    assert!(health.contains("locked"), "{health}");
    for writer in writers {
        assert!(reply(writer).starts_with("HTTP/1.1 200"));
    }
    eventually("it is healthy", || bot.text("GET /api/health", "").0 == 200);
}

/// How many items each page has, when the whole list is read by `next`.
fn page_lengths<T>(read: impl Fn(Paging) -> Page<T>) -> Vec<usize> {
    let (mut lengths, mut after) = (Vec::new(), None);
    loop {
        let page = read(Paging { limit: Some(1_000), after, offset: None });
        lengths.push(page.items.len());
        after = page.next;
        if after.is_none() {
            return lengths;
        }
    }
}

#[test]
fn a_page_of_large_items_ends_early_and_the_next_goes_on_from_there() {
    let desk = Desk::new(METHODS);
    let dense = Json::Array(vec![Json::Bool(true); 130_000]);
    desk.import("t.json", r#"[{"data":[]}]"#).unwrap();
    for _ in 0..5 {
        let proposal = NewProposal { input: dense.clone(), ..Default::default() };
        desk.script.run(Submit { method: "m".into(), proposal }).unwrap();
        desk.run(InsertRows { table: "t".into(), values: Json::object([("data", dense.clone())]) });
    }
    // Through a server, where each of these reads is a large one.
    let server = serve(&desk.engine);
    let sam = Session::remote(server.url(), &desk.token("sam", ActorKind::Person, &[], Access::Read)).unwrap();
    assert_eq!(page_lengths(|paging| sam.run(ListItems { paging, ..Default::default() }).unwrap()), [2, 2, 1]);
    assert_eq!(page_lengths(|paging| sam.run(ListPairs { paging, ..Default::default() }).unwrap()), [2, 2, 1]);
    let rows = |paging| sam.run(ListRows { table: "t".into(), paging, ..Default::default() }).unwrap();
    assert_eq!(page_lengths(rows), [3, 2, 1]);
}

#[test]
fn a_page_of_ordinary_items_is_as_long_as_its_limit() {
    let desk = Desk::new(METHODS);
    let draft = Json::object([("body", "Sorry about that, and thank you. ".repeat(300).into())]);
    let proposals = vec![NewProposal { input: draft, ..Default::default() }; 1_000];
    desk.script.run(SubmitBatch { method: "m".into(), proposals }).unwrap();
    assert_eq!(page_lengths(|paging| desk.run(ListItems { paging, ..Default::default() })), [1_000]);
}

#[test]
fn a_server_limits_a_batch_and_the_library_does_not() {
    let desk = Desk::new("[[methods]]\nid = 'm'\nautonomy = 'manual'");
    let (server, token) = (serve(&desk.engine), desk.token("bot", ActorKind::Agent, &[], Access::Write));
    let batch = || SubmitBatch { method: "m".into(), proposals: vec![NewProposal::default(); 50_001] };
    refused(Session::remote(server.url(), &token).unwrap().run(batch()), Code::Limit, "50000 proposals");
    assert_eq!(desk.engine.session(Identity::Token(token)).run(batch()).unwrap().items.len(), 50_001);
}

#[test]
fn one_actors_unfinished_requests_are_limited_and_others_go_on() {
    let desk = Desk::new(METHODS);
    let server = serve(&desk.engine);
    let [bot, other] =
        ["bot", "other"].map(|name| Http::new(server.url(), &desk.token(name, ActorKind::Agent, &[], Access::Write)));
    let start = || {
        let mut socket = TcpStream::connect(bot.url.trim_start_matches("http://")).unwrap();
        let head = format!("POST /api/methods/m/proposals HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {}", bot.token);
        write!(socket, "{head}\r\ncontent-length: {}\r\n\r\n{}", 16 << 20, " ".repeat(10_000)).unwrap();
        socket
    };
    let unfinished: Vec<TcpStream> = (0..16).map(|_| start()).collect();
    let large = format!(r#"{{"input":1}}{}"#, " ".repeat(2 << 20));
    eventually("it is refused", || bot.text("POST /api/methods/m/proposals", &large).0 == 429);
    other.ok("POST /api/methods/m/proposals", &large);
    bot.ok("POST /api/methods/m/proposals", r#"{"input":1}"#);
    drop(unfinished);
    eventually("it is taken again", || bot.text("POST /api/methods/m/proposals", &large).0 == 200);
}

#[test]
fn an_agents_slow_calls_keep_no_memory_from_a_reviewers_edit() {
    let desk = Desk::new(&METHODS.replace("timeout =", "agents = ['bot']\ntimeout ="));
    let server = serve(&desk.impatient(Duration::from_secs(30)));
    let bot = Http::new(server.url(), &desk.token("bot", ActorKind::Agent, &[], Access::Write));
    let bob = bot.with(&desk.token("bob", ActorKind::Person, &["reviewer"], Access::Write));
    let (id, numbers) = (desk.queue("m", "1"), |count| vec!["1"; count].join(","));
    // The first takes all the memory for large requests, and the others all that their actor may have.
    let calls = [400_000, 20_000, 20_000, 20_000].map(|count| format!(r#"{{"input":[{}]}}"#, numbers(count)));
    let (status, text) = std::thread::scope(|scope| {
        calls.iter().for_each(|body| _ = scope.spawn(|| bot.text("POST /api/methods/slow/calls", body.clone())));
        eventually("they run", || desk.read("log").matches("start").count() >= 2);
        let edit = format!(r#"{{"action":"approve","input":[{}]}}"#, numbers(20_000));
        let reply = bob.text(&format!("POST /api/queue/{id}/resolve"), edit);
        desk.write("go", "");
        reply
    });
    assert_eq!(status, 200, "{text}");
}
