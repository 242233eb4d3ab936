//! The main loop. It waits for keys, replies and signals, drains them, and draws once if anything changed.

mod editor;
mod inbox;
mod terminal;

use std::io::{IsTerminal, Write};
use std::time::Duration;

use self::inbox::{Inbox, Message};
use self::terminal::Terminal;
use super::app::{App, Start};
use super::config::Config;
use super::effects::{Effect, Lane};
use crate::domain::error::{Error, Result};
use crate::domain::queue::proposal::Status;
use crate::domain::text::safe;
use crate::engine::admin::Describe;
use crate::engine::queue::{Claim, EndUndoWindows, ShowItem};
use crate::engine::{Engine, Session};
use crate::sys::Signal;
use crate::sys::terminal::Keyboard;

pub fn require_terminal() -> Result<()> {
    if std::io::stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|kind| kind == "dumb") {
        return Err(Error::invalid(
            "This terminal cannot move its cursor (TERM=dumb), which the console needs. Open another one, or use the \
             commands: see `loupe --help`. `demo` and `triage` take --no-console.",
        ));
    }
    if std::io::stdout().is_terminal() && Keyboard::open().is_ok() {
        return Ok(());
    }
    Err(Error::invalid(
        "The console needs a terminal, and there is none here. Commands do all that it does: see `loupe --help`, \
         `loupe queue list` and `loupe review list`. `demo` and `triage` take --no-console.",
    ))
}

/// Lines on standard error would be drawn over the screen.
fn move_log_off_terminal() -> Result<()> {
    if !crate::sys::log::goes_to_terminal() {
        return Ok(());
    }
    let no_home =
        || Error::invalid("There is no home folder for the log. Redirect standard error, or unset LOUPE_LOG.");
    let path = super::config::state_folder().ok_or_else(no_home)?.join("console.log");
    crate::sys::log::continue_in(&path).map_err(|cause| Error::file("write", &path, &cause))?;
    drop(writeln!(std::io::stderr(), "loupe: The log goes to {}.", safe::line(&path.display().to_string())));
    Ok(())
}

pub fn open(session: Session, start: Start) -> Result<()> {
    require_terminal()?;
    move_log_off_terminal()?;

    let config = Config::load()?;
    let lost = |cause: std::io::Error| Error::internal(format!("The terminal failed: {cause}."));
    let mut inbox = Inbox::new(session.clone()).map_err(lost)?;
    let sender = inbox.sender();
    let subscription = session.subscribe(move |topic| sender.send(Message::Changed(topic)))?;
    let mut app = App::new(config, session.run(Describe::default())?, start, session.now());
    let background = session.engine().map(Engine::start_background).transpose()?;
    let ended =
        Terminal::open(app.config.mouse).and_then(|mut terminal| run(&mut app, &session, &mut terminal, &mut inbox));
    drop(subscription);

    app.notice = None;
    // What was sent to a server that is gone may never be answered.
    if app.outage.is_none() {
        inbox.finish().into_iter().for_each(|done| done(&mut app));
        drop(session.run(Claim::default()));
    }
    let show = |id| app.outage.is_none().then(|| session.run(ShowItem { id }).ok())?;
    let unfinished: Vec<_> =
        app.queue.sent.iter().filter_map(|id| show(*id)).filter(|item| !item.status.is_end()).collect();
    if !unfinished.is_empty() {
        drop(session.run(EndUndoWindows::default()));
    }
    drop(background);
    let say = |text: &str| drop(writeln!(std::io::stderr(), "loupe: {}", safe::line(text)));
    for (id, draft) in app.queue.unsaved.iter().filter_map(|(id, draft)| Some((id, draft.as_ref()?))) {
        say(&format!("Your edit of item {id} could not be stored. Here it is: {}", draft.input));
    }
    if let Some(notice) = &app.notice
        && notice.is_error
    {
        say(&notice.text.plain());
    }
    for item in unfinished
        .iter()
        .filter_map(|item| show(item.id))
        .filter(|item| matches!(item.status, Status::Pending | Status::Interrupted))
    {
        say(&format!(
            "Item {} did not go through, and is {}: {}",
            item.id,
            item.status,
            item.error.unwrap_or_default().trim_end()
        ));
    }
    ended.map_err(lost)
}

fn run(app: &mut App, session: &Session, terminal: &mut Terminal, inbox: &mut Inbox) -> std::io::Result<()> {
    // Signals from the keyboard while the editor had it were meant for the editor.
    let mut was_editing = false;
    loop {
        let wake = app.start_loads();
        for effect in std::mem::take(&mut app.effects) {
            match effect {
                Effect::Run(lane, job) => inbox.run(lane, job),
                Effect::Bell => terminal.ring()?,
                Effect::Redraw => terminal.resume()?,
                Effect::Quit => return Ok(()),
                Effect::Suspend => {
                    // A stopped process could not carry them out, and programs may be waiting.
                    app.ask(
                        Lane::Write,
                        |session| session.run(EndUndoWindows::default()),
                        |app, _| app.effects.push(Effect::Stop),
                    );
                }
                Effect::Stop => terminal.suspend()?,
                Effect::Edit(text, extension, done) => {
                    let edited = terminal.lend(|| editor::edit(&text, extension))?;
                    (app.now, was_editing) = (session.now(), true);
                    match edited {
                        Ok(text) => done(app, text),
                        Err(error) => app.fail(&error),
                    }
                }
            }
        }
        terminal.show(|area| app.draw(area))?;
        let pause = if app.effects.is_empty() && !was_editing { wake.since(session.now()) } else { Duration::ZERO };
        if !terminal.wait(inbox.waker(), pause)? {
            return Ok(());
        }
        app.now = session.now();
        for message in inbox.drain() {
            match message {
                Message::Done(done) => done(app),
                Message::Changed(topic) => app.loads.changed(topic),
                Message::Signal(Signal::Resized) => {}
                Message::Signal(Signal::Continued) => terminal.resume()?,
                Message::Signal(Signal::Interrupted) if was_editing => {}
                Message::Signal(_) => return Ok(()),
            }
        }
        was_editing = false;
        // What is typed after a key that hands the terminal on is not loupe's to read.
        while app.effects.iter().all(|effect| matches!(effect, Effect::Run(..)))
            && let Some(event) = terminal.next_event()?
        {
            app.event(event);
        }
    }
}
