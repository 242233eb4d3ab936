use loupe::Code;
use loupe::tables::*;
use loupe::types::{Format, Kind, ReadOptions};

use crate::support::*;

fn export(desk: &Desk, format: Format, raw: bool) -> Vec<u8> {
    let mut out = Vec::new();
    let mut export = Export::new("t", format, &mut out);
    export.raw = raw;
    desk.run(export);
    out
}

fn lines(desk: &Desk) -> String {
    String::from_utf8(export(desk, Format::Jsonl, false)).unwrap()
}

#[test]
fn a_file_as_people_save_it_gives_the_same_table_as_a_clean_one() {
    let utf16: Vec<u8> =
        "\u{feff}text\tn\r\ncafé, to go\t007\r\nb\t\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [(&str, &[u8]); 12] = [
        ("spaced.csv", "text, n\n\"café, to go\", \"007\"\nb, \n".as_bytes()),
        ("prose.csv", "Report, March 2026\n\ntext,n\n\"café, to go\",007\nb,\n".as_bytes()),
        ("cr.jsonl", "{\"text\":\"café, to go\",\"n\":\"007\"}\r{\"text\":\"b\"}".as_bytes()),
        ("clean.csv", "text,n\n\"café, to go\",007\nb,\n".as_bytes()),
        ("bom.csv", "\u{feff}text;n\r\ncafé, to go;007\r\nb;".as_bytes()),
        ("old-mac.csv", " text , n \r\"café, to go\",007\r\r,\rb,\r".as_bytes()),
        ("titled.csv", "Tickets of March\n\ntext,n\n\"café, to go\",007\nb,\n".as_bytes()),
        ("sep.csv", "sep=;\ntext;n\ncafé, to go;007\nb;\n".as_bytes()),
        ("tabs.tsv", "text\tn\ncafé, to go\t007\nb\t\n".as_bytes()),
        ("excel.txt", &utf16),
        ("list.json", "\u{feff}[{\"text\":\"café, to go\",\"n\":\"007\"},\r\n{\"text\":\"b\"}]".as_bytes()),
        ("lines.jsonl", "{\"text\":\"café, to go\",\"n\":\"007\"}\r\n\r\n{\"text\":\"b\",\"n\":null}".as_bytes()),
    ];
    for (name, bytes) in files {
        let desk = Desk::new("");
        desk.import(name, bytes).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(lines(&desk), "{\"text\":\"café, to go\",\"n\":\"007\"}\n{\"text\":\"b\",\"n\":null}\n", "{name}");
    }
}

#[test]
fn text_comes_back_unchanged() {
    let desk = Desk::new("");
    let file = "a,b\n00501,NA\n9007199254740993,\n,\"hello, world\"\n03/04,\"two\nlines\"\n";
    desk.import("a.csv", file).unwrap();
    assert_eq!(String::from_utf8(export(&desk, Format::Csv, false)).unwrap().replace("\r\n", "\n"), file);
}

#[test]
fn a_formula_stays_text_unless_raw() {
    let desk = Desk::new("");
    desk.import("a.csv", "=a,n\n=1+1,-5\n@SUM(A1),2\n").unwrap();
    let csv = |raw| String::from_utf8(export(&desk, Format::Csv, raw)).unwrap().replace("\r\n", "\n");
    assert_eq!(
        (csv(false), csv(true)),
        ("'=a,n\n'=1+1,-5\n'@SUM(A1),2\n".into(), "=a,n\n=1+1,-5\n@SUM(A1),2\n".into())
    );
}

#[test]
fn a_failed_import_names_the_cause_and_leaves_nothing() {
    let files: [(&str, &[u8], &str); 6] = [
        ("latin.csv", b"a,b\n1,2\ncaf\xe9,3\n", "--encoding"),
        ("ragged.csv", b"a,b\n1,2\n3,4\n5,6\n7,8,9\n", "line 5"),
        ("quote.csv", b"a,b\n1,\"open\n2,3\n", "quote"),
        ("empty.csv", b"", "empty"),
        ("cut.jsonl", b"{\"a\":1}\n{\"a\":", "line 2"),
        ("twice.json", b"[{\"a\":1,\"a\":2}]", "duplicate key"),
    ];
    for (name, bytes, cause) in files {
        let desk = Desk::new("");
        refused(desk.import(name, bytes), Code::Invalid, cause);
        assert!(desk.run(ListTables::default()).items.is_empty());
    }
}

