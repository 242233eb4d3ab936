//! The stated limits, and the refusals that name them.

use std::time::Duration;

use super::error::{Code, Error, Result};
use super::time::Span;

pub const MIB: usize = 1 << 20;
pub const PROPOSAL_BYTES: usize = MIB;
pub const CELL_BYTES: usize = MIB;
pub const REQUEST_BYTES: usize = 16 * MIB;
pub const WORKBOOK_BYTES: usize = 200 * MIB;
pub const JUDGE_REQUEST_BYTES: usize = 96 << 10;
pub const SCRIPT_BYTES: usize = 128 * MIB;
pub const NESTING: usize = 64;
pub const JSON_VALUES: usize = 1_000_000;
/// The validator recurses for each `$ref` that it follows, and a much longer chain of them overflows its stack.
pub const SCHEMA_REFERENCES: usize = 2_000;
pub const FIELDS: usize = 1_000;
pub const IDS: usize = 10_000;
pub const PAGE: usize = 1_000;
/// A page ends with the item that takes it past this much memory, as [`memory`](super::memory) estimates it.
pub const PAGE_BYTES: usize = 48 * MIB;
/// The proposals in a batch that is sent to a server. They are stored in one transaction, which other writers wait for.
pub const SERVED_BATCH: usize = 50_000;
pub const DECIDE_ROWS: usize = 50;
/// A file that is sent to a server, to be imported.
pub const UPLOAD_BYTES: usize = 4_096 * MIB;

/// The longest that a decision can wait to be undone. Meanwhile its item cannot expire, and nobody else can take it.
pub const UNDO_WINDOW: Span = Span::seconds(8 * 3_600);

/// How long a server waits for a request's headers, and for each next part of its body.
pub const HEADERS_TIME: Duration = Duration::from_secs(10);
pub const LONG_POLL: Duration = Duration::from_secs(60);
/// An event stream is never silent for longer.
pub const HEARTBEAT: Duration = Duration::from_secs(5);

pub fn check_bytes(what: &str, bytes: usize, limit: usize) -> Result<()> {
    if bytes <= limit {
        return Ok(());
    }
    let size = if limit >= MIB { format!("{} MiB", limit / MIB) } else { format!("{} KiB", limit >> 10) };
    Err(Error::too_large(format!("{what} is over the limit of {size}. Make it smaller.")).with("limit", limit))
}

pub fn check_depth(what: &str, value: &super::json::Json) -> Result<()> {
    if value.depth() <= NESTING { Ok(()) } else { Err(too_deep(what)) }
}

pub fn too_deep(what: &str) -> Error {
    Error::too_large(format!("{what} is nested deeper than the limit of {NESTING} levels. Flatten it."))
        .with("limit", NESTING)
}

pub fn check_count(what: &str, count: usize, limit: usize) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Error::new(Code::Limit, format!("The limit is {limit} {what}, and this has {count}. Use fewer."))
        .with("limit", limit))
}

pub fn check_undo_window(window: Span) -> Result<Span> {
    if window <= UNDO_WINDOW {
        return Ok(window);
    }
    Err(Error::invalid(format!(
        "The limit of an undo window is {UNDO_WINDOW}, and this is {window}. Use a shorter one."
    ))
    .with("limit", UNDO_WINDOW.to_string()))
}
