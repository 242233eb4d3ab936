use super::*;
use crate::queue::Approve;
use crate::types::Outcome;

/// A sitting in which people have approved whatever was queued of `count` proposals.
fn after(count: usize, settings: &str) -> Sitting {
    let mut sitting = Sitting::new();
    let manifest = format!("[judge]\nprovider = 'local'\nmodel = 'ngrams'\n[[methods]]\nid = 'tag'\n{settings}");
    std::fs::write(sitting.folder.path().join("loupe.toml"), manifest).unwrap();
    let engine = sitting.session.engine().unwrap().clone();
    for n in 0..count {
        let proposal = NewProposal { input: json(&format!(r#"{{"order":{n},"tag":"paid"}}"#)), ..Default::default() };
        let submitted = engine.session(Identity::Script).run(Submit { method: "tag".into(), proposal }).unwrap();
        engine.wait_for_jewels(None);
        if submitted.outcome == Outcome::Queued {
            sitting.run(Approve { id: submitted.queue_item_id.unwrap(), ..Default::default() });
        }
    }
    sitting.wait(1).wait(1);
    sitting
}

#[test]
fn agreement_says_what_auto_approval_would_have_saved() {
    let mut sitting = after(500, "");
    sitting.keys("4<Enter>").wait(1).sees("would have let").sees("auto_approve = { max_error = 0.05 }");
}

#[test]
fn marking_what_went_through_pauses_it_and_an_admin_resumes() {
    let mut sitting = after(200, "agents = ['cli']\nauto_approve = { max_error = 0.2 }");
    sitting.keys("4<Enter>").sees("let through").sees("budget").misses("resume");
    sitting.keys("j<Enter>").sees("auto-approved");
    for _ in 0..7 {
        sitting.keys("Mno<Enter>").sees("marked wrong").keys("j");
    }
    sitting.keys("<Esc>").wait(1).sees("is paused for cli").keys("1").wait(10).sees("! Auto-approval of tag is paused");
    sitting.keys("4Uy").wait(1).sees("Auto-approval goes on").misses("paused");
}

#[test]
fn history_gives_the_reason() {
    let mut sitting = after(200, "agents = ['cli']\nauto_approve = { max_error = 0.2 }");
    sitting.keys("H");
    let newest = (1..=200).rev().position(|id| sitting.item(id).auto_approved.is_some()).unwrap();
    sitting.keys(&"j".repeat(newest)).sees("Auto-approved just now. The chance");
    sitting.keys("MToo soon<Enter>").sees("Marked as wrong by dana: Too soon").keys("M").misses("Too soon");
}
