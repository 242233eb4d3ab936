//! Carries an intent out. The intent commits first, the method runs outside any transaction, and the
//! resolution commits with the pair and with a TypeScript method's writes.
//! Whatever stops in between is `interrupted`, and never rerun by itself.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use super::run::Started;
use crate::domain::actor::Actor;
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::queue::jewel::{Follow, Work};
use crate::domain::queue::method::{Method, MethodKind};
use crate::domain::queue::proposal::{Action, Intent, Mode, Proposal, Status};
use crate::domain::team::rule::Demand;
use crate::engine::admin::new_token;
use crate::engine::handle::Core;
use crate::engine::{history, jewels, random_hex};
use crate::store::{Db, Snapshot, work_hash};

/// How long past a method's timeout its lease lasts.
const GRACE: Duration = Duration::from_secs(120);

pub fn intent(core: &Core, action: Action, actor: &Actor, input: Json) -> Result<Intent> {
    Ok(Intent {
        action,
        actor: actor.clone(),
        input,
        reason: None,
        call_id: random_hex::<16>()?,
        at: core.now(),
        is_bulk: false,
        asks_changes: false,
    })
}

/// One application of a method.
pub struct Application {
    pub method: Arc<Method>,
    pub intent: Intent,
    /// For a direct call: its subject. A person's call grades the proposals that wait on it.
    pub subject: Option<Json>,
    /// The tables before a person's run, for the method's jewel.
    before: Cell<Option<Snapshot>>,
}

impl Application {
    pub fn of(method: Arc<Method>, intent: Intent) -> Self {
        Self { method, intent, subject: None, before: Cell::default() }
    }

    /// Records that the method is about to run. A caller-applied method has nothing to run, and is over at once.
    pub fn start(self, core: &Core, db: &Db, mut proposal: Option<Proposal>) -> Result<Option<Started>> {
        if let Some(proposal) = &proposal {
            check_no_rival_runs(db, proposal)?;
        }
        if self.intent.action == Action::Call && self.method.auto_approve.is_some() {
            // What a person has done by hand is not done again with no person.
            db.note_subject(&self.method.id, work_hash(self.subject.as_ref(), &self.intent.input), false)?;
        }
        if self.is_followed() {
            history::keep(core, db)?;
            self.before.set(jewels::pin(core));
        }
        if self.method.kind == MethodKind::CallerApplied {
            return self.finish(core, db, proposal, &Json::Null).map(|()| None);
        }
        let until = core.now() + self.method.timeout.0 + GRACE;
        let locks = core.liveness.start_run(&self.intent.call_id)?;
        let token = (self.method.kind == MethodKind::Command).then(new_token).transpose()?;
        if let Some(token) = &token {
            db.add_run_token(token, &self.intent.actor, locks.owner(), until)?;
        }
        match &mut proposal {
            Some(proposal) => {
                proposal.start(self.intent.clone(), locks.owner(), until);
                db.save_proposal(proposal)?;
            }
            None => db.add_running_call(locks.owner(), &self.method.id, self.subject.as_ref(), &self.intent)?,
        }
        let proposal = proposal.map(|proposal| (proposal.id, proposal.state.revision));
        Ok(Some(Started { application: Box::new(self), proposal, token, locks }))
    }

    fn is_followed(&self) -> bool {
        self.intent.action != Action::Commit && self.method.has_active_jewel()
    }

    /// Records that the method ran, and leaves its jewel to follow that up.
    pub fn finish(&self, core: &Core, db: &Db, proposal: Option<Proposal>, output: &Json) -> Result<()> {
        let Self { method, intent, subject, .. } = self;
        let mut waiting = Vec::new();
        match proposal {
            // The record of an interrupted call is no proposal, so it is not one of the call's pairs.
            Some(mut call) if call.mode == Mode::Call => {
                call.applied(method, intent, output);
                db.save_proposal(&mut call)?;
            }
            proposal => waiting.extend(proposal),
        }
        if let Some(subject) = subject.as_ref().filter(|_| intent.action == Action::Call) {
            waiting.extend(db.unresolved_on_subject(&method.id, subject)?.into_iter().filter(Proposal::is_waiting));
        }
        waiting.dedup_by_key(|proposal| proposal.id);
        let pairs = self.record_resolutions(db, waiting, output)?;
        if intent.action == Action::Commit {
            return Ok(());
        }
        let invocation = db.add_invocation(&method.id, intent, !pairs.is_empty())?;
        if !self.is_followed() {
            return Ok(());
        }
        let (method_id, intent, output, last_pair) =
            (method.id.clone(), intent.clone(), output.clone(), db.last_proposal()?);
        let call = Follow { method_id, intent, output, invocation, pairs, last_pair };
        db.add_job(core.liveness.owner()?, Work::Follow(Box::new(call)), self.before.take())
    }

