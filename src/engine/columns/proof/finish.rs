//! Stopping early: the remaining suggestions are written with no proof, and with an interval for their errors.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::attempts::unsure;
use super::{ColumnProofs, advance};
use crate::domain::actor::Need;
use crate::domain::assurance::{ErrorInterval, Proof, ProofKind, ProofState, Trial};
use crate::domain::columns::provenance::How;
use crate::domain::config::settings::Use;
use crate::domain::error::{Error, Result};
use crate::domain::ids::RowId;
use crate::domain::log::Topic;
use crate::domain::text::words;
use crate::engine::assurance::{self, Assured};
use crate::engine::columns::loaded::{ACTOR, LoadedColumn};
use crate::engine::columns::show::{Column, show};
use crate::engine::{About, Context, Operation};
use crate::store::{Db, Part};

names! {
    /// A step of finishing early.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum FinishStep {
        /// Draws random spot checks of the suggestions that would be written. Checks that are under way serve too.
        #[default]
        Check = "check",
        /// Writes them, marked unproven, and records a 95% interval from the checks so far.
        Write = "write",
        /// Takes either step back.
        Undo = "undo",
    }
}

/// Ends the review of a column early. Cells with no suggestion that could be written go on waiting.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct FinishReview {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
    /// What to do.
    #[serde(default)]
    pub step: FinishStep,
}

impl Operation for FinishReview {
    type Reply = Column;
    const ABOUT: About = About::new("review.finish", Need::Reviewer, "finish a review");

    fn audit(&self) -> Option<String> {
        let verb = match self.step {
            FinishStep::Check => "drew checks for finishing",
            FinishStep::Write => "wrote the remaining suggestions of",
            FinishStep::Undo => "took back finishing",
        };
        Some(format!("{verb} {} of {}", self.field, self.table))
    }

    fn run(self, cx: &Context) -> Result<Column> {
        cx.actor.check(Need::WRITE, Self::ABOUT.doing)?;
        cx.write(Topic::Data, |db| {
            let loaded = LoadedColumn::named(cx.core, db, &self.table, &self.field)?;
            if loaded.column.advisory {
                return Err(Error::forbidden(format!(
                    "'{}' is advisory, so each of its cells needs a decision of its own. Review them one by one.",
                    loaded.field.name
                )));
            }
            db.settings()?.require(Use::AiColumns)?;
            let finish = Finish { cx, db, loaded: &loaded, proofs: ColumnProofs::new(cx.core, db, &loaded) };
            match self.step {
                FinishStep::Check => finish.checked().map(drop),
                FinishStep::Write => finish.write(),
                FinishStep::Undo => finish.undo(),
            }?;
            db.outdate_plan(loaded.field.id)?;
            show(cx, db, &self.table, &self.field)
        })
    }
}

struct Finish<'a> {
    cx: &'a Context<'a>,
    db: &'a Db<'a>,
    loaded: &'a LoadedColumn,
    proofs: ColumnProofs<'a>,
}

impl Finish<'_> {
    fn remaining(&self) -> Result<Vec<RowId>> {
        let cells = self.db.candidates(self.loaded.field.id, (true, &[]), [unsure(self.loaded), None], |_| 0.0)?;
        Ok(cells.into_iter().map(|cell| cell.row).collect())
    }

    /// The attempt whose checks are of the remaining suggestions.
    fn checked(&self) -> Result<Proof> {
        let (LoadedColumn { field, column, answering, .. }, db) = (self.loaded, self.db);
        if column.counts.pending > 0 && column.problem.is_none() {
            let rows = words::count(column.counts.pending, "row");
            return Err(Error::conflict(format!("The judge has yet to answer {rows}. Fill the column first.")));
        }
        advance(self.cx.core, db, self.loaded)?;
        if let Some(proof) = self.proofs.proofs_in(ProofState::Checking)?.pop() {
            // The checks of a recall goal ask another question, and those of a batch are of other cells.
            if proof.kind != ProofKind::Batch && proof.aim().sought().is_none() {
                return Ok(proof);
            }
            assurance::end(&self.proofs, proof, ProofState::Withdrawn, "A person chose to finish early.".into())?;
        }
        db.abandon_later_checks(field.id)?;
        let rows: Vec<_> = self.remaining()?.into_iter().map(|row| (row, 1.0)).collect();
        if rows.is_empty() {
            return Err(Error::conflict(format!(
                "No suggestion waits in '{}', so there is nothing to write.",
                field.name
            )));
        }
        let trial = Trial { size: rows.len() as u64, max_error: 1.0, expected_error: 0.0, stake: 0.0 };
        let proof = Proof::new(trial, 1.0, (answering.clone()?.identity(), String::new()), self.cx.now());
        let id = self.proofs.begin(Proof { kind: ProofKind::Finish, ..proof }, rows)?;
        db.proof(id)?.ok_or_else(|| Error::internal("A new proof is missing."))
    }

    fn write(&self) -> Result<()> {
        let (proof, db, field) = (self.checked()?, self.db, self.loaded.field.id);
        let write = |part| db.write_set(self.loaded.ids(), (proof.id, part), (ACTOR, How::Finished), self.cx.now());
        let inside = write(Part::Set)?;
        db.abandon_later_checks(field)?;
        for (number, row) in (1..).zip(self.remaining()?) {
            db.freeze(field, proof.id, (Part::Later, number), (row, 1.0))?;
        }
        let outside = write(Part::Later)?;
        let checks = assurance::unbroken(&self.proofs.verdicts(proof.id)?);
        let interval = ErrorInterval::of(proof.evidence(&checks), inside + outside, outside);
        let news = format!("wrote {} with no proof", words::count(interval.answers, "answer"));
        let (state, ended_at) = (ProofState::Finished, Some(self.cx.now()));
        self.proofs.save(&Proof { state, ended_at, interval: Some(interval), checks_left: 0, ..proof }, Some(&news))
    }

    fn undo(&self) -> Result<()> {
        let end =
            |proof| assurance::end(&self.proofs, proof, ProofState::Withdrawn, "Finishing was taken back.".into());
        let mut checking = self.proofs.proofs_in(ProofState::Checking)?.pop();
        if let Some(checks) = checking.take_if(|proof| proof.kind == ProofKind::Finish) {
            return end(checks);
        }
        let Some(proof) = self.proofs.proofs_in(ProofState::Finished)?.into_iter().next() else {
            let name = &self.loaded.field.name;
            return Err(Error::conflict(format!("'{name}' has not been finished early, so there is nothing to undo.")));
        };
        if proof.kind == ProofKind::Finish || checking.is_some() {
            return end(proof);
        }
        // The attempt whose checks were borrowed goes on.
        let proof = Proof { state: ProofState::Checking, ended_at: None, interval: None, ..proof };
        self.proofs.reopen(&proof)?;
        self.proofs.save(&proof, Some("reopened the answers that were written with no proof"))?;
        advance(self.cx.core, self.db, self.loaded)
    }
}
