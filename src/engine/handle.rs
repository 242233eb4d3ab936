//! An open workspace.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::auto_approval::{self, Gates};
use super::changes::{Changes, Subscription};
use super::columns::ModelCaches;
use super::couriers::Couriers;
use super::history::{self, HistoryClock};
use super::jewels::{Identities, Pool, PoolJob};
use super::judges::BuiltIn;
use super::live_manifest::LiveManifest;
use super::liveness::Liveness;
use super::queue::Lanes;
use super::{Background, Identity, Session, notify, team, webhooks, workspace};
use crate::chat::Dialects;
use crate::domain::config::manifest::{Manifest, PRIVATE};
use crate::domain::error::{Error, Result};
use crate::domain::ids::RunId;
use crate::domain::log::Topic;
use crate::domain::time::{Clock, Timestamp};
use crate::judge::Deadlines;
use crate::script::Host;
use crate::store::{Db, Durability, LOCK_WAIT, Snapshot, Store, with_wait_limit};

/// How long a read waits to store what is overdue, and a health check for its write.
const BRIEF_WAIT: Duration = Duration::from_secs(1);

struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp(0) + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }
}

/// How to open a workspace.
#[derive(Clone)]
pub struct Options {
    pub(super) dev: bool,
    clock: Arc<dyn Clock>,
    pub(super) deadlines: Deadlines,
    pub(super) seeding: bool,
    is_throwaway: bool,
    lock_wait: Duration,
    seed: Option<u64>,
    pub(super) worker: Option<PathBuf>,
    script_worker: Option<PathBuf>,
    judge_folder: Option<PathBuf>,
    /// Answers in the place of whichever hosted judge the manifest names.
    #[cfg(test)]
    pub(super) judge: Option<Arc<dyn crate::judge::Judge>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            dev: false,
            clock: Arc::new(SystemClock),
            deadlines: Deadlines::default(),
            seeding: false,
            is_throwaway: false,
            lock_wait: LOCK_WAIT,
            seed: None,
            worker: None,
            script_worker: None,
            judge_folder: None,
            #[cfg(test)]
            judge: None,
        }
    }
}

impl Options {
    /// Works on a separate database, for trying things out.
    pub fn dev(self, dev: bool) -> Self {
        Self { dev, ..self }
    }

    /// Takes the time from `clock`, in place of the system's.
    pub fn clock(self, clock: Arc<dyn Clock>) -> Self {
        Self { clock, ..self }
    }

    /// How long a hosted judge gets for one request (20 s), for a call with its retries (25 s), and how long the
    /// first retry waits (half a second).
    #[doc(hidden)]
    pub fn judge_deadlines(self, request: Duration, call: Duration, backoff: Duration) -> Self {
        Self { deadlines: Deadlines { request, call, backoff }, ..self }
    }

    /// How long a write waits for the writes ahead of it (a minute), before it fails with `timeout`.
    pub fn lock_wait(self, lock_wait: Duration) -> Self {
        Self { lock_wait, ..self }
    }

    /// Makes the draw of spot checks repeat, for a test or a replay. A real proof needs it to be unforeseen.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// The `loupe` program, which then does training runs in a process of their own, so that they outlive this one.
    pub fn worker(self, program: PathBuf) -> Self {
        Self { worker: Some(program), ..self }
    }

    /// The `loupe` program of this very version, which then runs TypeScript in processes of its own. Without it,
    /// scripts run on threads, and one that is stopped inside a built-in function runs on until that returns.
    pub fn script_worker(self, program: PathBuf) -> Self {
        Self { script_worker: Some(program), ..self }
    }

    /// Commits are not synced one by one.
    pub(crate) fn throwaway(self) -> Self {
        Self { is_throwaway: true, ..self }
    }

    /// For a throwaway workspace that has another's judges: that one's folder.
    pub(crate) fn judge_folder(self, folder: PathBuf) -> Self {
        Self { judge_folder: Some(folder), ..self }
    }

    /// For made-up data: no encoder is loaded.
    pub(crate) fn seeding(self) -> Self {
        Self { seeding: true, ..self.throwaway() }
    }

    pub(super) fn is_seeded(&self) -> bool {
        self.seed.is_some()
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.clock.now()
    }
}

/// An open workspace. Clones share it, and any number of processes may have it open at once.
#[derive(Clone)]
pub struct Engine(pub(super) Arc<Core>);

