//! Reading runs, and ending them.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::ids::RunId;
use crate::domain::log::Topic;
use crate::domain::page::{Page, Paging};
use crate::domain::training::run::{RunLine, TrainingRun};
use crate::engine::handle::Core;
use crate::engine::{About, Context, Operation};
use crate::store::Db;

/// A queued run that no worker has taken by then never will be.
const TO_START: Duration = Duration::from_secs(60);

pub(super) fn stored(db: &Db, id: RunId) -> Result<TrainingRun> {
    db.training_run(id)?
        .ok_or_else(|| Error::not_found(format!("There is no run {id}. `loupe jewels runs` lists them.")))
}

pub(super) fn with_log(db: &Db, id: RunId) -> Result<TrainingRun> {
    Ok(TrainingRun { log: db.run_log(id)?, ..stored(db, id)? })
}

pub(super) fn note(core: &Core, db: &Db, run: &TrainingRun, message: &str, loss: Option<f64>) -> Result<()> {
    let message = message.chars().take(2_000).collect();
    db.add_run_line(run.id, &RunLine { at: core.now(), phase: run.progress.phase.clone(), message, loss })
}

pub(super) fn close(core: &Core, db: &Db, run: &mut TrainingRun, error: Option<String>) -> Result<()> {
    run.end(error, core.now());
    db.save_run(run).and_then(|()| note(core, db, run, run.error.as_deref().unwrap_or("Complete."), None))
}

/// Does nothing to a run that has ended.
pub(super) fn end(core: &Core, id: RunId, error: Option<String>) -> Result<()> {
    core.write(Topic::Training, |db| {
        Some(stored(db, id)?)
            .filter(|run| !run.status.is_end())
            .map_or(Ok(()), |mut run| close(core, db, &mut run, error))
    })
}

/// Fails the runs whose worker has gone.
pub(super) fn fail_orphaned_runs(core: &Core) -> Result<()> {
    let is_left = |(run, owner): &(TrainingRun, Option<String>)| {
        owner.as_ref().map_or(run.created_at + TO_START < core.now(), |owner| !core.liveness.is_alive(owner))
    };
    let why = "The loupe process that ran it has stopped. Start another run.";
    core.read(|db| db.open_runs())?
        .into_iter()
        .filter(is_left)
        .try_for_each(|(run, _)| end(core, run.id, Some(why.into())))
}

/// Training runs, the latest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListRuns {
    /// Only this method's runs.
    pub method: Option<String>,
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

impl Operation for ListRuns {
    type Reply = Page<TrainingRun>;
    const ABOUT: About = About::new("runs.list", Need::READ, "read training runs");

    fn run(self, cx: &Context) -> Result<Page<TrainingRun>> {
        cx.core.before_reading(|| fail_orphaned_runs(cx.core));
        cx.read(|db| {
            if let Some(method) = &self.method {
                crate::engine::ledger::check_known(cx, db, method)?;
            }
            db.training_runs(self.method.as_deref(), cx.actor.method_scope(), self.paging.slice()?)
        })
    }
}

/// A run with its log.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ShowRun {
    /// The run's id.
    pub id: RunId,
}

impl Operation for ShowRun {
    type Reply = TrainingRun;
    const ABOUT: About = About::new("runs.show", Need::READ, "read training runs");

    fn run(self, cx: &Context) -> Result<TrainingRun> {
        cx.core.before_reading(|| fail_orphaned_runs(cx.core));
        cx.read(|db| with_log(db, self.id))
    }
}

/// Makes a run `failed`, and so stops its trainer.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CancelRun {
    /// The run's id.
    pub id: RunId,
}

impl Operation for CancelRun {
    type Reply = TrainingRun;
    const ABOUT: About = About::new("runs.cancel", Need::Admin, "cancel a run");

    fn audit(&self) -> Option<String> {
        Some(format!("cancelled the training run {}", self.id))
    }

    fn run(self, cx: &Context) -> Result<TrainingRun> {
        cx.write(Topic::Training, |db| {
            let mut run = stored(db, self.id)?;
            if run.status.is_end() {
                return Err(Error::conflict(format!(
                    "Run {} has ended already: its status is {}.",
                    run.id, run.status
                )));
            }
            close(cx.core, db, &mut run, Some(format!("It was cancelled by {}.", cx.actor.name)))?;
            with_log(db, self.id)
        })
    }
}
