//! The audit and the team's figures.

use std::time::Duration;

use loupe::queue::Dismiss;
use loupe::team::{ListAudit, ReportTeam};
use loupe::types::Paging;

use crate::support::team::{TWO_ABOVE_500, approve, team};
use crate::support::{Desk, hours, json};

/// An edit that two people approved, and a day later a dismissal.
fn decided() -> Desk {
    let (desk, [ann, bo, cy]) = team(TWO_ABOVE_500);
    let [large, small] =
        [r#"{"order":1,"amount":900}"#, r#"{"order":2,"amount":5}"#].map(|it| desk.queue("refund", it));
    approve(&ann, large, Some(r#"{"order":1,"amount":800}"#)).unwrap();
    approve(&bo, large, None).unwrap();
    desk.clock.advance(hours(24));
    cy.run(Dismiss { id: small, reason: Some("=1+1".into()), ..Default::default() }).unwrap();
    desk
}

#[test]
fn the_audit_has_who_what_and_each_approval() {
    let desk = decided();
    let all = desk.run(ListAudit::default()).items;
    assert_eq!(all[0].approvals.iter().map(|it| &*it.by).collect::<Vec<_>>(), ["ann", "bo"]);
    assert_eq!((&*all[0].decision, &all[0].final_value), ("edited", &json(r#"{"order":1,"amount":800}"#)));
    assert_eq!((all[1].by.as_deref(), all[1].reason.as_deref()), (Some("cy"), Some("=1+1")));

    let ids = |audit: ListAudit| desk.run(audit).items.iter().map(|it| it.id).collect::<Vec<_>>();
    assert_eq!(ids(ListAudit { by: Some("ann".into()), ..Default::default() }), [1]);
    assert_eq!(ids(ListAudit { since: Some("1h".into()), ..Default::default() }), [2]);
    assert_eq!(ids(ListAudit { until: Some("1h".into()), ..Default::default() }), [1]);
    let first = desk.run(ListAudit { paging: Paging::first(1), ..Default::default() });
    assert_eq!(ids(ListAudit { paging: Paging { after: first.next, ..Paging::first(1) }, ..Default::default() }), [2]);
}

#[test]
fn the_audit_is_written_in_each_format_of_export_and_text_stays_text() {
    let desk = decided();
    for kind in ["csv", "tsv", "json", "jsonl", "xlsx"] {
        desk.says(&format!("audit --until 2100-01-01 --out audit.{kind}"));
        assert_eq!(desk.cli(&format!("import audit.{kind} --table {kind} --json")).at("rows"), "2");
    }
    assert!(desk.read("audit.csv").contains("'=1+1"));
    assert!(desk.cli("audit --since yesterdayish").stderr.contains("is not a time"));
}

#[test]
fn the_report_counts_reviewers_and_estimates_the_time_saved() {
    let (desk, [ann, ..]) = team(
        "[[methods]]\nid = 'note'\n[[methods]]\nid = 'tag'\nautonomy = 'auto'\nagents = ['cli']\ncommand = ['true']",
    );
    let ids: Vec<_> = (0..21).map(|n| desk.queue("note", &format!(r#"{{"n":{n}}}"#))).collect();
    for id in &ids[..20] {
        desk.clock.advance(Duration::from_secs(6));
        approve(&ann, *id, (id.0 % 4 == 0).then_some(r#"{"n":-1}"#)).unwrap();
    }
    (0..5).for_each(|n| drop(desk.propose("tag", &format!(r#"{{"n":{n}}}"#), None).unwrap()));
    let report = desk.run(ReportTeam::default());
    assert_eq!((report.volume, report.automatic_share, report.oldest_waiting), (25, Some(0.2), Some(ids[20])));
    assert!(matches!((report.median_wait_seconds, report.p90_wait_seconds), (Some(60..=66), Some(100..=120))));
    assert_eq!((report.reviewers[0].items, report.reviewers[0].edit_rate), (20, Some(0.25)));
    assert_eq!((&*report.commonest_edits[0].text, report.estimated_seconds_saved), ("note.n", Some(30)));
    assert!(desk.says("report --until 2100-01-01").contains("an estimate"));
}
