//! Holding agents' risky actions for a person: tasks, the check, its cards, and actions outside loupe.

mod answer;
mod cards;
mod check;
mod guard;
mod judge;
mod tasks;

pub(super) use answer::close as close_card;
pub use answer::{AnswerCard, CloseCard};
pub(super) use cards::count_pending;
pub use cards::{GuardrailFigures, GuardrailOverview, ListCards, ShowCard};
pub use guard::{Guard, GuardOutcome, Guarded, ShowHookRules};
pub use tasks::{AddTask, CloseTask, ListTasks};

use std::time::Duration;

use super::Context;
use super::handle::Core;
use crate::domain::error::Result;
use crate::domain::guardrail::card::CardStatus;
use crate::domain::log::Topic;
use crate::store::Db;

/// Expires the cards that nobody answered. Returns how soon the next one is due.
pub(super) fn expire_overdue(core: &Core) -> Result<Option<Duration>> {
    let next = core.read(|db| db.next_card_expiry())?;
    if next.is_some_and(|expiry| expiry <= core.now()) {
        core.write_lazily(Topic::Cards, |db| expire(core, db))?;
    }
    Ok(next.map(|expiry| expiry.since(core.now())))
}

fn expire(core: &Core, db: &Db) -> Result<()> {
    db.overdue_holds(core.now())?.into_iter().try_for_each(|mut hold| {
        hold.card.status = CardStatus::Expired;
        db.save_card(&hold.card)
    })
}

/// Ends an agent's tasks and cards, so that a later one of the same name inherits none.
pub(super) fn forget_agent(cx: &Context, db: &Db, agent: &str) -> Result<()> {
    db.open_tasks_of(agent)?.into_iter().try_for_each(|task| db.save_task(&task.closed(&cx.actor.name, cx.now())))?;
    let open = db.open_holds_of(agent)?.into_iter().map(|hold| hold.card).filter(|card| cx.now() < card.expires_at);
    open.into_iter().try_for_each(|mut card| answer::close(cx, db, &mut card))
}
