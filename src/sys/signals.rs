//! The signals that loupe handles.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH, SIGXFSZ};
use signal_hook::iterator::Signals;

const REQUESTS_TO_END: [i32; 3] = [SIGTERM, SIGINT, SIGHUP];

/// What a signal means to a program that has the terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Resized,
    /// The process runs again, after it was suspended.
    Continued,
    /// Control-C or Control-backslash was typed.
    Interrupted,
    Terminated,
}

/// Calls `listener` on another thread, for each signal from now on.
pub fn listen(listener: impl Fn(Signal) + Send + 'static) -> io::Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGWINCH, SIGCONT])?;
    std::thread::spawn(move || {
        for number in signals.forever() {
            listener(match number {
                SIGWINCH => Signal::Resized,
                SIGCONT => Signal::Continued,
                SIGINT | SIGQUIT => Signal::Interrupted,
                _ => Signal::Terminated,
            });
        }
    });
    Ok(())
}

/// While this exists, a request to end the process is kept for [`wait`](Self::wait).
pub struct Shutdown(Signals);

impl Shutdown {
    pub fn catch() -> io::Result<Self> {
        Signals::new(REQUESTS_TO_END).map(Self)
    }

    /// Returns at the first request. A second one ends the process at once, with status 1.
    pub fn wait(&mut self) {
        self.0.forever().next();
        exit_on(&REQUESTS_TO_END, 1);
    }
}

/// From now on, a request to end the process makes it exit with `status`.
pub fn exit_when_asked(status: i32) {
    exit_on(&REQUESTS_TO_END, status);
    exit_on(&[SIGQUIT], status);
}

fn exit_on(signals: &[i32], status: i32) {
    for signal in signals {
        drop(signal_hook::flag::register_conditional_shutdown(*signal, status, Arc::new(AtomicBool::new(true))));
    }
}

/// A write past `ulimit -f` then fails with an error, as on a full disk. By default it kills the process silently.
pub fn survive_file_size_limit() {
    drop(signal_hook::flag::register(SIGXFSZ, Arc::default()));
}
