//! Waiting for the keyboard and for other threads at the same time.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Signal, kill_current_process_group};

/// Where keys come from: standard input, unless that is a file or a pipe.
pub struct Keyboard(File);

impl Keyboard {
    pub fn open() -> io::Result<Self> {
        if io::stdin().is_terminal() {
            io::stdin().as_fd().try_clone_to_owned().map(|keys| Self(keys.into()))
        } else {
            File::open("/dev/tty").map(Self)
        }
    }

    /// Waits for a key or for `waker`, and reads neither. Returns false if the terminal has gone.
    pub fn wait(&self, waker: &Waker, most: Duration) -> io::Result<bool> {
        let mut sources = [PollFd::new(&self.0, PollFlags::IN), PollFd::new(&waker.reader, PollFlags::IN)];
        match rustix::event::poll(&mut sources, Timespec::try_from(most).ok().as_ref()) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {
                Ok(!sources[0].revents().intersects(PollFlags::HUP | PollFlags::ERR | PollFlags::NVAL))
            }
            Err(cause) => Err(cause.into()),
        }
    }
}

impl From<Keyboard> for std::process::Stdio {
    fn from(keyboard: Keyboard) -> Self {
        keyboard.0.into()
    }
}

/// Lets any thread end a [`Keyboard::wait`].
pub struct Waker {
    reader: UnixStream,
    writer: UnixStream,
}

impl Waker {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        writer.set_nonblocking(true)?;
        Ok(Self { reader, writer })
    }

    pub fn wake(&self) {
        // This fails only if the buffer is full, and then the wait ends anyway.
        drop((&self.writer).write(&[0]));
    }

    pub fn reset(&self) {
        drop((&self.reader).read(&mut [0; 4096]));
    }
}

/// Stops the process as Control-Z does, and returns when it is continued.
pub fn suspend() -> io::Result<()> {
    Ok(kill_current_process_group(Signal::TSTP)?)
}
