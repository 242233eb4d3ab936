//! A back-test of 1,000 cases beside 1,000 shadow runs, and what keeping the tables' history adds to a person's call.

use std::time::Instant;

use loupe::backtests::{ContinueBacktest, StartBacktest};

use crate::median;
use crate::support::Desk;
use crate::support::scripted::BY_TEXT;

const CASES: u64 = 1_000;

fn desk(rows: u64, keep: &str) -> Desk {
    let desk = Desk::scripted(&format!("autonomy = 'shadow'\n[backtests]\nkeep = '{keep}'"), BY_TEXT);
    desk.import("more.csv", format!("text,status,team\n{}", "billing,new,\n".repeat(rows as usize))).unwrap();
    desk
}

/// Milliseconds until the call has returned, and from then until its pair is stored.
fn time(desk: &Desk, id: u64) -> [f64; 2] {
    let started = Instant::now();
    desk.route(id, "billing");
    let returned = started.elapsed();
    desk.settled();
    [returned, started.elapsed() - returned].map(|time| time.as_secs_f64() * 1e3)
}

fn backtest(desk: &Desk) -> f64 {
    let started = Instant::now();
    let mut test =
        desk.run(StartBacktest { method: "route".into(), limit: Some(CASES as usize), ..Default::default() });
    while test.remaining > 0 {
        test = desk.run(ContinueBacktest { id: test.id });
    }
    assert_eq!(test.cases, CASES);
    started.elapsed().as_secs_f64()
}

pub fn run() {
    for rows in [CASES, 1_000_000] {
        let (with, without) = (desk(rows, "90d"), desk(rows, "0s"));
        // In turn, so that the disk's moods fall on both alike.
        let rounds: Vec<_> = (0..CASES).map(|n| [&with, &without].map(|it| time(it, 4 + n * (rows / CASES)))).collect();
        let [kept, not_kept] = [0, 1].map(|desk| median(rounds.iter().map(|round| round[desk][0])));
        println!("{rows} rows: a person's call {kept:.2} ms, and {not_kept:.2} ms with no history");
        let shadow = rounds.iter().map(|round| round[0][1]).sum::<f64>() / 1e3;
        let unchanged = backtest(&with);
        with.jewel(&BY_TEXT.replace(".text }", ".text + '!' }"));
        let changed = backtest(&with);
        println!(
            "  {CASES} shadow runs {shadow:.2} s; a back-test {unchanged:.2} s, or {changed:.2} s if every answer changes"
        );
    }
}
