//! The team's figures for a period.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::ids::ItemId;
use crate::domain::text::words::{count, percent, thousands};
use crate::domain::time::{Span, Timestamp};

/// A field or a reason, and how often it came up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Counted {
    /// The field, as `method.field`, or the start of the reason.
    pub text: String,
    /// How often.
    pub count: u64,
}

/// One reviewer's part.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReviewerFigures {
    /// Their name.
    pub name: String,
    /// The items that they approved, alone or as one of several, or dismissed.
    pub items: u64,
    /// Those that they approved.
    pub approved: u64,
    /// Those that they edited first.
    pub edited: u64,
    /// The share of their approvals that they edited first.
    pub edit_rate: Option<f64>,
    /// The cells that they reviewed.
    pub cells: u64,
}

/// What a team decided in a period.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TeamReport {
    /// When the period starts. It is of whole hours.
    pub from: Timestamp,
    /// When it ends.
    pub to: Timestamp,
    /// The items that people approved or dismissed.
    pub items: u64,
    /// The proposals that ran with no person.
    pub automatic_items: u64,
    /// The reviews of cells.
    pub cells: u64,
    /// The cells that were written with no review, and still are.
    pub automatic_cells: u64,
    /// The sum of those four.
    pub volume: u64,
    /// The share of that which was decided with no person.
    pub automatic_share: Option<f64>,
    /// How long those items waited, to two significant digits.
    pub median_wait_seconds: Option<u64>,
    /// The wait that nine in ten did not exceed.
    pub p90_wait_seconds: Option<u64>,
    /// The item that has waited longest, now.
    pub oldest_waiting: Option<ItemId>,
    /// For how long.
    pub oldest_wait_seconds: Option<u64>,
    /// Each reviewer, the busiest first.
    pub reviewers: Vec<ReviewerFigures>,
    /// The five fields that were edited most.
    pub commonest_edits: Vec<Counted>,
    /// The five reasons that were given most for dismissing or returning.
    pub commonest_reasons: Vec<Counted>,
    /// The median time between one reviewer's decisions on items, leaving out breaks of over five minutes.
    pub seconds_per_item: Option<f64>,
    /// The same for cells.
    pub seconds_per_cell: Option<f64>,
    /// An estimate: what the automatic work would have taken at those times. It is of the kinds that have a measured time.
    pub estimated_seconds_saved: Option<u64>,
}

impl TeamReport {
    /// Labels and their texts, for the command and the console alike.
    pub(crate) fn lines(&self) -> Vec<(String, String)> {
        let time = |seconds: u64| Span::seconds(seconds).rough();
        let [items, cells] = [(self.items, self.automatic_items, "item"), (self.cells, self.automatic_cells, "cell")]
            .map(|(reviewed, automatic, noun)| (reviewed + automatic > 0).then(|| count(reviewed + automatic, noun)));
        let automatic = thousands(self.automatic_items + self.automatic_cells);
        let listed = |all: &[Counted]| {
            all.iter().map(|it| format!("{} ({})", it.text, it.count)).reduce(|a, b| format!("{a}; {b}"))
        };
        let paces = [(self.seconds_per_item, "an item"), (self.seconds_per_cell, "a cell")];
        let paces: Vec<String> =
            paces.into_iter().filter_map(|(it, each)| Some(format!("{:.1}s {each}", it?))).collect();
        let saved = match self.estimated_seconds_saved {
            Some(saved) => format!("about {}: an estimate, from the measured {}", time(saved), paces.join(" and ")),
            None => "no estimate, since too few reviews followed one another to time them".into(),
        };
        let lines = [
            (
                "period",
                Some(format!("{} to {} (UTC)", self.from.format("%Y-%m-%d %H:%M"), self.to.format("%Y-%m-%d %H:%M"))),
            ),
            (
                "decided",
                items.into_iter().chain(cells).reduce(|a, b| format!("{a} and {b}")).or(Some("nothing".into())),
            ),
            ("no person", self.automatic_share.map(|share| format!("{} ({automatic})", percent(share)))),
            (
                "waits",
                self.median_wait_seconds
                    .zip(self.p90_wait_seconds)
                    .map(|(half, most)| format!("median {}, 90th percentile {}", time(half), time(most))),
            ),
            (
                "oldest",
                self.oldest_waiting
                    .zip(self.oldest_wait_seconds)
                    .map(|(id, wait)| format!("item {id} has waited {}", time(wait))),
            ),
            ("edits", listed(&self.commonest_edits)),
            ("reasons", listed(&self.commonest_reasons)),
            ("time saved", Some(saved).filter(|_| self.automatic_items + self.automatic_cells > 0)),
        ];
        let reviewer = |it: &ReviewerFigures| {
            let edits = it.edit_rate.map(|rate| format!("edited {} of approvals", percent(rate)));
            let parts = [
                (it.items > 0).then(|| count(it.items, "item")),
                edits,
                (it.cells > 0).then(|| count(it.cells, "cell")),
            ];
            (
                "reviewer".to_owned(),
                format!("{}: {}", it.name, parts.into_iter().flatten().collect::<Vec<_>>().join(", ")),
            )
        };
        let lines = lines.into_iter().filter_map(|(label, text)| Some((label.to_owned(), text?)));
        lines.chain(self.reviewers.iter().map(reviewer)).collect()
    }
}
