//! A method's auto-approval on the Agreement screen: where it stands, or what it would have saved.

use std::collections::HashMap;

use super::figures::{Figure, Query};
use crate::console::app::App;
use crate::console::effects::{Lane, Part};
use crate::console::paint::{Text, Tone};
use crate::domain::error::Code;
use crate::domain::ids::ItemId;
use crate::domain::queue::agreement::{Agreement, PairFilter};
use crate::domain::queue::alert::AlertKind;
use crate::domain::queue::auto_approval::WhatIf;
use crate::domain::queue::method::{Autonomy, Method};
use crate::engine::ledger::ListPairs;
use crate::engine::queue::{AskWhatIf, ResumeAutoApproval};

/// By method. Each is worked out once, and again when a person asks.
pub type WhatIfs = HashMap<String, Estimate>;

pub enum Estimate {
    Running,
    /// It would take long, so it waits until a person asks.
    Slow,
    Failed(String),
    Done(WhatIf),
}

pub fn figures(method: &Method, whole: &Agreement, what_ifs: &WhatIfs) -> Vec<Figure> {
    let all = || ListPairs { method: Some(method.id.clone()), ..ListPairs::default() };
    let through = |proposer: &String, since: Option<ItemId>| {
        let only = Some(PairFilter::AutoApproved { proposer: Some(proposer.clone()), since });
        Query::Pairs(ListPairs { only, ..all() })
    };
    let mut figures = Vec::new();
    for alert in &whole.alerts {
        let words = Tone::Warning.of(&alert.message);
        figures.extend(match alert.kind {
            AlertKind::Paused => {
                Some(Figure::new("paused", words, through(&alert.proposer, alert.after)).titled("in doubt"))
            }
            AlertKind::Failing => Some(Figure::new("failing", words, Query::Pairs(all())).titled("pairs")),
            // The advice says so.
            AlertKind::BelowBar => None,
        });
    }
    for status in &whole.auto_approval {
        let tone = if status.is_warning() { Tone::Warning } else { Tone::Plain };
        let figure =
            |label, words: Text| Figure::new(label, words, through(&status.proposer, None)).titled("auto-approved");
        figures.push(figure("let through", tone.of(status.words())));
        figures.push(figure("budget", status.budget_words().into()));
        figures.push(figure("spot checks", status.check_words().into()));
    }
    if method.gate().is_some() && whole.auto_approval.is_empty() {
        let words = "nothing, since it has no jewel, and its `agents` names no proposer";
        figures.push(Figure::new("let through", Tone::Warning.of(words), None));
    }
    let is_off = method.gate().is_none() && matches!(method.autonomy, Autonomy::Approve | Autonomy::Shadow);
    if is_off && whole.pairs.agree > 0 {
        let words = match what_ifs.get(&method.id) {
            None | Some(Estimate::Running) => Tone::Quiet.of("replaying past decisions…"),
            Some(Estimate::Slow) => "open this to see what auto-approval would have saved".into(),
            Some(Estimate::Failed(why)) => Tone::Warning.of(why),
            Some(Estimate::Done(found)) if found.auto_approved == 0 => found.words().into(),
            Some(Estimate::Done(found)) => {
                Tone::Good.of(found.words()).and(Tone::Plain, format!(". In loupe.toml:\n{}", found.manifest_change))
            }
        };
        figures.push(Figure::new("what if", words, Query::WhatIf(method.id.clone())));
    }
    figures
}

/// Asks for a quick estimate for the method under the cursor, if it has none.
pub fn start_loads(app: &mut App) {
    let figures = app.agreement.chosen().into_iter().flat_map(|chosen| &chosen.figures);
    let mut methods =
        figures.filter_map(|it| if let Some(Query::WhatIf(method)) = &it.query { Some(method) } else { None });
    if let Some(method) = methods.find(|method| !app.agreement.what_ifs.contains_key(*method)).cloned() {
        estimate(app, method, true);
    }
}

pub fn estimate(app: &mut App, method: String, quick: bool) {
    if let Some(Estimate::Running) = app.agreement.what_ifs.insert(method.clone(), Estimate::Running) {
        return;
    }
    app.loads.refresh(Part::Agreement);
    let ask = AskWhatIf { method: method.clone(), max_error: None, quick };
    app.ask(
        Lane::Read,
        |session| session.run(ask),
        |app, result| {
            let estimate = match result {
                Ok(found) => Estimate::Done(found),
                Err(error) if error.code == Code::Conflict => Estimate::Slow,
                Err(error) => Estimate::Failed(error.message),
            };
            app.agreement.what_ifs.insert(method, estimate);
            app.loads.refresh(Part::Agreement);
        },
    );
}

pub fn resume(app: &mut App) {
    let Some(method) = app.agreement.chosen().and_then(|chosen| chosen.paused.clone()) else { return };
    let question = format!("Proposals for {method} will run with no person again, as far as the error budget allows.");
    app.confirm("Resume auto-approval", question, "resume", move |app| {
        app.perform(Part::Agreement, ResumeAutoApproval { method, proposer: None }, |app, _| {
            app.tell(Tone::Good.of("✓ Auto-approval goes on"));
        });
    });
}
