//! Agents' risky actions, the tasks that they are measured against, and the cards that hold them.

pub mod card;
pub mod hook;
pub mod risk;
pub mod task;
