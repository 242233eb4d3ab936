//! For a column and a goal: the reviews that it would take, and the attempt that should begin now, if one should.

use super::claim;
use crate::domain::answer::question::UNSURE;
use crate::domain::assurance::{
    Audit, AuditPlan, Calibration, Goal, Plan, Proof, ProofKind, ProofState, Risks, Trial, weight_of,
};
use crate::domain::columns::cell::Cell;
use crate::domain::columns::provenance::{How, Provenance};
use crate::domain::error::Result;
use crate::domain::ids::RowId;
use crate::domain::time::Timestamp;
use crate::engine::columns::loaded::LoadedColumn;
use crate::store::{Candidate, Db};

/// A judge's confidence is not believed before this many reviews, at first and after each setback.
const FIRST_REVIEWS: u64 = 30;
/// An attempt waits for the fill, unless this many cells wait already.
const PLENTY: u64 = 30_000;
/// A first audit has to spare this share of its set.
const LEAST_SAVING: f64 = 0.1;
/// An audit expects this share of the errors to lie anywhere, whatever the confidence. One that lies among the surest
/// answers unexpectedly costs many checks.
const UNFORESEEN: f64 = 0.3;
/// A later audit takes at least this many answers.
const SMALLEST_BATCH: usize = 20;

/// A proof that is ready to begin, and its rows with their weights.
pub struct Attempt {
    pub proof: Proof,
    pub rows: Vec<(RowId, f64)>,
}

impl Attempt {
    fn new(trial: Trial, threshold: f64, kind: ProofKind, rows: Vec<(RowId, f64)>) -> Self {
        let proof = Proof { kind, ..Proof::new(trial, threshold, Default::default(), Timestamp::default()) };
        Self { proof, rows }
    }
}

/// The label that is never written.
pub fn unsure(loaded: &LoadedColumn) -> Option<&'static str> {
    loaded.question().is_unsure(UNSURE).then_some(UNSURE)
}

pub fn whole_set_calibration(db: &Db, loaded: &LoadedColumn) -> Result<Calibration> {
    Ok(Calibration::for_whole_set(&db.judged_confidences(loaded.field.id, Calibration::REVIEWS)?))
}

fn calibration(db: &Db, loaded: &LoadedColumn, floor: f64) -> Result<Calibration> {
    Ok(Calibration::fit(&db.judged_confidences(loaded.field.id, Calibration::REVIEWS)?, floor))
}

pub struct Planner<'a> {
    db: &'a Db<'a>,
    loaded: &'a LoadedColumn,
    goal: &'a Goal,
    how: Provenance,
}

impl<'a> Planner<'a> {
    pub fn new(db: &'a Db<'a>, loaded: &'a LoadedColumn, goal: &'a Goal) -> Result<Self> {
        Ok(Self { db, loaded, goal, how: db.provenance(loaded.field.id)? })
    }

    /// The plan, and the attempt if it is time for one.
    pub fn plan(&self) -> Result<(Plan, Option<Attempt>)> {
        let Some(max_error) = self.goal.max_error() else { return self.audit() };
        let plan = self.trial(max_error)?;
        if let Some(batch) = self.batch(max_error)? {
            return Ok((plan, Some(batch)));
        }
        let Some((threshold, expected_error)) = plan.freeze else { return Ok((plan, None)) };
        if !self.is_ready()? {
            return Ok((plan, None));
        }
        let rows = self.db.writable_rows(self.loaded.field.id, unsure(self.loaded), threshold)?;
        let trial = Trial { size: rows.len() as u64, max_error, expected_error, stake: self.stake()? };
        let rows = rows.into_iter().map(|row| (row, 1.0)).collect();
        Ok((plan, Some(Attempt::new(trial, threshold, ProofKind::Set, rows))))
    }

    fn stake(&self) -> Result<f64> {
        let spent = self.db.progress(self.loaded.field.id)?.spent;
        Ok(if self.goal.max_error().is_some() { spent.next_stake() } else { spent.next_audit_stake() })
    }

    fn examples(&self) -> Option<u64> {
        self.loaded.learns().then_some(self.loaded.column.counts.manual)
    }

    fn is_filled(&self) -> bool {
        let column = &self.loaded.column;
        column.counts.pending == 0 || column.problem.is_some() || column.counts.review >= PLENTY
    }

