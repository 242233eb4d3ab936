//! Waiting for the keyboard and for other threads at the same time.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste, Event};
use crossterm::execute;
use crossterm::style::Print;
use rustix::event::{self, FdSetElement, PollFd, PollFlags, Timespec};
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
        if cfg!(target_os = "macos") {
            return self.wait_by_select(waker, most);
        }
        let mut sources = [PollFd::new(&self.0, PollFlags::IN), PollFd::new(&waker.reader, PollFlags::IN)];
        match event::poll(&mut sources, Timespec::try_from(most).ok().as_ref()) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {
                Ok(!sources[0].revents().intersects(PollFlags::HUP | PollFlags::ERR | PollFlags::NVAL))
            }
            Err(cause) => Err(cause.into()),
        }
    }

    /// On macOS, `poll` calls `/dev/tty` invalid. There a terminal that has gone is known by its signal.
    #[allow(unsafe_code)]
    fn wait_by_select(&self, waker: &Waker, most: Duration) -> io::Result<bool> {
        let sources = [self.0.as_raw_fd(), waker.reader.as_raw_fd()];
        let bound = sources[0].max(sources[1]) + 1;
        let mut set = vec![FdSetElement::default(); event::fd_set_num_elements(sources.len(), bound)];
        sources.iter().for_each(|source| event::fd_set_insert(&mut set, *source));
        // SAFETY: both descriptors are open, and are borrowed for the length of the call.
        match unsafe { event::select(bound, Some(&mut set), None, None, Timespec::try_from(most).ok().as_ref()) } {
            Ok(_) | Err(rustix::io::Errno::INTR) => Ok(true),
            Err(cause) => Err(cause.into()),
        }
    }

    /// The next key or other event, if one is there.
    pub fn next_event(&mut self) -> io::Result<Option<Event>> {
        // With no time at all, crossterm does not look.
        crossterm::event::poll(Duration::from_micros(200))?.then(crossterm::event::read).transpose()
    }
}

/// Asks for pastes as one event, and for clicks and the wheel. crossterm's own mouse mode also reports every movement.
pub fn start_reporting(has_mouse: bool) -> io::Result<()> {
    execute!(io::stdout(), EnableBracketedPaste, Print(if has_mouse { "\x1b[?1000h\x1b[?1006h" } else { "" }))
}

pub fn stop_reporting() -> io::Result<()> {
    execute!(io::stdout(), Print("\x1b[?1006l\x1b[?1000l"), DisableBracketedPaste)
}

/// Terminals that have it say so in this variable, by convention.
pub fn has_true_colour() -> bool {
    std::env::var("COLORTERM").is_ok_and(|it| ["truecolor", "24bit"].contains(&it.as_str()))
}

pub const USUAL_EDITOR: &str = "vi";

/// As in git, `editor` is a shell command, and the file is only its argument. `None` if it could not be started.
pub fn run_editor(editor: &str, file: &Path) -> io::Result<Option<ExitStatus>> {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("trap : INT; {editor} \"$1\""), "sh"]).arg(file).stdin(Keyboard::open()?.0);
    Ok(Some(command.status()?).filter(|status| !matches!(status.code(), Some(126 | 127))))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiting_by_select_ends_for_a_key_or_for_the_waker() {
        let (keys, mut typist) = UnixStream::pair().unwrap();
        let (keyboard, waker) = (Keyboard(std::os::fd::OwnedFd::from(keys).into()), Waker::new().unwrap());
        let for_ever = Duration::from_secs(86_400);
        waker.wake();
        assert!(keyboard.wait_by_select(&waker, for_ever).unwrap());
        waker.reset();
        typist.write_all(b"y").unwrap();
        assert!(keyboard.wait_by_select(&waker, for_ever).unwrap());
    }
}
