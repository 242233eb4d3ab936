//! A run of the built-in judge: it learns from the examples, answers new cells and rescores the waiting ones.
//! One engine at a time has a column, under a lease.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::{Job, Work, stopped};
use crate::domain::cell::{Cell, CellStatus};
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, RowId};
use crate::domain::judge_config::{JudgeConfig, NO_ENCODER};
use crate::domain::log::Topic;
use crate::domain::page::Slice;
use crate::domain::question::UNSURE;
use crate::engine::handle::Core;
use crate::judge::local::{Head, Local, text_of};
use crate::store::{Db, Progress};

const LEASE: Duration = Duration::from_secs(120);
/// The judge learns from this many of the latest examples.
const EXAMPLES: usize = 5_000;
/// The first batch is small so that a suggestion shows at once. They double, since the encoder likes large ones.
const BATCHES: std::ops::RangeInclusive<usize> = 16..=128;
const RESCORE_BATCH: usize = 400;

fn is_taken(core: &Core, progress: &Progress) -> bool {
    progress.lease.as_ref().is_some_and(|(owner, until)| *until > core.now() && core.liveness.is_alive(owner))
}

/// An engine that lacks the encoder leaves a better model's suggestions alone until there is something to learn.
fn is_stale(progress: &Progress, model: &str, configured: &str) -> bool {
    let other_model =
        progress.scored_model.as_deref() != Some(model) && (model != NO_ENCODER || configured == NO_ENCODER);
    progress.scored_lesson != progress.lesson || other_model
}

pub fn work(core: &Core, field: FieldId, encoder: String, progress: &Progress) -> Result<Work> {
    let counts = core.read(|db| db.cell_counts(field))?;
    let stale = counts.review > 0 && is_stale(progress, &core.built_in.expected_model(core, &encoder), &encoder);
    Ok(match stale || counts.pending + counts.error > 0 {
        true if is_taken(core, progress) => Work::Taken,
        true => Work::Due(JudgeConfig::Local { encoder }),
        false => Work::Done,
    })
}

pub fn run(core: &Core, field: FieldId, encoder: &str, stop: &AtomicBool) -> Result<()> {
    let judge = core.built_in.judge(core, encoder);
    let owner = core.liveness.owner()?;
    let leased = core.write_lazily(Topic::Judge, |db| {
        let free = !is_taken(core, &db.progress(field)?);
        if free { db.lease_column(field, Some((owner, core.now() + LEASE))).map(|()| true) } else { Ok(false) }
    })?;
    if !leased {
        return Ok(());
    }
    let mut run = Run {
        core,
        judge: &judge,
        encoder,
        field,
        learned: None,
        rescored_to: None,
        batch: *BATCHES.start(),
        answered: 0,
    };
    let mut more = Ok(true);
    while more == Ok(true) && !stopped(stop) {
        more = run.step();
    }
    core.write_lazily(Topic::Data, |db| {
        if run.has_lease(&db.progress(field)?) {
            db.lease_column(field, None)?;
        }
        Job::report(db, core.now(), (run.answered, 0), judge.name())
    })?;
    more.map(drop)
}

struct Run<'a> {
    core: &'a Core,
    judge: &'a Local,
    encoder: &'a str,
    field: FieldId,
    /// The head, and the lesson that it has learned.
    learned: Option<(i64, Head)>,
    /// While the waiting cells are being rescored: the position of the last that was.
    rescored_to: Option<i64>,
    batch: usize,
    answered: usize,
}

