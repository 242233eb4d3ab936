//! Agreement by the proposer's version.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::agreement::{share, wilson};
use crate::domain::time::Timestamp;

/// How one version of one proposer fared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct VersionAgreement {
    /// The name of the actor who proposed.
    pub proposer: String,
    /// `None` for proposals that named none, and for those from before loupe recorded versions.
    pub version: Option<String>,
    /// The proposer is at this version now, so the advice on `auto` goes by it.
    pub current: bool,
    /// Pairs in which the proposal matched what a person did. Approvals in bulk are left out.
    pub agree: u64,
    /// Pairs in which it did not.
    pub disagree: u64,
    /// The share of them that agree.
    pub agreement_rate: Option<f64>,
    /// The 95% Wilson interval of the rate.
    pub interval: Option<[f64; 2]>,
}

impl VersionAgreement {
    pub(crate) fn of(proposer: &str, version: Option<String>, current: bool, (agree, disagree): (u64, u64)) -> Self {
        let (agreement_rate, interval) = (share(agree, agree + disagree), wilson(agree, agree + disagree));
        Self { proposer: proposer.into(), version, current, agree, disagree, agreement_rate, interval }
    }
}

/// A proposal whose version differed from that of its proposer's one before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct VersionChange {
    /// The name of the actor who proposed.
    pub proposer: String,
    /// The new version.
    pub version: Option<String>,
    /// When it was proposed.
    pub at: Timestamp,
}

pub fn version_name(version: Option<&str>) -> &str {
    version.unwrap_or("unnamed")
}
