//! What auto-approval saves, through the real engine with a reviewer who answers at once, and what it costs a submission.

use std::time::Instant;

use loupe::Json;
use loupe::queue::{Approve, AskWhatIf, NewProposal, ProposalOptions, Submit};
use loupe::types::Outcome;

use crate::labelled::Labelled;
use crate::suite::spread;
use crate::support::Desk;
use crate::{drafts, judge, large, median};

/// A proposal, with its confidence and the edit that it needs.
type Work = (NewProposal, f64, Option<Json>);

fn method(id: &str, max_error: Option<f64>) -> String {
    let gate = max_error.map(|bound| format!("auto_approve = {{ max_error = {bound} }}\n")).unwrap_or_default();
    format!("[[methods]]\nid = '{id}'\nsubject = ['ticket']\nagents = ['cli']\n{gate}")
}

/// The shares that were reviewed, reviewed in the last quarter, and wrong and unreviewed.
fn play(desk: &Desk, stream: &[Work], has_confidence: bool) -> [f64; 3] {
    let mut counts = [0.0; 3];
    for (i, (proposal, confidence, edit)) in stream.iter().cloned().enumerate() {
        let options = ProposalOptions::default();
        let options = if has_confidence { options.confidence(confidence) } else { options };
        let submitted = desk.script.run(Submit { method: "m".into(), proposal }.with(options)).unwrap();
        // Otherwise the figures would depend on the machine's speed.
        desk.settled();
        if submitted.outcome == Outcome::Committed {
            counts[2] += f64::from(edit.is_some());
        } else {
            desk.run(Approve { id: submitted.queue_item_id.unwrap(), input: edit, ..Default::default() });
            counts[0] += 1.0;
            counts[1] += if i * 4 >= stream.len() * 3 { 4.0 } else { 0.0 };
        }
    }
    counts.map(|count| count / stream.len() as f64)
}

fn report(name: &str, streams: &[Vec<Work>], max_error: f64, has_confidence: bool) {
    let run = |stream: &Vec<Work>| play(&Desk::new(&method("m", Some(max_error))), stream, has_confidence);
    let runs: Vec<[f64; 3]> = streams.iter().map(run).collect();
    let [all, last, wrong] = [0, 1, 2].map(|i| spread(&runs.iter().map(|run| run[i]).collect::<Vec<_>>()));
    println!("{name}, bound {max_error}: reviewed {all}, in the last quarter {last}, wrong and unreviewed {wrong}");
}

/// The file has `text`, `label`, `proposal` and `confidence`.
pub fn labelled(file: &str, orders: u64) {
    let rows: Vec<(String, String, String, f64)> =
        csv::Reader::from_path(file).unwrap().deserialize().map(Result::unwrap).collect();
    let work = |(ticket, (text, label, proposal, confidence)): (usize, &(String, String, String, f64))| {
        let input = |team: &str| Json::object([("ticket", ticket.into()), ("team", team.into())]);
        let new = NewProposal { input: input(proposal), context: Some(text.as_str().into()), ..Default::default() };
        (new, *confidence, (label != proposal).then(|| input(label)))
    };
    let order = |seed| {
        let mut rows = rows.clone();
        fastrand::Rng::with_seed(seed).shuffle(&mut rows);
        rows.iter().enumerate().map(work).collect::<Vec<Work>>()
    };
    let streams: Vec<Vec<Work>> = (1..=orders).map(order).collect();
    for max_error in [0.05, 0.02] {
        report("without confidence", &streams, max_error, false);
    }
    let desk = Desk::new(&method("m", None));
    play(&desk, &streams[0], false);
    for max_error in [0.05, 0.02] {
        let started = Instant::now();
        let found = desk.run(AskWhatIf { method: "m".into(), max_error: Some(max_error), quick: false });
        let [reviewed, wrong] = [found.reviewed, found.auto_errors].map(|n| 100.0 * n as f64 / found.proposals as f64);
        let time = started.elapsed().as_secs();
        println!("whatif, first order, bound {max_error}: reviewed {reviewed:.1}%, wrong {wrong:.1}%, in {time} s");
    }
    for max_error in [0.05, 0.02] {
        report("with confidence", &streams, max_error, true);
    }
}

pub fn drafts() {
    let stream = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        (0..4_000).map(|ticket| drafts::draft(ticket, &mut random)).map(|(new, edit)| (new, 0.0, edit)).collect()
    };
    report("4,000 made-up drafts", &(1..=3).map(stream).collect::<Vec<_>>(), 0.05, false);
}

/// ONNX Runtime's time for the text of one draft, in milliseconds.
fn encoding_time() -> f64 {
    let text = |n: usize| {
        let draft = large::draft(n);
        let [customer, body] = [draft.context.as_ref().unwrap().get("customer"), draft.input.get("body")];
        format!("{}\n{}\n{}", customer.unwrap().text(), body.unwrap().text(), draft.reasoning.as_ref().unwrap())
    };
    let rows =
        Labelled { texts: (0..400).map(text).collect(), labels: (0..400).map(|n| (n % 2).to_string()).collect() };
    judge::baselines(&rows, 200)["one"].as_f64().unwrap() * 1e3
}

/// A submission with the gate on, in turns with a plain one.
pub fn speed() {
    for pairs in [1_000, 1_000_000] {
        let desk = large::workspace(pairs);
        let manifest = format!("[judge]\nprovider = 'local'\n{}{}", method("reply", Some(0.05)), method("route", None));
        desk.write("loupe.toml", manifest);
        let desk = desk.restarted(|_| {});
        let submit = |method: &str, n: usize| {
            let (submit, started) = (Submit { method: method.into(), proposal: large::draft(n) }, Instant::now());
            desk.script.run(submit).unwrap();
            started.elapsed().as_secs_f64() * 1e3
        };
        let started = Instant::now();
        submit("reply", 9_000_000);
        desk.settled();
        let first_fit = started.elapsed().as_secs_f64();
        let times: Vec<[f64; 2]> = (9_000_001..9_000_300).map(|n| [submit("reply", n), submit("route", n)]).collect();
        let [gated, plain] = [0, 1].map(|i| median(times.iter().map(|it| it[i])));
        let encoding = encoding_time();
        let goal = 2.0 * encoding + plain;
        println!(
            "{pairs} pairs: with the gate {gated:.2} ms, plain {plain:.2} ms, encoding {encoding:.2} ms, goal {goal:.2} ms; \
             first fit {first_fit:.1} s"
        );
    }
}
