//! One case: the candidate's answer, and its grade beside the old proposal's.

use crate::domain::error::{Code, Error, Result};
use crate::domain::queue::backtest::{Backtest, CaseOutcome, NewAnswer};
use crate::domain::queue::method::Method;
use crate::domain::queue::proposal::{Proposal, Verdict};
use crate::engine::handle::Core;
use crate::engine::jewels::{Grader, JewelRun};
use crate::store::{Past, Snapshot};

pub struct Tester<'a> {
    pub core: &'a Core,
    pub test: &'a Backtest,
    /// As the manifest has it. Its grader grades both sides, so that a candidate cannot pass by grading itself.
    pub live: &'a Method,
    /// With the candidate as its jewel, unless the answers came with the back-test.
    pub candidate: Option<&'a Method>,
}

impl Tester<'_> {
    pub fn run(&self, pair: &Proposal) -> Result<(CaseOutcome, Option<NewAnswer>)> {
        let answer = match self.candidate {
            _ if pair.is_erased => None,
            Some(candidate) => self.propose(candidate, pair)?,
            None => self.core.read(|db| db.case(self.test.id, pair.id))?.1,
        };
        let Some(answer) = answer else { return Ok((CaseOutcome::NoData, None)) };
        let outcome = self.grade(pair, &answer)?;
        let is_new = answer.error.is_some() || !answer.input.same(&pair.proposed);
        Ok((outcome, is_new.then_some(answer)))
    }

    fn tables_then(&self, pair: &Proposal) -> Result<Snapshot> {
        Ok(self.core.store.snapshot()?.rewound(Past::new(pair.tables_at, pair.proposed_at)))
    }

    /// The jewel is given the subject alone. `None` if it needs what cannot be had.
    fn propose(&self, candidate: &Method, pair: &Proposal) -> Result<Option<NewAnswer>> {
        let Some(subject) = pair.subject.clone() else { return Ok(None) };
        let mut jewel = JewelRun::of(self.core, candidate, Some(self.tables_then(pair)?))?;
        jewel.model = self.test.candidate.model.as_deref();
        jewel.propose(subject);
        let (lacks_data, setup_error) = (jewel.lacks_data(), jewel.findings.setup_error());
        let record = jewel.finish("backtest");
        if record.version != self.test.candidate.version {
            return Err(Error::conflict(format!(
                "The candidate has changed since back-test {} started, or no longer loads. Start another.",
                self.test.id
            )));
        }
        if let Some(cause) = setup_error.filter(|_| record.error.is_some()) {
            return Err(Error::new(Code::Disabled, format!("The back-test has stopped, and can go on later. {cause}")));
        }
        let error = record.error.map(|error| error.to_string());
        Ok((!lacks_data).then_some(NewAnswer { input: record.proposed, reasoning: record.reasoning, error }))
    }

    fn grade(&self, pair: &Proposal, answer: &NewAnswer) -> Result<CaseOutcome> {
        let old_agrees = pair.state.verdict == Some(Verdict::Agree);
        if answer.error.is_some() {
            return Ok(CaseOutcome::of(old_agrees, false));
        }
        // The same proposal keeps its grade, which spares a grader that asks a model both the cost and the noise.
        if self.live.difference(&pair.proposed, &answer.input).is_none() {
            return Ok(CaseOutcome::of(old_agrees, old_agrees));
        }
        // The person dismissed it or took a rival, so only an abstention is known to agree.
        let Some(actual) = &pair.state.actual else { return Ok(CaseOutcome::of(old_agrees, answer.input.is_null())) };
        let mut grader = Grader::seeing(self.core, self.live, Some(self.tables_then(pair)?));
        let verdicts =
            [&pair.proposed, &answer.input].map(|input| grader.verdict(input, actual).unwrap_or(Verdict::Skip));
        Ok(match verdicts {
            _ if grader.lacks_data() => CaseOutcome::NoData,
            [Verdict::Skip, _] | [_, Verdict::Skip] => CaseOutcome::Skipped,
            [old, new] => CaseOutcome::of(old == Verdict::Agree, new == Verdict::Agree),
        })
    }
}
