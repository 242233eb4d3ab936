//! `auto_approve`, through the engine. The statistics have their simulations in `domain/assurance/`.

use loupe::admin::ListEvents;
use loupe::ledger::{ListPairs, ShowPair};
use loupe::queue::{
    Acknowledge, Approve, AskWhatIf, Dismiss, MarkWrong, NewProposal, ProposalOptions, ResumeAutoApproval, Submit,
    SubmitBatch, UndoResolution, Withdraw,
};
use loupe::tables::InsertRows;
use loupe::types::{ActorKind, AlertKind, GateState, Happening, ItemId, Outcome, PairFilter, Span, Status};
use loupe::{Code, Engine, Json};

use crate::support::gated::{GATE, manifest, ticket};
use crate::support::scripted::{BY_TEXT, call};
use crate::support::*;

fn right_tickets(first: u64, count: usize) -> impl Iterator<Item = NewProposal> {
    (first..).filter(|n| !n.is_multiple_of(10)).take(count).map(ticket)
}

/// Dismisses whatever is queued, until the pause. Returns the items that went through.
fn until_paused(desk: &Desk, first: u64) -> Vec<ItemId> {
    let mut through = Vec::new();
    for proposal in right_tickets(first, 200) {
        let submitted = desk.send(proposal);
        let id = submitted.queue_item_id.unwrap();
        match submitted.outcome {
            Outcome::Committed => through.push(id),
            _ => drop(desk.run(Dismiss { id, ..Default::default() })),
        }
        if desk.gate_status().state == GateState::Paused {
            return through;
        }
    }
    panic!("it was never paused");
}

#[test]
fn what_people_approve_unchanged_goes_through_and_what_they_edit_does_not() {
    let desk = Desk::trusted(GATE);
    assert!(desk.work(200..400) > 110);
    assert!((400..500).step_by(10).all(|n| desk.send(ticket(n)).outcome == Outcome::Queued));
    let status = desk.gate_status();
    assert_eq!((status.state, status.proposals, status.budget), (GateState::On, 400, 80));
    assert_eq!(status.checks.errors, 0);
    assert!((1..=status.budget).contains(&status.wrong_at_most));
}

#[test]
fn an_auto_approved_item_looks_approved_to_its_caller_and_is_no_agreement() {
    let desk = Desk::trusted(GATE);
    let (n, submitted) = desk.until(200, Outcome::Committed);
    let id = submitted.queue_item_id.unwrap();
    let item = desk.item(id);
    assert_eq!((item.status, item.final_input, item.unacked), (Status::Approved, Some(ticket(n).input), true));
    assert!(item.auto_approved.unwrap().reason.contains("20% error budget"));
    assert!(!desk.script.run(Acknowledge { id, failed: None }).unwrap().unacked);
    assert_eq!(desk.run(ShowPair { id }).verdict, None);
    let pairs = desk.figures().pairs;
    assert_eq!(pairs.committed, desk.gate_status().auto_approved);
    assert_eq!(pairs.agree + pairs.disagree + pairs.committed, pairs.total);
    let events = desk.run(ListEvents { after: Some(desk.run(ListEvents { after: None }).last - 20) }).items;
    let own: Vec<_> = events.iter().filter(|event| event.about == Some(id.0)).map(|event| event.happening).collect();
    assert_eq!(own, [Some(Happening::ItemResolved)]);
    assert_eq!(desk.cli(&format!("queue show {id} --wait")).status, 0);
    assert_eq!(desk.cli("doctor").status, 0);
}

#[test]
fn a_command_runs_once_and_one_that_refuses_goes_to_people_until_it_pauses() {
    let desk = Desk::trusted(&format!("{GATE}\ncommand = ['sh', '-c', '[ ! -e down ] && cat >>ran && echo >>ran']"));
    assert_eq!(desk.read("ran").split_whitespace().count(), 200);
    desk.write("down", "");
    let failed = right_tickets(200, 12).map(|proposal| desk.send(proposal)).filter(|it| it.failure.is_some());
    let failed: Vec<_> = failed.collect();
    assert_eq!(failed.iter().map(|it| it.outcome).collect::<Vec<_>>(), [Outcome::Queued; 3]);
    assert_eq!(desk.item(failed[0].queue_item_id.unwrap()).status, Status::Pending);
    assert_eq!(desk.method_events(), ["method.failing", "method.paused"]);
}

