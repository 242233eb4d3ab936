//! Runs TypeScript on QuickJS. A script has a thread and a runtime of its own, and does no IO. It sends requests to
//! the calling thread, which stops serving them at the timeout.
//!
//! QuickJS cannot interrupt its own built-in functions. So where there is a `loupe` program to start, that thread is
//! in a worker process, which ends itself if the script does not stop.

#[cfg(feature = "typescript")]
mod compile;
#[cfg(feature = "typescript")]
mod modules;
#[cfg(feature = "typescript")]
mod parameters;
#[cfg(feature = "typescript")]
mod thread;
#[cfg(not(feature = "typescript"))]
mod thread {
    use crate::script::{Event, ReadFile, SendOrder, Setup};

    pub fn start(_: Setup, _: ReadFile, _: impl Fn(Event)) -> std::io::Result<SendOrder> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
mod uses;
mod worker;
mod workers;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub use uses::{Sources, Uses};
pub use worker::{WORKER_ARGUMENT, work};

use self::workers::Workers;
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::queue::jewel::Entry;

/// How long a script that is being stopped gets to say where it was.
const LAST_WORD: Duration = Duration::from_millis(200);
/// How long a file gets to compile, when it is only checked.
const TO_COMPILE: Duration = Duration::from_secs(20);

/// Reads a source file.
type ReadFile = fn(&Path) -> Result<String>;
/// Hands an order to a script. It may be called from any thread, and does nothing once the script has ended.
type SendOrder = Arc<dyn Fn(Order) + Send + Sync>;

#[derive(Serialize, Deserialize)]
pub struct Setup {
    /// The folder whose files it may import. It is an `OsString` because a path need not be UTF-8.
    pub root: std::ffi::OsString,
    /// `Setup` of `assets/runtime/bridge.ts`, as JSON text.
    pub globals: String,
    /// Exports that throw this message in place of running.
    pub refused: Vec<(Entry, String)>,
    /// Nobody waits for it, so it yields the processor to whoever does wait.
    pub is_background: bool,
}

/// Why a call ended without a result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Thrown {
    pub message: String,
    /// With the lines of the `.ts` files.
    pub stack: String,
    pub origin: Origin,
}

/// What ended a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// The script threw an error of its own.
    #[default]
    Script,
    /// The script did not catch an error of loupe's or of the language's, such as a `TypeError`.
    Uncaught,
    /// It was ended from outside.
    CutOff,
}

impl Thrown {
    fn cut_off(message: impl Into<String>) -> Self {
        Self { message: message.into(), stack: String::new(), origin: Origin::CutOff }
    }
}

impl From<Error> for Thrown {
    fn from(error: Error) -> Self {
        Self { message: error.message, stack: String::new(), origin: Origin::Uncaught }
    }
}

/// Something that the script waits for.
pub struct Ask {
    pub op: String,
    pub args: Result<Json>,
    pub reply: Reply,
}

/// It may be sent from any thread.
pub struct Reply(u32, SendOrder);

impl Reply {
    pub fn send(self, result: Result<Json>) {
        let is_done = result.is_ok();
        let json = result.or_else(|error| Json::of(&error)).unwrap_or_default().to_string();
        (self.1)(Order::Deliver { id: self.0, is_done, json });
    }
}

pub enum Step {
    Asks(Ask),
    Returns(Json),
}

#[derive(Serialize, Deserialize)]
enum Order {
    /// To a worker process only.
    Start(Setup),
    Call {
        entry: String,
        json: String,
    },
    Compile {
        name: String,
        source: String,
    },
    Deliver {
        id: u32,
        is_done: bool,
        json: String,
    },
    Stop,
}

#[derive(Serialize, Deserialize)]
enum Event {
    Asks {
        id: u32,
        op: String,
        json: String,
    },
    Prints(String),
    Ends(Result<String, Thrown>),
    /// From a worker process only: its script has stopped, and it can take another.
    Idle,
}

/// Where one engine's scripts run.
pub struct Host {
    read: ReadFile,
    workers: Option<Workers>,
    /// By file: its text, and the inputs of its functions.
    parameters: Mutex<HashMap<String, (String, Json)>>,
}

impl Host {
    /// With no `program`, scripts run on threads of this process.
    pub fn new(program: Option<PathBuf>, read: ReadFile) -> Self {
        Self { read, workers: program.map(Workers::new), parameters: Mutex::default() }
    }

