//! The command line. Each command builds one operation, runs it through the door and prints the reply.

mod admin;
mod apps;
mod arguments;
mod backtests;
mod columns;
mod decisions;
mod files;
mod globals;
mod guardrail;
mod help;
mod hook;
mod jewels;
mod ledger;
mod maintenance;
mod manuals;
mod notify;
mod output;
mod progress;
mod question;
mod queue;
mod replay;
mod restore;
mod review;
mod serve;
mod submit;
mod tables;
mod team;
mod training;
mod triage;

use std::process::ExitCode;

use clap::{FromArgMatches, Parser, Subcommand};

use globals::Globals;
use output::Exit;

use crate::console::{self, Start};
use crate::domain::error::{Error, Result};
use crate::domain::text::safe;
use crate::{script, sys};

const AFTER_HELP: &str = "With no command, loupe opens the console. To look around first: loupe demo

A JSON argument is literal, @file, or @- for standard input.
Exit status: 0 done, 1 failure, 2 usage, 3 a person said no or a back-test is worse, 4 no answer in time.";

/// Review what AI does, and prove how much of it needs no review.
#[derive(Parser)]
#[command(name = "loupe", version, after_help = AFTER_HELP, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Command {
    /// Make this folder a workspace, on the built-in judge
    Init(admin::Init),
    /// Open a made-up support desk, to look around in
    Demo(admin::Demo),
    /// Import a file, add an AI column and start reviewing
    Triage(Box<triage::Triage>),
    /// See how much review a labelled file would have needed
    Replay(Box<replay::Replay>),
    /// Propose an input for a method
    Submit(Box<submit::Submit>),
    /// Run a method as yourself, which grades its subject's proposal
    Call(submit::Call),
    /// List and resolve the proposals that wait for a person
    #[command(subcommand)]
    Queue(queue::Queue),
    /// List and declare methods, and see what auto-approval would save
    #[command(subcommand)]
    Methods(admin::Methods),
    /// Write, back-test and train proposers, and see their agreement
    #[command(subcommand)]
    Jewels(ledger::Jewels),
    /// Empty the --dev database, and seed it from a TypeScript file
    Scenario(jewels::Scenario),
    /// Read CSV, TSV, JSON or a workbook into a table, all or nothing
    Import(files::Import),
    /// Write a table's rows
    Export(files::Export),
    /// List, create, rename and drop tables
    #[command(subcommand)]
    Tables(tables::Tables),
    /// Add, change and remove a table's fields
    #[command(subcommand)]
    Fields(tables::Fields),
    /// List, insert, update and delete rows
    #[command(subcommand)]
    Rows(tables::Rows),
    /// Add, change and fill AI columns
    #[command(subcommand)]
    Columns(Box<columns::Columns>),
    /// Accept or change the suggestions in AI columns
    #[command(subcommand)]
    Review(review::Review),
    /// Ask the judge closed questions about a text, an object or rows
    Decide(decisions::Decide),
    /// See the judge's status, and its answers of the last 90 days
    #[command(subcommand)]
    Decisions(decisions::Decisions),
    /// Set the tasks that the guardrail holds agents to
    #[command(subcommand)]
    Tasks(guardrail::Tasks),
    /// List and answer the cards of held actions
    #[command(subcommand)]
    Cards(guardrail::Cards),
    /// Put an action outside loupe, or a command, behind a card
    Guard(guardrail::Guard),
    /// Put a coding agent's risky tool calls behind cards
    #[command(subcommand)]
    Hook(hook::Hook),
    /// Publish apps, which may ask the judge only what they declare
    #[command(subcommand)]
    Apps(apps::Apps),
    /// Serve the workspace and its page to a team and its agents
    Serve(serve::Serve),
    /// Be an agent's MCP server, on standard input and output
    Mcp(serve::Mcp),
    /// Show what waits for each of the manifest's webhooks
    Webhooks,
    /// See and test the channels that tell people of what waits
    #[command(subcommand)]
    Notify(notify::Notify),
    /// Show and change the switches and the daily cap
    #[command(subcommand)]
    Settings(admin::Settings),
    /// Declare the people and agents who act here
    #[command(subcommand)]
    Actors(admin::Actors),
    /// Show who changed what, the latest first
    Activity(arguments::PagingArgs),
    /// Give second opinions, and settle disagreements
    #[command(subcommand)]
    Opinions(team::Opinions),
    /// Write every decision: who, when, proposed, edited and final
    Audit(team::Audit),
    /// Show the team's volume, waits, reviewers and time saved
    Report(team::Period),
    /// Erase the text of rows or a subject, wherever loupe put it
    Forget(team::Forget),
    /// Copy the database and the tuned models, even while loupe runs
    Backup(maintenance::Backup),
    /// Put a backup in the place of the database, which is kept aside
    Restore(restore::Restore),
    /// Release or discard what a restore holds back
    #[command(subcommand)]
    Withheld(restore::Withheld),
    /// Check the database, the manifest, the methods and the keys
    Doctor,
    /// Print the script that completes loupe's commands in a shell
    Completions(manuals::Completions),
    /// Print the man page
    Man(manuals::Man),
}

