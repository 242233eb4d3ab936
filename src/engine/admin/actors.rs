use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::{ADMIN, Access, Actor, ActorKind, Need, REVIEWER, check_identifier};
use crate::domain::error::{Error, Result};
use crate::domain::log::Topic;
use crate::domain::page::Page;
use crate::engine::{About, Context, Operation, With, guardrail, queue, random_hex, takes_options};
use crate::store::Db;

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

/// The methods and tables to which an actor is kept. With none of either, it has no scope, and sees them all.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Scope {
    /// The methods' ids.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub methods: Vec<String>,
    /// The tables' names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<String>,
}

impl Scope {
    /// These methods and tables, and no others.
    pub fn of(methods: &[&str], tables: &[&str]) -> Self {
        let [methods, tables] = [methods, tables].map(|names| names.iter().map(|name| (*name).to_owned()).collect());
        Self { methods, tables }
    }
}

takes_options!(AddActor, Scope => NewToken);

impl Operation for With<AddActor, Scope> {
    type Reply = NewToken;
    const ABOUT: About = About::new("actors.add", Need::Admin, "add an actor");

    fn run(self, cx: &Context) -> Result<NewToken> {
        let (AddActor { name, kind, roles, access }, Scope { methods, tables }) = (self.request, self.options);
        check_identifier("an actor's name", &name)?;
        let is_admin = kind == ActorKind::Person && roles.iter().any(|role| role == ADMIN);
        let access = access.unwrap_or(if is_admin { Access::Schema } else { Access::Write });
        let (actor, token) = (Actor { name: name.clone(), kind, roles, access, methods, tables }, new_token()?);
        cx.write(Topic::Settings, |db| {
            check(cx, db, &actor, None)?;
            if name == Actor::CLI {
                return Err(Error::conflict("'cli' is the built-in agent that scripts act as. Choose another name."));
            }
            if db.actor(&name)?.is_some() {
                return Err(Error::conflict(format!(
                    "There is an actor '{name}' already. Choose another name, or revoke it first."
                )));
            }
            cx.audit(format!("added the {kind} {name} with {}", rights(&actor)));
            db.add_actor(&actor)?;
            db.add_token(&token, &actor)
        })?;
        Ok(NewToken { name, token })
    }
}

fn rights(actor: &Actor) -> String {
    let scope = actor.scope_words().map(|scope| format!(", kept to {scope}")).unwrap_or_default();
    format!("{} access and the roles [{}]{scope}", actor.access, actor.roles.join(", "))
}

/// A name that the scope had `before` may since have gone.
fn check(cx: &Context, db: &Db, actor: &Actor, before: Option<&Actor>) -> Result<()> {
    actor.roles.iter().try_for_each(|role| check_identifier("a role", role))?;
    if actor.is_person() && actor.has_role(ADMIN) && actor.is_narrow() {
        return Err(Error::invalid(
            "An admin can change any scope, and so cannot be kept to one. Use --role reviewer.",
        ));
    }
    if actor.only_proposes() && (!actor.tables.is_empty() || (actor.is_person() && actor.has_role(REVIEWER))) {
        return Err(Error::invalid("With `propose` access an actor reads no table and reviews nothing. Use `write`."));
    }
    for method in actor.methods.iter().filter(|it| before.is_none_or(|before| !before.methods.contains(it))) {
        cx.manifest.method(method)?;
    }
    // One that may create tables can be given a name to create.
    let new = |table: &&String| actor.access != Access::Schema && before.is_none_or(|it| !it.tables.contains(table));
    actor.tables.iter().filter(new).try_for_each(|table| db.table(table).map(drop))
}

pub(super) fn declared(db: &Db, name: &str) -> Result<Actor> {
    db.actor(name)?.ok_or_else(|| Error::not_found(format!("There is no actor '{name}'. See `loupe actors list`.")))
}

/// Changes an actor's roles, access or scope. What is left out stays, and so does its token.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SetActor {
    /// The actor's name.
    pub name: String,
    /// All of its roles.
    pub roles: Option<Vec<String>>,
    /// What it may do.
    pub access: Option<Access>,
    /// All the methods of its scope. If this and `tables` are empty, it has no scope.
    pub methods: Option<Vec<String>>,
    /// All the tables of its scope.
    pub tables: Option<Vec<String>>,
}

impl Operation for SetActor {
    type Reply = Actor;
    const ABOUT: About = About::new("actors.set", Need::Admin, "change an actor");

    fn run(self, cx: &Context) -> Result<Actor> {
        cx.write(Topic::Settings, |db| {
            let before = declared(db, &self.name)?;
            let actor = Actor {
                roles: self.roles.unwrap_or_else(|| before.roles.clone()),
                access: self.access.unwrap_or(before.access),
                methods: self.methods.unwrap_or_else(|| before.methods.clone()),
                tables: self.tables.unwrap_or_else(|| before.tables.clone()),
                ..before.clone()
            };
            check(cx, db, &actor, Some(&before))?;
            cx.audit(format!("gave {} {}", actor.name, rights(&actor)));
            queue::take_back_decisions(cx, db, &actor.name, Some(&actor))?;
            db.save_actor(&actor).map(|()| actor)
        })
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
        let mut actors = cx.read(|db| db.actors())?;
        // The others' scopes name what is outside its own.
        actors.retain(|actor| !cx.actor.is_narrow() || actor.name == cx.actor.name);
        Ok(Page::whole(actors))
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
            let actor = declared(db, &self.name)?;
            queue::take_back_decisions(cx, db, &actor.name, None)?;
            guardrail::forget_agent(cx, db, &actor.name)?;
            db.remove_actor(&actor.name).map(|()| actor)
        })
    }
}
