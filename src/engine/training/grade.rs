//! Scores the answers that the trainer had each candidate give, by the method's own grader.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::folder::{self, CASES, JOB, prompt_id};
use super::runs;
use crate::domain::actor::Need;
use crate::domain::error::{Code, Error, Result};
use crate::domain::ids::{ItemId, RunId};
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::queue::comparison::{Comparison, RunComparison};
use crate::domain::queue::proposal::Verdict;
use crate::domain::training::example::{Example, Reading, Split};
use crate::domain::training::run::{BASE, CandidateScores, RunReport, RunStatus, Score, Selected, TrainingRun};
use crate::domain::training::transcript::calls;
use crate::engine::handle::Core;
use crate::engine::jewels::Grader;
use crate::engine::{About, Context, Operation};
use crate::store::Db;

/// A candidate's message for each prompt's id.
type Messages = HashMap<String, Json>;

pub(super) struct Answers<'a> {
    run: &'a TrainingRun,
    cases: Vec<Example>,
    /// The base comes first.
    by_candidate: IndexMap<String, Messages>,
}

impl<'a> Answers<'a> {
    /// An error unless the trainer has left every adapter, and an answer to every prompt.
    pub fn read(core: &Core, run: &'a TrainingRun) -> Result<Self> {
        let home = core.root.join(folder::of_run(run));
        let cases: Vec<Example> = folder::read_lines(&home.join(CASES))?;
        let read = |name: String| {
            let lacks = |what: String| {
                Error::new(Code::MethodFailed, format!("The trainer left no {what} for {name}. Check trainer_command."))
            };
            if name != BASE && !core.root.join(folder::of_candidate(run, &name)).is_dir() {
                return Err(lacks("adapter".into()));
            }
            let lines: Vec<Json> = folder::read_lines(&home.join(JOB).join("answers").join(format!("{name}.jsonl")))?;
            let messages: Messages =
                lines.into_iter().filter_map(|line| Some((line.get("id")?.text(), line))).collect();
            match cases.iter().map(last_prompt).find(|id| !messages.contains_key(id)) {
                Some(id) => Err(lacks(format!("answer to the prompt {id}"))),
                None => Ok((name, messages)),
            }
        };
        let by_candidate = [BASE.to_owned()].into_iter().chain(run.candidates()).map(read).collect::<Result<_>>()?;
        Ok(Self { run, cases, by_candidate })
    }

    fn of(&self, split: Split) -> impl Iterator<Item = &Example> {
        self.cases.iter().filter(move |case| case.split == split)
    }

    /// An error if the grader fails on any pair, since scores on the rest would not be comparable. `go_on` can end it.
    pub fn graded(&self, core: &Core, go_on: &mut dyn FnMut() -> Result<()>) -> Result<RunReport> {
        let method = core.manifest().method(&self.run.method_id)?;
        let mut marker = Marker { grader: Grader::of(core, &method), known: HashMap::new(), go_on };
        let mut grading = Vec::new();
        for (candidate, messages) in &self.by_candidate {
            let mut score =
                |split| self.of(split).map(|case| marker.agrees(case, messages)).collect::<Result<Vec<_>>>();
            let [validation, held_out] =
                [score(Split::Validation)?, score(Split::HeldOut)?].map(|all| Score::of(all.into_iter().flatten()));
            grading.push(CandidateScores { candidate: candidate.clone(), validation, held_out });
        }
        // Of equals, the one that has been trained longest.
        let rate = |scores: &CandidateScores| scores.validation.agreement.unwrap_or(0.0);
        let best = grading.iter().skip(1).max_by(|a, b| rate(a).total_cmp(&rate(b)));
        let selected =
            best.map(|best| Selected { candidate: best.candidate.clone(), score: best.held_out }).unwrap_or_default();
        let base = grading.first().map(|base| base.held_out).unwrap_or_default();
        let comparison = self.compared(core, &mut marker, &selected.candidate)?;
        Ok(RunReport { base, grading, comparison, ..self.report(selected) })
    }

