//! [`ReviewPriority`] in SQL. No other query knows its numbers.
//!
//! It is stored in `cells.turn`. A waiting cell's `position`, which is indexed, has it in its upper 32 bits.

use const_format::formatcp;

use crate::domain::columns::priority::ReviewPriority;

const PICK: u16 = ReviewPriority::FIRST_PICK.0;
const MARGIN: u16 = ReviewPriority::FIRST_BY_MARGIN.0;
const FROZEN: u16 = ReviewPriority::FROZEN.0;
const STEPS: u16 = ReviewPriority::MARGIN_STEPS;

pub const IS_NOT_SPOT_CHECK: &str = formatcp!("turn >= {PICK}");
pub const IS_NOT_FROZEN: &str = formatcp!("turn >= {PICK} AND turn < {FROZEN}");
/// The cell waits, and is in no frozen set. This and the next test can use the index.
pub const IS_FREE: &str = formatcp!("status = 'review' AND position >= {PICK} << 32 AND position < {FROZEN} << 32");
pub const IS_PICK: &str = formatcp!("status = 'review' AND position >= {PICK} << 32 AND position < {MARGIN} << 32");

/// A sort key that puts spot checks first, in their order, and leaves all other cells tied.
pub const SPOT_CHECKS_FIRST: &str = formatcp!("min(turn, {PICK})");

pub const SET_DEFAULT: &str = formatcp!("turn = {MARGIN}");
pub const SET_BY_MARGIN: &str = formatcp!(
    "turn = {MARGIN} + CAST({STEPS} * max(coalesce(confidence, 0) - coalesce(runners_up ->> '$[0][1]', 0), 0) AS INTEGER)"
);
/// For a query that joins the cell to its row in `frozen`.
pub const SET_FROM_DRAW: &str = formatcp!("turn = iif(drawn, min(number, {PICK} - 1), {FROZEN})");
