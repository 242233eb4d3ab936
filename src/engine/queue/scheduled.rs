//! Carries out decisions once their undo window has ended. Each method runs on a thread of its own, so a slow one
//! delays no other reviewer.
//!
//! One reviewer's approvals keep their order. An approval waits for the reviewer's running one of the same method, so
//! that a bulk approval runs one command at a time. It waits briefly for their running ones of other methods.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::apply::{self, Application};
use super::run::Started;
use super::{approvals, resolve};
use crate::domain::error::Result;
use crate::domain::log::Topic;
use crate::domain::queue::method::MethodKind;
use crate::domain::queue::proposal::{Action, Status};
use crate::domain::time::Timestamp;
use crate::engine::handle::Core;
use crate::store::{Db, Scheduled};

/// A due decision is left to its own engine for this long, since it may be waiting behind a slow command there.
const TAKEOVER: Duration = Duration::from_secs(600);
/// How long an approval waits for its reviewer's running approval of another method.
const KEEP_ORDER: Duration = Duration::from_secs(1);
/// How often a decision that has to wait is looked at again.
pub const LOOK_AGAIN: Duration = Duration::from_millis(100);

/// The approvals that this engine is running. A lane is one reviewer's approvals of one method.
#[derive(Clone, Default)]
pub struct Lanes(Arc<Mutex<Vec<Lane>>>);

#[derive(Clone, PartialEq)]
struct Lane {
    reviewer: String,
    method: String,
    since: Instant,
}

/// Keeps its lane busy until it is dropped.
struct Occupied(Lanes, Lane);

impl Drop for Occupied {
    fn drop(&mut self) {
        self.0.0.lock().retain(|lane| *lane != self.1);
    }
}

impl Lanes {
    /// `None` if the decision has to wait.
    fn enter(&self, decision: &Scheduled) -> Option<Occupied> {
        let mut lanes = self.0.lock();
        let is_in_the_way = |lane: &Lane| {
            lane.reviewer == decision.reviewer && (lane.method == decision.method || lane.since.elapsed() < KEEP_ORDER)
        };
        if lanes.iter().any(is_in_the_way) {
            return None;
        }
        let lane = Lane { reviewer: decision.reviewer.clone(), method: decision.method.clone(), since: Instant::now() };
        lanes.push(lane.clone());
        Some(Occupied(self.clone(), lane))
    }

    /// Returns once no approval is running.
    pub fn wait_until_idle(&self) {
        while !self.0.lock().is_empty() {
            std::thread::sleep(LOOK_AGAIN / 20);
        }
    }
}

/// The decisions that are due by `now`, and are this engine's to carry out.
pub fn due(core: &Core, db: &Db, now: Timestamp) -> Result<Vec<Scheduled>> {
    let mut due = db.scheduled(Some(now))?;
    due.retain(|it| core.liveness.is_me(&it.owner) || it.due + TAKEOVER <= now || !core.liveness.is_alive(&it.owner));
    Ok(due)
}

/// Ends this engine's undo windows now: one reviewer's, or everyone's.
pub fn flush(core: &Core, reviewer: Option<&str>) -> Result<()> {
    let mut decisions = core.read(|db| db.scheduled(None))?;
    decisions.retain(|it| core.liveness.is_me(&it.owner) && reviewer.is_none_or(|name| it.reviewer == name));
    loop {
        decisions = carry_out(core, decisions)?;
        if decisions.is_empty() {
            return Ok(());
        }
        std::thread::sleep(LOOK_AGAIN / 10);
    }
}

/// Carries the decisions out, and waits for their methods. It returns those whose lane another caller keeps busy,
/// since that may be the very method that called this.
pub fn carry_out(core: &Core, mut decisions: Vec<Scheduled>) -> Result<Vec<Scheduled>> {
    let mut threads = Vec::<JoinHandle<()>>::new();
    let left = loop {
        threads.retain(|thread| !thread.is_finished());
        match start_ready(core, decisions, &mut threads) {
            Ok(waiting) if !waiting.is_empty() && !threads.is_empty() => decisions = waiting,
            left => break left,
        }
        std::thread::park_timeout(LOOK_AGAIN);
    };
    for thread in threads {
        drop(thread.join());
    }
    left
}

/// Starts the decisions that need not wait, and returns the others. The end of each method unparks this thread.
pub fn start_ready(
    core: &Core,
    decisions: Vec<Scheduled>,
    threads: &mut Vec<JoinHandle<()>>,
) -> Result<Vec<Scheduled>> {
    let (manifest, mut waiting) = (core.manifest(), Vec::<Scheduled>::new());
    // A lane may become free during this pass, and a later approval must not then overtake one that was left.
    let mut held_up = std::collections::HashSet::new();
    for decision in decisions {
        let has_body = manifest.method(&decision.method).is_ok_and(|method| method.kind != MethodKind::CallerApplied);
        let mut lane = None;
        if has_body && !decision.is_dismissal {
            let name = (decision.reviewer.clone(), decision.method.clone());
            lane = if held_up.contains(&name) { None } else { core.lanes.enter(&decision) };
            if lane.is_none() {
                held_up.insert(name);
                waiting.push(decision);
                continue;
            }
        }
        let (engine, starter) = (core.engine()?, std::thread::current());
        if let Some(started) = core.write(Topic::Queue, |db| start(core, db, &decision))? {
            threads.push(std::thread::spawn(move || {
                // A rejection or an interruption is stored on the item, where its reviewer sees it.
                drop(started.complete(&engine.0));
                drop((engine, lane));
                starter.unpark();
            }));
        }
    }
    Ok(waiting)
}

/// Does nothing if the decision has been undone or carried out since it was read.
fn start(core: &Core, db: &Db, decision: &Scheduled) -> Result<Option<Started>> {
    let Some(mut proposal) = db.proposal(decision.item)? else { return Ok(None) };
    let is_same = proposal.state.status == Some(Status::Scheduled)
        && proposal.state.lease == Some((decision.owner.clone(), decision.due));
    let Some(intent) = proposal.state.intent.clone().filter(|_| is_same) else { return Ok(None) };
    let method = core.manifest().method(&proposal.method_id);
    if intent.action == Action::Dismiss {
        return resolve::dismiss(core, db, proposal, method.as_deref().ok(), intent).map(|()| None);
    }
    // The manifest and the queue may have changed during the window.
    let checked = method.clone().and_then(|method| {
        approvals::check_enough(&method, &proposal, &intent)?;
        method.admit(&intent.input)?;
        apply::check_not_interrupted(db, &method, proposal.subject.as_ref())?;
        apply::check_no_rival_runs(db, &proposal).map(|()| method)
    });
    match checked {
        Ok(method) => Application::of(method, intent).start(core, db, Some(proposal)),
        Err(refusal) => apply::reject(db, &mut proposal, method.as_deref().ok(), &refusal.message).map(|()| None),
    }
}
