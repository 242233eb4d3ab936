//! The engine's part in `runTask`: a turn with the model, its tools, and the check of its answer.

use std::sync::Arc;

use serde::Deserialize;

use super::ScriptRun;
use crate::chat::{Chat, Turn};
use crate::domain::error::{Code, Error, Result};
use crate::domain::json::Json;
use crate::domain::queue::jewel::{Entry, placed};
use crate::domain::queue::method::Method;
use crate::domain::queue::schema::{Schema, json_in};
use crate::domain::time::Span;
use crate::engine::handle::Core;
use crate::engine::tables::Mirror;
use crate::engine::training;

/// A tool may use tools of its own, to this depth.
const DEPTH: usize = 3;

#[derive(Deserialize)]
struct TaskRequest {
    tools: Vec<Tool>,
    /// Read here so that a mistake in it costs no request.
    #[serde(rename = "schema")]
    _schema: Option<Schema>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Tool {
    app_method: String,
    description: Option<String>,
    input_schema: Option<Json>,
}

#[derive(Deserialize)]
struct ToolUse {
    method: String,
    /// As the model wrote it.
    input: String,
}

#[derive(Deserialize)]
struct Answer {
    schema: Schema,
    text: String,
}

impl ScriptRun {
    pub(super) fn chat(&self, args: &Json) -> Result<Box<dyn FnOnce() -> Result<Json> + Send>> {
        let (turn, engine, deadline): (Turn, _, _) = (args.to()?, self.engine.clone(), self.deadline);
        let (manifest, name) = (self.manifest.clone(), self.model.clone().or(turn.model.clone()));
        Ok(Box::new(move || {
            let (model, label) = training::find_model(&engine.0, &manifest, name.as_deref(), deadline)?;
            let core = &engine.0;
            let chat = Chat::connect(&model, &core.root, core.dialects.clone(), core.options.deadlines.backoff)?;
            let message = chat.take(&turn, deadline)?.message;
            Ok(Json::object([("model", label.into()), ("message", Json::of(&message)?)]))
        }))
    }

    fn tool(&self, id: &str) -> Result<(Arc<Method>, Entry)> {
        let method = self.manifest.method(id)?;
        let entry = method.script.clone().ok_or_else(|| {
            Error::invalid(format!(
                "{id} is a {} method, whose effects cannot be mirrored. A tool is a TypeScript method.",
                method.kind
            ))
        })?;
        Ok((method, entry))
    }

    /// The tools, as the OpenAI chat API lists them.
    pub(super) fn tools(&self, args: &Json) -> Result<Json> {
        let offer = |Tool { app_method, description, input_schema }: Tool| {
            let (method, _) = self.tool(&app_method)?;
            let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
            let parameters =
                input_schema.map_or_else(|| tool_parameters(&self.engine.0, &method), |it| Ok(Some(it)))?;
            if parameters.is_none() {
                self.findings.warn(unknown_parameters(&method));
            }
            let function = Json::object([
                ("name", app_method.chars().take(64).map(plain).collect::<String>().into()),
                ("description", description.or(method.description.clone()).unwrap_or(method.name.clone()).into()),
                (
                    "parameters",
                    parameters.unwrap_or(Json::object([("type", "object".into()), ("properties", Json::object([]))])),
                ),
            ]);
            Ok(Json::object([("type", "function".into()), ("function", function)]))
        };
        let takes = "prompt, input, tools (each with appMethod, description, inputSchema), outputSchema, model, \
                     temperature, maxTokens, maxTurns";
        super::run::arguments::<TaskRequest>(args, "runTask", takes)?
            .tools
            .into_iter()
            .map(offer)
            .collect::<Result<_>>()
            .map(Json::Array)
    }

    /// What a model has a tool write is never committed: no person has seen it.
    pub(super) fn use_tool(&mut self, mirror: &mut Mirror, args: &Json) -> Result<Json> {
        let ToolUse { method, input } = args.to()?;
        let (method, entry) = self.tool(&method)?;
        method.check_roles(&self.actor)?;
        let input = if input.trim().is_empty() { Json::object([]) } else { input.parse()? };
        let input = method.admit(&input).map(|()| method.with_defaults(&input))?;
        if self.depth == DEPTH {
            return Err(Error::new(Code::Limit, format!("Tools may use tools {DEPTH} deep, and this goes deeper.")));
        }
        let mut run = Self::start_on(&self.engine.0, &self.actor, false, self.model.as_deref())?;
        run.findings = self.findings.clone();
        run.depth = self.depth + 1;
        run.effects = self.effects.clone();
        mirror.begin_trial();
        let ran = run.method(mirror, &entry, input, Span(self.time_left()).min(method.timeout), false);
        mirror.end_trial(ran.is_ok());
        ran.map(|(output, _)| output)
            .map_err(|thrown| Error::new(Code::MethodFailed, placed(&thrown.message, &thrown.stack)))
    }
}

/// The schema with which a method is offered as a tool: its own, or else that of its input's type.
pub fn tool_parameters(core: &Core, method: &Method) -> Result<Option<Json>> {
    match (&method.schema, &method.script) {
        (None, Some(entry)) => core.scripts.parameters(&core.root, entry),
        (schema, _) => Ok(schema.clone().map(Json::from)),
    }
}

pub fn unknown_parameters(method: &Method) -> String {
    format!(
        "The tool {} is offered with no parameters, since its input's type is not a plain object type in its own file. \
         Give the method a `schema` in loupe.toml, or the tool an `inputSchema`.",
        method.id
    )
}

/// `{ output }`, or `{ problem }` in words for the model.
pub fn check(args: &Json) -> Result<Json> {
    let Answer { schema, text } = args.to()?;
    let problem = match json_in(&text) {
        Err(error) => error.message,
        Ok(output) => match &schema.problems(&output)[..] {
            [] => return Ok(Json::object([("output", output)])),
            problems => format!("{}.", Schema::listed(problems)),
        },
    };
    Ok(Json::object([("problem", problem.into())]))
}
