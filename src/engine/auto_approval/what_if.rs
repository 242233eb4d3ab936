//! Replays a method's ledger through auto-approval, with reviewers who answer at once.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fit;
use crate::domain::actor::Need;
use crate::domain::assurance::{Account, DEFAULT_MAX_ERROR, Limits, Route};
use crate::domain::config::judge::NO_ENCODER;
use crate::domain::error::{Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::queue::auto_approval::{AutoApprove, WhatIf};
use crate::domain::queue::method::{Autonomy, Method};
use crate::engine::handle::Core;
use crate::engine::{About, Context, Operation};
use crate::judge::builtin::{Example, Gate, Layout, Local};
use crate::store::work_hash;

/// The latest pairs that are replayed, and the most for a quick answer.
const PAIRS: (usize, usize) = (20_000, 1_000);
/// The draws of checks are luck, so there are this many runs under one gate, and the middle one is reported.
const RUNS: u64 = 9;
/// The gate estimates this many proposals at a time.
const AHEAD: usize = 50;

/// Tells what `auto_approve` would have done with a method's past proposals. It changes nothing, and can take minutes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AskWhatIf {
    /// The method's id.
    pub method: String,
    /// The bound: the method's own if left out, or else 0.05.
    pub max_error: Option<f64>,
    /// Refuse, with `conflict`, if the ledger is large or the encoder would have to be fetched.
    #[serde(default)]
    pub quick: bool,
}

impl Operation for AskWhatIf {
    type Reply = WhatIf;
    const ABOUT: About = About::new("methods.whatif", Need::READ, "read the ledger").is_read(false);

    fn run(self, cx: &Context) -> Result<WhatIf> {
        let method = cx.manifest.method(&self.method)?;
        let own = method.auto_approve.clone().unwrap_or(AutoApprove::within(DEFAULT_MAX_ERROR));
        let gate = AutoApprove { max_error: self.max_error.unwrap_or(own.max_error), ..own };
        if !AutoApprove::MAX_ERRORS.contains(&gate.max_error) {
            return Err(Error::invalid("The bound is a share from 0.001 to 0.5. Write 2% as 0.02."));
        }
        let ids = cx.read(|db| db.decided_ids(&method.id, if self.quick { PAIRS.1 + 1 } else { PAIRS.0 }))?;
        let encoder = fit::encoder(cx.core);
        let is_at_hand = || encoder == NO_ENCODER || Local::is_on_disk(&encoder, cx.core.judge_folder());
        if self.quick && (ids.len() > PAIRS.1 || !is_at_hand()) {
            return Err(Error::conflict("There is no quick answer. Ask again without `quick`."));
        }
        let pairs = fit::load(cx.core, &ids, |db, id| {
            let pair = db.listed_proposal(id)?;
            Ok(Past {
                example: Example::of(&pair),
                hash: work_hash(pair.subject.as_ref(), &pair.proposed),
                is_covered: gate.covers(&method, &pair.proposed),
            })
        })?;
        let proposers: IndexSet<&str> = pairs.iter().map(|pair| pair.example.case.proposer.as_str()).collect();
        let Run { through, errors, .. } = replay(cx.core, &pairs, gate.limits())?;
        Ok(WhatIf {
            max_error: gate.max_error,
            proposals: pairs.len() as u64,
            reviewed: pairs.len() as u64 - through,
            auto_approved: through,
            auto_errors: errors,
            manifest_change: manifest_change(&method, &gate, proposers),
        })
    }
}

fn manifest_change(method: &Method, gate: &AutoApprove, proposers: IndexSet<&str>) -> String {
    let level = (method.autonomy != Autonomy::Approve).then(|| "autonomy = \"approve\"".to_owned());
    let sample = (method.sample_rate < 1.0).then(|| "sample_rate = 1".to_owned());
    level
        .into_iter()
        .chain(sample)
        .chain(method.agents_line(proposers))
        .chain([gate.line()])
        .collect::<Vec<_>>()
        .join("\n")
}

struct Past {
    example: Example,
    hash: i64,
    is_covered: bool,
}

struct Run {
    accounts: HashMap<String, Account>,
    random: fastrand::Rng,
    through: u64,
    errors: u64,
}

impl Run {
    /// Returns whether a person saw it.
    fn take(&mut self, limits: Limits, id: ItemId, example: &Example, risk: Option<f64>, is_new: bool) -> bool {
        let account = self.accounts.entry(example.case.proposer.clone()).or_default();
        account.align(limits.max_error, None);
        let mut routing = account.admit(limits, risk.filter(|_| is_new), self.random.f64());
        if matches!(routing.route, Route::Through { .. }) {
            (self.through, self.errors) = (self.through + 1, self.errors + u64::from(example.is_changed));
            return false;
        }
        if is_new {
            account.count(&routing);
        }
        account.settle(id, &mut routing, !example.is_changed);
        true
    }
}

/// The gate learns only from what the first run's reviewers saw, as the engine's would.
fn replay(core: &Core, pairs: &[Past], limits: Limits) -> Result<Run> {
    let run = |seed| Run { accounts: HashMap::new(), random: fastrand::Rng::with_seed(seed), through: 0, errors: 0 };
    let mut runs: Vec<Run> = (0..RUNS).map(run).collect();
    let judge = if pairs.len() > Gate::EXAMPLES.0 { fit::judge(core)? } else { Local::without_encoder().into() };
    let vectors = Mutex::new(HashMap::<String, Vec<f32>>::new());
    let encode = |texts: &[&str]| {
        let mut vectors = vectors.lock();
        let new: Vec<&str> = texts.iter().copied().filter(|text| !vectors.contains_key(*text)).collect();
        vectors.extend(new.iter().map(|text| text.to_string()).zip(judge.encode(&new)?));
        Ok(texts.iter().map(|text| vectors.get(*text).cloned().unwrap_or_default()).collect())
    };
    let (mut seen, mut decided, mut fitted_on) = (HashSet::new(), Vec::<Example>::new(), 0);
    let (mut gate, mut risks) = (None::<Gate>, Vec::new().into_iter());
    for (i, Past { example, hash, is_covered }) in pairs.iter().enumerate() {
        let latest = &decided[decided.len().saturating_sub(Gate::EXAMPLES.1)..];
        if latest.len() >= Gate::EXAMPLES.0 && Gate::is_stale(fitted_on as u64, (decided.len() - fitted_on) as u64) {
            gate = Some(Gate::fit(&judge, Layout::of(latest), latest, encode)?);
            (fitted_on, risks) = (decided.len(), Vec::new().into_iter());
        }
        if let Some(gate) = gate.as_ref().filter(|_| risks.len() == 0) {
            let cases: Vec<_> = pairs[i..].iter().take(AHEAD).map(|pair| &pair.example.case).collect();
            risks = gate.risks(&cases, encode)?.into_iter();
        }
        let (risk, is_new) = (risks.next().filter(|_| *is_covered), seen.insert(*hash));
        let were_seen: Vec<bool> =
            runs.iter_mut().map(|run| run.take(limits, ItemId(i as i64), example, risk, is_new)).collect();
        if were_seen[0] {
            decided.push(example.clone());
        }
    }
    runs.sort_by_key(|run| run.through);
    Ok(runs.swap_remove(runs.len() / 2))
}
