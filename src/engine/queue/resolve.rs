//! A reviewer's decision on an item.

use std::ops::ControlFlow::{Break, Continue};

use serde::{Deserialize, Serialize};

use super::apply::{self, Application};
use super::overdue::process_overdue_for_item;
use super::{approvals, complete_item, current_item, item, queued};
use crate::domain::actor::{Actor, Need};
use crate::domain::error::{Code, Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::domain::queue::item::Item;
use crate::domain::queue::jewel::Work;
use crate::domain::queue::method::Method;
use crate::domain::queue::proposal::{Action, Intent, Proposal, Status};
use crate::domain::team::rule::Demand;
use crate::domain::team::teamwork::JEWEL_ROUNDS;
use crate::domain::time::Span;
use crate::engine::handle::Core;
use crate::engine::{About, Context, Operation, jewels};
use crate::store::Db;

/// Applies the item's method as the reviewer. If it takes more approvals, it stays pending.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Approve {
    /// The item's id.
    pub id: ItemId,
    /// The whole edited input. Without it, the method runs with what was proposed, or with the edit that colleagues
    /// have approved.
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
            let input = self.input.clone().unwrap_or_else(|| proposal.current_input().clone());
            method.check_roles(&cx.actor)?;
            if self.bulk && *proposal.current_input() != proposal.proposed {
                return Err(Error::conflict(format!("A colleague has edited item {}. Decide it by itself.", self.id)));
            }
            method.check_subject_kept(proposal.subject.as_ref(), &proposal.proposed, &input)?;
            method.admit(&input)?;
            apply::check_not_interrupted(db, &method, proposal.subject.as_ref())?;
            if !approvals::add(cx, &method, &mut proposal, &input)? {
                db.save_proposal(&mut proposal)?;
                db.save_draft(&cx.actor.name, self.id, None)?;
                db.release_claim(&cx.actor.name)?;
                return item(cx, db, proposal).map(Break);
            }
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
        self.store(cx, false)
    }
}

impl Dismiss {
    fn store(self, cx: &Context, asks_changes: bool) -> Result<Item> {
        let reason = self.reason.filter(|reason| !reason.trim().is_empty());
        limits::check_bytes("The reason", reason.as_ref().map_or(0, String::len), limits::PROPOSAL_BYTES)?;
        self.undo_window.map(limits::check_undo_window).transpose()?;
        process_overdue_for_item(cx.core, self.id)?;
        cx.write(Topic::Queue, |db| {
            let proposal = pending(cx, db, self.id, self.revision)?;
            let method = cx.manifest.method(&proposal.method_id).ok();
            if let Some(method) = &method {
                Demand::on(method, &proposal).check_roles(&cx.actor, "dismiss this")?;
            }
            let intent = apply::intent(cx.core, Action::Dismiss, &cx.actor, Json::Null)?;
            let intent = Intent { reason, is_bulk: self.bulk, asks_changes, ..intent };
            match self.undo_window {
                Some(window) => schedule(cx, db, proposal, intent, window),
                None => dismiss(cx.core, db, proposal, method.as_deref(), intent),
            }
        })?;
        current_item(cx, self.id)
    }
}

/// Carries a dismissal out. If it asks a jewel for changes, the jewel is asked again.
pub(super) fn dismiss(
    core: &Core,
    db: &Db,
    mut proposal: Proposal,
    method: Option<&Method>,
    intent: Intent,
) -> Result<()> {
    let is_by_jewel = proposal.proposed_by.starts_with(Actor::JEWEL);
    if intent.asks_changes && is_by_jewel && proposal.state.teamwork.round < JEWEL_ROUNDS {
        db.add_job(core.liveness.owner()?, Work::Revise(proposal.id), None)?;
    }
    proposal.dismiss(method, intent);
    db.save_proposal(&mut proposal)
}

/// Ends the item as a dismissal with `changesRequested`, for its proposer to revise.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RequestChanges {
    /// The item's id.
    pub id: ItemId,
    /// What should change. The proposer receives it as `reason`.
    pub comment: String,
    /// Refuse if the item is no longer at this revision.
    pub revision: Option<i64>,
    /// Store the decision now, and let it take effect after this long.
    pub undo_window: Option<Span>,
}

impl Operation for RequestChanges {
    type Reply = Item;
    const ABOUT: About = About::new("queue.return", Need::Reviewer, "ask for changes");

    fn run(self, cx: &Context) -> Result<Item> {
        let Self { id, comment, revision, undo_window } = self;
        if comment.trim().is_empty() {
            return Err(Error::invalid("The comment is empty. Say what should change."));
        }
        Dismiss { id, reason: Some(comment), revision, undo_window, bulk: false }.store(cx, true)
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

/// Takes back one's own decision that is still in its undo window, or one's approval of an item that waits for more.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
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
            let me = &cx.actor.name;
            let edit = match proposal.state.status {
                Some(Status::Scheduled) if proposal.decided_by() == Some(me) => proposal.undo(),
                Some(Status::Pending) if proposal.state.teamwork.standing().any(|it| it.by == *me) => {
                    proposal.retract(me)
                }
                _ => return Err(proposal.taken().at("Too late to undo")),
            };
            if let Some(edit) = edit {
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
