//! The speed and accuracy goals, each beside its baseline. docs/performance.md says how to run them.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod auto_approval;
mod backtests;
mod console;
mod drafts;
mod files;
mod fill;
mod jewels;
mod judge;
mod labelled;
mod large;
mod load;
mod page;
mod pictures;
mod replay;
mod suite;
#[allow(dead_code)]
#[path = "../../tests/it/support/mod.rs"]
mod support;
mod team;
mod triage;

use std::process::Command;
use std::time::{Duration, Instant};

use labelled::Labelled;
use support::pty::Pty;

const NEEDING_NO_DATA: [fn(); 10] = [
    files::run,
    fill::run,
    team::run,
    load::run,
    jewels::run,
    backtests::run,
    console::run,
    console::decisions,
    console::demo,
    page::run,
];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => NEEDING_NO_DATA.iter().for_each(|run| run()),
        ["files"] => files::run(),
        ["fill"] => fill::run(),
        ["team"] => team::run(),
        ["load"] => load::run(),
        ["console"] => console::run(),
        ["decisions"] => console::decisions(),
        ["demo"] => console::demo(),
        ["page"] => page::run(),
        ["pictures"] => pictures::run(),
        ["workspace", size, folder] => large::build(size.parse().unwrap(), folder),
        ["jewels"] => jewels::run(),
        ["backtests"] => backtests::run(),
        ["gate"] => auto_approval::speed(),
        ["drafts"] => auto_approval::drafts(),
        ["proposals", file] => auto_approval::labelled(file, 5),
        ["proposals", file, orders] => auto_approval::labelled(file, orders.parse().unwrap()),
        ["suite", folder] => suite::run(folder, ""),
        ["suite", folder, only] => suite::run(folder, only),
        ["triage", file, source, label] => triage::run(&Labelled::read(file, source, label)),
        ["judge", file, source, label] => judge::run(&Labelled::read(file, source, label)),
        ["replay", file, source, label] => replay::run(&Labelled::read(file, source, label)),
        ["scale", file, source, label] => replay::scale(&Labelled::read(file, source, label)),
        _ => {
            eprintln!("Usage: cargo bench -- [files | fill | team | load | jewels | backtests | console | decisions]");
            eprintln!("       cargo bench -- (demo | page | pictures | gate | drafts)");
            eprintln!("       cargo bench -- proposals FILE.csv [ORDERS]");
            eprintln!("       cargo bench -- suite FOLDER [SET]");
            eprintln!("       cargo bench -- workspace PAIRS FOLDER");
            eprintln!("       cargo bench -- (triage | judge | replay | scale) FILE.csv SOURCE LABEL");
        }
    }
}

/// The peak of a process's resident memory in MiB, as Linux reports it.
fn peak_memory(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(kib.trim_end_matches("kB").trim().parse::<f64>().ok()? / 1024.0)
}

/// Seconds, and the peak of memory.
fn measure(mut command: Command) -> (f64, f64) {
    let (started, mut child, mut peak) =
        (Instant::now(), command.spawn().unwrap_or_else(|_| panic!("{command:?} is not installed")), 0.0);
    while child.try_wait().unwrap().is_none() {
        peak = peak_memory(child.id()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(3));
    }
    assert!(child.wait().unwrap().success());
    (started.elapsed().as_secs_f64(), peak)
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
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
