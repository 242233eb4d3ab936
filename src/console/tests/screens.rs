use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::any;
use proptest::sample::Index;

use super::*;

fn busy() -> Sitting {
    let mut sitting = Sitting::with_table();
    for ticket in 4180..4184 {
        sitting.submit("send-reply", &format!(r#"{{"ticket":{ticket},"body":"Sorry 👍🏽 about that. The refund will reach you in 5 working days.","refund":49.00}}"#));
    }
    sitting.submit("refund", r#"{"amount":49.00,"to":"card"}"#);
    sitting.keys("y1ye<^w>hours.<^s>").wait(600).wait(1);
    sitting
}

/// Each view, by the keys that lead to it.
const VIEWS: [(&str, &str); 34] = [
    ("queue", ""),
    ("queue_raw", "r<Enter>"),
    ("queue_filter", "/"),
    ("queue_empty", "/none<Enter>"),
    ("marks", "<Space><Space>"),
    ("bulk_approve", "<Space><Space>y"),
    ("dismiss", "x"),
    ("dismiss_presets", "Gx"),
    ("edit", "e<^w>weeks."),
    ("edit_find", "e<^f>5 w"),
    ("edit_context", "e<^w>weeks.<^t>"),
    ("edit_picker", "Ge<Tab><Enter>"),
    ("edit_help", "e<F1>"),
    ("history", "H"),
    ("help", "?"),
    ("palette", ":"),
    ("grid", "2"),
    ("grid_empty", "2/none<Enter>"),
    ("cell_picker", "2e"),
    ("row", "2<Enter>"),
    ("row_form", "2i"),
    ("row_delete", "2X"),
    ("column_form", "2A<^s>"),
    ("refill", "2R"),
    ("tables", "2T"),
    ("triage", "2t"),
    ("triage_orders", "2to"),
    ("cards_empty", "3"),
    ("agreement", "4"),
    ("agreement_figures", "4<Enter>"),
    ("agreement_pairs", "4<Enter><Enter>"),
    ("agreement_pair", "4<Enter><Enter><Enter>"),
    ("settings", "5"),
    ("settings_switch", "5<Enter>"),
];

fn at_two_sizes(sitting: &mut Sitting) -> String {
    let screen = |size| {
        sitting.size = size;
        sitting.screen()
    };
    [(80, 24), (170, 24)].map(screen).join("\n\n")
}

#[test]
fn every_screen_and_dialog_looks_as_it_should() {
    for (name, keys) in VIEWS {
        let mut sitting = busy().again("");
        insta::assert_snapshot!(name, at_two_sizes(sitting.keys(keys)));
    }
    let (body, lines) = ("We are sorry about that. ".repeat(80), [r#"{"sku":"A-1","amount":12.5}"#; 3].join(","));
    let mut sitting = Sitting::with_items("send-reply", &[&format!(r#"{{"body":"{body}","lines":[{lines}]}}"#)]);
    insta::assert_snapshot!("queue_long", at_two_sizes(sitting.keys("e<^f>sorry<Enter>sad<Esc>")));
    sitting.app.outage = Some(crate::Error::new(crate::Code::Unreachable, ""));
    sitting.app.queue.unsaved.insert(ItemId(1), None);
    sitting.app.act(crate::console::keys::Action::Quit);
    insta::assert_snapshot!("quit_in_outage", at_two_sizes(&mut sitting));
}

#[test]
fn every_view_draws_at_every_size_with_straight_borders() {
    let first = busy();
    for (_, keys) in VIEWS {
        let mut sitting = first.again("");
        sitting.keys(keys).app.complain("A long failure. ".repeat(40));
        for size in [0, 1, 2, 9, 79, 80, 81, 129, 130, 170, 400]
            .into_iter()
            .flat_map(|width| [0, 1, 23, 24, 25, 70].map(|height| (width, height)))
        {
            sitting.size = size;
            let screen = sitting.screen();
            let is_straight = |line: &str| !line.starts_with(['│', '╭', '╰']) || line.width() == usize::from(size.0);
            assert!(screen.lines().all(is_straight), "{keys} at {size:?}:\n{screen}");
            assert_eq!(
                screen.contains("needs more room"),
                size.0 == 79 && size.1 > 0 || size.0 > 79 && (1..24).contains(&size.1),
                "{screen}"
            );
        }
    }
}

proptest::proptest! {
    #![proptest_config(crate::testing::seeded(12))]

    #[test]
    fn no_run_of_keys_and_sizes_panics(steps in vec((any::<Index>(), weighted(0.1, (70..200_u16, 20..60_u16))), 100..250)) {
        let keys = "jkhlgGyyeEnxsuuDHrtoTiACBwabmvp/:?12234 =~İ日".chars().map(String::from);
        let named = "Enter Esc Esc Esc Tab Up Down Left Backspace ^s ^n ^x ^r ^z ^o ^d ^f ^f ^t".split(' ');
        let (keys, mut sitting) = (keys.chain(named.map(|name| format!("<{name}>"))).collect::<Vec<_>>(), busy());
        for (key, size) in steps {
            sitting.size = size.unwrap_or(sitting.size);
            sitting.keys(key.get::<String>(&keys));
        }
        sitting.size = (80, 24);
        sitting.sees("4 Agreement");
    }
}

#[test]
fn an_idle_screen_does_not_change() {
    let mut sitting = busy();
    let before = sitting.wait(5).screen();
    assert_eq!(sitting.wait(15).screen(), before);
}

#[test]
fn without_colour_the_cursor_still_shows() {
    let mut sitting = busy();
    sitting.app.config.theme = crate::console::paint::Theme::without_colour().unwrap();
    let buffer = sitting.sees("▌Send reply").app.draw(Rect::new(0, 0, 80, 24)).buffer;
    assert!(buffer.content.iter().all(|cell| (cell.fg, cell.bg) == Default::default()));
}
