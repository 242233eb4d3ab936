//! One pass of the built-in judge over the waiting cells. It ends by picking those that would teach it most.

use std::sync::Arc;

use super::by_batch::write;
use super::record::Recorder;
use super::{LoadedColumn, proof};
use crate::domain::assurance::Goal;
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::error::Result;
use crate::domain::ids::RowId;
use crate::domain::page::Slice;
use crate::domain::tables::table::AiColumn;
use crate::engine::columns::learn::learner::ColumnLearner;
use crate::engine::handle::Core;
use crate::judge::Input;
use crate::judge::builtin::{Model, pick_diverse};
use crate::store::{Db, Progress};

/// Small enough that a reviewer's decision is not kept waiting behind its transaction.
const BATCH: usize = 1_000;
/// The head of the review list, which a reviewer sees next, is rescored first.
const HEAD: usize = 60;
/// Picks are a hundredth of the waiting cells, within these limits, out of four times as many close calls.
const PICKS: (usize, usize) = (120, 900);
/// The share of the picks that are drawn at random, at first and after `EARLY` reviews. Close calls alone would not
/// tell how often the judge is wrong where it is sure.
const RANDOM_SHARES: (f64, f64) = (0.125, 0.02);
const EARLY: u64 = 80;

pub struct Pass {
    column: AiColumn,
    training_version: i64,
    /// Another model scored the cells last, so each answer is a new one in the log.
    is_new_model: bool,
    name: String,
    /// Learned when the first cell needs it.
    model: Option<Arc<Model>>,
    /// The last row that was rescored, once the head of the list is done.
    after: Option<RowId>,
    /// The closest calls, or under a recall goal the likeliest rows.
    closest: Vec<(f64, RowId)>,
    /// The rows that drew the lowest lots.
    random: Vec<(u64, RowId)>,
}

impl Pass {
    pub fn new(loaded: &LoadedColumn, progress: &Progress, name: &str) -> Self {
        Self {
            column: loaded.column.clone(),
            training_version: progress.training_version,
            is_new_model: progress.scored_model.as_deref() != Some(name),
            name: name.to_owned(),
            model: None,
            after: None,
            closest: Vec::new(),
            random: Vec::new(),
        }
    }

    pub fn is_for(&self, loaded: &LoadedColumn) -> bool {
        self.column.asks_the_same(&loaded.column)
    }

    pub fn model(&self) -> Option<Arc<Model>> {
        self.model.clone()
    }

    /// Rescores a batch. Returns the pass unless it has ended.
    pub fn step(mut self, core: &Core, learner: &ColumnLearner) -> Result<Option<Self>> {
        let loaded = learner.loaded;
        let (cells, inputs): (Vec<Cell>, Vec<Input>) = core.read(|db| {
            self.next_cells(db, loaded)?
                .into_iter()
                .map(|cell| loaded.read_input(db, cell.row_id).map(|input| (cell, input)))
                .collect()
        })?;
        let is_head = self.after.is_none();
        if cells.is_empty() && !is_head {
            return self.end(core, learner).map(|()| None);
        }
        self.after = cells.last().filter(|_| !is_head).map(|cell| cell.row_id).or(Some(RowId(0)));
        if cells.is_empty() {
            return self.step(core, learner);
        }
        let model = self.model.insert(self.model.clone().map_or_else(|| learner.model(), Ok)?);
        let (now, mut changed) = (core.now(), Vec::new());
        for (old, prediction) in cells.into_iter().zip(learner.predict(model, &inputs)?) {
            let mut new = loaded.suggest(&old, &prediction, now);
            if !is_head {
                let options = loaded.question().options().len();
                let rank = sought(loaded).map_or(new.margin(), |option| -new.chance_of(option, options));
                self.closest.push((rank, new.row_id));
                self.random.push((core.random.lock().u64(..), new.row_id));
            }
            // Picks keep their places until the new ones are known.
            new.priority = if old.priority.is_pick() { old.priority } else { new.priority };
            if self.is_new_model || loaded.is_sure(&new) || looks_different(&new, &old) {
                changed.push((new, old, prediction));
            }
        }
        self.closest.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.closest.truncate(4 * picks(loaded));
        self.random.sort_unstable();
        self.random.truncate(picks(loaded));
        write(core, loaded, |db, loaded| {
            let recorder = Recorder::new(core, db, loaded, &self.name);
            for (new, old, prediction) in changed {
                recorder.revise(&old, new, prediction, self.is_new_model)?;
            }
            Ok(())
        })?;
        Ok(Some(self))
    }

