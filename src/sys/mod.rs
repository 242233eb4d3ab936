//! What loupe needs from the operating system: processes, signals, file modes, disks, the terminal and the log.
//!
//! No other folder makes a call that is particular to Unix, which `tests/it/layers.rs` checks.

pub mod disk;
pub mod log;
pub mod memory;
pub mod modes;
mod partial;
pub mod processes;
pub mod signals;
pub mod sockets;
pub mod terminal;
mod watchdog;

pub use partial::Partial;
pub use watchdog::Watchdog;
