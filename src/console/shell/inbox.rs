//! The threads that talk to the engine, and the one channel on which everything but keys arrives.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH};
use signal_hook::iterator::Signals;

use crate::console::effects::{Done, Job, Lane};
use crate::domain::log::Topic;
use crate::engine::Session;

pub enum Message {
    Done(Done),
    Changed(Topic),
    Signal(i32),
}

#[derive(Clone)]
pub struct Post {
    messages: mpsc::Sender<Message>,
    doorbell: Arc<UnixStream>,
}

impl Post {
    pub fn send(&self, message: Message) {
        // Either fails only if the console has ended, or has plenty of rings to answer already.
        drop(self.messages.send(message));
        drop((&*self.doorbell).write(&[0]));
    }
}

pub struct Inbox {
    session: Session,
    post: Post,
    messages: mpsc::Receiver<Message>,
    doorbell: UnixStream,
    writes: mpsc::Sender<Job>,
    /// The threads that have to end before loupe does.
    workers: Vec<JoinHandle<()>>,
}

impl Inbox {
    pub fn new(session: Session) -> std::io::Result<Self> {
        let ((sender, messages), (button, doorbell)) = (mpsc::channel(), UnixStream::pair()?);
        button.set_nonblocking(true).and_then(|()| doorbell.set_nonblocking(true))?;
        let post = Post { messages: sender, doorbell: Arc::new(button) };
        let (mut signals, caught) =
            (Signals::new([SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGWINCH, SIGCONT])?, post.clone());
        std::thread::spawn(move || signals.forever().for_each(|signal| caught.send(Message::Signal(signal))));
        let ((writes, jobs), writer, replies) = (mpsc::channel::<Job>(), session.clone(), post.clone());
        let workers = vec![std::thread::spawn(move || {
            jobs.into_iter().for_each(|job| replies.send(Message::Done(job(&writer))))
        })];
        Ok(Self { session, post, messages, doorbell, writes, workers })
    }

    pub fn post(&self) -> Post {
        self.post.clone()
    }

    /// Readable while there are messages.
    pub fn doorbell(&self) -> &UnixStream {
        &self.doorbell
    }

    pub fn run(&mut self, lane: Lane, job: Job) {
        if lane == Lane::Write {
            return drop(self.writes.send(job));
        }
        let (session, post) = (self.session.clone(), self.post());
        let thread = std::thread::spawn(move || post.send(Message::Done(job(&session))));
        self.workers.extend((lane == Lane::Slow).then_some(thread));
    }

    pub fn drain(&mut self) -> Vec<Message> {
        drop(self.doorbell.read(&mut [0; 4096]));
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
