//! Signing in to the page. A browser gets a token of its own, which expires.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::actors::{declared, new_token};
use crate::domain::actor::{Actor, Need};
use crate::domain::error::{Code, Error, Result};
use crate::domain::log::Topic;
use crate::domain::time::{Span, Timestamp};
use crate::engine::handle::Core;
use crate::engine::{About, Context, Engine, Operation, random_hex};
use crate::store::Db;

const LINK_LASTS: Span = Span::seconds(15 * 60);
pub const SIGN_IN_LASTS: Span = Span::days(14);
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7707";

/// `public_url`, or else where the page was last served.
pub fn page_url(core: &Core, db: &Db) -> Result<String> {
    Ok(core.manifest().public_url.clone().or(db.page_address()?).unwrap_or_else(|| format!("http://{DEFAULT_ADDRESS}")))
}

fn person(actor: Actor) -> Result<Actor> {
    let refusal = Error::forbidden(format!("{} is an agent, and only people sign in to the page.", actor.name));
    if actor.is_person() { Ok(actor) } else { Err(refusal) }
}

/// Makes a link with which a person signs in to the page, once, within 15 minutes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct LinkActor {
    /// The person's name.
    pub name: String,
}

/// A link that signs a person in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SignInLink {
    /// Whoever opens it first acts as that person.
    pub url: String,
    /// When it stops working.
    pub expires_at: Timestamp,
}

impl Operation for LinkActor {
    type Reply = SignInLink;
    const ABOUT: About = About::new("actors.link", Need::Admin, "make a sign-in link");

    fn audit(&self) -> Option<String> {
        Some(format!("made a sign-in link for {}", self.name))
    }

    fn run(self, cx: &Context) -> Result<SignInLink> {
        let (secret, expires_at) = (random_hex::<16>()?, cx.now() + LINK_LASTS.0);
        cx.write(Topic::Settings, |db| {
            db.add_sign_in_link(&secret, &person(declared(db, &self.name)?)?.name, cx.now(), expires_at)?;
            Ok(SignInLink { url: format!("{}/sign-in/{secret}", page_url(cx.core, db)?), expires_at })
        })
    }
}

fn signing_in(db: &Db, secret: &str, now: Timestamp) -> Result<Actor> {
    let message = "This link or token has been used up, has expired, or is unknown. Ask an admin for a new link.";
    person(db.actor_to_sign_in(secret.trim(), now)?.ok_or_else(|| Error::new(Code::Unauthenticated, message))?)
}

/// These have no actor yet, and so are not operations.
impl Engine {
    /// Whom a link or a token would sign in. It changes nothing.
    pub(crate) fn signs_in(&self, secret: &str) -> Result<Actor> {
        self.0.read(|db| signing_in(db, secret, self.now()))
    }

    /// Returns the browser's token.
    pub(crate) fn sign_in(&self, secret: &str) -> Result<String> {
        // A wrong guess does not get to wait for the write lock.
        self.signs_in(secret)?;
        let (token, now) = (new_token()?, self.now());
        self.0.write(Topic::Settings, |db| {
            let actor = signing_in(db, secret, now)?;
            db.sign_in(secret.trim(), &token, &actor, now + SIGN_IN_LASTS.0)?;
            db.add_activity(now, &actor.name, "sign-in", "signed in to the page").map(|()| token)
        })
    }

    pub(crate) fn sign_out(&self, token: &str) -> Result<()> {
        self.0.write(Topic::Presence, |db| db.sign_out(token))
    }

    /// Links lead there from now on. A server also starts if this cannot be stored.
    pub(crate) fn note_page_address(&self, url: &str) {
        self.0.before_reading(|| self.0.write_lazily(Topic::Presence, |db| db.set_page_address(url)));
    }

    pub(crate) fn name(&self) -> String {
        self.0.name(&self.manifest())
    }
}
