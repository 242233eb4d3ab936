//! Ready-made proposals, from any program.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::route::{Checked, Routed, reused};
use crate::domain::actor::Need;
use crate::domain::error::{Code, Error, Result};
use crate::domain::ids::{self, ItemId};
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::page::{Page, PageBudget};
use crate::domain::queue::method::{Autonomy, Method, MethodKind};
use crate::domain::queue::proposal::Outcome;
use crate::domain::queue::proposal::Status;
use crate::domain::team::rule::Priority;
use crate::domain::text::words;
use crate::domain::{limits, memory};
use crate::engine::jewels::{self, Subjects};
use crate::engine::{About, Context, Operation, With, auto_approval, takes_options};
use crate::store::Db;

/// A ready-made proposal.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewProposal {
    /// `null` declines to propose.
    pub input: Json,
    /// What the work is about, such as a ticket's number.
    pub subject: Option<Json>,
    /// The proposer's explanation, for the reviewer.
    pub reasoning: Option<String>,
    /// Whatever else helps the reviewer, such as the customer's message.
    pub context: Option<Json>,
    /// The transcript of the model call behind the proposal.
    pub trace: Option<Json>,
    /// A repeat with the same key gets the first outcome, and does nothing more.
    #[serde(alias = "key", default, deserialize_with = "ids::key")]
    pub idempotency_key: Option<String>,
    /// Supersedes this proposer's earlier waiting proposals on the same subject.
    #[serde(default)]
    pub replace: bool,
}

/// What a proposer can say beside a proposal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProposalOptions {
    /// How sure the proposer is, from 0 to 1. The gate learns how far to believe it.
    pub confidence: Option<f64>,
    /// The proposer's version. Agreement goes by it, and auto-approval checks a new one more often for a while.
    pub version: Option<String>,
    /// How soon it should be looked at. A rule can raise it.
    pub priority: Option<Priority>,
    /// When it should be decided by: a time from now such as `4h`, a date, or a date with a time.
    pub due: Option<String>,
    /// The reviewer that it is meant for.
    pub assignee: Option<String>,
    /// The caller's item that was returned for changes, which this one answers.
    pub revises: Option<ItemId>,
}

impl ProposalOptions {
    /// With this confidence.
    pub fn confidence(self, confidence: f64) -> Self {
        Self { confidence: Some(confidence), ..self }
    }

    /// With this version.
    pub fn version(self, version: &str) -> Self {
        Self { version: Some(version.to_owned()), ..self }
    }

    /// With this priority.
    pub fn priority(self, priority: Priority) -> Self {
        Self { priority: Some(priority), ..self }
    }

    /// With this due time, such as `4h`.
    pub fn due(self, due: &str) -> Self {
        Self { due: Some(due.to_owned()), ..self }
    }

    /// Meant for this reviewer.
    pub fn assignee(self, name: &str) -> Self {
        Self { assignee: Some(name.to_owned()), ..self }
    }

    /// As the answer to an item that was returned for changes.
    pub fn revises(self, item: ItemId) -> Self {
        Self { revises: Some(item), ..self }
    }

    pub(in crate::engine) fn check(&self) -> Result<()> {
        if self.confidence.is_some_and(|confidence| !(0.0..=1.0).contains(&confidence)) {
            return Err(Error::invalid("A confidence is from 0 to 1. Write 80% as 0.8."));
        }
        limits::check_bytes("The version", self.version.as_ref().map_or(0, String::len), 200)
    }
}

/// The options of a batch's proposals.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BatchOptions {
    /// In the order of the proposals.
    pub options: Option<Vec<ProposalOptions>>,
}

impl From<Vec<ProposalOptions>> for BatchOptions {
    fn from(options: Vec<ProposalOptions>) -> Self {
        let says_something = options.iter().any(|it| *it != ProposalOptions::default());
        Self { options: says_something.then_some(options) }
    }
}

