//! `loupe replay` on a labelled CSV file: over five seeds, and at ten times the rows.

use std::fs::File;

use loupe::columns::ShowColumn;
use loupe::types::Stage;

use crate::labelled::Labelled;
use crate::support::pty::Pty;
use crate::support::{Desk, choice, command, json};
use crate::{measure, median};

/// The percentages reviewed and wrong in the rest, seconds, and MiB.
fn replay(rows: &Labelled, seed: u64) -> [f64; 4] {
    let desk = Desk::new("");
    desk.write("t.csv", rows.csv(true));
    let mut replay =
        command(desk.folder.path(), &format!("replay t.csv --source text --label team --seed {seed} --json"));
    replay.stdout(File::create(desk.folder.path().join("out")).unwrap());
    let ((seconds, memory), reply) = (measure(replay), json(&desk.read("out")));
    let number = |name: &str| reply.get(name).unwrap().as_f64().unwrap();
    let (reviewed, wrong) = (number("reviewed") / number("rows"), number("autoErrors") / number("auto").max(1.0));
    let figures = [100.0 * reviewed, 100.0 * wrong, seconds, memory];
    report(&format!("{} rows, seed {seed}, {} spot checks", rows.texts.len(), number("spotChecks")), figures);
    figures
}

fn report(what: &str, [reviewed, wrong, seconds, memory]: [f64; 4]) {
    println!("{what}: {reviewed:.1}% reviewed, {wrong:.2}% wrong in the rest, {seconds:.0} s, {memory:.0} MiB");
}

pub fn run(rows: &Labelled) {
    let runs: Vec<[f64; 4]> = (1..=5).map(|seed| replay(rows, seed)).collect();
    report("medians", [0, 1, 2, 3].map(|i| median(runs.iter().map(|run| run[i]))));
}

/// The copies are too alike to say anything of accuracy. They differ so that each has to be encoded.
pub fn scale(rows: &Labelled) {
    let copies = (0..10).flat_map(|copy| rows.texts.iter().map(move |text| format!("{text} {copy}")));
    let many = Labelled { texts: copies.collect(), labels: [&rows.labels[..]; 10].concat() };
    let few = Labelled { texts: many.texts[..rows.texts.len()].to_vec(), labels: rows.labels.clone() };
    let ([.., time, memory], [.., more_time, more_memory]) = (replay(&few, 1), replay(&many, 1));
    println!(
        "at ten times the rows: {:.1} times the time, {:.1} times the memory",
        more_time / time,
        more_memory / memory
    );

    let desk = Desk::new("[judge]\nprovider = 'local'");
    desk.import("t.csv", many.csv(false)).unwrap();
    desk.add_column(choice(&many.options()), false);
    desk.fill();
    let mut console = Pty::open(desk.folder.path(), &[], &[]);
    crate::until_shown(&console, "Suggested: ", true);
    crate::until_shown(console.press("t"), "Suggested: ", true);
    let column = || desk.run(ShowColumn { table: "t".into(), field: "team".into() });
    let mut times = Vec::new();
    while times.len() < 100 && column().standing.stage == Stage::Learning {
        std::thread::sleep(std::time::Duration::from_millis(600));
        let (text, started) = (console.text(), std::time::Instant::now());
        let row = text.split("row ").nth(1).and_then(|rest| rest.split(' ').next()).unwrap();
        crate::until_shown(console.press("a"), &format!("row {row} ·"), false);
        times.push(started.elapsed().as_secs_f64() * 1e3);
    }
    let slowest = times.iter().copied().fold(0.0, f64::max);
    println!("a decision to the next cell, while it retrains: median {:.1} ms, slowest {slowest:.1} ms", median(times));
    console.press("q").ends_restored();
}
