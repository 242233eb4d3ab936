//! The fill. What is left to do is read off the cells, so any engine can take it up at any time.

mod by_batch;
mod by_cell;
mod record;
mod rescore;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::loaded::LoadedColumn;
use super::proof;
use super::show::{Column, show};
use crate::domain::actor::Need;
use crate::domain::assurance::ProofState;
use crate::domain::config::judge::JudgeConfig;
use crate::domain::config::settings::Use;
use crate::domain::error::Result;
use crate::domain::ids::FieldId;
use crate::domain::log::Topic;
use crate::domain::time::Timestamp;
use crate::engine::handle::Core;
use crate::engine::judges::registry::Answerer;
use crate::engine::{About, Context, Operation, judges};

/// How often to look whether the engine that has the work is done, or dead.
const WATCH: Duration = Duration::from_millis(500);
/// How long a column rests after a run that got nowhere.
const REST: Duration = Duration::from_secs(60);

enum Work {
    Due(JudgeConfig),
    /// No cell needs the judge, but the column has changed since its proof was last looked at.
    Proof,
    /// Another run has it.
    Taken,
    Resting(Timestamp),
    Done,
}

fn work(core: &Core, field: FieldId) -> Result<Work> {
    let (settings, progress) = core.read(|db| Ok((db.settings()?, db.progress(field)?)))?;
    let Some(judge) = core.manifest().judge.clone().filter(|_| settings.ai_columns) else { return Ok(Work::Done) };
    let cells = match (core.answerer(&judge), progress.retry_at) {
        (_, Some(retry_at)) if retry_at > core.now() => Work::Resting(retry_at),
        (Answerer::Learner { encoder }, _) => by_batch::work(core, field, &judge, encoder, &progress)?,
        (Answerer::Judge(_), _) => by_cell::work(core, field, &judge)?,
    };
    let is_idle = matches!(cells, Work::Done | Work::Resting(_));
    Ok(if is_idle && core.read(|db| proof::is_due(core, db, field, &judge))? { Work::Proof } else { cells })
}

/// One run. Whatever stops it early is kept on the column, for people to see.
fn run(core: &Core, field: FieldId, judge: &JudgeConfig, stop: &AtomicBool) -> Result<()> {
    let _span = tracing::warn_span!("fill", %field).entered();
    core.write_lazily(Topic::Judge, |db| db.note_judge(field, judge.model(), judge.learns()))?;
    let result = match core.answerer(judge) {
        Answerer::Learner { encoder } => by_batch::run(core, field, encoder, stop),
        Answerer::Judge(asked) => by_cell::run(core, field, judge, &*asked, stop),
    };
    match &result {
        Ok(()) => tracing::info!("a fill ended"),
        Err(error) => tracing::warn!(error = %error.for_log(), "a fill stopped early"),
    }
    let problem = result.as_ref().err().map(|error| {
        let asked = error.details.get("retryAfterSeconds").and_then(|seconds| seconds.as_f64());
        (error, core.now() + asked.map_or(REST, |seconds| Duration::from_secs_f64(seconds.max(1.0))))
    });
    core.write_lazily(Topic::Data, |db| {
        // A spot check that was altered and has been answered again leaves no other trace.
        if !db.proofs_in(field, ProofState::Checking)?.is_empty() {
            db.outdate_plan(field)?;
        }
        db.set_problem(field, problem)
    })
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
                Work::Due(judge) => self.start(core, stop, field, move |core, stop| run(core, field, &judge, stop)),
                Work::Proof => self.start(core, stop, field, move |core, _| proof::update_plan(core, field, None)),
                Work::Taken => waits.push(WATCH),
                Work::Resting(until) => waits.push(until.since(core.now())),
                Work::Done => {}
            }
        }
        Ok(waits.into_iter().min())
    }

    fn start(
        &mut self,
        core: &Arc<Core>,
        stop: &Arc<AtomicBool>,
        field: FieldId,
        work: impl FnOnce(&Core, &AtomicBool) -> Result<()> + Send + 'static,
    ) {
        let (sender, receiver) = std::sync::mpsc::channel();
        let (core, stop, supervisor) = (core.clone(), stop.clone(), std::thread::current());
        std::thread::spawn(move || {
            drop(sender.send(work(&core, &stop)));
            supervisor.unpark();
        });
        self.0.insert(field, receiver);
    }
}

/// Fills, learns and rescores until nothing is left to do, waiting for other engines' share. If the judge or
/// the budget stops it, the reply's `problem` says so.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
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
            judges::configured(&cx.manifest)?;
            db.set_problem(field, None)?;
            db.retry_failed_cells(field).map(|()| field)
        })?;
        judges::purge(cx.core)?;
        let never = AtomicBool::new(false);
        loop {
            match work(cx.core, field)? {
                Work::Due(judge) => run(cx.core, field, &judge, &never)?,
                Work::Proof => proof::update_plan(cx.core, field, None)?,
                Work::Taken => std::thread::sleep(WATCH / 10),
                Work::Resting(_) | Work::Done => return cx.read(|db| show(cx, db, &self.table, &self.field)),
            }
        }
    }
}

fn stopped(stop: &AtomicBool) -> bool {
    stop.load(Ordering::SeqCst)
}
