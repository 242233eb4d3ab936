//! The one place where a prediction for a cell is stored, whichever judge made it.

use super::{LoadedColumn, proof};
use crate::domain::answer::Prediction;
use crate::domain::assurance::Proof;
use crate::domain::columns::cell::Cell;
use crate::domain::config::settings::Use;
use crate::domain::error::Result;
use crate::engine::columns::loaded::ACTOR;
use crate::engine::handle::Core;
use crate::store::{Db, NewAnswer};

/// Stores one model's predictions for one column, within a transaction. Each `cell` comes from [`LoadedColumn::suggest`].
pub struct Recorder<'a> {
    core: &'a Core,
    db: &'a Db<'a>,
    loaded: &'a LoadedColumn,
    model: &'a str,
    fingerprint: String,
}

impl<'a> Recorder<'a> {
    pub fn new(core: &'a Core, db: &'a Db<'a>, loaded: &'a LoadedColumn, model: &'a str) -> Self {
        Self { core, db, loaded, model, fingerprint: loaded.question().fingerprint() }
    }

    /// Logs a new prediction. It becomes the row's value if it has a `certificate` that covers it, or meets the
    /// column's threshold, and otherwise waits for review. The caller saves the certificate.
    pub fn record(&self, mut cell: Cell, prediction: Prediction, certificate: Option<&mut Proof>) -> Result<()> {
        let Self { core, db, loaded, model, ref fingerprint } = *self;
        let (at, answer) = (cell.updated_at, &prediction.answer(loaded.question(), loaded.gate.threshold()));
        let new =
            NewAnswer { at, used_for: Use::AiColumns, actor: ACTOR, model, key: loaded.key(), fingerprint, answer };
        cell.decision_id = Some(db.log_answer(None, &new)?);
        match certificate {
            Some(certificate) => proof::write_certified(core, db, loaded, certificate, cell),
            None => loaded.store_suggestion(db, cell),
        }
    }

    /// Replaces the suggestion of a waiting cell, unless the cell is no longer `old`. A model that has only learned
    /// more keeps its entry in the log, and another model gets a new one.
    pub fn revise(&self, old: &Cell, cell: Cell, prediction: Prediction, is_new_model: bool) -> Result<()> {
        let Self { db, loaded, .. } = *self;
        if !is_new_model && !loaded.is_sure(&cell) {
            // This is nearly every rescoring, so one statement both checks the cell and changes it.
            return db.rescore_cell(loaded.field.id, &cell);
        }
        if db.cell(loaded.field.id, old.row_id)?.as_ref() != Some(old) {
            return Ok(());
        }
        if is_new_model { self.record(cell, prediction, None) } else { loaded.store_suggestion(db, cell) }
    }
}
