//! Each stated limit, tried by the binary under a cap on its memory and its processor time.

use std::io::Write;

use crate::support::*;

/// 192 MiB of data, and 20 seconds.
const CAPS: &str = "ulimit -d 196608; ulimit -t 20";
const MIB: usize = 1 << 20;

fn desk() -> Desk {
    let desk = Desk::new("[[methods]]\nid = 'm'");
    desk.import("t.csv", "text\nkept\n").unwrap();
    desk
}

/// `ok`, or the error's code and message.
#[track_caller]
fn outcome(desk: &Desk, line: &str, file: impl AsRef<[u8]>) -> String {
    for name in line.split([' ', '@']).filter(|word| word.starts_with("in.")) {
        desk.write(name, &file);
    }
    let output = capped(desk.folder.path(), CAPS, &format!("{line} --json")).output().unwrap();
    assert!(output.status.code().is_some(), "{line}: {}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    let ran = Ran::of(output);
    if ran.status == 0 { "ok".into() } else { format!("{} {}", ran.at("error.code"), ran.at("error.message")) }
}

/// `make` is tried at the limit, just past it, and far past it.
#[track_caller]
fn holds(line: &str, [at, past, far]: [usize; 3], limit: &str, make: impl Fn(usize) -> String) {
    let desk = desk();
    for size in [past, far] {
        let refusal = outcome(&desk, line, make(size));
        assert!(refusal.contains(limit), "{line}, {size}: {refusal}");
        assert!(refusal.starts_with("too_large") || refusal.starts_with("limit"), "{line}, {size}: {refusal}");
        assert_eq!(desk.rows().len(), 1);
    }
    assert_eq!(outcome(&desk, line, make(at)), "ok", "{line}");
}

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (1..=count).map(item).collect::<Vec<_>>().join(",")
}

#[test]
fn sizes() {
    let text = |bytes: usize| "a".repeat(bytes);
    holds("submit m --input @in.json", [MIB - 99, MIB + 1, 15 * MIB], "1 MiB", |n| format!("\"{}\"", text(n)));
    holds("submit m --input @in.json", [MIB - 99, 2 * MIB, 15 * MIB], "1000000", |n| {
        format!("[{}0]", "0,".repeat(n / 2))
    });
    holds("import in.csv --table t", [MIB, MIB + 1, 15 * MIB], "1 MiB", |n| format!("text\n{}\n", text(n)));
    holds("rows insert t --values @in.json", [MIB, MIB + 1, 15 * MIB], "1 MiB", |n| {
        format!(r#"{{"text":"{}"}}"#, text(n))
    });
    let padded = |bytes: usize| format!("{}1", " ".repeat(bytes - 1));
    holds("submit m --input @in.json", [16 * MIB, 16 * MIB + 1, 250 * MIB], "16 MiB", padded);
    for (name, [before, after]) in
        [("csv", ["text\n", "\n"]), ("jsonl", ["{\"text\":\"", "\"}"]), ("json", ["[{\"text\":\"", "\"}]"])]
    {
        let line = format!("import in.{name} --table t");
        holds(&line, [9, 17 * MIB, 250 * MIB], "MiB", |n| format!("{before}{}{after}", text(n)));
    }
}

#[test]
fn nesting() {
    let nested = |depth: usize| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    holds("submit m --input @in.json", [64, 65, 900_000], "64 levels", nested);
    holds("import in.jsonl --table u", [63, 65, 900_000], "64 levels", |n| format!(r#"{{"a":{}}}"#, nested(n)));
    let filter =
        |n: usize| format!(r#"{}{{"field":"text","op":"is_null"}}{}"#, r#"{"not":"#.repeat(n - 1), "}".repeat(n - 1));
    holds("rows list t --where @in.json", [64, 65, 900_000], "64 levels", filter);
}

#[test]
fn counts() {
    let table = |n: usize| format!("{}\n{}\n", list(n, |i| format!("f{i}")), list(n, |i| i.to_string()));
    holds("import in.csv --table u", [1_000, 1_001, 500_000], "1000", table);
    let record = |n: usize| format!("{{{}}}", list(n, |i| format!("\"f{i}\":1")));
    holds("import in.jsonl --table u", [1_000, 1_001, 500_000], "1000", record);
    let rows = |n: usize| format!("[{}]", list(n, |_| r#"{"text":"a"}"#.into()));
    holds("rows insert t --values @in.json", [10_000, 10_001, 1_000_000], "10000", rows);
    let among = |n: usize| format!(r#"{{"field":"_id","op":"in","value":[{}]}}"#, list(n, |i| i.to_string()));
    holds("rows list t --where @in.json", [10_000, 10_001, 1_500_000], "10000", among);

    let desk = desk();
    let delete = |n: usize| outcome(&desk, &format!("rows delete t --ids {}", list(n, |i| i.to_string())), "");
    assert!(delete(10_001).starts_with("limit The limit is 10000"));
    assert_eq!((desk.rows().len(), delete(10_000).as_str()), (1, "ok"));
    let page = |n: usize| outcome(&desk, &format!("queue list --limit {n}"), "");
    assert!(page(1_000) == "ok" && [1_001, 1 << 40].iter().all(|n| page(*n).starts_with("limit The limit is 1000")));
}

#[test]
fn a_workbook_that_unpacks_too_large() {
    let mut book = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    book.start_file("xl/worksheets/sheet1.xml", zip::write::SimpleFileOptions::default().compression_level(Some(1)))
        .unwrap();
    let spaces = vec![b' '; MIB];
    (0..201).for_each(|_| book.write_all(&spaces).unwrap());
    let refusal = outcome(&desk(), "import in.xlsx --table t", book.finish().unwrap().into_inner());
    assert!(refusal.starts_with("too_large") && refusal.contains("200 MiB"), "{refusal}");
}

#[test]
fn a_file_larger_than_the_memory_goes_in_and_out() {
    let (desk, row) = (desk(), format!("{}\n", "word ".repeat(20_000)));
    let file = format!("text\n{}", row.repeat(1_000));
    desk.write("in.csv", &file);
    for line in ["import in.csv --table u", "export u --out out.csv"] {
        let ran = Ran::of(capped(desk.folder.path(), "ulimit -d 65536", line).output().unwrap());
        assert_eq!(ran.status, 0, "{}", ran.stderr);
    }
    assert_eq!(desk.read("out.csv").matches("word").count(), 20_000_000);
}

#[test]
fn a_schema_that_refers_to_itself_in_several_ways_is_not_followed_for_ever() {
    let twice = r##"{"$ref":"#","default":{}}"##;
    let desk = Desk::new("");
    desk.write("loupe.toml", "[[methods]]\nid = 'm'\nschema = 's.json'");
    desk.write("s.json", format!(r#"{{"properties":{{"a":{twice},"b":{twice}}}}}"#));
    let ran = Ran::of(capped(desk.folder.path(), "ulimit -d 1000000", "submit m --input {} --json").output().unwrap());
    assert_eq!(ran.at("outcome"), "queued");
}

#[test]
fn a_chain_of_references_that_would_overflow_the_stack_is_refused() {
    let links: Vec<String> = (0..20_000).map(|n| format!(r##""d{n}":{{"$ref":"#/$defs/d{}"}}"##, n + 1)).collect();
    let schema = json(&format!(r##"{{"$ref":"#/$defs/d0","$defs":{{{},"d20000":{{}}}}}}"##, links.join(",")));
    refused(loupe::types::Schema::try_from(schema), loupe::Code::Limit, "references");
}
