use crossterm::event::{KeyCode, KeyEventKind};

use super::*;
use crate::queue::{Acknowledge, Approve};
use crate::types::Status;

fn three() -> Sitting {
    Sitting::with_items(
        "send-reply",
        &[r#"{"ticket":1,"body":"one"}"#, r#"{"ticket":2,"body":"two"}"#, r#"{"ticket":3,"body":"three"}"#],
    )
}

fn statuses(sitting: &Sitting) -> [Status; 3] {
    [1, 2, 3].map(|id| sitting.item(id).status)
}

#[test]
fn one_key_approves_and_the_cursor_moves_on() {
    let mut sitting = three();
    sitting
        .keys("<Enter><Enter>y")
        .sees("╭ Send reply · ticket 2")
        .keys("xtoo rude<Enter>")
        .sees("╭ Send reply · ticket 3");
    assert_eq!(statuses(&sitting), [Status::Scheduled, Status::Scheduled, Status::Pending]);
    sitting.wait(3);
    assert_eq!(
        (statuses(&sitting), sitting.item(2).reason.unwrap()),
        ([Status::Approved, Status::Dismissed, Status::Pending], "too rude".into())
    );
}

#[test]
fn undo_reaches_back_through_the_window_and_no_further() {
    let mut sitting = three();
    sitting.keys("y").wait(3).keys("yyuu").sees("╭ Send reply · ticket 2").keys("u").sees("Too late to undo").wait(5);
    assert_eq!(statuses(&sitting), [Status::Approved, Status::Pending, Status::Pending]);
}

#[test]
fn a_key_decides_only_on_what_was_drawn() {
    for (burst, decided) in [("yyy", 1), ("jy", 0), ("je<^s>", 0)] {
        let mut sitting = three();
        Sitting::events(burst).into_iter().for_each(|event| sitting.app.event(event));
        sitting.wait(1).wait(3);
        assert_eq!(statuses(&sitting).iter().filter(|status| **status != Status::Pending).count(), decided, "{burst}");
    }
}

#[test]
fn an_item_that_appears_by_itself_is_guarded_for_half_a_second() {
    let mut sitting = Sitting::new();
    sitting.sees("Nothing is waiting").submit("send-reply", "1");
    sitting.wait(1).keys("yyyyy").sees("too soon");
    assert_eq!(sitting.item(1).status, Status::Pending);
    assert_eq!(sitting.keys("y").item(1).status, Status::Scheduled);
}

#[test]
fn a_paste_a_key_release_and_a_key_on_a_tiny_screen_do_nothing() {
    let mut sitting = three();
    sitting.paste("yyyq").app.event(Event::Key(KeyEvent::new_with_kind(
        KeyCode::Char('y'),
        KeyModifiers::NONE,
        KeyEventKind::Release,
    )));
    sitting.size = (79, 24);
    sitting.sees("needs more room").keys("y");
    assert_eq!(statuses(&sitting), [Status::Pending; 3]);
}

#[test]
fn a_colleagues_decision_never_changes_the_item_under_the_cursor() {
    let mut dana = three();
    dana.colleague().run(Approve { id: ItemId(1), ..Default::default() });
    dana.wait(1)
        .wait(1)
        .sees("Approved by sam")
        .keys("y")
        .sees("no longer waits")
        .keys("j")
        .misses("#1")
        .sees("╭ Send reply · ticket 2");
    assert_eq!(statuses(&dana), [Status::Approved, Status::Pending, Status::Pending]);
}

#[test]
fn two_reviewers_start_on_different_items_and_see_who_has_the_last() {
    let mut dana = three();
    let mut sam = dana.colleague();
    sam.sees("╭ Send reply · ticket 2");
    dana.wait(1)
        .keys("y")
        .sees("╭ Send reply · ticket 3")
        .keys("y")
        .sees("1 item, with sam")
        .keys("y")
        .keys("j")
        .sees("sam has this open");
    assert_eq!(dana.item(2).status, Status::Pending);
}

#[test]
fn an_item_left_for_later_comes_last() {
    three()
        .keys("s")
        .sees("#1  ")
        .sees("later")
        .keys("y")
        .sees("╭ Send reply · ticket 3")
        .keys("y")
        .sees("╭ Send reply · ticket 1");
}

#[test]
fn a_late_rejection_or_failure_reaches_the_reviewer() {
    Sitting::with_items("picky", &["1"])
        .keys("y")
        .wait(3)
        .wait(1)
        .sees("was rejected, and waits again: mail is down")
        .sees("! Rejected");
    let mut sitting = three();
    sitting.keys("y").wait(3).run(Acknowledge { id: ItemId(1), failed: Some("no such ticket".into()) });
    sitting.wait(1).sees("could not act on Send reply · ticket 1: no such ticket");
}

#[test]
fn an_interrupted_item_is_run_again_only_after_a_confirmation() {
    let mut sitting = Sitting::with_items("fragile", &["1"]);
    sitting.keys("y").wait(3).wait(1).sees("3 Cards 1").keys("3y").sees("[ No ]").keys("<Enter>");
    assert_eq!(sitting.item(1).status, Status::Interrupted);
    assert_eq!(sitting.keys("yy").item(1).status, Status::Approved);
}

#[test]
fn the_list_reaches_past_its_first_page_and_can_be_filtered() {
    let inputs: Vec<String> =
        (1..=260).map(|n| format!(r#"{{"ticket":{n},"body":"{}"}}"#, if n == 250 { "İzmir" } else { "x" })).collect();
    let mut sitting = Sitting::with_items("send-reply", &inputs.iter().map(String::as_str).collect::<Vec<_>>());
    sitting
        .keys("GGG")
        .sees("260 of 260")
        .keys("/İ<Enter>")
        .sees("1 of 1")
        .sees("ticket 250")
        .keys("/q<Enter>")
        .sees("No item matches");
    three().keys("j/zzz<Enter><Esc>").sees("╭ Send reply · ticket 2");
}

#[test]
fn the_mouse_selects_and_the_palette_acts() {
    let mut sitting = three();
    sitting.click("#3").wait(1).sees("╭ Send reply · ticket 3").keys(":approve<Enter>");
    assert_eq!(statuses(&sitting), [Status::Pending, Status::Pending, Status::Scheduled]);
}

#[test]
fn the_users_configuration_rebinds_keys_sets_the_window_and_rings_the_bell() {
    let mut sitting = three().again("undo_window = 0\nbell = true\n[keys]\napprove = ['a', '^a']\nsecond = []");
    sitting.sees("a approve").keys("ya");
    assert_eq!(statuses(&sitting), [Status::Approved, Status::Pending, Status::Pending]);
    sitting.submit("send-reply", "4");
    assert_eq!(sitting.wait(2).bells, 1);
    for (text, cause) in [
        ("[keys]\naprove = 'a'", "'approve'"),
        ("[keys]\nedit = 'a'\nundo = 'a'", "both"),
        ("[keys]\napprove = 'Enter'", "key for open"),
        ("theme = 'x'", "high-contrast"),
        ("bel = true", "line 1"),
    ] {
        assert!(Config::parse(text, sitting.folder.path()).err().unwrap().message.contains(cause), "{text}");
    }
}

#[test]
fn a_trace_reads_as_a_conversation() {
    let sitting = Sitting::new();
    sitting.submit("send-reply", r#"{"ticket":1}"#);
    let call = r#"{"id":"a","function":{"name":"find","arguments":"{\"word\":\"card\"}"}}"#;
    let trace = json(&format!(
        r#"{{"model":"small","messages":[{{"role":"system","content":"Route it.\u001b"}},{{"role":"assistant","tool_calls":[{call}]}}]}}"#
    ));
    let proposal = NewProposal { input: json(r#"{"ticket":2}"#), trace: Some(trace), ..Default::default() };
    sitting.session.run(Submit { method: "send-reply".into(), proposal }).unwrap();
    let mut sitting = sitting.again("");
    sitting.keys("p").sees("It has no trace");
    sitting.keys("jp").sees("propose  small").sees("prompt   Route it.␛").sees(r#"calls    find {"word":"card"}"#);
}

#[test]
fn the_palette_goes_by_names_before_descriptions() {
    let mut sitting = three();
    sitting.keys(":card<Enter>").sees("╭ Cards").keys("1:reject").sees("▌dismiss").keys("<Esc>:q").sees("▌quit");
    assert_eq!(statuses(&sitting), [Status::Pending; 3]);
}

#[test]
fn a_confirmation_names_what_is_marked_and_takes_a_click() {
    let mut sitting = three();
    sitting.keys("j  y").sees("  Send reply · ticket 3").click("[ No ]").misses("Approve in bulk");
    assert_eq!(statuses(&sitting), [Status::Pending; 3]);
    sitting.keys("y").click("Yes, approve");
    assert_eq!(statuses(&sitting), [Status::Pending, Status::Scheduled, Status::Scheduled]);
}