pub struct Core {
    me: Weak<Core>,
    pub(super) root: PathBuf,
    pub(super) options: Options,
    pub(super) store: Store,
    pub(super) live_manifest: Arc<LiveManifest>,
    pub(super) liveness: Liveness,
    pub(super) changes: Changes,
    pub(super) built_in: BuiltIn,
    pub(super) dialects: Arc<Dialects>,
    pub(super) model_caches: ModelCaches,
    pub(super) gates: Gates,
    pub(super) pool: Pool,
    pub(super) identities: Identities,
    pub(super) history_clock: HistoryClock,
    pub(super) lanes: Lanes,
    pub(super) couriers: Mutex<Couriers>,
    pub(super) scripts: Host,
    pub(super) random: Mutex<fastrand::Rng>,
    /// The background work's last failure, which has no caller to go to.
    pub(super) trouble: Mutex<Option<Error>>,
    /// Is told of each failure of `waitUntil` work, whose caller has had its reply.
    pub(super) late_failure_listener: Mutex<Option<fn(&str)>>,
    /// Alive while a [`Background`] is.
    pub(super) background: Mutex<Weak<()>>,
    /// Last, so that the database is closed before a restore can begin.
    _in_use: File,
}

impl Engine {
    /// Opens the workspace whose `loupe.toml` is in `root`.
    pub fn open(root: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(root, Options::default())
    }

    /// Opens the workspace in the folder `root`, with options other than the defaults.
    pub fn open_with(root: impl AsRef<Path>, options: Options) -> Result<Self> {
        let root = workspace::check(root.as_ref())?;
        let live_manifest = Arc::new(LiveManifest::load(&root)?);
        let private = workspace::private_folder(&root)?;
        let in_use = workspace::use_shared(&private)?;
        let store = workspace::open_store(&private, options.dev, options.lock_wait)?;
        let liveness = Liveness::new(private.join("engines"))?;
        Ok(Self(Arc::new_cyclic(|me| Core {
            me: me.clone(),
            liveness,
            gates: Gates::default(),
            pool: Pool::default(),
            identities: Identities::default(),
            history_clock: HistoryClock::default(),
            late_failure_listener: Mutex::default(),
            lanes: Lanes::default(),
            couriers: Mutex::default(),
            scripts: Host::new(options.script_worker.clone(), crate::files::read_text),
            changes: Changes::default(),
            built_in: BuiltIn::default(),
            dialects: Arc::default(),
            model_caches: ModelCaches::default(),
            random: Mutex::new(options.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed)),
            trouble: Mutex::default(),
            background: Mutex::default(),
            _in_use: in_use,
            root,
            options,
            store,
            live_manifest,
        })))
    }

    /// The workspace's folder.
    pub fn root(&self) -> &Path {
        &self.0.root
    }

    /// The time by the engine's clock.
    pub fn now(&self) -> Timestamp {
        self.0.now()
    }

    /// The door, for one actor.
    pub fn session(&self, identity: Identity) -> Session {
        Session::new(self.clone(), identity)
    }

    /// Calls `listener`, on another thread, soon after any process changes the workspace.
    pub fn subscribe(&self, listener: impl Fn(Topic) + Send + Sync + 'static) -> Result<Subscription> {
        self.0.subscribe(listener)
    }

    /// Fills AI columns, expires proposals and cards, carries out due approvals and sends webhooks and notices, until the result
    /// is dropped.
    pub fn start_background(&self) -> Result<Background> {
        Background::start(self)
    }

    /// The manifest as it is now.
    pub(crate) fn manifest(&self) -> Arc<Manifest> {
        self.0.manifest()
    }

    /// How long a write waits for the writes ahead of it.
    pub(crate) fn lock_wait(&self) -> Duration {
        self.0.options.lock_wait
    }

    /// Fails if the database cannot be read now.
    pub(crate) fn probe_read(&self) -> Result<()> {
        self.0.read(|db| db.last_event().map(drop))
    }

    /// Fails if a write cannot be committed within about a second.
    pub(crate) fn probe_write(&self) -> Result<()> {
        with_wait_limit(self.0.brief_wait(), || self.0.store.probe())
    }

    /// Calls `listener` whenever work that a method left to `waitUntil` fails in this process.
    pub(crate) fn on_late_failure(&self, listener: fn(&str)) {
        *self.0.late_failure_listener.lock() = Some(listener);
    }

    /// Does a queued training run, to its end.
    pub(crate) fn work_on_run(&self, id: RunId) -> Result<()> {
        super::training::work(&self.0, id)
    }

    /// Waits for the shadow runs, grades, arrivals and `waitUntil` work that this engine's commits have started, and for
    /// any fit of an auto-approval gate.
    /// Returns false if `timeout` came first. A program should call it before it ends, or its shadow runs are lost.
    pub fn wait_for_jewels(&self, timeout: Option<Duration>) -> bool {
        self.0.pool.wait(timeout) && self.0.gates.wait(timeout)
    }
}

