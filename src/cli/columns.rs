//! `columns …` and `review …`.

use clap::{Args, Subcommand};

use super::arguments::{PagingArgs, assignment};
use super::ledger::{Window, rate};
use super::output::{cell, record};
use super::question::QuestionArgs;
use super::{Globals, progress};
use crate::domain::cell::Counts;
use crate::domain::error::Result;
use crate::domain::ids::{ReviewId, RowId};
use crate::domain::json::Json;
use crate::domain::words;
use crate::engine::columns::{self, CellChoice, Column, Waiting};
use crate::engine::{Session, ledger};

#[derive(Args)]
pub struct Named {
    table: String,
    field: String,
}

#[derive(Subcommand)]
pub enum Columns {
    /// Add an AI column, or make one of an existing field. A console or `columns fill` then fills it
    Add {
        #[command(flatten)]
        column: Named,
        /// The fields that the judge reads. Nothing else is sent to it
        #[arg(long, required = true, value_delimiter = ',', value_name = "FIELD,…")]
        source: Vec<String>,
        #[command(flatten)]
        question: QuestionArgs,
        /// Write nothing without a person. For columns that affect someone's job, credit, home or health
        #[arg(long)]
        advisory: bool,
    },
    /// Change a column's question, sources or threshold, or rename its options
    Set {
        #[command(flatten)]
        column: Named,
        /// The fields that the judge reads
        #[arg(long, value_delimiter = ',', value_name = "FIELD,…")]
        source: Option<Vec<String>>,
        #[command(flatten)]
        question: QuestionArgs,
        /// Rename an option, or merge it into another. Its values are kept
        #[arg(long, value_name = "OLD=NEW", value_parser = assignment::<String>)]
        rename: Vec<(String, String)>,
        /// Go back to the judge's default threshold
        #[arg(long, conflicts_with = "review")]
        default_review: bool,
        /// Write nothing without a person
        #[arg(long)]
        advisory: bool,
        /// Stop being advisory
        #[arg(long, conflicts_with = "advisory")]
        no_advisory: bool,
        /// Go on although values that are no longer options will be emptied
        #[arg(long)]
        yes: bool,
    },
    /// Fill, learn and rescore until nothing is left to do, then show the column
    Fill(Named),
    /// Show a column, with how many cells are in each state
    Show(Named),
    /// Keep the manual cells, and ask for all the others again
    Refill(Named),
    /// Show how often reviewers accept each column's suggestions
    Overview(Window),
}

impl Columns {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (session, out) = (globals.session()?, globals.output());
        let column = match self {
            Self::Add { column: Named { table, field }, source, question, advisory } => {
                let question = question.build(&field, None)?;
                session.run(columns::AddColumn { table, field, source_fields: source, question, advisory })
            }
            Self::Set {
                column: Named { table, field },
                source,
                question: flags,
                rename,
                default_review,
                advisory,
                no_advisory,
                yes,
            } => {
                let renames = rename.into_iter().collect();
                let mut old = session.run(columns::ShowColumn { table: table.clone(), field: field.clone() })?.question;
                if !flags.names_options() {
                    old = old.renamed(&renames)?;
                }
                let (question, advisory) =
                    (Some(flags.build(&field, Some(&old))?), (advisory || no_advisory).then_some(advisory));
                let (source_fields, clear_review) = (source, default_review);
                session.run(columns::SetColumn {
                    table,
                    field,
                    question,
                    source_fields,
                    advisory,
                    clear_review,
                    renames,
                    confirm: yes,
                })
            }
            Self::Fill(Named { table, field }) => fill(&session, table, field),
            Self::Show(Named { table, field }) => session.run(columns::ShowColumn { table, field }),
            Self::Refill(Named { table, field }) => session.run(columns::Refill { table, field }),
            Self::Overview(Window { window }) => {
                let row = |column: &ledger::ColumnAcceptance| {
                    let (figures, waiting) = (&column.acceptance, column.counts.review.to_string());
                    let [accepted, interval] = rate(figures.rate, figures.interval);
                    vec![
                        column.table.clone(),
                        column.field.clone(),
                        accepted,
                        interval,
                        (figures.accepted + figures.changed).to_string(),
                        waiting,
                    ]
                };
                let headings = ["table", "field", "accepted", "interval", "reviewed", "waiting"];
                return out.rows(
                    &session.run(ledger::ColumnOverview { window, buckets: None })?,
                    &headings,
                    row,
                    "No AI columns yet.",
                );
            }
        }?;
        out.emit(&column, |_| describe(&column))
    }
}

