//! Records the demo's history, and checks that the recording fits the demo's files.

use super::*;
use crate::domain::text::words::{hex, sha256};
use crate::engine::ledger::MethodOverview;
use crate::engine::queue::ListItems;

/// Of all that the history depends on, but for the engine.
fn fingerprint() -> String {
    let players = [include_str!("desk.rs"), include_str!("history.rs"), include_str!("orders.rs")];
    let texts = FILES.iter().map(|(_, text)| *text).chain([include_str!("../../assets/demo/desk.toml")]).chain(players);
    hex(&sha256(&texts.collect::<String>()))
}

fn asset(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/demo").join(name)
}

#[test]
#[ignore = "it writes into the repository"]
fn record_the_demo() {
    let folder = tempfile::tempdir().unwrap();
    write_files(folder.path()).unwrap();
    history::play(folder.path(), RECORDED_UNTIL).unwrap();
    let backup = folder.path().join("backup");
    let clock = std::sync::Arc::new(crate::domain::time::ManualClock::at(RECORDED_UNTIL));
    Engine::open_with(folder.path(), Options::default().clock(clock)).unwrap().back_up(&backup).unwrap();
    let packed = zstd::encode_all(std::fs::File::open(backup.join("loupe.db")).unwrap(), 19).unwrap();
    std::fs::write(asset("history.db.zst"), packed).unwrap();
    std::fs::write(asset("history.sha256"), fingerprint() + "\n").unwrap();
}

#[test]
fn the_recording_is_of_the_present_files() {
    let recorded = std::fs::read_to_string(asset("history.sha256")).unwrap();
    assert!(
        recorded.trim() == fingerprint(),
        "The demo has changed. Run: cargo test --lib record_the_demo -- --ignored"
    );
}

#[test]
fn a_new_demo_s_history_ends_within_the_last_day_and_is_of_its_jewels_present_versions() {
    let folder = tempfile::tempdir().unwrap();
    create(folder.path()).unwrap();
    let session = Engine::open(folder.path()).unwrap().session(Identity::Owner("dana".into()));
    let items = session.run(ListItems::default()).unwrap().items;
    assert!(items.len() >= 10);
    assert!(items.iter().all(|item| session.now().since(item.proposed_at).as_secs() < 28 * 3_600));
    let month = MethodOverview { window: Some(crate::domain::time::Span::days(32)), ..Default::default() };
    let methods = session.run(month).unwrap().items;
    assert!(methods.iter().filter(|method| method.agreement_rate.is_some()).count() >= 7);
}
