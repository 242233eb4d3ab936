//! A method's TypeScript and its jewel as the manifest declares them, the record of a jewel's run, and the work that
//! a commit leaves for jewels.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::proposal::{Intent, Verdict};
use crate::domain::ids::{ItemId, RowId, TableId};
use crate::domain::json::Json;
use crate::domain::time::{Span, Timestamp};

/// An export of a TypeScript file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Entry {
    /// From the workspace's folder.
    pub path: String,
    /// The name of the export within the file.
    pub export: String,
}

/// A method's jewel, as the manifest declares it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Jewel {
    /// Where its code is.
    pub entry: Entry,
    /// The roles that it acts with.
    pub roles: Vec<String>,
    /// For each of `subject`, `propose` and `grade`.
    pub timeout: Span,
}

/// Each new row of `table` is a moment for the jewel, whose subject has the row's id under one key.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct OnInsert {
    /// The table whose new rows go to the jewel.
    pub table: String,
    /// The key of the subject that gets each row's `_id`.
    #[serde(rename = "as")]
    pub key: String,
}

names! {
    /// The step of a jewel's run: finding the subject, or proposing an input for it.
    #[non_exhaustive]
    pub enum Phase {
        Subject = "subject",
        Propose = "propose",
    }
}

names! {
    /// What a jewel was run on.
    #[non_exhaustive]
    pub enum JewelMode {
        /// On a person's input, and graded against it.
        Shadow = "shadow",
        /// On a subject alone.
        Eval = "eval",
    }
}

/// Why a jewel's run failed, and in which phase.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct JewelError {
    /// The part of the jewel's run that failed.
    pub phase: Phase,
    /// What went wrong.
    pub message: String,
    /// A line for each frame, as `at propose (methods/route.jewel.ts:12:5)`.
    pub stack: String,
}

/// A message, with the file and line of its stack's first frame.
pub fn placed(message: &str, stack: &str) -> String {
    let place = stack.lines().next().and_then(|frame| frame.split_once(" (")?.1.rsplit_once(':'));
    place.map_or(message.to_owned(), |(place, _column)| format!("{message} ({place})"))
}

impl std::fmt::Display for JewelError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "The jewel failed in {}: {}", self.phase, placed(&self.message, &self.stack))
    }
}

/// One run of a jewel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct JewelRecord {
    /// The version of this shape.
    pub v: u8,
    /// Why the jewel ran.
    pub mode: JewelMode,
    /// What the work is about, such as a ticket's number.
    pub subject: Option<Json>,
    /// `null` if it abstained, or failed.
    pub proposed: Json,
    /// The proposer's explanation, for the reviewer.
    pub reasoning: Option<String>,
    /// The input with which a person ran the method.
    pub actual: Option<Json>,
    /// Whether the proposal agreed with what a person did.
    pub verdict: Option<Verdict>,
    /// The grader's comment.
    pub notes: Option<String>,
    /// Why it failed, if it did.
    pub error: Option<JewelError>,
    /// When it started.
    pub started_at: Timestamp,
    /// How long it took, in milliseconds.
    pub duration_ms: u64,
    /// Whatever else helps the reviewer, such as the customer's message.
    pub context: Option<Json>,
    /// The transcripts that it attached.
    pub traces: Vec<Json>,
    /// What it printed.
    pub console: Vec<String>,
    /// What its author should know, although it did not fail.
    pub warnings: Vec<String>,
    /// How sure it said that it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// A hash of its files and its models.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

impl JewelRecord {
    pub(crate) fn begin(started_at: Timestamp) -> Self {
        Self {
            v: 1,
            mode: JewelMode::Eval,
            subject: None,
            proposed: Json::Null,
            reasoning: None,
            actual: None,
            verdict: None,
            notes: None,
            error: None,
            started_at,
            duration_ms: 0,
            context: None,
            traces: Vec::new(),
            console: Vec::new(),
            warnings: Vec::new(),
            confidence: None,
            version: None,
        }
    }
}

/// `input`'s values for the keys that `subject` has: what a projection that only picks fields would give.
pub fn picked(input: &Json, subject: &Json) -> Option<Json> {
    let keys = subject.as_object().filter(|keys| !keys.is_empty())?.keys();
    keys.map(|key| Some((key.clone(), input.get(key)?.clone()))).collect::<Option<_>>().map(Json::Object)
}

/// What jewels have to do after a commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Work {
    Follow(Box<Follow>),
    /// New rows, each a moment for the methods whose `on_insert` names the table.
    Arrive(TableId, RangeInclusive<RowId>),
    /// An item of a jewel's that a reviewer has returned for changes.
    Revise(ItemId),
}

/// A method ran for a person.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Follow {
    pub method_id: String,
    pub intent: Intent,
    pub output: Json,
    pub invocation: Option<i64>,
    /// The proposals that it settled, which the jewel grades. With none, the jewel runs in its shadow.
    pub pairs: Vec<ItemId>,
    /// The latest proposal that there was. A later one cannot have been waiting.
    pub last_pair: ItemId,
}
