use super::*;
use crate::queue::Withdraw;
use crate::types::Status;

/// What the method runs with after `keys` in the form.
fn edited(method: &str, input: &str, keys: &str) -> String {
    let mut sitting = Sitting::with_items(method, &[input]);
    sitting.keys("e").keys(keys).keys("<^s>").sees("Approved").wait(3);
    sitting.item(1).final_input.unwrap().to_string()
}

#[test]
fn fields_that_are_not_touched_keep_their_types_and_spelling() {
    let input =
        r#"{"ticket":107505301260286111,"body":"hi\t\r\n","n":1.10,"ok":true,"tags":["x"],"s":"3","z":null,"e":{}}"#;
    assert_eq!(edited("send-reply", input, "!<Tab><Tab><Tab><Tab><Tab><Tab>"), input.replace(r"\n", r"\n!"));
    assert_eq!(
        edited("send-reply", input, "<Tab>5<Tab> <Tab><Tab>4"),
        input.replace("1.10", "1.105").replace("true", "false").replace("\"3\"", "\"34\"")
    );
}

#[test]
fn the_form_opens_on_the_prose() {
    let input = r#"{"order":7,"to":"A B","body":"We have sent it again, and it comes by Friday"}"#;
    assert_eq!(edited("send-reply", input, "."), input.replace("Friday", "Friday."));
}

#[test]
fn nested_values_and_lists_can_be_edited() {
    let input = r#"{"lines":[{"sku":"a","n":1},{"sku":"b","n":2}],"tags":[]}"#;
    assert_eq!(
        edited("send-reply", input, "<^x><^n>c<Tab><^u>7<Tab><^n>new"),
        r#"{"lines":[{"sku":"b","n":2},{"sku":"c","n":7}],"tags":["new"]}"#
    );
}

