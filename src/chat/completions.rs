//! The OpenAI chat completions API, which Ollama, llama.cpp, vLLM and OpenRouter speak too.

use super::dialect::Dialect;
use super::{ANSWER_TOOL, Message, Read, Token, ToolCall, Turn, Unusable, has, items, present, text};
use crate::domain::config::chat_model::ChatModel;
use crate::domain::json::Json;

pub fn request(model: &ChatModel, turn: &Turn, dialect: Dialect) -> Json {
    let (mut tools, mut tool_choice, mut format) = (None, None, None);
    let may_offer_tools = !(turn.must_answer && dialect.ignores_tool_choice);
    if may_offer_tools && !turn.tools.is_empty() {
        (tools, tool_choice) = (Some(Json::Array(turn.tools.clone())), turn.must_answer.then_some("none".into()));
    }
    // Several servers enforce a format by a grammar, which leaves the model no way to call a tool.
    match turn.schema.clone().filter(|_| turn.must_answer || turn.tools.is_empty()) {
        Some(schema) if dialect.refuses_schema => {
            let function = |parameters: Json| {
                let function = present([("name", ANSWER_TOOL.into()), ("parameters", parameters)]);
                Json::object([("type", "function".into()), ("function", function)])
            };
            tools = Some(Json::Array(vec![function(schema)]));
            tool_choice = (!dialect.refuses_forced_tool).then(|| function(Json::Null));
        }
        Some(schema) => {
            let strict = turn.is_judging.then_some(true);
            let named = present([("name", "output".into()), ("schema", schema), ("strict", strict.into())]);
            format = Some(Json::object([("type", "json_schema".into()), ("json_schema", named)]));
        }
        None => {}
    }
    let limit = if dialect.wants_max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
    present([
        ("model", model.model.as_str().into()),
        ("messages", turn.messages.iter().map(sent).collect()),
        ("tools", tools.into()),
        ("tool_choice", tool_choice.into()),
        ("response_format", format.into()),
        ("temperature", dialect.temperature(turn).into()),
        ("logprobs", dialect.top_logprobs(turn).map(|_| true).into()),
        ("top_logprobs", dialect.top_logprobs(turn).into()),
        ("reasoning_effort", dialect.reasoning_effort(turn).into()),
        (limit, turn.max_tokens.or(model.max_tokens).into()),
    ])
}

fn sent(message: &Message) -> Json {
    match &message.native {
        Some(native @ Json::Object(_)) => native.clone(),
        _ => Json::of(&Message { native: None, ..message.clone() }).unwrap_or_default(),
    }
}

pub fn read(reply: &Json) -> Read {
    let choice = items(reply.get("choices")).first().unwrap_or(&Json::Null);
    let finish = text(choice, "finish_reason");
    // OpenRouter reports a failure in mid-answer with a status of 200, and with the text so far.
    let error = [reply, choice].into_iter().find(|part| has(part, "error")).and_then(|part| part.get("error"));
    if error.is_some() || finish == Some("error") {
        return Err(Unusable::Failed(error.cloned().unwrap_or_default()));
    }
    let message = choice.get("message").ok_or(Unusable::Malformed)?;
    let parts = |kind: &'static str| {
        let of_kind = items(message.get("content")).iter().filter(move |part| text(part, "type") == Some(kind));
        of_kind.filter_map(|part| text(part, kind)).collect::<String>()
    };
    let refusal = text(message, "refusal").unwrap_or_default().to_owned() + &parts("refusal");
    match finish {
        _ if !refusal.is_empty() => return Err(Unusable::Refused(refusal)),
        Some("content_filter") => return Err(Unusable::Refused("A content filter stopped it.".into())),
        Some("length") => return Err(Unusable::CutOff),
        _ => {}
    }
    let call = |(i, call): (usize, &Json)| {
        let (id, function) = (text(call, "id").map_or(format!("call_{i}"), str::to_owned), call.get("function")?);
        Some(ToolCall::new(id, text(function, "name")?, function.get("arguments")?.text()))
    };
    let calls = items(message.get("tool_calls"));
    let tool_calls: Vec<ToolCall> =
        calls.iter().enumerate().map(call).collect::<Option<_>>().ok_or(Unusable::Malformed)?;
    let content = match text(message, "content") {
        Some(content) => Some(content.to_owned()),
        // A message that is sent back needs either a content or a call.
        None => Some(parts("text")).filter(|content| !content.is_empty() || tool_calls.is_empty()),
    };
    // Some reasoning models refuse a tool's result unless the thoughts behind the call come back with it.
    let has_thoughts = ["reasoning", "reasoning_details", "reasoning_content"].iter().any(|key| has(message, key))
        || calls.iter().any(|call| has(call, "extra_content"));
    let native = (has_thoughts && !tool_calls.is_empty()).then(|| message.clone());
    let tokens = Token::all(choice.get("logprobs").and_then(|logprobs| logprobs.get("content")));
    Ok((Message { role: "assistant".into(), content, tool_calls, native, ..Message::default() }, tokens))
}
