//! Workspaces that releases have stored, in `tests/released/VERSION/`. Every later release has to open each of them,
//! give the replies that it gave, and go on working. None is ever changed.
//!
//! `cargo test store_this_release -- --ignored` adds the folder for the version in `Cargo.toml`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use loupe::admin::*;
use loupe::apps::*;
use loupe::columns::*;
use loupe::decisions::DecisionLog;
use loupe::guardrail::*;
use loupe::ledger::*;
use loupe::queue::*;
use loupe::tables::*;
use loupe::training::ShowRun;
use loupe::types::*;
use loupe::webhooks::ListWebhooks;
use loupe::{Identity, Json, Session};

use crate::support::guarded::{held, ids};
use crate::support::sorting::{Sorting, message};
use crate::support::trained::{STAND_IN, traced};
use crate::support::*;

const FILES: [&str; 2] = ["loupe.toml", "note.jewel.ts"];
const MORE: &str = "
[[methods]]
id = 'note'
jewel = { path = 'note.jewel.ts' }
[[methods]]
id = 'slow'
command = ['sleep', '9']
timeout = '10ms'
[[webhooks]]
url = 'https://example.test/loupe'
secret_env = 'MADE_UP_SECRET'
events = ['card.queued']
";
const JEWEL: &str = "import { defineJewel } from 'loupe';
export default defineJewel(async () => null, {
  subject: ({ n }) => ({ n }),
  propose: async ({ n }) => ({ input: { n, text: 'Made up.' }, reasoning: 'It is a sample.' }),
});
";
const APP: &str = r#"{"viewers":["dana"],"decisionSets":{"spam":{"table":"t","fields":["text"],
    "questions":{"spam":{"type":"check","statement":"It is spam."}}}}}"#;

pub fn released() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released")
}

/// Each operation's reply, under a name.
macro_rules! replies {
    ($desk:expr, $($name:literal: $operation:expr,)+) => { [$(($name, Json::of(&$desk.run($operation)).unwrap())),+] };
}
pub(crate) use replies;

/// What the workspace says of all that it stores.
fn all_replies(desk: &Desk) -> Json {
    let (table, field) = (|| "t".to_owned(), || "team".to_owned());
    let each = |status| Json::of(&desk.run(ListItems { status: Some(status), ..Default::default() })).unwrap();
    let card = |id| Json::of(&desk.run(ShowCard { id: CardId(id) })).unwrap();
    let replies = replies! {
        desk,
        "actors": ListActors::default(),
        "settings": ShowSettings::default(),
        "activity": ListActivity::default(),
        "pairs": ListPairs::default(),
        "agreement": MethodOverview::default(),
        "tables": ListTables::default(),
        "kinds": ListRows { table: "kinds".into(), ..Default::default() },
        "rows": BrowseRows { table: table(), reach: 500, ..Default::default() },
        "column": ShowColumn { table: table(), field: field() },
        "acceptance": ColumnOverview::default(),
        "decisions": DecisionLog::default(),
        "tasks": ListTasks::default(),
        "apps": ListApps::default(),
        "app": ShowApp { app: "desk".into(), ..Default::default() },
        "run": ShowRun { id: RunId(1) },
    };
    let items = [Status::Pending, Status::Scheduled, Status::Dismissed, Status::Interrupted].map(each);
    let waiting = desk.run(ListWebhooks::default()).items[0].waiting;
    let more =
        [("items", Json::Array(items.into())), ("cards", (1..=2).map(card).collect()), ("webhook", waiting.into())];
    Json::object(replies.into_iter().chain(more))
}

/// A later release may add keys.
fn assert_holds(now: &Json, then: &Json, path: &str) {
    match (now, then) {
        (Json::Object(_), Json::Object(then)) => then.iter().for_each(|(key, then)| {
            assert_holds(now.get(key).unwrap_or_else(|| panic!("{path}.{key} is gone")), then, &format!("{path}.{key}"))
        }),
        (Json::Array(now), Json::Array(then)) if now.len() == then.len() => now
            .iter()
            .zip(then)
            .enumerate()
            .for_each(|(i, (now, then))| assert_holds(now, then, &format!("{path}[{i}]"))),
        // Version 0.1.0 counted too few for advice that is read again and again.
        _ if path.ends_with(".pairsNeeded") => assert!(now.as_f64() >= then.as_f64(), "{path}"),
        _ => assert!(now.same(then), "{path} was {then}, and is {now}"),
    }
}

pub fn unpacked(path: &Path) -> Vec<u8> {
    zstd::decode_all(std::fs::File::open(path).unwrap()).unwrap()
}

/// Opens a copy of a stored workspace, checks that it gives the stored replies, and returns it with its stored token.
pub fn opened(stored_in: &Path, replies: fn(&Desk) -> Json) -> (Desk, Session) {
    let folder = tempfile::tempdir().unwrap();
    for name in FILES.iter().filter(|name| stored_in.join(name).exists()) {
        std::fs::copy(stored_in.join(name), folder.path().join(name)).unwrap();
    }
    std::fs::create_dir(folder.path().join(".loupe")).unwrap();
    std::fs::write(folder.path().join(DATABASE), unpacked(&stored_in.join("loupe.db.zst"))).unwrap();
    let stored = json(&String::from_utf8(unpacked(&stored_in.join("replies.json.zst"))).unwrap());
    let desk = Desk::on(folder, Arc::new(ManualClock::at(stored.get("at").unwrap().to().unwrap())));
    assert_holds(&replies(&desk), stored.get("replies").unwrap(), &stored_in.display().to_string());
    let bot = desk.engine.session(Identity::Token(stored.get("token").unwrap().text()));
    (desk, bot)
}

