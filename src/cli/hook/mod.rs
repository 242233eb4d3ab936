//! `hook`: puts a coding agent's tool calls behind cards.
//!
//! An agent may let a call through if its hook runs out of time, or ends with any status but 0 or 2. So this denies
//! in good time, and every failure, signal and panic ends it with 2.

mod agents;
mod input;

use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use clap::{Args, Subcommand};

use self::agents::Agent;
use self::input::Input;
use super::Globals;
use super::arguments::json;
use super::guardrail::until_answered;
use super::output::{Exit, note};
use crate::domain::config::manifest::PRIVATE;
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::hook::ToolCall;
use crate::domain::guardrail::risk::Mandate;
use crate::domain::ids::TaskId;
use crate::domain::json::Json;
use crate::domain::time::Span;
use crate::engine::guardrail::{Guard, GuardOutcome, ShowHookRules};

/// How long past `--timeout` it may take to say so.
const GRACE: Duration = Duration::from_secs(15);
/// The agent's own limit, as the printed settings set it, is this much later than `--timeout`.
const MARGIN: Duration = Duration::from_secs(60);

#[derive(Subcommand)]
pub enum Hook {
    /// Be Claude Code's PreToolUse hook: a risky tool call waits on a card
    ClaudeCode(Flags),
    /// Be Codex's PreToolUse hook
    Codex(Flags),
    /// Be Cursor's preToolUse hook
    Cursor(Flags),
    /// Be Gemini CLI's BeforeTool hook
    Gemini(Flags),
}

#[derive(Args, Clone, Copy)]
pub struct Flags {
    /// Print what to paste into the agent's settings. loupe installs nothing
    #[arg(long)]
    print_settings: bool,
    /// Deny after this long with no answer. It must be well under the agent's own limit for a hook
    #[arg(long, default_value = "9m", value_name = "TIME")]
    timeout: Span,
    /// The task to show on its cards
    #[arg(long, value_name = "ID")]
    task: Option<TaskId>,
}

impl Hook {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let (agent, flags) = match self {
            Self::ClaudeCode(flags) => (Agent::ClaudeCode, flags),
            Self::Codex(flags) => (Agent::Codex, flags),
            Self::Cursor(flags) => (Agent::Cursor, flags),
            Self::Gemini(flags) => (Agent::Gemini, flags),
        };
        if flags.print_settings {
            return settings(globals, agent, flags).map(|()| Exit::Done);
        }
        crate::sys::signals::exit_when_asked(2);
        let ((sender, receiver), globals) = (mpsc::channel(), globals.clone());
        std::thread::spawn(move || sender.send(decide(&globals, agent, flags)));
        let decided = receiver
            .recv_timeout(flags.timeout.0 + GRACE)
            .unwrap_or_else(|_| Err(Error::internal("It did not finish.")));
        let printed = decided.and_then(|decision| {
            let line = agent.output(decision).map_or(Ok(()), |output| writeln!(std::io::stdout(), "{output}"));
            line.map_err(|cause| Error::internal(format!("Its answer could not be written: {cause}.")))
        });
        Ok(printed.map_or_else(
            |error| {
                note(format!("loupe's hook failed, so the call is blocked. {}", error.message));
                Exit::Usage
            },
            |()| Exit::Done,
        ))
    }
}

/// Whether the call is allowed, and why. `None` if it is not loupe's to say.
fn decide(globals: &Globals, agent: Agent, Flags { timeout, task, .. }: Flags) -> Result<Option<(bool, String)>> {
    let input: Input = json("The hook's input", "@-")?;
    let session = globals.script_session()?;
    session.require_agent("The hook")?;
    let (rules, cwd) = (session.run(ShowHookRules::default())?, input.cwd());
    let call = ToolCall {
        tool: &input.tool_name,
        input: &input.tool_input,
        cwd: &cwd,
        shell_folder: &input.shell_folder(),
        files: &input.files(),
        workspace: session.engine().map(|engine| engine.root()),
        own_folders: &input.own_folders(),
        settings: &input::moved_settings(),
    };
    let Some(does) = rules.objection(&call) else { return Ok(None) };
    let Input { tool_name, mut tool_input, tool_use_id, .. } = input;
    // A command's description changes from one try to the next, and must not make it another action.
    let described = match (&mut tool_input, ToolCall::usual_name(&tool_name)) {
        (Json::Object(input), "Bash" | "PowerShell") => input.shift_remove("description"),
        _ => None,
    };
    let described = described.map(|text| format!(" The agent says: {}", text.text())).unwrap_or_default();
    let id = tool_use_id.map(|id| format!(" ({id})")).unwrap_or_default();
    let action = Guard {
        name: format!("{}.{tool_name}", agent.name()),
        details: Json::object([("input", tool_input), ("cwd", cwd.display().to_string().into())]),
        summary: Some(format!("This call{id} {does}.{described}")),
    };
    let mandate = Mandate { task_id: task, confirmation_id: None };
    let guarded = until_answered(&session, mandate, &action, Some(timeout.0), drop)?;
    let next = if guarded.outcome == GuardOutcome::Held {
        " Tell the user, and try the same call once it is allowed."
    } else {
        ""
    };
    // An `allow` skips the agent's own prompt, which only a person's answer may do.
    Ok((guarded.outcome != GuardOutcome::Pass).then_some((guarded.may_act(), guarded.message + next)))
}

fn settings(globals: &Globals, agent: Agent, Flags { timeout, task, .. }: Flags) -> Result<()> {
    let program = std::env::current_exe().map_or("loupe".into(), |path| path.display().to_string());
    let mut command = vec![program];
    match &globals.remote {
        Some(url) => command.extend(["--remote".into(), url.clone()]),
        None => {
            let session = globals.script_session()?;
            session.require_agent("The hook")?;
            let root = session.engine().map(|engine| engine.root().to_owned()).unwrap_or_default();
            command.extend(["-C".into(), root.display().to_string()]);
            command.extend(globals.actor.iter().flat_map(|name| ["--as".into(), name.clone()]));
            if crate::sys::modes::can_write(&root.join(PRIVATE)) {
                note(format!(
                    "Warning: this account can write {}. An agent that runs under it can answer its own cards, if it \
                     finds a command that the hook does not know. To rule that out, run `loupe serve` from another \
                     account or machine, and give the hook --remote and an agent's LOUPE_TOKEN.",
                    root.join(PRIVATE).display()
                ));
            }
        }
    }
    command.extend(["hook", agent.name(), "--timeout", &timeout.to_string()].map(String::from));
    command.extend(task.into_iter().flat_map(|task| ["--task".into(), task.to_string()]));
    let command =
        shlex::try_join(command.iter().map(String::as_str)).map_err(|cause| Error::invalid(cause.to_string()))?;
    note(format!("Add this to {}.", agent.settings_file()));
    // The shell turns a missing program or a crash into the one failure that blocks.
    globals.output().emit(&agent.settings(&format!("{command} || exit 2"), timeout.0 + MARGIN), Json::pretty)
}
