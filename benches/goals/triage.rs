//! `loupe triage` on a labelled CSV file: the wait for a suggestion, and accuracy as reviews come in.

use std::time::Instant;

use loupe::columns::{CellChoice, ReviewCell, ShowColumn};
use loupe::tables::{Anchor, BrowseRows};
use loupe::types::{CellStatus, RowId};

use crate::labelled::Labelled;
use crate::support::pty::Pty;
use crate::support::{Desk, choice};

const REVIEWS: usize = 300;

/// The share of the waiting cells whose suggestion is their label.
fn accuracy(desk: &Desk, labels: &[String]) -> f64 {
    desk.fill();
    let (mut right, mut waiting) = (0, 0);
    for start in (0..labels.len() as i64).step_by(500) {
        let window = desk.run(BrowseRows {
            table: "t".into(),
            anchor: Anchor::Around(RowId(start + 1)),
            reach: 500,
            ..Default::default()
        });
        for row in window.rows.iter().filter(|row| row.id.0 > start && row.cells["team"].status == CellStatus::Review) {
            waiting += 1;
            right += u32::from(row.cells["team"].suggestion.as_ref() == Some(&labels[row.id.0 as usize - 1]));
        }
    }
    100.0 * f64::from(right) / f64::from(waiting)
}

pub fn run(rows: &Labelled) {
    let (copy, labels, options) = (rows.csv(false), &rows.labels, rows.options());
    println!("{} rows, {} options", labels.len(), options.len());

    // The first run of the default encoder also fetches it, if need be.
    for (encoder, seed) in [("", 1), ("", 2), ("", 3), ("model = 'ngrams'", 1)] {
        let desk = Desk::new(&format!("[judge]\nprovider = 'local'\n{encoder}"));
        desk.write("t.csv", &copy);
        desk.write("options.txt", options.join("\n"));
        if encoder.is_empty() {
            let started = Instant::now();
            let arguments = ["triage", "t.csv", "--source", "text", "--into", "team", "--choices", "@options.txt"];
            let mut console = Pty::open(desk.folder.path(), &arguments, &[]);
            crate::until_shown(&console, "Suggested: ", true);
            let first = started.elapsed().as_secs_f64();
            let keys = crate::key_times(&mut console, |_| {
                desk.run(ShowColumn { table: "t".into(), field: "team".into() }).counts.pending > 0
            });
            println!(
                "first suggestion {first:.2} s, all {:.1} s; key to screen meanwhile: {keys}",
                started.elapsed().as_secs_f64()
            );
            console.press("q").ends_restored();
        } else {
            desk.import("t.csv", &copy).unwrap();
            desk.add_column(choice(&options), false);
        }
        let (before, mut order) = (accuracy(&desk, labels), Vec::from_iter(0..labels.len()));
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        for i in order.into_iter().take(REVIEWS) {
            let choice = CellChoice::Change(labels[i].as_str().into());
            desk.run(ReviewCell {
                table: "t".into(),
                field: "team".into(),
                row_id: RowId(i as i64 + 1),
                choice,
                seen: None,
            });
        }
        let (after, model) = (accuracy(&desk, labels), desk.fill().model.unwrap());
        println!(
            "{model}, seed {seed}: right on {before:.1}% with no examples, and on {after:.1}% of the rest after {REVIEWS} reviews"
        );
    }
}
