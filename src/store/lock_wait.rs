//! How long a write waits for the write lock. It has one deadline, however many writers are ahead of it.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// How long a write waits, by default.
pub const LOCK_WAIT: Duration = Duration::from_secs(60);

thread_local! {
    /// A shorter wait for this thread's next write.
    static LIMIT: Cell<Option<Duration>> = const { Cell::new(None) };
    /// When the write that this thread is starting gives up. SQLite's busy handler runs on the same thread.
    static DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Runs `work`, whose first write waits for no longer than `limit`.
pub fn with_wait_limit<T>(limit: Duration, work: impl FnOnce() -> T) -> T {
    let outer = LIMIT.get();
    LIMIT.set(Some(outer.map_or(limit, |outer| outer.min(limit))));
    let result = work();
    LIMIT.set(outer);
    result
}

/// The deadline of one write, which the busy handler keeps to until this is dropped.
pub(super) struct Deadline(pub Instant);

impl Deadline {
    pub fn start(lock_wait: Duration) -> Self {
        // A wait of centuries would overflow an `Instant`.
        let wait = LIMIT.take().unwrap_or(lock_wait).min(lock_wait).min(Duration::from_secs(u32::MAX.into()));
        let deadline = Instant::now() + wait;
        DEADLINE.set(Some(deadline));
        Self(deadline)
    }
}

impl Drop for Deadline {
    fn drop(&mut self) {
        DEADLINE.set(None);
    }
}

/// Tries every millisecond. SQLite's own handler backs off, and starves behind a busy writer.
pub(super) fn busy_handler(lock_wait: Duration) -> impl FnMut(i32) -> bool {
    let mut since = Instant::now();
    move |attempts| {
        if attempts == 0 {
            since = Instant::now();
        }
        std::thread::sleep(Duration::from_millis(1));
        DEADLINE.get().map_or(since.elapsed() < lock_wait, |deadline| Instant::now() < deadline)
    }
}
