use super::*;
use crate::queue::Approve;

#[test]
fn a_methods_figures_open_on_their_pairs_however_many() {
    let mut sitting = Sitting::new();
    for n in 1..=150 {
        sitting.submit("send-reply", &format!(r#"{{"ticket":{n},"body":"Hello"}}"#));
        let input = (n == 7).then(|| json(r#"{"ticket":7,"body":"Goodbye"}"#));
        sitting.run(Approve { id: ItemId(n), input, ..Default::default() });
    }
    sitting.keys("4<Enter>").sees("▌agreement    99% of 150").sees("ready for auto").sees("sample_rate = 0.1");
    sitting.keys("<Enter>G").wait(1).keys("G").sees("150 of 150").sees("Pair 1 ");
    sitting
        .keys("<Esc>G")
        .sees("▌1 edit       body")
        .keys("<Enter>")
        .sees("edits of body")
        .sees("Pair 7")
        .sees("Goodbye");
    sitting.keys("<Esc><Esc>").sees("Agreement with people");
}

#[test]
fn a_confusion_opens_on_its_rows_and_a_row_in_the_grid() {
    let mut sitting = Sitting::with_table();
    sitting.keys("yefra<Enter>4G<Enter>").sees("50% of 2").sees("Right, by confidence").sees("under a threshold");
    sitting
        .keys("G")
        .sees("▌1 time       cards → fraud")
        .keys("<Enter>")
        .sees("lost my cards")
        .misses("billing is wrong");
    sitting.keys("<Enter>").sees("╭ Row 2").sees("set by dana");
}

#[test]
#[cfg(unix)]
fn a_training_run_shows_its_progress_its_loss_and_its_log() {
    let sitting = Sitting::new();
    let trainer = r#"for loss in 2 1 0.5; do echo '{"phase":"sft","percent":53,"message":"Step.","loss":'$loss'}'; done; while echo; do sleep 1; done"#;
    std::fs::write(sitting.folder.path().join("trainer.sh"), trainer).unwrap();
    let tuned =
        format!("{MANIFEST}[[methods]]\nid = 'route'\n[methods.tuning]\ntrainer_command = ['sh', 'trainer.sh']");
    std::fs::write(sitting.folder.path().join("loupe.toml"), tuned).unwrap();
    for n in 0..40 {
        let trace = json(&format!(
            r#"{{"messages":[{{"role":"user","content":"{n}"}},{{"role":"assistant","content":"{n}"}}]}}"#
        ));
        let proposal = NewProposal { input: n.into(), trace: Some(trace), ..Default::default() };
        let id = sitting.session.run(Submit { method: "route".into(), proposal }).unwrap().queue_item_id.unwrap();
        sitting.session.run(crate::queue::Approve { id, ..Default::default() }).unwrap();
    }
    let id = sitting.session.run(crate::training::Train { method: "route".into() }).unwrap().run_id;
    let lines = || sitting.session.run(crate::training::ShowRun { id }).unwrap().log.len();
    (0..6_000).take_while(|_| lines() < 4).for_each(|_| std::thread::sleep(Duration::from_millis(10)));
    let mut shown = sitting.again("");
    shown.keys("4G").sees("route (training run 1)").sees("█████░░░░░ 50% sft").sees("sft loss").sees("2.00│");
    shown.keys("<Enter><Enter>").sees("Log of run 1").sees("sft: Step. Loss 0.5000");
    sitting.session.run(crate::training::CancelRun { id }).unwrap();
    sitting.again("").keys("4G").sees("failed. It was cancelled");
}

#[test]
fn the_pairs_that_disagree_say_what_people_made_of_them() {
    let mut sitting = Sitting::new();
    for (n, team) in [(1, "fraud"), (2, "billing"), (3, "fraud")] {
        sitting.submit("send-reply", &format!(r#"{{"ticket":{n},"team":"cards"}}"#));
        let input = Some(json(&format!(r#"{{"ticket":{n},"team":"{team}"}}"#)));
        sitting.run(Approve { id: ItemId(n), input, ..Default::default() });
    }
    sitting.keys("4<Enter><Enter>").sees("2 of 3 have team [-cards-]{+fraud+}").sees("team [-cards-]{+billing+} · 2");
    sitting.sees("I was charged twice");
}
