use std::time::Duration;

use loupe::ledger::*;
use loupe::queue::*;
use loupe::types::{Paging, Span, Verdict};

use crate::support::*;

#[test]
fn the_overview_and_the_series_count_each_decision_once() {
    let desk = Desk::new("[[methods]]\nid = 'm'\nsubject = ['n']\nattribution_window = '2h'");
    let ids: Vec<_> = (0..6).map(|n| desk.queue("m", &format!(r#"{{"n":{n},"body":"a"}}"#))).collect();
    desk.clock.advance(Duration::from_secs(60));
    ids[..3].iter().for_each(|id| drop(desk.run(Approve { id: *id, ..Default::default() })));
    desk.run(Approve { id: ids[3], input: Some(json(r#"{"n":3,"body":"b"}"#)), ..Default::default() });
    desk.run(Dismiss { id: ids[4], ..Default::default() });
    desk.run(Call { method: "m".into(), input: json(r#"{"n":99}"#), subject: None });
    desk.clock.advance(hours(48));
    desk.queue("m", r#"{"n":7}"#);

    let whole = desk.run(MethodOverview::default()).items.remove(0);
    let pairs = whole.pairs;
    assert_eq!((pairs.total, pairs.agree, pairs.disagree, pairs.expired, pairs.ungraded), (7, 3, 2, 1, 1));
    assert_eq!((whole.agreement_rate, whole.edit_rate, whole.coverage), (Some(0.6), Some(0.25), Some(0.8)));
    assert_eq!((whole.human_invocations, whole.queued_count, whole.median_wait_seconds), (5, 1, Some(60)));
    assert_eq!((whole.most_edited_fields[0].field.as_str(), whole.most_edited_fields[0].count), ("body", 1));

    let series = desk.run(Timeseries { method: "m".into(), ..Default::default() }).items;
    assert_eq!((series.len(), series.iter().map(|part| part.pairs.total).sum::<u64>()), (24, 7));
    assert_eq!(desk.run(MethodOverview { window: Some(Span::days(1)), brief: false }).items[0].agreement_rate, None);
    assert_eq!(desk.run(ListPairs { verdict: Some(Verdict::Disagree), ..Default::default() }).total, Some(2));
}

#[test]
fn paging_by_cursor_misses_nothing_while_the_list_changes() {
    let desk = Desk::new(SEND);
    let ids: Vec<_> = (0..7).map(|n| desk.queue("send", &n.to_string())).collect();
    let (mut seen, mut paging) = (Vec::new(), Paging::first(3));
    while seen.is_empty() || paging.after.is_some() {
        let page = desk.run(ListItems { paging: paging.clone(), ..Default::default() });
        desk.run(Dismiss { id: page.items[0].id, ..Default::default() });
        seen.extend(page.items.iter().map(|item| item.id));
        paging.after = page.next;
    }
    assert_eq!(seen, ids);
}

#[test]
fn an_input_comes_back_as_it_was_approved_however_little_it_differs() {
    let desk = Desk::new("[[methods]]\nid = 'm'");
    for input in [r#"{"a":1,"b":2}"#, r#"{"b":2,"a":1}"#, r#"{"a":1.0,"b":2}"#, r#""""#] {
        let id = desk.queue("m", r#"{"a":1,"b":2}"#);
        desk.run(Approve { id, input: Some(json(input)), undo_window: Some(Span::seconds(3)), ..Default::default() });
        desk.run(EndUndoWindows::default());
        let stored = [desk.item(id).final_input, desk.run(ListPairs::default()).items.remove(0).actual];
        assert_eq!(stored.map(|stored| stored.unwrap().to_string()), [input; 2]);
    }
}
