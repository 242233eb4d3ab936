//! Methods, proposals, and the figures that are made from their grades.

pub mod agreement;
pub mod alert;
pub mod auto_approval;
pub mod backtest;
pub mod comparison;
mod erasing;
pub mod form;
pub mod item;
pub mod jewel;
pub mod likeness;
pub mod method;
pub mod proposal;
pub mod readiness;
pub mod schema;
pub mod sums;
mod transitions;
pub mod versions;
pub mod withheld;
pub mod wording;
