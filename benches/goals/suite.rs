//! The share of rows that people review, on every set of a suite, beside BARGAIN and ASReview.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use loupe::columns::{AddColumn, ColumnOptions, ListReview};
use loupe::types::Paging;
use serde_json::{Value, json};

use crate::labelled::Labelled;
use crate::median;
use crate::support::{Desk, choice};

struct Set {
    name: &'static str,
    /// From the suite's folder. Their rows are joined.
    files: &'static [&'static str],
    label: &'static str,
    predictions: &'static str,
    /// The option whose recall is the goal, in place of accuracy.
    sought: Option<&'static str>,
}

const fn set(name: &'static str, files: &'static [&'static str], label: &'static str) -> Set {
    Set { name, files, label, predictions: "", sought: None }
}

const RESTAURANTS: &[&str] = &["restaurant_aspects.csv"];
const SETS: [Set; 7] = [
    set("banking_500", &["banking_500.csv"], "label"),
    set("banking_test", &["../banking77/test.csv"], "category"),
    set("banking_all", &["../banking77/train.csv", "../banking77/test.csv"], "category"),
    set("tweet_emotion", &["tweet_emotion.csv"], "label"),
    Set { predictions: "gpt_4o", ..set("restaurants_one_model", RESTAURANTS, "label") },
    Set { predictions: "gpt_4o_mini,gemini_flash,llama_31", ..set("restaurants_three_models", RESTAURANTS, "label") },
    Set { sought: Some("include"), ..set("screening", &["screening.csv"], "label") },
];

/// Runs the sets whose names contain `only`.
pub fn run(folder: &str, only: &str) {
    let mut forecasts = Vec::new();
    for set in SETS.iter().filter(|set| set.name.contains(only)) {
        if set.files.iter().any(|file| !Path::new(folder).join(file).exists()) {
            println!("{}: left out, since a file is missing", set.name);
            continue;
        }
        let desk = Desk::new("[judge]\nprovider = 'local'");
        let file = desk.write("t.csv", joined(folder, set.files));
        let rows = Labelled::read(file.to_str().unwrap(), "text", set.label);
        let goals = match set.sought {
            Some(option) => vec![format!("--recall {option}=0.95")],
            None => vec!["--accuracy 0.95".into(), "--max-error 0.05".into()],
        };
        for goal in goals {
            let replays: Vec<Value> = (1..=5).map(|seed| replay(&desk, set, &goal, seed)).collect();
            report(set, &goal, &replays);
            forecasts.extend(replays.iter().flat_map(forecast_outcomes));
        }
        let given = json!({
            "texts": rows.texts, "labels": rows.labels, "answers": first_answers(&desk, set, &rows), "sought": set.sought,
        });
        for (name, shares) in rivals(&given).as_object().unwrap() {
            let shares: Vec<f64> = serde_json::from_value(shares.clone()).unwrap();
            println!("{}, {name}: {}", set.name, spread(&shares));
        }
    }
    let held = forecasts.iter().filter(|(holds, _)| *holds).count() as f64 / forecasts.len().max(1) as f64;
    let ratio = median(forecasts.iter().map(|(_, ratio)| *ratio).chain(forecasts.is_empty().then_some(f64::NAN)));
    let steps = forecasts.len();
    println!("reviews to go: in the range at {:.1}% of {steps} steps, its ends {ratio:.2} times apart", held * 100.0);
}

fn joined(folder: &str, files: &[&str]) -> Vec<u8> {
    let mut out = csv::Writer::from_writer(Vec::new());
    for (i, file) in files.iter().enumerate() {
        let mut reader = csv::ReaderBuilder::new().has_headers(i > 0).from_path(Path::new(folder).join(file)).unwrap();
        reader.records().for_each(|record| out.write_record(&record.unwrap()).unwrap());
    }
    out.into_inner().unwrap()
}

fn replay(desk: &Desk, set: &Set, goal: &str, seed: u64) -> Value {
    let predictions =
        if set.predictions.is_empty() { String::new() } else { format!("--predictions {}", set.predictions) };
    desk.reply(&format!("replay t.csv --source text --label {} {predictions} {goal} --seed {seed}", set.label))
}

/// `31.2% (29.0 to 33.1)`: the median and the extremes.
pub fn spread(shares: &[f64]) -> String {
    let (low, high) = shares.iter().fold((f64::MAX, f64::MIN), |(low, high), it| (low.min(*it), high.max(*it)));
    format!("{:.1}% ({:.1} to {:.1})", median(shares.iter().copied()) * 100.0, low * 100.0, high * 100.0)
}

fn report(set: &Set, goal: &str, replays: &[Value]) {
    let of_rows = |name: &str| {
        let share = |it: &Value| it[name].as_f64().unwrap_or(f64::NAN) / it["rows"].as_f64().unwrap();
        spread(&replays.iter().map(share).collect::<Vec<_>>())
    };
    let (reviewed, checks) = (of_rows("reviewed"), of_rows("spotChecks"));
    let result = match set.sought {
        Some(_) => {
            let recalls: Vec<f64> = replays.iter().map(|it| it["recall"].as_f64().unwrap()).collect();
            format!("recall {}, 95% found after {}", spread(&recalls), of_rows("reviewsToFind"))
        }
        None => format!("column wrong {}", of_rows("autoErrors")),
    };
    println!("{}, loupe {goal}: {reviewed}, spot checks {checks}, {result}", set.name);
}

/// For each forecast of a replay, whether its range held, and the ratio of its ends.
fn forecast_outcomes(replay: &Value) -> Vec<(bool, f64)> {
    let outcome = |forecast: &Value| {
        let to_go = replay["reviewed"].as_f64().unwrap() - forecast["reviewed"].as_f64().unwrap();
        let [low, high] = ["low", "high"].map(|end| forecast["reviewsRange"][end].as_f64().unwrap());
        ((low..=high).contains(&to_go), high / low.max(1.0))
    };
    replay["forecasts"].as_array().unwrap().iter().map(outcome).collect()
}

/// Each row's suggestion and confidence before any review.
fn first_answers(desk: &Desk, set: &Set, rows: &Labelled) -> Vec<(String, f64)> {
    desk.import("rows.csv", desk.read("t.csv")).unwrap();
    desk.set("ai_columns", "on");
    let predictions: Vec<&str> = set.predictions.split(',').collect();
    let add = AddColumn::new("t", "team", &["text"], choice(&rows.options()));
    desk.run(add.with(ColumnOptions::default().predictions(&predictions)));
    desk.fill();
    let (mut answers, mut paging) = (vec![Default::default(); rows.texts.len()], Some(Paging::first(1_000)));
    while let Some(page) = paging.take() {
        let page = desk.run(ListReview { table: "t".into(), paging: page, ..ListReview::default() });
        for cell in &page.items {
            let answer = cell.suggestion.as_str().unwrap_or_default().to_owned();
            answers[cell.row_id.0 as usize - 1] = (answer, cell.confidence.unwrap_or(0.0));
        }
        paging = page.next.map(|next| Paging { after: Some(next), ..Paging::first(1_000) });
    }
    answers
}

fn rivals(given: &Value) -> Value {
    let mut python = Command::new(std::env::var("PYTHON").unwrap_or("python3".into()));
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/goals/suite.py"));
    let mut python = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    python.stdin.take().unwrap().write_all(given.to_string().as_bytes()).ok();
    serde_json::from_slice(&python.wait_with_output().unwrap().stdout).expect("install benches/goals/requirements.txt")
}
