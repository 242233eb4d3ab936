//! Types and pure rules. Nothing here reads a file, a clock or the network.

#[macro_use]
mod names;

pub mod acceptance;
pub mod actor;
pub mod agreement;
pub mod answer;
pub mod app;
pub mod card;
pub mod cell;
pub mod chat_model;
pub mod error;
pub mod event;
pub mod example;
pub mod filter;
pub mod hook;
pub mod ids;
pub mod item;
pub mod jewel;
pub mod json;
pub mod judge_config;
pub mod likeness;
pub mod limits;
pub mod log;
pub mod manifest;
pub mod memory;
pub mod method;
pub mod page;
#[cfg(test)]
mod parsing_tests;
pub mod proof;
pub mod proposal;
pub mod question;
pub mod question_parts;
pub mod readiness;
pub mod risk;
pub mod safe;
pub mod schema;
pub mod settings;
pub mod standing;
pub mod sums;
pub mod table;
pub mod task;
pub mod time;
pub mod training;
pub mod transcript;
pub mod tuning;
pub mod value;
pub mod webhook;
pub mod withheld;
pub mod words;
