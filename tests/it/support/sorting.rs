//! A table of made-up messages whose right answers are known, and a reviewer who gives them.

use loupe::Json;
use loupe::columns::*;
use loupe::ledger::{Cases, ListCases};
use loupe::tables::InsertRows;
use loupe::types::{CellStatus, Paging, RowId, Stage};

use super::{Desk, NGRAMS, choice};

pub const TEAMS: [&str; 3] = ["billing", "cards", "fraud"];

/// Three of the topic's own six words, and two that any topic has.
pub fn message(topic: usize, random: &mut fastrand::Rng) -> String {
    let word = |seed: usize| {
        let mut letters = fastrand::Rng::with_seed(seed as u64);
        (0..6).map(|_| letters.lowercase()).collect::<String>()
    };
    let mut words: Vec<String> = (0..3).map(|_| word(topic * 6 + random.usize(..6))).collect();
    words.extend((0..2).map(|_| word(1_000 + random.usize(..40))));
    words.join(" ")
}

/// A row that is like those that the table began with.
pub fn familiar(i: usize, random: &mut fastrand::Rng) -> (String, Option<&'static str>) {
    (message(i % 3, random), Some(TEAMS[i % 3]))
}

/// A change to the column that changes nothing yet.
pub fn change() -> SetColumn {
    SetColumn { table: "t".into(), field: "team".into(), ..Default::default() }
}

pub struct Sorting {
    pub desk: Desk,
    /// In the order of the rows. `None` where no option fits.
    pub labels: Vec<Option<&'static str>>,
    pub random: fastrand::Rng,
    /// Every decision so far, and whether it was a spot check.
    pub reviews: Vec<(Reviewed, bool)>,
}

impl Sorting {
    pub fn new(rows: usize) -> Self {
        Self::on(Desk::new(NGRAMS), rows, message)
    }

    pub fn on(desk: Desk, rows: usize, text: impl Fn(usize, &mut fastrand::Rng) -> String) -> Self {
        let mut random = fastrand::Rng::with_seed(7);
        let texts: Vec<String> = (0..rows).map(|row| text(row % 3, &mut random)).collect();
        desk.import("a.csv", format!("text\n{}\n", texts.join("\n"))).unwrap();
        desk.add_column(choice(&TEAMS), false);
        Self { desk, labels: (0..rows).map(|row| Some(TEAMS[row % 3])).collect(), random, reviews: Vec::new() }
    }

    /// One row in `every` has the label of another topic, so that no judge can get it right.
    pub fn noisy(rows: usize, every: usize, options: ColumnOptions) -> Self {
        let mut sorting = Self::new(rows);
        (0..rows).step_by(every).for_each(|row| sorting.labels[row] = Some(TEAMS[(row + 1) % 3]));
        sorting.desk.run(change().with(options));
        sorting
    }

    pub fn review_all(&mut self) -> Column {
        self.review_until(|column| column.counts.review == 0)
    }

    pub fn until_spot_checks(rows: usize) -> Self {
        let mut sorting = Self::new(rows);
        sorting.review_until(|column| column.standing.stage == Stage::Checking);
        sorting
    }

    pub fn until_certified(rows: usize) -> Self {
        let mut sorting = Self::new(rows);
        sorting.review_until(|column| column.standing.stage == Stage::Certified);
        sorting
    }

    pub fn add(&mut self, rows: usize, row: impl Fn(usize, &mut fastrand::Rng) -> (String, Option<&'static str>)) {
        let (texts, labels): (Vec<_>, Vec<_>) = (0..rows).map(|i| row(i, &mut self.random)).unzip();
        let values = Json::Array(texts.into_iter().map(|text| Json::object([("text", text.into())])).collect());
        self.desk.run(InsertRows { table: "t".into(), values });
        self.labels.extend(labels);
    }

    pub fn column(&self) -> Column {
        self.desk.run(ShowColumn { table: "t".into(), field: "team".into() })
    }

    pub fn waiting(&self, most: usize) -> Vec<Waiting> {
        self.desk.run(ListReview { table: "t".into(), paging: Paging::first(most), ..Default::default() }).items
    }

    pub fn label(&self, row: RowId) -> Option<&'static str> {
        self.labels[row.0 as usize - 1]
    }

    pub fn review(&mut self, cell: &Waiting) {
        let choice = self.label(cell.row_id).map_or(CellChoice::NoneFits, |label| CellChoice::Change(label.into()));
        let (table, field, seen) = ("t".into(), "team".into(), Some(cell.seen()));
        let reviewed = self.desk.run(ReviewCell { table, field, row_id: cell.row_id, choice, seen });
        self.reviews.push((reviewed, cell.spot_check));
    }

    /// Lets the judge catch up after every ten reviews or a run of spot checks.
    #[track_caller]
    pub fn review_until(&mut self, is_there: impl Fn(&Column) -> bool) -> Column {
        loop {
            let column = self.desk.fill();
            if is_there(&column) {
                return column;
            }
            assert!(column.counts.review > 0, "nothing is left to review: {:?}", column.standing);
            let is_checking = self.waiting(1)[0].spot_check;
            for _ in 0..if is_checking { 50 } else { 10 } {
                let Some(cell) = self.waiting(1).pop().filter(|cell| cell.spot_check == is_checking) else { break };
                self.review(&cell);
            }
        }
    }

    /// The rows that the judge has written, and whether each is right.
    pub fn written(&self) -> Vec<(RowId, bool)> {
        let (cases, paging) = (Cases::Cells(CellStatus::Auto), Paging::first(1_000));
        let page = self.desk.run(ListCases { table: "t".into(), field: "team".into(), cases, window: None, paging });
        page.items.iter().map(|case| (case.row_id, case.value.as_deref() == self.label(case.row_id))).collect()
    }
}
