//! A dataset's report, and a training run with its scores.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::example::{Example, LeftOut, Split};
use super::tuning::Tuning;
use crate::domain::ids::RunId;
use crate::domain::queue::agreement::{share, wilson};
use crate::domain::queue::comparison::RunComparison;
use crate::domain::text::words::{count, percent};
use crate::domain::time::Timestamp;

/// Fewer can neither teach a model nor measure it.
const FEWEST_EXAMPLES: u64 = 30;
const FEWEST_FOR_DPO: u64 = 20;
/// The untuned base, among the candidates.
pub const BASE: &str = "base";

/// How many pairs a dataset leaves out, for each reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LeftOutCounts {
    /// Pairs that were left out of the grading.
    pub skip: u64,
    /// Pairs that nobody acted on in time.
    pub expired: u64,
    /// Pairs that have no verdict.
    pub ungraded: u64,
    /// Pairs that ran with no person.
    pub auto: u64,
    /// Pairs that have no transcript to learn from.
    pub no_trace: u64,
    /// The person's input has no place in the task's output, or they dismissed the proposal.
    pub not_expressible: u64,
}

/// What a method's ledger gives to train on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DatasetReport {
    /// The method's id.
    pub method_id: String,
    /// Whether there is enough to train on.
    pub trainable: bool,
    /// Why not, and what to do.
    pub problem: Option<String>,
    /// All in the window: `train`, `heldOut` and those left out.
    pub pairs: u64,
    /// How many examples are for training.
    pub train: u64,
    /// The part of `train` that a run chooses its candidate on, and does not learn from.
    pub validation: u64,
    /// How many are kept back to grade the run.
    pub held_out: u64,
    /// The corrections that a run learns from.
    pub corrections: u64,
    /// Whether any transcript calls a tool.
    pub uses_tools: bool,
    /// The pairs that gave no example, by cause.
    pub left_out: LeftOutCounts,
}

impl DatasetReport {
    pub(crate) fn add(&mut self, example: &Result<Example, LeftOut>) {
        self.pairs += 1;
        let left_out = &mut self.left_out;
        *match example {
            Ok(example) => {
                self.uses_tools |= example.transcript.has_tools();
                self.validation += u64::from(example.split == Split::Validation);
                self.corrections += u64::from(example.split == Split::Train && example.is_correction());
                if example.split == Split::HeldOut { &mut self.held_out } else { &mut self.train }
            }
            Err(LeftOut::Skip) => &mut left_out.skip,
            Err(LeftOut::Expired) => &mut left_out.expired,
            Err(LeftOut::Ungraded) => &mut left_out.ungraded,
            Err(LeftOut::Auto) => &mut left_out.auto,
            Err(LeftOut::NoTrace) => &mut left_out.no_trace,
            Err(LeftOut::NotExpressible) => &mut left_out.not_expressible,
        } += 1;
    }

    pub(crate) fn concluded(self) -> Self {
        let (usable, left_out) = (self.train + self.held_out, self.left_out);
        let has =
            format!("{} has {}, and training takes {FEWEST_EXAMPLES}.", self.method_id, count(usable, "usable pair"));
        let problem = match usable {
            ..FEWEST_EXAMPLES if left_out.no_trace > usable => Some(format!(
                "{has} {} had no trace. Return runTask's traceId as `trace` from the jewel's `propose`, or submit \
                 proposals with --trace, and collect more.",
                count(left_out.no_trace, "graded pair")
            )),
            ..FEWEST_EXAMPLES if left_out.not_expressible > usable => Some(format!(
                "{has} In {}, what the person did has no place in the task's output. Give the output schema the \
                 input's own field names and values.",
                count(left_out.not_expressible, "pair")
            )),
            ..FEWEST_EXAMPLES => Some(format!("{has} Leave it in shadow or approve until people have decided more.")),
            _ if self.held_out == 0 || self.validation == 0 || self.validation == self.train => Some(format!(
                "The pairs of {} have too few different subjects to hold some out. Collect more.",
                self.method_id
            )),
            _ => None,
        };
        Self { trainable: problem.is_none(), problem, ..self }
    }

    pub(crate) fn earns_dpo(&self) -> bool {
        self.corrections >= FEWEST_FOR_DPO
    }

    pub(crate) fn words(&self) -> String {
        let LeftOutCounts { skip, expired, ungraded, auto, no_trace, not_expressible } = self.left_out;
        let reasons = [(skip, "skip"), (expired, "expired"), (ungraded, "ungraded"), (auto, "auto")];
        let reasons = reasons.into_iter().chain([(no_trace, "with no trace"), (not_expressible, "not expressible")]);
        let reasons: Vec<String> = reasons.filter(|(n, _)| *n > 0).map(|(n, why)| format!("{n} {why}")).collect();
        format!(
            "{} to learn from, with {}; {} for validation; {} held out; left out: {}",
            count(self.train - self.validation, "pair"),
            count(self.corrections, "correction"),
            self.validation,
            self.held_out,
            if reasons.is_empty() { "none".into() } else { reasons.join(", ") },
        )
    }
}

names! {
    /// Where a training run stands.
    #[non_exhaustive]
    pub enum RunStatus {
        Queued = "queued",
        Running = "running",
        Complete = "complete",
        /// Also a run that was cancelled.
        Failed = "failed",
    }
}

