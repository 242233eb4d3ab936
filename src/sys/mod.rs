//! What loupe needs from the operating system: child processes, disks, and files that appear whole or not at all.

pub mod disk;
mod partial;
mod watchdog;

pub use partial::Partial;
pub use watchdog::Watchdog;
