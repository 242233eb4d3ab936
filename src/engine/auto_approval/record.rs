//! Keeps each proposer's account in step with the queue.

use super::alerts;
use crate::domain::actor::Actor;
use crate::domain::assurance::{Account, Route};
use crate::domain::error::Result;
use crate::domain::queue::alert::{Alert, AlertKind, Step};
use crate::domain::queue::auto_approval::AutoApprovalStatus;
use crate::domain::queue::method::Method;
use crate::domain::queue::proposal::Ending;
use crate::engine::Context;
use crate::engine::handle::Core;
use crate::store::{Db, Ended, Replaced};

/// Ends every transaction, so that no way of ending a proposal has to remember its spot check.
pub fn record_endings(core: &Core, db: &Db) -> Result<()> {
    for ended in db.take_ended() {
        match ended.ending {
            Ending::Committed => alerts::note_success(db, &ended.method, &ended.proposer, Step::Running)?,
            Ending::Decided { .. } => db.count_gate_decision(&ended.method)?,
            Ending::Undecided => {}
        }
        if ended.is_control {
            alerts::check_bar(core, db, &ended.method, &ended.proposer)?;
        }
        settle(core, db, &ended)?;
    }
    Ok(())
}

fn settle(core: &Core, db: &Db, Ended { id, method, proposer, ending, .. }: &Ended) -> Result<()> {
    let Some((mut routing, hash)) = db.routing(*id)? else { return Ok(()) };
    let Some(mut account) = db.account(method, proposer)? else { return Ok(()) };
    if let (Some(hash), Ending::Decided { .. }) = (hash, ending)
        && db.note_subject(method, hash, true)?
    {
        account.count(&routing);
    }
    let change = account.settle(*id, &mut routing, *ending == Ending::Decided { is_right: true });
    if matches!(routing.route, Route::Check { .. }) {
        account.restate();
    }
    db.save_routing(*id, &routing, hash)?;
    db.save_account(method, proposer, &account)?;
    alerts::announce(core, db, (method, proposer), change, None)
}

/// After a restore, every proposer starts a period with no credit. A pause that came after the backup stays.
pub fn restart_accounts(db: &Db, replaced: Option<&Replaced>) -> Result<()> {
    let later = replaced.map(Replaced::accounts).unwrap_or_default();
    let alerts = replaced.map(Replaced::standing_alerts).unwrap_or_default();
    let mut last_periods = indexmap::IndexMap::new();
    for (method, proposer, account) in db.accounts(None)?.into_iter().chain(later) {
        let last = last_periods.entry((method, proposer)).or_default();
        *last = account.period.number.max(*last);
    }
    for ((method, proposer), last) in last_periods {
        let mut account = db.account(&method, &proposer)?.unwrap_or_default();
        account.restart_after(last);
        let is_own_pause =
            |it: &&Alert| (it.kind, &it.method_id, &it.proposer) == (AlertKind::Paused, &method, &proposer);
        if let Some(pause) = alerts.iter().find(is_own_pause) {
            account.pause();
            db.raise_alert(pause)?;
        }
        db.save_account(&method, &proposer, &account)?;
    }
    replaced.map_or(Ok(()), |replaced| replaced.carry_subjects_to(db))
}

/// One for each proposer that the method's `auto_approve` covers.
pub fn statuses(cx: &Context, db: &Db, method: &Method) -> Result<Vec<AutoApprovalStatus>> {
    let Some(gate) = method.gate() else { return Ok(Vec::new()) };
    let problem = db.gate_progress(&method.id)?.and_then(|progress| progress.problem);
    let jewel = method.jewel.as_ref().map(|jewel| Actor::jewel(&method.id, &jewel.roles));
    let mut statuses = Vec::new();
    for name in jewel.iter().map(|jewel| &jewel.name).chain(&method.agents) {
        let mut account: Account = db.account(&method.id, name)?.unwrap_or_default();
        account.align(gate.max_error, None);
        let actor =
            jewel.clone().filter(|jewel| jewel.name == *name).map_or_else(|| db.actor(name), |it| Ok(Some(it)))?;
        let has_role = method.roles.is_empty() || actor.is_some_and(|actor| method.check_roles(&actor).is_ok());
        let no_role = || format!("{name} lacks the role {}, which the method takes.", method.roles.join(" or "));
        let problem = (!has_role).then(no_role).or(problem.clone());
        statuses.push(AutoApprovalStatus::of(name.clone(), &account, gate.limits(), problem, cx.actor.is_person()));
    }
    Ok(statuses)
}