pub fn fill(session: &Session, table: String, field: String) -> Result<Column> {
    let request = columns::FillColumn { table: table.clone(), field: field.clone() };
    progress::show(session, "Filling", Some((&table, &field)), || session.run(request))
}

pub fn describe(column: &Column) -> String {
    let Counts { pending, auto, review, manual, error } = column.counts;
    let named = [&column.table, &column.name].map(|name| shlex::try_quote(name).unwrap_or_default()).join(" ");
    let next = match &column.problem {
        None if pending + error > 0 => {
            Some(format!("`loupe columns fill {named}` asks for the rest, and so does an open console"))
        }
        None if review > 0 => Some("`loupe` opens the console, where t starts the review".into()),
        _ => None,
    };
    let writes = match column.threshold {
        Some(threshold) => format!("answers with a confidence of {threshold} or more"),
        None if column.advisory => "nothing without a person (advisory)".into(),
        None => "nothing without a person".into(),
    };
    record(&Json::object([
        ("column", format!("{} in {}", column.name, column.table).into()),
        (column.question.kind().as_str(), column.question.text().into()),
        ("options", words::some_of(&column.options).into()),
        ("reads", column.source_fields.join(", ").into()),
        ("judge", column.model.clone().or(column.provider.map(|provider| provider.to_string())).into()),
        ("writes", writes.into()),
        ("cells", format!("{pending} pending, {auto} auto, {review} review, {manual} manual, {error} error").into()),
        ("stopped", column.problem.as_ref().map(|problem| problem.message.as_str()).into()),
        ("failed", column.failure.as_deref().into()),
        ("next", next.into()),
    ]))
}

#[derive(Subcommand)]
pub enum Review {
    /// List the cells that wait for a person
    List {
        table: String,
        /// Only this column's
        #[arg(long)]
        field: Option<String>,
        #[command(flatten)]
        paging: PagingArgs,
    },
    /// Accept a cell's suggestion
    Accept {
        #[command(flatten)]
        column: Named,
        row: RowId,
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
    /// Take back your last decision on a cell
    Undo {
        /// The reviewId that accepting or changing gave
        id: ReviewId,
    },
}

impl Review {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (session, out) = (globals.session()?, globals.output());
        let (Named { table, field }, row_id, choice) = match self {
            Self::List { table, field, paging } => {
                let row = |waiting: &Waiting| {
                    let sources = waiting.sources.as_object().into_iter().flatten().map(|(_, value)| cell(value));
                    let confidence =
                        waiting.confidence.map(words::percent).or(waiting.suggested_by.clone()).unwrap_or_default();
                    let text = sources.collect::<Vec<_>>().join(" | ");
                    vec![waiting.row_id.to_string(), waiting.field.clone(), waiting.suggestion.text(), confidence, text]
                };
                let page = session.run(columns::ListReview { table, field, paging: paging.into() })?;
                return out.rows(
                    &page,
                    &["row", "field", "suggestion", "confidence", "text"],
                    row,
                    "Nothing waits for review.",
                );
            }
            Self::Undo { id } => {
                let cell = session.run(columns::UndoReview { id })?;
                return out.say(&cell, format!("Row {} is back to {}.", cell.row_id, cell.status));
            }
            Self::Accept { column, row } => (column, row, CellChoice::Accept),
            Self::Change { column, row, value: None, .. } => (column, row, CellChoice::NoneFits),
            Self::Change { column, row, value: Some(name), new_option: true, .. } => {
                (column, row, CellChoice::NewOption(name))
            }
            Self::Change { column, row, value: Some(value), .. } => (column, row, CellChoice::Change(value.into())),
        };
        let reviewed = session.run(columns::ReviewCell { table, field, row_id, choice, seen: None })?;
        let value = if reviewed.value.is_null() { "none fits".into() } else { reviewed.value.text() };
        out.say(&reviewed, format!("Row {row_id}: {value}. To take it back: loupe review undo {}", reviewed.review_id))
    }
}
