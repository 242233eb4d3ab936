use proptest::prelude::*;

use super::dialect::Dialects;
use super::*;
use crate::domain::config::chat_model::{Api, ChatModel};
use crate::testing::{mangled, seeded};

const REPLIES: &[&str] = &[
    r#"{"choices":[{"finish_reason":"stop","message":{"content":"a","tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]}}]}"#,
    r#"{"stop_reason":"end_turn","content":[{"type":"text","text":"a"},{"type":"tool_use","id":"c","name":"f","input":{}}]}"#,
    r#"{"status":"completed","output":[{"type":"message","content":[{"text":"a","logprobs":[{"token":"a","logprob":-1}]}]}]}"#,
];

proptest! {
    #![proptest_config(seeded(2_000))]

    #[test]
    fn a_usable_reply_can_be_sent_back(text in mangled(REPLIES)) {
        let reply: Json = text.parse().unwrap_or_default();
        for (message, _) in [completions::read(&reply), anthropic::read(&reply), responses::read(&reply)].into_iter().flatten() {
            prop_assert!(message.content.is_some() || message.native.is_some() || !message.tool_calls.is_empty());
        }
    }
}

fn model_at(url: &str) -> ChatModel {
    let (name, key, extra) = Default::default();
    ChatModel {
        name,
        api: Api::Openai,
        base_url: url.parse().unwrap(),
        model: "m".into(),
        key,
        max_tokens: Some(9),
        extra,
    }
}

fn body(model: &ChatModel, turn: &Turn) -> String {
    completions::request(model, turn, Dialects::default().of(model, turn)).to_string()
}

#[test]
fn the_thoughts_behind_a_tool_call_go_back_with_it() {
    let call = r#""id":"c","function":{"name":"f","arguments":"{}"}"#;
    let gemini = format!(r#"{{"role":"assistant","tool_calls":[{{{call},"extra_content":{{"s":1}}}}]}}"#);
    let ollama = format!(r#"{{"role":"assistant","reasoning":"Hm.","tool_calls":[{{{call}}}]}}"#);
    for message in [gemini, ollama] {
        let reply = format!(r#"{{"choices":[{{"message":{message}}}]}}"#).parse().unwrap();
        let turn = Turn { messages: vec![completions::read(&reply).ok().unwrap().0], ..Turn::default() };
        assert!(body(&model_at("http://localhost/v1"), &turn).contains(&message));
    }
}

#[test]
fn openai_gets_the_newer_name_of_the_token_limit_at_each_of_its_hosts() {
    for (host, name) in [
        ("api.openai.com", "max_completion_tokens"),
        ("eu.api.openai.com", "max_completion_tokens"),
        ("team.openai.azure.com", "max_completion_tokens"),
        ("localhost", "max_tokens"),
    ] {
        let body = body(&model_at(&format!("https://{host}/v1")), &Turn::default());
        assert!(body.contains(&format!("\"{name}\":9")), "{host}: {body}");
    }
}
