//! Running a back-test, a step at a time, so that its caller can show progress, stop and go on.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::case::Tester;
use super::{ANSWER_BYTES, with_jewel};
use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::ids::{BacktestId, ItemId};
use crate::domain::log::Topic;
use crate::domain::queue::backtest::{Backtest, CaseOutcome, NewAnswer};
use crate::engine::{About, Context, Operation};

/// How many cases run at once.
const AT_ONCE: usize = 4;
/// A step starts no case after this time, or after this many, whose answers it holds in memory.
const STEP: (Duration, usize) = (Duration::from_secs(1), 100);

/// Runs more of a back-test's cases, for about a second. Repeat it until none remains.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ContinueBacktest {
    /// The back-test's id.
    pub id: BacktestId,
}

impl Operation for ContinueBacktest {
    type Reply = Backtest;
    const ABOUT: About = About::new("backtests.continue", Need::WRITE, "run a back-test");

    fn run(self, cx: &Context) -> Result<Backtest> {
        let (test, cases) = cx.read(|db| Ok((db.backtest(self.id)?, db.remaining_cases(self.id, STEP.1)?)))?;
        let live = cx.manifest.method(&test.method_id)?;
        let candidate = test.candidate.jewel.as_ref().map(|path| with_jewel(cx, &live, path)).transpose()?;
        let results =
            run_cases(&Tester { core: cx.core, test: &test, live: &live, candidate: candidate.as_ref() }, cases);
        let test = cx.core.write_lazily(Topic::Training, |db| {
            let mut test = db.backtest(self.id)?;
            for (pair, outcome, answer) in results.iter().flatten() {
                let is_first = db.end_case((test.id, *pair), *outcome, answer.as_ref(), ANSWER_BYTES)?;
                test.candidate.failed += u64::from(is_first && answer.as_ref().is_some_and(|it| it.error.is_some()));
            }
            db.save_backtest(&mut test).map(|()| test)
        })?;
        results.into_iter().find_map(Result::err).map_or(Ok(test), Err)
    }
}

fn run_cases(tester: &Tester, cases: Vec<ItemId>) -> Vec<Result<(ItemId, CaseOutcome, Option<NewAnswer>)>> {
    let (started, waiting, results) = (Instant::now(), Mutex::new(cases.into_iter()), Mutex::new(Vec::new()));
    let next = || waiting.lock().next();
    let work = || {
        while let Some(id) = next() {
            let result = tester.core.read(|db| db.listed_proposal(id)).and_then(|pair| tester.run(&pair));
            let stops = result.is_err() || started.elapsed() > STEP.0;
            results.lock().push(result.map(|(outcome, answer)| (id, outcome, answer)));
            if stops {
                break;
            }
        }
    };
    std::thread::scope(|scope| (0..AT_ONCE).for_each(|_| drop(scope.spawn(work))));
    results.into_inner()
}
