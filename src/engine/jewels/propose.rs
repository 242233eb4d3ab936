//! A moment arrives, the jewel proposes, and the proposal takes the usual route.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::jewel_run::JewelRun;
use crate::domain::actor::{Actor, Need};
use crate::domain::error::{Code, Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::queue::alert::Step;
use crate::domain::queue::jewel::{JewelError, JewelRecord, Phase, picked};
use crate::domain::queue::method::{Autonomy, Method};
use crate::domain::queue::proposal::{Mode, Outcome, Proposal, Resolution, Verdict};
use crate::domain::text::words;
use crate::engine::handle::Core;
use crate::engine::queue::{self, Checked, NewProposal, Routed, Submitted};
use crate::engine::{About, Context, Operation, auto_approval, history};
use crate::script::Thrown;
use crate::store::{Db, KeyRecord};

/// How long past the jewel's own time a key stays `pending`, even if its engine still runs.
const GRACE: Duration = Duration::from_secs(120);

/// Hands a moment to a method's jewel.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Propose {
    /// The method's id.
    pub method: String,
    /// What the jewel's `subject` would make of a person's input for the same work.
    pub subject: Json,
    /// Moments that share one are rivals.
    #[serde(default, deserialize_with = "crate::domain::ids::key")]
    pub idempotency_key: Option<String>,
}

impl Operation for Propose {
    type Reply = Submitted;
    const ABOUT: About = About::new("jewels.propose", Need::WRITE, "hand a moment to a jewel");

    fn run(self, cx: &Context) -> Result<Submitted> {
        let method = cx.manifest.method(&self.method)?;
        if !method.has_active_jewel() {
            return Ok(Submitted::of(Outcome::Disabled, None));
        }
        if cx.actor.is_jewel() || (cx.core.options.dev && method.autonomy == Autonomy::Shadow) {
            return Ok(Submitted::of(Outcome::Skipped, None));
        }
        if self.subject.is_null() {
            return Err(Error::invalid("A moment needs a subject, as in {\"ticketId\":12}."));
        }
        self.hand_over(cx, &method, None)
    }
}

/// Asks a jewel again, with the reviewer's comment. If nothing comes of that, the activity feed says why.
pub(super) fn revise(core: &Core, id: ItemId) -> Result<()> {
    let earlier = core.read(|db| db.listed_proposal(id))?;
    let method = core.manifest().method(&earlier.method_id).ok().filter(|method| method.has_active_jewel());
    let (Some(method), Some(subject), None) = (method, earlier.subject.clone(), earlier.state.teamwork.revised_by)
    else {
        return Ok(());
    };
    let moment = Propose { method: method.id.clone(), subject, idempotency_key: None };
    let cx = Context::admit(core, Actor::cli(), Propose::ABOUT, true)?;
    let outcome = match moment.hand_over(&cx, &method, Some(&earlier)) {
        Ok(submitted) if submitted.outcome == Outcome::Queued => return Ok(()),
        Ok(submitted) => submitted.outcome.to_string(),
        Err(error) if matches!(error.code, Code::Internal | Code::Timeout) => return Err(error),
        Err(error) => error.code.to_string(),
    };
    let line = format!("was asked to revise item {id}, and queued no revision ({outcome})");
    core.write(Topic::Settings, |db| db.add_activity(core.now(), &earlier.proposed_by, Propose::ABOUT.name, &line))
}

impl Propose {
    /// `earlier` is the item that a reviewer has returned for changes.
    fn hand_over(self, cx: &Context, method: &Arc<Method>, earlier: Option<&Proposal>) -> Result<Submitted> {
        let request_hash = words::sha256(&self.subject.canonical());
        let new = NewProposal {
            subject: Some(self.subject.clone()),
            idempotency_key: self.idempotency_key,
            ..NewProposal::default()
        };
        new.check_limits()?;
        let moment = Checked::new(new, request_hash);
        queue::process_overdue(cx.core)?;
        let mut jewel = JewelRun::of(cx.core, method, None)?;
        // `propose`, and twice `subject`.
        let time = jewel.limit.0 * 3 + GRACE;
        if let Some(told) = cx.core.write_lazily(Topic::Presence, |db| claim(cx, db, method, &moment, time))? {
            return Ok(told);
        }
        let calls_before = cx.read(|db| db.last_invocation())?;
        let as_jewel = Context::admit(cx.core, jewel.actor.clone(), cx.about, true)?;
        jewel.is_background = cx.is_in_method;
        let tables_at = jewel.tables_at();
        jewel.revision = earlier
            .map(|it| Json::object([("comment", it.state.reason.clone().into()), ("previous", it.proposed.clone())]));
        jewel.propose(self.subject.clone());
        if let Err(thrown) = check(&mut jewel, method, &moment, &self.subject) {
            jewel.fail(Phase::Propose, thrown);
        }
        let grader = jewel.identity.take().filter(|_| jewel.record.error.is_none()).map(|identity| identity.grader);
        let JewelRecord { proposed, reasoning, context, confidence, traces, error, version, .. } =
            jewel.finish("arrival");
        let new = NewProposal { input: proposed, reasoning, context, ..moment.new };
        let mut moment = Checked { new, traces, tables_at, ..moment };
        (moment.options.confidence, moment.options.version) = (confidence, version);
        moment.options.revises = earlier.map(|earlier| earlier.id);
        // A revision stays a rival of what the first proposal was a rival of.
        moment.rival_key = earlier.and_then(|earlier| earlier.key.clone());
        auto_approval::assess(&as_jewel, method, std::slice::from_mut(&mut moment), || grader);
        let routed = as_jewel.write(Topic::Queue, |db| {
            let is_on_subject = |input: &Json| picked(input, &self.subject).is_some_and(|it| it.same(&self.subject));
            match db.inputs_after(calls_before, &method.id)?.iter().any(is_on_subject) {
                // A person did the work while the jewel thought about it, and has a shadow run.
                true => moment.end(cx, db, method, Outcome::Skipped, None).map(Routed::from),
                false => route(&as_jewel, db, method, moment, error),
            }
        })?;
        auto_approval::refresh(cx.core, method);
        routed.complete(&as_jewel)
    }
}

