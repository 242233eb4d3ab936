//! What loupe needs from the operating system: processes, signals, file modes, disks, the terminal and the log.
//!
//! `unix/` and `windows/` have the same modules with the same items. No other folder makes a call that is particular to
//! one system, which `tests/it/layers.rs` checks.

pub mod disk;
pub mod log;
pub mod memory;
mod partial;
#[cfg(unix)]
#[path = "unix/mod.rs"]
mod platform;
#[cfg(windows)]
#[path = "windows/mod.rs"]
mod platform;

pub use partial::Partial;
pub use platform::watchdog::Watchdog;
pub use platform::{modes, processes, signals, sockets, terminal};

/// What a signal means to a program that has the terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(windows, allow(dead_code))]
pub enum Signal {
    Resized,
    /// The process runs again, after it was suspended.
    Continued,
    /// Control-C or Control-backslash was typed.
    Interrupted,
    Terminated,
}
