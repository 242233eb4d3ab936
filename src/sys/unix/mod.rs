//! Linux and macOS.

pub mod files;
pub mod modes;
#[cfg(target_os = "linux")]
#[path = "process_list_linux.rs"]
mod process_list;
#[cfg(not(target_os = "linux"))]
#[path = "process_list_other.rs"]
mod process_list;
pub mod processes;
pub mod signals;
pub mod sockets;
pub mod terminal;
pub mod watchdog;
