//! The two judges: a hosted one that speaks `/v1/systemone`, and the built-in one that learns on the CPU.

pub mod hosted;
pub mod local;
