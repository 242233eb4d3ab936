//! A run of the built-in judge: it learns from the examples, rescores the waiting cells, and answers new ones
//! unless an outside judge does. One engine at a time has a column, under a lease.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::record::Recorder;
use super::rescore::Pass;
use super::{LoadedColumn, Work, proof, stopped};
use crate::domain::columns::cell::CellStatus;
use crate::domain::config::judge::NO_ENCODER;
use crate::domain::error::Result;
use crate::domain::ids::FieldId;
use crate::domain::log::Topic;
use crate::domain::page::Slice;
use crate::engine::columns::learn::learner::ColumnLearner;
use crate::engine::handle::Core;
use crate::judge::builtin::Local;
use crate::store::{Db, Progress};

const LEASE: Duration = Duration::from_secs(120);
/// The first batch is small so that a suggestion shows at once. They double, since the encoder likes large ones.
const BATCHES: std::ops::RangeInclusive<usize> = 16..=512;

fn is_leased(core: &Core, progress: &Progress) -> bool {
    progress.lease.as_ref().is_some_and(|(owner, until)| *until > core.now() && core.liveness.is_alive(owner))
}

fn has_lease(core: &Core, progress: &Progress) -> bool {
    progress.lease.as_ref().is_some_and(|(owner, _)| core.liveness.is_me(owner))
}

/// Runs `work` on the column as it is now, if this engine still has it and it still asks the same.
pub fn write<T: Default>(
    core: &Core,
    loaded: &LoadedColumn,
    work: impl FnOnce(&Db, &LoadedColumn) -> Result<T>,
) -> Result<T> {
    core.write_lazily(Topic::Data, |db| match loaded.reload(core, db)? {
        Some(loaded) if has_lease(core, &db.progress(loaded.field.id)?) => {
            db.lease_column(loaded.field.id, Some((core.liveness.owner()?, core.now() + LEASE)))?;
            work(db, &loaded)
        }
        _ => Ok(T::default()),
    })
}

/// An engine that lacks the encoder leaves a better model's suggestions alone until there is something to learn.
fn is_stale(progress: &Progress, model: &str, configured: &str) -> bool {
    let is_fallback = model == NO_ENCODER && configured != NO_ENCODER;
    let other_model = progress.scored_model.as_deref().is_none_or(|scored| scored != model && !is_fallback);
    progress.scored_version != progress.training_version || other_model
}

pub fn work(core: &Core, loaded: &LoadedColumn, encoder: &str, progress: &Progress) -> Result<Work> {
    let counts = loaded.column.counts;
    let has_new = loaded.asked().is_none() && counts.pending + counts.error > 0;
    // An asked judge's answers stand as they are until there is something to learn from.
    let is_started = loaded.asked().is_none()
        || (progress.scored_model.is_some() && progress.scored_model != progress.outside_model)
        || core.read(|db| db.has_examples(loaded.field.id))?;
    let model = core.built_in.expected_model(core, encoder);
    Ok(match has_new || (is_started && counts.review > 0 && is_stale(progress, &model, encoder)) {
        true if is_leased(core, progress) => Work::Taken,
        true => Work::Due,
        false => Work::Done,
    })
}

pub fn run(core: &Core, field: FieldId, encoder: &str, stop: &AtomicBool) -> Result<()> {
    let judge = core.built_in.judge(core, encoder);
    let owner = core.liveness.owner()?;
    let leased = core.write_lazily(Topic::Judge, |db| {
        let free = !is_leased(core, &db.progress(field)?);
        if free { db.lease_column(field, Some((owner, core.now() + LEASE))).map(|()| true) } else { Ok(false) }
    })?;
    if !leased {
        return Ok(());
    }
    let mut run = BatchRun { core, judge: &judge, encoder, field, pass: None, batch: *BATCHES.start(), answered: 0 };
    let mut more = Ok(true);
    while more == Ok(true) && !stopped(stop) {
        more = run.step();
    }
    core.write_lazily(Topic::Data, |db| {
        if has_lease(core, &db.progress(field)?) {
            db.lease_column(field, None)?;
        }
        LoadedColumn::log_fill(db, core.now(), (run.answered, 0), judge.name())
    })?;
    more.map(drop)
}