    pub fn start(&self, setup: Setup) -> Result<Script> {
        #[cfg(not(feature = "typescript"))]
        Err(Error::not_built("typescript"))?;
        let (outbox, events) = channel();
        let orders = match &self.workers {
            Some(workers) => workers.start(setup, outbox),
            None => thread::start(setup, self.read, move |event| drop(outbox.send(event))),
        };
        let orders =
            orders.map_err(|cause| Error::internal(format!("A script cannot be started: {cause}. Try again.")))?;
        Ok(Script { orders, events, console: Mutex::default() })
    }

    /// Checks that a file of the workspace compiles, and runs none of it.
    pub fn check(&self, root: &Path, name: &str) -> Result<()> {
        self.compile(root, name, (self.read)(&root.join(name))?).map(drop)
    }

    /// The schema of a function's input, if its type is plain.
    pub fn parameters(&self, root: &Path, entry: &Entry) -> Result<Option<Json>> {
        let source = (self.read)(&root.join(&entry.path))?;
        let known = self.parameters.lock().get(&entry.path).filter(|(known, _)| *known == source).cloned();
        let all = known.map_or_else(|| self.compile(root, &entry.path, source.clone()), |(_, all)| Ok(all))?;
        self.parameters.lock().insert(entry.path.clone(), (source, all.clone()));
        let only = all.as_object().filter(|all| entry.export == "default" && all.len() == 1).map(|all| &all[0]);
        Ok(all.get(&entry.export).or(only).filter(|schema| !schema.is_null()).cloned())
    }

    /// Returns the schema of each exported function's input.
    fn compile(&self, root: &Path, name: &str, source: String) -> Result<Json> {
        let globals = r#"{"actor":{"roles":[]},"roles":[],"env":{}}"#.into();
        let script = self.start(Setup { root: root.into(), globals, refused: Vec::new(), is_background: false })?;
        (script.orders)(Order::Compile { name: name.into(), source });
        let overdue = || format!("It did not compile within {} seconds. Simplify it.", TO_COMPILE.as_secs());
        match script.next(Instant::now() + TO_COMPILE, &overdue) {
            Ok(Step::Returns(parameters)) => Ok(parameters),
            Ok(Step::Asks(_)) => Ok(Json::Null),
            Err(thrown) if thrown.origin == Origin::CutOff => Err(Error::invalid(thrown.message).at(name)),
            Err(thrown) => Err(Error::invalid(thrown.message)),
        }
    }
}

pub struct Script {
    orders: SendOrder,
    events: Receiver<Event>,
    console: Mutex<Vec<String>>,
}

impl Script {
    /// Begins one of the `entries` of `assets/runtime/main.ts`. Follow it with [`next`](Self::next).
    pub fn call(&self, entry: &'static str, args: &Json) {
        (self.orders)(Order::Call { entry: entry.into(), json: args.to_string() });
    }

    /// Past `deadline` the script is stopped for good, with `overdue` as the message.
    pub fn next(&self, deadline: Instant, overdue: &dyn Fn() -> String) -> Result<Step, Thrown> {
        match self.receive(deadline) {
            Ok(Event::Asks { id, op, json }) => {
                Ok(Step::Asks(Ask { op, args: parse("The request", &json), reply: Reply(id, self.orders.clone()) }))
            }
            Ok(Event::Ends(result)) => Ok(Step::Returns(parse("What it returned", &result?)?)),
            Ok(_) | Err(RecvTimeoutError::Disconnected) => Err(Thrown::cut_off("It has been stopped.")),
            Err(RecvTimeoutError::Timeout) => {
                (self.orders)(Order::Stop);
                let deadline = Instant::now() + LAST_WORD;
                let mut last_words = std::iter::from_fn(|| self.receive(deadline).ok());
                let thrown = last_words.find_map(|event| if let Event::Ends(end) = event { end.err() } else { None });
                Err(Thrown { stack: thrown.unwrap_or_default().stack, ..Thrown::cut_off(overdue()) })
            }
        }
    }

    /// The next event that is not a printed line.
    fn receive(&self, deadline: Instant) -> Result<Event, RecvTimeoutError> {
        loop {
            let left = deadline.checked_duration_since(Instant::now()).ok_or(RecvTimeoutError::Timeout)?;
            match self.events.recv_timeout(left)? {
                Event::Prints(line) => self.console.lock().push(line),
                event => return Ok(event),
            }
        }
    }

    /// The lines that it has printed since this was last asked.
    pub fn console(&self) -> Vec<String> {
        std::mem::take(&mut self.console.lock())
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        (self.orders)(Order::Stop);
    }
}

fn parse(what: &str, json: &str) -> Result<Json> {
    limits::check_bytes(what, json.len(), limits::REQUEST_BYTES).and_then(|()| Json::parse_request(json))
}
