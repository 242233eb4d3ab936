use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::event::Event;
use crate::domain::ids::{CardId, ItemId};
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::engine::{About, Context, Operation, sees_card};
use crate::store::Db;

/// Up to a page of the stream of changes, oldest first. The latest 10,000 are kept.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ListEvents {
    /// The last that the caller has had. With none, the reply only says where the stream stands.
    pub after: Option<i64>,
}

/// A page of events, and whether any before it have been lost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Events {
    /// The events, the oldest first.
    pub items: Vec<Event>,
    /// Pass this as `after` to go on.
    pub last: i64,
    /// What followed `after` is no longer kept, so anything may have changed.
    pub has_gap: bool,
}

impl Operation for ListEvents {
    type Reply = Events;
    const ABOUT: About = About::new("events", Need::READ, "follow the workspace's changes").for_proposers();

    fn run(self, cx: &Context) -> Result<Events> {
        cx.read(|db| {
            let latest = db.last_event()?;
            let after = self.after.unwrap_or(latest);
            let items = db.events_after(after, limits::PAGE)?;
            Ok(match items.first().map_or(after == latest, |first| first.id - 1 == after) {
                true => {
                    let last = items.last().map_or(after, |last| last.id);
                    let seen =
                        items.into_iter().filter_map(|it| is_seen(cx, db, &it).map(|is| is.then_some(it)).transpose());
                    Events { last, items: seen.collect::<Result<_>>()?, has_gap: false }
                }
                false => Events { items: Vec::new(), last: latest, has_gap: true },
            })
        })
    }
}

/// An event that names only its topic holds nothing of any table or method.
fn is_seen(cx: &Context, db: &Db, event: &Event) -> Result<bool> {
    let actor = &cx.actor;
    Ok(match (&event.method, event.about, event.topic) {
        _ if !actor.is_narrow() => true,
        (Some(method), ..) => actor.sees_method(method) && !actor.only_proposes(),
        (_, Some(id), Topic::Cards) => db.hold(CardId(id))?.map_or(Ok(false), |hold| sees_card(actor, db, &hold))?,
        (_, Some(id), _) => {
            db.method_and_proposer(ItemId(id))?.is_some_and(|(method, by)| actor.sees_item(&method, &by))
        }
        _ => !actor.only_proposes(),
    })
}