#[test]
fn flags_settle_what_is_ambiguous() {
    let desk = Desk::new("");
    let options = ReadOptions {
        encoding: Some("windows-1252".into()),
        delimiter: Some("|".into()),
        header_row: Some(2),
        ..Default::default()
    };
    let path = desk.write("a.csv", b"x|y\nname|amount\ncaf\xe9|1.50\n");
    desk.run(Import {
        path,
        table: "t".into(),
        options,
        kinds: [("Amount".to_owned(), Kind::Number)].into(),
        ..Default::default()
    });
    assert_eq!(lines(&desk), "{\"name\":\"café\",\"amount\":1.50}\n");
    refused(desk.import("b.csv", "NAME,amount\nok,2\nno,\"1,50\"\n"), Code::Invalid, "line 3");
    assert_eq!(desk.rows().len(), 1);
}

#[test]
fn the_same_file_is_not_doubled_and_a_key_updates() {
    let desk = Desk::new("");
    desk.import("a.csv", "id,v\n1,a\n2,b\n").unwrap();
    for again in ["id,v\n1,a\n2,b\n", "\u{feff}id;v\r\n1;a\r\n2;b"] {
        refused(desk.import("copy.csv", again), Code::Conflict, "--key");
    }
    let done = desk.run(Import {
        path: desk.write("b.csv", " ID ,v\n2,B\n3,c\n"),
        table: "t".into(),
        key: Some("id".into()),
        ..Default::default()
    });
    assert_eq!((done.inserted, done.updated), (1, 1));
    assert_eq!(desk.rows().iter().map(|row| row.values["v"].text()).collect::<Vec<_>>(), ["a", "B", "c"]);
}

#[test]
fn a_workbook_gives_what_its_cells_show() {
    use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
    let mut book = Workbook::new();
    let sheet = book.add_worksheet().set_name("March").unwrap();
    sheet
        .write(0, 0, "Report")
        .unwrap()
        .write_row(2, 0, ["zip", "n", "on"])
        .unwrap()
        .write(3, 0, "00501")
        .unwrap()
        .write(3, 1, 12)
        .unwrap();
    sheet
        .write_with_format(
            3,
            2,
            ExcelDateTime::from_ymd(2026, 3, 4).unwrap(),
            &Format::new().set_num_format("dd/mm/yyyy"),
        )
        .unwrap();
    book.add_worksheet().set_name("April").unwrap().write_column(0, 0, ["zip", "1"]).unwrap();
    let desk = Desk::new("");
    refused(desk.import("a.xlsx", book.save_to_buffer().unwrap()), Code::Invalid, "--sheet");
    let options = ReadOptions { sheet: Some("march".into()), ..Default::default() };
    desk.run(Import { path: desk.folder.path().join("a.xlsx"), table: "t".into(), options, ..Default::default() });
    assert_eq!(lines(&desk), "{\"zip\":\"00501\",\"n\":\"12\",\"on\":\"2026-03-04\"}\n");
}

#[test]
fn quotes_in_unquoted_tsv_are_text() {
    for (file, texts) in [
        ("id\ttext\n1\t\"Great product\n2\tfine\n3\tsize 5\"\n", &["\"Great product", "fine", "size 5\""][..]),
        ("id\ttext\n1\t\"Great\" product\n", &["\"Great\" product"]),
        ("id\ttext\n1\t\"two\nlines\"\n2\t\"a \"\"b\"\"\"\n", &["two\nlines", "a \"b\""]),
    ] {
        let desk = Desk::new("");
        desk.import("a.tsv", file).unwrap();
        assert_eq!(desk.rows().iter().map(|row| row.values["text"].text()).collect::<Vec<_>>(), texts);
    }
}

#[test]
fn an_export_imported_again_by_key_changes_nothing() {
    let desk = Desk::new(NGRAMS);
    desk.import("a.csv", "phone,text,team\n+49 30 123,- bullet,cards\n+1 555,billing,\n").unwrap();
    desk.add_column(choice(&["billing", "cards"]), false);
    desk.cli("export t --details --out back.csv");
    let again = desk.cli("import back.csv --table t --key phone --json");
    assert_eq!([again.at("inserted"), again.at("updated"), again.at("newFields")], ["0", "0", "[]"]);
    desk.cli("review change t team 1 billing");
    assert!(desk.cli("import back.csv --table t --key phone").stdout.contains("replaced 1 value that reviewers"));
}
