//! An open console fills 2,000 rows from a slow hosted judge, against asking for one row at a time.

use std::time::{Duration, Instant};

use loupe::columns::ShowColumn;
use loupe::decisions::DecideRows;
use loupe::types::RowId;

use crate::support::judge::{Judge, sensible};
use crate::support::pty::Pty;
use crate::support::{Desk, choice};

const ROWS: u32 = 2_000;
/// The baseline asks for this many, and is scaled up.
const SAMPLE: u32 = 40;

pub fn run() {
    let judge = Judge::start(|request, _| {
        std::thread::sleep(Duration::from_millis(300));
        sensible(request)
    });
    let (desk, question) = (Desk::new(&judge.manifest()), choice(&["billing", "cards"]));
    desk.import("a.csv", (0..ROWS).fold("text\n".to_owned(), |file, i| format!("{file}cards {i}\n"))).unwrap();
    desk.set("agents", "on");
    let started = Instant::now();
    for id in 1..=SAMPLE {
        desk.run(DecideRows {
            table: "t".into(),
            ids: vec![RowId(id.into())],
            fields: None,
            questions: [("team".into(), question.clone())].into(),
        });
    }
    let baseline = (started.elapsed() / SAMPLE * ROWS).as_secs_f64();

    let mut console = Pty::open(desk.folder.path(), &[], &[]);
    let idle = crate::key_times(console.see("cards 1"), |keys| keys < 100);
    let started = Instant::now();
    desk.add_column(question, false);
    let busy = crate::key_times(&mut console, |_| {
        desk.run(ShowColumn { table: "t".into(), field: "team".into() }).counts.pending > 0
    });
    let fill = started.elapsed().as_secs_f64();
    assert_eq!(judge.count(), (ROWS + SAMPLE) as usize);
    println!(
        "{ROWS} rows at 300 ms: fill {fill:.1} s, one at a time {baseline:.0} s, {:.1} times sooner",
        baseline / fill
    );
    println!("key to screen, idle: {idle}\nkey to screen, filling: {busy}");
}
