//! `submit` and `call`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;

use super::arguments::{JsonLines, json, optional_json};
use super::output::{Exit, note};
use super::{Globals, queue::wait};
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::queue::proposal::Outcome;
use crate::domain::team::rule::Priority;
use crate::domain::time::Span;
use crate::engine::queue::{self, NewProposal, ProposalLine, ProposalOptions, Submitted};

#[derive(Args)]
pub struct Submit {
    method: String,
    /// What the method should run with. `null` declines to propose
    #[arg(long, value_name = "JSON", required_unless_present = "batch", allow_hyphen_values = true)]
    input: Option<String>,
    /// What the work is about, for a method that declares no subject fields
    #[arg(long, value_name = "JSON")]
    subject: Option<String>,
    /// Why, in a few sentences, for the reviewer
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reasoning: Option<String>,
    /// Whatever helps the reviewer, such as the customer's message
    #[arg(long, value_name = "JSON")]
    context: Option<String>,
    /// The model's transcript
    #[arg(long, value_name = "JSON")]
    trace: Option<String>,
    /// How sure you are, from 0 to 1, for a method with auto_approve
    #[arg(long, value_name = "SHARE", conflicts_with = "batch")]
    confidence: Option<f64>,
    /// Your version, such as that of your prompt. Agreement goes by it
    #[arg(long, value_name = "TEXT")]
    version: Option<String>,
    /// low, normal, high or urgent. A rule can raise it
    #[arg(long)]
    priority: Option<Priority>,
    /// When it should be decided by: a time from now such as 4h, a date, or a date with a time
    #[arg(long, value_name = "TIME")]
    due: Option<String>,
    /// The reviewer that it is meant for
    #[arg(long, alias = "assign", value_name = "REVIEWER")]
    assignee: Option<String>,
    /// Your item that was returned for changes. This one takes its place
    #[arg(long, value_name = "ID", conflicts_with = "batch")]
    revises: Option<ItemId>,
    /// An idempotency key: a repeat gets the first outcome, and does nothing more
    #[arg(long, value_name = "KEY")]
    key: Option<String>,
    /// Supersede your earlier proposal on the same subject
    #[arg(long)]
    replace: bool,
    /// Wait for the verdict, and print the item. The exit status is 0 only if the method may run, or ran
    #[arg(long)]
    wait: bool,
    /// Give up waiting after this long, as in 10m. The item stays in the queue
    #[arg(long, requires = "wait", value_name = "TIME")]
    timeout: Option<Span>,
    /// JSON Lines of {input, subject, reasoning, context, trace, confidence, version, priority, due, assignee, revises, idempotencyKey}, all or none. `-` is standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["input", "subject", "reasoning", "context", "trace", "key", "wait"])]
    batch: Option<PathBuf>,
}

