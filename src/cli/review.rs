//! `review …`.

use clap::Subcommand;

use super::arguments::PagingArgs;
use super::columns::{Named, confirm_reopening, quoted};
use super::output::{Exit, cell};
use super::{Globals, progress};
use crate::domain::assurance::ADVISED_CHECKS;
use crate::domain::error::Result;
use crate::domain::ids::{ReviewId, RowId};
use crate::domain::json::Json;
use crate::domain::page::Page;
use crate::domain::text::words;
use crate::engine::columns::{self, CellChoice, Column, FinishStep, Group, Neighbour, ReviewOrder, Waiting};

#[derive(Subcommand)]
pub enum Review {
    /// List the cells that wait for a person
    List {
        table: String,
        /// Only this column's
        #[arg(long)]
        field: Option<String>,
        /// teaching, least-sure or most-sure. Spot checks come first in each
        #[arg(long, default_value = "teaching")]
        order: ReviewOrder,
        /// Only the cells that have this suggestion, surest first
        #[arg(long, value_name = "VALUE")]
        suggestion: Option<String>,
        #[command(flatten)]
        paging: PagingArgs,
    },
    /// Count a column's waiting cells by suggestion
    Groups(Named),
    /// Show the reviewed rows that are most like a row
    Why {
        #[command(flatten)]
        column: Named,
        row: RowId,
    },
    /// List decided cells that the judge believes are wrong, or that are near an option added since
    SecondLook(Named),
    /// Accept a cell's suggestion. Several at once are a bulk decision. A spot check needs its value, with `change`
    Accept {
        #[command(flatten)]
        column: Named,
        #[arg(required = true, value_name = "ROW")]
        rows: Vec<RowId>,
    },
    /// Give a cell another value
    Change {
        #[command(flatten)]
        column: Named,
        row: RowId,
        /// An option, a level, or true or false
        #[arg(required_unless_present = "none_fits", allow_negative_numbers = true)]
        value: Option<String>,
        /// Leave the cell empty, as decided
        #[arg(long, conflicts_with = "value")]
        none_fits: bool,
        /// Add the value to the column's options first
        #[arg(long, requires = "value")]
        new_option: bool,
    },
    /// Stop early. It draws a few random checks of the remaining suggestions; with --yes it writes them, marked unproven
    Finish {
        #[command(flatten)]
        column: Named,
        /// Write them now, and record a 95% interval from the checks so far
        #[arg(long)]
        yes: bool,
        /// Take either step back
        #[arg(long, conflicts_with = "yes")]
        undo: bool,
    },
    /// Take back your last decision on a cell
    Undo {
        /// The reviewId that accepting or changing gave
        id: ReviewId,
    },
}

impl Review {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        match self {
            Self::Accept { column, rows } if rows.len() != 1 => accept_many(globals, column, rows),
            other => other.run_whole(globals).map(|()| Exit::Done),
        }
    }

    /// The commands that succeed or fail as a whole.
    fn run_whole(self, globals: &Globals) -> Result<()> {
        let (session, out) = (globals.session()?, globals.output());
        let (Named { table, field }, row_id, choice) = match self {
            Self::List { table, field, order, suggestion, paging } => {
                let page =
                    session.run(columns::ListReview { table, field, order, suggestion, paging: paging.into() })?;
                let headings = ["row", "field", "suggestion", "confidence", "text"];
                return out.rows(&page, &headings, waiting_row, "Nothing waits for review.");
            }
            Self::Groups(Named { table, field }) => {
                let row = |group: &Group| {
                    let confidence = group.confidence.map(words::percent).unwrap_or_default();
                    vec![group.suggestion.clone(), group.count.to_string(), confidence]
                };
                let page = session.run(columns::ListGroups { table, field })?;
                return out.rows(&page, &["suggestion", "waiting", "mean confidence"], row, "No suggestion waits.");
            }
            Self::Why { column: Named { table, field }, row } => {
                let near = session.run(columns::Reasons { table, field, rows: vec![row] })?.items;
                let near = near.into_iter().flat_map(|it| it.neighbours).collect();
                let row = |it: &Neighbour| {
                    vec![it.row_id.to_string(), shown(&it.value), words::percent(it.similarity), it.text.clone()]
                };
                return out.rows(
                    &Page::whole(near),
                    &["row", "value", "alike", "text"],
                    row,
                    "No other row is reviewed yet.",
                );
            }
            Self::SecondLook(Named { table, field }) => {
                let page =
                    progress::show(&session, "Looking", None, || session.run(columns::SecondLook { table, field }))?;
                let row = |waiting: &Waiting| {
                    let mut row = waiting_row(waiting);
                    row[1] = waiting.decided.as_ref().map(|decided| shown(&decided.value)).unwrap_or_default();
                    row
                };
                let headings = ["row", "value", "perhaps", "confidence", "text"];
                return out.rows(&page, &headings, row, "The judge doubts none of the decided cells.");
            }
            Self::Undo { id } => {
                let cell = session.run(columns::UndoReview { id })?;
                return out.say(&cell, format!("Row {} is back to {}.", cell.row_id, cell.status));
            }
            Self::Finish { column: Named { table, field }, yes, undo } => {
                let step = if undo {
                    FinishStep::Undo
                } else if yes {
                    FinishStep::Write
                } else {
                    FinishStep::Check
                };
                let column = session.run(columns::FinishReview { table, field, step })?;
                return out.emit(&column, |_| finish_words(&column, step));
            }
            Self::Accept { column, rows } => (column, rows[0], CellChoice::Accept),
            Self::Change { column, row, value: None, .. } => (column, row, CellChoice::NoneFits),
            Self::Change { column, row, value: Some(name), new_option: true, .. } => {
                if out.can_ask() {
                    confirm_reopening(&session, &column.table, &column.field)?;
                }
                (column, row, CellChoice::NewOption(name))
            }
            Self::Change { column, row, value: Some(value), .. } => (column, row, CellChoice::Change(value.into())),
        };
        let reviewed = session.run(columns::ReviewCell { table, field, row_id, choice, seen: None })?;
        let value = shown(&reviewed.value);
        let (note, id) =
            (reviewed.note.as_ref().map(|note| format!(" {note}")).unwrap_or_default(), reviewed.review_id);
        out.say(&reviewed, format!("Row {row_id}: {value}.{note} To take it back: loupe review undo {id}"))
    }
}

