//! The encoder's download, from a mock hub on loopback. The files are no real encoder, so each fill falls back.

use std::path::PathBuf;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::judge::{Judge, Reply, Request};
use crate::support::*;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const TOKEN: &str = "hf_madeUpToken";
/// As the mock sends it, which is as a JSON string.
const WEIGHTS: &str = "\"weights\"";

/// The reply to a `HEAD` of a model file that holds `bytes`.
fn about(bytes: &str) -> Reply {
    let sha256: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    Reply::Status(200, format!("x-repo-commit: {COMMIT}\r\nx-linked-etag: \"{sha256}\"\r\n").leak())
}

fn sound(request: &Request, _before: usize) -> Reply {
    if request.raw.starts_with("HEAD") { about(WEIGHTS) } else { Reply::Body(json!("weights")) }
}

fn is_for_weights(request: &Request) -> bool {
    request.raw.starts_with("GET") && request.raw.contains("model.onnx")
}

struct Fetcher(Desk);

impl Fetcher {
    fn new() -> Self {
        let desk = Desk::new("[judge]\nprovider = 'local'\nmodel = 'made-up/encoder'");
        desk.import("t.csv", "text\nhello\n").unwrap();
        desk.add_column(choice(&["a", "b"]), false);
        Self(desk)
    }

    /// Fills a column, which needs the encoder, and returns all that the command printed.
    fn fill(&self, hub: &Judge, variables: &[(&str, &str)]) -> String {
        let mut command = command(self.0.folder.path(), "columns fill t team");
        command.env("HF_ENDPOINT", hub.url()).env("NO_PROXY", "127.0.0.1").env("HF_TOKEN", TOKEN);
        command.env("HF_HUB_CACHE", self.0.folder.path().join("cache")).env("HF_HUB_OFFLINE", "0");
        let ran = Ran::of(command.envs(variables.iter().copied()).output().unwrap());
        ran.stdout + &ran.stderr
    }

    fn weights(&self) -> PathBuf {
        self.0.folder.path().join(format!("cache/models--made-up--encoder/snapshots/{COMMIT}/onnx/model.onnx"))
    }
}

#[test]
fn the_files_are_fetched_once() {
    let (fetcher, hub) = (Fetcher::new(), Judge::start(sound));
    let said = fetcher.fill(&hub, &[]);
    assert_eq!(std::fs::read_to_string(fetcher.weights()).expect(&said), WEIGHTS);
    let requests = hub.count();
    fetcher.fill(&hub, &[]);
    assert_eq!(hub.count(), requests);
}

#[test]
fn a_file_that_does_not_match_its_checksum_is_not_kept() {
    let hub = Judge::start(|request, before| if before == 0 { about("other") } else { sound(request, before) });
    let fetcher = Fetcher::new();
    let said = fetcher.fill(&hub, &[]);
    assert!(said.contains("does not match its checksum"), "{said}");
    assert!(!fetcher.weights().exists());
}

#[test]
fn a_download_that_breaks_off_is_made_again_by_the_next_command() {
    let broken =
        Judge::start(|request, before| if is_for_weights(request) { Reply::CutOff } else { sound(request, before) });
    let fetcher = Fetcher::new();
    let said = fetcher.fill(&broken, &[]);
    assert!(said.contains("the download broke off"), "{said}");
    assert!(!fetcher.weights().exists());
    fetcher.fill(&Judge::start(sound), &[]);
    assert_eq!(std::fs::read_to_string(fetcher.weights()).unwrap(), WEIGHTS);
}

#[test]
fn a_refusal_is_named() {
    for (status, expected) in [(404, "the hub has no onnx/model.onnx"), (503, "the hub answered 503")] {
        let said = Fetcher::new().fill(&Judge::start(move |_, _| Reply::Status(status, "")), &[]);
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
fn the_token_does_not_follow_a_redirect_to_another_server() {
    let store = Judge::start(sound);
    let location = &*format!("location: {}/model.onnx\r\n", store.url()).leak();
    let (fetcher, hub) = (Fetcher::new(), Judge::start(move |_, _| Reply::Status(302, location)));
    fetcher.fill(&hub, &[]);
    assert!(fetcher.weights().exists());
    assert!(hub.requests().iter().all(|request| request.raw.contains(TOKEN)));
    assert!(store.requests().iter().all(|request| !request.raw.contains(TOKEN)));
}

#[test]
fn offline_it_sends_nothing_and_names_the_model_that_answered() {
    let (fetcher, hub) = (Fetcher::new(), Judge::start(sound));
    let said = fetcher.fill(&hub, &[("HF_HUB_OFFLINE", "1")]);
    let column = fetcher.0.run(loupe::columns::ShowColumn { table: "t".into(), field: "team".into() });
    assert_eq!(column.model.as_deref(), Some("ngrams"));
    assert!(said.contains("HF_HUB_OFFLINE is set"), "{said}");
    assert_eq!(hub.count(), 0);
}

#[test]
fn processes_that_fetch_it_together_all_find_it() {
    let (fetcher, hub) = (Fetcher::new(), Judge::start(sound));
    std::thread::scope(|scope| {
        for said in [(); 4].map(|()| scope.spawn(|| fetcher.fill(&hub, &[]))) {
            let said = said.join().unwrap();
            assert!(!said.contains("the hub has no"), "{said}");
        }
    });
}

#[test]
fn doctor_fails_an_encoder_that_is_on_disk_and_does_not_load() {
    let fetcher = Fetcher::new();
    fetcher.fill(&Judge::start(sound), &[]);
    let mut doctor = command(fetcher.0.folder.path(), "doctor");
    let ran = Ran::of(doctor.env("HF_HUB_CACHE", fetcher.0.folder.path().join("cache")).output().unwrap());
    assert!(ran.stdout.contains("Its encoder does not load"), "{}", ran.stdout);
    assert_ne!(ran.status, 0);
}

#[test]
fn the_settings_are_fetched_for_an_encoder_that_an_earlier_release_has_cached() {
    let (fetcher, hub) = (Fetcher::new(), Judge::start(sound));
    fetcher.fill(&hub, &[]);
    let snapshot = fetcher.weights().parent().unwrap().with_file_name("");
    for file in ["1_Pooling/config.json", ".loupe-has-settings"] {
        std::fs::remove_file(snapshot.join(file)).unwrap();
    }
    fetcher.0.import("more.csv", "text\nagain\n").unwrap();
    fetcher.fill(&hub, &[]);
    assert!(snapshot.join("1_Pooling/config.json").exists());
}
