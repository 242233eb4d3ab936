//! The one route that every proposal takes, whether a jewel made it or a program.

use std::sync::Arc;

use super::apply::{self, Application};
use super::run::Started;
use super::{NewProposal, ProposalOptions, Submitted, assign};
use crate::domain::error::{Code, Error, Result};
use crate::domain::json::Json;
use crate::domain::queue::alert::Step;
use crate::domain::queue::method::{Autonomy, Method};
use crate::domain::queue::proposal::{Action, Mode, Outcome, Proposal, Resolution, State, Status, how_to_settle};
use crate::domain::team::period;
use crate::domain::team::rule::Demand;
use crate::domain::text::words;
use crate::domain::time::Span;
use crate::engine::auto_approval::{self, Admission, Assessment};
use crate::engine::{Context, history, random_hex};
use crate::store::{Db, KeyRecord};

const DOUBTFUL: &str = "A backup was restored, and this work may have been done after that backup was made.";

/// A proposal that has passed every check that needs no database.
pub struct Checked {
    pub new: NewProposal,
    /// What tells two uses of its key apart. Zeros if it has no key.
    pub request_hash: [u8; 32],
    /// Those that a jewel attached.
    pub traces: Vec<Json>,
    pub options: ProposalOptions,
    pub assessment: Option<Assessment>,
    /// The last event that its jewel saw. For a ready-made proposal, the tables count as they are when it is stored.
    pub tables_at: Option<i64>,
    /// Makes it a rival of the proposals with this key, without being a repeat of one.
    pub rival_key: Option<String>,
}

/// A proposal that has been stored. [`complete`](Self::complete) it once that has committed.
#[must_use]
pub struct Routed(Submitted, Option<Box<Started>>);

impl From<Submitted> for Routed {
    fn from(submitted: Submitted) -> Self {
        Self(submitted, None)
    }
}

impl Routed {
    pub fn complete(self, cx: &Context) -> Result<Submitted> {
        let Some(started) = self.1 else { return Ok(self.0) };
        // A rejection or an interruption is read off the proposal.
        Ok(Submitted::of(Outcome::Pending, started.complete(cx.core)?.proposal.as_ref()))
    }
}

pub fn reused(key: &str) -> Error {
    Error::conflict(format!("The key '{}' was used for another subject or input. Use a new key.", words::excerpt(key)))
}

impl Checked {
    pub fn new(new: NewProposal, request_hash: [u8; 32]) -> Self {
        Self {
            new,
            request_hash,
            traces: Vec::new(),
            options: ProposalOptions::default(),
            assessment: None,
            tables_at: None,
            rival_key: None,
        }
    }

    /// `blank`, with what is proposed.
    pub fn proposal(&self, blank: Proposal) -> Proposal {
        let NewProposal { input: proposed, subject, reasoning, context, trace, idempotency_key: key, .. } =
            self.new.clone();
        let (ProposalOptions { confidence, version, .. }, tables_at) = (self.options.clone(), self.tables_at);
        let version = version.filter(|version| !version.trim().is_empty());
        let key = key.or(self.rival_key.clone());
        Proposal { key, subject, proposed, reasoning, context, trace, confidence, version, tables_at, ..blank }
    }

    /// What the first submission with this key was told, brought up to date.
    pub fn earlier(&self, cx: &Context, db: &Db, method: &Method) -> Result<Option<Submitted>> {
        let Some(key) = &self.new.idempotency_key else { return Ok(None) };
        let stands = |record: &KeyRecord| record.owner.as_ref().is_none_or(|owner| cx.core.liveness.is_alive(owner));
        match db.key_record(&method.id, key, cx.now())?.filter(stands) {
            None => Ok(None),
            Some(record) if record.request_hash != self.request_hash => {
                Err(reused(key).with("pairId", record.proposal))
            }
            Some(record) => {
                let proposal = record.proposal.map(|id| db.proposal(id)).transpose()?.flatten();
                Ok(Some(Submitted::of(record.outcome, proposal.as_ref())))
            }
        }
    }

    pub fn is_sampled(&self, method: &Method) -> Result<bool> {
        if method.sample_rate >= 1.0 {
            return Ok(true);
        }
        let moment = self.new.idempotency_key.clone().or_else(|| self.new.subject.as_ref().map(Json::canonical));
        Ok(method.samples(&moment.map_or_else(random_hex::<8>, Ok)?))
    }

    /// Keeps the outcome under the key, if there is one.
    pub fn end(
        &self,
        cx: &Context,
        db: &Db,
        method: &Method,
        outcome: Outcome,
        pair: Option<&Proposal>,
    ) -> Result<Submitted> {
        if let Some(key) = &self.new.idempotency_key {
            let record =
                KeyRecord { request_hash: self.request_hash, outcome, proposal: pair.map(|it| it.id), owner: None };
            db.save_key(&method.id, key, &record, cx.now() + method.attribution_window.max(Span::days(1)).0)?;
        }
        Ok(Submitted::of(outcome, pair))
    }

