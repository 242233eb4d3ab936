//! What a console tells the others: which item it shows, and what has been typed.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::domain::queue::item::{Draft, Item};
use crate::engine::{About, Context, Operation, ledger};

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
            if colleague.is_none() {
                db.claim(me, id, cx.now() + Self::LEASE)?;
            }
            Ok(Claimed { colleague })
        })
    }
}

/// Claims the oldest pending item that no colleague has open, in place of the caller's last one.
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
        cx.core.write_lazily(Topic::Presence, |db| {
            if let Some(method) = &self.method {
                ledger::check_known(cx, db, method)?;
            }
            db.release_claim(&cx.actor.name)?;
            let Some(id) = db.first_unclaimed(self.method.as_deref(), cx.now())? else { return Ok(None) };
            db.claim(&cx.actor.name, id, cx.now() + Claim::LEASE)?;
            super::item(cx, db, super::queued(db, id)?).map(Some)
        })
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
