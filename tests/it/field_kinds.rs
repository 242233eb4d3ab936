//! Numbers and dates in text fields, and changing a field's kind.

use loupe::tables::*;
use loupe::types::{Filter, Kind, Op, Sort};
use loupe::{Code, Json};

use crate::support::*;

fn with_amounts(amounts: &[&str]) -> Desk {
    let desk = Desk::new("");
    desk.import("a.csv", format!("id;amount\n{}", amounts.iter().map(|it| format!("1;{it}\n")).collect::<String>()))
        .unwrap();
    desk
}

fn amounts(desk: &Desk, filter: Option<Filter>, sort: Option<Sort>) -> loupe::Result<Vec<String>> {
    let rows = desk.owner.run(ListRows { table: "t".into(), filter, sort, ..Default::default() })?.items;
    Ok(rows.iter().map(|row| row.get("amount").unwrap().text()).collect())
}

fn above(bound: impl Into<Json>) -> Option<Filter> {
    Some(Filter::test("amount", Op::Gt, bound))
}

#[test]
fn a_text_field_of_numbers_compares_and_sorts_by_number() {
    let desk = with_amounts(&["10", "n/a", "9", "$1,200.50", "100", "2,5"]);
    assert_eq!(amounts(&desk, above(20), None).unwrap(), ["$1,200.50", "100"]);
    let sort = Some(Sort { field: "amount".into(), descending: false });
    assert_eq!(amounts(&desk, None, sort).unwrap(), ["2,5", "9", "10", "100", "$1,200.50", "n/a"]);
}

#[test]
fn a_comparison_says_why_it_cannot_go_by_number() {
    refused(amounts(&with_amounts(&["1,234"]), above(20), None), Code::Invalid, "--decimal");
}

#[test]
fn dates_in_a_text_field_still_compare_as_text() {
    assert_eq!(amounts(&with_amounts(&["2025-12-31", "2026-01-01"]), above("2026"), None).unwrap(), ["2026-01-01"]);
}

#[test]
fn flags_give_the_decimal_mark_and_the_order_of_a_date() {
    let desk = Desk::new("");
    desk.write("t.csv", "on;amount\n03.04.2026;-1.234,50\n");
    let import = "import t.csv --kind on=date --kind amount=number";
    assert!(desk.cli(import).stderr.contains("--dates dmy"));
    assert!(desk.cli("import t.csv --decimal comma").stderr.contains("--kind FIELD=number"));
    desk.says(&format!("{import} --dates dmy --decimal comma"));
    assert_eq!(desk.table(), r#"{"on":"2026-04-03","amount":-1234.50}"#);
}

#[test]
fn a_kind_is_changed_for_every_row_or_for_none() {
    let desk = with_amounts(&["007", "1,5", ""]);
    refused(desk.owner.run(SetField::new("t", "amount", Kind::Number)), Code::Invalid, "Row 2");
    assert_eq!(amounts(&desk, None, None).unwrap(), ["007", "1,5", "null"]);
    desk.says("fields set t amount --kind number --decimal comma");
    assert_eq!(desk.table(), r#"{"id":"1","amount":7} {"id":"1","amount":1.5} {"id":"1","amount":null}"#);
    desk.run(SetField::new("t", "amount", Kind::Text));
    assert!(desk.table().starts_with(r#"{"id":"1","amount":"7"}"#));
}

#[test]
fn the_kind_of_a_field_that_an_ai_column_reads_stays() {
    let desk = Desk::new(NGRAMS);
    desk.import("a.csv", "text\n5\n").unwrap();
    desk.add_column(choice(&["a", "b"]), false);
    refused(desk.owner.run(SetField::new("t", "text", Kind::Number)), Code::Invalid, "'team' reads it");
}
