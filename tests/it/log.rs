//! `LOUPE_LOG` says what failed, and holds nothing of users' text or keys.

use crate::support::judge::{Judge, KEY, Reply};
use crate::support::*;

const SECRET: &str = "zebra-crossing-41";

fn logged(desk: &Desk, level: &str, line: &str) -> Ran {
    Ran::of(command(desk.folder.path(), line).env("LOUPE_LOG", level).output().unwrap())
}

/// The log's lines begin with the year. A command's own messages do not.
fn log_of(ran: &Ran) -> String {
    ran.stderr.lines().filter(|line| line.starts_with("20")).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_failed_fill_is_logged_with_its_status_and_without_the_row_or_the_key() {
    let judge = Judge::start(|_, _| Reply::Status(401, ""));
    let desk = Desk::new(&judge.manifest());
    desk.import("t.csv", format!("text\n{SECRET}\n")).unwrap();
    desk.add_column(choice(&["billing", "cards"]), false);
    let log = log_of(&logged(&desk, "trace", "columns fill t team"));
    assert!(log.contains("a fill stopped early error=provider_rejected (HTTP 401)"), "{log}");
    assert!(judge.requests()[0].raw.contains(SECRET));
    for private in [SECRET, KEY, "billing"] {
        assert!(!log.contains(private), "{log}");
    }
}

#[test]
fn a_run_is_logged_without_its_input_or_what_it_printed() {
    let desk = Desk::new("[[methods]]\nid = 'echo'\ncommand = ['sh', '-c', 'cat >&2; exit 1']");
    let ran = logged(&desk, "trace", &format!("call echo --input '\"{SECRET}\"'"));
    assert!(ran.stderr.contains(SECRET), "the caller is told why: {}", ran.stderr);
    let log = log_of(&ran);
    assert!(log.contains("a run rejected its input"), "{log}");
    assert!(log.contains("method_failed"), "{log}");
    assert!(!log.contains(SECRET), "{log}");
}

#[test]
fn a_level_leaves_out_the_events_below_it() {
    let desk = Desk::new("");
    assert!(logged(&desk, "debug", "tables list").stderr.contains("tables.list"));
    assert!(!logged(&desk, "warn", "tables list").stderr.contains("tables.list"));
}

#[test]
fn a_wrong_level_is_named_and_stops_nothing() {
    let ran = logged(&Desk::new(""), "loud", "tables list");
    assert_eq!(ran.status, 0);
    assert!(ran.stderr.contains("LOUPE_LOG is not a level"), "{}", ran.stderr);
}
