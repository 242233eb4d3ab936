//! `runTask` and `generateText`, against both chat APIs on loopback.

use loupe::Code;
use serde_json::{Value, json as value};

use crate::support::judge::{Judge, KEY, Reply};
use crate::support::scripted::BY_TEXT;
use crate::support::*;

const TASK: &str = "runTask({ prompt: 'Route it.', input: { id: 1 }, tools: [{ appMethod: 'route', description: 'Routes.' }],
    outputSchema: { type: 'object', required: ['team'], properties: { team: { enum: [...(await t.list()).slice(0, 2).map((row) => row.text), null] } } } })";

fn desk(api: &str, model: &Judge, jewel: &str) -> Desk {
    let path = if api == "openai" { "/v1/" } else { "" };
    let entry = format!(
        "[models.default]\napi = '{api}'\nmodel = 'small'\nbase_url = '{}{path}'\nkey_command = ['echo', '{KEY}']",
        model.url()
    );
    Desk::scripted(&format!("autonomy = 'shadow'\n[[methods]]\nid = 'sh'\ncommand = ['true']\n{entry}"), jewel)
}

fn openai(message: Value, finish: &str) -> Reply {
    Reply::Body(
        value!({"id": "c", "object": "chat.completion", "choices": [{"index": 0, "message": message, "finish_reason": finish}]}),
    )
}

fn anthropic(content: Value, stop: &str) -> Reply {
    Reply::Body(value!({"id": "m", "type": "message", "role": "assistant", "content": content, "stop_reason": stop}))
}

fn says(api: &str, text: &str, ends: Option<&str>) -> Reply {
    match api {
        "openai" => openai(value!({"role": "assistant", "content": text, "refusal": null}), ends.unwrap_or("stop")),
        _ => anthropic(value!([{"type": "text", "text": text}]), ends.unwrap_or("end_turn")),
    }
}

