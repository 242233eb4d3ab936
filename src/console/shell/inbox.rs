//! The threads that talk to the engine, and the one channel on which everything but keys arrives.

use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use crate::console::effects::{Done, Job, Lane};
use crate::domain::log::Topic;
use crate::engine::Session;
use crate::sys::terminal::Waker;
use crate::sys::{Signal, signals};

pub enum Message {
    Done(Done),
    Changed(Topic),
    Signal(Signal),
}

#[derive(Clone)]
pub struct Sender {
    messages: mpsc::Sender<Message>,
    waker: Arc<Waker>,
}

impl Sender {
    pub fn send(&self, message: Message) {
        // This fails only if the console has ended.
        drop(self.messages.send(message));
        self.waker.wake();
    }
}

pub struct Inbox {
    session: Session,
    sender: Sender,
    messages: mpsc::Receiver<Message>,
    writes: mpsc::Sender<Job>,
    /// The threads that have to end before loupe does.
    workers: Vec<JoinHandle<()>>,
}

impl Inbox {
    pub fn new(session: Session) -> std::io::Result<Self> {
        let (channel, messages) = mpsc::channel();
        let sender = Sender { messages: channel, waker: Arc::new(Waker::new()?) };
        let caught = sender.clone();
        signals::listen(move |signal| caught.send(Message::Signal(signal)))?;
        let ((writes, jobs), writer, replies) = (mpsc::channel::<Job>(), session.clone(), sender.clone());
        let workers = vec![std::thread::spawn(move || {
            jobs.into_iter().for_each(|job| replies.send(Message::Done(job(&writer))))
        })];
        Ok(Self { session, sender, messages, writes, workers })
    }

    pub fn sender(&self) -> Sender {
        self.sender.clone()
    }

    /// Each message wakes it.
    pub fn waker(&self) -> &Waker {
        &self.sender.waker
    }

    pub fn run(&mut self, lane: Lane, job: Job) {
        if lane == Lane::Write {
            return drop(self.writes.send(job));
        }
        let (session, sender) = (self.session.clone(), self.sender());
        let thread = std::thread::spawn(move || sender.send(Message::Done(job(&session))));
        self.workers.extend((lane == Lane::Slow).then_some(thread));
    }

    pub fn drain(&mut self) -> Vec<Message> {
        self.sender.waker.reset();
        self.messages.try_iter().collect()
    }

    /// Waits for the changes that are under way, and returns their replies.
    pub fn finish(self) -> Vec<Done> {
        drop(self.writes);
        self.workers.into_iter().for_each(|worker| drop(worker.join()));
        self.messages
            .try_iter()
            .filter_map(|message| if let Message::Done(done) = message { Some(done) } else { None })
            .collect()
    }
}
