//! The speed and accuracy goals, each beside its baseline. docs/performance.md says how to run them.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod files;
mod fill;
#[allow(dead_code)]
#[path = "../../tests/it/support/mod.rs"]
mod support;
mod triage;

use std::time::{Duration, Instant};

use support::pty::Pty;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => [files::run, fill::run].iter().for_each(|run| run()),
        ["files"] => files::run(),
        ["fill"] => fill::run(),
        ["triage", file, source, label] => triage::run(file, source, label),
        _ => eprintln!("Usage: cargo bench -- [files | fill | triage FILE.csv SOURCE LABEL]"),
    }
}

fn until_shown(console: &Pty, text: &str, is_shown: bool) {
    let started = Instant::now();
    while console.text().contains(text) != is_shown {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up on '{text}'");
        std::thread::sleep(Duration::from_micros(300));
    }
}

/// Opens and closes the help for as long as `go_on`, and reports the times from a key to its screen.
fn key_times(console: &mut Pty, mut go_on: impl FnMut(usize) -> bool) -> String {
    let mut times = Vec::new();
    while go_on(times.len()) {
        for is_open in [true, false] {
            let started = Instant::now();
            until_shown(console.press("?"), "╭ Keys", is_open);
            times.push(started.elapsed());
            std::thread::sleep(Duration::from_millis(40));
        }
    }
    times.sort();
    let at = |share: f64| times[((times.len() - 1) as f64 * share) as usize].as_secs_f64() * 1e3;
    format!("median {:.1} ms, 99th percentile {:.1} ms, over {} keys", at(0.5), at(0.99), times.len())
}
