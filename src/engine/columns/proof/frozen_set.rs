//! A column's part in a proof: freezing its answers, and drawing, writing and reopening their cells.

use crate::domain::assurance::{Check, Proof, ProofState, Spent, draw_order};
use crate::domain::columns::provenance::How;
use crate::domain::error::Result;
use crate::domain::ids::{ProofId, RowId};
use crate::domain::text::words;
use crate::domain::time::Timestamp;
use crate::engine::assurance::{self, Assured};
use crate::engine::columns::loaded::{ACTOR, LoadedColumn};
use crate::engine::handle::Core;
use crate::store::{Db, Part};

pub struct ColumnProofs<'a> {
    core: &'a Core,
    db: &'a Db<'a>,
    loaded: &'a LoadedColumn,
}

impl<'a> ColumnProofs<'a> {
    pub fn new(core: &'a Core, db: &'a Db<'a>, loaded: &'a LoadedColumn) -> Self {
        Self { core, db, loaded }
    }

    /// Freezes the answers of `rows` in a random order, by their weights, and draws the first spot checks.
    pub fn begin(&self, mut proof: Proof, rows: Vec<(RowId, f64)>) -> Result<ProofId> {
        let (db, field) = (self.db, self.loaded.field.id);
        db.add_proof(field, &mut proof)?;
        let id = proof.id;
        let rows = draw_order(rows, &mut self.core.random.lock());
        for (number, row) in (0..).zip(rows) {
            db.freeze(field, id, (Part::Set, number), row)?;
        }
        db.hold_set(field, id)?;
        self.save(&proof, Some(&format!("froze {} for spot checks", words::count(proof.trial.size, "answer"))))?;
        assurance::evaluate(self, proof)?;
        Ok(id)
    }
}

impl Assured for ColumnProofs<'_> {
    fn draw(&self, proof: ProofId, number: u64) -> Result<()> {
        self.db.draw(self.loaded.ids(), proof, Part::Set, number)
    }

    fn write(&self, proof: &Proof) -> Result<u64> {
        // Only a certificate's model answers later rows.
        if proof.state != ProofState::Certified {
            self.db.drop_model(proof.id)?;
        }
        self.db.write_set(self.loaded.ids(), (proof.id, Part::Set), (ACTOR, How::Proven), self.now())
    }

    fn reopen(&self, proof: &Proof) -> Result<()> {
        let (db, field) = (self.db, self.loaded.field.id);
        for part in [Part::Set, Part::Later] {
            db.release(self.loaded.ids(), proof.id, (part, 0), self.now())?;
        }
        if proof.state == ProofState::Checking {
            db.drop_later(proof.id)?;
            return db.hold_set(field, proof.id);
        }
        db.drop_frozen(proof.id)?;
        db.drop_model(proof.id)?;
        db.advance_training_version(field)
    }

    fn verdicts(&self, proof: ProofId) -> Result<Vec<Option<Check>>> {
        let verdicts = self.db.verdicts(self.loaded.field.id, proof, Part::Set)?;
        Ok(verdicts.into_iter().map(|drawn| drawn.check).collect())
    }

    fn proofs_in(&self, state: ProofState) -> Result<Vec<Proof>> {
        self.db.proofs_in(self.loaded.field.id, state)
    }

    fn save(&self, proof: &Proof, news: Option<&str>) -> Result<()> {
        self.db.save_proof(proof)?;
        let Some(news) = news else { return Ok(()) };
        let line = format!("{} of {}: {news}", self.loaded.field.name, self.loaded.table.name);
        self.db.add_activity(self.now(), ACTOR, "columns.proof", &line)
    }

    fn spent(&self) -> Result<Spent> {
        Ok(self.db.progress(self.loaded.field.id)?.spent)
    }

    fn set_spent(&self, spent: Spent) -> Result<()> {
        self.db.set_spent(self.loaded.field.id, spent)
    }

    fn now(&self) -> Timestamp {
        self.core.now()
    }
}
