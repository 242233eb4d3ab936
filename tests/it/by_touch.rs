//! Sorting with no options to start from, and decisions and failures that must not be lost.

use loupe::Code;
use loupe::columns::*;
use loupe::queue::{Acknowledge, ListItems, MarkDone, QueueOptions};
use loupe::tables::{Rows, UpdateRows};

use crate::support::*;

const TRIAGE: &str = "triage t.csv --source text --into team --no-console";

fn with_no_options() -> (Desk, Vec<Waiting>) {
    let desk = Desk::new(NGRAMS);
    desk.write("t.csv", "text\nlost card\nhigh fee\nnew card\nodd fee\n");
    desk.says(TRIAGE);
    let waiting = desk.run(ListReview { table: "t".into(), ..Default::default() }).items;
    (desk, waiting)
}

fn decide(desk: &Desk, cell: &Waiting, choice: CellChoice) -> loupe::Result<Reviewed> {
    desk.owner.run(ReviewCell {
        table: "t".into(),
        field: "team".into(),
        row_id: cell.row_id,
        choice,
        seen: Some(cell.seen()),
    })
}

#[test]
fn triage_starts_with_no_options_and_resumes_with_those_that_were_added() {
    let (desk, waiting) = with_no_options();
    assert_eq!(waiting.len(), 4);
    decide(&desk, &waiting[0], CellChoice::NewOption("cards".into())).unwrap();
    desk.says(TRIAGE);
    assert_eq!(desk.fill().options, ["cards"]);
}

#[test]
fn a_decision_on_a_cell_that_was_shown_before_options_were_added_is_saved() {
    let (desk, waiting) = with_no_options();
    for (cell, name) in waiting.iter().zip(["cards", "fees", "cards"]) {
        decide(&desk, cell, CellChoice::NewOption(name.into())).unwrap();
    }
    desk.fill();
    assert_eq!(decide(&desk, &waiting[3], CellChoice::Change("fees".into())).unwrap().value.text(), "fees");
}

#[test]
fn a_decision_on_a_row_whose_text_has_changed_is_still_refused() {
    let (desk, waiting) = with_no_options();
    let rows = Rows::Ids(vec![waiting[1].row_id]);
    desk.run(UpdateRows { table: "t".into(), rows, set: json(r#"{"text":"other"}"#), revision: None });
    decide(&desk, &waiting[0], CellChoice::NewOption("cards".into())).unwrap();
    refused(decide(&desk, &waiting[1], CellChoice::Change("cards".into())), Code::Conflict, "has changed");
}

#[test]
fn a_repeated_key_reports_the_items_real_state() {
    let desk = Desk::new("[[methods]]\nid = 'm'");
    let submit = "submit m --input '{}' --key k";
    assert!(desk.says(submit).contains("waits for a reviewer"));
    desk.says("queue dismiss 1");
    assert!(desk.says(submit).contains("item 1 is dismissed"));
}

#[test]
fn a_failed_acknowledgement_stays_listed_until_someone_has_seen_it() {
    let desk = Desk::new("[[methods]]\nid = 'm'");
    let id = desk.queue("m", "{}");
    desk.says("queue approve 1");
    let failed = || desk.run(ListItems::default().with(QueueOptions::failed())).items.len();
    assert!(desk.says("queue ack 1 --failed 'no route'").contains("failed: no route"));
    assert_eq!(failed(), 1);
    desk.run(MarkDone { id });
    assert_eq!(failed(), 0);
    desk.run(Acknowledge { id, failed: Some("no route".into()) });
    assert_eq!(failed(), 0);
    assert_eq!(desk.item(id).ack_error.as_deref(), Some("no route"));
}
