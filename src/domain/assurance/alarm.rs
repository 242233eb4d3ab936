//! Page's cumulative sum over a proposer's verdicts: for a turn to the worse, and after one for a turn back.

use serde::{Deserialize, Serialize};

use super::Sample;
use crate::domain::ids::ItemId;

/// At a bound of 5%, four errors in a row reach this level, and so do twenty good verdicts after a pause.
const LEVEL: f64 = 6.0;
/// Two errors in a row reach this one.
const SUSPICION: f64 = 3.0;
/// The proposals that pass the gate may be wrong this many times as often as the bound, since the others dilute them.
pub const USUAL: f64 = 1.25;
const KEPT: usize = 400;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Alarm {
    /// Whether it has gone off, and now looks for a turn back.
    pub is_on: bool,
    /// The verdicts since the sum was last at zero, in the order in which they came.
    recent: Vec<(ItemId, bool)>,
    sum: f64,
    /// The last check that left no suspicion.
    last_good: ItemId,
}

impl Alarm {
    /// Notes a verdict, or a changed one. Returns whether the sum has reached the level.
    pub fn note(&mut self, id: ItemId, is_right: bool, max_error: f64) -> bool {
        match self.recent.iter_mut().find(|(known, _)| *known == id) {
            Some((_, verdict)) => *verdict = is_right,
            None => self.recent.push((id, is_right)),
        }
        self.add_up(max_error);
        self.sum >= LEVEL
    }

    pub fn forget(&mut self, id: ItemId, max_error: f64) {
        self.recent.retain(|(known, _)| *known != id);
        self.add_up(max_error);
    }

    fn add_up(&mut self, max_error: f64) {
        let good = max_error * USUAL;
        let bad = (good * 5.0).max(0.25).min((1.0 + good) / 2.0);
        let sign = if self.is_on { -1.0 } else { 1.0 };
        let (error, right) = (sign * (bad / good).ln(), sign * ((1.0 - bad) / (1.0 - good)).ln());
        let (mut sum, mut start) = (0.0, self.recent.len().saturating_sub(KEPT));
        for (i, (id, is_right)) in self.recent.iter().enumerate().skip(start) {
            sum += if *is_right { right } else { error };
            if sum <= 0.0 {
                (sum, start) = (0.0, i + 1);
                self.last_good = if self.is_on { self.last_good } else { *id };
            }
        }
        self.recent.drain(..start);
        self.sum = sum;
    }

    pub fn is_suspicious(&self) -> bool {
        self.sum >= SUSPICION
    }

    pub fn recent(&self) -> Sample {
        self.recent.iter().fold(Sample::default(), |sample, (_, is_right)| sample.with(*is_right))
    }

    /// Whatever went through after this item is in doubt.
    pub fn doubts_after(&self) -> ItemId {
        let first_error = self.recent.iter().filter(|(_, is_right)| !is_right).map(|(id, _)| ItemId(id.0 - 1)).min();
        first_error.map_or(self.last_good, |before| before.min(self.last_good))
    }

    pub fn set(&mut self, is_on: bool) {
        *self = Self { is_on, last_good: self.last_good, ..Self::default() };
    }

    /// After a pause, nothing up to `id` is in doubt any more.
    pub fn reset_at(&mut self, id: ItemId) {
        *self = Self { last_good: id, ..Self::default() };
    }
}
