//! Actions outside loupe: `guard`, a guarded command, and the coding agent's hook.

use std::io::Write;
use std::process::{Child, Stdio};

use loupe::guardrail::{AnswerCard, CloseCard, Guard, GuardOutcome, ListCards};
use loupe::types::{ActorKind, Card, Mandate};
use serde_json::{Value, json};

use crate::support::guarded::{Guarded, verdict};
use crate::support::judge::Judge;
use crate::support::{Desk, Ran, command, eventually, hours};

fn action(name: &str, details: &str, summary: &str) -> Guard {
    Guard { name: name.into(), details: details.parse().unwrap(), summary: Some(summary.into()) }
}

fn next_card(desk: &Desk) -> Card {
    eventually("a card waits", || !desk.run(ListCards::default()).items.is_empty());
    desk.run(ListCards::default()).items.remove(0)
}

fn answer(desk: &Desk, allow: bool) -> Card {
    desk.run(AnswerCard { id: next_card(desk).id, allow, reason: Some("Not on a Friday.".into()), repeats: false })
}

#[test]
fn an_outside_action_needs_no_task_and_is_bound_to_its_name_and_details() {
    let desk = Desk::new("");
    let ask = |details: &str, summary: &str| desk.script.run(action("deploy", details, summary)).unwrap();
    assert_eq!(desk.run(action("deploy", "{}", "A person is never checked.")).outcome, GuardOutcome::Pass);
    let first = ask(r#"{"to":"prod","tag":1}"#, "Ship it");
    assert_eq!(
        (first.outcome, ask(r#"{"tag":1,"to":"prod"}"#, "Other words").confirmation_id),
        (GuardOutcome::Held, first.confirmation_id)
    );
    answer(&desk, true);
    assert_eq!(ask(r#"{"to":"prod","tag":2}"#, "Ship it").outcome, GuardOutcome::Held);
    assert_eq!(
        [(); 2].map(|()| ask(r#"{"to":"prod","tag":1}"#, "").outcome),
        [GuardOutcome::Allowed, GuardOutcome::Held]
    );
    answer(&desk, false);
    let refusal = ask(r#"{"to":"prod","tag":2}"#, "Please");
    assert_eq!((refusal.outcome, refusal.reason.unwrap()), (GuardOutcome::RejectedByPerson, "Not on a Friday.".into()));
}

#[test]
fn an_admin_may_allow_an_exact_action_for_eight_hours_and_take_that_back() {
    let desk = Desk::new("");
    let ask = || desk.script.run(action("test", "[1]", "")).unwrap().outcome;
    let allow = || desk.run(AnswerCard { id: next_card(&desk).id, allow: true, reason: None, repeats: true }).id;
    ask();
    allow();
    desk.clock.advance(hours(7));
    assert_eq!([ask(), ask()], [GuardOutcome::Allowed; 2]);
    desk.clock.advance(hours(1));
    assert_eq!(ask(), GuardOutcome::Held);
    desk.run(CloseCard { id: allow() });
    assert_eq!(ask(), GuardOutcome::Held);
}

#[test]
fn the_judge_passes_only_names_that_the_manifest_lists_and_sees_no_details() {
    let judge = Judge::start(|_, _| verdict(0.99, 0, 0.99));
    let it = Guarded::new(&format!("{}[guardrail]\njudge_may_pass = ['restart']", judge.manifest()));
    assert_eq!(it.bot.run(action("deploy", "{}", "")).unwrap().outcome, GuardOutcome::Held);
    assert_eq!(it.bot.under(Mandate::default()).run(action("restart", "{}", "")).unwrap().outcome, GuardOutcome::Held);
    assert_eq!(
        it.bot.run(action("restart", r#"{"key":"hush"}"#, "Restart the cache")).unwrap().outcome,
        GuardOutcome::Pass
    );
    let task = json!({"title": "Tidy the tickets", "description": null});
    let states: Vec<Value> = judge.requests().into_iter().map(|request| request.body["state"].clone()).collect();
    assert_eq!(states, [json!({"task": task, "operation": "restart", "summary": "Restart the cache"})]);
}

#[test]
fn a_guarded_command_runs_exactly_as_given_once_it_is_allowed() {
    let desk = Desk::new("");
    let start = |line: &str| command(desk.folder.path(), line).spawn().unwrap();
    let end = |child: Child| Ran::of(child.wait_with_output().unwrap());
    let waiting = start(r#"guard -- sh -c 'printf "%s|" "$@"; exit 7' sh '$HOME; a' --json ''"#);
    assert!(next_card(&desk).call.to_string().contains(r#""$HOME; a","--json",""]"#));
    answer(&desk, true);
    let ran = end(waiting);
    assert_eq!((ran.status, &*ran.stdout), (7, "$HOME; a|--json||"));

    let waiting = start("guard -- touch ran");
    answer(&desk, false);
    let ran = end(waiting);
    assert!(ran.status == 3 && ran.stderr.contains("Not on a Friday."), "{}", ran.stderr);
    assert_eq!(desk.cli("guard --timeout 10ms -- touch ./ran").status, 4);
    assert!(!desk.folder.path().join("ran").exists());
}

fn hook(desk: &Desk, flags: &str, input: &str) -> Child {
    let mut child =
        command(desk.folder.path(), &format!("hook claude-code {flags}")).stdin(Stdio::piped()).spawn().unwrap();
    drop(child.stdin.take().unwrap().write_all(input.as_bytes()));
    child
}

fn tool_call(desk: &Desk, tool: &str, input: Value) -> String {
    json!({"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input, "cwd": desk.folder.path(), "tool_use_id": "toolu_1"}).to_string()
}

#[track_caller]
fn decision(hook: Child) -> String {
    let ran = Ran::of(hook.wait_with_output().unwrap());
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    if ran.stdout.is_empty() {
        return String::new();
    }
    assert_eq!(ran.at("hookSpecificOutput.hookEventName"), "PreToolUse");
    format!(
        "{}: {}",
        ran.at("hookSpecificOutput.permissionDecision"),
        ran.at("hookSpecificOutput.permissionDecisionReason")
    )
}

#[test]
fn the_hook_is_silent_on_everyday_calls_and_waits_on_a_card_for_risky_ones() {
    let desk = Desk::new("");
    let bash = |line: &str, words: &str| tool_call(&desk, "Bash", json!({"command": line, "description": words}));
    assert_eq!(decision(hook(&desk, "", &bash("ls -la", "List"))), "");
    let waiting = hook(&desk, "", &bash("git push --force", "Push"));
    answer(&desk, false);
    assert!(decision(waiting).starts_with("deny: dana did not allow this (card 1): \"Not on a Friday.\""));

    // The timeout is long enough that the hook raises its card and then waits, on a busy machine too.
    let unanswered = decision(hook(&desk, "--timeout 3s", &bash("rm -rf build", "Clean")));
    assert!(unanswered.starts_with("deny: Card 2 has no answer"), "{unanswered}");
    answer(&desk, true);
    assert!(decision(hook(&desk, "", &bash("rm -rf build", "Clean up again"))).starts_with("allow: "));
}

#[test]
fn the_hook_follows_links_to_loupes_own_files() {
    let desk = Desk::new("[hook]\ndefaults = false");
    std::os::unix::fs::symlink(".loupe", desk.folder.path().join("cache")).unwrap();
    let write = tool_call(&desk, "Write", json!({"file_path": "src/../cache/x", "content": ""}));
    assert!(decision(hook(&desk, "--timeout 10ms", &write)).starts_with("deny"));
    assert!(next_card(&desk).summary.unwrap().contains("touches loupe's own files"));
}

#[test]
fn any_failure_of_the_hook_blocks_the_call() {
    let desk = Desk::new("");
    desk.actor("sam", ActorKind::Person, &[]);
    let (call, risky) =
        (tool_call(&desk, "Bash", json!({"command": "ls"})), tool_call(&desk, "Bash", json!({"command": "sudo ls"})));
    let status = |hook: Child| hook.wait_with_output().unwrap().status.code();
    for (flags, input) in [
        ("", "{"),
        ("--json", "{}"),
        ("-C nowhere", &call),
        ("--as sam", &call),
        ("--remote nowhere", &call),
        ("--what", &call),
    ] {
        assert_eq!(status(hook(&desk, flags, input)), Some(2), "{flags} {input}");
    }
    let waiting = hook(&desk, "", &risky);
    next_card(&desk);
    std::process::Command::new("kill").arg(waiting.id().to_string()).status().unwrap();
    assert_eq!(status(waiting), Some(2));
    desk.write("loupe.toml", "[[hook.rules]]\ntool = '('");
    let ran = Ran::of(hook(&desk, "", &call).wait_with_output().unwrap());
    assert!(
        ran.status == 2 && ran.stderr.contains("line 2, at tool: it is not a regular expression"),
        "{}",
        ran.stderr
    );
}

#[test]
fn the_printed_settings_outlast_the_hook_and_come_with_a_warning() {
    let desk = Desk::new("");
    let ran = desk.cli("hook claude-code --print-settings");
    let hook = &serde_json::from_str::<Value>(&ran.stdout).unwrap()["hooks"]["PreToolUse"][0]["hooks"][0];
    assert!(
        hook["command"].as_str().unwrap().ends_with("hook claude-code --timeout 9m || exit 2")
            && hook["timeout"] == 600
    );
    assert!(ran.stderr.contains("this account can write"));
}
