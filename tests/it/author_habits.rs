//! What authors try first.

use loupe::Code;
use loupe::admin::ListActivity;
use loupe::guardrail::{AddTask, ListCards};
use loupe::jewels::TryJewel;
use loupe::types::{Access, ActorKind, Verdict};
use serde_json::json as value;

use crate::support::judge::Judge;
use crate::support::scripted::BY_TEXT;
use crate::support::server::{Http, serve};
use crate::support::*;

fn activity(desk: &Desk) -> Vec<String> {
    desk.run(ListActivity::default()).items.into_iter().map(|line| line.summary).collect()
}

#[test]
fn ids_are_numbers_or_strings_in_typescript() {
    let desk = Desk::scripted("", BY_TEXT);
    let key = "(await jewels.propose('route', { id: 1 }, { idempotencyKey: KEY })).queueItemId";
    let first = desk.eval(&format!("return {}", key.replace("KEY", "7"))).unwrap();
    assert_eq!(desk.eval(&format!("return {}", key.replace("KEY", "'7'"))).unwrap(), first);
    let status = desk.eval(&format!("return (await jewels.queue.resolve('{first}', {{ action: 'dismiss' }})).status"));
    assert_eq!(status.unwrap().text(), "dismissed");
    assert_eq!(desk.eval("return (await t.get('2')).text").unwrap().text(), "cards");
}

#[test]
fn a_row_has_an_id_that_copies_of_it_leave_out() {
    let desk = Desk::scripted("", BY_TEXT);
    let found = desk.eval("const [row] = await t.list({ where: { id: 2 } }); return [row.id, 'id' in { ...row }]");
    assert_eq!(found.unwrap().to_string(), "[2,false]");
    desk.cli("fields add t id");
    assert_eq!(desk.eval("return (await t.get(2)).id").unwrap().to_string(), "null");
}

#[test]
fn an_error_about_arguments_names_the_key_and_lists_the_others() {
    let desk = Desk::scripted("", BY_TEXT);
    let cause = "unknown field `filter`. `list` takes: where, orderBy, limit.";
    refused(desk.eval("return t.list({ filter: {} })"), Code::MethodFailed, cause);
    let cause = "missing field `questions`. `decide` takes: state, questions, judge.";
    refused(desk.eval("return decide({ state: 'a', question: {} })"), Code::MethodFailed, cause);
    let server = serve(&desk.engine);
    let http = Http::new(server.url(), &desk.token("bot", ActorKind::Agent, &[], Access::Write));
    let (_, text) = http.text("POST /api/methods/route/moments", "{}");
    assert!(text.contains("needs the argument 'subject'. It takes: method, subject, idempotencyKey."), "{text}");
    http.ok("POST /api/methods/route/proposals", value!({"input": {"id": 1, "team": "a"}, "idempotencyKey": 12}));
}

#[test]
fn a_task_is_named_by_issue_id_or_by_the_environment() {
    let desk = Desk::scripted("", BY_TEXT);
    desk.set("guardrail", "on");
    let token = desk.token("bot", ActorKind::Agent, &[], Access::Schema);
    let task = desk.run(AddTask { agent: "bot".into(), title: "Tidy up".into(), description: None }).id;
    let server = serve(&desk.engine);
    Http::new(server.url(), &token).text("DELETE /api/tables/t", value!({"issueId": task.to_string()}));
    let mut remove = command(desk.folder.path(), "fields remove t team --as bot");
    remove.env("LOUPE_TASK", task.to_string()).output().unwrap();
    let tasks: Vec<_> =
        desk.run(ListCards::default()).items.into_iter().map(|card| card.task.map(|it| it.id)).collect();
    assert_eq!(tasks, [Some(task), Some(task)]);
}

#[test]
fn a_failure_inside_wait_until_is_printed_listed_and_found_by_doctor() {
    let desk = Desk::scripted("", BY_TEXT);
    desk.script(
        "m.ts",
        "export default async () => { waitUntil(sleep(1).then(() => { throw new Error('No mail.'); })); }",
    );
    let ran = desk.cli("call m --input {}");
    assert_eq!(ran.status, 0);
    assert!(
        ran.stderr.contains("m took effect, but the work that it left to waitUntil failed: No mail."),
        "{}",
        ran.stderr
    );
    assert!(activity(&desk)[0].contains("waitUntil work then failed: No mail. (m.ts:1)"));
    assert!(desk.cli("doctor").stdout.contains("No mail."));
}

