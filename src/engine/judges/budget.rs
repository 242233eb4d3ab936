//! The daily cap. A request is counted before it is sent, in a write transaction, so no race can pass the cap.

use crate::domain::config::settings::Use;
use crate::domain::error::{Code, Error, Result};
use crate::domain::log::Topic;
use crate::domain::text::words;
use crate::domain::time::Timestamp;
use crate::engine::Engine;
use crate::store::Db;

/// Counts `requests` against the day of `now`, all or none.
pub fn reserve(db: &Db, by: Use, requests: usize, now: Timestamp) -> Result<()> {
    db.settings()?.require(by)?;
    reserve_within_cap(db, by, requests, now)
}

fn reserve_within_cap(db: &Db, by: Use, requests: usize, now: Timestamp) -> Result<()> {
    let (settings, used) = (db.settings()?, db.requests_on(now.day())?);
    let (cap, ceiling) = (settings.daily_cap, settings.ceiling(by));
    if used + requests as u64 <= ceiling {
        return db.add_requests(now.day(), requests as i64);
    }
    let cause = match by {
        Use::AiColumns => format!("Filling may use {ceiling} of the day's {cap} requests, and {used} are spent"),
        _ => format!("{used} of the day's {cap} requests are spent, and this needs {requests}"),
    };
    let message = format!("{cause}. Wait for midnight UTC, or raise the cap: loupe settings set daily_cap N");
    Err(Error::new(Code::BudgetExceeded, message).with("cap", cap).with("used", used))
}

/// Gives back requests that failed, to the day that they were counted on.
pub fn refund(db: &Db, requests: usize, reserved_at: Timestamp) -> Result<()> {
    if requests == 0 { Ok(()) } else { db.add_requests(reserved_at.day(), -(requests as i64)) }
}

impl Engine {
    /// Counts a replay's requests against this workspace's cap, although a throwaway one makes them. `work` returns
    /// how many of them it has used.
    pub(crate) fn pay_for_replay<T>(&self, requests: usize, work: impl FnOnce() -> (T, u64)) -> Result<T> {
        let now = self.now();
        self.0.write(Topic::Judge, |db| reserve_within_cap(db, Use::Agents, requests, now))?;
        let (result, used) = work();
        self.0.write(Topic::Judge, |db| {
            refund(db, requests.saturating_sub(used as usize), now)?;
            db.add_activity(now, "(replay)", "replay", &format!("asked the judge about {}", words::count(used, "row")))
        })?;
        Ok(result)
    }
}

/// Whether a request stays counted. A provider bills one that its model read and then could not answer.
pub fn is_billed<T>(reply: &Result<T>) -> bool {
    reply.as_ref().err().is_none_or(|error| error.is_caused_by_input() && error.code != Code::TooLarge)
}
