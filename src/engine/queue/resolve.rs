//! A reviewer's decision on an item.

use std::ops::ControlFlow::{Break, Continue};

use serde::{Deserialize, Serialize};

use super::apply::{self, Application};
use super::overdue::process_overdue_for_item;
use super::{complete_item, current_item, item, queued};
use crate::domain::actor::Need;
use crate::domain::error::{Code, Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::domain::queue::item::Item;
use crate::domain::queue::proposal::{Action, Intent, Proposal, Status};
use crate::domain::time::Span;
use crate::engine::{About, Context, Operation, jewels};
use crate::store::Db;

/// Applies the item's method as the reviewer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Approve {
    /// The item's id.
    pub id: ItemId,
    /// The whole edited input. Without it, the method runs with what was proposed.
    #[serde(deserialize_with = "Json::present", skip_serializing_if = "Option::is_none")]
    pub input: Option<Json>,
    /// Refuse if the item is no longer at this revision.
    pub revision: Option<i64>,
    /// Store the decision now, and let the background carry it out after this long, eight hours at most.
    pub undo_window: Option<Span>,
    /// It is one of several that are decided together.
    pub bulk: bool,
}

impl Operation for Approve {
    type Reply = Item;
    const ABOUT: About = About::new("queue.approve", Need::Reviewer, "approve an item");

    fn run(self, cx: &Context) -> Result<Item> {
        self.undo_window.map(limits::check_undo_window).transpose()?;
        process_overdue_for_item(cx.core, self.id)?;
        let has_jewels = cx.manifest.has_jewel();
        let moved =
            self.input.as_ref().filter(|_| has_jewels).map(|edit| jewels::check_subject_kept(cx, self.id, edit));
        let started = cx.write(Topic::Queue, |db| {
            let mut proposal = pending(cx, db, self.id, self.revision)?;
            moved.transpose()?;
            let method = cx.manifest.method(&proposal.method_id)?;
            let input = self.input.clone().unwrap_or_else(|| proposal.proposed.clone());
            method.check_roles(&cx.actor)?;
            method.check_subject_kept(proposal.subject.as_ref(), &proposal.proposed, &input)?;
            method.admit(&input)?;
            apply::check_not_interrupted(db, &method, proposal.subject.as_ref())?;
            proposal.edit(&method, &input);
            let intent = Intent { is_bulk: self.bulk, ..apply::intent(cx.core, Action::Approve, &cx.actor, input)? };
            let started = match self.undo_window {
                Some(window) => schedule(cx, db, proposal, intent, window).map(|()| None)?,
                None => Application::of(method, intent).start(cx.core, db, Some(proposal))?,
            };
            match started {
                Some(started) => Ok(Continue(started)),
                None => item(cx, db, queued(db, self.id)?).map(Break),
            }
        });
        match (started, self.input) {
            (Ok(Break(item)), _) => Ok(item),
            (Ok(Continue(started)), _) => complete_item(cx, self.id, started),
            // After a timeout, saving the edit would wait for the same lock a second time.
            (Err(refusal), Some(edit)) if !edit.is_null() && refusal.code != Code::Timeout => {
                // Kept if it can be. Either way the refusal is what the caller has to hear.
                drop(super::SaveDraft { id: self.id, draft: Some(edit.into()) }.run(cx));
                Err(refusal)
            }
            (Err(refusal), _) => Err(refusal),
        }
    }
}

/// Ends the item without running its method.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Dismiss {
    /// The item's id.
    pub id: ItemId,
    /// The proposer receives it.
    pub reason: Option<String>,
    /// Refuse if the item is no longer at this revision.
    pub revision: Option<i64>,
    /// Store the decision now, and let it take effect after this long.
    pub undo_window: Option<Span>,
    /// It is one of several that are decided together.
    pub bulk: bool,
}

impl Operation for Dismiss {
    type Reply = Item;
    const ABOUT: About = About::new("queue.dismiss", Need::Reviewer, "dismiss an item");

    fn run(self, cx: &Context) -> Result<Item> {
        let reason = self.reason.filter(|reason| !reason.trim().is_empty());
        limits::check_bytes("The reason", reason.as_ref().map_or(0, String::len), limits::PROPOSAL_BYTES)?;
        self.undo_window.map(limits::check_undo_window).transpose()?;
        process_overdue_for_item(cx.core, self.id)?;
        cx.write(Topic::Queue, |db| {
            let mut proposal = pending(cx, db, self.id, self.revision)?;
            let intent = Intent {
                reason,
                is_bulk: self.bulk,
                ..apply::intent(cx.core, Action::Dismiss, &cx.actor, Json::Null)?
            };
            if let Some(window) = self.undo_window {
                return schedule(cx, db, proposal, intent, window);
            }
            proposal.dismiss(cx.manifest.method(&proposal.method_id).as_deref().ok(), intent);
            db.save_proposal(&mut proposal)
        })?;
        current_item(cx, self.id)
    }
}

fn pending(cx: &Context, db: &Db, id: ItemId, revision: Option<i64>) -> Result<Proposal> {
    let mut proposal = queued(db, id)?;
    // It may have expired while this waited for the database.
    proposal.show_as_of(cx.now());
    match proposal.state.status {
        Some(Status::Pending) if revision.is_none_or(|seen| seen == proposal.state.revision) => Ok(proposal),
        Some(Status::Pending) => {
            Err(Error::conflict(format!("Item {id} has changed since it was shown. Look at it again.")))
        }
        _ => Err(proposal.taken()),
    }
}

fn schedule(cx: &Context, db: &Db, mut proposal: Proposal, intent: Intent, window: Span) -> Result<()> {
    proposal.schedule(intent, cx.core.liveness.owner()?, cx.now() + window.0);
    db.save_proposal(&mut proposal)
}

/// Takes back one's own decision that is still in its undo window.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UndoResolution {
    /// The item's id.
    pub id: ItemId,
}

impl Operation for UndoResolution {
    type Reply = Item;
    const ABOUT: About = About::new("queue.undo", Need::Reviewer, "undo a decision");

    fn run(self, cx: &Context) -> Result<Item> {
        cx.write(Topic::Queue, |db| {
            let mut proposal = queued(db, self.id)?;
            if proposal.state.status != Some(Status::Scheduled) || proposal.decided_by() != Some(&cx.actor.name) {
                return Err(proposal.taken().at("Too late to undo"));
            }
            if let Some(edit) = proposal.undo() {
                db.save_draft(&cx.actor.name, self.id, Some(&edit.into()))?;
            }
            db.save_proposal(&mut proposal)?;
            item(cx, db, proposal)
        })
    }
}

/// Carries out, now, every decision of the caller's that this engine has in an undo window.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EndUndoWindows {}

impl Operation for EndUndoWindows {
    type Reply = ();
    const ABOUT: About = About::new("queue.flush", Need::Reviewer, "end an undo window");

    fn run(self, cx: &Context) -> Result<()> {
        super::flush(cx.core, Some(&cx.actor.name))
    }
}
