//! A run of a hosted judge. Each worker leases one cell and counts its request in one transaction, asks, and
//! commits the answer at once, so a crash costs only the requests that were in flight.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Job, Work, proof, stopped};
use crate::domain::cell::{Cell, CellStatus};
use crate::domain::error::{Code, Error, Result};
use crate::domain::ids::FieldId;
use crate::domain::judge_config::{HostedConfig, JudgeConfig};
use crate::domain::log::Topic;
use crate::domain::question::Questions;
use crate::domain::settings::Use;
use crate::domain::time::{DAY_MS, Span, Timestamp};
use crate::engine::decisions::{AT_ONCE, budget};
use crate::engine::handle::Core;
use crate::judge::hosted::{self, Hosted, Reply};
use crate::store::Db;

const RUN_ROWS: usize = 2_000;
const RUN_TIME: Duration = Duration::from_secs(240);
/// Longer than any call, so it runs out only on an engine that hangs.
const LEASE: Duration = Duration::from_secs(120);
const RETRY_FAILED: Span = Span::seconds(300);
/// A row that is too large stays so until it is edited, which has it asked again at once.
const RETRY_TOO_LARGE: Span = Span::days(1);

pub fn work(core: &Core, field: FieldId, judge: JudgeConfig) -> Result<Work> {
    let (alive, dead): (Vec<String>, Vec<String>) =
        core.read(|db| db.cell_owners(field))?.into_iter().partition(|owner| core.liveness.is_alive(owner));
    for owner in dead {
        core.write_lazily(Topic::Data, |db| db.release_cells(field, &owner))?;
    }
    Ok(match core.read(|db| db.cells_to_ask(field, 1, core.now()))?.is_empty() {
        false => Work::Due(judge),
        true if alive.is_empty() => Work::Done,
        true => Work::Taken,
    })
}

pub fn run(core: &Core, field: FieldId, config: &HostedConfig, stop: &AtomicBool) -> Result<()> {
    let run =
        Run { core, field, config, stop, started: Instant::now(), client: Mutex::default(), tally: Mutex::default() };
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
            db.mark_scored(field, db.progress(field)?.lesson, model)?;
        }
        Job::report(db, core.now(), (answered, failed), model.as_deref().unwrap_or(&config.model))
    })?;
    proof::tend(core, field, None)?;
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

struct Run<'a> {
    core: &'a Core,
    field: FieldId,
    config: &'a HostedConfig,
    stop: &'a AtomicBool,
    started: Instant,
    client: Mutex<Option<Result<Arc<Hosted>>>>,
    tally: Mutex<Tally>,
}

/// A leased cell. Its request is counted, unless it was too large to send.
struct Task {
    job: Job,
    cell: Cell,
    questions: Questions,
    body: Result<String>,
    at: Timestamp,
}

impl Run<'_> {
    fn work(&self) -> Result<()> {
        while self.may_go_on() {
            let client = self.client()?;
            let Some(task) = self.core.write_lazily(Topic::Judge, |db| self.take(db))? else { break };
            let reply = task.body.clone().and_then(|body| client.ask(&body, &task.questions, client.deadline()));
            let mut tally = self.tally.lock();
            match &reply {
                Ok(reply) => (tally.answered, tally.model) = (tally.answered + 1, Some(reply.model.clone())),
                Err(failure) => {
                    tally.failed += 1;
                    tally.failure = tally.failure.take().or((failure.code != Code::TooLarge).then(|| failure.clone()));
                }
            }
            drop(tally);
            self.core.write_lazily(Topic::Data, |db| self.finish(db, task, reply))?;
        }
        Ok(())
    }

    fn may_go_on(&self) -> bool {
        let same_judge = matches!(&self.core.manifest().judge, Some(JudgeConfig::Hosted(now)) if **now == *self.config);
        let mut tally = self.tally.lock();
        tally.taken += 1;
        let within = tally.taken <= RUN_ROWS && self.started.elapsed() < RUN_TIME;
        within && same_judge && tally.failure.is_none() && tally.halted.is_none() && !stopped(self.stop)
    }

    /// Made again before the key has been held for a minute.
    fn client(&self) -> Result<Arc<Hosted>> {
        let mut client = self.client.lock();
        client.take_if(|client| client.as_ref().is_ok_and(|client| !client.is_fresh()));
        client
            .get_or_insert_with(|| {
                Hosted::connect(self.config, &self.core.root, self.core.options.deadlines).map(Arc::new)
            })
            .clone()
    }

    fn take(&self, db: &Db) -> Result<Option<Task>> {
        let (at, on) = (self.core.now(), db.settings()?.ai_columns);
        let Some(job) = Job::load(self.core, db, self.field)?.filter(|_| on) else { return Ok(None) };
        let Some(cell) = db.cells_to_ask(self.field, 1, at)?.pop() else { return Ok(None) };
        let questions = Questions::from([(job.key().to_owned(), job.question().clone())]);
        let body = hosted::request(&self.config.model, &job.state(db, cell.row_id)?, &questions);
        if body.is_ok() {
            let until_midnight = Timestamp((at.day() + 1) * DAY_MS).since(at).as_secs_f64();
            budget::reserve(db, Use::AiColumns, 1, at)
                .map_err(|spent| spent.with("retryAfterSeconds", until_midnight))?;
        }
        db.lease_cell(self.field, cell.row_id, self.core.liveness.owner()?, at + LEASE)?;
        Ok(Some(Task { job, cell, questions, body, at }))
    }

    fn finish(&self, db: &Db, task: Task, reply: Result<Reply>) -> Result<()> {
        let Task { job, cell, body, at, .. } = task;
        budget::refund(db, usize::from(body.is_ok() && reply.is_err()), at)?;
        // Whoever changed the cell ended its lease too.
        if !job.is_unchanged(db, &cell)? {
            return Ok(());
        }
        let (now, fingerprint) = (self.core.now(), job.question().fingerprint());
        match (job.reload(self.core, db)?, reply) {
            (None, _) => db.save_cell(self.field, &cell, None),
            (Some(job), Ok(Reply { model, readings })) => readings.into_iter().try_for_each(|reading| {
                let (mut answered, mut proof) =
                    (job.suggest(&cell, &reading, now), proof::certificate(db, &job, &model)?);
                let is_covered = proof.as_mut().is_some_and(|proof| proof::covers(&job, proof, &reading));
                job.log(db, &mut answered, reading, (&model, &fingerprint))?;
                match proof.as_mut().filter(|_| is_covered) {
                    Some(proof) => proof::write_later(self.core, db, &job, proof, answered)?,
                    None => job.store(db, answered)?,
                }
                proof.iter().try_for_each(|proof| db.save_proof(proof))
            }),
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
