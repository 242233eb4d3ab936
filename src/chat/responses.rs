//! OpenAI's Responses API. Nothing is stored with the provider, so each turn sends the whole transcript.

use super::dialect::Dialect;
use super::{Message, Read, Token, ToolCall, Turn, Unusable, has, items, present, text};
use crate::domain::config::chat_model::ChatModel;
use crate::domain::json::Json;

pub fn request(model: &ChatModel, turn: &Turn, dialect: Dialect) -> Json {
    let tools = turn.tools.iter().filter_map(|tool| tool.get("function")).map(|function| {
        let part = |key: &'static str| (key, function.get(key).cloned().unwrap_or_default());
        // A strict tool has to list every property as required, which users' schemas need not.
        present([
            ("type", "function".into()),
            part("name"),
            part("description"),
            part("parameters"),
            ("strict", false.into()),
        ])
    });
    let has_tools = !turn.tools.is_empty();
    let format = turn.schema.clone().filter(|_| turn.must_answer || !has_tools).map(|schema| {
        let (kind, strict) = (("type", "json_schema".into()), ("strict", turn.is_judging.into()));
        Json::object([("format", Json::object([kind, ("name", "output".into()), ("schema", schema), strict]))])
    });
    let top_logprobs = dialect.top_logprobs(turn);
    present([
        ("model", model.model.as_str().into()),
        ("input", turn.messages.iter().flat_map(input_items).collect()),
        ("store", false.into()),
        ("tools", has_tools.then(|| tools.collect::<Json>()).into()),
        ("tool_choice", (has_tools && turn.must_answer).then_some("none").into()),
        ("text", format.into()),
        ("temperature", dialect.temperature(turn).into()),
        ("include", top_logprobs.map(|_| Json::from_iter(["message.output_text.logprobs"])).into()),
        ("top_logprobs", top_logprobs.into()),
        ("reasoning", dialect.reasoning_effort(turn).map(|effort| Json::object([("effort", effort.into())])).into()),
        ("max_output_tokens", turn.max_tokens.or(model.max_tokens).into()),
    ])
}

fn input_items(message: &Message) -> Vec<Json> {
    // Reasoning items are encrypted, and have to go back with the calls that they led to.
    if let Some(Json::Array(output)) = &message.native {
        return output.clone();
    }
    if let Some(id) = &message.tool_call_id {
        let output = ("output", message.content.clone().unwrap_or_default().into());
        return vec![Json::object([("type", "function_call_output".into()), ("call_id", id.as_str().into()), output])];
    }
    let said = |content: &str| Json::object([("role", message.role.as_str().into()), ("content", content.into())]);
    let call = |call: &ToolCall| {
        Json::object([
            ("type", "function_call".into()),
            ("call_id", call.id.as_str().into()),
            ("name", call.function.name.as_str().into()),
            ("arguments", call.function.arguments.as_str().into()),
        ])
    };
    message.content.as_deref().map(said).into_iter().chain(message.tool_calls.iter().map(call)).collect()
}

pub fn read(reply: &Json) -> Read {
    let why_incomplete = reply.get("incomplete_details").and_then(|details| text(details, "reason"));
    match (text(reply, "status"), why_incomplete) {
        (_, Some("max_output_tokens")) => return Err(Unusable::CutOff),
        (_, Some("content_filter")) => return Err(Unusable::Refused("A content filter stopped it.".into())),
        (None | Some("completed"), _) if !has(reply, "error") => {}
        _ => return Err(Unusable::Failed(reply.get("error").cloned().unwrap_or_default())),
    }
    let output = reply.get("output").and_then(Json::as_array).ok_or(Unusable::Malformed)?;
    let of_kind = |kind: &'static str| output.iter().filter(move |item| text(item, "type") == Some(kind));
    // Commentary is what the model says on its way to the answer.
    let answers = of_kind("message").filter(|message| text(message, "phase") != Some("commentary"));
    let parts: Vec<&Json> = answers.flat_map(|message| items(message.get("content"))).collect();
    if let Some(why) = parts.iter().find_map(|part| text(part, "refusal")) {
        return Err(Unusable::Refused(why.to_owned()));
    }
    let call = |item: &Json| {
        Some(ToolCall::new(text(item, "call_id")?.into(), text(item, "name")?, text(item, "arguments")?.into()))
    };
    let tool_calls: Vec<ToolCall> =
        of_kind("function_call").map(call).collect::<Option<_>>().ok_or(Unusable::Malformed)?;
    let content: String = parts.iter().filter_map(|part| text(part, "text")).collect();
    let message = Message {
        role: "assistant".into(),
        content: (!content.is_empty() || tool_calls.is_empty()).then_some(content),
        tool_calls,
        tool_call_id: None,
        native: Some(output.iter().cloned().collect()),
    };
    Ok((message, parts.iter().flat_map(|part| Token::all(part.get("logprobs"))).collect()))
}
