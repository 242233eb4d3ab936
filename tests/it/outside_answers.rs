//! The learner on top of outside answers, through to a certificate.

use loupe::columns::*;
use loupe::types::{ProofState, Stage};
use serde_json::json as value;

use crate::support::chat::{self, answers, record};
use crate::support::judge::{Judge, Reply, Request, sensible};
use crate::support::sorting::{Sorting, TEAMS};
use crate::support::*;

/// It tells the learner nothing of its own: the topic is in a number that only the outside model understands.
fn coded(topic: usize, random: &mut fastrand::Rng) -> String {
    format!("case {}", random.usize(100_000..300_000) * 3 + topic)
}

fn topic_of(request: &Request) -> usize {
    record(request).chars().filter(char::is_ascii_digit).collect::<String>().parse::<usize>().unwrap() % 3
}

/// It always mixes the first two teams up.
fn confused(request: &Request, _before: usize) -> Reply {
    answers(TEAMS[[1, 0, 2][topic_of(request)]])
}

fn sorting(model: &Judge) -> Sorting {
    let sorting = Sorting::on(Desk::new(&chat::manifest("openai", model)), 400, coded);
    sorting.desk.reply("columns set t team --judge llm");
    sorting
}

fn certified(model: &Judge) -> Sorting {
    let mut sorting = sorting(model);
    sorting.review_until(|column| column.standing.stage == Stage::Certified);
    sorting
}

#[test]
fn it_learns_where_a_judge_goes_wrong_and_its_certificate_answers_later_rows() {
    let model = Judge::start(confused);
    let mut sorting = certified(&model);
    assert!(sorting.reviews.len() < 200, "{}", sorting.reviews.len());
    let before = sorting.column().counts.auto;
    sorting.add(60, |i, random| (coded(i % 3, random), Some(TEAMS[i % 3])));
    assert!(sorting.desk.fill().counts.auto > before + 30);
    assert!(sorting.written().iter().all(|(_, is_right)| *is_right));
    assert_eq!(model.count(), 460);
}

#[test]
fn before_the_first_review_the_suggestion_is_the_outside_answer_and_a_spot_check_hides_it() {
    let mut sorting = sorting(&Judge::start(confused));
    sorting.desk.fill();
    assert!(sorting.waiting(400).iter().all(|cell| cell.answers[0].value == cell.suggestion));
    sorting.review_until(|column| column.standing.stage == Stage::Checking);
    let check = sorting.waiting(1).remove(0);
    assert!(check.spot_check);
    assert_eq!(check.answers, []);
}

#[test]
fn a_certificate_covers_no_row_from_another_judge_or_model() {
    let model = Judge::start(|request, before| match confused(request, before) {
        Reply::Body(mut body) if before >= 400 => {
            body["model"] = value!("small-2");
            Reply::Body(body)
        }
        reply => reply,
    });
    let mut sorting = certified(&model);
    let before = sorting.column().counts.auto;
    sorting.add(10, |i, random| (coded(i % 3, random), Some(TEAMS[i % 3])));
    assert_eq!(sorting.desk.fill().counts.auto, before);

    let change = SetColumn { table: "t".into(), field: "team".into(), ..Default::default() };
    let column = sorting.desk.run(change.with(ColumnOptions::default().judge("default")));
    assert_eq!(column.standing.proof.unwrap().state, ProofState::Withdrawn);
    assert_eq!(column.counts.auto, 0);
}

#[test]
fn a_moving_name_gets_a_warning_and_its_certificate_covers_no_later_row() {
    let judge = Judge::start(|request, _| match sensible(request) {
        Reply::Body(mut body) => {
            body["model"] = value!("jev-preview");
            Reply::Body(body)
        }
        reply => reply,
    });
    let desk = Desk::new(&judge.manifest().replace("jev-1.13.0", "jev-preview"));
    assert!(desk.cli("doctor").stdout.contains("moving name"));
    let mut sorting = Sorting::on(desk, 400, |topic, _| TEAMS[topic].into());
    assert_eq!(sorting.desk.reply("columns set t team --max-error 0.05")["warnings"][0]["code"], "moving_model");
    let before = sorting.review_until(|column| column.standing.stage == Stage::Certified).counts.auto;
    sorting.add(10, |i, _| (TEAMS[i % 3].into(), Some(TEAMS[i % 3])));
    assert_eq!(sorting.desk.fill().counts.auto, before);
}

#[test]
fn a_row_that_a_hosted_judge_finds_too_large_is_not_asked_for_every_five_minutes() {
    let judge = Judge::start(|_, _| Reply::Error(400, value!({"detail": {"error_type": "max_tokens_exceeded"}})));
    let column = Sorting::on(Desk::new(&judge.manifest()), 1, coded).desk.fill();
    assert!(column.failure.unwrap().contains("too_large"));
    assert_eq!(column.problem, None);
}

#[test]
fn a_replay_on_several_models_learns_which_to_believe() {
    let mut random = fastrand::Rng::with_seed(1);
    let line = |row: usize| {
        let (text, guess) = (coded(row % 3, &mut random), TEAMS[random.usize(..3)]);
        format!("{text},{0},{guess},{guess},{0}\n", TEAMS[row % 3])
    };
    let file = format!("text,team,a,b,c\n{}", (0..400).map(line).collect::<String>());
    let desk = Desk::with_files(&[("loupe.toml", NGRAMS), ("a.csv", &file)]);
    let replayed = desk.reply("replay a.csv --source text --label team --predictions a,b,c");
    assert!(replayed["curve"][0][1].as_f64().unwrap() > 0.5, "at first two guesses outvote the right answer");
    assert!(replayed["reviewed"].as_u64().unwrap() < 200, "{replayed}");
    assert_eq!(replayed["autoErrors"], 0);
}
