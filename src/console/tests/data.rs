use super::*;
use crate::columns::{CellChoice, ListReview, ReviewCell, ShowColumn};
use crate::tables::{InsertRows, ListRows, Rows, UpdateRows};
use crate::types::RowId;

fn values(sitting: &Sitting, field: &str) -> String {
    let rows = sitting.run(ListRows { table: "tickets".into(), ..Default::default() }).items;
    rows.iter().map(|row| row.get(field).unwrap().text()).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_grid_accepts_changes_and_undoes() {
    let mut sitting = Sitting::with_table();
    sitting.sees("team AI 4 to review").sees("text → built-in judge").sees("Suggested: billing (99%)");
    sitting.keys("yefra<Enter>nyspam<Enter>").sees("(none fits)");
    assert_eq!(values(&sitting, "team"), "billing fraud null spam");
    sitting.keys("uuu").fill("team").sees("╭ Row 2").sees("3 to review").misses("spam");
    assert_eq!(values(&sitting, "team"), "billing null null null");
}

#[test]
fn triage_goes_through_every_cell_and_undo_returns_to_the_last() {
    let mut sitting = Sitting::with_table();
    sitting.run(ReviewCell {
        table: "tickets".into(),
        field: "team".into(),
        row_id: RowId(4),
        choice: CellChoice::NoneFits,
        seen: None,
    });
    let cells = sitting.run(ListReview { table: "tickets".into(), ..Default::default() }).items;
    let row = |i: usize| format!("row {} ·", cells[i].row_id);
    sitting.keys("t").sees(&row(0)).keys("s").sees(&row(1)).keys("a").sees(&row(2)).sees("2 to review");
    assert!(values(&sitting, "team").split(' ').nth(cells[1].row_id.0 as usize - 1) == Some("billing"));
    sitting.keys("u").sees(&row(1)).keys("yy").sees(&row(0)).keys("y").sees("Nothing is left to review");
    assert_eq!(values(&sitting, "team"), "billing cards fraud null");
}

#[test]
fn rescoring_does_not_change_the_suggestion_under_the_cursor() {
    let mut sitting = Sitting::with_table();
    let examples = r#"{"text":"billing is wrong","team":"fraud"}"#;
    sitting.run(InsertRows { table: "tickets".into(), values: json(&format!("[{}]", [examples; 5].join(","))) });
    sitting.fill("team").sees("▌Suggested: billing").keys("jk").sees("▌Suggested: fraud");
}

#[test]
fn the_grid_scrolls_through_more_rows_than_it_holds_and_sorts_and_filters() {
    let mut sitting = Sitting::with_table();
    sitting.run(InsertRows {
        table: "tickets".into(),
        values: (5..=900).map(|n| json(&format!(r#"{{"text":"t{n}"}}"#))).collect(),
    });
    sitting.wait(1).keys(&"<^d>".repeat(40)).sees("╭ Row 401").keys("G").sees("╭ Row 900").keys("g").sees("╭ Row 1 ");
    sitting.keys("hoo").sees("city ↓").sees("╭ Row 2 ").keys("/city=Oslo<Enter>").sees("╭ Row 4").misses("Zürich");
    sitting.keys("/<^u>İ<Enter>").sees("İzmir").misses("Oslo").keys("/<^u>nowhere<Enter>").sees("No row matches");
}

#[test]
fn row_forms_leave_ai_columns_out() {
    let mut sitting = Sitting::with_table();
    sitting
        .keys("i")
        .sees("New row")
        .misses("  team    (")
        .keys("hello<Tab>Lima<^s>")
        .sees("╭ Row 5")
        .keys("he Norte<^s>kXy");
    assert_eq!(values(&sitting, "city"), "İzmir 東京 Zürich Lima Norte");
    sitting.keys("e!<Esc>").sees("will be lost").keys("n").sees("Lima Norte!");
}

#[test]
fn each_kind_of_column_can_be_added_and_reviewed() {
    for (keys, accepted) in [
        ("<Tab>lost, found", "lost"),
        ("score<Enter><Tab>lost, kept", "lost"),
        ("check<Enter><Tab><Tab>Cards were lost.", "true"),
    ] {
        let mut sitting = Sitting::with_table();
        sitting.keys("Anew<Tab>").keys(keys).keys("<^s>").misses("New AI column").fill("new").keys("jy");
        assert_eq!(values(&sitting, "new"), format!("null {accepted} null null"));
    }
    Sitting::with_table().keys("Anew<Tab><Tab>one<^s>").sees("2 to 254 options").sees("one");
}

#[test]
fn changing_a_question_can_rename_and_asks_before_it_empties() {
    let mut sitting = Sitting::with_table();
    sitting
        .keys("yyC<Tab><^a>")
        .paste("billing -> money\nfraud: theft")
        .keys("<^s>")
        .sees("This empties 1 cell")
        .keys("y");
    assert_eq!(values(&sitting, "team"), "money null null null");
    assert_eq!(
        sitting.run(ShowColumn { table: "tickets".into(), field: "team".into() }).question.options()["fraud"]
            .as_deref(),
        Some("theft")
    );
}

#[test]
fn refill_and_handing_back_return_cells_to_the_judge() {
    let mut sitting = Sitting::with_table();
    sitting.keys("yyR").sees("asked again for 2 cells").keys("ykBy").sees("filled 1 of 4");
    assert_eq!(values(&sitting, "team"), "billing null null null");
}

#[test]
fn settings_turn_a_switch_and_set_the_cap_for_an_admin_only() {
    let mut sitting = Sitting::with_table();
    sitting
        .keys("5jey")
        .sees("dana set ai_columns to off")
        .keys("Gke<^u>500<Enter>")
        .sees("0 of 500")
        .keys("2")
        .sees("The ai_columns switch is off");
    sitting.colleague().keys("5e").sees("takes the admin role");
}

#[test]
fn undo_takes_back_a_row_edit_and_never_reaches_past_what_it_cannot_undo() {
    let mut sitting = Sitting::with_table();
    sitting.keys("yhe!<Enter><^s>").sees("Saved row 2");
    assert_eq!(values(&sitting, "city"), "İzmir 東京! Zürich Oslo");
    sitting.keys("u").sees("Undone: row 2");
    assert_eq!(values(&sitting, "city"), "İzmir 東京 Zürich Oslo");

    let set = json(r#"{"city":"Kyoto"}"#);
    sitting.keys("e?<^s>").run(UpdateRows {
        table: "tickets".into(),
        rows: Rows::Ids(vec![RowId(2)]),
        set,
        revision: None,
    });
    sitting.keys("u").sees("has changed since your edit").keys("GXyu").sees("Deleting a row cannot be undone");
    assert_eq!([values(&sitting, "city"), values(&sitting, "team")], ["İzmir Kyoto Zürich", "billing null null"]);
}

#[test]
fn the_grid_filters_and_sorts_by_the_suggestions_that_it_shows() {
    let mut sitting = Sitting::with_table();
    sitting
        .keys("t/team=cards<Enter>")
        .sees("1 of 4 rows")
        .sees("lost my cards")
        .keys("/<^u>team=<Enter>")
        .sees("4 of 4");
    let screen = sitting.keys("<Esc>oo").screen();
    assert!(screen.find("Suggested: fraud").unwrap() < screen.find("Suggested: cards").unwrap(), "{screen}");
}

#[test]
fn a_click_chooses_in_a_picker() {
    let mut sitting = Sitting::with_table();
    sitting.keys("e").click("(none fits)").keys("<Enter>").sees("Row 1: none fits");
}
