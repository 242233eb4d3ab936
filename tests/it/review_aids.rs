//! What helps a reviewer besides the suggestion: the order, the reasons and the second look.

use loupe::columns::*;
use loupe::decisions::Decide;
use loupe::types::{AnswerStatus, Question, RowId};

use crate::support::sorting::*;
use crate::support::*;

fn taught() -> Sorting {
    let mut sorting = Sorting::new(120);
    sorting.review_until(|column| column.counts.manual >= 60);
    sorting
}

fn set(sorting: &Sorting, row_id: RowId, value: &str) {
    let choice = CellChoice::Change(value.into());
    sorting.desk.run(ReviewCell { table: "t".into(), field: "team".into(), row_id, choice, seen: None });
}

fn second_look(sorting: &Sorting) -> Vec<Waiting> {
    sorting.desk.run(SecondLook { table: "t".into(), field: "team".into() }).items
}

#[test]
fn after_one_review_the_picks_differ_though_each_text_is_there_ten_times() {
    let text = |row: usize| message(row % 20 % 3, &mut fastrand::Rng::with_seed(row as u64 % 20));
    let sorting = Sorting::on(Desk::new(NGRAMS), 200, |row, _| text(row));
    sorting.desk.fill();
    set(&sorting, RowId(1), sorting.label(RowId(1)).unwrap());
    sorting.desk.fill();
    let distinct = |order| {
        let list =
            ListReview { table: "t".into(), order, paging: loupe::types::Paging::first(6), ..Default::default() };
        let texts = sorting.desk.run(list).items.into_iter().map(|cell| cell.sources.get("text").unwrap().text());
        texts.collect::<std::collections::BTreeSet<_>>().len()
    };
    // A few of the picks are drawn at random.
    assert!(distinct(ReviewOrder::default()) >= 3);
    assert_eq!(distinct(ReviewOrder::LeastSure), 1);
}

#[test]
fn the_list_can_be_ordered_by_confidence_and_paged_so() {
    let sorting = taught();
    let confidences = |order| {
        let (mut all, mut paging) = (Vec::new(), loupe::types::Paging::first(25));
        while all.is_empty() || paging.after.is_some() {
            let page =
                sorting.desk.run(ListReview { table: "t".into(), order, paging: paging.clone(), ..Default::default() });
            all.extend(page.items.iter().map(|cell| cell.confidence.unwrap()));
            paging.after = page.next;
        }
        all
    };
    let (rising, falling) = (confidences(ReviewOrder::LeastSure), confidences(ReviewOrder::MostSure));
    assert!(rising.len() == 60 && rising.is_sorted() && rising.iter().rev().eq(&falling));
}

#[test]
fn the_reasons_are_the_nearest_reviewed_rows() {
    let sorting = taught();
    let rows: Vec<RowId> = sorting.waiting(50).iter().map(|cell| cell.row_id).collect();
    let reasons = sorting.desk.run(Reasons { table: "t".into(), field: "team".into(), rows: rows.clone() });
    let mut on_topic = 0;
    for (row, near) in rows.iter().zip(reasons.items.into_iter().map(|it| it.neighbours)) {
        assert!(near.len() == 3 && near.is_sorted_by(|a, b| a.similarity >= b.similarity));
        assert!(near.iter().all(|it| sorting.reviews.iter().any(|(review, _)| review.row_id == it.row_id)));
        on_topic += usize::from(Some(near[0].value.text().as_str()) == sorting.label(*row));
    }
    assert!(on_topic >= 40, "{on_topic} of 50, where chance gives 17");
}

#[test]
fn a_slip_is_offered_for_a_second_look_until_it_is_decided_again() {
    let sorting = taught();
    assert_eq!(second_look(&sorting), []);
    let row = sorting.waiting(60).pop().unwrap().row_id;
    let (right, wrong) = (sorting.label(row).unwrap(), TEAMS[row.0 as usize % 3]);
    set(&sorting, row, wrong);
    let offered: Vec<_> = second_look(&sorting)
        .into_iter()
        .map(|it| (it.row_id, it.suggestion.text(), it.decided.unwrap().value.text()))
        .collect();
    assert_eq!(offered, [(row, right.into(), wrong.into())]);
    set(&sorting, row, wrong);
    assert_eq!(second_look(&sorting), []);
}

#[test]
fn a_new_option_offers_the_reviewed_rows_nearest_to_it() {
    let mut sorting = taught();
    sorting.add(1, |_, _| ("about my mortgage".into(), None));
    set(&sorting, RowId(121), "billing");
    sorting.desk.clock.advance(hours(1));
    let question = Some(choice(&["billing", "cards", "fraud", "mortgage"]));
    sorting.desk.run(SetColumn { table: "t".into(), field: "team".into(), question, ..Default::default() });
    let first = second_look(&sorting).remove(0);
    assert_eq!((first.row_id, first.suggestion.text()), (RowId(121), "mortgage".into()));
    assert!(first.decided.unwrap().predates_suggestion);
}

#[test]
fn asked_directly_it_uses_what_a_column_with_the_same_question_has_learned() {
    let mut sorting = taught();
    sorting.desk.set("agents", "on");
    let text = message(2, &mut sorting.random);
    let ask = |question: Question| {
        let questions = [("q".to_owned(), question)].into();
        sorting.desk.run(Decide { state: text.as_str().into(), questions }).answers["q"].clone()
    };
    let (learned, other) = (ask(choice(&TEAMS)), ask(choice(&["billing", "cards", "fraud", "loans"])));
    assert_eq!((learned.value.text().as_str(), learned.status), ("fraud", AnswerStatus::Auto));
    assert_eq!(other.status, AnswerStatus::Review);
}
