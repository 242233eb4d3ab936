//! A TypeScript method: its run, the commit of its writes, and what it leaves to go on afterwards.

use super::{Line, ScriptRun};
use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::domain::queue::jewel::{Entry, placed};
use crate::domain::queue::method::Method;
use crate::domain::queue::proposal::Intent;
use crate::domain::time::Span;
use crate::engine::Context;
use crate::engine::handle::Core;
use crate::engine::jewels::PoolJob;
use crate::engine::queue::Ran;
use crate::engine::tables::{Fate, Mirror};
use crate::script::{Origin, Thrown};
use crate::store::Db;

impl ScriptRun {
    /// Returns the output, and whether the method has left work to `waitUntil`. `is_final`: a commit will follow.
    pub(super) fn method(
        &mut self,
        mirror: &mut Mirror,
        entry: &Entry,
        input: Json,
        limit: Span,
        is_final: bool,
    ) -> Result<(Json, bool), Thrown> {
        let args = Json::object([("entry", Json::of(entry)?), ("input", input), ("isFinal", is_final.into())]);
        let returned = self.call(mirror, "method", &args, limit)?;
        let output = returned.get("output").cloned().unwrap_or_default();
        limits::check_bytes("The output", output.bytes(), limits::PROPOSAL_BYTES)?;
        limits::check_depth("The output", &output)?;
        Ok((output, returned.get("lingers") == Some(&Json::Bool(true))))
    }
}

/// A run whose writes have yet to be committed.
pub struct Applied {
    run: ScriptRun,
    mirror: Mirror,
    lingers: bool,
}

impl Applied {
    pub fn run(core: &Core, method: &Method, entry: &Entry, intent: &Intent) -> (Ran, Option<Self>) {
        let mut run = match ScriptRun::start(core, &intent.actor, false) {
            Ok(run) => run,
            Err(error) => return (Ran::Rejected(error.message), None),
        };
        let mut mirror = Mirror::new(run.engine.clone(), intent.actor.clone(), Fate::Committed, None);
        let ended = run.method(&mut mirror, entry, method.with_defaults(&intent.input), method.timeout, true);
        let applied = Self { run, mirror, lingers: matches!(ended, Ok((_, true))) };
        let ran = match ended {
            Ok((output, _)) => Ran::Applied(output),
            Err(thrown) => applied.run.effects.outcome(&thrown),
        };
        (ran, Some(applied))
    }

    pub fn commit(&self, db: &Db) -> Result<()> {
        self.mirror.commit(db)
    }

    /// None of its writes was made, and not by its own choice.
    pub fn undone(&self, why: &str) -> Ran {
        let thrown = Thrown { message: self.run.scrubbed(why), stack: String::new(), origin: Origin::CutOff };
        self.run.effects.outcome(&thrown)
    }

    pub fn console(&self) -> Vec<String> {
        self.run.console()
    }

    /// Once it has committed: lets its moments and its `waitUntil` work go on, with as much time again.
    pub fn go_on(self, core: &Core, method: &Method) {
        let (Self { mut run, lingers, .. }, id, limit) = (self, method.id.clone(), method.timeout);
        if !lingers {
            return;
        }
        let linger = move |core: &Core| {
            let line = Line::begin(core, "method", &id, &run.actor).mode("waitUntil");
            let propose = |moment| Context::for_script(core, &run.actor, None, moment).err().map(|error| error.message);
            let failures: Vec<String> = std::mem::take(&mut run.postponed).into_iter().filter_map(propose).collect();
            let mut mirror = Mirror::new(run.engine.clone(), run.actor.clone(), Fate::Immediate, None);
            let thrown = run.call(&mut mirror, "linger", &Json::Null, limit).err();
            let error = failures.into_iter().next().or(thrown.map(|thrown| placed(&thrown.message, &thrown.stack)));
            line.end(core, error.as_deref(), &run.console());
            if let Some(error) = error {
                report_late_failure(core, &run.actor.name, &id, &error);
            }
        };
        core.pool.push(core, PoolJob::Other(Box::new(linger)));
    }
}

/// The action of the activity lines that tell of a failure inside `waitUntil`.
pub const LATE_FAILURE: &str = "waitUntil";

fn report_late_failure(core: &Core, actor: &str, method: &str, error: &str) {
    let cause: String = error.lines().next().unwrap_or_default().chars().take(300).collect();
    if let Some(listener) = *core.late_failure_listener.lock() {
        listener(&format!("{method} took effect, but the work that it left to waitUntil failed: {cause}"));
    }
    let line = format!("ran {method}, whose waitUntil work then failed: {cause}");
    if let Err(error) = core.write(Topic::Settings, |db| db.add_activity(core.now(), actor, LATE_FAILURE, &line)) {
        tracing::warn!(error = %error.for_log(), "a failure inside waitUntil could not be recorded");
    }
}
