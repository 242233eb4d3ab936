//! The fill. What is left to do is read off the cells, so any engine can take it up at any time.

mod hosted;
mod job;
mod local;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(super) use job::Job;

use super::show::{Column, show};
use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::ids::FieldId;
use crate::domain::judge_config::JudgeConfig;
use crate::domain::log::Topic;
use crate::domain::settings::Use;
use crate::domain::time::Timestamp;
use crate::engine::handle::Core;
use crate::engine::{About, Context, Operation, decisions};

/// How often to look whether the engine that has the work is done, or dead.
const WATCH: Duration = Duration::from_millis(500);
/// How long a column rests after a run that got nowhere.
const REST: Duration = Duration::from_secs(60);

enum Work {
    Due(JudgeConfig),
    /// Another run has it.
    Taken,
    Resting(Timestamp),
    Done,
}

fn work(core: &Core, field: FieldId) -> Result<Work> {
    let (settings, progress) = core.read(|db| Ok((db.settings()?, db.progress(field)?)))?;
    match (core.manifest().judge.clone().filter(|_| settings.ai_columns), progress.retry_at) {
        (None, _) => Ok(Work::Done),
        (_, Some(retry_at)) if retry_at > core.now() => Ok(Work::Resting(retry_at)),
        (Some(JudgeConfig::Local { encoder }), _) => local::work(core, field, encoder, &progress),
        (Some(hosted), _) => hosted::work(core, field, hosted),
    }
}

/// One run. Whatever stops it early is kept on the column, for people to see.
fn run(core: &Core, field: FieldId, judge: &JudgeConfig, stop: &AtomicBool) -> Result<()> {
    let result = match judge {
        JudgeConfig::Local { encoder } => local::run(core, field, encoder, stop),
        JudgeConfig::Hosted(config) => hosted::run(core, field, config, stop),
    };
    let problem = result.as_ref().err().map(|error| {
        let asked = error.details.get("retryAfterSeconds").and_then(|seconds| seconds.as_f64());
        (error, core.now() + asked.map_or(REST, |seconds| Duration::from_secs_f64(seconds.max(1.0))))
    });
    core.write_lazily(Topic::Data, |db| db.set_problem(field, problem))
}

/// The background's runs, a thread for each column that has work.
#[derive(Default)]
pub struct Fills(HashMap<FieldId, std::sync::mpsc::Receiver<Result<()>>>);

impl Fills {
    /// Starts what is due. Returns how soon to look again; the end of a run wakes the calling thread too.
    pub fn tend(&mut self, core: &Arc<Core>, stop: &Arc<AtomicBool>) -> Result<Option<Duration>> {
        let mut ended = Ok(());
        self.0.retain(|_, result| match result.try_recv() {
            Ok(Err(failure)) => {
                ended = Err(failure);
                false
            }
            other => other == Err(std::sync::mpsc::TryRecvError::Empty),
        });
        ended?;
        let mut waits = Vec::new();
        for field in core.read(|db| db.ai_column_ids())? {
            match if self.0.contains_key(&field) { Work::Done } else { work(core, field)? } {
                Work::Due(judge) => {
                    let (sender, receiver) = std::sync::mpsc::channel();
                    let (core, stop, supervisor) = (core.clone(), stop.clone(), std::thread::current());
                    std::thread::spawn(move || {
                        drop(sender.send(run(&core, field, &judge, &stop)));
                        supervisor.unpark();
                    });
                    self.0.insert(field, receiver);
                }
                Work::Taken => waits.push(WATCH),
                Work::Resting(until) => waits.push(until.since(core.now())),
                Work::Done => {}
            }
        }
        Ok(waits.into_iter().min())
    }
}

/// Fills, learns and rescores until nothing is left to do, waiting for other engines' share. If the judge or
/// the budget stops it, the reply's `problem` says so.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FillColumn {
    pub table: String,
    pub field: String,
}

impl Operation for FillColumn {
    type Reply = Column;
    const ABOUT: About = About::new("columns.fill", Need::WRITE, "fill an AI column");

    fn run(self, cx: &Context) -> Result<Column> {
        let field = cx.core.write_lazily(Topic::Data, |db| {
            let field = db.table(&self.table)?.column(&self.field)?.0.id;
            db.settings()?.require(Use::AiColumns)?;
            decisions::configured(&cx.manifest)?;
            db.set_problem(field, None)?;
            db.retry_failed_cells(field).map(|()| field)
        })?;
        decisions::purge(cx.core)?;
        let never = AtomicBool::new(false);
        loop {
            match work(cx.core, field)? {
                Work::Due(judge) => run(cx.core, field, &judge, &never)?,
                Work::Taken => std::thread::sleep(WATCH / 10),
                Work::Resting(_) | Work::Done => return cx.read(|db| show(cx, db, &self.table, &self.field)),
            }
        }
    }
}

fn stopped(stop: &AtomicBool) -> bool {
    stop.load(Ordering::SeqCst)
}
