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

use super::learn::vectors::prune_vectors;
use super::loaded::LoadedColumn;
use super::proof;
use super::show::{Column, show};
use crate::domain::actor::Need;
use crate::domain::assurance::ProofState;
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

/// A column that learns from an outside judge has both, and they run side by side.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stage {
    Ask,
    Learn,
}

impl Stage {
    const ALL: [Self; 2] = [Self::Ask, Self::Learn];
}

enum Work {
    Due,
    /// No cell needs the judge, but the column has changed since its proof was last looked at.
    Proof,
    /// Another run has it.
    Taken,
    Resting(Timestamp),
    Done,
}

fn work(core: &Core, field: FieldId, stage: Stage) -> Result<Work> {
    let (is_on, loaded, progress) =
        core.read(|db| Ok((db.settings()?.ai_columns, LoadedColumn::load(core, db, field)?, db.progress(field)?)))?;
    let Some(loaded) = loaded.filter(|_| is_on) else { return Ok(Work::Done) };
    let resting = progress.retry_at.filter(|until| *until > core.now()).map(Work::Resting);
    let cells = match (stage, loaded.asked(), loaded.encoder(), resting) {
        (Stage::Ask, Some(_), _, Some(resting)) | (Stage::Learn, None, Some(_), Some(resting)) => resting,
        (Stage::Ask, Some(_), ..) => by_cell::work(core, field)?,
        (Stage::Learn, _, Some(encoder), _) => by_batch::work(core, &loaded, encoder, &progress)?,
        _ => return Ok(Work::Done),
    };
    // The last stage plans. While answers are still coming in, a plan would be out of date at once.
    let is_asking = stage == Stage::Learn
        && loaded.asked().is_some()
        && loaded.column.counts.pending > 0
        && loaded.column.problem.is_none();
    let plans = (stage == Stage::Learn || loaded.encoder().is_none()) && !is_asking;
    let is_idle = matches!(cells, Work::Done | Work::Resting(_));
    Ok(if plans && is_idle && proof::is_due(&loaded, &progress) { Work::Proof } else { cells })
}

/// One run. Whatever stops the answering of new cells is kept on the column, for people to see.
fn run(core: &Core, field: FieldId, stage: Stage, stop: &AtomicBool) -> Result<()> {
    let _span = tracing::warn_span!("fill", %field).entered();
    let loaded = core.read(|db| LoadedColumn::load(core, db, field))?;
    let Some(answering) = loaded.and_then(|loaded| loaded.answering.ok()) else { return Ok(()) };
    let note_judge =
        |answers_all| core.write_lazily(Topic::Judge, |db| db.note_judge(field, &answering.identity(), answers_all));
    let result = match (stage, &answering.asked, &answering.encoder) {
        (Stage::Ask, Some(config), _) => {
            let Answerer::Judge(judge) = core.answerer(config) else { return Ok(()) };
            note_judge(false)?;
            by_cell::run(core, field, config, &*judge, stop)
        }
        (Stage::Learn, Some(_), Some(encoder)) => return by_batch::run(core, field, encoder, stop),
        (Stage::Learn, None, Some(encoder)) => {
            note_judge(true)?;
            by_batch::run(core, field, encoder, stop)
        }
        _ => return Ok(()),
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

/// The background's runs, a thread for each stage of a column that has work.
#[derive(Default)]
pub struct Fills(HashMap<(FieldId, Stage), std::sync::mpsc::Receiver<Result<()>>>);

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
            for key @ (_, stage) in Stage::ALL.map(|stage| (field, stage)) {
                match if self.0.contains_key(&key) { Work::Done } else { work(core, field, stage)? } {
                    Work::Due => self.start(core, stop, key, move |core, stop| run(core, field, stage, stop)),
                    Work::Proof => self.start(core, stop, key, move |core, _| proof::update_plan(core, field, None)),
                    Work::Taken => waits.push(WATCH),
                    Work::Resting(until) => waits.push(until.since(core.now())),
                    Work::Done => {}
                }
            }
        }
        Ok(waits.into_iter().min())
    }

    fn start(
        &mut self,
        core: &Arc<Core>,
        stop: &Arc<AtomicBool>,
        key: (FieldId, Stage),
        work: impl FnOnce(&Core, &AtomicBool) -> Result<()> + Send + 'static,
    ) {
        let (sender, receiver) = std::sync::mpsc::channel();
        let (core, stop, supervisor) = (core.clone(), stop.clone(), std::thread::current());
        std::thread::spawn(move || {
            drop(sender.send(work(&core, &stop)));
            supervisor.unpark();
        });
        self.0.insert(key, receiver);
    }
}

/// Fills, learns and rescores until nothing is left to do, waiting for other engines' share. If the judge or
/// the budget stops it, the reply's `problem` says so.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct FillColumn {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
}

impl Operation for FillColumn {
    type Reply = Column;
    const ABOUT: About = About::new("columns.fill", Need::WRITE, "fill an AI column");

    fn run(self, cx: &Context) -> Result<Column> {
        let field = cx.core.write_lazily(Topic::Data, |db| {
            let LoadedColumn { field, answering, .. } = LoadedColumn::named(cx.core, db, &self.table, &self.field)?;
            let field = field.id;
            db.settings()?.require(Use::AiColumns)?;
            answering?;
            db.set_problem(field, None)?;
            db.retry_failed_cells(field).map(|()| field)
        })?;
        judges::purge(cx.core)?;
        let never = AtomicBool::new(false);
        loop {
            let mut is_finished = true;
            for stage in Stage::ALL {
                match work(cx.core, field, stage)? {
                    Work::Due => run(cx.core, field, stage, &never)?,
                    Work::Proof => proof::update_plan(cx.core, field, None)?,
                    Work::Taken => std::thread::sleep(WATCH / 10),
                    Work::Resting(_) | Work::Done => continue,
                }
                is_finished = false;
            }
            if is_finished {
                prune_vectors(cx.core)?;
                return cx.read(|db| show(cx, db, &self.table, &self.field));
            }
        }
    }
}

fn stopped(stop: &AtomicBool) -> bool {
    stop.load(Ordering::SeqCst)
}
