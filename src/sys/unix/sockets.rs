//! What a server needs to hold many connections.

use std::net::TcpListener;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Raises the limit on open files towards `wanted`, and returns the limit that then holds.
pub fn raise_file_limit(wanted: u64) -> u64 {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.unwrap_or(u64::MAX);
    let wanted = wanted.min(maximum.unwrap_or(u64::MAX)).max(current);
    if setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok() { wanted } else { current }
}

/// Sets how many connections may wait to be accepted.
pub fn set_backlog(listener: &TcpListener, connections: i32) -> std::io::Result<()> {
    Ok(rustix::net::listen(listener, connections)?)
}
