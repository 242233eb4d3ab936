//! The commands and the console, through `--remote`.

use loupe::queue::{Approve, EndUndoWindows, ShowItem};
use loupe::types::{Access, ActorKind, Span, Status};
use loupe::{Identity, Session};

use crate::support::guarded::{Guarded, delete_old, held};
use crate::support::pty::Pty;
use crate::support::server::{Serving, serve};
use crate::support::{Desk, NGRAMS, Ran, command, eventually};

#[test]
fn commands_print_the_same_as_they_do_locally() {
    let (desk, elsewhere) = (Desk::new(&format!("{NGRAMS}[[methods]]\nid = 'm'")), tempfile::tempdir().unwrap());
    let (server, token) = (serve(&desk.engine), desk.token("sam", ActorKind::Person, &["admin"], Access::Schema));
    let remote = |line: &str| {
        let mut command = command(elsewhere.path(), &format!("--remote {} {line}", server.url()));
        Ran::of(command.env("LOUPE_TOKEN", &token).output().unwrap())
    };
    std::fs::write(elsewhere.path().join("t.tsv"), "text\tid\nbilling, again\t007\ncards\t9007199254740993\n").unwrap();
    assert_eq!(
        remote("triage t.tsv --source text --into team --choices billing,cards --no-console --json")
            .at("counts.review"),
        "2"
    );
    assert!(remote("import t.tsv").stderr.contains("The rows of t.tsv were imported"));
    assert_eq!(remote("review change t team 1 cards").status, 0);
    assert_eq!(remote(r#"submit m --input '{"n":1.10}' --wait --timeout 50ms"#).status, 4);
    remote("queue dismiss 1 --reason no");
    assert_eq!(remote("queue show 1 --wait").status, 3);
    desk.fill();
    let lines = "export t --details; export t --format jsonl; tables show t; rows list t --json; columns show t team; \
                 review list t; queue list --resolved --json; jewels pairs; settings show; activity --limit 3; \
                 cards list; rows list u; export u --json; rows list t --where {}";
    for line in lines.split("; ") {
        let [here, there] =
            [desk.cli(&format!("--as sam {line}")), remote(line)].map(|ran| (ran.status, ran.stdout, ran.stderr));
        assert_eq!(here, there, "{line}");
    }
    assert_eq!(remote("export t --out t.xlsx --json").at("rows"), "2");
    assert!(remote("init").stderr.contains("Leave --remote out") && elsewhere.path().read_dir().unwrap().count() == 2);
    assert_eq!(desk.cli(&format!("--json --remote {} queue list", server.url())).at("error.code"), "unauthenticated");
}

#[test]
fn one_reviewers_quitting_does_not_end_anothers_undo_window() {
    let desk = Desk::new("[[methods]]\nid = 'm'");
    let server = serve(&desk.engine);
    let [sam, kim] = ["sam", "kim"].map(|name| {
        Session::remote(server.url(), &desk.token(name, ActorKind::Person, &["reviewer"], Access::Write)).unwrap()
    });
    let approve = |by: &Session| {
        by.run(Approve { id: desk.queue("m", "{}"), undo_window: Some(Span::seconds(60)), ..Default::default() })
            .unwrap()
            .id
    };
    let ids = [approve(&sam), approve(&kim)];
    sam.run(EndUndoWindows::default()).unwrap();
    assert_eq!(ids.map(|id| desk.item(id).status), [Status::Approved, Status::Scheduled]);
}

#[test]
#[cfg(unix)]
fn a_held_delete_appears_in_an_open_console_and_runs_once_when_it_is_allowed() {
    let it = Guarded::new("name = 'support'");
    let (server, token) = (serve(&it.desk.engine), it.desk.token("sam", ActorKind::Person, &["admin"], Access::Schema));
    let elsewhere = tempfile::tempdir().unwrap();
    let mut console = Pty::open(elsewhere.path(), &["--remote", server.url()], &[("LOUPE_TOKEN", &token)]);
    console.see("support").press("3").see("No card is waiting");
    let card = held(it.bot.run(delete_old()));
    console.see("3 Cards 1").see("rows.delete, on 30 rows").see("secret-1");
    // Keys decide nothing for half a second after a card has appeared by itself.
    eventually("the key is taken", || {
        std::thread::sleep(std::time::Duration::from_millis(200));
        console.text().contains("Yes, allow once") || console.press("y").text().is_empty()
    });
    console.press("y").see("Allowed once by sam");
    assert_eq!(it.showing(card).run(delete_old()).unwrap().affected, 30);
    assert_ne!(held(it.bot.run(delete_old())), card);
    console.press("q").ends_restored();
}

#[test]
#[cfg(unix)]
fn a_console_that_loses_its_server_says_so_keeps_the_edit_and_reconnects() {
    let desk = Desk::new("[[methods]]\nid = 'm'");
    let (id, token) =
        (desk.queue("m", r#"{"body":"Hello"}"#), desk.token("sam", ActorKind::Person, &["reviewer"], Access::Write));
    let server = Serving::start(desk.folder.path(), "", &[]);
    let url = server.url.clone();
    let mut console = Pty::open(desk.folder.path(), &["--remote", &url], &[("LOUPE_TOKEN", &token)]);
    let waiting = command(desk.folder.path(), &format!("--remote {url} queue show 1 --wait"))
        .env("LOUPE_TOKEN", &token)
        .spawn()
        .unwrap();
    console.see("Hello").press("e").see("^s approve").press(" there").see("Hello there");
    drop(server);
    console.see("The server is out of reach").press(", Ana\x13").see("Nothing can be decided");
    console.press("\x03").see("has not reached the server").press("n").see("^s approve");
    let _server = Serving::start(desk.folder.path(), &format!("--listen {}", url.trim_start_matches("http://")), &[]);
    let stored = || desk.engine.session(Identity::Declared("sam".into())).run(ShowItem { id }).unwrap().draft;
    let is_whole = |draft: loupe::types::Draft| draft.input.to_string() == r#"{"body":"Hello there, Ana"}"#;
    eventually("the edit is stored", || stored().is_some_and(is_whole));
    console.see("Connected again").press("\x13").see("Approved with your edits").press("q").ends_restored();
    let ran = Ran::of(waiting.wait_with_output().unwrap());
    assert!(ran.status == 0 && ran.stdout.contains("Hello there, Ana"), "{}", ran.stderr);
}

#[test]
fn an_edit_that_is_null_or_misnamed_never_approves_the_original() {
    let desk = Desk::new("[[methods]]\nid = 'm'");
    let (server, id) = (crate::support::server::serve(&desk.engine), desk.queue("m", "1"));
    let token = desk.token("sam", ActorKind::Person, &["reviewer"], Access::Write);
    let remote = loupe::Session::remote(server.url(), &token).unwrap();
    let approve = loupe::queue::Approve { id, input: Some(loupe::Json::Null), ..Default::default() };
    assert_eq!(remote.run(approve).unwrap_err().code, loupe::Code::Invalid);
    let http = crate::support::server::Http::new(server.url(), &token);
    for (route, body) in [
        ("queue/1/resolve", r#"{"action":"approve","input":null}"#),
        ("queue/1/resolve", r#"{"action":"approve","reason":"No."}"#),
        ("queue/1/resolve", r#"{"action":"dismiss","input":2}"#),
        ("operations/queue.approve", r#"{"id":1,"edited":2}"#),
    ] {
        http.refused(&format!("POST /api/{route}"), body, "400 invalid");
    }
    assert_eq!(http.ok("POST /api/operations/queue.approve", r#"{"id":1,"later":null}"#)["final"], 1);
}
