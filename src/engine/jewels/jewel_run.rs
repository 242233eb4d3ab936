//! One jewel at work on one moment, phase by phase. Nothing that it does is an error here: it goes on the record.

use serde::Deserialize;

use super::identity::{JewelIdentity, Loaded};
use crate::domain::actor::Actor;
use crate::domain::error::{Code, Error, Result};
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::queue::jewel::{Jewel, JewelError, JewelMode, JewelRecord, Phase, placed};
use crate::domain::queue::method::Method;
use crate::domain::queue::proposal::Verdict;
use crate::domain::time::Span;
use crate::engine::handle::Core;
use crate::engine::scripts::{Findings, Line, ScriptRun};
use crate::engine::tables::{Fate, Mirror};
use crate::script::Thrown;
use crate::store::{Past, Snapshot};

pub struct JewelRun<'a> {
    core: &'a Core,
    method: &'a Method,
    jewel: &'a Jewel,
    pub actor: Actor,
    mirror: Mirror,
    run: Option<ScriptRun>,
    pub is_background: bool,
    /// For each phase.
    pub limit: Span,
    /// Answers in the place of the models that the jewel names.
    pub model: Option<&'a str>,
    /// `{ comment, previous }`, if a reviewer has asked for changes.
    pub revision: Option<Json>,
    pub record: JewelRecord,
    /// That of the code which proposed.
    pub identity: Option<JewelIdentity>,
    pub findings: Findings,
    line: Line,
}

#[derive(Deserialize)]
struct Proposed {
    input: Json,
    reasoning: Option<String>,
    context: Option<Json>,
    confidence: Option<f64>,
    traces: Vec<Json>,
}

#[derive(Deserialize)]
pub struct Grade {
    pub verdict: Verdict,
    pub notes: Option<String>,
    pub traces: Vec<Json>,
}

impl<'a> JewelRun<'a> {
    /// It sees the tables of `before`, or else as they are when it first looks.
    pub fn of(core: &'a Core, method: &'a Method, before: Option<Snapshot>) -> Result<Self> {
        let none = || Error::not_found(format!("{0} has no jewel. To add one: loupe jewels new {0}", method.id));
        let jewel = method.jewel.as_ref().ok_or_else(none)?;
        let actor = Actor::jewel(&method.id, &jewel.roles);
        Ok(Self {
            mirror: Mirror::new(core.engine()?, actor.clone(), Fate::Dropped, before),
            line: Line::begin(core, "jewel", &method.id, &actor),
            record: JewelRecord::begin(core.now()),
            run: None,
            model: None,
            revision: None,
            identity: None,
            findings: Findings::default(),
            is_background: false,
            limit: jewel.timeout,
            core,
            method,
            jewel,
            actor,
        })
    }

    fn start(&mut self) -> Result<ScriptRun, Thrown> {
        let mut run = ScriptRun::start_on(self.core, &self.actor, self.is_background, self.model)?;
        run.findings = self.findings.clone();
        if let Some(at) = self.mirror.past().map(|past| past.at) {
            run.call(&mut self.mirror, "rewind", &Json::object([("to", at.0.into())]), self.limit)?;
        }
        Ok(run)
    }

    /// The last event that the tables have seen, as the jewel sees them.
    pub fn tables_at(&mut self) -> Option<i64> {
        self.mirror.snapshot().and_then(|snapshot| snapshot.read(|db| db.last_event())).ok()
    }

    /// In a back-test, whether it asked for something that is no longer known.
    pub fn lacks_data(&self) -> bool {
        self.mirror.past().is_some_and(Past::is_lacking)
    }

    fn phase<const N: usize>(&mut self, name: &'static str, args: [(&str, Json); N]) -> Result<Json, Thrown> {
        let mut run = self.run.take().map_or_else(|| self.start(), Ok)?;
        let args = Json::object(args.into_iter().chain([("entry", Json::of(&self.jewel.entry)?)]));
        self.mirror.begin_trial();
        let returned = run.call(&mut self.mirror, name, &args, self.limit);
        self.mirror.end_all_trials();
        self.record.console.extend(run.console());
        self.run = returned.is_ok().then_some(run);
        returned
    }

    /// What the jewel's `subject` makes of an input.
    pub fn project(&mut self, input: &Json) -> Result<Json, Thrown> {
        let subject = self.phase("subject", [("input", self.method.with_defaults(input))])?;
        Ok(check_size("The subject", &[&subject]).map(|()| subject)?)
    }

    /// Loads its files. This has to come before any phase, which could import more.
    pub fn load(&mut self) -> Result<Loaded, Thrown> {
        Ok(self.phase("identity", [])?.to()?)
    }

