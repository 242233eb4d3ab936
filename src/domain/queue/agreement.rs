//! The figures that are made from the kept sums.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::alert::Alert;
use super::auto_approval::AutoApprovalStatus;
use super::readiness::Readiness;
use super::sums::Tally;
use super::versions::{VersionAgreement, VersionChange};
use crate::domain::error::{Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::team::people::PeopleAgreement;
use crate::domain::time::{HOUR_MS, Span, Timestamp};

pub fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// The 95% Wilson score interval of a share, as `[low, high]`.
pub fn wilson(part: u64, whole: u64) -> Option<[f64; 2]> {
    const Z: f64 = 1.959_963_984_540_054;
    let (p, n) = (share(part, whole)?, whole as f64);
    let scale = 1.0 + Z * Z / n;
    let centre = (p + Z * Z / (2.0 * n)) / scale;
    let half = Z * (p * (1.0 - p) / n + Z * Z / (4.0 * n * n)).sqrt() / scale;
    Some([if part == 0 { 0.0 } else { centre - half }, if part == whole { 1.0 } else { centre + half }])
}

/// The whole hours that a window covers: the current one and those before it.
pub fn hours(now: Timestamp, window: Option<Span>) -> Range<i64> {
    let length = window.unwrap_or(Span::days(30)).0.as_secs().div_ceil(3_600).clamp(1, 1_000_000) as i64;
    now.hour() + 1 - length..now.hour() + 1
}

/// Cuts a window into `buckets` runs of whole hours (24 if not given), or into single hours if it has fewer.
pub fn buckets(hours: &Range<i64>, buckets: Option<u32>) -> Result<Vec<Range<i64>>> {
    let length = hours.end - hours.start;
    let count = match buckets.unwrap_or(24) {
        count @ 1..=1_000 => i64::from(count).min(length),
        _ => return Err(Error::invalid("A time series has 1 to 1,000 buckets. Choose a number in that range.")),
    };
    Ok((0..count).map(|i| hours.start + length * i / count..hours.start + length * (i + 1) / count).collect())
}

pub fn hour_start(hour: i64) -> Timestamp {
    Timestamp(hour * HOUR_MS)
}

/// How many pairs have each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PairCounts {
    /// All pairs of the period.
    pub total: u64,
    /// Pairs in which the proposal matched what a person did.
    pub agree: u64,
    /// Pairs in which it did not.
    pub disagree: u64,
    /// Pairs that were left out of the grading.
    pub skip: u64,
    /// Pairs that nobody acted on in time.
    pub expired: u64,
    /// Pairs that have no verdict.
    pub ungraded: u64,
    /// Those of them whose method ran with no person, at `auto` or by auto-approval.
    #[serde(default)]
    pub committed: u64,
}

/// A top-level key of a method's input, and how often reviewers changed it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct EditedField {
    /// Its path within the input.
    pub field: String,
    /// How many approvals changed it.
    pub count: u64,
}

/// How a method's proposals fared over some time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Agreement {
    /// The method's id.
    pub method_id: String,
    /// When the period starts.
    pub from: Timestamp,
    /// When the period ends.
    pub to: Timestamp,
    /// The period's pairs, by verdict.
    pub pairs: PairCounts,
    /// The share of the graded pairs that agree.
    pub agreement_rate: Option<f64>,
    /// The 95% Wilson interval of the rate.
    pub interval: Option<[f64; 2]>,
    /// How often people ran the method.
    pub human_invocations: u64,
    /// The share of those runs for which there was also a proposal.
    pub coverage: Option<f64>,
    /// In an overview, the items that wait now. In a time series, the bucket's pairs that were queued.
    pub queued_count: u64,
    /// The share of the approved proposals that a person changed first.
    pub edit_rate: Option<f64>,
    /// The fields that people change most, the commonest first.
    pub most_edited_fields: Vec<EditedField>,
    /// How long items waited for a decision.
    pub median_wait_seconds: Option<u64>,
    /// In an overview, the advice on `auto` for each proposer.
    pub readiness: Vec<Readiness>,
    /// In an overview, where each proposer stands with the method's `auto_approve`.
    #[serde(default)]
    pub auto_approval: Vec<AutoApprovalStatus>,
    /// In an overview, what is wrong with the method now.
    #[serde(default)]
    pub alerts: Vec<Alert>,
    /// In an overview, the agreement of each proposer's versions, the current one first.
    #[serde(default)]
    pub versions: Vec<VersionAgreement>,
    /// The period's changes of version, oldest first: the latest 50 at most.
    #[serde(default)]
    pub version_changes: Vec<VersionChange>,
    /// In an overview, whether nothing has ever been proposed for the method.
    #[serde(default)]
    pub never_proposed: bool,
    /// In an overview, how often people agree with each other, if any have given second opinions.
    #[serde(default)]
    pub people: Option<PeopleAgreement>,
}

/// The pairs behind one of the figures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum PairFilter {
    /// They agree or disagree.
    Graded,
    /// Pending in the queue.
    Waiting,
    /// A person's action goes with them.
    Covered,
    /// Approved or dismissed in the queue.
    Reviewed,
    /// Approved with an edit.
    Edited,
    /// Approved with an edit of this field.
    EditedField(String),
    /// One proposer's graded pairs, or only those in a control group.
    GradedBy {
        /// The name of the actor who proposed them.
        proposer: String,
        /// Whether they were in an `auto` method's control group.
        is_control: bool,
    },
    /// Their method ran with no person.
    Committed,
    /// Approved with no person.
    AutoApproved {
        /// Only this proposer's.
        proposer: Option<String>,
        /// Only those after this item.
        since: Option<ItemId>,
    },
    /// The graded pairs of one version of a proposer.
    Version {
        /// The name of the actor who proposed them.
        proposer: String,
        /// `None` is the unnamed version.
        version: Option<String>,
        /// Only those that were in an `auto` method's control group.
        is_control: bool,
    },
}

impl Agreement {
    pub(crate) fn of(method_id: &str, hours: &Range<i64>, tally: Tally) -> Self {
        let Tally { total, agree, disagree, skip, expired, committed, .. } = tally;
        Self {
            method_id: method_id.to_owned(),
            from: hour_start(hours.start),
            to: hour_start(hours.end),
            pairs: PairCounts { total, agree, disagree, skip, expired, ungraded: tally.ungraded(), committed },
            agreement_rate: share(agree, agree + disagree),
            interval: wilson(agree, agree + disagree),
            human_invocations: tally.human,
            coverage: share(tally.covered, tally.human),
            queued_count: tally.queued,
            edit_rate: share(tally.edited, tally.approved),
            most_edited_fields: Vec::new(),
            median_wait_seconds: None,
            readiness: Vec::new(),
            auto_approval: Vec::new(),
            alerts: Vec::new(),
            versions: Vec::new(),
            version_changes: Vec::new(),
            never_proposed: false,
            people: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wilson_intervals_equal_scipys() {
        // scipy.stats.binomtest(k, n).proportion_ci(method="wilson")
        for (k, n, low, high) in
            [(8, 10, 0.490_162, 0.943_318), (0, 5, 0.0, 0.434_482), (193, 212, 0.864_273, 0.941_874)]
        {
            let [a, b] = wilson(k, n).unwrap();
            assert!((a - low).abs() < 1e-6 && (b - high).abs() < 1e-6, "{k}/{n}: {a} {b}");
        }
        assert_eq!(wilson(0, 0), None);
    }
}
