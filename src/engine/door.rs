//! The one door. Identity, access and the audit line are applied here, for every front end.

use std::cell::Cell;
use std::sync::Arc;

use super::Engine;
use super::handle::Core;
use crate::domain::actor::{Actor, Need};
use crate::domain::error::{Code, Error, Result};
use crate::domain::log::Topic;
use crate::domain::manifest::Manifest;
use crate::domain::time::Timestamp;
use crate::domain::words;
use crate::store::Db;

/// Who a [`Session`] acts as. It is looked up again for each operation, so revoking takes effect at once.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Identity {
    /// A person who can write the workspace's folder, and so is an admin.
    Owner(String),
    /// An actor made with `actors add`.
    Declared(String),
    Token(String),
    /// The built-in agent `cli`.
    Script,
}

/// What the door knows of an operation.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct About {
    /// Its name in the activity feed.
    pub name: &'static str,
    pub need: Need,
    /// Completes "… cannot" in a refusal.
    pub doing: &'static str,
}

impl About {
    pub(super) const fn new(name: &'static str, need: Need, doing: &'static str) -> Self {
        Self { name, need, doing }
    }
}

/// A typed request with a typed reply. Run one with [`Session::run`].
pub trait Operation: Sized {
    type Reply;
    const ABOUT: About;

    /// The line for the activity feed, if it earns one. It commits with the change, and holds no user's values.
    #[doc(hidden)]
    fn audit(&self) -> Option<String> {
        None
    }

    #[doc(hidden)]
    fn run(self, cx: &Context) -> Result<Self::Reply>;
}

/// An engine and an identity.
#[derive(Clone)]
pub struct Session {
    engine: Engine,
    identity: Identity,
}

impl Session {
    pub(super) fn new(engine: Engine, identity: Identity) -> Self {
        Self { engine, identity }
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn run<O: Operation>(&self, operation: O) -> Result<O::Reply> {
        let (core, actor) = (&*self.engine.0, self.actor()?);
        actor.check(O::ABOUT.need, O::ABOUT.doing)?;
        let audit = Cell::new(operation.audit());
        operation.run(&Context { core, actor, manifest: core.manifest(), about: O::ABOUT, audit })
    }

    pub fn actor(&self) -> Result<Actor> {
        let core = &self.engine.0;
        core.read(|db| match &self.identity {
            Identity::Script => Ok(Actor::cli()),
            Identity::Declared(name) if name == Actor::CLI => Ok(Actor::cli()),
            Identity::Owner(name) => {
                let mut owner = Actor::owner(name);
                owner.roles.extend(db.actor(name)?.filter(Actor::is_person).into_iter().flat_map(|same| same.roles));
                Ok(owner)
            }
            Identity::Declared(name) => db.actor(name)?.ok_or_else(|| {
                let known = db.actors().unwrap_or_default();
                let nearest = words::nearest(name, known.iter().map(|actor| actor.name.as_str()));
                let message =
                    format!("There is no actor '{name}'.{nearest} An admin adds one with `loupe actors add`.");
                Error::new(Code::Unauthenticated, message)
            }),
            Identity::Token(token) => db.actor_with_token(token, core.now())?.ok_or_else(|| {
                Error::new(
                    Code::Unauthenticated,
                    "The token (LOUPE_TOKEN) is empty, unknown, revoked or expired. Ask an admin for a new one.",
                )
            }),
        })
    }
}

/// What an operation runs with. Only the door makes one.
pub struct Context<'a> {
    pub(super) core: &'a Core,
    pub(super) actor: Actor,
    pub(super) manifest: Arc<Manifest>,
    about: About,
    audit: Cell<Option<String>>,
}

impl Context<'_> {
    pub(super) fn now(&self) -> Timestamp {
        self.core.now()
    }

    pub(super) fn read<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.core.read(work)
    }

    /// A synced transaction. The operation's audit line commits with the first.
    pub(super) fn write<T>(&self, topic: Topic, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.core.write(topic, |db| {
            let value = work(db)?;
            let line = self.audit.take();
            line.iter().try_for_each(|line| db.add_activity(self.now(), &self.actor.name, self.about.name, line))?;
            Ok(value)
        })
    }

    /// Sets the audit line from inside [`write`](Self::write), once the counts that it gives are known.
    pub(super) fn audit(&self, line: String) {
        self.audit.set(Some(line));
    }
}
