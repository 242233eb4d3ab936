//! `backup` while others write, and `restore`.

use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use loupe::Code;
use loupe::queue::{Approve, ListItems, ShowItem};
use loupe::types::{ItemId, Status};

use crate::support::paying::delete_database;
use crate::support::trained::{STAND_IN, traced};
use crate::support::*;

fn restored(desk: Desk) -> Desk {
    desk.restored(false).0
}

#[test]
fn a_backup_made_during_decisions_has_all_that_came_before_it() {
    let desk = Desk::new("[[methods]]\nid = 'm'");
    desk.import("t.csv", "text\n00501\n").unwrap();
    let (is_over, approved) = (AtomicBool::new(false), AtomicU64::new(0));
    let before = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::SeqCst) {
                desk.run(Approve { id: desk.queue("m", "1.10"), ..Default::default() });
                approved.fetch_add(1, Ordering::SeqCst);
            }
        });
        eventually("some are approved", || approved.load(Ordering::SeqCst) > 20);
        let (before, status) = (approved.load(Ordering::SeqCst), desk.cli("backup kept").status);
        is_over.store(true, Ordering::SeqCst);
        assert_eq!(status, 0);
        before
    });
    assert_eq!(desk.folder.path().join("kept").metadata().unwrap().permissions().mode() & 0o077, 0);
    assert!(desk.cli("backup kept").stderr.contains("is there already"));
    assert!(desk.cli("restore kept").stderr.contains("loupe is running"));
    let later = desk.queue("m", "2");

    let desk = restored(desk);
    let kept = desk.run(ListItems { status: Some(Status::Approved), ..Default::default() });
    assert!(kept.total >= Some(before) && kept.items.iter().all(|item| item.final_input == Some(json("1.10"))));
    assert_eq!(desk.rows()[0].values["text"].text(), "00501");
    assert!(desk.queue("m", "3") > later, "a lost item's id is not used again");
    refused(desk.owner.run(ShowItem { id: later }), Code::NotFound, "item");
    assert_eq!(desk.database().pragma_query_value(None, "journal_mode", |row| row.get(0)), Ok("wal".to_owned()));
    assert_eq!((desk.cli("doctor").status, &*desk.read("kept/.gitignore")), (0, "*\n"));
    let between = desk.queue("m", "4");
    assert!(restored(desk).queue("m", "5") > between, "nor after the same backup is restored again");
}

