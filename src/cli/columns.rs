//! `columns …`.

use clap::{Args, Subcommand};

use super::arguments::{MandateArgs, assignment};
use super::ledger::{Window, rate};
use super::output::{note, record};
use super::question::QuestionArgs;
use super::{Globals, progress};
use crate::domain::columns::cell::Counts;
use crate::domain::columns::standing::Stage;
use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::domain::text::words;
use crate::engine::columns::{self, Column};
use crate::engine::{Session, ledger};

#[derive(Args)]
pub struct Named {
    pub table: String,
    pub field: String,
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
        #[command(flatten)]
        mandate: MandateArgs,
    },
    /// Change a column's question, sources, judge, predictions, threshold or bound, or rename its options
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
        /// Go back to the judge's default threshold or bound
        #[arg(long, conflicts_with_all = ["review", "max_error"])]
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
        #[command(flatten)]
        mandate: MandateArgs,
    },
    /// Fill, learn and rescore until nothing is left to do, then show the column
    Fill(Named),
    /// Show a column, with how many cells are in each state and where its proof stands
    Show(Named),
    /// Keep the manual cells, and ask for all the others again
    Refill {
        #[command(flatten)]
        column: Named,
        #[command(flatten)]
        mandate: MandateArgs,
    },
    /// Show how often reviewers accept each column's suggestions
    Overview(Window),
}

impl Columns {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (session, out) = (globals.session()?, globals.output());
        let column = match self {
            Self::Add { column: Named { table, field }, source, question, advisory, mandate } => {
                let (max_error, options) = (question.max_error, question.options());
                let question = columns::question_for(&session, (&table, &field), &question.parts()?, &options)?;
                let add = columns::AddColumn { table, field, source_fields: source, question, advisory, max_error };
                session.under(mandate.into()).run(add.with(options))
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
                mandate,
            } => {
                let change = columns::SetColumn {
                    table,
                    field,
                    question: None,
                    source_fields: source,
                    advisory: (advisory || no_advisory).then_some(advisory),
                    max_error: flags.max_error,
                    clear_review: default_review,
                    renames: rename.into_iter().collect(),
                    confirm: yes,
                };
                session.under(mandate.into()).run(change.with_parts(&session, &flags.parts()?)?.with(flags.options()))
            }
            Self::Fill(Named { table, field }) => fill(&session, table, field),
            Self::Show(Named { table, field }) => session.run(columns::ShowColumn { table, field }),
            Self::Refill { column: Named { table, field }, mandate } => {
                session.under(mandate.into()).run(columns::Refill { table, field })
            }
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
        warn(&column);
        out.emit(&column, |_| describe(&column))
    }
}

pub fn fill(session: &Session, table: String, field: String) -> Result<Column> {
    let request = columns::FillColumn { table: table.clone(), field: field.clone() };
    progress::show(session, "Filling", Some((&table, &field)), || session.run(request))
}

pub fn warn(column: &Column) {
    column.warnings.iter().for_each(|warning| note(format!("Warning: {}", warning.message)));
}

pub fn describe(column: &Column) -> String {
    let Counts { pending, auto, review, manual, error } = column.counts;
    let named = [&column.table, &column.name].map(|name| shlex::try_quote(name).unwrap_or_default()).join(" ");
    let next = match &column.problem {
        None if pending + error > 0 => {
            Some(format!("`loupe columns fill {named}` asks for the rest, and so does an open console"))
        }
        None if column.standing.stage == Stage::TooCostly && review > 0 => {
            Some(format!("`loupe review groups {named}` groups the suggestions, to accept in bulk"))
        }
        None if review > 0 => Some("`loupe` opens the console, where t starts the review".into()),
        _ => None,
    };
    let writes = match (column.threshold, column.max_error) {
        (Some(threshold), _) => format!("answers with a confidence of {threshold} or more"),
        (_, Some(bound)) => format!("answers that spot checks prove to be within {} error", words::fine_percent(bound)),
        _ if column.advisory => "nothing without a person (advisory)".into(),
        _ => "nothing without a person".into(),
    };
    let confidence =
        column.confidence.as_ref().map(|field| format!(", with the confidence in {field}")).unwrap_or_default();
    let predictions = (!column.predictions.is_empty())
        .then(|| format!("the answers in {}{confidence}", column.predictions.join(", ")));
    let model = column.model.clone().or(column.provider.map(|provider| provider.to_string()));
    let judge = match (&column.judge, model) {
        (Some(name), Some(model)) => Some(format!("{name} ({model})")),
        (name, model) => model.or(name.clone()),
    };
    record(&Json::object([
        ("column", format!("{} in {}", column.name, column.table).into()),
        (column.question.kind().as_str(), column.question.text().into()),
        ("options", words::some_of(&column.options).into()),
        ("reads", column.source_fields.join(", ").into()),
        ("checks", predictions.into()),
        ("judge", judge.into()),
        ("cost", column.usage.words().into()),
        ("writes", writes.into()),
        ("cells", format!("{pending} pending, {auto} auto, {review} review, {manual} manual, {error} error").into()),
        ("stands", column.standing.words(column.counts).into()),
        ("setback", column.standing.setback().into()),
        ("stopped", column.problem.as_ref().map(|problem| problem.message.as_str()).into()),
        ("failed", column.failure.as_deref().into()),
        ("next", next.into()),
    ]))
}
