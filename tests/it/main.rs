//! Tests from outside the crate: through the library's door, the binary, and a pseudo-terminal.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
// Some tests are for Unix alone, and so are the helpers that only they use.
#![cfg_attr(windows, allow(dead_code, unused_imports))]

mod access;
mod agent_limits;
mod apps;
mod author_habits;
mod auto_approval;
mod auto_fallback;
mod backtests;
#[cfg(unix)]
mod backup;
mod built_in_judge;
mod by_touch;
mod certificates;
mod chat_judge;
mod chat_providers;
mod columns;
mod commands;
#[cfg(unix)]
mod crashes;
#[cfg(unix)]
mod doctor;
mod doors;
#[cfg(unix)]
mod effects;
mod encoder_download;
mod encoders;
mod erasing;
#[cfg(unix)]
mod faults;
mod field_kinds;
mod files;
mod goals;
#[cfg(unix)]
mod guard;
mod guardrail;
mod holds;
mod hooks;
mod hosted_fill;
mod hosted_judge;
mod jewel_arrivals;
mod jewel_authoring;
mod jewel_shadow;
#[cfg(unix)]
mod kills;
mod layers;
mod ledger;
#[cfg(unix)]
mod limits;
mod load;
mod log;
mod manifest;
mod notices;
mod outside_answers;
mod page;
mod predictions;
mod proof;
mod queue;
mod real_files;
mod recount;
mod released;
mod released_interface;
mod released_team;
mod remote;
mod replay;
mod reports;
mod restores;
mod review_aids;
mod round_trip;
mod routing;
mod run_task;
mod scopes;
#[cfg(unix)]
mod script_runtime;
mod script_tables;
mod script_workers;
mod second_opinions;
mod server;
mod server_limits;
mod simulation;
mod support;
mod tables;
mod tags;
mod team_record;
mod team_rules;
#[cfg(unix)]
mod terminal;
mod training_data;
#[cfg(unix)]
mod training_runs;
mod walk_throughs;
mod webhooks;
mod workbooks;
