//! The Anthropic Messages API.

use reqwest::blocking::{Client, RequestBuilder};

use super::dialect::Dialect;
use super::{ANSWER_TOOL, Message, Read, ToolCall, Turn, Unusable, present, text};
use crate::domain::config::chat_model::ChatModel;
use crate::domain::json::Json;

/// The one that `@anthropic-ai/sdk` 1.25 sends.
const VERSION: &str = "2026-10-21";
/// The API requires a limit, and thinking counts against it. Anthropic's own clients stream a much longer answer.
const MAX_TOKENS: u64 = 16_000;
const LOW_MAX_TOKENS: u64 = 4_096;

pub fn post(client: &Client, base: &str) -> RequestBuilder {
    client.post(format!("{}/v1/messages", base.trim_end_matches("/v1"))).header("anthropic-version", VERSION)
}

pub fn request(model: &ChatModel, turn: &Turn, dialect: Dialect) -> Json {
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
    let mut tools = has_tools.then(|| tools.collect::<Json>());
    let mut tool_choice = (has_tools && turn.must_answer).then(|| Json::object([("type", "none".into())]));
    let (mut system, mut output_config) =
        (Json::from(system.first().and_then(|message| message.content.clone())), None);
    if let Some(schema) = turn.schema.clone().filter(|_| turn.is_judging) {
        // The questions are the same for every row, and Anthropic caches only what is marked.
        let cached = ("cache_control", Json::object([("type", "ephemeral".into())]));
        system = Json::Array(vec![Json::object([("type", "text".into()), ("text", system), cached])]);
        if dialect.refuses_schema {
            let name = || ("name", ANSWER_TOOL.into());
            tools = Some(Json::Array(vec![Json::object([name(), ("input_schema", schema)])]));
            tool_choice = (!dialect.refuses_forced_tool).then(|| Json::object([("type", "tool".into()), name()]));
        } else {
            let format = Json::object([("type", "json_schema".into()), ("schema", schema)]);
            output_config = Some(Json::object([("format", format)]));
        }
    }
    let usual_limit = if dialect.has_low_limit { LOW_MAX_TOKENS } else { MAX_TOKENS };
    present([
        ("model", model.model.as_str().into()),
        ("max_tokens", turn.max_tokens.or(model.max_tokens).unwrap_or(usual_limit).into()),
        ("system", system),
        ("messages", messages.collect()),
        ("tools", tools.into()),
        ("tool_choice", tool_choice.into()),
        ("output_config", output_config.into()),
    ])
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

pub fn read(reply: &Json) -> Read {
    let blocks = reply.get("content").and_then(Json::as_array).ok_or(Unusable::Malformed)?;
    let of_kind = |kind: &'static str| blocks.iter().filter(move |block| text(block, "type") == Some(kind));
    let content: String = of_kind("text").filter_map(|block| text(block, "text")).collect();
    match text(reply, "stop_reason") {
        Some("refusal") => {
            let details = reply.get("stop_details").unwrap_or(&Json::Null);
            let category = text(details, "category").map(|category| format!("Its category: {category}. "));
            let why = text(details, "explanation").unwrap_or(&content);
            return Err(Unusable::Refused(category.unwrap_or_default() + why));
        }
        Some("schema_enforcement_failed") => return Err(Unusable::Refused("It could not keep to the schema.".into())),
        Some("max_tokens" | "model_context_window_exceeded") => return Err(Unusable::CutOff),
        _ => {}
    }
    let call = |block: &Json| {
        Some(ToolCall::new(text(block, "id")?.into(), text(block, "name")?, block.get("input")?.to_string()))
    };
    let message = Message {
        role: "assistant".into(),
        tool_calls: of_kind("tool_use").map(call).collect::<Option<_>>().ok_or(Unusable::Malformed)?,
        content: Some(content).filter(|content| !content.is_empty()),
        tool_call_id: None,
        native: Some(blocks.iter().cloned().collect()),
    };
    Ok((message, Vec::new()))
}
