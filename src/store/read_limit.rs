//! A limit on how much of users' data one read may load. The server runs many small reads at once and large ones one
//! at a time, and this is how it learns that a read is large.

use std::cell::Cell;

use rusqlite::types::FromSqlError;

#[derive(Clone, Copy)]
struct Meter {
    limit: usize,
    used: usize,
}

thread_local! {
    static METER: Cell<Option<Meter>> = const { Cell::new(None) };
}

/// Puts the thread back to reading with no limit, after a panic too.
struct Unmetered;

impl Drop for Unmetered {
    fn drop(&mut self) {
        METER.set(None);
    }
}

/// Runs `read`, whose queries fail once they have loaded `limit` bytes. Returns `None` if that happened.
pub fn with_read_limit<T>(limit: usize, read: impl FnOnce() -> T) -> Option<T> {
    let _afterwards = Unmetered;
    METER.set(Some(Meter { limit, used: 0 }));
    let result = read();
    METER.get().is_none_or(|meter| meter.used <= meter.limit).then_some(result)
}

/// `bytes` is called only on a thread that has a limit.
pub(super) fn charge(bytes: impl FnOnce() -> usize) -> Result<(), FromSqlError> {
    let Some(Meter { limit, used }) = METER.get() else { return Ok(()) };
    let used = used + bytes();
    METER.set(Some(Meter { limit, used }));
    if used <= limit { Ok(()) } else { Err(FromSqlError::OutOfRange(used as i64)) }
}
