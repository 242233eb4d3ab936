//! What each coding agent wants to hear from its hook, and how its settings name one.

use std::time::Duration;

use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Agent {
    ClaudeCode,
    Codex,
    Cursor,
    Gemini,
}

impl Agent {
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
            Self::Gemini => "gemini",
        }
    }

    pub fn settings_file(self) -> &'static str {
        match self {
            Self::ClaudeCode => ".claude/settings.json",
            Self::Codex => ".codex/hooks.json, and then trust it with /hooks",
            Self::Cursor => ".cursor/hooks.json",
            Self::Gemini => ".gemini/settings.json",
        }
    }

    /// `decision` is whether the call is allowed, and why. With `None`, loupe has no objection.
    pub fn output(self, decision: Option<(bool, String)>) -> Option<Value> {
        let word = |is_allowed: bool| if is_allowed { "allow" } else { "deny" };
        Some(match (self, decision) {
            // Codex takes an `allow` that does not also change the input for a failure.
            (Self::ClaudeCode | Self::Codex, None) | (Self::Codex, Some((true, _))) => return None,
            (Self::ClaudeCode | Self::Codex, Some((is_allowed, reason))) => json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse", "permissionDecision": word(is_allowed), "permissionDecisionReason": reason,
            }}),
            // With `failClosed`, Cursor takes silence for a failure.
            (Self::Cursor, None | Some((true, _))) => json!({"permission": "allow"}),
            (Self::Cursor, Some((false, why))) => {
                json!({"permission": "deny", "user_message": why, "agent_message": why})
            }
            (Self::Gemini, None) => json!({}),
            (Self::Gemini, Some((is_allowed, reason))) => json!({"decision": word(is_allowed), "reason": reason}),
        })
    }

    /// `limit` is how long the agent is to wait for `command`.
    pub fn settings(self, command: &str, limit: Duration) -> Value {
        let seconds = limit.as_secs();
        let group = |matcher: &str, hook: Value| json!([{"matcher": matcher, "hooks": [hook]}]);
        match self {
            Self::ClaudeCode => {
                let hook = json!({"type": "command", "command": command, "timeout": seconds, "onFailure": "block"});
                json!({"hooks": {"PreToolUse": group("*", hook)}})
            }
            Self::Codex => {
                json!({"hooks": {"PreToolUse": group(".*", json!({"type": "command", "command": command, "timeout": seconds}))}})
            }
            Self::Cursor => {
                json!({"version": 1, "hooks": {"preToolUse": [{"command": command, "timeout": seconds, "failClosed": true}]}})
            }
            Self::Gemini => {
                let hook = json!({"name": "loupe", "type": "command", "command": command, "timeout": seconds * 1_000});
                json!({"hooks": {"BeforeTool": group(".*", hook)}})
            }
        }
    }
}