#[test]
fn a_restore_can_be_undone_from_what_it_replaced() {
    let desk = Desk::new(SEND);
    desk.cli("backup kept");
    let id = desk.queue("send", r#"{"ticket":1}"#);
    let desk = desk.restarted(|folder| {
        let replaced = cli(folder, "restore kept --json").at("replaced");
        assert_eq!(cli(folder, "queue list --json").at("total"), "0");
        assert_eq!(cli(folder, &format!("restore {replaced}")).status, 0);
    });
    assert_eq!(desk.item(id).status, Status::Pending);
}

#[test]
fn the_served_adapter_comes_back_on_another_machine() {
    let desk = traced(STAND_IN, 60);
    let adapter = desk.ended(desk.train().unwrap()).adapter.unwrap();
    desk.write(&format!("{adapter}/adapter_model.safetensors"), "weights");
    let other = tempfile::tempdir().unwrap();
    std::fs::write(other.path().join("loupe.toml"), desk.read("loupe.toml")).unwrap();
    assert_eq!(desk.cli(&format!("backup {}/kept", other.path().display())).status, 0);
    assert_eq!(cli(other.path(), "restore kept --json").at("replaced"), "null");
    assert_eq!(std::fs::read(other.path().join(&adapter).join("adapter_model.safetensors")).unwrap(), b"weights");

    std::fs::write(other.path().join(adapter.replace(".loupe", "kept")).join("adapter_model.safetensors"), "w")
        .unwrap();
    let ran = cli(other.path(), "restore kept");
    assert!(ran.stderr.contains("adapter_model.safetensors is missing, or does not match"), "{}", ran.stderr);
}

#[test]
fn a_backup_that_is_not_whole_replaces_nothing() {
    let desk = Desk::new(SEND);
    desk.cli("backup kept");
    desk.queue("send", r#"{"ticket":1}"#);
    let whole = std::fs::read(desk.folder.path().join("kept/loupe.db")).unwrap();
    let mut changed = whole.clone();
    *changed.last_mut().unwrap() ^= 1;
    let cases: [(&[u8], &str); 5] = [
        (&[], "not a backup"),
        (&whole[..1], "checksum"),
        (&whole[..whole.len() - 100], "checksum"),
        (&[b'x'; 4096], "checksum"),
        (&changed, "checksum"),
    ];
    let desk = desk.restarted(|folder| {
        for (bytes, cause) in cases {
            std::fs::write(folder.join("kept/loupe.db"), bytes).unwrap();
            let ran = cli(folder, "restore kept");
            assert!(ran.status == 1 && ran.stderr.contains(cause), "{}", ran.stderr);
        }
        std::fs::write(folder.join("kept/loupe.db"), &whole).unwrap();
        std::fs::write(folder.join("kept/SHA256SUMS"), "").unwrap();
        assert!(cli(folder, "restore kept").stderr.contains("checksum"));
        std::fs::remove_file(folder.join("kept/SHA256SUMS")).unwrap();
        assert!(cli(folder, "restore kept").stderr.contains("SHA256SUMS, is missing"));
    });
    assert_eq!(desk.item(ItemId(1)).status, Status::Pending);
    for line in ["--as cli backup more", "--dev restore kept"] {
        assert_eq!(desk.cli(&format!("{line} --json")).at("error.code"), "forbidden");
    }
}

/// A folder with the first release's workspace, and in `kept` the backup that this release would have made of it.
fn first_release_backup() -> (tempfile::TempDir, Vec<u8>) {
    let (folder, released) =
        (tempfile::tempdir().unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/0.1.0"));
    std::fs::write(folder.path().join("loupe.toml"), "").unwrap();
    std::fs::create_dir(folder.path().join("kept")).unwrap();
    let [stored, kept] = ["stored.db", "kept/loupe.db"].map(|name| folder.path().join(name));
    let packed = std::fs::File::open(format!("{released}/loupe.db.zst")).unwrap();
    std::fs::write(&stored, zstd::decode_all(packed).unwrap()).unwrap();
    rusqlite::Connection::open(stored).unwrap().execute("VACUUM INTO ?", [kept.to_str().unwrap()]).unwrap();
    (folder, std::fs::read(kept).unwrap())
}

#[test]
fn a_backup_of_the_first_release_restores() {
    let (folder, _) = first_release_backup();
    assert_eq!(cli(folder.path(), "restore kept --json").at("hasChecksums"), "false");
    assert_eq!(cli(folder.path(), "rows list t --json").at("total"), "400");
}

#[test]
fn a_backup_of_the_first_release_is_checked_as_far_as_it_can_be() {
    let (folder, whole) = first_release_backup();
    // Every place, since a page's unused part may hold an earlier copy of the same bytes.
    let replaced = |old: &[u8], new: &[u8]| {
        let mut bytes = whole.clone();
        for at in (0..whole.len()).filter(|at| whole[*at..].starts_with(old)) {
            bytes[at..at + new.len()].copy_from_slice(new);
        }
        bytes
    };
    for (bytes, cause) in [
        (whole[..1].to_vec(), "cut short"),
        (whole[..whole.len() - 100].to_vec(), "cut short"),
        (whole[..whole.len() - 4096].to_vec(), "cut short"),
        (replaced(br#""amount":49.00}"#, br#""amount":49.00]"#), "cannot be read"),
        (replaced("00501 é".as_bytes(), b"00501 \xff\xff"), "cannot be read"),
        (replaced(b"until INTEGER NOT NULL", b"untie INTEGER NOT NULL"), "definition of claims"),
        ([&whole[..60], &999_u32.to_be_bytes(), &whole[64..]].concat(), "newer"),
    ] {
        std::fs::write(folder.path().join("kept/loupe.db"), bytes).unwrap();
        let ran = cli(folder.path(), "restore kept");
        assert!(ran.status == 1 && ran.stderr.contains(cause), "{cause}: {}", ran.stderr);
    }
}

#[test]
fn a_database_that_is_empty_or_gone_is_not_started_afresh() {
    let desk = Desk::new(SEND);
    let id = desk.queue("send", r#"{"ticket":1}"#);
    desk.cli("backup kept");
    let desk = desk.restarted(|folder| {
        let is_refused = |cause: &str| {
            for line in ["queue list", "doctor", "backup more", "submit send --input {}"] {
                let ran = cli(folder, line);
                assert!(ran.status == 1 && (ran.stdout + &ran.stderr).contains(cause), "{line}: {cause}");
            }
        };
        for bytes in ["", "S"] {
            std::fs::write(folder.join(DATABASE), bytes).unwrap();
            is_refused("is empty");
        }
        delete_database(folder);
        is_refused("is gone");
        assert_eq!(cli(folder, "restore kept").status, 0);
    });
    assert_eq!(desk.item(id).status, Status::Pending);
}

#[test]
fn a_fresh_clone_starts() {
    let clone = tempfile::tempdir().unwrap();
    std::fs::write(clone.path().join("loupe.toml"), SEND).unwrap();
    assert_eq!(cli(clone.path(), "queue list --json").at("total"), "0");
}

#[test]
fn nothing_is_written_to_a_database_that_was_deleted_while_open() {
    let desk = Desk::new(SEND);
    delete_database(desk.folder.path());
    assert!(desk.propose("send", r#"{"ticket":1}"#, None).is_err());
    assert!(!desk.folder.path().join(DATABASE).exists());
}

/// A kill can stop a restore after any of its renames, which are too close together for a timed kill to find.
#[test]
fn a_restore_that_was_stopped_after_any_rename_is_finished_by_the_next_command() {
    let renames = [
        ("loupe.db", "restoring/loupe.db"),
        ("loupe.db-wal", "restoring/loupe.db-wal"),
        ("restoring/incoming/loupe.db", "loupe.db"),
    ];
    for done in 0..=renames.len() {
        let desk = Desk::new(SEND);
        let kept = desk.queue("send", r#"{"ticket":1}"#);
        desk.cli("backup kept");
        desk.queue("send", r#"{"ticket":2}"#);
        // The later item is in the log only, as after a crash.
        let live = ["loupe.db", "loupe.db-wal"].map(|name| std::fs::read(desk.folder.path().join(".loupe").join(name)));
        let desk = desk.restarted(|folder| {
            let private = folder.join(".loupe");
            std::fs::create_dir_all(private.join("restoring/incoming")).unwrap();
            std::fs::copy(folder.join("kept/loupe.db"), private.join("restoring/incoming/loupe.db")).unwrap();
            for (name, bytes) in ["loupe.db", "loupe.db-wal"].into_iter().zip(live) {
                std::fs::write(private.join(name), bytes.unwrap()).unwrap();
            }
            for (from, to) in &renames[..done] {
                std::fs::rename(private.join(from), private.join(to)).unwrap();
            }
        });
        let ids: Vec<ItemId> = desk.items(Status::Pending).iter().map(|item| item.id).collect();
        assert_eq!(ids, [kept], "after {done} renames");
        let names = std::fs::read_dir(desk.folder.path().join(".loupe")).unwrap().map(|entry| entry.unwrap().path());
        let replaced = names.into_iter().find(|path| path.to_string_lossy().contains("replaced-")).unwrap();
        let replaced = rusqlite::Connection::open(replaced.join("loupe.db")).unwrap();
        assert_eq!(replaced.query_row("SELECT count(*) FROM proposals", [], |row| row.get(0)), Ok(2));
    }
}

#[test]
fn a_copy_that_is_interrupted_is_cleaned_up() {
    use rustix::process::{Pid, Signal, kill_process};
    let desk = Desk::new("");
    desk.import("t.csv", format!("text\n{}", format!("{}\n", "x".repeat(500)).repeat(30_000))).unwrap();
    let out = desk.folder.path().join("out");
    std::fs::create_dir(&out).unwrap();
    let hidden =
        || std::fs::read_dir(&out).unwrap().flatten().filter(|it| it.file_name().as_encoded_bytes()[0] == b'.');
    let interrupt = |line: &str, signal| {
        let mut loupe = command(desk.folder.path(), line).spawn().unwrap();
        while hidden().count() == 0 && loupe.try_wait().unwrap().is_none() {}
        let _may_have_ended = kill_process(Pid::from_child(&loupe), signal);
        loupe.wait().unwrap();
    };
    for line in ["backup out/b", "export t --out out/t.csv"] {
        interrupt(line, Signal::TERM);
        assert_eq!(hidden().count(), 0, "{line}");
    }
    interrupt("backup out/c", Signal::KILL);
    assert_eq!(desk.cli("export t --out out/t.csv").status, 0);
    assert_eq!(hidden().count(), 0);
}
