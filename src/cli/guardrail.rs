//! `tasks …`, `cards …` and `guard`.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use clap::{Args, Subcommand};

use super::Globals;
use super::arguments::{MandateArgs, PagingArgs, optional_json};
use super::ledger::Window;
use super::output::{Exit, note, record};
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::card::{Card, CardStatus};
use crate::domain::guardrail::risk::Mandate;
use crate::domain::ids::{CardId, TaskId};
use crate::domain::json::Json;
use crate::domain::time::Span;
use crate::engine::Session;
use crate::engine::guardrail::{self, GuardOutcome, Guarded};

#[derive(Subcommand)]
pub enum Tasks {
    /// Set an agent a task, which the guardrail measures its actions against
    Add {
        /// The agent that it is for
        #[arg(long, value_name = "NAME")]
        agent: String,
        /// What the agent is to do, in a line
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        title: String,
        /// More for the judge and the admin to go by
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        description: Option<String>,
    },
    /// List the open tasks
    List {
        /// Only this agent's
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
        /// The closed ones instead
        #[arg(long)]
        closed: bool,
        #[command(flatten)]
        paging: PagingArgs,
    },
    /// Close a task, so that no call can name it
    Close { id: TaskId },
}

impl Tasks {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (session, out) = (globals.session()?, globals.output());
        match self {
            Self::Add { agent, title, description } => {
                let task = session.run(guardrail::AddTask { agent, title, description })?;
                out.say(&task, format!("Task {0} is set. {1} names it with: --task {0}", task.id, task.agent))
            }
            Self::List { agent, closed, paging } => {
                let tasks = session.run(guardrail::ListTasks { agent, closed, paging: paging.into() })?;
                out.list(&tasks, &["id", "agent", "title", "by=createdBy"], "There are none.")
            }
            Self::Close { id } => out.say(&session.run(guardrail::CloseTask { id })?, format!("Task {id} is closed.")),
        }
    }
}

#[derive(Subcommand)]
pub enum Cards {
    /// List the cards that wait, oldest first
    List {
        /// Those with another status, such as allowed, used, denied, closed, expired or passed
        #[arg(long, value_delimiter = ',')]
        status: Vec<CardStatus>,
        /// All that waited once and do no more, the latest first
        #[arg(long, conflicts_with = "status")]
        resolved: bool,
        #[command(flatten)]
        paging: PagingArgs,
    },
    /// Show a card
    Show {
        id: CardId,
        /// Wait for its answer. The exit status is 0 only if it is allowed
        #[arg(long)]
        wait: bool,
        /// Give up waiting after this long, as in 10m
        #[arg(long, requires = "wait", value_name = "TIME")]
        timeout: Option<Span>,
    },
    /// Allow the held call once, within 24 hours
    Allow {
        id: CardId,
        /// Allow exactly this outside action any number of times for 8 hours
        #[arg(long)]
        repeats: bool,
    },
    /// Refuse the held call, for 24 hours
    Deny {
        id: CardId,
        /// Why. The agent receives it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
    /// Put a card away with no answer, or take back an allowance
    Close { id: CardId },
    /// Count what became of the actions that were screened
    Overview(Window),
}

impl Cards {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let (session, out) = (globals.session()?, globals.output());
        let answer = |id, allow, reason, repeats| session.run(guardrail::AnswerCard { id, allow, reason, repeats });
        let card = match self {
            Self::List { status, resolved, paging } => {
                let if_empty = if status.is_empty() && !resolved { "No card waits." } else { "No card matches." };
                let cards =
                    session.run(guardrail::ListCards { status, resolved, window: None, paging: paging.into() })?;
                let row = |card: &Card| {
                    vec![card.id.to_string(), card.status.to_string(), card.agent.clone(), card.headline()]
                };
                return out.rows(&cards, &["id", "status", "agent", "action"], row, if_empty).map(|()| Exit::Done);
            }
            Self::Overview(Window { window }) => {
                let figures = session.run(guardrail::GuardrailOverview { window, buckets: None })?;
                return out
                    .emit(&figures, |all| all.get("counts").map(record).unwrap_or_default())
                    .map(|()| Exit::Done);
            }
            Self::Show { id, wait, timeout } => {
                let timeout = if wait { timeout.map(|timeout| timeout.0) } else { Some(Duration::ZERO) };
                let card = session.wait(guardrail::ShowCard { id }, timeout)?;
                out.emit(&card, |_| describe(&card))?;
                return Ok(match card.status {
                    _ if !wait || card.allows(session.now()) => Exit::Done,
                    CardStatus::Denied => Exit::SaidNo,
                    CardStatus::Pending | CardStatus::Expired => Exit::NoAnswer,
                    _ => Exit::Failed,
                });
            }
            Self::Allow { id, repeats } => answer(id, true, None, repeats),
            Self::Deny { id, reason } => answer(id, false, reason, false),
            Self::Close { id } => session.run(guardrail::CloseCard { id }),
        }?;
        out.say(&card, format!("Card {} ({}): {}", card.id, card.title, card.standing(session.now())))
            .map(|()| Exit::Done)
    }
}

