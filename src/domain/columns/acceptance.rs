//! How an AI column's suggestions fare with reviewers.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::queue::agreement::{hour_start, share, wilson};
use crate::domain::tables::tags;
use crate::domain::time::Timestamp;

/// The lower ends of the ranges of confidence, in percent.
pub const BANDS: [u32; 7] = [0, 50, 70, 80, 90, 95, 99];

pub fn band_of(confidence: f64) -> u32 {
    BANDS.into_iter().rfind(|band| confidence >= f64::from(*band) / 100.0).unwrap_or(0)
}

names! {
    /// How a person came to decide a cell.
    #[non_exhaustive]
    pub enum ReviewKind {
        Single = "single",
        SpotCheck = "spot_check",
        Bulk = "bulk",
        /// On a cell that had been set.
        SecondLook = "second_look",
    }
}

/// How often reviewers accepted an AI column's suggestions over some time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Acceptance {
    /// When the period starts.
    pub from: Timestamp,
    /// When the period ends.
    pub to: Timestamp,
    /// Suggestions that reviewers kept.
    pub accepted: u64,
    /// Suggestions that reviewers changed.
    pub changed: u64,
    /// The share that was kept. `None` if there were no reviews.
    pub rate: Option<f64>,
    /// The 95% Wilson interval of the rate.
    pub interval: Option<[f64; 2]>,
}

impl Acceptance {
    pub(crate) fn of(hours: &Range<i64>, (accepted, changed): (u64, u64)) -> Self {
        let (from, to) = (hour_start(hours.start), hour_start(hours.end));
        let reviewed = accepted + changed;
        Self { from, to, accepted, changed, rate: share(accepted, reviewed), interval: wilson(accepted, reviewed) }
    }
}

/// The reviews of suggestions within a range of confidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Band {
    /// In percent. `to` belongs to the next band.
    pub from: u32,
    /// The upper end, in percent.
    pub to: u32,
    /// Suggestions that reviewers kept.
    pub accepted: u64,
    /// Suggestions that reviewers changed.
    pub changed: u64,
    /// Had `from` been the threshold: the share of the reviews that it would have spared, and the error in those.
    pub automated: f64,
    /// The share of errors among the reviews that `automated` counts.
    pub error: f64,
}

impl Band {
    /// From each band's lower end with its accepted and changed reviews, highest first.
    pub(crate) fn all(counts: &[(u32, u64, u64)]) -> Vec<Self> {
        let total = counts.iter().map(|(_, accepted, changed)| accepted + changed).sum();
        let band = |(spared, wrong): &mut (u64, u64), &(from, accepted, changed): &(u32, u64, u64)| {
            (*spared, *wrong) = (*spared + accepted + changed, *wrong + changed);
            let to = BANDS.into_iter().find(|next| *next > from).unwrap_or(100);
            Some(Self {
                from,
                to,
                accepted,
                changed,
                automated: share(*spared, total)?,
                error: share(*wrong, *spared)?,
            })
        };
        counts.iter().scan((0, 0), band).collect()
    }
}

/// A suggestion, and what people changed it to: `None` where no option fitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Confusion {
    /// What the judge suggested.
    pub suggestion: String,
    /// What people chose instead.
    pub value: Option<String>,
    /// How often they did.
    pub count: u64,
}

/// How often reviewers corrected one tag in the judge's suggestions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TagChanges {
    /// The tag.
    pub tag: String,
    /// How often they added it.
    pub added: u64,
    /// How often they took it off.
    pub removed: u64,
}

impl TagChanges {
    /// From the changes of whole sets. The tag that was corrected most often comes first.
    pub(crate) fn of(confusions: &[Confusion]) -> Vec<Self> {
        let mut counts = std::collections::BTreeMap::<String, (u64, u64)>::new();
        for Confusion { suggestion, value, count } in confusions {
            let (before, after) = (tags::of(suggestion), tags::of(value.as_deref().unwrap_or_default()));
            after.difference(&before).for_each(|tag| counts.entry(tag.clone()).or_default().0 += count);
            before.difference(&after).for_each(|tag| counts.entry(tag.clone()).or_default().1 += count);
        }
        let mut all: Vec<Self> =
            counts.into_iter().map(|(tag, (added, removed))| Self { tag, added, removed }).collect();
        all.sort_by_key(|it| std::cmp::Reverse(it.added + it.removed));
        all
    }
}
