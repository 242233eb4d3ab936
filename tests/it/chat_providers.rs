//! What chat providers really do, and what loupe makes of it.

use loupe::decisions::{Decide, DecideOptions, Decision};
use loupe::{Code, Json};
use serde_json::{Value, json as value};

use crate::support::chat::{self, answers, answers_surely, completion, refuses, says};
use crate::support::judge::{Judge, Reply, Request};
use crate::support::scripted::BY_TEXT;
use crate::support::*;

const WITH_TOOL: &str =
    "return (await runTask({ model: 'llm', prompt: 'Go.', tools: [{ appMethod: 'route' }], maxTurns: 2 })).output";
const NEEDS_RESPONSES: &str = "Function tools with reasoning_effort are not supported for small-1 in /v1/chat/completions. \
                               To use function tools, use /v1/responses or set reasoning_effort to 'none'.";

fn desk(api: &str, model: &Judge, more: &str) -> Desk {
    Desk::scripted(&(chat::manifest(api, model).replace(NGRAMS, "") + more), BY_TEXT)
}

fn generate(desk: &Desk, settings: &str) -> loupe::Result<Json> {
    desk.eval(&format!("return (await generateText({{ model: 'llm', prompt: 'Go.', {settings} }})).content"))
}

fn judge(desk: &Desk) -> loupe::Result<Decision> {
    desk.set("agents", "on");
    let decide =
        Decide { state: "my cards".into(), questions: [("team".into(), choice(&["billing", "cards"]))].into() };
    desk.owner.run(decide.with(DecideOptions::judge("llm")))
}

fn has(request: &Request, key: &str) -> bool {
    request.body.get(key).is_some()
}

