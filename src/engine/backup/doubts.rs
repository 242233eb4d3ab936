//! Whatever was waiting or about to happen when a backup was made has probably happened since. A restore hands all
//! of it to people.

use std::collections::HashSet;

use serde::Serialize;

use crate::domain::actor::Actor;
use crate::domain::error::Result;
use crate::domain::guardrail::card::CardStatus;
use crate::domain::ids::{CardId, ItemId, RowId};
use crate::domain::queue::jewel::Work;
use crate::domain::queue::proposal::{Action, Intent, Proposal, Status};
use crate::domain::queue::withheld::Withheld;
use crate::domain::time::{Span, Timestamp};
use crate::engine::{auto_approval, queue, random_hex};
use crate::store::{Db, KeyRecord, LaterRun, Replaced};

const WAS_RUNNING: &str = "It was running, or about to, when the restored backup was made.";
const WAS_WAITING: &str = "It was waiting when the restored backup was made, and may have been decided since.";
const WAS_UNSETTLED: &str = "It started after the restored backup was made, and its outcome was never known.";
const WAS_UNACKED: &str = "Its proposer may have acted on this verdict after the restored backup was made.";

/// What a restore has left for people to check.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Doubts {
    /// Items that ran, or may have.
    pub interrupted: Vec<ItemId>,
    /// Items that wait again, with a warning.
    pub waiting: Vec<ItemId>,
    /// Rows that jewels had yet to see. Their proposals go to the queue, at `auto` too.
    pub triggers: Vec<WaitingRows>,
    pub withheld: Vec<Withheld>,
    /// Allowances that had not been used.
    pub closed_cards: Vec<CardId>,
    /// Cards that wait again, with a warning.
    pub waiting_cards: Vec<CardId>,
    /// How many idempotency keys were used after the backup. `None` if the replaced database could not say.
    pub later_keys: Option<usize>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WaitingRows {
    pub table: String,
    pub first_row: RowId,
    pub last_row: RowId,
}

impl Doubts {
    pub(super) fn hold_back(db: &Db, replaced: Option<&Replaced>, now: Timestamp) -> Result<Self> {
        let mut doubts = Self::default();
        doubts.hold_items(db, replaced)?;
        doubts.hold_triggers(db)?;
        doubts.hold_cards(db, now)?;
        auto_approval::restart_accounts(db, replaced)?;
        db.withhold_all(WAS_UNACKED)?;
        doubts.withheld = db.all_withheld(None)?;
        db.doubt_unfinished_keys(now + Span::days(7).0)?;
        if let Some(replaced) = replaced {
            doubts.later_keys = replaced.carry_keys_to(db, now)?;
        }
        Ok(doubts)
    }

    fn hold_items(&mut self, db: &Db, replaced: Option<&Replaced>) -> Result<()> {
        for run in db.running_call_owners()? {
            queue::interrupt_call(db, &run, WAS_RUNNING)?;
        }
        let running = db.running()?.into_iter().map(|(id, ..)| id);
        for id in running.chain(db.scheduled(None)?.into_iter().map(|decision| decision.item)) {
            let mut proposal = db.listed_proposal(id)?;
            match &proposal.state.intent {
                // It may have been undone, and the item approved.
                Some(intent) if intent.action == Action::Dismiss => proposal.reopen(),
                _ => proposal.interrupt(WAS_RUNNING.into()),
            }
            db.save_proposal(&mut proposal)?;
        }
        for id in db.ids_with_status(Status::Pending)? {
            let mut proposal = db.listed_proposal(id)?;
            match replaced.and_then(|replaced| replaced.later_run(&proposal)) {
                Some(run) => interrupt_by(&mut proposal, run)?,
                None => {
                    proposal.warn(WAS_WAITING);
                    self.waiting.push(id);
                }
            }
            db.save_proposal(&mut proposal)?;
        }
        if let Some(replaced) = replaced {
            carry_unsettled_runs(db, replaced)?;
        }
        self.interrupted = db.ids_with_status(Status::Interrupted)?;
        Ok(())
    }

    fn hold_triggers(&mut self, db: &Db) -> Result<()> {
        for work in db.all_jobs()? {
            if let Work::Arrive(table, rows) = work
                && let Some(table) = db.table_by_id(table)?
            {
                self.triggers.push(WaitingRows { table: table.name, first_row: *rows.start(), last_row: *rows.end() });
            }
        }
        Ok(())
    }

    fn hold_cards(&mut self, db: &Db, now: Timestamp) -> Result<()> {
        for id in db.open_card_ids()? {
            let Some(mut card) = db.hold(id)?.map(|hold| hold.card).filter(|card| now < card.expires_at) else {
                continue;
            };
            if card.status == CardStatus::Allowed {
                (card.status, card.expires_at) = (CardStatus::Closed, now);
                self.closed_cards.push(id);
            } else {
                if !card.why.ends_with(WAS_WAITING) {
                    card.why = format!("{} {WAS_WAITING}", card.why);
                }
                self.waiting_cards.push(id);
            }
            db.save_card(&card)?;
        }
        Ok(())
    }
}

/// An interruption that came after the backup still needs a person, and still holds the same work back.
fn carry_unsettled_runs(db: &Db, replaced: &Replaced) -> Result<()> {
    let mut known = HashSet::new();
    for id in db.ids_with_status(Status::Interrupted)? {
        known.extend(db.listed_proposal(id)?.state.intent.map(|intent| intent.call_id));
    }
    for run in replaced.unsettled_runs(db).into_iter().filter(|run| !known.contains(&run.intent.call_id)) {
        let mut item = Proposal::interrupted_call(&run.method, run.subject, run.intent, WAS_UNSETTLED.into());
        item.key = run.key.as_ref().map(|(key, ..)| key.clone());
        item.warn(WAS_UNSETTLED);
        db.add_proposal(&mut item)?;
        if let Some((key, record, expires_at)) = run.key {
            db.save_key(&run.method, &key, &KeyRecord { proposal: Some(item.id), ..record }, expires_at)?;
        }
    }
    Ok(())
}

/// Gives a waiting item the decision that the replaced database has for it, so that `queue done` records that one.
fn interrupt_by(proposal: &mut Proposal, run: LaterRun) -> Result<()> {
    let (intent, did) = match run {
        LaterRun::Started(intent) => (intent, "started"),
        LaterRun::Applied { by, at, input } => {
            // The ledger keeps a reviewer's name alone, and no call id. A rerun has its own caller's roles.
            let actor = Actor { roles: Vec::new(), ..Actor::owner(&by) };
            let call_id = random_hex::<16>()?;
            (
                Intent {
                    action: Action::Approve,
                    actor,
                    input,
                    reason: None,
                    call_id,
                    at,
                    is_bulk: false,
                    asks_changes: false,
                },
                "was applied",
            )
        }
    };
    let why = format!("It {did} for {} at {}, after the restored backup was made.", intent.actor.name, intent.at);
    proposal.interrupt_with(intent, why);
    Ok(())
}
