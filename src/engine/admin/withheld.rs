//! What an admin does with the verdicts and webhook messages that a restore holds back.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::domain::page::{Page, Paging};
use crate::domain::queue::withheld::{Withheld, WithheldKind};
use crate::engine::tables::Affected;
use crate::engine::{About, Context, Operation};

/// What a restore holds back, oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListWithheld {
    /// Only those of this kind.
    pub kind: Option<WithheldKind>,
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

impl Operation for ListWithheld {
    type Reply = Page<Withheld>;
    const ABOUT: About = About::new("withheld.list", Need::Admin, "see what a restore holds back").is_read(true);

    fn run(self, cx: &Context) -> Result<Page<Withheld>> {
        cx.read(|db| db.withheld(self.kind, self.paging.slice()?))
    }
}

/// Says that these were not acted on: a verdict goes back to its proposer, and a message is sent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReleaseWithheld {
    /// From the list of what is withheld.
    pub ids: Vec<i64>,
    /// In place of `ids`, everything of this kind.
    pub all: Option<WithheldKind>,
}

impl Operation for ReleaseWithheld {
    type Reply = Affected;
    const ABOUT: About = About::new("withheld.release", Need::Admin, "release what a restore holds back");

    fn run(self, cx: &Context) -> Result<Affected> {
        end_withholding(cx, &self.ids, self.all, true)
    }
}

/// Says that these were acted on: a verdict counts as acknowledged, and a message is not sent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DiscardWithheld {
    /// From the list of what is withheld.
    pub ids: Vec<i64>,
    /// In place of `ids`, everything of this kind.
    pub all: Option<WithheldKind>,
}

impl Operation for DiscardWithheld {
    type Reply = Affected;
    const ABOUT: About = About::new("withheld.discard", Need::Admin, "discard what a restore holds back");

    fn run(self, cx: &Context) -> Result<Affected> {
        end_withholding(cx, &self.ids, self.all, false)
    }
}

fn end_withholding(cx: &Context, ids: &[i64], all: Option<WithheldKind>, is_released: bool) -> Result<Affected> {
    limits::check_count("ids in a call", ids.len(), limits::IDS)?;
    if ids.is_empty() == all.is_none() {
        return Err(Error::invalid(
            "Give either ids from `loupe withheld list`, or --all with `verdict` or `delivery`.",
        ));
    }
    cx.write(Topic::Queue, |db| {
        let mut unmatched: HashSet<i64> = ids.iter().copied().collect();
        let mut entries = db.all_withheld(all)?;
        entries.retain(|entry| all.is_some() || unmatched.remove(&entry.id));
        if let Some(id) = unmatched.iter().min() {
            return Err(Error::not_found(format!("Nothing is withheld under the id {id}. See `loupe withheld list`.")));
        }
        for entry in &entries {
            db.end_withholding(entry, is_released, cx.now())?;
        }
        db.touch(Topic::Webhooks);
        let verb = if is_released { "released" } else { "discarded" };
        cx.audit(format!("{verb} {} of what a restore held back", entries.len()));
        Ok(Affected { affected: entries.len() as u64 })
    })
}
