//! After a restore, nothing that may have taken effect since the backup happens again without a person.

use loupe::Code;
use loupe::admin::{DiscardWithheld, ListEvents, ListWithheld, ReleaseWithheld};
use loupe::guardrail::{AddTask, AnswerCard, Guard, ShowCard};
use loupe::queue::{Acknowledge, Approve, Dismiss, MarkDone};
use loupe::tables::InsertRows;
use loupe::types::{CardId, CardStatus, Outcome, RowId, Span, Status, WithheldKind};
use loupe::webhooks::ListWebhooks;

use crate::support::paying::{MANIFEST, order};
use crate::support::scripted::call;
use crate::support::*;

const A_WHILE: Option<Span> = Some(Span::seconds(3_000));

fn insert(desk: &Desk) -> RowId {
    desk.run(InsertRows { table: "orders".into(), values: json("{}") }).ids[0]
}

#[test]
fn an_approval_that_was_about_to_run_is_interrupted() {
    let desk = Desk::paying();
    let id = desk.queue("pay", &order(1));
    desk.run(Approve { id, undo_window: A_WHILE, ..Default::default() });
    desk.cli("backup kept");
    desk.clock.advance(hours(1));
    assert_eq!(desk.item(id).status, Status::Approved);

    let (desk, report) = desk.restored(true);
    assert_eq!(report.at("interrupted"), "[1]");
    assert_eq!(desk.item(id).status, Status::Interrupted);
    assert_eq!(desk.read("paid").lines().count(), 1);
}

#[test]
fn a_dismissal_that_could_still_be_undone_waits_again() {
    let desk = Desk::paying();
    let id = desk.queue("pay", &order(1));
    desk.run(Dismiss { id, undo_window: A_WHILE, ..Default::default() });
    desk.cli("backup kept");
    let (desk, report) = desk.restored(true);
    desk.clock.advance(hours(1));
    assert_eq!(report.at("waiting"), "[1]");
    assert_eq!(desk.item(id).status, Status::Pending);
}

