//! The daily cap. A request is counted before it is sent, in a write transaction, so no race can pass the cap.

use crate::domain::config::settings::Use;
use crate::domain::error::{Code, Error, Result};
use crate::domain::time::Timestamp;
use crate::store::Db;

/// Counts `requests` against the day of `now`, all or none.
pub fn reserve(db: &Db, by: Use, requests: usize, now: Timestamp) -> Result<()> {
    let (settings, used) = (db.settings()?, db.requests_on(now.day())?);
    settings.require(by)?;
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
