//! `GET /api/events`: the stream of changes, as server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::sync::broadcast::Receiver;

use super::caller::Caller;
use super::hub::Hub;
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::engine::admin::{Events, ListEvents};

/// A burst of changes is sent in this many steps a second at most.
const PACE: Duration = Duration::from_millis(40);

struct Follower {
    caller: Caller,
    hub: Hub,
    topics: Receiver<Topic>,
    last: i64,
    is_behind: bool,
}

pub async fn open(caller: Caller, hub: Hub, headers: &HeaderMap) -> Result<Response> {
    let wrong = || Error::invalid("Last-Event-ID is not an event's id. Send the last one that came, or none.");
    let after =
        headers.get("last-event-id").map(|id| id.to_str().ok().and_then(|id| id.parse().ok()).ok_or_else(wrong));
    let (after, topics) = (after.transpose()?, hub.topics());
    let last = match after {
        Some(after) => after,
        None => read(&caller, None).await?.last,
    };
    let ready = Event::default().event("ready").id(last.to_string()).data("{}");
    let follower = Follower { caller, hub, topics, last, is_behind: true };
    let rest = stream::unfold(follower, |mut follower| async { follower.next().await.map(|batch| (batch, follower)) });
    let events = stream::iter([ready]).chain(rest.flat_map(stream::iter)).map(Ok::<_, Infallible>);
    Ok(Sse::new(events).keep_alive(KeepAlive::new().interval(limits::HEARTBEAT)).into_response())
}

async fn read(caller: &Caller, after: Option<i64>) -> Result<Events> {
    caller.look_up(move |session| session.run(ListEvents { after })).await
}

impl Follower {
    /// `None` ends the stream: the server is stopping, or the token has been revoked.
    async fn next(&mut self) -> Option<Vec<Event>> {
        let mut topics = Vec::new();
        if !self.is_behind {
            tokio::select! {
                topic = self.topics.recv() => topics.extend(topic.ok()),
                () = tokio::time::sleep(limits::HEARTBEAT) => {}
                () = self.hub.closed() => return None,
            }
            tokio::time::sleep(PACE).await;
            topics.extend(std::iter::from_fn(|| self.topics.try_recv().ok()));
        }
        let Events { items, last, has_gap } = read(&self.caller, Some(self.last)).await.ok()?;
        // A page may be short of the events that are outside the caller's scope.
        (self.last, self.is_behind) = (last, !has_gap && last - self.last >= limits::PAGE as i64);
        let stored = items.iter().map(|event| {
            let name = event.happening.map_or("changed", |happening| happening.as_str());
            Event::default().event(name).id(event.id.to_string()).data(Json::of(event).unwrap_or_default().to_string())
        });
        let reset = has_gap.then(|| Event::default().event("reset").id(last.to_string()).data("{}"));
        // These two also change outside the database, and then have no id to resume from.
        let passing = [Topic::Manifest, Topic::Judge].into_iter().filter(|topic| topics.contains(topic));
        let passing = passing.map(|topic| {
            Event::default().event("changed").data(Json::object([("topic", topic.as_str().into())]).to_string())
        });
        Some(stored.chain(reset).chain(passing).collect())
    }
}
