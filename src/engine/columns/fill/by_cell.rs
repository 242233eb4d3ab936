//! A run of a judge that takes one request for each cell. Each worker leases a cell and counts its request in one
//! transaction, asks, and commits the answer at once, so a crash costs only the requests that were in flight.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::record::Recorder;
use super::{LoadedColumn, Work, proof, stopped};
use crate::domain::answer::Prediction;
use crate::domain::answer::question::Questions;
use crate::domain::answer::usage::Usage;
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::config::judge::{JudgeConfig, is_moving_name};
use crate::domain::config::settings::Use;
use crate::domain::error::{Error, Result};
use crate::domain::ids::{FieldId, ProofId};
use crate::domain::log::Topic;
use crate::domain::time::{DAY_MS, Span, Timestamp};
use crate::engine::columns::learn::learner::ColumnLearner;
use crate::engine::handle::Core;
use crate::engine::judges::{AT_ONCE, budget};
use crate::judge::{Connection, Judge};
use crate::store::{Db, StoredAnswer};

const RUN_ROWS: usize = 2_000;
const RUN_TIME: Duration = Duration::from_secs(240);
/// Longer than any call, so it runs out only on an engine that hangs.
const LEASE: Duration = Duration::from_secs(120);
/// A connection holds the key, and so starts no call after about half a minute.
const CONNECTION_LIFE: Duration = Duration::from_secs(58);
const RETRY_FAILED: Span = Span::seconds(300);
/// A row that is too large, or that the model refuses, stays so until it is edited, which has it asked again at once.
const RETRY_REFUSED: Span = Span::days(1);
/// If the model refuses this many rows and answers none, the fault is not in the rows.
const MOST_REFUSED: usize = AT_ONCE;