impl Run<'_> {
    fn has_lease(&self, progress: &Progress) -> bool {
        progress.lease.as_ref().is_some_and(|(owner, _)| self.core.liveness.is_me(owner))
    }

    /// A batch of rescoring and a batch of new cells, so that neither holds the other up. Returns whether to go on.
    fn step(&mut self) -> Result<bool> {
        let (core, field) = (self.core, self.field);
        let (job, progress, on) =
            core.read(|db| Ok((Job::load(core, db, field)?, db.progress(field)?, db.settings()?.ai_columns)))?;
        let same_judge =
            matches!(&core.manifest().judge, Some(JudgeConfig::Local { encoder }) if encoder == self.encoder);
        let Some(job) = job.filter(|_| on && same_judge && self.has_lease(&progress)) else { return Ok(false) };
        if self.learned.as_ref().is_none_or(|(lesson, _)| *lesson != progress.lesson) {
            self.learned = Some((progress.lesson, self.learn(&job)?));
            // From the head of the review list, which is what a reviewer sees next.
            self.rescored_to = is_stale(&progress, self.judge.name(), self.encoder).then_some(-1);
        }
        if let Some(after) = self.rescored_to {
            let slice = Slice { limit: RESCORE_BATCH, after: Some(after), offset: 0 };
            let (cells, last) = self.read(&job, |db| db.cells_with(field, CellStatus::Review, slice))?;
            self.answer(&job, cells, progress.scored_model.as_deref() != Some(self.judge.name()))?;
            self.rescored_to = last;
            if last.is_none() {
                core.write_lazily(Topic::Judge, |db| db.mark_scored(field, progress.lesson, self.judge.name()))?;
            }
        }
        let status = if job.column.counts.pending > 0 { CellStatus::Pending } else { CellStatus::Error };
        let (cells, last) =
            self.read(&job, |db| db.cells_with(field, status, Slice { limit: self.batch, after: None, offset: 0 }))?;
        self.answered += self.answer(&job, cells, true)?;
        self.batch = (self.batch * 2).min(*BATCHES.end());
        Ok(last.is_some() || self.rescored_to.is_some())
    }

    fn learn(&self, job: &Job) -> Result<Head> {
        let mut head = self.judge.head(job.question(), |texts| self.core.features(self.judge, texts))?;
        let example = |db: &Db, id: RowId| -> Result<Option<(String, usize)>> {
            let Some(row) = db.row(&job.table, id)? else { return Ok(None) };
            let text = text_of(&row.object(&job.table, &job.table.sources(&job.column)));
            // A person who found that none fits teaches `unsure`.
            Ok(head.label_index(row.get(&job.table, self.field).unwrap_or(UNSURE)).map(|label| (text, label)))
        };
        let (texts, labels): (Vec<String>, Vec<usize>) = self.core.read(|db| {
            db.example_rows(self.field, EXAMPLES)?.into_iter().filter_map(|id| example(db, id).transpose()).collect()
        })?;
        head.learn(&self.core.features(self.judge, &texts)?, &labels);
        Ok(head)
    }

    /// Cells with their texts, from one snapshot, and the position of the last. Agents' suggestions are left out.
    #[expect(clippy::type_complexity)]
    fn read(
        &self,
        job: &Job,
        cells: impl FnOnce(&Db) -> Result<Vec<(i64, Cell)>>,
    ) -> Result<(Vec<(Cell, String)>, Option<i64>)> {
        self.core.read(|db| {
            let cells = cells(db)?;
            let last = cells.last().map(|(position, _)| *position);
            let own = cells.into_iter().map(|(_, cell)| cell).filter(|cell| cell.set_by.is_none());
            let with_text = own.map(|cell| job.state(db, cell.row_id).map(|state| (cell, text_of(&state))));
            Ok((with_text.collect::<Result<_>>()?, last))
        })
    }

    /// Returns how many answers were stored. A rescoring by the same model revises its answer and logs no new one.
    fn answer(&self, job: &Job, cells: Vec<(Cell, String)>, log: bool) -> Result<usize> {
        let Some((_, head)) = self.learned.as_ref().filter(|_| !cells.is_empty()) else { return Ok(0) };
        let (cells, texts): (Vec<Cell>, Vec<String>) = cells.into_iter().unzip();
        let readings = head.read(&self.core.features(self.judge, &texts)?);
        let (now, fingerprint) = (self.core.now(), job.question().fingerprint());
        let answers = cells
            .into_iter()
            .zip(readings)
            .map(|(asked, reading)| (job.suggest(&asked, &reading, now), asked, reading));
        let answers: Vec<_> =
            answers.filter(|(new, old, _)| log || job.is_sure(new) || looks_different(new, old)).collect();
        self.core.write_lazily(Topic::Data, |db| {
            let Some(job) = job.reload(self.core, db)? else { return Ok(0) };
            if !self.has_lease(&db.progress(self.field)?) {
                return Ok(0);
            }
            db.lease_column(self.field, Some((self.core.liveness.owner()?, now + LEASE)))?;
            let mut stored = 0;
            for (mut cell, asked, reading) in answers {
                if job.is_unchanged(db, &asked)? {
                    if log {
                        job.log(db, &mut cell, reading, (self.judge.name(), &fingerprint))?;
                    }
                    job.store(db, cell)?;
                    stored += 1;
                }
            }
            Ok(stored)
        })
    }
}

/// Whether a reviewer could tell the two apart. Most rescorings change nothing that shows, and need no write.
fn looks_different(new: &Cell, old: &Cell) -> bool {
    let shown = |cell: &Cell| {
        let runners_up: Vec<String> = cell.runners_up.iter().take(4).map(|(name, _)| name.clone()).collect();
        (cell.suggestion.clone(), cell.confidence.map(|confidence| (confidence * 100.0).round()), runners_up)
    };
    shown(new) != shown(old)
}
