//! The server's peak memory under the heaviest requests that the limits allow, and what a bystander notices of them.

use std::collections::BTreeMap;
use std::io::Write;
use std::net::TcpStream;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use loupe::queue::{Approve, NewProposal, Submit};
use loupe::types::{Access, ActorKind, ItemId};

use crate::support::server::{Http, Serving};
use crate::support::{Desk, json};

/// How many dense items there are of each status.
const ITEMS: usize = 24;

/// A list of `count` small objects, which is about the most memory that JSON can take for its size.
fn dense(count: usize) -> String {
    format!("[{}]", vec![r#"{"":0}"#; count].join(","))
}

/// Just under the limit of a proposal.
fn dense_input() -> String {
    dense(149_000)
}

/// The first `ITEMS` items are dense and approved, and the next `ITEMS` are dense and wait.
fn workspace() -> Desk {
    let desk = Desk::new("[[methods]]\nid = 'm'\n[[methods]]\nid = 'prose'\n[[methods]]\nid = 'small'");
    let submit = |method: &str, input| {
        let proposal = NewProposal { input, ..Default::default() };
        desk.script.run(Submit { method: method.into(), proposal }).unwrap();
    };
    (0..2 * ITEMS).for_each(|_| submit("m", json(&dense_input())));
    (1..=ITEMS as i64).for_each(|id| _ = desk.run(Approve { id: ItemId(id), ..Default::default() }));
    (0..40).for_each(|_| submit("prose", "word ".repeat(200_000).into()));
    desk.import("t.csv", format!("text\n{}", format!("{}\n", "x".repeat(200)).repeat(100_000))).unwrap();
    assert_eq!(desk.cli("tables create bulk --fields text").status, 0);
    desk
}

/// The clients of one kind of load, and the statuses that they got.
struct Load {
    agent: Http,
    person: Http,
    statuses: Mutex<BTreeMap<u16, usize>>,
}

impl Load {
    /// Sends `count` requests at once.
    fn at_once(&self, http: &Http, count: usize, line: impl Fn(usize) -> String + Sync, body: &str) {
        let send = |n: usize| {
            let request = http.request(&line(n)).header("content-type", "application/json");
            let response = request.header("accept", "application/json, text/event-stream").body(body.to_owned()).send();
            let status = response.map_or(0, |mut response| {
                drop(std::io::copy(&mut response, &mut std::io::sink()));
                response.status().as_u16()
            });
            *self.statuses.lock().unwrap().entry(status).or_default() += 1;
        };
        std::thread::scope(|scope| (0..count).for_each(|n| _ = scope.spawn(move || send(n))));
    }

    /// Opens `count` connections that send `start`, and then neither send nor read for a while.
    fn stalled(&self, count: usize, start: &str) {
        let open = |_| {
            let mut socket = TcpStream::connect(self.agent.url.trim_start_matches("http://")).unwrap();
            drop(socket.write_all(start.replace("TOKEN", &self.agent.token).as_bytes()));
            socket
        };
        let _sockets: Vec<TcpStream> = (0..count).map(open).collect();
        std::thread::sleep(Duration::from_secs(8));
    }
}

fn head(line: &str) -> String {
    format!("{line} HTTP/1.1\r\nhost: a\r\nauthorization: Bearer TOKEN\r\n")
}

type Kind = (&'static str, fn(&Load));

const KINDS: [Kind; 10] = [
    ("32 pages of dense items", |load| load.at_once(&load.agent, 32, |_| "GET /api/queue?status=approved".into(), "")),
    ("64 pages of 1 MB drafts", |load| load.at_once(&load.agent, 64, |_| "GET /api/queue?method=prose".into(), "")),
    ("32 dense proposals", |load| {
        let body = format!(r#"{{"input":{}}}"#, dense_input());
        load.at_once(&load.agent, 32, |_| "POST /api/methods/m/proposals".into(), &body)
    }),
    ("24 approvals of dense items, edited", |load| {
        let body = format!(r#"{{"action":"approve","input":{}}}"#, dense(148_000));
        load.at_once(&load.person, ITEMS, |n| format!("POST /api/queue/{}/resolve", ITEMS + 1 + n), &body)
    }),
    ("12 batches of 50,000", |load| {
        let body = format!(r#"{{"proposals":[{}]}}"#, vec![r#"{"input":{"a":1,"b":[2,3]}}"#; 50_000].join(","));
        load.at_once(&load.agent, 12, |_| "POST /api/methods/m/proposals/batch".into(), &body)
    }),
    ("64 inserts of 16 MB", |load| {
        let body =
            format!(r#"{{"values":[{}]}}"#, vec![format!(r#"{{"text":"{}"}}"#, "x".repeat(1_600)); 10_000].join(","));
        load.at_once(&load.agent, 64, |_| "POST /api/tables/bulk/rows".into(), &body)
    }),
    ("16 requests of 1,000,000 values", |load| {
        let call = |input: &str| format!(r#"{{"method":"m","proposal":{{"input":{input}}}}}"#);
        load.at_once(&load.agent, 16, |_| "POST /api/operations/submit".into(), &call(&dense(499_000)))
    }),
    ("16 dense proposals through MCP", |load| {
        let params = format!(r#"{{"name":"queue_submit","arguments":{{"method":"m","input":{}}}}}"#, dense_input());
        let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#);
        load.at_once(&load.agent, 16, |_| "POST /mcp".into(), &body)
    }),
    ("200 stalled downloads", |load| {
        std::thread::scope(|scope| {
            scope.spawn(|| load.stalled(100, &(head("GET /api/export?table=t") + "\r\n")));
            load.stalled(100, &(head("GET /api/queue?method=prose") + "\r\n"));
        })
    }),
    ("9,000 unfinished headers of 120 kB", |load| {
        load.stalled(9_000, &(head("GET /api/queue") + "x: " + &"a".repeat(120_000)))
    }),
];

/// Runs `kinds` together on a new server, while a reviewer reads and decides small items.
fn measure(desk: &Desk, name: &str, kinds: &[Kind]) {
    assert_eq!(desk.cli("backup kept").status, 0);
    let copy = tempfile::tempdir().unwrap();
    std::fs::rename(desk.folder.path().join("kept"), copy.path().join(".loupe")).unwrap();
    std::fs::write(copy.path().join("loupe.toml"), desk.read("loupe.toml")).unwrap();
    let copy = Desk::in_folder(copy);
    let server = Serving::start(copy.folder.path(), "", &[]);
    let client = |name: String, kind| Http::new(&server.url, &copy.token(&name, kind, &["reviewer"], Access::Write));
    let load = |n: usize| Load {
        agent: client(format!("agent-{n}"), ActorKind::Agent),
        person: client(format!("person-{n}"), ActorKind::Person),
        statuses: Mutex::default(),
    };
    let (loads, bystander): (Vec<Load>, _) =
        ((0..kinds.len()).map(load).collect(), client("bystander".into(), ActorKind::Person));
    let (is_over, mut slowest) = (AtomicBool::new(false), [Duration::ZERO; 2]);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::SeqCst) {
                let id = bystander.ok("POST /api/methods/small/proposals", r#"{"input":1}"#)["queueItemId"].take();
                let calls = [
                    (format!("GET /api/queue/{id}"), ""),
                    (format!("POST /api/queue/{id}/resolve"), r#"{"action":"approve"}"#),
                ];
                for ((line, body), slowest) in calls.iter().zip(&mut slowest) {
                    let started = Instant::now();
                    bystander.ok(line, body);
                    *slowest = started.elapsed().max(*slowest);
                }
                std::thread::sleep(Duration::from_millis(20));
            }
        });
        let running: Vec<_> = kinds.iter().zip(&loads).map(|((_, run), load)| scope.spawn(|| run(load))).collect();
        std::thread::sleep(Duration::from_secs(1));
        running.into_iter().for_each(|kind| drop(kind.join()));
        is_over.store(true, Ordering::SeqCst);
    });
    let mut statuses = BTreeMap::<u16, usize>::new();
    for (status, count) in loads.into_iter().flat_map(|load| load.statuses.into_inner().unwrap()) {
        *statuses.entry(status).or_default() += count;
    }
    let [read, decision] = slowest.map(|time| time.as_millis());
    let peak = crate::peak_memory(server.child.id()).unwrap();
    println!("{name}: {peak:.0} MiB; slowest read {read} ms, slowest decision {decision} ms; statuses {statuses:?}");
}

pub fn run() {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    let limit = rustix::process::Rlimit { current: limit.maximum, ..limit };
    rustix::process::setrlimit(rustix::process::Resource::Nofile, limit).unwrap();
    let desk = workspace();
    measure(&desk, "no load", &[]);
    for kind in KINDS {
        measure(&desk, kind.0, &[kind]);
    }
    measure(&desk, "all of these at once", &KINDS);
}
