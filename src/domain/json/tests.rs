use proptest::prelude::*;

use super::*;
use crate::domain::error::Code;

fn json(text: &str) -> Json {
    text.parse().unwrap()
}

#[test]
fn numbers_and_key_order_survive_a_round_trip() {
    let text =
        r#"{"z":107505301260286111999,"a":1.10,"e":1E+400,"n":-0,"t":"a\tb\n","$serde_json::private::RawValue":"1"}"#;
    assert_eq!(json(text).to_string(), text);
    assert_eq!(serde_json::from_str::<Json>(text).unwrap().to_string(), text);
}

#[test]
fn sameness_ignores_spelling_and_key_order_but_no_digit() {
    assert!(json(r#"{"a":1,"b":[1.50,0]}"#).same(&json(r#"{"b":[15e-1,-0.0],"a":1.0}"#)));
    assert!(!json("9007199254740993").same(&json("9007199254740992")));
    assert!(!json("1").same(&json("\"1\"")));
    assert!(!json("10").same(&json("1")));
    assert!(!json("[1,2]").same(&json("[2,1]")));
}

#[test]
fn a_repeated_key_is_refused_at_any_depth() {
    let error = r#"{"a":[{"to":"x","to":"y"}]}"#.parse::<Json>().unwrap_err();
    assert!(error.message.contains("duplicate key, 'to'"), "{error}");
}

#[test]
fn nesting_stops_at_the_limit() {
    let nested = |levels: usize| format!("{}{}", "[".repeat(levels), "]".repeat(levels)).parse::<Json>();
    assert_eq!(nested(64).unwrap().depth(), 64);
    assert_eq!(nested(65).unwrap_err().code, Code::TooLarge);
    assert_eq!(nested(100_000).unwrap_err().code, Code::TooLarge);
}

fn any_json() -> impl Strategy<Value = Json> {
    let number = "-?(0|[1-9][0-9]{0,22})(\\.[0-9]{1,3})?([eE][+-]?[0-9]{1,3})?";
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::Bool),
        any::<String>().prop_map(Json::String),
        number.prop_map(|text| Json::Number(Number::parse(&text).unwrap())),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Json::Array),
            prop::collection::vec((".{0,4}", inner), 0..4).prop_map(|e| Json::Object(e.into_iter().collect())),
        ]
    })
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn printing_then_parsing_changes_nothing(value in any_json()) {
        prop_assert_eq!(json(&value.pretty()).to_string(), value.to_string());
        prop_assert!(json(&value.canonical()).same(&value));
    }
}

#[test]
fn a_requests_lists_are_read_as_strictly_as_the_rest() {
    let read = |text: &str| Arguments::parse(text).and_then(|arguments| arguments.to::<Json>());
    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(500), "]".repeat(500));
    for text in [
        r#"{"a":[ 1.10, {"b":9007199254740993} ]}"#,
        r#"{"a":[{"b":1,"b":2}]}"#,
        r#"{"a":[],"a":[]}"#,
        r#"{"a":[1,]}"#,
        &deep,
    ] {
        assert_eq!(read(text), Json::parse_request(text), "{text}");
    }
    assert!(read("[]").unwrap_err().message.contains("must be a JSON object"));
}
