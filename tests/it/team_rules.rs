//! Several approvals, who may decide, the queue's order, and asking for changes.

use std::time::Duration;

use loupe::Code;
use loupe::admin::{RevokeActor, SetActor};
use loupe::queue::{
    Approve, Assign, ClaimNext, Dismiss, ListItems, NewProposal, RequestChanges, Submit, UndoResolution,
};
use loupe::types::{Access, ActorKind, ItemId, Priority, Span, Status};

use crate::support::server::{Http, serve};
use crate::support::team::{TWO_ABOVE_500, approve, team};
use crate::support::{Desk, eventually, json, refused};

const LARGE: &str = r#"{"order":1,"amount":900}"#;

fn order(desk: &Desk) -> Vec<i64> {
    desk.run(ListItems::default()).items.iter().map(|item| item.id.0).collect()
}

#[test]
fn nothing_runs_until_the_last_of_two_people_approves() {
    let (desk, [ann, bo, _]) = team(TWO_ABOVE_500);
    let id = desk.queue("refund", LARGE);
    let item = approve(&ann, id, None).unwrap();
    assert_eq!((item.status, item.approvals.len(), item.approvals_needed), (Status::Pending, 1, Some(2)));
    refused(approve(&ann, id, None), Code::Conflict, "approved this already");
    assert_eq!(desk.paid(), [""; 0]);
    assert_eq!(approve(&bo, id, None).unwrap().status, Status::Approved);
    assert_eq!(desk.paid(), [LARGE]);
}