/// Writes a workspace to a new folder, with its replies and the token of one of its actors.
pub fn store(desk: &Desk, folder: &Path, replies: fn(&Desk) -> Json, token: String) {
    std::fs::create_dir(folder).unwrap();
    let pack =
        |name: &str, bytes: &[u8]| std::fs::write(folder.join(name), zstd::encode_all(bytes, 19).unwrap()).unwrap();
    let stored = [("at", desk.now().to_string().into()), ("token", token.into()), ("replies", replies(desk))];
    pack("replies.json.zst", Json::object(stored).to_string().as_bytes());
    desk.database().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    pack("loupe.db.zst", &std::fs::read(desk.folder.path().join(DATABASE)).unwrap());
    desk.write("loupe.toml", format!("# All of this workspace is made up.\n{}", desk.read("loupe.toml")));
    for name in FILES.iter().filter(|name| desk.folder.path().join(name).exists()) {
        std::fs::write(folder.join(name), desk.read(name)).unwrap();
    }
}

#[test]
fn what_each_release_stored_opens_whole_and_works() {
    let versions: Vec<PathBuf> = std::fs::read_dir(released()).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!versions.is_empty());
    for version in versions {
        let (desk, bot) = opened(&version, all_replies);

        // The token, the allowance, the undo window, the key, the proof and the frozen judge all still count.
        let mandate = Mandate { task_id: Some(TaskId(1)), confirmation_id: None };
        assert_eq!(bot.under(mandate).run(DropTable { table: "kinds".into() }).map(drop), Ok(()));
        desk.clock.advance(hours(2));
        assert_eq!(desk.run(ListItems { status: Some(Status::Scheduled), ..Default::default() }).total, Some(0));
        let id = desk.propose("note", r#"{"n":1,"amount":49.00}"#, Some("first")).unwrap().queue_item_id.unwrap();
        assert_eq!(desk.item(id).draft.unwrap().input.to_string(), r#"{"n":1,"amount":24.50}"#);
        let column = desk.fill();
        let (written, how) = (column.counts.auto, column.standing.how);
        assert_eq!((how.proven, how.reviewed + how.spot_check), (written, column.counts.manual));
        let texts = desk.rows().into_iter().take(30).map(|row| Json::object([("text", row.values["text"].clone())]));
        desk.run(InsertRows { table: "t".into(), values: texts.collect() });
        assert!(desk.fill().counts.auto > written);
    }
}

#[test]
#[ignore = "it writes into the repository"]
fn store_this_release() {
    let desk = traced(STAND_IN, 60);
    desk.ended(desk.train().unwrap());
    desk.write("note.jewel.ts", JEWEL);
    desk.write("loupe.toml", format!("{}{MORE}{NGRAMS}", desk.read("loupe.toml")));
    let mut sorting = Sorting::on(desk, 400, message);
    sorting.review_until(|column| column.standing.stage == Stage::Certified);
    let desk = sorting.desk;
    ["guardrail", "apps"].iter().for_each(|name| desk.set(name, "on"));

    let kinds = r#"[{"text":"00501 é日","number":9007199254740993,"price":1.10,"flag":true,"more":{"b":1,"a":[]}},{}]"#;
    desk.run(Import { path: desk.write("kinds.json", kinds), table: "kinds".into(), ..Default::default() });
    let token = desk.token("bot", ActorKind::Agent, &[], Access::Schema);
    let task_id = Some(desk.run(AddTask { agent: "bot".into(), title: "Tidy up".into(), description: None }).id);
    let bot = desk.engine.session(Identity::Token(token.clone())).under(Mandate { task_id, confirmation_id: None });
    desk.run(AnswerCard { id: held(bot.run(DropTable { table: "kinds".into() })), allow: true, ..Default::default() });
    held(bot.run(UpdateRows { table: "t".into(), rows: ids(1..30), set: json(r#"{"text":"x"}"#), revision: None }));
    desk.run(AddApp { name: "desk".into(), manifest: json(APP).to().unwrap() });
    desk.run(PublishApp { app: "desk".into(), version: None, decisions_confirmed: true });
    desk.run(AppDecide { app: "desk".into(), set: "spam".into(), row_id: Some(RowId(1)), ..Default::default() });

    let id = desk.propose("note", r#"{"n":1,"amount":49.00}"#, Some("first")).unwrap().queue_item_id.unwrap();
    desk.run(SaveDraft { id, draft: Some(json(r#"{"n":1,"amount":24.50}"#).into()) });
    desk.run(Dismiss { id: desk.queue("note", r#"{"n":2}"#), reason: Some("No.".into()), ..Default::default() });
    desk.run(Approve {
        id: desk.queue("note", r#"{"n":3}"#),
        undo_window: Some(Span::seconds(3_600)),
        ..Default::default()
    });
    desk.run(Call { method: "note".into(), input: json(r#"{"n":4,"text":"Other words."}"#), ..Default::default() });
    desk.owner.run(Approve { id: desk.queue("slow", "1"), ..Default::default() }).unwrap_err();
    assert!(desk.engine.wait_for_jewels(None));

    let version = released().join(env!("CARGO_PKG_VERSION"));
    store(&desk, &version, all_replies, token);
    crate::released_team::store_in(&version);
}
