//! The life of a run, with a stand-in for the trainer, and the tuned name.

use std::path::Path;

use loupe::Code;
use loupe::training::{CancelRun, GradeRun, ShowRun};
use loupe::types::{RunId, RunStatus};
use serde_json::json as value;

use crate::support::judge::{Judge, Reply};
use crate::support::scripted::call;
use crate::support::trained::{STAND_IN, traced};
use crate::support::*;

/// Starts a run by the command, and returns the trainer's process once it has reported.
fn held(desk: &Desk) -> (RunId, String) {
    desk.write("hold", "");
    let id = desk.cli("jewels train route --json").at("runId").parse().unwrap();
    eventually("the trainer has reported", || desk.run(ShowRun { id }).progress.percent > 0);
    (id, desk.read("trainer.pid").trim().into())
}

fn kill(process: &str) {
    assert!(std::process::Command::new("sh").args(["-c", &format!("kill -9 {process}")]).status().unwrap().success());
}

fn remove(desk: &Desk, name: &str) {
    std::fs::remove_file(desk.folder.path().join(name)).unwrap();
}

#[test]
fn a_run_outlives_its_command_shows_progress_and_selects_on_validation() {
    let desk = traced(STAND_IN, 90);
    let (id, _) = held(&desk);
    let run = desk.run(ShowRun { id });
    assert_eq!(
        (run.status, &*run.progress.phase, run.log.last().unwrap().loss),
        (RunStatus::Running, "sft", Some(0.5))
    );
    refused(desk.train(), Code::Conflict, "loupe jewels cancel 1");
    remove(&desk, "hold");
    let ran = desk.cli("jewels run 1 --wait --json");
    let keys =
        ["status", "report.selected.candidate", "report.selected.agreement", "report.toolEval.agreement", "model"];
    assert_eq!(keys.map(|key| ran.at(key)), ["complete", "epoch-1", "1.0", "1.0", "tuned/desk/route"]);
    let run = desk.ended(id);
    let report = run.report.unwrap();
    let held_out: Vec<u64> = report.grading.iter().map(|scores| scores.held_out.agree).collect();
    let (all, for_a) = (run.dataset.held_out, report.recorded.agree);
    assert!(held_out == [for_a, all, all - for_a, 0] && report.base == report.recorded && for_a > 0 && for_a < all);
    assert_eq!(run.adapter.as_deref(), Some(".loupe/models/route/1/job/candidates/epoch-1"));
    assert!(desk.read(".loupe/models/route/1/report.json").contains("toolEval"));
}

#[test]
fn cancelling_stops_the_trainer_and_a_death_fails_the_run_with_its_reason() {
    let desk = traced(STAND_IN, 40);
    let (id, trainer) = held(&desk);
    assert_eq!(desk.run(CancelRun { id }).error.as_deref(), Some("It was cancelled by dana."));
    eventually("the trainer has gone", || !Path::new("/proc").join(&trainer).exists());
    refused(desk.owner.run(CancelRun { id }), Code::Conflict, "has ended already");
    refused(desk.owner.run(GradeRun { id }), Code::Conflict, "only a complete run");

    let (id, trainer) = held(&desk);
    kill(&trainer);
    assert!(desk.ended(id).error.unwrap().contains("was killed (signal 9)"));

    let (id, trainer) = held(&desk);
    let status = std::fs::read_to_string(format!("/proc/{trainer}/status")).unwrap();
    kill(status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap());
    assert!(desk.ended(id).error.unwrap().contains("has stopped"));
    remove(&desk, "hold");

    desk.write("fail", "");
    let ran = desk.cli("jewels train route --wait");
    assert!(ran.status == 1 && ran.stderr.contains("It said: CUDA is out of memory"), "{}", ran.stderr);
    desk.write("trainer.sh", "true");
    assert!(desk.ended(desk.train().unwrap()).error.unwrap().contains("base.jsonl"));
}

#[test]
fn the_jewel_s_grader_scores_and_a_run_that_it_failed_on_is_graded_later() {
    let desk = traced(STAND_IN, 90);
    desk.write(
        "loupe.toml",
        desk.read("loupe.toml").replace("subject =", "jewel = { path = 'route.jewel.ts' }\nsubject ="),
    );
    let grader = |body: &str| {
        desk.script("route.jewel.ts", &format!("export default defineJewel('route', {{ subject: () => 1, propose() {{}}, grade({{ proposed }}) {{ {body} }} }})"));
    };
    grader("throw new Error('No key.')");
    let run = desk.ended(desk.train().unwrap());
    let selected = run.report.unwrap().selected;
    assert_eq!((run.status, &*selected.candidate, selected.score.agreement), (RunStatus::Complete, "dpo", None));
    assert!(run.log.iter().any(|line| line.message.contains("No key.") && line.message.contains("jewels grade 1")));
    grader("return { verdict: proposed.team === 'b' ? 'agree' : 'disagree' }");
    let report = desk.run(GradeRun { id: run.id }).report.unwrap();
    let scores =
        [Some(report.selected.score), Some(report.base), report.tool_eval].map(|score| score.unwrap().agreement);
    assert_eq!((&*report.selected.candidate, scores), ("epoch-2", [Some(1.0), Some(0.0), Some(0.0)]));
}