fn describe(card: &Card) -> String {
    let facts = [
        ("card", format!("{} ({})", card.id, card.status).into()),
        ("agent", card.agent.as_str().into()),
        ("task", card.task.as_ref().map(|task| format!("{}: {}", task.id, task.title)).into()),
        ("about", card.task.as_ref().and_then(|task| task.description.clone()).into()),
        ("action", card.title.as_str().into()),
        ("summary", card.summary.clone().into()),
        ("call", card.call.to_string().into()),
        ("rows", card.rows.into()),
        ("held", card.why.as_str().into()),
        ("judge", card.judged().into()),
        ("answered by", card.answered_by.clone().into()),
        ("reason", card.reason.clone().into()),
        ("until", card.expires_at.to_string().into()),
    ];
    let rows = card.sample.iter().map(|row| {
        let after = if row.after.is_null() { "deleted".into() } else { row.after.to_string() };
        (format!("row {}", row.row_id), format!("{} → {after}", row.before).into())
    });
    record(&Json::Object(facts.into_iter().map(|(key, value)| (key.into(), value)).chain(rows).collect()))
}

#[derive(Args)]
pub struct Guard {
    /// What kind of action it is, such as deploy. For a command, `command` by default
    #[arg(long, required_unless_present = "command")]
    name: Option<String>,
    /// Exactly what would be done. An allowance is for this name and these details
    #[arg(long, value_name = "JSON", conflicts_with = "command")]
    details: Option<String>,
    /// A sentence for the admin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    summary: Option<String>,
    #[command(flatten)]
    mandate: MandateArgs,
    /// Wait for the admin's answer. With a command, it always does
    #[arg(long)]
    wait: bool,
    /// Give up waiting after this long, as in 10m. The card stays
    #[arg(long, value_name = "TIME")]
    timeout: Option<Span>,
    /// A command to run, with no shell, once it passes or is allowed
    #[arg(last = true)]
    command: Vec<String>,
}

impl Guard {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let Self { name, details, summary, mandate, wait, timeout, command } = self;
        let details = match command.is_empty() {
            true => optional_json("--details", details.as_ref())?.unwrap_or_default(),
            false => {
                let folder = std::env::current_dir().map_err(|cause| Error::file("find", ".".as_ref(), &cause))?;
                Json::object([
                    ("command", command.iter().cloned().collect()),
                    ("cwd", folder.display().to_string().into()),
                ])
            }
        };
        let waits = wait || timeout.is_some() || !command.is_empty();
        let timeout = if waits { timeout.map(|timeout| timeout.0) } else { Some(Duration::ZERO) };
        let action = guardrail::Guard { name: name.unwrap_or("command".into()), details, summary };
        let guarded = until_answered(&globals.script_session()?, mandate.into(), &action, timeout, |id| {
            if std::io::stderr().is_terminal() {
                note(format!("Card {id} waits for an admin. In `loupe`, it is on the Cards screen."));
            }
        })?;
        if let Some((program, arguments)) = command.split_first().filter(|_| guarded.may_act()) {
            let cause = crate::sys::processes::exec(std::process::Command::new(program).args(arguments));
            return Err(Error::file("run", program.as_ref(), &cause));
        }
        let out = globals.output();
        match command.is_empty() || out.json {
            true => out.say(&guarded, format!("{}: {}", guarded.outcome, guarded.message))?,
            false => note(format!("loupe: The command was not run. {}", guarded.message)),
        }
        Ok(match guarded.outcome {
            GuardOutcome::Pass | GuardOutcome::Allowed => Exit::Done,
            GuardOutcome::RejectedByPerson => Exit::SaidNo,
            GuardOutcome::Held => Exit::NoAnswer,
        })
    }
}

/// Asks, and while it is held, waits for the admin. It is still `held` if the card ends with no answer, or time is up.
pub fn until_answered(
    session: &Session,
    mandate: Mandate,
    action: &guardrail::Guard,
    timeout: Option<Duration>,
    announce: impl Fn(CardId),
) -> Result<Guarded> {
    let (started, session) = (Instant::now(), session.under(mandate));
    loop {
        let guarded = session.run(action.clone())?;
        let left = timeout.map(|timeout| timeout.saturating_sub(started.elapsed()));
        let is_waiting = guarded.outcome == GuardOutcome::Held && left != Some(Duration::ZERO);
        let Some(id) = guarded.confirmation_id.filter(|_| is_waiting) else { return Ok(guarded) };
        announce(id);
        let card = session.wait(guardrail::ShowCard { id }, left)?;
        // After `used`, another caller had the allowance, and this one needs its own.
        if !matches!(card.status, CardStatus::Allowed | CardStatus::Denied | CardStatus::Used) {
            return Ok(Guarded {
                message: format!("Card {id} has no answer. {}", card.standing(session.now())),
                ..guarded
            });
        }
    }
}
