//! Reviewers and agents at one server while long polls wait, against bare synced commits on the same disk.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use loupe::ledger::MethodOverview;
use loupe::types::{Access, ActorKind};
use serde_json::{Value, json};

use crate::support::Desk;
use crate::support::server::Serving;

const ITEMS: usize = 20_000;
const REVIEWERS: usize = 32;
const AGENTS: usize = 8;
const POLLS: usize = 500;

/// One kept connection. It is this bare so that the load takes little of the processors that it shares with the server.
struct Client(BufReader<TcpStream>, String);

impl Client {
    fn new(url: &str, token: &str) -> Self {
        let socket = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
        socket.set_nodelay(true).unwrap();
        Self(BufReader::new(socket), token.into())
    }

    fn call(&mut self, line: &str, body: &str) -> (u16, Value) {
        let request = format!(
            "{line} HTTP/1.1\r\nhost: loupe\r\nauthorization: Bearer {}\r\ncontent-length: {}\r\n\r\n{body}",
            self.1,
            body.len()
        );
        self.0.get_mut().write_all(request.as_bytes()).unwrap();
        let head: Vec<String> =
            self.0.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let mut reply =
            vec![0; head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap()];
        self.0.read_exact(&mut reply).unwrap();
        (head[0][9..12].parse().unwrap(), serde_json::from_slice(&reply).unwrap())
    }
}

fn proposal(n: usize) -> String {
    let input = json!({"ticket": n, "body": "Sorry about that. We have refunded the second charge. ".repeat(4)});
    json!({"input": input, "reasoning": "Two identical charges.", "idempotencyKey": n.to_string()}).to_string()
}

/// Each call of the result commits one row, with one sync.
pub fn bare_commit(desk: &Desk) -> impl Fn(usize) {
    let db = rusqlite::Connection::open(desk.folder.path().join("bare.db")).unwrap();
    db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE IF NOT EXISTS t (text)")
        .unwrap();
    move |n| _ = db.execute("INSERT INTO t VALUES (?)", [proposal(n)]).unwrap()
}

/// How many of those are made in a second.
fn bare_commits(desk: &Desk) -> f64 {
    let (commit, started) = (bare_commit(desk), Instant::now());
    (0..1_000).for_each(commit);
    1_000.0 / started.elapsed().as_secs_f64()
}

/// Takes and decides items of `method` until `done` has reached `until`. Returns each one's id, and the time it took.
fn review(mut client: Client, method: &str, done: &AtomicUsize, until: usize) -> Vec<(u64, Duration)> {
    let mut decided = Vec::new();
    while done.load(Ordering::SeqCst) < until {
        let item = client.call("POST /api/queue/next", &json!({"method": method}).to_string()).1;
        let Some(id) = item["id"].as_u64() else {
            std::thread::sleep(Duration::from_millis(20));
            continue;
        };
        let decision = match id % 10 {
            0 => json!({"action": "dismiss", "reason": "Settled by phone."}),
            1 | 2 => json!({"action": "approve", "input": {"ticket": item["proposed"]["ticket"], "body": "Done."}}),
            _ => json!({"action": "approve"}),
        };
        let started = Instant::now();
        let (status, reply) = client.call(&format!("POST /api/queue/{id}/resolve"), &decision.to_string());
        assert_eq!(status, 200, "{reply}");
        decided.push((id, started.elapsed()));
        done.fetch_add(1, Ordering::SeqCst);
    }
    decided
}

pub fn run() {
    let desk =
        Desk::new("[[methods]]\nid = 'reply'\nsubject = ['ticket']\n[[methods]]\nid = 'awaited'\nsubject = ['ticket']");
    let tokens = |count: usize, kind: ActorKind| -> Vec<String> {
        (0..count).map(|n| desk.token(&format!("{kind}-{n}"), kind, &["reviewer"], Access::Write)).collect()
    };
    let (reviewers, agents, bare_before) =
        (tokens(REVIEWERS, ActorKind::Person), tokens(AGENTS, ActorKind::Agent), bare_commits(&desk));
    let server = Serving::start(desk.folder.path(), "", &[]);
    let (client, submitted, done) =
        (|token: &str| Client::new(&server.url, token), AtomicUsize::new(POLLS), AtomicUsize::new(0));
    let (decided, seconds) = std::thread::scope(|scope| {
        // The items that the polls wait on are decided last, so that all of them wait throughout.
        let poll = |n: usize| {
            let mut client = client(&agents[n % AGENTS]);
            let id = client.call("POST /api/methods/awaited/proposals", &proposal(n)).1["queueItemId"].take();
            scope.spawn(
                move || while client.call(&format!("GET /api/queue/{id}?wait=60"), "").1["status"] == "pending" {},
            )
        };
        let polls: Vec<_> = (0..POLLS).map(poll).collect();
        let started = Instant::now();
        for mut agent in agents.iter().map(|token| client(token)) {
            let numbers =
                std::iter::repeat_with(|| submitted.fetch_add(1, Ordering::SeqCst)).take_while(|n| *n < ITEMS);
            scope.spawn(move || {
                numbers.for_each(|n| assert_eq!(agent.call("POST /api/methods/reply/proposals", &proposal(n)).0, 200))
            });
        }
        let mut decided = Vec::new();
        for (method, until) in [("reply", ITEMS - POLLS), ("awaited", ITEMS)] {
            assert!(polls.iter().all(|poll| !poll.is_finished()));
            let at_work = reviewers.iter().map(|token| (client(token), &done));
            let at_work: Vec<_> =
                at_work.map(|(client, done)| scope.spawn(move || review(client, method, done, until))).collect();
            decided.extend(at_work.into_iter().flat_map(|reviewer| reviewer.join().unwrap()));
        }
        polls.into_iter().for_each(|poll| poll.join().unwrap());
        (decided, started.elapsed().as_secs_f64())
    });
    let peak = crate::peak_memory(server.child.id()).unwrap();
    let graded: u64 =
        desk.run(MethodOverview::default()).items.iter().map(|it| it.pairs.agree + it.pairs.disagree).sum();
    let different = decided.iter().map(|(id, _)| id).collect::<HashSet<_>>().len();
    assert_eq!([decided.len(), different, graded as usize], [ITEMS; 3], "each item is resolved exactly once");
    let mut times: Vec<f64> = decided.iter().map(|(_, time)| time.as_secs_f64() * 1e3).collect();
    times.sort_by(f64::total_cmp);
    println!(
        "{ITEMS} items, {REVIEWERS} reviewers, {AGENTS} agents, {POLLS} long polls: {:.0} decisions a second, beside as \
         many submissions\na decision: median {:.1} ms, 99th percentile {:.1} ms\nthe server's peak: {peak:.0} MiB\n\
         bare synced commits: {bare_before:.0} a second before, {:.0} after",
        ITEMS as f64 / seconds,
        times[ITEMS / 2],
        times[ITEMS * 99 / 100],
        bare_commits(&desk),
    );
}
