//! What all callers share: threads, memory and temporary files. A call that has to wait for its turn holds no thread.
//!
//! Reads and writes have separate threads, so writers that wait for the database never keep a read from running.
//! Each actor can take only part of them, and people have threads that agents cannot take.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::blocking;
use crate::domain::actor::Actor;
use crate::domain::error::{Code, Error, Result};
use crate::domain::limits::MIB;

const LOOKUPS: usize = 8;
const PARSERS: usize = 4;
const READS: usize = 24;
const READS_OF_ONE_ACTOR: usize = 16;
const EXPORTS: usize = 2;
/// For agents, and as many again for people.
const WRITES_OF_ONE_KIND: usize = 384;
const WRITES_OF_ONE_ACTOR: usize = 256;
/// The last few are for the one large read, the health check, and temporary files.
pub const THREADS: usize = LOOKUPS + PARSERS + READS + EXPORTS + 2 * WRITES_OF_ONE_KIND + 32;

/// A read that loads more than this starts again as a large read. Those run one at a time.
pub const SMALL_READ_BYTES: usize = 3 * MIB;

/// The memory that requests may take once they are parsed, which they keep while their method runs. A tiny one needs
/// no turn, since the number of threads bounds those.
const TINY_REQUEST: usize = 32 << 10;
/// Ordinary requests have memory of their own, so they never wait for a large one. People have as much as agents do,
/// and one actor can take half of that.
const ORDINARY_REQUESTS: usize = 24 * MIB;
const ORDINARY_REQUESTS_OF_ONE_ACTOR: usize = ORDINARY_REQUESTS / 2;
const LARGE_REQUESTS: usize = 128 * MIB;

/// The memory for bodies and replies that are on their way. Those that do not fit go to temporary files.
const BUFFERS: usize = 48 * MIB;
const TEMPORARY_FILES: usize = 1_024 * MIB;
const TEMPORARY_FILES_OF_ONE_ACTOR: usize = 256 * MIB;

/// A number of turns, which are given out in the order in which they were asked for.
#[derive(Clone)]
pub struct Turns(Arc<Semaphore>);

pub type Turn = Option<OwnedSemaphorePermit>;

impl Turns {
    fn new(count: usize) -> Self {
        Self(Arc::new(Semaphore::new(count)))
    }

    pub async fn take(&self) -> Turn {
        self.take_many(1).await
    }

    async fn take_many(&self, count: usize) -> Turn {
        self.0.clone().acquire_many_owned(count.try_into().unwrap_or(u32::MAX)).await.ok()
    }

    /// Runs `work` on a thread in its turn. The turn lasts until `work` ends, even if the client has hung up.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let turn = self.take().await;
        blocking(move || {
            let _turn = turn;
            work()
        })
        .await
    }
}

/// How many bytes are in use.
#[derive(Clone, Default)]
struct Gauge(Arc<AtomicUsize>);

/// Bytes that count as in use until this is dropped.
pub struct Reserved(Vec<Gauge>, usize);

impl Gauge {
    fn used(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}

impl Reserved {
    fn on(gauges: Vec<Gauge>, bytes: usize) -> Self {
        for gauge in &gauges {
            gauge.0.fetch_add(bytes, Ordering::SeqCst);
        }
        Self(gauges, bytes)
    }

