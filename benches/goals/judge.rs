//! The built-in judge's speed on a labelled CSV file, against ONNX Runtime and scikit-learn.

use std::process::{Command, Stdio};
use std::time::Instant;

use loupe::columns::{CellChoice, ListReview, ReviewCell};
use loupe::decisions::Decide;
use loupe::types::{Paging, RowId};
use serde_json::{Value, json};

use crate::labelled::Labelled;
use crate::median;
use crate::support::{Desk, choice};

const EXAMPLES: usize = 2_000;

fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

pub fn baselines(rows: &Labelled, examples: usize) -> Value {
    let mut python = Command::new(std::env::var("PYTHON").unwrap_or("python3".into()));
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/goals/baselines.py"));
    let mut python = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let threads = rayon::current_num_threads();
    let given = json!({"texts": rows.texts, "labels": rows.labels, "examples": examples, "threads": threads});
    serde_json::to_writer(std::io::BufWriter::new(python.stdin.take().unwrap()), &given).ok();
    serde_json::from_slice(&python.wait_with_output().unwrap().stdout).expect("install benches/goals/requirements.txt")
}

pub fn run(rows: &Labelled) {
    let (rows, desk) = (rows.shuffled(1), Desk::new("[judge]\nprovider = 'local'"));
    let (base, question) = (baselines(&rows, EXAMPLES), choice(&rows.options()));
    let base = |name: &str| base[name].as_f64().unwrap();
    let decide =
        |text: &str| desk.run(Decide { state: text.into(), questions: [("q".into(), question.clone())].into() });
    let review = |row_id: RowId| {
        let choice = CellChoice::Change(rows.labels[row_id.0 as usize - 1].as_str().into());
        desk.run(ReviewCell { table: "t".into(), field: "team".into(), row_id, choice, seen: None });
    };
    desk.set("agents", "on");
    decide("This loads the encoder.");
    desk.import("t.csv", rows.csv(false)).unwrap();
    // Advisory, so that no proof freezes the cells that are to be rescored.
    desk.add_column(question.clone(), true);

    let rate = rows.texts.len() as f64 / seconds(|| desk.fill());
    println!(
        "first fill {rate:.0} rows/s; ONNX Runtime, encoding alone, {:.0}: {:.2} times",
        base("rate"),
        rate / base("rate")
    );

    (1..=EXAMPLES as i64).map(RowId).for_each(review);
    println!("first retraining, which also reads every row: {:.2} s", seconds(|| desk.fill()));
    let retrain = |_| {
        review(
            desk.run(ListReview { table: "t".into(), paging: Paging::first(1), ..Default::default() }).items[0].row_id,
        );
        seconds(|| desk.fill())
    };
    let (time, others) = (median((0..9).map(retrain)), rows.texts.len() - EXAMPLES);
    println!("retraining on {EXAMPLES} and rescoring {others}: {time:.2} s; scikit-learn {:.2} s", base("retrain"));

    let time = median(rows.texts.iter().take(200).map(|text| seconds(|| decide(&format!("{text} Thanks.")))));
    println!("one decision {:.1} ms; ONNX Runtime, encoding alone, {:.1} ms", time * 1e3, base("one") * 1e3);
}
