//! A tool call as the agents send it, and the places on this machine that it is about.

use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use crate::domain::guardrail::hook::ToolCall;
use crate::domain::json::Json;

#[derive(Deserialize)]
pub struct Input {
    pub tool_name: String,
    pub tool_input: Json,
    pub tool_use_id: Option<String>,
    /// Cursor sends an empty one.
    cwd: Option<PathBuf>,
    /// Cursor's.
    #[serde(default)]
    workspace_roots: Vec<PathBuf>,
    /// Claude Code's.
    scratchpad_dir: Option<PathBuf>,
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.has_root())
}

/// The files that install hooks, where a variable has moved them from their usual folder.
pub fn moved_settings() -> Vec<PathBuf> {
    let moved = [
        ("CLAUDE_CONFIG_DIR", ["settings.json", "settings.local.json"]),
        ("CODEX_HOME", ["hooks.json", "config.toml"]),
    ];
    let files = moved.into_iter().filter_map(|(variable, names)| {
        let folder = folder_in(variable)?;
        Some(names.map(|name| [resolved(&folder.join(name)), folder.join(name)]))
    });
    files.flatten().flatten().collect()
}

impl Input {
    pub fn cwd(&self) -> PathBuf {
        let given = self.cwd.iter().chain(&self.workspace_roots).find(|folder| !folder.as_os_str().is_empty());
        resolved(&given.cloned().or(std::env::current_dir().ok()).unwrap_or_default())
    }

    pub fn shell_folder(&self) -> PathBuf {
        let named = ["dir_path", "working_directory", "workdir", "cwd"]
            .iter()
            .find_map(|key| self.tool_input.get(key)?.as_str());
        resolved(&self.cwd().join(named.unwrap_or_default()))
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let folder = self.shell_folder();
        ToolCall::paths(&self.tool_input).iter().map(|file| resolved(&folder.join(file))).collect()
    }

    /// The project's, and Claude Code's for its plans, its memory and its scratch files.
    pub fn own_folders(&self) -> Vec<PathBuf> {
        let config = folder_in("CLAUDE_CONFIG_DIR").or(std::env::home_dir().map(|home| home.join(".claude")));
        let (config, temporary) = (resolved(&config.unwrap_or_default()), resolved(&std::env::temp_dir()));
        // These two have the project's name in their paths.
        let is_memory = |it: &Path| it.ends_with("memory") && it.ancestors().nth(2) == Some(&config.join("projects"));
        let is_scratch = |it: &Path| {
            let inside = it.strip_prefix(&temporary).ok().and_then(Path::to_str);
            it.ends_with("scratchpad") && inside.is_some_and(|path| path.starts_with("claude"))
        };
        let files = self.files();
        let found = files.iter().flat_map(|file| file.ancestors()).filter(|it| is_memory(it) || is_scratch(it));
        let known = [folder_in("CLAUDE_PROJECT_DIR"), self.scratchpad_dir.clone()].into_iter().flatten();
        let known =
            known.chain(["plans", "agent-memory"].map(|name| config.join(name))).chain(self.workspace_roots.clone());
        known
            .filter(|folder| folder.has_root())
            .map(|folder| resolved(&folder))
            .chain(found.map(Path::to_owned))
            .collect()
    }
}

/// With links followed as far as the path exists, and no `..` left.
fn resolved(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |so_far, part| match part {
        Component::ParentDir => so_far.parent().unwrap_or(&so_far).into(),
        part => crate::sys::disk::canonical(&so_far.join(part)).unwrap_or_else(|_| so_far.join(part)),
    })
}
