//! A script that is stopped stops, and no source file takes loupe down.

use loupe::types::{Access, ActorKind};

use crate::support::scripted::call;
use crate::support::server::{Http, Serving};
use crate::support::*;

const MANIFEST: &str = "[[methods]]\nid = 'm'\npath = 'm.ts'\nagents = ['bot']\n";

/// The threads that run a script, in a process and in its children.
fn script_threads(process: &str) -> usize {
    let tasks = std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let in_task = |task: std::fs::DirEntry| {
        let read = |name| std::fs::read_to_string(task.path().join(name)).unwrap_or_default();
        usize::from(read("comm") == "script\n")
    };
    let is_child = |other: &String| {
        let status = std::fs::read_to_string(format!("/proc/{other}/status")).unwrap_or_default();
        status.lines().any(|line| line.strip_prefix("PPid:").is_some_and(|parent| parent.trim() == process))
    };
    let all = std::fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    tasks.map(in_task).sum::<usize>() + all.filter(is_child).map(|child| script_threads(&child)).sum::<usize>()
}

#[test]
fn a_script_that_is_stopped_inside_a_built_in_function_ends() {
    let desk = Desk::new(&format!("{MANIFEST}timeout = '2s'"));
    let server = Serving::start(desk.folder.path(), "", &[]);
    let bot = Http::new(&server.url, &desk.token("bot", ActorKind::Agent, &[], Access::Write));
    for body in ["const a = []; a[4e9] = 1; for (;;) a.sort();", "'a'.repeat(4e7).indexOf('a'.repeat(1e6) + 'b');"] {
        desk.write("m.ts", format!("export default () => {{ {body} }}"));
        let error = bot.refused("POST /api/methods/m/calls", r#"{"input":1}"#, "422 method_failed");
        assert!(error["message"].to_string().contains("was stopped"), "{error}");
        eventually("no script runs", || script_threads(&server.child.id().to_string()) == 0);
    }
    desk.write("m.ts", "export default (n: number) => { console.log('still here'); return n + 1; }");
    assert_eq!(bot.ok("POST /api/methods/m/calls", r#"{"input":1}"#)["output"], 2);
    assert!(desk.read(".loupe/logs/requests.ndjson").contains("still here"));
}

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("export default () => {{ const z = {}1{}; }}", open.repeat(depth), close.repeat(depth))
}

const NESTINGS: [(&str, &str); 6] = [("(", ")"), ("[", "]"), ("!", ""), ("a=>", ""), ("`${", "}`"), ("1+", "")];

#[test]
fn a_deeply_nested_source_does_not_abort_a_program_that_embeds_loupe() {
    let desk = Desk::new(MANIFEST).without_workers();
    for (open, close) in NESTINGS {
        desk.write("m.ts", nested(open, close, 5_000));
        let code = call(&desk.owner, "m", "1").err().map(|error| error.code);
        assert!(code.is_none_or(|code| code == loupe::Code::MethodFailed), "{open}");
    }
}

/// Under Wine, the crashed worker stays until its timeout.
#[test]
#[cfg(unix)]
fn a_source_that_crashes_the_compiler_fails_its_own_call_only() {
    let desk = Desk::new(MANIFEST);
    desk.write("m.ts", nested("(", ")", 3_000_000));
    let ran = desk.cli("call m --input 1");
    assert!(ran.status == 1 && ran.stderr.contains("nested very deeply"), "{}", ran.stderr);
    let ran = desk.cli("doctor");
    assert!(ran.status == 1 && ran.stdout.contains("m.ts: The process"), "{}", ran.stdout);
}

#[test]
fn a_program_that_embeds_loupe_stops_a_loop_with_no_worker() {
    let desk = Desk::new(&format!("{MANIFEST}timeout = '2s'")).without_workers();
    desk.write("m.ts", "export default () => { console.log('looping'); for (;;); }");
    refused(call(&desk.owner, "m", "1"), loupe::Code::MethodFailed, "was stopped");
    assert!(desk.read(".loupe/logs/requests.ndjson").contains("looping"));
}