impl Submit {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        if let Some(path) = &self.batch {
            return self.batch(globals, path).map(|()| Exit::Done);
        }
        let proposal = NewProposal {
            input: optional_json("--input", self.input.as_ref())?.unwrap_or_default(),
            subject: optional_json("--subject", self.subject.as_ref())?,
            context: optional_json("--context", self.context.as_ref())?,
            trace: optional_json("--trace", self.trace.as_ref())?,
            reasoning: self.reasoning,
            idempotency_key: self.key,
            replace: self.replace,
        };
        let session = globals.script_session()?;
        let Self { confidence, version, priority, due, assignee, revises, .. } = self;
        let options = ProposalOptions { confidence, version, priority, due, assignee, revises };
        let (submit, started) = (queue::Submit { method: self.method, proposal }.with(options), Instant::now());
        let mut submitted = session.run(submit.clone())?;
        // An earlier submission with the same key is still running, and a repeat does nothing but ask.
        while self.wait
            && submitted.outcome == Outcome::Pending
            && self.timeout.is_none_or(|most| started.elapsed() < most.0)
        {
            std::thread::sleep(Duration::from_millis(200));
            submitted = session.run(submit.clone())?;
        }
        if let Some(id) = submitted.queue_item_id.filter(|_| self.wait) {
            return wait(globals, &session, id, self.timeout);
        }
        globals.output().say(&submitted, describe(&submitted))?;
        Ok(match submitted.outcome {
            _ if !self.wait => Exit::Done,
            Outcome::Committed => Exit::Done,
            Outcome::Failed => Exit::Failed,
            Outcome::Pending => Exit::NoAnswer,
            _ => {
                note("It did not enter the queue, so there is no verdict to wait for.");
                Exit::NoAnswer
            }
        })
    }

    fn batch(&self, globals: &Globals, path: &Path) -> Result<()> {
        let lines = JsonLines::read(path, "--batch")?;
        let complete = |line: ProposalLine| {
            let (new, mut options) = line.split();
            options.version = options.version.or(self.version.clone());
            options.priority = options.priority.or(self.priority);
            options.due = options.due.or(self.due.clone());
            options.assignee = options.assignee.or(self.assignee.clone());
            (NewProposal { replace: new.replace || self.replace, ..new }, options)
        };
        let (proposals, options): (_, Vec<_>) = lines.parsed()?.into_iter().map(complete).unzip();
        let batch = queue::SubmitBatch { method: self.method.clone(), proposals }.with(options.into());
        let page = globals.script_session()?.run(batch).map_err(|error| lines.locate(error))?;
        for (index, submitted) in page.items.iter().enumerate().filter(|(_, one)| one.outcome == Outcome::Failed) {
            note(format!("{}: {}", lines.place(index), describe(submitted)));
        }
        let tally = Outcome::ALL
            .iter()
            .map(|outcome| (page.items.iter().filter(|item| item.outcome == *outcome).count(), outcome));
        let tally: Vec<String> =
            tally.filter(|(count, _)| *count > 0).map(|(count, outcome)| format!("{count} {outcome}")).collect();
        globals
            .output()
            .say(&page, if tally.is_empty() { "The file has no proposals.".into() } else { tally.join(", ") })
    }
}

fn describe(submitted: &Submitted) -> String {
    let detail = match submitted.outcome {
        Outcome::Queued if let Some(status) = submitted.status => {
            format!(
                "this key was submitted before, and item {} is {status}",
                submitted.queue_item_id.unwrap_or_default()
            )
        }
        Outcome::Queued => {
            let after = submitted.failure.as_ref().map(|why| format!(", after a failure: {why}"));
            format!(
                "item {} waits for a reviewer{}",
                submitted.queue_item_id.unwrap_or_default(),
                after.unwrap_or_default()
            )
        }
        Outcome::Committed
            if submitted.queue_item_id.is_some() && submitted.output.as_ref().is_none_or(Json::is_null) =>
        {
            format!("item {} was auto-approved", submitted.queue_item_id.unwrap_or_default())
        }
        Outcome::Committed => {
            submitted.output.as_ref().filter(|output| !output.is_null()).map_or("the method ran".into(), Json::text)
        }
        Outcome::Failed => submitted.failure.clone().unwrap_or_default(),
        Outcome::Recorded => "it will be graded when a person acts on the same subject".into(),
        Outcome::Abstained => "no proposal is made, and that is recorded".into(),
        Outcome::Skipped => "it fell outside the method's sample_rate".into(),
        Outcome::Disabled => "the method's autonomy is manual".into(),
        Outcome::Pending => "an earlier submission with this key is still running".into(),
    };
    format!("{}: {detail}", submitted.outcome)
}

#[derive(Args)]
pub struct Call {
    method: String,
    /// What the method runs with
    #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
    input: String,
    /// What the work is about, for a method that declares no subject fields
    #[arg(long, value_name = "JSON")]
    subject: Option<String>,
}

impl Call {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (input, subject) = (json("--input", &self.input)?, optional_json("--subject", self.subject.as_ref())?);
        let called = globals.session()?.run(queue::Call { method: self.method, input, subject })?;
        globals.output().emit(&called, |_| if called.output.is_null() { "Done.".into() } else { called.output.text() })
    }
}
