//! One thing that can be asked, as a route and perhaps as an MCP tool.

use std::time::Duration;

use axum::http::Method;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, de::DeserializeOwned};

use super::arguments::Shape;
use crate::domain::error::Result;
use crate::domain::json::Arguments;
use crate::engine::{About, Answered, Cover, Operation, Session};

type Run = dyn Fn(&Session, &Arguments, Option<Duration>) -> Result<Answered> + Send + Sync;

pub struct Endpoint {
    pub verb: Method,
    /// Under `/api`. Each `{name}` is an argument.
    pub path: &'static str,
    pub summary: &'static str,
    pub about: About,
    pub tool: Option<&'static str>,
    pub shape: Shape,
    pub reply: fn(&mut SchemaGenerator) -> Schema,
    pub can_wait: bool,
    /// Its reply is a kind of page that version 0.1.0 did not have.
    pub has_new_page: bool,
    /// Given a time, it blocks for as long while it waits.
    pub run: Box<Run>,
}

/// As `("POST /tables", "Create a table.")`.
type Heading = (&'static str, &'static str);

/// An endpoint that runs `run` on its arguments. `about` is the least that it asks of its caller.
pub fn custom<A, R>(
    heading: Heading,
    about: About,
    run: impl Fn(&Session, A) -> Result<R> + Send + Sync + 'static,
) -> Endpoint
where
    A: DeserializeOwned + JsonSchema,
    R: Serialize + JsonSchema,
{
    let ((verb, path), summary) = (heading.0.split_once(' ').unwrap_or_default(), heading.1);
    Endpoint {
        verb: verb.parse().unwrap_or_default(),
        path,
        summary,
        about,
        tool: None,
        shape: Shape::of::<A>(),
        reply: SchemaGenerator::subschema_for::<R>,
        can_wait: false,
        has_new_page: false,
        run: Box::new(move |session, arguments, _| Answered::plain(&run(session, arguments.to()?)?)),
    }
}

/// An endpoint whose arguments `make` turns into an operation.
pub fn adapted<A, O>(heading: Heading, make: fn(A) -> Result<O>) -> Endpoint
where
    A: DeserializeOwned + JsonSchema + 'static,
    O: Operation<Reply: JsonSchema> + 'static,
{
    custom(heading, O::ABOUT, move |session, arguments| session.run(make(arguments)?))
}

/// An endpoint whose arguments are an operation's own fields.
pub fn direct<O: Operation<Reply: JsonSchema> + DeserializeOwned + JsonSchema + 'static>(heading: Heading) -> Endpoint {
    adapted::<O, O>(heading, Ok)
}

/// The same, as a long poll.
pub fn awaited<O: Operation<Reply: JsonSchema> + DeserializeOwned + JsonSchema + Clone + 'static>(
    heading: Heading,
) -> Endpoint {
    let run = |session: &Session, arguments: &Arguments, wait: Option<Duration>| {
        let show: O = arguments.to()?;
        Answered::of::<O>(&if wait.is_some() { session.wait(show, wait) } else { session.run(show) }?)
    };
    Endpoint { can_wait: true, run: Box::new(run), ..direct::<O>(heading) }
}

impl Endpoint {
    pub fn tool(self, name: &'static str) -> Self {
        Self { tool: Some(name), ..self }
    }

    pub fn new_page(self) -> Self {
        Self { has_new_page: true, ..self }
    }

    pub fn alias(mut self, alias: &'static str, key: &'static str) -> Self {
        self.shape.aliases.push((alias, key));
        self
    }

    pub fn described_shape(&self) -> Shape {
        self.shape.with_extras(self.about.cover != Cover::Never, self.can_wait)
    }
}
