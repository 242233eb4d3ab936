//! What loupe needs from the operating system: child processes, disks, memory, the log, and whole-or-nothing files.

pub mod disk;
pub mod log;
pub mod memory;
mod partial;
pub mod processes;
mod watchdog;

pub use partial::Partial;
pub use watchdog::Watchdog;
