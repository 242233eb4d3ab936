//! The real console on a pseudo-terminal, on a large workspace and on one a hundredth of its size.

use std::time::{Duration, Instant};

use loupe::Operation;
use loupe::columns::{CellChoice, ListReview, ReviewCell, Waiting};
use loupe::queue::{Approve, EndUndoWindows, ListItems};
use loupe::types::{Paging, Span};

use crate::support::pty::Pty;
use crate::support::{Desk, command};
use crate::{large, measure, median, peak_memory, team, until_shown};

const KEYS: usize = 300;
const IDLE: Duration = Duration::from_secs(30);

fn ms(started: Instant) -> f64 {
    started.elapsed().as_secs_f64() * 1e3
}

/// With the time until the first item is on the screen.
fn open(desk: &Desk) -> (Pty, f64) {
    let (started, console) = (Instant::now(), Pty::open(desk.folder.path(), &[], &[]));
    until_shown(&console, "proposed by", true);
    (console, ms(started))
}

/// Presses each key in turn at the pace of a held one, and says how long it took to its frame.
fn key_to_frame(console: &mut Pty, keys: &[&str]) -> String {
    let mut times = Vec::new();
    for key in keys.iter().cycle().take(KEYS) {
        std::thread::sleep(Duration::from_millis(30));
        let (before, started) = (console.written(), Instant::now());
        console.press(key);
        while console.written() == before {
            assert!(ms(started) < 5e3, "'{key}' drew nothing");
            std::thread::sleep(Duration::from_micros(50));
        }
        times.push(ms(started));
    }
    times.sort_by(f64::total_cmp);
    format!("median {:.1} ms, 99th percentile {:.1} ms", times[KEYS / 2], times[KEYS * 99 / 100 - 1])
}

fn processor_seconds(process: u32) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    stat.rsplit(')')
        .next()
        .unwrap()
        .split_whitespace()
        .skip(11)
        .take(2)
        .map(|ticks| ticks.parse::<f64>().unwrap() / 100.0)
        .sum()
}

fn drive(desk: &Desk) {
    let (mut console, _) = open(desk);
    let screens: [(&str, &str, &str, &[&str]); 9] = [
        ("queue", "", "proposed by", &["j"]),
        ("approving", "", "proposed by", &["y"]),
        ("editing", "e", "Editing", &["a"]),
        ("history", "\x1b1H", "History", &["j"]),
        ("grid", "2T", "orders", &["j"]),
        ("triage", "Tt\rt", "Which team?", &["s"]),
        ("cards", "3", "Cards", &["?"]),
        ("agreement", "4", "95% interval", &["j", "j", "k", "k"]),
        ("settings", "5", "daily_cap", &["j", "k"]),
    ];
    for (name, way, sign, keys) in screens {
        for key in way.chars() {
            console.press(&key.to_string());
            std::thread::sleep(Duration::from_millis(150));
        }
        until_shown(&console, sign, true);
        if name == "grid" {
            until_shown(console.press("orders\r"), "Order 1 ", true);
        }
        println!("key to frame, {name}: {}", key_to_frame(&mut console, keys));
    }
    println!("peak memory: {:.0} MiB", peak_memory(console.process()).unwrap());
    console.press("q").ends_restored();
}

/// The slowest of the four windows. Only the figures of one that has been read have its number of graded pairs.
fn agreement(desk: &Desk) -> f64 {
    let (mut console, _) = open(desk);
    let graded = |console: &Pty| {
        console
            .text()
            .lines()
            .find(|line| line.contains("│ agree "))
            .map(|line| line.chars().take(30).collect::<String>())
    };
    let mut time = |key: &str| {
        std::thread::sleep(Duration::from_millis(200));
        let (before, started) = (graded(&console), Instant::now());
        console.press(key);
        while graded(&console) == before {
            assert!(ms(started) < 5e3);
            std::thread::sleep(Duration::from_micros(300));
        }
        ms(started)
    };
    ["4", "w", "w", "w"].map(&mut time).into_iter().fold(0.0, f64::max)
}

