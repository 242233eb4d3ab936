//! Windows.

pub mod files;
pub mod modes;
pub mod processes;
pub mod signals;
pub mod sockets;
pub mod terminal;
pub mod watchdog;
