//! Choosing a back-test's cases.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ANSWER_BYTES, with_jewel};
use crate::domain::actor::{Actor, Need};
use crate::domain::config::paths;
use crate::domain::error::{Error, Result};
use crate::domain::ids::{BacktestId, ItemId};
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::domain::page::Slice;
use crate::domain::queue::backtest::{Backtest, Baseline, Candidate, NewAnswer, PastAnswer};
use crate::domain::queue::comparison::Comparison;
use crate::domain::queue::jewel::placed;
use crate::domain::queue::method::Method;
use crate::domain::training::tuning::TUNED;
use crate::engine::jewels::JewelRun;
use crate::engine::queue::ProposalOptions;
use crate::engine::{About, Context, Operation};
use crate::store::Db;

/// How many of a method's back-tests are kept.
const KEPT: usize = 20;

/// Starts a back-test, or returns the unfinished one of the same candidate and options. It runs no case.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StartBacktest {
    /// The method's id.
    pub method: String,
    /// How many of the latest graded pairs to take: 500 if left out, 10,000 at most.
    pub limit: Option<usize>,
    /// A file of the workspace to run in the place of the method's jewel.
    pub jewel: Option<String>,
    /// An entry under `[models]`, to answer in the place of those that the jewel names.
    pub model: Option<String>,
    /// Only this proposer's pairs. If left out: the jewel's own if it has any, or else everyone's.
    pub by: Option<String>,
    /// An outside agent's answers, in the place of a jewel. They are the cases.
    pub answers: Option<Vec<PastAnswer>>,
    /// The name of the version that gave `answers`.
    pub version: Option<String>,
}

impl StartBacktest {
    /// How many pairs are taken if no limit is given.
    pub const DEFAULT_LIMIT: usize = 500;
}

impl Operation for StartBacktest {
    type Reply = Backtest;
    const ABOUT: About = About::new("backtests.start", Need::WRITE, "start a back-test");

    fn run(self, cx: &Context) -> Result<Backtest> {
        let method = cx.manifest.method(&self.method)?;
        if cx.core.options.dev {
            return Err(Error::invalid("The --dev database keeps no ledger to test on. Leave --dev out."));
        }
        let candidate = match &self.answers {
            Some(answers) => self.outside_candidate(answers)?,
            None => self.jewel_candidate(cx, &method)?,
        };
        cx.write(Topic::Training, |db| {
            let cases = match &self.answers {
                Some(answers) => answered_cases(db, &method, answers)?,
                None => self.latest_cases(db, &method)?.into_iter().map(|pair| (pair, None)).collect(),
            };
            let mut test = Backtest {
                id: BacktestId::default(),
                method_id: method.id.clone(),
                cases: 0,
                baseline: Baseline::default(),
                candidate,
                fixed: 0,
                broken: 0,
                verdict: Comparison::Unclear,
                left_out: 0,
                skipped: 0,
                remaining: 0,
                limit: self.limit,
                by: self.by.clone(),
                started_by: cx.actor.name.clone(),
                started_at: cx.now(),
            };
            if let Some(unfinished) = unfinished(db, &test)? {
                return Ok(unfinished);
            }
            db.add_backtest(&mut test, KEPT)?;
            cases.iter().try_for_each(|(pair, answer)| db.add_case(test.id, *pair, answer.as_ref()))?;
            db.save_backtest(&mut test)?;
            cx.audit(format!("started back-test {} of {}", test.id, method.id));
            Ok(test)
        })
    }
}

impl StartBacktest {
    fn outside_candidate(&self, answers: &[PastAnswer]) -> Result<Candidate> {
        if self.jewel.is_some() || self.model.is_some() || self.limit.is_some() || self.by.is_some() {
            return Err(Error::invalid("The answers are the cases, so leave out --jewel, --model, --limit and --by."));
        }
        ProposalOptions { version: self.version.clone(), ..ProposalOptions::default() }.check()?;
        limits::check_count("answers", answers.len(), limits::IDS)?;
        let bytes = |it: &PastAnswer| it.input.bytes() + it.reasoning.as_ref().map_or(0, String::len);
        limits::check_bytes("The answers", answers.iter().map(bytes).sum(), ANSWER_BYTES)?;
        answers.iter().try_for_each(|answer| limits::check_depth("An answer", &answer.input))?;
        Ok(Candidate { version: self.version.clone(), ..Candidate::default() })
    }

