//! An open console fills 2,000 rows from a slow hosted judge, against asking for one row at a time. Then the same rows
//! are filled from a chat model that is as slow.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use loupe::columns::{AddColumn, ColumnOptions, ShowColumn};
use loupe::decisions::DecideRows;
use loupe::types::RowId;

use crate::support::judge::{Judge, Reply, Request, sensible};
use crate::support::pty::Pty;
use crate::support::{Desk, chat, choice};

const ROWS: u32 = 2_000;
/// The baseline asks for this many, and is scaled up.
const SAMPLE: u32 = 40;

/// A provider that takes 300 ms, and the most requests that it has had at once.
fn slow(reply: fn(&Request) -> Reply) -> (Judge, Arc<AtomicUsize>) {
    let (open, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let noted = most.clone();
    let judge = Judge::start(move |request, _| {
        noted.fetch_max(open.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        std::thread::sleep(Duration::from_millis(300));
        open.fetch_sub(1, Ordering::SeqCst);
        reply(request)
    });
    (judge, most)
}

fn rows() -> String {
    (0..ROWS).fold("text\n".to_owned(), |file, i| format!("{file}cards {i}\n"))
}

pub fn run() {
    hosted();
    by_chat();
}

fn by_chat() {
    let (model, most) = slow(|_| chat::answers_surely("cards", 0.9, "billing"));
    let desk = Desk::new(&chat::manifest("openai", &model));
    desk.import("a.csv", rows()).unwrap();
    desk.set("ai_columns", "on");
    let mut console = Pty::open(desk.folder.path(), &[], &[]);
    console.see("cards 1");
    let (started, add) = (Instant::now(), AddColumn::new("t", "team", &["text"], choice(&["billing", "cards"])));
    desk.run(add.with(ColumnOptions::default().judge("llm")));
    let busy = until_filled(&desk, &mut console);
    assert_eq!(model.count(), ROWS as usize);
    println!("a chat judge: fill {:.1} s, {most:?} requests in flight", started.elapsed().as_secs_f64());
    println!("key to screen, filling: {busy}");
}

fn until_filled(desk: &Desk, console: &mut Pty) -> String {
    crate::key_times(console, |_| desk.run(ShowColumn { table: "t".into(), field: "team".into() }).counts.pending > 0)
}

fn hosted() {
    let (judge, most) = slow(sensible);
    let (desk, question) = (Desk::new(&judge.manifest()), choice(&["billing", "cards"]));
    desk.import("a.csv", rows()).unwrap();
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
    let busy = until_filled(&desk, &mut console);
    let fill = started.elapsed().as_secs_f64();
    assert_eq!(judge.count(), (ROWS + SAMPLE) as usize);
    println!(
        "{ROWS} rows at 300 ms: fill {fill:.1} s, one at a time {baseline:.0} s, {:.1} times sooner, {most:?} requests in flight",
        baseline / fill
    );
    println!("key to screen, idle: {idle}\nkey to screen, filling: {busy}");
}