    /// The same reservation, for a size that has become known.
    pub fn resized(self, bytes: usize) -> Self {
        Self::on(self.0.clone(), bytes)
    }
}

impl Drop for Reserved {
    fn drop(&mut self) {
        for gauge in &self.0 {
            gauge.0.fetch_sub(self.1, Ordering::SeqCst);
        }
    }
}

pub struct Capacity {
    /// For looking tokens up and reading events, which take microseconds.
    pub lookups: Turns,
    pub parsers: Turns,
    pub reads: Turns,
    pub large_read: Turns,
    pub exports: Turns,
    agents: ForKind,
    people: ForKind,
    large_requests: Turns,
    buffers: Gauge,
    temporary_files: Gauge,
    shares: Mutex<HashMap<(String, bool), Share>>,
}

/// What all agents, or all people, may take together.
#[derive(Clone)]
pub struct ForKind {
    pub writes: Turns,
    ordinary_requests: Turns,
}

impl ForKind {
    fn new() -> Self {
        Self { writes: Turns::new(WRITES_OF_ONE_KIND), ordinary_requests: Turns::new(ORDINARY_REQUESTS) }
    }
}

/// What one actor may take.
#[derive(Clone)]
pub struct Share {
    pub kind: ForKind,
    ordinary_requests: Turns,
    pub reads: Turns,
    pub large_read: Turns,
    pub writes: Turns,
    temporary_files: Gauge,
}

impl Default for Capacity {
    fn default() -> Self {
        Self {
            lookups: Turns::new(LOOKUPS),
            parsers: Turns::new(PARSERS),
            reads: Turns::new(READS),
            large_read: Turns::new(1),
            exports: Turns::new(EXPORTS),
            agents: ForKind::new(),
            people: ForKind::new(),
            large_requests: Turns::new(LARGE_REQUESTS),
            buffers: Gauge::default(),
            temporary_files: Gauge::default(),
            shares: Mutex::default(),
        }
    }
}

impl Capacity {
    pub fn share_of(&self, actor: &Actor) -> Share {
        let new = || Share {
            kind: if actor.is_person() { self.people.clone() } else { self.agents.clone() },
            ordinary_requests: Turns::new(ORDINARY_REQUESTS_OF_ONE_ACTOR),
            reads: Turns::new(READS_OF_ONE_ACTOR),
            large_read: Turns::new(1),
            writes: Turns::new(WRITES_OF_ONE_ACTOR),
            temporary_files: Gauge::default(),
        };
        self.shares.lock().entry((actor.name.clone(), actor.is_person())).or_insert_with(new).clone()
    }

    /// Waits until a request that takes `bytes` once it is parsed fits. The very largest run alone.
    pub async fn request_memory(&self, share: &Share, bytes: usize) -> [Turn; 2] {
        match bytes {
            ..TINY_REQUEST => [None, None],
            TINY_REQUEST..ORDINARY_REQUESTS_OF_ONE_ACTOR => {
                [share.ordinary_requests.take_many(bytes).await, share.kind.ordinary_requests.take_many(bytes).await]
            }
            _ => [self.large_requests.take_many(bytes.min(LARGE_REQUESTS)).await, None],
        }
    }

    /// `None` if a buffer of this size does not fit in memory now.
    pub fn buffer(&self, bytes: usize) -> Option<Reserved> {
        let reserved = Reserved::on(vec![self.buffers.clone()], bytes);
        (self.buffers.used() <= BUFFERS).then_some(reserved)
    }

    /// One file of any size is taken, for as long as those that are there already are under the limits.
    pub fn temporary_file(&self, share: &Share, bytes: usize) -> Result<Reserved> {
        let reserved = Reserved::on(vec![self.temporary_files.clone(), share.temporary_files.clone()], bytes);
        let (whose, limit) = if share.temporary_files.used() - bytes >= TEMPORARY_FILES_OF_ONE_ACTOR {
            ("one actor's", TEMPORARY_FILES_OF_ONE_ACTOR)
        } else if self.temporary_files.used() - bytes >= TEMPORARY_FILES {
            ("all", TEMPORARY_FILES)
        } else {
            return Ok(reserved);
        };
        let message = format!(
            "The limit for {whose} unfinished requests and downloads is {} MiB, and it has been reached. Nothing was \
             changed. Let some of them end, then try again.",
            limit / MIB
        );
        Err(Error::new(Code::Limit, message).with("limit", limit).with("retryAfterSeconds", 1))
    }
}
