//! Tests from outside the crate: through the library's door, the binary, and a pseudo-terminal.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod built_in_judge;
mod columns;
mod commands;
mod crashes;
mod files;
mod hosted_fill;
mod hosted_judge;
mod ledger;
mod manifest;
mod proof;
mod queue;
mod recount;
mod replay;
mod review_aids;
mod routing;
mod support;
mod tables;
mod terminal;
