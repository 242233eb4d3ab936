//! A method that may have run is never said not to have, and never runs again without a person.

use std::os::unix::process::CommandExt;

use loupe::ledger::MethodOverview;
use loupe::queue::{Approve, Call, MarkDone, NewProposal, Rerun, SubmitBatch};
use loupe::types::{ItemId, Outcome, Span, Status};
use loupe::{Code, Error, Identity};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::support::judge::{Judge, Reply};
use crate::support::paying::order;
use crate::support::scripted::call;
use crate::support::*;

#[track_caller]
fn says_it_may_have_run<T>(result: loupe::Result<T>) -> Error {
    let Err(error) = result else { panic!("it succeeded") };
    assert_eq!(error.code, Code::MethodFailed, "{error}");
    assert_eq!(error.details.get("status"), Some(&"interrupted".into()), "{error}");
    for advice in ["nothing was changed", "try again"] {
        assert!(!error.message.to_lowercase().contains(advice), "{error}");
    }
    error
}

#[test]
fn an_outcome_that_cannot_be_stored_leaves_an_interrupted_item_by_every_way_in() {
    let desk = Desk::paying();
    let id = desk.queue("pay", &order(1));
    desk.with_failing_outcomes(|| {
        let error = says_it_may_have_run(desk.owner.run(Approve { id, ..Default::default() }));
        assert!(error.message.starts_with("pay ran and took effect"), "{error}");
        says_it_may_have_run(call(&desk.owner, "pay", &order(2)));
        says_it_may_have_run(desk.propose("pay-auto", &order(3), Some("k")));
    });
    let interrupted: Vec<String> = desk.items(Status::Interrupted).iter().map(|it| it.proposed.to_string()).collect();
    assert_eq!(interrupted, [1, 2, 3].map(order));
    assert_eq!(desk.read("paid").lines().count(), 3);
}

#[test]
fn a_batch_that_stops_midway_says_how_many_have_run() {
    let desk = Desk::paying();
    let fault = "CREATE TRIGGER full BEFORE INSERT ON proposals WHEN new.proposed LIKE '%3%'
                 BEGIN SELECT RAISE(ABORT, 'disk is full'); END";
    desk.database().execute_batch(fault).unwrap();
    let proposals = (1..=4).map(|n| NewProposal { input: json(&order(n)), ..Default::default() }).collect();
    let error = desk.script.run(SubmitBatch { method: "pay-auto".into(), proposals }).unwrap_err();
    assert_eq!(error.code, Code::MethodFailed);
    assert_eq!(error.details.get("handled"), Some(&2.into()));
    assert!(!error.message.contains("Nothing was changed"), "{error}");
    assert_eq!(desk.read("paid").lines().count(), 2);
}

#[test]
fn a_commit_that_is_interrupted_says_that_it_may_have_taken_effect() {
    let desk = Desk::paying();
    desk.write("mood", "dies-late");
    let submitted = desk.propose("pay-auto", &order(1), None).unwrap();
    assert_eq!(submitted.outcome, Outcome::Failed);
    assert!(submitted.failure.unwrap().contains("may have taken effect"));
    desk.write("mood", "");
    assert_eq!(desk.propose("pay-auto", &order(1), None).unwrap().outcome, Outcome::Failed);
    assert_eq!(desk.read("paid").lines().count(), 1);
}

#[test]
fn a_reply_that_cannot_be_printed_does_not_ask_for_the_call_again() {
    let desk = Desk::paying();
    for flag in ["", "--json"] {
        let mut loupe = command(desk.folder.path(), &format!("call pay --input '{}' {flag}", order(1)));
        let ran = Ran::of(loupe.stdout(std::fs::File::create("/dev/full").unwrap()).output().unwrap());
        assert!(ran.stderr.contains("do not repeat it") && !ran.stderr.contains("again"), "{}", ran.stderr);
    }
}

