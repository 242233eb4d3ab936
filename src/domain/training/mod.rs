//! Training data made from pairs, and the runs that tune a model on it.

pub mod example;
pub mod run;
pub mod transcript;
pub mod tuning;