    fn is_ready(&self) -> Result<bool> {
        Ok(self.is_filled() && self.db.reviews_since_setback(self.loaded.field.id, FIRST_REVIEWS)? == FIRST_REVIEWS)
    }

    /// Checks of later rows that still wait are not passed over for a new draw.
    fn is_watch_answered(&self) -> Result<bool> {
        let Some(certificate) = self.db.proofs_in(self.loaded.field.id, ProofState::Certified)?.pop() else {
            return Ok(true);
        };
        Ok(certificate.watch.waiting() == 0)
    }

    /// Rows that come one by one gather until their checks are a tenth of them. A file is checked at once.
    fn is_batch_due(&self, cells: &[Candidate], checks: u64) -> Result<bool> {
        let size = cells.len() as u64;
        if cells.len() < SMALLEST_BATCH || checks * 2 > size || !self.is_filled() || !self.is_watch_answered()? {
            return Ok(false);
        }
        let rows = cells.iter().map(|cell| cell.row);
        Ok(checks * 10 <= size || checks * 2 <= self.db.largest_arrival(self.loaded.table.id, rows)?)
    }

    fn trial(&self, max_error: f64) -> Result<Plan> {
        let (db, field) = (self.db, self.loaded.field.id);
        let failed = db.current_proof(field)?.filter(|it| it.state == ProofState::Failed && it.audit.is_none());
        let surprise = failed.map_or(0.0, |proof| proof.trial.likely_error(proof.sample) - proof.trial.expected_error);
        let calibration = calibration(db, self.loaded, (surprise / 2.0).clamp(0.0, max_error / 4.0))?;
        let (answers, waiting) =
            (db.writable_confidences(field, unsure(self.loaded))?, self.loaded.column.counts.review);
        Ok(Plan::of(&answers, waiting, &calibration, self.examples(), (max_error, self.stake()?)))
    }

    /// The trial of the unproven cells, if it is due.
    fn batch(&self, max_error: f64) -> Result<Option<Attempt>> {
        if self.how.unproven == self.how.finished {
            return Ok(None);
        }
        let sureness = |cell: &Cell| cell.confidence.unwrap_or(0.5);
        let cells = self.db.candidates(self.loaded.field.id, (false, &[How::Unproven]), [None; 2], sureness)?;
        let calibration = calibration(self.db, self.loaded, 0.0)?;
        let errors: f64 = cells.iter().map(|cell| calibration.error_at(cell.sureness)).sum();
        let size = cells.len() as u64;
        // They were written in the belief that they meet the bound, and the trial is of that belief.
        let expected_error = (errors / size.max(1) as f64).min(max_error / 2.0);
        let trial = Trial { size, max_error, expected_error, stake: self.stake()? };
        let rows = || cells.iter().map(|cell| (cell.row, 1.0)).collect();
        let is_due = size > 0 && self.is_batch_due(&cells, trial.expected_checks())?;
        Ok(is_due.then(|| Attempt::new(trial, 1.0, ProofKind::Batch, rows())))
    }

    /// How sure the judge is that the cell is no error under the goal.
    fn sureness(&self, cell: &Cell) -> f64 {
        match self.goal.sought() {
            Some(option) => 1.0 - cell.chance_of(option, self.loaded.question().options().len()),
            None => cell.confidence.unwrap_or(0.5),
        }
    }

    fn goal_calibration(&self) -> Result<Calibration> {
        let Some(option) = self.goal.sought() else { return whole_set_calibration(self.db, self.loaded) };
        let reviews = self.db.judged_reviews(self.loaded.field.id, Calibration::REVIEWS)?;
        let reviews = reviews.iter().map(|it| (self.sureness(&it.before), it.value.as_deref() != Some(option)));
        Ok(Calibration::for_whole_set(&reviews.collect::<Vec<_>>()))
    }