/// Routes row 2 twice by its tool, gives an answer outside the enum, and then a good one.
fn converses(api: &'static str) -> Judge {
    Judge::start(move |_, before| {
        let input = value!({"id": 2, "team": "x"});
        match (before, api) {
            (0, "openai") => {
                let call = |id| value!({"id": id, "type": "function", "function": {"name": "route", "arguments": input.to_string()}});
                openai(
                    value!({"role": "assistant", "content": null, "tool_calls": [call("a"), call("b")]}),
                    "tool_calls",
                )
            }
            (0, _) => {
                let call = |id| value!({"type": "tool_use", "id": id, "name": "route", "input": input});
                anthropic(
                    value!([{"type": "thinking", "thinking": "Hm.", "signature": "s"}, call("a"), call("b")]),
                    "tool_use",
                )
            }
            (1, _) => says(api, r#"{"team":"fraud"}"#, None),
            _ => says(api, "```json\n{\"team\":null}\n```", None),
        }
    })
}

#[test]
fn tools_run_on_the_mirror_a_misfit_goes_back_and_the_attached_trace_is_kept() {
    let propose = format!(
        "propose: async () => {{ const {{ output, traceId }} = await {TASK}; await generateText({{ prompt: 'Dropped.' }});
           return {{ input: output.team, reasoning: (await t.get(2)).team, trace: [traceId] }} }},
         grade: async () => ({{ verdict: 'agree', trace: (await generateText({{ prompt: 'Alike?' }})).traceId }})"
    );
    for api in ["openai", "anthropic"] {
        let model = converses(api);
        let desk = desk(api, &model, &propose);
        desk.route(1, "billing");
        let pair = desk.pairs().remove(0);
        assert_eq!(
            (pair.error, pair.reasoning.as_deref(), desk.column("team")),
            (None, Some("x"), "billing,null,null".into())
        );
        let traces: Vec<Value> = pair.traces.iter().map(|trace| trace.to().unwrap()).collect();
        assert_eq!(traces.iter().map(|trace| &trace["phase"]).collect::<Vec<_>>(), ["propose", "grade"]);
        let messages = traces[0]["messages"].as_array().unwrap();
        let roles: Vec<&str> = messages.iter().map(|message| message["role"].as_str().unwrap()).collect();
        assert_eq!(roles, ["system", "user", "assistant", "tool", "tool", "assistant", "user", "assistant"]);
        assert_eq!(
            messages[2]["tool_calls"][1]["function"],
            value!({"name": "route", "arguments": r#"{"id":2,"team":"x"}"#})
        );
        assert!(messages[3]["content"] == r#""jewel:route""# && messages[4].to_string().contains("It is not new."));
        assert!(messages[6].to_string().contains("fraud") && !traces[0].to_string().contains("signature"));

        let requests = model.requests();
        let (first, last) = (&requests[0], &requests[2].body);
        assert!(first.raw.contains(&format!("authorization: Bearer {KEY}")) && first.body["model"] == "small");
        if api == "openai" {
            assert!(first.raw.starts_with("POST /v1/chat/completions ") && first.body.get("response_format").is_none());
            assert_eq!(first.body["tools"][0]["function"]["description"], "Routes.");
            assert_eq!(
                last["response_format"]["json_schema"]["schema"]["properties"]["team"]["enum"],
                value!(["billing", "cards", null])
            );
            assert_eq!((&last["tool_choice"], &last["messages"][4]["tool_call_id"]), (&value!("none"), &value!("b")));
        } else {
            assert!(first.raw.starts_with("POST /v1/messages ") && first.raw.contains("anthropic-version: "));
            assert!(
                first.body["max_tokens"] == 16_000 && first.body["system"].as_str().unwrap().starts_with("Route it.")
            );
            assert_eq!(first.body["tools"][0]["input_schema"]["type"], "object");
            assert_eq!(last["messages"][1]["content"][0]["signature"], "s");
            assert_eq!(
                (&last["messages"][2]["role"], &last["messages"][2]["content"][1]["tool_use_id"]),
                (&value!("user"), &value!("b"))
            );
        }
    }
}

#[test]
fn in_a_method_what_a_model_has_a_tool_write_is_thrown_away() {
    let model = converses("openai");
    let desk = desk("openai", &model, BY_TEXT);
    desk.eval(&format!("await t.update(1, {{ team: 'own' }}); await {TASK}")).unwrap();
    assert_eq!(desk.column("team"), "own,null,null");
}

#[test]
fn each_kind_of_failure_is_named_and_only_passing_ones_are_tried_again() {
    type Case = (fn(&str) -> Reply, &'static str, usize);
    let cases: [Case; 9] = [
        (|api| says(api, "no JSON", None), "within maxTurns (6)", 6),
        (|api| says(api, "{", Some(if api == "openai" { "length" } else { "max_tokens" })), "cut off", 1),
        (|api| says(api, "", Some(if api == "openai" { "content_filter" } else { "refusal" })), "refused to answer", 1),
        (|_| Reply::Status(401, ""), "refused the key", 1),
        (|_| Reply::Status(529, "retry-after-ms: 1\r\n"), "overloaded", 3),
        (|_| Reply::Status(429, "retry-after: 3600\r\n"), "limiting the rate", 1),
        (|_| Reply::Status(500, "x-should-retry: false\r\n"), "HTTP 500", 1),
        (|_| Reply::CutOff, "cannot be reached", 3),
        (|_| Reply::Body(value!({"error": {"message": format!("No {KEY}")}})), "It said: No [secret]", 1),
    ];
    for (api, (reply, cause, requests)) in
        ["openai", "anthropic"].into_iter().flat_map(|api| cases.map(|case| (api, case)))
    {
        let model = Judge::start(move |_, _| reply(api));
        refused(desk(api, &model, BY_TEXT).eval(&format!("await {TASK}")), Code::MethodFailed, cause);
        assert_eq!(model.count(), requests, "{api}: {cause}");
    }
}

#[test]
fn a_task_that_cannot_work_costs_no_request() {
    let model = Judge::start(|_, _| Reply::Hang);
    let desk = desk("openai", &model, BY_TEXT);
    for (more, cause) in [
        ("tools: [{ appMethod: 'sh' }]", "sh is a command method"),
        ("tools: [{ appMethod: 'rout' }]", "Did you mean 'route'?"),
        ("outputSchema: { type: 'thing' }", "not a usable JSON Schema"),
        ("model: 'defaul'", "Did you mean 'default'?"),
    ] {
        refused(desk.eval(&format!("await runTask({{ prompt: 'Go.', {more} }})")), Code::MethodFailed, cause);
    }
    assert_eq!(model.count(), 0);
}
