//! The Anthropic Messages API.

use reqwest::blocking::{Client, RequestBuilder};

use super::{Message, ToolCall, Turn, Unusable, present, text};
use crate::domain::config::chat_model::ChatModel;
use crate::domain::json::Json;

/// The one that `@anthropic-ai/sdk` 1.25 sends.
const VERSION: &str = "2026-10-21";
/// The API requires a limit.
const MAX_TOKENS: u64 = 4_096;

pub fn request(client: &Client, base: &str, model: &ChatModel, turn: &Turn) -> RequestBuilder {
    let (system, rest): (Vec<&Message>, Vec<_>) = turn.messages.iter().partition(|message| message.role == "system");
    let together = |a: &&Message, b: &&Message| (a.role == "assistant") == (b.role == "assistant");
    // The results of one turn's tool calls have to stand in one message.
    let messages = rest.chunk_by(together).map(|run| {
        let role = if run.iter().any(|message| message.role == "assistant") { "assistant" } else { "user" };
        Json::object([("role", role.into()), ("content", run.iter().flat_map(|message| blocks(message)).collect())])
    });
    let tools = turn.tools.iter().filter_map(|tool| tool.get("function")).map(|function| {
        let part = |key: &str| function.get(key).cloned().unwrap_or_default();
        present([("name", part("name")), ("description", part("description")), ("input_schema", part("parameters"))])
    });
    let has_tools = !turn.tools.is_empty();
    let body = present([
        ("model", model.model.as_str().into()),
        ("max_tokens", turn.max_tokens.or(model.max_tokens).unwrap_or(MAX_TOKENS).into()),
        ("system", system.first().and_then(|message| message.content.clone()).into()),
        ("messages", messages.collect()),
        ("tools", has_tools.then(|| tools.collect::<Json>()).into()),
        ("tool_choice", (has_tools && turn.must_answer).then(|| Json::object([("type", "none".into())])).into()),
    ]);
    let url = format!("{}/v1/messages", base.trim_end_matches("/v1"));
    client.post(url).header("anthropic-version", VERSION).body(body.to_string())
}

fn blocks(message: &Message) -> Vec<Json> {
    let content = || message.content.clone().unwrap_or_default();
    match (message.native.as_ref().and_then(Json::as_array), &message.tool_call_id) {
        // Thinking blocks are signed, and have to go back as they came.
        (Some(blocks @ [_, ..]), _) => blocks.to_vec(),
        (_, Some(id)) => {
            vec![Json::object([
                ("type", "tool_result".into()),
                ("tool_use_id", id.as_str().into()),
                ("content", content().into()),
            ])]
        }
        // An empty text is refused.
        _ => {
            let text = Some(content()).filter(|text| !text.trim().is_empty()).unwrap_or("(nothing)".into());
            vec![Json::object([("type", "text".into()), ("text", text.into())])]
        }
    }
}

pub fn read(reply: &Json) -> Result<Message, Unusable> {
    let blocks = reply.get("content").and_then(Json::as_array).ok_or(Unusable::Malformed)?;
    let of_kind = |kind: &'static str| blocks.iter().filter(move |block| text(block, "type") == Some(kind));
    let content: String = of_kind("text").filter_map(|block| text(block, "text")).collect();
    match text(reply, "stop_reason") {
        Some("refusal") => return Err(Unusable::Refused(content)),
        Some("max_tokens" | "model_context_window_exceeded") => return Err(Unusable::CutOff),
        _ => {}
    }
    let call = |block: &Json| {
        Some(ToolCall::new(text(block, "id")?.into(), text(block, "name")?, block.get("input")?.to_string()))
    };
    Ok(Message {
        role: "assistant".into(),
        tool_calls: of_kind("tool_use").map(call).collect::<Option<_>>().ok_or(Unusable::Malformed)?,
        content: Some(content).filter(|content| !content.is_empty()),
        tool_call_id: None,
        native: Some(blocks.iter().cloned().collect()),
    })
}
