//! Starts worker processes, and keeps a few idle ones for the next scripts.

use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{Event, Order, SendOrder, Setup, Thrown, WORKER_ARGUMENT};
use crate::sys::processes;

const MOST_IDLE: usize = 8;
const CRASHED: &str = "The process that ran it crashed, as code that is nested very deeply can make it do.";

type Idle = Mutex<Vec<Arc<Worker>>>;

pub struct Workers {
    program: PathBuf,
    idle: Arc<Idle>,
}

struct Worker {
    /// Closing it ends the process.
    input: Mutex<Option<ChildStdin>>,
    /// Where the events of its present script go.
    listener: Mutex<Option<Sender<Event>>>,
}

impl Workers {
    pub fn new(program: PathBuf) -> Self {
        Self { program, idle: Arc::default() }
    }

    pub fn start(&self, setup: Setup, events: Sender<Event>) -> io::Result<SendOrder> {
        let idle = self.idle.lock().pop();
        let worker = idle.map_or_else(|| self.spawn(), Ok)?;
        *worker.listener.lock() = Some(events);
        let is_stopped = AtomicBool::new(false);
        let send = move |order: Order| {
            let mut line = serde_json::to_vec(&order).unwrap_or_default();
            line.push(b'\n');
            let mut input = worker.input.lock();
            // A late reply must not reach the worker's next script.
            let was_stopped = is_stopped.fetch_or(matches!(order, Order::Stop), Ordering::SeqCst);
            if let Some(input) = input.as_mut().filter(|_| !was_stopped) {
                let _its_reader_will_tell = input.write_all(&line);
            }
        };
        send(Order::Start(setup));
        Ok(Arc::new(send))
    }

    fn spawn(&self) -> io::Result<Arc<Worker>> {
        let mut command = Command::new(&self.program);
        processes::set_name(&mut command, "loupe");
        command.arg(WORKER_ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // In a group of its own, ^C does not reach it while a server finishes its last calls.
        let mut child = processes::in_own_group(&mut command).spawn()?;
        let worker = Arc::new(Worker { input: Mutex::new(child.stdin.take()), listener: Mutex::default() });
        let (own, idle) = (worker.clone(), Arc::downgrade(&self.idle));
        std::thread::Builder::new().name("script events".into()).spawn(move || listen(child, &own, &idle))?;
        Ok(worker)
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        for worker in self.idle.lock().drain(..) {
            worker.input.lock().take();
        }
    }
}

/// Passes the worker's events on, until it has ended.
fn listen(mut child: Child, worker: &Arc<Worker>, idle: &Weak<Idle>) {
    for line in child.stdout.take().into_iter().flat_map(|output| BufReader::new(output).lines()) {
        match line.ok().and_then(|line| serde_json::from_str(&line).ok()) {
            Some(Event::Idle) => {
                worker.listener.lock().take();
                match idle.upgrade().filter(|idle| idle.lock().len() < MOST_IDLE) {
                    Some(idle) => idle.lock().push(worker.clone()),
                    None => drop(worker.input.lock().take()),
                }
            }
            Some(event) => drop(worker.listener.lock().as_ref().map(|listener| listener.send(event))),
            None => break,
        }
    }
    if let Some(idle) = idle.upgrade() {
        idle.lock().retain(|other| !Arc::ptr_eq(other, worker));
    }
    if let Some(listener) = worker.listener.lock().take() {
        drop(listener.send(Event::Ends(Err(Thrown::cut_off(CRASHED)))));
    }
    drop(child.kill());
    drop(child.wait());
}
