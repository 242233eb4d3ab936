use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::jewel_run::JewelRun;
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::queue::jewel::JewelRecord;
use crate::domain::queue::method::Method;
use crate::engine::{About, Context, Operation};

/// Runs a jewel on a mirror and returns its record. It runs no method, changes no data and records no pair.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TryJewel {
    /// The method's id.
    pub method: String,
    /// What a person might send. The proposal is graded against it.
    pub human_input: Option<Json>,
    /// In place of `humanInput`: the proposal is not graded.
    pub subject: Option<Json>,
}

impl Operation for TryJewel {
    type Reply = JewelRecord;
    // It shows what a jewel in shadow would propose, which reviewers must not see.
    const ABOUT: About = About::new("jewels.try", Need::SCHEMA, "try a jewel");

    fn run(self, cx: &Context) -> Result<JewelRecord> {
        let method = cx.manifest.method(&self.method)?;
        let mut jewel = JewelRun::of(cx.core, &method, None)?;
        let subject = match (self.human_input, self.subject) {
            (Some(input), None) => method.admit(&input).map(|()| jewel.shadow(&input))?,
            (None, Some(subject)) => Some(subject),
            _ => return Err(Error::invalid("Give either a person's input (--human-input) or a subject (--subject).")),
        };
        if let Some(subject) = subject {
            jewel.propose(subject);
        }
        let mut record = jewel.finish(if cx.core.options.dev { "test" } else { "dryrun" });
        record.warnings.extend(warnings(&method, &record));
        if cx.core.options.dev && record.error.is_some() && cx.read(|db| db.tables())?.is_empty() {
            let hint = "The --dev database has no tables. Seed it with `loupe scenario NAME`, or use `jewels dryrun`.";
            record.warnings.push(hint.into());
        }
        Ok(record)
    }
}

fn warnings(method: &Method, record: &JewelRecord) -> Vec<String> {
    let leaks =
        record.subject.as_ref().zip(record.actual.as_ref()).is_some_and(|(subject, actual)| carries(subject, actual));
    let leak =
        "The subject carries the whole input, and so the answer. Have `subject` return only what identifies the work.";
    let misfit =
        Some(&record.proposed).filter(|input| !input.is_null()).and_then(|input| method.check(input, true).err());
    leaks.then(|| leak.to_owned()).into_iter().chain(misfit.map(|error| error.message)).collect()
}

/// Whether `subject`, or some value inside it, has every field of `input`.
fn carries(subject: &Json, input: &Json) -> bool {
    let has = |(key, value): (&String, &Json)| subject.get(key).is_some_and(|own| own.same(value));
    let inside = subject
        .as_object()
        .into_iter()
        .flat_map(|entries| entries.values())
        .chain(subject.as_array().unwrap_or_default());
    input.as_object().map_or(subject.same(input), |fields| fields.iter().all(has))
        || inside.into_iter().any(|it| carries(it, input))
}