    /// Finds the mistakes in its options that take the database to find.
    pub fn check_options(&self, cx: &Context, db: &Db, method: &Method) -> Result<()> {
        self.options.due.as_ref().map(|due| period::due(due, cx.now())).transpose()?;
        self.options.assignee.as_ref().map(|name| assign::reviewer(cx, db, &method.id, name)).transpose()?;
        self.revised(cx, db, method).map(drop)
    }

    /// The item that it answers.
    fn revised(&self, cx: &Context, db: &Db, method: &Method) -> Result<Option<Proposal>> {
        let Some(id) = self.options.revises else { return Ok(None) };
        let is_own = |earlier: &Proposal| earlier.method_id == method.id && earlier.proposed_by == cx.actor.name;
        let earlier = db.proposal(id)?.filter(is_own).ok_or_else(|| {
            Error::not_found(format!("{} proposed no item {id} for {}, so cannot revise it.", cx.actor.name, method.id))
        })?;
        let [before, now] = [&earlier.subject, &self.new.subject].map(|subject| subject.as_ref().map(Json::canonical));
        let mistake = match earlier.state.teamwork.revised_by {
            Some(later) => format!("Item {id} has been revised already, by item {later}."),
            None if !earlier.state.teamwork.changes_requested => {
                format!("Nobody has asked for changes to item {id}. Submit a new proposal, without `revises`.")
            }
            None if before != now => format!("Item {id} has another subject. A revision has to keep it."),
            None => return Ok(Some(earlier)),
        };
        Err(Error::conflict(mistake))
    }

    /// Of what its proposer, the rules and any item that it revises say, the most urgent counts.
    fn put_in_order(&self, cx: &Context, db: &Db, method: &Method, proposal: &mut Proposal) -> Result<()> {
        let (ProposalOptions { priority, due, assignee, .. }, demand) = (&self.options, Demand::on(method, proposal));
        let inherited = proposal.first_id.map(|_| proposal.state.priority);
        let priority = [*priority, demand.priority(), inherited].into_iter().flatten().max().unwrap_or_default();
        let asked = due.as_ref().map(|due| period::due(due, cx.now())).transpose()?;
        let due = [asked, demand.due().map(|span| cx.now() + span.0), proposal.state.due].into_iter().flatten().min();
        let asked = assignee.as_ref().map(|name| assign::reviewer(cx, db, &method.id, name)).transpose()?;
        proposal.set_order(priority, due, proposal.state.assignee.clone().or(demand.assignee().cloned()).or(asked));
        Ok(())
    }

    pub fn route(&self, cx: &Context, db: &Db, method: &Arc<Method>) -> Result<Routed> {
        let (new, now, sampled) = (&self.new, cx.now(), self.is_sampled(method)?);
        let is_doubtful = match &new.idempotency_key {
            Some(key) => db.is_doubtful_key(&method.id, key, now)?,
            None => false,
        };
        let (revised, is_bound) = (self.revised(cx, db, method)?, Demand::of(method, &[&new.input]).binds());
        // In shadow a person does the work by a call, and here a rule forbids that.
        let is_for_people =
            revised.is_some() || (is_bound && (method.autonomy != Autonomy::Shadow || cx.actor.is_person()));
        let (outcome, mode) = match method.autonomy {
            _ if is_for_people && !new.input.is_null() => (Outcome::Queued, Some(Mode::Approve)),
            Autonomy::Shadow if !sampled => (Outcome::Skipped, None),
            _ if new.input.is_null() => (Outcome::Abstained, Some(Mode::Arrival)),
            Autonomy::Auto if sampled && method.trusts(&cx.actor) && !is_doubtful => {
                (Outcome::Pending, Some(Mode::Auto))
            }
            Autonomy::Auto | Autonomy::Approve if sampled || method.falls_back() => {
                (Outcome::Queued, Some(Mode::Approve))
            }
            _ => (Outcome::Recorded, Some(Mode::Arrival)),
        };
        if let Some(subject) = new.subject.as_ref().filter(|_| new.replace) {
            let own = |earlier: &Proposal| earlier.is_waiting() && earlier.proposed_by == cx.actor.name;
            for mut earlier in db.unresolved_on_subject(&method.id, subject)?.into_iter().filter(own) {
                earlier.close(Resolution::Superseded, None, Some(&cx.actor.name), now);
                db.save_proposal(&mut earlier)?;
            }
        }
        let Some(mode) = mode else { return self.end(cx, db, method, outcome, None).map(Routed::from) };
        let mut proposal = self.proposal(Proposal::new(method, mode, &cx.actor.name, now));
        if proposal.tables_at.is_none() && cx.manifest.has_jewel() {
            history::keep(cx.core, db)?;
            proposal.tables_at = Some(db.last_event()?);
        }
        if is_doubtful && mode == Mode::Approve {
            // It was not drawn at random, so it says nothing about how `auto` is doing.
            proposal.is_control = false;
            proposal.warn(DOUBTFUL);
        }
        proposal.is_control &= !is_for_people;
        let revised = revised.filter(|_| mode == Mode::Approve);
        if let Some(earlier) = &revised {
            proposal.revise(earlier);
        }
        self.put_in_order(cx, db, method, &mut proposal)?;
        let assessment = self.assessment.as_ref().filter(|_| mode == Mode::Approve && !is_for_people);
        let admission = auto_approval::admit(cx, db, method, &proposal, assessment)?;
        let outcome = match &admission {
            Some(Admission::Through(reason)) => {
                proposal.auto_approve(reason.clone());
                Outcome::Pending
            }
            _ => outcome,
        };
        db.add_proposal(&mut proposal)?;
        db.add_traces(proposal.id, &self.traces)?;
        if let Some(mut earlier) = revised {
            earlier.mark_revised(proposal.id);
            earlier.acknowledge(None);
            db.save_proposal(&mut earlier)?;
        }
        if let Some(Admission::Queued(routing, hash)) = admission {
            db.save_routing(proposal.id, &routing, hash)?;
        }
        let started = if outcome == Outcome::Pending { commit(cx, db, method, &mut proposal)? } else { None };
        Ok(Routed(self.end(cx, db, method, outcome, Some(&proposal))?, started.map(Box::new)))
    }
}

