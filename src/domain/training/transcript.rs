//! A trace, in the shape that chat templates take: up to the model's last answer, with tool calls' arguments as objects.

use serde::{Deserialize, Serialize};

use crate::domain::json::Json;
use crate::domain::queue::schema::{self, Schema};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Transcript {
    pub messages: Vec<Json>,
    pub tools: Json,
    pub schema: Option<Schema>,
    /// The answer is text, and not JSON.
    pub is_text: bool,
}

fn role(message: &Json) -> &str {
    message.get("role").and_then(Json::as_str).unwrap_or_default()
}

/// A message's tool calls, each as `{ name, arguments }`.
pub fn calls(message: &Json) -> Vec<Json> {
    let call = |call: &Json| {
        let function = call.get("function")?;
        let arguments = function.get("arguments").cloned().unwrap_or(Json::object([]));
        let parsed = arguments
            .as_str()
            .and_then(|text| if text.trim().is_empty() { Some(Json::object([])) } else { text.parse().ok() });
        Some(Json::object([("name", function.get("name")?.clone()), ("arguments", parsed.unwrap_or(arguments))]))
    };
    message.get("tool_calls").and_then(Json::as_array).unwrap_or_default().iter().filter_map(call).collect()
}

/// The assistant's message that has this output.
pub fn answer(output: &Json, is_text: bool) -> Json {
    Json::object([
        ("role", "assistant".into()),
        ("content", if is_text { output.text() } else { output.to_string() }.into()),
    ])
}

/// Templates join `content` to other text, so it is never `null`, or a list of parts.
fn content(message: &Json) -> String {
    match message.get("content") {
        Some(Json::Array(parts)) => parts.iter().filter_map(|part| part.get("text")?.as_str()).collect(),
        other => other.filter(|content| !content.is_null()).map(Json::text).unwrap_or_default(),
    }
}

fn tidied(message: &Json) -> Json {
    let ids = message
        .get("tool_calls")
        .and_then(Json::as_array)
        .unwrap_or_default()
        .iter()
        .map(|call| call.get("id").cloned());
    let call = |(function, id): (Json, Option<Json>)| {
        Json::object([("id", id.into()), ("type", "function".into()), ("function", function)])
    };
    let calls: Vec<Json> = calls(message).into_iter().zip(ids).map(call).collect();
    let role = if role(message) == "developer" { "system" } else { role(message) };
    let more = ["tool_call_id", "name"].into_iter().filter_map(|key| Some((key, message.get(key)?.clone())));
    let calls = (!calls.is_empty()).then_some(("tool_calls", Json::Array(calls)));
    Json::object([("role", role.into()), ("content", content(message).into())].into_iter().chain(more).chain(calls))
}

impl Transcript {
    /// With the last message.
    fn of(trace: &Json) -> Option<(Self, &Json)> {
        let (last, earlier) = trace.get("messages")?.as_array()?.split_last()?;
        let tools = Json::Array(trace.get("tools").and_then(Json::as_array).unwrap_or_default().to_vec());
        let transcript = Self { messages: earlier.iter().map(tidied).collect(), tools, schema: None, is_text: false };
        (role(last) == "assistant" && !earlier.is_empty() && earlier.iter().all(|it| !role(it).is_empty()))
            .then_some((transcript, last))
    }

    /// An outside proposer's, with the JSON that it ends in.
    pub fn of_proposer(trace: &Json) -> Option<(Self, Json)> {
        let (transcript, last) = Self::of(trace)?;
        Some((transcript, schema::json_in(&content(last)).ok()?))
    }

    /// A `runTask`'s, with its output. Answers that were sent back are left out, with the complaints about them.
    pub fn of_task(trace: &Json) -> Option<(Self, Json)> {
        let (mut transcript, _) = Self::of(trace)?;
        let mut follows_misfit = false;
        transcript.messages.retain(|message| {
            let is_misfit = role(message) == "assistant" && message.get("tool_calls").is_none();
            !(std::mem::replace(&mut follows_misfit, is_misfit) | is_misfit)
        });
        transcript.schema = trace.get("outputSchema").cloned().map(Schema::try_from).transpose().ok()?;
        transcript.is_text = transcript.schema.is_none();
        Some((transcript, trace.get("output")?.clone()))
    }

    pub fn fits(&self, output: &Json) -> bool {
        self.schema
            .as_ref()
            .map_or(!self.is_text || output.as_str().is_some(), |schema| schema.problems(output).is_empty())
    }

    pub fn has_tools(&self) -> bool {
        self.tools.as_array().is_some_and(|tools| !tools.is_empty())
    }

    /// What the model was given before it did anything.
    pub fn opening(&self) -> Json {
        self.messages[..self.turns().next().unwrap_or(self.messages.len())].iter().cloned().collect()
    }

    /// The place of each message in which the model called tools, and then that of its answer.
    pub fn turns(&self) -> impl Iterator<Item = usize> {
        let calling = self.messages.iter().enumerate().filter(|(_, message)| message.get("tool_calls").is_some());
        calling.map(|(i, _)| i).chain([self.messages.len()])
    }
}
