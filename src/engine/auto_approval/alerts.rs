//! Raises and ends the alerts of methods that run with no person.

use crate::domain::assurance::AlarmChange;
use crate::domain::error::Result;
use crate::domain::page::Slice;
use crate::domain::queue::agreement::{self, PairFilter};
use crate::domain::queue::alert::{Alert, AlertKind, Step};
use crate::domain::queue::method::Method;
use crate::domain::text::words::{self, fine_percent};
use crate::engine::Context;
use crate::engine::handle::Core;
use crate::store::{Db, PairQuery};

/// This many failures in a row raise an alert.
const FAILURES: u64 = 3;
const LISTED: usize = 1_000;

/// Those that matter to the methods as they are set up now.
pub fn standing_alerts(cx: &Context, db: &Db) -> Result<Vec<Alert>> {
    let mut alerts = Vec::new();
    let is_seen = |alert: &Alert| cx.actor.sees_item(&alert.method_id, &alert.proposer);
    for alert in db.standing_alerts()?.into_iter().filter(is_seen) {
        match cx.manifest.method(&alert.method_id).ok().filter(|method| alert.kind.concerns(method)) {
            // The bar or the window may have moved since.
            Some(method) if alert.kind == AlertKind::BelowBar => {
                alerts.extend(
                    below_bar(cx.core, db, &method, &alert.proposer)?.map(|message| Alert { message, ..alert }),
                );
            }
            Some(_) => alerts.push(alert),
            None => {}
        }
    }
    Ok(alerts)
}

/// Tells of a pause or its end. A pause that no verdict caused has a `cause`.
pub fn announce(
    core: &Core,
    db: &Db,
    (method, proposer): (&str, &str),
    change: Option<AlarmChange>,
    cause: Option<String>,
) -> Result<()> {
    let (verdicts, after) = match change {
        Some(AlarmChange::Paused { verdicts, after }) => (verdicts, after),
        Some(AlarmChange::Resumed) => {
            Step::ALL.iter().try_for_each(|step| note_success(db, method, proposer, *step))?;
            return db.end_alert(method, AlertKind::Paused, proposer);
        }
        None => return Ok(()),
    };
    let only = PairFilter::AutoApproved { proposer: Some(proposer.to_owned()), since: Some(after) };
    let query = PairQuery { method: Some(method), within: None, verdict: None, hours: None, only: Some(&only) };
    let page = db.pairs(&query, Slice { limit: LISTED, after: None, offset: 0 })?;
    let cause = cause.unwrap_or_else(|| {
        format!("{} of its last {} spot checks and marks were errors", verdicts.errors, verdicts.checks)
    });
    let through = match page.items.len() {
        0 => "Nothing".into(),
        count => {
            format!("{}{}", if page.next.is_some() { "Over " } else { "" }, words::count(count as u64, "proposal"))
        }
    };
    let message = format!(
        "Auto-approval of {method} is paused for {proposer}: {cause}. {through} went through since the last good check."
    );
    let alert = Alert::new(AlertKind::Paused, method, proposer, message, core.now());
    db.raise_alert(&Alert { after: Some(after), items: page.items, ..alert })
}

pub fn note_failure(core: &Core, db: &Db, method: &Method, proposer: &str, step: Step, why: &str) -> Result<()> {
    if !AlertKind::Failing.concerns(method) || db.add_failure(&method.id, proposer, step)? < FAILURES {
        return Ok(());
    }
    let cause = match step {
        Step::Proposing => format!("its jewel failed {FAILURES} times in a row"),
        Step::Running => format!("{FAILURES} of its runs in a row failed"),
    };
    let why: String = why.lines().next().unwrap_or_default().chars().take(200).collect();
    let message =
        format!("{} keeps failing: {cause}. The last error: {}.", method.id, why.trim_end_matches(['.', ' ']));
    db.raise_alert(&Alert::new(AlertKind::Failing, &method.id, proposer, message, core.now()))?;
    let Some(mut account) = db.account(&method.id, proposer)?.filter(|_| method.gate().is_some()) else {
        return Ok(());
    };
    let change = account.pause();
    db.save_account(&method.id, proposer, &account)?;
    announce(core, db, (&method.id, proposer), change, Some(cause))
}

pub fn note_success(db: &Db, method: &str, proposer: &str, step: Step) -> Result<()> {
    if db.clear_failures(method, proposer, step)? && db.longest_failure_run(method, proposer)? < FAILURES {
        db.end_alert(method, AlertKind::Failing, proposer)?;
    }
    Ok(())
}

/// After a pair of a control group has ended. It goes by the same 30 days as the advice does.
pub fn check_bar(core: &Core, db: &Db, method: &str, proposer: &str) -> Result<()> {
    let Some(method) = core.manifest().method(method).ok().filter(|method| AlertKind::BelowBar.concerns(method)) else {
        return Ok(());
    };
    db.store_counts()?;
    match below_bar(core, db, &method, proposer)? {
        Some(message) => db.raise_alert(&Alert::new(AlertKind::BelowBar, &method.id, proposer, message, core.now())),
        None => db.end_alert(&method.id, AlertKind::BelowBar, proposer),
    }
}

/// The alert's message, if the proposer's control group is below the bar.
fn below_bar(core: &Core, db: &Db, method: &Method, proposer: &str) -> Result<Option<String>> {
    let pairs = db.sums(&method.id, &agreement::hours(core.now(), None), false)?.histograms;
    let (agree, disagree) = pairs.of_version(&proposer.to_owned(), &db.latest_version(&method.id, proposer)?, true);
    let message = format!(
        "{} runs by itself, and fell below its {} bar: people agreed with {agree} of {proposer}'s {}.",
        method.id,
        fine_percent(method.auto_bar),
        words::count(agree + disagree, "control pair"),
    );
    Ok(((agree as f64) < method.auto_bar * (agree + disagree) as f64).then_some(message))
}