    fn next_cells(&self, db: &Db, loaded: &LoadedColumn) -> Result<Vec<Cell>> {
        match self.after {
            Some(row) => db.cells_to_rescore(loaded.field.id, row, BATCH),
            None if self.is_new_model => Ok(Vec::new()),
            None => {
                let head =
                    db.cells_with(loaded.field.id, CellStatus::Review, Slice { limit: HEAD, after: None, offset: 0 })?;
                let head = head.into_iter().map(|(_, cell)| cell);
                Ok(head.filter(|cell| !cell.priority.is_frozen() && cell.set_by.is_none()).collect())
            }
        }
    }

    /// Close calls teach most, but two that are alike teach little more than one.
    fn end(self, core: &Core, learner: &ColumnLearner) -> Result<()> {
        let (loaded, mut picked) = (learner.loaded, Vec::new());
        // Before the first review of outside answers, nothing tells which are doubtful, and they come in an even order.
        let is_taught = |model: &&Arc<Model>| !loaded.has_outside_answers() || model.builds_on_outside_answers();
        if sought(loaded).is_some() {
            picked = self.closest.iter().take(picks(loaded)).map(|(_, row)| *row).collect();
        } else if let Some(model) = self.model.as_ref().filter(is_taught) {
            let texts: Vec<String> =
                core.read(|db| self.closest.iter().map(|(_, row)| loaded.text(db, *row)).collect())?;
            let points = learner.points(model.pool(), &texts)?;
            picked = pick_diverse(&points, picks(loaded)).into_iter().map(|i| self.closest[i].1).collect();
        }
        let picked = self.with_random_rows(core, loaded, picked);
        let is_stored = write(core, loaded, |db, loaded| {
            db.set_picks(loaded.field.id, &picked)?;
            db.mark_scored(loaded.field.id, self.training_version, &self.name).map(|()| true)
        })?;
        if is_stored { proof::update_plan(core, loaded.field.id, self.model.as_deref()) } else { Ok(()) }
    }

    fn with_random_rows(&self, core: &Core, loaded: &LoadedColumn, picked: Vec<RowId>) -> Vec<RowId> {
        let share = if loaded.column.counts.manual < EARLY { RANDOM_SHARES.0 } else { RANDOM_SHARES.1 };
        let (mut random, mut rows) = (self.random.iter().map(|(_, row)| *row), indexmap::IndexSet::new());
        for row in picked {
            while core.random.lock().f64() < share {
                rows.extend(random.next());
            }
            rows.insert(row);
        }
        rows.into_iter().collect()
    }
}

fn sought(loaded: &LoadedColumn) -> Option<&str> {
    loaded.gate.goal().and_then(Goal::sought)
}

fn picks(loaded: &LoadedColumn) -> usize {
    (loaded.column.counts.review as usize / 100).clamp(PICKS.0, PICKS.1)
}

/// Most rescorings change nothing that a reviewer or a plan could tell, and need no write.
fn looks_different(new: &Cell, old: &Cell) -> bool {
    let names = |cell: &Cell| {
        cell.runners_up
            .iter()
            .take(4)
            .filter(|(_, share)| *share >= 0.005)
            .map(|(name, _)| name.clone())
            .collect::<Vec<_>>()
    };
    let moved = match (new.confidence, old.confidence) {
        (Some(new), Some(old)) => (new - old).abs() > 0.002 + (1.0 - new) / 50.0,
        (new, old) => new != old,
    };
    moved || new.suggestion != old.suggestion || names(new) != names(old)
}
