//! Workbooks come in as their sheets show them.

use std::io::{Cursor, Write};

use loupe::Code;
use rust_xlsxwriter::{Format, Workbook, Worksheet};

use crate::support::*;

fn workbook(fill: impl FnOnce(&mut Worksheet)) -> Vec<u8> {
    let mut book = Workbook::new();
    fill(book.add_worksheet());
    book.save_to_buffer().unwrap()
}

/// The notes, and the table.
fn imported(name: &str, bytes: &[u8]) -> (String, String) {
    let desk = Desk::new("");
    (desk.import(name, bytes).unwrap().notes.join(" "), desk.table())
}

fn archive(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut out = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in parts {
        out.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        out.write_all(text.as_bytes()).unwrap();
    }
    out.finish().unwrap().into_inner()
}

/// The same workbook, with this as the rows of its sheet.
fn with_rows(book: &[u8], rows: &str) -> Vec<u8> {
    let mut old = zip::ZipArchive::new(Cursor::new(book)).unwrap();
    let (mut out, sheet) = (zip::ZipWriter::new(Cursor::new(Vec::new())), "xl/worksheets/sheet1.xml");
    let own = old.index_for_name(sheet);
    (0..old.len()).filter(|i| Some(*i) != own).for_each(|i| out.raw_copy_file(old.by_index(i).unwrap()).unwrap());
    out.start_file(sheet, zip::write::SimpleFileOptions::default()).unwrap();
    write!(out, "<worksheet><sheetData>{rows}</sheetData></worksheet>").unwrap();
    out.finish().unwrap().into_inner()
}

fn formatted(number: f64, format: &str) -> Vec<u8> {
    workbook(|sheet| {
        sheet.write(0, 0, "n").unwrap().write_with_format(1, 0, number, &Format::new().set_num_format(format)).unwrap();
    })
}

#[test]
fn a_format_adds_its_zeros_and_signs_and_loses_no_digit() {
    for (number, format, shown) in [
        (2134.0, "00000", "02134"),
        (1.5, "0.00", "1.50"),
        (0.15, "0%", "15%"),
        (0.156, "0%", "15.6%"),
        (1234.5, "$#,##0.00", "$1,234.50"),
        (1234.0, "#,##0", "1234"),
        (1.234, "0.0", "1.234"),
        (-5.0, "0.00;[Red]0.00", "-5"),
    ] {
        assert_eq!(imported("a.xlsx", &formatted(number, format)).1, format!(r#"{{"n":"{shown}"}}"#), "{format}");
    }
}

#[test]
fn a_number_field_takes_the_stored_value() {
    let desk = Desk::new("");
    desk.write("t.xlsx", formatted(0.125, "0.0%"));
    desk.says("import t.xlsx --kind n=number --decimal comma");
    assert_eq!(desk.table(), r#"{"n":0.125}"#);
}

#[test]
fn a_merged_cell_gives_its_value_to_each_row() {
    let book = workbook(|sheet| {
        sheet.write_row(0, 0, ["customer", "text"]).unwrap().write_column(1, 1, ["a", "b", "c"]).unwrap();
        sheet.merge_range(1, 0, 2, 0, "Acme", &Format::new()).unwrap();
    });
    let (notes, table) = imported("a.xlsx", &book);
    assert_eq!(table, r#"{"customer":"Acme","text":"a"} {"customer":"Acme","text":"b"} {"customer":null,"text":"c"}"#);
    assert!(notes.contains("1 merged cell, the first at A2"), "{notes}");
}

#[test]
fn a_note_beside_the_table_gets_a_column_however_far_down() {
    let book = workbook(|sheet| {
        sheet.write_row(0, 0, ["id", "text"]).unwrap().write_column(1, 0, 0..300).unwrap();
        sheet.write_column(1, 1, ["x"; 300]).unwrap().write(300, 3, "check this").unwrap();
    });
    let (notes, table) = imported("a.xlsx", &book);
    assert!(table.ends_with(r#"{"id":"299","text":"x","column_4":"check this"}"#));
    assert!(notes.contains("column_4"), "{notes}");
}

#[test]
fn formulas_with_no_saved_value_are_reported() {
    let rows = r#"<row r="1"><c r="A1" t="str"><v>a</v></c><c r="B1" t="str"><v>b</v></c></row>
        <row r="2"><c r="A2"><v>1</v></c><c r="B2"><f>A2+1</f><v></v></c></row>"#;
    let (notes, _) = imported("a.xlsx", &with_rows(&workbook(|_| {}), rows));
    assert!(notes.contains("1 formula, in column B"), "{notes}");
}

#[test]
fn a_shared_string_counts_towards_the_limit_each_time_that_it_is_used() {
    let book = workbook(|sheet| _ = sheet.write(0, 0, "a".repeat(32_000)).unwrap());
    let rows: String = (1..7_000).map(|n| format!(r#"<row r="{n}"><c r="A{n}" t="s"><v>0</v></c></row>"#)).collect();
    refused(Desk::new("").import("a.xlsx", with_rows(&book, &rows)), Code::TooLarge, "unpacked workbook");
}

#[test]
fn an_archive_whose_two_time_stamps_differ_is_read() {
    let mut book = formatted(1.0, "0");
    book[10] ^= 1;
    assert_eq!(imported("a.xlsx", &book).1, r#"{"n":"1"}"#);
}

#[test]
fn xls_and_ods_are_read() {
    let expected = r#"{"text":"café","n":"12"} {"text":"b","n":"1.5"}"#;
    assert_eq!(imported("a.xls", include_bytes!("../files/made-up.xls")).1, expected);
    let text = |text: &str| {
        format!(r#"<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>"#)
    };
    let number = |n: &str| format!(r#"<table:table-cell office:value-type="float" office:value="{n}"/>"#);
    let rows = [text("text") + &text("n"), text("café") + &number("12"), text("b") + &number("1.5")];
    let rows = rows.map(|cells| format!("<table:table-row>{cells}</table:table-row>")).concat();
    let content = format!(
        r#"<office:document-content><table:table table:name="S">{rows}</table:table></office:document-content>"#
    );
    let kind = ("mimetype", "application/vnd.oasis.opendocument.spreadsheet");
    let (notes, table) =
        imported("a.ods", &archive(&[kind, ("META-INF/manifest.xml", "<m/>"), ("content.xml", &content)]));
    assert_eq!(table, expected);
    assert!(notes.contains("without the zeros or signs"), "{notes}");
    refused(Desk::new("").import("a.ods", archive(&[kind, ("content.xml", "<x/>")])), Code::Invalid, "OpenDocument");
}

#[test]
fn an_export_over_a_workbook_with_other_sheets_keeps_that_beside_it() {
    let (desk, mut book) = (Desk::new(""), Workbook::new());
    desk.import("a.csv", "a\n1\n").unwrap();
    book.add_worksheet();
    book.add_worksheet();
    let old = book.save_to_buffer().unwrap();
    desk.write("work.xlsx", &old);
    assert!(desk.says("export t --out work.xlsx").contains("is kept as work.old.xlsx"));
    assert_eq!(std::fs::read(desk.folder.path().join("work.old.xlsx")).unwrap(), old);
    assert!(!desk.says("export t --out work.xlsx").contains("kept"));
}
