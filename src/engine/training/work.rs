//! The worker of one run: it sets the trainer up, follows it, and grades what it made.

use std::process::Command;

use super::folder::{self, JOB};
use super::grade::{self, Answers};
use super::{in_use, runs};
use crate::domain::error::{Error, Result};
use crate::domain::ids::RunId;
use crate::domain::log::Topic;
use crate::domain::text::words;
use crate::domain::training::run::{RunStatus, TrainingRun};
use crate::engine::handle::Core;
use crate::store::Db;
use crate::trainer::{self, Environment, Report};

/// The trainer's own 0 to 100 is this much of the run's. The rest is grading.
const TRAINING: f64 = 0.95;
/// A trainer that says more than this is heard only for its progress.
const LOG_LINES: usize = 5_000;

struct Worker<'a> {
    core: &'a Core,
    id: RunId,
    lines: usize,
}

pub fn work(core: &Core, id: RunId) -> Result<()> {
    let taken = core.write(Topic::Training, |db| {
        let Some(run) = Some(runs::stored(db, id)?).filter(|run| run.status == RunStatus::Queued) else {
            return Ok(None);
        };
        let run = TrainingRun { status: RunStatus::Running, ..run };
        db.save_run(&run).and_then(|()| db.own_run(id, core.liveness.owner()?)).map(|()| Some(run))
    })?;
    let Some(run) = taken else { return Ok(()) };
    Worker { core, id, lines: 0 }.carry_out(&run).or_else(|error| runs::end(core, id, Some(error.message)))
}

impl Worker<'_> {
    fn carry_out(&mut self, run: &TrainingRun) -> Result<()> {
        let (core, home) = (self.core, self.core.root.join(folder::of_run(run)));
        let (job, log) = (home.join(JOB), home.join("trainer.log"));
        self.say("preparing", &format!("{}.", run.dataset.words()))?;
        let mut command = match &run.tuning.trainer_command {
            Some(arguments) => trainer::command(&core.root, arguments),
            None => {
                let environment = Environment::find()?;
                if let Some(download) = environment.download()? {
                    self.say("setting up", &format!("Downloading {download}."))?;
                    environment.set_up(&log, &mut |_| self.hear(None))?;
                }
                let mut python = Command::new(environment.python());
                python.arg(job.join("train.py"));
                python
            }
        };
        trainer::follow("The trainer", command.arg(&job), &log, &mut |report| self.hear(report))?;
        let _no_cache = std::fs::remove_dir_all(job.join("cache"));
        self.say("grading", "Grading the base and each candidate.")?;
        let answers = Answers::read(core, run)?;
        let report = answers.graded(core, &mut || self.hear(None)).or_else(|error| {
            let why = format!(
                "It is not graded, so its last candidate is selected. {} Then: loupe jewels grade {}",
                error.message, run.id
            );
            self.say("grading", &why).map(|()| answers.ungraded())
        })?;
        let replaced = core.write(Topic::Training, |db| {
            let mut run = self.running(db)?;
            let replaced = in_use::consider(core, db, &run, &report)?;
            runs::close(core, db, &mut run, None).and_then(|()| grade::keep(core, db, run, report)).map(|()| replaced)
        })?;
        in_use::stop_serving(core, replaced);
        Ok(())
    }

    /// An error once it has been cancelled.
    fn running(&self, db: &Db) -> Result<TrainingRun> {
        Some(runs::stored(db, self.id)?)
            .filter(|run| !run.status.is_end())
            .ok_or_else(|| Error::conflict("It has ended."))
    }

    fn say(&mut self, phase: &str, message: &str) -> Result<()> {
        self.hear(Some(Report { phase: Some(phase.into()), message: Some(message.into()), ..Report::default() }))
    }

    fn hear(&mut self, report: Option<Report>) -> Result<()> {
        let Some(Report { phase, percent, loss, message }) = report else {
            return self.core.read(|db| self.running(db)).map(drop);
        };
        let is_logged = (message.is_some() || loss.is_some()) && self.lines < LOG_LINES;
        self.lines += usize::from(is_logged);
        self.core.write_lazily(Topic::Training, |db| {
            let mut run = self.running(db)?;
            let before = run.progress.clone();
            run.progress.phase = phase.map_or(run.progress.phase, |phase| words::excerpt(&phase));
            run.progress.percent =
                percent.map_or(before.percent, |percent| (percent.clamp(0.0, 100.0) * TRAINING) as u8);
            if run.progress != before {
                db.save_run(&run)?;
            }
            if is_logged { runs::note(self.core, db, &run, &message.unwrap_or_default(), loss) } else { Ok(()) }
        })
    }
}
