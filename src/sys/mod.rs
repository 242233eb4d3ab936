//! What loupe needs from the operating system: child processes, disks, memory, and files that appear whole or not at all.

pub mod disk;
pub mod log;
pub mod memory;
mod partial;
pub mod processes;
mod watchdog;

pub use partial::Partial;
pub use watchdog::Watchdog;