impl Core {
    /// The real database, for an engine that is on the `--dev` one.
    pub(super) fn live_store(&self) -> Result<Store> {
        workspace::open_store(&self.root.join(PRIVATE), false, self.options.lock_wait)
    }

    /// Where a judge's `key_command` runs, and where the path of an encoder's folder starts.
    pub(super) fn judge_folder(&self) -> &Path {
        self.options.judge_folder.as_deref().unwrap_or(&self.root)
    }

    /// For work that goes on after its operation has returned.
    pub(super) fn engine(&self) -> Result<Engine> {
        self.me.upgrade().map(Engine).ok_or_else(|| Error::internal("The engine has been closed."))
    }

    pub(super) fn now(&self) -> Timestamp {
        self.options.now()
    }

    /// The manifest's, or else the folder's.
    pub(super) fn name(&self, manifest: &Manifest) -> String {
        manifest
            .name
            .clone()
            .unwrap_or_else(|| self.root.file_name().unwrap_or_default().to_string_lossy().into_owned())
    }

    pub(super) fn manifest(&self) -> Arc<Manifest> {
        self.live_manifest.current()
    }

    pub(super) fn read<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.store.read(work)
    }

    /// Runs `work`, which stores what is overdue. The read that follows has to go on while the database is locked
    /// or its disk is full, so this waits only briefly, and a failure is left for the next write to report.
    pub(super) fn before_reading<T>(&self, work: impl FnOnce() -> Result<T>) {
        drop(with_wait_limit(self.brief_wait(), work));
    }

    /// There is no use in waiting behind writers who have waited this long already.
    fn brief_wait(&self) -> Duration {
        BRIEF_WAIT.saturating_sub(self.store.stalled_for())
    }

    pub(super) fn read_as_of<T>(&self, as_of: Option<&Snapshot>, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        match as_of {
            Some(snapshot) => snapshot.read(work),
            None => self.read(work),
        }
    }

    /// A transaction that is on the disk when this returns.
    pub(super) fn write<T>(&self, topic: Topic, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let durability = if self.options.is_throwaway { Durability::Lazy } else { Durability::Synced };
        self.commit(topic, durability, work)
    }

    /// A transaction for work that could be done again after a power cut.
    pub(super) fn write_lazily<T>(&self, topic: Topic, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.commit(topic, Durability::Lazy, work)
    }

    fn commit<T>(&self, topic: Topic, durability: Durability, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let announced = |db: &Db| {
            let is_new_hour = self.history_clock.is_new_hour(self.now());
            let is_time_to_prune =
                is_new_hour && db.note_history_hour(self.now().hour(), self.manifest().has_jewel())?;
            let value = work(db)?;
            team::consider_items(self, db)?;
            auto_approval::record_endings(self, db)?;
            webhooks::store(self, db)?;
            notify::store(self, db)?;
            Ok((value, db.take_jobs(), is_new_hour, is_time_to_prune))
        };
        let (value, jobs, is_new_hour, is_time_to_prune) = self.store.write(topic, durability, announced)?;
        self.changes.look_now();
        jobs.into_iter().for_each(|job| self.pool.push(self, PoolJob::job(job)));
        // If either of these fails, the next hour's makes up for it.
        if is_new_hour && self.manifest().retention.is_some() {
            self.pool.push(self, PoolJob::Other(Box::new(|core| drop(team::apply_retention(core)))));
        }
        if is_time_to_prune {
            self.pool.push(self, PoolJob::Other(Box::new(|core| drop(history::prune(core)))));
        }
        Ok(value)
    }

    pub(super) fn subscribe(&self, listener: impl Fn(Topic) + Send + Sync + 'static) -> Result<Subscription> {
        self.changes.subscribe(&self.store, &self.live_manifest, Arc::new(listener))
    }

    pub(super) fn has_background(&self) -> bool {
        self.background.lock().strong_count() > 0
    }
}