#[test]
fn the_schema_shapes_the_form() {
    let keys = "<Tab>cred<Enter><Tab> <Tab>ok";
    assert_eq!(
        edited("refund", r#"{"amount":49.00,"to":"card"}"#, keys),
        r#"{"amount":49.00,"to":"store credit","notify":false,"note":"ok"}"#
    );
}

#[test]
fn a_wrong_value_is_flagged_in_place_kept_and_not_approved() {
    let mut sitting = Sitting::with_items("refund", &[r#"{"amount":49}"#]);
    sitting
        .keys("e00")
        .sees("✗ 4900 is greater than the maximum of 500")
        .keys("<^s>")
        .sees("Not approved")
        .keys("<^u>12,5")
        .sees("✗ This takes a number");
    sitting.again("").keys("y").sees("12,5").sees("Not approved").keys("<^r><^s>").sees("✓ Approved").wait(3);
    assert_eq!(sitting.item(1).status, Status::Approved);
}

#[test]
fn an_edit_survives_refreshes_moving_away_and_undo_and_is_what_y_approves() {
    let mut sitting = Sitting::with_items("send-reply", &[r#"{"body":"in 5 days"}"#, "2"]);
    sitting.keys("e<^w>hours").submit("send-reply", "3");
    sitting
        .wait(20)
        .keys("!<Esc>j2")
        .keys("1k")
        .sees("in 5 [-days-]{+hours!+}")
        .keys("yu")
        .sees("{+hours!+}")
        .keys("y")
        .wait(3);
    assert_eq!(sitting.item(1).final_input.unwrap(), json(r#"{"body":"in 5 hours!"}"#));
}

#[test]
fn the_text_stays_within_reach_when_the_item_goes() {
    let mut sitting = Sitting::with_items("send-reply", &[r#"{"body":"hi"}"#]);
    sitting.keys("e there").run(Withdraw { id: ItemId(1) });
    sitting.wait(1).sees("can no longer be approved").sees("hi there").keys("<^s>").sees("no longer waits");
    sitting.again("").keys("H<Enter>").sees("your unfinished edit").sees("hi there");
}

#[test]
fn the_diff_shows_a_changed_tab_or_line_break() {
    let mut sitting = Sitting::with_items("send-reply", &[r#"{"body":"a\tb"}"#]);
    sitting.keys("e<Left><Backspace> ").sees("a[-⇥-]{+ +}b").keys("<End><Enter>").sees("b{+↵");
}

#[test]
fn select_all_delete_and_undo_brings_the_text_back() {
    assert_eq!(edited("send-reply", r#"{"body":"keep me"}"#, "<^a><Delete><^z>"), r#"{"body":"keep me"}"#);
}

#[test]
fn a_paste_is_text() {
    let mut sitting = Sitting::with_items("send-reply", &[r#"{"body":""}"#]);
    sitting.keys("e").paste("é\r\n\tyq\x13").keys("<^s>").wait(3);
    assert_eq!(sitting.item(1).final_input.unwrap().get("body").unwrap().text(), "é\n\tyq\x13");
}

#[test]
fn json_from_the_editor_is_checked_and_never_lost() {
    let mut sitting = Sitting::with_items("send-reply", &[r#"{"ticket":1,"a":"x","b":"y"}"#]);
    sitting.editor = |text| text.replace("\"x\"", "mine");
    sitting.keys("E").sees("not valid JSON").keys("<Esc>").sees("✎").keys("y").sees("Not approved");
    sitting.editor = |text| text.replace("mine", "\"mine\"").replace('1', "2");
    sitting.keys("<^o>").sees("'ticket' is the subject").keys("<^r><^s>").wait(3);
    assert_eq!(sitting.item(1).final_input.unwrap(), json(r#"{"ticket":1,"a":"mine","b":"y"}"#));
}

#[test]
fn hidden_characters_are_marks_and_a_string_cannot_pass_for_a_number() {
    let mut sitting =
        Sitting::with_items("send-reply", &[r#"{"a":"x\u001b[2J\u0000\u202ey","n":"12","ref":107505301260286111}"#]);
    sitting.sees("x␛[2J␀‹U+202E›y").sees("\"12\"").sees("107505301260286111");
}

#[test]
fn long_text_is_marked_as_cut_and_can_be_scrolled() {
    let mut sitting = Sitting::with_items("send-reply", &[&format!(r#"{{"body":"{}the end"}}"#, "word ".repeat(400))]);
    sitting.sees("more lines").misses("the end").keys("<Enter>G").sees("the end").keys("e!").sees("end{+!+}");
}

const ORDER: &str =
    r#"{"ticket":5,"body":"In 5 days, or 5 weeks, İstanbul gets one of the two","to":{"amount":12.5,"is_paid":false}}"#;

#[test]
fn what_is_found_is_selected_and_typing_replaces_it() {
    let after = |keys| edited("send-reply", ORDER, keys);
    assert_eq!(after("<^f>5<Enter>3"), ORDER.replace("5 days", "3 days"));
    assert_eq!(after("<^f>5<^f><Enter>3"), ORDER.replace("5 weeks", "3 weeks"));
    assert_eq!(after("<^f>STANBUL<Right>!"), ORDER.replace("bul", "bul!"));
    assert_eq!(after("<^f>dayx<Backspace><Left>long "), ORDER.replace("5 days", "5 long days"));
    assert_eq!(after("<^f>amo<Enter>9<^f>paid<Enter> "), ORDER.replace("12.5", "9").replace("false", "true"));
    assert_eq!(after("<^f>5<Enter>3<^f><^f><Enter>4"), ORDER.replace("5 days", "3 days").replace("5 weeks", "4 weeks"));
    // Giving up goes back to where the search began.
    for keys in ["<^f>5 d(<Enter>3<Esc>!", "<^f>week<Esc>!", "<^f>false<Esc>!"] {
        assert_eq!(after(keys), ORDER.replace("two", "two!"));
    }
    Sitting::with_items("send-reply", &[r#"{"body":"🇩🇪"}"#]).keys("e<^f>🇩").sees("no match");
    // The subject has a 5 too, and is passed over.
    Sitting::with_items("send-reply", &[ORDER]).keys("e<^f>5").sees("1 of 3").keys("x").sees("no match");
}

#[test]
fn a_click_puts_the_cursor_into_any_field() {
    let mut sitting = Sitting::with_items("send-reply", &[ORDER]);
    sitting.keys("e").click("weeks").keys("long ").click(".5").keys("0").click("(fixed)").keys("0");
    sitting.click("[ ]").click("[ ]").keys("<^s>").wait(3);
    assert_eq!(
        sitting.item(1).final_input.unwrap(),
        json(&ORDER.replace("weeks", "long weeks").replace("12.", "1200.").replace("false", "true"))
    );
}

#[test]
fn a_long_text_hides_neither_the_fields_after_it_nor_an_edit() {
    let input = format!(r#"{{"body":"{}the end","refund":49,"cc":[]}}"#, "word ".repeat(400));
    let mut sitting = Sitting::with_items("send-reply", &[&input]);
    sitting.sees("refund    49").sees("J scrolls").keys("e!<^f>cc<Enter><^n>x<Esc>").sees("end{+!+}").misses("[-[]-]");
}

#[test]
fn many_short_fields_share_lines_so_that_a_long_text_still_begins_on_the_screen() {
    let lines: Vec<String> = (1..=12).map(|n| format!(r#""n{n}":{n}"#)).collect();
    let input = format!(r#"{{"body":"Dear Ana, {}",{}}}"#, "word ".repeat(400), lines.join(","));
    Sitting::with_items("send-reply", &[&input]).sees("n1 1 │ n2 2").sees("n12 12").sees("Dear Ana");
}

#[test]
fn the_changes_follow_the_typing_and_one_key_shows_them_all_with_the_context() {
    let body: Vec<String> = (1..=300).map(|n| format!("line {n} has text")).collect();
    let mut sitting = Sitting::with_items("send-reply", &[&format!(r#"{{"body":"{}"}}"#, body.join("\\n"))]);
    sitting.keys("e");
    for n in [10, 100, 200] {
        sitting.keys(&format!("<^f>line {n} has<Enter>new{n}")).sees(&format!("{{+new{n}+}}"));
    }
    sitting.misses("{+new10+}").keys("<^t>").sees("Two identical charges").sees("{+new10+}").sees("{+new200+}");
    sitting.keys("<Esc>!").sees("new200!");
}
