use std::cell::Cell;
use std::sync::Arc;
use std::time::Instant;

use super::{About, Cover, Operation};
use crate::domain::actor::{Actor, Need};
use crate::domain::config::manifest::Manifest;
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::risk::Mandate;
use crate::domain::log::Topic;
use crate::domain::tables::table::Table;
use crate::domain::time::Timestamp;
use crate::engine::handle::Core;
use crate::store::{Db, Snapshot};

/// What an operation runs with. Only the door makes one.
pub struct Context<'a> {
    pub(in crate::engine) core: &'a Core,
    pub(in crate::engine) actor: Actor,
    pub(in crate::engine) manifest: Arc<Manifest>,
    pub(in crate::engine) about: About,
    pub(in crate::engine) mandate: Mandate,
    /// The call comes from a method that is running for the actor.
    pub(in crate::engine) is_in_method: bool,
    /// The call came to a server, whose memory is shared with every other caller.
    pub(in crate::engine) is_served: bool,
    /// What reads see in place of the present, for a jewel that must not learn what a person did next.
    pub(in crate::engine) as_of: Option<&'a Snapshot>,
    audit: Cell<Option<String>>,
}

impl<'a> Context<'a> {
    /// Refuses an actor who may not do what `about` describes.
    pub(in crate::engine) fn admit(core: &'a Core, actor: Actor, about: About, is_in_method: bool) -> Result<Self> {
        // A method's code keeps its actor's scope only where it decides items.
        let actor = if is_in_method && about.need != Need::Reviewer { actor.inside_method() } else { actor };
        about.check(&actor)?;
        let (manifest, mandate) = (core.manifest(), Mandate::default());
        let audit = Cell::default();
        Ok(Self { core, actor, manifest, about, mandate, is_in_method, is_served: false, as_of: None, audit })
    }

    /// The door for TypeScript.
    pub(in crate::engine) fn for_script<O: Operation>(
        core: &'a Core,
        actor: &Actor,
        as_of: Option<&'a Snapshot>,
        operation: O,
    ) -> Result<O::Reply> {
        Self { as_of, ..Self::admit(core, actor.clone(), O::ABOUT, true)? }.run(operation)
    }

    pub(super) fn run<O: Operation>(self, operation: O) -> Result<O::Reply> {
        self.audit.set(operation.audit());
        let _span =
            tracing::warn_span!("operation", name = O::ABOUT.name, on = operation.resource().for_log()).entered();
        let started = Instant::now();
        let reply = super::scope::check(&self, operation.resource()).and_then(|()| operation.run(&self));
        tracing::debug!(error = reply.as_ref().err().map(Error::for_log), took = ?started.elapsed(), "it ended");
        reply
    }

    /// Those within the actor's scope.
    pub(in crate::engine) fn tables(&self, db: &Db) -> Result<Vec<Table>> {
        Ok(db.tables()?.into_iter().filter(|table| self.actor.sees_table(&table.name)).collect())
    }

    pub(in crate::engine) fn now(&self) -> Timestamp {
        self.core.now()
    }

    pub(in crate::engine) fn read<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.core.read_as_of(self.as_of, work)
    }

    /// A synced transaction. The operation's audit line commits with the first.
    pub(in crate::engine) fn write<T>(&self, topic: Topic, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        if self.about.cover != Cover::Never {
            return Err(Error::internal(format!("{} tried to write past the guardrail.", self.about.name)));
        }
        self.core.write(topic, |db| self.audited(db, work))
    }

    /// Runs `work`, and then stores the audit line.
    pub(in crate::engine) fn audited<T>(&self, db: &Db, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let value = work(db)?;
        let line = self.audit.take();
        if let Some(line) = &line {
            db.add_activity(self.now(), &self.actor.name, self.about.name, line)?;
        }
        Ok(value)
    }

    /// Sets the audit line from inside [`write`](Self::write), once the counts that it gives are known.
    pub(in crate::engine) fn audit(&self, line: String) {
        self.audit.set(Some(line));
    }
}
