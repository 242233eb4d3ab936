//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// Property tests run the same few cases every time.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Checks a reference page against the code that it is made from. `UPDATE_DOCS=1` rewrites it.
pub fn assert_generated(file: &str, text: &str) {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    let text = format!("<!-- Generated from the source by `UPDATE_DOCS=1 cargo test`. -->\n\n{text}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    assert!(std::fs::read_to_string(&path).unwrap() == text, "{file} is out of date. Run: UPDATE_DOCS=1 cargo test");
}
