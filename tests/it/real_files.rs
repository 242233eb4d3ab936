//! Text files as other programs write them. Each gives its owner's table, or a message with a flag that works.

use loupe::Code;

use crate::support::*;

/// What the command says, and the table that it makes.
fn imported(file: &str, flags: &str) -> (String, String) {
    let desk = Desk::new("");
    desk.write("in.csv", file);
    (desk.says(&format!("import in.csv --table t {flags}")), desk.table())
}

#[track_caller]
fn is_refused(name: &str, file: &str, cause: &str) {
    refused(Desk::new("").import(name, file), Code::Invalid, cause);
}

#[test]
fn repeated_blank_and_long_names_import_under_names_that_are_reported() {
    let (said, table) = imported(&format!("Labels,labels,Labels_2,,{}\na,b,c,d,e\n", "x".repeat(501)), "");
    let short = format!("{}…", "x".repeat(100));
    assert_eq!(table, format!(r#"{{"Labels":"a","labels_3":"b","Labels_2":"c","column_4":"d","{short}":"e"}}"#));
    for note in ["repeated name came in as: labels_3", "no name came in as: column_4", "very long name"] {
        assert!(said.contains(note), "{said}");
    }
}

#[test]
fn a_header_with_a_blank_name_is_still_the_header() {
    let (_, table) = imported("name,feedback,,team\nAnn,slow,x,web\nBob,nice,y,ios\n", "");
    assert!(table.starts_with(r#"{"name":"Ann","feedback":"slow","column_3":"x","team":"web"}"#), "{table}");
}

#[test]
fn advice_on_the_header_names_no_data_row() {
    let error = Desk::new("").import("a.csv", "name,,,,team\nAnn,1,x,y,web\nBob,2,x,y,ios\n").unwrap_err();
    assert!(error.message.contains("--header-row 1"), "{error}");
    assert!(!error.message.contains("line 2"), "{error}");
}

#[test]
fn a_header_that_looks_like_data_is_questioned() {
    let file = "2026-02-10,Shop,-20.59\n2026-02-11,Bus,-2.80\n";
    assert!(imported(file, "").0.contains("--no-header"));
    for flag in ["--no-header", "--header-row 0", "--header-rows 0"] {
        assert!(imported(file, flag).1.starts_with(r#"{"column_1":"2026-02-10","column_2":"Shop","#));
    }
    assert!(!imported("name,2025,2026\nAnn,1,2\n", "").0.contains("header"));
}

const SURVEY: &str =
    "Start,Q1\nStart Date,What should we fix?\n{id},{id}\n2026-02-01 10:00,login\n2026-02-02 11:00,fees\n";

#[test]
fn extra_header_rows_are_questioned_and_can_be_passed_over() {
    assert!(imported(SURVEY, "").0.contains("--header-rows 3"));
    let (said, table) = imported(SURVEY, "--header-rows 3");
    assert_eq!(table, r#"{"Start":"2026-02-01 10:00","Q1":"login"} {"Start":"2026-02-02 11:00","Q1":"fees"}"#);
    assert!(!said.contains("header"), "{said}");
}

#[test]
fn triage_says_what_import_says_and_does_not_ignore_a_new_flag() {
    let desk = Desk::new(NGRAMS);
    desk.write("t.csv", format!("Our survey\n\n{SURVEY}"));
    let triage = "triage t.csv --source Q1 --into team --choices a,b --no-console";
    let said = desk.cli(triage).stderr;
    assert!(said.contains("Passed over 1 title line"), "{said}");
    assert!(said.contains("--header-rows 3"), "{said}");
    assert!(desk.cli(&format!("{triage} --header-rows 3")).stderr.contains("other flags"));
}

#[test]
fn a_last_row_of_totals_is_pointed_out() {
    assert!(imported("item,n\ntea,2\nTotal,2\n", "").0.contains("line 3, looks like totals"));
    assert!(!imported("item,n\nTotal,2\ntea,2\n", "").0.contains("totals"));
}

#[test]
fn a_file_of_one_column_keeps_its_header_and_its_whole_texts() {
    let (_, table) = imported("comment\nHello, I want a refund\nWhere is it\nThanks, bye\n", "");
    assert_eq!(table, r#"{"comment":"Hello, I want a refund"} {"comment":"Where is it"} {"comment":"Thanks, bye"}"#);
    let even = "comment\nslow;but fine\ngood;cheap\n";
    is_refused("a.csv", even, "--delimiter none");
    assert_eq!(imported(even, "--delimiter none").1, r#"{"comment":"slow;but fine"} {"comment":"good;cheap"}"#);
}

#[test]
fn quoting_that_is_not_well_formed_is_refused_with_its_line() {
    for file in
        ["id,text\n1,\"Where\n2,ok\n3,he said \"no\"\n", "id,text\n1,\"Great\" product\n", "id,text\n1,\"open\n"]
    {
        is_refused("a.csv", file, "line 2: a quote opens");
    }
    let far = format!("id,text\n{}9,\"a\"b\n", "1,\"two\nlines\"\n".repeat(20_000));
    is_refused("a.csv", &far, "line 40002:");
}

#[test]
fn a_flag_reads_backslashes_or_no_quoting() {
    let escaped = "id,text\n1,\"he said \\\"no\\\", twice\"\n2,a\\,b \\\"c\\\"\n3,\"C:\\new\\\\\"\n";
    is_refused("a.csv", escaped, "--quotes backslash");
    assert_eq!(
        imported(escaped, "--quotes backslash").1,
        r#"{"id":"1","text":"he said \"no\", twice"} {"id":"2","text":"a,b \"c\""} {"id":"3","text":"C:\\new\\"}"#
    );
    assert_eq!(
        imported("id,text\n1,\"Great\" product\n", "--quotes none").1,
        r#"{"id":"1","text":"\"Great\" product"}"#
    );
}

#[test]
fn other_formats_and_layouts_are_refused_by_name() {
    for (name, file, cause) in [
        ("a.xls", "<html><body><table><tr><td>1</td></tr></table>", "HTML"),
        ("a.txt", "TY  - JOUR\nTI  - Sleep\nER  - \n", "RIS"),
        ("a.jsonl", "{\"a\":1}\n{\"a\":NaN}\n", "NaN"),
        ("a.json", "[{\"a\":-Infinity}]", "Infinity"),
        ("a.json", "[{'a': None}]", "single quotes"),
        ("a.json", r#"{"text":{"0":"a","1":"b"},"n":{"0":1,"1":2}}"#, "an object for each column"),
        ("a.json", r#"{"columns":["a"],"data":[[1]]}"#, "split"),
        ("a.json", r#"{"text":["a","b"],"n":[1,2]}"#, "a list for each column"),
        ("a.json", "[[1,2],[3,4]]", "a list of values"),
    ] {
        is_refused(name, file, cause);
    }
}

#[test]
fn a_separator_beyond_ascii_is_refused_as_that() {
    let desk = Desk::new("");
    desk.write("a.csv", "a•b\n");
    assert!(desk.cli("import a.csv --delimiter •").stderr.contains("ASCII"));
}

#[test]
fn a_nested_value_can_be_a_source_a_prediction_and_a_filter() {
    let desk = Desk::new(NGRAMS);
    desk.write(
        "t.json",
        r#"[{"data":{"text":"cards"},"said":[{"it's":"cards"}]},{"data":{"text":"fees"},"said":[{"it's":"fees"}]}]"#,
    );
    assert!(
        desk.cli("triage t.json --source data.txt --into team --choices a,b --no-console")
            .stderr
            .contains("No row has")
    );
    desk.says("triage t.json --source data.text --into team --predictions \"said[0].it's\" --no-console");
    let waiting = desk.run(loupe::columns::ListReview { table: "t".into(), ..Default::default() }).items;
    let first = waiting.iter().find(|cell| cell.row_id.0 == 1).unwrap();
    assert_eq!(first.sources.to_string(), r#"{"data.text":"cards"}"#);
    assert_eq!(first.suggestion.text(), "cards");
    assert!(desk.cli("fields remove t data").stderr.contains("reads 'data'"));
    let found = desk.says(r#"export t --format jsonl --where '{"field":"data.text","op":"eq","value":"fees"}'"#);
    assert_eq!(found.lines().count(), 1);
}

#[test]
fn a_name_with_a_comma_can_be_given_in_a_list() {
    let desk = Desk::new(NGRAMS);
    desk.write("t.csv", "id,\"In short, why?\"\n1,card lost\n");
    for _ in 0..2 {
        let column =
            desk.cli("triage t.csv --source 'In short, why?,id' --into team --choices a,b --no-console --json");
        assert_eq!(column.at("sourceFields"), r#"["In short, why?","id"]"#);
    }
}

#[test]
fn labels_are_understood_as_other_tools_spell_them() {
    let desk = Desk::new(NGRAMS);
    let labels = ["\"[\"\"lost_card\"\"]\"", "['lost_card']", "Lost card", "__label__lost_card", "2.0", "[]", "nan"];
    desk.import("a.csv", format!("text,team\n{}", labels.map(|label| format!("x,{label}\n")).concat())).unwrap();
    desk.add_column(choice(&["lost_card", "2"]), false);
    let values: Vec<String> = desk.rows().iter().map(|row| row.values["team"].text()).collect();
    assert_eq!(values, ["lost_card", "lost_card", "lost_card", "lost_card", "2", "null", "null"]);
}

#[test]
fn an_export_can_start_with_a_byte_order_mark() {
    let desk = Desk::new("");
    desk.import("a.csv", "text\nMüller\n").unwrap();
    desk.says("export t --bom --out b.csv");
    assert_eq!(desk.read("b.csv"), "\u{feff}text\nMüller\n");
    assert!(desk.cli("export t --bom --out b.json").stderr.contains("for CSV and TSV"));
}
