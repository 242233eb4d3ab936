//! Decides whether one proposal goes to people, in the transaction that stores it.

use crate::domain::assurance::{Route, Routing};
use crate::domain::error::{Error, Result};
use crate::domain::queue::method::Method;
use crate::domain::queue::proposal::{Outcome, Proposal};
use crate::domain::text::words::{fine_percent, percent};
use crate::engine::Context;
use crate::engine::handle::Core;
use crate::store::{Db, work_hash};

/// A submission looks at this many earlier proposals for their subjects. A fit does the rest.
const CATCH_UP: usize = 200;

/// What was found out about a proposal before its transaction.
#[derive(Clone)]
pub struct Assessment {
    /// The gate's estimate. `None` if it has none, or `when` does not cover the input.
    pub risk: Option<f64>,
    pub grader: String,
    pub version: Option<String>,
}

pub enum Admission {
    /// With the reason.
    Through(String),
    /// With the hash under which it is to be counted.
    Queued(Routing, Option<i64>),
}

/// `None` if auto-approval does not cover the proposal.
pub fn admit(
    cx: &Context,
    db: &Db,
    method: &Method,
    proposal: &Proposal,
    assessment: Option<&Assessment>,
) -> Result<Option<Admission>> {
    let Some((gate, assessment)) = method.gate().zip(assessment) else { return Ok(None) };
    let mut account = db.account(&method.id, &proposal.proposed_by)?.unwrap_or_default();
    account.align(gate.max_error, Some(&assessment.grader));
    account.note_version(assessment.version.as_deref().unwrap_or_default());
    let knows_subjects = db.catch_up_subjects(&method.id, CATCH_UP)?;
    let hash = work_hash(proposal.subject.as_ref(), &proposal.proposed);
    // An input that once stood for its own subject does not become new by being given one.
    let was_seen_without_subject = db.has_seen(&method.id, work_hash(None, &proposal.proposed))?;
    let is_new = db.note_subject(&method.id, hash, was_seen_without_subject && proposal.subject.is_some())?
        && !was_seen_without_subject;
    account.period.repeats += u64::from(!is_new);
    let has_rival = has_rival(cx, db, proposal)?;
    let may_run = method.check_roles(&cx.actor).is_ok() && method.admit(&proposal.proposed).is_ok();
    let is_eligible = knows_subjects && is_new && may_run && !has_rival && proposal.state.warning.is_none();
    let risk = assessment.risk.filter(|_| is_eligible);
    let routing = account.admit(gate.limits(), risk, secret_draw(cx.core)?);
    let admission = match routing.route {
        Route::Through { rate } => {
            db.note_subject(&method.id, hash, true)?;
            account.restate();
            Admission::Through(reason(risk.unwrap_or_default(), rate, gate.max_error))
        }
        _ => Admission::Queued(routing, knows_subjects.then_some(hash)),
    };
    db.save_account(&method.id, &proposal.proposed_by, &account)?;
    Ok(Some(admission))
}

/// Whether another method's proposal for the same moment has been queued or has run. People then choose.
fn has_rival(cx: &Context, db: &Db, proposal: &Proposal) -> Result<bool> {
    let Some(key) = &proposal.key else { return Ok(false) };
    for other in cx.manifest.methods.iter().filter(|other| other.id != proposal.method_id) {
        let record = db.key_record(&other.id, key, cx.now())?.filter(|record| record.proposal.is_some());
        if record.is_some_and(|record| matches!(record.outcome, Outcome::Queued | Outcome::Pending)) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn reason(risk: f64, rate: f64, max_error: f64) -> String {
    let risk =
        if risk < 0.001 { "under 0.1%".into() } else { format!("about {}", fine_percent((risk * 1e3).round() / 1e3)) };
    format!(
        "The chance that a person would change it was {risk}, and the {} error budget had room. People check {} of such \
         proposals.",
        fine_percent(max_error),
        percent(rate)
    )
}

/// From 0 to 1. A proposer sees every outcome, and could learn the state of a quick generator from them.
fn secret_draw(core: &Core) -> Result<f64> {
    if core.options.is_seeded() {
        return Ok(core.random.lock().f64());
    }
    let bits = getrandom::u32().map_err(|cause| Error::internal(format!("There is no randomness: {cause}.")))?;
    Ok(f64::from(bits) / 2f64.powi(32))
}
