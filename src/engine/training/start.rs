//! Starting a run. Whatever can be known to fail does so here, before any long work.

use std::process::{Command, Stdio};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::folder::{self, Data, JOB};
use super::{dataset, runs, serve};
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::ids::RunId;
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::training::run::{DatasetReport, RunProgress, RunStatus, TrainingRun};
use crate::domain::training::tuning::Tuning;
use crate::engine::handle::Core;
use crate::engine::{About, Context, Operation};
use crate::store::Db;
use crate::sys::Partial;
use crate::trainer::{self, Base, Environment};

/// Queues a run on the method's graded pairs, and returns at once.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Train {
    /// The method's id.
    pub method: String,
}

/// A training run that has been queued, with a report of its data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TrainingStarted {
    /// The new run's id.
    pub run_id: RunId,
    /// What it will be trained on.
    pub report: DatasetReport,
    /// What the run will fetch.
    pub downloads: Vec<String>,
}

impl Operation for Train {
    type Reply = TrainingStarted;
    const ABOUT: About = About::new("runs.start", Need::Admin, "train a model");

    fn audit(&self) -> Option<String> {
        Some(format!("started training a model for {}", self.method))
    }

    fn run(self, cx: &Context) -> Result<TrainingStarted> {
        let (method, root) = (cx.manifest.method(&self.method)?, &cx.core.root);
        let tuning = method.tuning.clone().unwrap_or_default();
        runs::fail_orphaned_runs(cx.core)?;
        cx.read(|db| check_none_open(db, &method.id))?;
        let home = root.join(folder::of_method(&method.id));
        let failed = |cause: std::io::Error| Error::file("write", &home, &cause);
        let draft = std::fs::create_dir_all(&home).and_then(|()| Partial::new_in(&home)).map_err(failed)?;
        let mut data = Data::create(draft.path())?;
        let report = dataset::scan(cx, &method, |example| data.add(example))?;
        data.finish()?;
        if let Some(problem) = &report.problem {
            return Err(Error::invalid(problem).with("report", Json::of(&report)?));
        }
        let base = Base::find(&tuning.base, root, tuning.trainer_command.is_some())?;
        let downloads = check_tools(cx, &tuning, &base, &report)?;
        let settings = Json::object([
            ("base", base.name.as_str().into()),
            ("epochs", tuning.epochs.into()),
            ("rank", tuning.rank.into()),
            ("learningRate", tuning.learning_rate.into()),
            ("dpo", report.earns_dpo().into()),
        ]);
        let settings = settings.pretty();
        let mut files = trainer::JOB_FILES.into_iter().chain([("job.json", settings.as_str())]);
        files.try_for_each(|(name, text)| folder::write(&draft.path().join(JOB).join(name), text))?;
        let mut run = TrainingRun {
            id: RunId::default(),
            method_id: method.id.clone(),
            status: RunStatus::Queued,
            progress: RunProgress { phase: "queued".into(), percent: 0 },
            error: None,
            started_by: cx.actor.name.clone(),
            created_at: cx.now(),
            ended_at: None,
            tuning: Tuning { base: base.name, ..tuning },
            dataset: report.clone(),
            report: None,
            model: serve::tuned_name(cx.core, &cx.manifest, &method.id),
            adapter: None,
            log: Vec::new(),
            in_use: false,
            pinned: false,
        };
        cx.write(Topic::Training, |db| {
            check_none_open(db, &method.id).and_then(|()| db.add_run(&mut run))?;
            let place = root.join(folder::of_run(&run));
            // One that is there was left by a start that never committed.
            let _none_there = std::fs::remove_dir_all(&place);
            draft.publish(&place).map_err(failed)
        })?;
        hand_over(cx.core, run.id)
            .or_else(|error| runs::end(cx.core, run.id, Some(error.message.clone())).and(Err(error)))?;
        Ok(TrainingStarted { run_id: run.id, report, downloads })
    }
}

fn check_none_open(db: &Db, method: &str) -> Result<()> {
    db.open_runs()?.iter().find(|(run, _)| run.method_id == method).map_or(Ok(()), |(TrainingRun { id, .. }, _)| {
        let message =
            format!("Run {id} is training {method} already. Wait for it, or stop it: loupe jewels cancel {id}");
        Err(Error::conflict(message).with("runId", *id))
    })
}

/// Returns what will be downloaded.
fn check_tools(cx: &Context, tuning: &Tuning, base: &Base, report: &DatasetReport) -> Result<Vec<String>> {
    if report.uses_tools && base.name.to_lowercase().contains("gpt-oss") {
        let message = "A gpt-oss base cannot be tuned for a jewel that uses tools. Under [methods.tuning], set base = \"qwen3.5-4b\".";
        return Err(Error::invalid(message));
    }
    if let Some(entry) = &tuning.vllm {
        cx.manifest.model(Some(entry))?;
    }
    if let Some(command) = &tuning.serve_command {
        trainer::require(&cx.core.root, "serve_command", command)?;
    }
    if let Some(command) = &tuning.trainer_command {
        return trainer::require(&cx.core.root, "trainer_command", command).map(|()| Vec::new());
    }
    base.check_room()?;
    let weights = (!base.is_folder).then(|| format!("{}, from the model hub, unless it is in its cache", base.name));
    Ok(Environment::find()?.download()?.into_iter().chain(weights).collect())
}

fn hand_over(core: &Core, id: RunId) -> Result<()> {
    let Some(program) = &core.options.worker else {
        let engine = core.engine()?;
        std::thread::spawn(move || engine.work_on_run(id));
        return Ok(());
    };
    let mut worker = Command::new(program);
    worker.arg("-C").arg(&core.root).args(["jewels", "work", &id.to_string()]).env_remove("LOUPE_TOKEN");
    let started = worker.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let mut worker = started.map_err(|cause| Error::file("start", program, &cause))?;
    std::thread::spawn(move || worker.wait());
    Ok(())
}
