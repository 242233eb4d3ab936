//! The gates that an engine has in memory, their estimates, and the threads that fit them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::{Assessment, fit};
use crate::domain::error::{Error, Result};
use crate::domain::queue::method::Method;
use crate::domain::queue::proposal::{Mode, Proposal};
use crate::engine::Context;
use crate::engine::handle::Core;
use crate::engine::queue::Checked;
use crate::judge::builtin::{Case, Gate};

#[derive(Default)]
pub struct Gates {
    /// By method, each with the id of its fit.
    loaded: Mutex<HashMap<String, (i64, Arc<Gate>)>>,
    fitting: Mutex<HashSet<String>>,
    idle: Condvar,
}

impl Gates {
    /// Returns false if `timeout` came before the end of every fit.
    pub fn wait(&self, timeout: Option<Duration>) -> bool {
        let is_busy = |fitting: &mut HashSet<String>| !fitting.is_empty();
        !self.idle.wait_while_for(&mut self.fitting.lock(), is_busy, timeout.unwrap_or(Duration::MAX)).timed_out()
    }
}

/// Marks a method's gate as being fitted, until it is dropped.
struct Fitting(crate::engine::Engine, String);

impl Drop for Fitting {
    fn drop(&mut self) {
        let gates = &self.0.0.gates;
        gates.fitting.lock().remove(&self.1);
        gates.idle.notify_all();
    }
}

/// Fits the method's gate on another thread, if that is due. Until it has ended, the last fit is used.
pub fn refresh(core: &Core, method: &Method) {
    let is_due = method.gate().is_some() && core.read(|db| fit::is_due(core, db, &method.id)).unwrap_or(false);
    if let (true, Ok(engine)) = (is_due, core.engine())
        && core.gates.fitting.lock().insert(method.id.clone())
    {
        let fitting = Fitting(engine, method.id.clone());
        drop(std::thread::Builder::new().name("gate".into()).spawn(move || {
            let Fitting(engine, method) = &fitting;
            if let Err(error) = fit::run(&engine.0, method) {
                tracing::warn!(error = %error.for_log(), "a gate could not be fitted");
            }
        }));
    }
}

/// Gives each proposal what auto-approval needs to know of it, if that covers the caller. `grader` gives the hash of
/// the method's grader.
pub fn assess(cx: &Context, method: &Method, all: &mut [Checked], grader: impl FnOnce() -> Option<String>) {
    let Some(gate) = method.gate().filter(|_| method.names_agent(&cx.actor.name)) else { return };
    let Some(grader) = grader() else { return };
    // Far down a batch, the waiting checks send everything to people.
    let most = (gate.waiting_checks as f64 / gate.min_checks * 10.0 + 500.0) as usize;
    let is_covered = |checked: &Checked| !checked.new.input.is_null() && gate.covers(method, &checked.new.input);
    let covered: Vec<usize> = (0..all.len()).filter(|i| is_covered(&all[*i])).take(most).collect();
    let blank = Proposal::new(method, Mode::Approve, &cx.actor.name, cx.now());
    let cases: Vec<Case> = covered.iter().map(|i| Case::of(&all[*i].proposal(blank.clone()))).collect();
    let risks = risks(cx.core, &method.id, &cases).unwrap_or_else(|error| {
        tracing::warn!(error = %error.for_log(), "a gate failed, so its proposals go to people");
        drop(fit::note_problem(cx.core, &method.id, &error));
        Vec::new()
    });
    let risks: HashMap<usize, f64> = covered.into_iter().zip(risks).collect();
    for (i, checked) in all.iter_mut().enumerate() {
        let version = checked.options.version.clone();
        checked.assessment = Some(Assessment { risk: risks.get(&i).copied(), grader: grader.clone(), version });
    }
}

/// Empty if there is no gate yet.
fn risks(core: &Core, method: &str, cases: &[Case]) -> Result<Vec<f64>> {
    let Some(id) = core.read(|db| db.gate_model_id(method))?.filter(|_| !cases.is_empty()) else {
        return Ok(Vec::new());
    };
    let judge = fit::judge(core)?;
    let known = core.gates.loaded.lock().get(method).filter(|(known, _)| *known == id).map(|(_, gate)| gate.clone());
    let gate = match known.filter(|gate| gate.is_for(&judge)) {
        Some(gate) => gate,
        None => {
            // Another fit may just have replaced it.
            let Some(bytes) = core.read(|db| db.gate_model(id))? else { return Ok(Vec::new()) };
            let stale = || Error::conflict("The gate was fitted with another encoder, and has to be fitted again.");
            let gate = Arc::new(Gate::from_bytes(&judge, &bytes).ok_or_else(stale)?);
            core.gates.loaded.lock().insert(method.to_owned(), (id, gate.clone()));
            gate
        }
    };
    gate.risks(&cases.iter().collect::<Vec<_>>(), |texts: &[&str]| judge.encode(texts))
}
