//! The order of the review list.

use serde::{Deserialize, Serialize};

/// A waiting cell's place in the review list. The lowest comes first.
///
/// It is one stored number, so that one index gives the whole order. Its four ranges are, in order: spot checks, the
/// learner's picks, the other cells by their margin, and the cells of a frozen set that have not been drawn.
/// `store/priority.rs` has the same tests as SQL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ReviewPriority(pub(crate) u16);

impl ReviewPriority {
    pub(crate) const FIRST_PICK: Self = Self(8_000);
    pub(crate) const FIRST_BY_MARGIN: Self = Self(9_000);
    pub(crate) const FROZEN: Self = Self(16_000);
    /// Margins are told apart in this many steps.
    pub(crate) const MARGIN_STEPS: u16 = 50;

    /// Spot checks come in the order of the draw.
    pub(crate) fn spot_check(number: u64) -> Self {
        Self(number.min(u64::from(Self::FIRST_PICK.0) - 1) as u16)
    }

    /// One of the few cells that the learner has picked, as those whose review would teach it most.
    pub(crate) fn pick(number: usize) -> Self {
        Self((usize::from(Self::FIRST_PICK.0) + number).min(usize::from(Self::FIRST_BY_MARGIN.0) - 1) as u16)
    }

    /// `margin` is how far the suggestion is ahead of the runner-up.
    pub(crate) fn by_margin(margin: f64) -> Self {
        Self(Self::FIRST_BY_MARGIN.0 + (margin.clamp(0.0, 1.0) * f64::from(Self::MARGIN_STEPS)) as u16)
    }

    pub(crate) fn is_pick(self) -> bool {
        (Self::FIRST_PICK..Self::FIRST_BY_MARGIN).contains(&self)
    }

    pub(crate) fn is_spot_check(self) -> bool {
        self < Self::FIRST_PICK
    }

    /// Whether a proof depends on the cell's suggestion, so that no judge may change it.
    pub(crate) fn is_frozen(self) -> bool {
        self.is_spot_check() || self == Self::FROZEN
    }
}

impl Default for ReviewPriority {
    fn default() -> Self {
        Self::FIRST_BY_MARGIN
    }
}
