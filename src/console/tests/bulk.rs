//! A long queue: marks, bulk decisions, preset reasons, similar decisions and getting about.

use super::*;
use crate::ledger::{MethodOverview, ShowPair};
use crate::queue::{Dismiss, SubmitBatch};
use crate::types::Status;

fn tickets(count: usize) -> Sitting {
    let mut sitting = Sitting::new();
    let proposals = (1..=count)
        .map(|n| NewProposal { input: json(&format!(r#"{{"ticket":{n},"body":"Hi."}}"#)), ..Default::default() });
    sitting.run(SubmitBatch { method: "send-reply".into(), proposals: proposals.collect() });
    sitting.wait(1).wait(1);
    sitting
}

fn statuses(sitting: &mut Sitting, count: i64) -> Vec<Status> {
    sitting.wait(4);
    (1..=count).map(|id| sitting.item(id).status).collect()
}

#[test]
fn marked_items_are_approved_after_a_confirmation_each_by_itself_and_earn_no_auto() {
    let mut sitting = tickets(5);
    sitting.keys("<Space>jjv").sees("4 marked").sees("● Send reply").keys("y").sees("approves 4 marked items");
    sitting.keys("<Enter>").sees("4 marked");
    sitting.run(Dismiss { id: ItemId(2), ..Default::default() });
    sitting.keys("yy").sees("Approved 3 items, and 1 failed. Item 2").sees("ticket 5").misses("marked");
    use Status::*;
    assert_eq!(statuses(&mut sitting, 5), [Approved, Dismissed, Approved, Approved, Pending]);
    assert_eq!([1, 2].map(|id| sitting.run(ShowPair { id: ItemId(id) }).bulk), [true, false]);
    let figures = sitting.run(MethodOverview::default()).items.remove(0);
    assert_eq!((figures.pairs.agree, figures.readiness[0].agree, figures.readiness[0].disagree), (3, 0, 1));
}

#[test]
fn one_undo_takes_a_bulk_decision_back_and_an_edited_item_stays_out_of_it() {
    let mut sitting = tickets(3);
    sitting.keys("<Space>ke!<Esc>").misses("marked").keys("<Space>").sees("decide it by itself");
    sitting
        .keys("Gv")
        .sees("2 marked")
        .keys("xOld.<Enter>")
        .sees("dismisses 2 marked items")
        .keys("y")
        .sees("Dismissed 2 items");
    sitting.keys("u").sees("2 items wait again").sees("ticket 2");
    assert_eq!(statuses(&mut sitting, 3), [Status::Pending; 3]);
    sitting.keys("<Space><Esc>").misses("marked");
}

#[test]
fn a_method_s_own_reasons_are_offered_beside_none_and_a_typed_one() {
    let mut sitting = Sitting::with_items("refund", &[r#"{"amount":1}"#; 3]);
    sitting.keys("x").sees("Over the limit.").keys("lim<Enter>x<Enter>xFraud<Enter>").wait(4);
    assert_eq!(
        [1, 2, 3].map(|id| sitting.item(id).reason),
        [Some("Over the limit.".into()), None, Some("Fraud".into())]
    );
}

#[test]
fn a_draft_shows_how_the_team_changed_those_like_it() {
    let bodies = [
        "Your parcel comes within a week.",
        "Reset your password.",
        "We refund the invoice.",
        "That parcel comes within a week.",
    ];
    let inputs: Vec<String> =
        bodies.iter().zip(1..).map(|(body, n)| format!(r#"{{"ticket":{n},"body":"{body}"}}"#)).collect();
    let mut sitting = Sitting::with_items("send-reply", &inputs.iter().map(String::as_str).collect::<Vec<_>>());
    sitting.misses("similar decisions").keys("e<^w>day.<^s>yy").wait(4);
    let mut next = sitting.again("");
    next.sees("ticket 4").sees("similar decisions").sees("✎ changed").sees("[-week-]{+day+}").misses("✓ kept");
}

#[test]
fn the_ends_of_a_long_queue_are_one_key_away_and_only_what_is_near_is_held() {
    let mut sitting = tickets(1_200);
    sitting.sees("1 of 1,200").keys("G").sees("1,200 of 1,200").sees("ticket 1200");
    sitting.keys(&"<^u>".repeat(25)).sees("950 of 1,200").sees("ticket 950");
    assert!(sitting.app.queue.list().items.len() <= 200);
    sitting.keys("y").sees("950 of 1,199").sees("ticket 951").keys("g").sees("1 of 1,199").sees("ticket 1 ");
}

#[test]
fn a_newcomer_gets_a_hint_until_the_first_decision() {
    let mut sitting = tickets(2);
    sitting.app.config.is_first_run = true;
    sitting.keys("j").sees("New here? y takes").keys("y").wait(9).misses("New here?");
}

#[test]
fn an_item_that_may_have_been_done_says_so_in_the_list_and_before_a_bulk_approval() {
    let mut sitting = tickets(2);
    let database = rusqlite::Connection::open(sitting.folder.path().join(".loupe/loupe.db")).unwrap();
    database.execute("UPDATE proposals SET warning = 'A backup was restored.' WHERE id = 1", []).unwrap();
    sitting = sitting.again("");
    sitting.wait(1).wait(1).sees("Check first: A backup was restored.").sees(" check ");
    sitting.keys("<Space><Space>y").sees("1 of them may");
}

#[test]
fn the_cursor_reaches_every_item_when_each_fills_a_page() {
    let mut sitting = Sitting::new();
    let context = Some(Json::Array(vec![Json::Array(Vec::new()); 130_000]));
    for ticket in 1..=5 {
        let input = json(&format!(r#"{{"ticket":{ticket},"body":"Hi."}}"#));
        let proposal = NewProposal { input, trace: context.clone(), ..Default::default() };
        sitting.run(Submit { method: "send-reply".into(), proposal });
    }
    sitting.wait(1).wait(1);
    for place in 2..=5 {
        sitting.keys("j").wait(1).sees(&format!("{place} of 5"));
    }
    sitting.keys("k").wait(1).keys("k").wait(1).keys("k").wait(1).sees("2 of 5");
}