    /// Begins a run on a person's input.
    pub fn shadow(&mut self, actual: &Json) -> Option<Json> {
        (self.record.mode, self.record.actual) = (JewelMode::Shadow, Some(actual.clone()));
        self.record.verdict = Some(Verdict::Skip);
        self.record.subject = self.project(actual).map_err(|thrown| self.fail(Phase::Subject, thrown)).ok();
        self.record.subject.clone()
    }

    /// After [`shadow`](Self::shadow), the proposal is graded too.
    pub fn propose(&mut self, subject: Json) {
        // A runtime that has seen the person's input could have kept it.
        (self.run, self.record.subject) = (None, Some(subject.clone()));
        let proposed = self.load().and_then(|loaded| {
            self.identity = Some(loaded.identity(self.core, self.model));
            self.record.version = self.identity.as_ref().map(|identity| identity.version.clone());
            let it: Proposed =
                self.phase("propose", [("subject", subject), ("revision", self.revision.clone().into())])?.to()?;
            // An abstention that comes of a missing model says nothing about the jewel.
            if let Some(error) = self.findings.setup_error().filter(|_| it.input.is_null()) {
                return Err(Error::new(Code::Disabled, error).into());
            }
            let rest = [it.reasoning.clone().into(), it.context.clone().into()];
            Ok(check_size("The proposal", &[&it.input, &rest[0], &rest[1]]).map(|()| it)?)
        });
        let Ok(Proposed { input, reasoning, context, confidence, traces }) =
            proposed.map_err(|thrown| self.fail(Phase::Propose, thrown))
        else {
            return;
        };
        (self.record.reasoning, self.record.context, self.record.traces) = (reasoning, context, traces);
        self.record.confidence = confidence;
        if let Some(actual) = self.record.actual.clone() {
            let by_default = Grade { verdict: self.method.verdict(&input, &actual), notes: None, traces: Vec::new() };
            let Grade { verdict, notes, traces } = self.grade(&input, &actual).unwrap_or(by_default);
            (self.record.verdict, self.record.notes) = (Some(verdict), notes);
            self.record.traces.extend(traces);
        }
        self.record.proposed = input;
    }

    /// `None` if the jewel has no grader of its own. One that fails gives `skip`.
    pub fn grade(&mut self, proposed: &Json, actual: &Json) -> Option<Grade> {
        let skip =
            |error: Error| Some(Grade { verdict: Verdict::Skip, notes: Some(error.message), traces: Vec::new() });
        self.try_grade(proposed, actual).unwrap_or_else(skip)
    }

    fn try_grade(&mut self, proposed: &Json, actual: &Json) -> Result<Option<Grade>> {
        let [proposed, actual] = [proposed, actual].map(|input| self.method.with_defaults(input));
        let graded = self.phase("grade", [("proposed", proposed), ("actual", actual)]).and_then(|returned| {
            check_size("The grade", &[returned.get("notes").unwrap_or(&Json::Null)])?;
            Ok(returned.to()?)
        });
        graded.map_err(|it| {
            Error::new(Code::MethodFailed, format!("The grader failed: {}", placed(&it.message, &it.stack)))
        })
    }

    pub fn fail(&mut self, phase: Phase, Thrown { message, stack, .. }: Thrown) {
        self.record.error = Some(JewelError { phase, message, stack });
    }

    /// `mode` names the run in the request log.
    pub fn finish(self, mode: &str) -> JewelRecord {
        let record =
            JewelRecord { duration_ms: self.line.elapsed_ms(), warnings: self.findings.warnings(), ..self.record };
        let line = self.line.mode(mode).with("verdict", record.verdict.map(Verdict::as_str));
        line.end(self.core, record.error.as_ref().map(ToString::to_string).as_deref(), &record.console);
        record
    }
}

/// A method's grader: its jewel's own, or else the default.
pub struct Grader<'a>(&'a Method, Option<JewelRun<'a>>);

impl<'a> Grader<'a> {
    pub fn of(core: &'a Core, method: &'a Method) -> Self {
        Self::seeing(core, method, None)
    }

    /// It sees the tables of `snapshot`.
    pub fn seeing(core: &'a Core, method: &'a Method, snapshot: Option<Snapshot>) -> Self {
        Self(method, JewelRun::of(core, method, snapshot).ok())
    }

    pub fn lacks_data(&self) -> bool {
        self.1.as_ref().is_some_and(JewelRun::lacks_data)
    }

    pub fn verdict(&mut self, proposed: &Json, actual: &Json) -> Result<Verdict> {
        let own = self.1.as_mut().map(|jewel| jewel.try_grade(proposed, actual)).transpose()?.flatten();
        Ok(own.map_or_else(|| self.0.verdict(proposed, actual), |grade| grade.verdict))
    }
}

fn check_size(what: &str, parts: &[&Json]) -> Result<()> {
    limits::check_bytes(what, parts.iter().map(|part| part.bytes()).sum(), limits::PROPOSAL_BYTES)?;
    parts.iter().try_for_each(|part| limits::check_depth(what, part))
}
