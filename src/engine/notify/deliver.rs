//! When a channel sends, and what a failure does to it.

use super::compose;
use crate::domain::config::notify::Channel;
use crate::domain::error::Result;
use crate::domain::event::Happening;
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::notice::Progress;
use crate::domain::time::Timestamp;
use crate::engine::couriers::{LONGEST_WAIT, backoff};
use crate::engine::handle::Core;
use crate::net;
use crate::net::notify::PATIENCE;
use crate::store::Db;

/// It has the shape of a webhook's message, so that erasing finds it. With no `event`, it is a reminder.
fn add(db: &Db, channel: &Channel, event: Option<Happening>, id: i64, now: Timestamp) -> Result<()> {
    let body =
        Json::object([("type", event.map(Happening::as_str).into()), ("data", Json::object([("id", id.into())]))]);
    db.add_delivery(&channel.key(), "", &body.to_string(), now)
}

/// Stores, for each channel, those of this transaction's events that it tells of.
pub fn store(core: &Core, db: &Db) -> Result<()> {
    let happenings = db.happenings();
    if happenings.is_empty() || core.options.dev {
        return Ok(());
    }
    for channel in &core.manifest().channels {
        let is_disabled = db.channel_progress(&channel.name)?.is_disabled;
        for (event, id) in happenings.iter().filter(|(event, _)| !is_disabled && channel.events.contains(event)) {
            let is_wanted = match event.topic() {
                _ if event.is_of_method() => db.alert(*id)?.is_some_and(|alert| channel.covers(&alert.method_id)),
                Topic::Cards => true,
                _ => db
                    .method_and_priority(ItemId(*id))?
                    .is_some_and(|(method, priority)| channel.covers(&method) && priority >= channel.min_priority),
            };
            if is_wanted {
                add(db, channel, Some(*event), *id, core.now())?;
            }
        }
    }
    Ok(())
}

fn due(db: &Db, channel: &Channel, progress: &Progress) -> Result<Option<Timestamp>> {
    let times = db.next_delivery(&channel.key())?.into_iter().chain(channel.remind.map(|_| progress.remind_at));
    Ok(times.min().map(|time| time.max(progress.quiet_until)).filter(|_| !progress.is_disabled))
}

/// `None` if it has nothing to do, or if this process lacks its secret. Another may have that.
pub fn next_round(core: &Core, channel: &Channel) -> Result<Option<Timestamp>> {
    if core.options.dev || net::notify::secret(channel).is_err() {
        return Ok(None);
    }
    core.read(|db| due(db, channel, &db.channel_progress(&channel.name)?))
}

pub(super) fn change_progress<T>(
    core: &Core,
    channel: &Channel,
    change: impl FnOnce(&Db, &mut Progress) -> Result<T>,
) -> Result<T> {
    core.write_lazily(Topic::Webhooks, |db| {
        let mut progress = db.channel_progress(&channel.name)?;
        let value = change(db, &mut progress)?;
        db.save_channel_progress(&channel.name, &progress).map(|()| value)
    })
}

/// Sends one notice for all that has gathered, unless another engine is doing so.
pub fn round(core: &Core, channel: &Channel) -> Result<()> {
    let (key, now) = (channel.key(), core.now());
    // Counting what waits takes time, which is not spent holding the write lock.
    let since =
        core.read(|db| match channel.remind.is_some() && db.channel_progress(&channel.name)?.remind_at <= now {
            true => Ok(Some(db.waiting_for(channel)?.since.unwrap_or(now))),
            false => Ok(None),
        })?;
    let last = change_progress(core, channel, |db, progress| {
        if due(db, channel, progress)?.is_none_or(|due| due > now) {
            return Ok(None);
        }
        if let Some((every, since)) = channel.remind.zip(since) {
            let is_due = since + every.0 <= now;
            progress.remind_at = if is_due { now } else { since } + every.0;
            if is_due {
                add(db, channel, None, 0, now)?;
            }
        }
        progress.quiet_until = now + PATIENCE * 2;
        db.last_delivery(&key).map(Some)
    })?;
    let Some(last) = last else { return Ok(()) };
    let notice = core.read(|db| compose::notice(core, db, channel, &db.events_to_tell(&key, last)?))?;
    let sent = notice.map(|notice| net::notify::send(channel, &notice, &core.root));
    change_progress(core, channel, |db, progress| {
        match sent {
            None => progress.quiet_until = now,
            Some(Ok(())) => progress.note_sent(core.now()),
            Some(Err(refusal)) => {
                tracing::warn!(is_gone = refusal.is_gone, "a channel did not take a notice");
                (progress.failures, progress.is_disabled) = (progress.failures + 1, refusal.is_gone);
                progress.quiet_until = core.now() + backoff(progress.failures).max(refusal.wait.min(LONGEST_WAIT));
                progress.error = Some(refusal.why);
                if !refusal.is_gone {
                    return Ok(());
                }
            }
        }
        db.finish_deliveries(&key, last)
    })
}
