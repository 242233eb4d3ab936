//! The OpenAI chat completions API, which Ollama, llama.cpp, vLLM and OpenRouter speak too.

use reqwest::blocking::{Client, RequestBuilder};

use super::{Message, ToolCall, Turn, Unusable, present, text};
use crate::domain::config::chat_model::ChatModel;
use crate::domain::error::Result;
use crate::domain::json::Json;

pub fn request(client: &Client, base: &str, model: &ChatModel, turn: &Turn) -> Result<RequestBuilder> {
    let has_tools = !turn.tools.is_empty();
    // Several servers enforce a format by a grammar, which leaves the model no way to call a tool.
    let format = turn.schema.clone().filter(|_| turn.must_answer || !has_tools).map(|schema| {
        let named = Json::object([("name", "output".into()), ("schema", schema)]);
        Json::object([("type", "json_schema".into()), ("json_schema", named)])
    });
    // OpenAI's reasoning models refuse the older name, Ollama ignores the newer, and Gemini refuses both at once.
    let is_openai =
        model.base_url.host_str().is_some_and(|host| host == "api.openai.com" || host.ends_with(".azure.com"));
    let sent = |message: &Message| message.native.clone().map_or_else(|| Json::of(message), Ok);
    let body = present([
        ("model", model.model.as_str().into()),
        ("messages", Json::Array(turn.messages.iter().map(sent).collect::<Result<_>>()?)),
        ("tools", has_tools.then(|| Json::Array(turn.tools.clone())).into()),
        ("tool_choice", (has_tools && turn.must_answer).then_some("none").into()),
        ("response_format", format.into()),
        ("temperature", turn.temperature.into()),
        (if is_openai { "max_completion_tokens" } else { "max_tokens" }, turn.max_tokens.or(model.max_tokens).into()),
    ]);
    Ok(client.post(format!("{base}/chat/completions")).body(body.to_string()))
}

pub fn read(reply: &Json) -> Result<Message, Unusable> {
    let choice = reply.get("choices").and_then(|choices| choices.as_array()?.first()).ok_or(Unusable::Malformed)?;
    let message = choice.get("message").ok_or(Unusable::Malformed)?;
    match (text(choice, "finish_reason"), text(message, "refusal").filter(|why| !why.is_empty())) {
        (_, Some(why)) => return Err(Unusable::Refused(why.to_owned())),
        (Some("content_filter"), _) => return Err(Unusable::Refused("A content filter stopped it.".into())),
        (Some("length"), _) => return Err(Unusable::CutOff),
        _ => {}
    }
    let call = |(i, call): (usize, &Json)| {
        let (id, function) = (text(call, "id").map_or(format!("call_{i}"), str::to_owned), call.get("function")?);
        Some(ToolCall::new(id, text(function, "name")?, function.get("arguments")?.text()))
    };
    let calls = message.get("tool_calls").and_then(Json::as_array).unwrap_or_default().iter().enumerate().map(call);
    let tool_calls: Vec<ToolCall> = calls.collect::<Option<_>>().ok_or(Unusable::Malformed)?;
    // A message that is sent back needs one or the other.
    let content = text(message, "content").or(tool_calls.is_empty().then_some("")).map(str::to_owned);
    // Some reasoning models refuse a tool's result unless the thoughts behind the call come back with it.
    let has = |object: &Json, key| object.get(key).is_some_and(|value| !value.is_null());
    let is_signed = |call: &Json| has(call, "extra_content");
    let has_thoughts = has(message, "reasoning_details")
        || has(message, "reasoning_content")
        || message.get("tool_calls").and_then(Json::as_array).is_some_and(|calls| calls.iter().any(is_signed));
    let native = (has_thoughts && !tool_calls.is_empty()).then(|| message.clone());
    Ok(Message { role: "assistant".into(), content, tool_calls, native, ..Message::default() })
}
