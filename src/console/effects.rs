//! What the state asks of the shell, and which of its parts need reading again. No key waits for any of it.

use std::time::Duration;

use super::app::App;
use crate::domain::error::Result;
use crate::domain::log::Topic;
use crate::domain::time::Timestamp;
use crate::engine::{Operation, Session};

/// While changes stream in, a part is read at most this often.
const PACE: Duration = Duration::from_millis(80);
const AFTER_FAILURE: Duration = Duration::from_secs(1);
/// Ages and claims move with the clock alone, so the queue is read this often anyway.
const TICK: Duration = Duration::from_secs(10);

pub type Done = Box<dyn FnOnce(&mut App) + Send>;
pub type Job = Box<dyn FnOnce(&Session) -> Done + Send>;
pub type Edited = Box<dyn FnOnce(&mut App, String)>;

pub enum Effect {
    Run(Lane, Job),
    /// Hands the text to the user's editor, in a file with this extension.
    Edit(String, &'static str, Edited),
    Bell,
    Redraw,
    /// Carries out the decisions that are in their undo window, and is followed by `Stop`.
    Suspend,
    /// Stops the process, as Ctrl-Z does in a shell.
    Stop,
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// One at a time, in the order of the keys.
    Write,
    /// Beside everything else, and abandoned on quitting.
    Read,
    /// Beside everything else, and waited for on quitting.
    Slow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Workspace,
    Queue,
    Rates,
    /// The decisions that are like the item under the cursor.
    Similar,
    Data,
    Cards,
    Agreement,
    /// The pairs or rows that one figure on the Agreement screen counts.
    Behind,
    Settings,
    Apps,
    Opinions,
}

#[derive(Default)]
struct Load {
    is_current: bool,
    is_running: bool,
    /// The next load is a refresh that no key of the reviewer caused.
    is_unasked: bool,
    /// A load that began in an earlier generation is dropped.
    generation: u64,
    /// Changes that the screen shows already and the database may not.
    writes: usize,
    not_before: Timestamp,
}

#[derive(Default)]
pub struct Loads {
    parts: [Load; 11],
    next_tick: Timestamp,
    /// The hour at the last tick.
    hour: i64,
    /// When the next load falls due.
    pub wake: Timestamp,
}

impl Loads {
    pub fn changed(&mut self, topic: Topic) {
        let parts: &[Part] = match topic {
            Topic::Queue => &[
                Part::Workspace,
                Part::Queue,
                Part::Rates,
                Part::Cards,
                Part::Agreement,
                Part::Settings,
                Part::Opinions,
            ],
            Topic::Presence => &[Part::Queue],
            Topic::Cards => &[Part::Workspace, Part::Cards, Part::Agreement, Part::Settings],
            Topic::Webhooks => &[],
            Topic::Training => &[Part::Agreement],
            Topic::Data => &[Part::Workspace, Part::Data, Part::Cards, Part::Agreement, Part::Settings, Part::Opinions],
            Topic::Settings | Topic::Judge | Topic::Manifest => {
                &[Part::Workspace, Part::Agreement, Part::Settings, Part::Apps]
            }
        };
        parts.iter().for_each(|part| self.refresh(*part));
    }

    /// Reads the part again when it can.
    pub fn refresh(&mut self, part: Part) {
        self.parts[part as usize].is_current = false;
    }

    /// The reviewer has asked for something else, so what is on its way is of no use.
    pub fn reload(&mut self, part: Part) {
        let load = &mut self.parts[part as usize];
        *load = Load { generation: load.generation + 1, writes: load.writes, ..Load::default() };
    }

    pub fn reload_all(&mut self) {
        [
            Part::Queue,
            Part::Data,
            Part::Cards,
            Part::Agreement,
            Part::Behind,
            Part::Settings,
            Part::Apps,
            Part::Opinions,
        ]
        .into_iter()
        .for_each(|part| self.reload(part));
    }

    pub fn tick(&mut self, now: Timestamp) {
        // A clock that was set back must not stop the screen for that long.
        if now >= self.next_tick || self.next_tick > now + TICK {
            self.next_tick = now + TICK;
            self.parts.iter_mut().for_each(|load| load.not_before = load.not_before.min(now));
            [Part::Workspace, Part::Queue, Part::Cards, Part::Settings].into_iter().for_each(|part| self.refresh(part));
            // The figures' windows move by the hour.
            if std::mem::replace(&mut self.hour, now.hour()) != now.hour() {
                self.changed(Topic::Queue);
            }
        }
        self.wake = self.next_tick;
    }
}

impl App {
    pub fn ask<T: Send + 'static>(
        &mut self,
        lane: Lane,
        job: impl FnOnce(&Session) -> Result<T> + Send + 'static,
        done: impl FnOnce(&mut App, Result<T>) + Send + 'static,
    ) {
        let job = move |session: &Session| -> Done {
            let result = job(session);
            Box::new(move |app| done(app, result))
        };
        self.effects.push(Effect::Run(lane, Box::new(job)));
    }

    /// Reads `part` with `job`, if it is out of date and nothing stands in the way.
    pub fn load<T: Send + 'static>(
        &mut self,
        part: Part,
        job: impl FnOnce(&Session) -> Result<T> + Send + 'static,
        apply: impl FnOnce(&mut App, T) + Send + 'static,
    ) {
        let (load, started) = (&mut self.loads.parts[part as usize], self.now);
        if load.is_current || load.is_running || load.writes > 0 {
            return;
        }
        if started < load.not_before {
            return self.loads.wake = self.loads.wake.min(load.not_before);
        }
        (load.is_current, load.is_running) = (true, true);
        let generation = load.generation;
        self.ask(Lane::Read, job, move |app, result| {
            let load = &mut app.loads.parts[part as usize];
            if load.generation != generation {
                return;
            }
            // A slow read rests for as long as it took.
            let pace = if result.is_err() { AFTER_FAILURE } else { PACE };
            (load.is_running, load.not_before) = (false, app.now + app.now.since(started).max(pace).min(TICK));
            let (is_unasked, before) = (std::mem::replace(&mut load.is_unasked, true), app.target());
            match result {
                Ok(value) => apply(app, value),
                Err(error) => app.fail_quietly(error),
            }
            if is_unasked {
                app.guard_against_change(before.as_ref());
            }
        });
    }

    /// Makes a change that `part` shows already. Loads wait for it, so that none brings the old state back.
    pub fn change<T: Send + 'static>(
        &mut self,
        part: Part,
        job: impl FnOnce(&Session) -> Result<T> + Send + 'static,
        done: impl FnOnce(&mut App, Result<T>) + Send + 'static,
    ) {
        let load = &mut self.loads.parts[part as usize];
        (load.generation, load.writes) = (load.generation + 1, load.writes + 1);
        (load.is_running, load.is_current) = (false, false);
        self.ask(Lane::Write, job, move |app, result| {
            app.loads.parts[part as usize].writes -= 1;
            done(app, result);
        });
    }

    /// [`change`](Self::change) by one operation, whose failure is shown.
    pub fn perform<O>(&mut self, part: Part, operation: O, done: impl FnOnce(&mut App, O::Reply) + Send + 'static)
    where
        O: Operation<Reply: Send + 'static> + Send + 'static,
    {
        self.change(
            part,
            |session| session.run(operation),
            |app, result| match result {
                Ok(reply) => done(app, reply),
                Err(error) => app.fail(&error),
            },
        );
    }
}
