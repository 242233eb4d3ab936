use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::event::Event;
use crate::domain::limits;
use crate::engine::{About, Context, Operation};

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
    const ABOUT: About = About::new("events", Need::READ, "follow the workspace's changes");

    fn run(self, cx: &Context) -> Result<Events> {
        cx.read(|db| {
            let latest = db.last_event()?;
            let after = self.after.unwrap_or(latest);
            let items = db.events_after(after, limits::PAGE)?;
            Ok(match items.first().map_or(after == latest, |first| first.id - 1 == after) {
                true => Events { last: items.last().map_or(after, |last| last.id), items, has_gap: false },
                false => Events { items: Vec::new(), last: latest, has_gap: true },
            })
        })
    }
}
