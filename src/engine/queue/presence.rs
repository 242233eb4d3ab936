//! What a console tells the others: which item it shows, and what has been typed.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::domain::page::Slice;
use crate::domain::queue::item::{Draft, Item};
use crate::domain::queue::proposal::{Proposal, Status};
use crate::domain::team::rule::Demand;
use crate::engine::{About, Context, Operation, ledger};
use crate::store::{Db, ItemQuery};

/// Claims an item for a short while, in place of the caller's last one. A claim guides colleagues; it forbids nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Claim {
    /// `None` only gives up the last claim.
    pub id: Option<ItemId>,
}

impl Claim {
    /// How long a claim lasts, unless it is renewed.
    pub const LEASE: Duration = Duration::from_secs(30);
}

/// The result of a claim, which names any colleague who has the item open.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Claimed {
    /// Who has the item already, if anyone does.
    pub colleague: Option<String>,
}

impl Operation for Claim {
    type Reply = Claimed;
    const ABOUT: About = About::new("queue.claim", Need::Reviewer, "claim an item");

    fn run(self, cx: &Context) -> Result<Claimed> {
        let me = &cx.actor.name;
        cx.core.write_lazily(Topic::Presence, |db| {
            db.release_claim(me)?;
            let Some(id) = self.id else { return Ok(Claimed::default()) };
            let colleague = db.claimant(id, cx.now())?;
            // Someone who cannot approve it must not hold it up.
            if colleague.is_none() && db.proposal(id)?.is_none_or(|proposal| may_approve(cx, &proposal)) {
                db.claim(me, id, cx.now() + Self::LEASE)?;
            }
            Ok(Claimed { colleague })
        })
    }
}

/// Claims the first pending item that the caller may approve, and that no colleague has open or is assigned,
/// in place of the caller's last one.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ClaimNext {
    /// Only an item of this method.
    pub method: Option<String>,
}

impl Operation for ClaimNext {
    /// `None` if no item is free.
    type Reply = Option<Item>;
    const ABOUT: About = About::new("queue.next", Need::Reviewer, "claim an item");

    fn run(self, cx: &Context) -> Result<Option<Item>> {
        super::process_overdue(cx.core)?;
        let method = self.method.as_deref();
        // Passing over many items takes time, which is not spent holding the write lock.
        let passed = cx.read(|db| {
            method.map(|method| ledger::check_known(cx, db, method)).transpose()?;
            Ok(first_free(cx, db, method, None)?.0)
        })?;
        cx.core.write_lazily(Topic::Presence, |db| {
            db.release_claim(&cx.actor.name)?;
            let (_, Some(id)) = first_free(cx, db, method, passed)? else { return Ok(None) };
            db.claim(&cx.actor.name, id, cx.now() + Claim::LEASE)?;
            super::item(cx, db, super::queued(db, id)?).map(Some)
        })
    }
}

fn may_approve(cx: &Context, proposal: &Proposal) -> bool {
    let method = cx.manifest.method(&proposal.method_id).ok();
    method.is_none_or(|method| Demand::on(&method, proposal).check_next_approver(&cx.actor, proposal).is_ok())
}

/// Returns the last item that it passed over, and the one after it.
fn first_free(
    cx: &Context,
    db: &Db,
    method: Option<&str>,
    mut after: Option<ItemId>,
) -> Result<(Option<ItemId>, Option<ItemId>)> {
    let query =
        ItemQuery { method, within: cx.actor.method_scope(), status: Some(Status::Pending), ..ItemQuery::default() };
    let is_colleague = |name: &String| *name != cx.actor.name;
    loop {
        let ids = db.item_ids(&query, Slice { limit: 30, after: after.map(|id| id.0), offset: 0 })?;
        if ids.is_empty() {
            return Ok((after, None));
        }
        for id in ids {
            if !db.claimant(id, cx.now())?.is_some_and(|name| is_colleague(&name)) {
                let proposal = db.listed_proposal(id)?;
                if !proposal.state.assignee.as_ref().is_some_and(is_colleague) && may_approve(cx, &proposal) {
                    return Ok((after, Some(id)));
                }
            }
            after = Some(id);
        }
    }
}

/// Keeps the caller's unfinished edit of an item, or with no `draft`, discards it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SaveDraft {
    /// The item's id.
    pub id: ItemId,
    /// `None` deletes the draft.
    pub draft: Option<Draft>,
}

impl Operation for SaveDraft {
    type Reply = ();
    const ABOUT: About = About::new("queue.draft", Need::Reviewer, "edit an item");

    fn run(self, cx: &Context) -> Result<()> {
        if let Some(draft) = &self.draft {
            limits::check_depth("The edit", &draft.input)?;
            limits::check_bytes("The edit", draft.input.bytes(), limits::REQUEST_BYTES)?;
        }
        cx.core.write_lazily(Topic::Presence, |db| {
            super::queued(db, self.id)?;
            db.save_draft(&cx.actor.name, self.id, self.draft.as_ref())
        })
    }
}
