//! `columns …`.

use clap::{Args, Subcommand};

use super::arguments::{MandateArgs, assignment};
use super::ledger::{Window, rate};
use super::output::{agrees, note, record};
use super::question::QuestionArgs;
use super::{Globals, progress};
use crate::domain::columns::cell::Counts;
use crate::domain::columns::outlook::GoalCost;
use crate::domain::columns::standing::Stage;
use crate::domain::columns::warning::Warning;
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::text::words;
use crate::engine::columns::{self, Column, ColumnOptions};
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
    /// Change a column's question, sources, judge, predictions, goal or threshold, or rename its options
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
        #[arg(long, conflicts_with_all = ["review", "max_error", "accuracy", "recall"])]
        default_review: bool,
        /// Write nothing without a person
        #[arg(long)]
        advisory: bool,
        /// Stop being advisory
        #[arg(long, conflicts_with = "advisory")]
        no_advisory: bool,
        /// Go on although values that are no longer options will be emptied, or written cells reopened
        #[arg(long)]
        yes: bool,
        #[command(flatten)]
        mandate: MandateArgs,
    },
    /// Fill, learn and rescore until nothing is left to do, then show the column
    Fill(Named),
    /// Show a column, with how many cells are in each state and where its proof stands
    Show(Named),
    /// List the goals that a column could have, with the reviews that each would take
    Goals(Named),
    /// Print a report in Markdown: the checks, each option's share, precision and recall, and a methods paragraph
    Report(Named),
    /// Take back the change that withdrew a column's proof, and restore the proof
    Undo(Named),
    /// Keep the manual cells, and ask for all the others again
    Refill {
        #[command(flatten)]
        column: Named,
        /// Go on although written cells will be reopened
        #[arg(long)]
        yes: bool,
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
                let (change, session) = (change.with_parts(&session, &flags.parts()?)?, session.under(mandate.into()));
                let options = ColumnOptions { keep_proof: !yes && out.can_ask(), ..flags.options() };
                match session.run(change.clone().with(options)) {
                    Err(refusal) if refusal.details.get("reopened").is_some() => {
                        confirm(&refusal.message).and_then(|()| session.run(change.with(flags.options())))
                    }
                    reply => reply,
                }
            }
            Self::Fill(Named { table, field }) => fill(&session, table, field),
            Self::Show(Named { table, field }) => session.run(columns::ShowColumn { table, field }),
            Self::Goals(Named { table, field }) => {
                let row = |cost: &GoalCost| {
                    let flag = format!("{}{}", cost.goal.flag(), if cost.is_current { " (now)" } else { "" });
                    vec![flag, cost.reviews_range.words(), cost.goal.promise()]
                };
                let page = session.run(columns::ListGoals { table, field })?;
                return out.rows(&page, &["goal", "to go", "with 95% confidence"], row, "");
            }
            Self::Report(Named { table, field }) => {
                let report = session.run(columns::ReportColumn { table, field })?;
                return out.emit(&report, |_| report.markdown().trim_end().to_owned());
            }
            Self::Undo(Named { table, field }) => session.run(columns::UndoColumn { table, field }),
            Self::Refill { column: Named { table, field }, yes, mandate } => {
                if !yes && out.can_ask() {
                    confirm_reopening(&session, &table, &field)?;
                }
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

fn confirm(consequence: &str) -> Result<()> {
    if agrees(&format!("{consequence} Go on?"), false) { Ok(()) } else { Err(Error::conflict("Nothing was changed.")) }
}

/// Asks on the terminal before a step that withdraws the column's proofs.
pub fn confirm_reopening(session: &Session, table: &str, field: &str) -> Result<()> {
    let column = session.run(columns::ShowColumn { table: table.into(), field: field.into() })?;
    column.standing.withdrawal_words().map_or(Ok(()), |consequence| confirm(&consequence))
}

/// The table and the field as a command takes them.
pub fn quoted(column: &Column) -> String {
    [&column.table, &column.name].map(|name| shlex::try_quote(name).unwrap_or_default()).join(" ")
}

pub fn fill(session: &Session, table: String, field: String) -> Result<Column> {
    let request = columns::FillColumn { table: table.clone(), field: field.clone() };
    progress::show(session, "Filling", Some((&table, &field)), || session.run(request))
}

pub fn warn(column: &Column) {
    warn_of(&column.warnings);
}

/// A column with many options can have many that are rare.
pub fn warn_of(warnings: &[Warning]) {
    let (rare, others): (Vec<&Warning>, Vec<_>) = warnings.iter().partition(|warning| warning.code == "rare_option");
    others.iter().chain(rare.iter().take(3)).for_each(|warning| note(format!("Warning: {}", warning.message)));
    if rare.len() > 3 {
        note(format!(
            "Warning: also at risk: {}.",
            words::some_of(rare[3..].iter().filter_map(|it| it.option.as_ref()))
        ));
    }
}

pub fn describe(column: &Column) -> String {
    let people = column.people.iter().flat_map(|people| people.lines());
    [describe_progress(column)].into_iter().chain(people).collect::<Vec<_>>().join("\n")
}

fn describe_progress(column: &Column) -> String {
    let Counts { pending, auto, review, manual, error } = column.counts;
    let (named, standing) = (quoted(column), &column.standing);
    let next = match &column.problem {
        None if pending + error > 0 => {
            Some(format!("`loupe columns fill {named}` asks for the rest, and so does an open console"))
        }
        None if standing.stage == Stage::Finishing => Some(format!(
            "`loupe` opens the console, where t shows the checks. `loupe review finish {named} --yes` writes the rest"
        )),
        None if standing.stage == Stage::TooCostly && review > 0 => Some(format!(
            "`loupe review groups {named}` groups the suggestions, to accept in bulk, and `loupe review finish {named}` \
             writes them with no proof"
        )),
        None if review > 0 => Some("`loupe` opens the console, where t starts the review".into()),
        None if auto > 0 => Some(format!("`loupe columns report {named}` reports on it")),
        _ => None,
    };
    let writes = match (column.threshold, &column.goal) {
        (Some(threshold), _) => format!("answers with a confidence of {threshold} or more"),
        (_, Some(goal)) => format!("answers that spot checks prove {}", goal.proven_words()),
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
        ("promise", standing.promise.as_deref().into()),
        ("cells", format!("{pending} pending, {auto} auto, {review} review, {manual} manual, {error} error").into()),
        ("stands", column.standing.words(column.counts).into()),
        ("values", Some(standing.how.words()).filter(|how| !how.is_empty()).into()),
        ("estimate", standing.stop_words().into()),
        ("instead", standing.alternatives_words().into()),
        ("setback", column.standing.setback().into()),
        ("stopped", column.problem.as_ref().map(|problem| problem.message.as_str()).into()),
        ("failed", column.failure.as_deref().into()),
        ("next", next.into()),
    ]))
}
