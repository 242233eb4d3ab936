use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::text::words;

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
    /// What an actor may do. `read`, `write` and `schema` each include the ones before.
    #[non_exhaustive]
    pub enum Access {
        Read = "read",
        Write = "write",
        Schema = "schema",
        // It can submit, and read its own items, and nothing else. A doc comment would change the released schema.
        Propose = "propose",
    }
}

impl Access {
    /// Whether it allows all that `other` does.
    pub fn includes(self, other: Self) -> bool {
        match (self, other) {
            (Self::Propose, _) => other == Self::Propose,
            (_, Self::Propose) => self >= Self::Write,
            _ => self >= other,
        }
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
    /// If this or `tables` names any, they are its scope, and nothing outside the two lists exists for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub methods: Vec<String>,
    /// The tables of its scope.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<String>,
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
        let (roles, methods, tables) = Default::default();
        Self { name: Self::CLI.into(), kind: ActorKind::Agent, roles, access: Access::Write, methods, tables }
    }

    /// Whoever can write the workspace's folder.
    pub(crate) fn owner(name: &str) -> Self {
        Self {
            name: name.into(),
            kind: ActorKind::Person,
            roles: vec![ADMIN.into()],
            access: Access::Schema,
            ..Self::cli()
        }
    }

    pub(crate) fn is_scoped(&self) -> bool {
        !self.methods.is_empty() || !self.tables.is_empty()
    }

    pub(crate) fn only_proposes(&self) -> bool {
        self.access == Access::Propose
    }

    /// Whether anything in the workspace is kept from it.
    pub(crate) fn is_narrow(&self) -> bool {
        self.is_scoped() || self.only_proposes()
    }

    /// `None` if it has no scope.
    pub(crate) fn method_scope(&self) -> Option<&[String]> {
        self.is_scoped().then_some(&self.methods)
    }

    pub(crate) fn sees_method(&self, id: &str) -> bool {
        !self.is_scoped() || self.methods.iter().any(|method| method == id)
    }

    pub(crate) fn sees_table(&self, name: &str) -> bool {
        let is_named = || self.tables.iter().any(|table| words::fold(table) == words::fold(name));
        !self.only_proposes() && (!self.is_scoped() || is_named())
    }

    pub(crate) fn sees_item(&self, method: &str, proposer: &str) -> bool {
        self.sees_method(method) && (!self.only_proposes() || proposer == self.name)
    }

    /// As a method's own code acts for it. That code is its author's, and uses whichever tables they chose.
    pub(crate) fn inside_method(&self) -> Self {
        let access = if self.only_proposes() { Access::Write } else { self.access };
        Self { access, methods: Vec::new(), tables: Vec::new(), ..self.clone() }
    }

    /// As `methods refund; tables orders`.
    pub(crate) fn scope_words(&self) -> Option<String> {
        let lists = [("methods", &self.methods), ("tables", &self.tables)].into_iter().filter(|(_, it)| !it.is_empty());
        lists.map(|(kind, names)| format!("{kind} {}", names.join(", "))).reduce(|all, more| format!("{all}; {more}"))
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
            Need::Access(level) if self.access.includes(level) => return Ok(()),
            Need::Access(Access::Read) => {
                return Err(Error::not_found(format!(
                    "{name} cannot {doing}: it can only propose, and read its own items."
                )));
            }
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
        words::excerpt(name)
    )))
}
