use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};

pub const ADMIN: &str = "admin";
pub const REVIEWER: &str = "reviewer";

names! {
    /// Whether an actor is a person. Only people review, approve and answer cards.
    #[non_exhaustive]
    pub enum ActorKind {
        Person = "person",
        Agent = "agent",
    }
}

names! {
    /// What an actor may do to tables. Each level includes the ones before it.
    #[non_exhaustive]
    pub enum Access {
        Read = "read",
        Write = "write",
        Schema = "schema",
    }
}

/// Who is acting.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Actor {
    /// The name that logs and screens show.
    pub name: String,
    /// Whether it is a person or an agent.
    pub kind: ActorKind,
    /// `admin`, `reviewer`, or any that a method asks for.
    pub roles: Vec<String>,
    /// What it may do to tables.
    pub access: Access,
}

/// What an operation asks of its actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Need {
    /// Any actor with at least this access level.
    Access(Access),
    /// A person with `write` access.
    Person,
    /// A person with the `reviewer` role.
    Reviewer,
    /// A person with the `admin` role.
    Admin,
}

impl Need {
    /// Any actor who may read tables.
    pub const READ: Self = Self::Access(Access::Read);
    /// Any actor who may write rows and propose.
    pub const WRITE: Self = Self::Access(Access::Write);
    /// Any actor who may change tables and fields.
    pub const SCHEMA: Self = Self::Access(Access::Schema);
}

impl Actor {
    pub(crate) const CLI: &str = "cli";

    /// In front of a method's id. No declared name has a colon.
    pub(crate) const JEWEL: &str = "jewel:";

    pub(crate) fn jewel(method_id: &str, roles: &[String]) -> Self {
        Self { name: format!("{}{method_id}", Self::JEWEL), roles: roles.to_vec(), ..Self::cli() }
    }

    pub(crate) fn is_jewel(&self) -> bool {
        !self.is_person() && self.name.starts_with(Self::JEWEL)
    }

    /// The built-in agent that scripts act as when they name no actor.
    pub(crate) fn cli() -> Self {
        Self { name: Self::CLI.into(), kind: ActorKind::Agent, roles: Vec::new(), access: Access::Write }
    }

    /// Whoever can write the workspace's folder.
    pub(crate) fn owner(name: &str) -> Self {
        Self { name: name.into(), kind: ActorKind::Person, roles: vec![ADMIN.into()], access: Access::Schema }
    }

    /// Whether it is a person, and not an agent.
    pub fn is_person(&self) -> bool {
        self.kind == ActorKind::Person
    }

    /// Whether it has `role`. An admin is also a reviewer.
    pub fn has_role(&self, role: &str) -> bool {
        self.roles.iter().any(|held| held == role || (held == ADMIN && role == REVIEWER))
    }

    /// `doing` completes "… cannot", as in "approve an item".
    pub(crate) fn check(&self, need: Need, doing: &str) -> Result<()> {
        let name = &self.name;
        let role = match need {
            Need::Access(level) if self.access >= level => return Ok(()),
            Need::Access(level) => {
                return Err(Error::forbidden(format!(
                    "{name} cannot {doing}: that takes {level} access, and {name} has {}. Ask an admin.",
                    self.access
                )));
            }
            Need::Person if self.is_person() => return self.check(Need::WRITE, doing),
            Need::Person | Need::Reviewer => REVIEWER,
            Need::Admin => ADMIN,
        };
        if !self.is_person() {
            Err(Error::forbidden(format!("{name} is an agent, and only a person can {doing}. Ask a person to.")))
        } else if !self.has_role(role) {
            Err(Error::forbidden(format!("{name} cannot {doing}: that takes the {role} role. Ask an admin.")))
        } else {
            Ok(())
        }
    }
}

/// Names of actors, roles and methods go into environment variables, routes and logs, so they are plain.
pub fn check_identifier(what: &str, name: &str) -> Result<()> {
    let plain = |c: char| c.is_alphanumeric() || "-_.@".contains(c);
    if name.starts_with(char::is_alphanumeric) && name.chars().all(plain) && name.len() <= 100 {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "'{}' cannot be {what}. Use up to 100 letters, digits and - _ . @, starting with a letter or a digit.",
        crate::domain::text::words::excerpt(name)
    )))
}