#[test]
fn an_edit_voids_earlier_approvals_and_cannot_get_under_the_rule() {
    let (desk, [ann, bo, _]) = team(TWO_ABOVE_500);
    let (id, less) = (desk.queue("refund", LARGE), r#"{"order":1,"amount":5}"#);
    approve(&ann, id, None).unwrap();
    let item = approve(&bo, id, Some(less)).unwrap();
    assert_eq!((item.status, &*item.approvals[0].by, &*item.voided_approvals[0].by), (Status::Pending, "bo", "ann"));
    assert_eq!(approve(&ann, id, None).unwrap().status, Status::Edited);
    assert_eq!(desk.paid(), [less]);
}

#[test]
fn an_edit_upwards_and_a_missing_or_mistyped_field_meet_the_rule() {
    let (desk, [ann, ..]) = team(TWO_ABOVE_500);
    let small = desk.queue("refund", r#"{"order":1,"amount":5}"#);
    assert_eq!(approve(&ann, small, Some(LARGE)).unwrap().status, Status::Pending);
    for input in [r#"{"order":2}"#, r#"{"order":3,"amount":"5"}"#, r#"{"order":4,"amount":null}"#] {
        assert_eq!(approve(&ann, desk.queue("refund", input), None).unwrap().status, Status::Pending, "{input}");
    }
    let id = desk.queue("refund", r#"{"order":5,"amount":500}"#);
    assert_eq!(approve(&ann, id, None).unwrap().status, Status::Approved);
}

#[test]
fn one_dismissal_ends_it_and_an_approval_can_be_taken_back() {
    let (desk, [ann, bo, _]) = team(TWO_ABOVE_500);
    let id = desk.queue("refund", LARGE);
    approve(&ann, id, None).unwrap();
    assert!(ann.run(UndoResolution { id }).unwrap().approvals.is_empty());
    approve(&ann, id, None).unwrap();
    assert_eq!(bo.run(Dismiss { id, ..Default::default() }).unwrap().status, Status::Dismissed);
    assert_eq!(desk.paid(), [""; 0]);
}

#[test]
fn no_call_and_no_auto_gets_round_a_rule() {
    let (desk, _) = team(&format!("autonomy = 'auto'\nagents = ['cli']\n{TWO_ABOVE_500}"));
    assert!(desk.cli(&format!("call refund --input '{LARGE}'")).stderr.contains("cannot be called directly"));
    assert_eq!(desk.item(desk.queue("refund", LARGE)).status, Status::Pending);
    assert_eq!(desk.propose("refund", r#"{"order":2,"amount":5}"#, None).unwrap().queue_item_id, None);
    assert_eq!(desk.paid().len(), 1);
}

#[test]
fn nobody_approves_their_own() {
    let (_desk, [ann, bo, _]) = team("self_approval = false");
    let proposal = NewProposal { input: json(LARGE), ..Default::default() };
    let id = ann.run(Submit { method: "refund".into(), proposal }).unwrap().queue_item_id.unwrap();
    refused(approve(&ann, id, None), Code::Forbidden, "someone else");
    assert_eq!(approve(&bo, id, None).unwrap().status, Status::Approved);
}

#[test]
fn a_rules_roles_decide_who_approves_dismisses_and_claims() {
    let (desk, [ann, _, cy]) = team(&format!("{TWO_ABOVE_500}roles = ['finance']"));
    let [large, small] = [LARGE, r#"{"order":2,"amount":5}"#].map(|input| desk.queue("refund", input));
    refused(approve(&cy, large, None), Code::Forbidden, "the role finance");
    refused(cy.run(Dismiss { id: large, ..Default::default() }), Code::Forbidden, "the role finance");
    assert_eq!(cy.run(ClaimNext::default()).unwrap().map(|item| item.id), Some(small));
    assert_eq!(ann.run(ClaimNext::default()).unwrap().map(|item| item.id), Some(large));
}

#[test]
fn an_approval_does_not_outlast_its_givers_right_to_give_it() {
    let (desk, [ann, bo, _]) = team(&format!("{TWO_ABOVE_500}roles = ['finance']"));
    let [large, small] = [LARGE, r#"{"order":2,"amount":5}"#].map(|input| desk.queue("refund", input));
    approve(&ann, large, None).unwrap();
    desk.run(SetActor { name: "ann".into(), roles: Some(vec!["reviewer".into()]), ..Default::default() });
    assert_eq!(approve(&bo, large, None).unwrap().status, Status::Pending);

    bo.run(Approve { id: small, undo_window: Some(Span::seconds(5)), ..Default::default() }).unwrap();
    desk.run(RevokeActor { name: "bo".into() });
    desk.clock.advance(Duration::from_secs(60));
    assert_eq!((order(&desk), desk.paid().len()), (vec![1, 2], 0));
}

#[test]
fn the_queue_goes_by_priority_then_due_time_then_age() {
    let (desk, _) = team("[[methods.rules]]\nwhen = { field = 'amount', op = 'gt', value = 500 }\npriority = 'high'");
    for (n, (amount, flags)) in
        [(1, "--priority low"), (1, ""), (1, "--due 4h"), (1, "--due 1h --assignee bo"), (900, ""), (1, "")]
            .iter()
            .enumerate()
    {
        desk.says(&format!(r#"submit refund --input '{{"order":{n},"amount":{amount}}}' {flags}"#));
    }
    assert_eq!(order(&desk), [5, 4, 3, 2, 6, 1]);
    desk.run(Assign { id: ItemId(6), priority: Some(Priority::Urgent), assignee: Some("bo".into()), due: None });
    assert_eq!(order(&desk), [6, 5, 4, 3, 2, 1]);
    let mine = desk.cli("queue list --mine --as bo --json");
    assert_eq!(json(&mine.stdout).get("items").unwrap().as_array().unwrap().len(), 2, "{}", mine.stdout);
    assert!(desk.cli("queue assign 1 nobody").stderr.contains("No declared reviewer"));
}

#[test]
fn a_revision_takes_the_place_of_the_item_that_was_returned() {
    let (desk, [ann, ..]) = team("");
    let token = desk.token("bot", ActorKind::Agent, &[], Access::Propose);
    desk.set("agents", "on");
    let server = serve(&desk.engine);
    let bot = Http::new(server.url(), &token);
    let submit = "POST /api/methods/refund/proposals";
    bot.ok(submit, format!(r#"{{"input":{LARGE}}}"#));
    desk.queue("refund", r#"{"order":2,"amount":5}"#);
    let revision = r#"{"input":{"order":1,"amount":450},"revises":1}"#;
    bot.refused(submit, revision, "409 conflict");

    ann.run(RequestChanges { id: ItemId(1), comment: "Half of it.".into(), ..Default::default() }).unwrap();
    let returned = bot.ok("GET /api/queue/1", "");
    assert!(returned["status"] == "dismissed" && returned["changesRequested"] == true, "{returned}");
    bot.ok(submit, revision);
    bot.refused(submit, revision, "409 conflict");
    let (item, revises) = (desk.item(ItemId(3)), desk.item(ItemId(3)).revises.unwrap());
    assert_eq!((order(&desk), item.assignee.as_deref()), (vec![3, 2], Some("ann")));
    assert_eq!((revises.comment.as_deref(), revises.proposed), (Some("Half of it."), json(LARGE)));
}

#[test]
fn a_jewel_is_asked_again_with_the_comment_three_times() {
    let jewel = r#"import { defineJewel } from "loupe";
export default defineJewel('refund', { subject: (input) => ({ order: input.order }),
  propose: (subject, revision) => ({ input: { ...subject, note: revision?.comment ?? "first" }, reasoning: "" }) });"#;
    let manifest = "[[methods]]\nid = 'refund'\nsubject = ['order']\nautonomy = 'approve'\njewel = { path = 'j.ts' }";
    let desk = Desk::with_files(&[("loupe.toml", manifest), ("j.ts", jewel)]);
    desk.says(r#"jewels propose refund --subject '{"order":1}'"#);
    for round in 1..=3 {
        desk.run(RequestChanges { id: ItemId(round), comment: format!("try {round}"), ..Default::default() });
        eventually("the jewel has answered", || order(&desk) == [round + 1]);
        assert_eq!(desk.item(ItemId(round + 1)).proposed.get("note").unwrap().text(), format!("try {round}"));
    }
    desk.run(RequestChanges { id: ItemId(4), comment: "again".into(), ..Default::default() });
    let jobs: i64 = desk.database().query_row("SELECT count(*) FROM jewel_jobs", [], |row| row.get(0)).unwrap();
    assert_eq!((jobs, order(&desk)), (0, vec![]));
}

#[test]
fn a_mistake_in_a_rule_is_named() {
    for (rule, cause) in [("approvals = 0", "from 1 to 10"), ("", "asks for nothing"), ("priority = 'top'", "urgent")] {
        let folder = tempfile::tempdir().unwrap();
        let manifest = format!("[[methods]]\nid = 'm'\n[[methods.rules]]\n{rule}");
        std::fs::write(folder.path().join("loupe.toml"), manifest).unwrap();
        refused(loupe::Engine::open(folder.path()), Code::Invalid, cause);
    }
}
