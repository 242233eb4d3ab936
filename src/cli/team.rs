//! `opinions`, `audit`, `report` and `forget`.

use clap::{Args, Subcommand};

use super::Globals;
use super::arguments::{PagingArgs, optional_json};
use super::files::Destination;
use super::output::{Exit, agrees, note};
use crate::domain::error::Result;
use crate::domain::ids::{ItemId, OpinionId, RowId};
use crate::domain::json::Json;
use crate::domain::team::opinion::{Opinion, OpinionState};
use crate::domain::text::safe;
use crate::engine::team::{self, GiveOpinion, ListAudit, ListOpinions, ReportTeam, SettleOpinion};

#[derive(Subcommand)]
pub enum Opinions {
    /// List the work that waits for your second opinion, and the disagreements that you can settle
    List {
        /// All those that are waiting, agreed, disagreed or settled instead
        #[arg(long)]
        state: Option<OpinionState>,
        #[command(flatten)]
        paging: PagingArgs,
    },
    /// Say what you would have decided. It has no effect of its own
    #[command(group = clap::ArgGroup::new("answer").required(true))]
    Answer {
        id: OpinionId,
        /// For an item: approve it as it was proposed
        #[arg(long, group = "answer")]
        approve: bool,
        #[command(flatten)]
        own: OwnAnswer,
    },
    /// Say what is right, where two people disagree. A cell gets that value
    #[command(group = clap::ArgGroup::new("answer").required(true))]
    Settle {
        id: OpinionId,
        /// Take the answer of one of the two
        #[arg(long, group = "answer", value_name = "REVIEWER")]
        with: Option<String>,
        #[command(flatten)]
        own: OwnAnswer,
    },
}

#[derive(Args)]
pub struct OwnAnswer {
    /// For an item: approve it with this input
    #[arg(long, group = "answer", value_name = "JSON", allow_hyphen_values = true)]
    input: Option<String>,
    /// For a cell: its value
    #[arg(long, group = "answer", value_name = "TEXT", allow_hyphen_values = true)]
    value: Option<String>,
    /// Dismiss the item, or say that no option fits the cell
    #[arg(long, visible_alias = "none-fits", group = "answer")]
    dismiss: bool,
}

impl OwnAnswer {
    fn value(self) -> Result<Option<Json>> {
        Ok(optional_json("--input", self.input.as_ref())?
            .or(self.value.map(Json::from))
            .or(self.dismiss.then_some(Json::Null)))
    }
}

fn answers(opinion: &Opinion) -> String {
    let each = opinion.answers.iter().map(|it| format!("{}: {}", it.by, opinion.answer_words(&it.value)));
    each.collect::<Vec<_>>().join("; ")
}

impl Opinions {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (session, out) = (globals.session()?, globals.output());
        let opinion = match self {
            Self::List { state, paging } => {
                let row = |it: &Opinion| {
                    let [proposed, context] =
                        [&it.proposed, &it.context].map(|it| it.as_ref().map(Json::text).unwrap_or_default());
                    vec![it.id.to_string(), it.state.to_string(), it.place(), proposed, context, answers(it)]
                };
                let page = session.run(ListOpinions { state, paging: paging.into() })?;
                return out.rows(
                    &page,
                    &["id", "state", "on", "proposed", "context", "answers"],
                    row,
                    "There are none for you.",
                );
            }
            Self::Answer { id, own, .. } => session.run(GiveOpinion { id, value: own.value()? })?,
            Self::Settle { id, with, own } => session.run(SettleOpinion { id, with, value: own.value()? })?,
        };
        out.say(&opinion, format!("Second opinion {} is {}. {}", opinion.id, opinion.state, answers(&opinion)))
    }
}

#[derive(Args)]
pub struct Period {
    /// From a date, a date with a time, or a time ago: 2026-12-01, or 30d. Times are in UTC
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Up to such a time. A date is included to its end
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Only this method's items
    #[arg(long)]
    method: Option<String>,
}

#[derive(Args)]
pub struct Audit {
    #[command(flatten)]
    period: Period,
    /// Only what this actor decided, approved or settled
    #[arg(long, value_name = "ACTOR")]
    by: Option<String>,
    #[command(flatten)]
    destination: Destination,
}

impl Audit {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (session, Period { since, until, method }) = (globals.session()?, self.period);
        let audit = ListAudit { since, until, method, by: self.by, ..ListAudit::default() };
        let destination = self.destination.or_json(globals);
        let (format, raw) = (destination.format()?, destination.raw);
        destination.write(globals, &session, "decision", |out| team::write_audit(&session, audit, (format, raw), out))
    }
}

pub fn report(globals: &Globals, Period { since, until, method }: Period) -> Result<()> {
    let report = globals.session()?.run(ReportTeam { since, until, method })?;
    let line = |(label, text): (String, String)| format!("{label:<10}  {}", safe::line(&text));
    globals.output().emit(&report, |_| report.lines().into_iter().map(line).collect::<Vec<_>>().join("\n"))
}

#[derive(Args)]
pub struct Forget {
    /// The table whose rows are to go
    #[arg(long)]
    table: Option<String>,
    /// Those rows, by id
    #[arg(long, visible_alias = "rows", alias = "row", value_delimiter = ',', value_name = "ID", requires = "table")]
    ids: Vec<RowId>,
    /// Or those that match a filter
    #[arg(long = "where", value_name = "JSON", requires = "table", conflicts_with = "ids")]
    filter: Option<String>,
    /// The work whose subject has these values, as in {"customer":"c-17"}
    #[arg(long, value_name = "JSON")]
    subject: Option<String>,
    /// Look for that subject in this method only
    #[arg(long, requires = "subject")]
    method: Option<String>,
    /// Items or pairs, by id
    #[arg(long, alias = "item", value_delimiter = ',', value_name = "ID")]
    items: Vec<ItemId>,
    /// Erase it without asking. Otherwise it only says what it would erase, and asks on a terminal
    #[arg(long, short)]
    yes: bool,
}

impl Forget {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let (session, out) = (globals.session()?, globals.output());
        let (filter, subject) =
            (optional_json("--where", self.filter.as_ref())?, optional_json("--subject", self.subject.as_ref())?);
        let Self { table, ids, method, items, yes, .. } = self;
        let forget = team::Forget { table, ids, filter, subject, method, items, confirm: false };
        if !yes {
            let plan = session.run(forget.clone())?;
            if plan.is_empty() {
                return out.say(&plan, "Nothing matches, so there is nothing to erase.").map(|()| Exit::Done);
            }
            out.emit(&plan, |_| plan.words())?;
            if !(out.can_ask() && agrees("This cannot be undone. Go ahead?", false)) {
                note("Nothing was erased. To erase it, add --yes.");
                return Ok(if out.can_ask() { Exit::SaidNo } else { Exit::Done });
            }
        }
        let done =
            super::progress::show(&session, "Erasing", None, || session.run(team::Forget { confirm: true, ..forget }))?;
        out.emit(&done, |_| if yes { done.words() } else { "Erased.".into() }).map(|()| Exit::Done)
    }
}
