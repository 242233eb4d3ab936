//! A disk or a database that fails gets a clear message, and what was stored is still there afterwards.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::Duration;

use loupe::queue::{Approve, ShowItem};
use loupe::types::{ItemId, Status};
use loupe::{Code, Engine, Identity, Options};

use crate::support::*;

const ITEM: ItemId = ItemId(1);

fn with_work() -> Desk {
    let desk = Desk::new(SEND);
    desk.queue("send", r#"{"ticket":1}"#);
    desk.import("t.csv", "text\nkept\n").unwrap();
    desk
}

#[track_caller]
fn fails(ran: Ran, cause: &str) {
    assert!(ran.status == 1 && ran.stderr.contains(cause), "expected '{cause}', got {}: {}", ran.status, ran.stderr);
}

#[track_caller]
fn nothing_is_lost(desk: &Desk) {
    assert_eq!((desk.rows().len(), desk.item(ITEM).status, &*desk.read("ran.jsonl")), (1, Status::Pending, ""));
    assert_eq!(desk.run(Approve { id: ITEM, ..Default::default() }).status, Status::Approved);
    assert_eq!(desk.cli("doctor").status, 0);
}

/// No file may grow past a size, which is how a full disk looks to a writer.
#[test]
fn a_full_disk_fails_the_write_alone() {
    let desk = with_work();
    desk.write("large.csv", format!("text\n{}", "a row of some length\n".repeat(100_000)));
    desk.write("export.csv", "an earlier export");
    let desk = desk.restarted(|folder| {
        let run = |blocks: u32, line| Ran::of(capped(folder, &format!("ulimit -f {blocks}"), line).output().unwrap());
        fails(run(2_000, "import large.csv --table t"), "room");
        fails(run(0, "queue approve 1"), "room");
        fails(run(100, "backup kept"), "room");
        let full = std::fs::File::create("/dev/full").unwrap();
        fails(Ran::of(command(folder, "export t").stdout(full).output().unwrap()), "disk space");
    });
    fails(Ran::of(capped(desk.folder.path(), "ulimit -f 0", "export t --out export.csv").output().unwrap()), "space");
    assert_eq!(desk.read("export.csv"), "an earlier export");
    assert!(!desk.folder.path().join("kept").exists());
    nothing_is_lost(&desk);
}

#[test]
fn reads_go_on_with_a_full_disk_even_if_something_is_overdue() {
    let desk = with_work();
    desk.clock.set(desk.now() - hours(24 * 8));
    desk.queue("send", r#"{"ticket":2}"#);
    desk.restarted(|folder| {
        for (line, shown) in
            [("queue list", "ticket"), ("export t", "kept"), ("cards list", ""), ("jewels overview", "send")]
        {
            let ran = Ran::of(capped(folder, "ulimit -f 0", line).output().unwrap());
            assert!(ran.status == 0 && ran.stdout.contains(shown), "{line}: {}", ran.stderr);
        }
    });
}

fn set_modes(folder: &Path, [of_folders, of_files]: [u32; 2]) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        match path.is_dir() {
            true => set_modes(&path, [of_folders, of_files]),
            false => std::fs::set_permissions(path, PermissionsExt::from_mode(of_files)).unwrap(),
        }
    }
    std::fs::set_permissions(folder, PermissionsExt::from_mode(of_folders)).unwrap();
}

#[test]
fn a_read_only_folder_is_named() {
    let desk = with_work().restarted(|folder| {
        set_modes(folder, [0o555, 0o444]);
        for line in ["queue approve 1", "import t.csv --table t2", "methods add another"] {
            let mut loupe = command(folder, line);
            // No mode holds root back. Nobody else may be able to reach the binary by its path.
            let binary = std::fs::File::open(loupe.get_program()).unwrap();
            if rustix::process::geteuid().is_root() {
                loupe = std::process::Command::new("/proc/self/fd/0");
                loupe.args(line.split(' ')).current_dir(folder).stdin(binary).uid(65_534).gid(65_534);
            }
            fails(Ran::of(loupe.output().unwrap()), "permissions");
        }
        set_modes(folder, [0o700, 0o600]);
    });
    nothing_is_lost(&desk);
}

#[test]
fn a_locked_database_can_be_read_and_a_write_says_who_to_wait_for() {
    let (desk, options) = (with_work(), Options::default().lock_wait(Duration::from_millis(20)));
    let holder = desk.database();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let session = Engine::open_with(desk.folder.path(), options).unwrap().session(Identity::Owner("sam".into()));
    assert_eq!(session.run(ShowItem { id: ITEM }).unwrap().status, Status::Pending);
    refused(session.run(Approve { id: ITEM, ..Default::default() }), Code::Timeout, "locked by another process");
    drop(holder);
    nothing_is_lost(&desk);
}

#[test]
fn a_damaged_or_newer_database_is_left_as_it_is_and_a_backup_mends_it() {
    let desk = with_work();
    desk.cli("backup kept");
    let desk = desk.restarted(|folder| {
        let whole = std::fs::read(folder.join(DATABASE)).unwrap();
        let patched = |at: usize, bytes: &[u8]| [&whole[..at], bytes, &whole[at + bytes.len()..]].concat();
        let item = whole.windows(12).position(|bytes| bytes == br#"{"ticket":1}"#).unwrap();
        for (bytes, cause) in [
            (patched(60, &999_u32.to_be_bytes()), "newer loupe"),
            (patched(0, b"not SQLite"), "loupe restore"),
            (whole[..whole.len() / 2].to_vec(), "loupe restore"),
            (patched(item / 4096 * 4096, &[0xff; 4096]), "loupe restore"),
            (patched(item, br#"{"ticket":]]"#), "loupe restore"),
        ] {
            std::fs::write(folder.join(DATABASE), &bytes).unwrap();
            fails(cli(folder, "queue approve 1"), cause);
            assert!(std::fs::read(folder.join(DATABASE)).unwrap() == bytes, "it was changed");
        }
        assert_eq!(cli(folder, "restore kept").status, 0);
    });
    nothing_is_lost(&desk);
}
