//! A column's report, and the provenance of its cells in exports and imports.

use std::collections::BTreeMap;

use loupe::Json;
use loupe::columns::*;
use loupe::tables::{Rows, UpdateRows};
use loupe::types::{Report, RowId};

use crate::support::sorting::*;
use crate::support::*;

fn report(desk: &Desk) -> Report {
    desk.run(ReportColumn { table: "t".into(), field: "team".into() })
}

fn hows(desk: &Desk, table: &str) -> BTreeMap<String, u64> {
    let mut hows = BTreeMap::new();
    for line in desk.cli(&format!("export {table} --details --format jsonl")).stdout.lines() {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        let how = row.get("team_how_").unwrap_or(&row["team_how"]).as_str().unwrap_or("none");
        *hows.entry(how.to_owned()).or_default() += 1;
    }
    hows
}

#[test]
fn the_report_has_intervals_that_hold_the_true_shares_and_have_width_with_no_error_found() {
    for every in [14, 10_000] {
        let mut sorting = Sorting::noisy(600, every, ColumnOptions::default().accuracy(0.95));
        sorting.labels[0] = Some(TEAMS[0]);
        sorting.review_all();
        let report = report(&sorting.desk);
        for share in &report.shares {
            let truth = sorting.labels.iter().filter(|label| **label == Some(&share.option)).count() as f64 / 600.0;
            let [low, high] = share.interval;
            assert!(low <= truth && truth <= high && (0.01..0.2).contains(&(high - low)), "{share:?}, {truth}");
        }
        let right = report.models[0].accuracy.unwrap();
        assert!(report.bias.is_none() && (right - (1.0 - 1.0 / every as f64)).abs() < 0.06, "{right}");
        assert!(report.methods.contains("600 rows") && report.methods.contains("95% confidence"), "{}", report.methods);
        assert_eq!(sorting.desk.cli("columns report t team").stdout, report.markdown());
    }
}

#[test]
fn a_report_compares_outside_models_says_when_its_sample_is_biased_and_escapes_names() {
    let desk = Desk::new(NGRAMS);
    let rows = ["one,a|b,a|b", "two,a|b,<i>", "three,<i>,<i>", "four,a|b,a|b", "five,<i>,a|b"];
    desk.import("a.csv", format!("text,first,second\n{}\n", rows.join("\n"))).unwrap();
    desk.set("ai_columns", "on");
    let options = ColumnOptions::default().predictions(&["first", "second"]);
    desk.run(AddColumn::new("t", "team", &["text"], choice(&["a|b", "<i>"])).with(options));
    desk.fill();
    let decide = |row: i64, value: &str| {
        let choice = CellChoice::Change(value.into());
        desk.run(ReviewCell { table: "t".into(), field: "team".into(), row_id: RowId(row), choice, seen: None })
    };
    [(1, "a|b"), (2, "<i>"), (3, "<i>"), (4, "a|b")].into_iter().for_each(|(row, value)| _ = decide(row, value));
    let early = report(&desk);
    assert!(early.markdown().contains("**The sample is biased.**") && early.shares[0].interval == [0.4, 0.6]);
    decide(5, "<i>");
    let done = report(&desk);
    let figures = |model: usize, option: usize| {
        (done.models[model].options[option].precision, done.models[model].options[option].recall)
    };
    assert_eq!(done.models.iter().map(|it| it.model.as_str()).collect::<Vec<_>>(), ["loupe", "first", "second"]);
    assert_eq!((figures(1, 0), figures(2, 1)), ((Some(2.0 / 3.0), Some(1.0)), (Some(1.0), Some(2.0 / 3.0))));
    assert!(done.bias.is_none() && done.markdown().contains(r"| a\|b |") && !done.markdown().contains("<i>"));
}

#[test]
fn an_export_says_how_each_cell_came_by_its_value() {
    let mut sorting = Sorting::new(400);
    let how = sorting.review_all().standing.how;
    let (rows, desk) = (sorting.written(), &sorting.desk);
    desk.run(AcceptCells {
        table: "t".into(),
        field: "team".into(),
        cells: vec![SeenCell { row_id: rows[0].0, seen: None }],
    });
    let set = Json::object([("team", sorting.label(RowId(rows[1].0.0 % 400 + 1)).into())]);
    desk.script.run(UpdateRows { table: "t".into(), rows: Rows::Ids(vec![rows[1].0]), set, revision: None }).unwrap();
    desk.import("more.csv", "text,team\nhello,cards\n").unwrap();
    sorting.labels.push(Some("cards"));
    sorting.add(6, familiar);
    let later = sorting.desk.fill();
    let expected = [
        ("bulk", 1),
        ("imported", 1),
        ("none", later.counts.review),
        ("proven", how.proven - 2),
        ("reviewed", how.reviewed),
        ("spot_check", how.spot_check),
        ("unproven", 6 - later.counts.review),
        ("written", 1),
    ];
    let expected = expected.into_iter().filter(|(_, cells)| *cells > 0).map(|(how, cells)| (how.to_owned(), cells));
    assert_eq!(hows(&sorting.desk, "t"), expected.collect());
    let header = sorting.desk.cli("export t --details --ids").stdout.lines().next().unwrap().to_owned();
    assert!(header.ends_with("team_reviewer,_createdAt,_updatedAt,team_how"), "{header}");
}

#[test]
fn importing_an_export_again_never_makes_a_persons_value_of_a_judges_answer() {
    let mut sorting = Sorting::new(400);
    let done = sorting.review_all().counts;
    let (desk, edited) = (&sorting.desk, sorting.written()[0].0);
    desk.cli("export t --ids --details --out full.csv");
    desk.cli("export t --ids --out bare.csv");
    desk.cli("export t --details --out rows.csv");
    desk.run(SetColumn { max_error: Some(0.01), ..change() });
    for file in ["full.csv", "bare.csv"] {
        assert_eq!(desk.reply(&format!("import {file} --table t --key _id"))["skippedAnswers"], done.auto);
        assert_eq!(sorting.column().counts.manual, done.manual, "{file}");
    }

    // A value that was changed in the spreadsheet is a person's, although its status still says `auto`.
    let (old, new) = (sorting.label(edited).unwrap(), TEAMS[edited.0 as usize % 3]);
    let edit =
        |line: &str| if line.starts_with(&format!("{edited},")) { line.replacen(old, new, 1) } else { line.into() };
    desk.write("full.csv", desk.read("full.csv").lines().map(edit).collect::<Vec<_>>().join("\n"));
    desk.reply("import full.csv --table t --key _id");
    assert_eq!(sorting.column().standing.how.imported, 1);

    desk.reply("import rows.csv --table t");
    assert_eq!(sorting.column().standing.how.unproven, done.auto, "appended");
    desk.reply("import rows.csv --table fresh");
    desk.reply("columns add fresh team --source text --choices billing,cards,fraud");
    assert_eq!(hows(desk, "fresh"), [("imported".into(), done.manual), ("unproven".into(), done.auto)].into());
}
