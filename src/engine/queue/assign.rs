//! An item's priority, due time and assignee.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{item, process_overdue, queued};
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::log::Topic;
use crate::domain::queue::item::Item;
use crate::domain::team::period;
use crate::domain::team::rule::Priority;
use crate::domain::text::words;
use crate::engine::{About, Context, Operation};
use crate::store::Db;

/// In the place of an assignee or a due time, takes it away.
const NONE: &str = "none";

/// Changes where a pending item stands in the queue, or whom it is meant for. What is left out stays.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Assign {
    /// The item's id.
    pub id: ItemId,
    /// A reviewer's name, `me` or `none`.
    pub assignee: Option<String>,
    /// How soon it should be looked at.
    pub priority: Option<Priority>,
    /// A time from now such as `4h`, a date, a date with a time, or `none`.
    pub due: Option<String>,
}

impl Operation for Assign {
    type Reply = Item;
    const ABOUT: About = About::new("queue.assign", Need::Reviewer, "assign an item");

    fn run(self, cx: &Context) -> Result<Item> {
        if self.assignee.is_none() && self.priority.is_none() && self.due.is_none() {
            return Err(Error::invalid("Give an assignee, a priority or a due time."));
        }
        process_overdue(cx.core)?;
        cx.write(Topic::Queue, |db| {
            let mut proposal = queued(db, self.id)?;
            if !proposal.is_waiting() {
                return Err(proposal.taken());
            }
            let assignee = match self.assignee.as_deref().map(str::trim) {
                None => proposal.state.assignee.clone(),
                Some(NONE | "") => None,
                Some(name) => Some(reviewer(cx, db, &proposal.method_id, name)?),
            };
            let due = match self.due.as_deref().map(str::trim) {
                None => proposal.state.due,
                Some(NONE | "") => None,
                Some(due) => Some(period::due(due, cx.now())?),
            };
            let priority = self.priority.unwrap_or(proposal.state.priority);
            let by = due.map(|due| format!(", due {}", due.format("%b %-d %H:%M"))).unwrap_or_default();
            cx.audit(format!(
                "gave item {} {priority} priority, for {}{by}",
                self.id,
                assignee.as_deref().unwrap_or("anyone")
            ));
            proposal.set_order(priority, due, assignee);
            db.save_proposal(&mut proposal)?;
            item(cx, db, proposal)
        })
    }
}

/// The name of someone who can review the method's items.
pub fn reviewer(cx: &Context, db: &Db, method: &str, name: &str) -> Result<String> {
    let mut reviewers = db.actors()?;
    reviewers.push(cx.actor.clone());
    reviewers.retain(|actor| actor.check(Need::Reviewer, "").is_ok() && actor.sees_method(method));
    let named = |name: &str| reviewers.iter().find(|actor| actor.name == name);
    let found = named(name).or_else(|| named(&cx.actor.name).filter(|_| name == "me"));
    found.map(|actor| actor.name.clone()).ok_or_else(|| {
        let nearest = words::nearest(name, reviewers.iter().map(|actor| actor.name.as_str()));
        let name = words::excerpt(name);
        Error::not_found(format!(
            "No declared reviewer of {method} is named '{name}'.{nearest} See `loupe actors list`."
        ))
    })
}
