use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::{ADMIN, Access, Actor, ActorKind, Need, check_identifier};
use crate::domain::error::{Error, Result};
use crate::domain::log::Topic;
use crate::domain::page::Page;
use crate::engine::{About, Context, Operation, guardrail, random_hex};

/// Declares a person or an agent.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AddActor {
    /// The new actor's name.
    pub name: String,
    /// Whether it is a person or an agent.
    pub kind: ActorKind,
    /// `admin`, `reviewer`, or any that a method asks for.
    #[serde(default)]
    pub roles: Vec<String>,
    /// `write` if left out, or `schema` for an admin who is a person.
    pub access: Option<Access>,
}

impl Default for AddActor {
    fn default() -> Self {
        Self { name: String::new(), kind: ActorKind::Agent, roles: Vec::new(), access: None }
    }
}

/// Only the token's hash is stored, so this is the one time that it can be read.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NewToken {
    /// The actor's name.
    pub name: String,
    /// Its token, which is shown only this once.
    pub token: String,
}

pub(in crate::engine) fn new_token() -> Result<String> {
    Ok(format!("loupe_{}", random_hex::<24>()?))
}

impl Operation for AddActor {
    type Reply = NewToken;
    const ABOUT: About = About::new("actors.add", Need::Admin, "add an actor");

    fn run(self, cx: &Context) -> Result<NewToken> {
        let Self { name, kind, roles, access } = self;
        check_identifier("an actor's name", &name)?;
        roles.iter().try_for_each(|role| check_identifier("a role", role))?;
        let is_admin = kind == ActorKind::Person && roles.iter().any(|role| role == ADMIN);
        let access = access.unwrap_or(if is_admin { Access::Schema } else { Access::Write });
        let token = new_token()?;
        cx.write(Topic::Settings, |db| {
            if name == Actor::CLI {
                return Err(Error::conflict("'cli' is the built-in agent that scripts act as. Choose another name."));
            }
            if db.actor(&name)?.is_some() {
                return Err(Error::conflict(format!(
                    "There is an actor '{name}' already. Choose another name, or revoke it first."
                )));
            }
            cx.audit(format!("added the {kind} {name} with {access} access and the roles [{}]", roles.join(", ")));
            let actor = Actor { name: name.clone(), kind, roles, access };
            db.add_actor(&actor)?;
            db.add_token(&token, &actor)
        })?;
        Ok(NewToken { name, token })
    }
}

/// Lists the declared people and agents.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ListActors {}

impl Operation for ListActors {
    type Reply = Page<Actor>;
    const ABOUT: About = About::new("actors.list", Need::READ, "list actors");

    fn run(self, cx: &Context) -> Result<Page<Actor>> {
        cx.read(|db| db.actors()).map(Page::whole)
    }
}

/// Removes an actor and its tokens. Its past decisions keep its name.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RevokeActor {
    /// The actor's name.
    pub name: String,
}

impl Operation for RevokeActor {
    type Reply = Actor;
    const ABOUT: About = About::new("actors.revoke", Need::Admin, "revoke an actor");

    fn audit(&self) -> Option<String> {
        Some(format!("revoked {}", self.name))
    }

    fn run(self, cx: &Context) -> Result<Actor> {
        cx.write(Topic::Settings, |db| {
            let missing = || Error::not_found(format!("There is no actor '{}'. See `loupe actors list`.", self.name));
            let actor = db.actor(&self.name)?.ok_or_else(missing)?;
            guardrail::forget_agent(cx, db, &actor.name)?;
            db.remove_actor(&actor.name).map(|()| actor)
        })
    }
}
