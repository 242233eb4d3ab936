//! How each cell of an AI column came by its value.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::text::words::thousands;

names! {
    /// How a cell that is `auto` or `manual` came by its value.
    pub enum How {
        Reviewed = "reviewed",
        SpotCheck = "spot_check",
        Bulk = "bulk",
        /// Accepted in bulk, and part of a proven set.
        ProvenBulk = "proven_bulk",
        Imported = "imported",
        Written = "written",
        Proven = "proven",
        Threshold = "threshold",
        Unproven = "unproven",
        /// Written with no proof when a person finished early. No batch of checks takes it up unasked.
        Finished = "finished",
    }
}

impl How {
    /// Its name in an export.
    pub fn exported(self) -> &'static str {
        match self {
            Self::ProvenBulk => Self::Bulk,
            Self::Finished => Self::Unproven,
            other => other,
        }
        .as_str()
    }

    /// Whether a person decided the cell by itself.
    pub fn is_one_by_one(self) -> bool {
        matches!(self, Self::Reviewed | Self::SpotCheck)
    }
}

/// How many of a column's cells came by their value in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Provenance {
    /// Decided by a person, one at a time.
    pub reviewed: u64,
    /// Decided by a person who was not shown the suggestion.
    pub spot_check: u64,
    /// Accepted many at a time.
    pub bulk: u64,
    /// Those of them that a proof covers.
    pub proven_bulk: u64,
    /// They came with their rows, or from a file.
    pub imported: u64,
    /// Written to the row by a person or an agent.
    pub written: u64,
    /// Written by the judge, and covered by a proof.
    pub proven: u64,
    /// Written by the judge because of its confidence.
    pub threshold: u64,
    /// Written by the judge, and covered by no proof.
    pub unproven: u64,
    /// Those of them that a person had written by finishing early.
    pub finished: u64,
}

impl Provenance {
    pub(crate) fn add(&mut self, how: How, count: u64) {
        *match how {
            How::Reviewed => &mut self.reviewed,
            How::SpotCheck => &mut self.spot_check,
            How::Bulk | How::ProvenBulk => &mut self.bulk,
            How::Imported => &mut self.imported,
            How::Written => &mut self.written,
            How::Proven => &mut self.proven,
            How::Threshold => &mut self.threshold,
            How::Unproven | How::Finished => &mut self.unproven,
        } += count;
        self.proven_bulk += if how == How::ProvenBulk { count } else { 0 };
        self.finished += if how == How::Finished { count } else { 0 };
    }

    pub(crate) fn one_by_one(&self) -> u64 {
        self.reviewed + self.spot_check
    }

    /// The cells that nobody has looked at, and that rest on a proof.
    pub(crate) fn resting_on_proof(&self) -> u64 {
        self.proven + self.proven_bulk
    }

    /// Each way that some cell has, by its name in an export.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let parts = [
            (How::Reviewed, self.reviewed),
            (How::SpotCheck, self.spot_check),
            (How::Bulk, self.bulk),
            (How::Imported, self.imported),
            (How::Written, self.written),
            (How::Proven, self.proven),
            (How::Threshold, self.threshold),
            (How::Unproven, self.unproven),
        ];
        parts.into_iter().filter(|(_, count)| *count > 0).map(|(how, count)| (how.as_str(), count))
    }

    /// `120 reviewed, 90 spot check, 800 proven`.
    pub(crate) fn words(&self) -> String {
        let part = |(name, count): (&str, u64)| format!("{} {}", thousands(count), name.replace('_', " "));
        self.parts().map(part).collect::<Vec<_>>().join(", ")
    }

    /// The cells that have a value, and of which the goal says nothing. `counts_people` is set for a goal that is about
    /// the whole column.
    pub(crate) fn apart(&self, counts_people: bool) -> Option<String> {
        let people = |count: u64| if counts_people { count } else { 0 };
        let parts = [
            (self.unproven, "unproven"),
            (self.threshold, "by an earlier threshold"),
            (people(self.bulk - self.proven_bulk), "accepted in bulk"),
            (people(self.imported), "imported"),
            (people(self.written), "written directly"),
        ];
        let parts = parts.iter().filter(|(count, _)| *count > 0);
        let parts: Vec<String> = parts.map(|(count, name)| format!("{} {name}", thousands(*count))).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}
