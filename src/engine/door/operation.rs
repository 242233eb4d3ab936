use serde::{Serialize, de::DeserializeOwned};

use super::Context;
use super::catalogue::Listed;
use crate::domain::actor::{Actor, Need};
use crate::domain::error::Result;
use crate::domain::log::Topic;
use crate::remote::Request;

/// What the door knows of an operation.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct About {
    /// Its name in the activity feed, on cards, and for a server.
    pub name: &'static str,
    /// What it asks of its actor.
    pub need: Need,
    /// Completes "… cannot" in a refusal.
    pub doing: &'static str,
    /// When the guardrail can hold it.
    pub cover: Cover,
    /// It has no effect and asks no model, so a server may repeat it, and never makes it wait behind writers.
    pub(crate) is_read: bool,
    /// An actor with `propose` access may run it, whatever its `need`.
    admits_proposers: bool,
    /// Any person gets as far as the operation, which goes by `[guardrail] roles`.
    admits_people: bool,
}

/// When an agent's call can be held for an admin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cover {
    /// The guardrail does not cover the operation.
    Never,
    /// While the `guardrail` switch is on.
    WhenOn,
    /// With the switch off too, for the calls that only a person may let through.
    Always,
}

impl About {
    pub(in crate::engine) const fn new(name: &'static str, need: Need, doing: &'static str) -> Self {
        Self {
            name,
            need,
            doing,
            cover: Cover::Never,
            is_read: matches!(need, Need::READ),
            admits_proposers: false,
            admits_people: false,
        }
    }

    pub(in crate::engine) const fn for_proposers(self) -> Self {
        Self { admits_proposers: true, ..self }
    }

    pub(in crate::engine) const fn for_card_answerers(self) -> Self {
        Self { admits_people: true, ..self }
    }

    /// Refuses an actor who may not run it on anything.
    pub(crate) fn check(&self, actor: &Actor) -> Result<()> {
        let is_admitted =
            if actor.only_proposes() { self.admits_proposers } else { self.admits_people && actor.is_person() };
        if is_admitted { Ok(()) } else { actor.check(self.need, self.doing) }
    }

    /// For an operation whose `need` does not tell whether it is a read.
    pub(in crate::engine) const fn is_read(self, is_read: bool) -> Self {
        Self { is_read, ..self }
    }

    /// The operation then writes through `Context::guarded` alone.
    pub(in crate::engine) const fn covered(self, cover: Cover) -> Self {
        Self { cover, ..self }
    }
}

/// An item or a card that has yet to reach its end.
pub type Watched = (Topic, i64);

/// A typed request with a typed reply. Run one with [`Session::run`](super::Session::run).
pub trait Operation: Listed + Serialize + Sized {
    /// What the operation returns.
    type Reply: Serialize + DeserializeOwned;
    /// Its name, and who may run it.
    const ABOUT: About;

    /// The line for the activity feed, if it earns one. It commits with the change, and holds no user's values.
    #[doc(hidden)]
    fn audit(&self) -> Option<String> {
        None
    }

    #[doc(hidden)]
    fn run(self, cx: &Context) -> Result<Self::Reply>;

    /// Sends it to a server to be run.
    #[doc(hidden)]
    fn send(self, request: Request) -> Result<Self::Reply> {
        request.call(Self::ABOUT.name, &self)
    }

    /// What a caller who waits on this reply is still waiting for.
    #[doc(hidden)]
    fn waits_on(_reply: &Self::Reply) -> Option<Watched> {
        None
    }
}