/// What the caller is told without a run. Otherwise the key, if there is one, is `pending` for up to `time`.
fn claim(cx: &Context, db: &Db, method: &Method, moment: &Checked, time: Duration) -> Result<Option<Submitted>> {
    if let Some(first) = moment.earlier(cx, db, method)? {
        return Ok(Some(first));
    }
    if method.autonomy == Autonomy::Shadow && !moment.is_sampled(method)? {
        return moment.end(cx, db, method, Outcome::Skipped, None).map(Some);
    }
    history::keep(cx.core, db)?;
    if let Some(key) = &moment.new.idempotency_key {
        let (request_hash, owner) = (moment.request_hash, Some(cx.core.liveness.owner()?.to_owned()));
        db.save_key(
            &method.id,
            key,
            &KeyRecord { request_hash, outcome: Outcome::Pending, proposal: None, owner },
            cx.now() + time,
        )?;
    }
    Ok(None)
}

/// The proposal has to fit the schema and be about the moment. If it is to run, it gets the subject's fields that it left out.
fn check(jewel: &mut JewelRun, method: &Method, moment: &Checked, subject: &Json) -> Result<(), Thrown> {
    let input = jewel.record.proposed.clone();
    if input.is_null() {
        return Ok(());
    }
    method.check(&input, true)?;
    let projected = jewel.project(&input);
    if projected.as_ref().is_ok_and(|projected| projected.same(subject)) {
        return Ok(());
    }
    let whole = subject
        .as_object()
        .zip(input.as_object())
        .map(|(subject, input)| subject.clone().into_iter().chain(input.clone()));
    if let Some(whole) = whole.map(|entries| Json::Object(entries.collect()))
        && jewel.project(&whole).is_ok_and(|projected| projected.same(subject))
    {
        if method.autonomy != Autonomy::Shadow && (method.falls_back() || moment.is_sampled(method)?) {
            jewel.record.proposed = whole;
        }
        return Ok(());
    }
    let [projected, subject] = [&projected?, subject].map(|it| words::excerpt(&it.to_string()));
    Err(Error::invalid(format!(
        "Its input has the subject {projected}, and the moment has {subject}. The two must be equal."
    ))
    .into())
}

fn route(cx: &Context, db: &Db, method: &Arc<Method>, moment: Checked, error: Option<JewelError>) -> Result<Routed> {
    let Some(error) = error.as_ref().map(JewelError::to_string) else {
        auto_approval::note_success(db, &method.id, &cx.actor.name, Step::Proposing)?;
        return moment.route(cx, db, method);
    };
    auto_approval::note_failure(cx.core, db, method, &cx.actor.name, Step::Proposing, &error)?;
    let NewProposal { input: proposed, subject, reasoning, idempotency_key: key, .. } = moment.new.clone();
    let mut pair =
        Proposal { subject, proposed, reasoning, ..Proposal::new(method, Mode::Arrival, &cx.actor.name, cx.now()) };
    pair.version.clone_from(&moment.options.version);
    let outcome = if method.falls_back() {
        // A person fills in the rest of the input.
        pair = Proposal { key, proposed: pair.subject.clone().unwrap_or_default(), ..pair };
        pair.fall_back();
        Outcome::Pending
    } else {
        pair.close(Resolution::Failed, Some(Verdict::Skip), None, cx.now());
        Outcome::Failed
    };
    pair.set_error(error);
    db.add_proposal(&mut pair)?;
    db.add_traces(pair.id, &moment.traces)?;
    moment.end(cx, db, method, outcome, Some(&pair)).map(Routed::from)
}
