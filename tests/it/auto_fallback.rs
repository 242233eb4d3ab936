//! Plain `auto` hands work to the queue if asked to, and is never silent about going wrong.

use loupe::ledger::ShowPair;
use loupe::queue::{Approve, Dismiss};
use loupe::types::{AlertKind, Outcome, Status, Verdict};

use crate::support::gated::{manifest, ticket};
use crate::support::scripted::BY_TEXT;
use crate::support::*;

const AUTO: &str = "autonomy = 'auto'\nagents = ['cli']";
const FLAKY: &str = "command = ['sh', '-c', '[ ! -e down ] || { echo it is down >&2; exit 1; }']";

#[test]
fn the_control_group_is_queued_and_falling_below_the_bar_raises_one_event() {
    let desk = Desk::new(&manifest(&format!("{AUTO}\nsample_rate = 0.5\nfallback = 'queue'")));
    let all: Vec<_> = (0..40).map(|n| desk.send(ticket(n))).collect();
    let queued: Vec<_> =
        all.iter().filter(|it| it.outcome == Outcome::Queued).filter_map(|it| it.queue_item_id).collect();
    assert_eq!(desk.figures().pairs.committed as usize, 40 - queued.len());
    queued[3..].iter().for_each(|id| desk.answer(1, *id));
    assert_eq!(desk.figures().alerts, []);
    queued[..3].iter().for_each(|id| drop(desk.run(Dismiss { id: *id, ..Default::default() })));
    assert_eq!(desk.method_events(), ["method.below_bar"]);
    assert_eq!(desk.figures().alerts[0].kind, AlertKind::BelowBar);
    assert!(desk.cli("doctor").stdout.contains("below the 95% bar"));
    desk.write("loupe.toml", desk.read("loupe.toml") + "auto_bar = 0.2");
    assert_eq!(desk.restarted(|_| {}).figures().alerts, []);
}

#[test]
fn what_the_proposer_may_not_run_falls_back_too() {
    let desk = Desk::new(&manifest(&format!("{AUTO}\nroles = ['billing']\nfallback = 'queue'")));
    assert_eq!(desk.send(ticket(1)).outcome, Outcome::Queued);
}

#[test]
fn a_failed_run_goes_to_the_queue_only_with_a_fallback() {
    for (fallback, outcome) in [("", Outcome::Failed), ("fallback = 'queue'", Outcome::Queued)] {
        let desk = Desk::new(&manifest(&format!("{AUTO}\n{FLAKY}\n{fallback}")));
        desk.write("down", "");
        let submitted = desk.send(ticket(1));
        assert_eq!((submitted.outcome, submitted.failure.as_deref()), (outcome, Some("it is down")));
        assert_eq!(desk.items(Status::Pending).len(), usize::from(outcome == Outcome::Queued));
        std::fs::remove_file(desk.folder.path().join("down")).unwrap();
        if let Some(id) = submitted.queue_item_id {
            assert_eq!(desk.run(Approve { id, ..Default::default() }).status, Status::Approved);
        }
    }
}

#[test]
fn three_failures_in_a_row_raise_an_alert_that_the_next_commit_ends() {
    let desk = Desk::new(&manifest(&format!("{AUTO}\n{FLAKY}")));
    desk.write("down", "");
    (0..2).for_each(|n| drop(desk.send(ticket(n))));
    assert_eq!(desk.figures().alerts, []);
    (2..6).for_each(|n| drop(desk.send(ticket(n))));
    assert_eq!(desk.method_events(), ["method.failing"]);
    assert!(desk.cli("doctor").stdout.contains("The last error: it is down."));
    std::fs::remove_file(desk.folder.path().join("down")).unwrap();
    assert_eq!(desk.send(ticket(7)).outcome, Outcome::Committed);
    assert_eq!(desk.figures().alerts, []);
}

#[test]
fn a_jewel_s_outage_raises_an_alert_and_its_moments_wait_for_people_ungraded() {
    let desk =
        Desk::scripted("autonomy = 'auto'\nfallback = 'queue'", "propose: () => { throw new Error('No model.'); }");
    let ids = [1, 2, 3].map(|row| desk.moment(row, None).unwrap().queue_item_id.unwrap());
    assert_eq!(desk.method_events(), ["method.failing"]);
    assert!(desk.item(ids[0]).error.unwrap().contains("No model."));
    desk.run(Approve { id: ids[0], input: Some(json(r#"{"id":1,"team":"cards"}"#)), ..Default::default() });
    assert_eq!(desk.column("team"), "cards,null,null");
    assert_eq!(desk.settled().run(ShowPair { id: ids[0] }).verdict, Some(Verdict::Skip));
    desk.jewel(BY_TEXT);
    desk.moment(2, None).unwrap();
    assert_eq!(desk.figures().alerts, []);
}
