//! A run of a judge that takes one request for each cell. Each worker leases a cell and counts its request in one
//! transaction, asks, and commits the answer at once, so a crash costs only the requests that were in flight.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::record::Recorder;
use super::{LoadedColumn, Work, proof, stopped};
use crate::domain::answer::question::Questions;
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::config::judge::JudgeConfig;
use crate::domain::config::settings::Use;
use crate::domain::error::{Code, Error, Result};
use crate::domain::ids::FieldId;
use crate::domain::log::Topic;
use crate::domain::time::{DAY_MS, Span, Timestamp};
use crate::engine::handle::Core;
use crate::engine::judges::{AT_ONCE, budget};
use crate::judge::{Connection, Judge, Reply};
use crate::store::Db;

const RUN_ROWS: usize = 2_000;
const RUN_TIME: Duration = Duration::from_secs(240);
/// Longer than any call, so it runs out only on an engine that hangs.
const LEASE: Duration = Duration::from_secs(120);
/// A connection holds the key, and so is kept for under a minute.
const CONNECTION_LIFE: Duration = Duration::from_secs(58);
const RETRY_FAILED: Span = Span::seconds(300);
/// A row that is too large stays so until it is edited, which has it asked again at once.
const RETRY_TOO_LARGE: Span = Span::days(1);

pub fn work(core: &Core, field: FieldId, config: &JudgeConfig) -> Result<Work> {
    let (alive, dead): (Vec<String>, Vec<String>) =
        core.read(|db| db.cell_owners(field))?.into_iter().partition(|owner| core.liveness.is_alive(owner));
    for owner in dead {
        core.write_lazily(Topic::Data, |db| db.release_cells(field, &owner))?;
    }
    Ok(match core.read(|db| db.cells_to_ask(field, 1, core.now()))?.is_empty() {
        false => Work::Due(config.clone()),
        true if alive.is_empty() => Work::Done,
        true => Work::Taken,
    })
}

pub fn run(core: &Core, field: FieldId, config: &JudgeConfig, judge: &dyn Judge, stop: &AtomicBool) -> Result<()> {
    let run = CellRun {
        core,
        field,
        config,
        judge,
        stop,
        started: Instant::now(),
        connection: Mutex::default(),
        tally: Mutex::default(),
    };
    std::thread::scope(|scope| {
        for _ in 0..AT_ONCE {
            scope.spawn(|| {
                if let Err(error) = run.work() {
                    run.tally.lock().halted.get_or_insert(error);
                }
            });
        }
    });
    let Tally { answered, failed, model, failure, halted, .. } = run.tally.into_inner();
    core.write_lazily(Topic::Data, |db| {
        if let Some(model) = &model {
            db.mark_scored(field, db.progress(field)?.training_version, model)?;
        }
        LoadedColumn::log_fill(db, core.now(), (answered, failed), model.as_deref().unwrap_or(config.model()))
    })?;
    proof::update_plan(core, field, None)?;
    // If other rows were answered, the fault is likely the row's own, and the next run can start at once.
    let lasting = |failure: &Error| answered == 0 || failure.details.get("retryAfterSeconds").is_some();
    halted.or(failure.filter(lasting)).map_or(Ok(()), Err)
}

#[derive(Default)]
struct Tally {
    taken: usize,
    answered: usize,
    failed: usize,
    model: Option<String>,
    /// The provider's first failure.
    failure: Option<Error>,
    /// What else stopped the run: the budget, the key, the database.
    halted: Option<Error>,
}

struct CellRun<'a> {
    core: &'a Core,
    field: FieldId,
    config: &'a JudgeConfig,
    judge: &'a dyn Judge,
    stop: &'a AtomicBool,
    started: Instant,
    connection: Mutex<Option<Result<Opened>>>,
    tally: Mutex<Tally>,
}

#[derive(Clone)]
struct Opened {
    connection: Arc<dyn Connection>,
    at: Instant,
}

/// A cell that a worker has leased. Its request is counted, unless it was too large to send.
struct LeasedCell {
    loaded: LoadedColumn,
    cell: Cell,
    questions: Questions,
    body: Result<String>,
    at: Timestamp,
}