/// A ready-made proposal.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "NewProposal")]
pub struct ProposalLine {
    /// `null` declines to propose.
    input: Json,
    /// What the work is about, such as a ticket's number.
    subject: Option<Json>,
    /// The proposer's explanation, for the reviewer.
    reasoning: Option<String>,
    /// Whatever else helps the reviewer, such as the customer's message.
    context: Option<Json>,
    /// The transcript of the model call behind the proposal.
    trace: Option<Json>,
    /// A repeat with the same key gets the first outcome, and does nothing more.
    #[serde(alias = "key", default, deserialize_with = "ids::key")]
    idempotency_key: Option<String>,
    /// Supersedes this proposer's earlier waiting proposals on the same subject.
    #[serde(default)]
    replace: bool,
    /// How sure the proposer is, from 0 to 1.
    confidence: Option<f64>,
    /// The proposer's version.
    version: Option<String>,
    /// How soon it should be looked at. A rule can raise it.
    priority: Option<Priority>,
    /// When it should be decided by: a time from now such as `4h`, a date, or a date with a time.
    due: Option<String>,
    /// The reviewer that it is meant for.
    assignee: Option<String>,
    /// The caller's item that was returned for changes, which this one answers.
    revises: Option<ItemId>,
}

impl ProposalLine {
    pub fn split(self) -> (NewProposal, ProposalOptions) {
        let Self { input, subject, reasoning, context, trace, idempotency_key, replace, .. } = self;
        let Self { confidence, version, priority, due, assignee, revises, .. } = self;
        let new = NewProposal { input, subject, reasoning, context, trace, idempotency_key, replace };
        (new, ProposalOptions { confidence, version, priority, due, assignee, revises })
    }
}

/// What became of a proposal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Submitted {
    /// What became of the proposal.
    pub outcome: Outcome,
    /// Its item, if it was queued or auto-approved.
    pub queue_item_id: Option<ItemId>,
    /// Its pair in the ledger, if it has one.
    pub pair_id: Option<ItemId>,
    /// The method's output, if it `committed`.
    pub output: Option<Json>,
    /// Why it `failed`, or was `queued` after a failure.
    #[serde(rename = "reason")]
    pub failure: Option<String>,
    /// Its item's status, if a repeated key has found that a `queued` item waits no more.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
}

/// Proposes an input for a method. The method's autonomy decides what becomes of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Submit {
    /// The method's id.
    pub method: String,
    /// What is proposed.
    pub proposal: NewProposal,
}

takes_options!(Submit, ProposalOptions => Submitted);

impl Operation for With<Submit, ProposalOptions> {
    type Reply = Submitted;
    const ABOUT: About = About::new("submit", Need::WRITE, "submit a proposal").for_proposers();

    fn run(self, cx: &Context) -> Result<Submitted> {
        let results = submit(cx, &self.request.method, vec![(self.request.proposal, self.options)], &|error, _| error)?;
        results.into_iter().next().ok_or_else(|| Error::internal("The proposal got no outcome."))
    }
}

/// Many proposals. If one is refused, none is stored, and the error's details give its `index`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SubmitBatch {
    /// The method's id.
    pub method: String,
    /// What is proposed, in order.
    pub proposals: Vec<NewProposal>,
}

takes_options!(SubmitBatch, BatchOptions => Page<Submitted>);

impl Operation for With<SubmitBatch, BatchOptions> {
    type Reply = Page<Submitted>;
    const ABOUT: About = About::new("submit.batch", Need::WRITE, "submit proposals").for_proposers();

    fn run(self, cx: &Context) -> Result<Page<Submitted>> {
        let SubmitBatch { method, proposals } = self.request;
        if cx.is_served {
            limits::check_count("proposals in a batch", proposals.len(), limits::SERVED_BATCH)?;
        }
        let options = self.options.options.into_iter().flatten().chain(std::iter::repeat(ProposalOptions::default()));
        submit(cx, &method, proposals.into_iter().zip(options).collect(), &|error, index| error.with("index", index))
            .map(Page::whole)
    }
}

