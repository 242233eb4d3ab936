//! Carries an intent out. The intent commits first, the method runs outside any transaction, and the
//! resolution commits with the pair and with a TypeScript method's writes.
//! Whatever stops in between is `interrupted`, and never rerun by itself.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use super::command;
use crate::domain::actor::Actor;
use crate::domain::error::{Code, Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::jewel::{Follow, Work};
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::method::{Method, MethodKind};
use crate::domain::proposal::{Action, Intent, Proposal, Resolution, Status, Verdict};
use crate::engine::admin::new_token;
use crate::engine::handle::Core;
use crate::engine::scripts::{Applied, Line};
use crate::engine::{jewels, random_hex};
use crate::store::{Db, Snapshot};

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
    })
}

pub enum Ran {
    Applied(Json),
    Rejected(String),
    /// It began, and whether it took effect is unknown.
    Interrupted(String),
}

/// One application of a method.
pub struct Application {
    pub method: Arc<Method>,
    pub intent: Intent,
    /// For a direct call: the subject whose waiting proposals it grades.
    pub subject: Option<Json>,
    /// The tables before a person's run, for the method's jewel.
    before: Cell<Option<Snapshot>>,
}

/// An application whose intent is stored. [`Started::complete`] it once that has committed.
#[must_use]
pub struct Started {
    application: Application,
    /// The proposal, at the revision that was stored.
    proposal: Option<(ItemId, i64)>,
    /// A command's `LOUPE_TOKEN`.
    token: Option<String>,
}

impl Application {
    pub fn of(method: Arc<Method>, intent: Intent) -> Self {
        Self { method, intent, subject: None, before: Cell::default() }
    }

    pub fn start(self, core: &Core, db: &Db, mut proposal: Option<Proposal>) -> Result<Started> {
        if let Some(proposal) = &proposal {
            check_no_rival_runs(db, proposal)?;
        }
        if self.is_followed() {
            self.before.set(jewels::pin(core));
        }
        if self.method.kind == MethodKind::CallerApplied {
            self.finish(core, db, proposal, &Json::Null)?;
            return Ok(Started { application: self, proposal: None, token: None });
        }
        let until = core.now() + self.method.timeout.0 + GRACE;
        let token = (self.method.kind == MethodKind::Command).then(new_token).transpose()?;
        token.iter().try_for_each(|token| db.add_token(token, &self.intent.actor, Some(until)))?;
        if let Some(proposal) = &mut proposal {
            let state = &mut proposal.state;
            state.status = state.status.map(|_| Status::Applying);
            (state.intent, state.lease) = (Some(self.intent.clone()), Some((core.liveness.owner()?.to_owned(), until)));
            db.save_proposal(proposal)?;
        }
        Ok(Started { application: self, proposal: proposal.map(|p| (p.id, p.state.revision)), token })
    }

    fn is_followed(&self) -> bool {
        self.intent.action != Action::Commit && self.method.has_active_jewel()
    }