impl CellRun<'_> {
    fn work(&self) -> Result<()> {
        while self.may_go_on() {
            let connection = self.connection()?;
            let Some(leased) = self.core.write_lazily(Topic::Judge, |db| self.take(db))? else { break };
            let deadline = Instant::now() + self.core.options.deadlines.call;
            let reply = leased.body.clone().and_then(|body| connection.ask(&body, &leased.questions, deadline));
            let mut tally = self.tally.lock();
            match &reply {
                Ok(reply) => (tally.answered, tally.model) = (tally.answered + 1, Some(reply.model.clone())),
                Err(failure) => {
                    tally.failed += 1;
                    tally.failure = tally.failure.take().or((failure.code != Code::TooLarge).then(|| failure.clone()));
                }
            }
            drop(tally);
            self.core.write_lazily(Topic::Data, |db| self.finish(db, leased, reply))?;
        }
        Ok(())
    }

    fn may_go_on(&self) -> bool {
        let same_judge = self.core.manifest().judge.as_ref() == Some(self.config);
        let mut tally = self.tally.lock();
        tally.taken += 1;
        let within = tally.taken <= RUN_ROWS && self.started.elapsed() < RUN_TIME;
        within && same_judge && tally.failure.is_none() && tally.halted.is_none() && !stopped(self.stop)
    }

    /// The workers share one connection. It is replaced once a call that starts now could outlast its life.
    fn connection(&self) -> Result<Arc<dyn Connection>> {
        let (mut kept, deadlines) = (self.connection.lock(), self.core.options.deadlines);
        kept.take_if(|kept| kept.as_ref().is_ok_and(|opened| opened.at.elapsed() + deadlines.call >= CONNECTION_LIFE));
        let open =
            || Ok(Opened { connection: self.judge.connect(&self.core.root, deadlines)?.into(), at: Instant::now() });
        kept.get_or_insert_with(open).clone().map(|opened| opened.connection)
    }

    fn take(&self, db: &Db) -> Result<Option<LeasedCell>> {
        let (at, on) = (self.core.now(), db.settings()?.ai_columns);
        let Some(loaded) = LoadedColumn::load(self.core, db, self.field)?.filter(|_| on) else { return Ok(None) };
        let Some(cell) = db.cells_to_ask(self.field, 1, at)?.pop() else { return Ok(None) };
        let questions = Questions::from([(loaded.key().to_owned(), loaded.question().clone())]);
        let body = self.judge.request(&loaded.read_sources(db, cell.row_id)?, &questions);
        if body.is_ok() {
            let until_midnight = Timestamp((at.day() + 1) * DAY_MS).since(at).as_secs_f64();
            budget::reserve(db, Use::AiColumns, 1, at)
                .map_err(|spent| spent.with("retryAfterSeconds", until_midnight))?;
        }
        db.lease_cell(self.field, cell.row_id, self.core.liveness.owner()?, at + LEASE)?;
        Ok(Some(LeasedCell { loaded, cell, questions, body, at }))
    }

    fn finish(&self, db: &Db, leased: LeasedCell, reply: Result<Reply>) -> Result<()> {
        let LeasedCell { loaded, cell, body, at, .. } = leased;
        budget::refund(db, usize::from(body.is_ok() && reply.is_err()), at)?;
        // Whoever changed the cell ended its lease too.
        if !loaded.is_unchanged(db, &cell)? {
            return Ok(());
        }
        let now = self.core.now();
        match (loaded.reload(self.core, db)?, reply) {
            (None, _) => db.save_cell(self.field, &cell, None),
            (Some(loaded), Ok(Reply { model, predictions })) => {
                let recorder = Recorder::new(self.core, db, &loaded, &model);
                let mut certificate = proof::certificate(db, &loaded, &model)?;
                for prediction in predictions {
                    let is_covered = certificate.as_mut().is_some_and(|it| proof::covers(&loaded, it, &prediction));
                    let answered = loaded.suggest(&cell, &prediction, now);
                    recorder.record(answered, prediction, certificate.as_mut().filter(|_| is_covered))?;
                }
                certificate.map_or(Ok(()), |certificate| db.save_proof(&certificate))
            }
            (Some(_), Err(Error { code, message, .. })) => {
                let wait = if code == Code::TooLarge { RETRY_TOO_LARGE } else { RETRY_FAILED };
                let failed = Cell {
                    status: CellStatus::Error,
                    error: Some(format!("{code}: {message}")),
                    updated_at: now,
                    ..cell
                };
                db.save_cell(self.field, &failed, Some(now + wait.0))
            }
        }
    }
}