    /// The candidate beside the model in use. A pair is held out by its subject, so neither has been trained on these.
    fn compared(&self, core: &Core, marker: &mut Marker, candidate: &str) -> Result<Option<RunComparison>> {
        let Some(rival) = core.read(|db| db.run_in_use(&self.run.method_id))?.filter(|it| it.id != self.run.id) else {
            return Ok(self.run.report.as_ref().and_then(|report| report.comparison));
        };
        // A backup has the adapter in use, and not its answers.
        let (Ok(theirs), Some(report)) = (Answers::read(core, &rival), &rival.report) else { return Ok(None) };
        let (Some(new), Some(old)) =
            (self.by_candidate.get(candidate), theirs.by_candidate.get(&report.selected.candidate))
        else {
            return Ok(None);
        };
        let shared: HashSet<ItemId> = theirs.of(Split::HeldOut).map(|case| case.pair).collect();
        let mut outcomes = Vec::new();
        for case in self.of(Split::HeldOut).filter(|case| shared.contains(&case.pair)) {
            outcomes.extend(marker.agrees(case, old)?.zip(marker.agrees(case, new)?));
        }
        let [fixed, broken] =
            [(false, true), (true, false)].map(|kind| outcomes.iter().filter(|it| **it == kind).count() as u64);
        let (cases, verdict) = (outcomes.len() as u64, Comparison::of(fixed, broken));
        Ok(Some(RunComparison { run: rival.id, cases, fixed, broken, verdict }))
    }

    pub fn ungraded(&self) -> RunReport {
        self.report(Selected { candidate: self.run.candidates().last().unwrap_or_default(), score: Score::default() })
    }

    fn report(&self, selected: Selected) -> RunReport {
        let messages = self.by_candidate.get(&selected.candidate);
        let calls_alike = |case: &Example| {
            case.transcript.turns().all(|turn| {
                let own = messages.and_then(|messages| messages.get(&prompt_id(case, turn)));
                let [own, recorded] =
                    [own, case.transcript.messages.get(turn)].map(|it| Json::Array(it.map(calls).unwrap_or_default()));
                own.same(&recorded)
            })
        };
        let tool_eval = Score::of(self.of(Split::HeldOut).filter(|case| case.transcript.has_tools()).map(calls_alike));
        let recorded = Score::of(self.of(Split::HeldOut).map(|case| case.agreed));
        RunReport {
            selected,
            recorded,
            tool_eval: Some(tool_eval).filter(|score| score.pairs > 0),
            ..RunReport::default()
        }
    }
}

/// Grades models' answers. They often give the same one, and a grader may pay a model for each.
struct Marker<'a> {
    grader: Grader<'a>,
    known: HashMap<(ItemId, String), Verdict>,
    go_on: &'a mut dyn FnMut() -> Result<()>,
}

impl Marker<'_> {
    /// `None` if the grader skips it.
    fn agrees(&mut self, case: &Example, messages: &Messages) -> Result<Option<bool>> {
        let text = messages.get(&last_prompt(case)).and_then(|message| message.get("content")?.as_str());
        let proposed = match case.read(text.unwrap_or_default()) {
            Reading::Settled(agrees) => return Ok(Some(agrees)),
            Reading::Proposes(input) => input,
        };
        let key = (case.pair, proposed.canonical());
        let verdict = match self.known.get(&key) {
            Some(verdict) => *verdict,
            None => {
                (self.go_on)()?;
                self.grader.verdict(&proposed, case.actual.as_ref().unwrap_or(&Json::Null))?
            }
        };
        self.known.insert(key, verdict);
        Ok((verdict != Verdict::Skip).then_some(verdict == Verdict::Agree))
    }
}

fn last_prompt(case: &Example) -> String {
    prompt_id(case, case.transcript.messages.len())
}

/// Stores the report with the run, and beside its adapters.
pub(super) fn keep(core: &Core, db: &Db, mut run: TrainingRun, report: RunReport) -> Result<()> {
    run.adapter = Some(folder::of_candidate(&run, &report.selected.candidate).display().to_string());
    run.report = Some(report);
    folder::write(&core.root.join(folder::of_run(&run)).join("report.json"), Json::of(&run)?.pretty())?;
    db.save_run(&run)
}

/// Grades a complete run's stored answers with today's grader, and selects its candidate again.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GradeRun {
    /// The run's id.
    pub id: RunId,
}

impl Operation for GradeRun {
    type Reply = TrainingRun;
    const ABOUT: About = About::new("runs.grade", Need::Admin, "grade a run");

    fn audit(&self) -> Option<String> {
        Some(format!("graded the training run {}", self.id))
    }

    fn run(self, cx: &Context) -> Result<TrainingRun> {
        let run = cx.read(|db| runs::stored(db, self.id))?;
        if run.status != RunStatus::Complete {
            return Err(Error::conflict(format!(
                "The status of run {} is {}, and only a complete run can be graded.",
                run.id, run.status
            )));
        }
        let report = Answers::read(cx.core, &run)?.graded(cx.core, &mut || Ok(()))?;
        cx.write(Topic::Training, |db| {
            runs::note(cx.core, db, &run, &format!("Graded by {}.", cx.actor.name), None)?;
            keep(cx.core, db, run, report).and_then(|()| runs::with_log(db, self.id))
        })
    }
}