#[test]
fn a_waiting_item_is_interrupted_if_the_replaced_database_knows_that_it_ran() {
    let desk = Desk::paying();
    let [ran, untouched] = [1, 2].map(|n| desk.queue("pay", &order(n)));
    desk.cli("backup kept");
    let edit = json(r#"{"order":"1","amount":1.10}"#);
    let sam = desk.actor("sam", loupe::types::ActorKind::Person, &["reviewer"]);
    sam.run(Approve { id: ran, input: Some(edit.clone()), ..Default::default() }).unwrap();
    drop(sam);

    let (desk, _) = desk.restored(false);
    assert!(desk.item(untouched).warning.unwrap().contains("may have been decided"));
    refused(desk.owner.run(Approve { id: ran, ..Default::default() }), Code::Conflict, "interrupted");
    let done = desk.run(MarkDone { id: ran });
    assert_eq!(done.final_input, Some(edit));
    assert_eq!(done.resolved_by.as_deref(), Some("sam"));
}

#[test]
fn an_interruption_that_came_after_the_backup_still_holds_its_work_back() {
    let desk = Desk::paying();
    desk.cli("backup kept");
    desk.write("mood", "dies-late");
    call(&desk.owner, "pay", &order(1)).unwrap_err();
    desk.propose("pay-auto", &order(2), Some("k")).unwrap();
    desk.write("mood", "");
    let (desk, _) = desk.restored(false);
    let (desk, report) = desk.restored(false);
    let interrupted = json(&report.at("interrupted"));
    assert!(interrupted.as_array().unwrap().iter().all(|id| id.as_f64() > Some(1e6)), "{interrupted}");
    assert_eq!(desk.items(Status::Interrupted).len(), 2);
    refused(call(&desk.owner, "pay", &order(1)), Code::Conflict, "interrupted");
    assert_eq!(desk.propose("pay-auto", &order(2), Some("k")).unwrap().outcome, Outcome::Failed);
}

#[test]
fn no_task_id_is_reused() {
    let desk = Desk::paying();
    desk.cli("backup kept");
    let add = |desk: &Desk| desk.run(AddTask { agent: "cli".into(), title: "Tidy up".into(), description: None }).id;
    let lost = add(&desk);
    assert!(add(&desk.restored(true).0) > lost);
}

#[test]
fn rows_that_waited_for_a_jewel_go_to_the_queue_and_new_rows_commit() {
    let desk = Desk::paying();
    desk.leave_rows_waiting();
    insert(&desk);
    desk.cli("backup kept");
    desk.take_up_rows();
    assert_eq!(desk.read("paid").lines().count(), 1);

    let (desk, report) = desk.restored(true);
    assert_eq!(report.at("triggers"), r#"[{"table":"orders","firstRow":1,"lastRow":1}]"#);
    let new = insert(&desk);
    desk.take_up_rows();
    assert_eq!(desk.read("paid"), format!("{{\"order\":1}}\n{{\"order\":{new}}}\n"));
    assert!(desk.items(Status::Pending)[0].warning.as_ref().unwrap().contains("may have been done"));
}

#[test]
fn a_key_that_was_used_after_the_backup_goes_to_the_queue() {
    let desk = Desk::paying();
    desk.cli("backup kept");
    desk.propose("pay-auto", &order(1), Some("k")).unwrap();
    let (desk, report) = desk.restored(false);
    assert_eq!(report.at("laterKeys"), "1");
    let (desk, _) = desk.restored(false);
    assert_eq!(desk.propose("pay-auto", &order(1), Some("k")).unwrap().outcome, Outcome::Queued);
    assert_eq!(desk.read("paid").lines().count(), 1);
}

#[test]
fn a_verdict_is_withheld_from_its_proposer_until_an_admin_releases_it() {
    let desk = Desk::paying();
    let ids = [1, 2, 3].map(|n| desk.run(Approve { id: desk.queue("pay-self", &order(n)), ..Default::default() }).id);
    desk.cli("backup kept");
    let (desk, _) = desk.restored(true);
    assert!(desk.unacked().is_empty());
    assert_eq!(desk.item(ids[0]).status, Status::Approved);
    assert_eq!(desk.cli("queue show 1 --wait").status, 1);
    assert!(desk.cli("doctor").stdout.contains("loupe withheld list"));

    desk.script.run(Acknowledge { id: ids[2], failed: None }).unwrap();
    let withheld = desk.run(ListWithheld::default()).items;
    assert_eq!(withheld.iter().map(|entry| entry.about).collect::<Vec<_>>(), [Some(1), Some(2)]);
    desk.run(DiscardWithheld { ids: vec![withheld[0].id], all: None });
    refused(desk.owner.run(ReleaseWithheld { ids: vec![withheld[0].id], all: None }), Code::NotFound, "withheld");
    assert_eq!(desk.cli("withheld release --all verdict --json").at("affected"), "1");
    assert_eq!(desk.unacked().iter().map(|item| item.id).collect::<Vec<_>>(), [ids[1]]);
}

#[test]
fn a_verdict_that_is_marked_done_is_not_handed_out_again() {
    let desk = Desk::paying();
    let id = desk.queue("pay-self", &order(1));
    desk.run(Approve { id, undo_window: A_WHILE, ..Default::default() });
    desk.cli("backup kept");
    let (desk, _) = desk.restored(true);
    assert!(!desk.run(MarkDone { id }).unacked);
}

#[test]
fn a_webhook_message_is_withheld_until_an_admin_releases_it() {
    let desk = Desk::paying();
    desk.write("loupe.toml", format!("{MANIFEST}[[webhooks]]\nurl = 'http://127.0.0.1:9'\nsecret_env = 'MADE_UP'"));
    desk.queue("pay", &order(1));
    desk.cli("backup kept");
    let (desk, _) = desk.restored(true);
    let waiting = || desk.run(ListWebhooks::default()).items[0].waiting;
    assert_eq!(waiting(), 0);
    assert!(desk.run(ListWithheld::default()).items[0].summary.starts_with("item.queued"));
    desk.run(ReleaseWithheld { all: Some(WithheldKind::Delivery), ..Default::default() });
    assert_eq!(waiting(), 1);
}

#[test]
fn an_allowance_is_closed_and_a_waiting_card_is_warned_of() {
    let desk = Desk::paying();
    for name in ["deploy", "migrate"] {
        desk.script.run(Guard { name: name.into(), ..Default::default() }).unwrap();
    }
    desk.run(AnswerCard { id: CardId(1), allow: true, ..Default::default() });
    desk.cli("backup kept");
    let (desk, _) = desk.restored(true);
    assert_eq!(desk.run(ShowCard { id: CardId(1) }).status, CardStatus::Closed);
    assert!(desk.run(ShowCard { id: CardId(2) }).why.contains("may have been decided"));
}

#[test]
fn no_row_id_is_reused_even_if_the_database_is_lost_twice() {
    let desk = Desk::paying();
    desk.leave_rows_waiting();
    desk.cli("backup kept");
    let (mut desk, mut highest) = (desk, RowId(0));
    for is_lost in [false, true, true, false] {
        let id = insert(&desk);
        assert!(id > highest, "{id} follows {highest}");
        desk.engine.wait_for_jewels(None);
        (desk, highest) = (desk.restored(is_lost).0, id);
    }
    assert!(insert(&desk) > highest);
}

#[test]
fn a_stream_that_resumes_from_any_earlier_event_is_reset() {
    let desk = Desk::paying();
    desk.cli("backup kept");
    (1..=5).for_each(|n| _ = desk.queue("pay", &order(n)));
    let last = desk.run(ListEvents::default()).last;
    let (desk, _) = desk.restored(true);
    (1..=8).for_each(|n| _ = desk.queue("pay", &order(n)));
    for after in 0..=last {
        assert!(desk.run(ListEvents { after: Some(after) }).has_gap, "after {after}");
    }
}