    fn jewel_candidate(&self, cx: &Context, method: &Method) -> Result<Candidate> {
        let path = self.jewel.clone().or_else(|| Some(method.jewel.as_ref()?.entry.path.clone())).ok_or_else(|| {
            Error::invalid(format!(
                "{0} has no jewel. Name a candidate with --jewel FILE. For an outside agent, export the past work with \
                 `loupe jewels backtest {0} --export FILE`, and hand its answers to --answers.",
                method.id
            ))
        })?;
        let candidate = with_jewel(cx, method, &path)?;
        if !paths::is_inside(&path) || !cx.core.root.join(&path).is_file() {
            return Err(Error::not_found(format!(
                "{path} is not a file of the workspace. Put the candidate beside the jewel, so that its imports work."
            )));
        }
        if let Some(name) = self.model.as_deref().filter(|name| !name.starts_with(TUNED)) {
            cx.manifest.model(Some(name))?;
        }
        let loaded = JewelRun::of(cx.core, &candidate, None)?.load().map_err(|thrown| {
            Error::invalid(format!("The candidate does not load: {}", placed(&thrown.message, &thrown.stack)))
        })?;
        if self.model.is_some() && !loaded.sources.uses.asks_a_model() {
            return Err(Error::invalid(format!("{path} calls neither runTask nor generateText. Leave --model out.")));
        }
        let version = Some(loaded.identity(cx.core, self.model.as_deref()).version);
        Ok(Candidate { jewel: Some(path), model: self.model.clone(), version, ..Candidate::default() })
    }

    fn latest_cases(&self, db: &Db, method: &Method) -> Result<Vec<ItemId>> {
        let limit = self.limit.unwrap_or(Self::DEFAULT_LIMIT);
        if !(1..=limits::IDS).contains(&limit) {
            return Err(Error::invalid("A back-test has 1 to 10,000 cases. Choose a limit in that range."));
        }
        let latest = |by| db.graded_pairs(&method.id, by, Slice { limit, after: None, offset: 0 }).map(|it| it.items);
        let jewel = Actor::jewel(&method.id, &[]).name;
        let mut cases = latest(Some(self.by.as_deref().unwrap_or(&jewel)))?;
        if cases.is_empty() && self.by.is_none() {
            cases = latest(None)?;
        }
        if cases.is_empty() {
            let by = self.by.as_ref().map(|by| format!(" by {by}")).unwrap_or_default();
            return Err(Error::conflict(format!(
                "{} has no graded pair{by} to test on. Leave it in shadow or approve until people have decided some.",
                method.id
            )));
        }
        Ok(cases)
    }
}

fn answered_cases(db: &Db, method: &Method, answers: &[PastAnswer]) -> Result<Vec<(ItemId, Option<NewAnswer>)>> {
    if answers.is_empty() {
        return Err(Error::invalid(
            "There are no answers. Give one for each exported line, as {\"id\":12,\"input\":…}.",
        ));
    }
    let mut seen = HashSet::new();
    let case = |(index, PastAnswer { id, input, reasoning }): (usize, &PastAnswer)| {
        let refusal = |why: String| Err(Error::invalid(why).with("index", index));
        if !db.proposal(*id)?.is_some_and(|pair| pair.method_id == method.id && pair.is_evidence() && !pair.is_erased) {
            return refusal(format!("{id} is no graded pair of {}. Use the ids that --export wrote.", method.id));
        }
        if !seen.insert(*id) {
            return refusal(format!("Pair {id} is answered twice. Keep one answer."));
        }
        Ok((*id, Some(NewAnswer { input: input.clone(), reasoning: reasoning.clone(), error: None })))
    };
    answers.iter().enumerate().map(case).collect()
}

/// An earlier back-test that was stopped, of the same jewel and with the same options.
fn unfinished(db: &Db, new: &Backtest) -> Result<Option<Backtest>> {
    let options = |test: &Backtest| {
        let Candidate { jewel, model, version, .. } = test.candidate.clone();
        (jewel, model, version, test.limit, test.by.clone())
    };
    let is_same =
        |test: &Backtest| test.remaining > 0 && test.candidate.jewel.is_some() && options(test) == options(new);
    Ok(db
        .backtests(Some(&new.method_id), None, Slice { limit: KEPT, after: None, offset: 0 })?
        .items
        .into_iter()
        .find(is_same))
}
