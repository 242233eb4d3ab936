//! `doctor`, `completions` and `man`.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

/// Each finding as `level check`.
fn findings(desk: &Desk) -> (i32, Vec<String>) {
    let ran = desk.cli("doctor --json");
    let each = |it: &loupe::Json| ["level", "check"].map(|key| it.get(key).unwrap().text()).join(" ");
    (ran.status, json(&ran.at("items")).as_array().unwrap().iter().map(each).collect())
}

#[test]
fn doctor_names_each_thing_that_would_fail_later() {
    let desk = Desk::new(&format!("{NGRAMS}{SEND}"));
    let healthy = ["workspace", "database", "folder", "judge", "method send", "console"];
    assert_eq!(findings(&desk), (0, healthy.map(|check| format!("ok {check}")).into()));

    desk.queue("send", r#"{"ticket":1}"#);
    desk.database().execute("UPDATE queue_counts SET n = 2", []).unwrap();
    std::fs::set_permissions(desk.folder.path().join(".loupe"), PermissionsExt::from_mode(0o755)).unwrap();
    std::fs::create_dir(desk.folder.path().join("loupe")).unwrap();
    desk.write("loupe/config.toml", "theme = 'mauve'");
    desk.write("a.ts", "export default (");
    desk.write(
        "loupe.toml",
        "[judge]\nprovider = 'local'\nmodel = 'made-up/encoder'\n\
         [models.default]\napi = 'openai'\nmodel = 'm'\nkey_env = 'MADE_UP_KEY'\n\
         [[methods]]\nid = 'a'\npath = 'a.ts'\n[[methods]]\nid = 'b'\ncommand = ['./b.sh']\n\
         [[webhooks]]\nurl = 'https://example.test/in'\nsecret_env = 'MADE_UP_SECRET'",
    );
    let expected = "ok workspace, failed database, warning folder, warning judge, failed model default, failed method a, \
                    failed method b, warning webhook https://example.test, failed console";
    let (status, found) = findings(&desk);
    assert_eq!((status, found.join(", ").as_str()), (1, expected));
    let text = desk.cli("doctor").stdout;
    ["recount", "chmod 700", "MADE_UP_KEY", "a.ts", "./b.sh"].iter().for_each(|cause| assert!(text.contains(cause)));

    desk.write("loupe.toml", "nmae = 'x'");
    assert!(desk.cli("doctor").stdout.starts_with("failed   workspace  loupe.toml"));
}

#[test]
fn completions_and_man_pages_need_no_workspace() {
    let folder = tempfile::tempdir().unwrap();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        assert!(cli(folder.path(), &format!("completions {shell}")).stdout.contains("max-error"), "{shell}");
    }
    assert!(cli(folder.path(), "man").stdout.contains(".TH loupe 1"));
    assert_eq!(cli(folder.path(), "man --out man1").status, 0);
    assert!(std::fs::read_to_string(folder.path().join("man1/loupe-queue-approve.1")).unwrap().contains("input"));
}

#[test]
fn doctor_notices_a_database_that_was_not_in_wal_mode() {
    Desk::new("").restarted(|folder| {
        let database = rusqlite::Connection::open(folder.join(DATABASE)).unwrap();
        database.pragma_update(None, "journal_mode", "DELETE").unwrap();
        assert!(cli(folder, "doctor").stdout.contains("was in delete mode, and not in WAL mode"));
        assert!(!cli(folder, "doctor").stdout.contains("WAL"));
    });
}