    /// Records that the method ran, and leaves its jewel to follow that up.
    pub fn finish(&self, core: &Core, db: &Db, proposal: Option<Proposal>, output: &Json) -> Result<()> {
        let Self { method, intent, subject, .. } = self;
        let mut waiting: Vec<Proposal> = proposal.into_iter().collect();
        if let Some(subject) = subject {
            waiting.extend(db.unresolved_on_subject(&method.id, subject)?.into_iter().filter(Proposal::is_waiting));
        }
        waiting.dedup_by_key(|proposal| proposal.id);
        let pairs = self.settle(db, waiting, output)?;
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
    pub fn settle(&self, db: &Db, mut settled: Vec<Proposal>, output: &Json) -> Result<Vec<ItemId>> {
        let Self { method, intent, .. } = self;
        let by_person = intent.action != Action::Commit;
        let mut told_a_proposer = false;
        for proposal in &mut settled {
            proposal.applied(method, intent, output);
            // The method ran once, so only one waiting program may be told to go ahead.
            if proposal.state.status.is_some() && std::mem::replace(&mut told_a_proposer, true) {
                (proposal.state.status, proposal.state.unacked) = (Some(Status::Superseded), false);
                (proposal.state.edited, proposal.state.edited_fields) = (None, Vec::new());
            }
            db.save_proposal(proposal)?;
            if intent.action == Action::Approve {
                db.save_draft(&intent.actor.name, proposal.id, None)?;
            }
        }
        for winner in &settled {
            for mut rival in db.rivals(winner)? {
                let queued = matches!(rival.state.status, Some(Status::Pending | Status::Scheduled));
                if queued || (by_person && rival.is_waiting()) {
                    let verdict = if rival.proposed.is_null() { Verdict::Agree } else { Verdict::Disagree };
                    rival.close(
                        Resolution::Superseded,
                        by_person.then_some(verdict),
                        Some(&intent.actor.name),
                        intent.at,
                    );
                    rival.state.notes = Some(format!("{} ran for the same work instead.", method.id));
                    db.save_proposal(&mut rival)?;
                }
            }
        }
        Ok(settled.iter().map(|proposal| proposal.id).collect())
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
    let earlier = subject.map(|subject| db.unresolved_on_subject(&method.id, subject)).transpose()?;
    match earlier.iter().flatten().find(|earlier| earlier.state.status == Some(Status::Interrupted)) {
        Some(earlier) => Err(earlier.taken().at("The same work is in the queue")),
        None => Ok(()),
    }
}

impl Started {
    /// Whether anything is left to run. A caller-applied method is over once its start has committed.
    pub fn has_body(&self) -> bool {
        self.application.method.kind != MethodKind::CallerApplied
    }

    /// Runs the method's body, if it has one, and stores what came of it. Returns the method's output.
    pub fn complete(self, core: &Core) -> Result<Json> {
        let Application { method, intent, .. } = &self.application;
        let line = Line::begin(core, "method", &method.id, &intent.actor).with("callId", intent.call_id.as_str());
        let (mut ran, script) = match (&method.script, &self.token) {
            (Some(entry), _) => Applied::run(core, method, entry, intent),
            (None, Some(token)) => (command::run(&core.root, method, intent, token), None),
            (None, None) => return Ok(Json::Null),
        };
        let mut stored = self.store(core, &ran, script.as_ref());
        if let (Err(refusal), Some(script), Ran::Applied(_)) = (&stored, &script, &ran) {
            ran = script.undone(&refusal.message);
            stored = self.store(core, &ran, None);
        }
        let error = match &ran {
            Ran::Applied(_) => None,
            // A command has the whole environment, so what it printed may hold any secret.
            Ran::Rejected(_) if self.token.is_some() => Some("The command rejected the input."),
            Ran::Rejected(why) | Ran::Interrupted(why) => Some(why.as_str()),
        };
        line.end(core, error, &script.as_ref().map(Applied::console).unwrap_or_default());
        stored?;
        script.filter(|_| error.is_none()).into_iter().for_each(|script| script.go_on(core, method));
        let item = self.proposal.map(|(id, _)| id);
        match ran {
            Ran::Applied(output) => Ok(output),
            Ran::Rejected(reason) => {
                Err(Error::new(Code::MethodFailed, format!("{} did not apply the input: {reason}", method.id))
                    .with("reason", reason))
            }
            Ran::Interrupted(why) => {
                let next = item.map(|id| format!(" Then use `loupe queue rerun {id}` or `loupe queue done {id}`."));
                let message = format!("{why} Check whether it took effect.{}", next.unwrap_or_default());
                Err(Error::new(Code::MethodFailed, message)
                    .with("status", Status::Interrupted.as_str())
                    .with("queueItemId", item))
            }
        }
    }

    fn store(&self, core: &Core, ran: &Ran, script: Option<&Applied>) -> Result<()> {
        core.write(Topic::Queue, |db| {
            self.token.iter().try_for_each(|token| db.remove_token(token))?;
            let mut proposal = self.proposal.map(|(id, _)| db.proposal(id)).transpose()?.flatten();
            // Past its lease it was marked interrupted. The true outcome still counts, unless a person has acted since.
            let untouched =
                |proposal: &Proposal| match self.proposal.map(|(_, revision)| proposal.state.revision - revision) {
                    Some(0) => true,
                    Some(1) => proposal.state.status == Some(Status::Interrupted),
                    _ => false,
                };
            if let Some(taken) = proposal.as_ref().filter(|proposal| !untouched(proposal)) {
                return if script.is_some() && matches!(ran, Ran::Applied(_)) { Err(taken.taken()) } else { Ok(()) };
            }
            match (ran, &mut proposal) {
                (Ran::Applied(output), _) => {
                    script.map_or(Ok(()), |script| script.commit(db))?;
                    self.application.finish(core, db, proposal, output)
                }
                (Ran::Rejected(reason), Some(proposal)) => reject(db, proposal, Some(&self.application.method), reason),
                (Ran::Interrupted(why), Some(proposal)) => {
                    proposal.interrupt(why.clone());
                    db.save_proposal(proposal)
                }
                (_, None) => Ok(()),
            }
        })
    }
}

/// Puts the proposal back to wait, with the reviewer's edit and the reason.
pub fn reject(db: &Db, proposal: &mut Proposal, method: Option<&Method>, reason: &str) -> Result<()> {
    let intent = proposal.state.intent.take();
    proposal.reopen();
    // A direct call that failed says nothing about the proposal that waited.
    if let Some(Intent { action, input, actor, .. }) = intent.filter(|intent| intent.action != Action::Call) {
        proposal.state.error = Some(reason.to_owned());
        let differs =
            method.map_or(!input.same(&proposal.proposed), |m| m.difference(&proposal.proposed, &input).is_some());
        proposal.state.edited = (differs && action == Action::Approve).then_some(input);
        if let Some(edit) = &proposal.state.edited {
            db.save_draft(&actor.name, proposal.id, Some(&edit.clone().into()))?;
        }
    }
    db.save_proposal(proposal)
}

/// For callers that read the method's failure off the proposal.
pub fn unless_method_failed(result: Result<Json>) -> Result<()> {
    match result {
        Err(error) if error.code != Code::MethodFailed => Err(error),
        _ => Ok(()),
    }
}
