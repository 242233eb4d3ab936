use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Context, Operation};
use crate::domain::actor::Actor;
use crate::domain::error::{Code, Error, Result};
use crate::domain::guardrail::risk::Mandate;
use crate::domain::ids::TaskId;
use crate::domain::log::Topic;
use crate::domain::text::words;
use crate::domain::time::Timestamp;
use crate::engine::admin::Describe;
use crate::engine::handle::Core;
use crate::engine::{Engine, Subscription};
use crate::remote::Remote;

/// How often a caller who waits looks again by itself. Expiry, and the death of an engine, commit nothing.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

/// Who a [`Session`] acts as. It is looked up again for each operation, so revoking takes effect at once.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Identity {
    /// A person who can write the workspace's folder, and so is an admin.
    Owner(String),
    /// An actor made with `actors add`.
    Declared(String),
    /// The actor that this token belongs to.
    Token(String),
    /// The built-in agent `cli`.
    Script,
}

/// The door for one actor, to an engine in this process or to a server.
#[derive(Clone)]
pub struct Session {
    to: To,
    mandate: Mandate,
    /// For a call that names no task.
    default_task: Option<TaskId>,
    is_served: bool,
}

#[derive(Clone)]
enum To {
    Engine(Engine, Identity),
    Server(Arc<Remote>),
}

impl Session {
    pub(in crate::engine) fn new(engine: Engine, identity: Identity) -> Self {
        Self { to: To::Engine(engine, identity), mandate: Mandate::default(), default_task: None, is_served: false }
    }

    /// The door to the `loupe serve` at `url`. Nothing is sent yet.
    pub fn remote(url: &str, token: &str) -> Result<Self> {
        Ok(Self {
            to: To::Server(Arc::new(Remote::new(url, token)?)),
            mandate: Mandate::default(),
            default_task: None,
            is_served: false,
        })
    }

    /// The same door, for calls that name a task or a card.
    pub fn under(&self, mandate: Mandate) -> Self {
        Self { mandate, ..self.clone() }
    }

    pub(crate) fn with_default_task(self, default_task: Option<TaskId>) -> Self {
        Self { default_task, ..self }
    }

    fn mandate(&self) -> Mandate {
        Mandate { task_id: self.mandate.task_id.or(self.default_task), ..self.mandate }
    }

    /// The same door, for a caller of this process's server.
    pub(crate) fn served(self) -> Self {
        Self { is_served: true, ..self }
    }

    /// `None` if the engine is a server's.
    pub fn engine(&self) -> Option<&Engine> {
        if let To::Engine(engine, _) = &self.to { Some(engine) } else { None }
    }

    /// The engine's time.
    pub fn now(&self) -> Timestamp {
        match &self.to {
            To::Engine(engine, _) => engine.now(),
            To::Server(remote) => remote.now(),
        }
    }

    /// Runs an operation as this session's actor, if the actor may.
    pub fn run<O: Operation>(&self, operation: O) -> Result<O::Reply> {
        let (core, identity) = match &self.to {
            To::Engine(engine, identity) => (&*engine.0, identity),
            To::Server(remote) => return operation.send(remote.request(self.mandate(), None)),
        };
        let (actor, is_in_method) = identify(core, identity)?;
        let mut cx = Context::admit(core, actor, O::ABOUT, is_in_method)?;
        cx.mandate = self.mandate();
        cx.is_served = self.is_served;
        cx.run(operation)
    }

    /// Runs a `ShowItem` or a `ShowCard` until what it shows has reached its end, or the time is up.
    /// Once a server has answered, losing it for a while does not end the wait.
    /// Meanwhile, an engine in this process sends the webhooks and notices that are due.
    pub fn wait<O: Operation + Clone>(&self, show: O, timeout: Option<Duration>) -> Result<O::Reply> {
        let (started, this_thread) = (Instant::now(), std::thread::current());
        let _subscription = self.engine().map(|engine| engine.subscribe(move |_| this_thread.unpark())).transpose()?;
        let mut reply = self.run(show.clone())?;
        loop {
            let left = timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(started.elapsed()));
            if O::waits_on(&reply).is_none() || left.is_zero() {
                return Ok(reply);
            }
            let next = match &self.to {
                To::Server(remote) => show.clone().send(remote.request(self.mandate(), Some(left))),
                To::Engine(engine, _) => {
                    engine.deliver();
                    std::thread::park_timeout(left.min(LOOK_AGAIN));
                    self.run(show.clone())
                }
            };
            match next {
                Err(error) if error.code == Code::Unreachable => std::thread::sleep(left.min(LOOK_AGAIN)),
                next => reply = next?,
            }
        }
    }

    /// Calls `listener`, on another thread, soon after anything changes the workspace. When a server is lost or
    /// found again, it is called with every topic.
    pub fn subscribe(&self, listener: impl Fn(Topic) + Send + Sync + 'static) -> Result<Subscription> {
        match &self.to {
            To::Engine(engine, _) => engine.subscribe(listener),
            To::Server(remote) => Ok(Subscription::of(Arc::new(listener), |listener| remote.follow(listener))),
        }
    }

    /// The actor that this session acts as, looked up now.
    pub fn actor(&self) -> Result<Actor> {
        match &self.to {
            To::Engine(engine, identity) => identify(&engine.0, identity).map(|(actor, _)| actor),
            To::Server(_) => self.run(Describe::default()).map(|workspace| workspace.actor),
        }
    }

    /// For the ways in that agents use, where a person's token would lift every check.
    pub(crate) fn require_agent(&self, way_in: &str) -> Result<()> {
        match self.actor()? {
            actor if actor.is_person() => Err(Error::forbidden(format!(
                "{way_in} always acts as an agent, and {} is a person. Give it a token of its own: \
                 loupe actors add NAME --kind agent",
                actor.name
            ))),
            _ => Ok(()),
        }
    }
}

/// Also tells whether the call comes from a running method.
fn identify(core: &Core, identity: &Identity) -> Result<(Actor, bool)> {
    core.read(|db| match identity {
        Identity::Script => Ok((Actor::cli(), false)),
        Identity::Declared(name) if name == Actor::CLI => Ok((Actor::cli(), false)),
        Identity::Owner(name) => {
            let mut owner = Actor::owner(name);
            owner.roles.extend(db.actor(name)?.filter(Actor::is_person).into_iter().flat_map(|same| same.roles));
            Ok((owner, false))
        }
        Identity::Declared(name) => db.actor(name)?.map(|actor| (actor, false)).ok_or_else(|| {
            let known = db.actors().unwrap_or_default();
            let nearest = words::nearest(name, known.iter().map(|actor| actor.name.as_str()));
            let message = format!("There is no actor '{name}'.{nearest} An admin adds one with `loupe actors add`.");
            Error::new(Code::Unauthenticated, message)
        }),
        Identity::Token(token) => match db.actor_with_token(token, core.now())? {
            Some((actor, None)) => Ok((actor, false)),
            Some((actor, Some(run))) if core.liveness.is_alive(&run) => Ok((actor, true)),
            _ => Err(Error::new(
                Code::Unauthenticated,
                "The token (LOUPE_TOKEN) is empty, unknown, revoked or expired. Ask an admin for a new one.",
            )),
        },
    })
}