fn submit(
    cx: &Context,
    method: &str,
    proposals: Vec<(NewProposal, ProposalOptions)>,
    locate: &dyn Fn(Error, usize) -> Error,
) -> Result<Vec<Submitted>> {
    let method = cx.manifest.method(method)?;
    if method.autonomy == Autonomy::Manual {
        return Ok(vec![Submitted::of(Outcome::Disabled, None); proposals.len()]);
    }
    let mut subjects = Subjects::of(cx.core, &method);
    let mut checked = Vec::with_capacity(proposals.len());
    for (i, (new, options)) in proposals.into_iter().enumerate() {
        checked.push(check(&method, &mut subjects, new, options).map_err(|error| locate(error, i))?);
    }
    drop(subjects);
    auto_approval::assess(cx, &method, &mut checked, || match method.jewel {
        Some(_) => Some(jewels::on_disk(cx.core, &method)?.identity(cx.core, None).grader),
        None => Some(String::new()),
    });
    super::process_overdue(cx.core)?;
    // A commit cannot be taken back, so a batch's keys are all checked before the first one runs.
    cx.read(|db| {
        let mut in_batch = std::collections::HashMap::new();
        checked.iter().enumerate().try_for_each(|(i, checked)| {
            let key = checked.new.idempotency_key.as_deref();
            let clash = key.filter(|key| *in_batch.entry(*key).or_insert(checked.request_hash) != checked.request_hash);
            let earlier = clash.map_or_else(|| checked.earlier(cx, db, &method), |key| Err(reused(key)));
            let fits = |first: Option<_>| first.map_or_else(|| checked.check_options(cx, db, &method), |_| Ok(()));
            earlier.and_then(fits).map_err(|error| locate(error, i))
        })
    })?;
    let route = |db: &Db, checked: &Checked| match checked.earlier(cx, db, &method)? {
        Some(first) => Ok(first.into()),
        None => checked.route(cx, db, &method),
    };
    // Each commit starts in a transaction of its own, so that a crash leaves one in doubt at most.
    let may_run =
        method.autonomy == Autonomy::Auto || (method.gate().is_some() && method.kind != MethodKind::CallerApplied);
    let together = if may_run { 1 } else { checked.len().max(1) };
    let mut results = Vec::with_capacity(checked.len());
    let mut outputs = PageBudget::default();
    for group in checked.chunks(together) {
        let routed = cx
            .write(Topic::Queue, |db| group.iter().map(|checked| route(db, checked)).collect::<Result<Vec<Routed>>>());
        let handled = results.len();
        let stopped = |error| locate(stopped_midway(error, handled), handled);
        for routed in routed.map_err(stopped)? {
            let mut submitted = routed.complete(cx).map_err(stopped)?;
            // A reply is bounded as a page is. The outputs that do not fit stay on their pairs.
            submitted.output.take_if(|_| outputs.is_spent());
            outputs.spend(submitted.output.as_ref().map_or(0, memory::of));
            results.push(submitted);
        }
    }
    auto_approval::refresh(cx.core, &method);
    Ok(results)
}

/// The failure of a batch at `auto`, whose first `handled` proposals cannot be taken back.
fn stopped_midway(error: Error, handled: usize) -> Error {
    if handled == 0 {
        return error;
    }
    let this_one = match error.code {
        Code::MethodFailed => error.message.clone(),
        _ => format!("{} This proposal did not run.", error.cause()),
    };
    let message = format!(
        "The batch stopped after {}, for which the method may have run: leave those out of any new batch. The ones \
         after this were not submitted. {this_one}",
        words::count(handled as u64, "proposal")
    );
    Error { code: Code::MethodFailed, message, ..error }.with("handled", handled)
}

fn check(method: &Method, subjects: &mut Subjects, mut new: NewProposal, options: ProposalOptions) -> Result<Checked> {
    options.check()?;
    new.check_limits()?;
    if !new.input.is_null() {
        method.admit(&new.input)?;
    }
    new.subject = subjects.find(&new.input, new.subject.as_ref())?;
    if new.replace && new.subject.is_none() {
        return Err(Error::invalid("Replacing takes a subject. Pass --subject, or give the method one in loupe.toml."));
    }
    let hash = |_| words::sha256(&Json::Array(vec![new.subject.clone().into(), new.input.clone()]).canonical());
    let request_hash = new.idempotency_key.as_ref().map(hash).unwrap_or_default();
    Ok(Checked { options, ..Checked::new(new, request_hash) })
}

impl NewProposal {
    pub(in crate::engine) fn check_limits(&self) -> Result<()> {
        let parts = [Some(&self.input), self.subject.as_ref(), self.context.as_ref(), self.trace.as_ref()];
        let json_bytes: usize = parts.iter().flatten().map(|part| part.bytes()).sum();
        let bytes = json_bytes + self.reasoning.as_ref().map_or(0, String::len);
        limits::check_bytes("The proposal", bytes, limits::PROPOSAL_BYTES)?;
        parts.iter().flatten().try_for_each(|part| limits::check_depth("The proposal", part))?;
        if self.idempotency_key.as_ref().is_some_and(|key| !(1..=1_000).contains(&key.len())) {
            return Err(Error::invalid("An idempotency key has 1 to 1,000 bytes. Use another, or leave it out."));
        }
        Ok(())
    }
}
