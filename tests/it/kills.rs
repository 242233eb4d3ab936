//! The real binary is killed with SIGKILL at random moments, 125 times in each kind of work.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use loupe::columns::{CellChoice, Refill, ReviewCell};
use loupe::decisions::DecisionStatus;
use loupe::queue::{Approve, ListItems, MarkDone, Rerun};
use loupe::tables::{DropTable, ListTables};
use loupe::types::{Access, ActorKind, CellStatus, ItemId, RowId, Status};
use loupe::{Code, Engine, Session};

use crate::support::judge::{Judge, sensible};
use crate::support::paying::order;
use crate::support::server::Serving;
use crate::support::*;

const KILLS: usize = 125;

/// Starts each command that `next` makes, and kills it somewhere in the time that the last whole run took. `check`
/// is then told whether it had ended well by itself. Only the runs that were really killed count.
fn kill_during(mut next: impl FnMut(usize) -> Command, mut check: impl FnMut(bool)) {
    let (mut random, mut whole, mut kills) = (fastrand::Rng::with_seed(1), None::<Duration>, 0);
    for round in 0.. {
        let mut child = next(round).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let (started, limit) = (Instant::now(), whole.filter(|_| round % 20 > 0).map(|it| it.mul_f64(random.f64())));
        while child.try_wait().unwrap().is_none() && limit.is_none_or(|limit| started.elapsed() < limit) {
            std::thread::sleep(Duration::from_micros(200));
        }
        let status = child.kill().and_then(|()| child.wait()).unwrap();
        assert!(status.success() || status.signal() == Some(9), "round {round}: {status}");
        whole = status.success().then(|| started.elapsed()).or(whole);
        check(status.success());
        kills += usize::from(!status.success());
        if kills == KILLS {
            return;
        }
    }
}

#[track_caller]
fn is_intact(database: &rusqlite::Connection) {
    assert_eq!(database.pragma_query_value(None, "integrity_check", |row| row.get(0)), Ok("ok".to_owned()));
}

#[track_caller]
fn equals_a_recount(desk: &Desk) {
    let ran = desk.cli("doctor");
    assert_eq!(ran.status, 0, "{}", ran.stdout);
}

const WRITER: &str = "import { db } from 'loupe';
export default async ({ ticket }: { ticket: number }) => { await db.table('t').insert({ text: `${ticket}` }); };";

