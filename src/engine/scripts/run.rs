//! One script, and the answers to what it asks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexSet;
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::effects::OutsideEffects;
use crate::domain::actor::{Actor, REVIEWER};
use crate::domain::config::chat_model::DEFAULT_MODEL;
use crate::domain::config::manifest::Manifest;
use crate::domain::error::{Code, Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::page::Paging;
use crate::domain::queue::proposal::Outcome;
use crate::domain::text::words;
use crate::domain::time::Span;
use crate::engine::With;
use crate::engine::decisions::{Decide, DecideOptions};
use crate::engine::handle::Core;
use crate::engine::jewels::Propose;
use crate::engine::queue::{Approve, Dismiss, ListItems, Submitted};
use crate::engine::tables::Mirror;
use crate::engine::{Context, Engine, Operation};
use crate::net::Fetch;
use crate::script::{Ask, Reply, Script, Setup, Step, Thrown};

pub struct ScriptRun {
    pub(super) engine: Engine,
    pub(super) actor: Actor,
    pub(super) manifest: Arc<Manifest>,
    script: Script,
    secrets: Vec<String>,
    pub(super) deadline: Instant,
    /// How many tools deep it is.
    pub(super) depth: usize,
    pub(super) effects: OutsideEffects,
    /// Moments that are about rows which have yet to be committed.
    pub(super) postponed: Vec<Propose>,
    /// A row that it inserts gets its table and its fields made.
    pub is_seeding: bool,
    pub(super) model: Option<String>,
    pub findings: Findings,
}

/// What loupe noticed as a script ran, whatever the script made of it. Clones share it.
#[derive(Clone, Default)]
pub struct Findings(Arc<Mutex<(Option<String>, IndexSet<String>)>>);

impl Findings {
    /// Keeps the first error that came of how the workspace is set up.
    fn note(&self, answer: &Result<Json>) {
        if let Err(Error { code: Code::Disabled, message, .. }) = answer {
            self.0.lock().0.get_or_insert_with(|| message.clone());
        }
    }

    pub fn setup_error(&self) -> Option<String> {
        self.0.lock().0.clone()
    }

    pub(super) fn warn(&self, warning: String) {
        self.0.lock().1.insert(warning);
    }

    pub fn warnings(&self) -> Vec<String> {
        self.0.lock().1.iter().cloned().collect()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Waiting {
    method_id: Option<String>,
    limit: Option<usize>,
    after: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Resolving {
    id: ItemId,
    action: String,
    #[serde(default, deserialize_with = "Json::present")]
    input: Option<Json>,
    reason: Option<String>,
}

impl ScriptRun {
    pub fn start(core: &Core, actor: &Actor, is_background: bool) -> Result<Self> {
        Self::start_with(core, actor, is_background, None, true)
    }

    /// For a script whose writes are dropped. `model` answers in the place of whichever one it asks for.
    pub fn start_on(core: &Core, actor: &Actor, is_background: bool, model: Option<&str>) -> Result<Self> {
        Self::start_with(core, actor, is_background, model, false)
    }

    fn start_with(core: &Core, actor: &Actor, is_background: bool, model: Option<&str>, commits: bool) -> Result<Self> {
        let manifest = core.manifest();
        let env: Vec<(&str, String)> =
            manifest.env.iter().filter_map(|name| Some((&**name, std::env::var(name).ok()?))).collect();
        let roles = actor.roles.iter().map(String::as_str).chain(actor.has_role(REVIEWER).then_some(REVIEWER));
        let globals = Json::object([
            ("actor", Json::of(actor)?),
            ("roles", roles.collect()),
            ("models", manifest.models.iter().map(|it| it.name.as_str()).chain(model.map(|_| DEFAULT_MODEL)).collect()),
            ("env", Json::object(env.iter().map(|(name, value)| (*name, value.as_str().into())))),
        ]);
        let refusals = manifest
            .methods
            .iter()
            .filter_map(|method| Some((method.script.clone()?, method.check_roles(actor).err()?.message)));
        let ruled =
            manifest.methods.iter().filter(|method| commits && method.has_binding_rules()).filter_map(|method| {
                let why = format!(
                    "{} has rules on who approves it, so another method cannot call it. Propose it instead.",
                    method.id
                );
                Some((method.script.clone()?, why))
            });
        let refused = refusals.filter(|_| !actor.is_person()).chain(ruled).collect();
        let setup = Setup { root: core.root.clone().into(), globals: globals.to_string(), refused, is_background };
        Ok(Self {
            script: core.scripts.start(setup)?,
            secrets: env.into_iter().map(|(_, value)| value).collect(),
            engine: core.engine()?,
            actor: actor.clone(),
            manifest,
            deadline: Instant::now(),
            depth: 0,
            effects: OutsideEffects::default(),
            postponed: Vec::new(),
            is_seeding: false,
            model: model.map(str::to_owned),
            findings: Findings::default(),
        })
    }

    /// Runs one of the runtime's entries to its end, with `mirror` as its tables.
    pub fn call(&mut self, mirror: &mut Mirror, entry: &'static str, args: &Json, limit: Span) -> Result<Json, Thrown> {
        self.deadline = Instant::now() + limit.0;
        self.script.call(entry, args);
        loop {
            match self.script.next(self.deadline, &|| format!("It ran past its timeout of {limit}, and was stopped.")) {
                Ok(Step::Returns(value)) => return Ok(value),
                Ok(Step::Asks(Ask { op, args: Ok(args), reply })) => self.answer(mirror, &op, &args, reply),
                Ok(Step::Asks(Ask { args, reply, .. })) => reply.send(args),
                Err(thrown) => return Err(Thrown { message: self.scrubbed(&thrown.message), ..thrown }),
            }
        }
    }

    /// What it has printed since this was last asked.
    pub fn console(&self) -> Vec<String> {
        self.script.console().iter().map(|line| self.scrubbed(line)).collect()
    }

    pub(super) fn scrubbed(&self, text: &str) -> String {
        words::without(text, self.secrets.iter().map(String::as_str))
    }

    pub(super) fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    fn answer(&mut self, mirror: &mut Mirror, op: &str, args: &Json, reply: Reply) {
        // What waits on the network has a thread, so that the script can go on meanwhile.
        let slow: Result<Box<dyn FnOnce() -> Result<Json> + Send>> = match op {
            "chat" => self.chat(args),
            "fetch" => args.to().map(|fetch: Fetch| {
                let (within, is_safe, effects) = (self.time_left(), fetch.is_safe(), self.effects.clone());
                effects.request_started(is_safe);
                Box::new(move || {
                    let (response, delivery) = fetch.send(within);
                    effects.request_ended(is_safe, delivery);
                    response
                }) as _
            }),
            _ => {
                let answer = self.answer_now(mirror, op, args);
                if answer.as_ref().is_err_and(|error| matches!(error.code, Code::Internal | Code::Timeout)) {
                    self.effects.met_fault();
                }
                self.findings.note(&answer);
                return reply.send(answer);
            }
        };
        match slow {
            Ok(work) => {
                let findings = self.findings.clone();
                std::thread::spawn(move || {
                    let answer = work();
                    findings.note(&answer);
                    reply.send(answer);
                });
            }
            Err(error) => reply.send(Err(error)),
        }
    }

    fn answer_now(&mut self, mirror: &mut Mirror, op: &str, args: &Json) -> Result<Json> {
        match op {
            "get" | "list" | "count" | "insert" | "update" | "delete" => self.rows(mirror, op, args),
            "task" => self.tools(args),
            "tool" => self.use_tool(mirror, args),
            "check" => super::models::check(args),
            "decide" => {
                let request = arguments(args, "decide", "state, questions, judge")?;
                self.door::<With<Decide, DecideOptions>>(mirror, request)
            }
            "propose" => {
                self.propose(mirror, arguments(args, "jewels.propose", "a method, a subject, { idempotencyKey }")?)
            }
            "queue.list" => {
                if let Some(past) = mirror.past() {
                    return Err(past.lacks("the queue"));
                }
                let Waiting { method_id: method, limit, after } =
                    arguments(args, "queue.list", "methodId, limit, after")?;
                self.door(
                    mirror,
                    ListItems { method, paging: Paging { limit, after, offset: None }, ..ListItems::default() },
                )
            }
            "queue.resolve" => {
                self.resolve(mirror, arguments(args, "queue.resolve", "an id, { action, input, reason }")?)
            }
            "compare" => {
                let agrees = args.get("proposed").zip(args.get("actual")).is_some_and(|(a, b)| a.same(b));
                Ok(Json::object([("verdict", if agrees { "agree" } else { "disagree" }.into())]))
            }
            "scratch" => {
                if *args == Json::Bool(true) {
                    mirror.begin_trial()
                } else {
                    mirror.end_trial(false)
                }
                Ok(Json::Null)
            }
            _ => Err(Error::internal(format!("The runtime asked for '{op}'."))),
        }
    }

    fn door<O: Operation>(&self, mirror: &mut Mirror, operation: O) -> Result<Json> {
        let as_of = if mirror.is_disposable() { Some(mirror.snapshot()?) } else { None };
        Json::of(&Context::for_script(&self.engine.0, &self.actor, as_of, operation)?)
    }

    fn propose(&mut self, mirror: &mut Mirror, moment: Propose) -> Result<Json> {
        self.manifest.method(&moment.method)?;
        if mirror.is_disposable() {
            return Json::of(&Submitted::of(Outcome::Skipped, None));
        }
        if mirror.has_writes() {
            self.postponed.push(moment);
            return Json::of(&Submitted::of(Outcome::Pending, None));
        }
        let routed = Context::for_script(&self.engine.0, &self.actor, None, moment);
        let may_have_run = match &routed {
            // A run at `auto` has an item only if it was interrupted.
            Ok(routed) if routed.outcome == Outcome::Failed => routed.queue_item_id.is_some(),
            Ok(routed) => routed.outcome == Outcome::Committed,
            Err(error) => error.code == Code::MethodFailed,
        };
        if may_have_run {
            self.effects.acted();
        }
        Json::of(&routed?)
    }

    fn resolve(&mut self, mirror: &mut Mirror, Resolving { id, action, input, reason }: Resolving) -> Result<Json> {
        if mirror.is_disposable() {
            return Err(Error::forbidden("A jewel or a model is an agent, and only a person can resolve an item."));
        }
        let decided = match action.as_str() {
            "approve" => self.door(mirror, Approve { id, input, ..Approve::default() }),
            "dismiss" => self.door(mirror, Dismiss { id, reason, ..Dismiss::default() }),
            _ => Err(Error::invalid("`action` is 'approve' or 'dismiss'.")),
        };
        if decided.as_ref().err().is_none_or(|error| error.code == Code::MethodFailed) {
            self.effects.acted();
        }
        decided
    }
}

/// Reads what a script passed to `call`. An error names the key, and then all that the call `takes`.
pub(super) fn arguments<T: DeserializeOwned>(args: &Json, call: &str, takes: &str) -> Result<T> {
    args.to().map_err(|error: Error| {
        // serde's own list has the keys that the runtime adds, and which an author does not write.
        let cause = error.message.split(", expected one of `").next().unwrap_or_default().trim_end_matches('.');
        Error::invalid(format!("{cause}. `{call}` takes: {takes}."))
    })
}
