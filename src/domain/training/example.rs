//! A graded pair as training data: the model's transcript, ending in what the person decided.

use serde::{Deserialize, Serialize};

use super::transcript::{Transcript, answer};
use crate::domain::ids::ItemId;
use crate::domain::json::{Json, Path};
use crate::domain::queue::method::Method;
use crate::domain::queue::proposal::{Proposal, Resolution, Verdict};
use crate::domain::queue::schema::{self, Schema};
use crate::domain::text::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeftOut {
    Skip,
    Expired,
    Ungraded,
    Auto,
    NoTrace,
    NotExpressible,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Split {
    Train,
    /// For choosing among candidates.
    Validation,
    HeldOut,
}

impl Split {
    /// A fifth is held out, and a sixth of the rest is for validation. The same subject always falls on the same side.
    fn of(method: &str, subject: &Json) -> Self {
        let [a, b, c, d, ..] = words::sha256(&format!("split\n{method}\n{}", subject.canonical()));
        match u32::from_be_bytes([a, b, c, d]) % 30 {
            0..6 => Self::HeldOut,
            6..10 => Self::Validation,
            _ => Self::Train,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Example {
    pub pair: ItemId,
    pub split: Split,
    pub transcript: Transcript,
    /// The output that gives the person's input.
    target: Json,
    /// The recorded output, if a person corrected it.
    rejected: Option<Json>,
    pub agreed: bool,
    /// The person's input. `None` if they took a rival, for which the proposer had rightly abstained.
    pub actual: Option<Json>,
    /// The input's fields that come from the output, and from where. `None` if the output is the input.
    slots: Option<Vec<(String, Path)>>,
    /// The input's other fields.
    fixed: Json,
    /// Where the output has the model's reasoning.
    reasoning: Option<Path>,
}

impl Example {
    /// `traces` are those that a jewel attached.
    pub fn of(method: &Method, pair: &Proposal, traces: &[Json]) -> Result<Self, LeftOut> {
        let agreed = match pair.state.verdict {
            Some(Verdict::Skip) => return Err(LeftOut::Skip),
            Some(Verdict::Expired) => return Err(LeftOut::Expired),
            None if pair.state.resolution == Some(Resolution::Committed) => return Err(LeftOut::Auto),
            None => return Err(LeftOut::Ungraded),
            Some(verdict) => verdict == Verdict::Agree,
        };
        let own = traces.iter().rfind(|trace| trace.get("phase").and_then(Json::as_str) == Some("propose"));
        let (transcript, output) = match (own, &pair.trace) {
            (Some(trace), _) => Transcript::of_task(trace),
            (None, Some(trace)) => Transcript::of_proposer(trace),
            (None, None) => None,
        }
        .ok_or(LeftOut::NoTrace)?;
        let (proposed, actual) = (&pair.proposed, pair.state.actual.clone());
        let subject = pair.subject.clone().unwrap_or_else(|| transcript.opening());
        let is_input = output.same(proposed);
        let slots =
            actual.as_ref().filter(|_| !is_input).map(|actual| slots(&transcript, &output, proposed, actual, &subject));
        let is_reasoning = |leaf: &Json| leaf.as_str().is_some_and(|text| Some(text) == pair.reasoning.as_deref());
        let is_free =
            |path: &Path| !is_input && !path.0.is_empty() && slots.iter().flatten().all(|(_, slot)| slot != path);
        let reasoning =
            output.leaves().into_iter().find(|(path, leaf)| is_reasoning(leaf) && is_free(path)).map(|(path, _)| path);
        let mut example = Self {
            pair: pair.id,
            split: Split::of(&method.id, &subject),
            fixed: if proposed.is_null() { subject } else { proposed.clone() },
            target: output.clone(),
            rejected: None,
            transcript,
            agreed,
            actual,
            slots,
            reasoning,
        };
        match example.corrected(method, proposed) {
            Some(target) if !target.same(&output) => example.retarget(target, output),
            _ if agreed => {}
            _ => return Err(LeftOut::NotExpressible),
        }
        Ok(example)
    }

    /// The output with the person's values, unless one that they changed has no place in it.
    fn corrected(&self, method: &Method, proposed: &Json) -> Option<Json> {
        let actual = self.actual.as_ref()?;
        let changed = method.difference(proposed, actual)?;
        let target = match &self.slots {
            None => actual.clone(),
            Some(slots) => {
                let is_lost = |key: &String| proposed.get(key).is_some() && slots.iter().all(|(slot, _)| slot != key);
                let (filled, mut target) = (method.with_defaults(actual), self.target.clone());
                slots.iter().for_each(|(key, path)| target.put(&path.0, filled.get(key).cloned()));
                Some(target).filter(|_| !changed.iter().any(is_lost))?
            }
        };
        self.transcript.fits(&target).then_some(target)
    }

    /// The model's reasoning was for its own answer, so it is not taught as the reason for the person's.
    fn retarget(&mut self, target: Json, output: Json) {
        let [target, output] =
            [target, output].map(|it| Some(self.unreasoned(&it)).filter(|it| self.transcript.fits(it)).unwrap_or(it));
        (self.target, self.rejected) = (target, (!self.agreed).then_some(output));
    }

    fn unreasoned(&self, output: &Json) -> Json {
        let mut output = output.clone();
        if let Some(path) = &self.reasoning {
            output.put(&path.0, Some("".into()));
        }
        output
    }

    /// `{ messages, tools }`
    pub fn conversation(&self) -> Json {
        let messages = self.transcript.messages.iter().cloned().chain([answer(&self.target, self.transcript.is_text)]);
        Json::object([("messages", messages.collect()), ("tools", self.transcript.tools.clone())])
    }

    pub fn is_correction(&self) -> bool {
        self.rejected.is_some()
    }

    /// `{ prompt, chosen, rejected, tools }`, for a correction.
    pub fn preference(&self) -> Option<Json> {
        let said = |output: &Json| Json::Array(vec![answer(output, self.transcript.is_text)]);
        Some(Json::object([
            ("prompt", Json::Array(self.transcript.messages.clone())),
            ("chosen", said(&self.target)),
            ("rejected", said(self.rejected.as_ref()?)),
            ("tools", self.transcript.tools.clone()),
        ]))
    }

    /// What another model's answer to the same transcript comes to.
    pub fn read(&self, text: &str) -> Reading {
        let output = if self.transcript.is_text { Ok(text.trim().into()) } else { schema::json_in(text) };
        let Some(output) = output.ok().filter(|output| self.transcript.fits(output)) else {
            return Reading::Settled(false);
        };
        let slots = match (&self.actual, &self.slots) {
            (Some(_), None) => return Reading::Proposes(output),
            (Some(_), Some(slots)) if !slots.is_empty() => slots,
            _ => return Reading::Settled(self.unreasoned(&output).same(&self.unreasoned(&self.target))),
        };
        if slots.iter().all(|(_, path)| output.at(&path.0).is_none_or(Json::is_null)) {
            return Reading::Proposes(Json::Null);
        }
        let mut input = self.fixed.clone();
        slots.iter().for_each(|(key, path)| input.put(&Path::default().key(key).0, output.at(&path.0).cloned()));
        Reading::Proposes(input)
    }
}

pub enum Reading {
    /// An input, for the grader.
    Proposes(Json),
    /// Whether it agrees, where there is no input to grade: it misfits the schema, or only outputs can be compared.
    Settled(bool),
}

/// A field comes from the output's field of the same name, or else from the one place that has its value.
fn slots(
    transcript: &Transcript,
    output: &Json,
    proposed: &Json,
    actual: &Json,
    subject: &Json,
) -> Vec<(String, Path)> {
    let declared = |path: &Path| transcript.schema.as_ref().is_some_and(|schema: &Schema| schema.declares(path));
    let place = |key: &String| {
        let named = Path::default().key(key);
        let Some(value) = proposed.get(key) else {
            return (output.get(key).is_some() || declared(&named)).then_some(named);
        };
        let is_it =
            |found: &Json| found.same(value) || found.as_str().is_some_and(|text| Some(text.trim()) == value.as_str());
        if let Some(found) = output.get(key) {
            return is_it(found).then_some(named);
        }
        let tops = output.as_object().into_iter().flatten().filter(|(_, it)| it.depth() > 0);
        let places = tops.map(|(key, it)| (Path::default().key(key), it)).chain(output.leaves());
        let mut places = places.filter(|(_, found)| is_it(found)).map(|(path, _)| path);
        places.next().filter(|first| places.all(|other| other == *first))
    };
    let keys = [proposed, actual].into_iter().filter_map(Json::as_object).flat_map(|fields| fields.keys());
    let keys: indexmap::IndexSet<&String> = keys.filter(|key| subject.get(key).is_none()).collect();
    keys.into_iter().filter_map(|key| Some((key.clone(), place(key)?))).collect()
}
