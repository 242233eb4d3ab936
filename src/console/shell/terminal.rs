//! Taking the terminal, and always giving it back.

use std::io::{self, BufWriter, Stdout, Write};
use std::time::Duration;

use crossterm::event::Event;
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use crate::console::frame::Frame;
use crate::sys::terminal::{Keyboard, Waker, start_reporting, stop_reporting, suspend};

pub struct Terminal {
    /// Never dropped: its own clean-up panics when the terminal has gone.
    screen: std::mem::ManuallyDrop<ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    keyboard: Keyboard,
    has_mouse: bool,
    shown: Option<Frame>,
    /// crossterm may hold more keys than it has handed over, and no poll of the keyboard would show those.
    has_had_keys: bool,
}

fn give_back() {
    // There is nobody to tell if the terminal has gone.
    drop(stop_reporting());
    drop(execute!(io::stdout(), LeaveAlternateScreen, cursor::Show));
    drop(terminal::disable_raw_mode());
}

/// Blanks for the second cell of each flag or joined emoji that is going. Some terminals hold a part of it there.
fn second_halves<'a>(old: &'a Buffer, new: &'a Buffer) -> impl Iterator<Item = (u16, u16, &'a Cell)> {
    let is_joined = |cell: &Cell| cell.symbol().chars().count() > 1 && cell.symbol().width() > 1;
    let going = old.area.positions().filter(move |at| is_joined(&old[*at]) && old[*at] != new[*at]);
    going.filter_map(|at| Some((at.x + 1, at.y, old.cell((at.x + 1, at.y))?)))
}

impl Terminal {
    pub fn open(has_mouse: bool) -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
            // Whichever thread it was, a console without it would only seem to work.
            std::process::exit(101);
        }));
        let screen = ratatui::Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))?;
        let mut terminal = Self {
            screen: std::mem::ManuallyDrop::new(screen),
            keyboard: Keyboard::open()?,
            has_mouse,
            shown: None,
            has_had_keys: false,
        };
        terminal.resume().map(|()| terminal)
    }

    /// Takes the terminal, whatever state it is in, and has the next frame drawn in full.
    pub fn resume(&mut self) -> io::Result<()> {
        terminal::disable_raw_mode().and_then(|()| terminal::enable_raw_mode())?;
        start_reporting(self.has_mouse)?;
        execute!(io::stdout(), EnterAlternateScreen, terminal::Clear(terminal::ClearType::All))?;
        self.screen.swap_buffers();
        self.shown = None;
        Ok(())
    }

    /// Nothing of loupe's reads the keyboard during `work`.
    pub fn lend<T>(&mut self, work: impl FnOnce() -> T) -> io::Result<T> {
        give_back();
        let value = work();
        self.resume().map(|()| value)
    }

    pub fn suspend(&mut self) -> io::Result<()> {
        self.lend(suspend)?
    }

    pub fn ring(&mut self) -> io::Result<()> {
        io::stdout().write_all(b"\x07").and_then(|()| io::stdout().flush())
    }

    /// Writes nothing at all if the frame is the one on view.
    pub fn show(&mut self, draw: impl FnOnce(Rect) -> Frame) -> io::Result<()> {
        let size = self.screen.size()?;
        let frame = draw(Rect::new(0, 0, size.width, size.height));
        if self.shown.as_ref() == Some(&frame) {
            return Ok(());
        }
        if let Some(shown) = self.shown.as_ref().filter(|shown| shown.buffer.area == frame.buffer.area) {
            self.screen.backend_mut().draw(second_halves(&shown.buffer, &frame.buffer))?;
        }
        self.screen.draw(|screen| {
            // If the size has just changed, its signal brings another frame.
            if screen.area() == frame.buffer.area {
                screen.buffer_mut().clone_from(&frame.buffer);
                if let Some(cursor) = frame.cursor {
                    screen.set_cursor_position(cursor);
                }
            }
        })?;
        self.shown = Some(frame);
        Ok(())
    }

    /// Waits for a key or for `waker`. Returns false if the terminal has gone.
    pub fn wait(&mut self, waker: &Waker, most: Duration) -> io::Result<bool> {
        let most = if std::mem::take(&mut self.has_had_keys) { most.min(Duration::from_millis(20)) } else { most };
        self.keyboard.wait(waker, most)
    }

    pub fn next_event(&mut self) -> io::Result<Option<Event>> {
        let event = self.keyboard.next_event()?;
        self.has_had_keys |= event.is_some();
        Ok(event)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        give_back();
    }
}
