//! Second opinions on items and cells, settling, and agreement among people.

use loupe::Code;
use loupe::columns::{CellChoice, ReviewCell};
use loupe::team::{GiveOpinion, ListOpinions, SettleOpinion};
use loupe::types::{OpinionId, OpinionState, RowId};
use loupe::{Json, Session};

use crate::support::team::{approve, team};
use crate::support::{choice, json, refused};

fn give(by: &Session, id: i64, value: Option<Json>) -> loupe::Result<OpinionState> {
    by.run(GiveOpinion { id: OpinionId(id), value }).map(|it| it.state)
}

fn settle(by: &Session, with: &str) -> loupe::Result<usize> {
    by.run(SettleOpinion { id: OpinionId(1), with: Some(with.into()), value: None }).map(|it| it.answers.len())
}

#[test]
fn a_second_person_sees_nothing_of_the_first_decision_and_changes_nothing() {
    let (desk, [ann, bo, cy]) = team("second_opinion = 1.0");
    let id = desk.queue("refund", r#"{"order":1,"amount":900}"#);
    approve(&ann, id, Some(r#"{"order":1,"amount":777}"#)).unwrap();
    assert!(ann.run(ListOpinions::default()).unwrap().items.is_empty());
    let shown = serde_json::to_string(&bo.run(ListOpinions::default()).unwrap().items).unwrap();
    assert!(shown.contains("900") && !shown.contains("777") && !shown.contains("ann"), "{shown}");

    refused(give(&ann, 1, None), Code::Forbidden, "had a part");
    assert_eq!(give(&bo, 1, Some(Json::Null)).unwrap(), OpinionState::Disagreed);
    refused(give(&cy, 1, None), Code::Conflict, "already");
    refused(settle(&bo, "bo"), Code::Forbidden, "a third person");
    assert_eq!(settle(&cy, "bo").unwrap(), 3);
    assert_eq!(desk.paid().len(), 1);
}

#[test]
fn settling_gives_a_cell_its_value_and_every_answer_stays_on_the_record() {
    let (desk, [ann, bo, cy]) = team("");
    desk.import("t.csv", "text\nsomething odd\n").unwrap();
    desk.add_column(choice(&["billing", "cards"]), false);
    desk.says("columns set t team --second-opinion 1");
    desk.fill();
    let choice = CellChoice::Change("billing".into());
    ann.run(ReviewCell { table: "t".into(), field: "team".into(), row_id: RowId(1), choice, seen: None }).unwrap();
    refused(give(&bo, 1, Some("fraud".into())), Code::Invalid, "fraud");
    give(&bo, 1, Some("cards".into())).unwrap();
    assert_eq!(desk.rows()[0].values["team"], json(r#""billing""#));
    settle(&cy, "bo").unwrap();
    assert_eq!(desk.rows()[0].values["team"], json(r#""cards""#));
    let audit = desk.says("audit --format csv");
    assert!(["ann", "bo", "cy", "billing", "cards"].iter().all(|part| audit.contains(part)), "{audit}");
}

#[test]
fn about_the_set_share_is_drawn() {
    let (desk, [ann, bo, _]) = team("[[methods]]\nid = 'note'\nsecond_opinion = 0.2");
    for n in 0..200 {
        approve(&ann, desk.queue("note", &format!(r#"{{"n":{n}}}"#)), None).unwrap();
    }
    let drawn = bo.run(ListOpinions { paging: loupe::types::Paging::first(200), state: None }).unwrap().items.len();
    assert!((10..=75).contains(&drawn), "{drawn}");
}

#[test]
fn agreement_says_when_people_disagree_more_than_the_goal_allows() {
    let (desk, [ann, bo, _]) = team("[[methods]]\nid = 'note'\nsecond_opinion = 1.0");
    for n in 1..=10 {
        approve(&ann, desk.queue("note", &format!(r#"{{"n":{n}}}"#)), None).unwrap();
        give(&bo, n, (n > 6).then_some(Json::Null)).unwrap();
    }
    let shown = desk.says("jewels overview");
    for part in ["agree on 60%", "ann and bo agree on 6 of 10, kappa 0.00", "means little"] {
        assert!(shown.contains(part), "{part} is not in {shown}");
    }
}