fn calls_a_tool() -> Value {
    let call =
        value!({"id": "a", "type": "function", "function": {"name": "route", "arguments": r#"{"id":2,"team":"x"}"#}});
    value!({"message": {"role": "assistant", "content": "", "tool_calls": [call]}, "finish_reason": "tool_calls"})
}

#[test]
fn tools_go_through_the_responses_api_where_chat_completions_refuse_them() {
    let thought = value!({"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "sealed"});
    let call =
        value!({"type": "function_call", "call_id": "c1", "name": "route", "arguments": r#"{"id":2,"team":"x"}"#});
    let first = value!([thought, call]);
    let model = Judge::start(move |request, before| match (request.path(), before) {
        ("/v1/chat/completions", _) => refuses(NEEDS_RESPONSES),
        (_, 1) => Reply::Body(value!({"status": "completed", "output": first})),
        _ => Reply::Body(
            value!({"status": "completed", "output": [{"type": "message", "content": [{"type": "output_text", "text": "Done."}]}]}),
        ),
    });
    assert_eq!(desk("openai", &model, "").eval(WITH_TOOL).unwrap().text(), "Done.");
    let [_, _, last] = &model.requests()[..] else { panic!("the refusal is met once") };
    assert_eq!(last.body["store"], false);
    assert_eq!(last.body["tools"][0]["name"], "route");
    assert_eq!(last.body["input"][1], thought);
    assert_eq!(last.body["input"][3]["call_id"], "c1");
}

#[test]
fn with_no_responses_api_either_reasoning_is_turned_off_for_tools() {
    let model = Judge::start(|request, _| match request.path() {
        "/v1/responses" => Reply::Error(404, value!({})),
        _ if request.body["reasoning_effort"] == "none" => says("Done."),
        _ => refuses(NEEDS_RESPONSES),
    });
    assert_eq!(desk("openai", &model, "").eval(WITH_TOOL).unwrap().text(), "Done.");
}

#[test]
fn an_entrys_extra_table_goes_into_each_request() {
    let model = Judge::start(|_, _| says("Done."));
    let desk =
        desk("openai", &model, "extra = { reasoning_effort = 'none', temperature = 0.5, provider = { zdr = true } }");
    generate(&desk, "temperature: 1").unwrap();
    let body = &model.requests()[0].body;
    assert_eq!(body["reasoning_effort"], "none");
    assert_eq!(body["provider"], value!({"zdr": true}));
    assert_eq!(body["temperature"], 1.0, "the caller's own stands");
}

#[test]
fn a_parameter_that_the_model_refuses_is_changed_or_left_out_from_then_on() {
    let model = Judge::start(|request, _| match () {
        _ if has(request, "max_tokens") => {
            refuses("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        }
        _ if has(request, "temperature") => {
            refuses("Unsupported value: 'temperature' does not support 0.2 with this model.")
        }
        _ => says(&request.body["max_completion_tokens"].to_string()),
    });
    let desk = desk("openai", &model, "");
    for requests in [3, 4] {
        assert_eq!(generate(&desk, "temperature: 0.2, maxTokens: 9").unwrap().text(), "9");
        assert_eq!(model.count(), requests);
    }
}

#[test]
fn a_judge_turns_reasoning_off_to_get_log_probabilities_and_does_without_if_it_cannot() {
    for (can_turn_it_off, confidence) in [(true, 0.8), (false, 0.0)] {
        let model = Judge::start(move |request, _| match has(request, "reasoning_effort") {
            true if can_turn_it_off => answers_surely("cards", 0.8, "billing"),
            true => refuses("Unsupported value: 'reasoning_effort' does not support 'none' with this model."),
            false if has(request, "logprobs") => {
                refuses("Unsupported parameter: 'logprobs' is not supported with this model.")
            }
            false if has(request, "temperature") => refuses("Unsupported value: 'temperature'."),
            false => answers("cards"),
        });
        assert_eq!(judge(&desk("openai", &model, "")).unwrap().answers["team"].confidence, confidence);
    }
}

#[test]
fn a_judge_uses_a_tool_where_the_server_has_no_schema() {
    let model = Judge::start(|request, _| match request.path() {
        _ if has(request, "response_format") => refuses("This response_format type is unavailable now"),
        _ if has(request, "output_config") => refuses("output_config.format is not supported by this model"),
        "/v1/messages" => Reply::Body(
            value!({"content": [{"type": "tool_use", "id": "t", "name": "answer", "input": {"team": "cards"}}]}),
        ),
        _ => completion(
            value!({"message": {"tool_calls": [{"function": {"name": "answer", "arguments": "{\"team\":\"cards\"}"}}]}}),
        ),
    });
    for api in ["openai", "anthropic"] {
        assert_eq!(judge(&desk(api, &model, "")).unwrap().answers["team"].value.text(), "cards");
        let sent = model.requests().pop().unwrap().body;
        assert!(sent["tool_choice"].to_string().contains("answer"), "{sent}");
    }
}

#[test]
fn a_failure_that_comes_with_a_status_of_success_is_no_answer() {
    let error = || value!({"code": 402, "message": "Out of credit."});
    for (api, reply, cause) in [
        (
            "openai",
            value!({"choices": [{"message": {"content": "Half"}, "finish_reason": "error"}]}),
            "failed while it answered",
        ),
        ("openai", value!({"choices": [{"message": {"content": "Half"}, "error": error()}]}), "Out of credit."),
        ("openai", value!({"error": error(), "choices": [{"message": {"content": "Half"}}]}), "wants payment"),
        (
            "openai-responses",
            value!({"status": "failed", "error": {"message": "It broke."}, "output": []}),
            "It broke.",
        ),
        (
            "openai-responses",
            value!({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}, "output": []}),
            "cut off",
        ),
        (
            "anthropic",
            value!({"content": [], "stop_reason": "refusal", "stop_details": {"category": "cyber", "explanation": "Malware."}}),
            "cyber. Malware.",
        ),
    ] {
        let model = Judge::start(move |_, _| Reply::Body(reply.clone()));
        refused(generate(&desk(api, &model, ""), ""), Code::MethodFailed, cause);
    }
}

#[test]
fn content_in_parts_and_an_error_in_a_list_are_read() {
    let parts = value!([{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "One, "}, {"type": "text", "text": "two."}]);
    let model = Judge::start(move |_, before| match before {
        0 => completion(value!({"message": {"content": parts}, "finish_reason": "stop"})),
        _ => Reply::Error(400, value!([{"error": {"code": 400, "message": "Unknown name."}}])),
    });
    let desk = desk("openai", &model, "");
    assert_eq!(generate(&desk, "").unwrap().text(), "One, two.");
    refused(generate(&desk, ""), Code::MethodFailed, "It said: Unknown name.");
}

#[test]
fn a_server_that_ignores_tool_choice_is_given_no_tools_for_the_last_turn() {
    let model =
        Judge::start(|request, _| if has(request, "tools") { completion(calls_a_tool()) } else { says("Done.") });
    assert_eq!(desk("openai", &model, "").eval(WITH_TOOL).unwrap().text(), "Done.");
}

#[test]
fn input_that_ollama_has_dropped_is_noticed() {
    for (words, tokens_read, is_dropped) in
        [(5_000, 4_096, true), (20_000, 3_000, true), (3_000, 3_100, false), (5, 12, false)]
    {
        let choices = value!([{"message": {"content": "Done."}, "finish_reason": "stop"}]);
        let reply =
            value!({"system_fingerprint": "fp_ollama", "choices": choices, "usage": {"prompt_tokens": tokens_read}});
        let model = Judge::start(move |_, _| Reply::Body(reply.clone()));
        let generated = generate(&desk("openai", &model, ""), &format!("system: 'word '.repeat({words})"));
        assert_eq!(
            generated.is_err_and(|error| error.message.contains("OLLAMA_CONTEXT_LENGTH")),
            is_dropped,
            "{words}"
        );
    }
}

#[test]
fn anthropic_gets_room_to_think_unless_the_model_cannot_write_that_much() {
    let model = Judge::start(|request, _| match request.body["max_tokens"].as_u64() {
        Some(4_096) => Reply::Body(value!({"content": [{"type": "text", "text": "Done."}], "stop_reason": "end_turn"})),
        _ => refuses("max_tokens: 16000 > 4096, which is the maximum allowed number of output tokens"),
    });
    assert_eq!(generate(&desk("anthropic", &model, ""), "").unwrap().text(), "Done.");
    assert_eq!(model.requests()[0].body["max_tokens"], 16_000);
}
