//! Which run answers under a method's tuned name.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::folder::{self, SERVING};
use super::runs;
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::ids::RunId;
use crate::domain::log::Topic;
use crate::domain::queue::comparison::Comparison;
use crate::domain::training::run::{RunReport, TrainingRun};
use crate::engine::handle::Core;
use crate::engine::{About, Context, Operation};
use crate::store::Db;

/// Puts a run that has just ended in use, unless there is a reason not to. Returns the run that it replaces.
pub(super) fn consider(core: &Core, db: &Db, run: &TrainingRun, report: &RunReport) -> Result<Option<TrainingRun>> {
    let earlier = db.run_in_use(&run.method_id)?;
    let reason = match (&earlier, report.comparison) {
        (Some(earlier), _) if earlier.pinned => format!("Run {} is pinned", earlier.id),
        (_, Some(comparison)) if comparison.verdict == Comparison::Worse => format!("It is {}", comparison.words()),
        _ => return db.use_run(run, false).map(|()| earlier),
    };
    let message =
        format!("{reason}, so this run is not in use. To use it anyway: loupe jewels use {} {}", run.method_id, run.id);
    runs::note(core, db, run, &message, None).map(|()| None)
}

/// Stops a replaced run's server, and frees its merged copy of the base.
pub(super) fn stop_serving(core: &Core, replaced: Option<TrainingRun>) {
    if let Some(run) = replaced {
        let _never_served = std::fs::remove_dir_all(core.root.join(folder::of_run(&run)).join(SERVING));
    }
}

/// Serves a complete run under its method's tuned name, and pins it, so that no later run replaces it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct UseRun {
    /// The method's id.
    pub method: String,
    /// The run's id. If left out, the run in use.
    pub run: Option<RunId>,
    /// Lets a later run replace it, unless that is clearly worse.
    #[serde(default)]
    pub unpin: bool,
}

impl Operation for UseRun {
    type Reply = TrainingRun;
    const ABOUT: About = About::new("runs.use", Need::Admin, "choose the run in use");

    fn run(self, cx: &Context) -> Result<TrainingRun> {
        let (run, replaced) = cx.write(Topic::Training, |db| {
            let earlier = db.run_in_use(&self.method)?;
            let none =
                || Error::not_found(format!("{} has no complete run. `loupe jewels runs` lists them.", self.method));
            let run = runs::stored(db, self.run.or(earlier.as_ref().map(|run| run.id)).ok_or_else(none)?)?;
            if run.method_id != self.method {
                return Err(Error::invalid(format!(
                    "Run {} is of {}. Name one of {}.",
                    run.id, run.method_id, self.method
                )));
            }
            adapter_of(cx.core, &run)?;
            db.use_run(&run, !self.unpin)?;
            let how = if self.unpin { "unpinned" } else { "pinned" };
            cx.audit(format!("put the training run {} of {} in use, {how}", run.id, run.method_id));
            Ok((runs::with_log(db, run.id)?, earlier.filter(|earlier| earlier.id != run.id)))
        })?;
        stop_serving(cx.core, replaced);
        Ok(run)
    }
}

pub(super) fn adapter_of(core: &Core, run: &TrainingRun) -> Result<std::path::PathBuf> {
    let Some(adapter) = &run.adapter else {
        return Err(Error::conflict(format!("The status of run {} is {}, so it has no model.", run.id, run.status)));
    };
    Some(core.root.join(adapter)).filter(|folder| folder.is_dir()).ok_or_else(|| {
        Error::not_found(format!(
            "The adapter of run {} is no longer in {adapter}. A backup keeps only the one in use.",
            run.id
        ))
    })
}