/// The queue shows ages, which do move with the clock, and renews its claim. Agreement does neither.
fn idle(desk: &Desk) {
    let (mut console, _) = open(desk);
    for (name, key, sign) in [("queue", "1", "proposed by"), ("agreement", "4", "median wait")] {
        until_shown(console.press(key), sign, true);
        std::thread::sleep(Duration::from_secs(2));
        let (written, spent) = (console.written(), processor_seconds(console.process()));
        std::thread::sleep(IDLE);
        let share = (processor_seconds(console.process()) - spent) / IDLE.as_secs_f64();
        println!("idle, {name}: {} bytes drawn, and {:.2}% of a core", console.written() - written, share * 100.0);
    }
}

/// Takes turns with bare commits, since the disk's pace drifts. The times are means, so checkpoints count.
fn against_bare<O: Operation>(desk: &Desk, name: &str, decisions: Vec<O>) {
    let (commit, count, mut sums) = (team::bare_commit(desk), decisions.len() as f64, [0.0; 2]);
    for (n, decision) in decisions.into_iter().enumerate() {
        let started = Instant::now();
        desk.run(decision);
        let between = Instant::now();
        commit(n);
        sums = [sums[0] + (between - started).as_secs_f64() * 1e3, sums[1] + ms(between)];
    }
    let [decision, bare] = sums.map(|sum| sum / count);
    println!("{name}: {decision:.2} ms, {:.1} times a bare synced commit of {bare:.2} ms", decision / bare);
}

fn stored_decisions(desk: &Desk) {
    for (name, undo_window) in [("an approval, as y stores it", Some(Span::seconds(3))), ("one with no undo", None)] {
        let items = desk.run(ListItems { paging: Paging::first(500), ..Default::default() }).items;
        let approvals = items.iter().map(|item| Approve { id: item.id, undo_window, ..Default::default() });
        against_bare(desk, name, approvals.collect());
        desk.run(EndUndoWindows::default());
    }
    let cells = desk.run(ListReview { table: "t".into(), paging: Paging::first(250), ..Default::default() }).items;
    let review = |cell: Waiting| ReviewCell {
        choice: CellChoice::Change("cards".into()),
        seen: Some(cell.seen()),
        table: "t".into(),
        field: cell.field,
        row_id: cell.row_id,
    };
    against_bare(desk, "a cell's review", cells.into_iter().map(review).collect());
}

pub fn run() {
    let desks = [10_000, 1_000_000].map(large::workspace);
    let starts: Vec<[f64; 2]> = (0..15).map(|_| [0, 1].map(|i| open(&desks[i]).1)).collect();
    for (i, (desk, name)) in desks.iter().zip(["10,000", "1,000,000"]).enumerate() {
        println!(
            "\n{name} pairs and rows\nstart to first full frame: {:.1} ms",
            median(starts.iter().map(|times| times[i]))
        );
        println!("opening Agreement, in its slowest window: {:.1} ms", median((0..3).map(|_| agreement(desk))));
        if i == 1 {
            drive(desk);
            idle(desk);
        }
        let (seconds, memory) = measure(command(desk.folder.path(), "audit --out audit.jsonl"));
        println!("the audit of every pair: {seconds:.1} s, {memory:.0} MiB");
    }
}

/// What it costs to store each kind of decision.
pub fn decisions() {
    for (size, name) in [(10_000, "10,000"), (1_000_000, "1,000,000")] {
        let desk = large::workspace(size);
        println!("\n{name} pairs and rows");
        stored_decisions(&desk);
    }
}

/// A new demo's first frame, in turns with a plain start of the same workspace.
pub fn demo() {
    let (mut first_words, mut new, mut plain) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..9 {
        let folder = tempfile::tempdir().unwrap();
        for (arguments, times) in [(&["demo"][..], &mut new), (&["-C", "loupe-demo"], &mut plain)] {
            let (started, mut console) = (Instant::now(), Pty::open(folder.path(), arguments, &[]));
            while console.written() == 0 {
                std::thread::sleep(Duration::from_micros(50));
            }
            first_words.extend((arguments.len() == 1).then(|| ms(started)));
            until_shown(&console, "proposed by", true);
            times.push(ms(started));
            console.press("q").ends_restored();
        }
    }
    let [first_words, new, plain] = [first_words, new, plain].map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    });
    println!("a new demo: words after {first_words:.0} ms, and its first frame after {new:.0} ms");
    println!("that is {:.1} times a plain start of {plain:.0} ms", new / plain);
}
