use loupe::Code;
use loupe::ledger::{ListPairs, ShowPair};
use loupe::queue::*;
use loupe::types::{Outcome, Status, Verdict};

use crate::support::*;

#[test]
fn each_level_of_autonomy_has_its_outcome() {
    for (settings, input, outcome, runs) in [
        ("autonomy = 'manual'", "1", Outcome::Disabled, ""),
        ("autonomy = 'shadow'", "1", Outcome::Recorded, ""),
        ("autonomy = 'shadow'\nsample_rate = 0.0", "1", Outcome::Skipped, ""),
        ("", "1", Outcome::Queued, ""),
        ("", "null", Outcome::Abstained, ""),
        ("sample_rate = 0.0", "1", Outcome::Recorded, ""),
        ("autonomy = 'auto'", "1", Outcome::Queued, ""),
        ("autonomy = 'auto'\nagents = ['cli']", "1", Outcome::Committed, "1\n"),
        ("autonomy = 'auto'\nagents = ['cli']", "\"bad\"", Outcome::Failed, ""),
        ("autonomy = 'auto'\nagents = ['cli']\nroles = ['billing']", "1", Outcome::Failed, ""),
    ] {
        let desk = Desk::new(&format!("{SEND}{settings}"));
        assert_eq!(
            (desk.propose("send", input, None).unwrap().outcome, desk.read("ran.jsonl")),
            (outcome, runs.into()),
            "{settings}"
        );
        assert_eq!(desk.run(ListItems::default()).items.len(), usize::from(outcome == Outcome::Queued));
        assert!(desk.run(ListPairs::default()).items.iter().all(|pair| pair.verdict.is_none()));
    }
}

#[test]
fn sampling_takes_its_share_and_a_retry_falls_on_the_same_side() {
    let desk = Desk::new(&format!("{SEND}sample_rate = 0.3"));
    let draw = || {
        let proposals = (0..500)
            .map(|i| NewProposal { input: json(&format!(r#"{{"ticket":{i}}}"#)), ..Default::default() })
            .collect();
        desk.script
            .run(SubmitBatch { method: "send".into(), proposals })
            .unwrap()
            .items
            .iter()
            .map(|one| one.outcome)
            .collect::<Vec<_>>()
    };
    let first = draw();
    assert!((120..180).contains(&first.iter().filter(|outcome| **outcome == Outcome::Queued).count()));
    assert_eq!(first, draw());
}

#[test]
fn a_key_commits_once_and_lasts_at_least_a_day() {
    let desk = Desk::new(&format!("{SEND}autonomy = 'auto'\nagents = ['cli']\nattribution_window = '30s'"));
    let first = desk.propose("send", "1", Some("k")).unwrap();
    desk.clock.advance(hours(23));
    assert_eq!((desk.propose("send", "1.0", Some("k")).unwrap(), desk.read("ran.jsonl")), (first, "1\n".into()));
    refused(desk.propose("send", "2", Some("k")), Code::Conflict, "another subject or input");
    desk.clock.advance(hours(2));
    assert_eq!(desk.propose("send", "2", Some("k")).unwrap().outcome, Outcome::Committed);
}

#[test]
fn a_persons_call_grades_the_shadow_proposal_that_they_could_not_see() {
    let desk = Desk::new(&format!("{SEND}autonomy = 'shadow'"));
    let [same, other] =
        [1, 2].map(|n| desk.propose("send", &format!(r#"{{"ticket":{n},"to":"a"}}"#), None).unwrap().pair_id.unwrap());
    assert!(desk.run(ShowPair { id: same }).proposed.is_null());
    for input in [r#"{"to":"a","ticket":1.0}"#, r#"{"ticket":2,"to":"b"}"#] {
        desk.run(Call { method: "send".into(), input: json(input), subject: None });
    }
    assert_eq!(
        [same, other].map(|id| desk.run(ShowPair { id }).verdict),
        [Some(Verdict::Agree), Some(Verdict::Disagree)]
    );
    assert_eq!(desk.run(ShowPair { id: other }).actual, Some(json(r#"{"ticket":2,"to":"b"}"#)));
}

#[test]
fn a_persons_call_resolves_the_queued_item_and_an_unnamed_agent_cannot_call() {
    let desk = Desk::new(SEND);
    let (id, call) = (
        desk.queue("send", r#"{"ticket":1}"#),
        Call { method: "send".into(), input: json(r#"{"ticket":1}"#), subject: None },
    );
    refused(desk.script.run(call.clone()), Code::Forbidden, "agents");
    desk.run(call);
    assert_eq!((desk.item(id).status, desk.read("ran.jsonl").lines().count()), (Status::Approved, 1));
}

#[test]
fn rivals_are_graded_when_one_commits_but_not_when_one_is_dismissed() {
    let desk = Desk::new(&["a", "b", "c", "d"].map(|id| format!("[[methods]]\nid = '{id}'\n")).concat());
    let [a, b, c, d] = [("a", "1"), ("b", "1"), ("c", "null"), ("d", "1")]
        .map(|(method, input)| desk.propose(method, input, Some("moment")).unwrap().pair_id.unwrap());
    desk.run(Dismiss { id: d, ..Default::default() });
    assert_eq!(desk.item(b).status, Status::Pending);
    desk.run(Approve { id: a, ..Default::default() });
    assert_eq!(
        [a, b, c, d].map(|id| desk.run(ShowPair { id }).verdict.unwrap()),
        [Verdict::Agree, Verdict::Disagree, Verdict::Agree, Verdict::Disagree]
    );
    assert_eq!(desk.item(b).status, Status::Superseded);
}

#[test]
fn a_batch_with_one_oversized_proposal_stores_none() {
    let desk = Desk::new(SEND);
    let proposals = ["a".into(), "a".repeat(1 << 20)]
        .map(|text: String| NewProposal { input: text.into(), ..Default::default() })
        .into();
    refused(desk.script.run(SubmitBatch { method: "send".into(), proposals }), Code::TooLarge, "1 MiB");
    assert_eq!(desk.run(ListPairs::default()).total, Some(0));
}
