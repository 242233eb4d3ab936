//! Whatever a text says, reading it gives a refusal or a value that can be written and read again.

use std::fmt::{Debug, Display};
use std::path::Path;
use std::str::FromStr;

use proptest::prelude::*;
use serde::{Serialize, de::DeserializeOwned};

use super::answer::question::Question;
use super::app::AppManifest;
use super::config::manifest::Manifest;
use super::error::Error;
use super::guardrail::hook::{HookRules, ToolCall};
use super::json::Json;
use super::queue::schema::Schema;
use super::tables::filter::Filter;
use super::tables::table::{Field, Kind};
use super::time::{Span, Timestamp};
use super::training::transcript::Transcript;
use crate::testing::{mangled, seeded, unless_refused};

const QUESTIONS: &[&str] = &[
    r#"{"type":"choice","instructions":"Which?","options":{"a":null,"b":"bee"},"review":0.8}"#,
    r#"{"type":"score","instructions":"How?","levels":["low","high"]}"#,
    r#"{"type":"check","statement":"It is."}"#,
];
const SCHEMA: &str = r##"{"$defs":{"n":{"type":"number","default":1.10,"maximum":5}},"required":["a"],
    "properties":{"a":{"$ref":"#/$defs/n"},"b":{"anyOf":[{"enum":["x",null]},{"$ref":"#"}]},"c":{"items":{"type":"string"}}}}"##;
const MANIFESTS: &[&str] = &[
    include_str!("../../assets/demo/loupe.toml"),
    "[judge]\nprovider = 'custom'\nmodel = 'm'\nbase_url = 'https://a.test/v1'\nkey_env = 'KEY'",
    "[models.default]\napi = 'openai'\nmodel = 'm'\nmax_tokens = 5\nkey_command = ['a']",
    "[[methods]]\nid = 'm'\ncommand = ['a']\ntimeout = '5s'\nsample_rate = 0.5\nauto_bar = 0.9\nattribution_window = '7d'",
    "[[methods]]\nid = 'm'\n[methods.tuning]\nepochs = 2\nlearning_rate = 5e-4\nbase = 'a/b'",
    "[[webhooks]]\nurl = 'https://a.test'\nsecret_env = 'A'\n[[hook.rules]]\ntool = 'Web.*'\ninput = '(a|b)+'",
];

fn reads_back<T: Serialize + DeserializeOwned>(text: &str) -> Option<T> {
    let value: T = unless_refused(text.parse().and_then(|json: Json| json.to()))?;
    let written = Json::of(&value).unwrap();
    assert_eq!(Json::of(&written.to::<T>().unwrap()).unwrap(), written);
    Some(value)
}

fn prints_back<T: FromStr<Err = Error> + Display + PartialEq + Debug>(text: &str) -> Option<T> {
    unless_refused(text.parse()).inspect(|value: &T| assert_eq!(&value.to_string().parse::<T>().unwrap(), value))
}

proptest! {
    #![proptest_config(seeded(1_500))]

    #[test]
    fn json_is_what_serde_json_takes_for_it(text in mangled(&[SCHEMA, r#"[1.10,-0,1e5,"\u00e9\n",true,null,{"":[]}]"#])) {
        let (ours, theirs) = (prints_back::<Json>(&text), serde_json::from_str::<serde_json::Value>(&text));
        match (ours, theirs) {
            (Some(ours), Ok(theirs)) => prop_assert_eq!(serde_json::from_str::<serde_json::Value>(&ours.to_string())?, theirs),
            (Some(_), Err(cause)) => prop_assert!(cause.to_string().contains("number out of range")),
            (None, Ok(_)) => prop_assert!(text.parse::<Json>().unwrap_err().message.contains("duplicate")),
            (None, Err(_)) => {}
        }
    }

    #[test]
    fn filters(text in mangled(&[r#"{"and":[{"field":"a","op":"in","value":[1]},{"not":{"field":"b","op":"is_null"}}]}"#])) {
        reads_back::<Filter>(&text);
    }

    #[test]
    fn questions(text in mangled(QUESTIONS)) {
        if let Some(question) = reads_back::<Question>(&text) {
            prop_assert!(question.labels().count() >= 2 && question.review().is_none_or(|it| (0.0..=1.0).contains(&it)));
        }
    }

    #[test]
    fn apps(text in mangled(&[r#"{"viewers":["role:a"],"decisionSets":{"s":{"table":"t","fields":["a"],
        "questions":{"q":{"type":"check","statement":"It is."}}}}}"#])) {
        reads_back::<AppManifest>(&text).and_then(|manifest| unless_refused(manifest.check()));
    }

    #[test]
    fn defaults_are_filled_once(text in mangled(&[SCHEMA]), input in mangled(&[r#"{"b":{"c":["x"]},"c":[]}"#])) {
        if let Some((schema, input)) = reads_back::<Schema>(&text).zip(input.parse().ok()) {
            let filled = schema.with_defaults(&input);
            prop_assert_eq!(schema.problems(&schema.with_defaults(&filled)), schema.problems(&filled));
        }
    }

    #[test]
    fn a_mistake_in_a_manifest_names_its_line(text in mangled(MANIFESTS)) {
        if let Err(error) = Manifest::parse(&text, &mut |_| Json::object([]).try_into()) {
            prop_assert!(error.message.starts_with("loupe.toml") && error.message.contains(char::is_numeric), "{error}");
        }
    }

    #[test]
    fn spans_and_times(span in mangled(&["30s", "1h 30m", "7d", "0", "1.5 years"]), time in mangled(&[r#""2026-03-01T09:30:00.5+02:00""#])) {
        let (span, time) = (prints_back::<Span>(&span), reads_back::<Timestamp>(&time));
        prop_assert!(span.zip(time).is_none_or(|(span, time)| time + span.0 >= time));
    }

    #[test]
    fn a_stored_cell_stays_as_it_is(text in mangled(&["-007.50", "1E3", "yes", "4 March 2026", "2026-03-04 10:00:00.5", "2026-03-04T10:00:00+02:00", "Cards", "[1]"])) {
        for kind in Kind::ALL {
            let field = Field { kind: *kind, options: vec!["cards".into()], ..Field::default() };
            if let Some(stored) = unless_refused(field.store_text(&text)).flatten().filter(|stored| stored != "null") {
                prop_assert_eq!(field.store(&field.read(Some(&stored))), Ok(Some(stored.into_owned())), "{}", kind);
            }
        }
    }

    #[test]
    fn a_trace_has_its_turns_among_its_messages(text in mangled(&[r#"{"messages":[{"role":"user","content":[{"text":"a"}]},
        {"role":"assistant","tool_calls":[{"function":{"name":"f","arguments":"{}"}}]},{"role":"assistant","content":"1"}]}"#])) {
        if let Some((transcript, _)) = text.parse().ok().and_then(|trace| Transcript::of_proposer(&trace)) {
            prop_assert!(transcript.turns().all(|turn| turn <= transcript.messages.len()) && !transcript.opening().is_null());
        }
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn nothing_before_it_hides_an_answer_to_a_card(before in mangled(&["cd /a && loupe queue list | grep -v 'x' # b"])) {
        let input = &Json::object([("command", format!("{before}\nloupe cards allow 1").into())]);
        let call = ToolCall { tool: "Bash", input, cwd: Path::new("/a"), shell_folder: Path::new("/a"), files: &[], settings: &[], workspace: None, own_folders: &[] };
        prop_assert!(HookRules::default().objection(&call).is_some());
    }
}
