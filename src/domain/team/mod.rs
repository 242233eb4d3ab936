//! A team's rules and its record: approvals, second opinions, agreement among people, the audit, and erasing.

pub mod audit;
pub mod eraser;
pub mod opinion;
pub mod people;
pub mod period;
pub mod report;
pub mod rule;
pub mod teamwork;