/// Adds the method `ask`, which returns what the model that it is given answers.
fn asking(desk: &Desk, more: &str) {
    desk.script("ask.ts", "export default async ({ model }) => (await runTask({ model, prompt: 'Go.', outputSchema: { type: 'string' } })).output");
    desk.write("loupe.toml", desk.read("loupe.toml") + "[[methods]]\nid = 'ask'\npath = 'ask.ts'\n" + more);
}

fn ask(desk: &Desk, model: &str) -> loupe::Result<String> {
    call(&desk.owner, "ask", &value!({"model": model}).to_string()).map(|output| output.text())
}

#[test]
fn the_tuned_name_is_the_latest_complete_run_and_a_failed_one_leaves_it_there() {
    let loaded = std::sync::Mutex::new(Vec::new());
    let vllm = Judge::start(move |request, _| {
        let mut loaded = loaded.lock().unwrap();
        Reply::Body(match request.raw.split(' ').nth(1).unwrap() {
            "/version" => value!({"version": "0.33.1"}),
            "/v1/models" => value!({"data": *loaded}),
            "/v1/load_lora_adapter" => {
                value!(loaded.push(value!({"id": request.body["lora_name"], "path": request.body["lora_path"]})))
            }
            _ => {
                let adapter = loaded.iter().find(|it| it["id"] == request.body["model"]).unwrap();
                value!({"choices": [{"message": {"content": adapter["path"].to_string()}, "finish_reason": "stop"}]})
            }
        })
    });
    let desk = traced(&format!("{STAND_IN}\nvllm = 'gpu'"), 40);
    let entry = |name: &str, model: &str| {
        format!("[models.{name}]\napi = 'openai'\nmodel = '{model}'\nbase_url = '{}/v1'\n", vllm.url())
    };
    asking(&desk, &(entry("gpu", "base") + &entry("default", "tuned/desk/route")));
    refused(ask(&desk, "tuned/desk/route"), Code::MethodFailed, "loupe jewels train route");
    refused(ask(&desk, "tuned/other/route"), Code::MethodFailed, "This one's is 'tuned/desk/route'");
    for (fails, served) in [(false, 1), (true, 1), (false, 3)] {
        if fails {
            drop(desk.write("fail", ""))
        }
        assert_eq!(desk.ended(desk.train().unwrap()).error.is_some(), fails);
        for name in ["tuned/desk/route", "default"] {
            assert!(ask(&desk, name).unwrap().ends_with(&format!("/route/{served}/job/candidates/epoch-1")));
        }
        if fails {
            remove(&desk, "fail")
        }
    }
    assert!(desk.cli(r#"--dev call ask --input '{"model":"default"}'"#).stdout.contains("/route/3/"));
    assert_eq!(vllm.requests().iter().filter(|request| request.body.get("lora_name").is_some()).count(), 2);
    let asked = vllm.requests().pop().unwrap().body;
    assert_eq!(asked["temperature"], 0, "it is served as it was graded");
    assert_eq!(asked["chat_template_kwargs"]["enable_thinking"], false);
}

#[test]
fn a_vllm_server_that_would_ignore_or_refuse_the_adapter_is_named() {
    for (version, cause) in [("0.32.9", "Upgrade it to 0.33"), ("0.33.0", "--max-lora-rank 32")] {
        let vllm = Judge::start(move |request, _| match request.path() {
            "/version" => Reply::Body(value!({"version": version})),
            _ => Reply::Status(500, ""),
        });
        let desk = traced(&format!("{STAND_IN}\nrank = 24\nvllm = 'gpu'"), 40);
        asking(&desk, &format!("[models.gpu]\napi = 'openai'\nmodel = 'base'\nbase_url = '{}/v1'\n", vllm.url()));
        desk.ended(desk.train().unwrap());
        refused(ask(&desk, "tuned/desk/route"), Code::MethodFailed, cause);
    }
}

#[test]
fn a_server_is_started_once_on_demand_and_stops_when_its_run_is_replaced() {
    let desk = traced(&format!("{STAND_IN}\nserve_command = ['sh', 'serve.sh', '{{port}}', '{{adapter}}']"), 40);
    asking(&desk, "");
    desk.ended(desk.train().unwrap());
    desk.write("serve.sh", "echo 'No such flag.' >&2");
    refused(ask(&desk, "tuned/desk/route"), Code::MethodFailed, "It said: No such flag.");

    // The script stands for the server's process, and this test answers on the port that it was given.
    desk.write("serve.sh", "echo $$ $1 $2 >>started; exec sleep 600");
    let answer = value!({"choices": [{"message": {"content": "\"served\""}, "finish_reason": "stop"}]});
    std::thread::scope(|scope| {
        let asked = [(); 2].map(|()| scope.spawn(|| ask(&desk, "tuned/desk/route")));
        eventually("the server is started", || desk.read("started").ends_with("epoch-1\n"));
        Judge::on_port(desk.read("started").split(' ').nth(1).unwrap().parse().unwrap(), move |_, _| {
            Reply::Body(answer.clone())
        });
        asked.into_iter().for_each(|asked| assert_eq!(asked.join().unwrap().unwrap(), "served"));
    });
    assert!(desk.cli(r#"call ask --input '{"model":"tuned/desk/route"}'"#).stdout.contains("served"));
    let started = desk.read("started");
    assert_eq!(started.lines().count(), 1);
    desk.ended(desk.train().unwrap());
    let status = || std::fs::read_to_string(format!("/proc/{}/status", started.split(' ').next().unwrap()));
    eventually("the old server has gone", || status().map_or(true, |status| status.contains("zombie")));
}

#[test]
fn what_cannot_work_is_refused_before_any_long_work() {
    refused(traced(STAND_IN, 12).train(), Code::Invalid, "has 12 usable pairs, and training takes 30");
    let desk = traced(STAND_IN, 0);
    desk.run(loupe::queue::Approve { id: desk.queue("route", "1"), ..Default::default() });
    refused(desk.train(), Code::Invalid, "Return runTask's traceId as `trace`");

    let desk = traced(STAND_IN, 40);
    let manifest = desk.read("loupe.toml");
    for (tuning, cause) in [
        ("epochs = 11", "at epochs: it must be from 1 to 10"),
        ("rank = 2", "at rank: it must be from 4 to 64"),
        ("learning_rate = 1", "at learning_rate"),
        ("base = 'qwen'", "no short name such as qwen3.5-4b"),
        ("base = 'made-up/Giant-9000B'", "set a smaller base, as in base = "),
        ("base = 'gpt-oss-20b'", "a jewel that uses tools"),
        ("trainer_command = ['./launch']", "trainer_command names ./launch, which is not installed"),
        ("trainer_command = ['sh']\nserve_command = ['no-such-server']", "serve_command names no-such-server"),
        ("base = 'smollm2-135m'", "takes Python 3.11"),
    ] {
        desk.write("loupe.toml", manifest.replace(STAND_IN, tuning));
        let mut train = command(desk.folder.path(), "jewels train route");
        let path = if cause.contains("Python") { String::new() } else { std::env::var("PATH").unwrap() };
        let ran = Ran::of(train.env("PATH", path).env("XDG_CACHE_HOME", desk.folder.path()).output().unwrap());
        assert!(ran.status == 1 && ran.stderr.contains(cause), "{tuning}: {}", ran.stderr);
    }
    assert_eq!(desk.cli("jewels runs --json").at("total"), "0");
}

/// Whether each run is in use, oldest first.
fn in_use(desk: &Desk) -> Vec<bool> {
    desk.run(loupe::training::ListRuns::default()).items.iter().rev().map(|run| run.in_use).collect()
}

#[test]
fn a_clearly_worse_model_does_not_replace_the_one_in_use() {
    let desk = traced(STAND_IN, 150);
    desk.ended(desk.train().unwrap());
    desk.write("trainer.sh", desk.read("trainer.sh").replace(r"answer epoch-1 '\3'", "answer epoch-1 a"));
    let worse = desk.ended(desk.train().unwrap());
    assert_eq!(in_use(&desk), [true, false]);
    assert!(worse.log.iter().any(|line| line.message.starts_with("It is worse than run 1")), "{:?}", worse.log);
    assert_eq!(desk.cli("jewels use route 2").status, 0);
    assert_eq!(in_use(&desk), [false, true]);
}

#[test]
fn a_pinned_run_stays_in_use_until_it_is_unpinned() {
    let desk = traced(STAND_IN, 90);
    desk.ended(desk.train().unwrap());
    desk.cli("jewels use route 1");
    desk.ended(desk.train().unwrap());
    assert_eq!(in_use(&desk), [true, false]);
    desk.cli("jewels use route --unpin");
    desk.ended(desk.train().unwrap());
    assert_eq!(in_use(&desk), [false, false, true]);
}

#[test]
fn a_remote_admin_downloads_the_adapter_and_the_report() {
    let desk = traced(STAND_IN, 90);
    let adapter = desk.ended(desk.train().unwrap()).adapter.unwrap();
    let weights: Vec<u8> = (0..5_000_000u32).map(|n| (n % 251) as u8).collect();
    desk.write(&format!("{adapter}/weights.bin"), &weights);
    let (server, elsewhere) = (server::serve(&desk.engine), tempfile::tempdir().unwrap());
    let token = desk.token("sam", loupe::types::ActorKind::Person, &["admin"], loupe::types::Access::Schema);
    let mut download = command(elsewhere.path(), &format!("jewels download 1 --out run --remote {}", server.url()));
    assert!(download.env("LOUPE_TOKEN", token).status().unwrap().success());
    assert!(std::fs::read(elsewhere.path().join("run/adapter/weights.bin")).unwrap() == weights);
    assert!(std::fs::read_to_string(elsewhere.path().join("run/report.json")).unwrap().contains("epoch-1"));
    let outside = loupe::training::ReadRunFile { id: RunId(1), path: "../../../cases.jsonl".into(), offset: 0 };
    refused(desk.owner.run(outside), Code::NotFound, "has no file");
}
