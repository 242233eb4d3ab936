//! Runs a method whose intent is stored, and stores what came of it.
//!
//! From here on the method may have taken effect. So every failure is `method_failed`, and none says that nothing
//! changed.

use super::apply::{Application, reject};
use super::command;
use crate::domain::error::{Code, Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::queue::alert::Step;
use crate::domain::queue::proposal::{Action, Proposal, Status, how_to_settle};
use crate::engine::auto_approval;
use crate::engine::handle::Core;
use crate::engine::liveness::RunLocks;
use crate::engine::scripts::{Applied, Line};
use crate::store::Db;

pub enum Ran {
    Applied(Json),
    Rejected(String),
    /// It began, and whether it took effect is unknown.
    Interrupted(String),
}

/// An application whose intent is stored. [`complete`](Self::complete) it once that has committed.
#[must_use]
pub struct Started {
    pub(super) application: Box<Application>,
    /// The proposal, at the revision that was stored. A direct call may have none.
    pub(super) proposal: Option<(ItemId, i64)>,
    /// A command's `LOUPE_TOKEN`.
    pub(super) token: Option<String>,
    pub(super) locks: RunLocks,
}

/// A run whose outcome has been stored.
pub struct Completed {
    /// The method's output, or why it has none.
    pub output: Result<Json>,
    /// The proposal as it is now, so that no later read can fail in its place.
    pub proposal: Option<Proposal>,
}

impl Started {
    /// Runs the method's body. It fails only if the outcome could not be stored, which leaves the run interrupted.
    pub fn complete(self, core: &Core) -> Result<Completed> {
        let Application { method, intent, .. } = &*self.application;
        let item = self.proposal.map(|(id, _)| id.0);
        let _span = tracing::warn_span!("method", id = method.id, call = intent.call_id, item).entered();
        let line = Line::begin(core, "method", &method.id, &intent.actor).with("callId", intent.call_id.as_str());
        let (mut ran, script) = match &method.script {
            Some(entry) => Applied::run(core, method, entry, intent),
            None => {
                let token = self.token.as_deref().unwrap_or_default();
                (command::run(&core.root, method, intent, token, &self.locks), None)
            }
        };
        let mut stored = self.store(core, &ran, script.as_ref());
        if let (Err(refusal), Some(script), Ran::Applied(_)) = (&stored, &script, &ran) {
            ran = script.undone(&refusal.message);
            // The wait for the lock is not made twice.
            if refusal.code != Code::Timeout {
                stored = self.store(core, &ran, None);
            }
        }
        match (&stored, &ran) {
            (Err(failure), _) => tracing::warn!(error = %failure.for_log(), "a run's outcome could not be stored"),
            (Ok(_), Ran::Interrupted(_)) => tracing::warn!("a run was interrupted"),
            (Ok(_), Ran::Rejected(_)) => tracing::info!("a run rejected its input"),
            (Ok(_), Ran::Applied(_)) => tracing::info!("a run applied its input"),
        }
        let error = match &ran {
            Ran::Applied(_) => None,
            // A command has the whole environment, so what it printed may hold any secret.
            Ran::Rejected(_) if self.token.is_some() => Some("The command rejected the input."),
            Ran::Rejected(why) | Ran::Interrupted(why) => Some(why.as_str()),
        };
        line.end(core, error, &script.as_ref().map(Applied::console).unwrap_or_default());
        let proposal = stored.map_err(|failure| self.unrecorded(&ran, &failure))?;
        if let Some(script) = script
            && error.is_none()
        {
            script.go_on(core, method);
        }
        let output = match ran {
            Ran::Applied(output) => Ok(output),
            Ran::Rejected(reason) => {
                Err(Error::new(Code::MethodFailed, format!("{} did not apply the input: {reason}", method.id))
                    .with("reason", reason))
            }
            Ran::Interrupted(why) => {
                let item = proposal.as_ref().map(|proposal| proposal.id);
                Err(interrupted(format!("{why} {}", item.map(how_to_settle).unwrap_or_default()), item))
            }
        };
        Ok(Completed { output, proposal })
    }

    /// The run's lock ends with this call, so the next operation that can write marks it interrupted.
    fn unrecorded(&self, ran: &Ran, failure: &Error) -> Error {
        let (method, item) = (&self.application.method.id, self.proposal.map(|(id, _)| id));
        let outcome = match ran {
            Ran::Applied(_) => format!("{method} ran and took effect, but loupe could not record that."),
            Ran::Rejected(_) => format!("{method} ran and did not apply the input, but loupe could not record that."),
            Ran::Interrupted(why) => format!("{why} It may have taken effect, and loupe could not record that."),
        };
        let next = match item {
            Some(id) => format!("Item {id} will be interrupted, and a person has to settle it: loupe queue show {id}"),
            None => "The call will be an interrupted item, and a person has to settle it: \
                     loupe queue list --status interrupted"
                .into(),
        };
        interrupted(format!("{outcome} {} {next}", failure.cause()), item)
    }

    /// Returns the proposal as it is afterwards.
    fn store(&self, core: &Core, ran: &Ran, script: Option<&Applied>) -> Result<Option<Proposal>> {
        core.write(Topic::Queue, |db| {
            if let Some(token) = &self.token {
                db.remove_token(token)?;
            }
            let Some((id, revision)) = self.proposal else { return self.store_call(core, db, ran, script) };
            let Some(mut proposal) = db.proposal(id)? else { return Ok(None) };
            // Past its lease it was marked interrupted. The true outcome still counts, unless a person has acted since.
            let is_untouched = match proposal.state.revision - revision {
                0 => true,
                1 => proposal.state.status == Some(Status::Interrupted),
                _ => false,
            };
            let Application { method, intent, .. } = &*self.application;
            if let (Action::Commit, Ran::Rejected(why) | Ran::Interrupted(why)) = (&intent.action, ran) {
                auto_approval::note_failure(core, db, method, &proposal.proposed_by, Step::Running, why)?;
            }
            match ran {
                Ran::Applied(_) if !is_untouched && script.is_some() => return Err(proposal.taken()),
                _ if !is_untouched => {}
                Ran::Applied(output) => {
                    self.commit(core, db, Some(proposal), output, script)?;
                    return db.proposal(id);
                }
                Ran::Rejected(reason) => reject(db, &mut proposal, Some(method), reason)?,
                Ran::Interrupted(why) => {
                    proposal.interrupt(why.clone());
                    db.save_proposal(&mut proposal)?;
                }
            }
            Ok(Some(proposal))
        })
    }

    /// Ends a direct call that has no proposal. It gets one only if it was interrupted.
    fn store_call(&self, core: &Core, db: &Db, ran: &Ran, script: Option<&Applied>) -> Result<Option<Proposal>> {
        match ran {
            Ran::Applied(output) => self.commit(core, db, None, output, script)?,
            Ran::Rejected(_) => {}
            Ran::Interrupted(why) => return call_to_item(db, self.locks.owner(), why, None),
        }
        db.remove_running_call(self.locks.owner()).map(|()| None)
    }

    fn commit(
        &self,
        core: &Core,
        db: &Db,
        proposal: Option<Proposal>,
        output: &Json,
        script: Option<&Applied>,
    ) -> Result<()> {
        if let Some(script) = script {
            script.commit(db)?;
        }
        self.application.finish(core, db, proposal, output)
    }
}

fn interrupted(message: String, item: Option<ItemId>) -> Error {
    Error::new(Code::MethodFailed, message).with("status", Status::Interrupted.as_str()).with("queueItemId", item)
}

/// Turns a call whose run has ended, with no outcome stored, into an interrupted item.
pub fn interrupt_call(db: &Db, owner: &str, why: &str) -> Result<()> {
    call_to_item(db, owner, why, Some("Its caller may not know that it started.")).map(drop)
}

fn call_to_item(db: &Db, owner: &str, why: &str, warning: Option<&str>) -> Result<Option<Proposal>> {
    let Some(call) = db.running_call(owner)? else { return Ok(None) };
    db.remove_running_call(owner)?;
    let mut item = Proposal::interrupted_call(&call.method, call.subject, call.intent, why.into());
    if let Some(warning) = warning {
        item.warn(warning);
    }
    db.add_proposal(&mut item)?;
    Ok(Some(item))
}
