//! The hook of each coding agent, given input in the shape that the agent documents.

use std::io::Write;
use std::process::Stdio;

use loupe::guardrail::{AnswerCard, ListCards};
use serde_json::{Value, json};

use crate::support::{Desk, Ran, command};

const AGENTS: [&str; 4] = ["claude-code", "codex", "cursor", "gemini"];

fn input(desk: &Desk, agent: &str, tool: &str, arguments: Value) -> Value {
    let folder = desk.folder.path();
    let mut call = match agent {
        "codex" => json!({"session_id": "s", "turn_id": "t", "transcript_path": null, "cwd": folder, "model": "m",
            "hook_event_name": "PreToolUse", "permission_mode": "default", "tool_use_id": "call_1"}),
        "cursor" => {
            json!({"conversation_id": "c", "generation_id": "g", "cursor_version": "3", "workspace_roots": [folder],
            "hook_event_name": "preToolUse", "cwd": "", "tool_use_id": "abc"})
        }
        "gemini" => {
            json!({"session_id": "s", "transcript_path": "/t.json", "cwd": folder, "hook_event_name": "BeforeTool",
            "timestamp": "2026-01-01T00:00:00Z"})
        }
        _ => {
            json!({"session_id": "s", "cwd": folder, "hook_event_name": "PreToolUse", "scratchpad_dir": "/scratch/own"})
        }
    };
    (call["tool_name"], call["tool_input"]) = (tool.into(), arguments);
    call
}

fn ask(desk: &Desk, agent: &str, input: &Value) -> Ran {
    let mut hook = command(desk.folder.path(), &format!("hook {agent} --timeout 10ms"));
    let mut child = hook
        .env("CLAUDE_CONFIG_DIR", "/config")
        .env_remove("CLAUDE_PROJECT_DIR")
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.to_string().as_bytes()).unwrap();
    Ran::of(child.wait_with_output().unwrap())
}

#[test]
fn each_agent_hears_a_pass_a_denial_and_an_allowance_in_its_own_words() {
    for (agent, shell, pass, decision, allowed) in [
        ("codex", "Bash", "", "hookSpecificOutput.permissionDecision", ""),
        ("cursor", "Shell", r#"{"permission":"allow"}"#, "permission", r#"{"permission":"allow"}"#),
        ("gemini", "run_shell_command", "{}", "decision", r#"{"decision":"allow","reason":"#),
    ] {
        let desk = Desk::new("");
        let run = |line: &str| ask(&desk, agent, &input(&desk, agent, shell, json!({"command": line})));
        assert_eq!(run("ls").stdout.trim(), pass);
        assert_eq!(run("git push").at(decision), "deny");
        let card = desk.run(ListCards::default()).items.remove(0);
        assert_eq!(card.title, format!("{agent}.{shell}"));
        desk.run(AnswerCard { id: card.id, allow: true, ..Default::default() });
        let ran = run("git push");
        assert!(
            ran.status == 0 && ran.stdout.starts_with(allowed) && ran.stdout.is_empty() == allowed.is_empty(),
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn each_agents_tools_fall_under_the_same_rules() {
    let desk = Desk::new("[[hook.rules]]\ntool = 'Bash'\ninput = 'make deploy'");
    let patch = |line: &str| json!({"command": format!("*** Begin Patch\n*** Update File: a.md\n+rm -rf x; sudo ls\n{line}\n*** End Patch")});
    let (file, line) = (|path: &str| json!({"file_path": path}), |line: &str| json!({"command": line}));
    for (is_held, agent, tool, arguments) in [
        (false, "codex", "apply_patch", patch("")),
        (true, "codex", "apply_patch", patch("*** Delete File: methods/pay.ts")),
        (true, "codex", "apply_patch", patch("*** Move to: ../outside.md")),
        (true, "codex", "apply_patch", patch("*** Add File: .codex/hooks.json")),
        (false, "cursor", "Write", file("src/a.rs")),
        (true, "cursor", "Delete", file("methods/pay.ts")),
        (true, "cursor", "MCP:delete_repo", json!({})),
        (true, "cursor", "Shell", line("make deploy")),
        (false, "gemini", "read_file", file("methods/pay.ts")),
        (true, "gemini", "replace", file("methods/pay.ts")),
        (true, "gemini", "write_file", file(".gemini/settings.json")),
        (true, "gemini", "run_shell_command", json!({"command": "rm pay.ts", "dir_path": "methods"})),
        (false, "claude-code", "Write", file("/config/projects/-src-app/memory/MEMORY.md")),
        (false, "claude-code", "Write", file("/config/plans/a.md")),
        (false, "claude-code", "Write", file("/scratch/own/a.py")),
        (true, "claude-code", "Write", file("/config/projects/-src-app/other.jsonl")),
        (true, "claude-code", "Edit", file("/config/settings.json")),
        (true, "claude-code", "Bash", line("echo {} >/config/settings.json")),
        (true, "claude-code", "Bash", line("cp a $CLAUDE_CONFIG_DIR/settings.json")),
        (true, "claude-code", "Delete", file("methods/pay.ts")),
        (true, "claude-code", "PowerShell", line("Remove-Item build -Recurse")),
        (true, "claude-code", "PowerShell", line(r"Set-Content methods\pay.ts x")),
        (false, "claude-code", "PowerShell", line("Remove-Item a.txt")),
    ] {
        let ran = ask(&desk, agent, &input(&desk, agent, tool, arguments.clone()));
        assert_eq!(
            (ran.status, ran.stdout.contains("\"deny\"")),
            (0, is_held),
            "{agent} {tool} {arguments}: {}",
            ran.stderr
        );
    }
    // Cursor also runs Claude Code's hooks, with its own input.
    for (path, is_held) in [("src/a.rs", false), ("/etc/hosts", true)] {
        assert_eq!(
            ask(&desk, "claude-code", &input(&desk, "cursor", "Write", file(path))).stdout.contains("deny"),
            is_held
        );
    }
}

#[test]
fn each_fails_closed_as_far_as_it_can() {
    let desk = Desk::new("");
    let settings = AGENTS.map(|agent| {
        let failed = ask(&desk, agent, &json!({}));
        assert!(failed.status == 2 && failed.stderr.contains("blocked"), "{agent}");
        let printed = desk.says(&format!("hook {agent} --print-settings"));
        assert!(printed.contains(&format!("hook {agent} --timeout 9m || exit 2")), "{printed}");
        serde_json::from_str::<Value>(&printed).unwrap()["hooks"].take()
    });
    assert_eq!(settings[0]["PreToolUse"][0]["hooks"][0]["onFailure"], "block");
    assert_eq!(settings[1]["PreToolUse"][0]["hooks"][0]["timeout"], 600);
    assert_eq!(settings[2]["preToolUse"][0]["failClosed"], true);
    assert_eq!(settings[3]["BeforeTool"][0]["hooks"][0]["timeout"], 600_000);
}
