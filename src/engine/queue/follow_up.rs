//! A proposer withdraws an item or acknowledges its verdict, and a person reruns an interrupted one or marks it done.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::apply::Application;
use super::{command, complete_item, current_item, process_overdue, queued};
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::domain::queue::item::Item;
use crate::domain::queue::proposal::{Action, Mode, Proposal, Resolution, Status};
use crate::domain::team::rule::Demand;
use crate::engine::{About, Context, Operation};
use crate::store::Db;

/// An item that the caller proposed. An admin may stand in for its proposer.
fn own(cx: &Context, db: &Db, id: ItemId, doing: &str) -> Result<Proposal> {
    let proposal = queued(db, id)?;
    if proposal.proposed_by == cx.actor.name || cx.actor.check(Need::Admin, doing).is_ok() {
        return Ok(proposal);
    }
    Err(Error::forbidden(format!("Only {}, who proposed item {id}, or an admin can {doing} it.", proposal.proposed_by)))
}

/// Takes back a pending item. It is not graded.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Withdraw {
    /// The item's id.
    pub id: ItemId,
}

impl Operation for Withdraw {
    type Reply = Item;
    const ABOUT: About = About::new("queue.withdraw", Need::WRITE, "withdraw an item").for_proposers();

    fn run(self, cx: &Context) -> Result<Item> {
        process_overdue(cx.core)?;
        cx.write(Topic::Queue, |db| {
            let mut proposal = own(cx, db, self.id, "withdraw")?;
            if !proposal.is_waiting() {
                return Err(proposal.taken());
            }
            proposal.close(Resolution::Withdrawn, None, Some(&cx.actor.name), cx.now());
            db.save_proposal(&mut proposal)
        })?;
        current_item(cx, self.id)
    }
}

/// Says that the proposer has acted on a caller-applied method's verdict, or why it could not.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Acknowledge {
    /// The item's id.
    pub id: ItemId,
    /// Why the proposer could not act on the verdict, if it could not.
    pub failed: Option<String>,
}

impl Operation for Acknowledge {
    type Reply = Item;
    const ABOUT: About = About::new("queue.ack", Need::WRITE, "acknowledge a verdict").for_proposers();

    fn run(self, cx: &Context) -> Result<Item> {
        limits::check_bytes("The reason", self.failed.as_ref().map_or(0, String::len), limits::PROPOSAL_BYTES)?;
        process_overdue(cx.core)?;
        cx.write(Topic::Queue, |db| {
            let mut proposal = own(cx, db, self.id, "acknowledge")?;
            if proposal.state.resolution.is_none() {
                return Err(Error::conflict(format!("Item {} has no verdict yet. Wait for one first.", self.id)));
            }
            // The same failure, told again, has been seen or waits already.
            if proposal.state.ack_error != self.failed {
                db.set_failure_unseen(self.id, self.failed.is_some())?;
            }
            let had_warning = proposal.acknowledge(self.failed);
            // A verdict that a restore withheld is no longer in doubt.
            if had_warning {
                db.forget_withheld_verdict(self.id)?;
            }
            db.save_proposal(&mut proposal)
        })?;
        current_item(cx, self.id)
    }
}

fn interrupted(cx: &Context, db: &Db, id: ItemId) -> Result<(Proposal, Application)> {
    let proposal = queued(db, id)?;
    let intent = proposal.state.intent.clone().filter(|_| proposal.state.status == Some(Status::Interrupted));
    let intent = intent.ok_or_else(|| proposal.taken().at("This is for interrupted items only"))?;
    let method = cx.manifest.method(&proposal.method_id)?;
    method.check_roles(&cx.actor)?;
    Demand::of(&method, &[&proposal.proposed, &intent.input]).check_roles(&cx.actor, cx.about.doing)?;
    let mut application = Application::of(method, intent);
    if proposal.mode == Mode::Call {
        application.subject = proposal.subject.clone();
    }
    Ok((proposal, application))
}

/// A command whose loupe has just died is being killed, which gets this long.
const DYING: Duration = Duration::from_secs(1);

/// Refuses while a process of the item's earlier run is alive.
fn check_earlier_run_has_ended(cx: &Context, id: ItemId, call_id: &str) -> Result<()> {
    let started = Instant::now();
    while let Some(survivor) = command::survivor(cx.core, call_id) {
        if started.elapsed() > DYING {
            return Err(Error::conflict(format!(
                "A process of item {id}'s earlier run is still alive, and may yet take effect. Wait for it to end, then \
                 check again. {survivor}"
            )));
        }
        std::thread::sleep(DYING / 50);
    }
    Ok(())
}

/// Runs an interrupted item's method again, as the caller, with the same input and `LOUPE_CALL_ID`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Rerun {
    /// The item's id.
    pub id: ItemId,
}

impl Operation for Rerun {
    type Reply = Item;
    const ABOUT: About = About::new("queue.rerun", Need::Reviewer, "run an item again");

    fn audit(&self) -> Option<String> {
        Some(format!("ran the interrupted item {} again", self.id))
    }

    fn run(self, cx: &Context) -> Result<Item> {
        process_overdue(cx.core)?;
        let (seen, application) = cx.read(|db| interrupted(cx, db, self.id))?;
        check_earlier_run_has_ended(cx, self.id, &application.intent.call_id)?;
        let started = cx.write(Topic::Queue, |db| {
            let (mut proposal, mut application) = interrupted(cx, db, self.id)?;
            if proposal.state.revision != seen.state.revision {
                return Err(Error::conflict(format!("Item {} was run again meanwhile. Look at it again.", self.id)));
            }
            application.method.admit(&application.intent.input)?;
            // An approval had met the rules when it first ran. Other work may have come under one since.
            if application.intent.action != Action::Approve {
                Demand::of(&application.method, &[&application.intent.input]).check_call(&cx.actor)?;
            }
            application.intent.actor = cx.actor.clone();
            // If this run is rejected, the item waits again, and its next reviewer has to know.
            proposal.warn("An earlier run of it was interrupted, and may have taken effect.");
            application.start(cx.core, db, Some(proposal))
        })?;
        match started {
            Some(started) => complete_item(cx, self.id, started),
            None => current_item(cx, self.id),
        }
    }
}

/// Records that an interrupted item did take effect, without running anything, or that a person has seen the
/// failure that its proposer reported.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct MarkDone {
    /// The item's id.
    pub id: ItemId,
}

impl Operation for MarkDone {
    type Reply = Item;
    const ABOUT: About = About::new("queue.done", Need::Reviewer, "mark an item done");

    fn audit(&self) -> Option<String> {
        Some(format!("marked the item {} done", self.id))
    }

    fn run(self, cx: &Context) -> Result<Item> {
        process_overdue(cx.core)?;
        cx.write(Topic::Queue, |db| {
            if db.set_failure_unseen(self.id, false)? {
                let mut proposal = queued(db, self.id)?;
                proposal.note(format!("Its proposer's failure was seen by {}.", cx.actor.name));
                return db.save_proposal(&mut proposal);
            }
            let (mut proposal, application) = interrupted(cx, db, self.id)?;
            proposal.note(format!("Interrupted, and marked done by {}.", cx.actor.name));
            application.finish(cx.core, db, Some(proposal), &Json::Null)?;
            // The proposer of a caller-applied method has acted already, and must not be asked to again.
            let mut done = queued(db, self.id)?;
            if done.waive_acknowledgement() {
                db.save_proposal(&mut done)?;
            }
            Ok(())
        })?;
        current_item(cx, self.id)
    }
}
