//! Types and pure rules. Nothing here reads a file, a clock or the network.

#[macro_use]
mod names;

pub mod actor;
pub mod answer;
pub mod app;
pub mod assurance;
pub mod columns;
pub mod config;
pub mod error;
pub mod event;
pub mod guardrail;
pub mod ids;
pub mod json;
pub mod limits;
pub mod log;
pub mod memory;
pub mod notice;
pub mod page;
#[cfg(test)]
mod parsing_tests;
pub mod queue;
pub mod tables;
pub mod team;
pub mod text;
pub mod time;
pub mod training;