/// Starts the method as the proposer. `None` if it may not run or has nothing to run: the proposal then says which.
fn commit(cx: &Context, db: &Db, method: &Arc<Method>, proposal: &mut Proposal) -> Result<Option<Started>> {
    let allowed = method.check_roles(&cx.actor).and_then(|()| method.admit(&proposal.proposed));
    let allowed = allowed.and_then(|()| apply::check_not_interrupted(db, method, proposal.subject.as_ref()));
    let allowed = allowed.and_then(|()| match proposal.key {
        Some(_) => Ok(()),
        None => apply::check_not_a_retry(db, method, &cx.actor, &proposal.proposed),
    });
    if let Err(refusal) = allowed.and_then(|()| apply::check_no_rival_runs(db, proposal)) {
        auto_approval::note_failure(cx.core, db, method, &cx.actor.name, Step::Running, &refusal.message)?;
        // A conflict says that people have the same work before them already.
        if proposal.mode == Mode::Approve || (method.falls_back() && refusal.code != Code::Conflict) {
            proposal.fall_back();
        }
        proposal.set_error(refusal.message);
        return db.save_proposal(proposal).map(|()| None);
    }
    let intent = apply::intent(cx.core, Action::Commit, &cx.actor, proposal.proposed.clone())?;
    let started = Application::of(method.clone(), intent).start(cx.core, db, Some(proposal.clone()))?;
    if started.is_none()
        && let Some(committed) = db.proposal(proposal.id)?
    {
        *proposal = committed;
    }
    Ok(started)
}

impl Submitted {
    /// `routed` is `pending` for a commit, whose real outcome is read off the proposal.
    pub(in crate::engine) fn of(routed: Outcome, proposal: Option<&Proposal>) -> Self {
        let state = proposal.map(|proposal| &proposal.state);
        let outcome = match state.filter(|_| routed == Outcome::Pending) {
            Some(state) if state.resolution == Some(Resolution::Committed) => Outcome::Committed,
            // It failed, and was handed to people.
            Some(state) if is_with_people(state) => Outcome::Queued,
            Some(state) if state.lease.is_none() => Outcome::Failed,
            _ => routed,
        };
        Self {
            outcome,
            queue_item_id: proposal.filter(|proposal| proposal.state.status.is_some()).map(|proposal| proposal.id),
            status: state
                .and_then(|state| state.status)
                .filter(|it| outcome == Outcome::Queued && *it != Status::Pending),
            pair_id: proposal.map(|proposal| proposal.id),
            output: state.filter(|_| outcome == Outcome::Committed).and_then(|state| state.output.clone()),
            failure: proposal
                .filter(|_| outcome == Outcome::Failed || (outcome, routed) == (Outcome::Queued, Outcome::Pending))
                .and_then(failure),
        }
    }
}

fn is_with_people(state: &State) -> bool {
    state.status.is_some() && state.intent.as_ref().is_none_or(|intent| intent.action != Action::Commit)
}

fn failure(proposal: &Proposal) -> Option<String> {
    let why = proposal.state.error.as_ref()?;
    match proposal.state.status {
        Some(Status::Interrupted) => Some(format!("{why} {}", how_to_settle(proposal.id))),
        _ => Some(why.clone()),
    }
}