impl Command {
    fn run(self, globals: &Globals) -> Result<Exit> {
        match self {
            Self::Submit(command) => return command.run(globals),
            Self::Queue(command) => return command.run(globals),
            Self::Cards(command) => return command.run(globals),
            Self::Guard(command) => return command.run(globals),
            Self::Hook(command) => return command.run(globals),
            Self::Doctor => return maintenance::doctor(globals),
            Self::Forget(command) => return command.run(globals),
            Self::Notify(command) => return command.run(globals),
            Self::Opinions(command) => command.run(globals),
            Self::Audit(command) => command.run(globals),
            Self::Report(period) => team::report(globals, period),
            Self::Backup(command) => command.run(globals),
            Self::Restore(command) => command.run(globals),
            Self::Withheld(command) => command.run(globals),
            Self::Completions(command) => command.run(),
            Self::Man(command) => command.run(),
            Self::Tasks(command) => command.run(globals),
            Self::Apps(command) => command.run(globals),
            Self::Serve(command) => command.run(globals),
            Self::Mcp(command) => command.run(globals),
            Self::Webhooks => serve::webhooks(globals),
            Self::Init(command) => command.run(globals),
            Self::Demo(command) => command.run(globals),
            Self::Triage(command) => command.run(globals),
            Self::Replay(command) => command.run(globals),
            Self::Call(command) => command.run(globals),
            Self::Methods(command) => command.run(globals),
            Self::Jewels(command) => return command.run(globals),
            Self::Scenario(command) => command.run(globals),
            Self::Import(command) => command.run(globals),
            Self::Export(command) => command.run(globals),
            Self::Tables(command) => command.run(globals),
            Self::Fields(command) => command.run(globals),
            Self::Rows(command) => command.run(globals),
            Self::Columns(command) => command.run(globals),
            Self::Review(command) => return command.run(globals),
            Self::Decide(command) => command.run(globals),
            Self::Decisions(command) => command.run(globals),
            Self::Settings(command) => command.run(globals),
            Self::Actors(command) => command.run(globals),
            Self::Activity(paging) => admin::activity(globals, paging),
        }
        .map(|()| Exit::Done)
    }
}

/// The `loupe` program.
pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == script::WORKER_ARGUMENT) {
        script::work(crate::files::read_text);
    }
    crate::sys::memory::share_one_heap();
    crate::sys::signals::survive_file_size_limit();
    start_log();
    let Cli { command, globals } =
        match help::command().try_get_matches().and_then(|mut found| Cli::from_arg_matches_mut(&mut found)) {
            Ok(cli) => cli,
            Err(help) if !help.use_stderr() => help.exit(),
            Err(mistake) => return usage(&mistake).into(),
        };
    let result = match command {
        Some(command) => command.run(&globals),
        None => globals.session().and_then(|session| console::open(session, Start::Anywhere)).map(|()| Exit::Done),
    };
    let exit = result.unwrap_or_else(|error| globals.output().failure(&error));
    globals.wait_for_jewels();
    exit.into()
}

/// A mistake in `LOUPE_LOG` stops no command: a hook that failed on it would let its agent's call through.
fn start_log() {
    let Some(level) = std::env::var_os("LOUPE_LOG").filter(|level| !level.is_empty()) else { return };
    match level.to_string_lossy().trim().parse() {
        Ok(level) => sys::log::start(level),
        Err(_) => output::note("loupe: LOUPE_LOG is not a level, so nothing is logged. Set it to warn, info or debug."),
    }
}

fn usage(mistake: &clap::Error) -> Exit {
    let text = mistake.render().to_string();
    if std::env::args_os().any(|argument| argument == "--json") {
        let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        let message =
            format!("{}. See --help.", cause.split_whitespace().collect::<Vec<_>>().join(" ").trim_end_matches('.'));
        output::Output { json: true }.failure(&Error::invalid(message));
    } else {
        output::note(safe::lines(text.trim_end()));
    }
    Exit::Usage
}

#[cfg(test)]
mod tests;