impl RunStatus {
    /// Whether the run is complete or has failed.
    pub fn is_end(self) -> bool {
        matches!(self, Self::Complete | Self::Failed)
    }
}

/// The phase that a training run is in, and how far it has got.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RunProgress {
    /// The step that it is at.
    pub phase: String,
    /// How far it has come.
    pub percent: u8,
}

/// One line of a training run's log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RunLine {
    /// When it happened.
    pub at: Timestamp,
    /// The step that wrote the line.
    pub phase: String,
    /// The line's text.
    pub message: String,
    /// The training loss, if the line reports one.
    pub loss: Option<f64>,
}

impl RunLine {
    pub(crate) fn words(&self) -> String {
        format!(
            "{}: {}{}",
            self.phase,
            self.message,
            self.loss.map(|loss| format!(" Loss {loss:.4}")).unwrap_or_default()
        )
    }
}

/// How often a model agreed with people on a set of pairs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Score {
    /// How many answers matched what a person did.
    pub agree: u64,
    /// Those that were graded `agree` or `disagree`.
    pub pairs: u64,
    /// Their share of the graded answers.
    pub agreement: Option<f64>,
    /// The 95% Wilson interval.
    pub interval: Option<[f64; 2]>,
}

impl Score {
    pub(crate) fn of(agreements: impl Iterator<Item = bool>) -> Self {
        let (agree, pairs) = agreements.fold((0, 0), |(agree, pairs), it| (agree + u64::from(it), pairs + 1));
        Self { agree, pairs, agreement: share(agree, pairs), interval: wilson(agree, pairs) }
    }

    pub(crate) fn words(&self) -> String {
        self.agreement
            .map_or("not graded".into(), |rate| format!("{} ({} of {})", percent(rate), self.agree, self.pairs))
    }
}

/// The scores of one of the models that a training run made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CandidateScores {
    /// `base`, `epoch-N` or `dpo`.
    pub candidate: String,
    /// On the examples by which a candidate is chosen.
    pub validation: Score,
    /// On the examples that are kept back.
    pub held_out: Score,
}

/// The model that a training run chose, with its score on the held-out pairs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Selected {
    /// The name of the candidate that did best.
    pub candidate: String,
    /// On the held-out pairs, which played no part in choosing it.
    #[serde(flatten)]
    pub score: Score,
}

/// The result of a training run, beside the base model's and the recorded model's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunReport {
    /// The candidate that is served, with its score.
    pub selected: Selected,
    /// The untuned base, on the same pairs.
    pub base: Score,
    /// The model that made the proposals, on the same pairs.
    pub recorded: Score,
    /// Empty if the grader failed. The last candidate is then selected, until `jewels grade`.
    pub grading: Vec<CandidateScores>,
    /// The held-out pairs in which the selected model made the recorded model's tool calls, and no others.
    pub tool_eval: Option<Score>,
    /// The selected model beside the one that was in use, if there was one and its answers are still there.
    #[serde(default)]
    pub comparison: Option<RunComparison>,
}

/// One run of tuning a method's own model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TrainingRun {
    /// Its id.
    pub id: RunId,
    /// The method's id.
    pub method_id: String,
    /// Where it stands.
    pub status: RunStatus,
    /// How far it has come.
    pub progress: RunProgress,
    /// Why it failed.
    pub error: Option<String>,
    /// The name of the admin who started it.
    pub started_by: String,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it ended, if it has.
    pub ended_at: Option<Timestamp>,
    /// As the manifest had it, with the hub's name or the whole path as `base`.
    pub tuning: Tuning,
    /// What it is trained on.
    pub dataset: DatasetReport,
    /// Its scores, once it is complete.
    pub report: Option<RunReport>,
    /// The name under which the method's run in use is served.
    pub model: String,
    /// The selected adapter's folder, from the workspace's.
    pub adapter: Option<String>,
    /// Empty in a list of runs.
    pub log: Vec<RunLine>,
    /// It is the run that answers under `model`.
    #[serde(default)]
    pub in_use: bool,
    /// An admin chose it, so no later run replaces it.
    #[serde(default)]
    pub pinned: bool,
}

impl TrainingRun {
    /// The tuned ones, in the order that they are made.
    pub(crate) fn candidates(&self) -> impl Iterator<Item = String> {
        (1..=self.tuning.epochs)
            .map(|epoch| format!("epoch-{epoch}"))
            .chain(self.dataset.earns_dpo().then(|| "dpo".into()))
    }

    /// Whether a complete run is served, and if it was passed over, why.
    pub(crate) fn use_words(&self) -> Option<String> {
        let comparison = self.report.as_ref()?.comparison.map(|it| format!(". It is {}", it.words()));
        let state = if self.pinned {
            "yes, and pinned"
        } else if self.in_use {
            "yes"
        } else {
            "no"
        };
        Some(format!("{state}{}", comparison.unwrap_or_default()))
    }

    pub(crate) fn end(&mut self, error: Option<String>, at: Timestamp) {
        self.status = if error.is_some() { RunStatus::Failed } else { RunStatus::Complete };
        if error.is_none() {
            self.progress = RunProgress { phase: "done".into(), percent: 100 };
        }
        (self.error, self.ended_at) = (error, Some(at));
    }
}
