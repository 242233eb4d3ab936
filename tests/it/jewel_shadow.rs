//! A jewel in a person's shadow: what it sees, what it cannot do, and how it is graded.

use std::sync::{Arc, Barrier};

use loupe::ledger::MethodOverview;
use loupe::queue::Approve;
use loupe::types::{Advice, Status, Verdict};
use serde_json::json as value;

use crate::support::judge::{Judge, Reply};
use crate::support::scripted::{BY_TEXT, call, gist};
use crate::support::*;

const SHADOW: &str = "autonomy = 'shadow'";

#[test]
fn each_call_gets_a_graded_pair_and_enough_of_them_earn_the_advice() {
    let desk = Desk::scripted(&format!("{SHADOW}\nauto_bar = 0.02"), BY_TEXT);
    for (id, team) in [(1, "billing"), (2, "billing"), (3, "billing")] {
        desk.settled().route(id, team);
    }
    assert!(call(&desk.owner, "route", r#"{"id":1,"team":"again"}"#).is_err());
    let pairs = desk.pairs();
    assert_eq!(
        pairs.iter().map(gist).collect::<Vec<_>>(),
        ["agree", "disagree", "agree"].map(|it| format!("route shadow called {it}"))
    );
    assert_eq!(
        (&pairs[1].proposed, &pairs[1].subject),
        (&json(r#"{"id":2,"team":"cards"}"#), &Some(json(r#"{"id":2}"#)))
    );
    assert_eq!((&*pairs[1].proposed_by, pairs[1].resolved_by.as_deref()), ("jewel:route", Some("dana")));
    let figures = desk.run(MethodOverview::default()).items.pop().unwrap();
    assert_eq!(
        (figures.human_invocations, figures.coverage, figures.readiness[0].advice),
        (3, Some(1.0), Advice::Ready)
    );
    assert_eq!(
        figures.readiness[0].manifest_change.as_deref(),
        Some("autonomy = \"auto\"\nsample_rate = 0.1\nfallback = \"queue\"")
    );
}

#[test]
fn manual_and_unsampled_calls_start_no_run() {
    for settings in ["autonomy = 'manual'", "autonomy = 'shadow'\nsample_rate = 0"] {
        let desk = Desk::scripted(settings, BY_TEXT);
        desk.route(1, "billing");
        assert_eq!(desk.pairs().len(), 0);
    }
}

#[test]
fn a_jewel_cannot_see_the_answer() {
    let desk = Desk::scripted(SHADOW, BY_TEXT);
    desk.script(
        "route.jewel.ts",
        "let kept; export default defineJewel('route', {
           subject: async (input) => { kept = globalThis.kept = input; await t.update(2, { team: input.team }); return { id: input.id } },
           propose: async (...given) => {
             await sleep(20);
             const seen = [given, kept, globalThis.kept, await t.list(), await t.count({ where: { team: 'answer' } }), await jewels.queue.list()];
             return { input: null, reasoning: JSON.stringify(seen) };
           } })",
    );
    desk.route(1, "answer");
    let seen = desk.pairs().remove(0).reasoning.unwrap();
    assert!(
        seen.starts_with(r#"[[{"id":1}],null,null,"#) && seen.contains("],0,{") && !seen.contains("answer"),
        "{seen}"
    );
}

#[test]
fn the_judge_has_not_learned_the_answer_either() {
    let ask = "await decide({ state: 'zebra', questions: { q: { type: 'choice', instructions: 'Which team?', options: { zebra: null, other: null } } } })";
    let desk = Desk::scripted(
        SHADOW,
        &format!("propose: async () => ({{ input: null, reasoning: JSON.stringify(({ask}).answers) }})"),
    );
    desk.run(loupe::tables::RemoveField { table: "t".into(), field: "team".into() });
    desk.add_column(choice(&["zebra", "other"]), false);
    desk.set("agents", "on");
    desk.eval("await t.update(1, { text: 'zebra' })").unwrap();
    let direct = || desk.eval(&format!("return JSON.stringify(({ask}).answers)")).unwrap().text();
    let untaught = direct();
    desk.route(1, "other");
    assert_eq!(desk.pairs()[0].reasoning.as_ref(), Some(&untaught));
    assert_ne!(direct(), untaught);
}

#[test]
fn a_jewel_reads_its_own_writes_and_changes_no_real_table() {
    let parts = "propose: async ({ id }) => {
          await route({ id, team: 'own' }); await t.delete(2); await t.insert({ text: 'more' });
          const later = await jewels.propose('route', { id: 3 });
          return { input: null, reasoning: `${(await t.list()).map((row) => row.team)} ${later.outcome}` } },
        grade: async () => { await t.delete(3); return { verdict: 'agree', notes: `${await t.count()}` } }";
    let desk = Desk::scripted(SHADOW, parts);
    desk.route(1, "billing");
    let [pair] = &desk.pairs()[..] else { panic!() };
    assert_eq!((pair.reasoning.as_deref(), pair.notes.as_deref()), (Some("own,, skipped"), Some("2")));
    assert_eq!(desk.column("team"), "billing,null,null");
}

#[test]
fn whatever_a_jewel_does_the_call_succeeds_and_the_pair_is_a_skip() {
    let wrecks = [
        ("throw new Error('Broken.')", "Broken. (route.jewel.ts:1)"),
        ("for (;;) {}", "timeout"),
        ("await new Promise(() => {})", "nothing is left to settle"),
        ("const all = []; for (;;) all.push(new Uint8Array(1 << 24))", "out of memory"),
        ("const f = () => f() + 1; f()", "stack"),
        ("return undefined", "`"),
    ];
    for (body, cause) in wrecks {
        let timeout = if cause == "timeout" { "1s" } else { "60s" };
        let desk =
            Desk::scripted(&format!("{SHADOW}\njewel = {{ path = 'route.jewel.ts', timeout = '{timeout}' }}"), BY_TEXT);
        for (id, phase) in [(1, "subject"), (2, "propose"), (3, "grade")] {
            desk.jewel(&format!("{BY_TEXT}, {phase}: async () => {{ {body} }}"));
            desk.route(id, "billing");
            let pair = desk.pairs().pop().unwrap();
            let told = if phase == "grade" { pair.notes } else { pair.error }.unwrap();
            assert!(
                pair.verdict == Some(Verdict::Skip) && told.contains(cause) && told.contains(phase),
                "{phase}: {told}"
            );
        }
        assert_eq!(desk.column("team"), "billing,billing,billing");
    }
    let desk = Desk::scripted(SHADOW, "this does not compile");
    desk.route(1, "billing");
    assert!(desk.pairs()[0].error.as_ref().unwrap().contains("route.jewel.ts:1"));
}

/// A server at which a jewel waits until the test has arrived too.
fn gate() -> (Judge, Arc<Barrier>, String) {
    let open = Arc::new(Barrier::new(2));
    let theirs = open.clone();
    let server = Judge::start(move |_, _| Reply::Body(value!(theirs.wait().is_leader())));
    let wait = format!("await fetch('{}', {{ method: 'POST', body: '1' }});", server.url());
    (server, open, wait)
}

#[test]
fn the_call_returns_while_the_jewel_is_still_loading() {
    let ((_server, open, wait), desk) = (gate(), Desk::scripted(SHADOW, BY_TEXT));
    desk.write("route.jewel.ts", format!("if (!globalThis.never) {{ {wait} }}\n{}", desk.read("route.jewel.ts")));
    desk.route(1, "billing");
    assert_eq!(desk.column("team"), "billing,null,null");
    // Once for `subject`, and once for `propose`.
    (0..2).for_each(|_| _ = open.wait());
    assert_eq!(gist(&desk.pairs()[0]), "route shadow called agree");
}

#[test]
fn a_command_prints_its_result_and_then_finishes_the_run_unless_it_is_killed() {
    let (server, open, wait) = gate();
    let desk = Desk::scripted(
        SHADOW,
        &format!("propose: async ({{ id }}) => {{ {wait} return {{ input: {{ id, team: 'a' }} }} }}"),
    );
    for (id, is_killed) in [(1, false), (2, true)] {
        let mut child =
            command(desk.folder.path(), &format!(r#"call route --json --input '{{"id":{id},"team":"a"}}'"#))
                .spawn()
                .unwrap();
        let printed = std::io::BufRead::lines(std::io::BufReader::new(child.stdout.take().unwrap())).next();
        assert!(printed.unwrap().unwrap().contains("output"));
        eventually("the jewel waits", || server.count() == id);
        if is_killed {
            child.kill().unwrap()
        } else {
            _ = open.wait()
        }
        child.wait().unwrap();
    }
    let pairs = desk.pairs();
    assert_eq!(pairs.iter().map(gist).collect::<Vec<_>>(), ["route shadow called agree", "route shadow called skip"]);
    assert!(pairs[1].notes.as_ref().unwrap().contains("lost"));
}

#[test]
fn a_jewel_cannot_do_what_its_roles_forbid() {
    let tries = "const tried = async (work) => work().then(() => 'did', (error) => error.code);
        const all = [async () => auth.requireRole('reviewer'), () => route({ id: 2, team: 'a' }),
                     () => jewels.queue.resolve(1, { action: 'approve' })];
        return { input: null, reasoning: `${auth.userId} ${await Promise.all(all.map(tried))}` }";
    for (roles, expected) in [("[]", "forbidden,forbidden,forbidden"), ("['admin']", "did,did,forbidden")] {
        let settings =
            format!("{SHADOW}\nroles = ['reviewer']\njewel = {{ path = 'route.jewel.ts', roles = {roles} }}");
        let desk = Desk::scripted(&settings, &format!("propose: async () => {{ {tries} }}"));
        let id = desk.queue("m", "{}");
        desk.route(1, "billing");
        assert_eq!(desk.pairs()[1].reasoning, Some(format!("jewel:route {expected}")));
        assert_eq!(desk.item(id).status, Status::Pending);
    }
}

#[test]
fn its_own_grader_grades_approvals_and_abstentions_too() {
    let parts = "propose: async ({ id }) => ({ input: id === 1 ? { id, team: 'Cards' } : null }),
        grade: ({ proposed, actual }) => ({ verdict: proposed?.team.toLowerCase() === actual.team ? 'agree' : 'skip', notes: `${proposed}` })";
    let desk = Desk::scripted("", parts);
    let id = desk.moment(1, None).unwrap().queue_item_id.unwrap();
    desk.run(Approve { id, input: Some(json(r#"{"id":1,"team":"cards"}"#)), ..Default::default() });
    desk.moment(2, None).unwrap();
    desk.route(2, "cards");
    let pairs = desk.pairs();
    assert_eq!(pairs.iter().map(gist).collect::<Vec<_>>(), ["route approve edited agree", "route arrival called skip"]);
    assert_eq!(pairs[1].notes.as_deref(), Some("null"));
    let counts = desk.run(MethodOverview::default()).items.pop().unwrap().pairs;
    assert_eq!((counts.agree, counts.disagree, counts.skip), (1, 0, 1));
}

#[test]
fn a_jewel_is_a_function_that_never_throws_and_writes_nothing() {
    let parts = "propose: async ({ id }) => { await t.delete(id); if (id === 2) throw new Error('No.'); return { input: { id, team: 'a' }, reasoning: 'r' } }";
    let desk = Desk::scripted("autonomy = 'manual'", parts);
    let body = "const { default: jewel } = await import('./route.jewel'); await t.update(3, { team: 'kept' });
        const all = [await jewel({ humanInput: { team: 'a', id: 1 } }), await jewel({ subject: { id: 1 } }), await jewel({ subject: { id: 2 } })];
        return [Object.keys(jewel), Object.keys(all[0]).join(' '), ...all.map((it) => [it.mode, it.verdict, it.error])]";
    let expected = value!([
        ["kind", "method", "subject", "propose", "grade"],
        "v mode subject proposed reasoning actual verdict notes error startedAt durationMs",
        ["shadow", "agree", null],
        ["eval", null, null],
    ]);
    let mut made: Vec<serde_json::Value> = desk.eval(body).unwrap().to().unwrap();
    let error = made.pop().unwrap()[2].take();
    assert_eq!(value!(made), expected);
    assert!(error["phase"] == "propose" && error["stack"].as_str().unwrap().contains("route.jewel.ts:1:"), "{error}");
    assert_eq!(desk.column("team"), "null,null,kept");
}
