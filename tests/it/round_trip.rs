//! Any table comes back unchanged from each format that it is exported in.

use loupe::Json;
use loupe::tables::*;
use loupe::types::{Format, Kind, NewField};
use proptest::prelude::*;

use crate::support::*;

const TAGS: [&str; 3] = ["a, b", "[c]", "=d"];

fn value(kind: Kind) -> BoxedStrategy<Json> {
    let from = |texts: &'static [&'static str]| prop::sample::select(texts).prop_map(json).boxed();
    let filled = match kind {
        Kind::Text => "[ab;,|\"'= \t\r\n\\\\é日_0-9.-]{1,8}".prop_map(Json::from).boxed(),
        Kind::Number => from(&["0", "-7", "1.50", "1E3", "0.1", "-0", "9007199254740993", "123456.789"]),
        Kind::Boolean => from(&["true", "false"]),
        Kind::Date => from(&[r#""2026-03-01""#, r#""2026-03-01T09:30:00Z""#]),
        Kind::Json => from(&["[]", r#"{"a":[1.10,"\"\n"]}"#, r#""text""#, "5", r#"[{"b":1}]"#]),
        _ => prop::sample::subsequence(&TAGS[..], 0..=3).prop_map(Json::from_iter).boxed(),
    };
    prop_oneof![1 => Just(Json::Null), 3 => filled].boxed()
}

fn table() -> impl Strategy<Value = (Vec<NewField>, Vec<Vec<Json>>)> {
    let others = prop::sample::select(&[Kind::Number, Kind::Boolean, Kind::Date, Kind::Json, Kind::Tags][..]);
    let fields = prop::collection::vec(("[a;,|\"=1]([a,; ]{0,3}[a1])?", prop_oneof![Just(Kind::Text), others]), 1..4);
    fields.prop_flat_map(|fields| {
        let row: Vec<_> = fields.iter().map(|(_, kind)| value(*kind)).collect();
        let field = |(i, (name, kind)): (usize, (String, Kind))| {
            let options = if kind == Kind::Tags { TAGS.map(String::from).to_vec() } else { Vec::new() };
            NewField { name: format!("{name}{i}"), kind, options, ..Default::default() }
        };
        (Just(fields.into_iter().enumerate().map(field).collect()), prop::collection::vec(row, 1..6))
    })
}

fn export(desk: &Desk, table: &str, format: Format) -> Vec<u8> {
    let mut out = Vec::new();
    let mut export = Export::new(table, format, &mut out);
    export.raw = true;
    desk.run(export);
    out
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 120, rng_seed: prop::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_table_comes_back_from_each_format((fields, rows) in table()) {
        let desk = Desk::new("");
        desk.run(CreateTable { name: "t".into(), fields: fields.clone() });
        let object = |row: Vec<Json>| Json::object(fields.iter().map(|field| field.name.as_str()).zip(row));
        desk.run(InsertRows { table: "t".into(), values: rows.into_iter().map(object).collect() });
        let lines = |table: &str| String::from_utf8(export(&desk, table, Format::Jsonl)).unwrap();
        for format in Format::ALL {
            let table = format.to_string();
            if ![Format::Json, Format::Jsonl].contains(format) {
                desk.run(CreateTable { name: table.clone(), fields: fields.clone() });
            }
            let path = desk.write(&format!("copy.{format}"), export(&desk, "t", *format));
            desk.run(Import { path, table: table.clone(), ..Default::default() });
            prop_assert_eq!(lines(&table), lines("t"), "{}", format);
        }
    }
}