    /// Ends the proposals that the run answers: their resolution, their grades, and the end of every rival.
    pub fn record_resolutions(&self, db: &Db, mut resolved: Vec<Proposal>, output: &Json) -> Result<Vec<ItemId>> {
        let Self { method, intent, .. } = self;
        let by_person = intent.action != Action::Commit;
        let mut told_a_proposer = false;
        // A call does not decide an item that a rule keeps from its caller.
        let is_kept = |it: &Proposal| {
            it.state.status == Some(Status::Pending) && Demand::on(method, it).check_call(&intent.actor).is_err()
        };
        resolved.retain(|proposal| intent.action != Action::Call || !is_kept(proposal));
        for proposal in &mut resolved {
            proposal.applied(method, intent, output);
            // The method ran once, so only one waiting program may be told to go ahead.
            if proposal.state.status.is_some() && std::mem::replace(&mut told_a_proposer, true) {
                proposal.mark_duplicate();
            }
            db.save_proposal(proposal)?;
            if intent.action == Action::Approve {
                db.save_draft(&intent.actor.name, proposal.id, None)?;
            }
        }
        for winner in &resolved {
            for mut rival in db.rivals(winner)? {
                let queued = matches!(rival.state.status, Some(Status::Pending | Status::Scheduled));
                if queued || (by_person && rival.is_waiting()) {
                    rival.lose_to_rival(method, intent);
                    db.save_proposal(&mut rival)?;
                }
            }
        }
        Ok(resolved.iter().map(|proposal| proposal.id).collect())
    }
}

/// Rivals are alternatives for one moment, so two of them must not both take effect.
pub fn check_no_rival_runs(db: &Db, proposal: &Proposal) -> Result<()> {
    let begun = |rival: &Proposal| rival.state.intent.is_some() && rival.state.status != Some(Status::Scheduled);
    match db.rivals(proposal)?.into_iter().find(begun) {
        Some(rival) => Err(rival.taken().at(format_args!("It has a rival, {}", rival.method_id))),
        None => Ok(()),
    }
}

/// Refuses new work on a subject whose earlier work may have taken effect, until a person has looked.
pub fn check_not_interrupted(db: &Db, method: &Method, subject: Option<&Json>) -> Result<()> {
    let Some(subject) = subject else { return Ok(()) };
    match db.interrupted_on_subject(&method.id, subject)? {
        Some(earlier) => Err(earlier.taken().at("The same work is in the queue")),
        None => Ok(()),
    }
}

/// With no subject and no key, only the same input from the same actor tells that interrupted work is being retried.
/// A person who was told of the interruption may do so. One whose loupe died was not told, and that item has a warning.
pub fn check_not_a_retry(db: &Db, method: &Method, actor: &Actor, input: &Json) -> Result<()> {
    let earlier = db.interrupted_with_input(&method.id, &actor.name, input)?;
    match earlier.iter().find(|earlier| !actor.is_person() || earlier.state.warning.is_some()) {
        Some(earlier) => Err(earlier.taken().at("The same work is in the queue")),
        None => Ok(()),
    }
}

/// Puts the proposal back to wait, with the reviewer's edit and the reason.
pub fn reject(db: &Db, proposal: &mut Proposal, method: Option<&Method>, reason: &str) -> Result<()> {
    if let Some((reviewer, edit)) = proposal.reject(method, reason) {
        db.save_draft(&reviewer, proposal.id, Some(&edit.into()))?;
    }
    db.save_proposal(proposal)
}