#[test]
fn during_approvals() {
    let manifest = format!("{SEND}[[methods]]\nid = 'write'\npath = 'write.ts'\n[[methods]]\nid = 'note'");
    let desk = Desk::with_files(&[("loupe.toml", &manifest), ("write.ts", WRITER)]);
    desk.import("t.csv", "text\nfirst\n").unwrap();
    let token = desk.token("sam", ActorKind::Person, &["reviewer"], Access::Write);
    let (mut random, mut next_ticket, mut interrupted) = (fastrand::Rng::with_seed(1), 0, 0);
    let mut expected_rows = 1;
    for _ in 0..KILLS {
        let mut items: Vec<(ItemId, &str, u32)> = Vec::new();
        for method in (0..6).map(|_| ["send", "write", "note"][random.usize(..3)]) {
            next_ticket += 1;
            items.push((desk.queue(method, &format!(r#"{{"ticket":{next_ticket}}}"#)), method, next_ticket));
        }
        let server = Serving::start(desk.folder.path(), "", &[]);
        let reviewer = Session::remote(&server.url, &token).unwrap();
        let approve = |id| reviewer.run(Approve { id, ..Default::default() });
        // The first approval sets the pace, and the kill comes within the time of two more.
        let started = Instant::now();
        let mut acknowledged = BTreeSet::from([approve(items[0].0).unwrap().id]);
        let delay = started.elapsed().mul_f64(random.f64() * 2.0);
        std::thread::scope(|scope| {
            scope.spawn(move || (std::thread::sleep(delay), drop(server)));
            for (id, ..) in &items[1..] {
                match approve(*id) {
                    Ok(item) => drop(acknowledged.insert(item.id)),
                    Err(error) => return assert_eq!(error.code, Code::Unreachable, "{error}"),
                }
            }
        });
        desk.until_commands_end();
        for (id, method, ticket) in items {
            let line = format!(r#"{{"ticket":{ticket}}}"#);
            let (status, runs) =
                (desk.item(id).status, desk.read("ran.jsonl").lines().filter(|it| *it == line).count());
            assert!(
                status == Status::Approved || !acknowledged.contains(&id),
                "item {id} was acknowledged, and is {status}"
            );
            match status {
                Status::Approved => assert_eq!(runs, usize::from(method == "send"), "item {id}"),
                Status::Pending => assert_eq!(runs, 0, "item {id}"),
                Status::Interrupted => {
                    interrupted += 1;
                    let settled = if runs > 0 { desk.run(MarkDone { id }) } else { desk.run(Rerun { id }) };
                    assert_eq!(settled.status, Status::Approved);
                }
                other => panic!("item {id} is {other}"),
            }
            expected_rows += usize::from(method == "write" && status != Status::Pending);
        }
        assert_eq!(desk.rows().len(), expected_rows, "a method's writes commit with its resolution");
        is_intact(&desk.database());
    }
    let ran = desk.read("ran.jsonl");
    assert_eq!(ran.lines().count(), ran.lines().collect::<BTreeSet<_>>().len(), "one ran twice");
    assert!(interrupted > 0, "no kill came during a method");
    assert_eq!(desk.run(ListItems { status: Some(Status::Applying), ..Default::default() }).total, Some(0));
    equals_a_recount(&desk);
}

/// After each kill the program makes the same call again, and a person settles what is interrupted.
#[test]
fn during_direct_calls_and_commits() {
    let desk = Desk::paying();
    // The pause is the time in which a command that outlived loupe would pay after a person had looked.
    desk.write("pay.sh", "read -r order; sleep 0.02; echo \"$order\" >>paid; sleep 0.02");
    let line = |round: usize| match round % 2 {
        0 => format!("call pay --input '{}'", order(round)),
        _ => format!("submit pay-auto --key {round} --input '{}'", order(round)),
    };
    let (round, mut interrupted) = (std::cell::Cell::new(0), 0);
    let next = |number| {
        round.set(number);
        command(desk.folder.path(), &line(number))
    };
    kill_during(next, |has_ended| {
        let input = json(&order(round.get()));
        desk.until_commands_end();
        let doubtful = desk.items(Status::Interrupted);
        // A call that was stored as done, and killed before it could say so, is one that its program can look up.
        let sql = "SELECT count(*) FROM invocations WHERE input = ?";
        let is_on_record = desk.database().query_row(sql, [input.to_string()], |row| row.get(0)) == Ok(1);
        if !has_ended && !is_on_record {
            desk.cli(&line(round.get()));
        }
        for item in doubtful {
            interrupted += 1;
            match desk.payments(&input) {
                0 => drop(desk.run(Rerun { id: item.id })),
                _ => drop(desk.run(MarkDone { id: item.id })),
            }
        }
        assert_eq!(desk.payments(&input), 1, "order {}", round.get());
    });
    assert!(interrupted > 0, "no kill came during a method");
    equals_a_recount(&desk);
}

/// The backup has an approval that was about to run, and that has run since.
#[test]
fn during_restores() {
    let desk = Desk::paying();
    let id = desk.queue("pay", &order(1));
    desk.run(Approve { id, undo_window: Some(loupe::types::Span::seconds(0)), ..Default::default() });
    assert_eq!(desk.cli("backup kept").status, 0);
    assert_eq!(desk.item(id).status, Status::Approved);
    let desk = desk.restarted(|folder| {
        kill_during(
            |_| command(folder, "restore kept"),
            |has_ended| {
                let status = cli(folder, &format!("queue show {id} --json")).at("status");
                assert!(status == "interrupted" || (status == "approved" && !has_ended), "the item is {status}");
                if status == "interrupted" {
                    assert_eq!(cli(folder, &format!("queue done {id}")).status, 0);
                }
                let names = std::fs::read_dir(folder.join(".loupe")).unwrap().map(|entry| entry.unwrap().file_name());
                let left: Vec<_> = names.filter(|name| name.to_string_lossy().contains("partial")).collect();
                assert!(left.is_empty(), "{left:?} was left behind");
            },
        );
    });
    assert_eq!(desk.read("paid").lines().count(), 1);
    equals_a_recount(&desk);
}

#[test]
fn during_fills() {
    let judge = Judge::start(|request, _| sensible(request));
    let desk = Desk::new(&judge.manifest());
    desk.import("t.csv", (0..80).fold("text\n".to_owned(), |file, i| format!("{file}cards {i}\n"))).unwrap();
    desk.add_column(choice(&["billing", "cards"]), false);
    desk.set("daily_cap", "100000");
    let manual = std::cell::RefCell::new(BTreeMap::new());
    let names = || ("t".to_owned(), "team".to_owned());
    let next = |round: usize| {
        desk.write("loupe.toml", if (round / 20).is_multiple_of(2) { judge.manifest() } else { NGRAMS.into() });
        let ((table, field), row_id, team) =
            (names(), RowId(1 + round as i64 % 10), ["billing", "cards"][round % 3 % 2]);
        desk.run(ReviewCell { table, field, row_id, choice: CellChoice::Change(team.into()), seen: None });
        manual.borrow_mut().insert(row_id, team);
        let (table, field) = names();
        desk.run(Refill { table, field });
        command(desk.folder.path(), "columns fill t team")
    };
    let (started_on, day) = (std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / 86_400, || {
        std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / 86_400
    });
    kill_during(next, |has_ended| {
        for row in desk.rows() {
            let (status, value) = (row.cells["team"].status, row.values["team"].as_str());
            match manual.borrow().get(&row.id) {
                Some(team) => assert_eq!((status, value), (CellStatus::Manual, Some(*team))),
                None => assert_eq!(status == CellStatus::Auto, value.is_some(), "row {}", row.id),
            }
            assert!(!has_ended || status != CellStatus::Pending);
        }
        // Each request was counted before it was sent, so no kill lets one past the cap.
        assert!(desk.run(DecisionStatus::default()).budget.used >= judge.count() as u64 || day() != started_on);
        is_intact(&desk.database());
    });
    assert_eq!(desk.fill().counts.pending, 0);
    equals_a_recount(&desk);
}

#[test]
fn during_imports() {
    let desk = Desk::new("");
    // More than SQLite's cache holds, so that part of an import is in the log when the kill comes.
    desk.write(
        "a.csv",
        (0..3_000).fold("n,text\n".to_owned(), |file, n| file + &format!("{n},{}\n", "x".repeat(1_000))),
    );
    desk.import("t.csv", "text\nkept\n").unwrap();
    let next = |_| command(desk.folder.path(), "import a.csv --table a");
    kill_during(next, |has_ended| {
        let tables = desk.run(ListTables::default()).items;
        let imported = tables.iter().find(|table| table.name == "a").map(|table| table.rows);
        assert!(imported == Some(3_000) || (imported.is_none() && !has_ended), "{imported:?} rows");
        is_intact(&desk.database());
        if imported.is_some() {
            equals_a_recount(&desk);
            desk.run(DropTable { table: "a".into() });
        }
    });
    assert_eq!(desk.rows().len(), 1);
}

#[test]
fn during_migrations() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("loupe.toml"), "").unwrap();
    let mut schemas = BTreeSet::new();
    kill_during(
        |_| command(folder.path(), "tables list"),
        |_| {
            drop(Engine::open(folder.path()).unwrap());
            let database = rusqlite::Connection::open(folder.path().join(DATABASE)).unwrap();
            let schema = database.query_row("SELECT group_concat(sql) FROM sqlite_schema", [], |row| row.get(0));
            schemas.insert(schema.map(|sql: String| sql).unwrap());
            is_intact(&database);
            assert_eq!(std::fs::read(folder.path().join(".loupe/.gitignore")).unwrap(), b"*\n");
            drop(database);
            std::fs::remove_dir_all(folder.path().join(".loupe")).unwrap();
        },
    );
    assert_eq!(schemas.len(), 1);
}

#[test]
fn during_the_migration_of_the_first_release_s_workspace() {
    let (folder, stored) = (tempfile::tempdir().unwrap(), crate::released::released().join("0.1.0"));
    for name in ["loupe.toml", "note.jewel.ts"] {
        std::fs::copy(stored.join(name), folder.path().join(name)).unwrap();
    }
    let old = crate::released::unpacked(&stored.join("loupe.db.zst"));
    let mut contents = BTreeSet::new();
    let next = |_| {
        drop(std::fs::remove_dir_all(folder.path().join(".loupe")));
        std::fs::create_dir(folder.path().join(".loupe")).unwrap();
        std::fs::write(folder.path().join(DATABASE), &old).unwrap();
        command(folder.path(), "tables list")
    };
    kill_during(next, |_| {
        drop(Engine::open(folder.path()).unwrap());
        let database = rusqlite::Connection::open(folder.path().join(DATABASE)).unwrap();
        is_intact(&database);
        let summary = "SELECT concat_ws(' ', group_concat(sql), (SELECT group_concat(proposed) FROM proposals),
                           (SELECT group_concat(made) FROM cells), (SELECT count(*) FROM reviews)) FROM sqlite_schema";
        contents.insert(database.query_row(summary, [], |row| row.get::<_, String>(0)).unwrap());
    });
    assert_eq!(contents.len(), 1);
}
