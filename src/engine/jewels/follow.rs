//! What a jewel does once its method has run for a person: it grades what was waiting, or else runs in shadow.

use std::sync::Arc;

use super::jewel_run::{Grade, JewelRun};
use crate::domain::actor::Actor;
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::queue::jewel::{Follow, JewelRecord, Work};
use crate::domain::queue::method::Method;
use crate::domain::queue::proposal::{Mode, Proposal, Verdict};
use crate::engine::handle::Core;
use crate::engine::queue::Application;
use crate::store::{Db, Snapshot};

const LOST: &str = "The shadow run was lost: loupe stopped, or too many runs were waiting.";

fn method(core: &Core, call: &Follow) -> Option<Arc<Method>> {
    core.manifest().method(&call.method_id).ok().filter(|method| method.has_active_jewel())
}

pub fn run(core: &Core, job: i64, mut call: Follow, before: Option<Snapshot>) -> Result<()> {
    let end = |topic, work: &dyn Fn(&Db) -> Result<()>| {
        core.write_lazily(topic, |db| work(db).and_then(|()| db.remove_job(job)))
    };
    let nothing = || end(Topic::Presence, &|_| Ok(()));
    let Some(method) = method(core, &call) else { return nothing() };
    let is_lost = before.is_none();
    let mut jewel = JewelRun::of(core, &method, before)?;
    jewel.is_background = true;
    let subject = call.pairs.is_empty().then(|| jewel.shadow(&call.intent.input)).flatten();
    if let Some(subject) = &subject {
        join(core, job, &method, &mut call, subject)?;
    }
    if core.options.dev {
        return nothing();
    }
    if !call.pairs.is_empty() {
        let grades = grades(core, jewel, &call)?;
        return end(Topic::Queue, &|db| grades.iter().try_for_each(|(id, grade)| regrade(db, *id, grade)));
    }
    if !method.samples(&subject.as_ref().map_or(call.intent.call_id.clone(), Json::canonical)) {
        return nothing();
    }
    match subject {
        Some(_) if is_lost => jewel.record.notes = Some(LOST.into()),
        Some(subject) => jewel.propose(subject),
        None => {}
    }
    let tables_at = if is_lost { None } else { jewel.tables_at() };
    let record = jewel.finish("shadow");
    end(Topic::Queue, &|db| add_pair(db, &method, &call, &record, tables_at))
}

/// Settles the proposals that only the jewel's own projection shows to have been waiting for the call.
fn join(core: &Core, job: i64, method: &Arc<Method>, call: &mut Follow, subject: &Json) -> Result<()> {
    let last = call.last_pair;
    let waiting = |db: &Db| -> Result<Vec<Proposal>> {
        Ok(db
            .unresolved_on_subject(&method.id, subject)?
            .into_iter()
            .filter(|it| it.is_waiting() && it.id <= last)
            .collect())
    };
    if core.read(waiting)?.is_empty() {
        return Ok(());
    }
    core.write(Topic::Queue, |db| {
        call.pairs =
            Application::of(method.clone(), call.intent.clone()).record_resolutions(db, waiting(db)?, &call.output)?;
        call.pairs.first().map_or(Ok(()), |pair| db.cover_invocation(call, *pair))?;
        db.save_job(job, &Work::Follow(Box::new(call.clone())))
    })
}

fn grades(core: &Core, mut jewel: JewelRun, call: &Follow) -> Result<Vec<(ItemId, Grade)>> {
    let pairs: Vec<Option<Proposal>> = core.read(|db| call.pairs.iter().map(|id| db.proposal(*id)).collect())?;
    let grade = |pair: Proposal| Some((pair.id, jewel.grade(&pair.proposed, &call.intent.input)?));
    let grades: Vec<(ItemId, Grade)> = pairs.into_iter().flatten().filter_map(grade).collect();
    if let Some((_, first)) = grades.first() {
        jewel.record.verdict = Some(first.verdict);
        jewel.finish("grade");
    }
    Ok(grades)
}

/// In place of the default grader's verdict, which the pair has had until now.
fn regrade(db: &Db, id: ItemId, grade: &Grade) -> Result<()> {
    let Some(mut pair) = db.proposal(id)? else { return Ok(()) };
    pair.grade(Some(grade.verdict), grade.notes.clone());
    db.save_proposal(&mut pair).and_then(|()| db.add_traces(id, &grade.traces))
}

fn add_pair(db: &Db, method: &Method, call: &Follow, record: &JewelRecord, tables_at: Option<i64>) -> Result<()> {
    let JewelRecord { subject, proposed, reasoning, context, confidence, version, .. } = record.clone();
    let blank = Proposal::new(method, Mode::Shadow, &Actor::jewel(&method.id, &[]).name, call.intent.at);
    let mut pair = Proposal { subject, proposed, reasoning, context, confidence, version, tables_at, ..blank };
    pair.applied(method, &call.intent, &call.output);
    pair.grade(record.verdict, record.notes.clone());
    if let Some(error) = &record.error {
        pair.set_error(error.to_string());
    }
    db.add_proposal(&mut pair)?;
    db.add_traces(pair.id, &record.traces)?;
    db.cover_invocation(call, pair.id)
}

/// Records a shadow run whose engine stopped.
pub fn lost(core: &Core, db: &Db, call: &Follow) -> Result<()> {
    let record =
        JewelRecord { verdict: Some(Verdict::Skip), notes: Some(LOST.into()), ..JewelRecord::begin(call.intent.at) };
    let method = method(core, call).filter(|method| !core.options.dev && method.samples(&call.intent.call_id));
    method.map_or(Ok(()), |method| add_pair(db, &method, call, &record, None))
}
