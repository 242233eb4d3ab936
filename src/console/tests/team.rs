//! Several people at one workspace: each screen says what is wanted of its reviewer.

use super::{Sitting, json};
use crate::Identity;
use crate::queue::{NewProposal, ProposalOptions, Submit};
use crate::types::{ItemId, Status};

const MANIFEST: &str = r#"
[[methods]]
id = "refund"
[[methods.rules]]
when = { field = "amount", op = "gt", value = 500 }
approvals = 2
priority = "urgent"

[[methods]]
id = "reply"
second_opinion = 1.0
"#;

#[test]
fn a_refund_takes_two_approvers() {
    let mut dana = Sitting::with_manifest(MANIFEST);
    let mut sam = dana.colleague();
    dana.submit("refund", r#"{"amount":900}"#);
    dana.wait(1)
        .wait(1)
        .sees("It takes 2 approvals")
        .sees("urgent")
        .keys("y")
        .wait(5)
        .sees("1/2")
        .sees("for your colleagues");
    assert_eq!(dana.item(1).status, Status::Pending);
    sam.wait(1).wait(1).sees("Approved by dana; it takes 1 more").keys("y").wait(5).wait(1);
    assert_eq!(dana.item(1).status, Status::Approved);
}

#[test]
fn a_revision_shows_the_comment_and_the_difference() {
    let mut dana = Sitting::with_manifest(MANIFEST);
    dana.submit("reply", r#"{"body":"No refund."}"#);
    dana.wait(1).wait(1).keys("fBe kinder.<Enter>").wait(5).wait(1);
    assert!(dana.item(1).changes_requested);
    let proposal = NewProposal { input: json(r#"{"body":"Sorry, no refund."}"#), ..Default::default() };
    let options = ProposalOptions { revises: Some(ItemId(1)), ..Default::default() };
    let script = dana.session.engine().unwrap().session(Identity::Script);
    script.run(Submit { method: "reply".into(), proposal }.with(options)).unwrap();
    dana.wait(1).wait(1).sees("Be kinder.").sees("Sorry,").sees("for you");
}

#[test]
fn a_third_person_settles_a_disagreement() {
    let mut dana = Sitting::with_manifest(MANIFEST);
    let (mut sam, mut kim) = (dana.colleague(), dana.reviewer("kim"));
    dana.submit("reply", r#"{"body":"No refund."}"#);
    dana.wait(1).wait(1).keys("y").wait(5).wait(1);
    sam.wait(1).keys("7").wait(1).sees("What would you have done?").misses("dana").keys("x").sees("You differ");
    kim.wait(1).keys("7").wait(1).sees("Two people disagree").sees("first is right");
    let first = kim.app.key_of(crate::console::keys::Action::Second);
    kim.keys(&first).sees("Settled").sees("Nothing waits");
    dana.keys("4").wait(1).sees("people");
}
