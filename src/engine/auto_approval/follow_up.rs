//! A reviewer marks an auto-approved item as wrong, and an admin ends a pause.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{alerts, statuses};
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::domain::page::Page;
use crate::domain::queue::auto_approval::{AutoApprovalStatus, WrongMark};
use crate::domain::queue::item::Item;
use crate::engine::{About, Context, Operation, queue};

/// Says that an auto-approved item was wrong. That teaches the gate and feeds the alarm. What the method did stays done.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct MarkWrong {
    /// The item's id.
    pub id: ItemId,
    /// What was wrong.
    pub reason: Option<String>,
    /// What the input should have been.
    pub input: Option<Json>,
    /// Take the mark off again.
    #[serde(default)]
    pub undo: bool,
}

impl Operation for MarkWrong {
    type Reply = Item;
    const ABOUT: About = About::new("queue.wrong", Need::Reviewer, "mark an item as wrong");

    fn audit(&self) -> Option<String> {
        Some(format!("marked the auto-approved item {} as {}wrong", self.id, if self.undo { "not " } else { "" }))
    }

    fn run(self, cx: &Context) -> Result<Item> {
        let Self { id, reason, input, undo } = self;
        limits::check_bytes("The reason", reason.as_ref().map_or(0, String::len), limits::PROPOSAL_BYTES)?;
        cx.write(Topic::Queue, |db| {
            let mut proposal = queue::queued(db, id)?;
            if !proposal.is_auto_approved() {
                return Err(Error::conflict(format!(
                    "Item {id} was not auto-approved. These were: loupe jewels pairs --auto-approved"
                )));
            }
            if let Some(input) = &input {
                cx.manifest.method(&proposal.method_id)?.admit(input)?;
            }
            let (was_marked, reason) =
                (proposal.state.marked_wrong.is_some(), reason.filter(|it| !it.trim().is_empty()));
            proposal.mark_wrong((!undo).then(|| WrongMark { by: cx.actor.name.clone(), at: cx.now(), reason, input }));
            db.save_proposal(&mut proposal)?;
            let (method, proposer) = (&proposal.method_id, &proposal.proposed_by);
            db.count_gate_decision(method)?;
            let Some(mut account) = db.account(method, proposer)?.filter(|_| was_marked == undo) else { return Ok(()) };
            let change = if undo {
                account.unmark(id);
                None
            } else {
                account.mark_wrong(id)
            };
            db.save_account(method, proposer, &account)?;
            alerts::announce(cx.core, db, (method, proposer), change, None)
        })?;
        queue::current_item(cx, id)
    }
}

/// Ends a pause of a method's auto-approval. The error budget stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ResumeAutoApproval {
    /// The method's id.
    pub method: String,
    /// Only for this proposer.
    pub proposer: Option<String>,
}

impl Operation for ResumeAutoApproval {
    type Reply = Page<AutoApprovalStatus>;
    const ABOUT: About = About::new("methods.resume", Need::Admin, "resume auto-approval");

    fn audit(&self) -> Option<String> {
        Some(format!("resumed the auto-approval of {}", self.method))
    }

    fn run(self, cx: &Context) -> Result<Page<AutoApprovalStatus>> {
        let method = cx.manifest.method(&self.method)?;
        cx.write(Topic::Queue, |db| {
            let mut paused = db.accounts(Some(&method.id))?;
            paused
                .retain(|(_, name, account)| account.is_paused() && self.proposer.as_ref().is_none_or(|it| it == name));
            if paused.is_empty() {
                return Err(Error::conflict(format!(
                    "There is no such pause of {}. `loupe jewels overview` shows where it stands.",
                    method.id
                )));
            }
            for (_, proposer, mut account) in paused {
                let change = account.resume(db.last_proposal()?);
                db.save_account(&method.id, &proposer, &account)?;
                alerts::announce(cx.core, db, (&method.id, &proposer), change, None)?;
            }
            statuses(cx, db, &method).map(Page::whole)
        })
    }
}