#[test]
fn a_command_that_fails_while_its_child_works_is_interrupted_and_the_child_is_killed() {
    for script in
        ["sleep 600 & kill -9 $$", "sleep 600 & exit 1", "timeout 600 sleep 600 & exit 1", "sh -c 'kill -9 $$'; exit"]
    {
        let desk = Desk::paying();
        desk.write("pay.sh", script);
        says_it_may_have_run(call(&desk.owner, "pay", &order(1)));
        desk.until_commands_end();
    }
}

#[test]
fn an_interrupted_call_holds_back_the_same_work_by_every_way_in() {
    let desk = Desk::paying();
    desk.write("mood", "dies-late");
    says_it_may_have_run(call(&desk.owner, "pay", &order(1)));
    desk.write("mood", "");
    refused(call(&desk.owner, "pay", &order(1)), Code::Conflict, "interrupted");
    let id = desk.queue("pay", &order(1));
    refused(desk.owner.run(Approve { id, ..Default::default() }), Code::Conflict, "interrupted");
    assert_eq!(desk.read("paid").lines().count(), 1);
}

#[test]
fn an_interrupted_call_with_no_subject_holds_back_the_same_input_only() {
    let desk = Desk::paying();
    desk.write("mood", "dies-late");
    says_it_may_have_run(call(&desk.script, "pay-auto", &order(1)));
    desk.write("mood", "");
    refused(call(&desk.script, "pay-auto", &order(1)), Code::Conflict, "interrupted");
    call(&desk.script, "pay-auto", &order(2)).unwrap();

    says_it_may_have_run(desk.with_failing_outcomes(|| call(&desk.owner, "pay-auto", &order(3))));
    eventually("it is an item", || desk.items(Status::Interrupted).len() == 2);
    refused(call(&desk.owner, "pay-auto", &order(3)), Code::Conflict, "interrupted");
}

#[test]
fn a_call_that_is_settled_counts_as_a_persons_run_and_never_as_agreement() {
    let desk = Desk::paying();
    desk.write("mood", "dies-late");
    says_it_may_have_run(call(&desk.owner, "pay", &order(1)));
    assert_eq!(desk.run(MarkDone { id: ItemId(1) }).status, Status::Approved);
    let figures = desk.run(MethodOverview::default()).items.into_iter().find(|it| it.method_id == "pay").unwrap();
    assert_eq!(figures.human_invocations, 1);
    assert_eq!(figures.agreement_rate, None);
    assert_eq!(figures.coverage, Some(0.0));
}

#[test]
fn a_call_that_ends_well_leaves_no_item() {
    let desk = Desk::paying();
    desk.run(Call { method: "pay".into(), input: json(&order(1)), subject: None });
    assert_eq!(desk.queue("pay", &order(2)), ItemId(1));
    assert!(desk.items(Status::Interrupted).is_empty());
}

/// Starts `queue approve 1`, and returns once `script` has made the file `started`.
fn approving(script: &str) -> (Desk, std::process::Child) {
    let desk = Desk::paying();
    desk.write("pay.sh", script);
    desk.queue("pay", &order(1));
    let loupe = command(desk.folder.path(), "queue approve 1").process_group(0).spawn().unwrap();
    eventually("the command has started", || desk.folder.path().join("started").exists());
    (desk, loupe)
}

/// It pays once the file `go` is there.
const WAITING: &str = "touch started; until [ -e go ]; do sleep 0.02; done; echo paid >>paid";

#[test]
fn a_command_and_its_token_end_when_loupe_dies() {
    for signal in [Signal::KILL, Signal::INT, Signal::TERM, Signal::HUP] {
        let (desk, mut loupe) = approving(&format!("echo $LOUPE_TOKEN >token; ({WAITING}) & wait"));
        let token = desk.engine.session(Identity::Token(desk.read("token").trim().into()));
        token.actor().unwrap();
        kill_process_group(Pid::from_child(&loupe), signal).unwrap();
        // A signal that this test's own runner ignores is ignored by loupe too.
        loupe.kill().and_then(|()| loupe.wait()).unwrap();
        refused(token.actor(), Code::Unauthenticated, "token");
        desk.until_commands_end();
        assert_eq!(desk.item(ItemId(1)).status, Status::Interrupted);
    }
}