pub fn work(core: &Core, field: FieldId) -> Result<Work> {
    let (alive, dead): (Vec<String>, Vec<String>) =
        core.read(|db| db.cell_owners(field))?.into_iter().partition(|owner| core.liveness.is_alive(owner));
    for owner in dead {
        core.write_lazily(Topic::Data, |db| db.release_cells(field, &owner))?;
    }
    Ok(match core.read(|db| db.cells_to_ask(field, 1, core.now()))?.is_empty() {
        false => Work::Due,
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
        let learns = LoadedColumn::load(core, db, field)?.is_some_and(|loaded| loaded.learns());
        match &model {
            // That has the learner go over the new answers.
            Some(_) if learns => db.advance_training_version(field)?,
            Some(model) => db.mark_scored(field, db.progress(field)?.training_version, model)?,
            None => {}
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
    /// Those among the failed that the model read, and gave no answer to.
    refused: usize,
    model: Option<String>,
    /// The provider's first failure.
    failure: Option<Error>,
    /// What else stopped the run: the budget, the key, the database.
    halted: Option<Error>,
}

impl Tally {
    fn count(&mut self, answer: &Result<(StoredAnswer, Usage)>) {
        let failure = match answer {
            Ok((answer, _)) => return (self.answered, self.model) = (self.answered + 1, Some(answer.model.clone())),
            Err(failure) => failure,
        };
        self.failed += 1;
        self.refused += usize::from(budget::is_billed(answer));
        if !failure.is_caused_by_input() || (self.answered == 0 && self.refused >= MOST_REFUSED) {
            self.failure.get_or_insert_with(|| failure.clone());
        }
    }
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

/// A cell that a worker has leased. Its request is counted, unless it was too large to send or is answered already.
struct LeasedCell {
    loaded: LoadedColumn,
    cell: Cell,
    questions: Questions,
    body: Result<String>,
    stored: Option<StoredAnswer>,
    at: Timestamp,
}

impl CellRun<'_> {
    fn work(&self) -> Result<()> {
        while self.may_go_on() {
            let connection = self.connection()?;
            let Some(leased) = self.core.write_lazily(Topic::Judge, |db| self.take(db))? else { break };
            let answer = self.ask(&*connection, &leased);
            self.tally.lock().count(&answer);
            let proven = answer.as_ref().ok().map(|(answer, _)| self.ask_certified_model(&leased, answer));
            // The answer is paid for, so it is stored even if the learner has failed.
            let certified = proven.clone().and_then(Result::ok).flatten();
            self.core.write_lazily(Topic::Data, |db| self.finish(db, leased, answer, certified))?;
            proven.transpose()?;
        }
        Ok(())
    }

    fn ask(&self, connection: &dyn Connection, leased: &LeasedCell) -> Result<(StoredAnswer, Usage)> {
        if let Some(stored) = &leased.stored {
            return Ok((stored.clone(), Usage::default()));
        }
        let deadline = Instant::now() + self.judge.call_time(self.core.options.deadlines);
        let mut reply = connection.ask(&leased.body.clone()?, &leased.questions, deadline)?;
        let prediction = reply.predictions.pop().ok_or_else(|| Error::internal("The judge gave no answer."))?;
        Ok((StoredAnswer { model: reply.model, prediction }, Usage { requests: 1, ..reply.usage }))
    }

    /// In a column that learns, what its certificate's model makes of the row and this answer.
    fn ask_certified_model(&self, leased: &LeasedCell, answer: &StoredAnswer) -> Result<Option<(ProofId, Prediction)>> {
        let (core, loaded) = (self.core, &leased.loaded);
        let Some(encoder) = loaded.encoder() else { return Ok(None) };
        let Some(proof) = core.read(|db| proof::certificate(db, loaded, &answer.model))? else { return Ok(None) };
        let mut input = core.read(|db| loaded.read_input(db, leased.cell.row_id))?;
        let Some(own) = input.outside.first_mut() else { return Ok(None) };
        *own = Some(answer.prediction.clone());
        let learner = ColumnLearner::of(core, &core.built_in.judge(core, encoder), loaded);
        Ok(learner.predict_certified(proof.id, &[input])?.and_then(|mut one| Some((proof.id, one.pop()?))))
    }

    fn may_go_on(&self) -> bool {
        let mut tally = self.tally.lock();
        tally.taken += 1;
        let within = tally.taken <= RUN_ROWS && self.started.elapsed() < RUN_TIME;
        within && tally.failure.is_none() && tally.halted.is_none() && !stopped(self.stop)
    }

    /// The workers share one connection. It is replaced once a call that starts now could outlast its life.
    fn connection(&self) -> Result<Arc<dyn Connection>> {
        let (mut kept, deadlines) = (self.connection.lock(), self.core.options.deadlines);
        kept.take_if(|kept| kept.as_ref().is_ok_and(|opened| opened.at.elapsed() + deadlines.call >= CONNECTION_LIFE));
        let open = || {
            Ok(Opened {
                connection: self.judge.connect(self.core.judge_folder(), deadlines)?.into(),
                at: Instant::now(),
            })
        };
        kept.get_or_insert_with(open).clone().map(|opened| opened.connection)
    }

    fn take(&self, db: &Db) -> Result<Option<LeasedCell>> {
        let (at, on) = (self.core.now(), db.settings()?.ai_columns);
        let Some(loaded) =
            LoadedColumn::load(self.core, db, self.field)?.filter(|it| on && it.asked() == Some(self.config))
        else {
            return Ok(None);
        };
        let Some(cell) = db.cells_to_ask(self.field, 1, at)?.pop() else { return Ok(None) };
        let questions = Questions::from([(loaded.key().to_owned(), loaded.question().clone())]);
        let body = self.judge.request(&loaded.read_sources(db, cell.row_id)?, &questions);
        let stored =
            body.as_ref().ok().map(|body| db.answer_to(self.field, cell.row_id, &self.config.identity(), body));
        let stored = stored.transpose()?.flatten();
        if body.is_ok() && stored.is_none() {
            let until_midnight = Timestamp((at.day() + 1) * DAY_MS).since(at).as_secs_f64();
            budget::reserve(db, Use::AiColumns, 1, at)
                .map_err(|spent| spent.with("retryAfterSeconds", until_midnight))?;
        }
        db.lease_cell(self.field, cell.row_id, self.core.liveness.owner()?, at + LEASE)?;
        Ok(Some(LeasedCell { loaded, cell, questions, body, stored, at }))
    }

    fn finish(
        &self,
        db: &Db,
        leased: LeasedCell,
        answer: Result<(StoredAnswer, Usage)>,
        certified: Option<(ProofId, Prediction)>,
    ) -> Result<()> {
        let LeasedCell { loaded, cell, body, at, .. } = leased;
        match &answer {
            Ok((_, usage)) => db.add_usage(self.field, *usage)?,
            Err(_) if budget::is_billed(&answer) => {
                db.add_usage(self.field, Usage { requests: 1, ..Usage::default() })?
            }
            Err(_) => budget::refund(db, usize::from(body.is_ok()), at)?,
        }
        // It is kept even if the cell has changed meanwhile, as it does when a reviewer's decision is undone.
        if let (Ok((answer, _)), Ok(body), Some(_)) = (&answer, &body, db.cell(self.field, cell.row_id)?) {
            db.save_outside_answer(self.field, &cell, (&self.config.identity(), body), answer)?;
        }
        // Whoever changed the cell ended its lease too.
        if !loaded.is_unchanged(db, &cell)? {
            return Ok(());
        }
        match (loaded.reload(self.core, db)?, answer) {
            (None, _) => db.save_cell(self.field, &cell, None),
            (Some(loaded), Ok((answer, _))) => self.record(db, &loaded, &cell, answer, certified),
            (Some(_), Err(error)) => {
                let (now, wait) =
                    (self.core.now(), if error.is_caused_by_input() { RETRY_REFUSED } else { RETRY_FAILED });
                let error = Some(format!("{}: {}", error.code, error.message));
                let failed = Cell { status: CellStatus::Error, error, updated_at: now, ..cell };
                db.save_cell(self.field, &failed, Some(now + wait.0))
            }
        }
    }

    /// The answer is the suggestion, unless a certificate covers the row: then that is what the certified model says.
    fn record(
        &self,
        db: &Db,
        loaded: &LoadedColumn,
        cell: &Cell,
        answer: StoredAnswer,
        certified: Option<(ProofId, Prediction)>,
    ) -> Result<()> {
        let (StoredAnswer { model, prediction }, now) = (answer, self.core.now());
        let recorder = Recorder::new(self.core, db, loaded, &model);
        // Behind a moving name there may be another model by now than the one that was proven.
        let mut certificate = proof::certificate(db, loaded, &model)?.filter(|_| !is_moving_name(&model));
        let proven = match (&certificate, certified) {
            (Some(proof), Some((id, proven))) if proof.id == id => Some(proven),
            (Some(_), None) if !loaded.learns() => Some(prediction.clone()),
            _ => None,
        };
        let Some((proven, certificate)) = proven.zip(certificate.as_mut()) else {
            return recorder.record(loaded.suggest(cell, &prediction, now), prediction, None);
        };
        match proof::covers(loaded, certificate, cell.row_id, &proven) {
            true => recorder.record(loaded.suggest(cell, &proven, now), proven, Some(certificate))?,
            false => recorder.record(loaded.suggest(cell, &prediction, now), prediction, None)?,
        }
        db.save_proof(certificate)
    }
}