#[test]
fn only_the_named_proposers_are_covered_and_they_cannot_call() {
    let desk = Desk::trusted(GATE);
    let other = desk.actor("other", ActorKind::Agent, &[]);
    for proposal in right_tickets(200, 20) {
        assert_eq!(other.run(Submit { method: "route".into(), proposal }).unwrap().outcome, Outcome::Queued);
    }
    refused(call(&desk.script, "route", r#"{"ticket":999}"#), Code::Forbidden, "Submit a proposal instead");
    call(&desk.owner, "route", r#"{"ticket":999}"#).unwrap();
}

#[test]
fn an_input_that_fails_the_filter_or_cannot_be_tested_goes_to_people() {
    let when = "when = { not = { field = 'ticket', op = 'gte', value = 1000 } }";
    let desk = Desk::trusted(&format!("agents = ['cli']\nauto_approve = {{ max_error = 0.2, {when} }}"));
    let as_text = |n| NewProposal { input: json(&format!(r#"{{"ticket":"{n}","team":"billing"}}"#)), ..ticket(1) };
    for proposal in right_tickets(1_000, 15).chain((300..315).map(as_text)) {
        assert_eq!(desk.send(proposal).outcome, Outcome::Queued);
    }
    desk.until(400, Outcome::Committed);
}

#[test]
fn a_subject_that_has_come_before_goes_to_people_and_counts_once() {
    let desk = Desk::new(&manifest(""));
    desk.work(500..510);
    desk.write("loupe.toml", manifest(GATE));
    let desk = desk.restarted(|_| {});
    desk.work(0..200);
    let (through, _) = desk.until(200, Outcome::Committed);
    let (checked, check) = desk.until(through + 1, Outcome::Queued);
    desk.script.run(Withdraw { id: check.queue_item_id.unwrap() }).unwrap();
    let before = desk.gate_status().proposals;
    for n in [through, checked, 501].repeat(6) {
        assert_eq!(desk.work(n..n + 1), 0);
    }
    desk.send(NewProposal { input: Json::Null, subject: Some(json(r#"{"ticket":900}"#)), ..Default::default() });
    assert_eq!(desk.gate_status().proposals, before + 1);
}

#[test]
fn a_spot_check_looks_like_any_other_item() {
    let desk = Desk::trusted(GATE);
    let (_, check) = desk.until(200, Outcome::Queued);
    let shape = |id: Option<ItemId>| {
        let shown = [Json::of(&desk.item(id.unwrap())), Json::of(&desk.run(ShowPair { id: id.unwrap() }))];
        let set = |shown: Json| {
            shown.as_object().unwrap().iter().filter(|it| !it.1.is_null()).map(|it| it.0.clone()).collect()
        };
        (desk.item(id.unwrap()).revision, shown.map(|it| -> Vec<String> { set(it.unwrap()) }))
    };
    assert_eq!(shape(check.queue_item_id), shape(desk.send(ticket(900)).queue_item_id));
}

#[test]
fn a_check_is_an_error_until_one_person_approves_it_by_itself() {
    let desk = Desk::trusted(GATE);
    let ends: [(&dyn Fn(ItemId), u64); 4] = [
        (&|id| drop(desk.run(Approve { id, ..Default::default() })), 0),
        (&|id| drop(desk.run(Approve { id, bulk: true, ..Default::default() })), 1),
        (&|id| drop(desk.script.run(Withdraw { id }).unwrap()), 1),
        (
            &|id| {
                desk.run(Approve { id, undo_window: Some(Span::seconds(60)), ..Default::default() });
                desk.run(UndoResolution { id });
                desk.clock.advance(hours(24 * 8));
            },
            1,
        ),
    ];
    for (i, (end, errors)) in ends.into_iter().enumerate() {
        let first = 1_000 * (i as u64 + 1);
        desk.work(first..first + 100);
        let (_, check) = desk.until(first + 100, Outcome::Queued);
        let before = desk.gate_status().checks;
        end(check.queue_item_id.unwrap());
        let after = desk.gate_status().checks;
        assert_eq!((after.checks - before.checks, after.errors - before.errors), (1, errors), "{i}");
    }
}

#[test]
fn while_checks_wait_the_rest_of_a_batch_goes_to_people() {
    let desk = Desk::trusted("agents = ['cli']\nauto_approve = { max_error = 0.2, waiting_checks = 2 }");
    let batch = SubmitBatch { method: "route".into(), proposals: right_tickets(200, 100).collect() };
    let outcomes: Vec<Outcome> = desk.script.run(batch).unwrap().items.iter().map(|it| it.outcome).collect();
    let second = (0..100).filter(|i| outcomes[*i] == Outcome::Queued).nth(1).unwrap();
    assert!(outcomes[second..].iter().all(|outcome| *outcome == Outcome::Queued));
    assert_eq!(desk.gate_status().state, GateState::WaitingForChecks);
}

#[test]
fn bad_checks_pause_it_and_the_alert_lists_what_went_through() {
    let hook = "[[webhooks]]\nsecret_env = 'S'\nurl = 'http://127.0.0.1:9";
    let desk = Desk::trusted(&format!("{GATE}\n{hook}/usual'\n{hook}/paused'\nevents = ['method.paused']"));
    desk.work(200..600);
    let through = until_paused(&desk, 600);
    let alert = desk.figures().alerts.remove(0);
    assert_eq!(alert.kind, AlertKind::Paused);
    assert!(!through.is_empty() && through.iter().all(|id| alert.items.contains(id)), "{alert:?}");
    let only = Some(PairFilter::AutoApproved { proposer: None, since: alert.after });
    assert_eq!(desk.run(ListPairs { only, ..Default::default() }).items.len(), alert.items.len());
    let sql = "SELECT group_concat(url) FROM deliveries WHERE body LIKE '%method.paused%route%'";
    assert_eq!(desk.database().query_row(sql, [], |row| row.get(0)), Ok("http://127.0.0.1:9/paused".to_owned()));
    let last = desk.run(ListEvents { after: None }).last;
    let events = desk.run(ListEvents { after: Some(last - 10) }).items;
    assert!(
        events.iter().any(|it| it.happening == Some(Happening::MethodPaused) && it.method.as_deref() == Some("route"))
    );
    assert!(desk.cli("doctor").stdout.contains("loupe methods resume route"));

    let desk = desk.restarted(|_| {});
    assert_eq!(desk.work(1_000..1_005), 0);
    desk.work(1_005..1_060);
    assert_eq!(desk.method_events(), ["method.paused", "method.resumed"]);
    assert_eq!(desk.figures().alerts, []);
}

#[test]
fn marks_feed_the_alarm_and_an_admin_resumes() {
    let desk = Desk::trusted(GATE);
    let resume = || ResumeAutoApproval { method: "route".into(), proposer: None };
    refused(desk.owner.run(resume()), Code::Conflict, "no such pause");
    refused(desk.owner.run(MarkWrong { id: ItemId(1), ..Default::default() }), Code::Conflict, "not auto-approved");
    let only = Some(PairFilter::AutoApproved { proposer: None, since: None });
    let ids: Vec<ItemId> = desk.run(ListPairs { only, ..Default::default() }).items.iter().map(|it| it.id).collect();
    let mark = |id, undo| desk.run(MarkWrong { id, undo, ..Default::default() }).auto_approved.unwrap().marked_wrong;
    for _ in 0..10 {
        assert_eq!(mark(ids[0], false).unwrap().by, "dana");
    }
    assert_eq!(mark(ids[0], true), None);
    assert_eq!(desk.gate_status().state, GateState::On);
    ids[..10].iter().for_each(|id| drop(mark(*id, false)));
    assert_eq!(desk.gate_status().state, GateState::Paused);
    assert_eq!(desk.run(ShowPair { id: ids[0] }).verdict, None);
    assert_eq!(desk.run(resume()).items[0].state, GateState::On);
}

#[test]
fn the_budget_lasts_while_it_is_off_and_a_new_bound_starts_with_no_credit() {
    let with = |desk: Desk, settings: &str| {
        desk.write("loupe.toml", manifest(settings));
        desk.restarted(|_| {})
    };
    let desk = with(Desk::trusted(GATE), "agents = ['cli']");
    assert_eq!(desk.work(200..220), 0);
    let desk = with(desk, GATE);
    assert_eq!((desk.gate_status().period, desk.gate_status().proposals), (1, 200));
    assert!(desk.work(220..240) > 0);
    let desk = with(desk, &GATE.replace("0.2", "0.21"));
    assert_eq!((desk.gate_status().period, desk.gate_status().proposals), (2, 0));
    assert_eq!(desk.work(240..260), 0);
}

#[test]
fn after_a_restore_there_is_no_credit_and_later_subjects_go_to_people() {
    let desk = Desk::trusted(GATE);
    desk.cli("backup kept");
    desk.work(200..230);
    let (desk, _) = desk.restored(false);
    assert_eq!((desk.gate_status().period, desk.gate_status().proposals), (2, 0));
    assert_eq!(desk.work(300..320), 0);
    assert!(desk.work(320..520) > 0);
    assert_eq!(desk.work(200..230), 0);
}

#[test]
fn a_new_version_is_checked_more_often() {
    let desk = Desk::trusted(GATE);
    desk.work(200..500);
    assert!(desk.gate_status().check_rate < Some(0.3));
    let submit = Submit { method: "route".into(), proposal: ticket(501) };
    let id = desk.script.run(submit.with(ProposalOptions::default().version("2").confidence(0.9))).unwrap().pair_id;
    assert_eq!(desk.gate_status().check_rate, Some(0.5));
    assert_eq!(desk.item(id.unwrap()).confidence, Some(0.9));
}

#[test]
fn the_gate_learns_from_a_confidence_that_alone_tells_the_mistakes() {
    let desk = Desk::new(&manifest(GATE));
    let mut through = [0, 0];
    for n in 0..400u64 {
        let is_wrong = n.is_multiple_of(10);
        let proposal = NewProposal { context: None, ..ticket(n / 10 * 10 + 1) };
        let proposal = NewProposal { input: json(&format!(r#"{{"ticket":{n},"team":"billing"}}"#)), ..proposal };
        let options = ProposalOptions::default().confidence(if is_wrong { 0.4 } else { 0.9 });
        let submitted = desk.script.run(Submit { method: "route".into(), proposal }.with(options)).unwrap();
        match submitted.outcome {
            Outcome::Committed => through[usize::from(is_wrong)] += 1,
            _ => desk.settled().answer(n, submitted.queue_item_id.unwrap()),
        }
    }
    assert!(through[0] > 100 && through[1] == 0, "{through:?}");
}

#[test]
fn with_a_missing_encoder_or_a_damaged_gate_everything_goes_to_people() {
    let desk = Desk::trusted(GATE);
    desk.database().execute("UPDATE gate_models SET id = id + 1, model = x'00'", []).unwrap();
    assert_eq!(desk.work(201..202), 0);
    desk.until(202, Outcome::Committed);
    desk.write("loupe.toml", manifest(GATE).replace("ngrams", "./no-such-folder"));
    let desk = desk.restarted(|_| {});
    assert_eq!(desk.work(500..530), 0);
    assert_eq!(desk.gate_status().state, GateState::Blocked);
    assert!(desk.cli("doctor").stdout.contains("Nothing is auto-approved. No sentence encoder"));
}

#[test]
fn a_jewel_s_typescript_method_goes_through_and_only_a_new_grader_starts_a_period() {
    let desk = Desk::scripted("auto_approve = { max_error = 0.3 }", BY_TEXT);
    let rows = (0..100).map(|_| json(r#"{"text":"cards","status":"new"}"#)).collect();
    desk.run(InsertRows { table: "t".into(), values: rows });
    let work = |row: u64| {
        let submitted = desk.moment(row, None).unwrap();
        if submitted.outcome == Outcome::Queued {
            desk.run(Approve { id: submitted.queue_item_id.unwrap(), ..Default::default() });
        }
        desk.settled();
        submitted.outcome
    };
    assert!((1..80).map(work).filter(|outcome| *outcome == Outcome::Committed).count() > 5);
    assert_eq!(desk.column("status").matches("routed").count(), 79);
    desk.jewel(&BY_TEXT.replace("Its text.", "It says so."));
    work(80);
    assert_eq!((desk.gate_status().period, desk.gate_status().proposals), (1, 80));
    desk.jewel(&format!("{BY_TEXT}, grade: () => ({{ verdict: 'agree' }})"));
    assert_eq!(work(81), Outcome::Queued);
    assert_eq!((desk.gate_status().period, desk.gate_status().proposals), (2, 1));
}

#[test]
fn what_if_changes_nothing_and_its_lines_turn_auto_approval_on() {
    let desk = Desk::new(&manifest(""));
    assert_eq!(desk.work(0..400), 0);
    let last_event = desk.run(ListEvents { after: None }).last;
    let found = desk.run(AskWhatIf { method: "route".into(), max_error: Some(0.2), quick: false });
    assert_eq!(desk.run(ListEvents { after: None }).last, last_event);
    assert_eq!((found.proposals, found.reviewed + found.auto_approved, found.auto_errors), (400, 400, 0));
    let real = Desk::new(&manifest(&found.manifest_change)).work(0..400) as u64;
    assert!(real > 150 && real.abs_diff(found.auto_approved) < 30, "{real} {found:?}");
    assert_eq!(
        desk.cli("methods whatif route --max-error 0.2 --json").at("autoApproved"),
        found.auto_approved.to_string()
    );
    assert!(desk.cli("methods whatif route --max-error 5").stderr.contains("Write 2% as 0.02"));
}

#[test]
fn scripts_get_there_with_commands_alone() {
    let desk = Desk::new(&manifest(GATE));
    let mut outcomes = String::new();
    for round in 0..5u64 {
        let line = |n: u64| format!("{{\"input\":{},\"confidence\":0.9}}\n", ticket(n * 10 + 1).input);
        desk.write("batch.jsonl", (round * 30..round * 30 + 30).map(line).collect::<String>());
        outcomes = desk.cli("submit route --batch batch.jsonl --version 1").stdout;
        desk.items(Status::Pending).iter().for_each(|item| desk.answer(1, item.id));
    }
    assert!(outcomes.contains("committed"), "{outcomes}");
    assert!(desk.cli("jewels overview").stdout.contains("route: auto-approved"));
    assert!(desk.cli("submit route --input {} --confidence 80").stderr.contains("Write 80% as 0.8"));
}

#[test]
fn a_mistake_in_the_manifest_is_named() {
    for (line, cause) in [
        ("auto_approve = true", "a table, as in { max_error = 0.02 }"),
        ("auto_approve = {}", "max_error"),
        ("auto_approve = { max_error = 2 }", "as in 0.02 for 2%"),
        ("auto_approve = { max_error = nan }", "as in 0.02 for 2%"),
        ("auto_approve = { max_error = 0.02, min_checks = 0 }", "min_checks is a share"),
        ("auto_approve = { max_error = 0.02, when = 'amount < 5' }", "Write a filter"),
        ("auto_approve = { max_error = 0.02 }\nautonomy = 'auto'", "keeps no error budget"),
        ("fallback = 'people'", "queue"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("loupe.toml"), manifest(line)).unwrap();
        refused(Engine::open(folder.path()), Code::Invalid, cause);
    }
}

#[test]
fn work_that_a_person_or_a_rival_has_done_goes_to_people() {
    let desk = Desk::trusted(&format!("{GATE}\n[[methods]]\nid = 'close'\nautonomy = 'auto'\nagents = ['cli']"));
    for n in (201..210).chain(211..220) {
        if n < 210 {
            call(&desk.owner, "route", &format!(r#"{{"ticket":{n},"team":"legal"}}"#)).unwrap();
        } else {
            assert_eq!(desk.propose("close", "{}", Some(&n.to_string())).unwrap().outcome, Outcome::Committed);
        }
        let submitted = desk.send(NewProposal { idempotency_key: Some(n.to_string()), ..ticket(n) });
        assert_eq!(submitted.outcome, Outcome::Queued, "{n}");
        desk.answer(n, submitted.queue_item_id.unwrap());
    }
}

#[test]
fn an_input_of_a_new_kind_goes_to_people() {
    let desk = Desk::trusted(GATE);
    let rests = [r#","team":"legal""#, r#","team":"billing","refund":5000"#, r#","team":7"#, ""];
    for (n, rest) in (200..).zip(rests.repeat(6)) {
        let proposal = NewProposal { input: json(&format!(r#"{{"ticket":{n}{rest}}}"#)), ..ticket(1) };
        let id = desk.send(proposal).queue_item_id.unwrap();
        assert_eq!(desk.script.run(Withdraw { id }).map(|item| item.status), Ok(Status::Withdrawn), "{rest}");
    }
    assert_eq!(desk.gate_status().checks.errors, 0, "none was a spot check");
}

#[test]
fn a_dismissed_input_does_not_become_new_by_gaining_a_subject() {
    let desk = Desk::new(&manifest(GATE).replace("subject = ['ticket']", ""));
    desk.work(0..200);
    let (n, check) = desk.until(200, Outcome::Queued);
    desk.run(Dismiss { id: check.queue_item_id.unwrap(), ..Default::default() });
    let before = desk.gate_status().proposals;
    for subject in 0..10u64 {
        let submitted = desk.send(NewProposal { subject: Some(subject.into()), ..ticket(n) });
        assert_eq!(submitted.outcome, Outcome::Queued);
        desk.answer(n, submitted.queue_item_id.unwrap());
    }
    assert_eq!(desk.gate_status().proposals, before);
}

#[test]
fn a_pause_outlasts_a_restore() {
    let desk = Desk::trusted(GATE);
    desk.work(200..500);
    desk.cli("backup kept");
    until_paused(&desk, 500);
    let (desk, _) = desk.restored(false);
    assert_eq!((desk.gate_status().state, desk.figures().alerts[0].kind), (GateState::Paused, AlertKind::Paused));
}