#[test]
fn a_token_ends_with_its_run_even_if_that_cannot_be_stored() {
    let desk = Desk::paying();
    desk.write("pay.sh", "echo $LOUPE_TOKEN >token");
    says_it_may_have_run(desk.with_failing_outcomes(|| call(&desk.owner, "pay", &order(1))));
    let token = desk.engine.session(Identity::Token(desk.read("token").trim().into()));
    eventually("the token has ended", || token.actor().is_err());
}

#[test]
fn an_item_is_not_rerun_while_a_process_that_left_the_group_lives() {
    // One clears its environment, and one closes every file that it has inherited.
    let closing = "bash -c 'for fd in $(ls /proc/$$/fd); do eval \"exec $fd>&-\"; done; exec sh waiting.sh'";
    for child in ["env -i /bin/sh waiting.sh", closing] {
        let (desk, mut loupe) = approving(&format!("echo '{WAITING}' >waiting.sh; setsid {child} & wait"));
        loupe.kill().and_then(|()| loupe.wait()).unwrap();
        let rerun = desk.owner.run(Rerun { id: ItemId(1) });
        desk.write("go", "");
        refused(rerun, Code::Conflict, "still alive");
        eventually("it has paid, once", || desk.read("paid") == "paid\n");
    }
}

#[test]
fn a_process_that_a_finished_command_leaves_behind_goes_on() {
    let (desk, mut loupe) = approving(&format!("({WAITING}) &"));
    assert!(loupe.wait().unwrap().success());
    desk.write("go", "");
    eventually("it has paid", || desk.read("paid") == "paid\n");
}

#[test]
fn a_typescript_method_that_fails_after_a_request_is_interrupted_unless_it_knows_the_outcome() {
    let service = Judge::start(|request, _| match &request.raw {
        raw if raw.contains("/cut") => Reply::CutOff,
        raw if raw.contains("/slow") => Reply::Status(504, ""),
        raw if raw.contains("/moved") => Reply::Status(303, "location: /refuse\r\n"),
        raw if raw.contains("/refuse") => Reply::Status(400, ""),
        _ => Reply::Body(serde_json::json!({})),
    });
    let post = |path: &str| format!("await fetch('{}{path}', {{ method: 'POST', body: '{{}}' }});", service.url());
    for (body, status, cause) in [
        (post("/cut"), Status::Interrupted, "acted outside"),
        (post("/slow") + "throw new Error('It failed.');", Status::Interrupted, "acted outside"),
        (post("/moved") + "throw new Error('It failed.');", Status::Interrupted, "acted outside"),
        (post("/pay") + "input.missing.key;", Status::Interrupted, "acted outside"),
        (post("/pay") + "await db.table('none').count();", Status::Interrupted, "no table"),
        (post("/pay") + "return 'x'.repeat(2 << 20);", Status::Interrupted, "over the limit"),
        (post("/pay") + "throw new Error('Declined.');", Status::Pending, "not taken back"),
        (post("/refuse") + "input.missing.key;", Status::Pending, "key"),
    ] {
        let desk = Desk::new("[[methods]]\nid = 'm'\npath = 'm.ts'");
        desk.script("m.ts", &format!("export default async function (input: any) {{ {body} }}"));
        let id = desk.queue("m", "{}");
        refused(desk.owner.run(Approve { id, ..Default::default() }), Code::MethodFailed, cause);
        assert_eq!(desk.item(id).status, status, "{body}");
    }
}

#[test]
fn an_undo_window_has_a_ceiling() {
    let desk = Desk::paying();
    let id = desk.queue("pay", &order(1));
    let undo_window = Some(Span::seconds(8 * 3_600 + 1));
    refused(desk.owner.run(Approve { id, undo_window, ..Default::default() }), Code::Invalid, "undo window is 8h");
    let dismissal = loupe::queue::Dismiss { id, undo_window, ..Default::default() };
    refused(desk.owner.run(dismissal), Code::Invalid, "undo window is 8h");
    assert_eq!(desk.item(id).status, Status::Pending);
}
