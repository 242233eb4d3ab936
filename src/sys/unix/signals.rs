//! The signals that loupe handles.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH, SIGXFSZ};
use signal_hook::iterator::Signals;

use crate::sys::Signal;

const REQUESTS_TO_END: [i32; 3] = [SIGTERM, SIGINT, SIGHUP];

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

/// From now on, a request to end the process runs `clean_up` first.
pub fn before_ending(clean_up: fn()) {
    // A signal that was ignored at the start, as under `nohup`, has to stay ignored.
    let Ok(mut signals) = Signals::new(REQUESTS_TO_END.into_iter().filter(|it| !is_ignored(*it))) else { return };
    std::thread::spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        clean_up();
        drop(signal_hook::low_level::emulate_default_handler(signal));
    });
}

/// Where the system does not say, a signal counts as ignored, which leaves it alone.
#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`. With no new action, the call only writes the present one into it.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut present) != 0 || present.sa_sigaction == libc::SIG_IGN
    }
}