const WITH_TOOL: &str = "propose: async ({ id }) =>
    ({ input: { id, team: (await runTask({ prompt: 'Route it.', tools: [{ appMethod: 'm' }] })).output } })";

fn with_tool(code: &str) -> (Desk, Judge) {
    let server = Judge::start(|_, _| chat::says("cards"));
    let desk = Desk::scripted(
        &format!("[models.default]\napi = 'openai'\nbase_url = '{}'\nmodel = 'x'", server.url()),
        WITH_TOOL,
    );
    desk.script("m.ts", code);
    (desk, server)
}

fn dry_run(desk: &Desk) -> loupe::types::JewelRecord {
    desk.run(TryJewel { method: "route".into(), subject: Some(json(r#"{"id":1}"#)), human_input: None })
}

#[test]
fn a_tool_is_offered_with_the_parameters_of_its_type() {
    let (desk, server) = with_tool(
        "type Team = 'a' | 'b'; interface Query { word: string; teams?: readonly Team[]; page: { size: number | null } }
         export const find = async ({ word }: Query) => word;",
    );
    assert_eq!(dry_run(&desk).warnings, [""; 0]);
    let size = value!({"anyOf": [{"type": "number"}, {"type": "null"}]});
    let properties = value!({
        "word": {"type": "string"},
        "teams": {"type": "array", "items": {"type": "string", "enum": ["a", "b"]}},
        "page": {"type": "object", "properties": {"size": size}, "required": ["size"]},
    });
    assert_eq!(
        server.requests()[0].body["tools"][0]["function"]["parameters"],
        value!({"type": "object", "properties": properties, "required": ["word", "page"]})
    );
}

#[test]
fn a_tool_whose_parameters_cannot_be_known_gets_a_warning() {
    for input in ["any", "Tree", "Partial<{ a: string }>"] {
        let (desk, _server) =
            with_tool(&format!("type Tree = {{ more: Tree[] }}; export default (input: {input}) => input;"));
        assert!(dry_run(&desk).warnings[0].contains("The tool m is offered with no parameters"), "{input}");
        assert!(desk.cli("doctor").stdout.contains("The tool m is offered with no parameters"), "{input}");
    }
}

#[test]
fn an_abstention_for_want_of_a_model_is_a_skip_that_doctor_finds() {
    let jewel = "propose: async ({ id }) => generateText({ prompt: 'Team?', model: 'fast' })
        .then(({ content }) => ({ input: { id, team: content } }), () => ({ input: null }))";
    let desk = Desk::scripted("autonomy = 'shadow'", jewel);
    assert!(desk.cli("doctor").stdout.contains("sets up no model 'fast'"));
    desk.route(1, "billing");
    let pair = desk.pairs().pop().unwrap();
    assert_eq!(pair.verdict, Some(Verdict::Skip));
    assert!(pair.error.unwrap().contains("sets up no model 'fast'"));
}

#[test]
fn a_jewel_that_asks_whether_there_is_a_model_may_abstain() {
    let desk = Desk::scripted("autonomy = 'shadow'", BY_TEXT);
    let jewel = "import { defineJewel, hasModel, runTask } from 'loupe';
        export default defineJewel('route', { subject: ({ id }) => ({ id }),
            propose: async () => ({ input: hasModel() ? (await runTask({ prompt: 'Route it.' })).output : null }) });";
    desk.write("route.jewel.ts", jewel);
    desk.route(1, "billing");
    assert_eq!(desk.pairs()[0].verdict, Some(Verdict::Disagree));
    assert!(!desk.cli("doctor").stdout.contains("no model"));
}

#[test]
fn a_method_with_no_proposal_is_left_out_of_the_overview() {
    let desk = Desk::new("[[methods]]\nid = 'lookup'\n[[methods]]\nid = 'refund'\n");
    desk.queue("refund", "{}");
    let listed = desk.cli("jewels overview").stdout;
    assert!(listed.contains("refund") && !listed.contains("lookup"), "{listed}");
}

#[test]
fn a_decisions_activity_line_counts_its_answers() {
    let desk = Desk::scripted("", BY_TEXT);
    desk.set("agents", "on");
    let question = "{ type: 'choice', instructions: 'Which?', options: { a: null, b: null } }";
    desk.eval(&format!("await decide({{ state: 'a', questions: {{ x: {question}, y: {question} }} }})")).unwrap();
    assert_eq!(activity(&desk)[0], "asked 2 questions: 2 review (model: ngrams)");
}
