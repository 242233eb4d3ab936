//! The real binary on a pseudo-terminal.

use std::io::Read;

use loupe::ledger::ShowPair;
use loupe::queue::ListItems;
use loupe::types::Status;

use crate::support::pty::{self, Pty};
use crate::support::*;

const DRAFT: &str = r#"{"ticket":7,"body":"Back in 5 days"}"#;

#[test]
fn a_script_waits_a_reviewer_changes_a_word_and_agreement_moves() {
    let desk = Desk::new(SEND);
    desk.cli(&format!("queue approve {}", desk.queue("send", "0")));
    let script = command(desk.folder.path(), &format!("submit send --input '{DRAFT}' --wait --json")).spawn().unwrap();
    eventually("the item is queued", || !desk.run(ListItems::default()).items.is_empty());

    let mut console = Pty::open(desk.folder.path(), &[], &[]);
    console.see("Back in 5 days").see("100% of 1 graded proposal").press("e").see("Editing");
    console.press("\x17hours").see("[-days-]{+hours+}").press("\x13").see("Approved with your edits");

    let (ran, edited) = (Ran::of(script.wait_with_output().unwrap()), DRAFT.replace("days", "hours"));
    assert_eq!((ran.status, ran.at("status"), ran.at("final")), (0, "edited".into(), edited.clone()));
    assert_eq!(desk.read("ran.jsonl"), format!("0\n{edited}\n"));
    let pair = desk.run(ShowPair { id: ran.at("id").parse().unwrap() });
    assert_eq!((pair.proposed, pair.edited, pair.final_input), (json(DRAFT), Some(json(&edited)), Some(json(&edited))));
    console
        .press("H")
        .see("proposed")
        .see("final")
        .press("4")
        .see("95% interval")
        .see(" 50%")
        .press("q")
        .ends_restored();
}

#[test]
fn the_editor_gets_every_byte_and_its_text_comes_back() {
    let desk = Desk::new(SEND);
    desk.queue("send", DRAFT);
    desk.write("editor.sh", "stty raw; echo ready; head -c 9 >\"$1\"; stty -raw");
    let mut console = Pty::open(desk.folder.path(), &[], &[("EDITOR", "sh editor.sh")]);
    console.see("Back in 5 days").press("E").see("ready").press("qy\x1b[A\x03\x1a:x").see("qy␛[A␃␚:x");
    console.press("\x13").see("Approved").press("q").ends_restored();
    assert_eq!(json(&desk.read("ran.jsonl")).get("body").unwrap().text(), "qy\x1b[A\x03\x1a:x");
}

#[test]
fn sigterm_restores_the_terminal_and_carries_out_the_approval() {
    let desk = Desk::new(SEND);
    std::fs::create_dir(desk.folder.path().join("loupe")).unwrap();
    desk.write("loupe/config.toml", "undo_window = '1h'");
    let id = desk.queue("send", DRAFT);
    let mut console = Pty::open(desk.folder.path(), &[], &[]);
    console.see("Back in 5 days").press("\x1b[200~yyyq\x1b[201~?").see("Keys");
    assert_eq!(desk.item(id).status, Status::Pending, "a paste is not keys");
    console.press("?y").see("Approved").signal("TERM");
    console.ends_restored();
    assert_eq!(desk.read("ran.jsonl").trim(), DRAFT);
}

#[test]
fn an_edit_survives_a_kill() {
    let desk = Desk::new(SEND);
    let id = desk.queue("send", DRAFT);
    let mut console = Pty::open(desk.folder.path(), &[], &[]);
    console.see("Back in 5 days").press("e or so").see("{+ or so+}");
    eventually("the draft is stored", || desk.cli(&format!("queue show {id} --json")).stdout.contains("or so"));
    console.signal("KILL");
    Pty::open(desk.folder.path(), &[], &[]).see("✎").see("days{+ or so+}");
}

#[test]
fn loupe_exits_when_the_terminal_goes_away() {
    let desk = Desk::new(SEND);
    let (master, mut child) = pty::spawn(desk.folder.path(), &[], &[]);
    master.try_clone_reader().unwrap().read_exact(&mut [0; 500]).unwrap();
    drop(master);
    eventually("loupe ends", || child.try_wait().unwrap().is_some());
    assert_ne!(child.wait().unwrap().exit_code(), 101, "it panicked");
}

#[test]
fn with_no_network_the_demo_opens_and_says_what_it_lacks() {
    let folder = tempfile::tempdir().unwrap();
    let down = judge::Judge::start(|_, _| judge::Reply::CutOff);
    let hub = down.manifest().split('"').find(|part| part.starts_with("http")).unwrap().to_owned();
    let cache = folder.path().join("cache");
    let variables =
        [("HF_ENDPOINT", hub.as_str()), ("HF_HUB_CACHE", cache.to_str().unwrap()), ("NO_PROXY", "127.0.0.1")];
    let mut console = Pty::open(folder.path(), &["demo"], &variables);
    console
        .see("made-up")
        .see("Send reply")
        .see("No sentence encoder")
        .press("2")
        .see("Suggested: ")
        .press("4")
        .see("95% interval");
    console.press("q").ends_restored();
}

#[test]
fn a_key_that_changes_nothing_draws_nothing_and_no_colour_leaves_none() {
    let desk = Desk::new(SEND);
    let mut console = Pty::open(desk.folder.path(), &[], &[("NO_COLOR", "1")]);
    let help = |console: &mut Pty, keys: &str| {
        let before = console.written();
        console.press(keys).press("?").see("╭ Keys").press("?");
        eventually("the help has gone", || !console.text().contains("╭ Keys"));
        console.written() - before
    };
    help(console.see("1 Queue"), "");
    // A frame's last few bytes may be counted with the next.
    assert!(help(&mut console, &"j".repeat(200)) < help(&mut console, "") + 200);
    let cells = console.cells();
    assert!((0..80).all(|x| cells.cell(0, x).unwrap().fgcolor() == vt100::Color::Default));
}

#[test]
fn json_on_a_terminal_escapes_what_a_terminal_would_obey() {
    let desk = Desk::new("[[methods]]\nid = 'm'");
    let text = "a\u{9b}2J\u{202e}b\u{7f}é\u{e0041}";
    desk.propose("m", &format!(r#""{text}""#), None).unwrap();
    let (master, mut loupe) = crate::support::pty::spawn(desk.folder.path(), &["queue", "list", "--json"], &[]);
    let mut shown = String::new();
    std::io::BufRead::read_line(&mut std::io::BufReader::new(master.try_clone_reader().unwrap()), &mut shown).unwrap();
    loupe.wait().unwrap();
    assert!(shown.contains(r#""a\u009b2J\u202eb\u007fé\udb40\udc41""#), "{shown}");
    assert_eq!(json(&shown), json(&desk.cli("queue list --json").stdout));
}

#[test]
fn a_terminal_that_cannot_move_its_cursor_gets_a_message() {
    let desk = Desk::new(SEND);
    Pty::open(desk.folder.path(), &[], &[("TERM", "dumb")]).see("(TERM=dumb)").ends_restored();
}
