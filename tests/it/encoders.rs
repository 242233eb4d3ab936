//! How the encoder reads long texts, and what becomes of its stored vectors. These need the default encoder, and check
//! nothing where the hub is out of reach; `built_in_judge.rs` fails if it is in reach and the encoder does not load.

use loupe::tables::{DeleteRows, RemoveField, Rows};
use loupe::types::RowId;

use crate::support::*;

fn filled(file: &str) -> Option<Desk> {
    let desk = Desk::new("[judge]\nprovider = 'local'");
    desk.import("a.csv", file).unwrap();
    desk.add_column(choice(&["pets", "weather"]), false);
    (desk.fill().model? != "ngrams").then_some(desk)
}

fn vectors(desk: &Desk) -> u64 {
    desk.database().query_row("SELECT count(*) FROM encodings", [], |row| row.get(0)).unwrap()
}

#[test]
fn a_long_text_is_read_to_its_end() {
    let start = "Thank you for the letter that you sent to us on the first of the month. ".repeat(30);
    let ending = |text: &str| format!("{start}{}\n", text.repeat(40));
    let file = format!("text\n{}{}", ending("My puppy keeps barking. "), ending("It will snow tomorrow. "));
    let Some(desk) = filled(&file) else { return };
    let chance_of_weather = |row: &loupe::types::Row| {
        let cell = &row.cells["team"];
        cell.runners_up.iter().find(|(option, _)| option == "weather").map_or(cell.confidence.unwrap(), |it| it.1)
    };
    let chances: Vec<f64> = desk.rows().iter().map(chance_of_weather).collect();
    assert!(chances[1] > 3.0 * chances[0], "{chances:?}");
}

#[test]
fn vectors_that_no_column_needs_are_deleted() {
    let Some(desk) = filled("text\na cat\na dog\nrain\nsnow\n") else { return };
    assert_eq!(vectors(&desk), 6);
    desk.run(DeleteRows { table: "t".into(), rows: Rows::Ids(vec![RowId(1), RowId(2)]) });
    desk.fill();
    assert_eq!(vectors(&desk), 4);
    desk.run(RemoveField { table: "t".into(), field: "team".into() });
    let _background = desk.engine.start_background().unwrap();
    eventually("the vectors are gone", || vectors(&desk) == 0);
}
