//! Writing and trying a jewel, through the commands.

use crate::support::scripted::BY_TEXT;
use crate::support::*;

const SEED: &str = "export default async () => {
  await t.insert([{ text: 'cards', status: 'new' }, { text: 'fraud', status: 'new' }]);
  await db.table('notes').insert({ n: 1, ok: true, tags: ['a'] });
}";

fn seeded(settings: &str) -> Desk {
    let desk = Desk::scripted(settings, BY_TEXT);
    std::fs::create_dir(desk.folder.path().join("scenarios")).unwrap();
    desk.script("scenarios/small.ts", SEED);
    assert_eq!(desk.cli("scenario small --json").at("total"), "2");
    desk
}

#[test]
fn test_reads_the_dev_database_and_dryrun_the_live_one_and_neither_changes_anything() {
    let desk = seeded("");
    let [test, dryrun] = ["test", "dryrun"]
        .map(|verb| desk.cli(&format!(r#"jewels {verb} route --json --human-input '{{"id":1,"team":"cards"}}'"#)));
    assert_eq!(
        ["mode", "proposed.team", "verdict", "warnings"].map(|key| test.at(key)),
        ["shadow", "cards", "agree", "[]"]
    );
    assert_eq!(["proposed.team", "verdict"].map(|key| dryrun.at(key)), ["billing", "disagree"]);
    let eval = desk.cli(r#"jewels dryrun route --json --subject '{"id":9}'"#);
    assert_eq!(["mode", "verdict", "error.phase"].map(|key| eval.at(key)), ["eval", "null", "propose"]);
    assert_eq!((desk.pairs().len(), desk.column("team")), (0, "null,null,null".into()));

    desk.jewel(&format!("{BY_TEXT}, subject: (input) => ({{ id: input.id, all: input }})"));
    assert!(
        desk.cli(r#"jewels test route --human-input '{"id":1,"team":"a"}'"#).stderr.contains("carries the whole input")
    );
    assert!(desk.cli("jewels test m --subject 1").stderr.contains("loupe jewels new m"));
}

#[test]
fn dev_queues_and_commits_but_keeps_no_evidence() {
    for (level, outcome) in [("shadow", "skipped"), ("approve", "queued"), ("auto", "committed")] {
        let desk = seeded(&format!("autonomy = '{level}'"));
        assert_eq!(desk.cli(r#"--dev jewels propose route --json --subject '{"id":1}'"#).at("outcome"), outcome);
        assert_eq!(desk.cli("--dev queue list --json").at("total"), if level == "approve" { "1" } else { "0" });
        assert_eq!(desk.cli(r#"--dev call route --input '{"id":2,"team":"a"}'"#).status, 0);
        assert_eq!(desk.cli("--dev jewels pairs --json").stdout.trim(), r#"{"items":[],"total":0,"next":null}"#);
        assert!(!desk.read(".loupe/logs/requests.ndjson").contains(r#""mode":"shadow""#));
        assert_eq!(desk.column("team"), "null,null,null");
    }
}

#[test]
fn a_scenario_starts_afresh_unless_it_does_not_compile() {
    let desk = seeded("");
    desk.cli(r#"--dev jewels propose route --subject '{"id":1}'"#);
    desk.write("scenarios/broken.ts", "const = 1");
    assert!(desk.cli("scenario broken").stderr.contains("scenarios/broken.ts:1"));
    assert!(desk.cli("scenario smal").stderr.contains("Did you mean 'small'?"));
    assert_eq!(desk.cli("--dev queue list --json").at("total"), "1");
    desk.cli("scenario small");
    assert_eq!(
        ["queue list", "rows list t"].map(|line| desk.cli(&format!("--dev {line} --json")).at("total")),
        ["0", "2"]
    );
    assert!(desk.cli("--dev rows list notes --json").stdout.contains(r#""_id":1,"n":1,"ok":true,"tags":["a"]"#));
    refused(desk.owner.run(loupe::jewels::RunScenario { name: "small".into() }), loupe::Code::Invalid, "--dev");
    assert_eq!(desk.rows().len(), 3);
}

#[test]
fn a_new_jewel_runs_as_it_is_written_and_the_manifest_keeps_its_text() {
    let manifest =
        "# Ours.\r\n[[methods]]\r\nid = 'pay' # The bank.\r\nsubject = ['order no']\r\n[[methods]]\r\nid = 'last'";
    let desk = Desk::new(manifest);
    for (method, input) in
        [("pay", r#"{"order no":1}"#), ("last", r#"{"id":1}"#), ("delete", r#"{"id":1,"decision":"yes"}"#)]
    {
        assert_eq!(desk.cli(&format!("jewels new {method}")).status, 0);
        assert_eq!(desk.cli(&format!("call {method} --input '{input}'")).status, 0);
        let pair = desk.pairs().pop().unwrap();
        assert_eq!((&*pair.method_id, pair.error, pair.subject.unwrap().as_object().unwrap().len()), (method, None, 1));
    }
    assert!(desk.read("loupe.toml").starts_with("# Ours.\r\n[[methods]]\r\nid = 'pay' # The bank.\r\njewel = {"));
    assert!(desk.cli("jewels new pay").stderr.contains("has a jewel already"));
    assert!(desk.read("loupe.d.ts").contains("defineJewel") && desk.read("tsconfig.json").contains("strict"));
}

#[test]
fn the_demo_s_queue_and_history_come_from_its_five_jewels() {
    let folder = tempfile::tempdir().unwrap();
    let run = |line: &str| Ran::of(command(folder.path(), line).output().unwrap());
    assert_eq!(run("demo . --no-console").status, 0);
    let methods: Vec<loupe::types::Agreement> = json(&run("jewels overview --json").at("items")).to().unwrap();
    let graded = methods.iter().filter(|it| it.pairs.agree > 10 && it.pairs.skip == 0);
    let proposer = |it: &loupe::types::Agreement| it.readiness.first()?.proposer.clone();
    assert_eq!(graded.filter(|it| proposer(it) == Some(format!("jewel:{}", it.method_id))).count(), 5);
    assert!(methods.iter().flat_map(|it| &it.auto_approval).any(|status| status.auto_approved > 50));
    let items: Vec<loupe::types::Item> = json(&run("queue list --json").at("items")).to().unwrap();
    assert!(items.len() > 10 && items.iter().all(|item| item.proposed_by.starts_with("jewel:")));
    assert!(items[0].reasoning.as_ref().unwrap().starts_with("No chat model is set up"));
}
