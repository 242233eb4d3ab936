use super::*;
use crate::backtests::{ContinueBacktest, StartBacktest};
use crate::queue::{Approve, ProposalOptions};
use crate::types::PastAnswer;

/// Two versions have proposed `team: a` three times each, on different days, and people have approved it.
fn with_versions() -> Sitting {
    let mut sitting = Sitting::new();
    std::fs::write(sitting.folder.path().join("loupe.toml"), "[[methods]]\nid = 'lookup'\n[[methods]]\nid = 'tag'\n")
        .unwrap();
    let script = sitting.session.engine().unwrap().session(Identity::Script);
    for version in ["one", "one", "one", "two", "two", "two"] {
        let proposal = NewProposal { input: json(r#"{"team":"a"}"#), ..Default::default() };
        let submit = Submit { method: "tag".into(), proposal }.with(ProposalOptions::default().version(version));
        sitting.run(Approve { id: script.run(submit).unwrap().queue_item_id.unwrap(), ..Default::default() });
        sitting.wait(2 * 86_400);
    }
    sitting.wait(1);
    sitting
}

#[test]
fn agreement_marks_a_new_version_and_lists_each() {
    with_versions()
        .keys("4")
        .sees("new version")
        .keys("<Enter>G")
        .sees("Versions")
        .sees("100% of 3 (44%–100%), current");
}

#[test]
fn a_method_with_no_proposal_is_neither_listed_nor_suggested() {
    with_versions().sees("loupe submit tag").keys("4").sees("Tag").misses("Lookup");
}

#[test]
fn a_broken_case_shows_the_old_proposal_the_new_one_and_the_persons() {
    let mut sitting = with_versions();
    let answer = |id| PastAnswer { id: ItemId(id), input: json(r#"{"team":"b"}"#), reasoning: None };
    let answers = Some((1..=6).map(answer).collect());
    let id = sitting.run(StartBacktest { method: "tag".into(), answers, ..Default::default() }).id;
    sitting.run(ContinueBacktest { id });
    sitting.keys("4<Enter>").sees("worse: fixed 0 and broke 6 of 6 cases").keys("jj<Enter>").sees("✗ broken");
    sitting.sees("old     team a").sees("new     team b").sees("person  team a");
}
