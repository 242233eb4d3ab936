//! `hook`: puts a coding agent's tool calls behind cards.
//!
//! The agent lets a call through if its hook runs out of time, or ends with any status but 0 or 2. So this denies
//! in good time, and every failure, signal and panic ends it with 2.

use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use clap::Subcommand;
use serde::Deserialize;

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
    ClaudeCode {
        /// Print what to paste into the agent's settings. loupe installs nothing
        #[arg(long)]
        print_settings: bool,
        /// Deny after this long with no answer. It must be well under the agent's own limit for a hook
        #[arg(long, default_value = "9m", value_name = "TIME")]
        timeout: Span,
        /// The task to show on its cards
        #[arg(long, value_name = "ID")]
        task: Option<TaskId>,
    },
}

#[derive(Deserialize)]
struct Input {
    tool_name: String,
    tool_input: Json,
    cwd: Option<PathBuf>,
    tool_use_id: Option<String>,
}

impl Hook {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let Self::ClaudeCode { print_settings, timeout, task } = self;
        if print_settings {
            return settings(globals, timeout, task).map(|()| Exit::Done);
        }
        crate::sys::signals::exit_when_asked(2);
        let ((sender, receiver), globals) = (mpsc::channel(), globals.clone());
        std::thread::spawn(move || sender.send(decide(&globals, timeout.0, task)));
        let decided =
            receiver.recv_timeout(timeout.0 + GRACE).unwrap_or_else(|_| Err(Error::internal("It did not finish.")));
        let printed = decided.and_then(|decision| {
            let Some((is_allowed, reason)) = decision else { return Ok(()) };
            let output = [
                ("hookEventName", "PreToolUse".into()),
                ("permissionDecision", if is_allowed { "allow" } else { "deny" }.into()),
                ("permissionDecisionReason", reason.into()),
            ];
            let line = writeln!(std::io::stdout(), "{}", Json::object([("hookSpecificOutput", Json::object(output))]));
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
fn decide(globals: &Globals, timeout: Duration, task_id: Option<TaskId>) -> Result<Option<(bool, String)>> {
    let Input { tool_name, mut tool_input, cwd, tool_use_id } = json("The hook's input", "@-")?;
    let session = globals.script_session()?;
    session.require_agent("The hook")?;
    let cwd = resolved(&cwd.or(std::env::current_dir().ok()).unwrap_or_default());
    let file = ["file_path", "notebook_path", "path"].iter().find_map(|key| tool_input.get(key)?.as_str());
    let (file, workspace) = (file.map(|file| resolved(&cwd.join(file))), session.engine().map(|engine| engine.root()));
    let project = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let plans = std::env::home_dir().map(|home| home.join(".claude/plans"));
    let own_folders: &Vec<PathBuf> = &[project, plans].iter().flatten().map(|folder| resolved(folder)).collect();
    let call = ToolCall { tool: &tool_name, input: &tool_input, cwd: &cwd, file, workspace, own_folders };
    let Some(does) = session.run(ShowHookRules::default())?.objection(&call) else { return Ok(None) };
    // A command's description changes from one try to the next, and must not make it another action.
    let described = match &mut tool_input {
        Json::Object(input) if tool_name == "Bash" => input.shift_remove("description"),
        _ => None,
    };
    let described = described.map(|text| format!(" The agent says: {}", text.text())).unwrap_or_default();
    let id = tool_use_id.map(|id| format!(" ({id})")).unwrap_or_default();
    let action = Guard {
        name: format!("claude-code.{tool_name}"),
        details: Json::object([("input", tool_input), ("cwd", cwd.display().to_string().into())]),
        summary: Some(format!("This call{id} {does}.{described}")),
    };
    let guarded = until_answered(&session, Mandate { task_id, confirmation_id: None }, &action, Some(timeout), drop)?;
    let next = if guarded.outcome == GuardOutcome::Held {
        " Tell the user, and try the same call once it is allowed."
    } else {
        ""
    };
    // An `allow` skips the agent's own prompt, which only a person's answer may do.
    Ok((guarded.outcome != GuardOutcome::Pass).then_some((guarded.may_act(), guarded.message + next)))
}

/// With links followed as far as the path exists, and no `..` left.
fn resolved(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |so_far, part| match part {
        Component::ParentDir => so_far.parent().unwrap_or(&so_far).into(),
        part => so_far.join(part).canonicalize().unwrap_or_else(|_| so_far.join(part)),
    })
}

fn settings(globals: &Globals, timeout: Span, task: Option<TaskId>) -> Result<()> {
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
    command.extend(["hook", "claude-code", "--timeout", &timeout.to_string()].map(String::from));
    command.extend(task.into_iter().flat_map(|task| ["--task".into(), task.to_string()]));
    let command =
        shlex::try_join(command.iter().map(String::as_str)).map_err(|cause| Error::invalid(cause.to_string()))?;
    // The shell turns a missing program or a crash into the one failure that blocks.
    let seconds = (timeout.0 + MARGIN).as_secs();
    let hook = Json::object([
        ("type", "command".into()),
        ("command", format!("{command} || exit 2").into()),
        ("timeout", seconds.into()),
    ]);
    let group = Json::object([("matcher", "*".into()), ("hooks", Json::Array(vec![hook]))]);
    let settings = Json::object([("hooks", Json::object([("PreToolUse", Json::Array(vec![group]))]))]);
    globals.output().emit(&settings, Json::pretty)
}
