//! Adding an AI column, and changing what it asks.

pub mod add;
mod carry_over;
pub mod change;
pub mod options;
pub mod refill;
mod regate;
pub mod triage;
pub mod withdraw;