    /// An audit is of every answer that nobody has looked at and that no proof covers.
    fn audit(&self) -> Result<(Plan, Option<Attempt>)> {
        let (Self { db, loaded, goal, how }, field) = (self, self.loaded.field.id);
        let waiting = loaded.column.counts.review;
        if how.finished > 0 && waiting < FIRST_REVIEWS {
            return Ok((Plan::default(), None));
        }
        let (ways, left_out) = ([How::Unproven, How::Bulk, How::Finished], [unsure(loaded), goal.sought()]);
        let mut cells = db.candidates(field, (true, &ways), left_out, |cell| self.sureness(cell))?;
        if cells.is_empty() {
            return Ok((Plan::default(), None));
        }
        let calibration = self.goal_calibration()?;
        let mean = cells.iter().map(|cell| calibration.error_at(cell.sureness)).sum::<f64>() / cells.len() as f64;
        let risk = |cell: &Candidate| (1.0 - UNFORESEEN) * calibration.error_at(cell.sureness) + UNFORESEEN * mean;
        let (risks, size) = (Risks::of(cells.iter().map(risk)), cells.len() as u64);
        let inside = cells.iter().filter(|cell| cell.is_waiting).count() as u64;
        let (covered, outside) = (how.one_by_one() + how.resting_on_proof() + size, waiting - inside);
        let (allowed, stake) = (claim::allowance(db, loaded.ids(), goal, covered)?, self.stake()?);
        let earlier = claim::allowed_so_far(db, field)?;
        let found = goal.sought().map(|option| db.found_count(loaded.ids(), option)).transpose()?;
        // Most of the sought rows that are still hidden will be found on the way, and each adds to the allowance.
        let expected = found.map(|found| found + outside / 2 + (risks.expected_errors() * 0.8) as u64);
        let hoped_for = expected.map_or(allowed, |found| goal.allowance(found) - earlier.ceil() as i64);
        let planned = AuditPlan::of(&risks, inside, self.examples(), stake, hoped_for.max(0) as u64);
        let checks = planned.now.checks.ceil() as u64;
        let is_first = db.standing_proofs(field)?.is_empty();
        let most = size as f64 * if is_first { 1.0 - LEAST_SAVING } else { 0.5 };
        let is_too_costly = hoped_for < 0 || (planned.reviews + planned.checks) as f64 > most.max(size as f64 * 0.95);
        let plan = Plan { freeze: None, reviews: planned.reviews + outside, checks: planned.checks, is_too_costly };
        // The likeliest rows come first, and spot checks would push them back.
        let is_clear = goal.sought().is_none() || outside * 50 <= checks;
        let is_due = allowed >= 0
            // Where every cell was accepted in bulk, checks are the only way to the goal, whatever they cost.
            && (checks as f64 <= most || (is_first && waiting == 0))
            && planned.is_time()
            && is_clear
            && if inside == 0 { self.is_filled() } else { self.is_ready()? }
            && (is_first || self.is_batch_due(&cells, checks)?);
        if !is_due {
            // A few later rows are simply reviewed.
            let is_too_costly = is_too_costly || (!is_first && (planned.reviews + planned.checks) * 2 > size);
            return Ok((Plan { is_too_costly, ..plan }, None));
        }
        cells.sort_by(|a, b| b.sureness.total_cmp(&a.sureness));
        let rows: Vec<_> = cells.iter().map(|cell| (cell.row, weight_of(risk(cell), planned.now.pivot))).collect();
        // Later rows are written from the sureness at which they would use half of their allowance.
        let room = goal.allowance(found.unwrap_or(covered)).max(1) as f64 / 2.0;
        let sums = cells.iter().scan(0.0, |sum, cell| {
            *sum += risk(cell);
            Some((*sum, cell.sureness))
        });
        let threshold = sums.take_while(|(sum, _)| *sum <= room).last().map_or(1.0, |(_, sureness)| sureness);
        let (max_error, expected_error) = (allowed as f64 / size as f64, risks.expected_errors() / size as f64);
        let weight = rows.iter().map(|(_, weight)| weight).sum();
        let kind = if inside == 0 && !is_first { ProofKind::Batch } else { ProofKind::Set };
        let mut attempt = Attempt::new(Trial { size, max_error, expected_error, stake }, threshold, kind, rows);
        let (bet, pivot) = (planned.now.bet, planned.now.pivot);
        attempt.proof.audit = Some(Audit { allowed, covered, bet, pivot, weight, risks });
        attempt.proof.goal = Some((*goal).clone());
        Ok((plan, Some(attempt)))
    }
}
