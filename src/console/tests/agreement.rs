use super::*;
use crate::queue::Approve;

#[test]
fn a_methods_figures_open_on_their_pairs_however_many() {
    let mut sitting = Sitting::new();
    for n in 1..=130 {
        sitting.submit("send-reply", &format!(r#"{{"ticket":{n},"body":"Hello"}}"#));
        let input = (n == 7).then(|| json(r#"{"ticket":7,"body":"Goodbye"}"#));
        sitting.run(Approve { id: ItemId(n), input, ..Default::default() });
    }
    sitting.keys("4<Enter>").sees("▌agreement    99% of 130").sees("ready for auto").sees("sample_rate = 0.1");
    sitting.keys("<Enter>G").wait(1).keys("G").sees("130 of 130").sees("Pair 1 ");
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
