//! Waiting for the keyboard and for other threads at the same time.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossterm::event::{self, DisableMouseCapture, EnableMouseCapture, Event, KeyCode, KeyEventKind, KeyModifiers};
use crossterm::execute;

/// A key ends a wait at once, and another thread within this time.
const SLICE: Duration = Duration::from_millis(15);
/// The console reports a paste as keys. This many characters that are there at once are taken for one.
const PASTED: usize = 4;

/// It holds the events that have been read and not handed on.
pub struct Keyboard(VecDeque<Event>);

impl Keyboard {
    pub fn open() -> io::Result<Self> {
        File::open("CONIN$").map(|_| Self(VecDeque::new()))
    }

    /// Waits for a key or for `waker`, and reads neither. Returns false if the terminal has gone.
    pub fn wait(&self, waker: &Waker, most: Duration) -> io::Result<bool> {
        let started = Instant::now();
        while self.0.is_empty() && !waker.0.load(Ordering::SeqCst) && started.elapsed() < most {
            if event::poll(SLICE)? {
                break;
            }
        }
        Ok(true)
    }

    /// The next key or other event, if one is there.
    pub fn next_event(&mut self) -> io::Result<Option<Event>> {
        if self.0.is_empty() {
            let mut ready = Vec::new();
            while event::poll(Duration::from_millis(u64::from(!ready.is_empty())))? {
                ready.push(event::read()?);
            }
            self.0 = tidied(ready);
        }
        Ok(self.0.pop_front())
    }
}

fn tidied(mut events: Vec<Event>) -> VecDeque<Event> {
    events.retain(|event| event.as_key_event().is_none_or(|key| key.kind != KeyEventKind::Release));
    for event in &mut events {
        // AltGr, with which many keyboards type @ and [, is reported as Control and Alt.
        if let Event::Key(key) = event
            && key.modifiers.contains(KeyModifiers::CONTROL | KeyModifiers::ALT)
        {
            key.modifiers.remove(KeyModifiers::CONTROL | KeyModifiers::ALT);
        }
    }
    let typed =
        |event: &Event| match event.as_key_event().filter(|key| !key.modifiers.contains(KeyModifiers::CONTROL))?.code {
            KeyCode::Enter => Some('\n'),
            KeyCode::Tab => Some('\t'),
            code => code.as_char(),
        };
    match events.iter().map(typed).collect::<Option<String>>() {
        Some(text) if events.len() >= PASTED => [Event::Paste(text)].into(),
        _ => events.into(),
    }
}

/// Lets any thread end a [`Keyboard::wait`].
pub struct Waker(AtomicBool);

impl Waker {
    pub fn new() -> io::Result<Self> {
        Ok(Self(AtomicBool::new(false)))
    }

    pub fn wake(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn reset(&self) {
        self.0.store(false, Ordering::SeqCst);
    }
}

pub fn start_reporting(has_mouse: bool) -> io::Result<()> {
    if has_mouse { execute!(io::stdout(), EnableMouseCapture) } else { Ok(()) }
}

/// It fails if the mouse was never asked for.
pub fn stop_reporting() -> io::Result<()> {
    execute!(io::stdout(), DisableMouseCapture)
}

/// Every console that takes escape sequences has it.
pub fn has_true_colour() -> bool {
    true
}

/// A process cannot be suspended.
pub fn suspend() -> io::Result<()> {
    Ok(())
}

pub const USUAL_EDITOR: &str = "notepad";

/// `editor` is a command for `cmd`, and the file is only its argument. `None` if it could not be started.
pub fn run_editor(editor: &str, file: &Path) -> io::Result<Option<ExitStatus>> {
    const NOT_FOUND: i32 = 9009;
    let mut command = Command::new("cmd");
    command.env("LOUPE_FILE", file).args(["/D", "/S", "/C"]).raw_arg(format!(r#""{editor} "%LOUPE_FILE%"""#));
    Ok(Some(command.status()?).filter(|status| status.code() != Some(NOT_FOUND)))
}

#[cfg(test)]
mod tests {
    use crossterm::event::KeyEvent;

    use super::*;

    fn keys(text: &str) -> Vec<Event> {
        text.chars().map(|letter| Event::Key(KeyCode::Char(letter).into())).collect()
    }

    #[test]
    fn many_characters_at_once_are_a_paste_and_a_few_are_keys() {
        assert_eq!(tidied(keys("yes sir")), [Event::Paste("yes sir".into())]);
        assert_eq!(tidied(keys("jy")), keys("jy"));
    }

    #[test]
    fn a_character_typed_with_alt_gr_is_text() {
        let at = KeyEvent::new(KeyCode::Char('@'), KeyModifiers::CONTROL | KeyModifiers::ALT);
        assert_eq!(tidied(vec![Event::Key(at)]), keys("@"));
    }
}
