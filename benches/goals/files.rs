//! A million rows in and out, against the `sqlite3` shell.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::{Command, Stdio};

use crate::measure;
use crate::support::command;

const ROWS: usize = 1_000_000;
const RUNS: usize = 5;

pub fn run() {
    let folder = tempfile::tempdir().unwrap();
    let (mut random, path) = (fastrand::Rng::with_seed(1), folder.path().join("rows.csv"));
    let mut file = BufWriter::new(File::create(&path).unwrap());
    let words = ["card", "refund", "café", "charged", "twice,", "my", "the", "transfer", "\"\"urgent\"\"", "please"];
    writeln!(file, "id,day,amount,team,text").unwrap();
    for id in 0..ROWS {
        let text: Vec<&str> = (0..random.usize(4..20)).map(|_| words[random.usize(..words.len())]).collect();
        writeln!(file, "{id:07},2026-03-{:02},{}.50,team {},\"{}\"", id % 28 + 1, id % 997, id % 9, text.join(" "))
            .unwrap();
    }
    drop(file);

    let round = |_| {
        let scratch = tempfile::tempdir_in(folder.path()).unwrap();
        let sqlite = |script: &[&str]| {
            let mut shell = Command::new("sqlite3");
            shell.current_dir(scratch.path()).arg("base.db").args(script).stdout(Stdio::null());
            measure(shell)
        };
        let loupe = |line: &str| measure(command(scratch.path(), line));
        loupe("init");
        [
            sqlite(&[".import --csv ../rows.csv t"]),
            loupe("import ../rows.csv --table t"),
            sqlite(&[".headers on", ".mode csv", ".once base.csv", "SELECT * FROM t"]),
            loupe("export t --out out.csv"),
        ]
    };
    let rounds: Vec<[(f64, f64); 4]> = (0..RUNS).map(round).collect();
    let median = |i: usize| crate::median(rounds.iter().map(|round| round[i].0));
    println!("{ROWS} rows, {} MB, median of {RUNS} runs", path.metadata().unwrap().len() / 1_000_000);
    for (name, i) in [("import", 0), ("export", 2)] {
        let (base, own, peak) =
            (median(i), median(i + 1), rounds.iter().map(|round| round[i + 1].1).fold(0.0, f64::max));
        println!("{name}: loupe {own:.2} s, sqlite3 {base:.2} s, ratio {:.2}, loupe's peak {peak:.0} MiB", own / base);
    }
}
