//! Control-C, and the closing of the console's window. A process has one handler for them, which calls all listeners.

use std::io;
use std::sync::mpsc::{Receiver, channel};

use parking_lot::Mutex;

use crate::sys::Signal;

/// The exit code of a process that Control-C has ended.
const STATUS_CONTROL_C_EXIT: i32 = 0xC000_013A_u32.cast_signed();

static LISTENERS: Mutex<Vec<Box<dyn Fn() + Send>>> = Mutex::new(Vec::new());

fn on_request_to_end(listener: impl Fn() + Send + 'static) -> io::Result<()> {
    let mut listeners = LISTENERS.lock();
    if listeners.is_empty() {
        ctrlc::set_handler(|| LISTENERS.lock().iter().for_each(|listener| listener())).map_err(io::Error::other)?;
    }
    listeners.push(Box::new(listener));
    Ok(())
}

/// Calls `listener` on another thread, for each signal from now on. A change of size arrives among the keys.
pub fn listen(listener: impl Fn(Signal) + Send + 'static) -> io::Result<()> {
    on_request_to_end(move || listener(Signal::Interrupted))
}

/// While this exists, a request to end the process is kept for [`wait`](Self::wait).
pub struct Shutdown(Receiver<()>);

impl Shutdown {
    pub fn catch() -> io::Result<Self> {
        let (sender, requests) = channel();
        on_request_to_end(move || _ = sender.send(())).map(|()| Self(requests))
    }

    /// Returns at the first request. A second one ends the process at once, with status 1.
    pub fn wait(&mut self) {
        _ = self.0.recv();
        exit_when_asked(1);
    }
}

/// From now on, a request to end the process makes it exit with `status`.
pub fn exit_when_asked(status: i32) {
    drop(on_request_to_end(move || std::process::exit(status)));
}

/// From now on, a request to end the process runs `clean_up` first.
pub fn before_ending(clean_up: fn()) {
    drop(on_request_to_end(move || {
        clean_up();
        std::process::exit(STATUS_CONTROL_C_EXIT)
    }));
}

/// There is no such limit.
pub fn survive_file_size_limit() {}
