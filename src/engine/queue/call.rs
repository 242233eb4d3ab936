use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::apply::{self, Application};
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::queue::proposal::{Action, Intent, Status};
use crate::domain::team::rule::Demand;
use crate::engine::{About, Context, Operation, jewels};

/// Runs a method directly. A person's call grades, and resolves, whatever waits on the same subject.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    /// The method's id.
    pub method: String,
    /// What the method runs with.
    pub input: Json,
    /// For a method that declares no `subject` fields.
    pub subject: Option<Json>,
}

/// The result of a direct call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Called {
    /// What the method returned.
    pub output: Json,
}

impl Operation for Call {
    type Reply = Called;
    const ABOUT: About = About::new("call", Need::WRITE, "call a method");

    fn audit(&self) -> Option<String> {
        Some(format!("called {}", self.method))
    }

    fn run(self, cx: &Context) -> Result<Called> {
        let method = cx.manifest.method(&self.method)?;
        if !method.trusts(&cx.actor) {
            return Err(Error::forbidden(format!(
                "{} is an agent that the `agents` of {} does not name. Submit a proposal instead.",
                cx.actor.name, method.id
            )));
        }
        if method.auto_approve.is_some() && !cx.actor.is_person() {
            return Err(Error::forbidden(format!(
                "{} has `auto_approve`, so an agent cannot call it directly. Submit a proposal instead.",
                method.id
            )));
        }
        method.check_roles(&cx.actor)?;
        method.admit(&self.input)?;
        Demand::of(&method, &[&self.input]).check_call(&cx.actor)?;
        let declared = method.subject_of(&self.input, self.subject.as_ref())?;
        let action = if cx.actor.is_person() { Action::Call } else { Action::Commit };
        super::process_overdue(cx.core)?;
        let started = cx.write(Topic::Queue, |db| {
            apply::check_not_a_retry(db, &method, &cx.actor, &self.input)?;
            let subject = match &method.jewel {
                Some(_) => jewels::waiting_subject(db, &method, &self.input)?.or(declared),
                None => declared,
            };
            apply::check_not_interrupted(db, &method, subject.as_ref())?;
            let waiting = match &subject {
                Some(subject) if action == Action::Call => db.unresolved_on_subject(&method.id, subject)?,
                _ => Vec::new(),
            };
            // Running now as well could do the same thing twice.
            let about_to_run = |intent: &Intent| intent.action != Action::Dismiss;
            if let Some(decided) =
                waiting.iter().find(|proposal| proposal.state.intent.as_ref().is_some_and(about_to_run))
            {
                return Err(decided.taken().at("The same work is in the queue"));
            }
            let queued = waiting.into_iter().find(|proposal| proposal.state.status == Some(Status::Pending));
            if let Some(item) = &queued {
                Demand::on(&method, item).check_call(&cx.actor).map_err(|error| {
                    Error::forbidden(format!(
                        "Item {} is on the same subject, and is decided in the queue. {}",
                        item.id,
                        error.cause()
                    ))
                })?;
            }
            let intent = apply::intent(cx.core, action, &cx.actor, self.input)?;
            let mut application = Application::of(method, intent);
            application.subject = subject;
            application.start(cx.core, db, queued)
        })?;
        let output = match started {
            Some(started) => started.complete(cx.core)?.output?,
            None => Json::Null,
        };
        Ok(Called { output })
    }
}