fn finish_words(column: &Column, step: FinishStep) -> String {
    let (named, standing) = (quoted(column), &column.standing);
    let line = standing.words(column.counts).map(|line| format!("{line}.\n")).unwrap_or_default();
    match step {
        FinishStep::Check => format!(
            "{}\nNothing is written yet. {ADVISED_CHECKS} random checks give a useful interval, and come first in \
             the review list.\nTo write the rest, then or now: loupe review finish {named} --yes",
            standing.finish_words(column.counts)
        ),
        FinishStep::Write => {
            let left = Some(column.counts.review).filter(|left| *left > 0);
            let left =
                left.map(|left| format!("Left to review, with no suggestion: {}.\n", words::count(left, "cell")));
            format!("{line}{}To take it back: loupe review finish {named} --undo", left.unwrap_or_default())
        }
        FinishStep::Undo => {
            format!("Finishing is taken back. Waiting for review: {}.", words::count(column.counts.review, "cell"))
        }
    }
}

fn accept_many(globals: &Globals, Named { table, field }: Named, rows: Vec<RowId>) -> Result<Exit> {
    let cells = rows.into_iter().map(|row_id| columns::SeenCell { row_id, seen: None }).collect();
    let reply = globals.session()?.run(columns::AcceptCells { table, field, cells })?;
    let accepted = format!("Accepted {}.", words::count(reply.accepted.len() as u64, "cell"));
    let notes = reply.accepted.iter().filter_map(|it| it.note.clone());
    let lines = std::iter::once(accepted).chain(notes).chain(reply.refused.iter().map(|it| it.error.message.clone()));
    globals.output().emit(&reply, |_| lines.collect::<Vec<_>>().join("\n"))?;
    Ok(if reply.refused.is_empty() { Exit::Done } else { Exit::Failed })
}

fn shown(value: &Json) -> String {
    if value.is_null() { "none fits".into() } else { value.text() }
}

/// A spot check shows its likeliest options, and not which is suggested.
fn waiting_row(waiting: &Waiting) -> Vec<String> {
    let sources = waiting.sources.as_object().into_iter().flatten().map(|(_, value)| cell(value));
    let offer = waiting.offer();
    let (suggestion, confidence) = match offer.suggestion {
        Some(name) => (name, offer.confidence.map(words::percent).or(waiting.suggested_by.clone()).unwrap_or_default()),
        None => (offer.options.into_iter().map(|(name, _)| name).collect::<Vec<_>>().join(" / "), "spot check".into()),
    };
    vec![
        waiting.row_id.to_string(),
        waiting.field.clone(),
        suggestion,
        confidence,
        sources.collect::<Vec<_>>().join(" | "),
    ]
}
