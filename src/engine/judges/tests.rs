//! A judge that only implements the trait gets the fill, the threshold, the budget and the log from the engine.

use std::sync::Arc;

use crate::admin::SetSetting;
use crate::columns::{AddColumn, FillColumn};
use crate::decisions::{Decide, DecisionLog, DecisionStatus};
use crate::judge::fake::Fake;
use crate::tables::Import;
use crate::types::Question;
use crate::{Engine, Identity, Options, Session};

const MANIFEST: &str = "[judge]\nprovider = 'custom'\nmodel = 'fake'\nbase_url = 'https://judge.test'";

fn session(folder: &std::path::Path) -> Session {
    std::fs::write(folder.join("loupe.toml"), MANIFEST).unwrap();
    let mut options = Options::default();
    options.judge = Some(Arc::new(Fake));
    let session = Engine::open_with(folder, options).unwrap().session(Identity::Owner("owner".into()));
    for switch in ["agents", "ai_columns"] {
        session.run(SetSetting::new(switch, "on")).unwrap();
    }
    session
}

fn team() -> Question {
    Question::choice("Which team?", ["billing", "cards"].map(|name| (name.to_owned(), None))).unwrap()
}

#[test]
fn it_fills_a_column() {
    let folder = tempfile::tempdir().unwrap();
    let (session, path) = (session(folder.path()), folder.path().join("t.csv"));
    std::fs::write(&path, "text\nabout cards\nabout billing\nabout nothing\n").unwrap();
    session.run(Import { path, table: "t".into(), ..Default::default() }).unwrap();
    session.run(AddColumn::new("t", "team", &["text"], team())).unwrap();
    let counts = session.run(FillColumn { table: "t".into(), field: "team".into() }).unwrap().counts;
    assert_eq!(counts.auto, 2);
    assert_eq!(counts.review, 1);
    assert_eq!(session.run(DecisionStatus::default()).unwrap().budget.used, 3);
    assert_eq!(session.run(DecisionLog::default()).unwrap().items.len(), 3);
}

#[test]
fn it_answers_a_direct_question() {
    let folder = tempfile::tempdir().unwrap();
    let decide = Decide { state: "about cards".into(), questions: [("team".to_owned(), team())].into() };
    let decision = session(folder.path()).run(decide).unwrap();
    assert_eq!(decision.answers["team"].value.text(), "cards");
}
