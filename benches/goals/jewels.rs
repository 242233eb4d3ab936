//! What a shadow run costs, on a small table and a large one, and what a jewel adds to a person's call.

use std::time::Instant;

use loupe::ledger::MethodOverview;

use crate::median;
use crate::support::Desk;
use crate::support::scripted::{BY_TEXT, call};

const CALLS: usize = 300;

/// It reads, writes to its mirror and reads that back, as a jewel that tries its method does.
const BUSY: &str = "propose: async ({ id }) => {
    await route({ id, team: (await t.get(id)).text });
    const [row] = await t.list({ where: { _id: id } });
    return { input: { id, team: row.team }, reasoning: `One of ${await t.count()}.` } }";

fn desk(rows: usize, level: &str, jewel: &str) -> Desk {
    let desk = Desk::scripted(&format!("autonomy = '{level}'"), jewel);
    let more: String = (3..rows).map(|n| format!("billing {n},new,\n")).collect();
    desk.import("more.csv", format!("text,status,team\n{more}")).unwrap();
    desk
}

/// Milliseconds until the call has returned, and from then until its pair is stored.
fn time(desk: &Desk, id: usize, waits: bool) -> [f64; 2] {
    let started = Instant::now();
    call(&desk.owner, "route", &format!(r#"{{"id":{id},"team":"billing {}"}}"#, id - 1)).unwrap();
    let returned = started.elapsed();
    waits.then(|| desk.settled());
    [returned, started.elapsed() - returned].map(|time| time.as_secs_f64() * 1e3)
}

pub fn run() {
    let desks = [
        ("1,000 rows, no jewel", desk(1_000, "manual", BY_TEXT)),
        ("1,000 rows, a jewel that reads", desk(1_000, "shadow", BY_TEXT)),
        ("1,000,000 rows, a jewel that reads", desk(1_000_000, "shadow", BY_TEXT)),
        ("1,000 rows, a jewel that writes", desk(1_000, "shadow", BUSY)),
        ("1,000,000 rows, a jewel that writes", desk(1_000_000, "shadow", BUSY)),
        ("1,000 rows, a jewel that reads, with no worker process", desk(1_000, "shadow", BY_TEXT).without_workers()),
    ];
    let spread =
        |desk: &Desk, n: usize| 4 + n * (desk.run(loupe::tables::ListTables::default()).items[0].rows as usize / 1_000);
    // In turn, so that the disk's moods fall on all alike.
    let rounds: Vec<Vec<[f64; 2]>> =
        (0..CALLS).map(|n| desks.iter().map(|(_, desk)| time(desk, spread(desk, n), true)).collect()).collect();
    for (i, (name, _)) in desks.iter().enumerate() {
        let [call, shadow] = [0, 1].map(|part| median(rounds.iter().map(|round| round[i][part])));
        println!("{name}: a person's call {call:.2} ms, then the shadow run {shadow:.2} ms");
    }
    // A long run of calls is timed too, since only so many shadow runs are held back.
    for (start, length, end) in [(CALLS, 30, 2 * CALLS), (2 * CALLS, CALLS, 3 * CALLS)] {
        let mut bursts = [Vec::new(), Vec::new()];
        for first in (start..end).step_by(length) {
            for (times, (_, desk)) in bursts.iter_mut().zip(&desks) {
                times.extend((first..first + length).map(|n| time(desk, spread(desk, n), false)[0]));
                desk.settled();
            }
        }
        let [without, with] = bursts.map(median);
        println!(
            "{length} calls back to back: {with:.2} ms, {:.2} times the {without:.2} ms with no jewel",
            with / without
        );
    }
    for (_, desk) in &desks[1..] {
        let figures = desk.run(MethodOverview::default()).items.pop().unwrap();
        assert_eq!(figures.pairs.agree, figures.human_invocations);
    }
}