struct BatchRun<'a> {
    core: &'a Core,
    judge: &'a Arc<Local>,
    encoder: &'a str,
    field: FieldId,
    /// A pass runs to its end with the model that it began with, however many reviews come in meanwhile.
    pass: Option<Pass>,
    batch: usize,
    answered: usize,
}

impl BatchRun<'_> {
    /// A batch of rescoring and a batch of new cells, so that neither holds the other up. Returns whether to go on.
    fn step(&mut self) -> Result<bool> {
        let (core, field, name) = (self.core, self.field, self.judge.name());
        let (loaded, progress, on) =
            core.read(|db| Ok((LoadedColumn::load(core, db, field)?, db.progress(field)?, db.settings()?.ai_columns)))?;
        let same_judge = loaded.as_ref().and_then(LoadedColumn::encoder) == Some(self.encoder);
        let Some(loaded) = loaded.filter(|_| on && same_judge && has_lease(core, &progress)) else { return Ok(false) };
        let learner = ColumnLearner::of(core, self.judge, &loaded);
        self.pass.take_if(|pass| !pass.is_for(&loaded));
        if self.pass.is_none() && is_stale(&progress, name, self.encoder) {
            self.pass = Some(Pass::new(&loaded, &progress, name));
        }
        let is_rescoring = self.pass.is_some();
        if let Some(pass) = self.pass.take() {
            self.pass = pass.step(core, &learner)?;
        }
        Ok(self.answer_new(&loaded, &learner)? || is_rescoring)
    }

    /// Returns whether there were any.
    fn answer_new(&mut self, loaded: &LoadedColumn, learner: &ColumnLearner) -> Result<bool> {
        let (core, name) = (self.core, self.judge.name());
        if loaded.asked().is_some() {
            return Ok(false);
        }
        let status = if loaded.column.counts.pending > 0 { CellStatus::Pending } else { CellStatus::Error };
        let slice = Slice { limit: self.batch, after: None, offset: 0 };
        let (cells, inputs): (Vec<_>, Vec<_>) = core.read(|db| {
            let cells = db.cells_with(self.field, status, slice)?.into_iter();
            cells.map(|(_, cell)| loaded.read_input(db, cell.row_id).map(|input| (cell, input))).collect()
        })?;
        if cells.is_empty() {
            return Ok(false);
        }
        self.batch = (self.batch * 2).min(*BATCHES.end());
        let certificate = core.read(|db| proof::certificate(db, loaded, name))?.map(|proof| proof.id);
        let proven = certificate.map(|id| learner.predict_certified(id, &inputs)).transpose()?.flatten();
        let mut proven = proven.map(Vec::into_iter);
        let model = self.pass.as_ref().and_then(Pass::model).map_or_else(|| learner.model(), Ok)?;
        let predictions = learner.predict(&model, &inputs)?;
        let now = core.now();
        self.answered += write(core, loaded, |db, loaded| {
            let mut proof = proof::certificate(db, loaded, name)?.filter(|proof| Some(proof.id) == certificate);
            let (recorder, mut stored) = (Recorder::new(core, db, loaded, name), 0);
            for (asked, prediction) in cells.iter().zip(predictions) {
                let proven = proven.as_mut().and_then(Iterator::next).zip(proof.as_mut());
                if !loaded.is_unchanged(db, asked)? {
                    continue;
                }
                // What the certified model is not sure of waits for review, with the latest model's suggestion.
                let proven = proven.and_then(|(it, proof)| {
                    proof::covers(loaded, proof, asked.row_id, &it).then_some((it, Some(proof)))
                });
                let (prediction, proof) = proven.unwrap_or((prediction, None));
                recorder.record(loaded.suggest(asked, &prediction, now), prediction, proof)?;
                stored += 1;
            }
            if let Some(proof) = &proof {
                db.save_proof(proof)?;
            }
            Ok(stored)
        })?;
        Ok(true)
    }
}
