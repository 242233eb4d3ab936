//! `forget` and `retention`, checked against every byte of the workspace.

use std::path::{Path, PathBuf};

use loupe::columns::{CellChoice, ReviewCell};
use loupe::queue::{Dismiss, NewProposal, SaveDraft, Submit};
use loupe::team::{Forget, ListAudit, ReportTeam};
use loupe::types::{ActorKind, ItemId, RowId, Status};

use crate::support::team::approve;
use crate::support::{Desk, NGRAMS, choice, eventually, hours, json};

const SECRET: &str = "Zebulon Quackenbush";
const METHOD: &str = "[[methods]]\nid = 'reply'\nsubject = ['customer']\nsecond_opinion = 1.0\n";

fn files_with(folder: &Path, text: &str) -> Vec<PathBuf> {
    let each = |path: PathBuf| match std::fs::read(&path) {
        _ if path.is_dir() => files_with(&path, text),
        Ok(bytes) if bytes.windows(text.len()).any(|part| part == text.as_bytes()) => vec![path],
        _ => Vec::new(),
    };
    folder.read_dir().unwrap().flatten().flat_map(|entry| each(entry.path())).collect()
}

fn propose(desk: &Desk, customer: &str, text: &str) -> ItemId {
    let about = |key: &str| Some(json(&format!(r#"{{"{key}":"About {text}"}}"#)));
    let input = json(&format!(r#"{{"customer":"{customer}","body":"Dear {text}"}}"#));
    let reasoning = Some(format!("{text} asked."));
    let proposal =
        NewProposal { input, reasoning, context: about("mail"), trace: about("prompt"), ..Default::default() };
    desk.script.run(Submit { method: "reply".into(), proposal }).unwrap().queue_item_id.unwrap()
}

#[test]
fn a_subjects_text_is_in_no_file_afterwards_and_the_counts_stay() {
    let desk = Desk::new(METHOD);
    let ann = desk.actor("ann", ActorKind::Person, &["reviewer"]);
    let [edited, dismissed, drafted] = [0; 3].map(|_| propose(&desk, "c-17", SECRET));
    let other = propose(&desk, "c-18", "Wilhelmina Other");
    let edit = format!(r#"{{"customer":"c-17","body":"Hello {SECRET}"}}"#);
    approve(&ann, edited, Some(&edit)).unwrap();
    ann.run(Dismiss { id: dismissed, reason: Some(format!("Not for {SECRET}")), ..Default::default() }).unwrap();
    ann.run(SaveDraft { id: drafted, draft: Some(json(&edit).into()) }).unwrap();

    let subject = r#"forget --subject '{"customer":"c-17"}'"#;
    assert!(desk.says(subject).contains("3 pairs"));
    assert!(!files_with(desk.folder.path(), SECRET).is_empty(), "it erased without being told to");
    desk.says(&format!("{subject} --yes"));
    assert_eq!(files_with(desk.folder.path(), SECRET), Vec::<std::path::PathBuf>::new());
    assert_eq!((desk.item(drafted).status, desk.item(other).status), (Status::Withdrawn, Status::Pending));
    assert!(desk.item(other).proposed.to_string().contains("Wilhelmina"));
    assert_eq!(desk.run(ReportTeam::default()).items, 2);
    assert_eq!(desk.run(ListAudit::default()).items[0].decision, "edited");
}

#[test]
fn a_rows_text_is_in_no_file_afterwards_and_backups_are_named() {
    let (desk, away) = (Desk::new(&format!("{NGRAMS}{METHOD}")), tempfile::tempdir().unwrap());
    let text = format!("{SECRET} lost a card");
    desk.import("t.csv", format!("text\n{text}\nbilling is wrong\n")).unwrap();
    std::fs::remove_file(desk.folder.path().join("t.csv")).unwrap();
    desk.add_column(choice(&["billing", "cards"]), false);
    desk.fill();
    let choice = CellChoice::Change("cards".into());
    desk.run(ReviewCell { table: "t".into(), field: "team".into(), row_id: RowId(1), choice, seen: None });
    approve(&desk.owner, propose(&desk, "c-1", &text), None).unwrap();
    desk.says(&format!("backup '{}/copy'", away.path().display()));

    let forget = Forget { table: Some("t".into()), ids: vec![RowId(1)], confirm: true, ..Default::default() };
    let done = desk.run(forget);
    assert_eq!((done.rows, done.quoting_pairs, desk.rows().len()), (1, 1, 1));
    assert!(done.not_reached[0].replace('\\', "/").contains("/copy"), "{:?}", done.not_reached);
    assert_eq!(files_with(desk.folder.path(), SECRET), Vec::<std::path::PathBuf>::new());
}

#[test]
fn retention_erases_what_was_decided_long_ago_and_nothing_else() {
    let desk = Desk::new(&format!("retention = '180d'\n{METHOD}"));
    approve(&desk.owner, propose(&desk, "c-1", SECRET), None).unwrap();
    desk.clock.advance(hours(24 * 100));
    let recent = approve(&desk.owner, propose(&desk, "c-2", "Wilhelmina Other"), None).unwrap();
    desk.clock.advance(hours(24 * 81));
    let _server = crate::support::server::serve(&desk.engine);
    eventually("the text has gone", || files_with(desk.folder.path(), SECRET).is_empty());
    assert_eq!(desk.item(recent.id).proposed, recent.proposed);
}
